/* What the parts of the reader share, for a dump that has no sidecar to describe it. */
#pragma once

#include "layout/archive.h"
#include "metadata.h"
#include "names.h"

/* What is known of a table, a view or a sequence, besides its object. */
typedef struct {
    MhObject *object;
    const MhMetadataSection *section; /* or NULL */
    GPtrArray *rows;                  /* MhFileName: .sql and .dat */
    const MhFileName *row_count;      /* or NULL */
    GStrv fields;                     /* the columns of SELECT *, once it is described */
    GError *fault;                    /* counts only if it is selected */
} MhImported;

typedef struct {
    MhArchive archive;
    const MhOpenOptions *options;
    MhMetadata *metadata;
    GHashTable *sums;           /* of a sidecar that no longer fits the definitions, or NULL */
    GPtrArray *files;           /* MhFileName, by name */
    GHashTable *by_plain;       /* a plain name to its MhFileName */
    GHashTable *databases;      /* a stem to its MhObject */
    GHashTable *by_stem;        /* a stem to its MhImported */
    GHashTable *by_object;      /* an MhObject to its MhImported */
    MhProgress *progress;       /* while rows are counted */
    gboolean keeps_empty_files; /* as far as can be told */
} MhImport;

/* Without a sidecar, rows are read and checked as they are selected, and the manifest has the version 0. */
MhArchive *mh_mydumper_open(MhStorage *storage, const MhOpenOptions *options, GError **error);
/* Takes over `sums`. */
MhArchive *mh_import_open(MhStorage *storage, const MhOpenOptions *options, GHashTable *sums, GError **error);
gboolean mh_import_list(MhImport *self, GError **error);
/* A file's text. Adds its stored bytes to `*size`, unless that is NULL. */
MhSource *mh_import_open_file(const MhImport *self, const char *name, guint64 *size, GError **error);
GString *mh_import_read_file(const MhImport *self, const char *name, GError **error);

/* Adds the objects that a file creates to `objects`. `database` is NULL for the file that creates one. */
gboolean mh_import_definitions(const MhImport *self, const char *name, const char *database, GPtrArray *objects,
                               GError **error);
/* Whether the table is only the stand-in for a view. */
gboolean mh_is_stand_in(const MhObject *table);
/* MariaDB prints a sequence as a table too, and mydumper may dump it as one. */
gboolean mh_is_sequence_as_table(const MhObject *table);
/* Fills in what the texts tell of the server. */
void mh_guess_origin(MhCatalog *catalog, const MhMetadata *metadata);

/* Reads that one row, and returns the sequence. */
MhObject *mh_import_sequence(const MhImport *self, const MhImported *table, GError **error);
/* The name in the first of its statements, or NULL. */
char *mh_import_peek_name(const MhImport *self, const MhFileName *file);
/* Reads all rows of these MhImported, and gives their tables columns, totals and chunks. */
gboolean mh_import_scan(MhImport *import, const GPtrArray *tables, GError **error);
