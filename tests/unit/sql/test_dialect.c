#include "myhaul/sql/lexer.h"
#include "myhaul/sql/literal.h"
#include "myhaul/sql/quote.h"
#include "support.h"

/* `marked` has a | at the place past the closing quote, or none if there is no such place. */
static void
assert_quoted(const char *sql_mode, const char *charset, const char *marked)
{
    g_autoptr(GString) text = g_string_new(marked);
    g_string_replace(text, "|", "", 0);
    /* Without a NUL, as the scanner must not need one. */
    g_autofree char *copy = g_memdup2(text->str, text->len);
    const MhSqlDialect dialect = mh_sql_dialect(sql_mode, charset);
    const char *after = mh_sql_skip_quoted(&dialect, copy, copy + text->len);
    const char *mark = strchr(marked, '|');
    g_assert_cmpint(after != NULL ? after - copy : -1, ==, mark != NULL ? mark - marked : -1);
}

static void
test_quotes(void)
{
    static const char *const charsets[] = { NULL, "utf8mb4", "sjis", "gbk", "big5" };
    for (gsize i = 0; i < G_N_ELEMENTS(charsets); i++) {
        assert_quoted(NULL, charsets[i], "''| 'x'");
        assert_quoted(NULL, charsets[i], "'x''y\\'z\\\\'|,'");
        assert_quoted(NULL, charsets[i], "`x``y\\`|");
        assert_quoted(NULL, charsets[i], "'x''");
        assert_quoted(NULL, charsets[i], "'x\\");
        assert_quoted(NULL, charsets[i], "\"x\\\"");
        assert_quoted("NO_BACKSLASH_ESCAPES", charsets[i], "'x\\'|y'");
        assert_quoted("ANSI_QUOTES", charsets[i], "\"x\\\"|y\"");
    }
}

static void
test_combined_modes(void)
{
    g_assert_true(mh_sql_dialect("STRICT_ALL_TABLES,ANSI", NULL).ansi_quotes);
    g_assert_true(mh_sql_dialect("ORACLE", NULL).ansi_quotes);
    g_assert_false(mh_sql_dialect("TRADITIONAL," MH_SQL_MODE, NULL).ansi_quotes);
}

static void
test_pairs(void)
{
    static const char *const charsets[] = { "sjis", "cp932", "gbk", "gb18030", "big5", "SJIS" };
    for (gsize i = 0; i < G_N_ELEMENTS(charsets); i++) {
        assert_quoted(NULL, charsets[i], "'\xe4\\'|,'");
        assert_quoted(NULL, charsets[i], "`\xe4``|,`");
        assert_quoted(NULL, charsets[i], "'\xe4\xe4\\'x'|");
        assert_quoted(NULL, charsets[i], "'\xe4'|");
        assert_quoted(NULL, charsets[i], "'\\\xe4\\'x'|");
    }
    assert_quoted(NULL, "latin1", "'\xe4\\','|");
    assert_quoted(NULL, "sjis", "'\xb1\\','|"); /* a kana of one byte */
    assert_quoted(NULL, "gbk", "'\xb1\\'|,'");
    assert_quoted(NULL, "big5", "'\x95\\','|");
    assert_quoted(NULL, "gb18030", "'\x81\x30\x81\x30\\','|");
}

static void
test_comments(void)
{
    static const struct {
        const char *text;
        MhCommentKind kind;
        const char *rest;
    } cases[] = { { "# '\nx", MH_COMMENT_LINE, "\nx" },  { "--", MH_COMMENT_LINE, NULL },
                  { "--1", MH_COMMENT_NONE, NULL },      { "/*/ ' */x", MH_COMMENT_BLOCK, "x" },
                  { "/*/", MH_COMMENT_BLOCK, NULL },     { "/*M!1 */x", MH_COMMENT_VERSIONED, "x" },
                  { "/*!", MH_COMMENT_VERSIONED, NULL }, { "/", MH_COMMENT_NONE, NULL } };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *end = cases[i].text + strlen(cases[i].text);
        g_assert_cmpint(mh_sql_comment_at(cases[i].text, end), ==, cases[i].kind);
        if (cases[i].kind != MH_COMMENT_NONE)
            g_assert_cmpstr(mh_sql_skip_comment(cases[i].text, end), ==, cases[i].rest);
    }
}

static void
test_tokens_and_literals(void)
{
    static const char text[] = "'\x95\\n\\n' \x83`x `\x83```` y";
    static const char *const values[] = { "\x95\\n\n", "\x83`x", "\x83``", "y" };
    const MhSqlDialect dialect = mh_sql_dialect(NULL, "sjis");
    MhLexer lexer = mh_lexer_start_in(text, strlen(text), dialect);
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++, mh_lexer_advance(&lexer)) {
        g_autoptr(GString) value = mh_token_value(&lexer.token);
        g_assert_cmpstr(value->str, ==, values[i]);
    }
    static const char row[] = "'\x95\\' ,'')";
    MhLiteral literal;
    g_assert_cmpstr(mh_literal_scan_in(&literal, &dialect, row, row + strlen(row)), ==, ",'')");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dialect/quotes-follow-the-sql-mode", test_quotes);
    g_test_add_func("/dialect/combined-modes-imply-ansi-quotes", test_combined_modes);
    g_test_add_func("/dialect/a-second-byte-is-no-backslash-or-backtick", test_pairs);
    g_test_add_func("/dialect/tells-and-skips-comments", test_comments);
    g_test_add_func("/dialect/tokens-and-literals-keep-pairs-whole", test_tokens_and_literals);
    return g_test_run();
}
