#include "myhaul/sql/table/table_steps.h"
#include "support.h"

#define TABLE(elements) "CREATE TABLE `t` (" elements ") ENGINE=InnoDB DEFAULT CHARSET=utf8mb4"
#define ID "`id` int NOT NULL,"
#define PRIMARY "PRIMARY KEY (`id`)"

typedef struct {
    GString *text;
    MhTableDef *table;
} Parsed;

static Parsed
parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    Parsed parsed = { .text = g_string_new(text) };
    parsed.table = mh_table_def_parse(parsed.text, &error);
    g_assert_no_error(error);
    return parsed;
}

static void
parsed_clear(Parsed *self)
{
    mh_table_def_free(self->table);
    g_string_free(self->text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parsed, parsed_clear)

static void
assert_literal(MhSpan span, const char *expected)
{
    g_autoptr(GString) value = mh_span_literal_value(span);
    g_assert_cmpstr(value != NULL ? value->str : NULL, ==, expected);
}

static void
test_columns(void)
{
    g_auto(Parsed) parsed = parse("CREATE TABLE `t` (\n"
                                  "  `a``b` BIGINT(20) unsigned NOT NULL AUTO_INCREMENT,\n"
                                  "  `e` enum('x,y','it''s',x'41') CHARACTER SET latin1 DEFAULT 'it''s',\n"
                                  "  `f` float(7,2) DEFAULT -1.5e-7 NOT NULL,\n"
                                  "  `g` int GENERATED ALWAYS AS (`f` is not null) VIRTUAL,\n"
                                  "  `h` char(2) COLLATE utf8mb4_bin DEFAULT 0x4142 CHECK (cast(`h` as char) > ''),\n"
                                  "  `i` mariadb_schema.date\n"
                                  ") ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci\n"
                                  "/*!50100 PARTITION BY HASH (`f`) (PARTITION p0 ENGINE = Other) */");
    const MhColumnDef *const *columns = (const MhColumnDef *const *)parsed.table->columns->pdata;
    g_assert_cmpuint(parsed.table->columns->len, ==, 6);
    g_assert_true(mh_table_def_column(parsed.table, "A`B") == columns[0]);
    g_assert_true(mh_table_def_auto_increment(parsed.table) == columns[0]);
    g_assert_cmpstr(columns[0]->type, ==, "bigint");
    g_assert_cmpuint(columns[1]->members->len, ==, 3);
    assert_literal(g_array_index(columns[1]->members, MhSpan, 2), "A");
    assert_literal(columns[1]->default_literal, "it's");
    g_assert_cmpstr(columns[1]->charset, ==, "latin1");
    g_assert_null(columns[1]->collation);
    g_assert_true(columns[2]->has_scale && columns[2]->not_null);
    assert_literal(columns[2]->default_literal, NULL);
    g_assert_true(columns[3]->generated && !columns[3]->not_null);
    g_assert_false(columns[4]->generated);
    g_assert_cmpstr(columns[4]->charset, ==, "utf8mb4");
    g_assert_cmpstr(columns[4]->collation, ==, "utf8mb4_bin");
    assert_literal(columns[4]->default_literal, "AB");
    g_assert_cmpstr(columns[5]->type, ==, "date");
    g_assert_cmpstr(parsed.table->engine, ==, "InnoDB");
    g_assert_true(parsed.table->partitioned);
}

static void
test_indexes(void)
{
    g_auto(Parsed) parsed = parse(TABLE("`a` text,KEY `k` (`a`(10) DESC,((`a` + 1))) /*!80000 INVISIBLE */,"
                                        "CONSTRAINT `f` FOREIGN KEY (`a`) REFERENCES `d`.`p` (`x`) ON DELETE CASCADE"));
    const MhElement *index = parsed.table->elements->pdata[1];
    const MhIndexPart *parts = (const MhIndexPart *)(gconstpointer)index->parts->data;
    g_assert_cmpint(index->kind, ==, MH_ELEMENT_INDEX);
    g_assert_cmpuint(index->parts->len, ==, 2);
    g_assert_true(index->is_hidden && parts[0].is_prefix && parts[0].descending && !parts[1].descending);
    g_assert_null(parts[1].column);

    const MhElement *key = parsed.table->elements->pdata[2];
    g_assert_cmpint(key->kind, ==, MH_ELEMENT_FOREIGN_KEY);
    g_assert_cmpstr(key->parent_database, ==, "d");
    g_assert_cmpstr(key->parent_table, ==, "p");
    g_assert_cmpstr(g_array_index(key->parent_parts, MhIndexPart, 0).column, ==, "x");
}

static void
test_refusals(void)
{
    static const char *const texts[] = {
        "",
        "CREATE TABLE `t` LIKE `u`",
        "CREATE TABLE `t` (`a` int",
        "CREATE TABLE `d`.`t` (`a` int)",
        TABLE(""),
        TABLE("`a`"),
        TABLE("`a` int,"),
        TABLE("bare int"),
        TABLE("`a` int COMMENT 'open"),
        TABLE("`a` int,KEY `k`"),
        TABLE("`a` int") " SELECT 1",
        TABLE("`a` int") "; DO 1",
        TABLE("`a` int") " /* open",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GString) text = g_string_new(texts[i]);
        g_autoptr(GError) error = NULL;
        g_assert_null(mh_table_def_parse(text, &error));
        assert_failure(&error, MH_ERROR_FAILED, "*not understood*");
    }
}

