#include "column_reader.h"

#include <math.h>

#include "dictionary.h"
#include "encodings.h"
#include "latin1.h"
#include "myhaul/rows/values.h"
#include "print.h"
#include "wide_decimal.h"
#include "words.h"

void
mh_column_reader_clear(MhColumnReader *self)
{
    g_free(self->dictionary);
    g_free(self->entries);
    g_free(self->page);
    g_free(self->numbers);
    *self = (MhColumnReader){ .field = self->field };
}

/* Turns each into the bits of a double, and fails on one that no column holds. */
static gboolean
widen_floats(const MhParquetField *field, guint64 *numbers, guint count)
{
    gboolean are_finite = TRUE;
    for (guint i = 0; i < count; i++) {
        union {
            guint32 bits;
            float number;
        } single = { (guint32)numbers[i] };
        union {
            guint64 bits;
            double number;
        } wide = { numbers[i] };
        if (field->size == 4)
            wide.number = single.number;
        are_finite &= isfinite(wide.number) != 0;
        numbers[i] = wide.bits;
    }
    return are_finite;
}

/* Gives each all 64 bits, and fails on one that lies outside the field's range. */
static gboolean
widen_numbers(const MhParquetField *field, guint64 *numbers, guint count)
{
    if (mh_parquet_holds_floats(field))
        return widen_floats(field, numbers, count);
    guint64 mask = field->size == 4 ? G_MAXUINT32 : G_MAXUINT64;
    guint64 offset = field->most_negative;
    guint64 highest = 0;
    for (guint i = 0; i < count; i++) {
        guint64 rank = (numbers[i] + offset) & mask;
        highest = MAX(highest, rank);
        numbers[i] = rank - offset;
    }
    return highest <= offset + field->most_positive;
}

MH_ALWAYS_INLINE char *
print_number(char *out, const MhParquetField *field, MhParquetKind kind, guint64 number)
{
    switch (kind) {
    case MH_PARQUET_INTEGER:
        return mh_parquet_print_integer(out, field, number);
    case MH_PARQUET_YEAR:
        return mh_parquet_print_year(out, (guint)number);
    case MH_PARQUET_DECIMAL:
        return mh_parquet_print_decimal(out, field, number);
    case MH_PARQUET_DATE:
        return mh_parquet_print_date(out, number);
    case MH_PARQUET_DATETIME:
        return mh_parquet_print_datetime(out, field, number);
    case MH_PARQUET_TIME:
        return mh_parquet_print_time(out, field, number);
    default:
        mh_store64(out, number);
        return out + sizeof number;
    }
}

static char *
print_numbers(const MhParquetField *shared, const guint64 *numbers, guint count, MhValue *out, gsize stride, char *text)
{
    /* The compiler cannot know that writing text leaves the shared one alone. */
    const MhParquetField field = *shared;
    for (guint i = 0; i < count; i++, out += stride) {
        char *end = print_number(text, &field, field.kind, numbers[i]);
        *out = (MhValue){ text, (gsize)(end - text) };
        text = end;
    }
    return text;
}

/* Whether the strings of a page need a look before rows may have them. */
static gboolean
needs_restoring(const MhParquetField *field, MhParquetInput in)
{
    if (field->kind == MH_PARQUET_LATIN1)
        return !mh_is_ascii(in.at, (gsize)(in.end - in.at));
    return field->encoding < MH_ENCODING_TEXT;
}

/* Moves a string to `out`, which is not after it, as its row had it. */
static gboolean
restore_string(const MhParquetField *field, MhValue *string, char *out)
{
    /* A DECIMAL that is kept as text goes into SQL unescaped. */
    if (field->kind != MH_PARQUET_LATIN1)
        return mh_value_parse(string, field->encoding, NULL);
    const char *end = mh_latin1_from_utf8(out, string->data, string->length);
    *string = (MhValue){ out, end != NULL ? (gsize)(end - out) : 0 };
    return end != NULL;
}

static gboolean
read_string_entries(MhColumnReader *self, MhParquetInput *in)
{
    gboolean restores = needs_restoring(self->field, *in);
    for (MhValue *entry = self->entries; entry < self->entries + self->entry_count; entry++) {
        gsize left = (gsize)(in->end - in->at);
        if (left < 4 || mh_load32(in->at) > left - 4)
            return FALSE;
        *entry = (MhValue){ in->at + 4, mh_load32(in->at) };
        in->at += 4 + entry->length;
        if (restores && !restore_string(self->field, entry, (char *)entry->data))
            return FALSE;
    }
    return TRUE;
}

static gboolean
read_number_entries(MhColumnReader *self, MhParquetInput *in)
{
    g_autofree guint64 *numbers = g_new(guint64, self->entry_count);
    if (!mh_parquet_read_plain(in, numbers, self->entry_count, self->field->size))
        return FALSE;
    if (!widen_numbers(self->field, numbers, self->entry_count))
        return FALSE;
    self->dictionary = g_malloc((gsize)self->entry_count * MH_PARQUET_TEXT_SIZE);
    print_numbers(self->field, numbers, self->entry_count, self->entries, 1, self->dictionary);
    return TRUE;
}

