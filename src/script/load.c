/* The two passes over a script: one that checks it, and one that runs it. */
#include "dispatcher.h"
#include "myhaul/server/errant.h"

struct MhScriptLoad {
    MhServer *server;
    const MhScriptOptions *options;
    const MhRun *run;
    MhConn *side;
    MhGuard *guard;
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
    self->guard = self->side != NULL ? mh_guard_new(self->side, options->load->existing) : NULL;
    if (server == NULL)
        return g_steal_pointer(&self);
    return self->side != NULL && check_not_replica(self, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_script_load_free(MhScriptLoad *self)
{
    g_clear_pointer(&self->guard, mh_guard_free);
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

static MhSieve *
open_sieve(MhScriptLoad *self, MhSource *text, gboolean is_silent, GError **error)
{
    MhSieve *sieve = mh_sieve_new(text, self->server != NULL ? mh_server_variable(self->server, "sql_mode") : NULL,
                                  self->options, is_silent ? NULL : self->run->log, error);
    if (sieve != NULL && self->is_whole)
        mh_sieve_assume_whole(sieve);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    self->catalog = sieve != NULL ? mh_catalog_ref(mh_sieve_catalog(sieve)) : NULL;
    return sieve;
}

gboolean
mh_script_load_check(MhScriptLoad *self, MhSource *text, GError **error)
{
    g_autoptr(GTimer) timer = g_timer_new();
    g_autoptr(MhSieve) sieve = open_sieve(self, text, !self->options->only_checks, error);
    MhGuard *guard = self->guard;
    if (sieve == NULL)
        return FALSE;
    const MhObject *rival = NULL;
    for (const MhScriptStatement *statement = NULL; mh_sieve_next(sieve, &statement, error);
         self->size += statement->length) {
        if (statement == NULL && guard != NULL && !mh_guard_end_check(guard, error))
            break;
        if (statement == NULL) {
            self->is_whole = mh_sieve_has_taken_all(sieve);
            self->totals = (MhProgressTotals){ 0, self->size, g_timer_elapsed(timer, NULL) };
            return self->is_checked = TRUE;
        }
        if (guard != NULL && !mh_guard_admit(guard, statement, &rival, error))
            break;
    }
    mh_fail_while(error, "%s", self->options->label);
    return self->server != NULL && mh_fail_hint(error, "Nothing was changed");
}

static gboolean
conduct(const MhScriptLoad *self, MhSieve *sieve, MhConductor *conductor, MhProgress *progress, GError **error)
{
    for (const MhScriptStatement *statement = NULL; mh_sieve_next(sieve, &statement, error);) {
        if (statement == NULL)
            return mh_conductor_finish(conductor, error);
        if (!self->is_checked)
            mh_progress_expect(progress, statement->length);
        if (!mh_conductor_run(conductor, statement, error))
            return FALSE;
    }
    return FALSE;
}

gboolean
mh_script_load_run(MhScriptLoad *self, MhSource *text, GError **error)
{
    g_autoptr(MhSieve) sieve = open_sieve(self, text, FALSE, error);
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, "loading");
    const MhRun run = { self->run->threads, self->run->log, progress, self->run->cancellable };
    g_autoptr(MhChanges) changes = mh_changes_new(run.log);
    g_autoptr(MhConductor) conductor =
        sieve != NULL ? mh_conductor_new(self->side, sieve, self->guard, changes, self->options, &run, error) : NULL;
    if (conductor == NULL)
        return FALSE;
    mh_progress_expect(progress, self->size);
    g_autoptr(GError) failure = NULL;
    if (conduct(self, sieve, conductor, progress, &failure) || mh_conductor_explain(conductor, &failure)) {
        double before = self->totals.seconds;
        self->totals = mh_progress_totals(progress);
        self->totals.seconds += before;
        return mh_changes_check(changes, error) || mh_fail_while(error, "%s", self->options->label);
    }
    gboolean has_begun = mh_conductor_has_begun(conductor);
    /* The message of a signal takes the place of ours. */
    if (has_begun && g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        mh_log(self->run->log, MH_LOG_WARNING,
               "tables may lack rows, indexes and foreign keys: load again with --drop-table");
    /* That status says that nothing was touched. */
    if (has_begun && g_error_matches(failure, MH_ERROR, MH_ERROR_USAGE))
        failure->code = MH_ERROR_FAILED;
    mh_fail_while(&failure, "%s", self->options->label);
    mh_fail_hint(&failure, has_begun ? "The restore is incomplete, and tables may lack rows and indexes: when the "
                                       "cause is removed, load again with --drop-table"
                                     : "Nothing was changed");
    return mh_pass_on(&failure, error);
}
