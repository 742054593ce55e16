/* A server prints a view with every name quoted and every column qualified, so a few neighbouring tokens tell what a
 * name is. */
#include "myhaul/sql/definition/uses.h"

#include "myhaul/sql/definition/head.h"
#include "myhaul/sql/definition/references.h"

typedef struct {
    const MhObject *object;
    GPtrArray *used;
    GHashTable *places;     /* from where a table's name stands in the text to its MhObject */
    GHashTable *qualifiers; /* from an alias or a table's name to a list of MhObjects, with NULL for a derived table */
} Scan;

static MhObject *
add_use(const Scan *self, MhObjectKind kind, const MhToken *database_token, const MhToken *name_token)
{
    g_autofree char *written = database_token != NULL ? mh_token_name(database_token, self->object) : NULL;
    g_autofree char *name = mh_token_name(name_token, self->object);
    const char *database = written != NULL ? written : self->object->database;
    MH_FOREACH (MhObject, known, self->used)
        if (known->kind == kind && strcmp(known->database, database) == 0 && strcmp(known->name, name) == 0)
            return known;
    MhObject *object = mh_object_new(kind, database, name);
    g_ptr_array_add(self->used, object);
    return object;
}

static gboolean
is_sequence_argument(const MhObject *view, const MhReference *reference)
{
    static const char *const calls[] = { "nextval(", "lastval(", "setval(" };
    const char *start = reference->is_qualified ? reference->database.text : reference->name.text;
    for (gsize i = 0; i < G_N_ELEMENTS(calls); i++) {
        gsize length = strlen(calls[i]);
        if ((gsize)(start - view->definition->str) >= length && memcmp(start - length, calls[i], length) == 0)
            return TRUE;
    }
    return FALSE;
}

/* The finder of references takes `a`.`b` for a table whenever it has not seen what `a` is. This gives the places of
 * those qualifiers that are, in fact, an alias. */
static GHashTable *
find_alias_uses(const MhObject *view)
{
    g_autoptr(GHashTable) aliases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) qualifiers = g_array_new(FALSE, FALSE, sizeof(MhToken));
    MhLexer lexer = mh_head_parse(view).rest;
    for (MhLexer previous = lexer; !mh_lexer_at_end(&lexer); previous = lexer, mh_lexer_advance(&lexer)) {
        if (lexer.token.kind != MH_TOKEN_NAME || mh_lexer_sees_any(&previous, "AS FROM JOIN STRAIGHT_JOIN") ||
            mh_lexer_sees(&previous, "."))
            continue;
        if (*lexer.next == '.')
            g_array_append_val(qualifiers, lexer.token);
        else if (!mh_lexer_sees(&previous, "("))
            g_hash_table_add(aliases, mh_token_name(&lexer.token, view));
    }
    GHashTable *places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < qualifiers->len; i++) {
        const MhToken *token = &g_array_index(qualifiers, MhToken, i);
        g_autofree char *name = mh_token_name(token, view);
        if (g_hash_table_contains(aliases, name))
            g_hash_table_add(places, (gpointer)token->text);
    }
    return places;
}

static void
find_tables(const Scan *self, gboolean ignore_case)
{
    g_autoptr(GArray) references = mh_references_find(self->object, ignore_case);
    g_autoptr(GHashTable) alias_uses = find_alias_uses(self->object);
    for (guint i = 0; references != NULL && i < references->len; i++) {
        const MhReference *reference = &g_array_index(references, MhReference, i);
        if (reference->kind != MH_REFERENCE_TABLE || g_hash_table_contains(alias_uses, reference->database.text))
            continue;
        MhObjectKind kind = is_sequence_argument(self->object, reference) ? MH_OBJECT_SEQUENCE : MH_OBJECT_TABLE;
        MhObject *table = add_use(self, kind, &reference->database, &reference->name);
        g_hash_table_insert(self->places, (gpointer)reference->name.text, table);
    }
}

static void
bind_qualifier(const Scan *self, const MhToken *qualifier, MhObject *table)
{
    g_autofree char *name = mh_token_name(qualifier, self->object);
    GPtrArray *tables = g_hash_table_lookup(self->qualifiers, name);
    if (tables == NULL) {
        tables = g_ptr_array_new();
        g_hash_table_insert(self->qualifiers, g_steal_pointer(&name), tables);
    }
    if (!g_ptr_array_find(tables, table, NULL))
        g_ptr_array_add(tables, table);
}

static void
take_index_hint(const Scan *self, MhLexer *lexer, const MhObject *table)
{
    for (; !mh_lexer_at_end(lexer) && !mh_lexer_accept(lexer, ")"); mh_lexer_advance(lexer)) {
        g_autofree char *index = lexer->token.kind == MH_TOKEN_NAME ? mh_token_name(&lexer->token, self->object) : NULL;
        if (index != NULL && g_ascii_strcasecmp(index, "PRIMARY") != 0 && mh_columns_find(table->key, index) < 0)
            g_ptr_array_add(table->key, mh_column_new(index, "int", MH_ENCODING_NUMBER, NULL));
    }
}

