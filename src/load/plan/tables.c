/* Chooses, for each table, when its indexes are built and how its rows are sent. */
#include "load/direct/direct.h"
#include "load/loader.h"
#include "myhaul/server/listing.h"
#include "myhaul/sql/definition.h"
#include "special_rows.h"

/* The time to build one index, and to load by INSERT, as multiples of the time for LOAD DATA. */
#define INDEX_COST 0.3
#define INSERT_COST 1.7
/* The entries in a table's indexes from which building them afterwards makes up for the ALTER. The benchmark's
 * sections "indexes" and "long-rows" measure these. */
#define FEWEST_ENTRIES_IN_MARIADB 8000
#define FEWEST_ENTRIES_IN_MYSQL 30000
/* An entry costs as much more, added with its row, as reading this much of the table from disk again. */
#define BYTES_WORTH_AN_ENTRY 1024
#define LARGE_ENTRY 256

static const MhColumn *
find_column(const GPtrArray *columns, const char *name)
{
    int position = mh_columns_find(columns, name);
    return position >= 0 ? columns->pdata[position] : NULL;
}

static void
match_columns(MhTableLoad *self)
{
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        const MhColumn *match = find_column(self->target->columns, column->name);
        const MhColumnDef *declared = match != NULL ? mh_table_def_column(self->definition, match->name) : NULL;
        if (match == NULL)
            mh_loader_obstruct(self->loader,
                               "%s has no stored column %s on the target. Drop or rename it after the load",
                               self->table->label, column->name);
        else if (declared != NULL && !mh_column_fits(column, declared))
            mh_loader_obstruct(self->loader,
                               "column %s of %s was dumped as %s, and its type on the target could change values "
                               "without a warning. Load into the old type, and ALTER it afterwards",
                               column->name, self->table->label, column->type);
        else
            self->converted[i] =
                column->encoding == MH_ENCODING_TEXT && g_strcmp0(match->charset, column->charset) != 0;
        if (match != NULL && column->encoding == MH_ENCODING_TEXT && strcmp(match->type, "json") == 0)
            mh_log(
                self->loader->run->log, MH_LOG_WARNING,
                "%s: column %s was dumped as text. As JSON it sorts keys, keeps one of equal keys, and rounds numbers",
                self->table->label, column->name);
    }
}

/* MySQL's LOAD DATA would make up values for them, without a warning. */
static void
check_added_columns(const MhTableLoad *self)
{
    for (guint i = 0; i < self->definition->columns->len && self->table->rows > 0; i++) {
        const MhColumnDef *column = self->definition->columns->pdata[i];
        if (column->not_null && !column->has_default && !column->auto_increment && !column->generated &&
            !column->row_start && !column->row_end && find_column(self->table->columns, column->name) == NULL)
            mh_loader_obstruct(self->loader, "column %s of %s is not in the dump. Give it a DEFAULT, or let it be NULL",
                               column->name, self->table->label);
    }
}

static void
warn_of_difference(const MhTableLoad *self)
{
    const MhLoader *loader = self->loader;
    if (self->table->definition == NULL || self->table->translated || loader->is_cleared ||
        mh_loader_action(loader, self->table) == MH_LOAD_TRUNCATE)
        return;
    g_autofree char *difference = mh_definition_difference(self->table, self->target);
    if (difference != NULL && !g_str_has_prefix(difference, "AUTO_INCREMENT"))
        mh_log(loader->run->log, MH_LOG_WARNING, "%s keeps its definition, though %s", self->table->label, difference);
}

/* TRUNCATE forgets it, and numbers that were handed out would be handed out again. */
static guint64
counter_to_keep(const MhTableLoad *self)
{
    const MhEntry *recorded = mh_journal_find(self->loader->journal, MH_STEP_COUNTER, self->key, NULL);
    g_autoptr(MhTableDef) dumped =
        self->table->definition != NULL ? mh_table_def_parse(self->table->definition, NULL) : NULL;
    if (mh_table_def_auto_increment(self->definition) == NULL || g_strcmp0(self->target->engine, "ARCHIVE") == 0)
        return 0;
    return recorded != NULL ? recorded->amount : dumped != NULL ? dumped->counter : self->definition->counter;
}

