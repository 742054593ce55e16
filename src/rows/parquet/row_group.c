#include "row_group.h"

#include <math.h>

#include "companion.h"
#include "latin1.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/json_text.h"
#include "parse.h"
#include "wide_decimal.h"

/* As UTF-8, a longer one might not fit in a page, whose size has 31 bits. */
#define LONGEST_LATIN1 ((gsize)512 * 1024 * 1024)
#define SMALL_BUFFER ((gsize)4096)
#define LARGEST_KEPT_BUFFER (4 * MH_PARQUET_GROUP_SIZE)

MhRowGroup *
mh_row_group_new(const MhParquetSchema *schema, guint most_rows)
{
    /* Columns that began at multiples of a power of two would compete for the same few lines of the cache. */
    gsize stride = (most_rows + 7) / 8 | 1;
    guint64 *numbers = g_new(guint64, 8 * stride * schema->count);
    guint8 *nulls = g_malloc0(stride * schema->count);
    MhRowGroup *self = g_new(MhRowGroup, 1);
    *self = (MhRowGroup){ .most_rows = most_rows, .count = schema->count };
    self->columns = g_new(MhParquetColumn, schema->count);
    guint i = 0;
    do {
        self->columns[i] = (MhParquetColumn){ .field = schema->fields[i],
                                              .numbers = numbers + 8 * stride * i,
                                              .bytes = g_string_new(NULL),
                                              .nulls = nulls + stride * i };
    } while (++i < schema->count);
    return self;
}

void
mh_row_group_empty(MhRowGroup *self)
{
    for (guint i = 0; i < self->count; i++) {
        MhParquetColumn *column = &self->columns[i];
        /* Otherwise each column would keep the most room that it has ever needed. */
        if (column->bytes->allocated_len > MIN(4 * column->bytes->len + SMALL_BUFFER, LARGEST_KEPT_BUFFER)) {
            g_string_free(column->bytes, TRUE);
            column->bytes = g_string_new(NULL);
        }
        g_string_truncate(column->bytes, 0);
        memset(column->nulls, 0, (self->rows + 7) / 8);
        column->count = 0;
    }
    self->rows = 0;
}

void
mh_row_group_free(MhRowGroup *self)
{
    for (guint i = 0; i < self->count; i++)
        g_string_free(self->columns[i].bytes, TRUE);
    g_free(self->columns[0].numbers);
    g_free(self->columns[0].nulls);
    g_free(self->columns);
    g_free(self);
}

/* Copies a value, and tells whether it is ASCII. */
static inline gboolean
copy_text(char *out, MhValue value)
{
    guint64 seen = 0;
    if (value.length >= 8) {
        for (gsize i = 0; i < value.length - 8; i += 8) {
            seen |= mh_load64(value.data + i);
            mh_store64(out + i, mh_load64(value.data + i));
        }
        seen |= mh_load64(value.data + value.length - 8);
        mh_store64(out + value.length - 8, mh_load64(value.data + value.length - 8));
    } else if (value.length >= 4) {
        seen = mh_load32(value.data) | mh_load32(value.data + value.length - 4);
        mh_store32(out, mh_load32(value.data));
        mh_store32(out + value.length - 4, mh_load32(value.data + value.length - 4));
    } else if (value.length > 0) {
        seen = (guint8)(value.data[0] | value.data[value.length / 2] | value.data[value.length - 1]);
        mh_copy_short(out, value.data, value.length);
    }
    return (seen & MH_EACH_BYTE(0x80)) == 0;
}

static gboolean
take_latin1(GString *bytes, MhValue value, guint64 *length)
{
    if (value.length > LONGEST_LATIN1)
        return FALSE;
    char *out = mh_string_reserve(bytes, MH_LATIN1_GROWTH * value.length);
    *length = (guint64)(mh_latin1_to_utf8(out, value.data, value.length) - out);
    bytes->len += *length;
    return TRUE;
}

static inline gboolean
take_string(MhParquetColumn *column, MhValue value, guint64 *length)
{
    GString *bytes = column->bytes;
    gboolean is_ascii = copy_text(mh_string_reserve(bytes, value.length), value);
    if (!is_ascii && column->field.kind == MH_PARQUET_LATIN1)
        return take_latin1(bytes, value, length);
    if (!is_ascii && column->field.kind != MH_PARQUET_BYTES && !mh_is_utf8(value.data, value.length))
        return FALSE;
    *length = value.length;
    bytes->len += value.length;
    return TRUE;
}

static inline gboolean
take_float(MhValue value, guint64 *number)
{
    double wide = mh_value_as_double(value);
    if (!(fabs(wide) <= G_MAXFLOAT))
        return FALSE;
    union {
        float number;
        guint32 bits;
    } single = { (float)wide };
    *number = single.bits;
    return (double)single.number == wide;
}

