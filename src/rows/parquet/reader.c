/* Reads the Parquet that writer.c writes, from its start to its end, with one row group in memory. The catalog gives
 * the schema and each page describes itself, so the footer is only checked when it comes. */
#include "column_reader.h"
#include "companion.h"
#include "latin1.h"
#include "myhaul/io/block_codec.h"
#include "myhaul/io/window.h"
#include "myhaul/rows/parquet.h"
#include "myhaul/rows/values.h"
#include "print.h"
#include "words.h"

/* Rows are put together in batches, column by column, and a batch should stay in the processor's nearest cache. */
#define BATCH_VALUES 1024
/* More than a value, and a column's pages, take in a row group beyond the bytes of the values. */
#define VALUE_OVERHEAD (MH_WIDE_DECIMAL_SIZE + MH_COMPANION_OVERHEAD + 8)
#define PAGE_OVERHEAD 1024

typedef struct {
    MhRowReader reader;
    MhParquetSchema *schema;
    MhBlockCodec *codec;
    MhWindow window;
    guint64 largest_row;
    guint64 bytes_left;
    guint64 rows; /* in the row groups so far */
    guint groups;
    gboolean has_ended;

    MhColumnReader *columns;
    guint group_rows;
    guint group_taken;
    guint64 group_room; /* for its pages */

    MhValue *batch;
    char *text;
    guint most_batch_rows;
    guint batch_rows;
    guint batch_taken;
} Reader;

static gboolean
fail_in_group(const Reader *self, GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "row group %u is not well-formed parquet", MAX(self->groups, 1));
}

/* `in` gets at least `size` bytes, unless the file ends before that. */
static gboolean
peek(Reader *self, gsize size, MhParquetInput *in, GError **error)
{
    MhWindow *window = &self->window;
    window->limit = size;
    for (gssize added = 1; added > 0 && window->end - window->start < size;) {
        added = mh_window_fill(window, error);
        if (added < 0)
            return FALSE;
    }
    *in = (MhParquetInput){ window->buffer + window->start, window->buffer + window->end };
    return TRUE;
}

static gboolean
take(Reader *self, gsize size, MhValue *bytes, GError **error)
{
    MhParquetInput in;
    if (!peek(self, size, &in, error))
        return FALSE;
    *bytes = (MhValue){ in.at, MIN(size, (gsize)(in.end - in.at)) };
    self->window.start += bytes->length;
    return bytes->length == size || mh_fail(error, MH_ERROR_DAMAGED, "it is cut short");
}

static gboolean
fits_group(const Reader *self, const MhPageHeader *header)
{
    if (header->size > self->group_room || header->stored_size > header->size + header->size / 4 + PAGE_OVERHEAD)
        return FALSE;
    if (header->count == 0 || header->count > mh_parquet_group_rows(self->schema))
        return FALSE;
    return header->is_dictionary || self->group_rows == 0 || header->count == self->group_rows;
}

static gboolean
read_page(Reader *self, MhColumnReader *column, GError **error)
{
    MhParquetInput in;
    MhPageHeader header;
    if (!peek(self, MH_LONGEST_PAGE_HEADER, &in, error))
        return FALSE;
    if (!mh_page_header_read(&in, &header) || !fits_group(self, &header))
        return fail_in_group(self, error);
    self->window.start = (gsize)(in.at - self->window.buffer);
    self->group_room -= header.size;
    if (!header.is_dictionary)
        self->group_rows = header.count;

    MhValue stored;
    if (!take(self, header.stored_size, &stored, error))
        return FALSE;
    g_autofree char *page = g_try_malloc((gsize)header.size + MH_PARQUET_SLACK);
    if (page == NULL)
        return mh_fail(error, MH_ERROR_FAILED, "out of memory for a page of %u bytes", header.size);
    memset(page + header.size, 0, MH_PARQUET_SLACK);
    if (!mh_block_decompress(self->codec, stored, page, header.size, error))
        return FALSE;
    return mh_column_reader_add_page(column, &header, g_steal_pointer(&page)) || fail_in_group(self, error);
}

static gboolean
read_group(Reader *self, GError **error)
{
    guint count = self->schema->count;
    guint64 bytes = MIN(self->bytes_left, MH_PARQUET_GROUP_SIZE + self->largest_row + count);
    guint64 values = MIN(bytes, (guint64)mh_parquet_group_rows(self->schema) * count);
    self->group_room = MH_LATIN1_GROWTH * bytes + values * VALUE_OVERHEAD + (guint64)count * PAGE_OVERHEAD;
    self->group_rows = self->group_taken = 0;
    self->groups++;
    for (guint i = 0; i < count; i++)
        mh_column_reader_clear(&self->columns[i]);
    for (guint i = 0; i < count; i++)
        while (self->columns[i].page == NULL)
            if (!read_page(self, &self->columns[i], error))
                return FALSE;
    self->rows += self->group_rows;
    return TRUE;
}

