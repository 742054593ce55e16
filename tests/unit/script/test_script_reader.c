/* What each statement of a script is found to do, and whether the script is whole. */
#include "support.h"

#include "script/read/classify.h"
#include "script/read/reader.h"

static MhScript *
open_script(const char *text)
{
    return mh_script_new(trickle_source_new(text, strlen(text), G_MAXSIZE), NULL, NULL);
}

static MhScriptStatement *
next(MhScript *script)
{
    g_autoptr(GError) error = NULL;
    MhScriptStatement *statement = NULL;
    mh_script_next(script, &statement, &error);
    g_assert_no_error(error);
    return statement;
}

static char *
list_labels(const GPtrArray *objects)
{
    GString *labels = g_string_new(NULL);
    for (guint i = 0; i < objects->len; i++)
        g_string_append_printf(labels, "%s%s", i > 0 ? ", " : "", ((const MhObject *)objects->pdata[i])->label);
    return g_string_free(labels, FALSE);
}

static void
test_verbs(void)
{
    static const struct {
        const char *text;
        const char *objects;
        MhVerb verb;
        gboolean is_self_contained;
        gboolean commits;
    } cases[] = {
        { "/*!40101 SET NAMES utf8, @a = 1 */", "", MH_VERB_SET, TRUE, FALSE },
        { "SET @a = f()", "", MH_VERB_SET, FALSE, FALSE },
        { "SET @@GLOBAL.gtid_purged = ''", "", MH_VERB_SERVER, FALSE, FALSE },
        { "SET STATEMENT a = 1 FOR DELETE FROM t", "", MH_VERB_OTHER, FALSE, FALSE },
        { "USE my-db", "database my-db", MH_VERB_USE, FALSE, FALSE },
        { "CREATE TABLE t (a INT)", "table db.t", MH_VERB_CREATE, TRUE, TRUE },
        { "CREATE TABLE o.t SELECT 1", "table o.t", MH_VERB_CREATE, FALSE, TRUE },
        { "CREATE OR REPLACE TABLE t (a INT)", "table db.t", MH_VERB_CREATE, FALSE, TRUE },
        { "CREATE TEMPORARY TABLE t (a INT)", "", MH_VERB_OTHER, FALSE, FALSE },
        { "CREATE DEFINER=a@b VIEW v AS SELECT * FROM t", "view db.v", MH_VERB_CREATE, FALSE, TRUE },
        { "CREATE USER u", "", MH_VERB_SERVER, FALSE, TRUE },
        { "CREATE UNIQUE INDEX i ON t (a)", "table db.t", MH_VERB_ALTER, TRUE, TRUE },
        { "DROP TABLE IF EXISTS a, `o`.`b`", "table db.a, table o.b", MH_VERB_DROP, TRUE, TRUE },
        { "DROP SCHEMA o", "database o", MH_VERB_DROP, FALSE, TRUE },
        { "ALTER TABLE t ADD KEY (a, b), MODIFY a INT", "table db.t", MH_VERB_ALTER, TRUE, TRUE },
        { "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p (a)", "table db.t", MH_VERB_ALTER, FALSE, TRUE },
        { "ALTER DATABASE CHARACTER SET latin1", "", MH_VERB_OTHER, FALSE, TRUE },
        { "/*!40000 ALTER TABLE t DISABLE KEYS */", "table db.t", MH_VERB_TOGGLE_KEYS, FALSE, TRUE },
        { "REPLACE t VALUES (1)", "table db.t", MH_VERB_INSERT, TRUE, FALSE },
        { "INSERT INTO t SELECT 1", "table db.t", MH_VERB_INSERT, FALSE, FALSE },
        { "TRUNCATE TABLE t", "table db.t", MH_VERB_TRUNCATE, FALSE, TRUE },
        { "DELETE FROM t", "table db.t", MH_VERB_TRUNCATE, FALSE, FALSE },
        { "DELETE FROM t WHERE a", "", MH_VERB_OTHER, FALSE, FALSE },
        { "DO SETVAL(s, 1, 0)", "sequence db.s", MH_VERB_SETVAL, FALSE, FALSE },
        { "SELECT 1 INTO @a", "", MH_VERB_SELECT_INTO, FALSE, FALSE },
        { "SELECT COUNT(*) INTO @a FROM t", "table db.t", MH_VERB_SELECT_INTO, FALSE, FALSE },
        { "SELECT a INTO @a FROM t, u", "", MH_VERB_OTHER, FALSE, FALSE },
        { "LOCK TABLES t WRITE", "", MH_VERB_LOCK, FALSE, TRUE },
        { "UNLOCK TABLES", "", MH_VERB_UNLOCK, FALSE, FALSE },
        { "BEGIN", "", MH_VERB_BEGIN, FALSE, TRUE },
        { "BEGIN NOT ATOMIC END", "", MH_VERB_OTHER, FALSE, FALSE },
        { "START TRANSACTION", "", MH_VERB_BEGIN, FALSE, TRUE },
        { "START SLAVE", "", MH_VERB_SERVER, FALSE, FALSE },
        { "COMMIT", "", MH_VERB_COMMIT, FALSE, TRUE },
        { "ROLLBACK", "", MH_VERB_ROLLBACK, FALSE, FALSE },
        { "RENAME TABLE a TO b", "", MH_VERB_OTHER, FALSE, TRUE },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].text);
        g_autofree char *text = g_strconcat("USE db;\n", cases[i].text, ";", NULL);
        g_autoptr(MhScript) script = open_script(text);
        next(script);
        const MhScriptStatement *statement = next(script);
        g_autofree char *objects = list_labels(statement->objects);
        g_assert_cmpint(statement->verb, ==, cases[i].verb);
        g_assert_cmpstr(objects, ==, cases[i].objects);
        g_assert_cmpint(statement->is_self_contained, ==, cases[i].is_self_contained);
        g_assert_cmpint(statement->commits, ==, cases[i].commits);
    }
}

