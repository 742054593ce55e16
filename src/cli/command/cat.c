#include "cli/report/output.h"
#include "commands.h"
#include "location.h"
#include "replay.h"

#include "myhaul/layout/export.h"
#include "myhaul/model/flaws.h"

/* The script drops all its tables before the first row. */
static gboolean
check_replacement(MhReplay *replay, GError **error)
{
    if (!mh_selection_wants_schemas(replay->selection) ||
        ((const MhObject *)replay->selected->objects->pdata[0])->definition == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "--drop-table needs the definitions, and this script has only rows");
    return mh_replay_verify_files(replay, replay->run, error);
}

gboolean
mh_command_cat(const MhConfig *config, const MhRun *run, GError **error)
{
    MhExportFunc new_writer = mh_export_find(config->dump.format, error);
    if (new_writer == NULL)
        return FALSE;
    g_autoptr(MhSink) out = mh_output_sink_new();
    /* First, so that a client in a pipe fails too if the dump cannot be opened. */
    g_autoptr(MhConsumer) writer = new_writer(&(MhExportOptions){
        .out = out, .replaces = config->drop_table, .log = run->log, .cancellable = run->cancellable });
    g_autoptr(MhInput) input = !mh_location_is_stream(config) ? mh_input_open(config, NULL, run, error) : NULL;
    if (mh_location_is_stream(config) || (input != NULL && input->kind == MH_INPUT_TAR_STREAM))
        return mh_fail(error, MH_ERROR_USAGE,
                       "cat writes table by table, and a stream mixes them. Save it uncompressed, and name the file");
    g_autoptr(MhReplay) replay = input != NULL ? mh_replay_new(config, input, error) : NULL;
    return replay != NULL && (!config->drop_table || check_replacement(replay, error)) &&
           mh_replay_into(replay, NULL, g_steal_pointer(&writer), error) && out->finish(out, error) &&
           mh_check_flaws(replay->selected->objects, "the dump is written out", run->log, error);
}
