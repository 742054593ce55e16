#include "myhaul/base/budget.h"

#include "myhaul/base/mutex.h"

struct MhBudget {
    MhBudgetLimits limits;
    GCancellable *cancellable;
    gulong cancel_handler;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    gsize bytes;
    guint items;
};

static void
wake_waiters(G_GNUC_UNUSED GCancellable *cancellable, gpointer data)
{
    MhBudget *self = data;
    MH_TAKE_OVER(self);
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    MH_HAND_OVER(self);
}

MhBudget *
mh_budget_new(MhBudgetLimits limits, GCancellable *cancellable)
{
    MhBudget *self = g_new(MhBudget, 1);
    *self = (MhBudget){ .limits = limits, .cancellable = g_object_ref(cancellable) };
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    MH_HAND_OVER(self);
    self->cancel_handler = g_cancellable_connect(cancellable, G_CALLBACK(wake_waiters), self, NULL);
    return self;
}

static gboolean
wait_for_room_locked(MhBudget *self, const MhBudgetGroup *group, GError **error)
{
    while (!g_cancellable_set_error_if_cancelled(self->cancellable, error)) {
        guint factor = group != NULL && group->items < 2 ? 2 : 1;
        if (self->items < factor * self->limits.items || self->bytes < factor * self->limits.bytes)
            return TRUE;
        pthread_cond_wait(&self->changed, &self->lock);
    }
    return FALSE;
}

static void
charge_locked(MhBudget *self, MhBudgetGroup *group, gsize bytes)
{
    self->bytes += MAX(bytes, self->limits.least_item_size);
    self->items++;
    if (group != NULL)
        group->items++;
}

gboolean
mh_budget_acquire(MhBudget *self, MhBudgetGroup *group, gsize bytes, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    if (!wait_for_room_locked(self, group, error))
        return FALSE;
    charge_locked(self, group, bytes);
    return TRUE;
}

gboolean
mh_budget_wait_for_room(MhBudget *self, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    return wait_for_room_locked(self, NULL, error);
}

void
mh_budget_charge(MhBudget *self, MhBudgetGroup *group, gsize bytes)
{
    MH_LOCK_SCOPE(&self->lock);
    charge_locked(self, group, bytes);
}

void
mh_budget_release(MhBudget *self, MhBudgetGroup *group, gsize bytes)
{
    MH_LOCK_SCOPE(&self->lock);
    self->bytes -= MAX(bytes, self->limits.least_item_size);
    self->items--;
    if (group != NULL)
        group->items--;
    pthread_cond_broadcast(&self->changed);
}

gboolean
mh_budget_wait_for_group(MhBudget *self, const MhBudgetGroup *group, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    while (!g_cancellable_set_error_if_cancelled(self->cancellable, error)) {
        if (group->items == 0)
            return TRUE;
        pthread_cond_wait(&self->changed, &self->lock);
    }
    return FALSE;
}

void
mh_budget_free(MhBudget *self)
{
    g_cancellable_disconnect(self->cancellable, self->cancel_handler);
    MH_TAKE_OVER(self);
    g_object_unref(self->cancellable);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}
