/* The storage of a dump that is written as a stream. A file waits in memory until it is whole, since its size comes
 * first. */
#pragma once

#include "myhaul/base/mutex.h"
#include "myhaul/io/storage.h"

typedef struct MhStreamStorage MhStreamStorage;
struct MhStreamStorage {
    MhStorage storage; /* the layout gives it `commit` */
    /* Gets each finished file, and may take over its content. */
    gboolean (*send)(MhStreamStorage *self, const char *path, GString **content, GError **error);
    MhSink *out;
    MhStorage *kept;     /* gets the files too; may be NULL */
    gboolean names_only; /* their content is left empty */
    GString *unfinished; /* ends a stream that is abandoned between files, so that its reader fails */
    gboolean is_between_files;
    pthread_mutex_t lock;
};

/* Takes over `out` and `unfinished`. */
void mh_stream_storage_init(MhStreamStorage *self, MhSink *out, GString *unfinished);
void mh_stream_storage_free(MhStorage *storage);
