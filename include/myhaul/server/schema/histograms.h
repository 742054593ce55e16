/* The statistics that a user has asked a server to keep about columns. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* Adds those of the server to the `histograms` of the tables among `objects`. `*is_visible`, unless that is
 * NULL, is cleared if the account may not read MariaDB's. */
gboolean mh_histograms_read(MhConn *conn, const GPtrArray *objects, gboolean *is_visible, GError **error);
/* Whether a server can take those of a table. Neither family takes the other's. */
gboolean mh_histograms_fit(const MhObject *table, const MhServer *server);
gboolean mh_server_updates_histograms(const MhServer *server);
/* Gives the table on the server its histograms: the stored ones if the server takes them, or else fresh ones. Fails
 * with MH_ERROR_FAILED if it makes neither. */
gboolean mh_histograms_restore(MhConn *conn, const MhObject *table, GError **error);
