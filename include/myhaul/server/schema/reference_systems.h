/* Spatial reference systems, without which a geometry's numbers mean something else. */
#pragma once

#include "myhaul/server/connection/conn.h"

gboolean mh_server_has_reference_systems(const MhServer *server);
/* The server's MhReferenceSystems that satisfy an SQL condition, by number. With NULL, the user's own. */
GPtrArray *mh_reference_systems_read(MhConn *conn, const char *condition, GError **error);
/* Adds, to a set of owned strings, the SRIDs of the values in a column. It reads all rows that the table's `where`
 * takes. */
gboolean mh_inspect_srids(MhConn *conn, const MhObject *table, const char *column, GHashTable *srids, GError **error);

typedef enum {
    MH_SYSTEM_PRESENT,
    MH_SYSTEM_ABSENT,
    MH_SYSTEM_DIFFERS,
    MH_SYSTEM_NAME_TAKEN, /* it is absent, and one with another number has its name or its organization's code */
} MhSystemState;

/* For a server that has reference systems. */
gboolean mh_reference_system_look_up(MhConn *conn, const MhReferenceSystem *system, MhSystemState *state,
                                     GError **error);
