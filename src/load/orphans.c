/* Rows go in unchecked. Between two tables of the dump that gives what the source had, but a table that stays as it is
 * may have moved on since. */
#include "loader.h"

/* A foreign key with one end in the load. */
typedef struct {
    char *name;
    MhObject *child;
    MhObject *parent;
    GString *has_values;
    GString *matches;
} Link;

static void
link_free(gpointer data)
{
    Link *link = data;
    g_free(link->name);
    mh_object_unref(link->child);
    mh_object_unref(link->parent);
    g_string_free(link->has_values, TRUE);
    g_string_free(link->matches, TRUE);
    g_free(link);
}

static Link *
add_link(GPtrArray *links, const char *name, MhObject *child, MhObject *parent)
{
    Link *link = g_new(Link, 1);
    *link = (Link){ g_strdup(name), child, parent, g_string_new("1"), g_string_new("1") };
    g_ptr_array_add(links, link);
    return link;
}

static void
add_column(Link *link, const char *column, const char *parent_column)
{
    mh_sql_append(link->has_values, " AND c.%N IS NOT NULL", column);
    mh_sql_append(link->matches, " AND p.%N = c.%N", parent_column, column);
}

static void
find_outgoing(const MhTableLoad *table, GPtrArray *links)
{
    for (guint i = 0; table->table->rows > 0 && i < table->definition->elements->len; i++) {
        const MhElement *key = table->definition->elements->pdata[i];
        const char *database = key->parent_database != NULL ? key->parent_database : table->table->database;
        if (key->kind != MH_ELEMENT_FOREIGN_KEY || mh_loader_fills(table->loader, database, key->parent_table))
            continue;
        Link *link = add_link(links, key->name, mh_object_ref(table->table),
                              mh_object_new(MH_OBJECT_TABLE, database, key->parent_table));
        for (guint k = 0; k < MIN(key->parts->len, key->parent_parts->len); k++)
            add_column(link, g_array_index(key->parts, MhIndexPart, k).column,
                       g_array_index(key->parent_parts, MhIndexPart, k).column);
    }
}

/* MariaDB opens every table on the server for this. */
static gboolean
find_incoming(const MhLoader *loader, GPtrArray *links, GError **error)
{
    g_autoptr(MhResult) rows = mh_conn_query(
        mh_loader_conn(loader), error,
        "SELECT CONSTRAINT_NAME, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME,"
        " REFERENCED_COLUMN_NAME, ORDINAL_POSITION FROM information_schema.KEY_COLUMN_USAGE"
        " WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
        " AND REFERENCED_TABLE_NAME IS NOT NULL"
        " ORDER BY CAST(TABLE_SCHEMA AS BINARY), CAST(TABLE_NAME AS BINARY), CAST(CONSTRAINT_NAME AS BINARY), 8");
    for (Link *link = NULL; rows != NULL && mh_result_next(rows);) {
        if (mh_loader_fills(loader, mh_result_text(rows, 1), mh_result_text(rows, 2)) ||
            !mh_loader_fills(loader, mh_result_text(rows, 4), mh_result_text(rows, 5)))
            continue;
        if (link == NULL || mh_result_number(rows, 7) == 1)
            link = add_link(links, mh_result_text(rows, 0),
                            mh_object_new(MH_OBJECT_TABLE, mh_result_text(rows, 1), mh_result_text(rows, 2)),
                            mh_object_new(MH_OBJECT_TABLE, mh_result_text(rows, 4), mh_result_text(rows, 5)));
        add_column(link, mh_result_text(rows, 3), mh_result_text(rows, 6));
    }
    return rows != NULL || mh_fail_while(error, "cannot look for foreign keys that point at the loaded tables");
}

static gboolean
report_link(const MhLoader *loader, const Link *link, GError **error)
{
    g_autofree char *rows = mh_sql("FROM %O AS c WHERE %s AND NOT EXISTS (SELECT 1 FROM %O AS p WHERE %s)", link->child,
                                   link->has_values->str, link->parent, link->matches->str);
    g_autoptr(GError) failure = NULL;
    g_autofree char *count = mh_conn_query_text(mh_loader_conn(loader), &failure, "SELECT COUNT(*) %s", rows);
    if (g_error_matches(failure, MH_SERVER_ERROR, MH_ER_NO_SUCH_TABLE) ||
        g_error_matches(failure, MH_SERVER_ERROR, MH_ER_BAD_DATABASE))
        mh_log(loader->run->log, MH_LOG_WARNING, "%s: its foreign key %s points at %s, which is not on the target",
               link->child->label, link->name, link->parent->label);
    else if (count == NULL && mh_error_is_refusal(failure))
        mh_log(loader->run->log, MH_LOG_WARNING, "%s: cannot look for orphans under its foreign key %s: %s",
               link->child->label, link->name, failure->message);
    else if (count == NULL)
        return mh_pass_on(&failure, error);
    else if (strcmp(count, "0") != 0)
        mh_log(loader->run->log, MH_LOG_WARNING,
               "%s has %s orphaned row%s, with no parent in %s (foreign key %s). To see them: SELECT * %s",
               link->child->label, count, strcmp(count, "1") == 0 ? "" : "s", link->parent->label, link->name, rows);
    return TRUE;
}

gboolean
mh_report_orphans(const MhLoader *loader, GError **error)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(link_free);
    gboolean joins_others = FALSE;
    for (guint i = 0; i < loader->tables->len; i++) {
        const MhTableLoad *table = loader->tables->pdata[i];
        const char *database = table->table->database;
        joins_others |= !mh_loader_creates(loader, mh_loader_incoming(loader, MH_OBJECT_DATABASE, database, database));
        find_outgoing(table, links);
    }
    if (joins_others && !find_incoming(loader, links, error))
        return FALSE;
    for (guint i = 0; i < links->len; i++)
        if (!report_link(loader, links->pdata[i], error))
            return FALSE;
    return TRUE;
}
