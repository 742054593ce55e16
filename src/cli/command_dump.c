#include "commands.h"
#include "dry_run.h"
#include "dumping.h"
#include "place.h"

#include <unistd.h>

static MhStorage *
create_storage(const MhConfig *config, gboolean is_stream, const MhRun *run, GError **error)
{
    if (is_stream && isatty(STDOUT_FILENO)) {
        mh_fail(error, MH_ERROR_USAGE,
                "-o - writes a tar stream, and standard output is a terminal. Use a pipe or a file");
        return NULL;
    }
    if (is_stream)
        return mh_stream_storage_new(mh_pipe_sink_new(STDOUT_FILENO, run->cancellable));
    g_autoptr(MhStore) store = mh_place_open(config, run, error);
    return store != NULL ? store->create(store, NULL, error) : NULL;
}

gboolean
mh_command_dump(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhKeys) keys = NULL;
    if (!mh_place_read_recipients(config, &keys, error))
        return FALSE;
    if (config->dry_run)
        return mh_dry_run(config, NULL, run, error);

    g_autoptr(MhSelection) selection = mh_selection_new(&config->selection, error);
    gboolean is_stream = strcmp(config->location, "-") == 0;
    g_autoptr(MhStorage) storage = selection != NULL ? create_storage(config, is_stream, run, error) : NULL;
    g_autoptr(MhServer) server = storage != NULL ? mh_server_new(&config->server, run->cancellable, error) : NULL;
    if (server == NULL)
        return FALSE;
    storage->keys = g_steal_pointer(&keys);
    g_autoptr(MhConsumer) writer = is_stream ? mh_stream_writer_new() : mh_archive_writer_new(NULL, NULL);
    MhDumpOptions options = config->dump;
    options.spreads_tables = is_stream;
    return mh_dumping_run(&(MhDumping){ server, selection, &options, storage, writer }, run, NULL, error);
}
