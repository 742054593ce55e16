#include "json_reparse.h"

#include "myhaul/chunk_file.h"

static gboolean
is_json(const MhObject *table, guint position)
{
    return strcmp(((const MhColumn *)table->columns->pdata[position])->type, "json") == 0;
}

gboolean
mh_table_has_json(const MhObject *table)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (is_json(table, i))
            return TRUE;
    return FALSE;
}

static gboolean
became_json(const MhObject *table, guint position)
{
    return is_json(table, position) && table->original != NULL && !is_json(table->original, position);
}

gboolean
mh_table_gained_json(const MhObject *table)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (became_json(table, i))
            return TRUE;
    return FALSE;
}

static gboolean
add_row(MhConn *conn, const MhObject *table, const MhValue *row, MhTally *tally, GString *scratch, GError **error)
{
    g_autofree MhValue *parsed = g_memdup2(row, table->columns->len * sizeof *row);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < table->columns->len; i++) {
        if (!is_json(table, i) || row[i].data == NULL || (!became_json(table, i) && !mh_json_looks_lossy(row[i])))
            continue;
        g_autofree char *document = g_strndup(row[i].data, row[i].length);
        char *text = mh_conn_query_text(conn, error, "SELECT CAST(%S AS JSON)", document);
        if (text == NULL)
            return FALSE;
        g_ptr_array_add(texts, text);
        parsed[i] = (MhValue){ text, strlen(text) };
    }
    mh_tally_add(tally, parsed, table->columns->len, scratch);
    return TRUE;
}

gboolean
mh_tally_reparsed(const MhFindings *findings, MhConn *conn, const MhChunk *chunk, MhTally *tally, GError **error)
{
    g_autoptr(MhRowDecoder) rows = mh_chunk_open_rows(findings->storage, findings->catalog, chunk, error);
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (const MhValue *row = NULL; rows != NULL && mh_row_decoder_next(rows, &row, error);) {
        if (row == NULL)
            return TRUE;
        if (!add_row(conn, chunk->table, row, tally, scratch, error))
            return FALSE;
    }
    return FALSE;
}
