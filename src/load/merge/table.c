#include "table.h"

#include "myhaul/sql/quote.h"

#define TEXT_TYPES "char varchar tinytext text mediumtext longtext enum set"

gboolean
mh_column_def_is_any(const MhColumnDef *column, const char *types)
{
    const MhToken type = { .kind = MH_TOKEN_WORD, .text = column->type, .length = strlen(column->type) };
    return mh_token_is_any(&type, types);
}

const MhColumn *
mh_merge_table_target_column(const MhMergeTable *self, const MhColumnDef *column)
{
    const MhObject *target = self->plan->target;
    return mh_column_named(column->generated ? target->generated : target->columns, column->name);
}

static gboolean
is_period(const MhColumnDef *column)
{
    return column->row_start || column->row_end;
}

static gboolean
is_staged(const MhMergeTable *self, const MhColumnDef *column)
{
    return g_ptr_array_find(self->staged, column, NULL);
}

/* A server prints the columns first. */
gboolean
mh_merge_table_stages_all_in(const MhMergeTable *self, MhSpan span)
{
    for (MhLexer lexer = mh_lexer_start_span(span); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        g_autofree char *name = lexer.token.kind == MH_TOKEN_NAME ? mh_token_text(&lexer.token) : NULL;
        const MhColumnDef *column = mh_table_def_column(self->plan->definition, name);
        if (column != NULL && !is_staged(self, column))
            return FALSE;
    }
    return TRUE;
}

static void
choose_columns(MhMergeTable *self)
{
    const MhTableDef *definition = self->plan->definition;
    for (guint i = 0; i < self->object->columns->len; i++) {
        const char *name = ((const MhColumn *)self->object->columns->pdata[i])->name;
        const MhColumnDef *column = mh_table_def_column(definition, name);
        if (column == NULL || is_period(column))
            continue;
        g_array_append_val(self->positions, i);
        g_ptr_array_add(self->written, (gpointer)column);
        g_ptr_array_add(self->staged, (gpointer)column);
    }
    MH_FOREACH (MhColumnDef, column, definition->columns) {
        if (!column->generated)
            continue;
        g_ptr_array_add(self->staged, column);
        if (!mh_merge_table_stages_all_in(self, mh_table_def_column_span(self->plan->definition, column)))
            g_ptr_array_remove(self->staged, column);
    }
}

/* The columns of a unique key that has no NULLs, less the end of a history's period. NULL for any other element. */
static GPtrArray *
list_key_columns(const MhTableDef *definition, const MhElement *index)
{
    if (index->kind != MH_ELEMENT_PRIMARY && index->kind != MH_ELEMENT_UNIQUE)
        return NULL;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < index->parts->len; i++) {
        const char *name = g_array_index(index->parts, MhIndexPart, i).column;
        const MhColumnDef *column = mh_table_def_column(definition, name);
        if (column == NULL || !column->not_null)
            return NULL;
        if (!column->row_end)
            g_ptr_array_add(columns, (gpointer)column);
    }
    return columns->len > 0 ? g_steal_pointer(&columns) : NULL;
}

/* A server prints the primary key first. */
static void
choose_key(MhMergeTable *self)
{
    MH_FOREACH (const MhElement, index, self->plan->definition->elements) {
        g_autoptr(GPtrArray) columns = list_key_columns(self->plan->definition, index);
        gboolean fits = columns != NULL && !index->is_hidden && (!index->is_hash || index->kind == MH_ELEMENT_PRIMARY);
        for (guint i = 0; fits && i < columns->len; i++)
            fits = is_staged(self, columns->pdata[i]) && mh_merge_table_target_column(self, columns->pdata[i]) != NULL;
        if (fits) {
            self->index = index;
            self->key = g_steal_pointer(&columns);
            return;
        }
    }
}

MhMergeTable *
mh_merge_table_new(const MhTablePlan *plan, guint number)
{
    MhMergeTable *self = g_new(MhMergeTable, 1);
    *self = (MhMergeTable){ .plan = plan,
                            .object = plan->table,
                            .positions = g_array_new(FALSE, FALSE, sizeof(guint)),
                            .written = g_ptr_array_new(),
                            .staged = g_ptr_array_new(),
                            .sizes = g_array_new(FALSE, FALSE, sizeof(guint32)),
                            .ordered = g_array_new(FALSE, FALSE, sizeof(MhMergeStep)) };
    MhObject *dumped = plan->table->original != NULL ? plan->table->original : plan->table;
    self->dumped = mh_object_new_from(dumped, dumped->database, dumped->name);
    choose_columns(self);
    choose_key(self);
    g_autofree char *name = g_strdup_printf("_myhaul_pending_%u", number);
    self->pending = mh_merge_table_new_staging(self, name);
    return self;
}

