/* Input: a line with the sql_mode, then the definition of an object named t. */
#include "fuzz.h"

#include "myhaul/adapt/adapter.h"
#include "myhaul/innodb/router.h"
#include "myhaul/sql/account/account_sql.h"
#include "myhaul/sql/collation/collations.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/table/table_steps.h"

static void
check_tokens(MhValue text, const char *sql_mode)
{
    const char *previous_end = text.data;
    for (MhLexer lexer = mh_lexer_start(text.data, text.length, sql_mode); !mh_lexer_at_end(&lexer);
         mh_lexer_advance(&lexer)) {
        g_assert_true(lexer.token.length > 0 && lexer.token.text >= previous_end);
        previous_end = lexer.token.text + lexer.token.length;
        g_assert_true(previous_end <= text.data + text.length);
        g_autoptr(GString) value = mh_token_value(&lexer.token);
        g_assert_cmpuint(value->len, <=, lexer.token.length);
    }
}

/* Together the steps hold every element once, and the first holds every column. */
static void
check_steps(const MhTableDef *table, const MhTableSteps *steps)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(MhTableDef) created = mh_table_def_parse(steps->create, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(created->columns->len, ==, table->columns->len);

    guint elements = created->elements->len;
    for (guint i = 0; i <= steps->index_clauses->len; i++) {
        const GString *clauses = i < steps->index_clauses->len ? steps->index_clauses->pdata[i] : steps->foreign_keys;
        elements += clauses->len > 0;
        for (MhLexer lexer = mh_lexer_start(clauses->str, clauses->len, NULL); !mh_lexer_at_end(&lexer);
             mh_lexer_skip(&lexer))
            elements += mh_lexer_sees(&lexer, ",");
    }
    g_assert_cmpuint(elements, ==, table->elements->len);
}

static void
check_partitioning(const MhObject *object, const MhTableDef *table)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(MhPartitioning) partitioning = mh_partitioning_parse(table, &error);
    gboolean is_routed = partitioning != NULL && mh_router_check(partitioning, object, table, &error);
    assert_outcome(is_routed, error, MH_ERROR_FAILED);
}

static void
check_table(const GString *definition)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(MhTableDef) table = mh_table_def_parse(definition, &error);
    assert_outcome(table != NULL, error, MH_ERROR_FAILED);
    if (table == NULL)
        return;

    g_autoptr(MhObject) object = mh_object_new(MH_OBJECT_TABLE, "db", "t");
    gboolean described = mh_table_describe(object, table, NULL, &error);
    assert_outcome(described, error, MH_ERROR_FAILED);
    g_assert_cmpint(object->key->len > 0, ==, object->key_name != NULL);
    if (described)
        check_partitioning(object, table);

    g_autoptr(GPtrArray) referenced = g_ptr_array_new();
    for (guint i = 0; i < table->elements->len; i++)
        if (((const MhElement *)table->elements->pdata[i])->kind == MH_ELEMENT_FOREIGN_KEY)
            g_ptr_array_add(referenced, table->elements->pdata[i]);
    g_autoptr(MhTableSteps) steps = mh_table_steps_new(table, referenced);
    /* No server prints a table without columns, or a versioned comment that spans elements. */
    gboolean has_versioned_comment = memchr(definition->str, '!', definition->len) != NULL;
    if (steps != NULL && table->columns->len > 0 && !has_versioned_comment)
        check_steps(table, steps);
}

static void
check_rename(MhObject *object)
{
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    if (object->kind != MH_OBJECT_DATABASE)
        g_ptr_array_add(catalog->objects, mh_object_new(MH_OBJECT_DATABASE, object->database, object->database));
    g_ptr_array_add(catalog->objects, mh_object_ref(object));
    g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(rules, g_strconcat(object->database, "=renamed", NULL));
    const MhAdaptOptions options = { .renames = rules, .skip_definer = TRUE };
    g_autoptr(MhLog) log = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    g_autoptr(MhAdapter) adapter = mh_adapter_new(&options, log, NULL);
    g_autoptr(GError) error = NULL;
    const MhCatalog *adapted = mh_adapter_apply(adapter, catalog, NULL, &error);
    assert_outcome(adapted != NULL, error, MH_ERROR_USAGE);
    const MhObject *copy = adapted != NULL ? adapted->objects->pdata[adapted->objects->len - 1] : NULL;
    g_assert_null(copy != NULL ? mh_definition_difference(copy, copy) : NULL);
    g_array_unref(mh_collation_sites_find(object));
}

static void
check_account(const GString *text)
{
    char user[] = "t";
    char *grants[] = { text->str, NULL };
    MhAccount account = { .user = user, .host = user, .definition = g_strdup(text->str), .grants = grants };
    g_autoptr(GError) error = NULL;
    gboolean passed = mh_account_check(&account, &error);
    /* No statement both creates an account and grants. */
    g_assert_false(passed);
    mh_account_is_grantee(&account, text->str);
    mh_account_has_secret(&account);
    g_free(mh_account_split_default_roles(&account));
    g_free(account.definition);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MhValue text = { (const char *)data, size };
    g_autofree char *sql_mode = take_line(&text);
    check_tokens(text, sql_mode);
    g_autoptr(GString) definition = g_string_new_len(text.data, (gssize)text.length);
    check_table(definition);
    check_account(definition);

    for (MhObjectKind kind = 0; kind < MH_OBJECT_KINDS; kind++) {
        g_autoptr(MhObject) object = defined_object_new(kind, "t", "");
        g_string_append_len(object->definition, text.data, (gssize)text.length);
        object->sql_mode = kind > MH_OBJECT_TABLE ? g_strdup(sql_mode) : NULL;
        object->table = kind == MH_OBJECT_TRIGGER ? g_strdup("x") : NULL;
        g_autoptr(GError) error = NULL;
        gboolean passed = mh_definition_check(object, &error);
        assert_outcome(passed, error, MH_ERROR_DAMAGED);
        if (!passed)
            continue;
        g_assert_null(mh_definition_difference(object, object));
        g_autoptr(MhObject) other = defined_object_new(kind, "t", "DO 1");
        g_autofree char *difference = mh_definition_difference(object, other);
        g_assert_nonnull(difference);
        check_rename(object);
    }
    return 0;
}
