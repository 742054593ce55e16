/* Chooses, for each table, when its indexes are built and how its rows are sent. */
#include "myhaul/server/cluster.h"
#include "myhaul/server/schema/listing.h"
#include "myhaul/server/schema/show_create.h"
#include "myhaul/sql/definition.h"
#include "policy.h"
#include "steps.h"

/* The time to build one index, as a multiple of the time for LOAD DATA. */
#define INDEX_COST 0.3
#define IMPORT_DIGITS 16
/* So many bytes of rows take about as long to load as their table takes to create. */
#define SMALL_TABLE ((guint64)64 * 1024)

static const char *
period_role(const MhObject *table, const MhColumn *column)
{
    if (g_strcmp0(column->name, table->row_start) == 0)
        return "the ROW START";
    return g_strcmp0(column->name, table->row_end) == 0 ? "the ROW END" : "an ordinary column";
}

static void
check_text_as_json(const MhTablePlan *self, const MhColumn *column)
{
    g_autofree char *change = g_strdup_printf(
        "%s: column %s was dumped as text. As JSON it sorts keys, keeps one of equal keys, and rounds numbers",
        self->table->label, column->name);
    if (self->plan->options->translates)
        mh_log(self->plan->run->log, MH_LOG_WARNING, "%s", change);
    else
        mh_plan_obstruct(self->plan, "%s. --translate allows that", change);
}

static void
match_columns(MhTablePlan *self)
{
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        const MhColumn *match = mh_column_named(self->target->columns, column->name);
        const MhColumnDef *declared = match != NULL ? mh_table_def_column(self->definition, match->name) : NULL;
        if (match == NULL)
            mh_plan_obstruct(self->plan, "%s has no stored column %s on the target. Drop or rename it after the load",
                             self->table->label, column->name);
        else if (self->table->has_rows &&
                 strcmp(period_role(self->table, column), period_role(self->target, match)) != 0)
            mh_plan_obstruct(self->plan,
                             "column %s of %s is %s in the dump and %s on the target, which would confuse old rows "
                             "with current ones. Use --drop-table, or give the table the dump's system versioning",
                             column->name, self->table->label, period_role(self->table, column),
                             period_role(self->target, match));
        else if (declared != NULL && !mh_column_fits(column, declared))
            mh_plan_obstruct(self->plan,
                             "column %s of %s was dumped as %s, and its type on the target could change values "
                             "without a warning. Load into the old type, and ALTER it afterwards",
                             column->name, self->table->label, column->type);
        else
            self->columns[i].is_converted =
                column->encoding == MH_ENCODING_TEXT && g_strcmp0(match->charset, column->charset) != 0;
        if (match != NULL && column->encoding == MH_ENCODING_TEXT && strcmp(match->type, "json") == 0)
            check_text_as_json(self, column);
    }
}

/* MySQL's LOAD DATA would make up values for them, without a warning. */
static void
check_added_columns(const MhTablePlan *self)
{
    for (guint i = 0; i < self->definition->columns->len && self->table->rows > 0; i++) {
        const MhColumnDef *column = self->definition->columns->pdata[i];
        if (column->not_null && !column->has_default && !column->auto_increment && !column->generated &&
            !column->row_start && !column->row_end && mh_column_named(self->table->columns, column->name) == NULL)
            mh_plan_obstruct(self->plan, "column %s of %s is not in the dump. Give it a DEFAULT, or let it be NULL",
                             column->name, self->table->label);
    }
}

static void
warn_of_difference(const MhTablePlan *self)
{
    const MhLoadPlan *plan = self->plan;
    if (self->table->definition == NULL || self->table->translated || plan->is_cleared ||
        mh_load_plan_action(plan, self->table) == MH_LOAD_TRUNCATE)
        return;
    g_autofree char *difference = mh_definition_difference(self->table, self->target);
    if (difference != NULL && !g_str_has_prefix(difference, "AUTO_INCREMENT"))
        mh_log(plan->run->log, MH_LOG_WARNING, "%s keeps its definition, though %s", self->table->label, difference);
}

/* A column's definition as it is printed, or NULL. A server prints the columns first. */
static char *
column_text(const MhTableDef *definition, const char *name)
{
    guint position = 0;
    if (!g_ptr_array_find(definition->columns, mh_table_def_column(definition, name), &position))
        return NULL;
    MhSpan span = ((const MhElement *)definition->elements->pdata[position])->span;
    return g_strndup(span.start, (gsize)(span.end - span.start));
}

