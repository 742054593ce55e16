#pragma once

#include "myhaul/inspect.h"

/* Makes the view's definition one that a server takes, or fails with MH_UNCARRIED_ERROR. */
gboolean mh_repair_view(MhConn *conn, MhObject *view, GError **error);
