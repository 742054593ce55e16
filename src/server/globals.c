#include "myhaul/server/globals.h"

#include "myhaul/server/conn.h"
#include "myhaul/server/errors.h"
#include "myhaul/sql/quote.h"

struct MhGlobals {
    MhServer *server;
    GPtrArray *undoing; /* statements */
};

MhGlobals *
mh_globals_new(MhServer *server)
{
    return g_memdup2(&(MhGlobals){ server, g_ptr_array_new_with_free_func(g_free) }, sizeof(MhGlobals));
}

gboolean
mh_globals_change(MhGlobals *self, const char *name, const char *statement, GError **error)
{
    g_autoptr(MhConn) conn = mh_conn_open(self->server, MH_SESSION_CLEANUP, error);
    g_autoptr(GError) failure = NULL;
    /* A number has no character set, and must not be quoted. */
    g_autoptr(MhResult) row =
        conn != NULL ? mh_conn_query(conn, &failure,
                                     "SELECT IF(CHARSET(@@global.%N) = 'binary', @@global.%N, QUOTE(@@global.%N))",
                                     name, name, name)
                     : NULL;
    /* In a versioned comment, it may be meant for other servers. */
    if (conn == NULL || !mh_conn_run(conn, error, "%s", statement))
        return mh_fail_while(error, "%s", statement);
    if (row != NULL && mh_result_next(row))
        g_ptr_array_add(self->undoing, mh_sql("SET GLOBAL %N = %s", name,
                                              mh_result_text(row, 0) != NULL ? mh_result_text(row, 0) : "NULL"));
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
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
    return mh_propagate(&first, error) ||
           mh_fail_hint(error, "The server keeps the changed settings until you run:%s", left->str);
}

void
mh_globals_free(MhGlobals *self)
{
    g_ptr_array_unref(self->undoing);
    g_free(self);
}
