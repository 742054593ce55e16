/* myhaul lock */
#include "commands.h"

#include "myhaul/snapshot/run_under_lock.h"

gboolean
mh_command_lock(const MhConfig *config, const MhRun *run, GError **error)
{
    return mh_run_held_command(config->program, config->process_state, &config->server, &config->dump.lock, run, error);
}
