/* From the dialect of the server that was dumped to that of the target. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/features.h"
#include "myhaul/sql/edits.h"

/* Makes the changes that alter no meaning and, if `allowed`, those that give the nearest equivalent. What is left is
 * added to each object's obstacles. */
gboolean mh_translate(MhCatalog *catalog, MhServer *target, gboolean allowed, MhLog *log, GError **error);

/* One object on its way. */
typedef struct {
    const MhServer *target;
    MhFeatures *features;
    MhLog *log;
    gboolean allowed;
    gboolean from_mariadb;
    gboolean crosses;        /* between MySQL and MariaDB */
    gboolean is_strict;      /* the session could not turn innodb_strict_mode off */
    GHashTable *check_names; /* of all tables so far */
    GHashTable *tables;      /* from mh_object_key() */

    /* What a character set alone means; see collations.h. */
    const char *source_defaults;
    const char *printed_defaults;
    const char *target_defaults;

    MhObject *object;
    MhEdits *edits;
    GHashTable *said;
} MhTranslation;

/* Logs a change once or, unless changes are allowed, makes it an obstacle. */
void mh_translation_note(const MhTranslation *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
void mh_spell_collations(MhTranslation self);
void mh_translate_table(const MhTranslation *self);
/* The nearest collation that the target has, or NULL. The caller owns the result. */
char *mh_equivalent_collation(MhFeatures *features, const char *collation);
