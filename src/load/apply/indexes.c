#include "myhaul/load/apply/indexes.h"

#include "myhaul/model/working_names.h"
#include "myhaul/server/connection/errors.h"
#include "myhaul/sql/quote.h"

#define UNIQUE_CHECK_TABLE MH_JOURNAL_PREFIX "unique_check"
/* A script may have set these otherwise. Its rows are in, and only the unique keys are yet to judge them. */
#define ONLY_UNIQUE_CHECKS "SET STATEMENT unique_checks = 1, foreign_key_checks = 0, check_constraint_checks = 0"
#define FEWEST_BUILDS_AT_ONCE 4

/* Each sorts in the server's temporary directory. They are less than half of a load's work, so half of its threads keep
 * up with them. */
guint
mh_index_builds_at_once(guint threads)
{
    return MAX(threads / 2, FEWEST_BUILDS_AT_ONCE);
}

static gboolean
alter(const MhRun *run, MhConn *conn, const char *verb, const MhObject *table, const GString *clauses,
      const char *suffix, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "%s TABLE %O ", verb, table);
    g_string_append(g_string_append_len(statement, clauses->str, (gssize)clauses->len), suffix);
    return mh_run_ddl(run, conn, statement, error);
}

/* Which of these a server reports depends on its version, and on the stage of the build. */
static gboolean
lacks_room(const GError *error)
{
    return error->domain == MH_SERVER_ERROR &&
           (error->code == MH_ER_TEMPORARY_FILE_WRITE || error->code == MH_ER_FILE_WRITE ||
            error->code == MH_ER_DISK_FULL || error->code == MH_ER_TABLE_FULL ||
            error->code == MH_ER_ENGINE_ERROR_NUMBER || error->code == MH_ER_ENGINE_ERROR_TEXT);
}

static const char *
sort_directory(const MhServer *server)
{
    const char *own = mh_server_variable(server, "innodb_tmpdir");
    const char *directory = own != NULL && *own != '\0' ? own : mh_server_variable(server, "tmpdir");
    return directory != NULL ? directory : "tmpdir";
}

/* A temporary table lies in the data directory, and its indexes are filled row by row. */
static gboolean
check_unique(MhConn *conn, const MhObject *table, const GString *check, GError **error)
{
    g_autoptr(GString) statement =
        g_string_new(ONLY_UNIQUE_CHECKS " FOR CREATE TEMPORARY TABLE " UNIQUE_CHECK_TABLE " ");
    mh_sql_append(g_string_append_len(statement, check->str, (gssize)check->len), " FROM %O", table);
    if (!mh_conn_run_text(conn, statement, error))
        return FALSE;
    return mh_conn_run(conn, error, "DROP TEMPORARY TABLE " UNIQUE_CHECK_TABLE);
}

/* A copy computes stored generated columns again, and the other nodes of a Galera cluster do so in their own time zone,
 * unless the statement names one. */
static gboolean
copy_on_mariadb(const MhRun *run, MhConn *conn, const char *verb, const MhObject *table, const GString *clauses,
                GError **error)
{
    g_autofree char *zone = mh_conn_query_text(conn, error, "SELECT CAST(@@time_zone AS BINARY) LIMIT 1");
    if (zone == NULL)
        return FALSE;
    g_autofree char *opening = mh_sql(ONLY_UNIQUE_CHECKS ", time_zone = %S FOR %s", zone, verb);
    return alter(run, conn, opening, table, clauses, ", ALGORITHM=COPY", error);
}

/* With innodb_alter_copy_bulk, which no session can turn off, MariaDB sorts even while it copies, except for ALTER
 * IGNORE. That would drop a row which a unique key refuses, so the keys are tried beforehand. */
static gboolean
copy_without_bulk(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps,
                  const GString *clauses, GError **error)
{
    if (steps->unique_check != NULL && !check_unique(conn, table, steps->unique_check, error))
        return FALSE;
    g_autofree char *before = mh_conn_query_text(conn, error, "SELECT COUNT(*) FROM %O LIMIT 1", table);
    if (before == NULL)
        return FALSE;
    if (!copy_on_mariadb(run, conn, "ALTER IGNORE", table, clauses, error))
        return FALSE;
    g_autofree char *after = mh_conn_query_text(conn, error, "SELECT COUNT(*) FROM %O LIMIT 1", table);
    if (after == NULL)
        return FALSE;
    return strcmp(before, after) == 0 ||
           mh_fail(error, MH_ERROR_FAILED,
                   "it had %s rows before the server copied it, and has %s now. Load it anew, without --resume", before,
                   after);
}

/* Builds the indexes from the clause `first` on in one go, since each copy costs as much as loading the table. */
static gboolean
build_by_copy(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps, guint first,
              GError **error)
{
    g_autoptr(GString) clauses = g_string_new(NULL);
    for (guint i = first; i < steps->index_clauses->len; i++) {
        const GString *clause = steps->index_clauses->pdata[i];
        g_string_append_len(g_string_append(clauses, i > first ? ", " : ""), clause->str, (gssize)clause->len);
    }
    if (mh_server_variable_is_on(mh_conn_server(conn), "innodb_alter_copy_bulk"))
        return copy_without_bulk(run, conn, table, steps, clauses, error);
    if (mh_server_is_mariadb(mh_conn_server(conn)))
        return copy_on_mariadb(run, conn, "ALTER", table, clauses, error);
    return alter(run, conn, "ALTER", table, clauses, ", ALGORITHM=COPY", error);
}

static gboolean
build_without_sorting(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps, guint first,
                      const GError *cause, GError **error)
{
    const char *directory = sort_directory(mh_conn_server(conn));
    mh_log(
        run->log, MH_LOG_WARNING,
        "%s: the server could not sort its indexes in %s (%s). It now copies the table to build them, which is slower. "
        "A larger tmpdir or innodb_tmpdir avoids that",
        table->label, directory, cause->message);
    g_autoptr(GError) failure = NULL;
    if (build_by_copy(run, conn, table, steps, first, &failure))
        return TRUE;
    if (lacks_room(failure) || mh_error_is_denial(failure))
        mh_fail_hint(&failure,
                     "The server has too little room in %s to sort the indexes, and could not copy the table instead. "
                     "Make room there, or set innodb_tmpdir to a larger directory",
                     directory);
    return mh_propagate(&failure, error);
}

gboolean
mh_build_indexes(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps,
                 atomic_ullong *commits, GError **error)
{
    gboolean is_copied = FALSE;
    for (guint i = 0; i < steps->index_clauses->len && !is_copied; i++) {
        g_autoptr(GError) failure = NULL;
        if (!alter(run, conn, "ALTER", table, steps->index_clauses->pdata[i], "", &failure)) {
            if (!lacks_room(failure))
                return mh_propagate(&failure, error);
            if (!build_without_sorting(run, conn, table, steps, i, failure, error))
                return FALSE;
            is_copied = TRUE;
        }
        if (commits != NULL)
            atomic_fetch_add(commits, 1);
    }
    return TRUE;
}

gboolean
mh_add_foreign_keys(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps, GError **error)
{
    return alter(run, conn, "ALTER", table, steps->foreign_keys, ", ALGORITHM=INPLACE", error);
}

gboolean
mh_analyze_table(MhConn *conn, const MhObject *table, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_conn_run(conn, &failure, "ANALYZE TABLE %O", table))
        return TRUE;
    return mh_error_is_denial(failure) || mh_propagate(&failure, error);
}
