/* What -d names, told by its content, and opened as far as that takes. */
#pragma once

#include "cli/options/config.h"

#include "myhaul/layout/mydumper.h"

typedef enum {
    MH_INPUT_NATIVE,
    MH_INPUT_FOREIGN, /* stored in any other layout; mydumper's stream is unpacked first */
    MH_INPUT_TAR_STREAM,
    MH_INPUT_SCRIPT,
} MhInputKind;

typedef struct {
    const MhConfig *config;
    MhStore *store;
    const MhRun *run;
    MhInputKind kind;
    MhLayout layout;
    const char *label;  /* for messages */
    MhStorage *storage; /* NULL for a script */
    MhSource *stream;   /* of the last two kinds, decompressed, until it is taken */
    gboolean is_file;   /* which can be read again */
    MhProgram program;
    MhOpenOptions open_options;
    MhServer *target; /* connected only to look up definitions that the dump lacks */
    MhStorage *spool;
} MhInput;

/* Borrows its arguments. `store` is the location, if the caller has opened it, and otherwise NULL. */
MhInput *mh_input_open(const MhConfig *config, MhStore *store, const MhRun *run, GError **error);
/* Reads a stream only up to its first rows. A script is refused. The input must outlive the result. */
MhArchive *mh_input_open_archive(MhInput *self, GError **error);
/* A script's text, from the start. Only that of a file can be had twice. */
MhSource *mh_input_open_script(MhInput *self, GError **error);
void mh_input_free(MhInput *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhInput, mh_input_free)

/* The rest of the command load. The input has a cancellable of its own, within that of `run`. */
gboolean mh_load_input(const MhConfig *config, MhInput *input, const MhRun *run, GError **error);
