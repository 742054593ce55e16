/* Chooses, for each table, when its indexes are built and how its rows are sent. */
#include "loader.h"
#include "myhaul/inspect.h"

/* The time to build one index, and to load by INSERT, as multiples of the time for LOAD DATA. */
#define INDEX_COST 0.3
#define INSERT_COST 1.7

static gboolean
match_columns(MhTableLoad *self, GError **error)
{
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        const MhColumn *match = NULL;
        for (guint k = 0; k < self->target->columns->len && match == NULL; k++)
            if (g_ascii_strcasecmp(((MhColumn *)self->target->columns->pdata[k])->name, column->name) == 0)
                match = self->target->columns->pdata[k];
        if (match == NULL)
            return mh_fail(error, MH_ERROR_USAGE, "%s has no stored column %s on the target. Nothing was changed",
                           self->table->label, column->name);
        const MhColumnDef *declared = mh_table_def_column(self->definition, match->name);
        if (declared != NULL && !mh_column_fits(column, declared))
            return mh_fail(error, MH_ERROR_USAGE,
                           "column %s of %s was dumped as %s, and its type on the target could change values without a "
                           "warning. Load into the old type, and ALTER it afterwards. Nothing was changed",
                           column->name, self->table->label, column->type);
        self->converted[i] = column->encoding == MH_ENCODING_TEXT && g_strcmp0(match->charset, column->charset) != 0;
    }
    return TRUE;
}

static gboolean
add_table(MhLoader *loader, MhInspector *inspector, MhConn *conn, MhObject *table, GError **error)
{
    MhTableLoad *self = g_new0(MhTableLoad, 1);
    self->loader = loader;
    self->table = table;
    self->converted = g_new0(gboolean, table->columns->len + 1);
    g_ptr_array_add(loader->tables, self);
    g_hash_table_insert(loader->by_object, table, self);

    if (table->definition == NULL) {
        self->target = mh_object_new(MH_OBJECT_TABLE, table->database, table->name);
        if (!mh_inspector_read(inspector, conn, self->target, error))
            return FALSE;
    }
    self->definition = mh_table_def_parse((self->target != NULL ? self->target : table)->definition, error);
    if (self->definition == NULL)
        return mh_fail_while(error, "%s", table->label);
    if (self->target != NULL)
        return match_columns(self, error);
    return !loader->requires_primary_key || mh_table_def_has(self->definition, MH_ELEMENT_PRIMARY) ||
           mh_fail(error, MH_ERROR_USAGE,
                   "%s has no primary key, which the target's sql_require_primary_key demands. Turn that off. Nothing "
                   "was changed",
                   table->label);
}

/* From mh_inspect_key() of a table to the MhElements of the foreign keys that point at it. */
static GHashTable *
map_references(const MhLoader *loader)
{
    GHashTable *references = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < loader->tables->len; i++) {
        const MhTableLoad *child = loader->tables->pdata[i];
        for (guint k = 0; k < child->definition->elements->len; k++) {
            MhElement *element = child->definition->elements->pdata[k];
            const char *database = element->parent_database != NULL ? element->parent_database : child->table->database;
            if (element->kind != MH_ELEMENT_FOREIGN_KEY || !g_utf8_validate(database, -1, NULL) ||
                !g_utf8_validate(element->parent_table, -1, NULL))
                continue;
            g_autofree char *key = mh_inspect_key(loader->server, MH_OBJECT_TABLE, database, element->parent_table);
            if (!g_hash_table_contains(references, key))
                g_hash_table_insert(references, g_strdup(key), g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(references, key), element);
        }
    }
    return references;
}

static guint
count_indexes(const MhTableDef *definition)
{
    guint count = 0;
    for (guint i = 0; i < definition->elements->len; i++) {
        MhElementKind kind = ((const MhElement *)definition->elements->pdata[i])->kind;
        count += kind >= MH_ELEMENT_UNIQUE && kind <= MH_ELEMENT_FULLTEXT;
    }
    return count;
}

