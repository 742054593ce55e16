/* Drops and empties what is in the way, and creates what the tables need first. */
#include "load/plan/steps.h"
#include "myhaul/server/schema/reference_systems.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/definition/creation.h"
#include "myhaul/sql/definition/head.h"
#include "myhaul/sql/definition/spatial.h"
#include "steps.h"

static gboolean
empty_table(const MhLoadAttempt *attempt, const MhObject *table, GError **error)
{
    if (!mh_attempt_run_ddl(attempt, attempt->conn, error, "TRUNCATE TABLE %O", table))
        return mh_fail_while(error, "cannot empty %s", table->label);
    return TRUE;
}

static gboolean
drop_existing(const MhLoadAttempt *attempt, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    /* Backwards, so that each goes before what it depends on. Triggers go with their tables. */
    for (guint i = plan->catalog->objects->len; i > 0; i--) {
        const MhObject *object = plan->catalog->objects->pdata[i - 1];
        const MhObject *existing = mh_plan_existing(plan, object);
        MhLoadAction action = mh_load_plan_action(plan, object);
        /* An earlier attempt has created such a sequence, but may not have set its position. */
        gboolean is_unfinished = action == MH_LOAD_CREATE && object->kind == MH_OBJECT_SEQUENCE;
        if (existing != NULL && (action == MH_LOAD_REPLACE || is_unfinished) &&
            !mh_attempt_drop(attempt, attempt->conn, existing, error))
            return FALSE;
        if (action == MH_LOAD_TRUNCATE && !empty_table(attempt, object, error))
            return FALSE;
    }
    for (guint i = 0; i < plan->extra_objects->len; i++)
        if (!mh_attempt_drop(attempt, attempt->conn, plan->extra_objects->pdata[i], error))
            return FALSE;
    return TRUE;
}

/* Gives a database that exists the dump's collation, default encryption and comment. */
static gboolean
alter_options(const MhLoadAttempt *attempt, const MhObject *database, GError **error)
{
    MhConn *conn = attempt->conn;
    g_autoptr(MhInspector) inspector = mh_inspector_new(attempt->plan->server);
    g_autoptr(MhObject) present = mh_object_new(MH_OBJECT_DATABASE, database->name, database->name);
    if (!mh_inspector_read(inspector, conn, present, error))
        return FALSE;
    g_autofree char *difference = mh_definition_difference(database, present);
    if (difference == NULL)
        return TRUE;
    MhToken name = mh_head_parse(database).name;
    gboolean has_comment = mh_lexer_has_any(mh_head_parse(present).rest, "COMMENT");
    if (!mh_conn_run(conn, error, "ALTER DATABASE %O%s%s", database, has_comment ? " COMMENT ''" : "",
                     name.text + name.length))
        return FALSE;
    return mh_conn_run(conn, error, "ALTER DATABASE %O COLLATE %s", database, database->collation);
}

static gboolean
create_database(const MhLoadAttempt *attempt, const MhObject *database, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    MhConn *conn = attempt->conn;
    /* The journal's was created with the journal. */
    if (mh_plan_existing(plan, database) == NULL)
        return database == plan->journal_database || mh_run_ddl(attempt->run, conn, database->definition, error);
    if (plan->is_cleared || plan->state->input.only_tables || database->collation == NULL)
        return TRUE;
    if (mh_database_takes_collation(plan, database) && mh_grants_allow(plan->grants, "ALTER", database->name, NULL))
        return alter_options(attempt, database, error);

    g_autofree char *collation = mh_conn_database_collation(conn, database->name, error);
    if (collation == NULL || mh_collation_equal(collation, database->collation))
        return collation != NULL;
    mh_log(attempt->run->log, MH_LOG_WARNING, "%s exists, and keeps its default collation %s; the dump's is %s",
           database->label, collation, database->collation);
    return TRUE;
}

static gboolean
create_sequence(const MhLoadAttempt *attempt, const MhObject *sequence, GError **error)
{
    MhConn *conn = attempt->conn;
    if (!mh_plan_creates(attempt->plan, sequence) ||
        (attempt->plan->is_cleared && mh_plan_existing(attempt->plan, sequence) != NULL))
        return TRUE;
    g_auto(GStrv) statements = mh_sequence_positioning(sequence);
    gboolean done = mh_attempt_create(attempt, conn, sequence, sequence->definition, error);
    for (char **statement = statements; done && *statement != NULL; statement++)
        done = mh_conn_run(conn, error, "%s", *statement);
    return done;
}

static gboolean
create_reference_systems(const MhLoadAttempt *attempt, GError **error)
{
    MhConn *conn = attempt->conn;
    const GPtrArray *systems = attempt->plan->catalog->reference_systems;
    for (guint i = 0; i < systems->len && mh_server_has_reference_systems(attempt->plan->server); i++) {
        const MhReferenceSystem *system = systems->pdata[i];
        MhSystemState state = MH_SYSTEM_PRESENT;
        if (!mh_reference_system_look_up(conn, system, &state, error))
            return FALSE;
        g_autofree char *statement = mh_reference_system_statement(system);
        if (state != MH_SYSTEM_PRESENT && !mh_conn_run(conn, error, "%s", statement))
            return mh_fail_while(error, "cannot create the spatial reference system %u", system->id);
    }
    return TRUE;
}

static gboolean
start_over(const MhLoadAttempt *attempt, const MhTablePlan *table, GError **error)
{
    if (mh_plan_existing(attempt->plan, table->table) == NULL)
        return mh_journal_forget(attempt->plan->journal, attempt->conn, MH_STEP_ROWS, table->key, error);
    if (!table->is_transactional)
        mh_log(attempt->run->log, MH_LOG_INFO, "%s is not transactional, so it starts over", table->table->label);
    if (table->target != NULL)
        return empty_table(attempt, table->table, error);
    return mh_attempt_drop(attempt, attempt->conn, table->table, error);
}

gboolean
mh_prepare_target(MhLoadAttempt *attempt, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    if (!mh_remove_stand_ins(attempt, attempt->conn, error))
        return FALSE;
    if (!create_reference_systems(attempt, error))
        return FALSE;
    attempt->result->triggers_aside = plan->suspended_triggers->len;
    for (guint i = 0; i < plan->suspended_triggers->len; i++)
        if (!mh_attempt_drop(attempt, attempt->conn, plan->suspended_triggers->pdata[i], error))
            return FALSE;
    if (!plan->is_cleared && !drop_existing(attempt, error))
        return FALSE;
    MH_FOREACH (const MhObject, object, plan->catalog->objects)
        if (object->definition != NULL && object->kind <= MH_OBJECT_SEQUENCE &&
            !(object->kind == MH_OBJECT_DATABASE ? create_database : create_sequence)(attempt, object, error))
            return mh_fail_while(error, "cannot create %s", object->label);
    MH_FOREACH (const MhTablePlan, table, plan->tables)
        if (table->starts_over && !start_over(attempt, table, error))
            return FALSE;
    return TRUE;
}
