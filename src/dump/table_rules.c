#include "table_rules.h"

#include "column_rules.h"
#include "myhaul/base/bytes.h"
#include "myhaul/model/history.h"
#include "myhaul/rows/mask/mask.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/json_text.h"
#include "myhaul/sql/quote.h"

#define SHORTEST_KEY 16

/* A mask that myhaul applies to one column of each row. */
typedef struct {
    guint position;
    MhMask *mask;
    const MhRule *rule;
} ColumnMask;

struct MhTableRules {
    const GPtrArray *rules;
    GBytes *key;
    GHashTable *masks; /* from a table to its GArray of ColumnMask */
    GHashTable *used;  /* from an MhRule to a table that has its column, or to NULL while none has */
};

static void
column_mask_clear(gpointer data)
{
    mh_mask_free(((ColumnMask *)data)->mask);
}

void
mh_table_rules_free(MhTableRules *self)
{
    g_clear_pointer(&self->key, g_bytes_unref);
    g_hash_table_unref(self->masks);
    g_hash_table_unref(self->used);
    g_free(self);
}

static gboolean
is_keyed(const MhRule *rule)
{
    return rule->kind == MH_RULE_MASK && g_ascii_strncasecmp(rule->text, "keyed", strlen("keyed")) == 0;
}

/* A final newline, or a byte order mark, must not make it another key. */
static gboolean
read_key(MhTableRules *self, const char *path, GError **error)
{
    gboolean has_keyed_mask = FALSE;
    for (guint i = 0; self->rules != NULL && i < self->rules->len; i++)
        has_keyed_mask |= is_keyed(self->rules->pdata[i]);
    if (!has_keyed_mask)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--mask-key-file is given, but no option file that was read has a keyed mask");
    g_autofree char *content = NULL;
    gsize length = 0;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &content, &length, &failure))
        return mh_fail(error, MH_ERROR_USAGE, "--mask-key-file: %s", failure->message);
    gsize start = g_str_has_prefix(content, MH_BYTE_ORDER_MARK) ? strlen(MH_BYTE_ORDER_MARK) : 0;
    while (length > start && g_ascii_isspace(content[length - 1]))
        length--;
    self->key = g_bytes_new(content + start, length - start);
    return length - start >= SHORTEST_KEY ||
           mh_fail(error, MH_ERROR_USAGE,
                   "the key in %s is shorter than %d characters. 'openssl rand -hex 32' makes one", path, SHORTEST_KEY);
}

/* The SQL of a function that the server applies, or NULL for any other. */
static char *
translate_function(const char *text, const MhColumn *column, gboolean *needs_value)
{
    g_autofree char *name = g_ascii_strdown(text, (gssize)strcspn(text, " \t"));
    const char *rest = text + strlen(name) + strspn(text + strlen(name), " \t");
    *needs_value = strcmp(name, "apply") == 0;
    if (strcmp(name, "null") == 0)
        return g_strdup(*rest == '\0' ? "NULL" : "");
    if (!*needs_value)
        return strcmp(name, "constant") == 0 ? g_strdup(rest) : NULL;
    g_autofree char *before = mh_mask_take_quoted(&rest);
    g_autofree char *after = mh_mask_take_quoted(&rest);
    g_autofree char *value =
        column->expression != NULL ? mh_sql("(%s\n)", column->expression) : mh_sql("%N", column->name);
    return before != NULL && *rest == '\0' ? g_strconcat(before, value, after, NULL) : g_strdup("");
}

static gboolean
is_keyed_already(const GArray *masks, guint position)
{
    for (guint i = masks->len; i > 0; i--)
        if (g_array_index(masks, ColumnMask, i - 1).position == position)
            return is_keyed(g_array_index(masks, ColumnMask, i - 1).rule);
    return FALSE;
}

