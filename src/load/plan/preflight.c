/* Makes a plan, in three stages. Between them a real load takes its locks, and ends the sessions of earlier ones. */
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/server/connection/errors.h"
#include "myhaul/server/replication/errant.h"
#include "myhaul/server/schema/listing.h"
#include "steps.h"

static gboolean
prepare_session(MhLoadPlan *self, MhConn *conn, gboolean is_first, GError **error)
{
    const MhServer *server = self->server;
    g_autoptr(GError) failure = NULL;
    if (self->options->skip_binlog && mh_server_variable_is_on(server, "log_bin"))
        mh_conn_run(conn, &failure, "SET sql_log_bin = 0");
    if (failure != NULL && !mh_error_is_refusal(failure))
        return mh_propagate(&failure, error);
    if (failure != NULL && is_first)
        mh_plan_obstruct(self, "cannot honour --skip-binlog: %s", failure->message);
    if (self->catalog->origin.in_local_time && !mh_conn_keep_time_zone(conn, error))
        return FALSE;
    /* The source may hold rows that break its own CHECKs. */
    gboolean has_definitions = self->journal_database != NULL && self->journal_database->definition != NULL;
    if (has_definitions && mh_server_variable(server, "check_constraint_checks") != NULL &&
        !mh_conn_run(conn, error, "SET check_constraint_checks = 0"))
        return FALSE;
    return mh_conn_prepare_for_indexes(conn, self->run->threads, error);
}

GPtrArray *
mh_preflight_connect(MhLoadPlan *self, GError **error)
{
    mh_identify_load(self);
    guint workers = self->run->threads;
    /* A real load opens one more for its locks. */
    guint count = self->is_dry ? workers + 1 : workers;
    g_autoptr(GPtrArray) connections = mh_conn_open_many(self->server, MH_SESSION_WRITE, count, NULL, error);
    for (guint i = 0; connections != NULL && i < workers; i++)
        if (!prepare_session(self, connections->pdata[i], i == 0, error))
            return NULL;
    return g_steal_pointer(&connections);
}

/* An object that is both read and written, or NULL. */
static const MhObject *
find_overlap(const MhLoadPlan *self)
{
    for (guint i = 0; i < self->catalog->objects->len; i++) {
        const MhObject *read = mh_object_as_dumped(self->catalog->objects->pdata[i]);
        if (read->kind != MH_OBJECT_DATABASE && mh_plan_incoming(self, read->kind, read->database, read->name) != NULL)
            return read;
    }
    return NULL;
}

static gboolean
replicates_to_source(const MhLoadPlan *self)
{
    const GPtrArray *upstreams = self->catalog->origin.upstreams;
    for (guint i = 0; upstreams != NULL && i < upstreams->len && !self->options->skip_binlog; i++) {
        const MhUpstream *upstream = upstreams->pdata[i];
        if (upstream->server_id == mh_server_variable_number(self->server, "server_id") &&
            g_strcmp0(upstream->server_uuid, mh_server_variable(self->server, "server_uuid")) == 0)
            return mh_server_variable_is_on(self->server, "log_bin");
    }
    return FALSE;
}

/* A dump that is still being read from the target must be neither overwritten nor waited for. */
gboolean
mh_preflight_source(const MhLoadPlan *self, MhConn *conn, GError **error)
{
    const MhOrigin *origin = &self->catalog->origin;
    const MhObject *overlap = self->state->input.is_live ? find_overlap(self) : NULL;
    if (overlap != NULL && replicates_to_source(self))
        return mh_fail(error, MH_ERROR_USAGE,
                       "the source is a replica of the target, so the load would overwrite %s while it is read. Go "
                       "through a stored dump. Nothing was changed",
                       overlap->label);
    gboolean is_here = self->state->input.is_own_source;
    if (!is_here && origin->witness != NULL && !mh_conn_sees_tag(conn, origin->witness, &is_here, error))
        return FALSE;
    if (!is_here)
        return TRUE;
    if (overlap != NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "the target is the source itself, and %s would be copied onto itself. Name another server, "
                       "or use --rename. Nothing was changed",
                       overlap->label);
    if (self->catalog->accounts != NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "the target is the source itself, and has its accounts. Leave out --users");
    return !origin->blocks_ddl ||
           mh_fail(error, MH_ERROR_USAGE,
                   "the target is the source itself, where the dump's lock keeps the load from creating tables. Use "
                   "'myhaul copy', or dump with --lock ftwrl. Nothing was changed");
}

