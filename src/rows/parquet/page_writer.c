#include "page_writer.h"

#include "dictionary.h"
#include "encodings.h"
#include "myhaul/base/bytes.h"
#include "myhaul/io/block_codec.h"
#include "words.h"

#define BLOCK_SIZE ((gsize)128 * 1024)
/* Fewer values do not repay the header of a dictionary's page. */
#define FEWEST_FOR_DICTIONARY 32
#define SAMPLED_NUMBERS 513

struct MhParquetPages {
    MhSink *sink;
    MhBlockCodec *codec;
    guint64 offset;
    GString *block; /* small pages wait here */
    GString *page;
    GString *compressed;
    MhDictionary *dictionary;
    guint64 *indexes;
};

MhParquetPages *
mh_parquet_pages_new(MhSink *sink, MhCompression compression, guint most_rows)
{
    MhParquetPages *self = g_new(MhParquetPages, 1);
    *self = (MhParquetPages){ .sink = sink,
                              .codec = mh_block_codec_new(compression),
                              .offset = MH_PARQUET_MAGIC_SIZE,
                              .block = g_string_new(MH_PARQUET_MAGIC),
                              .page = g_string_new(NULL),
                              .compressed = g_string_new(NULL),
                              .dictionary = g_new(MhDictionary, 1),
                              .indexes = g_new(guint64, most_rows) };
    return self;
}

void
mh_parquet_pages_free(MhParquetPages *self)
{
    mh_block_codec_free(self->codec);
    g_string_free(self->block, TRUE);
    g_string_free(self->page, TRUE);
    g_string_free(self->compressed, TRUE);
    g_free(self->dictionary);
    g_free(self->indexes);
    g_free(self);
}

gboolean
mh_parquet_pages_flush(MhParquetPages *self, GError **error)
{
    return mh_sink_drain(self->sink, self->block, NULL, error);
}

/* `is_dense` says that the page has packed numbers, which seldom shrink any further. */
static gboolean
write_page(MhParquetPages *self, MhPageHeader header, const GString *page, gboolean is_dense, MhColumnPages *pages,
           GError **error)
{
    MhValue stored = { page->str, page->len };
    if (!mh_block_compress(self->codec, &stored, is_dense, self->compressed, error))
        return FALSE;
    header.size = (guint)page->len;
    header.stored_size = (guint)stored.length;
    gsize start = self->block->len;
    mh_page_header_write(self->block, &header);
    pages->size += self->block->len - start + page->len;
    self->offset += self->block->len - start + stored.length;
    if (self->block->len + stored.length < BLOCK_SIZE) {
        g_string_append_len(self->block, stored.data, (gssize)stored.length);
        return TRUE;
    }
    if (!mh_parquet_pages_flush(self, error))
        return FALSE;
    return self->sink->write(self->sink, stored.data, stored.length, error);
}

/* How many entries a dictionary may have, if it is to be smaller than the numbers themselves. */
static guint
most_number_entries(MhParquetPages *self, const MhParquetColumn *column)
{
    guint size = column->field.size;
    guint64 without = (guint64)column->count * size;
    if (!mh_parquet_holds_floats(&column->field)) {
        guint sampled = MIN(column->count, SAMPLED_NUMBERS);
        mh_parquet_write_deltas(g_string_truncate(self->page, 0), column->numbers, sampled, size);
        without = (guint64)self->page->len * column->count / sampled;
    }
    guint most = MH_MOST_ENTRIES;
    while (most > 1 && (guint64)column->count * mh_bit_width(most - 1) / 8 + (guint64)most * size >= without)
        most /= 2;
    return most;
}

static gboolean
find_dictionary(MhParquetPages *self, const MhParquetColumn *column)
{
    if (column->count < FEWEST_FOR_DICTIONARY || column->field.kind == MH_PARQUET_WIDE_DECIMAL)
        return FALSE;
    guint most = MIN(column->count / 2, MH_MOST_ENTRIES);
    if (!mh_parquet_holds_numbers(&column->field))
        return mh_dictionary_of_strings(self->dictionary, column->bytes->str, column->numbers, column->count, most,
                                        self->indexes);
    guint paying = most_number_entries(self, column);
    return paying > 1 &&
           mh_dictionary_of_numbers(self->dictionary, column->numbers, column->count, MIN(most, paying), self->indexes);
}

