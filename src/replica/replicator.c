/* The step of a restore that sets a replica up. It connects anew each time, since the load lies between.
 *
 *     check:    plans the route and the filters, and tries the route on a channel that it removes again
 *     CHANGE:   removes the old channel and GTID history where that was allowed, and notes the binlog's position
 *     PUBLISH:  sets the GTIDs, the source and the filters, and starts the channel
 *
 * No trial leaves its channel behind, and no channel is started if another session has written to the target since. */
#include "myhaul/model/flaws.h"
#include "myhaul/server/connection/errors.h"
#include "state.h"

#define NOT_STARTED "the data is loaded, but replication did not start"
/* A server quotes at least this many characters of a value that it refuses. */
#define QUOTED_PASSWORD 16

static char *
describe_route(const MhReplicator *self)
{
    const MhRoute *route = &self->route;
    g_autofree char *start = route->by_gtid ? g_strdup_printf("by GTID after '%s'", route->gtid_set)
                                            : g_strdup_printf("from %s:%" G_GUINT64_FORMAT, route->file, route->offset);
    return g_strdup_printf("%s:%u as %s, %s TLS, %s", route->source.host, route->source.port, route->source.user,
                           route->uses_tls ? "with" : "without", start);
}

/* Empties the list. RDS's procedures tell of a failure in a row of their result, which `said` gets. */
static gboolean
run_all(const MhReplicator *self, MhConn *conn, GPtrArray *statements, GString *said, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (guint i = 0; failure == NULL && i < statements->len; i++) {
        g_autoptr(GString) answer = g_string_new(NULL);
        mh_conn_run_any(conn, statements->pdata[i], strlen(statements->pdata[i]), answer, &failure);
        if (failure == NULL && answer->len > 0 && said != NULL)
            g_string_append_printf(said, "%s%s", said->len > 0 ? " " : "", answer->str);
    }
    g_ptr_array_set_size(statements, 0);
    const char *password = self->route.source.password;
    /* A server may quote the statement, or the start of a value. */
    g_autofree char *start = g_strndup(password, QUOTED_PASSWORD);
    if (failure != NULL && password != NULL && *password != '\0' && failure->code == MH_ER_SYNTAX)
        return mh_fail(error, MH_ERROR_FAILED, "the target does not understand the statement that sets its source");
    if (failure != NULL && password != NULL && strlen(password) >= QUOTED_PASSWORD &&
        strstr(failure->message, start) != NULL) {
        g_free(failure->message);
        failure->message = g_strdup("the target refuses the replication password, which may be too long for it");
    }
    return mh_propagate(&failure, error);
}

/* It works after a signal too, since a channel that was left behind would start with the server. */
static gboolean
end_trial(const MhReplicator *self, MhServer *server, GError **error)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    mh_append_removal(statements, &self->dialect, &self->route);
    g_autoptr(MhConn) conn = mh_conn_open(server, MH_SESSION_CLEANUP, error);
    if (conn != NULL && run_all(self, conn, statements, NULL, error))
        return TRUE;
    return mh_fail_while(error,
                         "cannot remove the channel with which replication was tried (--reset-replication will)");
}

/* Sets `*refusal` to why the replica cannot receive. */
static gboolean
try_once(MhReplicator *self, const MhPeer *target, GError **refusal, GError **error)
{
    MhRoute route = self->route;
    /* Another host may be another member of the cluster, whose files differ. */
    if (route.by_gtid && self->options->source.host != NULL)
        route.file = NULL;
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    mh_append_source(statements, &self->dialect, &route, TRUE);
    gboolean is_set = run_all(self, target->conn, statements, NULL, refusal);
    gboolean is_refused = !is_set && mh_error_is_refusal(*refusal);
    mh_append_start(statements, &self->dialect, &route, TRUE);
    gboolean is_started = is_set && run_all(self, target->conn, statements, NULL, refusal);
    g_autoptr(MhChannelState) state = is_started ? mh_await_running(self, target->conn, FALSE, refusal) : NULL;
    if (state != NULL && self->verdict.obstacles->len == 0)
        mh_check_source_identity(self, state->source_id, state->source_uuid);
    if (state != NULL)
        mh_check_other_filters(self, state->filters,
                               "It is this channel's own, and MariaDB keeps that of a removed one until it restarts. "
                               "Remove it, or take another --channel");
    /* Even a statement that is refused may leave a channel behind. */
    gboolean is_removed = end_trial(self, target->server, is_refused ? NULL : error);
    if (!is_removed && !is_refused)
        return FALSE;
    return !g_cancellable_set_error_if_cancelled(self->run->cancellable, error);
}

static gboolean
asks_for_gtids(const MhReplicator *self, const GError *refusal)
{
    g_autofree char *number = g_strdup_printf("%d", MH_ER_FATAL_READING_BINLOG);
    return strstr(refusal->message, "binlog-storage-engine") != NULL ||
           (self->source_needs_gtids && strstr(refusal->message, number) != NULL);
}

