#include "companion.h"

#include <math.h>

#include "myhaul/base/bytes.h"
#include "myhaul/rows/values.h"

#define MOST_DIGITS 10

void
mh_companion_append(GString *out, guint position, MhValue value)
{
    /* A number may be written with room to spare after it. */
    char *end = mh_string_reserve(out, value.length + (gsize)2 * MH_COMPANION_OVERHEAD);
    end = mh_decimal_write(end, position + 1);
    *end++ = ':';
    end = mh_decimal_write(end, value.length);
    *end++ = ':';
    end = mempcpy(end, value.data, value.length);
    *end++ = ';';
    mh_string_advance(out, end);
}

static gboolean
take_number(MhValue *rest, guint64 *number)
{
    gsize length = 0;
    *number = 0;
    for (; length < MIN(rest->length, MOST_DIGITS) && g_ascii_isdigit(rest->data[length]); length++)
        *number = *number * 10 + (guint64)(rest->data[length] - '0');
    if (length == 0 || length == rest->length || rest->data[length] != ':')
        return FALSE;
    *rest = (MhValue){ rest->data + length + 1, rest->length - length - 1 };
    return TRUE;
}

/* Numbers and times go into SQL and TSV unescaped. */
static gboolean
is_safe(const MhParquetField *field, MhValue value)
{
    if (mh_parquet_holds_floats(field))
        return value.length == sizeof(double) && isfinite(mh_value_as_double(value));
    return mh_value_parse(&value, field->encoding, NULL);
}

gboolean
mh_companion_apply(const MhParquetSchema *schema, MhValue entries, MhValue *row)
{
    for (guint64 last = 0; entries.length > 0;) {
        guint64 position = 0;
        guint64 length = 0;
        if (!take_number(&entries, &position) || position <= last || position >= schema->count)
            return FALSE;
        if (!take_number(&entries, &length) || length >= entries.length || entries.data[length] != ';')
            return FALSE;
        row[position - 1] = (MhValue){ entries.data, (gsize)length };
        if (!is_safe(&schema->fields[position - 1], row[position - 1]))
            return FALSE;
        entries = (MhValue){ entries.data + length + 1, entries.length - (gsize)length - 1 };
        last = position;
    }
    return TRUE;
}