static gboolean
write_dictionary(MhParquetPages *self, const MhParquetField *field, MhColumnPages *pages, GError **error)
{
    const MhDictionary *dictionary = self->dictionary;
    GString *page = g_string_truncate(self->page, 0);
    if (mh_parquet_holds_numbers(field)) {
        pages->bounds = mh_bounds_of_numbers(field, dictionary->numbers, dictionary->count);
        mh_parquet_write_plain(page, dictionary->numbers, dictionary->count, field->size);
    } else {
        pages->bounds = mh_bounds_of_strings(field, dictionary->strings, dictionary->count);
        for (const MhValue *entry = dictionary->strings; entry < dictionary->strings + dictionary->count; entry++) {
            char *out = mh_string_reserve(page, 4 + entry->length);
            mh_store32(out, (guint32)entry->length);
            mh_string_advance(page, mh_copy_short(out + 4, entry->data, entry->length));
        }
    }
    return write_page(self, (MhPageHeader){ .is_dictionary = TRUE, .count = dictionary->count }, page, FALSE, pages,
                      error);
}

/* These two go on from the levels, and return the whole page. */
static const GString *
encode_numbers(GString *page, const MhParquetColumn *column, MhColumnPages *pages)
{
    pages->bounds = mh_bounds_of_numbers(&column->field, column->numbers, column->count);
    if (mh_parquet_holds_floats(&column->field)) {
        mh_parquet_write_plain(page, column->numbers, column->count, column->field.size);
    } else {
        pages->encoding = MH_PARQUET_DELTAS;
        mh_parquet_write_deltas(page, column->numbers, column->count, column->field.size);
    }
    return page;
}

static const GString *
encode_strings(GString *page, MhParquetColumn *column, MhColumnPages *pages)
{
    pages->bounds = mh_bounds_of_joined(&column->field, column->bytes->str, column->numbers, column->count);
    if (column->field.size == 0) {
        pages->encoding = MH_PARQUET_DELTA_LENGTHS;
        mh_parquet_write_deltas(page, column->numbers, column->count, 4);
    }
    /* In place, so that a huge value is not held once more. */
    return g_string_prepend_len(column->bytes, page->str, (gssize)page->len);
}

gboolean
mh_parquet_pages_add(MhParquetPages *self, MhParquetColumn *column, guint rows, MhColumnPages *pages, GError **error)
{
    *pages = (MhColumnPages){ .start = self->offset, .encoding = MH_PARQUET_PLAIN, .nulls = rows - column->count };
    memset(mh_string_reserve(column->bytes, MH_PARQUET_SLACK), 0, MH_PARQUET_SLACK);
    gboolean has_dictionary = find_dictionary(self, column);
    if (has_dictionary && !write_dictionary(self, &column->field, pages, error))
        return FALSE;
    pages->data_start = self->offset;

    const GString *page = self->page;
    mh_parquet_write_levels(g_string_truncate(self->page, 0), column->nulls, rows, column->count);
    if (has_dictionary) {
        pages->encoding = MH_PARQUET_INDEXES;
        mh_parquet_write_indexes(self->page, self->indexes, column->count, self->dictionary->count);
    } else if (column->count > 0) {
        page = mh_parquet_holds_numbers(&column->field) ? encode_numbers(self->page, column, pages)
                                                        : encode_strings(self->page, column, pages);
    }
    gboolean is_dense = pages->encoding == MH_PARQUET_INDEXES || pages->encoding == MH_PARQUET_DELTAS;
    if (!write_page(self, (MhPageHeader){ .count = rows, .encoding = pages->encoding }, page, is_dense, pages, error))
        return FALSE;
    pages->end = self->offset;
    return TRUE;
}
