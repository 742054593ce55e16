/* Adds the foreign keys that were left out of CREATE TABLE. Such an ALTER also locks the table's parents and children,
 * so two of them run side by side only if they have none of those in common. */
#include "myhaul/server/schema/listing.h"
#include "tables.h"

static gboolean
has_keys_to_add(const MhTableLoad *self)
{
    return self->steps != NULL && self->steps->foreign_keys->len > 0;
}

static gboolean
add_foreign_keys(gpointer data, guint worker, GError **error)
{
    const MhTableLoad *self = data;
    MhConn *conn = self->attempt->connections->pdata[worker];
    gboolean is_added = mh_conn_use(conn, self->table->database, error);
    if (is_added)
        is_added = mh_add_foreign_keys(self->attempt->run, conn, self->table, self->steps, error);
    if (!is_added)
        return mh_fail_while(error, "cannot add the foreign keys of %s", self->table->label);
    atomic_fetch_add(&self->attempt->commits, 1);
    return TRUE;
}

/* A table that foreign keys tie to others, whether or not it is the load's. */
typedef struct {
    GPtrArray *locked; /* Node: itself, its parents and its children */
    MhJob *last_job;   /* that locks it */
} Node;

static void
node_free(gpointer data)
{
    g_ptr_array_unref(((Node *)data)->locked);
    g_free(data);
}

static Node *
node_of(GHashTable *nodes, const MhServer *server, const char *database, const char *name)
{
    gboolean is_valid = g_utf8_validate(database, -1, NULL) && g_utf8_validate(name, -1, NULL);
    g_autofree char *key = is_valid ? mh_inspect_key(server, MH_OBJECT_TABLE, database, name) : g_strdup("");
    Node *node = g_hash_table_lookup(nodes, key);
    if (node == NULL) {
        node = g_new(Node, 1);
        *node = (Node){ .locked = g_ptr_array_new() };
        g_ptr_array_add(node->locked, node);
        g_hash_table_insert(nodes, g_steal_pointer(&key), node);
    }
    return node;
}

static void
tie_to_parents(GHashTable *nodes, const MhTablePlan *plan)
{
    const MhServer *server = plan->plan->server;
    const MhObject *table = plan->table;
    Node *child = node_of(nodes, server, table->database, table->name);
    g_autoptr(MhTableDef) definition = mh_table_plan_parse(plan);
    MH_FOREACH (const MhElement, key, definition->elements) {
        if (key->kind != MH_ELEMENT_FOREIGN_KEY)
            continue;
        Node *parent = node_of(nodes, server, mh_foreign_key_database(key, table->database), key->parent_table);
        g_ptr_array_add(child->locked, parent);
        g_ptr_array_add(parent->locked, child);
    }
}

static void
submit_after_neighbours(MhTableLoad *table, const Node *own)
{
    MhJobs *jobs = table->attempt->jobs;
    MhJob *job = mh_jobs_new_job(jobs, "add foreign keys", add_foreign_keys, table, NULL, 0, NULL);
    MH_FOREACH (Node, node, own->locked) {
        if (node->last_job != NULL && node->last_job != job)
            mh_jobs_order(jobs, node->last_job, job);
        node->last_job = job;
    }
    mh_jobs_submit(jobs, job);
}

void
mh_submit_foreign_keys(const MhLoadAttempt *attempt)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, node_free);
    MH_FOREACH (const MhTableLoad, table, attempt->tables)
        if (table->plan->has_foreign_keys && !table->plan->is_staged)
            tie_to_parents(nodes, table->plan);
    MH_FOREACH (MhTableLoad, table, attempt->tables)
        if (has_keys_to_add(table))
            submit_after_neighbours(table,
                                    node_of(nodes, attempt->plan->server, table->table->database, table->table->name));
}
