#include "midpoint.h"

#include <math.h>

#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

/* Rounds towards `last`, so that the result is never `first`. */
static guint
between(guint first, guint last)
{
    return (first + last + (last > first)) / 2;
}

static void
guess_number(GPtrArray *guesses, const char *first, const char *last)
{
    /* Both stop at the decimal point or pass it, as the locale has it; either will do. */
    long double a = strtold(first, NULL);
    long double b = strtold(last, NULL);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (fabsl(b - a) >= 2)
        g_ptr_array_add(guesses, g_strdup_printf("%.0Lf", floorl(a / 2 + b / 2)));
    else if (strchr(first, '.') != NULL && fabsl(a) < 1e15L)
        g_ptr_array_add(guesses,
                        g_strdup(g_ascii_formatd(text, sizeof text, "%.20f",
                                                 g_ascii_strtod(first, NULL) / 2 + g_ascii_strtod(last, NULL) / 2)));
}

/* Halves the first field that differs, and gives the later ones their lowest value. */
static void
guess_time(GPtrArray *guesses, const char *first, const char *last)
{
    if ((*first == '-') != (*last == '-')) {
        g_ptr_array_add(guesses, g_strdup("00:00:00"));
        return;
    }
    GString *guess = g_string_new(NULL);
    gboolean halved = FALSE;
    while (*first != '\0' && *last != '\0') {
        if (!g_ascii_isdigit(*first) || !g_ascii_isdigit(*last)) {
            g_string_append_c(guess, *first++);
            last++;
            continue;
        }
        char *first_end = NULL;
        char *last_end = NULL;
        guint a = (guint)g_ascii_strtoull(first, &first_end, 10);
        guint b = (guint)g_ascii_strtoull(last, &last_end, 10);
        guint lowest = guess->len > 0 && guess->str[guess->len - 1] == '-';
        g_string_append_printf(guess, "%0*u", (int)MIN(first_end - first, last_end - last),
                               halved ? lowest : between(a, b));
        halved |= a != b;
        first = first_end;
        last = last_end;
    }
    g_ptr_array_add(guesses, g_string_free(guess, FALSE));
}

#define UUID_LENGTH 36
#define UUID_VERSION_AT 14
#define UUID_VARIANT_AT 19

/* Takes the groups of digits in the order in which `starts` lists them. */
static void
guess_uuid(GPtrArray *guesses, const char *first, const char *last, const guint starts[5])
{
    char *guess = g_strdup(last);
    gboolean halved = FALSE;
    for (guint group = 0; group < 5; group++) {
        for (guint i = starts[group]; g_ascii_isxdigit(first[i]) && g_ascii_isxdigit(last[i]); i++) {
            guint digit = between((guint)g_ascii_xdigit_value(first[i]), (guint)g_ascii_xdigit_value(last[i]));
            if (!halved || (i != UUID_VERSION_AT && i != UUID_VARIANT_AT))
                guess[i] = "0123456789abcdef"[halved ? 0 : digit];
            halved |= first[i] != last[i];
        }
    }
    g_ptr_array_add(guesses, guess);
}

/* MariaDB sorts the versions before 6 by their last group first. */
static void
guess_uuids(GPtrArray *guesses, const char *first, const char *last)
{
    static const guint orders[2][5] = { { 0, 9, 14, 19, 24 }, { 24, 19, 14, 9, 0 } };
    if (strlen(first) != UUID_LENGTH || strlen(last) != UUID_LENGTH)
        return;
    guint likely = last[UUID_VERSION_AT] < '6';
    guess_uuid(guesses, first, last, orders[likely]);
    guess_uuid(guesses, first, last, orders[1 - likely]);
}

/* Code points of UTF-8, otherwise bytes. */
static GArray *
split_units(const char *hex, gboolean is_utf8)
{
    g_autoptr(GString) bytes = mh_hex_decode(hex);
    GArray *units = g_array_new(TRUE, TRUE, sizeof(gunichar));
    for (gsize i = 0; bytes != NULL && i < bytes->len;) {
        gunichar unit = (guchar)bytes->str[i];
        if (is_utf8 && unit >= 0x80)
            unit = g_utf8_get_char_validated(bytes->str + i, (gssize)(bytes->len - i));
        if (!g_unichar_validate(unit))
            break;
        i += is_utf8 ? (gsize)g_unichar_to_utf8(unit, NULL) : 1;
        g_array_append_val(units, unit);
    }
    return units;
}

