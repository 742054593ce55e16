/* Notices DDL, where no lock keeps it out. Any thread may call, each with a connection of its own. */
#pragma once

#include "myhaul/server/connection/conn.h"

typedef struct MhDdlWatch MhDdlWatch;

/* Notes the state of `objects`, which it borrows. Call it before the snapshot opens. `helpers` are as for
 * mh_conn_spread(). */
MhDdlWatch *mh_ddl_watch_new(MhConn *conn, const GPtrArray *helpers, const GPtrArray *objects, GError **error);
/* For the case that a backup lock ends early. Call it under that lock, and then note each table. Needs PROCESS. */
MhDdlWatch *mh_ddl_watch_new_under_lock(MhConn *conn, const GPtrArray *objects, GError **error);
gboolean mh_ddl_watch_note(MhDdlWatch *self, MhConn *conn, const MhObject *object, GError **error);
void mh_ddl_watch_free(MhDdlWatch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhDdlWatch, mh_ddl_watch_free)

/* Call it once the snapshot is open. A swap before that, if undone later, would leave no other trace. If the tables
 * are still locked, DDL on other tables can be told from DDL on these. */
gboolean mh_ddl_watch_check_start(MhDdlWatch *self, MhConn *conn, gboolean is_locked, GError **error);
/* Whether too little DDL has run for two tables to have swapped their names and swapped them back. */
gboolean mh_ddl_watch_excludes_undone_swap(const MhDdlWatch *self, MhConn *conn, gboolean *excludes, GError **error);
/* Fails with MH_SCHEMA_ERROR unless the object's definition is the one noted. */
gboolean mh_ddl_watch_check_definition(MhDdlWatch *self, MhConn *conn, const MhObject *object, GError **error);
/* Also fails if the name now leads to other rows. Call it while `conn` still has the table open. */
gboolean mh_ddl_watch_check_table(MhDdlWatch *self, MhConn *conn, const MhObject *table, GError **error);

/* The dump has to start over: DDL has touched something that is dumped or may have, or the dump has given way. */
#define MH_SCHEMA_ERROR (mh_schema_error_quark())
GQuark mh_schema_error_quark(void);
gboolean mh_fail_for_ddl(GError **error, const MhObject *object);
