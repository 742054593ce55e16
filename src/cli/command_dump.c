#include "commands.h"
#include "dry_run.h"
#include "dumping.h"
#include "place.h"

gboolean
mh_command_dump(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhKeys) keys = NULL;
    if (!mh_place_read_recipients(config, &keys, error))
        return FALSE;
    if (config->dry_run)
        return mh_dry_run(config, NULL, run, error);

    g_autoptr(MhSelection) selection = mh_selection_new(&config->selection, error);
    g_autoptr(MhStore) store = selection != NULL ? mh_place_open(config, run, error) : NULL;
    g_autoptr(MhStorage) storage = store != NULL ? store->create(store, NULL, error) : NULL;
    g_autoptr(MhServer) server = storage != NULL ? mh_server_new(&config->server, run->cancellable, error) : NULL;
    if (server == NULL)
        return FALSE;
    storage->keys = g_steal_pointer(&keys);
    g_autoptr(MhConsumer) writer = mh_archive_writer_new(NULL, NULL);
    return mh_dumping_run(&(MhDumping){ server, selection, &config->dump, storage, writer }, run, NULL, error);
}
