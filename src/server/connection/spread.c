#include "myhaul/server/connection/spread.h"

#include <stdatomic.h>

#include "myhaul/base/backlog.h"

#define FEWEST_SPREAD_ITEMS 32

typedef struct {
    const GPtrArray *items;
    MhAskFunc ask;
    gpointer data;
    atomic_uint next; /* the first item that no connection has taken */
} Spread;

static gboolean
take_items(MhConn *conn, Spread *self, GError **error)
{
    for (guint i = atomic_fetch_add(&self->next, 1); i < self->items->len; i = atomic_fetch_add(&self->next, 1)) {
        if (!self->ask(conn, self->items->pdata[i], self->data, error)) {
            atomic_store(&self->next, self->items->len);
            return FALSE;
        }
    }
    return TRUE;
}

/* Within a transaction, the locks on all tables that it asks about would last. */
static gboolean
help(gpointer conn, gpointer data, GError **error)
{
    if (!mh_conn_run(conn, error, "ROLLBACK"))
        return FALSE;
    return take_items(conn, data, error);
}

gboolean
mh_conn_spread(MhConn *conn, const GPtrArray *helpers, const GPtrArray *items, MhAskFunc ask, gpointer data,
               GError **error)
{
    Spread self = { .items = items, .ask = ask, .data = data };
    if (helpers == NULL || helpers->len < 2 || items->len < FEWEST_SPREAD_ITEMS)
        return take_items(conn, &self, error);
    /* A cancellation reaches the helpers through their connections. */
    return mh_run_in_parallel(helpers, helpers->len, help, &self, NULL, error);
}
