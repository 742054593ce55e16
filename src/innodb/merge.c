/* A tournament: each node of a binary tree over the sources remembers who lost there, so the next entry of the winner
 * meets one rival on each level. The first 16 bytes of the keys decide most matches without a branch. */
#include "merge.h"

#define MERGE_MEMORY ((gsize)16 * 1024 * 1024)
#define MOST_SOURCES 512
#define LARGEST_BLOCK ((gsize)64 * 1024)

typedef struct {
    guint64 high;
    guint64 low;
    gboolean is_done;
    MhIndexEntry entry;
    MhEntryCursor cursor;
} Source;

typedef struct {
    guint count;
    Source *sources;
    guint *losers; /* the children of node n are 2n and 2n + 1, and source s is node count + s */
} Tournament;

static void
tournament_clear(Tournament *self)
{
    for (guint i = 0; i < self->count; i++)
        mh_entry_cursor_clear(&self->sources[i].cursor);
    g_free(self->sources);
    g_free(self->losers);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tournament, tournament_clear)

static inline gboolean
advance(Source *self, GError **error)
{
    if (G_UNLIKELY(mh_entry_cursor_left(&self->cursor) == 0)) {
        self->is_done = TRUE;
        self->high = G_MAXUINT64;
        self->low = G_MAXUINT64;
        return TRUE;
    }
    if (!mh_entry_cursor_next(&self->cursor, &self->entry, error))
        return FALSE;
    self->high = mh_entry_word(&self->entry, 0);
    self->low = mh_entry_word(&self->entry, sizeof self->high);
    return TRUE;
}

static gboolean
wins_tie(const Source *one, const Source *other)
{
    if (one->is_done || other->is_done)
        return !one->is_done;
    return mh_compare_keys(one->entry.key, one->entry.key_length, other->entry.key, other->entry.key_length) < 0;
}

static inline guint
wins(const Source *one, const Source *other)
{
    if (G_UNLIKELY(((one->high ^ other->high) | (one->low ^ other->low)) == 0))
        return (guint)wins_tie(one, other);
    return (guint)(one->high < other->high) | ((guint)(one->high == other->high) & (guint)(one->low < other->low));
}

static guint
play_all(const Tournament *self)
{
    g_autofree guint *winners = g_new0(guint, 2 * (gsize)self->count);
    for (guint i = 0; i < self->count; i++)
        winners[self->count + i] = i;
    for (gsize node = self->count - 1; node > 0; node--) {
        guint is_right = wins(&self->sources[winners[2 * node + 1]], &self->sources[winners[2 * node]]);
        winners[node] = winners[2 * node + is_right];
        self->losers[node] = winners[2 * node + 1 - is_right];
    }
    return winners[1];
}

static inline guint
play_again(const Tournament *self, guint winner)
{
    for (guint node = (self->count + winner) / 2; node > 0; node /= 2) {
        guint rival = self->losers[node];
        guint swap = (rival ^ winner) & -wins(&self->sources[rival], &self->sources[winner]);
        self->losers[node] = rival ^ swap;
        winner ^= swap;
    }
    return winner;
}

static gboolean
merge_once(const MhStretch *stretches, guint count, MhEntryFunc take, gpointer data, GCancellable *cancellable,
           GError **error)
{
    g_auto(Tournament) self = { .count = count, .sources = g_new0(Source, count), .losers = g_new0(guint, count) };
    for (guint i = 0; i < count; i++) {
        self.sources[i].cursor = (MhEntryCursor){ .rest = stretches[i],
                                                  .block_size = MIN(MERGE_MEMORY / count, LARGEST_BLOCK),
                                                  .cancellable = cancellable };
        if (!advance(&self.sources[i], error))
            return FALSE;
    }
    for (guint winner = play_all(&self); !self.sources[winner].is_done; winner = play_again(&self, winner)) {
        if (!take(data, &self.sources[winner].entry, error))
            return FALSE;
        if (!advance(&self.sources[winner], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
write_entry(gpointer writer, const MhIndexEntry *entry, GError **error)
{
    return mh_stretch_writer_add(writer, entry, error);
}

gboolean
mh_merge(GArray *sources, MhSpill *spill, MhEntryFunc take, gpointer data, GCancellable *cancellable, GError **error)
{
    guint given = sources->len;
    guint first = 0;
    gboolean is_merged = TRUE;
    while (is_merged && sources->len - first > MOST_SOURCES) {
        const MhStretch *stretches = &g_array_index(sources, MhStretch, first);
        guint count = MIN(sources->len - first - MOST_SOURCES + 1, MOST_SOURCES);
        guint64 length = 0;
        for (guint i = 0; i < count; i++)
            length += stretches[i].length;
        g_auto(MhStretchWriter) writer = { .stretch = mh_stretch_reserve(spill, length) };
        is_merged = merge_once(stretches, count, write_entry, &writer, cancellable, error);
        is_merged = is_merged && mh_stretch_writer_flush(&writer, error);
        g_array_append_val(sources, writer.stretch);
        first += count;
    }
    if (is_merged && sources->len > 0)
        is_merged =
            merge_once(&g_array_index(sources, MhStretch, first), sources->len - first, take, data, cancellable, error);
    for (guint i = given; i < sources->len; i++)
        mh_stretch_release(&g_array_index(sources, MhStretch, i), spill);
    return is_merged;
}
