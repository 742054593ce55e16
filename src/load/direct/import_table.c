/* A table is imported under a name that no client uses, and gets its own when it is complete and durable. Until then a
 * client's write could be lost: with the empty tablespace, with a table that fails its checks, or in a crash. */
#include "carriers.h"
#include "direct.h"
#include "load/data_directory.h"
#include "load/plan/steps.h"
#include "load/tablespace_files.h"
#include "myhaul/server/checkpoint.h"
#include "myhaul/sql/quote.h"

gboolean
mh_import_table_create(MhTableLoad *load, MhConn *conn, GError **error)
{
    g_autoptr(MhTableDef) definition = mh_table_plan_parse_stored(load->plan);
    const MhObject *staged = load->plan->import_name;
    MhSpan body = { definition->head.end, definition->tail.end };
    if (load->steps != NULL) {
        const GString *create = load->steps->create;
        body = (MhSpan){ create->str + (definition->head.end - definition->head.start), create->str + create->len };
    }
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "CREATE TABLE %O (", staged);
    g_string_append_len(statement, body.start, body.end - body.start);
    if (!mh_attempt_create(load->attempt, conn, staged, statement, error))
        return mh_fail_while(error, "cannot create %s", staged->label);
    load->awaits_name = TRUE;
    return TRUE;
}

static gboolean
forget_import(const MhTablePlan *table, MhConn *conn, GError **error)
{
    const MhLoadPlan *plan = table->plan;
    if (!mh_journal_forget(plan->journal, conn, MH_STEP_ROWS, table->key, error))
        return FALSE;
    return mh_journal_forget(plan->journal, conn, MH_STEP_IMPORT, table->key, error);
}

gboolean
mh_import_table_drop(MhTableLoad *load, const char *stem, MhConn *conn, GError **error)
{
    if (load->awaits_name &&
        !mh_attempt_run_ddl(load->attempt, conn, error, "DROP TABLE IF EXISTS %O", load->plan->import_name))
        return FALSE;
    load->awaits_name = FALSE;
    if (stem == NULL)
        return TRUE;
    if (!mh_table_files_remove(conn, load->plan->import_name, stem, error))
        return FALSE;
    return forget_import(load->plan, conn, error);
}

void
mh_import_table_discard(const MhLoadAttempt *attempt, const MhObject *table, const char *stem)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhConn) conn = mh_attempt_connect_for_cleanup(attempt, &failure);
    if (conn != NULL && mh_conn_run(conn, &failure, "DROP TABLE IF EXISTS %O", table))
        mh_table_files_remove(conn, table, stem, &failure);
    if (failure != NULL)
        mh_log(attempt->run->log, MH_LOG_WARNING, "the files of %s stay in the data directory until the next load: %s",
               table->label, failure->message);
}

gboolean
mh_import_drop_unnamed(const MhLoadAttempt *attempt, MhConn *conn, GError **error)
{
    MH_FOREACH (const MhTablePlan, table, attempt->plan->tables) {
        if (table->import_name != NULL && !mh_conn_run(conn, error, "DROP TABLE IF EXISTS %O", table->import_name))
            return FALSE;
        if (table->is_direct && table->definition->partitioned && !mh_carriers_drop(table->import_name, conn, error))
            return FALSE;
    }
    return TRUE;
}

/* From another host the files cannot be reached. The server then says so if they are in its way. */
static gboolean
remove_leftover_files(MhConn *conn, const MhObject *table, const MhEntry *import, GError **error)
{
    g_autofree char *directory = mh_data_directory_find(conn, NULL);
    if (directory == NULL)
        return TRUE;
    if (!mh_carriers_remove_files(table, import->note, (guint)MIN(import->amount, MH_MOST_PARTITIONS), conn, error))
        return FALSE;
    return mh_table_files_remove(conn, table, import->note, error);
}

