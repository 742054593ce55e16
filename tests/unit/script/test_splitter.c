/* Where a script falls into statements, however its bytes arrive. */
#include "support.h"

#include "script/read/splitter.h"

/* Each item is "LINE:text", led by # for a comment and by ? for a statement without a delimiter. A failure adds "!". */
static char *
split(const char *script, MhSqlDialect dialect, gsize step)
{
    static const char *const marks[] = {
        [MH_ITEM_COMMENT] = "#", [MH_ITEM_STATEMENT] = "", [MH_ITEM_UNTERMINATED] = "?"
    };
    MhSplitter *splitter = mh_splitter_new(trickle_source_new(script, strlen(script), step));
    GString *items = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    MhScriptItem item;
    while (mh_splitter_next(splitter, dialect, &item, &error) && item.kind != MH_ITEM_END)
        g_string_append_printf(items, "[%s%u:%.*s]", marks[item.kind], (guint)item.line, (int)item.length, item.text);
    if (error != NULL) {
        assert_failure(&error, MH_ERROR_DAMAGED, "*line*");
        g_string_append_c(items, '!');
    }
    mh_splitter_free(splitter);
    return g_string_free(items, FALSE);
}

static void
check_in(const char *sql_mode, const char *charset, const char *script, const char *expected)
{
    static const gsize steps[] = { 1, 2, 3, 7, 64, 65, G_MAXSIZE };
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autofree char *items = split(script, mh_sql_dialect(sql_mode, charset), steps[i]);
        g_assert_cmpstr(items, ==, expected);
    }
}

static void
check(const char *script, const char *expected)
{
    check_in(NULL, NULL, script, expected);
}

static void
test_statements(void)
{
    check("", "");
    check("a;b\nc;\n\n ;; d ;", "[1:a][1:b\nc][4:d ]");
    check("a ';' \";\" `;`; b '\\';' 'x'';';", "[1:a ';' \";\" `;`][1:b '\\';' 'x'';']");
    check("USE db\nUSE a; b;", "[1:USE db][2:USE a][2:b]");
}

static void
test_delimiters(void)
{
    check("DELIMITER ;;\na; b;;\ndelimiter ;\nc;", "[2:a; b][4:c]");
    check("DELIMITER '$ $'\na$$b$ $", "[2:a$$b]");
    check("DELIMITER //\na / b '//' /* // */ c//", "[2:a / b '//' /* // */ c]");
    check("a\nDELIMITER $$\nb;", "[1:a\nDELIMITER $$\nb]");
    check("DELIMITER \na;", "!");
    check("DELIMITER 12345678901234567\n", "!");
}

static void
test_comments(void)
{
    check("-- it's;\n# too;\n/* ';\n */ a;", "[#1:-- it's;][#2:# too;][4:a]");
    check("a -- ';\n# ;\n/* ; */ b;", "[1:a -- ';\n# ;\n/* ; */ b]");
    check("a--1; b;", "[1:a--1][1:b]");
    check("/*!40101 SET a = ';' */;", "[1:/*!40101 SET a = ';' */]");
    check("/*M!999999\\- sandbox */\na;", "[#1:/*M!999999\\- sandbox */][2:a]");
}

static void
test_modes(void)
{
    check("a '\\'; b';", "[1:a '\\'; b']");
    check_in("NO_BACKSLASH_ESCAPES", NULL, "a '\\'; b;", "[1:a '\\'][1:b]");
    check_in("ANSI_QUOTES", NULL, "a \"\\\"; b;", "[1:a \"\\\"][1:b]");
}

/* In these character sets, the second byte of a character may be a backslash or a backtick. */
static void
test_double_bytes(void)
{
    check("a '\x95\\'; b;", "!");
    check_in(NULL, "sjis", "a '\x95\\'; b;", "[1:a '\x95\\'][1:b]");
    check_in(NULL, "gbk", "a \x81`; b `\x81``;", "[1:a \x81`][1:b `\x81``]");
    check_in(NULL, "big5", "a '\xa5\\'; b;", "[1:a '\xa5\\'][1:b]");
    check_in(NULL, "big5", "a '\x95\\''; b;", "[1:a '\x95\\''][1:b]");
}

static void
test_windows(void)
{
    check("\xef\xbb\xbf"
          "a\r\n'x\r\ny';\r\nb '\r';",
          "[1:a\n'x\ny'][4:b '\r']");
    check("a;\nb 'x\r\ny';", "[1:a][2:b 'x\r\ny']");
}

/* The splitter looks a little ahead, so each kind of text is put at every distance from the end of what it has read. */
static void
test_read_boundaries(void)
{
    for (gsize length = 0; length < 200; length++) {
        g_autofree char *padding = g_strnfill(length, 'x');
        g_autofree char *body = g_strdup_printf("a%s '%s''$$\x95\\' /* %s$$ */ -- $$\n", padding, padding, padding);
        g_autofree char *script = g_strconcat("DELIMITER $$\n", body, "$$b$$", NULL);
        g_autofree char *expected = g_strconcat("[2:", body, "][3:b]", NULL);
        check_in(NULL, "sjis", script, expected);
    }
}

static void
test_cuts(void)
{
    check("a; b", "[1:a][?1:b]");
    check("a; b -- c", "[1:a][?1:b -- c]");
    check("a; b 'c;", "[1:a]!");
    check("a; b `c", "[1:a]!");
    check("a; b /* c;", "[1:a]!");
    check("a; /* c;", "[1:a]!");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/splitter/statements-and-their-lines", test_statements);
    g_test_add_func("/splitter/delimiters", test_delimiters);
    g_test_add_func("/splitter/comments", test_comments);
    g_test_add_func("/splitter/quotes-follow-the-sql-mode", test_modes);
    g_test_add_func("/splitter/double-byte-characters", test_double_bytes);
    g_test_add_func("/splitter/files-from-windows", test_windows);
    g_test_add_func("/splitter/read-boundaries", test_read_boundaries);
    g_test_add_func("/splitter/cut-scripts", test_cuts);
    return g_test_run();
}
