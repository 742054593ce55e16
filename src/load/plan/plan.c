#include "plan.h"

#include "myhaul/server/schema/listing.h"
#include "myhaul/sql/definition/order.h"

const char *const mh_existing_policy_names[] = { "fail", "drop", "truncate", "skip", "fill", "append", "merge", NULL };
const char *const mh_load_action_names[] = { "create", "replace", "fill", "truncate", "append", "keep", NULL };

static void
table_plan_free(gpointer data)
{
    MhTablePlan *table = data;
    g_clear_pointer(&table->target, mh_object_unref);
    g_free(table->key);
    g_clear_pointer(&table->definition, mh_table_def_free);
    g_clear_pointer(&table->steps, mh_table_steps_free);
    g_free(table->columns);
    g_clear_pointer(&table->fallback_steps, mh_table_steps_free);
    g_free(table->fallback_reason);
    g_clear_pointer(&table->import_name, mh_object_unref);
    g_clear_pointer(&table->built, mh_object_unref);
    g_free(table->counter_column);
    g_clear_pointer(&table->stored, mh_object_unref);
    g_ptr_array_unref(table->triggers);
    g_free(table->fingerprint);
    g_free(table);
}

MhLoadPlan *
mh_plan_new(MhServer *server, MhCatalog *catalog, const MhLoadOptions *options, const MhLoadState *state,
            const MhRun *run)
{
    MhLoadPlan *self = g_new(MhLoadPlan, 1);
    *self = (MhLoadPlan){ .server = server,
                          .catalog = mh_catalog_ref(catalog),
                          .options = options,
                          .state = state,
                          .run = run,
                          .incoming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .incoming_accounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .databases = g_ptr_array_new(),
                          .broken = mh_list_broken(catalog->objects, catalog->origin.ignores_case),
                          .journal_database = catalog->objects->len > 0 ? catalog->objects->pdata[0] : NULL,
                          .abandoned = g_ptr_array_new_with_free_func((GDestroyNotify)mh_journal_free),
                          .obstacles = g_ptr_array_new_with_free_func(g_free),
                          .actions = g_hash_table_new(NULL, NULL),
                          .tables = g_ptr_array_new_with_free_func(table_plan_free),
                          .by_object = g_hash_table_new(NULL, NULL),
                          .extra_objects = g_ptr_array_new(),
                          .suspended_triggers = mh_object_list_new(),
                          .suspended_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .made_writable = g_ptr_array_new(),
                          .made_read_only = g_ptr_array_new() };
    MH_FOREACH (MhObject, object, catalog->objects) {
        if (object->kind == MH_OBJECT_DATABASE)
            g_ptr_array_add(self->databases, object);
        if (!g_hash_table_insert(self->incoming, mh_inspect_key(server, object->kind, object->database, object->name),
                                 object))
            mh_plan_obstruct(self,
                             "the name of %s differs from another only in case, which the target ignores. Leave one "
                             "out with -O, or use --rename",
                             object->label);
    }
    for (guint i = 0; catalog->accounts != NULL && i < catalog->accounts->len; i++) {
        MhAccount *account = catalog->accounts->pdata[i];
        g_hash_table_insert(self->incoming_accounts, mh_account_label(account->user, account->host), account);
    }
    return self;
}

void
mh_load_plan_free(MhLoadPlan *self)
{
    GPtrArray *lists[] = { self->databases,     self->broken,         self->abandoned,
                           self->obstacles,     self->tables,         self->suspended_triggers,
                           self->made_writable, self->made_read_only, self->foreign_keys,
                           self->sequence_uses, self->extra_objects };
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(&lists[i], g_ptr_array_unref);
    GHashTable *maps[] = { self->incoming, self->incoming_accounts, self->existing,         self->accounts,
                           self->actions,  self->by_object,         self->shared_databases, self->suspended_keys };
    for (gsize i = 0; i < G_N_ELEMENTS(maps); i++)
        g_clear_pointer(&maps[i], g_hash_table_unref);
    for (gsize i = 0; i < MH_IDENTITY_PARTS; i++)
        g_free(self->identity[i]);
    g_clear_pointer(&self->journal, mh_journal_free);
    g_clear_pointer(&self->grants, mh_grants_free);
    g_clear_pointer(&self->collations, mh_collations_free);
    g_clear_pointer(&self->routine_grants, g_variant_unref);
    mh_catalog_unref(self->catalog);
    g_free(self);
}