static gboolean
check_footer(Reader *self, GError **error)
{
    g_autoptr(GString) expected = g_string_new(NULL);
    mh_footer_write_start(expected, self->schema, self->rows, self->groups);
    MhValue start;
    if (!take(self, expected->len, &start, error))
        return FALSE;
    if (memcmp(start.data, expected->str, expected->len) != 0)
        return mh_fail(error, MH_ERROR_DAMAGED, "its footer does not fit its rows, or the columns of its table");

    /* The rest is for other readers. Going through it lets the layers below make their checks. */
    guint64 size = expected->len;
    MhParquetInput in;
    for (gsize passed = 1; passed > 0; size += passed) {
        if (!peek(self, MH_PARQUET_TAIL_SIZE + 1, &in, error))
            return FALSE;
        gsize held = (gsize)(in.end - in.at);
        passed = held - MIN(held, MH_PARQUET_TAIL_SIZE);
        self->window.start += passed;
    }
    if (in.end - in.at != MH_PARQUET_TAIL_SIZE || mh_load32(in.at) != size ||
        memcmp(in.end - MH_PARQUET_MAGIC_SIZE, MH_PARQUET_MAGIC, MH_PARQUET_MAGIC_SIZE) != 0)
        return mh_fail(error, MH_ERROR_DAMAGED, "it does not end as a Parquet file does");
    self->has_ended = TRUE;
    return self->bytes_left == 0 || mh_fail(error, MH_ERROR_DAMAGED, "its rows are shorter than was recorded");
}

static gboolean
read_group_or_footer(Reader *self, GError **error)
{
    if (self->groups == 0) {
        MhValue magic;
        if (!take(self, MH_PARQUET_MAGIC_SIZE, &magic, error))
            return FALSE;
        if (memcmp(magic.data, MH_PARQUET_MAGIC, MH_PARQUET_MAGIC_SIZE) != 0)
            return mh_fail(error, MH_ERROR_DAMAGED, "it is not a Parquet file");
    }
    MhParquetInput in;
    if (!peek(self, MH_LONGEST_PAGE_HEADER, &in, error))
        return FALSE;
    return mh_footer_is_next(in) ? check_footer(self, error) : read_group(self, error);
}

static void
fill_batch(Reader *self)
{
    guint count = self->schema->count;
    char *text = self->text;
    self->batch_rows = MIN(self->most_batch_rows, self->group_rows - self->group_taken);
    for (guint i = 0; i < count; i++)
        text =
            mh_column_reader_take(&self->columns[i], self->group_taken, self->batch_rows, self->batch + i, count, text);
    self->group_taken += self->batch_rows;
    self->batch_taken = 0;
}

static gboolean
reader_next(MhRowReader *reader, const MhValue **row, GError **error)
{
    Reader *self = (Reader *)reader;
    if (self->batch_taken == self->batch_rows) {
        if (self->group_taken == self->group_rows && !self->has_ended && !read_group_or_footer(self, error))
            return FALSE;
        if (self->has_ended)
            return TRUE;
        fill_batch(self);
    }
    guint count = self->schema->count - 1;
    MhValue *values = self->batch + (gsize)self->batch_taken++ * self->schema->count;
    if (values[count].data != NULL && !mh_companion_apply(self->schema, values[count], values))
        return fail_in_group(self, error);
    guint64 size = 0;
    for (guint i = 0; i < count; i++)
        size += values[i].length;
    if (size > self->largest_row || mh_parquet_row_size(self->schema, size) > self->bytes_left)
        return mh_fail(error, MH_ERROR_DAMAGED, "its rows are longer than was recorded");
    self->bytes_left -= mh_parquet_row_size(self->schema, size);
    *row = values;
    return TRUE;
}

static void
reader_free(MhRowReader *reader)
{
    Reader *self = (Reader *)reader;
    for (guint i = 0; i < self->schema->count; i++)
        mh_column_reader_clear(&self->columns[i]);
    g_free(self->columns);
    mh_parquet_schema_free(self->schema);
    mh_block_codec_free(self->codec);
    mh_source_free(self->window.source);
    mh_window_clear(&self->window);
    g_free(self->batch);
    g_free(self->text);
    g_free(self);
}

MhRowReader *
mh_parquet_reader_new(const MhObject *table, MhCompression compression, MhSource *source, guint64 largest_row,
                      guint64 bytes)
{
    MhParquetSchema *schema = mh_parquet_schema_new(table);
    guint batch_rows = BATCH_VALUES / schema->count + 1;
    gsize batch_values = (gsize)batch_rows * schema->count;
    Reader *self = g_new(Reader, 1);
    *self = (Reader){ .reader = { .next = reader_next, .free = reader_free, .limit = G_MAXUINT64 },
                      .schema = schema,
                      .codec = mh_block_codec_new(compression),
                      .window = { .source = source },
                      .largest_row = MIN(largest_row, MH_LARGEST_ROW),
                      .bytes_left = bytes,
                      .columns = g_new0(MhColumnReader, schema->count),
                      .batch = g_new0(MhValue, batch_values),
                      .text = g_malloc(batch_values * MH_PARQUET_TEXT_SIZE),
                      .most_batch_rows = batch_rows };
    for (guint i = 0; i < schema->count; i++)
        self->columns[i].field = &schema->fields[i];
    return &self->reader;
}