/* 0 beyond the end. */
static gunichar
unit_at(const GArray *units, guint index)
{
    return g_array_index(units, gunichar, MIN(index, units->len));
}

/* The first `length` of `units`, with `unit` in place of the one at `index`. */
static void
add_string(GPtrArray *guesses, const GArray *units, guint length, guint index, gunichar unit, gboolean is_utf8)
{
    GString *hex = g_string_new(NULL);
    for (guint i = 0; i < length; i++) {
        gunichar value = i == index ? unit : unit_at(units, i);
        char bytes[6] = { (char)value };
        mh_hex_append(hex, bytes, is_utf8 ? (gsize)g_unichar_to_utf8(value, bytes) : 1);
    }
    g_ptr_array_add(guesses, g_string_free(hex, FALSE));
}

static gunichar
fold(gunichar unit)
{
    return unit < 0x80 ? (gunichar)g_ascii_tolower((char)unit) : unit;
}

/* Most collations put digits before letters, and ignore case. */
static void
guess_alphanumeric(GPtrArray *guesses, const GArray *first, const GArray *last, gboolean is_utf8)
{
    static const char alphabet[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    guint index = 0;
    while (index < last->len && fold(unit_at(first, index)) == fold(unit_at(last, index)))
        index++;
    guint ranks[2];
    for (guint side = 0; side < 2; side++) {
        gunichar unit = fold(unit_at(side == 0 ? first : last, index));
        ranks[side] = 0;
        while (ranks[side] + 2 < sizeof alphabet && (gunichar)alphabet[ranks[side]] < unit)
            ranks[side]++;
    }
    if (ranks[0] != ranks[1])
        add_string(guesses, last, index + 1, index, (gunichar)alphabet[between(ranks[0], ranks[1])], is_utf8);
}

static void
guess_string(GPtrArray *guesses, const MhColumn *column, const char *first_hex, const char *last_hex)
{
    gboolean is_utf8 = mh_charset_is_utf8(column->charset);
    g_autoptr(GArray) first = split_units(first_hex, is_utf8);
    g_autoptr(GArray) last = split_units(last_hex, is_utf8);
    if (column->encoding == MH_ENCODING_TEXT)
        guess_alphanumeric(guesses, first, last, is_utf8);

    guint index = 0;
    while (index < last->len && unit_at(first, index) == unit_at(last, index))
        index++;
    /* `last` is `first` and some zeros, and one more zero would lie beyond it. */
    if (index == last->len && index > first->len)
        index--;
    gunichar middle = between(unit_at(first, index), unit_at(last, index));
    if (g_unichar_validate(middle))
        add_string(guesses, last, index + 1, index, middle, is_utf8);
    /* A byte may be the start of a longer character. */
    if (column->encoding == MH_ENCODING_TEXT && !is_utf8 && index + 1 < last->len)
        add_string(guesses, last, last->len, index, middle, FALSE);
    add_string(guesses, last, index + 1, index, unit_at(last, index), is_utf8);
}

GPtrArray *
mh_midpoint_guesses(const MhColumn *column, const char *first, const char *last)
{
    GPtrArray *guesses = g_ptr_array_new_with_free_func(g_free);
    if (column->encoding == MH_ENCODING_NUMBER || column->encoding == MH_ENCODING_ORDINAL)
        guess_number(guesses, first, last);
    else if (column->encoding == MH_ENCODING_TEMPORAL)
        guess_time(guesses, first, last);
    else if (column->encoding == MH_ENCODING_PARSED)
        guess_uuids(guesses, first, last);
    else
        guess_string(guesses, column, first, last);
    g_ptr_array_add(guesses, g_strdup(last));
    return guesses;
}