/* Only the replica itself can show that its network, account and password work. */
static gboolean
try_route(MhReplicator *self, const MhPeer *target, GError **error)
{
    MhRoute *route = &self->route;
    g_autoptr(GError) refusal = NULL;
    if (!try_once(self, target, &refusal, error))
        return FALSE;
    if (refusal != NULL && route->uses_tls && route->source.ssl_mode == MH_TLS_PREFERRED &&
        strstr(refusal->message, "SSL") != NULL) {
        g_clear_error(&refusal);
        route->uses_tls = FALSE;
        if (!try_once(self, target, &refusal, error))
            return FALSE;
    }
    /* A trial by GTID would change the target's position, so it is by file. Such a source turns that down only after it
     * has accepted the account. */
    if (refusal != NULL && route->by_gtid && asks_for_gtids(self, refusal))
        return TRUE;
    if (refusal != NULL)
        mh_verdict_add(&self->verdict,
                       "the target cannot replicate from %s:%u as %s: %s. --replicate-from and the option group "
                       "[myhaul-replication] give the address, the account and TLS",
                       route->source.host, route->source.port, route->source.user, refusal->message);
    return TRUE;
}

static gboolean
check_all(MhReplicator *self, const MhPeer *target, gboolean is_dry, GError **error)
{
    const GPtrArray *obstacles = self->verdict.obstacles;
    mh_route_plan(&self->route, self->options, self->catalog, mh_server_variable(target->server, "hostname"),
                  &self->verdict);
    self->filters = mh_filters_plan(self->catalog, self->dialect.procedures != NULL, &self->verdict);
    if (obstacles->len > 0)
        return TRUE;
    if (!mh_check_replica(self, target->conn, error))
        return FALSE;
    if (!mh_check_filters(self, target->conn, error))
        return FALSE;
    gboolean has_trial = !is_dry && self->dialect.procedures == NULL;
    self->awaits_trial = has_trial && self->has_channel;
    if (obstacles->len == 0 && !mh_check_source(self, target->server, !has_trial || self->awaits_trial, error))
        return FALSE;
    return obstacles->len > 0 || !has_trial || self->awaits_trial || try_route(self, target, error);
}

static gboolean
check(MhRestoreStep *step, MhRestore *restore, GError **error)
{
    MhReplicator *self = (MhReplicator *)step;
    self->target = restore->options.target;
    self->run = restore->run;
    self->verdict.log = restore->run->log;
    self->catalog = mh_catalog_ref(restore->catalog);
    g_auto(MhPeer) target = { 0 };
    if (!mh_peer_open(&target, self->target, self->run->cancellable, error))
        return FALSE;
    if (!mh_replica_managed_procedures(target.conn, &self->dialect.procedures, error))
        return FALSE;
    self->dialect.is_mariadb = mh_server_is_mariadb(target.server);
    self->dialect.version = mh_server_version_number(target.server);
    if (!check_all(self, &target, restore->is_dry, error))
        return FALSE;

    const GPtrArray *obstacles = self->verdict.obstacles;
    for (guint i = 0; i < obstacles->len; i++)
        g_ptr_array_add(restore->obstacles, g_strdup(obstacles->pdata[i]));
    restore->follows = obstacles->len == 0 ? describe_route(self) : NULL;
    restore->options.load.skip_binlog = self->skips_binlog;
    return self->option_lines == NULL || self->print(self->option_lines, error);
}

static gboolean
remove_old_replication(MhReplicator *self, GError **error)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    g_auto(MhPeer) target = { 0 };
    if (!self->has_channel && !self->resets_history)
        return TRUE;
    if (!mh_peer_open(&target, self->target, self->run->cancellable, error))
        return FALSE;
    if (self->has_channel)
        mh_append_removal(statements, &self->dialect, &self->route);
    if (!run_all(self, target.conn, statements, NULL, error))
        return mh_fail_while(error, "cannot remove the target's channel");
    if (self->has_channel)
        mh_log(self->run->log, MH_LOG_INFO, "removed the target's channel");
    self->has_channel = FALSE;

    /* The trial comes before the reset: while the old replica has its history, it can still be set up again. */
    const GPtrArray *obstacles = self->verdict.obstacles;
    if (self->awaits_trial && !try_route(self, &target, error))
        return FALSE;
    if (obstacles->len > 0)
        return mh_fail(error, MH_ERROR_FAILED, "the old channel is removed, but nothing else is changed, since %s",
                       (const char *)obstacles->pdata[0]);

    if (self->resets_history && (!self->dialect.is_mariadb || mh_server_variable_is_on(target.server, "log_bin")))
        mh_append_history_reset(statements, &self->dialect);
    if (!run_all(self, target.conn, statements, NULL, error))
        return mh_fail_while(error, "cannot reset the target's GTID history");
    if (self->resets_history)
        mh_log(self->run->log, MH_LOG_INFO, "removed the target's binlogs and GTID history");
    self->resets_history = FALSE;
    return TRUE;
}

