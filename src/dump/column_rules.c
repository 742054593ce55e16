#include "column_rules.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/json_text.h"
#include "myhaul/sql/quote.h"

/* Splits at the commas outside brackets and quotes. */
static GPtrArray *
split_list(const char *text)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    for (MhLexer lexer = mh_lexer_start_string(text); !mh_lexer_at_end(&lexer); mh_lexer_accept(&lexer, ",")) {
        const char *start = lexer.token.text;
        mh_lexer_skip_to(&lexer, ",");
        const char *end = lexer.token.kind == MH_TOKEN_BROKEN ? lexer.end : lexer.token.text;
        g_ptr_array_add(items, g_strstrip(g_strndup(start, (gsize)(end - start))));
    }
    return items;
}

/* The name that is all of `item`, or NULL. */
static char *
as_name(const char *item)
{
    MhLexer lexer = mh_lexer_start_string(item);
    g_autofree char *name =
        !mh_lexer_sees(&lexer, "NULL") && !g_ascii_isdigit(*item) ? mh_lexer_take_name(&lexer) : NULL;
    return lexer.token.kind == MH_TOKEN_END ? g_steal_pointer(&name) : NULL;
}

/* Cuts "AS name" off, and returns the name or NULL. */
static char *
cut_alias(char *item)
{
    for (MhLexer lexer = mh_lexer_start_string(item); !mh_lexer_at_end(&lexer); mh_lexer_skip(&lexer)) {
        char *alias = mh_lexer_sees(&lexer, "AS") ? as_name(lexer.next) : NULL;
        if (alias != NULL) {
            item[lexer.token.text - item] = '\0';
            return alias;
        }
    }
    return NULL;
}

MhColumn *
mh_table_find_column(const MhObject *table, const char *name, GError **error)
{
    int position = mh_columns_find(table->columns, name);
    if (position < 0)
        mh_fail(error, MH_ERROR_USAGE, "%s has no column %s whose values are dumped", table->label, name);
    return position >= 0 ? table->columns->pdata[position] : NULL;
}

gboolean
mh_column_set_expression(MhColumn *column, const char *expression, GError **error)
{
    if (*expression == '\0' || !mh_condition_is_plain(expression))
        return mh_fail(error, MH_ERROR_USAGE, "the rule for column %s is not one whole expression", column->name);
    char *copy = g_strdup(expression);
    g_free(column->expression);
    column->expression = copy;
    return TRUE;
}

/* The columns that the items fill, by their own names. One without a name goes by its place, if all the others do. */
static GPtrArray *
name_items(const MhObject *table, const GPtrArray *items)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    gboolean is_in_order = items->len == table->columns->len;
    for (guint i = 0; i < items->len; i++) {
        char *alias = cut_alias(items->pdata[i]);
        char *name = alias != NULL ? alias : as_name(items->pdata[i]);
        is_in_order &= name == NULL || mh_columns_find(table->columns, name) == (int)i;
        g_ptr_array_add(names, name);
    }
    for (guint i = 0; is_in_order && i < names->len; i++)
        if (names->pdata[i] == NULL)
            names->pdata[i] = g_strdup(((const MhColumn *)table->columns->pdata[i])->name);
    return names;
}

