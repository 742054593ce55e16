/* `metadata`, in the text form of the early releases or the INI form of the later ones. */
#pragma once

#include "myhaul/layout/mydumper.h"

#define MH_STARTED_WORDS "Started dump at:"
#define MH_FINISHED_WORDS "Finished dump at:"
#define MH_LINE_END_STAND_IN                                                                                           \
    "\xe1\x80\x80"                                                                                                     \
    "0"

/* myloader passes over a section, and a table's key, that it does not know. */
#define MH_OWN_SECTION "myhaul"
#define MH_EXACT_KEY "exact"
#define MH_DEFINED_KEY "myhaul_definition"
#define MH_ORDINALS_KEY "myhaul_ordinals" /* the places of the ENUM and SET columns that are written as numbers */

/* What is said of a table, or of a database. */
typedef struct {
    char *database; /* these two as in the names of the files, or real */
    char *table;    /* NULL for a database */
    GHashTable *keys;
    gboolean is_claimed;
} MhMetadataSection;

typedef struct {
    char *sha256;
    char *started; /* ISO 8601, or NULL, like `finished` */
    char *finished;
    GPtrArray *sections;
    GHashTable *index;
    GHashTable *own;    /* the keys of MH_OWN_SECTION */
    GPtrArray *sources; /* MhMetadataSource; the first is the dumped server itself */
} MhMetadata;

typedef struct {
    char *channel;
    GHashTable *keys;  /* in lower case */
    GHashTable *notes; /* the same, and those that stand in comments */
} MhMetadataSource;

/* Fails with MH_ERROR_DAMAGED if the file is missing or cut short. */
MhMetadata *mh_metadata_read(MhStorage *storage, GError **error);
/* `table` is NULL for a database. */
MhMetadataSection *mh_metadata_find(const MhMetadata *self, const char *database, const char *table);
/* Fills in the time and the positions. */
void mh_metadata_describe(const MhMetadata *self, MhOrigin *origin);
void mh_metadata_free(MhMetadata *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhMetadata, mh_metadata_free)

/* `section` may be NULL. */
const char *mh_section_get(const MhMetadataSection *section, const char *key);
/* The caller owns the result. */
char *mh_section_table_name(const MhMetadataSection *section);
