/* What a server holds. */
#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/model/selection.h"

gboolean mh_server_has_read_only_databases(const MhServer *server);
gboolean mh_server_has_libraries(const MhServer *server);

/* All databases that the account can see, as objects, by name. */
GPtrArray *mh_inspect_databases(MhConn *conn, GError **error);
/* Adds a database's objects, without definitions, but with engines and, if asked, estimated sizes. `selection` may
 * be NULL; it only spares the listing of kinds that are not wanted. */
gboolean mh_inspect_objects(MhConn *conn, const char *database, const MhSelection *selection, gboolean with_sizes,
                            GPtrArray *objects, GError **error);
/* What exists in the databases of `wanted`, as a map from mh_inspect_key() to MhObject. */
GHashTable *mh_inspect_existing(MhConn *conn, const GPtrArray *wanted, GError **error);
/* Sets `is_read_only` of the databases in such a map, on a server that knows of that. */
gboolean mh_inspect_read_only(MhConn *conn, GHashTable *existing, GError **error);
/* Like mh_object_key(), but ignoring case wherever this server does. */
char *mh_inspect_key(const MhServer *server, MhObjectKind kind, const char *database, const char *name);

typedef enum {
    MH_PRESENT,         /* or the account may not know */
    MH_PRESENT_IN_PART, /* it lacks one of the columns, or is a view that does not work */
    MH_ABSENT,
} MhPresence;

/* Of one of mh_object_uses(). */
gboolean mh_inspect_presence(MhConn *conn, const MhObject *used, MhPresence *presence, GError **error);
/* The set of their names, in lower case. It is empty if the account may not see them. */
GHashTable *mh_inspect_loadable_functions(MhConn *conn, GError **error);

/* Without definitions; those of a table in firing order. */
GPtrArray *mh_inspect_triggers(MhConn *conn, const char *database, GError **error);
gboolean mh_inspect_fires_on_insert(MhConn *conn, const MhObject *trigger, gboolean *fires, GError **error);

/* Fails if the account's privileges would make the server hide, without an error, a part of what is selected. */
gboolean mh_inspect_check_visible(MhConn *conn, const GPtrArray *selected, const MhSelection *selection, MhLog *log,
                                  GError **error);

/* What the account's grants allow. A managed service may refuse all the same. */
typedef struct {
    gboolean backup_lock;
    gboolean global_lock;
    gboolean table_locks; /* in all databases among the objects */
    gboolean process;     /* to see other sessions, and InnoDB's own catalog */
    gboolean position;
} MhPowers;

/* `objects` may be NULL. */
gboolean mh_inspect_powers(MhConn *conn, const GPtrArray *objects, MhPowers *powers, GError **error);

/* Text that changes when the object's definition does, and not when its rows do. */
char *mh_inspect_stamp(MhConn *conn, const MhObject *object, GError **error);

/* The numbers by which InnoDB knows its tables, which stay with the rows through a RENAME. Needs PROCESS. */
GHashTable *mh_inspect_table_ids(MhConn *conn, GError **error);
/* NULL for a table that is not InnoDB's. Tables with unusual names share one entry. */
const char *mh_table_ids_find(GHashTable *ids, const MhObject *table);

/* Reads definitions. Any thread may call, each with a connection of its own. */
typedef struct MhInspector MhInspector;

MhInspector *mh_inspector_new(MhServer *server);
/* The domain of a failure to read an object that no dump can hold. */
#define MH_UNCARRIED_ERROR (mh_uncarried_error_quark())
GQuark mh_uncarried_error_quark(void);
/* Fills in the object's definition and context, and a table's columns and key. */
gboolean mh_inspector_read(MhInspector *self, MhConn *conn, MhObject *object, GError **error);
void mh_inspector_free(MhInspector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhInspector, mh_inspector_free)

/* Gives a view the names of its columns, as far as the server tells them. */
gboolean mh_inspect_view_columns(MhConn *conn, MhObject *view, GError **error);
/* The names of a table's partitions; none if it has none. */
GPtrArray *mh_inspect_partitions(MhConn *conn, const MhObject *table, GError **error);
/* The optimizer's guess at the rows in a range, from two dives into the index. */
gboolean mh_inspect_estimate(MhConn *conn, const MhRange *range, guint64 *rows, GError **error);
/* The exact number, which takes a scan of the range. */
gboolean mh_inspect_count(MhConn *conn, const MhRange *range, guint64 *rows, GError **error);
