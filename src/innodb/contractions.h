/* The sequences of characters that weigh as one in the default table of the Unicode Collation Algorithm 14. */
#pragma once

#include <glib.h>

/* Any of the heads, then `middle` unless that is 0, then any of the tails. No tail is ASCII. */
typedef struct {
    gunichar first_head;
    gunichar last_head;
    gunichar middle;
    gunichar first_tail;
    gunichar last_tail;
} MhContractions;

#define MH_CONTRACTION_GROUPS 48
/* In the order of their heads. No group has more than 256 sequences. */
extern const MhContractions mh_contractions[MH_CONTRACTION_GROUPS];

typedef struct {
    guint group;
    guint position; /* in the group, where all the tails of one head come before those of the next */
    const char *end;
} MhContractionMatch;

gboolean mh_contraction_may_begin(gunichar head);
/* Finds the longest one that `head` makes with the well-formed UTF-8 from `rest` to `end`. */
gboolean mh_contraction_find(gunichar head, const char *rest, const char *end, MhContractionMatch *match);
