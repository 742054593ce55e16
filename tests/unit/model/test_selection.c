#include "myhaul/base/error.h"
#include "myhaul/model/selection.h"

#include <glib/gstdio.h>
#include <sys/mman.h>

#define SHOP "shop shop.seq shop.orders shop.orders_2 shop.pkg shop.orders shop.recent shop.audit shop.nightly"
#define CRM "crm crm.orders"
#define ODD "a.b a.b.c, `d` é"

/* `selected` lists what is kept, and `failure` and `warnings` are patterns. */
typedef struct {
    const char *name;
    const char *databases;
    const char *tables;
    const char *omit;
    gsize omit_length; /* if it holds NUL */
    MhSelectionOptions options;
    const char *selected;
    const char *failure;
    const char *warnings;
} Case;

/* clang-format off */
static const Case cases[] = {
    { "everything", .selected = SHOP " " CRM " empty " ODD },
    { "databases", .databases = " empty , crm,crm", .selected = CRM " empty" },
    { "database-with-dot", .databases = "a.b", .selected = ODD },
    { "database-is-exact", .databases = "crm,sho_", .failure = "--database sho_ matches no database*" },
    { "database-case", .databases = "CRM", .failure = "--database CRM matches no*" },
    { "empty-entry", .databases = "crm,", .failure = "--database: a name is empty" },
    { "table-and-trigger", .tables = "shop.orders", .selected = "shop shop.orders shop.audit" },
    { "bare-table", .tables = "orders", .selected = "shop shop.orders shop.audit " CRM },
    { "bare-table-in-database", .databases = "crm,empty", .tables = "orders", .selected = CRM },
    { "view-and-sequence", .tables = "shop.recent,seq", .selected = "shop shop.seq shop.recent" },
    { "quoted-table", .tables = "`a.b`.`c, ``d`` é`, `crm` . orders", .selected = CRM " " ODD },
    { "table-is-no-prefix", .tables = "shop.orders,shop.order", .failure = "--tables-list shop.order matches no*" },
    { "table-is-no-event", .tables = "shop.nightly", .failure = "--tables-list shop.nightly matches no*" },
    { "table-is-no-trigger", .tables = "shop.audit", .failure = "--tables-list shop.audit matches no*" },
    { "table-outside-databases", .databases = "crm", .tables = "shop.orders", .failure = "*--database leaves out*" },
    { "two-dots", .tables = "a.b.c", .failure = "*backticks*" },
    { "open-quote", .tables = "shop.`orders", .failure = "*not closed*" },
    { "text-after-quote", .tables = "`shop`orders", .failure = "*after the quoted name*" },
    { "regex", .options.regex = "^shop\\.orders$", .selected = "shop shop.orders shop.orders shop.audit" },
    { "regex-keeps-empty-database", .options.regex = "^(empty|crm)\\.", .selected = CRM " empty" },
    { "regex-is-utf", .options.regex = "` .$", .selected = ODD },
    { "regex-skips-triggers", .options.regex = "audit", .failure = "--regex 'audit' matches nothing*" },
    { "regex-of-database-only", .options.regex = "^crm\\.$", .selected = "crm", .warnings = "*but nothing in them*" },
    { "regex-invalid", .options.regex = "(", .failure = "--regex '(' is not valid*" },
    { "regex-gives-up", .options.regex = "(*LIMIT_MATCH=1)^(.+)+\\d", .failure = "*cannot be tried on*limit*" },
    { "intersection", .tables = "orders", .options.regex = "^crm", .selected = CRM },
    { "empty-intersection", .tables = "shop.orders", .options.regex = "recent", .failure = "nothing is selected*" },
    { "omit", .omit = "shop.orders\nshop.pkg\ncrm\n`a.b`\n",
      .selected = "shop shop.seq shop.orders_2 shop.recent shop.nightly empty" },
    { "omit-as-saved", .omit = "\xef\xbb\xbf# why\r\n\r\n  \"shop\"\t# it's big\r\n'crm.orders',\r`a.b`.\"c, `d` é\";",
      .selected = "crm empty a.b" },
    { "omit-utf16", .databases = "crm,empty", .omit = "\xff\xfe" "c\0r\0m\0\r\0\n\0", .omit_length = 12,
      .selected = "empty" },
    { "omit-utf16-unmarked", .omit = "c\0r\0m\0", .omit_length = 6, .failure = "*is not text in UTF-8*" },
    { "omit-latin1", .omit = "crm\r\ncaf\xe9", .failure = "*line 2: this is not UTF-8*" },
    { "omit-only-comments", .databases = "crm", .omit = "# none\n", .selected = CRM },
    { "omit-matches-nothing", .omit = "orders\n", .failure = "--omit-from-file * matches nothing*line 1 has orders" },
    { "omit-idle-line", .databases = "crm", .omit = "crm.orders\ncrm.gone\nshop.gone\ngone.gone", .selected = "crm",
      .warnings = "warning: *, line 2: crm.gone matches nothing\n" },
    { "omit-other-database", .databases = "crm", .omit = "shop.unlisted", .selected = CRM },
    { "omit-missing-file", .options.omit_file = "/dev/null/list", .failure = "--omit-from-file: cannot read*" },
    { "skips", .databases = "shop", .options = { .skip_triggers = TRUE, .skip_routines = TRUE, .skip_events = TRUE },
      .selected = "shop shop.seq shop.orders shop.orders_2 shop.recent" },
    { "no-schemas", .databases = "shop", .options.no_schemas = TRUE, .selected = "shop shop.orders shop.orders_2" },
    { "neither", .options = { .no_schemas = TRUE, .no_data = TRUE }, .failure = "--no-data and --no-schemas*" },
};
/* clang-format on */

