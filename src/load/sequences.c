#include "sequences.h"

#include "myhaul/base/bytes.h"
#include "myhaul/server/errors.h"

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

/* The sequence in a column's default, unless there is none or the load creates it. The server prints it with its
 * database. */
static MhObject *
find_sequence(const MhTableLoad *load, guint column, gboolean *is_whole_default)
{
    /* A server prints the columns first. */
    MhSpan span = ((const MhElement *)load->definition->elements->pdata[column])->span;
    MhLexer lexer = mh_lexer_start(span.start, (gsize)(span.end - span.start), NULL);
    for (; !mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "nextval ("); mh_lexer_advance(&lexer))
        *is_whole_default = mh_lexer_sees(&lexer, "DEFAULT");
    if (!mh_lexer_accept(&lexer, "nextval ("))
        return NULL;
    g_autofree char *database = mh_lexer_take_name(&lexer);
    g_autofree char *name = mh_lexer_accept(&lexer, ".") ? mh_lexer_take_name(&lexer) : g_steal_pointer(&database);
    const char *home = database != NULL ? database : load->table->database;
    if (name == NULL ||
        mh_loader_creates(load->loader, mh_loader_incoming(load->loader, MH_OBJECT_SEQUENCE, home, name)))
        return NULL;
    return mh_object_new(MH_OBJECT_SEQUENCE, home, name);
}

typedef gboolean (*Visit)(const MhTableLoad *load, const char *column, const MhObject *sequence,
                          gboolean is_whole_default, GError **error);

static gboolean
visit_sequences(const MhLoader *loader, Visit visit, GError **error)
{
    for (guint i = 0; i < loader->tables->len && mh_server_is_mariadb(loader->server); i++) {
        const MhTableLoad *load = loader->tables->pdata[i];
        for (guint k = 0; load->table->has_rows && k < load->definition->columns->len; k++) {
            const MhColumnDef *column = load->definition->columns->pdata[k];
            gboolean is_whole_default = FALSE;
            g_autoptr(MhObject) sequence = find_sequence(load, k, &is_whole_default);
            if (sequence != NULL && !visit(load, column->name, sequence, is_whole_default, error))
                return FALSE;
        }
    }
    return TRUE;
}

/* An expression does not tell which numbers the rows took. But a sequence that has given none out is behind them. */
static gboolean
check_sequence(const MhTableLoad *load, const char *column, const MhObject *sequence, gboolean is_whole_default,
               GError **error)
{
    MhLoader *loader = load->loader;
    gboolean brings_values =
        (load->table->rows > 0 || loader->restore->input.is_live) && mh_columns_find(load->table->columns, column) >= 0;
    if (is_whole_default || !brings_values)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autofree char *is_unused =
        mh_conn_query_text(mh_loader_conn(loader), &failure,
                           "SELECT next_not_cached_value = start_value AND cycle_count = 0 FROM %O", sequence);
    if (is_unused == NULL && !mh_error_is_refusal(failure))
        return mh_propagate(&failure, error);
    if (g_strcmp0(is_unused, "1") == 0)
        mh_loader_obstruct(loader,
                           "%s computes column %s from %s, which is still at its start, and would give the rows' "
                           "numbers out again. Move it past them with SETVAL, or load it too",
                           load->table->label, column, sequence->label);
    return TRUE;
}

gboolean
mh_check_sequences(MhLoader *loader, GError **error)
{
    return visit_sequences(loader, check_sequence, error);
}

static gboolean
advance_sequence(const MhTableLoad *load, const char *column, const MhObject *sequence, gboolean is_whole_default,
                 GError **error)
{
    if (is_whole_default)
        return advance_past(load, column, sequence, error) ||
               mh_fail_while(error, "cannot move %s past the rows of %s", sequence->label, load->table->label);
    mh_log(load->loader->run->log, MH_LOG_WARNING,
           "%s computes column %s from %s, which this load does not hold. See that it is past the rows, with SETVAL",
           load->table->label, column, sequence->label);
    return TRUE;
}

gboolean
mh_advance_sequences(const MhLoader *loader, GError **error)
{
    return visit_sequences(loader, advance_sequence, error);
}
