#include "commands.h"
#include "place.h"
#include "replay.h"

#include "myhaul/text.h"

/* Without the key, the filters cannot tell which files they would choose. */
static gboolean
verify_hashes(MhStorage *storage, const MhManifest *manifest, const MhRun *run, GError **error)
{
    if (!mh_seal_check_files(storage, manifest, run, error))
        return FALSE;
    g_autofree char *size = mh_text_size(manifest->file_bytes);
    mh_log(run->log, MH_LOG_INFO,
           "verified the hashes of all files, %s; they are encrypted, so their rows need --identity", size);
    return TRUE;
}

gboolean
mh_command_verify(const MhConfig *config, const MhRun *run, GError **error)
{
    gboolean is_stream = mh_place_is_stream(config);
    g_autoptr(MhStorage) storage = !is_stream ? mh_place_open_dump(config, run, error) : NULL;
    g_auto(MhManifest) manifest = { 0 };
    if (!is_stream && (storage == NULL || !mh_manifest_read(&manifest, storage, error)))
        return FALSE;
    if (!is_stream && manifest.encryption != NULL && storage->keys == NULL && !config->compare_server)
        return verify_hashes(storage, &manifest, run, error);

    g_autoptr(MhReplay) replay = mh_replay_new_from(config, g_steal_pointer(&storage), run, error);
    if (replay == NULL || !mh_replay_verify_files(replay, run, error))
        return FALSE;
    if (config->compare_server && !mh_replay_verify_server(replay, error))
        return FALSE;
    mh_replay_summarize(replay, "verified", NULL,
                        config->compare_server ? "the server matches the dump" : "files only, no server was compared");
    return TRUE;
}
