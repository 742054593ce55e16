#include "bounds.h"

#include "words.h"

#define SIGN ((guint64)1 << 63)

static MhParquetBound
number_bound(const MhParquetField *field, guint64 number)
{
    MhParquetBound bound = { .is_known = TRUE, .is_exact = TRUE, .length = field->size };
    mh_store64(bound.bytes, number);
    return bound;
}

static MhParquetBounds
bounds_of_floats(const MhParquetField *field, const guint64 *numbers, guint count)
{
    guint64 sign = (guint64)1 << (8 * field->size - 1);
    gint64 least = G_MAXINT64;
    gint64 greatest = G_MININT64;
    for (guint i = 0; i < count; i++) {
        gint64 magnitude = (gint64)(numbers[i] & ~sign);
        gint64 rank = (numbers[i] & sign) != 0 ? -magnitude : magnitude;
        least = MIN(least, rank);
        greatest = MAX(greatest, rank);
    }
    /* Parquet wants a zero as -0 in the lower bound, and as +0 in the upper. */
    return (MhParquetBounds){ number_bound(field, least <= 0 ? (guint64)-least | sign : (guint64)least),
                              number_bound(field, greatest < 0 ? (guint64)-greatest | sign : (guint64)greatest) };
}

MhParquetBounds
mh_bounds_of_numbers(const MhParquetField *field, const guint64 *numbers, guint count)
{
    if (mh_parquet_holds_floats(field))
        return bounds_of_floats(field, numbers, count);
    guint64 flip = field->most_negative > 0 ? SIGN : 0;
    guint64 least = G_MAXUINT64;
    guint64 greatest = 0;
    for (guint i = 0; i < count; i++) {
        least = MIN(least, numbers[i] ^ flip);
        greatest = MAX(greatest, numbers[i] ^ flip);
    }
    return (MhParquetBounds){ number_bound(field, least ^ flip), number_bound(field, greatest ^ flip) };
}

/* A string, and its first bytes as a number, which decides most comparisons. */
typedef struct {
    guint64 rank;
    MhValue string;
} Ranked;

static inline Ranked
rank(const MhParquetField *field, MhValue string)
{
    guint64 start = GUINT64_SWAP_LE_BE(mh_load_start(string.data, string.length));
    return (Ranked){ field->kind == MH_PARQUET_WIDE_DECIMAL ? start ^ SIGN : start, string };
}

static inline gboolean
is_before(const Ranked *one, const Ranked *other)
{
    if (one->rank != other->rank)
        return one->rank < other->rank;
    int order = memcmp(one->string.data, other->string.data, MIN(one->string.length, other->string.length));
    return order != 0 ? order < 0 : one->string.length < other->string.length;
}

static inline void
widen(Ranked *least, Ranked *greatest, Ranked next)
{
    if (is_before(&next, least))
        *least = next;
    else if (is_before(greatest, &next))
        *greatest = next;
}

/* Text is cut between characters, since readers refuse a bound that is not UTF-8. */
static MhParquetBound
lower_bound(const MhParquetField *field, MhValue string)
{
    MhParquetBound bound = { .is_known = TRUE,
                             .is_exact = string.length <= MH_LONGEST_BOUND,
                             .length = (guint)MIN(string.length, MH_LONGEST_BOUND) };
    while (!bound.is_exact && mh_parquet_holds_text(field) && (string.data[bound.length] & 0xc0) == 0x80)
        bound.length--;
    memcpy(bound.bytes, string.data, bound.length);
    return bound;
}

/* Both raise the end of a bound, or drop it if it is the highest there is, and then return FALSE. */
static gboolean
raise_last_byte(MhParquetBound *bound)
{
    guint8 *last = (guint8 *)bound->bytes + bound->length - 1;
    if (*last == 0xff) {
        bound->length--;
        return FALSE;
    }
    ++*last;
    return TRUE;
}

static gboolean
raise_last_character(MhParquetBound *bound)
{
    char *last = g_utf8_prev_char(bound->bytes + bound->length);
    gunichar next = g_utf8_get_char(last) + 1;
    bound->length = (guint)(last - bound->bytes);
    if (!g_unichar_validate(next))
        return FALSE;
    bound->length += (guint)g_unichar_to_utf8(next, last);
    return TRUE;
}

static MhParquetBound
upper_bound(const MhParquetField *field, MhValue string)
{
    MhParquetBound bound = lower_bound(field, string);
    bound.is_known = bound.is_exact;
    while (!bound.is_known && bound.length > 0)
        bound.is_known = mh_parquet_holds_text(field) ? raise_last_character(&bound) : raise_last_byte(&bound);
    return bound;
}

MhParquetBounds
mh_bounds_of_strings(const MhParquetField *field, const MhValue *strings, guint count)
{
    Ranked least = rank(field, strings[0]);
    Ranked greatest = least;
    for (guint i = 1; i < count; i++)
        widen(&least, &greatest, rank(field, strings[i]));
    return (MhParquetBounds){ lower_bound(field, least.string), upper_bound(field, greatest.string) };
}

MhParquetBounds
mh_bounds_of_joined(const MhParquetField *field, const char *data, const guint64 *lengths, guint count)
{
    Ranked least = rank(field, (MhValue){ data, (gsize)lengths[0] });
    Ranked greatest = least;
    for (guint i = 1; i < count; i++) {
        data += lengths[i - 1];
        widen(&least, &greatest, rank(field, (MhValue){ data, (gsize)lengths[i] }));
    }
    return (MhParquetBounds){ lower_bound(field, least.string), upper_bound(field, greatest.string) };
}
