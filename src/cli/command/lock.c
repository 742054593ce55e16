/* myhaul lock */
#include "commands.h"

#include "myhaul/snapshot/held_command.h"

gboolean
mh_command_lock(const MhConfig *config, const MhRun *run, GError **error)
{
    const MhHeldCommand command = { .argv = config->program,
                                    .process_state = config->process_state,
                                    .server = &config->server,
                                    .locking = &config->dump.lock };
    return mh_run_held_command(&command, run, error);
}