/* Fails, and adds nothing, unless the column can give the value back as it is. */
MH_ALWAYS_INLINE gboolean
take(MhParquetColumn *column, MhValue value, guint64 *number)
{
    const MhParquetField *field = &column->field;
    switch (field->kind) {
    case MH_PARQUET_INTEGER:
        return mh_parquet_parse_integer(field, value, number);
    case MH_PARQUET_YEAR:
        return mh_parquet_parse_year(value, number);
    case MH_PARQUET_DECIMAL:
        return mh_parquet_parse_decimal(field, value, number);
    case MH_PARQUET_DATE:
        return mh_parquet_parse_date(value, number);
    case MH_PARQUET_DATETIME:
        return mh_parquet_parse_datetime(field, value, number);
    case MH_PARQUET_TIME:
        return mh_parquet_parse_time(field, value, number);
    case MH_PARQUET_FLOAT:
        return take_float(value, number);
    case MH_PARQUET_DOUBLE:
        *number = mh_load64(value.data);
        return isfinite(mh_value_as_double(value));
    case MH_PARQUET_WIDE_DECIMAL:
        if (!mh_wide_decimal_parse(field, value, mh_string_reserve(column->bytes, MH_WIDE_DECIMAL_SIZE)))
            return FALSE;
        *number = MH_WIDE_DECIMAL_SIZE;
        column->bytes->len += MH_WIDE_DECIMAL_SIZE;
        return TRUE;
    default:
        if (field->kind == MH_PARQUET_JSON && memchr(value.data, '\t', value.length) != NULL)
            return FALSE;
        return take_string(column, value, number);
    }
}

/* Writes a number or a time with no needless zeros or sign, and with as many decimals as its column has. */
static void
respell(const MhParquetField *field, MhValue value, GString *out)
{
    const char *end = value.data + value.length;
    const char *start = value.data + (value.length > 0 && *value.data == '-');
    gboolean is_zero = TRUE;
    for (const char *c = start; c < end; c++)
        is_zero &= *c < '1' || *c > '9';
    if (start > value.data && !is_zero)
        g_string_append_c(out, '-');

    const char *point = memchr(start, '.', (gsize)(end - start));
    const char *whole_end = point != NULL ? point : end;
    while (field->encoding != MH_ENCODING_TEMPORAL && whole_end - start > 1 && *start == '0')
        start++;
    g_string_append_len(out, start, whole_end - start);

    const char *fraction = point != NULL ? point + 1 : end;
    while (end > fraction && end[-1] == '0')
        end--;
    if (field->scale > 0 || end > fraction)
        g_string_append_len(g_string_append_c(out, '.'), fraction, end - fraction);
    for (gsize digits = (gsize)(end - fraction); digits < field->scale; digits++)
        g_string_append_c(out, '0');
}

/* The companion gets the bytes. Queries still see the value if only its spelling is unusual, as with ZEROFILL. */
static G_GNUC_NO_INLINE gboolean
take_misfit(MhRowGroup *self, guint position, MhValue value, guint64 *number)
{
    MhParquetColumn *column = &self->columns[position];
    mh_companion_append(self->columns[self->count - 1].bytes, position, value);
    g_autoptr(GString) usual = g_string_new(NULL);
    if (column->field.kind == MH_PARQUET_JSON)
        mh_json_append_plain(usual, value);
    else if (column->field.size > 0 && !mh_parquet_holds_floats(&column->field))
        respell(&column->field, value, usual);
    else
        return FALSE;
    return take(column, (MhValue){ usual->str, usual->len }, number);
}

static inline void
note_value(MhParquetColumn *column, guint row, gboolean has_value)
{
    if (has_value)
        column->count++;
    else
        column->nulls[row / 8] |= (guint8)(1 << row % 8);
}

guint64
mh_row_group_add(MhRowGroup *self, const MhValue *row)
{
    guint count = self->count - 1;
    guint place = self->rows++;
    MhParquetColumn *companion = &self->columns[count];
    gsize noted = companion->bytes->len;
    guint64 size = 0;
    for (guint i = 0; i < count; i++) {
        MhParquetColumn *column = &self->columns[i];
        MhValue value = row[i];
        guint64 *number = &column->numbers[column->count];
        gboolean has_value = value.data != NULL;
        if (has_value && G_UNLIKELY(!take(column, value, number)))
            has_value = take_misfit(self, i, value, number);
        note_value(column, place, has_value);
        size += value.length;
    }
    companion->numbers[companion->count] = companion->bytes->len - noted;
    note_value(companion, place, companion->bytes->len > noted);
    return size;
}
