#include "script_rows.h"

#include "myhaul/rows/inserts.h"

#define BLOCK_SIZE ((gsize)128 * 1024)
#define STATEMENT_SIZE ((gsize)1000 * 1000)

static gboolean
add_statement(gpointer data, const GString *statement, G_GNUC_UNUSED guint64 rows, GError **error)
{
    const MhScriptRows *self = data;
    g_string_append_len(self->text, statement->str, (gssize)statement->len);
    g_string_append(self->text, ";\n");
    return self->text->len < BLOCK_SIZE || mh_sink_drain(self->out, self->text, self->cancellable, error);
}

static gboolean
add_row(gpointer inserter, const MhValue *row, GError **error)
{
    return mh_inserter_add(inserter, row, error);
}

gboolean
mh_script_rows_write(const MhScriptRows *self, const MhChunk *chunk, gboolean *is_inexact, GError **error)
{
    const MhObject *table = chunk->table;
    /* The script is for a server of the source's version, or of a later one. */
    gboolean is_5_7 = g_str_has_prefix(self->catalog->origin.version, "5.");
    const MhInsertOptions options = { .table = table,
                                      .is_versioned = table->row_start != NULL,
                                      .lacks_json_table = is_5_7,
                                      .packet = G_MAXSIZE,
                                      .full = STATEMENT_SIZE,
                                      .most_rows = G_MAXUINT64,
                                      .run = add_statement,
                                      .data = (gpointer)self };
    if (options.is_versioned)
        g_string_append(self->text, "SET system_versioning_insert_history = 1;\n");
    g_auto(GStrv) staging = mh_staging_creation(&options, chunk);
    if (*staging != NULL && options.lacks_json_table)
        g_string_append(self->text, "SET innodb_strict_mode = 0;\n");
    for (char **statement = staging; *statement != NULL; statement++)
        g_string_append_printf(self->text, "%s;\n", *statement);

    g_autoptr(MhInserter) inserter = mh_inserter_new(&options, chunk);
    if (!mh_chunk_for_each_row(self->storage, self->catalog, chunk, self->cancellable, add_row, inserter, error))
        return FALSE;
    if (!mh_inserter_finish(inserter, error))
        return FALSE;
    if (*staging != NULL)
        g_string_append(self->text, MH_STAGING_DROP ";\n");

    const char *flaw = mh_inserter_has_approximated(inserter) ? MH_APPROXIMATED_JSON : chunk->warning;
    if (flaw != NULL) {
        mh_log(self->log, MH_LOG_ERROR, "%s, in %s: %s", table->label, chunk->file, flaw);
        *is_inexact = TRUE;
    }
    return TRUE;
}