static gboolean
add_mask(const MhTableRules *self, const MhObject *table, const MhRule *rule, MhColumn *column, GArray *masks,
         GError **error)
{
    guint position = (guint)mh_columns_find(table->columns, column->name);
    gboolean needs_value = FALSE;
    g_autofree char *expression = translate_function(rule->text, column, &needs_value);
    if (expression == NULL) {
        const ColumnMask masked = { .position = position,
                                    .mask = mh_mask_new(rule->text, column, self->key, error),
                                    .rule = rule };
        if (masked.mask == NULL)
            return FALSE;
        /* Two sections may ask for it, and masking twice would break the joins with other tables. */
        if (is_keyed(rule) && is_keyed_already(masks, position))
            mh_mask_free(masked.mask);
        else
            g_array_append_val(masks, masked);
        return TRUE;
    }
    for (guint i = masks->len; i > 0; i--) {
        if (g_array_index(masks, ColumnMask, i - 1).position == position && needs_value)
            return mh_fail(error, MH_ERROR_USAGE,
                           "apply is run by the source, so it must come before the other masks of column %s",
                           column->name);
        if (g_array_index(masks, ColumnMask, i - 1).position == position)
            g_array_remove_index(masks, i - 1);
    }
    if (!column->nullable && g_ascii_strcasecmp(expression, "NULL") == 0)
        return mh_fail(error, MH_ERROR_USAGE, "column %s of %s is NOT NULL. Use constant", column->name, table->label);
    return mh_column_set_expression(column, expression, error);
}

static gboolean
follow_rule(MhTableRules *self, MhObject *table, const MhTableDef *definition, const MhRule *rule, GArray *masks,
            GError **error)
{
    /* A section for many tables holds for those that have the column. A generated one would be computed again. */
    gboolean is_wide = *rule->database == '\0' || *rule->table == '\0';
    const MhColumnDef *declared = rule->column != NULL ? mh_table_def_column(definition, rule->column) : NULL;
    if (declared != NULL && declared->generated)
        return mh_fail(error, MH_ERROR_USAGE, "column %s of %s is generated. Mask the columns that it is made of",
                       declared->name, table->label);
    if (rule->column != NULL && is_wide && mh_columns_find(table->columns, rule->column) < 0) {
        if (!g_hash_table_contains(self->used, rule))
            g_hash_table_insert(self->used, (gpointer)rule, NULL);
        return TRUE;
    }
    g_hash_table_insert(self->used, (gpointer)rule, table);
    table->is_masked = TRUE;
    if (rule->column == NULL)
        return mh_table_replace_columns(table, rule->text, error);
    MhColumn *column = mh_table_find_column(table, rule->column, error);
    if (column == NULL)
        return FALSE;
    if (rule->kind == MH_RULE_MASK)
        return add_mask(self, table, rule, column, masks, error);
    return mh_column_set_expression(column, rule->text, error);
}

/* The period tells current rows from deleted ones, which a load would otherwise bring back. */
static gboolean
check_period_column(const MhObject *table, const char *name, const GArray *masks, GError **error)
{
    int position = mh_columns_find(table->columns, name);
    gboolean is_kept = position >= 0 && ((const MhColumn *)table->columns->pdata[position])->expression == NULL;
    for (guint i = 0; i < masks->len; i++)
        is_kept &= (int)g_array_index(masks, ColumnMask, i).position != position;
    return is_kept ||
           mh_fail(error, MH_ERROR_USAGE,
                   "%s is system-versioned, so its rules must keep the period column %s as it is", table->label, name);
}

static gboolean
apply_column_rules(MhTableRules *self, MhObject *table, GError **error)
{
    g_autoptr(MhTableDef) definition = mh_table_def_parse(table->definition, error);
    if (definition == NULL)
        return FALSE;
    const MhRule *select = mh_rules_find(self->rules, MH_RULE_SELECT_LIST, table->database, table->name);
    const MhRule *insert = mh_rules_find(self->rules, MH_RULE_INSERT_LIST, table->database, table->name);
    table->is_masked = select != NULL || insert != NULL;
    if ((select != NULL || insert != NULL) && !mh_table_choose_columns(table, select, insert, error))
        return mh_fail_while(error, "%s", (select != NULL ? select : insert)->place);
    GArray *masks = g_array_new(FALSE, FALSE, sizeof(ColumnMask));
    g_array_set_clear_func(masks, column_mask_clear);
    g_hash_table_insert(self->masks, table, masks);
    for (MhRuleKind kind = MH_RULE_REPLACEMENTS; kind <= MH_RULE_MASK; kind++) {
        MH_FOREACH (const MhRule, rule, self->rules)
            if (rule->kind == kind && mh_rule_covers(rule, table->database, table->name) &&
                !follow_rule(self, table, definition, rule, masks, error))
                return mh_fail_while(error, "%s", rule->place);
    }
    if (!table->is_masked)
        return TRUE;
    if (table->row_start != NULL && !check_period_column(table, table->row_start, masks, error))
        return FALSE;
    if (table->row_end != NULL && !check_period_column(table, table->row_end, masks, error))
        return FALSE;
    mh_table_cast_expressions(table, definition);
    /* The digest of the generated columns would be made of the real values. */
    g_ptr_array_set_size(table->generated, 0);
    return TRUE;
}

