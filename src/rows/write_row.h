/* Writes values and rows in a dialect. All is inline, so that a format whose dialect is a constant gets code with no
 * test of the dialect left in it. */
#pragma once

#include "commented_values.h"
#include "myhaul/base/bytes.h"
#include "myhaul/rows/float_text.h"
#include "myhaul/rows/text_writer.h"
#include "myhaul/sql/charset.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
/* The most that a value needs beyond twice its length: digits, or quotes and an introducer, and a separator. */
#define VALUE_OVERHEAD 96

/* stpcpy() is a call even for a constant. */
static ALWAYS_INLINE char *
write_word(char *out, const char *word)
{
    return mh_copy_short(out, word, strlen(word));
}

static inline char *
write_string(char *out, const MhTextDialect *dialect, MhValue value)
{
    if (dialect->quote == '\0')
        return mh_escape(out, value.data, value.length, &dialect->escapes);
    *out++ = dialect->quote;
    out = mh_escape(out, value.data, value.length, &dialect->escapes);
    *out++ = dialect->quote;
    return out;
}

static inline char *
write_hex_literal(char *out, MhValue value)
{
    return stpcpy(mh_hex_write(stpcpy(out, "X'"), value.data, value.length), "'");
}

/* A string if a utf8mb4 session keeps its bytes, and otherwise hex, as in _latin1 X'ff'. */
static inline char *
write_for_utf8mb4(char *out, const MhTextDialect *dialect, const char *charset, MhValue value)
{
    if (mh_charset_is_utf8(charset) || value.length == 0)
        return write_string(out, dialect, value);
    gboolean is_ascii = strcmp(charset, "ascii") == 0;
    if ((is_ascii || strcmp(charset, "latin1") == 0) && mh_is_ascii(value.data, value.length))
        return write_string(out, dialect, value);
    /* A column may hold bytes that the introducer _ascii refuses. */
    if (!is_ascii)
        out = stpcpy(stpcpy(stpcpy(out, "_"), charset), " ");
    return write_hex_literal(out, value);
}

static ALWAYS_INLINE char *
write_value(char *out, const MhTextDialect *dialect, const MhColumn *column, MhValue value)
{
    if (value.data == NULL)
        return write_word(out, dialect->null);
    switch (column->encoding) {
    case MH_ENCODING_NUMBER:
    case MH_ENCODING_ORDINAL:
        return mh_copy_short(out, value.data, value.length);
    case MH_ENCODING_FLOAT:
    case MH_ENCODING_DOUBLE: {
        char *end = mh_float_write(out, mh_value_as_double(value), column->encoding);
        /* Without an exponent it would be an integer or a DECIMAL, and neither has a negative zero. */
        return dialect->is_sql && memchr(out, 'e', (gsize)(end - out)) == NULL ? stpcpy(end, "e0") : end;
    }
    case MH_ENCODING_TEMPORAL:
        return dialect->has_bare_times ? mh_copy_short(out, value.data, value.length)
                                       : write_string(out, dialect, value);
    case MH_ENCODING_TEXT:
        return dialect->is_for_utf8mb4 ? write_for_utf8mb4(out, dialect, column->charset, value)
                                       : write_string(out, dialect, value);
    case MH_ENCODING_BINARY:
        if (dialect->is_for_utf8mb4)
            return write_hex_literal(out, value);
        if (dialect->has_hex_blobs && value.length > 0)
            return mh_hex_write(stpcpy(out, dialect->is_sql ? "0x" : ""), value.data, value.length);
        return write_string(out, dialect, value);
    default:
        if (dialect->is_sql && !dialect->is_for_utf8mb4)
            return stpcpy(write_string(stpcpy(out, "CONVERT("), dialect, value), " USING UTF8MB4)");
        return write_string(out, dialect, value);
    }
}

static ALWAYS_INLINE void
append_row_in(const MhTextDialect *dialect, GString *out, const GPtrArray *columns, const MhValue *row)
{
    guint count = columns->len;
    gsize room = MH_LONGEST_SEPARATOR + (gsize)count * VALUE_OVERHEAD;
    for (guint i = 0; i < count; i++)
        room += 2 * row[i].length;
    char *end = mh_string_reserve(out, room);
    for (guint i = 0; i < count; i++) {
        const MhColumn *column = columns->pdata[i];
        gboolean is_written = FALSE;
        if (dialect->is_sql && mh_column_may_need_expression(column)) {
            mh_string_advance(out, end);
            is_written = mh_append_commented_value(out, column, row[i]);
            end = mh_string_reserve(out, room);
        }
        if (!is_written)
            end = write_value(end, dialect, column, row[i]);
        end = write_word(end, dialect->field_end);
    }
    end -= count > 0 ? strlen(dialect->field_end) : 0;
    mh_string_advance(out, write_word(end, dialect->row_end));
}
