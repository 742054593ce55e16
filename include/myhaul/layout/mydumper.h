/* mydumper's layout and stream, as docs/mydumper.md describes them. */
#pragma once

#include "myhaul/layout/layout.h"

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

/* The choices that the layout leaves to its writer, which are the catalog's `layout_data`. NULL and 0 are defaults. */
typedef struct {
    guint64 statement_size;
    gboolean hex_blobs;
    char *field_end; /* these four are for TSV and CSV */
    char *quote;
    char *line_end;
    gboolean has_header;

    char *stand_in_engine;
    gboolean keeps_empty_files;
    gboolean is_streamed;
    guint source_flags; /* MhSourceFlag bits; 0 leaves the position in comments */
    guint replica_flags;
} MhMydumperOptions;

/* Fails with MH_ERROR_USAGE, as on separators that could not be told from values. */
gboolean mh_mydumper_options_check(const MhMydumperOptions *options, GError **error);

/* A storage in `store`, which may hold other files, and an earlier dump unless that is refused. */
MhStorage *mh_mydumper_storage_new(MhStore *store, MhLeftovers leftovers, GError **error);
/* Takes over `out` and `kept`, which may be NULL, and otherwise gets the files too. */
MhStorage *mh_mydumper_stream_new(MhSink *out, MhStorage *kept, gboolean names_only);

/* Whether these first bytes are those of such a stream. */
gboolean mh_is_mydumper_stream(const char *start, gsize length);
/* Writes the stream's files to `spool`, all but `metadata`, which it returns. With NULL for `spool`, the stream has
 * only their names. */
GString *mh_mydumper_unpack(MhSource *in, MhStorage *spool, GError **error);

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
