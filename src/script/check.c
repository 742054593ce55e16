#include "check.h"

#include <xxhash.h>

#include "cluster_check.h"
#include "direct/survey.h"
#include "filter/statement_filter.h"
#include "swap/plan.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

typedef struct {
    const MhScriptCheck *check;
    MhScriptFindings *findings;
    MhStatementFilter *filter;
    XXH3_state_t *digest;
    MhClusterCheck *cluster; /* NULL without a server */
    MhSwapPlan *plan;        /* NULL unless it would have to swap */
    MhDirectSurvey *survey;  /* NULL without --direct */
    GError **obstacle;       /* to a swap; it counts only if the script replaces something */
} Pass;

MhScript *
mh_script_open(const MhScriptText *text, const MhScriptOptions *options, MhConn *lookup, GError **error)
{
    MhSource *source = text->open(text->data, error);
    if (source == NULL)
        return NULL;
    const char *sql_mode = lookup != NULL ? mh_server_variable(mh_conn_server(lookup), "sql_mode") : NULL;
    return mh_script_new(source, sql_mode, options->charset);
}

gboolean
mh_script_must_swap(const MhScriptOptions *options)
{
    return options->load->existing == MH_EXISTING_DROP && !options->load->in_place;
}

static void
add_to_digest(const Pass *self, const MhScriptStatement *statement)
{
    const char *database = mh_statement_filter_database(self->filter);
    const guint64 length = GUINT64_TO_LE(statement->verb != MH_VERB_SKIPPED ? statement->length : 0);
    XXH3_128bits_update(self->digest, &length, sizeof length);
    XXH3_128bits_update(self->digest, statement->text, GUINT64_FROM_LE(length));
    if (database != NULL)
        XXH3_128bits_update(self->digest, database, strlen(database) + 1);
}

static gboolean
plan_swap(const Pass *self, const MhScriptStatement *statement, GError **error)
{
    gboolean replaces = FALSE;
    if (!mh_inventory_is_replaced_by(mh_swap_plan_inventory(self->plan), statement, &replaces, error))
        return FALSE;
    self->findings->swaps |= replaces;
    if (*self->obstacle == NULL)
        mh_swap_plan_decide(self->plan, statement, mh_statement_filter_database(self->filter), self->obstacle);
    if (!self->findings->swaps && g_error_matches(*self->obstacle, MH_ERROR, MH_ERROR_USAGE))
        return TRUE;
    return mh_propagate(self->obstacle, error);
}

static gboolean
check_statement(const Pass *self, const MhScriptStatement *statement, GError **error)
{
    const MhScriptCheck *check = self->check;
    const MhObject *conflict = NULL;
    self->findings->size += statement->length;
    if (statement->verb == MH_VERB_INSERT)
        self->findings->insert_size += statement->length;
    if (self->cluster != NULL && !mh_cluster_check_admit(self->cluster, statement, error))
        return FALSE;
    if (self->plan != NULL && !plan_swap(self, statement, error))
        return FALSE;
    if (check->lookup != NULL)
        add_to_digest(self, statement);
    if (check->claims != NULL)
        mh_claims_note(check->claims, statement);
    MhOverwriteCheck *overwrites = self->findings->swaps ? NULL : check->overwrites;
    if (overwrites != NULL && !mh_overwrite_check_admit(overwrites, statement, &conflict, error))
        return FALSE;
    return self->survey == NULL || mh_direct_survey_take(self->survey, statement,
                                                         mh_statement_filter_database(self->filter), overwrites, error);
}

static gboolean
check_end(const Pass *self, GError **error)
{
    MhOverwriteCheck *overwrites = self->check->overwrites;
    if (self->survey != NULL && !mh_direct_survey_end(self->survey, &self->findings->direct_obstacle, error))
        return FALSE;
    if (self->findings->swaps && !mh_cluster_check_swap(self->cluster, error))
        return FALSE;
    if (self->findings->swaps)
        return mh_swap_plan_check_end(self->plan, error);
    return overwrites == NULL || mh_overwrite_check_end_pass(overwrites, error);
}

static gboolean
check_statements(const Pass *self, GError **error)
{
    for (const MhScriptStatement *statement = NULL; mh_statement_filter_next(self->filter, &statement, error);) {
        if (statement == NULL)
            return check_end(self, error);
        if (!check_statement(self, statement, error))
            return FALSE;
    }
    return FALSE;
}

gboolean
mh_script_check(const MhScriptCheck *check, MhCatalog *catalog, MhScriptFindings *findings, GError **error)
{
    const MhScriptOptions *options = check->options;
    g_autoptr(MhScript) script = mh_script_open(check->text, options, check->lookup, error);
    if (script == NULL)
        return FALSE;
    g_autoptr(MhLog) silence = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    MhLog *log = options->only_checks ? check->run->log : silence;
    g_autoptr(MhStatementFilter) filter = mh_statement_filter_new(script, options, FALSE, catalog, log, error);
    if (filter == NULL)
        return FALSE;
    g_autoptr(XXH3_state_t) digest = XXH3_createState();
    XXH3_128bits_reset(digest);
    g_autoptr(MhSwapPlan) plan =
        check->lookup != NULL && mh_script_must_swap(options) ? mh_swap_plan_new(check->lookup) : NULL;
    g_autoptr(MhClusterCheck) cluster =
        check->lookup != NULL ? mh_cluster_check_new(check->lookup, options->load, error) : NULL;
    if (check->lookup != NULL && cluster == NULL)
        return FALSE;
    g_autoptr(MhDirectSurvey) survey = check->importer != NULL ? mh_direct_survey_new(check->importer, check->lookup,
                                                                                      check->methods, check->run, error)
                                                               : NULL;
    if (check->importer != NULL && survey == NULL)
        return FALSE;
    g_autoptr(GError) obstacle = NULL;
    *findings = (MhScriptFindings){ 0 };
    const Pass pass = { .check = check,
                        .findings = findings,
                        .filter = filter,
                        .digest = digest,
                        .cluster = cluster,
                        .plan = plan,
                        .survey = survey,
                        .obstacle = &obstacle };
    if (!check_statements(&pass, error)) {
        mh_fail_while(error, "%s", options->label);
        return check->lookup != NULL ? mh_fail_hint(error, "Nothing was changed") : FALSE;
    }
    findings->takes_all = mh_statement_filter_has_taken_all(filter);
    XXH128_hash_t hash = XXH3_128bits_digest(digest);
    g_snprintf(findings->id, sizeof findings->id, "script %016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x",
               (guint64)hash.high64, (guint64)hash.low64);
    return TRUE;
}
