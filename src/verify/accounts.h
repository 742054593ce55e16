/* The comparison of a dump's accounts with a server's. */
#pragma once

#include "findings.h"
#include "myhaul/server/conn.h"

gboolean mh_verify_accounts(MhFindings *findings, MhConn *conn, GError **error);
