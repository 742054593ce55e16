#include "myhaul/sql/lexer.h"
#include "myhaul/sql/quote.h"
#include "support.h"

/* Each token as a letter for its kind and its value. */
static void
assert_tokens(const char *text, const char *sql_mode, const char *expected)
{
    static const char letters[] = {
        [MH_TOKEN_WORD] = 'w', [MH_TOKEN_NAME] = 'n', [MH_TOKEN_STRING] = 's', [MH_TOKEN_SYMBOL] = 'y'
    };
    /* Without a NUL, as the lexer must not need one. */
    g_autofree char *copy = g_memdup2(text, MAX(strlen(text), 1));
    g_autoptr(GString) found = g_string_new(NULL);
    MhLexer lexer = mh_lexer_start(copy, strlen(text), sql_mode);
    for (; !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        g_autoptr(GString) value = mh_token_value(&lexer.token);
        g_string_append_printf(found, "%c<%s>", letters[lexer.token.kind], value->str);
    }
    g_string_append(found, lexer.token.kind == MH_TOKEN_BROKEN ? "broken" : "");
    g_assert_cmpstr(found->str, ==, expected);
}

static void
test_kinds(void)
{
    assert_tokens("", NULL, "");
    assert_tokens(" a_$1\t\v`b c`.'d'\n\"e\"<=1.5 größe", NULL,
                  "w<a_$1>n<b c>y<.>s<d>s<e>y<<>y<=>w<1>y<.>w<5>w<größe>");
}

static void
test_escapes(void)
{
    assert_tokens("`a``b\\` '' 'a''b' 'a\\'b' \"a\"\"b'\"", NULL, "n<a`b\\>s<>s<a'b>s<a'b>s<a\"b'>");
    assert_tokens("'\\b\\n\\r\\t\\Z\\\\\\q\\%\\_'", NULL, "s<\b\n\r\t\x1a\\q\\%\\_>");
}

static void
test_sql_mode(void)
{
    assert_tokens("\"a\\\" 'b\\''", "ANSI_QUOTES", "n<a\\>s<b'>");
    assert_tokens("'a\\' \"b\"", "STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES", "s<a\\>s<b>");
}

static void
test_comments(void)
{
    assert_tokens("a # '\nb -- `\nc /* \" */ d/**/e --", NULL, "w<a>w<b>w<c>w<d>w<e>");
    assert_tokens("1--1 '/*' `#` */", NULL, "w<1>y<->y<->w<1>s</*>n<#>y<*>y</>");
    assert_tokens("/*!50100 a '*/' /* b */ c*/ /*M!100100 d */ /*!e*/", NULL, "w<a>s<*/>w<c>w<d>w<e>");
}

static void
test_unclosed(void)
{
    static const char *const texts[] = { "a '", "a 'b''", "a 'b\\'", "a 'b\\", "a `b", "a /*", "a /*/", "/*!50100 a" };
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_tokens(texts[i], NULL, "w<a>broken");
}

static void
test_accept(void)
{
    static const char text[] = "not /**/ Null `key` (a, (')'), b) rest";
    MhLexer lexer = mh_lexer_start(text, sizeof text - 1, NULL);
    g_assert_false(mh_lexer_accept(&lexer, "NO"));
    g_assert_false(mh_lexer_accept(&lexer, "NOT NULL KEY"));
    g_assert_true(mh_lexer_sees(&lexer, "NOT NULL"));
    g_assert_true(mh_lexer_accept(&lexer, "NOT NULL"));
    g_autofree char *name = mh_lexer_take_name(&lexer);
    g_assert_cmpstr(name, ==, "key");
    g_assert_null(mh_lexer_take_name(&lexer));
    mh_lexer_skip(&lexer);
    g_assert_cmpstr(lexer.token.text, ==, "rest");
}

static void
test_quoting(void)
{
    static const char awkward[] = "`'\"\\ */ -- \n\\";
    g_autofree char *sql = mh_sql("%N %S %U", awkward, awkward, G_MAXUINT64);
    g_autofree char *expected = g_strdup_printf("n<%s>s<%s>w<18446744073709551615>", awkward, awkward);
    assert_tokens(sql, NULL, expected);

    g_autoptr(GString) literal = g_string_new(NULL);
    mh_sql_append_string(literal, "a\0b", 3);
    MhLexer lexer = mh_lexer_start(literal->str, literal->len, NULL);
    g_autoptr(GString) value = mh_token_value(&lexer.token);
    g_assert_cmpmem(value->str, value->len, "a\0b", 3);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lexer/tells-words-names-strings-and-symbols", test_kinds);
    g_test_add_func("/lexer/resolves-escapes-as-the-server-does", test_escapes);
    g_test_add_func("/lexer/follows-the-sql-mode", test_sql_mode);
    g_test_add_func("/lexer/skips-comments-but-reads-versioned-ones", test_comments);
    g_test_add_func("/lexer/what-is-never-closed-is-broken", test_unclosed);
    g_test_add_func("/lexer/accepts-a-whole-phrase-or-nothing", test_accept);
    g_test_add_func("/lexer/quoted-text-stays-one-token", test_quoting);
    return g_test_run();
}
