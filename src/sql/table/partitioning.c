#include "myhaul/sql/table/partitioning.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"

#define QUOTED_BYTES 40

typedef struct {
    MhPartitioning *result;
    const MhTableDef *table;
    MhLexer lexer;
} Parser;

static gboolean
fail_here(const Parser *self, GError **error)
{
    const char *text = self->lexer.token.text;
    gsize length = MIN((gsize)(self->lexer.end - text), QUOTED_BYTES);
    const char *newline = memchr(text, '\n', length);
    g_autofree char *shown = g_utf8_make_valid(text, newline != NULL ? newline - text : (gssize)length);
    return mh_fail(error, MH_ERROR_FAILED, "its partitioning has %s", *shown != '\0' ? shown : "an unknown form");
}

static gboolean
take_number(MhLexer *lexer, guint64 least, guint64 most, guint64 *number)
{
    g_autofree char *text = g_strndup(lexer->token.text, lexer->token.length);
    if (!g_ascii_string_to_unsigned(text, 10, least, most, number, NULL))
        return FALSE;
    mh_lexer_advance(lexer);
    return TRUE;
}

/* Passes all up to the next comma or closing bracket, or with `takes_commas` up to the latter. */
static MhSpan
take_item(MhLexer *lexer, gboolean takes_commas)
{
    const char *start = lexer->token.text;
    mh_lexer_skip_to(lexer, takes_commas ? ")" : ", | )");
    return (MhSpan){ start, lexer->token.text };
}

static gboolean
take_bracketed(MhLexer *lexer, MhSpan *inside)
{
    if (!mh_lexer_accept(lexer, "("))
        return FALSE;
    *inside = take_item(lexer, TRUE);
    return mh_lexer_accept(lexer, ")");
}

static gboolean
is_identity(const MhTableDef *table, const MhElement *key)
{
    gboolean is_whole = key->kind == MH_ELEMENT_UNIQUE;
    for (guint i = 0; is_whole && i < key->parts->len; i++) {
        const MhIndexPart *part = &g_array_index(key->parts, MhIndexPart, i);
        const MhColumnDef *column = mh_table_def_column(table, part->column);
        is_whole = column != NULL && column->not_null && !part->is_prefix;
    }
    return is_whole || key->kind == MH_ELEMENT_PRIMARY;
}

/* KEY () stands for the primary key, or for the unique one that takes its place. */
static gboolean
add_key_columns(const MhTableDef *table, GPtrArray *columns, GError **error)
{
    MH_FOREACH (const MhElement, key, table->elements) {
        if (!is_identity(table, key))
            continue;
        for (guint i = 0; i < key->parts->len; i++) {
            const MhIndexPart *part = &g_array_index(key->parts, MhIndexPart, i);
            const MhColumnDef *column = mh_table_def_column(table, part->column);
            if (column == NULL || part->is_prefix)
                return mh_fail(error, MH_ERROR_FAILED, "it is partitioned by a key with a prefix");
            g_ptr_array_add(columns, (gpointer)column);
        }
        return TRUE;
    }
    return mh_fail(error, MH_ERROR_FAILED, "it is partitioned by a key that it does not have");
}

static gboolean
parse_columns(Parser *self, MhPartitionRule *rule, GError **error)
{
    MhLexer *lexer = &self->lexer;
    rule->columns = g_ptr_array_new();
    if (rule->method == MH_PARTITION_BY_KEY && mh_lexer_accept(lexer, "( )"))
        return add_key_columns(self->table, rule->columns, error);
    if (!mh_lexer_accept(lexer, "("))
        return fail_here(self, error);
    do {
        g_autofree char *name = mh_lexer_take_name(lexer);
        const MhColumnDef *column = mh_table_def_column(self->table, name);
        if (column == NULL)
            return fail_here(self, error);
        g_ptr_array_add(rule->columns, (gpointer)column);
    } while (mh_lexer_accept(lexer, ","));
    return mh_lexer_accept(lexer, ")") || fail_here(self, error);
}

