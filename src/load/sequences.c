#include "sequences.h"

#include "myhaul/bytes.h"

/* SETVAL ignores a value that is behind, so of both ends, the one that counts is the one towards which it runs. */
static gboolean
advance_past(const MhTableLoad *load, const char *column, const MhObject *sequence, GError **error)
{
    MhConn *conn = mh_loader_conn(load->loader);
    g_autoptr(MhResult) ends =
        mh_conn_query(conn, error,
                      "SELECT MIN(n), MAX(n) FROM (SELECT CAST(%N AS DECIMAL(30)) AS n FROM %O%s) AS taken, %O"
                      " WHERE n BETWEEN minimum_value AND maximum_value",
                      column, load->table, load->definition->versioned ? " FOR SYSTEM_TIME ALL" : "", sequence);
    if (ends == NULL)
        return FALSE;
    mh_result_next(ends);
    for (guint i = 0; i < 2; i++) {
        const char *end = mh_result_text(ends, i);
        if (end != NULL && mh_is_word(end, "-") && !mh_conn_run(conn, error, "DO SETVAL(%O, %s)", sequence, end))
            return FALSE;
    }
    return TRUE;
}

/* The server prints the sequence with its database. */
static gboolean
advance_for_column(const MhTableLoad *load, const MhColumnDef *column, MhSpan span, GError **error)
{
    MhLexer lexer = mh_lexer_start(span.start, (gsize)(span.end - span.start), NULL);
    gboolean is_whole_default = FALSE;
    for (; !mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "nextval ("); mh_lexer_advance(&lexer))
        is_whole_default = mh_lexer_sees(&lexer, "DEFAULT");
    if (!mh_lexer_accept(&lexer, "nextval ("))
        return TRUE;
    g_autofree char *database = mh_lexer_take_name(&lexer);
    g_autofree char *name = mh_lexer_accept(&lexer, ".") ? mh_lexer_take_name(&lexer) : g_steal_pointer(&database);
    if (name == NULL)
        return TRUE;
    g_autoptr(MhObject) sequence =
        mh_object_new(MH_OBJECT_SEQUENCE, database != NULL ? database : load->table->database, name);
    const MhLoader *loader = load->loader;
    if (mh_loader_creates(loader, mh_loader_incoming(loader, MH_OBJECT_SEQUENCE, sequence->database, name)))
        return TRUE;
    if (is_whole_default)
        return advance_past(load, column->name, sequence, error) ||
               mh_fail_while(error, "cannot move %s past the rows of %s", sequence->label, load->table->label);
    mh_log(loader->run->log, MH_LOG_WARNING,
           "%s computes column %s from %s, which this load does not hold. See that it is past the rows, with SETVAL",
           load->table->label, column->name, sequence->label);
    return TRUE;
}

gboolean
mh_advance_sequences(const MhLoader *loader, GError **error)
{
    for (guint i = 0; i < loader->tables->len && mh_server_is_mariadb(loader->server); i++) {
        const MhTableLoad *load = loader->tables->pdata[i];
        const MhTableDef *table = load->definition;
        /* A server prints the columns first. */
        for (guint k = 0; load->table->has_rows && k < table->columns->len; k++)
            if (!advance_for_column(load, table->columns->pdata[k],
                                    ((const MhElement *)table->elements->pdata[k])->span, error))
                return FALSE;
    }
    return TRUE;
}