static gboolean
may_warn_harmlessly(const MhTableDef *definition)
{
    /* Expressions warn of what they meet, and FLOAT(M,D) of its own largest value. */
    gboolean found = mh_table_def_has_generated(definition) || mh_table_def_has(definition, MH_ELEMENT_CHECK);
    for (guint i = 0; i < definition->columns->len; i++) {
        const MhColumnDef *column = definition->columns->pdata[i];
        found |= column->has_scale && strcmp(column->type, "decimal") != 0;
    }
    for (guint i = 0; i < definition->elements->len; i++) {
        const GArray *parts = ((const MhElement *)definition->elements->pdata[i])->parts;
        for (guint k = 0; k < parts->len; k++)
            found |= g_array_index(parts, MhIndexPart, k).column == NULL;
    }
    return found;
}

static void
choose_method(MhTableLoad *self, guint64 all_bytes)
{
    const MhLoader *loader = self->loader;
    self->by_insert = !mh_server_variable_is_on(loader->server, "local_infile");
    self->may_warn = self->target == NULL && may_warn_harmlessly(self->definition);
    gboolean one_writer = !mh_object_is_transactional(self->target != NULL ? self->target : self->table);

    /* LOAD DATA holds the auto-increment lock from its first row to its last. A table that would then run on alone
     * is faster through INSERTs, which cost more but take no such lock. */
    if (!self->by_insert && !one_writer && mh_table_def_auto_increment(self->definition) != NULL &&
        g_strcmp0(mh_server_variable(loader->server, "innodb_autoinc_lock_mode"), "2") != 0) {
        double bytes = (double)self->table->bytes;
        self->by_insert = bytes * loader->run->threads > (double)all_bytes + (INSERT_COST - 1) * bytes &&
                          self->table->bytes > loader->options->defer_indexes_above;
        one_writer = !self->by_insert;
    }
    if (one_writer)
        self->gate = mh_jobs_new_gate(loader->jobs, 1);
}

static void
choose_steps(MhTableLoad *self, GHashTable *references)
{
    const MhObject *table = self->table;
    if (self->target != NULL || table->bytes <= self->loader->options->defer_indexes_above)
        return;
    g_autofree char *key = mh_inspect_key(self->loader->server, MH_OBJECT_TABLE, table->database, table->name);
    self->steps = mh_table_steps_new(self->definition, g_hash_table_lookup(references, key));
    if (self->steps != NULL && self->steps->index_clauses->len > 0)
        self->index_cost = INDEX_COST * count_indexes(self->definition) * (double)table->bytes;
}

gboolean
mh_plan_tables(MhLoader *loader, MhConn *conn, GError **error)
{
    g_autoptr(MhInspector) inspector = mh_inspector_new(loader->server);
    guint64 all_bytes = 0;
    /* The session turns it off, if the account may. */
    if (mh_server_variable_is_on(loader->server, "sql_require_primary_key")) {
        g_autofree char *required = mh_conn_query_text(conn, error, "SELECT @@sql_require_primary_key");
        if (required == NULL)
            return FALSE;
        loader->requires_primary_key = strcmp(required, "0") != 0;
    }
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        MhObject *table = loader->catalog->objects->pdata[i];
        if (table->kind == MH_OBJECT_TABLE && (table->definition != NULL || table->has_rows) &&
            !add_table(loader, inspector, conn, table, error))
            return FALSE;
        if (table->warning != NULL && table->definition != NULL && !table->broken)
            mh_log(loader->run->log, MH_LOG_WARNING, "%s: %s", table->label, table->warning);
        all_bytes += table->bytes;
    }

    g_autoptr(GHashTable) references = map_references(loader);
    for (guint i = 0; i < loader->tables->len; i++) {
        choose_steps(loader->tables->pdata[i], references);
        choose_method(loader->tables->pdata[i], all_bytes);
    }
    if (all_bytes > 0 && !mh_server_variable_is_on(loader->server, "local_infile"))
        mh_log(loader->run->log, MH_LOG_INFO,
               "local_infile is off on the target, so rows go in by INSERT; SET GLOBAL local_infile = ON is faster");
    return TRUE;
}
