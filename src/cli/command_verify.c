#include "commands.h"
#include "replay.h"

gboolean
mh_command_verify(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhReplay) replay = mh_replay_new(config, run, error);
    if (replay == NULL || !mh_replay_verify_files(replay, run, error))
        return FALSE;
    if (config->compare_server && !mh_replay_verify_server(replay, error))
        return FALSE;
    mh_replay_summarize(replay, "verified", NULL,
                        config->compare_server ? "the server matches the dump" : "files only, no server was compared");
    return TRUE;
}