gboolean
mh_table_choose_columns(MhObject *table, const MhRule *select, const MhRule *insert, GError **error)
{
    g_autoptr(GPtrArray) items = split_list((select != NULL ? select : insert)->text);
    g_autoptr(GPtrArray) names = name_items(table, items);
    g_autoptr(GPtrArray) listed = insert != NULL ? split_list(insert->text) : NULL;
    if (items->len == 0 || (listed != NULL && listed->len != items->len))
        return mh_fail(error, MH_ERROR_USAGE,
                       "columns_on_select and columns_on_insert must list as many items, at least one");
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func((GDestroyNotify)mh_column_free);
    for (guint i = 0; i < items->len; i++) {
        g_autofree char *plain = as_name(items->pdata[i]);
        g_autofree char *name = listed != NULL ? as_name(listed->pdata[i]) : g_strdup(names->pdata[i]);
        if (name == NULL)
            return mh_fail(error, MH_ERROR_USAGE,
                           "it is not known which column gets item %u. Name them in columns_on_insert", i + 1);
        if (mh_columns_find(chosen, name) >= 0)
            return mh_fail(error, MH_ERROR_USAGE, "column %s is filled twice", name);
        MhColumn *column = mh_table_find_column(table, name, error);
        if (column == NULL)
            return FALSE;
        gboolean is_unchanged = plain != NULL && mh_equal_but_for_case(plain, column->name);
        if (!is_unchanged && !mh_column_set_expression(column, items->pdata[i], error))
            return FALSE;
        g_ptr_array_add(chosen, g_ptr_array_steal_index(table->columns, (guint)mh_columns_find(table->columns, name)));
    }
    g_ptr_array_set_size(table->columns, 0);
    g_ptr_array_extend_and_steal(table->columns, g_steal_pointer(&chosen));
    return TRUE;
}

gboolean
mh_table_replace_columns(MhObject *table, const char *pairs, GError **error)
{
    g_autoptr(GPtrArray) items = split_list(pairs);
    for (guint i = 0; i < items->len; i++) {
        MhLexer lexer = mh_lexer_start_string(items->pdata[i]);
        g_autofree char *name = mh_lexer_take_name(&lexer);
        if (name == NULL || !mh_lexer_accept(&lexer, ":"))
            return mh_fail(error, MH_ERROR_USAGE, "item %u is not written as `column`:expression", i + 1);
        MhColumn *column = mh_table_find_column(table, name, error);
        if (column == NULL || !mh_column_set_expression(column, lexer.token.text, error))
            return FALSE;
    }
    return items->len > 0 || mh_fail(error, MH_ERROR_USAGE, "it names no column");
}

/* The line end closes a comment that the expression may end with. */
static char *
cast(const MhColumn *column, const MhColumnDef *declared)
{
    MhSpan span = declared != NULL ? declared->arguments : (MhSpan){ 0 };
    g_autofree char *arguments =
        span.start != NULL ? g_strdup_printf("(%.*s)", (int)(span.end - span.start), span.start) : g_strdup("");
    const char *text = column->expression;
    if (mh_column_is_json(column))
        return mh_sql("CAST((%s\n) AS JSON)", text);
    switch (column->encoding) {
    case MH_ENCODING_NUMBER:
        return mh_sql("CAST((%s\n) AS DECIMAL%s)", text, strcmp(column->type, "decimal") == 0 ? arguments : "(65,0)");
    case MH_ENCODING_FLOAT:
    case MH_ENCODING_DOUBLE:
        return mh_sql("(%s\n) + 0e0", text);
    case MH_ENCODING_ORDINAL:
        return mh_sql("CAST((%s\n) AS UNSIGNED)", text);
    case MH_ENCODING_TEMPORAL:
        return mh_sql("CAST((%s\n) AS %s%s)", text, strcmp(column->type, "timestamp") == 0 ? "datetime" : column->type,
                      arguments);
    default:
        return mh_sql("CONVERT((%s\n) USING %s)", text,
                      column->encoding == MH_ENCODING_TEXT     ? column->charset
                      : column->encoding == MH_ENCODING_BINARY ? "binary"
                                                               : "utf8mb4");
    }
}

void
mh_table_cast_expressions(MhObject *table, const MhTableDef *definition)
{
    MH_FOREACH (MhColumn, column, table->columns) {
        const MhColumnDef *declared = mh_table_def_column(definition, column->name);
        if (column->expression == NULL)
            continue;
        /* An expression gives a member's name. */
        if (mh_column_has_members(column) && column->encoding == MH_ENCODING_ORDINAL && declared != NULL &&
            declared->charset != NULL) {
            column->encoding = MH_ENCODING_TEXT;
            column->charset = g_strdup(declared->charset);
        }
        char *typed = cast(column, declared);
        g_free(column->expression);
        column->expression = typed;
    }
}
