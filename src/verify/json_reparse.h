/* What a dump's JSON documents become on a server that does not keep them exactly: MariaDB holds their text without the
 * types of the values, and MySQL parses a text that has no types anew. */
#pragma once

#include "findings.h"
#include "myhaul/server/connection/conn.h"

typedef struct {
    MhChecksum checksum;
    gboolean has_changed_numbers; /* in documents that MySQL had printed, so that no translation accounts for it */
} MhReparsed;

/* Whether it has a JSON column, on the source or on the target. */
gboolean mh_table_has_json(const MhObject *table);
/* Adds the chunk's rows. */
gboolean mh_checksum_reparsed(const MhFindings *findings, MhConn *conn, const MhChunk *chunk, MhReparsed *result,
                              GError **error);