/* Whether the existing table has the dump's stored generated columns, and computes them from unconverted text. A load
 * of rows alone has no expressions to compare, so there it goes by their names, types and character sets. */
static gboolean
generates_alike(const MhTablePlan *self)
{
    const MhObject *table = self->table;
    g_autoptr(MhTableDef) dumped = table->definition != NULL ? mh_table_def_parse(table->definition, NULL) : NULL;
    gboolean is_alike = TRUE;
    for (guint i = 0; i < table->columns->len; i++)
        is_alike &= !self->columns[i].is_converted;
    for (guint i = 0; is_alike && i < table->generated->len; i++) {
        const MhColumn *column = table->generated->pdata[i];
        const MhColumn *match = mh_column_named(self->target->generated, column->name);
        g_autofree char *wanted = dumped != NULL ? column_text(dumped, column->name) : NULL;
        g_autofree char *present = column_text(self->definition, column->name);
        is_alike = match != NULL && g_strcmp0(match->type, column->type) == 0 &&
                   g_strcmp0(match->charset, column->charset) == 0 &&
                   (dumped == NULL || g_strcmp0(wanted, present) == 0);
    }
    return is_alike;
}

/* TRUNCATE and DROP forget it, and numbers that were handed out would be handed out again. The swap sees to the counter
 * of a table that stays in use until then. */
static gboolean
plan_counter(MhTablePlan *self, GError **error)
{
    const MhLoadPlan *plan = self->plan;
    if (!self->has_settable_counter || self->appends)
        return TRUE;
    gboolean has_other = self->target != NULL && self->table->definition != NULL;
    g_autoptr(MhTableDef) dumped = has_other ? mh_table_def_parse(self->table->definition, NULL) : NULL;
    const MhEntry *recorded = mh_plan_recall(plan, MH_STEP_COUNTER, self->key);
    guint64 counter = self->target != NULL ? self->definition->counter : 0;
    gboolean is_cleared_first = !plan->is_cleared && mh_plan_clears(plan, self->table);
    if (self->target == NULL && is_cleared_first && !mh_show_counter(plan->conn, self->table, &counter, error))
        return FALSE;
    counter = MAX(MAX(counter, recorded != NULL ? recorded->amount : 0), dumped != NULL ? dumped->counter : 0);
    gboolean may_be_emptied = !mh_table_plan_creates(self) &&
                              (mh_load_plan_action(plan, self->table) == MH_LOAD_TRUNCATE || !self->is_transactional);
    if (may_be_emptied || counter > self->definition->counter)
        self->counter = counter;
    return TRUE;
}

MhObject *
mh_import_name_new(const char *database, const char *table)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, table, -1);
    g_autofree char *name = g_strdup_printf(MH_JOURNAL_PREFIX "import_%.*s", IMPORT_DIGITS, hash);
    return mh_object_new(MH_OBJECT_TABLE, database, name);
}

/* Any later load of this table has to find the same name. NULL if neither this load nor an earlier one has a use for
 * it. */
static MhObject *
name_for_import(const MhTablePlan *self)
{
    g_autoptr(MhObject) table = mh_import_name_new(self->stored->database, self->table->name);
    const MhLoadPlan *plan = self->plan;
    gboolean follows_load = plan->resumes || plan->abandoned->len > 0 || mh_plan_existing(plan, table) != NULL;
    return plan->options->direct || follows_load ? g_steal_pointer(&table) : NULL;
}

static gboolean
may_warn_harmlessly(const MhTableDef *definition)
{
    /* Expressions warn of what they meet, and FLOAT(M,D) of its own largest value. */
    gboolean found = mh_table_def_has_generated(definition) || mh_table_def_has(definition, MH_ELEMENT_CHECK);
    MH_FOREACH (const MhColumnDef, column, definition->columns)
        found |= column->has_scale && strcmp(column->type, "decimal") != 0;
    for (guint i = 0; i < definition->elements->len; i++) {
        const GArray *parts = ((const MhElement *)definition->elements->pdata[i])->parts;
        for (guint k = 0; k < parts->len; k++)
            found |= g_array_index(parts, MhIndexPart, k).column == NULL;
    }
    return found;
}

