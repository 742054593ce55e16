/* What stops a load before it has changed anything. */
#include "loader.h"
#include "myhaul/inspect.h"

#define SHOWN_OBJECTS 5

static gboolean
check_row_size(const MhLoader *loader, const MhObject *table, GError **error)
{
    guint64 limit = mh_server_variable_number(loader->server, "max_allowed_packet");
    return table->largest_row <= limit ||
           mh_fail(error, MH_ERROR_USAGE,
                   "%s has a row of %" G_GUINT64_FORMAT
                   " bytes, but the target's max_allowed_packet is %" G_GUINT64_FORMAT
                   ". Raise it with SET GLOBAL max_allowed_packet = 1073741824. Nothing was changed",
                   table->label, table->largest_row, limit);
}

static gboolean
check_fillable(const MhLoader *loader, MhConn *conn, const MhObject *table, GError **error)
{
    if (loader->options->drop_table)
        return mh_fail(error, MH_ERROR_USAGE, "--drop-table needs the definitions, and this load has only rows");
    const MhObject *target = mh_loader_existing(loader, table);
    if (target == NULL || target->kind != MH_OBJECT_TABLE)
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s does not exist, and this load has only rows. Create the tables first. Nothing was changed",
                       table->label);
    g_autofree char *row = mh_conn_query_text(conn, error, "SELECT 1 FROM %O LIMIT 1", table);
    if (row == NULL)
        return mh_fail_while(error, "cannot read %s", table->label);
    return *row == '\0' ||
           mh_fail(error, MH_ERROR_USAGE, "%s already holds rows. Empty it first. Nothing was changed", table->label);
}

static gboolean
check_stays_quiet(MhConn *conn, const MhObject *trigger, const MhObject *table, GError **error)
{
    gboolean fires = FALSE;
    if (!mh_inspect_fires_on_insert(conn, trigger, &fires, error))
        return FALSE;
    return !fires || mh_fail(error, MH_ERROR_USAGE,
                             "%s would fire on the rows loaded into %s. Create the triggers after the rows are in "
                             "(--no-data --skip-triggers leaves them out). Nothing was changed",
                             trigger->label, table->label);
}

/* `incoming` maps mh_inspect_key() to the objects of this load. */
static gboolean
check_trigger(const MhLoader *loader, MhConn *conn, GHashTable *incoming, const char *key, const MhObject *trigger,
              GError **error)
{
    g_autofree char *table_key = mh_inspect_key(loader->server, MH_OBJECT_TABLE, trigger->database, trigger->table);
    const MhObject *table = g_hash_table_lookup(incoming, table_key);
    if (table != NULL && table->definition == NULL && table->rows > 0)
        return check_stays_quiet(conn, trigger, table, error);
    if (table != NULL && table->definition != NULL && !g_hash_table_contains(incoming, key))
        mh_log(loader->run->log, MH_LOG_WARNING, "%s goes with its table, and this load does not bring it back",
               trigger->label);
    if (table == NULL && g_hash_table_contains(incoming, key))
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s already exists, on table %s, which is not part of this load. Nothing was changed",
                       trigger->label, trigger->table);
    return TRUE;
}

static gboolean
check_triggers(const MhLoader *loader, MhConn *conn, GHashTable *incoming, GError **error)
{
    GHashTableIter existing;
    gpointer key = NULL;
    gpointer object = NULL;
    g_hash_table_iter_init(&existing, loader->existing);
    while (g_hash_table_iter_next(&existing, &key, &object))
        if (((MhObject *)object)->kind == MH_OBJECT_TRIGGER &&
            !check_trigger(loader, conn, incoming, key, object, error))
            return FALSE;
    return TRUE;
}

static gboolean
check_nothing_exists(const MhLoader *loader, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        const MhObject *existing = mh_loader_existing(loader, object);
        if (existing != NULL && object->definition != NULL && object->kind != MH_OBJECT_DATABASE &&
            count++ < SHOWN_OBJECTS)
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", existing->label);
    }
    if (count > SHOWN_OBJECTS)
        g_string_append_printf(names, " and %u more", count - SHOWN_OBJECTS);
    return count == 0 ||
           mh_fail(error, MH_ERROR_USAGE,
                   "%s already exist%s on %s. Use --drop-table to replace %s. "
                   "Nothing was changed",
                   names->str, count == 1 ? "s" : "", mh_server_address(loader->server), count == 1 ? "it" : "them");
}

gboolean
mh_preflight(MhLoader *loader, MhConn *conn, GError **error)
{
    g_autoptr(GHashTable) incoming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        MhObject *object = loader->catalog->objects->pdata[i];
        if (!g_hash_table_insert(incoming, mh_inspect_key(loader->server, object->kind, object->database, object->name),
                                 object))
            return mh_fail(error, MH_ERROR_USAGE,
                           "the name of %s differs from another only in case, which the target ignores. Leave one "
                           "out with -O. Nothing was changed",
                           object->label);
        if (object->has_rows && !check_row_size(loader, object, error))
            return FALSE;
        if (object->has_rows && object->definition == NULL && !check_fillable(loader, conn, object, error))
            return FALSE;
        if (object->row_start != NULL && object->rows > 0 &&
            mh_server_variable(loader->server, "system_versioning_insert_history") == NULL)
            return mh_fail(error, MH_ERROR_USAGE,
                           "%s has a history, which needs MariaDB 10.11 or later. Nothing was changed", object->label);
    }
    return (loader->options->drop_table || check_nothing_exists(loader, error)) &&
           check_triggers(loader, conn, incoming, error);
}
