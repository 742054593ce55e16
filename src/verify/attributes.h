/* Compares what no definition shows: histograms, spatial reference systems and READ ONLY. */
#pragma once

#include "findings.h"
#include "myhaul/server/conn.h"

/* `existing` is from mh_inspect_existing(). */
gboolean mh_verify_attributes(MhFindings *findings, MhConn *conn, GHashTable *existing, GError **error);