static gboolean
defers_indexes(const MhTablePlan *self, const MhTableDef *definition)
{
    const MhLoadPlan *plan = self->plan;
    /* With a FULLTEXT index in place, InnoDB takes a table's own document ids only in rising order. */
    if (mh_table_def_has(definition, MH_ELEMENT_FULLTEXT) && mh_table_def_column(definition, "FTS_DOC_ID") != NULL)
        return TRUE;
    /* Galera holds up every commit in the cluster for as long as an index is built. */
    if (plan->options->weighs_indexes && mh_server_is_galera(plan->server))
        return FALSE;
    return mh_policy_defers_indexes(plan->options, self->table, definition, mh_server_is_mariadb(plan->server),
                                    mh_server_variable_number(plan->server, "innodb_buffer_pool_size"));
}

/* Notes what later steps need of the definition, so that few of them have to parse it again. */
static void
note_definition(MhTablePlan *self)
{
    const MhServer *server = self->plan->server;
    const MhTableDef *definition = self->definition;
    const MhColumnDef *counter = mh_table_def_auto_increment(definition);
    self->counter_column = counter != NULL ? g_strdup(counter->name) : NULL;
    self->defined_counter = definition->counter;
    self->defined_columns = definition->columns->len;
    self->index_count = mh_count_indexes(definition);
    self->has_settable_counter = mh_table_has_settable_counter(definition);
    self->is_versioned = definition->versioned;
    self->has_foreign_keys = mh_table_def_has(definition, MH_ELEMENT_FOREIGN_KEY);
    self->may_warn = self->target == NULL && may_warn_harmlessly(definition);
    self->defers_indexes = defers_indexes(self, definition);
    for (guint i = 0; i < self->table->columns->len && !mh_server_is_mariadb(server); i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        const MhColumnDef *declared = mh_table_def_column(definition, column->name);
        self->columns[i].is_json = declared != NULL && strcmp(declared->type, "json") == 0;
    }
}

static gboolean
add_table(MhLoadPlan *plan, MhObject *table, GError **error)
{
    MhLoadAction action = mh_load_plan_action(plan, table);
    MhTablePlan *self = g_new(MhTablePlan, 1);
    *self = (MhTablePlan){ .plan = plan,
                           .table = table,
                           .key = mh_journal_subject(table),
                           .appends = action == MH_LOAD_APPEND,
                           .columns = g_new0(MhTargetColumn, table->columns->len + 1),
                           .triggers = mh_object_list_new() };
    g_ptr_array_add(plan->tables, self);
    g_hash_table_insert(plan->by_object, table, self);

    if (!mh_plan_creates(plan, table)) {
        self->target = mh_plan_inspect(plan, table, error);
        if (self->target == NULL)
            return FALSE;
    }
    const MhObject *on_target = mh_table_plan_model(self);
    self->is_transactional = mh_object_is_transactional(on_target);
    self->duplicates = self->appends && table->columns->len > 0 ? plan->catalog->duplicates : MH_DUPLICATES_FAIL;
    self->definition = mh_table_def_parse(on_target->definition, error);
    if (self->definition == NULL)
        return mh_fail_while(error, "%s", table->label);
    note_definition(self);
    if (!mh_plan_stored_table(self, error))
        return FALSE;
    self->import_name = name_for_import(self);
    if (self->target != NULL) {
        match_columns(self);
        check_added_columns(self);
        warn_of_difference(self);
    }
    /* A merge has the values computed in a table that holds the dump's rows alone. */
    gboolean stands_alone = !self->appends || plan->options->existing == MH_EXISTING_MERGE;
    self->checks_generated =
        table->generated->len > 0 && stands_alone && (self->target == NULL || generates_alike(self));
    g_autofree char *loss = mh_table_describe_loss(table);
    if (loss != NULL && mh_plan_existing(plan, table) != NULL && !plan->is_cleared && plan->obstacles->len == 0 &&
        action != MH_LOAD_FILL && !self->appends)
        mh_log(plan->run->log, MH_LOG_WARNING, "%s", loss);
    if (self->definition->versioned && action == MH_LOAD_TRUNCATE)
        mh_plan_obstruct(plan, "%s has a history, so the server will not truncate it. Use --drop-table", table->label);
    if (!mh_check_special_rows(self, error))
        return FALSE;
    if (!plan_counter(self, error))
        return FALSE;
    if (plan->is_cleared && !plan->has_all_tables && !mh_plan_resumption(self, error))
        return FALSE;
    if (!plan->options->direct && plan->options->existing != MH_EXISTING_MERGE)
        g_clear_pointer(&self->definition, mh_table_def_free);
    return TRUE;
}

