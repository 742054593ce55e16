#include "guard.h"

#include "myhaul/inspect.h"

struct MhGuard {
    MhConn *conn;
    MhExistingPolicy policy;
    GHashTable *databases; /* mh_inspect_key() of each that was met, to what mh_inspect_existing() said of it then */
    GHashTable *cleared;   /* MhObject: of those, what the script has dropped */
    GHashTable *empty;     /* likewise: the tables that may take its rows */
};

MhGuard *
mh_guard_new(MhConn *conn, MhExistingPolicy policy)
{
    MhGuard *self = g_new(MhGuard, 1);
    *self = (MhGuard){ conn, policy,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref),
                       g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };
    return self;
}

void
mh_guard_free(MhGuard *self)
{
    g_hash_table_unref(self->empty);
    g_hash_table_unref(self->cleared);
    g_hash_table_unref(self->databases);
    g_free(self);
}

static GHashTable *
look_into(MhGuard *self, const char *database, GError **error)
{
    g_autofree char *key = mh_inspect_key(mh_conn_server(self->conn), MH_OBJECT_DATABASE, database, database);
    GHashTable *existing = g_hash_table_lookup(self->databases, key);
    if (existing != NULL)
        return existing;
    g_autoptr(GPtrArray) wanted = mh_object_list_new();
    g_ptr_array_add(wanted, mh_object_new(MH_OBJECT_DATABASE, database, database));
    existing = mh_inspect_existing(self->conn, wanted, error);
    if (existing != NULL)
        g_hash_table_insert(self->databases, g_steal_pointer(&key), existing);
    return existing;
}

static MhObject *
find_standing(const MhGuard *self, GHashTable *existing, const MhObject *object)
{
    g_autofree char *key = mh_inspect_key(mh_conn_server(self->conn), object->kind, object->database, object->name);
    MhObject *found = g_hash_table_lookup(existing, key);
    return found != NULL && !g_hash_table_contains(self->cleared, found) ? found : NULL;
}

gboolean
mh_guard_has_spared(MhGuard *self, const MhObject *object)
{
    return find_standing(self, look_into(self, object->database, NULL), object) != NULL;
}

static gboolean
allow_destruction(const MhGuard *self, const MhScriptStatement *statement, const MhObject *existing, GError **error)
{
    return self->policy == MH_EXISTING_DROP ||
           mh_fail(error, MH_ERROR_USAGE,
                   "%s already exists on %s, and line %" G_GUINT64_FORMAT
                   " would %s it. Use --drop-table to replace it",
                   existing->label, mh_server_address(mh_conn_server(self->conn)), statement->line,
                   statement->verb == MH_VERB_CREATE ? "create"
                   : statement->verb == MH_VERB_DROP ? "drop"
                                                     : "empty");
}

/* With all that it holds. */
static gboolean
admit_dropping_database(MhGuard *self, const MhScriptStatement *statement, GHashTable *existing, GError **error)
{
    GHashTableIter objects;
    gpointer value = NULL;
    g_hash_table_iter_init(&objects, existing);
    while (g_hash_table_iter_next(&objects, NULL, &value))
        if (((const MhObject *)value)->kind != MH_OBJECT_DATABASE && g_hash_table_add(self->cleared, value) &&
            !allow_destruction(self, statement, value, error))
            return FALSE;
    return TRUE;
}

static gboolean
admit_rows(MhGuard *self, const MhScriptStatement *statement, const MhObject *table, GError **error)
{
    /* Dumps add to the statistics and the help that every server has. */
    if (self->policy == MH_EXISTING_APPEND || !g_hash_table_add(self->empty, (gpointer)table) ||
        (self->policy == MH_EXISTING_DROP && mh_database_is_system(table->database)))
        return TRUE;
    g_autofree char *row = mh_conn_query_text(self->conn, error, "SELECT 1 FROM %O LIMIT 1", table);
    if (row == NULL)
        return mh_fail_while(error, "cannot read %s", table->label);
    return *row == '\0' || mh_fail(error, MH_ERROR_USAGE,
                                   "%s already holds rows, and line %" G_GUINT64_FORMAT
                                   " would add to them. Use --if-exists append to allow that",
                                   table->label, statement->line);
}

static gboolean
admit_object(MhGuard *self, const MhScriptStatement *statement, const MhObject *object, const MhObject **rival,
             GError **error)
{
    GHashTable *existing = look_into(self, object->database, error);
    if (existing == NULL)
        return FALSE;
    if (object->kind == MH_OBJECT_DATABASE)
        return (statement->verb != MH_VERB_DROP && (statement->verb != MH_VERB_CREATE || statement->is_local)) ||
               admit_dropping_database(self, statement, existing, error);
    MhObject *found = find_standing(self, existing, object);
    if (found == NULL)
        return TRUE;
    switch (statement->verb) {
    case MH_VERB_INSERT:
        return admit_rows(self, statement, found, error);
    case MH_VERB_EMPTY:
        return !g_hash_table_add(self->empty, found) || allow_destruction(self, statement, found, error);
    case MH_VERB_DROP:
        /* DROP TABLE leaves a view alone. */
        if (found->kind == object->kind)
            g_hash_table_add(self->cleared, found);
        return allow_destruction(self, statement, found, error);
    case MH_VERB_CREATE:
        if (statement->is_optional && (self->policy != MH_EXISTING_DROP || mh_database_is_system(found->database)))
            return TRUE;
        g_hash_table_add(self->cleared, found);
        *rival = found;
        return allow_destruction(self, statement, found, error);
    default:
        return TRUE;
    }
}

gboolean
mh_guard_admit(MhGuard *self, const MhScriptStatement *statement, const MhObject **rival, GError **error)
{
    *rival = NULL;
    for (guint i = 0; i < statement->objects->len; i++)
        if (!admit_object(self, statement, statement->objects->pdata[i], rival, error))
            return FALSE;
    return TRUE;
}
