#include "myhaul/sql/table/table_def.h"
#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"

static void
column_free(gpointer data)
{
    MhColumnDef *column = data;
    g_free(column->name);
    g_free(column->type);
    g_free(column->charset);
    g_free(column->collation);
    g_array_unref(column->members);
    g_free(column);
}

static void
part_clear(gpointer data)
{
    g_free(((MhIndexPart *)data)->column);
}

static GArray *
parts_new(void)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(MhIndexPart));
    g_array_set_clear_func(parts, part_clear);
    return parts;
}

void
mh_element_free(MhElement *element)
{
    g_free(element->name);
    g_array_unref(element->parts);
    g_free(element->parent_database);
    g_free(element->parent_table);
    g_array_unref(element->parent_parts);
    g_free(element);
}

void
mh_table_def_free(MhTableDef *self)
{
    g_ptr_array_unref(self->columns);
    g_ptr_array_unref(self->elements);
    g_free(self->engine);
    g_free(self->tablespace);
    g_free(self);
}

static gboolean
at_item_end(const MhLexer *lexer)
{
    return mh_lexer_at_end(lexer) || mh_lexer_sees_any(lexer, ", )");
}

static void
take_setting(MhLexer *lexer, char **setting)
{
    mh_lexer_accept(lexer, "=");
    g_free(*setting);
    *setting = mh_lexer_take_name(lexer);
}

/* Passes 'text', x'ff', 0xff or a number. The span is empty, and nothing is passed, if something else is there. */
static MhSpan
take_literal(MhLexer *lexer)
{
    MhLexer ahead = *lexer;
    MhSpan span = { lexer->token.text, NULL };
    mh_lexer_accept(&ahead, "x | -");

    if (ahead.token.kind == MH_TOKEN_STRING) {
        span.end = ahead.next;
    } else if (ahead.token.kind == MH_TOKEN_WORD && g_ascii_isdigit(*ahead.token.text)) {
        /* 1.5e-7 is several tokens. */
        while (ahead.next < ahead.end && (g_ascii_isalnum(*ahead.next) || *ahead.next == '.' || *ahead.next == '-'))
            ahead.next++;
        span.end = ahead.next;
    } else {
        return (MhSpan){ NULL, NULL };
    }
    mh_lexer_advance(&ahead);
    *lexer = ahead;
    return span;
}

static void
parse_type_arguments(MhLexer *lexer, MhColumnDef *column)
{
    gboolean has_members = strcmp(column->type, "enum") == 0 || strcmp(column->type, "set") == 0;
    MhLexer inside = *lexer;
    if (!mh_lexer_accept(&inside, "("))
        return;
    guint count = 0;
    const char *start = inside.token.text;
    do {
        MhSpan literal = take_literal(&inside);
        if (has_members && literal.start != NULL)
            g_array_append_val(column->members, literal);
        count++;
    } while (mh_lexer_accept(&inside, ","));
    column->arguments = (MhSpan){ start, inside.token.text };
    column->has_scale = !has_members && count == 2;
    mh_lexer_skip(lexer);
}

