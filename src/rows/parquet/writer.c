/* Writes rows as a Parquet file. Its bytes depend on nothing but the rows and the table's columns, so that backups can
 * share it. */
#include "myhaul/rows/parquet.h"
#include "myhaul/rows/values.h"
#include "page_writer.h"

/* Some readers take the footer's length for a signed number. */
#define LARGEST_FOOTER ((gsize)2000 * 1000 * 1000)
/* A file for a whole table has larger row groups than a chunk, so that its footer stays small. */
#define TABLE_GROUP_FACTOR 8

typedef struct {
    MhRowWriter writer;
    MhSink *sink;
    MhCompression compression;
    MhParquetSchema *schema;
    MhRowGroup *group;
    guint64 group_size;
    guint64 group_start; /* `writer.bytes` before the group's first row */
    MhParquetPages *pages;
    GString *footer; /* its entries for the groups */
    guint groups;
    guint64 rows;
} Writer;

static gboolean
write_group(Writer *self, GError **error)
{
    MhRowGroup *group = self->group;
    g_autofree MhColumnPages *pages = g_new(MhColumnPages, group->count);
    for (guint i = 0; i < group->count; i++)
        if (!mh_parquet_pages_add(self->pages, &group->columns[i], group->rows, &pages[i], error))
            return FALSE;
    mh_footer_write_group(self->footer, self->schema, self->compression, pages, group->rows);
    self->groups++;
    self->rows += group->rows;
    self->group_start = self->writer.bytes;
    mh_row_group_empty(group);
    return self->footer->len <= LARGEST_FOOTER ||
           mh_fail(error, MH_ERROR_FAILED, "the rows are too many for one Parquet file, whose footer is at most 2 GB");
}

static gboolean
writer_add(MhRowWriter *writer, const MhValue *row, GError **error)
{
    Writer *self = (Writer *)writer;
    guint64 size = mh_row_group_add(self->group, row);
    if (size > MH_LARGEST_ROW)
        return mh_fail(error, MH_ERROR_FAILED, "a row is larger than 1 GiB, which no server would take back");
    writer->bytes += mh_parquet_row_size(self->schema, size);
    if (self->group->rows < self->group->most_rows && writer->bytes - self->group_start < self->group_size)
        return TRUE;
    return write_group(self, error);
}

static gboolean
writer_finish(MhRowWriter *writer, GError **error)
{
    Writer *self = (Writer *)writer;
    if (self->group->rows > 0 && !write_group(self, error))
        return FALSE;
    if (!mh_parquet_pages_flush(self->pages, error))
        return FALSE;
    g_autoptr(GString) start = g_string_new(NULL);
    mh_footer_write_start(start, self->schema, self->rows, self->groups);
    g_string_prepend_len(self->footer, start->str, (gssize)start->len);
    mh_footer_write_end(self->footer, self->schema, self->footer->len);
    if (!mh_sink_drain(self->sink, self->footer, NULL, error))
        return FALSE;
    return self->sink->finish(self->sink, error);
}

static void
writer_free(MhRowWriter *writer)
{
    Writer *self = (Writer *)writer;
    mh_parquet_pages_free(self->pages);
    mh_sink_free(self->sink);
    mh_row_group_free(self->group);
    mh_parquet_schema_free(self->schema);
    g_string_free(self->footer, TRUE);
    g_free(self);
}

static MhRowWriter *
writer_new(const MhObject *table, MhCompression compression, MhSink *sink, guint group_factor)
{
    MhParquetSchema *schema = mh_parquet_schema_new(table);
    guint most_rows = group_factor * mh_parquet_group_rows(schema);
    Writer *self = g_new(Writer, 1);
    *self = (Writer){ .writer = { .add = writer_add, .finish = writer_finish, .free = writer_free },
                      .sink = sink,
                      .compression = compression,
                      .schema = schema,
                      .group = mh_row_group_new(schema, most_rows),
                      .group_size = group_factor * MH_PARQUET_GROUP_SIZE,
                      .pages = mh_parquet_pages_new(sink, compression, most_rows),
                      .footer = g_string_new(NULL) };
    return &self->writer;
}

MhRowWriter *
mh_parquet_writer_new(const MhObject *table, MhCompression compression, MhSink *sink)
{
    return writer_new(table, compression, sink, 1);
}

MhRowWriter *
mh_parquet_table_writer_new(const MhObject *table, MhSink *sink)
{
    return writer_new(table, MH_COMPRESSION_ZSTD, sink, TABLE_GROUP_FACTOR);
}
