/* What a dump would do, found without doing any of it. */
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/server/accounts/visibility.h"
#include "myhaul/server/schema/listing.h"
#include "schema.h"
#include "table_rules.h"
#include "watch.h"

void
mh_dump_plan_free(MhDumpPlan *self)
{
    g_clear_pointer(&self->objects, g_ptr_array_unref);
    g_ptr_array_unref(self->left_out);
    g_ptr_array_unref(self->obstacles);
    g_ptr_array_unref(self->advice);
    g_free(self);
}

static gboolean
list_left_out(MhDumpPlan *self, MhConn *conn, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < self->objects->len; i++)
        g_hash_table_add(taken, ((MhObject *)self->objects->pdata[i])->database);
    g_autoptr(GPtrArray) databases = mh_inspect_databases(conn, error);
    for (guint i = 0; databases != NULL && i < databases->len; i++) {
        const char *name = ((const MhObject *)databases->pdata[i])->name;
        if (!mh_database_is_system(name) && !g_hash_table_contains(taken, name))
            g_ptr_array_add(self->left_out, g_strdup(name));
    }
    return databases != NULL;
}

MhDumpPlan *
mh_dump_plan_new(MhServer *server, const MhSelection *selection, const MhDumpOptions *options, const MhRun *run,
                 GError **error)
{
    g_autoptr(MhDumpPlan) self = g_new0(MhDumpPlan, 1);
    self->left_out = g_ptr_array_new_with_free_func(g_free);
    self->obstacles = g_ptr_array_new_with_free_func(g_free);
    self->advice = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(MhDumpWatch) watch = mh_dump_watch_new(options, g_get_monotonic_time(), run, error);
    if (watch == NULL)
        return NULL;
    g_autoptr(MhConn) conn = mh_conn_open(server, MH_SESSION_READ, error);
    if (conn == NULL || !mh_dump_watch_check_server(watch, conn, error))
        return NULL;
    self->objects = mh_schema_list(conn, NULL, selection, NULL, run->log, error);
    if (self->objects == NULL || !list_left_out(self, conn, error))
        return NULL;

    g_autoptr(GError) hidden = NULL;
    if (mh_inspect_check_visible(conn, self->objects, selection, run->log, &hidden))
        mh_schema_preview(conn, self->objects, &hidden);
    if (hidden != NULL) {
        g_ptr_array_add(self->obstacles, g_strdup(hidden->message));
    } else if (options->rules != NULL || options->mask_key_file != NULL) {
        g_autoptr(MhTableRules) rules = mh_table_rules_new(conn, self->objects, options, run->log, error);
        if (rules == NULL)
            return NULL;
    }
    mh_schema_drop_unselected(self->objects, selection);
    g_autoptr(GError) unreadable = NULL;
    G_GNUC_UNUSED g_autoptr(GPtrArray) accounts =
        mh_selection_flags(selection)->users || options->tries_accounts ? mh_accounts_read(conn, &unreadable) : NULL;
    if (unreadable != NULL)
        g_ptr_array_add(mh_selection_flags(selection)->users ? self->obstacles : self->advice,
                        g_strdup(unreadable->message));
    MhLockPreview lock = { .method = options->lock.method, .obstacles = self->obstacles, .advice = self->advice };
    if (!mh_lock_preview(&lock, conn, self->objects, error))
        return NULL;
    self->lock = lock.method;
    return g_steal_pointer(&self);
}
