/* A limit on the memory that queued work holds: a producer waits for room until the consumers release some.
 * Any thread may call. Every wait fails as soon as the budget's cancellable is cancelled. */
#pragma once

#include <gio/gio.h>

typedef struct MhBudget MhBudget;

/* There is room while either of the first two is not reached, so an item of any size gets in at last. */
typedef struct {
    gsize bytes;
    guint items;           /* as many as this get in whatever their size, so that no worker is left idle */
    gsize least_item_size; /* a smaller item is charged this much, which bounds the number of items too */
} MhBudgetLimits;

/* Counts the items of one table, say. It starts as zeros, and only the budget touches it. It may be NULL below. */
typedef struct {
    guint items;
} MhBudgetGroup;

MhBudget *mh_budget_new(MhBudgetLimits limits, GCancellable *cancellable);
/* Waits for room, and charges an item. A group with fewer than two items has twice the room, so that one slow group
 * cannot keep the others out. */
gboolean mh_budget_acquire(MhBudget *self, MhBudgetGroup *group, gsize bytes, GError **error);
/* The two halves of that, for a lone producer that learns an item's size only as it builds it. */
gboolean mh_budget_wait_for_room(MhBudget *self, GError **error);
void mh_budget_charge(MhBudget *self, MhBudgetGroup *group, gsize bytes);
/* Takes the group and the size that the item was charged with. */
void mh_budget_release(MhBudget *self, MhBudgetGroup *group, gsize bytes);
/* Waits until all items of `group` are released. */
gboolean mh_budget_wait_for_group(MhBudget *self, const MhBudgetGroup *group, GError **error);
void mh_budget_free(MhBudget *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhBudget, mh_budget_free)
