/* What a dump's documents become on a server that does not keep them as they were carried: as text without their
 * types, or parsed from a text that had none. */
#pragma once

#include "findings.h"
#include "myhaul/server/conn.h"

typedef struct {
    MhChecksum checksum;
    gboolean has_changed_numbers; /* in documents that MySQL had printed, so that no translation accounts for it */
} MhReparsed;

/* Whether it has a JSON column, on the source or on the target. */
gboolean mh_table_has_json(const MhObject *table);
/* Adds the chunk's rows. */
gboolean mh_checksum_reparsed(const MhFindings *findings, MhConn *conn, const MhChunk *chunk, MhReparsed *result,
                              GError **error);