static gboolean
parse_column(MhLexer *lexer, MhTableDef *table)
{
    MhColumnDef *column = g_new0(MhColumnDef, 1);
    column->members = g_array_new(FALSE, FALSE, sizeof(MhSpan));
    g_ptr_array_add(table->columns, column);
    column->name = mh_lexer_take_name(lexer);
    g_autofree char *type = mh_lexer_take_name(lexer);
    /* MariaDB may name the schema of a type. */
    if (mh_lexer_accept(lexer, "."))
        take_setting(lexer, &type);
    if (column->name == NULL || type == NULL)
        return FALSE;
    column->type = g_ascii_strdown(type, -1);
    parse_type_arguments(lexer, column);

    while (!at_item_end(lexer)) {
        if (mh_lexer_accept(lexer, "CHARACTER SET"))
            take_setting(lexer, &column->charset);
        else if (mh_lexer_accept(lexer, "COLLATE"))
            take_setting(lexer, &column->collation);
        else if (mh_lexer_accept(lexer, "NOT NULL"))
            column->not_null = TRUE;
        else if (mh_lexer_accept(lexer, "AS ROW START"))
            column->row_start = column->not_null = TRUE;
        else if (mh_lexer_accept(lexer, "AS ROW END"))
            column->row_end = column->not_null = TRUE;
        else if (mh_lexer_accept(lexer, "AS"))
            column->generated = TRUE;
        else if (mh_lexer_accept(lexer, "STORED | PERSISTENT"))
            column->stored = TRUE;
        else if (mh_lexer_accept(lexer, "AUTO_INCREMENT"))
            column->auto_increment = TRUE;
        else if (mh_lexer_accept(lexer, "INVISIBLE"))
            column->invisible = TRUE;
        else if (mh_lexer_accept(lexer, "UNSIGNED"))
            column->is_unsigned = TRUE;
        else if (mh_lexer_accept(lexer, "ZEROFILL"))
            column->is_zerofill = TRUE;
        else if (mh_lexer_accept(lexer, "COMPRESSED"))
            column->compressed = TRUE;
        else if (mh_lexer_accept(lexer, "DEFAULT")) {
            column->has_default = TRUE;
            column->default_literal = take_literal(lexer);
        } else if (mh_lexer_accept(lexer, "SRID")) {
            column->has_srid = TRUE;
            column->srid = (guint32)g_ascii_strtoull(lexer->token.text, NULL, 10);
        } else
            mh_lexer_skip(lexer);
    }
    return TRUE;
}

static gboolean
parse_parts(MhLexer *lexer, GArray **list)
{
    GArray *parts = parts_new();
    g_array_unref(*list);
    *list = parts;
    if (!mh_lexer_accept(lexer, "("))
        return FALSE;
    do {
        MhIndexPart part = { .column = mh_lexer_take_name(lexer) };
        part.is_prefix = part.column != NULL && mh_lexer_sees(lexer, "(");
        for (; !at_item_end(lexer); mh_lexer_skip(lexer))
            part.descending |= mh_lexer_sees(lexer, "DESC");
        g_array_append_val(parts, part);
    } while (mh_lexer_accept(lexer, ","));
    return mh_lexer_accept(lexer, ")");
}

static gboolean
parse_index(MhLexer *lexer, MhElement *index)
{
    index->name = index->kind == MH_ELEMENT_PRIMARY ? g_strdup("PRIMARY") : mh_lexer_take_name(lexer);
    if (!parse_parts(lexer, &index->parts))
        return FALSE;
    for (; !at_item_end(lexer); mh_lexer_skip(lexer)) {
        index->is_hash |= mh_lexer_sees(lexer, "USING HASH");
        index->is_hidden |= mh_lexer_sees(lexer, "INVISIBLE | IGNORED");
    }
    return TRUE;
}

static gboolean
parse_foreign_key(MhLexer *lexer, MhElement *key)
{
    if (!parse_parts(lexer, &key->parts))
        return FALSE;
    if (!mh_lexer_accept(lexer, "REFERENCES"))
        return FALSE;
    key->parent_table = mh_lexer_take_name(lexer);
    if (mh_lexer_accept(lexer, ".")) {
        key->parent_database = key->parent_table;
        key->parent_table = mh_lexer_take_name(lexer);
    }
    return key->parent_table != NULL && parse_parts(lexer, &key->parent_parts);
}

static gboolean
parse_element(MhLexer *lexer, MhTableDef *table, MhElement *element)
{
    static const struct {
        const char *words;
        MhElementKind kind;
    } indexes[] = {
        { "PRIMARY KEY", MH_ELEMENT_PRIMARY }, { "UNIQUE KEY", MH_ELEMENT_UNIQUE },     { "KEY", MH_ELEMENT_INDEX },
        { "SPATIAL KEY", MH_ELEMENT_SPATIAL }, { "FULLTEXT KEY", MH_ELEMENT_FULLTEXT },
    };
    if (lexer->token.kind == MH_TOKEN_NAME) {
        element->kind = MH_ELEMENT_COLUMN;
        return parse_column(lexer, table);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(indexes); i++) {
        if (mh_lexer_accept(lexer, indexes[i].words)) {
            element->kind = indexes[i].kind;
            return parse_index(lexer, element);
        }
    }
    if (mh_lexer_accept(lexer, "CONSTRAINT"))
        element->name = mh_lexer_take_name(lexer);
    if (mh_lexer_accept(lexer, "FOREIGN KEY")) {
        element->kind = MH_ELEMENT_FOREIGN_KEY;
        return parse_foreign_key(lexer, element);
    }
    element->kind = mh_lexer_sees(lexer, "CHECK") ? MH_ELEMENT_CHECK : MH_ELEMENT_OTHER;
    /* Anything else could be a column with a bare name, and to pass over that would lose its values. */
    return element->kind == MH_ELEMENT_CHECK || mh_lexer_sees(lexer, "PERIOD FOR | VECTOR KEY | CLUSTERING KEY");
}