void
mh_merge_table_free(MhMergeTable *self)
{
    g_array_unref(self->positions);
    g_ptr_array_unref(self->written);
    g_ptr_array_unref(self->staged);
    g_clear_pointer(&self->key, g_ptr_array_unref);
    mh_object_unref(self->pending);
    g_array_unref(self->sizes);
    g_array_unref(self->ordered);
    mh_object_unref(self->dumped);
    g_free(self);
}

static MhObject *
copy_for_staging(const MhMergeTable *self, MhObject *table, const char *name)
{
    MhObject *copy = mh_object_new_from(table, self->object->database, name);
    for (guint kept = self->positions->len, i = copy->columns->len; i > 0; i--) {
        if (kept > 0 && g_array_index(self->positions, guint, kept - 1) == i - 1)
            kept--;
        else
            g_ptr_array_remove_index(copy->columns, i - 1);
    }
    g_ptr_array_add(copy->columns, mh_column_new(MH_ROW_NUMBER, "bigint", MH_ENCODING_NUMBER, NULL));
    g_ptr_array_set_size(copy->key, 0);
    g_ptr_array_add(copy->key, mh_column_new(MH_ROW_NUMBER, "bigint", MH_ENCODING_NUMBER, NULL));
    g_clear_pointer(&copy->key_name, g_free);
    g_clear_pointer(&copy->row_start, g_free);
    g_clear_pointer(&copy->row_end, g_free);
    return copy;
}

MhObject *
mh_merge_table_new_staging(const MhMergeTable *self, const char *name)
{
    MhObject *table = self->plan->table;
    MhObject *staging = copy_for_staging(self, table, name);
    /* The rows are sent with an eye on the columns as they were dumped, which must stand in the same places. */
    mh_object_unref(staging->original);
    staging->original = copy_for_staging(self, self->dumped, name);
    return staging;
}

/* Only what decides which values a column takes and how they compare. A default may draw from a sequence. */
static void
append_column(const MhMergeTable *self, const MhColumnDef *column, GString *out)
{
    MhSpan span = mh_table_def_column_span(self->plan->definition, column);
    if (column->generated) {
        g_string_append_len(out, span.start, span.end - span.start);
        return;
    }
    mh_sql_append(out, "%N %s", column->name, column->type);
    MhSpan arguments = column->arguments;
    if (arguments.start != NULL)
        g_string_append_c(
            g_string_append_len(g_string_append_c(out, '('), arguments.start, arguments.end - arguments.start), ')');
    if (column->is_unsigned)
        g_string_append(out, mh_lexer_has_any(mh_lexer_start_span(span), "ZEROFILL") ? " ZEROFILL" : " UNSIGNED");
    if (mh_column_def_is_any(column, TEXT_TYPES) && column->charset != NULL)
        mh_sql_append(out, " CHARACTER SET %N", column->charset);
    if (mh_column_def_is_any(column, TEXT_TYPES) && column->collation != NULL)
        mh_sql_append(out, " COLLATE %N", column->collation);
    g_string_append(out, column->not_null ? " NOT NULL" : " NULL");
}

gboolean
mh_merge_table_create_staging(const MhMergeTable *self, MhConn *conn, const MhObject *staging, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "CREATE TEMPORARY TABLE %O (" MH_ROW_NUMBER " BIGINT NOT NULL PRIMARY KEY", staging);
    MH_FOREACH (const MhColumnDef, column, self->staged)
        append_column(self, column, g_string_append(statement, ", "));
    g_string_append(statement, ") ENGINE=InnoDB ROW_FORMAT=DYNAMIC");
    return mh_conn_run_text(conn, statement, error);
}

gboolean
mh_merge_table_checks_generated(const MhMergeTable *self)
{
    MH_FOREACH (const MhColumn, column, self->object->generated)
        if (!is_staged(self, mh_table_def_column(self->plan->definition, column->name)))
            return FALSE;
    /* The digest of a history covers its old rows too. */
    return self->plan->checks_generated && self->object->row_end == NULL;
}

