/* The foreign keys that join a table of the load to one that stays as it is, and may have been altered since the dump.
 */
#include "load/loader.h"
#include "myhaul/server/errors.h"

static void
link_free(gpointer data)
{
    MhForeignKey *link = data;
    g_free(link->name);
    mh_object_unref(link->child);
    mh_object_unref(link->parent);
    g_ptr_array_unref(link->columns);
    g_ptr_array_unref(link->parent_columns);
    g_free(link);
}

static MhForeignKey *
add_link(GPtrArray *links, const char *name, MhObject *child, MhObject *parent)
{
    MhForeignKey *link = g_new(MhForeignKey, 1);
    *link = (MhForeignKey){ g_strdup(name), child, parent, g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func(g_free) };
    g_ptr_array_add(links, link);
    return link;
}

static void
add_column(MhForeignKey *link, const char *column, const char *parent_column)
{
    g_ptr_array_add(link->columns, g_strdup(column));
    g_ptr_array_add(link->parent_columns, g_strdup(parent_column));
}

static void
find_outgoing(const MhTableLoad *table, GPtrArray *links)
{
    for (guint i = 0; i < table->definition->elements->len; i++) {
        const MhElement *key = table->definition->elements->pdata[i];
        const char *database = key->parent_database != NULL ? key->parent_database : table->table->database;
        if (key->kind != MH_ELEMENT_FOREIGN_KEY || mh_loader_fills(table->loader, database, key->parent_table))
            continue;
        MhForeignKey *link = add_link(links, key->name, mh_object_ref(table->table),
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
    for (MhForeignKey *link = NULL; rows != NULL && mh_result_next(rows);) {
        if (mh_loader_fills(loader, mh_result_text(rows, 1), mh_result_text(rows, 2)) ||
            mh_loader_sweeps(loader, mh_result_text(rows, 1), MH_OBJECT_TABLE, mh_result_text(rows, 2)) ||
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

/* MySQL would refuse the new table, after the old one is gone. MariaDB may take it, and leave the key broken. */
static void
check_columns(MhLoader *loader, const MhForeignKey *link, const MhTableDef *child, const MhTableDef *parent)
{
    for (guint i = 0; i < link->columns->len; i++) {
        const char *name = link->columns->pdata[i];
        const char *parent_name = link->parent_columns->pdata[i];
        const MhColumnDef *column = mh_table_def_column(child, name);
        const MhColumnDef *parent_column = mh_table_def_column(parent, parent_name);
        if (column == NULL || parent_column == NULL || !mh_column_can_refer(column, parent_column))
            mh_loader_obstruct(loader,
                               "the foreign key %s would break: column %s of %s no longer matches %s of %s. Load both "
                               "tables, or drop that key",
                               link->name, name, link->child->label, parent_name, link->parent->label);
    }
}

static const MhTableLoad *
find_created(const MhLoader *loader, const MhObject *table)
{
    const MhObject *incoming = mh_loader_incoming(loader, MH_OBJECT_TABLE, table->database, table->name);
    return mh_loader_creates(loader, incoming) ? g_hash_table_lookup(loader->by_object, incoming) : NULL;
}

static gboolean
check_link(MhLoader *loader, MhInspector *inspector, const MhForeignKey *link, GError **error)
{
    const MhTableLoad *child = find_created(loader, link->child);
    const MhTableLoad *parent = find_created(loader, link->parent);
    if (child == NULL && parent == NULL)
        return TRUE;
    const MhObject *other = child != NULL ? link->parent : link->child;
    g_autoptr(MhObject) live = mh_object_new(MH_OBJECT_TABLE, other->database, other->name);
    g_autoptr(GError) failure = NULL;
    /* One that is missing or hidden is reported with the orphans. */
    if (!mh_inspector_read(inspector, mh_loader_conn(loader), live, &failure))
        return !mh_error_is_disconnection(failure) || mh_propagate(&failure, error);
    g_autoptr(MhTableDef) definition = mh_table_def_parse(live->definition, NULL);
    if (definition != NULL)
        check_columns(loader, link, child != NULL ? child->definition : definition,
                      child != NULL ? definition : parent->definition);
    return TRUE;
}

gboolean
mh_plan_foreign_keys(MhLoader *loader, GError **error)
{
    loader->links = g_ptr_array_new_with_free_func(link_free);
    gboolean joins_others = FALSE;
    for (guint i = 0; i < loader->tables->len; i++) {
        const MhTableLoad *table = loader->tables->pdata[i];
        const char *database = table->table->database;
        joins_others |= !mh_loader_creates(loader, mh_loader_incoming(loader, MH_OBJECT_DATABASE, database, database));
        find_outgoing(table, loader->links);
    }
    if (joins_others && !find_incoming(loader, loader->links, error))
        return FALSE;
    g_autoptr(MhInspector) inspector = mh_inspector_new(loader->server);
    for (guint i = 0; i < loader->links->len; i++)
        if (!check_link(loader, inspector, loader->links->pdata[i], error))
            return FALSE;
    return TRUE;
}
