#pragma once

#include "myhaul/server/conn.h"

/* MySQL does not print a view that uses a database which is gone. This gives it what information_schema has, and a
 * flaw. */
gboolean mh_compose_view(MhConn *conn, MhObject *view, GError **error);
/* Makes the view's definition one that a server takes, or fails with MH_UNCARRIED_ERROR. */
gboolean mh_repair_view(MhConn *conn, MhObject *view, GError **error);
