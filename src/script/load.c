/* The two passes over a script: one that checks it, and one that runs it. */
#include "myhaul/script/load.h"

#include "myhaul/server/replication/errant.h"
#include "run/dispatcher.h"

typedef struct {
    const MhScriptText *text;
    MhServer *server;
    const MhScriptOptions *options;
    const MhRun *run;
    MhConn *lookup;
    MhOverwriteCheck *overwrites;
    gboolean is_checked;
    gboolean takes_all; /* the check has found that the filters leave nothing out */
    guint64 size;       /* of the statements that are to run, once it is checked */
    MhProgressTotals totals;
} Load;

static MhScript *
start_pass(Load *self, GError **error)
{
    MhSource *source = self->text->open(self->text->data, error);
    if (source == NULL)
        return NULL;
    const char *sql_mode = self->server != NULL ? mh_server_variable(self->server, "sql_mode") : NULL;
    return mh_script_new(source, sql_mode, self->options->charset);
}

static gboolean
check_statements(Load *self, MhStatementFilter *filter, GError **error)
{
    const MhObject *conflict = NULL;
    for (const MhScriptStatement *statement = NULL; mh_statement_filter_next(filter, &statement, error);) {
        if (statement == NULL)
            return self->overwrites == NULL || mh_overwrite_check_end_pass(self->overwrites, error);
        if (self->overwrites != NULL && !mh_overwrite_check_admit(self->overwrites, statement, &conflict, error))
            return FALSE;
        self->size += statement->length;
    }
    return FALSE;
}

static gboolean
check_script(Load *self, MhCatalog *catalog, GError **error)
{
    g_autoptr(GTimer) timer = g_timer_new();
    g_autoptr(MhScript) script = start_pass(self, error);
    if (script == NULL)
        return FALSE;
    g_autoptr(MhLog) silence = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    MhLog *log = self->options->only_checks ? self->run->log : silence;
    g_autoptr(MhStatementFilter) filter = mh_statement_filter_new(script, self->options, FALSE, catalog, log, error);
    if (filter == NULL)
        return FALSE;
    if (!check_statements(self, filter, error)) {
        mh_fail_while(error, "%s", self->options->label);
        return self->server != NULL ? mh_fail_hint(error, "Nothing was changed") : FALSE;
    }
    self->is_checked = TRUE;
    self->takes_all = mh_statement_filter_has_taken_all(filter);
    self->totals = (MhProgressTotals){ .bytes = self->size, .seconds = g_timer_elapsed(timer, NULL) };
    return TRUE;
}

static gboolean
run_statements(const Load *self, MhStatementFilter *filter, MhDispatcher *dispatcher, MhProgress *progress,
               GError **error)
{
    for (const MhScriptStatement *statement = NULL; mh_statement_filter_next(filter, &statement, error);) {
        if (statement == NULL)
            return mh_dispatcher_finish(dispatcher, error);
        if (!self->is_checked)
            mh_progress_expect(progress, statement->length);
        if (!mh_dispatcher_run(dispatcher, statement, error))
            return FALSE;
    }
    return FALSE;
}

static gboolean
run_script(Load *self, MhCatalog *catalog, GError **error)
{
    g_autoptr(MhScript) script = start_pass(self, error);
    if (script == NULL)
        return FALSE;
    g_autoptr(MhStatementFilter) filter =
        mh_statement_filter_new(script, self->options, self->takes_all, catalog, self->run->log, error);
    if (filter == NULL)
        return FALSE;
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, "loading");
    MhRun run = *self->run;
    run.progress = progress;
    g_autoptr(MhChangedValues) changes = mh_changed_values_new(run.log);
    g_autoptr(MhDispatcher) dispatcher =
        mh_dispatcher_new(self->lookup, script, filter, self->overwrites, changes, self->options, &run, error);
    if (dispatcher == NULL)
        return FALSE;
    mh_progress_expect(progress, self->size);
    g_autoptr(GError) failure = NULL;
    if (run_statements(self, filter, dispatcher, progress, &failure)) {
        double before = self->totals.seconds;
        self->totals = mh_progress_totals(progress);
        self->totals.seconds += before;
        if (!mh_changed_values_check(changes, error))
            return mh_fail_while(error, "%s", self->options->label);
        return TRUE;
    }
    mh_fail_with_first_error(run.cancellable, &failure);
    gboolean has_begun = mh_dispatcher_has_begun(dispatcher);
    /* After a signal, main() prints its own message in place of this error, so the advice is logged. */
    if (has_begun && g_cancellable_is_cancelled(run.cancellable) && mh_first_error(run.cancellable) == NULL)
        mh_log(self->run->log, MH_LOG_WARNING,
               "tables may lack rows, indexes and foreign keys: load again with --drop-table");
    /* The status of a usage error would promise that nothing was touched. */
    if (has_begun && g_error_matches(failure, MH_ERROR, MH_ERROR_USAGE))
        failure->code = MH_ERROR_FAILED;
    mh_fail_while(&failure, "%s", self->options->label);
    mh_fail_hint(&failure, has_begun ? "The restore is incomplete, and tables may lack rows and indexes: when the "
                                       "cause is removed, load again with --drop-table"
                                     : "Nothing was changed");
    return mh_propagate(&failure, error);
}

static gboolean
check_not_replica(const Load *self, GError **error)
{
    g_autofree char *obstacle = NULL;
    if (!mh_errant_find_obstacle(self->lookup, self->run->log, &obstacle, error))
        return FALSE;
    return obstacle == NULL || mh_fail(error, MH_ERROR_USAGE, "%s. Nothing was changed", obstacle);
}

MhCatalog *
mh_script_load(const MhScriptText *text, MhServer *server, const MhScriptOptions *options, const MhRun *run,
               MhProgressTotals *totals, GError **error)
{
    g_autoptr(MhConn) lookup = server != NULL ? mh_conn_open(server, MH_SESSION_READ, error) : NULL;
    if (server != NULL && lookup == NULL)
        return NULL;
    g_autoptr(MhOverwriteCheck) overwrites =
        lookup != NULL ? mh_overwrite_check_new(lookup, options->load->existing) : NULL;
    Load self = {
        .text = text, .server = server, .options = options, .run = run, .lookup = lookup, .overwrites = overwrites
    };
    if (lookup != NULL && !options->load->skip_binlog && !check_not_replica(&self, error))
        return NULL;
    g_autoptr(MhCatalog) checked = mh_catalog_new();
    if ((text->can_repeat || options->only_checks) && !check_script(&self, checked, error))
        return NULL;
    g_autoptr(MhCatalog) loaded = mh_catalog_new();
    if (!options->only_checks && !run_script(&self, loaded, error))
        return NULL;
    *totals = self.totals;
    return mh_catalog_ref(options->only_checks ? checked : loaded);
}
