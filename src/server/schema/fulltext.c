#include "myhaul/server/schema/fulltext.h"

/* Which indexes follow a setting. */
enum {
    INNODB_WORDS = 1,
    INNODB_OTHER = 2, /* those with a parser of their own */
    MYISAM = 4,       /* and Aria's */
    NGRAM = 8,
};

static const struct {
    const char *name;
    guint followers;
} variables[] = {
    { "innodb_ft_min_token_size", INNODB_WORDS },
    { "innodb_ft_max_token_size", INNODB_WORDS },
    { "innodb_ft_enable_stopword", INNODB_WORDS | INNODB_OTHER },
    { "innodb_ft_server_stopword_table", INNODB_WORDS | INNODB_OTHER },
    { "innodb_ft_user_stopword_table", INNODB_WORDS | INNODB_OTHER },
    { "ft_min_word_len", MYISAM },
    { "ft_max_word_len", MYISAM },
    { "ft_stopword_file", MYISAM },
    { "ngram_token_size", NGRAM },
};

char *
mh_server_fulltext_settings(const MhServer *server)
{
    GString *list = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = mh_server_variable(server, variables[i].name);
        if (value != NULL && g_utf8_validate(value, -1, NULL))
            g_string_append_printf(list, "%s%s=%s", list->len > 0 ? "\n" : "", variables[i].name, value);
    }
    return g_string_free(list, FALSE);
}

char *
mh_fulltext_difference(const char *settings, const MhServer *target, const char *engine, const char *parser)
{
    guint kind = MYISAM;
    if (g_strcmp0(engine, "InnoDB") == 0)
        kind = parser == NULL ? INNODB_WORDS : INNODB_OTHER;
    if (g_strcmp0(parser, "ngram") == 0)
        kind |= NGRAM;

    g_auto(GStrv) entries = g_strsplit(settings, "\n", -1);
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *wanted = g_environ_getenv(entries, variables[i].name);
        const char *given = mh_server_variable(target, variables[i].name);
        if ((variables[i].followers & kind) != 0 && wanted != NULL && given != NULL && strcmp(wanted, given) != 0)
            g_string_append_printf(text, "%s%s is '%s' on the source and '%s' on the target", text->len > 0 ? ", " : "",
                                   variables[i].name, wanted, given);
    }
    return g_string_free(text, text->len == 0);
}
