/* What the server verifier compares besides definitions and rows. `existing` is from mh_inspect_existing(). */
#pragma once

#include "findings.h"
#include "myhaul/server/connection/conn.h"

/* What a server has besides a dump's objects, and the order of its triggers. */
gboolean mh_verify_extras(MhFindings *findings, MhConn *conn, GHashTable *existing, GError **error);
gboolean mh_verify_attributes(MhFindings *findings, MhConn *conn, GHashTable *existing, GError **error);
gboolean mh_verify_accounts(MhFindings *findings, MhConn *conn, GError **error);