static GPtrArray *
sample_objects(void)
{
    static const struct {
        MhObjectKind kind;
        const char *database;
        const char *name;
    } rows[] = {
        { MH_OBJECT_DATABASE, "shop", "shop" }, { MH_OBJECT_SEQUENCE, "shop", "seq" },
        { MH_OBJECT_TABLE, "shop", "orders" },  { MH_OBJECT_TABLE, "shop", "orders_2" },
        { MH_OBJECT_PACKAGE, "shop", "pkg" },   { MH_OBJECT_PROCEDURE, "shop", "orders" },
        { MH_OBJECT_VIEW, "shop", "recent" },   { MH_OBJECT_TRIGGER, "shop", "audit" },
        { MH_OBJECT_EVENT, "shop", "nightly" }, { MH_OBJECT_DATABASE, "crm", "crm" },
        { MH_OBJECT_TABLE, "crm", "orders" },   { MH_OBJECT_DATABASE, "empty", "empty" },
        { MH_OBJECT_DATABASE, "a.b", "a.b" },   { MH_OBJECT_TABLE, "a.b", "c, `d` é" },
    };
    GPtrArray *objects = mh_object_list_new();
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        MhObject *object = mh_object_new(rows[i].kind, rows[i].database, rows[i].name);
        object->table = object->kind == MH_OBJECT_TRIGGER ? g_strdup("orders") : NULL;
        g_ptr_array_add(objects, object);
    }
    return objects;
}

static GPtrArray *
list_of(const char *text)
{
    GPtrArray *list = g_ptr_array_new();
    if (text != NULL)
        g_ptr_array_add(list, (gpointer)text);
    return list;
}

static MhSelection *
select_for(const Case *test, GError **error)
{
    g_autoptr(GPtrArray) databases = list_of(test->databases);
    g_autoptr(GPtrArray) tables = list_of(test->tables);
    MhSelectionOptions options = test->options;
    options.databases = databases;
    options.tables = tables;
    if (test->omit == NULL)
        return mh_selection_new(&options, error);

    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_assert_true(g_file_set_contents(path, test->omit, test->omit_length > 0 ? (gssize)test->omit_length : -1, NULL));
    options.omit_file = path;
    MhSelection *selection = mh_selection_new(&options, error);
    g_unlink(path);
    return selection;
}

