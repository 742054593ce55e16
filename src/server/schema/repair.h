/* Puts right what SHOW CREATE prints wrongly. */
#pragma once

#include "myhaul/base/mutex.h"
#include "myhaul/server/definitions.h"
#include "myhaul/sql/table_def.h"

struct MhInspector {
    MhServer *server;
    pthread_mutex_t lock;
    MhConn *side; /* opened when needed: it makes temporary tables, which a snapshot must not */
    gboolean may_write;
};

/* Returns the table's definition with exact literals, or sets its `definition_flaw` where it cannot find them. */
GString *mh_repair_table(MhInspector *inspector, MhObject *table, const MhTableDef *definition, GError **error);
/* Brings the names in the head of a stored program into the character set of its body. */
gboolean mh_repair_program(MhConn *conn, MhObject *object, GError **error);
