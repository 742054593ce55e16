#include "myhaul/server/globals.h"

#include "myhaul/server/conn.h"
#include "myhaul/sql/quote.h"

struct MhGlobals {
    MhServer *server;
    GPtrArray *undoing; /* statements */
};

MhGlobals *
mh_globals_new(MhServer *server)
{
    const MhGlobals self = { .server = server, .undoing = g_ptr_array_new_with_free_func(g_free) };
    return g_memdup2(&self, sizeof self);
}

gboolean
mh_globals_change(MhGlobals *self, const char *name, const char *statement, GError **error)
{
    g_autoptr(MhConn) conn = mh_conn_open(self->server, MH_SESSION_CLEANUP, error);
    if (conn == NULL)
        return mh_fail_while(error, "%s", statement);
    /* A number has no character set, and must not be quoted. The server may lack the variable, if the statement is in a
     * versioned comment for other servers. */
    g_autoptr(MhResult) row = mh_conn_query_unless_refused(
        conn, error, "SELECT IF(CHARSET(@@global.%N) = 'binary', @@global.%N, QUOTE(@@global.%N))", name, name, name);
    if (row == NULL || !mh_conn_run(conn, error, "%s", statement))
        return mh_fail_while(error, "%s", statement);
    if (mh_result_next(row))
        g_ptr_array_add(self->undoing, mh_sql("SET GLOBAL %N = %s", name,
                                              mh_result_text(row, 0) != NULL ? mh_result_text(row, 0) : "NULL"));
    return TRUE;
}

gboolean
mh_globals_restore(MhGlobals *self, GError **error)
{
    g_autoptr(GError) first = NULL;
    g_autoptr(MhConn) conn = self->undoing->len > 0 ? mh_conn_open(self->server, MH_SESSION_CLEANUP, &first) : NULL;
    g_autoptr(GString) left = g_string_new(NULL);
    while (self->undoing->len > 0) {
        g_autofree char *statement = g_ptr_array_steal_index(self->undoing, self->undoing->len - 1);
        if (conn == NULL || !mh_conn_run(conn, first == NULL ? &first : NULL, "%s", statement))
            g_string_append_printf(left, " %s;", statement);
    }
    if (first != NULL)
        mh_fail_hint(&first, "The server keeps the changed settings until you run:%s", left->str);
    return mh_propagate(&first, error);
}

void
mh_globals_free(MhGlobals *self)
{
    g_ptr_array_unref(self->undoing);
    g_free(self);
}
