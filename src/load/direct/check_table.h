/* What an INSERT would have checked or done, for a table that has been imported. */
#pragma once

#include "load/apply/tables.h"

gboolean mh_direct_check_values(const MhTableLoad *self, MhConn *conn, GError **error);
gboolean mh_direct_restore_counter(const MhTableLoad *self, MhConn *conn, GError **error);
/* CHECK TABLE, if --verify asks for it. */
gboolean mh_direct_check_table(const MhTableLoad *self, MhConn *conn, GError **error);
