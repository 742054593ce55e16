#include "suggest.h"

#include "myhaul/base/foreach.h"

#include <string.h>

#define LONGEST_WORD 40
#define SHORTEST_FRAGMENT 3

/* Insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static gsize
count_edits(const char *a, const char *b)
{
    gsize a_length = strnlen(a, LONGEST_WORD);
    gsize b_length = strnlen(b, LONGEST_WORD);
    gsize edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = { { 0 } };
    for (gsize i = 0; i <= a_length; i++) {
        for (gsize j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            gsize best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = MIN(best, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_length][b_length];
}

const char *
mh_suggest(const char *word, const GPtrArray *candidates)
{
    g_autofree char *lower = g_ascii_strdown(word, -1);
    gsize length = strlen(lower);
    const char *best = NULL;
    gsize fewest = G_MAXSIZE;
    MH_FOREACH (const char, candidate, candidates) {
        gsize edits = count_edits(lower, candidate);
        gboolean close = edits <= CLAMP(length / 4, 1, 3) || g_str_has_prefix(lower, candidate) ||
                         (length >= SHORTEST_FRAGMENT && strstr(candidate, lower) != NULL);
        if (close && edits < fewest) {
            best = candidate;
            fewest = edits;
        }
    }
    return best;
}
