/* A server drops the grants on a routine together with it, so those on replaced routines have to be given again. */
#include "myhaul/base/bytes.h"
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/server/connection/errors.h"
#include "steps.h"

static gboolean
is_replaced(const MhLoadPlan *plan, const MhRight *right)
{
    int kind = right->program != NULL ? mh_name_index(mh_object_kind_names, right->program) : -1;
    const MhObject *routine =
        kind >= 0 ? mh_plan_incoming(plan, (MhObjectKind)kind, right->database, right->name) : NULL;
    return routine != NULL && mh_load_plan_action(plan, routine) == MH_LOAD_REPLACE;
}

static gboolean
replaces_routines(const MhLoadPlan *plan)
{
    MH_FOREACH (const MhObject, object, plan->catalog->objects)
        if (object->kind > MH_OBJECT_TABLE && object->kind < MH_OBJECT_VIEW &&
            mh_load_plan_action(plan, object) == MH_LOAD_REPLACE)
            return TRUE;
    return FALSE;
}

static gboolean
add_grants_of(MhLoadPlan *plan, const MhAccount *holder, GVariantBuilder *grants, GError **error)
{
    g_autoptr(MhAccount) account = mh_account_read_namesake(plan->conn, holder, error);
    g_autoptr(MhRights) held = account != NULL ? mh_rights_parse(account->grants, error) : NULL;
    if (held == NULL)
        return FALSE;
    g_autoptr(MhRights) lost = mh_rights_new();
    gboolean may_grant = TRUE;
    for (guint i = 0; i < mh_rights_count(held); i++) {
        const MhRight *right = mh_rights_at(held, i);
        if (!is_replaced(plan, right))
            continue;
        mh_rights_add(lost, right);
        may_grant &= mh_plan_may_grant(plan, right);
    }
    g_autofree char *label = mh_account_label(holder->user, holder->host);
    g_autofree char *names = mh_rights_describe(lost);
    if (!may_grant)
        mh_plan_obstruct(
            plan,
            "%s would lose %s with the routines that are replaced, and the account running this load may not grant "
            "that. Give it the GRANT OPTION, or use --skip-routines",
            label, names);
    g_auto(GStrv) statements = mh_rights_grant(lost, holder, mh_server_is_mariadb(plan->server));
    for (char **statement = statements; *statement != NULL; statement++)
        g_variant_builder_add(grants, "(smss)", holder->user, holder->host, *statement);
    return TRUE;
}

static gboolean
add_present(MhLoadPlan *plan, GVariantBuilder *grants, GError **error)
{
    g_autoptr(GError) failure = NULL;
    /* The server itself grants each new routine to the account that creates it. */
    g_autoptr(MhResult) holders =
        mh_conn_query(plan->conn, &failure,
                      "SELECT DISTINCT User, %s FROM mysql.procs_priv WHERE CONCAT(User, '@', Host) <> CURRENT_USER()",
                      mh_server_is_mariadb(plan->server) ? "NULLIF(Host, '')" : "Host");
    if (holders == NULL && mh_error_is_denial(failure)) {
        mh_log(plan->run->log, MH_LOG_WARNING,
               "any grants to others on the routines that are replaced go with them, since the account running this "
               "load cannot see them without SELECT ON mysql.*");
        return TRUE;
    }
    while (holders != NULL && mh_result_next(holders)) {
        const MhAccount holder = { .user = (char *)mh_result_text(holders, 0),
                                   .host = (char *)mh_result_text(holders, 1) };
        g_autofree char *label = mh_account_label(holder.user, holder.host);
        if (plan->accounts != NULL && g_hash_table_contains(plan->accounts, label) &&
            !add_grants_of(plan, &holder, grants, error))
            return FALSE;
    }
    return mh_propagate(&failure, error);
}

static void
add_recorded(const MhJournal *journal, GVariantBuilder *grants)
{
    const MhEntry *entry = mh_journal_find(journal, MH_STEP_ROUTINE_GRANTS, NULL, NULL);
    g_autoptr(GVariant) recorded =
        entry != NULL && entry->note != NULL
            ? g_variant_parse(G_VARIANT_TYPE(MH_ROUTINE_GRANTS), entry->note, NULL, NULL, NULL)
            : NULL;
    for (gsize i = 0; recorded != NULL && i < g_variant_n_children(recorded); i++) {
        g_autoptr(GVariant) grant = g_variant_get_child_value(recorded, i);
        g_variant_builder_add_value(grants, grant);
    }
}

gboolean
mh_plan_routine_grants(MhLoadPlan *plan, GError **error)
{
    g_auto(GVariantBuilder) grants = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(MH_ROUTINE_GRANTS));
    add_recorded(plan->journal, &grants);
    for (guint i = 0; i < plan->abandoned->len; i++)
        add_recorded(plan->abandoned->pdata[i], &grants);
    gboolean drops_grants =
        !plan->resumes && mh_server_variable_is_on(plan->server, "automatic_sp_privileges") && replaces_routines(plan);
    if (drops_grants && !add_present(plan, &grants, error))
        return FALSE;
    plan->routine_grants = g_variant_ref_sink(g_variant_builder_end(&grants));
    return TRUE;
}