static MhObject *
describe(const char *text, GHashTable *by_position, GError **error)
{
    g_auto(Parsed) parsed = parse(text);
    g_autoptr(MhObject) table = mh_object_new(MH_OBJECT_TABLE, "db", "t");
    return mh_table_describe(table, parsed.table, by_position, error) ? g_steal_pointer(&table) : NULL;
}

static void
assert_columns(const GPtrArray *columns, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++) {
        const MhColumn *column = columns->pdata[i];
        g_string_append_printf(found, "%s%s:%s%s", i > 0 ? " " : "", column->name,
                               column->charset != NULL ? column->charset : mh_encoding_names[column->encoding],
                               column->descending ? ":desc" : "");
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void
test_encodings(void)
{
    g_autoptr(GHashTable) by_position = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(by_position, "k");
    g_autoptr(MhObject) table =
        describe(TABLE("`a` year,`b` float,`c` double,`d` bit(3),`e` time,`f` text CHARACTER SET sjis,`g` point,"
                       "`h` json,`x` int AS (1) STORED,`i` enum('a') CHARACTER SET binary,`j` set('a'),`k` set('a')"),
                 by_position, NULL);
    assert_columns(table->columns, "a:number b:float c:double d:ordinal e:temporal f:sjis g:binary h:parsed i:binary "
                                   "j:utf8mb4 k:ordinal");

    g_autoptr(GError) error = NULL;
    g_assert_null(describe(TABLE("`a` quaternion"), NULL, &error));
    assert_failure(&error, MH_ERROR_FAILED, "column a has the type quaternion*");
}

static void
assert_key(const char *text, const char *name, const char *columns)
{
    g_autoptr(MhObject) table = describe(text, NULL, NULL);
    g_assert_cmpstr(table->key_name, ==, name);
    assert_columns(table->key, columns);
}

static void
test_key_choice(void)
{
    assert_key(TABLE(ID "`s` char(3) NOT NULL,PRIMARY KEY (`s` DESC,`id`),UNIQUE KEY `u` (`id`)"), "PRIMARY",
               "s:utf8mb4:desc id:number");
    assert_key(TABLE(ID "UNIQUE KEY `u` (`id`)"), "u", "id:number");
    assert_key(TABLE("`id` enum('b','a') NOT NULL," PRIMARY), "PRIMARY", "id:ordinal");
}

static void
test_unsafe_keys(void)
{
    static const char *const texts[] = {
        TABLE(ID "KEY `k` (`id`)"),
        TABLE("`id` int,UNIQUE KEY `u` (`id`)"),
        TABLE(ID "UNIQUE KEY `u` (`id`) USING HASH"),
        TABLE(ID "UNIQUE KEY `u` (`id`) IGNORED"),
        TABLE(ID "UNIQUE KEY `u` (((`id` + 1)))"),
        TABLE(ID "`f` float NOT NULL,PRIMARY KEY (`id`,`f`),UNIQUE KEY `u` (`id`)"),
        TABLE("`id` text NOT NULL,PRIMARY KEY (`id`(10))"),
        TABLE("`id` char(3) COLLATE utf8mb4_nopad_bin NOT NULL," PRIMARY),
        "CREATE TABLE `t` (" ID PRIMARY ") ENGINE=MEMORY",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_key(texts[i], NULL, "");
}

static void
test_history(void)
{
    g_autoptr(MhObject) table = describe(TABLE(ID PRIMARY) " WITH SYSTEM VERSIONING", NULL, NULL);
    assert_columns(table->columns, "id:number row_start:temporal row_end:temporal");
    assert_columns(table->key, "id:number row_end:temporal");

    g_autoptr(MhObject) by_transaction =
        describe(TABLE("`a` int, `e` bigint GENERATED ALWAYS AS ROW END") " WITH SYSTEM VERSIONING", NULL, NULL);
    assert_columns(by_transaction->columns, "a:number");
    g_assert_nonnull(strstr(by_transaction->rows_flaw, "transaction id"));
}

/* `create` is NULL for a table that is created whole. `later` has a line for each ALTER TABLE. */
static void
assert_steps_for(const char *text, const GPtrArray *referenced, const char *create, const char *later)
{
    g_auto(Parsed) parsed = parse(text);
    g_autoptr(MhTableSteps) steps = mh_table_steps_new(parsed.table, referenced);
    g_assert_cmpstr(steps != NULL ? steps->create->str : NULL, ==, create);
    if (steps == NULL)
        return;
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < steps->index_clauses->len; i++)
        g_string_append_printf(found, "%s\n", ((const GString *)steps->index_clauses->pdata[i])->str);
    g_assert_cmpstr(g_string_append(found, steps->foreign_keys->str)->str, ==, later);
}

static void
assert_steps(const char *text, const char *create, const char *later)
{
    assert_steps_for(text, NULL, create, later);
}

#define FOREIGN(name) "CONSTRAINT `" name "` FOREIGN KEY (`id`) REFERENCES `p` (`id`)"
#define CHECK "CONSTRAINT `c` CHECK (`id` > 0)"

static void
test_steps_keep_order(void)
{
    assert_steps(TABLE(ID PRIMARY ",UNIQUE KEY `z` (`id`),KEY `a` (`id`) /*!80000 INVISIBLE */," FOREIGN(
                     "y") "," FOREIGN("b") "," CHECK),
                 TABLE(ID PRIMARY "," CHECK),
                 "ADD UNIQUE KEY `z` (`id`), ADD KEY `a` (`id`) /*!80000 INVISIBLE */\n"
                 "ADD " FOREIGN("y") ", ADD " FOREIGN("b"));
}

static void
test_fulltext_comes_singly(void)
{
    assert_steps(TABLE(ID PRIMARY ",KEY `k` (`id`),FULLTEXT KEY `f` (`id`),FULLTEXT KEY `g` (`id`)"), TABLE(ID PRIMARY),
                 "ADD FULLTEXT KEY `f` (`id`)\nADD FULLTEXT KEY `g` (`id`)\nADD KEY `k` (`id`)\n");
}

#define LATE ",KEY `late` (`id`)"

static void
test_needed_indexes_stay(void)
{
    static const char *const staying[] = {
        ID "`n` int AUTO_INCREMENT," PRIMARY ",KEY `earlier` (`id`),KEY `counter` (`N`)",
        "`id` int AUTO_INCREMENT," PRIMARY,
        ID "UNIQUE KEY `holds_the_rows` (`id`)",
        ID PRIMARY ",UNIQUE KEY `FTS_DOC_ID_INDEX` (`id`)",
        ID PRIMARY ",UNIQUE KEY `long` (`id`) USING HASH",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(staying); i++) {
        g_autofree char *whole = g_strdup_printf(TABLE("%s" LATE), staying[i]);
        g_autofree char *create = g_strdup_printf(TABLE("%s"), staying[i]);
        assert_steps(whole, create, "ADD KEY `late` (`id`)\n");
    }
}

static void
test_referenced_indexes_stay(void)
{
    g_auto(Parsed) child = parse(TABLE(ID FOREIGN("f") ",CONSTRAINT `g` FOREIGN KEY (`id`) REFERENCES `t` (`code`)"));
    g_autoptr(GPtrArray) referenced = g_ptr_array_new();
    g_ptr_array_add(referenced, child.table->elements->pdata[1]);
    g_ptr_array_add(referenced, child.table->elements->pdata[2]);
    assert_steps_for(TABLE(ID "`code` int," PRIMARY ",UNIQUE KEY `u` (`code`)" LATE), referenced,
                     TABLE(ID "`code` int," PRIMARY ",UNIQUE KEY `u` (`code`)"), "ADD KEY `late` (`id`)\n");
}

static void
test_whole_tables(void)
{
    assert_steps(TABLE(ID PRIMARY), NULL, NULL);
    assert_steps(TABLE(ID "`f` float DEFAULT 1.2345678," PRIMARY LATE), NULL, NULL);
    assert_steps("CREATE TABLE `t` (" ID PRIMARY LATE ") ENGINE=MyISAM", NULL, NULL);
    assert_steps(TABLE(ID PRIMARY LATE) " WITH SYSTEM VERSIONING", NULL, NULL);
    assert_steps(TABLE(ID PRIMARY LATE) " SECONDARY_ENGINE=rapid", NULL, NULL);
    assert_steps(TABLE(ID PRIMARY LATE ",PERIOD FOR `p` (`a`, `b`)"), NULL, NULL);
    assert_steps(TABLE(ID "`g` int AS (`id` + 1) VIRTUAL," PRIMARY LATE "," FOREIGN("f")), NULL, NULL);
    assert_steps(TABLE(ID "`g` int AS (1) VIRTUAL," PRIMARY "," FOREIGN("f")),
                 TABLE(ID "`g` int AS (1) VIRTUAL," PRIMARY), "ADD " FOREIGN("f"));
}

#define MISLEADING_COLUMNS                                                                                             \
    "`id` int NOT NULL COMMENT 'not AUTO_INCREMENT',`KEY` int COMMENT 'text,\\n  KEY `fake` (`id`),',"                 \
    "`CONSTRAINT` varchar(40) DEFAULT ') ENGINE=MyISAM'," PRIMARY
#define MISLEADING_INDEX "KEY `PRIMARY KEY` (`KEY`) COMMENT 'FOREIGN KEY (a), FULLTEXT )'"
#define MISLEADING_CHECK "CONSTRAINT `sane` CHECK (`CONSTRAINT` <> 'UNIQUE KEY (x),')"
#define MISLEADING_OPTION " COMMENT='PARTITION BY KEY () ENGINE=MEMORY SELECT;'"

static void
test_quoted_keywords_mean_nothing(void)
{
    static const char text[] = TABLE(MISLEADING_COLUMNS "," MISLEADING_INDEX "," MISLEADING_CHECK) MISLEADING_OPTION;
    g_auto(Parsed) parsed = parse(text);
    g_assert_cmpuint(parsed.table->columns->len, ==, 3);
    g_assert_null(mh_table_def_auto_increment(parsed.table));
    g_assert_false(parsed.table->partitioned);
    assert_steps(text, TABLE(MISLEADING_COLUMNS "," MISLEADING_CHECK) MISLEADING_OPTION, "ADD " MISLEADING_INDEX "\n");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/table/parse/reads-columns-and-options", test_columns);
    g_test_add_func("/table/parse/reads-indexes-and-foreign-keys", test_indexes);
    g_test_add_func("/table/parse/refuses-what-no-server-prints", test_refusals);
    g_test_add_func("/table/parse/quoted-keywords-mean-nothing", test_quoted_keywords_mean_nothing);
    g_test_add_func("/table/describe/each-type-has-an-encoding-or-fails", test_encodings);
    g_test_add_func("/table/describe/the-key-is-the-index-that-holds-the-rows", test_key_choice);
    g_test_add_func("/table/describe/a-key-that-could-lose-rows-is-not-used", test_unsafe_keys);
    g_test_add_func("/table/describe/history-is-carried-or-refused", test_history);
    g_test_add_func("/table/steps/indexes-and-foreign-keys-come-later-in-order", test_steps_keep_order);
    g_test_add_func("/table/steps/fulltext-indexes-come-first-and-singly", test_fulltext_comes_singly);
    g_test_add_func("/table/steps/a-needed-index-stays-with-those-before-it", test_needed_indexes_stay);
    g_test_add_func("/table/steps/a-referenced-index-stays", test_referenced_indexes_stay);
    g_test_add_func("/table/steps/what-cannot-be-split-is-created-whole", test_whole_tables);
    return g_test_run();
}