static gboolean
apply_row_rules(MhObject *table, const GPtrArray *rules, const char *everywhere, GError **error)
{
    const MhRule *where = mh_rules_find(rules, MH_RULE_WHERE, table->database, table->name);
    const MhRule *limit = mh_rules_find(rules, MH_RULE_LIMIT, table->database, table->name);
    if (where != NULL && !mh_condition_is_plain(where->text))
        return mh_fail(error, MH_ERROR_USAGE, "%s: where is not one whole condition", where->place);
    const char *own = limit != NULL && limit->number == 0 ? "FALSE" : where != NULL ? where->text : NULL;
    table->where = own != NULL && everywhere != NULL ? mh_sql("(%s\n) AND (%s\n)", everywhere, own)
                                                     : g_strdup(own != NULL ? own : everywhere);
    table->is_masked |= limit != NULL;
    return TRUE;
}

static gboolean
check_merge_table(const MhObject *table, const GPtrArray *rules, GError **error)
{
    if (table->engine == NULL || g_ascii_strcasecmp(table->engine, "MRG_MyISAM") != 0)
        return TRUE;
    MH_FOREACH (const MhRule, rule, rules)
        if (rule->kind != MH_RULE_EXPORT && *rule->table != '\0' && mh_rule_covers(rule, table->database, table->name))
            return mh_fail(error, MH_ERROR_USAGE,
                           "%s: %s has no rows of its own. Put the rule on the tables that it merges", rule->place,
                           table->label);
    return TRUE;
}

/* The SQL is only prepared, so that it reads no row and keeps no lock. Other refusals are left to the reading. */
static gboolean
try_sql(const MhTableRules *self, MhConn *conn, const MhObject *table, GError **error)
{
    if (!table->is_masked && mh_rules_find(self->rules, MH_RULE_WHERE, table->database, table->name) == NULL)
        return TRUE;
    g_autoptr(GString) sql = g_string_new("SELECT 1");
    MH_FOREACH (const MhColumn, column, table->columns)
        if (column->expression != NULL)
            mh_sql_append(sql, ", %s", column->expression);
    mh_sql_append(sql, " FROM %N.%N WHERE (%s\n)", table->database, table->name,
                  table->where != NULL ? table->where : "TRUE");
    g_autoptr(GError) failure = NULL;
    if (mh_conn_use(conn, table->database, &failure))
        mh_conn_prepare(conn, sql, &failure);
    if (failure == NULL || !mh_error_is_refusal(failure))
        return mh_propagate(&failure, error);
    int number = failure->code;
    if (number == MH_ER_BAD_COLUMN || number == MH_ER_SYNTAX || number == MH_ER_NO_SUCH_TABLE ||
        number == MH_ER_NO_SUCH_ROUTINE || number == MH_ER_ARGUMENT_COUNT)
        return mh_fail(error, MH_ERROR_USAGE, "the SQL in the rules for %s does not run: %s", table->label,
                       failure->message);
    return TRUE;
}

static gboolean
apply_rules(MhTableRules *self, MhConn *conn, MhObject *table, const char *where, GError **error)
{
    table->rules_sha256 = mh_rules_digest(self->rules, table->database, table->name);
    if (self->rules != NULL && !apply_column_rules(self, table, error))
        return FALSE;
    if (!apply_row_rules(table, self->rules, where, error))
        return FALSE;
    return try_sql(self, conn, table, error);
}

/* A mask that is not SQL works on the text of a document, and gives back text. */
static void
choose_json_types(const MhTableRules *self, const MhObject *table)
{
    MH_FOREACH (MhColumn, column, table->columns)
        column->json_types = mh_column_is_json(column);
    const GArray *masks = g_hash_table_lookup(self->masks, table);
    for (guint i = 0; masks != NULL && i < masks->len; i++)
        ((MhColumn *)table->columns->pdata[g_array_index(masks, ColumnMask, i).position])->json_types = FALSE;
}

