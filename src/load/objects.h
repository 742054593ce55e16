/* The steps of a load for what is neither a table nor a plain program. The plans add to the loader's obstacles. */
#pragma once

#include "loader.h"

/* What the objects need of the target: other objects, plugins, foreign servers, loadable functions, policies. */
gboolean mh_check_needs(MhLoader *loader, GError **error);
/* Sets `*policy`, which the caller owns, to a masking policy of the table that the target lacks, if there is one. */
gboolean mh_find_missing_policy(const MhLoader *loader, const MhObject *table, char **policy, GError **error);

gboolean mh_plan_reference_systems(MhLoader *loader, GError **error);
gboolean mh_create_reference_systems(const MhLoader *loader, GError **error);

/* Whether the load replaces all that an existing database holds, and so the database too. */
gboolean mh_loader_replaces_database(const MhLoader *loader, const MhObject *database);
/* Whether all tables in an existing database are this load's, and it is not one of single tables. */
gboolean mh_loader_covers_database(const MhLoader *loader, const MhObject *database);

/* READ ONLY is taken off before anything is written, noted once there is a journal, and set when all is loaded. The
 * journal's own database has to wait until the journal is gone. */
gboolean mh_plan_read_only(MhLoader *loader, GError **error);
gboolean mh_lift_read_only(const MhLoader *loader, GError **error);
gboolean mh_note_read_only(const MhLoader *loader, GError **error);
gboolean mh_set_read_only(const MhLoader *loader, GError **error);
gboolean mh_set_home_read_only(const MhLoader *loader, GError **error);

/* Takes those that a killed run has left out of `existing`. */
gboolean mh_overlook_stand_ins(MhLoader *loader, GError **error);
gboolean mh_remove_stand_ins(const MhLoader *loader, GError **error);
/* Creates a broken object, with stand-ins for all that it uses and the target lacks at this moment. */
gboolean mh_create_with_stand_ins(MhLoader *loader, const MhObject *object, GError **error);
/* Tries that for each, while the load's tables do not exist yet and so cannot lack a column. A refusal is no error. */
gboolean mh_create_broken_early(MhLoader *loader, GError **error);
/* In the session, and under the database's collation, in which it was first created. */
gboolean mh_create_program(MhLoader *loader, const MhObject *object, GError **error);

/* On the loader's workers, once the tables have their rows and their names. */
gboolean mh_restore_histograms(const MhLoader *loader, GError **error);