static void
inherit_charset(MhTableDef *table, const char *charset, const char *collation)
{
    MH_FOREACH (MhColumnDef, column, table->columns) {
        if (column->charset != NULL)
            continue;
        column->charset = g_strdup(charset);
        if (column->collation == NULL)
            column->collation = g_strdup(collation);
    }
}

static gboolean
parse_options(MhLexer *lexer, MhTableDef *table)
{
    g_autofree char *charset = NULL;
    g_autofree char *collation = NULL;
    while (!mh_lexer_at_end(lexer)) {
        if (mh_lexer_sees(lexer, "SELECT | ( SELECT | ;"))
            return FALSE;
        table->partitioned |= mh_lexer_sees(lexer, "PARTITION BY");
        table->versioned |= mh_lexer_sees(lexer, "WITH SYSTEM VERSIONING");
        table->has_secondary_engine |= mh_lexer_sees(lexer, "SECONDARY_ENGINE");
        if (mh_lexer_accept(lexer, "AUTO_INCREMENT ="))
            table->counter = g_ascii_strtoull(lexer->token.text, NULL, 10);
        else if (mh_lexer_accept(lexer, "ENGINE"))
            take_setting(lexer, &table->engine);
        else if (mh_lexer_accept(lexer, "TABLESPACE"))
            take_setting(lexer, &table->tablespace);
        else if (mh_lexer_accept(lexer, "CHARSET"))
            take_setting(lexer, &charset);
        else if (mh_lexer_accept(lexer, "COLLATE"))
            take_setting(lexer, &collation);
        else
            mh_lexer_skip(lexer);
    }
    inherit_charset(table, charset, collation);
    return lexer->token.kind == MH_TOKEN_END;
}

/* Above what any server allows; it bounds the work that a foreign definition can cause. */
#define MOST_ELEMENTS 20000

static gboolean
parse_table(MhLexer *lexer, MhTableDef *table)
{
    if (!mh_lexer_accept(lexer, "CREATE TABLE") || lexer->token.kind != MH_TOKEN_NAME)
        return FALSE;
    mh_lexer_advance(lexer);
    if (!mh_lexer_sees(lexer, "("))
        return FALSE;
    table->head.end = lexer->next;
    /* Most elements are columns, which share one empty list. */
    g_autoptr(GArray) no_parts = parts_new();

    do {
        MhElement *element = g_new0(MhElement, 1);
        *element = (MhElement){ .span.start = lexer->next,
                                .parts = g_array_ref(no_parts),
                                .parent_parts = g_array_ref(no_parts) };
        g_ptr_array_add(table->elements, element);
        mh_lexer_advance(lexer);
        if (table->elements->len > MOST_ELEMENTS || !parse_element(lexer, table, element))
            return FALSE;
        mh_lexer_skip_to(lexer, ", | )");
        element->span.end = lexer->token.text;
    } while (mh_lexer_sees(lexer, ","));

    table->tail.start = lexer->token.text;
    return mh_lexer_accept(lexer, ")") && parse_options(lexer, table);
}

MhTableDef *
mh_table_def_parse(const GString *definition, GError **error)
{
    g_autoptr(MhTableDef) self = g_new0(MhTableDef, 1);
    self->columns = g_ptr_array_new_with_free_func(column_free);
    self->elements = g_ptr_array_new_with_free_func((GDestroyNotify)mh_element_free);
    self->head.start = definition->str;
    self->tail.end = definition->str + definition->len;

    MhLexer lexer = mh_lexer_start(definition->str, definition->len, NULL);
    if (parse_table(&lexer, self))
        return g_steal_pointer(&self);
    mh_fail(error, MH_ERROR_FAILED, "its definition is not understood, near '%.40s'", lexer.token.text);
    return NULL;
}

