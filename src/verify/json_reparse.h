#pragma once

#include "findings.h"
#include "myhaul/conn.h"

gboolean mh_table_has_json(const MhObject *table);
/* Whether a translation has made JSON of some text, so that the server is meant to respell it. */
gboolean mh_table_gained_json(const MhObject *table);
/* Adds up a chunk's rows as they would be after the server has parsed their JSON. */
gboolean mh_tally_reparsed(const MhFindings *findings, MhConn *conn, const MhChunk *chunk, MhTally *tally,
                           GError **error);
