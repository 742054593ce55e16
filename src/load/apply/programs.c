/* Creates one stored program or view in the session, and under the database's collation, that it first had. */
#include "myhaul/server/connection/errors.h"
#include "myhaul/sql/definition.h"
#include "steps.h"

/* Before MySQL 8, and in MariaDB, routines and events are rows of the database mysql. */
static gboolean
may_have_come_as_row(const MhLoadAttempt *attempt, const MhObject *object)
{
    const char *table = object->kind == MH_OBJECT_EVENT ? "event" : "proc";
    return object->kind != MH_OBJECT_VIEW && object->kind != MH_OBJECT_TRIGGER &&
           mh_plan_incoming(attempt->plan, MH_OBJECT_TABLE, "mysql", table) != NULL;
}

static gboolean
create_in_session(MhLoadAttempt *attempt, const MhObject *object, GError **error)
{
    MhConn *conn = attempt->conn;
    g_autoptr(GError) failure = NULL;
    if (may_have_come_as_row(attempt, object) && !mh_attempt_drop(attempt, attempt->conn, object, error))
        return FALSE;
    if (mh_conn_set_context(conn, object, &failure))
        mh_run_ddl(attempt->run, conn, object->definition, &failure);
    atomic_fetch_add(&attempt->commits, failure == NULL);
    mh_conn_set_context(conn, NULL, failure == NULL ? &failure : NULL);
    return mh_propagate(&failure, error);
}

static gboolean
set_collation(MhConn *conn, const char *database, const char *collation, GError **error)
{
    return mh_conn_run(conn, error, "ALTER DATABASE %N COLLATE %N", database, collation);
}

static void
restore_collation_anyhow(const MhLoadAttempt *attempt, const char *database, const char *collation)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhConn) conn = mh_attempt_connect_for_cleanup(attempt, &failure);
    if (conn == NULL || !set_collation(conn, database, collation, &failure))
        mh_log(attempt->run->log, MH_LOG_WARNING, "database %s may not have its collation %s back: %s", database,
               collation, failure->message);
}

gboolean
mh_restore_collations(const MhLoadAttempt *attempt, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    MH_FOREACH (const MhObject, database, plan->databases) {
        for (guint k = 0; k <= plan->abandoned->len; k++) {
            const MhJournal *journal = k < plan->abandoned->len ? plan->abandoned->pdata[k] : plan->journal;
            const MhEntry *entry = mh_journal_find(journal, MH_STEP_COLLATION, database->name, NULL);
            if (entry == NULL || entry->note == NULL || mh_plan_existing(plan, database) == NULL)
                continue;
            if (!set_collation(attempt->conn, database->name, entry->note, error))
                return FALSE;
            if (!mh_journal_forget(journal, attempt->conn, MH_STEP_COLLATION, database->name, error))
                return FALSE;
        }
    }
    return TRUE;
}

/* A program takes its database's collation at its creation, and there is no other way to give it one. */
gboolean
mh_create_program(MhLoadAttempt *attempt, const MhObject *object, GError **error)
{
    MhConn *conn = attempt->conn;
    g_autofree char *present = mh_conn_database_collation(conn, object->database, error);
    if (present == NULL)
        return FALSE;
    if (object->database_collation == NULL || mh_collation_equal(present, object->database_collation))
        return create_in_session(attempt, object, error);

    const MhEntry entry = { .step = MH_STEP_COLLATION, .subject = object->database, .note = present };
    if (!mh_journal_add(attempt->plan->journal, conn, &entry, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    gboolean was_switched = set_collation(conn, object->database, object->database_collation, &failure);
    if (was_switched)
        create_in_session(attempt, object, &failure);
    GError **first = failure == NULL ? &failure : NULL;
    if ((was_switched || !mh_error_is_refusal(failure)) && !set_collation(conn, object->database, present, first))
        restore_collation_anyhow(attempt, object->database, present);
    else
        mh_journal_forget(attempt->plan->journal, conn, MH_STEP_COLLATION, object->database, first);
    return mh_propagate(&failure, error);
}