gboolean
mh_merge_table_has_gained_columns(const MhMergeTable *self)
{
    MH_FOREACH (const MhColumnDef, column, self->plan->definition->columns)
        if (!column->generated && !is_period(column) && !is_staged(self, column))
            return TRUE;
    return FALSE;
}

/* Whether the key has this column of the dump's, and tells all values apart that the source did. */
static gboolean
key_has_column_like(const MhMergeTable *self, const MhColumnDef *dumped)
{
    const MhColumnDef *column = mh_table_def_column(self->plan->definition, dumped->name);
    if (column == NULL || !g_ptr_array_find(self->key, column, NULL))
        return FALSE;
    if (strcmp(column->type, dumped->type) != 0 || column->generated)
        return FALSE;
    return !mh_column_def_is_any(column, TEXT_TYPES) ||
           (column->collation != NULL && g_strcmp0(column->collation, dumped->collation) == 0);
}

gboolean
mh_merge_table_key_is_unique_in_dump(const MhMergeTable *self)
{
    const MhObject *table = self->object->original != NULL ? self->object->original : self->object;
    g_autoptr(MhTableDef) dumped = table->definition != NULL ? mh_table_def_parse(table->definition, NULL) : NULL;
    if (dumped == NULL || table->is_masked)
        return FALSE;
    MH_FOREACH (const MhElement, index, dumped->elements) {
        g_autoptr(GPtrArray) columns = list_key_columns(dumped, index);
        gboolean is_covered = columns != NULL;
        for (guint i = 0; is_covered && i < columns->len; i++)
            is_covered = key_has_column_like(self, columns->pdata[i]);
        if (is_covered)
            return TRUE;
    }
    return FALSE;
}

/* A scan would lock rows that the merge has no business with, so the index is forced. */
void
mh_merge_table_append_lookup(const MhMergeTable *self, GString *out)
{
    mh_sql_append(out, "%O AS t FORCE INDEX (%N) ON TRUE", self->object, self->index->name);
    MH_FOREACH (const MhColumnDef, column, self->key) {
        mh_sql_append(out, " AND t.%N = s.%N", column->name, column->name);
        /* Two members can have the same text. */
        if (mh_column_def_is_any(column, "enum set"))
            mh_sql_append(out, " AND CAST(t.%N AS UNSIGNED) = CAST(s.%N AS UNSIGNED)", column->name, column->name);
    }
}

void
mh_merge_table_append_row_name(const MhMergeTable *self, const char *alias, GString *out)
{
    g_string_append(out, "CONCAT_WS(' AND '");
    MH_FOREACH (const MhColumnDef, column, self->key) {
        static const char *const formats[MH_ENCODINGS] = {
            [MH_ENCODING_NUMBER] = "%s.%N",
            [MH_ENCODING_FLOAT] = "%s.%N + 0e0",
            [MH_ENCODING_DOUBLE] = "%s.%N",
            [MH_ENCODING_ORDINAL] = "CAST(%s.%N AS UNSIGNED)",
            [MH_ENCODING_TEMPORAL] = "QUOTE(CAST(%s.%N AS CHAR))",
            [MH_ENCODING_TEXT] = "QUOTE(CAST(%s.%N AS CHAR))",
            [MH_ENCODING_BINARY] = "'0x', HEX(%s.%N)",
            [MH_ENCODING_PARSED] = "QUOTE(CAST(%s.%N AS CHAR))",
        };
        mh_sql_append(out, ", CONCAT(%S, ' = ', ", column->name);
        mh_sql_append(out, formats[mh_merge_table_target_column(self, column)->encoding], alias, column->name);
        g_string_append_c(out, ')');
    }
    g_string_append_c(out, ')');
}

char *
mh_merge_table_name_row(const MhMergeTable *self, MhConn *conn, guint64 number, GError **error)
{
    g_autoptr(GString) name = g_string_new(NULL);
    mh_merge_table_append_row_name(self, "s", name);
    return mh_conn_query_text(conn, error, "SELECT %s FROM %O AS s WHERE " MH_ROW_NUMBER " = %U", name->str,
                              self->pending, number);
}

void
mh_merge_append_numbers(GString *out, const guint64 *numbers, guint count)
{
    for (guint i = 0; i < count; i++)
        mh_sql_append(out, i == 0 ? MH_ROW_NUMBER " IN (%U" : ",%U", numbers[i]);
    g_string_append_c(out, ')');
}
