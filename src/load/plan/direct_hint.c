#include "myhaul/load/plan/direct_hint.h"

#include "load/data_directory.h"
#include "steps.h"

/* Through SQL, less takes only seconds. */
#define LARGE_LOAD ((guint64)256 * 1024 * 1024)
/* Smaller tables are passed over, so that this many are parsed at most. */
#define MOST_JUDGED_TABLES 1000

/* `plan` is a copy that has the collations. The table's own plan stays as it is. */
static gboolean
qualifies(MhLoadPlan *plan, const MhTablePlan *table)
{
    g_autoptr(MhTableDef) definition = mh_table_plan_parse(table);
    MhTablePlan trial = *table;
    trial.plan = plan;
    trial.definition = definition;
    trial.steps = NULL;
    mh_direct_choose(&trial, NULL);
    g_clear_pointer(&trial.steps, mh_table_steps_free);
    g_free(trial.fallback_reason);
    return trial.is_direct;
}

static guint64
count_direct_bytes(const MhLoadPlan *plan, guint64 all_bytes)
{
    MhLoadPlan trial = *plan;
    trial.collations = mh_collations_read(plan->conn, NULL);
    if (trial.collations == NULL)
        return 0;
    guint64 bytes = 0;
    MH_FOREACH (const MhTablePlan, table, plan->tables)
        if (table->table->bytes >= all_bytes / MOST_JUDGED_TABLES && qualifies(&trial, table))
            bytes += table->table->bytes;
    mh_collations_free(trial.collations);
    return bytes;
}

/* NULL if no option and no privilege would allow it. */
static char *
find_needs(const MhLoadPlan *plan)
{
    g_autofree char *obstacle = mh_direct_server_obstacle(plan->server);
    g_autofree char *directory = obstacle == NULL ? mh_data_directory_find(plan->conn, NULL) : NULL;
    return directory != NULL ? mh_direct_describe_needs(plan) : NULL;
}

gboolean
mh_suggest_direct(MhLoadPlan *plan, G_GNUC_UNUSED GError **error)
{
    guint64 all_bytes = 0;
    MH_FOREACH (const MhTablePlan, table, plan->tables)
        all_bytes += table->table->bytes;
    if (plan->options->direct || all_bytes < LARGE_LOAD || plan->obstacles->len > 0 || plan->resumes ||
        plan->state->result.attempts > 1 || plan->options->existing == MH_EXISTING_MERGE)
        return TRUE;
    g_autofree char *needs = find_needs(plan);
    guint64 bytes = needs != NULL ? count_direct_bytes(plan, all_bytes) : 0;
    if (bytes > all_bytes / 2)
        mh_log(plan->run->log, MH_LOG_INFO, "--direct would load %.0f%% of this data several times faster%s",
               100 * (double)bytes / (double)all_bytes, needs);
    return TRUE;
}

void
mh_suggest_direct_for_script(MhConn *conn, const MhLoadOptions *options, guint64 insert_bytes, const MhRun *run)
{
    if (options->direct || options->resume || insert_bytes < LARGE_LOAD)
        return;
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    MhLoadState state = { 0 };
    MhLoadPlan *plan = mh_plan_new(mh_conn_server(conn), catalog, options, &state, run);
    plan->conn = conn;
    plan->grants = mh_grants_read(conn, NULL, NULL, NULL);
    g_autofree char *needs = plan->grants != NULL ? find_needs(plan) : NULL;
    mh_load_plan_free(plan);
    if (needs != NULL)
        mh_log(run->log, MH_LOG_INFO,
               "--direct would load this script several times faster, where it fills InnoDB tables with plain values%s",
               needs);
}
