/* What a server has besides a dump's objects, and the order of its triggers. */
#pragma once

#include "findings.h"
#include "myhaul/server/conn.h"

/* `existing` is from mh_inspect_existing(). */
gboolean mh_verify_extras(MhFindings *findings, MhConn *conn, GHashTable *existing, GError **error);
