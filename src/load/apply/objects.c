/* Creates all that comes after the tables, in an order that works: accounts, routines, views, triggers and events. */
#include "myhaul/server/connection/errors.h"
#include "myhaul/server/schema/listing.h"
#include "steps.h"

/* Those that are still to be created. `present` is NULL unless an earlier attempt may have created some. */
static GPtrArray *
objects_of_kind(const MhLoadAttempt *attempt, MhObjectKind kind, GHashTable *present)
{
    GPtrArray *objects = g_ptr_array_new();
    if (kind == MH_OBJECT_TRIGGER)
        g_ptr_array_extend(objects, attempt->plan->suspended_triggers, NULL, NULL);
    MH_FOREACH (MhObject, object, attempt->plan->catalog->objects)
        if (object->kind == kind && !object->broken && mh_plan_creates(attempt->plan, object) &&
            (present == NULL || mh_plan_look_up(attempt->plan, present, object) == NULL))
            g_ptr_array_add(objects, object);
    return objects;
}

static gboolean
report_refusal(MhLoadAttempt *attempt, const MhObject *object, GError **failure, GError **error)
{
    if (!mh_error_is_refusal(*failure))
        return mh_propagate(failure, error) || mh_fail_while(error, "cannot create %s", object->label);
    mh_log(attempt->run->log, MH_LOG_ERROR, "cannot create %s: %s", object->label, (*failure)->message);
    attempt->refused_objects++;
    return TRUE;
}

/* A view may need another, or a grant, so each round tries all that are left, until one round gets no further. Other
 * kinds have one round. */
static gboolean
create_kind(MhLoadAttempt *attempt, MhObjectKind kind, GHashTable *present, MhAccountLoad *accounts, GError **error)
{
    g_autoptr(GPtrArray) left = objects_of_kind(attempt, kind, present);
    for (gboolean is_last_round = kind != MH_OBJECT_VIEW; left->len > 0;) {
        g_autoptr(GPtrArray) round = g_steal_pointer(&left);
        left = g_ptr_array_new();
        if (kind == MH_OBJECT_VIEW && !mh_account_load_grant(accounts, error))
            return FALSE;
        MH_FOREACH (MhObject, object, round) {
            g_autoptr(GError) failure = NULL;
            if (mh_create_program(attempt, object, &failure))
                continue;
            if (mh_error_is_refusal(failure) && !is_last_round)
                g_ptr_array_add(left, object);
            else if (!report_refusal(attempt, object, &failure, error))
                return FALSE;
        }
        is_last_round = left->len == round->len;
    }
    return TRUE;
}

/* Those that could not be created before the tables, such as a view that names a real table's partitions. */
static gboolean
create_broken_late(MhLoadAttempt *attempt, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    if (plan->broken->len == 0)
        return TRUE;
    g_autoptr(GHashTable) present = mh_inspect_existing(attempt->conn, plan->catalog->objects, error);
    for (guint i = 0; present != NULL && i < plan->broken->len; i++) {
        const MhObject *object = plan->broken->pdata[i];
        g_autoptr(GError) failure = NULL;
        if (mh_plan_creates(plan, object) && mh_plan_look_up(plan, present, object) == NULL)
            mh_create_with_stand_ins(attempt, object, &failure);
        if (failure != NULL && !report_refusal(attempt, object, &failure, error))
            return FALSE;
    }
    return present != NULL;
}

static gboolean
check_all_exist(const MhLoadAttempt *attempt, GError **error)
{
    g_autoptr(GHashTable) present = mh_inspect_existing(attempt->conn, attempt->plan->catalog->objects, error);
    for (guint i = 0; present != NULL && i < attempt->plan->catalog->objects->len; i++) {
        const MhObject *object = attempt->plan->catalog->objects->pdata[i];
        const MhObject *found = mh_plan_look_up(attempt->plan, present, object);
        if (!mh_plan_creates(attempt->plan, object) || (found != NULL && found->kind == object->kind))
            continue;
        if (object->kind != MH_OBJECT_EVENT)
            return mh_fail(error, MH_ERROR_FAILED, "%s is not on the target after its creation", object->label);
        mh_log(attempt->run->log, MH_LOG_WARNING, "%s is past its time, so the target has dropped it", object->label);
    }
    return present != NULL;
}

gboolean
mh_create_objects(MhLoadAttempt *attempt, GError **error)
{
    g_autoptr(GHashTable) present =
        attempt->plan->is_cleared ? mh_inspect_existing(attempt->conn, attempt->plan->catalog->objects, error) : NULL;
    g_autoptr(MhAccountLoad) accounts =
        present != NULL || !attempt->plan->is_cleared ? mh_account_load_new(attempt, error) : NULL;
    if (accounts == NULL)
        return FALSE;
    for (MhObjectKind kind = MH_OBJECT_LIBRARY; kind < MH_OBJECT_KINDS; kind++) {
        guint refused_before = attempt->refused_objects;
        /* An event may run at once, with its definer's privileges. */
        if (kind == MH_OBJECT_EVENT && !mh_account_load_finish(accounts, error))
            return FALSE;
        if (!create_kind(attempt, kind, present, accounts, error))
            return FALSE;
        if (kind == MH_OBJECT_VIEW && !create_broken_late(attempt, error))
            return FALSE;
        if (kind == MH_OBJECT_TRIGGER && attempt->refused_objects == refused_before)
            attempt->result->triggers_aside = 0;
    }
    if (attempt->refused_objects > 0)
        return mh_fail(error, MH_ERROR_FAILED, "the tables are loaded, but not the objects named above (%u)",
                       attempt->refused_objects);
    return check_all_exist(attempt, error);
}