static void
assert_matches(const char *text, const char *pattern)
{
    if (!g_pattern_match_simple(pattern, text))
        g_assert_cmpstr(text, ==, pattern);
}

static void
check_case(const Case *test, const MhSelection *selection, const GPtrArray *objects)
{
    int fd = memfd_create("log", 0);
    g_autoptr(MhLog) log = mh_log_new(fd, MH_LOG_INFO, MH_LOG_TEXT);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) selected = mh_selection_apply(selection, objects, NULL, log, &error);
    char logged[1024] = { 0 };
    g_assert_cmpint(pread(fd, logged, sizeof logged - 1, 0), >=, 0);
    close(fd);
    assert_matches(logged, test->warnings != NULL ? test->warnings : "");

    if (test->failure != NULL) {
        g_assert_error(error, MH_ERROR, MH_ERROR_USAGE);
        assert_matches(error->message, test->failure);
        return;
    }
    g_assert_no_error(error);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < selected->len; i++) {
        const MhObject *object = selected->pdata[i];
        g_string_append_printf(names, "%s%s", i > 0 ? " " : "", object->database);
        if (object->kind != MH_OBJECT_DATABASE)
            g_string_append_printf(names, ".%s", object->name);
    }
    g_assert_cmpstr(names->str, ==, test->selected);
}

/* A load offers every object, and a dump only those that may be wanted. Both must come to the same. */
static void
test_case(gconstpointer data)
{
    const Case *test = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(MhSelection) selection = select_for(test, &error);
    if (selection == NULL) {
        g_assert_error(error, MH_ERROR, MH_ERROR_USAGE);
        assert_matches(error->message, test->failure != NULL ? test->failure : "no error");
        return;
    }

    g_autoptr(GPtrArray) objects = sample_objects();
    check_case(test, selection, objects);
    for (guint i = objects->len; i > 0; i--) {
        const MhObject *object = objects->pdata[i - 1];
        if (object->kind != MH_OBJECT_DATABASE && (!mh_selection_wants_database(selection, object->database) ||
                                                   !mh_selection_wants_kind(selection, object->kind)))
            g_ptr_array_remove_index(objects, i - 1);
    }
    check_case(test, selection, objects);
}

static void
test_named_databases(void)
{
    g_autoptr(MhSelection) selection = select_for(&(Case){ .tables = "mysql.user,orders" }, NULL);
    g_assert_true(mh_selection_lists_tables(selection));
    g_assert_true(mh_selection_names_database(selection, "mysql"));
    g_assert_false(mh_selection_names_database(selection, "sys"));
    g_assert_true(mh_selection_wants_database(selection, "sys"));
}

static void
test_many_tables(void)
{
    g_autoptr(GPtrArray) objects = mh_object_list_new();
    g_autoptr(GString) tables = g_string_new(NULL);
    g_autoptr(GString) omit = g_string_new(NULL);
    g_ptr_array_add(objects, mh_object_new(MH_OBJECT_DATABASE, "db", "db"));
    for (int i = 0; i < 20000; i++) {
        g_autofree char *name = g_strdup_printf("t%d", i);
        g_ptr_array_add(objects, mh_object_new(MH_OBJECT_TABLE, "db", name));
        g_string_append_printf(tables, "%sdb.%s", i > 0 ? "," : "", name);
        g_string_append_printf(omit, "db.t%d\n", i + 1);
    }
    const Case test = { .tables = tables->str,
                        .omit = omit->str,
                        .options.regex = "t",
                        .selected = "db db.t0",
                        .warnings = "*line 20000: db.t20000 matches nothing\n" };
    g_autoptr(MhSelection) selection = select_for(&test, NULL);
    check_case(&test, selection, objects);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/selection/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/selection/named-databases", test_named_databases);
    g_test_add_func("/selection/many-tables", test_many_tables);
    return g_test_run();
}
