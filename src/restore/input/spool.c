/* Saves mydumper's stream before anything is loaded, since only its end tells that it is whole. */
#include "myhaul/layout/mydumper.h"
#include "myhaul/restore/input.h"

MhStorage *
mh_spool_stream(MhSource *stream, MhStore *store, const MhStreaming *streaming, MhStorage **spool, MhLog *log,
                GError **error)
{
    *spool = streaming->names_only ? NULL : mh_store_create(store, NULL, error);
    if (*spool == NULL && !streaming->names_only)
        return NULL;
    mh_log(log, MH_LOG_INFO, "unpacking the stream into %s", store->location);
    g_autoptr(GString) metadata = mh_mydumper_unpack(stream, *spool, error);
    if (metadata == NULL)
        return NULL;
    if (*spool != NULL &&
        !(streaming->keeps_files ? (*spool)->commit : mh_storage_write)(*spool, MH_METADATA_FILE, metadata, error))
        return NULL;
    return mh_store_open(store, NULL, error);
}
