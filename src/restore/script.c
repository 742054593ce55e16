#include "myhaul/restore/script.h"

MhScriptLoad *
mh_restore_script(const MhScriptText *text, MhServer *server, const MhScriptOptions *options, const MhRun *run,
                  GError **error)
{
    g_autoptr(MhScriptLoad) load = mh_script_load_new(server, options, run, error);
    if (load == NULL)
        return NULL;
    if (text->can_repeat || options->only_checks) {
        MhSource *source = text->open(text->data, error);
        if (source == NULL || !mh_script_load_check(load, source, error))
            return NULL;
    }
    if (!options->only_checks) {
        MhSource *source = text->open(text->data, error);
        if (source == NULL || !mh_script_load_run(load, source, error))
            return NULL;
    }
    return g_steal_pointer(&load);
}
