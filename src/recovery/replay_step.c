#include "replay_step.h"

#include "myhaul/load/journal.h"
#include "myhaul/model/summary.h"
#include "myhaul/server/activity.h"

typedef struct {
    MhRestoreStep step;
    const MhRecovery *recovery;
    const MhWorkspaceNames *workspace;
    MhReplayedFunc replayed;
    gpointer data;
} ReplayStep;

MhConn *
mh_recovery_connect(const MhRecovery *recovery, MhSessionKind kind, gboolean skips_binlog, GError **error)
{
    g_autoptr(MhConn) conn = mh_conn_open(recovery->target, kind, error);
    if (conn == NULL)
        return NULL;
    gboolean has_binlog = mh_server_variable_is_on(recovery->target, "log_bin");
    if (skips_binlog && has_binlog && !mh_conn_run(conn, error, "SET sql_log_bin = 0"))
        return NULL;
    return g_steal_pointer(&conn);
}

/* The load's journal has a random name, so a replay goes on only upon the very load on which it began. */
static MhReplayOptions
describe_replay(const ReplayStep *self, const MhRestore *restore)
{
    const MhRecovery *recovery = self->recovery;
    const MhCatalog *loaded = restore->source->catalog(restore->source, NULL);
    return (MhReplayOptions){ .target = restore->options.target,
                              .load = &restore->options.load,
                              .reconnect_timeout = restore->options.reconnect_timeout,
                              .method = recovery->options->method,
                              .plan = recovery->plan,
                              .doubt = recovery->log->doubt,
                              .workspace = self->workspace,
                              .origin = &mh_archive_catalog(recovery->backup)->origin,
                              .journal_database = ((const MhObject *)loaded->objects->pdata[0])->name,
                              .name = restore->load.result.journal,
                              .identity = restore->load.result.journal };
}

static const MhColumn *
find_retyped(const GPtrArray *columns, const GPtrArray *adapted)
{
    for (guint i = 0; columns != NULL && adapted != NULL && i < MIN(columns->len, adapted->len); i++) {
        const MhColumn *column = columns->pdata[i];
        if (strcmp(column->type, ((const MhColumn *)adapted->pdata[i])->type) != 0)
            return column;
    }
    return NULL;
}

/* A row event can be read only with the types that its table had on the source. */
static void
check_types(const ReplayStep *self, MhRestore *restore)
{
    const MhReplayPlan *plan = self->recovery->plan;
    g_autoptr(GHashTable) loaded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    MH_FOREACH (MhObject, table, restore->catalog->objects)
        if (table->has_rows)
            g_hash_table_insert(loaded, mh_table_key(table->database, table->name), table);
    MH_FOREACH (const MhObject, table, plan->start) {
        const char *database =
            self->workspace != NULL ? mh_workspace_database(self->workspace, table->database) : table->database;
        g_autofree char *key = mh_table_key(database, table->name);
        const MhObject *adapted = table->kind == MH_OBJECT_TABLE ? g_hash_table_lookup(loaded, key) : NULL;
        if (adapted == NULL)
            continue;
        const MhColumn *column = find_retyped(table->columns, adapted->columns);
        if (column == NULL)
            column = find_retyped(table->generated, adapted->generated);
        if (column != NULL && !g_ptr_array_find(plan->result, table, NULL))
            g_ptr_array_add(restore->obstacles,
                            g_strdup_printf("the binlog cannot be replayed on %s, since its %s column %s gets another "
                                            "type on the target. Restore to a server like the source, and copy from "
                                            "there",
                                            table->label, column->type, column->name));
    }
}

static gboolean
check(MhRestoreStep *step, MhRestore *restore, GError **error)
{
    const ReplayStep *self = (ReplayStep *)step;
    restore->options.load.keeps_journal = TRUE;
    /* What RAND() gives to each row depends on the order of the rows. */
    restore->options.load.keeps_row_order = self->recovery->plan->statements > 0;
    if (self->recovery->plan->replayed_rows > 0)
        check_types(self, restore);
    g_autoptr(MhConn) conn = mh_conn_open(restore->target, MH_SESSION_WRITE, error);
    const MhReplayOptions options = describe_replay(self, restore);
    return conn != NULL && mh_replay_check(conn, &options, restore->obstacles, error);
}

static gboolean
prepare_journal(const ReplayStep *self, const MhReplayOptions *options, MhReplayState *state, GError **error)
{
    g_autoptr(MhConn) conn = mh_recovery_connect(self->recovery, MH_SESSION_WRITE, options->load->skip_binlog, error);
    if (conn == NULL || !mh_replay_read_state(conn, options, state, error))
        return FALSE;
    return (*state != MH_REPLAY_ABSENT && *state != MH_REPLAY_FOREIGN) || mh_replay_announce(conn, options, error);
}

