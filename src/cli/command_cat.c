#include "commands.h"
#include "output.h"
#include "replay.h"

#include "myhaul/export.h"

gboolean
mh_command_cat(const MhConfig *config, const MhRun *run, GError **error)
{
    if (config->dump.format == MH_FORMAT_TSV)
        return mh_fail(error, MH_ERROR_USAGE, "cat writes --format sql or csv");
    g_autoptr(MhSink) out = mh_output_sink_new();
    /* First, so that a client in a pipe fails too if the dump cannot be opened. */
    g_autoptr(MhConsumer) writer = config->dump.format == MH_FORMAT_SQL
                                       ? mh_script_writer_new(out, config->drop_table, run->log, run->cancellable)
                                       : mh_csv_writer_new(out, run->log, run->cancellable);
    g_autoptr(MhReplay) replay = mh_replay_new(config, run, error);
    return replay != NULL && mh_replay_into(replay, NULL, g_steal_pointer(&writer), error) && out->finish(out, error);
}