const MhColumnDef *
mh_table_def_column(const MhTableDef *self, const char *name)
{
    for (guint i = 0; name != NULL && i < self->columns->len; i++) {
        const MhColumnDef *column = self->columns->pdata[i];
        if (g_ascii_strcasecmp(column->name, name) == 0)
            return column;
    }
    return NULL;
}

const MhColumnDef *
mh_table_def_auto_increment(const MhTableDef *self)
{
    for (guint i = 0; i < self->columns->len; i++)
        if (((const MhColumnDef *)self->columns->pdata[i])->auto_increment)
            return self->columns->pdata[i];
    return NULL;
}

gboolean
mh_table_def_has(const MhTableDef *self, MhElementKind kind)
{
    for (guint i = 0; i < self->elements->len; i++)
        if (((const MhElement *)self->elements->pdata[i])->kind == kind)
            return TRUE;
    return FALSE;
}

gboolean
mh_table_def_has_generated(const MhTableDef *self)
{
    for (guint i = 0; i < self->columns->len; i++)
        if (((const MhColumnDef *)self->columns->pdata[i])->generated)
            return TRUE;
    return FALSE;
}

MhSpan
mh_table_def_column_span(const MhTableDef *self, const MhColumnDef *column)
{
    guint position = 0;
    g_ptr_array_find(self->columns, column, &position);
    return ((const MhElement *)self->elements->pdata[position])->span;
}

GPtrArray *
mh_table_def_generating_columns(const MhTableDef *self, gboolean only_stored)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    MH_FOREACH (MhColumnDef, column, self->columns)
        if (column->generated && (column->stored || !only_stored))
            g_ptr_array_add(found, column);
    for (guint i = 0; i < found->len; i++) {
        MhLexer lexer = mh_lexer_start_span(mh_table_def_column_span(self, found->pdata[i]));
        while (!mh_lexer_at_end(&lexer)) {
            g_autofree char *name = mh_lexer_take_name(&lexer);
            const MhColumnDef *named = name != NULL ? mh_table_def_column(self, name) : NULL;
            if (name == NULL)
                mh_lexer_advance(&lexer);
            else if (named != NULL && !g_ptr_array_find(found, named, NULL))
                g_ptr_array_add(found, (gpointer)named);
        }
    }
    GPtrArray *ordered = g_ptr_array_new();
    MH_FOREACH (MhColumnDef, column, self->columns)
        if (g_ptr_array_find(found, column, NULL))
            g_ptr_array_add(ordered, column);
    return ordered;
}

GString *
mh_span_literal_value(MhSpan span)
{
    if (span.start == NULL)
        return NULL;
    MhLexer lexer = mh_lexer_start_span(span);
    gboolean quoted_hex = mh_lexer_accept(&lexer, "x");
    g_autoptr(GString) value = mh_token_value(&lexer.token);
    if (quoted_hex)
        return mh_hex_decode(value->str);
    if (lexer.token.kind == MH_TOKEN_STRING)
        return g_steal_pointer(&value);
    return g_str_has_prefix(value->str, "0x") ? mh_hex_decode(value->str + 2) : NULL;
}

guint
mh_span_digits(MhSpan span)
{
    guint digits = 0;
    for (const char *c = span.start; c != span.end && *c != 'e'; c++)
        digits += g_ascii_isdigit(*c) && (digits > 0 || *c != '0');
    return digits;
}

guint64
mh_column_highest(const MhColumnDef *column)
{
    static const char *const by_size[] = { "tinyint", "smallint", "mediumint", "int", NULL };
    int place = mh_name_index(by_size, column->type);
    return G_MAXUINT64 >> (place >= 0 ? 56 - 8 * place : 0) >> !column->is_unsigned;
}

gboolean
mh_table_has_settable_counter(const MhTableDef *self)
{
    return mh_table_def_auto_increment(self) != NULL && g_strcmp0(self->engine, "ARCHIVE") != 0;
}

const char *
mh_foreign_key_database(const MhElement *key, const char *own)
{
    return key->parent_database != NULL ? key->parent_database : own;
}