static gboolean
replay(const ReplayStep *self, const MhRestore *restore, const MhReplayOptions *options, GError **error)
{
    MhReplayState state = MH_REPLAY_ABSENT;
    if (!prepare_journal(self, options, &state, error))
        return FALSE;
    if (state == MH_REPLAY_BROKEN)
        return mh_fail(error, MH_ERROR_FAILED,
                       "the replay has stopped where it cannot go on exactly, so --resume is of no use. Start over "
                       "without it%s",
                       self->workspace == NULL ? ", and with --drop-table" : "");
    if (state == MH_REPLAY_DONE)
        return TRUE;
    const MhReplayPlan *plan = self->recovery->plan;
    g_autofree char *rows = mh_quantity(plan->replayed_rows, "changed row");
    g_autofree char *statements = mh_quantity(plan->statements, "statement");
    mh_log(restore->run->log, MH_LOG_INFO, "replaying %s and %s", rows, statements);
    g_autoptr(MhProgress) progress = mh_progress_new(restore->run->log, "replaying");
    g_autoptr(MhScope) scope = mh_scope_new(restore->run->cancellable);
    MhRun run = *restore->run;
    run.progress = progress;
    run.cancellable = scope->cancellable;
    return mh_replay(self->recovery->log, options, restore->load.lock, &run, error);
}

/* A restart empties a MEMORY table, and the loader is no longer there to fill it again. */
static gboolean
check_memory_tables(const ReplayStep *self, const MhRestore *restore, MhConn *conn, const MhReplayOptions *options,
                    GError **error)
{
    const MhObject *in_memory = NULL;
    MH_FOREACH (const MhObject, table, self->recovery->plan->start)
        if (table->rows > 0 && g_strcmp0(table->engine, "MEMORY") == 0)
            in_memory = table;
    if (in_memory == NULL)
        return TRUE;
    g_autofree char *age = mh_conn_query_text(conn, error,
                                              "SELECT TIMESTAMPDIFF(SECOND, CREATE_TIME, NOW()) FROM "
                                              "information_schema.TABLES WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S",
                                              options->journal_database, restore->load.result.journal);
    g_autofree char *uptime = age != NULL ? mh_activity_status_text(conn, "Uptime", error) : NULL;
    if (uptime == NULL)
        return FALSE;
    if (g_ascii_strtoll(age, NULL, 10) <= g_ascii_strtoll(uptime, NULL, 10))
        return TRUE;
    return mh_fail(error, MH_ERROR_FAILED,
                   "the target has restarted since the load began, which may have emptied %s. Start over without "
                   "--resume%s",
                   in_memory->label, self->workspace == NULL ? ", and with --drop-table" : "");
}

/* Without the load's journal no run takes up the replay's, so that one goes last. */
static gboolean
remove_journals(MhConn *conn, const MhReplayOptions *options, GError **error)
{
    if (!mh_conn_run(conn, error, "DROP TABLE IF EXISTS %N.%N", options->journal_database, options->identity))
        return mh_fail_while(error, "cannot remove the record of progress");
    return mh_replay_remove_journal(conn, options, error);
}

static gboolean
replay_and_finish(const ReplayStep *self, const MhRestore *restore, GError **error)
{
    const MhReplayOptions options = describe_replay(self, restore);
    if (!replay(self, restore, &options, error))
        return FALSE;
    g_autoptr(MhConn) conn = mh_recovery_connect(self->recovery, MH_SESSION_WRITE, options.load->skip_binlog, error);
    if (conn == NULL || !check_memory_tables(self, restore, conn, &options, error))
        return FALSE;
    if (!self->replayed(self->data, restore, conn, error))
        return FALSE;
    return self->workspace != NULL || remove_journals(conn, &options, error);
}

static gboolean
enter(MhRestoreStep *step, MhRestorePhase phase, MhRestore *restore, GError **error)
{
    const ReplayStep *self = (ReplayStep *)step;
    g_autoptr(GError) failure = NULL;
    if (phase != MH_RESTORE_REPLAY || replay_and_finish(self, restore, &failure))
        return TRUE;
    if (self->workspace != NULL)
        return mh_propagate(&failure, error);
    /* The target has been changed, whatever the kind of failure says. */
    if (g_error_matches(failure, MH_ERROR, MH_ERROR_USAGE))
        failure->code = MH_ERROR_FAILED;
    mh_log(restore->run->log, MH_LOG_WARNING,
           "the restore is incomplete, and has not reached the point: do not use these tables. To go on, repeat the "
           "command with --resume");
    return mh_propagate(&failure, error);
}

MhRestoreStep *
mh_replay_step_new(const MhRecovery *recovery, const MhWorkspaceNames *workspace, MhReplayedFunc replayed,
                   gpointer data)
{
    ReplayStep *self = g_new(ReplayStep, 1);
    *self = (ReplayStep){ .step = { .check = check, .enter = enter },
                          .recovery = recovery,
                          .workspace = workspace,
                          .replayed = replayed,
                          .data = data };
    return &self->step;
}