/* From mh_inspect_key() of a table to the MhElements of the foreign keys that point at it. */
static GHashTable *
map_references(const MhLoadPlan *plan)
{
    GHashTable *references = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    MH_FOREACH (const MhTablePlan, child, plan->tables) {
        g_autoptr(MhTableDef) definition = child->has_foreign_keys ? mh_table_plan_parse(child) : NULL;
        for (guint i = definition != NULL ? definition->elements->len : 0; i > 0; i--) {
            const MhElement *element = definition->elements->pdata[i - 1];
            const char *database = mh_foreign_key_database(element, child->table->database);
            if (element->kind != MH_ELEMENT_FOREIGN_KEY || !g_utf8_validate(database, -1, NULL) ||
                !g_utf8_validate(element->parent_table, -1, NULL))
                continue;
            g_autofree char *key = mh_inspect_key(plan->server, MH_OBJECT_TABLE, database, element->parent_table);
            if (!g_hash_table_contains(references, key))
                g_hash_table_insert(references, g_strdup(key),
                                    g_ptr_array_new_with_free_func((GDestroyNotify)mh_element_free));
            g_ptr_array_add(g_hash_table_lookup(references, key), g_ptr_array_steal_index(definition->elements, i - 1));
        }
    }
    return references;
}

static void
choose_method(MhTablePlan *self, double all_cost)
{
    const MhLoadPlan *plan = self->plan;
    self->by_insert = !mh_server_variable_is_on(plan->server, "local_infile") || self->duplicates != MH_DUPLICATES_FAIL;
    self->has_one_writer = !self->is_transactional || (plan->options->keeps_row_order && self->table->key->len == 0);

    /* LOAD DATA holds the auto-increment lock from its first row to its last. A table that would then run on alone
     * is faster through INSERTs, which cost more but take no such lock. */
    if (!self->by_insert && !self->has_one_writer && self->counter_column != NULL &&
        g_strcmp0(mh_server_variable(plan->server, "innodb_autoinc_lock_mode"), "2") != 0) {
        self->by_insert =
            self->table->bytes > plan->options->defer_indexes_above &&
            mh_policy_prefers_inserts((double)self->table->bytes, self->index_cost, all_cost, plan->run->threads);
        self->has_one_writer = !self->by_insert;
    }
}

static void
choose_steps(MhTablePlan *self, GHashTable *references)
{
    const MhObject *table = self->table;
    const MhServer *server = self->plan->server;
    g_autofree char *key = mh_inspect_key(server, MH_OBJECT_TABLE, table->database, table->name);
    /* A staged table gets its children only when it has all its indexes. */
    const GPtrArray *referenced = self->is_staged ? NULL : g_hash_table_lookup(references, key);
    /* The server still has such a table open then, which it has not after thousands of others. */
    self->is_filled_at_once =
        table->bytes <= SMALL_TABLE && !self->has_foreign_keys && !g_hash_table_contains(references, key);
    if (mh_table_plan_creates(self) && !self->is_created && self->defers_indexes) {
        g_autoptr(MhTableDef) stored = mh_table_plan_parse_stored(self);
        self->steps = mh_table_steps_new(stored, referenced);
    }
    if (self->plan->options->direct)
        mh_direct_choose(self, referenced);
    if (self->steps != NULL && self->steps->index_clauses->len > 0)
        self->index_cost = INDEX_COST * self->index_count * (double)table->bytes;
}

gboolean
mh_plan_tables(MhLoadPlan *plan, GError **error)
{
    MH_FOREACH (MhObject, table, plan->catalog->objects)
        if (table->kind == MH_OBJECT_TABLE && mh_load_plan_action(plan, table) != MH_LOAD_KEEP &&
            !add_table(plan, table, error))
            return FALSE;

    g_autoptr(GHashTable) references = map_references(plan);
    double all_cost = 0;
    MH_FOREACH (MhTablePlan, table, plan->tables) {
        choose_steps(table, references);
        all_cost += table->is_direct ? 0 : (double)table->table->bytes + table->index_cost;
    }
    for (guint i = 0; i < plan->tables->len; i++)
        choose_method(plan->tables->pdata[i], all_cost);
    if (all_cost > 0 && !plan->has_all_tables && !mh_server_variable_is_on(plan->server, "local_infile"))
        mh_log(plan->run->log, MH_LOG_INFO,
               "local_infile is off on the target, so rows go in by INSERT; SET GLOBAL local_infile = ON is faster");
    return TRUE;
}
