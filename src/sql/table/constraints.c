#include "myhaul/sql/table/constraints.h"

#include "myhaul/sql/quote.h"

/* In earlier versions, and in MySQL, the name of a foreign key is unique in its database. */
#define FIRST_MARIADB_WITH_LOCAL_KEYS 120100

char *
mh_constraint_key(gboolean is_mariadb, guint version, const char *database, const char *table, MhElementKind kind,
                  const char *name)
{
    gboolean is_local = is_mariadb && (kind == MH_ELEMENT_CHECK || version >= FIRST_MARIADB_WITH_LOCAL_KEYS);
    g_autofree char *folded = g_ascii_strdown(name, -1);
    return mh_sql("%U %N.%N.%N", (guint64)kind, database, is_local ? table : "", folded);
}
