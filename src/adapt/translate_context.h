/* What the steps of mh_translate() share. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/schema/features.h"
#include "myhaul/sql/edits.h"

typedef struct {
    const MhServer *target;
    MhFeatures *features;
    MhLog *log;
    gboolean allowed; /* by --translate */
    gboolean from_mariadb;
    gboolean changes_flavor; /* between MySQL and MariaDB */
    gboolean is_other_version;
    gboolean is_strict;      /* the session could not turn innodb_strict_mode off */
    GHashTable *check_names; /* of all tables so far */
    GHashTable *tables;      /* from mh_object_key() */

    /* What a character set alone means; see collations.h. */
    const char *source_defaults;
    const char *printed_defaults;
    const char *target_defaults;

    MhObject *object; /* the one at hand */
    MhEdits *edits;
    GHashTable *noted; /* its changes */
} MhTranslation;

/* Logs a change once or, unless changes are allowed, makes it an obstacle. */
void mh_translation_note(const MhTranslation *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

void mh_make_collations_explicit(const MhTranslation *self);
void mh_translate_table(const MhTranslation *self);
/* The nearest collation that the target has, or NULL. The caller owns the result. */
char *mh_equivalent_collation(MhFeatures *features, const char *collation);
