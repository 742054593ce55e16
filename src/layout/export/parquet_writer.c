/* Writes a table as one Parquet file, with the same columns and rows as the chunks of a dump in that format. */
#include "myhaul/layout/chunk_file.h"
#include "myhaul/layout/export/export.h"
#include "myhaul/rows/parquet.h"
#include "myhaul/sql/table/table_def.h"
#include "one_table.h"

typedef struct {
    MhConsumer consumer;
    MhExportOptions options;
    MhCatalog *catalog;
    MhStorage *storage;
    MhRowWriter *rows;
} Writer;

/* Passes bytes on to the output, which it leaves for its owner to finish. */
typedef struct {
    MhSink sink;
    const MhExportOptions *options;
} Outlet;

static gboolean
outlet_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    const MhExportOptions *options = ((const Outlet *)sink)->options;
    if (g_cancellable_set_error_if_cancelled(options->cancellable, error))
        return FALSE;
    return options->out->write(options->out, data, length, error);
}

static gboolean
outlet_finish(G_GNUC_UNUSED MhSink *sink, G_GNUC_UNUSED GError **error)
{
    return TRUE;
}

/* A copy of the table with all that the dump can tell of its types. */
static MhObject *
typed_table_new(const MhCatalog *catalog, MhObject *table)
{
    MhObject *typed = mh_object_new_from(table, table->database, table->name);
    /* In the catalog of an older dump, numbers have no range. */
    g_autoptr(MhTableDef) definition = table->definition != NULL ? mh_table_def_parse(table->definition, NULL) : NULL;
    MH_FOREACH (MhColumn, column, typed->columns) {
        const MhColumnDef *declared = definition != NULL ? mh_table_def_column(definition, column->name) : NULL;
        if (column->precision == 0 && declared != NULL)
            mh_column_describe_range(column, declared);
        if (catalog->origin.in_local_time && strcmp(column->type, "timestamp") == 0) {
            g_free(column->type);
            column->type = g_strdup("datetime");
        }
    }
    return typed;
}

static gboolean
writer_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Writer *self = (Writer *)consumer;
    self->catalog = mh_catalog_ref(catalog);
    self->storage = storage;
    MhObject *table = mh_export_choose_table(catalog, "a Parquet file", self->options.log, error);
    if (table == NULL)
        return FALSE;
    g_autoptr(MhObject) typed = typed_table_new(catalog, table);
    const Outlet outlet = { .sink = { .write = outlet_write, .finish = outlet_finish }, .options = &self->options };
    self->rows = mh_parquet_table_writer_new(typed, g_memdup2(&outlet, sizeof outlet));
    return TRUE;
}

static gboolean
add_row(gpointer data, const MhValue *row, GError **error)
{
    MhRowWriter *rows = data;
    return rows->add(rows, row, error);
}

static gboolean
writer_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    const Writer *self = (const Writer *)consumer;
    return mh_chunk_for_each_row(self->storage, self->catalog, chunk, self->options.cancellable, add_row, self->rows,
                                 error);
}

static gboolean
writer_end(MhConsumer *consumer, GError **error)
{
    MhRowWriter *rows = ((const Writer *)consumer)->rows;
    return rows->finish(rows, error);
}

static void
writer_free(MhConsumer *consumer)
{
    Writer *self = (Writer *)consumer;
    g_clear_pointer(&self->rows, mh_row_writer_free);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_free(self);
}

MhConsumer *
mh_parquet_file_writer_new(const MhExportOptions *options)
{
    Writer *self = g_new(Writer, 1);
    *self = (Writer){ .consumer = { .begin = writer_begin,
                                    .chunk = writer_chunk,
                                    .table_end = mh_consumer_ignore_table_end,
                                    .end = writer_end,
                                    .free = writer_free },
                      .options = *options };
    return &self->consumer;
}