static gboolean
read_dictionary(MhColumnReader *self, const MhPageHeader *header, char *page)
{
    g_autofree char *owned = page;
    if (self->entries != NULL || header->encoding != MH_PARQUET_PLAIN || header->count == 0 ||
        header->count > MH_MOST_ENTRIES || self->field->kind == MH_PARQUET_WIDE_DECIMAL)
        return FALSE;
    MhParquetInput in = { page, page + header->size };
    self->entry_count = header->count;
    self->entries = g_new(MhValue, header->count);
    if (mh_parquet_holds_numbers(self->field))
        return read_number_entries(self, &in) && in.at == in.end;
    self->dictionary = g_steal_pointer(&owned);
    return read_string_entries(self, &in) && in.at == in.end;
}

static gboolean
read_strings(MhColumnReader *self, MhParquetInput *in)
{
    if (!mh_parquet_read_deltas(in, self->numbers, self->count))
        return FALSE;
    guint64 size = 0;
    for (guint i = 0; i < self->count; i++) {
        self->numbers[i] &= G_MAXUINT32;
        size += self->numbers[i];
    }
    if (size != (guint64)(in->end - in->at))
        return FALSE;
    self->bytes = in->at;
    if (needs_restoring(self->field, *in)) {
        char *out = (char *)in->at;
        for (guint i = 0; i < self->count; i++) {
            MhValue string = { in->at, (gsize)self->numbers[i] };
            in->at += string.length;
            if (!restore_string(self->field, &string, out))
                return FALSE;
            self->numbers[i] = string.length;
            out += string.length;
        }
    }
    in->at = in->end;
    return TRUE;
}

static MhParquetEncoding
expected_encoding(const MhColumnReader *self)
{
    if (self->entries != NULL)
        return MH_PARQUET_INDEXES;
    if (self->count == 0 || mh_parquet_holds_floats(self->field) || self->field->kind == MH_PARQUET_WIDE_DECIMAL)
        return MH_PARQUET_PLAIN;
    return mh_parquet_holds_numbers(self->field) ? MH_PARQUET_DELTAS : MH_PARQUET_DELTA_LENGTHS;
}

static gboolean
read_values(MhColumnReader *self, MhParquetInput *in)
{
    const MhParquetField *field = self->field;
    if (field->kind == MH_PARQUET_WIDE_DECIMAL) {
        self->bytes = in->at;
        in->at = in->end;
        return (gsize)(in->end - self->bytes) == (gsize)self->count * field->size;
    }
    self->numbers = g_new(guint64, (gsize)self->count + MH_PARQUET_BLOCK);
    if (self->entries != NULL)
        return mh_parquet_read_indexes(in, self->numbers, self->count, self->entry_count);
    if (!mh_parquet_holds_numbers(field))
        return read_strings(self, in);
    gboolean is_read = mh_parquet_holds_floats(field)
                           ? mh_parquet_read_plain(in, self->numbers, self->count, field->size)
                           : mh_parquet_read_deltas(in, self->numbers, self->count);
    return is_read && widen_numbers(field, self->numbers, self->count);
}

gboolean
mh_column_reader_add_page(MhColumnReader *self, const MhPageHeader *header, char *page)
{
    if (header->is_dictionary)
        return read_dictionary(self, header, page);
    self->page = page;
    MhParquetInput in = { page, page + header->size };
    if (!mh_parquet_read_levels(&in, header->count, &self->present, &self->count))
        return FALSE;
    if (header->encoding != expected_encoding(self) || self->entry_count > self->count / 2)
        return FALSE;
    if (self->count > 0 && !read_values(self, &in))
        return FALSE;
    return in.at == in.end;
}

static char *
take_values(MhColumnReader *self, guint count, MhValue *out, gsize stride, char *text)
{
    if (self->field->kind == MH_PARQUET_WIDE_DECIMAL) {
        for (guint i = 0; i < count; i++, out += stride, self->bytes += MH_WIDE_DECIMAL_SIZE) {
            *out = (MhValue){ text, (gsize)(mh_wide_decimal_print(text, self->field, self->bytes) - text) };
            text += out->length;
        }
        return text;
    }
    const guint64 *numbers = self->numbers + self->taken;
    const MhValue *entries = self->entries;
    self->taken += count;
    if (entries != NULL) {
        for (guint i = 0; i < count; i++, out += stride)
            *out = entries[numbers[i]];
        return text;
    }
    if (mh_parquet_holds_numbers(self->field))
        return print_numbers(self->field, numbers, count, out, stride, text);
    const char *bytes = self->bytes;
    for (guint i = 0; i < count; i++, out += stride) {
        *out = (MhValue){ bytes, (gsize)numbers[i] };
        bytes += out->length;
    }
    self->bytes = bytes;
    return text;
}

static inline guint
has_value(const MhColumnReader *self, guint row)
{
    return self->present[row / 8] >> row % 8 & 1U;
}

char *
mh_column_reader_take(MhColumnReader *self, guint first, guint rows, MhValue *out, gsize stride, char *text)
{
    if (self->count == 0) {
        for (gsize i = 0; i < rows; i++)
            out[i * stride] = (MhValue){ NULL, 0 };
        return text;
    }
    if (self->present == NULL)
        return take_values(self, rows, out, stride, text);
    guint count = 0;
    for (guint i = 0; i < rows; i++)
        count += has_value(self, first + i);
    text = take_values(self, count, out, stride, text);
    /* They move to their rows from the last one back, so that none is overwritten before it has moved. A table takes
     * the place of a branch, which NULLs at random would mislead. */
    for (gsize i = rows; i-- > 0;) {
        guint is_present = has_value(self, first + (guint)i);
        count -= is_present;
        const MhValue choices[] = { { NULL, 0 }, out[count * stride] };
        out[i * stride] = choices[is_present];
    }
    return text;
}
