/* Hands a load's staged tables to the swap, and clears them away if nothing can take them up again. */
#include "load/direct/direct.h"
#include "myhaul/load/swap/leftovers.h"
#include "myhaul/server/schema/show_create.h"
#include "steps.h"
#include "tables.h"

static gboolean
check_unaltered(gpointer data, GError **error)
{
    const MhLoadAttempt *attempt = data;
    MH_FOREACH (const MhTablePlan, table, attempt->plan->tables) {
        if (table->fingerprint == NULL)
            continue;
        g_autofree char *fingerprint = mh_show_fingerprint(attempt->conn, table->table, error);
        if (fingerprint == NULL)
            return FALSE;
        if (strcmp(fingerprint, table->fingerprint) != 0)
            return mh_fail(error, MH_ERROR_FAILED,
                           "%s was altered during the load, and the swap would undo that. Start over, without --resume",
                           table->table->label);
    }
    return TRUE;
}

/* Clients may need them for the new tables, so they do not wait until those have the names of their keys. */
static gboolean
follow_tables(gpointer data, GError **error)
{
    return mh_create_routines_and_views(data, error);
}

static void
add_tables(const MhLoadAttempt *attempt, MhSwap *swap)
{
    const MhLoadPlan *plan = attempt->plan;
    MH_FOREACH (const MhTableLoad, load, attempt->tables) {
        const MhTablePlan *table = load->plan;
        const MhObject *model = mh_table_plan_model(table);
        if (table->is_staged)
            mh_swap_add(swap, table->table, model->definition, MAX(load->counter, table->defined_counter),
                        table->triggers);
    }
    MH_FOREACH (const MhObject, object, plan->catalog->objects) {
        const MhObject *existing = mh_plan_existing(plan, object);
        if (object->kind == MH_OBJECT_VIEW && mh_plan_creates(plan, object) && existing != NULL &&
            existing->kind != MH_OBJECT_VIEW)
            mh_swap_add_removal(swap, existing);
    }
    MH_FOREACH (const MhObject, object, plan->extra_objects)
        if (mh_object_is_like_table(object))
            mh_swap_add_removal(swap, object);
}

gboolean
mh_swap_tables(MhLoadAttempt *attempt, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    if (!plan->is_staging || plan->is_swapped)
        return TRUE;
    if (!mh_create_new_routines(attempt, error))
        return FALSE;
    g_autoptr(MhSwap) swap = mh_swap_new(plan->journal, attempt->ddl);
    add_tables(attempt, swap);
    mh_swap_set_hooks(swap, &(MhSwapHooks){ .check = check_unaltered, .follow = follow_tables, .data = attempt });
    g_autoptr(GError) failure = NULL;
    mh_swap_run(swap, &failure);
    attempt->result->has_swapped = mh_swap_has_begun(swap);
    attempt->keeps_staged = attempt->result->has_swapped || g_error_matches(failure, MH_ERROR, MH_ERROR_BUSY);
    attempt->result->awaits_swap &= !attempt->result->has_swapped;
    return mh_propagate(&failure, error);
}

static gboolean
clear_staged(const MhLoadAttempt *attempt, MhConn *conn, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    if (!mh_conn_run(conn, error, "SET foreign_key_checks = 0"))
        return FALSE;
    if (!mh_import_drop_unnamed(attempt, conn, error))
        return FALSE;
    if (!mh_staging_clear(plan->journal, conn, error))
        return FALSE;
    /* The next load has to know what this one took over from an unfinished one. */
    gboolean has_inherited = plan->abandoned->len > 0 || plan->made_writable->len > 0;
    return has_inherited || mh_journal_remove(plan->journal, conn, error);
}

void
mh_discard_staged(const MhLoadAttempt *attempt)
{
    const MhLoadPlan *plan = attempt->plan;
    if (plan == NULL || plan->is_superseded || !attempt->result->is_staging || attempt->keeps_staged)
        return;
    /* Tables that differ from the source would do so again after --resume. */
    const GError *cause = mh_first_error(attempt->run->cancellable);
    gboolean goes_on = plan->state->input.reconnects && cause != NULL && mh_error_is_disconnection(cause);
    gboolean can_resume = (!plan->state->input.is_live || goes_on) && attempt->result->differing_tables == 0;
    if (can_resume || plan->is_swapped || plan->is_complete)
        return;
    /* An attempt that has not found the journal cannot tell what the last one has left. */
    if (plan->journal == NULL) {
        if (!attempt->result->has_swapped)
            mh_log(attempt->run->log, MH_LOG_WARNING, "the staged tables stay on the target until the next load");
        return;
    }
    g_autoptr(GError) failure = NULL;
    mh_server_kill_orphans(plan->server);
    g_autoptr(MhConn) conn = mh_attempt_connect_for_cleanup(attempt, &failure);
    if (conn == NULL || !clear_staged(attempt, conn, &failure))
        mh_log(attempt->run->log, MH_LOG_WARNING, "the staged tables stay on the target until the next load: %s",
               failure->message);
}
