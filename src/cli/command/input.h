/* What -d names, told by its content, and opened as far as a command needs. */
#pragma once

#include "cli/options/config.h"

#include "myhaul/model/producer.h"

typedef enum {
    MH_INPUT_NATIVE,
    MH_INPUT_FOREIGN, /* stored in any other layout; mydumper's stream is unpacked first */
    MH_INPUT_TAR_STREAM,
    MH_INPUT_SCRIPT,
} MhInputKind;

typedef struct {
    const MhConfig *config;
    /* It has a cancellable of its own: a failed load has to end the wait for a stream, and not pass for a signal. */
    MhScope *scope;
    MhRun run;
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
    MhArchive *archive;

    /* From mh_input_select() on. */
    GTimer *timer;
    MhSelection *selection;
    MhAdapter *adapter;
    MhCatalog *selected; /* the archive's */
    MhProducer *producer;
} MhInput;

/* Borrows its arguments. `store` is the location, if the caller has opened it, and otherwise NULL. */
MhInput *mh_input_open(const MhConfig *config, MhStore *store, const MhRun *run, GError **error);
/* Reads a stream only up to its first rows. A script is refused. */
gboolean mh_input_open_archive(MhInput *self, GError **error);
/* Does that, and narrows the dump by the filters of `config`, which it borrows. */
gboolean mh_input_select(MhInput *self, const MhConfig *config, GError **error);
/* An MhInput's script, from the start. Only that of a file can be had twice. */
MhSource *mh_input_open_script(gpointer input, GError **error);
void mh_input_free(MhInput *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhInput, mh_input_free)

/* The rest of the command load, and what load and verify do with an SQL script. */
gboolean mh_load_input(const MhConfig *config, MhInput *input, const MhRun *run, GError **error);
gboolean mh_script_command(const MhConfig *config, MhInput *input, GError **error);