static gboolean
add_table(MhLoader *loader, MhInspector *inspector, MhObject *table, GError **error)
{
    MhTableLoad *self = g_new0(MhTableLoad, 1);
    self->loader = loader;
    self->table = table;
    self->key = mh_subject_of(table);
    self->appends = mh_loader_action(loader, table) == MH_LOAD_APPEND;
    self->converted = g_new0(gboolean, table->columns->len + 1);
    g_ptr_array_add(loader->tables, self);
    g_hash_table_insert(loader->by_object, table, self);

    if (!mh_loader_creates(loader, table)) {
        self->target = mh_object_new(MH_OBJECT_TABLE, table->database, table->name);
        if (!mh_inspector_read(inspector, mh_loader_conn(loader), self->target, error))
            return FALSE;
    }
    self->definition = mh_table_def_parse((self->target != NULL ? self->target : table)->definition, error);
    if (self->definition == NULL)
        return mh_fail_while(error, "%s", table->label);
    if (self->target != NULL) {
        match_columns(self);
        check_added_columns(self);
        warn_of_difference(self);
    }
    g_autofree char *loss = mh_table_describe_loss(table);
    if (loss != NULL && mh_loader_existing(loader, table) != NULL && !loader->is_cleared &&
        loader->obstacles->len == 0 && mh_loader_action(loader, table) != MH_LOAD_FILL && !self->appends)
        mh_log(loader->run->log, MH_LOG_WARNING, "%s", loss);
    if (self->definition->versioned && mh_loader_action(loader, table) == MH_LOAD_TRUNCATE)
        mh_loader_obstruct(loader, "%s has a history, so the server will not truncate it. Use --drop-table",
                           table->label);
    if (!mh_plan_special_rows(self, error))
        return FALSE;
    guint64 counter = self->target != NULL && !self->appends ? counter_to_keep(self) : 0;
    if (mh_loader_action(loader, table) == MH_LOAD_TRUNCATE || !mh_table_is_transactional(self) ||
        counter > self->definition->counter)
        self->counter = counter;
    return !loader->is_cleared || mh_plan_resumption(self, inspector, error);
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
    self->by_insert = !mh_server_variable_is_on(loader->server, "local_infile") ||
                      mh_table_duplicate_policy(self) != MH_DUPLICATES_FAIL;
    self->may_warn = self->target == NULL && may_warn_harmlessly(self->definition);
    gboolean one_writer = !mh_table_is_transactional(self);

    /* LOAD DATA holds the auto-increment lock from its first row to its last. A table that would then run on alone
     * is faster through INSERTs, which cost more but take no such lock. */
    if (!self->by_insert && !one_writer && mh_table_def_auto_increment(self->definition) != NULL &&
        g_strcmp0(mh_server_variable(loader->server, "innodb_autoinc_lock_mode"), "2") != 0) {
        double bytes = (double)self->table->bytes;
        self->by_insert = bytes * loader->run->threads > (double)all_bytes + (INSERT_COST - 1) * bytes &&
                          self->table->bytes > loader->options->defer_indexes_above;
        one_writer = !self->by_insert;
    }
    if (one_writer && loader->jobs != NULL)
        self->gate = mh_jobs_new_gate(loader->jobs, 1);
}

static gboolean
defers_indexes(const MhTableLoad *self)
{
    const MhLoadOptions *options = self->loader->options;
    const MhServer *server = self->loader->server;
    guint64 bytes = self->table->bytes;
    /* A row makes any number of entries in a FULLTEXT index. */
    if (!options->weighs_indexes || mh_table_def_has(self->definition, MH_ELEMENT_FULLTEXT))
        return bytes > options->defer_indexes_above;
    guint64 entries = self->table->rows * count_indexes(self->definition);
    guint64 memory = mh_server_variable_number(server, "innodb_buffer_pool_size");
    gboolean only_indexes_fit = bytes > memory && entries < memory / 2 / LARGE_ENTRY;
    return entries >= (mh_server_is_mariadb(server) ? FEWEST_ENTRIES_IN_MARIADB : FEWEST_ENTRIES_IN_MYSQL) &&
           !(only_indexes_fit && bytes / BYTES_WORTH_AN_ENTRY > entries);
}

static void
choose_steps(MhTableLoad *self, GHashTable *references)
{
    const MhObject *table = self->table;
    g_autofree char *key = mh_inspect_key(self->loader->server, MH_OBJECT_TABLE, table->database, table->name);
    const GPtrArray *referenced = g_hash_table_lookup(references, key);
    if (self->target == NULL && !self->is_created && defers_indexes(self))
        self->steps = mh_table_steps_new(self->definition, referenced);
    if (self->loader->options->direct)
        mh_direct_choose(self, referenced);
    if (self->steps != NULL && self->steps->index_clauses->len > 0)
        self->index_cost = INDEX_COST * count_indexes(self->definition) * (double)table->bytes;
}

gboolean
mh_plan_tables(MhLoader *loader, GError **error)
{
    g_autoptr(MhInspector) inspector = mh_inspector_new(loader->server);
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        MhObject *table = loader->catalog->objects->pdata[i];
        if (mh_loader_action(loader, table) == MH_LOAD_KEEP)
            continue;
        if (table->kind == MH_OBJECT_TABLE && !add_table(loader, inspector, table, error))
            return FALSE;
    }

    g_autoptr(GHashTable) references = map_references(loader);
    guint64 all_bytes = 0;
    for (guint i = 0; i < loader->tables->len; i++) {
        MhTableLoad *table = loader->tables->pdata[i];
        choose_steps(table, references);
        all_bytes += table->direct == NULL ? table->table->bytes : 0;
    }
    for (guint i = 0; i < loader->tables->len; i++)
        choose_method(loader->tables->pdata[i], all_bytes);
    if (all_bytes > 0 && !mh_server_variable_is_on(loader->server, "local_infile"))
        mh_log(loader->run->log, MH_LOG_INFO,
               "local_infile is off on the target, so rows go in by INSERT; SET GLOBAL local_infile = ON is faster");
    return TRUE;
}
