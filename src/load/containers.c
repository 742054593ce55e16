/* Clears the way for the tables, and creates what they need first. */
#include "loader.h"

gboolean
mh_drop_existing(const MhLoader *loader, MhConn *conn, GError **error)
{
    /* Backwards, so that each goes before what it depends on. Triggers go with their tables. */
    for (guint i = loader->catalog->objects->len; i > 0 && loader->options->drop_table; i--) {
        const MhObject *existing = mh_loader_existing(loader, loader->catalog->objects->pdata[i - 1]);
        if (existing == NULL || existing->kind == MH_OBJECT_DATABASE || existing->kind == MH_OBJECT_TRIGGER)
            continue;
        gboolean is_package = existing->kind == MH_OBJECT_PACKAGE || existing->kind == MH_OBJECT_PACKAGE_BODY;
        g_autoptr(GString) statement = g_string_new(NULL);
        mh_sql_append(statement, "DROP %s IF EXISTS %O", mh_object_kind_names[existing->kind], existing);
        if ((is_package && !mh_conn_run(conn, error, "SET sql_mode = ORACLE")) ||
            !mh_run_ddl(loader, conn, statement, error) ||
            (is_package && !mh_conn_run(conn, error, "SET sql_mode = '" MH_SQL_MODE "'")))
            return mh_fail_while(error, "cannot drop %s", existing->label);
    }
    return TRUE;
}

static gboolean
create_database(const MhLoader *loader, MhConn *conn, const MhObject *database, GError **error)
{
    if (mh_loader_existing(loader, database) == NULL)
        return mh_run_ddl(loader, conn, database->definition, error);

    g_autofree char *collation = mh_conn_database_collation(conn, database->name, error);
    if (collation == NULL || database->collation == NULL || mh_collation_equal(collation, database->collation))
        return collation != NULL;
    if (loader->options->drop_table)
        return mh_conn_run(conn, error, "ALTER DATABASE %O COLLATE %s", database, database->collation);
    mh_log(loader->run->log, MH_LOG_WARNING, "%s exists, and keeps its default collation %s; the dump's is %s",
           database->label, collation, database->collation);
    return TRUE;
}

/* SETVAL cannot express every state, such as that of a sequence that has run out. */
static gboolean
create_sequence(const MhLoader *loader, MhConn *conn, const MhObject *sequence, GError **error)
{
    if (!mh_conn_use(conn, sequence->database, error) || !mh_run_ddl(loader, conn, sequence->definition, error))
        return FALSE;
    g_autofree char *settings = mh_conn_query_text(
        conn, error,
        "SELECT CONCAT_WS(',', minimum_value, maximum_value, start_value, increment, cache_size, cycle_option) FROM %O",
        sequence);
    return settings != NULL &&
           (sequence->next_value == NULL || mh_conn_run(conn, error, "INSERT INTO %O VALUES (%s, %s, %s)", sequence,
                                                        sequence->next_value, settings, sequence->cycles));
}

gboolean
mh_create_databases_and_sequences(const MhLoader *loader, MhConn *conn, GError **error)
{
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        if (object->definition != NULL && object->kind <= MH_OBJECT_SEQUENCE &&
            !(object->kind == MH_OBJECT_DATABASE ? create_database : create_sequence)(loader, conn, object, error))
            return mh_fail_while(error, "cannot create %s", object->label);
    }
    return TRUE;
}