gboolean
mh_import_remove_leftovers(MhLoadAttempt *attempt, GError **error)
{
    MH_FOREACH (const MhTablePlan, table, attempt->plan->tables) {
        if (table->import_name == NULL || table->is_created || attempt->plan->has_all_tables)
            continue;
        gboolean exists = mh_plan_existing(attempt->plan, table->import_name) != NULL;
        if (exists) {
            mh_log(attempt->run->log, MH_LOG_INFO, "the import of %s did not finish, so it starts over",
                   table->table->label);
            if (!mh_attempt_drop(attempt, table->import_name, error))
                return FALSE;
        }
        const MhEntry *import = mh_plan_recall(attempt->plan, MH_STEP_IMPORT, table->key);
        if ((exists || import != NULL) && !mh_carriers_drop(table->import_name, attempt->conn, error))
            return FALSE;
        if (import == NULL || import->note == NULL)
            continue;
        if (!remove_leftover_files(attempt->conn, table->import_name, import, error))
            return FALSE;
        if (attempt->plan->resumes && !forget_import(table, attempt->conn, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_import_abandon(const MhJournal *journal, const MhObject *table, MhConn *conn, GError **error)
{
    g_autoptr(MhObject) import_name = mh_import_name_new(table->database, table->name);
    if (!mh_conn_run(conn, error, "DROP TABLE IF EXISTS %O", import_name))
        return FALSE;
    g_autofree char *key = mh_journal_subject(table);
    const MhEntry *import = mh_journal_find(journal, MH_STEP_IMPORT, key, NULL);
    if (!mh_carriers_drop(import_name, conn, error))
        return FALSE;
    return import == NULL || import->note == NULL || remove_leftover_files(conn, import_name, import, error);
}

/* When MariaDB recovers, it takes a tablespace that was discarded since its last checkpoint for gone, and drops all
 * changes to the one that was imported in its place. So this comes before anything in such a table is changed. */
static gboolean
make_durable(const MhLoadAttempt *attempt, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    /* The connection for collation weights makes room for the checkpoint's. */
    if (plan->collations != NULL)
        mh_collations_disconnect(plan->collations);
    gboolean has_imports = FALSE;
    for (guint i = 0; i < attempt->tables->len; i++)
        has_imports |= ((const MhTableLoad *)attempt->tables->pdata[i])->awaits_name;
    return !has_imports || !mh_server_is_mariadb(plan->server) || mh_checkpoint(plan->server, attempt->run, error);
}

static gboolean
finish_import(gpointer data, guint worker, GError **error)
{
    const MhTableLoad *load = data;
    MhConn *conn = load->attempt->connections->pdata[worker];
    if (load->awaits_name && load->plan->is_created && !mh_direct_check_table(load, conn, error))
        return mh_fail_while(error, "%s, which an earlier run has imported", load->table->label);
    if (load->awaits_name && !mh_direct_restore_counter(load, conn, error))
        return mh_fail_while(error, "cannot restore the AUTO_INCREMENT of %s", load->table->label);
    return mh_table_finish(data, worker, error);
}

static gboolean
awaits_checkpoint(const MhTableLoad *load)
{
    return load->is_imported && mh_server_is_mariadb(load->attempt->plan->server);
}

gboolean
mh_import_finish_table(gpointer data, guint worker, GError **error)
{
    return awaits_checkpoint(data) || finish_import(data, worker, error);
}

static gboolean
name_table(gpointer data, guint worker, GError **error)
{
    MhTableLoad *load = data;
    MhLoadAttempt *attempt = load->attempt;
    if (!mh_attempt_run_ddl(attempt, attempt->connections->pdata[worker], error, "RENAME TABLE %O TO %O",
                            load->plan->import_name, load->plan->stored))
        return mh_fail_while(error, "cannot give the imported %s its name", load->table->label);
    load->awaits_name = FALSE;
    atomic_fetch_add(&attempt->commits, 1);
    return TRUE;
}

/* A rename also locks the tables whose foreign keys name the new name. Imported ones have none yet. */
static gboolean
may_have_children(const MhLoadAttempt *attempt)
{
    /* A guest does not look at its host's other tables. */
    gboolean found = attempt->plan->state->input.host != NULL || attempt->plan->foreign_keys->len > 0;
    MH_FOREACH (const MhTableLoad, load, attempt->tables)
        found |= !load->awaits_name && load->plan->has_foreign_keys;
    return found;
}

static gboolean
finish_after_checkpoint(MhLoadAttempt *attempt, GError **error)
{
    if (!make_durable(attempt, error))
        return mh_fail_while(error, "cannot make the imported tables safe from a crash");
    MH_FOREACH (MhTableLoad, load, attempt->tables) {
        gboolean builds_indexes = load->steps != NULL && load->steps->index_clauses->len > 0;
        if (awaits_checkpoint(load))
            mh_jobs_run(attempt->jobs, "finish import", finish_import, load, NULL, load->plan->index_cost,
                        builds_indexes ? attempt->index_gate : NULL);
    }
    return mh_jobs_wait(attempt->jobs, error);
}

gboolean
mh_import_publish(MhLoadAttempt *attempt, GError **error)
{
    if (!finish_after_checkpoint(attempt, error))
        return FALSE;
    MhGate *gate = may_have_children(attempt) ? mh_jobs_new_gate(attempt->jobs, 1) : NULL;
    MH_FOREACH (MhTableLoad, load, attempt->tables)
        if (load->awaits_name)
            mh_jobs_run(attempt->jobs, "name table", name_table, load, NULL, 0, gate);
    return mh_jobs_wait(attempt->jobs, error);
}
