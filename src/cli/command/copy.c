/* myhaul copy */
#include "cli/report/report.h"
#include "commands.h"

#include "myhaul/dump/restarts.h"
#include "myhaul/restore/producers.h"

/* How a try has failed. */
typedef struct {
    gboolean has_connected;
    GError *passing_fault; /* if the copy can start over */
} Outcome;

static void
outcome_clear(Outcome *self)
{
    g_clear_error(&self->passing_fault);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

static gboolean
try_copy(const MhConfig *config, const MhSelection *selection, const MhDumpOptions *dump, const MhRun *run,
         Outcome *outcome, GError **error)
{
    g_autoptr(MhAdapter) adapter = mh_adapter_new(&config->adapt, run->log, error);
    if (adapter == NULL)
        return FALSE;
    gboolean is_untouched = FALSE;
    const MhRestoreOptions options = { .target = &config->target->server,
                                       .adapter = adapter,
                                       .load = config->load,
                                       .only_tables = mh_selection_lists_tables(selection),
                                       .reconnect_timeout = config->dump.reconnect_timeout,
                                       .is_copy = TRUE,
                                       .is_untouched = &is_untouched };
    g_autoptr(MhProducer) source = mh_server_producer_new(&config->server, options.target, selection, dump, run, error);
    if (source == NULL)
        return FALSE;
    outcome->has_connected = TRUE;
    if (config->dry_run && !mh_dump_dry_run(config, selection, NULL, run, error))
        return FALSE;
    if (config->dry_run && !mh_output_print("\n", error))
        return FALSE;
    if (mh_restore_as_configured(config, source, &options, run, error))
        return TRUE;
    const GError *fault = mh_server_producer_passing_fault(source);
    if (fault != NULL && is_untouched && !config->dry_run)
        outcome->passing_fault = g_error_copy(fault);
    return FALSE;
}

/* Rows of two snapshots must not mix, so a copy starts over only if none of them is in use on the target. */
gboolean
mh_command_copy(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhSelection) selection = mh_selection_new(&config->selection, error);
    if (selection == NULL)
        return FALSE;
    g_auto(MhRestarts) restarts = { .timeout = config->dump.reconnect_timeout };
    MhPrecautions precautions = { 0 };
    MhDumpOptions dump = config->dump;
    dump.precautions = &precautions;
    /* A tablespace takes any number of writers, and is best imported while the next one is built. */
    dump.spreads_tables = !config->load.direct;
    for (;;) {
        g_auto(Outcome) outcome = { 0 };
        g_autoptr(GError) failure = NULL;
        if (try_copy(config, selection, &dump, run, &outcome, &failure))
            return TRUE;
        if (outcome.has_connected && outcome.passing_fault == NULL)
            return mh_propagate(&failure, error);
        const GError *cause = outcome.has_connected ? outcome.passing_fault : failure;
        if (!mh_restarts_wait(&restarts, cause, outcome.has_connected, run, error))
            return FALSE;
    }
}
