/* The parts of a script that no definition gives. A script does not know its server, so it asks as it runs. */
#pragma once

#include "myhaul/sql/definition/uses.h"

/* Appends the statements that give a script's session the default collations of the dumped server, and those that stop
 * the script on a server where an object would answer differently. They come before any change. */
void mh_script_append_collations(GString *out, const MhCatalog *catalog);
/* Creates those that the server lacks, and stops on one that differs there. */
void mh_script_append_reference_systems(GString *out, const MhCatalog *catalog);
void mh_script_append_histograms(GString *out, const MhObject *table);

/* Whether a script can take back a stand-in for it, and be sure to spare the real thing. */
gboolean mh_script_can_stand_in(const MhObject *used, const MhOrigin *origin);
/* For one of mh_object_uses() of `user`. Without `spares_real`, the script stops if that exists. */
void mh_script_append_stand_in(GString *out, const MhObject *used, const MhObject *user, gboolean spares_real,
                               gboolean creates_database);
/* Drops only what is marked as a stand-in. */
void mh_script_append_stand_in_removal(GString *out, const MhObject *used, gboolean creates_database);