static gboolean
check_used(const MhTableRules *self, GError **error)
{
    for (guint i = 0; self->rules != NULL && i < self->rules->len; i++) {
        const MhRule *rule = self->rules->pdata[i];
        if (g_hash_table_contains(self->used, rule) && g_hash_table_lookup(self->used, rule) == NULL)
            return mh_fail(error, MH_ERROR_USAGE, "%s: none of the section's dumped tables has a column %s",
                           rule->place, rule->column);
    }
    return TRUE;
}

MhTableRules *
mh_table_rules_new(MhConn *conn, const GPtrArray *objects, const MhDumpOptions *options, MhLog *log, GError **error)
{
    const GPtrArray *rules = options->rules;
    g_autoptr(MhTableRules) self = g_new(MhTableRules, 1);
    *self = (MhTableRules){ .rules = rules,
                            .masks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                            .used = g_hash_table_new(NULL, NULL) };
    if (options->mask_key_file != NULL && !read_key(self, options->mask_key_file, error))
        return NULL;
    MH_FOREACH (MhObject, table, objects) {
        if (rules != NULL && !check_merge_table(table, rules, error))
            return NULL;
        if (table->has_rows && !apply_rules(self, conn, table, options->where, error))
            return NULL;
        choose_json_types(self, table);
        mh_table_set_end_year(table, mh_server_end_year(mh_conn_server(conn)));
        if (table->is_masked)
            mh_log(log, MH_LOG_INFO, "%s is masked or cut short by per-table rules", table->label);
    }
    /* MariaDB's statistics hold each column's smallest and largest value. */
    for (guint i = 0; rules != NULL && rules->len > 0 && i < objects->len; i++) {
        MhObject *table = objects->pdata[i];
        if (table->has_rows && strcmp(table->database, "mysql") == 0 && strcmp(table->name, "column_stats") == 0) {
            g_free(table->where);
            table->where = g_strdup("FALSE");
        }
    }
    return check_used(self, error) ? g_steal_pointer(&self) : NULL;
}

guint64
mh_table_rules_limit(const MhTableRules *self, const MhObject *table)
{
    const MhRule *limit = mh_rules_find(self->rules, MH_RULE_LIMIT, table->database, table->name);
    return limit != NULL ? limit->number : 0;
}

void
mh_table_rules_report(const MhTableRules *self, MhLog *log)
{
    GHashTableIter tables;
    g_hash_table_iter_init(&tables, self->masks);
    for (gpointer table = NULL, value = NULL; g_hash_table_iter_next(&tables, &table, &value);) {
        const GArray *masks = value;
        for (guint i = 0; i < masks->len; i++) {
            const ColumnMask *masked = &g_array_index(masks, ColumnMask, i);
            if (mh_mask_was_idle(masked->mask))
                mh_log(log, MH_LOG_WARNING, "%s: the mask has changed no value of %s, so column %s holds real ones",
                       masked->rule->place, ((const MhObject *)table)->label, masked->rule->column);
        }
    }
}

struct MhMasker {
    const MhObject *table;
    const GArray *masks;
    MhValue *row;
    GPtrArray *storage; /* a GString for each mask */
};

MhMasker *
mh_masker_new(const MhTableRules *rules, const MhObject *table)
{
    const GArray *masks = g_hash_table_lookup(rules->masks, table);
    if (masks == NULL || masks->len == 0)
        return NULL;
    MhMasker *self = g_new(MhMasker, 1);
    *self = (MhMasker){ .table = table,
                        .masks = masks,
                        .row = g_new(MhValue, table->columns->len),
                        .storage = g_ptr_array_new_with_free_func(mh_string_free) };
    for (guint i = 0; i < masks->len; i++)
        g_ptr_array_add(self->storage, g_string_new(NULL));
    return self;
}

const MhValue *
mh_masker_apply(MhMasker *self, const MhValue *row, GError **error)
{
    memcpy(self->row, row, self->table->columns->len * sizeof *row);
    for (guint i = 0; i < self->masks->len; i++) {
        const ColumnMask *masked = &g_array_index(self->masks, ColumnMask, i);
        if (!mh_mask_apply(masked->mask, &self->row[masked->position], self->storage->pdata[i], error)) {
            mh_fail_while(error, "the mask of column %s",
                          ((const MhColumn *)self->table->columns->pdata[masked->position])->name);
            return NULL;
        }
    }
    return self->row;
}

void
mh_masker_free(MhMasker *self)
{
    g_free(self->row);
    g_ptr_array_unref(self->storage);
    g_free(self);
}
