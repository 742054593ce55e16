/* What a load decides for each object, and when it defers indexes. */
#include "load/plan/policy.h"
#include "support.h"

#define POLICIES (MH_EXISTING_APPEND + 1)
#define MIB ((guint64)1024 * 1024)

static MhObject *
dumped_new(MhObjectKind kind)
{
    MhObject *object = defined_object_new(kind, "x", "CREATE");
    object->has_rows = kind == MH_OBJECT_TABLE;
    object->engine = kind == MH_OBJECT_TABLE ? g_strdup("InnoDB") : NULL;
    object->table = kind == MH_OBJECT_TRIGGER ? g_strdup("t") : NULL;
    return object;
}

/* `expected` has the outcome under fail, drop, truncate, skip, fill and append. */
static void
assert_decisions(MhPolicyCase facts, const char *expected)
{
    static const char *const conflicts[] = {
        [MH_CONFLICT_NONE] = "",
        [MH_CONFLICT_EXISTS] = "!exists",
        [MH_CONFLICT_HOLDS_ROWS] = "!rows",
        [MH_CONFLICT_NO_TABLE] = "!missing",
        [MH_CONFLICT_OTHER_KIND] = "!kind",
        [MH_CONFLICT_OTHER_TABLE] = "!table",
    };
    MhLoadOptions options = facts.options != NULL ? *facts.options : (MhLoadOptions){ 0 };
    facts.options = &options;
    gboolean holds_rows = facts.holds_rows;
    g_autoptr(GString) found = g_string_new(NULL);
    for (options.existing = 0; options.existing < POLICIES; options.existing++) {
        facts.holds_rows = holds_rows && mh_policy_needs_rows(&facts);
        MhDecision decision = mh_policy_decide(&facts);
        g_string_append_printf(found, "%s%s%s", found->len > 0 ? " " : "",
                               decision.is_spared ? "spare" : mh_load_action_names[decision.action],
                               conflicts[decision.conflict]);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void
test_what_the_target_lacks_is_created(void)
{
    for (MhObjectKind kind = 0; kind < MH_OBJECT_KINDS; kind++) {
        g_autoptr(MhObject) object = dumped_new(kind);
        assert_decisions((MhPolicyCase){ .object = object, .creates_table = TRUE },
                         "create create create create create create");
    }
}

static void
test_existing_table(void)
{
    g_autoptr(MhObject) table = dumped_new(MH_OBJECT_TABLE);
    MhPolicyCase facts = { .object = table, .existing = table, .loads_rows = TRUE };
    assert_decisions(facts, "replace!exists replace truncate keep fill fill");
    facts.holds_rows = TRUE;
    assert_decisions(facts, "replace!exists replace truncate keep keep!rows append");
    table->has_rows = FALSE;
    assert_decisions(facts, "replace!exists replace keep keep keep!rows keep");
}

static void
test_rows_without_definitions(void)
{
    g_autoptr(MhObject) table = mh_object_new(MH_OBJECT_TABLE, "db", "x");
    g_autoptr(MhObject) view = dumped_new(MH_OBJECT_VIEW);
    MhPolicyCase facts = { .object = table, .existing = table, .loads_rows = TRUE };
    assert_decisions(facts, "keep keep keep keep keep keep");
    table->has_rows = TRUE;
    assert_decisions(facts, "fill fill truncate fill fill fill");
    facts.holds_rows = TRUE;
    assert_decisions(facts, "keep!rows keep!rows truncate keep keep!rows append");
    const char *missing = "keep!missing keep!missing keep!missing keep!missing keep!missing keep!missing";
    facts.existing = view;
    assert_decisions(facts, missing);
    facts.existing = NULL;
    assert_decisions(facts, missing);
}

static void
test_view_in_place_of_table(void)
{
    g_autoptr(MhObject) table = dumped_new(MH_OBJECT_TABLE);
    g_autoptr(MhObject) view = dumped_new(MH_OBJECT_VIEW);
    assert_decisions((MhPolicyCase){ .object = table, .existing = view, .loads_rows = TRUE },
                     "replace!exists replace keep!kind keep keep!kind keep!kind");
}

static void
test_databases_and_system_tables_are_never_dropped(void)
{
    g_autoptr(MhObject) database = dumped_new(MH_OBJECT_DATABASE);
    assert_decisions((MhPolicyCase){ .object = database, .existing = database }, "keep keep keep keep keep keep");
    g_autoptr(MhObject) table = mh_object_new(MH_OBJECT_TABLE, "mysql", "proc");
    table->definition = g_string_new("CREATE");
    table->has_rows = TRUE;
    assert_decisions((MhPolicyCase){ .object = table, .existing = table },
                     "replace!exists truncate truncate keep fill fill");
}

static void
test_existing_programs_and_sequences(void)
{
    g_autoptr(MhObject) view = dumped_new(MH_OBJECT_VIEW);
    MhPolicyCase facts = { .object = view, .existing = view };
    assert_decisions(facts, "replace!exists replace keep keep replace replace");
    facts.loads_rows = TRUE;
    assert_decisions(facts, "replace!exists replace keep keep replace keep");
    facts.options = &(MhLoadOptions){ .replaces_programs = TRUE };
    assert_decisions(facts, "replace!exists replace replace keep replace keep");

    g_autoptr(MhObject) event = dumped_new(MH_OBJECT_EVENT);
    facts.object = facts.existing = event;
    facts.options = &(MhLoadOptions){ .replaces_events = TRUE };
    assert_decisions(facts, "replace!exists replace replace keep replace replace");

    g_autoptr(MhObject) sequence = dumped_new(MH_OBJECT_SEQUENCE);
    assert_decisions((MhPolicyCase){ .object = sequence, .existing = sequence },
                     "replace!exists replace replace keep replace keep");
}

static void
test_trigger_goes_with_its_table(void)
{
    g_autoptr(MhObject) trigger = dumped_new(MH_OBJECT_TRIGGER);
    MhPolicyCase facts = { .object = trigger, .loads_rows = TRUE };
    assert_decisions(facts, "keep keep keep keep create create");
    facts.existing = trigger;
    assert_decisions(facts, "keep keep keep keep replace keep");
    facts.creates_table = facts.drops_existing_table = TRUE;
    assert_decisions(facts, "create create create create create create");
    facts.drops_existing_table = FALSE;
    assert_decisions(facts, "create!table create!table create!table create!table create!table create!table");
}

static void
test_inexact_copy_replaces_nothing(void)
{
    g_autoptr(MhObject) table = dumped_new(MH_OBJECT_TABLE);
    const MhPolicyCase facts = { .object = table, .existing = table, .loads_rows = TRUE };
    table->definition_flaw = g_strdup("inexact");
    assert_decisions(facts, "replace!exists spare truncate keep fill fill");
    table->rows_flaw = g_strdup("inexact");
    assert_decisions(facts, "replace!exists spare spare keep fill fill");
}

static void
test_merge_only_adds_to_tables_that_exist(void)
{
    const MhLoadOptions options = { .existing = MH_EXISTING_MERGE };
    g_autoptr(MhObject) view = dumped_new(MH_OBJECT_VIEW);
    for (MhObjectKind kind = 0; kind < MH_OBJECT_KINDS; kind++) {
        g_autoptr(MhObject) object = dumped_new(kind);
        const MhObject *existing[] = { object, NULL, view };
        for (gsize i = 0; i < G_N_ELEMENTS(existing); i++) {
            const MhPolicyCase facts = { .options = &options, .object = object, .existing = existing[i] };
            MhDecision decision = mh_policy_decide(&facts);
            gboolean is_table = kind == MH_OBJECT_TABLE;
            g_assert_false(mh_policy_needs_rows(&facts));
            g_assert_cmpint(decision.action, ==, is_table && i == 0 ? MH_LOAD_APPEND : MH_LOAD_KEEP);
            g_assert_cmpint(decision.conflict, ==, is_table && i > 0 ? MH_CONFLICT_NO_TABLE : MH_CONFLICT_NONE);
        }
    }
}

static void
test_when_indexes_are_deferred(void)
{
    static const char two[] = "KEY `a` (`a`), UNIQUE KEY `b` (`b`)";
    static const struct {
        const char *indexes;
        guint64 rows;
        guint64 bytes;
        gboolean weighs;
        gboolean is_mariadb;
        gboolean defers;
    } cases[] = {
        /* By size alone. */
        { two, 1000000, MIB, FALSE, TRUE, FALSE },
        { two, 1, MIB + 1, FALSE, TRUE, TRUE },
        { "FULLTEXT KEY `b` (`b`)", 1, MIB + 1, TRUE, TRUE, TRUE },
        /* By the number of entries, of which the primary key's do not count. */
        { two, 3999, 2 * MIB, TRUE, TRUE, FALSE },
        { two, 4000, 1000, TRUE, TRUE, TRUE },
        { two, 14999, 2 * MIB, TRUE, FALSE, FALSE },
        { two, 15000, 2 * MIB, TRUE, FALSE, TRUE },
        { "CHECK (`a` > 0)", 1000000, 2 * MIB, TRUE, TRUE, FALSE },
        /* Long rows that exceed the buffer pool would have to be read from disk again. */
        { two, 20000, 128 * MIB, TRUE, TRUE, TRUE },
        { two, 20000, 129 * MIB, TRUE, TRUE, FALSE },
        { two, 100000, 129 * MIB, TRUE, TRUE, TRUE },
        { two, 200000, 4096 * MIB, TRUE, TRUE, TRUE },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf(
            "CREATE TABLE `t` (`id` int, `a` int, `b` varchar(9), PRIMARY KEY (`id`), %s)", cases[i].indexes);
        g_autoptr(MhObject) table = defined_object_new(MH_OBJECT_TABLE, "t", text);
        table->rows = cases[i].rows;
        table->bytes = cases[i].bytes;
        g_autoptr(MhTableDef) definition = mh_table_def_parse(table->definition, NULL);
        g_assert_nonnull(definition);
        const MhLoadOptions options = { .defer_indexes_above = MIB, .weighs_indexes = cases[i].weighs };
        g_test_message("case %zu", i);
        g_assert_cmpint(mh_policy_defers_indexes(&options, table, definition, cases[i].is_mariadb, 128 * MIB), ==,
                        cases[i].defers);
    }
}

static void
test_when_inserts_pay(void)
{
    g_assert_false(mh_policy_prefers_inserts(100, 0, 100, 2));
    g_assert_true(mh_policy_prefers_inserts(100, 0, 100, 3));
    g_assert_true(mh_policy_prefers_inserts(100, 90, 250, 4));
    /* Its indexes, or the other tables, take most of the time anyway. */
    g_assert_false(mh_policy_prefers_inserts(100, 300, 400, 4));
    g_assert_false(mh_policy_prefers_inserts(100, 0, 400, 4));
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/policy/what_the_target_lacks_is_created", test_what_the_target_lacks_is_created);
    g_test_add_func("/policy/merge_only_adds_to_tables_that_exist", test_merge_only_adds_to_tables_that_exist);
    g_test_add_func("/policy/existing_table", test_existing_table);
    g_test_add_func("/policy/rows_without_definitions", test_rows_without_definitions);
    g_test_add_func("/policy/view_in_place_of_table", test_view_in_place_of_table);
    g_test_add_func("/policy/databases_and_system_tables_are_never_dropped",
                    test_databases_and_system_tables_are_never_dropped);
    g_test_add_func("/policy/existing_programs_and_sequences", test_existing_programs_and_sequences);
    g_test_add_func("/policy/trigger_goes_with_its_table", test_trigger_goes_with_its_table);
    g_test_add_func("/policy/inexact_copy_replaces_nothing", test_inexact_copy_replaces_nothing);
    g_test_add_func("/policy/when_indexes_are_deferred", test_when_indexes_are_deferred);
    g_test_add_func("/policy/when_inserts_pay", test_when_inserts_pay);
    return g_test_run();
}
