/* The server's data directory, as this process sees it. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* Returns a path that ends with '/', which the caller owns. Fails unless that is this very server's directory, and ours
 * to write in. It changes nothing, and sends no statement. */
char *mh_data_directory_find(MhConn *conn, GError **error);
