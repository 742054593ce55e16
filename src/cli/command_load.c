#include "commands.h"
#include "replay.h"

gboolean
mh_command_load(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhReplay) replay = mh_replay_new(config, run, error);
    if (replay == NULL)
        return FALSE;
    if (config->load.drop_table && !mh_replay_pass(replay, MH_PASS_VERIFY_FILES, error))
        return mh_fail_hint(error, "Nothing was dropped");
    if (!mh_replay_pass(replay, MH_PASS_LOAD, error))
        return FALSE;
    if (config->verify_after_load && !mh_replay_pass(replay, MH_PASS_VERIFY_SERVER, error))
        return mh_fail_while(error, "the load finished, but --verify failed");
    mh_replay_summarize(replay, "loaded", config->verify_after_load ? "the server matches the dump" : NULL);
    return TRUE;
}
