#include "overwrite_check.h"

#include "myhaul/server/listing.h"
#include "myhaul/sql/quote.h"

struct MhOverwriteCheck {
    MhConn *conn;
    MhExistingPolicy policy;
    GHashTable *databases; /* mh_inspect_key() of each that was met, to what mh_inspect_existing() said of it then */
    GHashTable *cleared;   /* MhObject: of those, what the script has dropped */
    GHashTable *empty;     /* likewise: the tables that may take its rows */
    GHashTable *doomed;    /* mh_inspect_key() of all that any pass has cleared */
    GPtrArray *stripped;   /* MhObject: tables that are replaced by ones without keys */
};

MhOverwriteCheck *
mh_overwrite_check_new(MhConn *conn, MhExistingPolicy policy)
{
    MhOverwriteCheck *self = g_new(MhOverwriteCheck, 1);
    *self =
        (MhOverwriteCheck){ conn,
                            policy,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref),
                            g_hash_table_new(NULL, NULL),
                            g_hash_table_new(NULL, NULL),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            g_ptr_array_new() };
    return self;
}

void
mh_overwrite_check_free(MhOverwriteCheck *self)
{
    g_ptr_array_unref(self->stripped);
    g_hash_table_unref(self->doomed);
    g_hash_table_unref(self->empty);
    g_hash_table_unref(self->cleared);
    g_hash_table_unref(self->databases);
    g_free(self);
}

static GHashTable *
look_into(MhOverwriteCheck *self, const char *database, GError **error)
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
find_standing(const MhOverwriteCheck *self, GHashTable *existing, const MhObject *object)
{
    g_autofree char *key = mh_inspect_key(mh_conn_server(self->conn), object->kind, object->database, object->name);
    MhObject *found = g_hash_table_lookup(existing, key);
    return found != NULL && !g_hash_table_contains(self->cleared, found) ? found : NULL;
}

gboolean
mh_overwrite_check_has_spared(MhOverwriteCheck *self, const MhObject *object)
{
    return find_standing(self, look_into(self, object->database, NULL), object) != NULL;
}

/* Returns whether it was still standing. */
static gboolean
clear(MhOverwriteCheck *self, MhObject *existing)
{
    g_hash_table_add(self->doomed,
                     mh_inspect_key(mh_conn_server(self->conn), existing->kind, existing->database, existing->name));
    return g_hash_table_add(self->cleared, existing);
}

static gboolean
is_doomed(const MhOverwriteCheck *self, const char *database, const char *table)
{
    g_autofree char *key = mh_inspect_key(mh_conn_server(self->conn), MH_OBJECT_TABLE, database, table);
    return g_hash_table_contains(self->doomed, key);
}

static gboolean
allow_destruction(const MhOverwriteCheck *self, const MhScriptStatement *statement, const MhObject *existing,
                  GError **error)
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
admit_dropping_database(MhOverwriteCheck *self, const MhScriptStatement *statement, GHashTable *existing,
                        GError **error)
{
    GHashTableIter objects;
    gpointer value = NULL;
    g_hash_table_iter_init(&objects, existing);
    while (g_hash_table_iter_next(&objects, NULL, &value))
        if (((const MhObject *)value)->kind != MH_OBJECT_DATABASE && clear(self, value) &&
            !allow_destruction(self, statement, value, error))
            return FALSE;
    return TRUE;
}

static gboolean
admit_rows(MhOverwriteCheck *self, const MhScriptStatement *statement, const MhObject *table, GError **error)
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
has_keys(const MhScriptStatement *creation)
{
    MhLexer lexer = mh_script_lexer(creation);
    return mh_lexer_has_any(lexer, "KEY INDEX UNIQUE SERIAL LIKE");
}

static gboolean
admit_object(MhOverwriteCheck *self, const MhScriptStatement *statement, const MhObject *object, const MhObject **rival,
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
            clear(self, found);
        return allow_destruction(self, statement, found, error);
    case MH_VERB_CREATE:
        if (statement->is_optional && (self->policy != MH_EXISTING_DROP || mh_database_is_system(found->database)))
            return TRUE;
        if (found->kind == MH_OBJECT_TRIGGER && g_strcmp0(found->table, object->table) != 0 &&
            !is_doomed(self, found->database, found->table))
            return mh_fail(error, MH_ERROR_USAGE, "%s already exists, on table %s. Drop it, or use --skip-triggers",
                           found->label, found->table);
        if (object->kind == MH_OBJECT_TABLE && !has_keys(statement))
            g_ptr_array_add(self->stripped, found);
        clear(self, found);
        *rival = found;
        return allow_destruction(self, statement, found, error);
    default:
        return TRUE;
    }
}

gboolean
mh_overwrite_check_admit(MhOverwriteCheck *self, const MhScriptStatement *statement, const MhObject **rival,
                         GError **error)
{
    *rival = NULL;
    for (guint i = 0; i < statement->objects->len; i++)
        if (!admit_object(self, statement, statement->objects->pdata[i], rival, error))
            return FALSE;
    return TRUE;
}

GPtrArray *
mh_overwrite_check_plan_unlinking(MhOverwriteCheck *self, const MhObject *rival, GError **error)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    if (!g_ptr_array_find(self->stripped, rival, NULL))
        return g_steal_pointer(&statements);
    g_autoptr(MhResult) links = mh_conn_query(
        self->conn, error,
        "SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS "
        "WHERE UNIQUE_CONSTRAINT_SCHEMA = %S AND REFERENCED_TABLE_NAME = %S",
        rival->database, rival->name);
    while (links != NULL && mh_result_next(links)) {
        const char *database = mh_result_text(links, 0);
        const char *child = mh_result_text(links, 1);
        if (!is_doomed(self, database, child)) {
            mh_fail(error, MH_ERROR_USAGE,
                    "the script creates %s without its keys, which the foreign key %s of %s.%s forbids. Drop that key, "
                    "or load both tables from a file",
                    rival->label, mh_result_text(links, 2), database, child);
            return NULL;
        }
        g_ptr_array_add(statements,
                        mh_sql("ALTER TABLE %N.%N DROP FOREIGN KEY %N", database, child, mh_result_text(links, 2)));
    }
    return links != NULL ? g_steal_pointer(&statements) : NULL;
}

gboolean
mh_overwrite_check_end_check(MhOverwriteCheck *self, GError **error)
{
    for (guint i = 0; i < self->stripped->len; i++) {
        g_autoptr(GPtrArray) statements = mh_overwrite_check_plan_unlinking(self, self->stripped->pdata[i], error);
        if (statements == NULL)
            return FALSE;
    }
    g_ptr_array_set_size(self->stripped, 0);
    g_hash_table_remove_all(self->empty);
    g_hash_table_remove_all(self->cleared);
    g_hash_table_remove_all(self->databases);
    return TRUE;
}
