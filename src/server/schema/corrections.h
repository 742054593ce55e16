/* Puts right what SHOW CREATE prints wrongly. */
#pragma once

#include "myhaul/base/mutex.h"
#include "myhaul/server/schema/definitions.h"
#include "myhaul/sql/table/table_def.h"

/* It has a connection of its own, opened when it is needed. That makes temporary tables, which a snapshot must not. */
struct MhInspector {
    MhServer *server;
    pthread_mutex_t lock;
    MhConn *conn;
    gboolean may_write;
};

/* Returns the table's definition with exact literals, or sets its `definition_flaw` where it cannot find them. */
GString *mh_correct_table(MhInspector *side, MhObject *table, const MhTableDef *definition, GError **error);
/* Brings the names in the head of a stored program into the character set of its body. */
gboolean mh_correct_program(MhConn *conn, MhObject *object, GError **error);
/* Makes the view's definition one that a server takes, or fails with MH_UNDUMPABLE_ERROR. */
gboolean mh_correct_view(MhConn *conn, MhObject *view, GError **error);
/* MySQL does not print a view that uses a dropped database. This builds it from information_schema, with a flaw. */
gboolean mh_compose_view(MhConn *conn, MhObject *view, GError **error);

/* Both find a default through the optimizer, and leave `*value` NULL where that does not tell. A FLOAT comes as the
 * digits of its magnitude. */
gboolean mh_search_float_default(MhConn *conn, const MhObject *table, const char *column, GString **value,
                                 GError **error);
gboolean mh_search_text_default(MhConn *conn, const MhObject *table, const char *column, GString **value,
                                GError **error);
