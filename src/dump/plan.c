/* What a dump would do, found without doing any of it. */
#include "myhaul/server/accounts.h"
#include "myhaul/server/listing.h"
#include "myhaul/server/locks.h"
#include "myhaul/server/position.h"
#include "myhaul/server/replica.h"
#include "schema.h"
#include "snapshot/snapshot_private.h"
#include "table_rules.h"
#include "throttle.h"

void
mh_dump_plan_free(MhDumpPlan *self)
{
    g_clear_pointer(&self->objects, g_ptr_array_unref);
    g_ptr_array_unref(self->left_out);
    g_ptr_array_unref(self->obstacles);
    g_ptr_array_unref(self->advice);
    g_free(self);
}

static void
add_if(GPtrArray *sentences, gboolean condition, const char *sentence)
{
    if (condition)
        g_ptr_array_add(sentences, g_strdup(sentence));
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
        add_if(self->left_out, !mh_database_is_system(name) && !g_hash_table_contains(taken, name), name);
    }
    return databases != NULL;
}

static gboolean
check_rules(const MhDumpPlan *self, MhConn *conn, const MhDumpOptions *options, MhLog *log, GError **error)
{
    if (options->rules == NULL && options->mask_key_file == NULL)
        return TRUE;
    g_autoptr(MhTableRules) tailor = mh_table_rules_new(conn, self->objects, options, log, error);
    return tailor != NULL;
}

static void
check_method(MhDumpPlan *self, MhConn *conn, const MhPowers *powers)
{
    const MhServer *server = mh_conn_server(conn);
    const char *obstacle = mh_method_obstacle(self->lock, server);
    add_if(self->obstacles, obstacle != NULL, obstacle);
    if (mh_server_may_share_storage(server)) {
        add_if(self->advice, self->lock == MH_LOCK_SINGLE, "a parallel dump needs a server without innodb_read_only");
        return;
    }
    add_if(self->advice, self->lock == MH_LOCK_OPTIMISTIC,
           "--lock optimistic is consistent only if nobody writes under sql_log_bin = 0");
    gboolean is_global = self->lock == MH_LOCK_BACKUP || self->lock == MH_LOCK_FTWRL;
    add_if(self->obstacles, is_global && !powers->global_lock, "the global read lock needs GRANT RELOAD ON *.*");
    add_if(self->obstacles, self->lock == MH_LOCK_BACKUP && !mh_server_has_backup_lock(server),
           "this server has no backup lock");
    add_if(self->obstacles, self->lock == MH_LOCK_TABLES && !powers->table_locks,
           "--lock tables needs GRANT LOCK TABLES");
    const char *no_proof = self->lock == MH_LOCK_OPTIMISTIC ? mh_conn_proof_obstacle(conn) : NULL;
    if (no_proof != NULL)
        g_ptr_array_add(self->obstacles, g_strconcat("--lock optimistic cannot prove anything here: ", no_proof, NULL));

    add_if(self->lock == MH_LOCK_BACKUP ? self->obstacles : self->advice,
           mh_server_has_backup_lock(server) && !(powers->backup_lock && powers->global_lock),
           mh_server_is_mariadb(server)
               ? "--lock backup, which keeps DDL out, needs GRANT RELOAD ON *.*"
               : "--lock backup, which keeps DDL out, needs GRANT BACKUP_ADMIN, RELOAD ON *.*");
    if (self->lock == MH_LOCK_SINGLE && !powers->table_locks) {
        g_autofree char *grant = mh_method_grant(conn);
        g_ptr_array_add(self->advice, g_strconcat("a parallel dump needs ", grant, NULL));
    }
    add_if(self->advice, self->lock == MH_LOCK_BACKUP && mh_server_backup_lock_blocks_myisam(server),
           "writes to any MyISAM table on the server wait until the dump ends; with --lock ftwrl they do not");
    const char *xa_doubt = mh_conn_xa_doubt(conn);
    if (xa_doubt != NULL)
        g_ptr_array_add(self->advice, g_strconcat("the position would not be exact: ", xa_doubt, NULL));
    g_autoptr(GPtrArray) upstreams = mh_upstream_list_new();
    g_autoptr(GArray) channels = mh_replica_channels(conn, upstreams, NULL);
    add_if(self->advice, channels == NULL && mh_replica_seems_set_up(conn),
           "recording the position in the source needs GRANT SLAVE MONITOR ON *.*");
    add_if(self->advice, !powers->process, "seeing long queries and RENAMEs needs GRANT PROCESS ON *.*");
    add_if(self->advice, !powers->position && mh_server_variable_is_on(server, "log_bin"),
           "recording the binlog position needs GRANT REPLICATION CLIENT ON *.*");
}

static void
check_held_tables(MhDumpPlan *self, const MhServer *server, const MhPowers *powers)
{
    for (guint i = 0; i < self->objects->len && self->lock != MH_LOCK_NONE; i++) {
        const MhObject *table = self->objects->pdata[i];
        if (!table->has_rows || mh_object_is_transactional(table))
            continue;
        gboolean to_the_end = self->lock == MH_LOCK_BACKUP && mh_server_backup_lock_blocks_myisam(server);
        g_ptr_array_add(self->advice,
                        g_strdup_printf("non-transactional tables, such as %s, block their writers until %s",
                                        table->label, to_the_end ? "the dump ends" : "they have been read"));
        add_if(self->obstacles, !powers->table_locks, "non-transactional tables need GRANT LOCK TABLES");
        return;
    }
}

MhDumpPlan *
mh_dump_plan_new(MhServer *server, const MhSelection *selection, const MhDumpOptions *options, const MhRun *run,
                 GError **error)
{
    g_autoptr(MhDumpPlan) self = g_new0(MhDumpPlan, 1);
    self->left_out = g_ptr_array_new_with_free_func(g_free);
    self->obstacles = g_ptr_array_new_with_free_func(g_free);
    self->advice = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(MhThrottle) throttle = mh_throttle_new(options, run, error);
    g_autoptr(MhConn) conn = throttle != NULL ? mh_conn_open(server, MH_SESSION_READ, error) : NULL;
    if (conn == NULL || !mh_throttle_check_server(throttle, conn, error))
        return NULL;
    self->objects = mh_schema_list(conn, selection, NULL, run->log, error);
    MhPowers powers;
    if (self->objects == NULL || !list_left_out(self, conn, error) ||
        !mh_inspect_powers(conn, self->objects, &powers, error))
        return NULL;

    g_autoptr(GError) hidden = NULL;
    if (!mh_inspect_check_visible(conn, self->objects, selection, run->log, &hidden) ||
        !mh_schema_preview(conn, self->objects, &hidden))
        g_ptr_array_add(self->obstacles, g_strdup(hidden->message));
    else if (!check_rules(self, conn, options, run->log, error))
        return NULL;
    mh_schema_drop_unselected(self->objects, selection);
    g_autoptr(GError) unreadable = NULL;
    G_GNUC_UNUSED g_autoptr(GPtrArray) accounts =
        mh_selection_wants_users(selection) || options->tries_accounts ? mh_accounts_read(conn, &unreadable) : NULL;
    if (unreadable != NULL)
        g_ptr_array_add(mh_selection_wants_users(selection) ? self->obstacles : self->advice,
                        g_strdup(unreadable->message));
    self->lock =
        options->lock.method == MH_LOCK_AUTO ? mh_method_next(MH_LOCK_AUTO, &powers, conn) : options->lock.method;
    check_method(self, conn, &powers);
    check_held_tables(self, server, &powers);
    return g_steal_pointer(&self);
}
