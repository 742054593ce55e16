/* mydumper's layout and stream, as docs/mydumper.md describes them. */
#pragma once

#include "myhaul/io/store.h"
#include "myhaul/layout/archive.h"

#define MH_METADATA_FILE "metadata"
/* Holds what a native dump has besides its chunks. */
#define MH_SIDECAR "myhaul/"

/* The bits of mydumper's --source-data. */
typedef enum {
    MH_SOURCE_RESET = 1 << 0,
    MH_SOURCE_CHANGE = 1 << 1,
    MH_SOURCE_START = 1 << 2,
    MH_SOURCE_TLS = 1 << 3,
    MH_SOURCE_AUTO_POSITION = 1 << 4,
    MH_SOURCE_UNTIL = 1 << 5,
    MH_SOURCE_IS_GIVEN = 1 << 6,
} MhSourceFlag;

/* What becomes of an earlier dump in the same place. */
typedef enum {
    MH_LEFTOVERS_REFUSE,
    MH_LEFTOVERS_CLEAR,
    MH_LEFTOVERS_OVERWRITE, /* only those files that this dump has its own version of */
} MhLeftovers;

/* A storage in `store`, which may hold other files, and an earlier dump unless that is refused. */
MhStorage *mh_mydumper_storage_new(MhStore *store, MhLeftovers leftovers, GError **error);
/* Completes a dump whose catalog has this layout. It removes leftovers from `store`, which may be NULL, once the
 * snapshot has been taken. Borrows its arguments. */
MhConsumer *mh_mydumper_writer_new(MhStore *store, MhLeftovers leftovers, MhLog *log);
/* Takes over `out` and `kept`, which may be NULL, and otherwise gets the files too. */
MhStorage *mh_mydumper_stream_new(MhSink *out, MhStorage *kept, gboolean names_only);

/* Whether these first bytes are those of such a stream. */
gboolean mh_is_mydumper_stream(const char *start, gsize length);
/* Writes the stream's files to `spool`, all but `metadata`, which it returns. With NULL for `spool`, the stream has
 * only their names. */
GString *mh_mydumper_unpack(MhSource *in, MhStorage *spool, GError **error);

/* Gives the storage its `folder` if there is a sidecar. */
gboolean mh_mydumper_detect(MhStorage *storage, gboolean *is_mydumper, GError **error);

typedef struct {
    const MhRun *run;
    gboolean allows_edits; /* files but those with rows may differ from the sidecar, and then count */
    /* For rows that come without a definition: returns the table's. Without it, such rows are only counted. */
    GString *(*describe)(gpointer data, const MhObject *table, GError **error);
    gpointer data;
} MhImportOptions;

/* For a storage in which the layout was detected. Without a sidecar, rows are read and checked as they are selected,
 * and the manifest has the version 0. Borrows its arguments. */
MhArchive *mh_mydumper_open(MhStorage *storage, const MhImportOptions *options, GError **error);

/* The section of `metadata` that orders replication to be set up, or else [source]. */
typedef struct {
    GHashTable *keys; /* in lower case */
    char *channel;    /* NULL unless it is about a source of the dumped server */
    char *gtid_set;   /* of the dumped server, or NULL */
} MhReplicationDirectives;

/* Clear `self` either way. */
gboolean mh_replication_directives_read(MhReplicationDirectives *self, MhStorage *storage, GError **error);
/* Whether myloader_exec_<step> is 1, under one name of the step or the other. */
gboolean mh_replication_directives_demand(const MhReplicationDirectives *self, const char *step, const char *old_step);
void mh_replication_directives_clear(MhReplicationDirectives *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhReplicationDirectives, mh_replication_directives_clear)