void
mh_plan_obstruct(MhLoadPlan *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(self->obstacles, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

MhObject *
mh_plan_inspect(const MhLoadPlan *self, const MhObject *object, GError **error)
{
    g_autoptr(MhObject) present = mh_object_new(object->kind, object->database, object->name);
    present->table = g_strdup(object->table);
    return mh_inspector_read(self->inspector, self->conn, present, error) ? g_steal_pointer(&present) : NULL;
}

const MhObject *
mh_plan_look_up(const MhLoadPlan *self, GHashTable *objects, const MhObject *object)
{
    g_autofree char *key = mh_inspect_key(self->server, object->kind, object->database, object->name);
    return g_hash_table_lookup(objects, key);
}

const MhObject *
mh_plan_existing(const MhLoadPlan *self, const MhObject *object)
{
    return mh_plan_look_up(self, self->existing, object);
}

const MhObject *
mh_plan_incoming(const MhLoadPlan *self, MhObjectKind kind, const char *database, const char *name)
{
    if (!g_utf8_validate(database, -1, NULL) || !g_utf8_validate(name, -1, NULL))
        return NULL;
    g_autofree char *key = mh_inspect_key(self->server, kind, database, name);
    return g_hash_table_lookup(self->incoming, key);
}

MhLoadAction
mh_load_plan_action(const MhLoadPlan *self, gconstpointer subject)
{
    gpointer action = NULL;
    return g_hash_table_lookup_extended(self->actions, subject, NULL, &action) ? (MhLoadAction)GPOINTER_TO_UINT(action)
                                                                               : MH_LOAD_KEEP;
}

gboolean
mh_plan_creates(const MhLoadPlan *self, gconstpointer subject)
{
    return mh_load_plan_action(self, subject) <= MH_LOAD_REPLACE;
}

gboolean
mh_plan_creates_named(const MhLoadPlan *self, MhObjectKind kind, const char *database, const char *name)
{
    return mh_plan_creates(self, mh_plan_incoming(self, kind, database, name));
}

gboolean
mh_plan_stages(const MhLoadPlan *self, const MhObject *table)
{
    MhLoadAction action = mh_load_plan_action(self, table);
    /* The server needs its own tables under their names at all times. */
    return self->is_staging && (action <= MH_LOAD_REPLACE || action == MH_LOAD_TRUNCATE) &&
           table->kind == MH_OBJECT_TABLE && !mh_database_is_system(table->database);
}

MhTablePlan *
mh_plan_table_of(const MhLoadPlan *self, const MhObject *trigger)
{
    return g_hash_table_lookup(self->by_object,
                               mh_plan_incoming(self, MH_OBJECT_TABLE, trigger->database, trigger->table));
}

MhTableDef *
mh_table_plan_parse(const MhTablePlan *self)
{
    return mh_table_def_parse(mh_table_plan_model(self)->definition, NULL);
}

MhTableDef *
mh_table_plan_parse_stored(const MhTablePlan *self)
{
    return self->is_staged ? mh_table_def_parse(self->stored->definition, NULL) : mh_table_plan_parse(self);
}

gboolean
mh_plan_clears(const MhLoadPlan *self, const MhObject *object)
{
    MhLoadAction action = mh_load_plan_action(self, object);
    const MhObject *existing = mh_plan_existing(self, object);
    if (existing == NULL || (action != MH_LOAD_REPLACE && action != MH_LOAD_TRUNCATE))
        return FALSE;
    /* It would fire on the rows. */
    if (object->kind == MH_OBJECT_TRIGGER) {
        const MhTablePlan *table = mh_plan_table_of(self, object);
        return table != NULL && !table->is_staged;
    }
    if (object->kind == MH_OBJECT_TABLE)
        return !mh_plan_stages(self, object);
    if (object->kind != existing->kind)
        return !self->is_staging;
    /* A sequence that was dropped would forget its position. */
    return self->options->in_place && object->kind != MH_OBJECT_SEQUENCE;
}

gboolean
mh_plan_replaces_sequence(const MhLoadPlan *self, const MhObject *object)
{
    const MhObject *existing = object->kind == MH_OBJECT_SEQUENCE ? mh_plan_existing(self, object) : NULL;
    return existing != NULL && existing->kind == MH_OBJECT_SEQUENCE &&
           mh_load_plan_action(self, object) == MH_LOAD_REPLACE;
}

gboolean
mh_plan_drops_extra(const MhLoadPlan *self, const char *database, MhObjectKind kind, const char *name)
{
    return self->options->empties_databases && !mh_database_is_system(database) &&
           mh_plan_incoming(self, MH_OBJECT_DATABASE, database, database) != NULL &&
           mh_plan_incoming(self, kind, database, name) == NULL && !g_str_has_prefix(name, MH_JOURNAL_PREFIX);
}

gboolean
mh_plan_has_policy(const MhLoadPlan *self, MhExistingPolicy policy)
{
    if (!self->resumes)
        return self->options->existing == policy;
    return g_strcmp0(mh_journal_identity(self->journal, MH_IDENTITY_POLICY), mh_existing_policy_names[policy]) == 0;
}

gboolean
mh_plan_has_global(const MhLoadPlan *self, const char *privileges)
{
    g_auto(GStrv) list = g_strsplit(privileges, ",", -1);
    for (char **privilege = list; *privilege != NULL; privilege++)
        if (mh_grants_allow(self->grants, *privilege, NULL, NULL))
            return TRUE;
    return FALSE;
}

const MhEntry *
mh_plan_recall(const MhLoadPlan *self, MhStep step, const char *subject)
{
    const MhEntry *entry = mh_journal_find(self->journal, step, subject, NULL);
    for (guint i = 0; entry == NULL && i < self->abandoned->len; i++)
        entry = mh_journal_find(self->abandoned->pdata[i], step, subject, NULL);
    return entry;
}

static guint64
lower_limit(const MhServer *server, guint64 limit, const char *variable)
{
    guint64 value = mh_server_variable_number(server, variable);
    return value > 0 ? MIN(limit, value) : limit;
}

guint64
mh_plan_transaction_limit(const MhLoadPlan *self, gboolean is_transactional)
{
    const MhServer *server = self->server;
    guint64 limit = G_MAXUINT64;
    if (mh_server_variable_is_on(server, "log_bin") && !self->options->skip_binlog) {
        limit = lower_limit(server, limit, is_transactional ? "max_binlog_cache_size" : "max_binlog_stmt_cache_size");
        limit = lower_limit(server, limit, "group_replication_transaction_size_limit");
    }
    return mh_server_variable_is_on(server, "wsrep_on") ? lower_limit(server, limit, "wsrep_max_ws_size") : limit;
}