/* What follows the name of a table. */
static void
take_table(const Scan *self, MhLexer *lexer, const MhToken *name, MhObject *table)
{
    if (mh_lexer_accept(lexer, "PARTITION"))
        mh_lexer_skip(lexer);
    mh_lexer_accept(lexer, "FOR SYSTEM_TIME ALL");
    gboolean has_alias = lexer->token.kind == MH_TOKEN_NAME;
    bind_qualifier(self, has_alias ? &lexer->token : name, table);
    if (has_alias)
        mh_lexer_advance(lexer);
    while (mh_lexer_sees_any(lexer, "USE FORCE IGNORE"))
        take_index_hint(self, lexer, table);
}

/* A common table expression's name may be followed by a list of columns, and then by AS and its query. */
static gboolean
is_call(MhLexer lexer)
{
    if (!mh_lexer_sees(&lexer, "("))
        return FALSE;
    mh_lexer_skip(&lexer);
    return !mh_lexer_sees(&lexer, "AS (");
}

static void
take_arguments(MhLexer lexer, const MhObject *function)
{
    guint count = 0;
    for (mh_lexer_advance(&lexer); !mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, ")"); mh_lexer_skip(&lexer))
        if (count == 0 || mh_lexer_sees(&lexer, ","))
            count++;
    while (function->columns->len < count) {
        g_autofree char *name = g_strdup_printf("p%u", function->columns->len + 1);
        g_ptr_array_add(function->columns, mh_column_new(name, "int", MH_ENCODING_NUMBER, NULL));
    }
}

static void
find_aliases_and_calls(const Scan *self)
{
    MhLexer lexer = mh_head_parse(self->object).rest;
    for (gboolean follows_bracket = FALSE; !mh_lexer_at_end(&lexer);) {
        if (lexer.token.kind != MH_TOKEN_NAME) {
            follows_bracket = mh_lexer_sees(&lexer, ")");
            mh_lexer_advance(&lexer);
            continue;
        }
        MhDottedName dotted = mh_lexer_take_dotted(&lexer);
        const MhToken *name = &dotted.parts[dotted.count - 1];
        MhObject *table = g_hash_table_lookup(self->places, name->text);
        if (table != NULL) {
            take_table(self, &lexer, name, table);
        } else if (follows_bracket) {
            bind_qualifier(self, name, NULL);
        } else if (is_call(lexer) && dotted.count < MH_MOST_NAME_PARTS) { /* three parts name a package's function */
            take_arguments(lexer, add_use(self, MH_OBJECT_FUNCTION, dotted.count > 1 ? &dotted.parts[0] : NULL, name));
        } else if (lexer.token.kind == MH_TOKEN_NAME) { /* the alias of a common table expression */
            bind_qualifier(self, &lexer.token, NULL);
        }
        follows_bracket = FALSE;
    }
}

static void
add_column(const Scan *self, const MhDottedName *dotted)
{
    g_autofree char *qualifier = mh_token_name(&dotted->parts[dotted->count - 2], self->object);
    g_autofree char *name = mh_token_name(&dotted->parts[dotted->count - 1], self->object);
    const GPtrArray *tables = g_hash_table_lookup(self->qualifiers, qualifier);
    for (guint i = 0; tables != NULL && i < tables->len; i++) {
        MhObject *table = tables->pdata[i];
        if (table == NULL || mh_columns_find(table->columns, name) >= 0)
            continue;
        MhColumn *column = mh_column_new(name, "int", MH_ENCODING_NUMBER, NULL);
        column->nullable = tables->len > 1;
        g_ptr_array_add(table->columns, column);
    }
}

static void
find_columns(const Scan *self)
{
    for (MhLexer lexer = mh_head_parse(self->object).rest; !mh_lexer_at_end(&lexer);) {
        if (lexer.token.kind != MH_TOKEN_NAME) {
            mh_lexer_advance(&lexer);
            continue;
        }
        MhDottedName dotted = mh_lexer_take_dotted(&lexer);
        gboolean is_table = g_hash_table_contains(self->places, dotted.parts[dotted.count - 1].text);
        if (dotted.count > 1 && !is_table && !mh_lexer_sees(&lexer, "("))
            add_column(self, &dotted);
    }
}

GPtrArray *
mh_object_uses(const MhObject *object, gboolean ignore_case)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) qualifiers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    const Scan self = { .object = object, .used = mh_object_list_new(), .places = places, .qualifiers = qualifiers };
    if (object->kind == MH_OBJECT_VIEW) {
        find_tables(&self, ignore_case);
        find_aliases_and_calls(&self);
        find_columns(&self);
    } else if (mh_foreign_code(object) != NULL) {
        g_autoptr(GArray) libraries = mh_references_find(object, ignore_case);
        for (guint i = 0; i < libraries->len; i++) {
            const MhReference *library = &g_array_index(libraries, MhReference, i);
            add_use(&self, MH_OBJECT_LIBRARY, &library->database, &library->name);
        }
    }
    return self.used;
}

GStrv
mh_names_after(const MhObject *object, const char *words)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    MhLexer lexer = mh_lexer_start_definition(object);
    while (mh_lexer_seek_past(&lexer, words)) {
        g_autofree char *name = mh_token_name(&lexer.token, object);
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}