GPtrArray *
mh_preflight_journals(const MhLoadPlan *self, MhConn *conn, GError **error)
{
    return self->journal_database != NULL ? mh_journal_read_all(conn, error) : g_ptr_array_new();
}

gboolean
mh_preflight_earlier_loads(MhLoadPlan *self, MhConn *conn, GPtrArray *journals, GError **error)
{
    self->is_complete = self->state->result.is_complete;
    return self->journal_database == NULL || mh_find_earlier_loads(self, conn, journals, error);
}

static gboolean
read_target(MhLoadPlan *self, GError **error)
{
    MhConn *conn = self->conn;
    self->existing = mh_inspect_existing(conn, self->catalog->objects, error);
    self->grants = self->existing != NULL ? mh_grants_read(conn, NULL, NULL, error) : NULL;
    if (self->grants == NULL)
        return FALSE;
    g_autoptr(GError) failure = NULL;
    self->accounts = mh_accounts_existing(conn, &failure);
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}

static gboolean
check_not_replica(MhLoadPlan *self, GError **error)
{
    char *obstacle = NULL;
    if (!self->options->skip_binlog && !mh_errant_find_obstacle(self->conn, self->run->log, &obstacle, error))
        return FALSE;
    if (obstacle != NULL)
        g_ptr_array_add(self->obstacles, obstacle);
    return TRUE;
}

typedef gboolean (*Step)(MhLoadPlan *plan, GError **error);

/* Each may use what those before it have found. Obstacles are reported in this order. */
static const Step steps[] = {
    read_target,
    check_not_replica,
    mh_check_direct,
    mh_overlook_stand_ins,
    mh_find_other_tables,
    mh_plan_actions,
    mh_check_dependencies,
    mh_check_reference_systems,
    mh_plan_read_only,
    mh_report_actions,
    mh_plan_staging,
    mh_plan_accounts,
    mh_plan_tables,
    mh_plan_triggers,
    mh_plan_foreign_keys,
    mh_check_settings,
    mh_check_cluster,
    mh_plan_sequences,
    mh_check_target,
    mh_check_staging,
    mh_check_privileges,
    mh_plan_journal,
    mh_plan_routine_grants,
    mh_suggest_direct,
    NULL,
};
/* A guest's tables have stood on the target already, and how they fit the rest is its host's concern. */
static const Step guest_steps[] = {
    read_target,    mh_check_direct, mh_find_other_tables,   mh_plan_actions,
    mh_plan_tables, mh_plan_journal, mh_plan_routine_grants, NULL,
};

gboolean
mh_preflight_target(MhLoadPlan *self, MhConn *conn, GError **error)
{
    self->conn = conn;
    self->inspector = mh_inspector_new(self->server);
    gboolean is_planned = TRUE;
    for (const Step *step = self->state->input.host != NULL ? guest_steps : steps; *step != NULL && is_planned; step++)
        is_planned = (*step)(self, error);
    g_clear_pointer(&self->inspector, mh_inspector_free);
    self->conn = NULL;
    return is_planned;
}

MhLoadPlan *
mh_load_plan_new(MhServer *server, MhCatalog *catalog, const MhLoadOptions *options, const MhLoadState *state,
                 const MhRun *run, GError **error)
{
    g_autoptr(MhLoadPlan) self = mh_plan_new(server, catalog, options, state, run);
    self->is_dry = TRUE;
    g_autoptr(GPtrArray) connections = mh_preflight_connect(self, error);
    if (connections == NULL || !mh_preflight_source(self, connections->pdata[0], error))
        return NULL;
    g_autoptr(GPtrArray) journals = mh_preflight_journals(self, connections->pdata[0], error);
    if (journals == NULL || !mh_preflight_earlier_loads(self, connections->pdata[0], journals, error))
        return NULL;
    if (!self->is_complete && !mh_preflight_target(self, connections->pdata[0], error))
        return NULL;
    for (guint i = 0; i < self->extra_objects->len; i++)
        mh_log(run->log, MH_LOG_WARNING, "--drop-database would drop %s, which the dump does not have",
               ((const MhObject *)self->extra_objects->pdata[i])->label);
    return g_steal_pointer(&self);
}

MhLoadSummary
mh_load_plan_summary(const MhLoadPlan *self)
{
    return (MhLoadSummary){ .obstacles = self->obstacles,
                            .resumes = self->resumes,
                            .flawed_objects = self->flawed_objects };
}

char *
mh_load_plan_describe_method(const MhLoadPlan *self, const MhObject *object)
{
    const MhTablePlan *table = g_hash_table_lookup(self->by_object, object);
    return table != NULL && self->options->direct ? mh_direct_describe(table, NULL) : NULL;
}
