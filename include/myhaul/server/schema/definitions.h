/* Reads the definitions of a server's objects. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* Any thread may call, each with a connection of its own. */
typedef struct MhInspector MhInspector;

MhInspector *mh_inspector_new(MhServer *server);
/* Fills in the object's definition and context, and a table's columns and key. May fail with MH_UNDUMPABLE_ERROR. */
gboolean mh_inspector_read(MhInspector *self, MhConn *conn, MhObject *object, GError **error);
void mh_inspector_free(MhInspector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhInspector, mh_inspector_free)

/* Gives a view the names of its columns, as far as the server tells them. */
gboolean mh_inspect_view_columns(MhConn *conn, MhObject *view, GError **error);