static void
test_parents(void)
{
    g_autoptr(MhScript) script = open_script("CREATE TABLE o.t (a INT REFERENCES p (a), b INT REFERENCES x.q (b));");
    g_autofree char *parents = list_labels(next(script)->parents);
    g_assert_cmpstr(parents, ==, "table o.p, table x.q");
}

static void
test_session(void)
{
    g_autoptr(MhScript) script = open_script("SET NAMES sjis, sql_mode = 'ansi_quotes'; DROP TABLE db.\"\x95\\\";"
                                             "LOCK TABLES t WRITE; UNLOCK TABLES; UNLOCK TABLES;");
    next(script);
    g_assert_cmpstr(mh_script_subject(next(script))->name, ==, "表");
    next(script);
    g_assert_true(next(script)->commits);
    g_assert_false(next(script)->commits);
}

static void
test_plain_rows(void)
{
    static const struct {
        const char *rows;
        int counter;
        gboolean is_plain;
    } cases[] = {
        { "(1,'a)',NULL),\n(-2.5e3,0x00,_binary'b')", -1, TRUE },
        { "(1,NOW())", -1, FALSE },
        { "(1),(@a)", -1, FALSE },
        { "(1) ON DUPLICATE KEY UPDATE a = 1", -1, FALSE },
        { "(NULL,1),(0,'2')", 1, TRUE },
        { "(1),(NULL)", 0, FALSE },
        { "(1),(0)", 0, FALSE },
        { "(1)", G_MAXINT, FALSE },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].rows);
        g_autofree char *text = g_strconcat("INSERT INTO t VALUES ", cases[i].rows, ";", NULL);
        g_autoptr(MhScript) script = open_script(text);
        g_assert_cmpint(mh_script_rows_are_plain(next(script), cases[i].counter), ==, cases[i].is_plain);
    }
}

static void
test_truncation(void)
{
    static const struct {
        const char *text;
        const char *failure; /* NULL if it is whole */
    } cases[] = {
        { "-- only a comment\n", "*no statement*" },
        { "-- MySQL dump 10.13\nDO 1;\n", "*last line of mysqldump*" },
        { "-- MySQL dump 10.13\nDO 1;\n-- Dump completed on 2026\n", NULL },
        { "-- MariaDB dump 10\nDO 1;\n-- MariaDB dump 10\n-- Dump completed\n", "*before another dump*" },
        { "-- phpMyAdmin SQL Dump\nSTART TRANSACTION;\nDO 1;\n", "*last statements of phpMyAdmin*" },
        { "SET @OLD_SQL_MODE = @@sql_mode;\n", "*restore the settings*" },
        { "SET @OLD_SQL_MODE = @@sql_mode;\nSET sql_mode = @OLD_SQL_MODE;\n", NULL },
        { "BEGIN; INSERT INTO t VALUES (1);", "*within a transaction*" },
        { "SET autocommit = 0; INSERT INTO t VALUES (1); UNLOCK TABLES;", "*within a transaction*" },
        { "SET autocommit = 0; LOCK TABLES t WRITE; INSERT INTO t VALUES (1); UNLOCK TABLES;", NULL },
        { "INSERT INTO t VALUES (1)", NULL },
        { "INSERT INTO t VALUES (1),(2)", "*has no end*" },
        { "INSERT INTO t VALUES (1),(2)\n", NULL },
        { "INSERT INTO t VALUES (1),(2);\nINSERT INTO t VALUES (3)", "*line 2 has no end*" },
        { "DELETE FROM t\n", "*has no end*" },
        { "DELETE FROM t WHERE a = 1\n", NULL },
        { "DELETE FROM t WHERE a = 1 AND\n", "*has no end*" },
        { "CREATE TABLE t (a INT\n", "*has no end*" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].text);
        g_autoptr(MhScript) script = open_script(cases[i].text);
        g_autoptr(GError) error = NULL;
        MhScriptStatement *statement = NULL;
        while (mh_script_next(script, &statement, &error) && statement != NULL)
            continue;
        if (cases[i].failure != NULL)
            assert_failure(&error, MH_ERROR_DAMAGED, cases[i].failure);
        g_assert_no_error(error);
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/classify/verbs-and-objects", test_verbs);
    g_test_add_func("/classify/parents-of-foreign-keys", test_parents);
    g_test_add_func("/classify/plain-rows", test_plain_rows);
    g_test_add_func("/reader/follows-the-session", test_session);
    g_test_add_func("/reader/tells-a-cut-script", test_truncation);
    return g_test_run();
}