static gboolean
parse_rule(Parser *self, MhPartitionRule *rule, GError **error)
{
    static const char *const methods[] = { NULL, "RANGE", "LIST", "HASH", "KEY" };
    MhLexer *lexer = &self->lexer;
    rule->is_linear = mh_lexer_accept(lexer, "LINEAR");
    for (guint i = MH_PARTITION_BY_RANGE; i < G_N_ELEMENTS(methods) && rule->method == MH_PARTITION_BY_NOTHING; i++)
        if (mh_lexer_accept(lexer, methods[i]))
            rule->method = (MhPartitionMethod)i;
    if (rule->method == MH_PARTITION_BY_NOTHING)
        return fail_here(self, error);
    rule->is_old_key = mh_lexer_accept(lexer, "ALGORITHM = 1");
    mh_lexer_accept(lexer, "ALGORITHM = 2");
    if (rule->method == MH_PARTITION_BY_KEY ||
        (rule->method != MH_PARTITION_BY_HASH && mh_lexer_accept(lexer, "COLUMNS"))) {
        if (!parse_columns(self, rule, error))
            return FALSE;
    } else if (!take_bracketed(lexer, &rule->expression)) {
        return fail_here(self, error);
    }
    guint64 count = 1;
    if (mh_lexer_accept(lexer, "PARTITIONS | SUBPARTITIONS") && !take_number(lexer, 1, MH_MOST_PARTITIONS, &count))
        return fail_here(self, error);
    rule->count = (guint)count;
    return TRUE;
}

static gboolean
parse_list(Parser *self, guint partition)
{
    MhLexer *lexer = &self->lexer;
    do {
        MhPartitionValue value = { .partition = partition };
        if (!mh_lexer_sees(lexer, "("))
            value.literals = take_item(lexer, FALSE);
        else if (!take_bracketed(lexer, &value.literals))
            return FALSE;
        g_array_append_val(self->result->values, value);
    } while (mh_lexer_accept(lexer, ","));
    return mh_lexer_accept(lexer, ")");
}

static gboolean
parse_values(Parser *self, guint partition)
{
    MhLexer *lexer = &self->lexer;
    MhPartitionMethod method = self->result->rule.method;
    if (method == MH_PARTITION_BY_LIST && mh_lexer_accept(lexer, "DEFAULT")) {
        self->result->default_partition = (int)partition;
        return TRUE;
    }
    if (method == MH_PARTITION_BY_LIST)
        return mh_lexer_accept(lexer, "VALUES IN (") && parse_list(self, partition);
    if (method != MH_PARTITION_BY_RANGE)
        return TRUE;
    if (!mh_lexer_accept(lexer, "VALUES LESS THAN"))
        return FALSE;
    MhPartitionValue value = { partition, mh_token_span(&lexer->token) };
    if (!mh_lexer_accept(lexer, "MAXVALUE") && !take_bracketed(lexer, &value.literals))
        return FALSE;
    g_array_append_val(self->result->values, value);
    return TRUE;
}

/* It stops at any other option, such as DATA DIRECTORY and TABLESPACE. */
static gboolean
parse_options(MhLexer *lexer, MhPartitionLeaf *leaf)
{
    for (gboolean is_valid = TRUE; is_valid;) {
        if (mh_lexer_accept(lexer, "MAX_ROWS ="))
            is_valid = take_number(lexer, 0, G_MAXUINT64, &leaf->max_rows);
        else if (mh_lexer_accept(lexer, "MIN_ROWS ="))
            is_valid = take_number(lexer, 0, G_MAXUINT64, &leaf->min_rows);
        else if (mh_lexer_accept(lexer, "COMMENT ="))
            mh_lexer_advance(lexer);
        else if (!mh_lexer_accept(lexer, "ENGINE = InnoDB"))
            return TRUE;
    }
    return FALSE;
}

static void
add_unlisted_leaves(MhPartitioning *self, const char *partition, MhPartitionLeaf leaf)
{
    for (guint i = 0; i < self->subrule.count && self->leaves->len <= MH_MOST_PARTITIONS; i++) {
        leaf.name = self->subrule.method != MH_PARTITION_BY_NOTHING ? g_strdup_printf("%ssp%u", partition, i)
                                                                    : g_strdup(partition);
        g_array_append_val(self->leaves, leaf);
    }
}

