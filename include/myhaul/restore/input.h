/* What has to be done for some dumps before their rows can be read. */
#pragma once

#include "myhaul/adapt/adapter.h"
#include "myhaul/io/store.h"

/* What mydumper's --stream may ask for, beyond a location of "-". */
typedef struct {
    char *directory;
    gboolean keeps_files;
    gboolean names_only;
    gboolean only_unpacks;
} MhStreaming;

/* Unpacks mydumper's stream into `store`, and opens the dump there. The caller frees `*spool` either way, which removes
 * the files unless they are to be kept. */
MhStorage *mh_spool_stream(MhSource *stream, MhStore *store, const MhStreaming *streaming, MhStorage **spool,
                           MhLog *log, GError **error);

/* For a dump that has only rows: looks the table up under the name that `options` give it. */
GString *mh_read_target_definition(MhServer *target, const MhAdaptOptions *options, const MhObject *table,
                                   GError **error);

#define MH_RULES_REMEDY                                                                                                \
    "Only dump, backup and copy apply them. To go without them, leave that file out, or use --no-defaults"
/* Fails with MH_ERROR_USAGE unless the dump was made under these MhRules, as far as they concern the selected tables.
 * `whole` is all of the dump, and `command` names its reader in the message. */
gboolean mh_check_dump_rules(const GPtrArray *rules, const MhAdaptOptions *adapt, const MhCatalog *whole,
                             const MhCatalog *selected, const char *command, GError **error);
