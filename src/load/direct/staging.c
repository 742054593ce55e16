/* A table is imported under a name that no client uses, and gets its own when it is complete and durable. Until then a
 * client's write could be lost: with the empty tablespace, with a table that fails its checks, or in a crash. */
#include "direct.h"
#include "files.h"
#include "myhaul/server/checkpoint.h"
#include "myhaul/sql/quote.h"

#define NAME_DIGITS 16

MhObject *
mh_staging_table_new(MhObject *table)
{
    /* Any later load of this table has to find it. */
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, table->name, -1);
    g_autofree char *name = g_strdup_printf(MH_JOURNAL_PREFIX "import_%.*s", NAME_DIGITS, hash);
    return mh_object_new_from(table, table->database, name);
}

gboolean
mh_staging_create(MhTableLoad *load, MhConn *conn, GError **error)
{
    const MhTableDef *definition = load->definition;
    g_autoptr(MhObject) staged = mh_staging_table_new(load->table);
    MhSpan body = { definition->head.end, definition->tail.end };
    if (load->steps != NULL) {
        const GString *create = load->steps->create;
        body = (MhSpan){ create->str + (definition->head.end - definition->head.start), create->str + create->len };
    }
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "CREATE TABLE %O (", staged);
    g_string_append_len(statement, body.start, body.end - body.start);
    if (!mh_conn_use(conn, staged->database, error) || !mh_run_ddl(load->loader->run, conn, statement, error))
        return mh_fail_while(error, "cannot create %s", staged->label);
    load->staged = g_steal_pointer(&staged);
    return TRUE;
}

static gboolean
drop(const MhLoader *loader, const MhObject *staged, MhConn *conn, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "DROP TABLE IF EXISTS %O", staged);
    return mh_run_ddl(loader->run, conn, statement, error) || mh_fail_while(error, "cannot drop %s", staged->label);
}

static gboolean
forget_import(const MhTableLoad *load, MhConn *conn, GError **error)
{
    const MhJournal *journal = load->loader->journal;
    return mh_journal_forget(journal, conn, MH_STEP_ROWS, load->key, error) &&
           mh_journal_forget(journal, conn, MH_STEP_IMPORT, load->key, error);
}

gboolean
mh_staging_take_back(MhTableLoad *load, const char *stem, MhConn *conn, GError **error)
{
    g_autoptr(MhObject) staged = g_steal_pointer(&load->staged);
    if (staged == NULL)
        return TRUE;
    if (!drop(load->loader, staged, conn, error))
        return FALSE;
    if (stem == NULL)
        return TRUE;
    return mh_table_files_remove(load->loader->server, staged, stem, error) && forget_import(load, conn, error);
}

gboolean
mh_direct_remove_leftovers(const MhTableLoad *table, GError **error)
{
    const MhLoader *loader = table->loader;
    MhConn *conn = mh_loader_conn(loader);
    g_autoptr(MhObject) staged = mh_staging_table_new(table->table);
    if (mh_loader_existing(loader, staged) != NULL) {
        mh_log(loader->run->log, MH_LOG_INFO, "the import of %s did not finish, so it starts over",
               table->table->label);
        if (!drop(loader, staged, conn, error))
            return FALSE;
    }

    const MhEntry *import = mh_journal_find(loader->journal, MH_STEP_IMPORT, table->key, NULL);
    for (guint i = 0; import == NULL && i < loader->abandoned->len; i++)
        import = mh_journal_find(loader->abandoned->pdata[i], MH_STEP_IMPORT, table->key, NULL);
    if (import == NULL || import->note == NULL)
        return TRUE;
    /* From another host the files cannot be reached. The server then says so if they are in its way. */
    gboolean is_here = mh_data_directory_check(conn, NULL);
    if (is_here && !mh_table_files_remove(loader->server, staged, import->note, error))
        return FALSE;
    return forget_import(table, conn, error);
}

/* When MariaDB recovers, it takes a tablespace that was discarded since its last checkpoint for gone, and drops all
 * changes to the one that was imported in its place. */
gboolean
mh_direct_secure_imports(const MhLoader *loader, GError **error)
{
    gboolean has_imports = FALSE;
    for (guint i = 0; i < loader->tables->len; i++)
        has_imports |= ((const MhTableLoad *)loader->tables->pdata[i])->staged != NULL;
    return !has_imports || !mh_server_is_mariadb(loader->server) || mh_checkpoint(loader->server, loader->run, error) ||
           mh_fail_while(error, "cannot make the imported tables safe from a crash");
}

/* One at a time, since a rename also locks the tables whose foreign keys name the new name. */
gboolean
mh_direct_publish_imports(MhLoader *loader, GError **error)
{
    for (guint i = 0; i < loader->tables->len; i++) {
        MhTableLoad *load = loader->tables->pdata[i];
        if (load->staged == NULL)
            continue;
        g_autoptr(GString) statement = g_string_new(NULL);
        mh_sql_append(statement, "RENAME TABLE %O TO %O", load->staged, load->table);
        if (!mh_run_ddl(loader->run, mh_loader_conn(loader), statement, error))
            return mh_fail_while(error, "cannot give the imported %s its name", load->table->label);
        g_clear_pointer(&load->staged, mh_object_unref);
        atomic_fetch_add(&loader->steps, 1);
    }
    return TRUE;
}