static gboolean
clear_the_way(MhReplicator *self, GError **error)
{
    if (!remove_old_replication(self, error))
        return FALSE;
    if (self->mark != NULL || !self->watches_binlog)
        return TRUE;
    g_auto(MhPeer) target = { 0 };
    if (mh_peer_open(&target, self->target, self->run->cancellable, error))
        self->mark = mh_binlog_mark(target.conn, error);
    return self->mark != NULL;
}

static gboolean
set_up(const MhReplicator *self, MhConn *conn, GString *said, GError **error)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    if (self->sets_gtids && (self->dialect.procedures == NULL || self->route.by_gtid)) {
        g_autofree char *gtid_set = mh_gtids_to_set(self, conn, error);
        if (gtid_set == NULL)
            return FALSE;
        mh_append_gtids(statements, &self->dialect, gtid_set);
    }
    mh_append_source(statements, &self->dialect, &self->route, FALSE);
    if (self->sets_filters)
        mh_append_filters(statements, &self->dialect, &self->route, self->filters);
    gboolean has_logged = FALSE;
    if (self->mark != NULL && !mh_binlog_mark_check(self->mark, conn, &has_logged, error))
        return FALSE;
    if (!run_all(self, conn, statements, said, error))
        return FALSE;

    g_autofree char *conflict = NULL;
    if (self->sets_gtids && !mh_gtids_find_conflict(self, conn, &conflict, error))
        return FALSE;
    if (conflict != NULL || has_logged)
        return mh_fail(error, MH_ERROR_FAILED,
                       "another session wrote to the target during the load%s%.300s, so it may differ from its source. "
                       "Its binlog shows what was written. If that is harmless, start the channel, which is set up; "
                       "otherwise seed it again, with --drop-table --reset-replication",
                       conflict != NULL ? ", and left the errant GTIDs " : "", conflict != NULL ? conflict : "");
    if (!self->options->stays_stopped)
        mh_append_start(statements, &self->dialect, &self->route, FALSE);
    return run_all(self, conn, statements, said, error);
}

/* Returns once replication is running or, with --wait, has caught up. */
static gboolean
start_channel(MhReplicator *self, GError **error)
{
    g_auto(MhPeer) target = { 0 };
    g_autoptr(GString) said = g_string_new(NULL);
    if (!mh_peer_open(&target, self->target, self->run->cancellable, error))
        return mh_fail_while(error, NOT_STARTED);
    gboolean is_set = set_up(self, target.conn, said, error);
    if (is_set && self->options->stays_stopped)
        return TRUE;
    g_autoptr(MhChannelState) state = is_set ? mh_await_running(self, target.conn, TRUE, error) : NULL;
    if (state == NULL && said->len > 0)
        mh_fail_hint(error, "Its procedures said: %s", said->str);
    if (state == NULL)
        return mh_fail_while(error, NOT_STARTED);

    g_autofree char *route = describe_route(self);
    mh_log(self->run->log, MH_LOG_INFO, "replication is running: %s", route);
    if (!self->options->wait)
        return TRUE;
    if (!mh_await_caught_up(self, target.conn, error))
        return mh_fail_while(error, "replication had started, but has not caught up");
    mh_log(self->run->log, MH_LOG_INFO, "the replica has caught up");
    return TRUE;
}

static gboolean
enter(MhRestoreStep *step, MhRestorePhase phase, MhRestore *restore, GError **error)
{
    MhReplicator *self = (MhReplicator *)step;
    if (phase != MH_RESTORE_PUBLISH)
        return phase != MH_RESTORE_CHANGE || clear_the_way(self, error);
    guint flawed = restore->load.result.flawed_objects;
    if (!mh_check_flaw_count(flawed, "the dump is loaded, with no replication started", error))
        return FALSE;
    /* A load that was resumed has not passed through CHANGE. */
    if (!clear_the_way(self, error))
        return FALSE;
    return start_channel(self, error);
}

static void
clear(MhRestoreStep *step)
{
    MhReplicator *self = (MhReplicator *)step;
    mh_route_clear(&self->route);
    g_clear_pointer(&self->dialect.procedures, g_hash_table_unref);
    g_clear_pointer(&self->filters, g_ptr_array_unref);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_ptr_array_unref(self->verdict.obstacles);
    g_free(self->mark);
    g_free(self->option_lines);
}

MhRestoreStep *
mh_replication_step_new(const MhReplicateOptions *options, const MhServerOptions *dumped, MhPrintFunc print)
{
    MhReplicator *self = g_new(MhReplicator, 1);
    *self = (MhReplicator){ .step = { .check = check, .enter = enter, .clear = clear },
                            .print = print,
                            .options = options,
                            .dumped = dumped,
                            .verdict.obstacles = g_ptr_array_new_with_free_func(g_free),
                            .skips_binlog = TRUE };
    return &self->step;
}
