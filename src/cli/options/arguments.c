#include "arguments.h"

#include "cli/command/commands.h"
#include "url.h"

#include <getopt.h>

#define STRAY_ARGUMENT 1 /* what getopt returns for one, when its letters begin with '-' */

typedef struct {
    const MhCommand *command;
    GPtrArray *settings;
    char **argv; /* the process's own */
    GStrv words; /* a copy for getopt */
    char *letters;
} Parser;

static void
parser_clear(Parser *self)
{
    g_strfreev(self->words);
    g_free(self->letters);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parser, parser_clear)

static int
argument_rule(const MhOption *option)
{
    return option->type == MH_OPTION_FLAG || option->type == MH_OPTION_PASSWORD ? optional_argument : required_argument;
}

/* Those of every command, so that a letter of another one can be explained. */
static char *
list_letters(void)
{
    GString *letters = g_string_new("-:");
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        if (option->letter == '\0')
            continue;
        g_string_append_c(letters, option->letter);
        if (option->type != MH_OPTION_FLAG)
            g_string_append(letters, argument_rule(option) == optional_argument ? "::" : ":");
    }
    return g_string_free(letters, FALSE);
}

void
mh_wipe_tail(char *word, gsize length)
{
    char *secret = word + strlen(word) - length;
    memset(secret, 0, length);
    if (length > 0)
        *secret = 'x';
}

static gboolean
fail_stray(const Parser *self, int index, GError **error)
{
    const MhSetting *password = mh_settings_last(self->settings, "password");
    if (strstr(self->words[index], "://") != NULL)
        mh_url_wipe(self->words[index]);
    if (password == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "unexpected argument '%s'. Every value follows its option: myhaul %s %s",
                       self->words[index], self->command->name, self->command->synopsis);

    mh_wipe_tail(self->argv[index], strlen(self->argv[index]));
    mh_fail(error, MH_ERROR_USAGE, "unexpected argument number %d, not shown since it may be a password", index + 1);
    if (password->value == NULL)
        return mh_fail_hint(error, "Write -pSECRET or --password=SECRET with no space, or -p alone to be asked");
    return mh_fail_hint(error, "Every value follows its option, in quotes if it holds spaces");
}

static gboolean
looks_like_option(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || g_ascii_isalpha(word[1]));
}

/* Takes the option that getopt has just read from the word at `index`. */
static gboolean
accept_option(Parser *self, const MhOption *option, int index, const char *value, GError **error)
{
    if (option->type == MH_OPTION_PASSWORD && optarg != NULL)
        mh_wipe_tail(self->argv[index], strlen(optarg));
    if (option->is_url && optarg != NULL)
        mh_url_wipe(self->argv[optarg == self->words[index + 1] ? index + 1 : index]);
    if (!mh_option_check_command(option, self->command, error))
        return FALSE;

    if (argument_rule(option) == required_argument) {
        if (value == NULL && option->letter == 'h')
            return mh_fail(error, MH_ERROR_USAGE, "--host (-h) needs a value. For help, use --help");
        g_autofree char *values = value == NULL ? mh_option_describe_values(option) : NULL;
        if (value == NULL)
            return mh_fail(error, MH_ERROR_USAGE, "--%s needs a value%s%s", option->name, values != NULL ? ": " : "",
                           values != NULL ? values : "");
        /* "-u $UNSET -pSECRET" must not make a user name of the password. */
        if (value == self->words[index + 1] && looks_like_option(value))
            return mh_fail(error, MH_ERROR_USAGE,
                           "--%s needs a value, but an option follows it. Write a value that begins with a dash as "
                           "--%s=VALUE",
                           option->name, option->name);
    }
    if (option->once && mh_settings_last(self->settings, option->name) != NULL)
        return mh_fail(error, MH_ERROR_USAGE, "--%s is given twice, and only one can apply", option->name);
    mh_settings_add(self->settings, option, value, MH_LAYER_COMMAND_LINE, NULL);
    return TRUE;
}

static gboolean
read_long_option(Parser *self, int index, GError **error)
{
    const char *typed = self->words[index] + strlen("--");
    g_autofree char *spelling = g_strndup(typed, strcspn(typed, "="));
    g_autofree char *name = g_strdelimit(g_strdup(spelling), "_", '-');
    const char *implied = NULL;
    const MhOption *option = mh_option_find_spelling(name, &implied);
    if (option == NULL)
        return mh_option_fail_unknown(name, "--", self->command, error);

    /* Shown only the name that was found, getopt has nothing to complete an abbreviation to. */
    const struct option names[] = { { spelling, implied != NULL ? no_argument : argument_rule(option), NULL, 0 },
                                    { 0 } };
    if (getopt_long((int)g_strv_length(self->words), self->words, self->letters, names, NULL) == '?')
        return mh_fail(error, MH_ERROR_USAGE, "--%s takes no value", name);
    return accept_option(self, option, index, implied != NULL ? implied : optarg, error);
}

static gboolean
read_letter(Parser *self, int index, GError **error)
{
    const struct option no_names[] = { { 0 } };
    int letter = getopt_long((int)g_strv_length(self->words), self->words, self->letters, no_names, NULL);
    if (letter == STRAY_ARGUMENT)
        return fail_stray(self, index, error);
    if (letter == '?' && optopt == '?') {
        mh_settings_add(self->settings, mh_option_find("help"), NULL, MH_LAYER_COMMAND_LINE, NULL);
        return TRUE;
    }
    if (letter == '?')
        return mh_fail(error, MH_ERROR_USAGE, "unknown option -%c. See 'myhaul %s --help'", optopt,
                       self->command->name);

    /* "-drop-table" would otherwise be read as -d with a value. */
    const char *word = self->words[index];
    if (letter != 'p' && strlen(word) > strlen("-uroot") && mh_option_find(word + 1) != NULL)
        return mh_fail(error, MH_ERROR_USAGE, "unknown option %s. Did you mean -%s?", word, word);
    return accept_option(self, mh_option_find_letter(letter == ':' ? optopt : letter), index, optarg, error);
}

/* Takes the words from `index` on, which follow "--". */
static gboolean
read_rest(const Parser *self, int index, GStrv *program, GError **error)
{
    if (self->words[index] == NULL)
        return TRUE;
    if (!self->command->runs_program)
        return fail_stray(self, index, error);
    *program = g_strdupv(self->words + index);
    return TRUE;
}

gboolean
mh_arguments_read(char **argv, const MhCommand *command, GPtrArray *settings, GStrv *program, GError **error)
{
    g_auto(Parser) parser = {
        .command = command, .settings = settings, .argv = argv, .words = g_strdupv(argv), .letters = list_letters()
    };
    optind = 0; /* makes getopt start afresh */
    for (int index = 1; parser.words[index] != NULL; index = optind) {
        const char *word = parser.words[index];
        if (g_str_equal(word, "--"))
            return read_rest(&parser, index + 1, program, error);
        if (!(g_str_has_prefix(word, "--") ? read_long_option : read_letter)(&parser, index, error))
            return FALSE;
    }
    return TRUE;
}
