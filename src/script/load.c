/* The two passes over a script: one that checks it, and one that runs it. */
#include "dispatcher.h"
#include "myhaul/server/errant.h"

struct MhScriptLoad {
    MhServer *server;
    const MhScriptOptions *options;
    const MhRun *run;
    MhConn *side;
    MhOverwriteCheck *guard;
    gboolean is_checked;
    gboolean is_whole;
    guint64 size; /* of the statements that are to run, once it is checked */
    MhCatalog *catalog;
    MhProgressTotals totals;
};

static gboolean
check_not_replica(const MhScriptLoad *self, GError **error)
{
    g_autofree char *obstacle = NULL;
    if (!self->options->load->skip_binlog && !mh_errant_find_obstacle(self->side, self->run->log, &obstacle, error))
        return FALSE;
    return obstacle == NULL || mh_fail(error, MH_ERROR_USAGE, "%s. Nothing was changed", obstacle);
}

MhScriptLoad *
mh_script_load_new(MhServer *server, const MhScriptOptions *options, const MhRun *run, GError **error)
{
    g_autoptr(MhScriptLoad) self = g_new(MhScriptLoad, 1);
    *self = (MhScriptLoad){ server, options, run,
                            .side = server != NULL ? mh_conn_open(server, MH_SESSION_READ, error) : NULL };
    self->guard = self->side != NULL ? mh_overwrite_check_new(self->side, options->load->existing) : NULL;
    if (server == NULL)
        return g_steal_pointer(&self);
    return self->side != NULL && check_not_replica(self, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_script_load_free(MhScriptLoad *self)
{
    g_clear_pointer(&self->guard, mh_overwrite_check_free);
    g_clear_pointer(&self->side, mh_conn_free);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_free(self);
}

const MhCatalog *
mh_script_load_catalog(const MhScriptLoad *self)
{
    return self->catalog;
}

MhProgressTotals
mh_script_load_totals(const MhScriptLoad *self)
{
    return self->totals;
}

static MhStatementFilter *
open_filter(MhScriptLoad *self, MhSource *text, gboolean is_silent, GError **error)
{
    MhStatementFilter *filter =
        mh_statement_filter_new(text, self->server != NULL ? mh_server_variable(self->server, "sql_mode") : NULL,
                                self->options, is_silent ? NULL : self->run->log, error);
    if (filter != NULL && self->is_whole)
        mh_statement_filter_assume_whole(filter);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    self->catalog = filter != NULL ? mh_catalog_ref(mh_statement_filter_catalog(filter)) : NULL;
    return filter;
}

gboolean
mh_script_load_check(MhScriptLoad *self, MhSource *text, GError **error)
{
    g_autoptr(GTimer) timer = g_timer_new();
    g_autoptr(MhStatementFilter) filter = open_filter(self, text, !self->options->only_checks, error);
    MhOverwriteCheck *guard = self->guard;
    if (filter == NULL)
        return FALSE;
    const MhObject *rival = NULL;
    for (const MhScriptStatement *statement = NULL; mh_statement_filter_next(filter, &statement, error);
         self->size += statement->length) {
        if (statement == NULL && guard != NULL && !mh_overwrite_check_end_check(guard, error))
            break;
        if (statement == NULL) {
            self->is_whole = mh_statement_filter_has_taken_all(filter);
            self->totals = (MhProgressTotals){ 0, self->size, g_timer_elapsed(timer, NULL) };
            return self->is_checked = TRUE;
        }
        if (guard != NULL && !mh_overwrite_check_admit(guard, statement, &rival, error))
            break;
    }
    mh_fail_while(error, "%s", self->options->label);
    return self->server != NULL && mh_fail_hint(error, "Nothing was changed");
}

static gboolean
conduct(const MhScriptLoad *self, MhStatementFilter *filter, MhDispatcher *dispatcher, MhProgress *progress,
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

gboolean
mh_script_load_run(MhScriptLoad *self, MhSource *text, GError **error)
{
    g_autoptr(MhStatementFilter) filter = open_filter(self, text, FALSE, error);
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, "loading");
    const MhRun run = { self->run->threads, self->run->log, progress, self->run->cancellable };
    g_autoptr(MhChanges) changes = mh_changes_new(run.log);
    g_autoptr(MhDispatcher) dispatcher =
        filter != NULL ? mh_dispatcher_new(self->side, filter, self->guard, changes, self->options, &run, error) : NULL;
    if (dispatcher == NULL)
        return FALSE;
    mh_progress_expect(progress, self->size);
    g_autoptr(GError) failure = NULL;
    if (conduct(self, filter, dispatcher, progress, &failure)) {
        double before = self->totals.seconds;
        self->totals = mh_progress_totals(progress);
        self->totals.seconds += before;
        return mh_changes_check(changes, error) || mh_fail_while(error, "%s", self->options->label);
    }
    mh_fail_with_first_error(run.cancellable, &failure);
    gboolean has_begun = mh_dispatcher_has_begun(dispatcher);
    /* The message of a signal takes the place of ours. */
    if (has_begun && g_cancellable_is_cancelled(run.cancellable) && mh_first_error(run.cancellable) == NULL)
        mh_log(self->run->log, MH_LOG_WARNING,
               "tables may lack rows, indexes and foreign keys: load again with --drop-table");
    /* That status says that nothing was touched. */
    if (has_begun && g_error_matches(failure, MH_ERROR, MH_ERROR_USAGE))
        failure->code = MH_ERROR_FAILED;
    mh_fail_while(&failure, "%s", self->options->label);
    mh_fail_hint(&failure, has_begun ? "The restore is incomplete, and tables may lack rows and indexes: when the "
                                       "cause is removed, load again with --drop-table"
                                     : "Nothing was changed");
    return mh_propagate(&failure, error);
}
