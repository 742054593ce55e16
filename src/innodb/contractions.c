#include "contractions.h"

/* The ranges also hold sequences that do not contract. Those do no harm, since the server says what each sequence
 * weighs, and none of them ends in a character that begins a contraction. Of those with one head, the longer come
 * first. */
const MhContractions mh_contractions[] = {
    /* Latin: L with a middle dot */
    { 0x004c, 0x004c, 0, 0x00b7, 0x00b7 },
    { 0x004c, 0x004c, 0, 0x0387, 0x0387 },
    { 0x006c, 0x006c, 0, 0x00b7, 0x00b7 },
    { 0x006c, 0x006c, 0, 0x0387, 0x0387 },
    /* Cyrillic: I with a breve */
    { 0x0418, 0x0418, 0, 0x0306, 0x0306 },
    { 0x0438, 0x0438, 0, 0x0306, 0x0306 },
    /* Arabic: a madda or a hamza */
    { 0x0627, 0x0627, 0, 0x0653, 0x0655 },
    { 0x0648, 0x064a, 0, 0x0654, 0x0654 },
    /* The scripts of India and Sri Lanka: vowels of two or three parts */
    { 0x09c7, 0x09c7, 0, 0x09be, 0x09be },
    { 0x09c7, 0x09c7, 0, 0x09d7, 0x09d7 },
    { 0x0b47, 0x0b47, 0, 0x0b3e, 0x0b3e },
    { 0x0b47, 0x0b47, 0, 0x0b56, 0x0b57 },
    { 0x0b92, 0x0b92, 0, 0x0bd7, 0x0bd7 },
    { 0x0bc6, 0x0bc6, 0, 0x0bd7, 0x0bd7 },
    { 0x0bc6, 0x0bc7, 0, 0x0bbe, 0x0bbe },
    { 0x0c46, 0x0c46, 0, 0x0c56, 0x0c56 },
    { 0x0cbf, 0x0cbf, 0, 0x0cd5, 0x0cd5 },
    { 0x0cc6, 0x0cc6, 0x0cc2, 0x0cd5, 0x0cd5 },
    { 0x0cc6, 0x0cc6, 0, 0x0cc2, 0x0cc2 },
    { 0x0cc6, 0x0cca, 0, 0x0cd5, 0x0cd6 },
    { 0x0d46, 0x0d46, 0, 0x0d57, 0x0d57 },
    { 0x0d46, 0x0d47, 0, 0x0d3e, 0x0d3e },
    { 0x0dd9, 0x0dd9, 0x0dcf, 0x0dca, 0x0dca },
    { 0x0dd9, 0x0dd9, 0, 0x0ddf, 0x0ddf },
    { 0x0dd9, 0x0ddc, 0, 0x0dca, 0x0dcf },
    /* Thai and Lao: a vowel that is written before its consonant, and AM */
    { 0x0e40, 0x0e44, 0, 0x0e01, 0x0e2e },
    { 0x0e4d, 0x0e4d, 0, 0x0e32, 0x0e32 },
    { 0x0ec0, 0x0ec4, 0, 0x0e81, 0x0eae },
    { 0x0ec0, 0x0ec4, 0, 0x0edc, 0x0edf },
    { 0x0ecd, 0x0ecd, 0, 0x0eb2, 0x0eb2 },
    /* Tibetan and Myanmar */
    { 0x0f71, 0x0f71, 0, 0x0f72, 0x0f80 },
    { 0x0fb2, 0x0fb3, 0x0f71, 0x0f80, 0x0f80 },
    { 0x0fb2, 0x0fb3, 0, 0x0f80, 0x0f81 },
    { 0x1025, 0x1025, 0, 0x102e, 0x102e },
    /* New Tai Lue, Balinese and Tai Viet */
    { 0x19b5, 0x19b7, 0, 0x1980, 0x19ab },
    { 0x19ba, 0x19ba, 0, 0x1980, 0x19ab },
    { 0x1b05, 0x1b11, 0, 0x1b35, 0x1b35 },
    { 0x1b3a, 0x1b42, 0, 0x1b35, 0x1b35 },
    { 0xaab5, 0xaab9, 0, 0xaa80, 0xaaaf },
    { 0xaabb, 0xaabc, 0, 0xaa80, 0xaaaf },
    /* Chakma, Grantha, Tirhuta, Siddham and Dives Akuru */
    { 0x11131, 0x11132, 0, 0x11127, 0x11127 },
    { 0x11347, 0x11347, 0, 0x1133e, 0x1133e },
    { 0x11347, 0x11347, 0, 0x11357, 0x11357 },
    { 0x114b9, 0x114b9, 0, 0x114b0, 0x114b0 },
    { 0x114b9, 0x114b9, 0, 0x114ba, 0x114ba },
    { 0x114b9, 0x114b9, 0, 0x114bd, 0x114bd },
    { 0x115b8, 0x115b9, 0, 0x115af, 0x115af },
    { 0x11935, 0x11935, 0, 0x11930, 0x11930 },
};

gboolean
mh_contraction_may_begin(gunichar head)
{
    for (guint i = 0; i < MH_CONTRACTION_GROUPS && mh_contractions[i].first_head <= head; i++)
        if (head <= mh_contractions[i].last_head)
            return TRUE;
    return FALSE;
}

gboolean
mh_contraction_find(gunichar head, const char *rest, const char *end, MhContractionMatch *match)
{
    if (rest == end)
        return FALSE;
    gunichar second = g_utf8_get_char(rest);
    const char *after_second = g_utf8_next_char(rest);
    for (guint i = 0; i < MH_CONTRACTION_GROUPS && mh_contractions[i].first_head <= head; i++) {
        const MhContractions *group = &mh_contractions[i];
        if (head > group->last_head || (group->middle != 0 && (group->middle != second || after_second == end)))
            continue;
        const char *last = group->middle != 0 ? after_second : rest;
        gunichar tail = g_utf8_get_char(last);
        if (tail < group->first_tail || tail > group->last_tail)
            continue;
        guint tails = group->last_tail - group->first_tail + 1;
        *match = (MhContractionMatch){ .group = i,
                                       .position = (head - group->first_head) * tails + tail - group->first_tail,
                                       .end = g_utf8_next_char(last) };
        return TRUE;
    }
    return FALSE;
}