static gboolean
parse_subpartitions(Parser *self, const MhPartitionLeaf *inherited)
{
    MhLexer *lexer = &self->lexer;
    MhPartitioning *result = self->result;
    guint before = result->leaves->len;
    do {
        MhPartitionLeaf leaf = *inherited;
        leaf.name = mh_lexer_accept(lexer, "SUBPARTITION") ? mh_lexer_take_name(lexer) : NULL;
        gboolean is_valid = leaf.name != NULL && parse_options(lexer, &leaf);
        g_array_append_val(result->leaves, leaf);
        if (!is_valid)
            return FALSE;
    } while (mh_lexer_accept(lexer, ","));
    if (before == 0)
        result->subrule.count = result->leaves->len;
    return result->leaves->len - before == result->subrule.count && mh_lexer_accept(lexer, ")");
}

static gboolean
parse_partitions(Parser *self)
{
    MhLexer *lexer = &self->lexer;
    MhPartitioning *result = self->result;
    result->rule.count = 0;
    do {
        g_autofree char *name = mh_lexer_accept(lexer, "PARTITION") ? mh_lexer_take_name(lexer) : NULL;
        MhPartitionLeaf leaf = { 0 };
        if (name == NULL || !parse_values(self, result->rule.count++))
            return FALSE;
        if (!parse_options(lexer, &leaf))
            return FALSE;
        if (result->subrule.method == MH_PARTITION_BY_NOTHING || !mh_lexer_accept(lexer, "("))
            add_unlisted_leaves(result, name, leaf);
        else if (!parse_subpartitions(self, &leaf))
            return FALSE;
    } while (mh_lexer_accept(lexer, ","));
    return mh_lexer_accept(lexer, ")");
}

static gboolean
parse_clause(Parser *self, GError **error)
{
    MhPartitioning *result = self->result;
    if (!parse_rule(self, &result->rule, error))
        return FALSE;
    if (mh_lexer_accept(&self->lexer, "SUBPARTITION BY")) {
        if (!mh_lexer_sees_any(&self->lexer, "LINEAR HASH KEY"))
            return fail_here(self, error);
        if (!parse_rule(self, &result->subrule, error))
            return FALSE;
    }
    if (mh_lexer_accept(&self->lexer, "(")) {
        if (!parse_partitions(self))
            return fail_here(self, error);
    } else if (result->rule.method >= MH_PARTITION_BY_HASH) {
        for (guint i = 0; i < result->rule.count; i++) {
            g_autofree char *name = g_strdup_printf("p%u", i);
            add_unlisted_leaves(result, name, (MhPartitionLeaf){ 0 });
        }
    }
    guint leaves = result->leaves->len;
    return (self->lexer.token.kind == MH_TOKEN_END && leaves <= MH_MOST_PARTITIONS &&
            leaves == (guint64)result->rule.count * result->subrule.count) ||
           fail_here(self, error);
}

/* Leaves the lexer after PARTITION BY. */
static GString *
take_plain_tail(MhLexer *lexer)
{
    const char *start = lexer->token.text;
    const char *end = start;
    gboolean is_in_comment = FALSE;
    while (!mh_lexer_at_end(lexer) && !mh_lexer_accept(lexer, "PARTITION BY")) {
        end = lexer->next;
        is_in_comment = lexer->in_versioned_comment;
        mh_lexer_advance(lexer);
    }
    return g_string_append(g_string_new_len(start, end - start), is_in_comment ? " */" : "");
}

static void
leaf_clear(gpointer leaf)
{
    g_free(((MhPartitionLeaf *)leaf)->name);
}

MhPartitioning *
mh_partitioning_parse(const MhTableDef *table, GError **error)
{
    g_autoptr(MhPartitioning) self = g_new(MhPartitioning, 1);
    Parser parser = { .result = self, .table = table, .lexer = mh_lexer_start_span(table->tail) };
    *self = (MhPartitioning){ .subrule.count = 1,
                              .values = g_array_new(FALSE, FALSE, sizeof(MhPartitionValue)),
                              .default_partition = -1,
                              .leaves = g_array_new(FALSE, FALSE, sizeof(MhPartitionLeaf)) };
    g_array_set_clear_func(self->leaves, leaf_clear);
    self->plain_tail = take_plain_tail(&parser.lexer);
    return parse_clause(&parser, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_partitioning_free(MhPartitioning *self)
{
    g_clear_pointer(&self->rule.columns, g_ptr_array_unref);
    g_clear_pointer(&self->subrule.columns, g_ptr_array_unref);
    g_array_unref(self->values);
    g_array_unref(self->leaves);
    mh_string_free(self->plain_tail);
    g_free(self);
}
