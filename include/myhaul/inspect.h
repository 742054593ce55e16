/* What a server holds. */
#pragma once

#include "myhaul/conn.h"
#include "myhaul/selection.h"

/* All databases that the account can see, as objects, by name. */
GPtrArray *mh_inspect_databases(MhConn *conn, GError **error);
gboolean mh_database_is_system(const char *name);
/* Adds a database's objects, without definitions, but with engines and, if asked, estimated sizes. `selection` may
 * be NULL; it only spares the listing of kinds that are not wanted. */
gboolean mh_inspect_objects(MhConn *conn, const char *database, const MhSelection *selection, gboolean with_sizes,
                            GPtrArray *objects, GError **error);
/* What exists in the databases of `wanted`, as a map from mh_inspect_key() to MhObject. */
GHashTable *mh_inspect_existing(MhConn *conn, const GPtrArray *wanted, GError **error);
/* Like mh_object_key(), but ignoring case wherever this server does. */
char *mh_inspect_key(const MhServer *server, MhObjectKind kind, const char *database, const char *name);

gboolean mh_inspect_fires_on_insert(MhConn *conn, const MhObject *trigger, gboolean *fires, GError **error);

/* Fails if the account's privileges would make the server hide, without an error, a part of what is selected. */
gboolean mh_inspect_check_visible(MhConn *conn, const GPtrArray *selected, const MhSelection *selection, MhLog *log,
                                  GError **error);

/* Reads definitions. Any thread may call, each with a connection of its own. */
typedef struct MhInspector MhInspector;

MhInspector *mh_inspector_new(MhServer *server);
/* Fills in the object's definition and context, and a table's columns and key. */
gboolean mh_inspector_read(MhInspector *self, MhConn *conn, MhObject *object, GError **error);
void mh_inspector_free(MhInspector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhInspector, mh_inspector_free)

/* The names of a table's partitions; none if it has none. */
GPtrArray *mh_inspect_partitions(MhConn *conn, const MhObject *table, GError **error);
/* The optimizer's guess at the rows in a range, from two dives into the index. */
gboolean mh_inspect_estimate(MhConn *conn, const MhRange *range, guint64 *rows, GError **error);
/* Sets `*lossy` if a document would not be the same after a trip through text. Unless `thorough`, it looks at only
 * the first rows of the range. */
gboolean mh_inspect_json(MhConn *conn, const MhRange *range, const MhColumn *column, gboolean thorough, gboolean *lossy,
                         GError **error);
