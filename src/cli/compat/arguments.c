/* Reads the command line by the rules of GLib's parser, which theirs is, and takes -uroot and myhaul's options too. */
#include "cli/options/arguments.h"
#include "cli/options/suggest.h"
#include "table.h"

typedef struct {
    MhCompat *compat;
    char **word; /* the one being read */
} Parser;

static void
add_argument(MhCompat *self, const MhOption *option, const char *value)
{
    mh_settings_add(self->arguments, option, value, MH_LAYER_COMMAND_LINE, NULL);
}

/* `value` is what follows the option in its own word, or NULL. */
static gboolean
take_option(Parser *self, const MhOption *option, char *value, GError **error)
{
    const char *next = self->word[1];
    MhArgument argument = option->is_compat                ? ((const MhCompatOption *)option)->argument
                          : option->type == MH_OPTION_FLAG ? MH_ARGUMENT_NONE
                                                           : MH_ARGUMENT_REQUIRED;
    if (value == NULL && next != NULL &&
        (argument == MH_ARGUMENT_REQUIRED || (argument == MH_ARGUMENT_OPTIONAL && *next != '-')))
        value = *++self->word;
    if (value == NULL && argument == MH_ARGUMENT_REQUIRED)
        return mh_fail(error, MH_ERROR_USAGE, "--%s needs a value%s", option->name,
                       strcmp(option->name, "host") == 0 ? ". For help, use --help" : "");
    add_argument(self->compat, option, value);
    mh_option_wipe(option, value);
    return TRUE;
}

static gboolean
fail_unknown(const MhCommand *command, const char *name, GError **error)
{
    /* Whatever is joined to the name may be a password. */
    if (g_ascii_strncasecmp(name, "password", strlen("password")) == 0)
        return mh_option_fail_unknown(name, "--", command, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const MhCompatOption *option = mh_compat_options; option->own.name != NULL; option++)
        if (option->own.commands & command->id)
            g_ptr_array_add(names, (gpointer)option->own.name);
    const char *suggestion = mh_suggest(name, names);
    mh_fail(error, MH_ERROR_USAGE, "unknown option --%s", name);
    return suggestion != NULL ? mh_fail_hint(error, "Did you mean --%s?", suggestion)
                              : mh_fail_hint(error, "See '%s --help'", command->name);
}

static gboolean
read_long_option(Parser *self, GError **error)
{
    char *typed = *self->word + strlen("--");
    char *equals = strchr(typed, '=');
    g_autofree char *name = g_strdelimit(g_strndup(typed, strcspn(typed, "=")), "_", '-');
    const MhOption *option = mh_compat_find(self->compat->command, name);
    if (option == NULL)
        return fail_unknown(self->compat->command, name, error);
    return take_option(self, option, equals != NULL ? equals + 1 : NULL, error);
}

static gboolean
read_letters(Parser *self, GError **error)
{
    const MhCommand *command = self->compat->command;
    for (char *letter = *self->word + 1; *letter != '\0'; letter++) {
        const MhCompatOption *option = mh_compat_options;
        while (option->own.name != NULL && (option->own.letter != *letter || !(option->own.commands & command->id)))
            option++;
        if (option->own.name == NULL)
            return mh_fail(error, MH_ERROR_USAGE, "unknown option -%c. See '%s --help'", *letter, command->name);
        if (letter[1] == '\0' || option->argument == MH_ARGUMENT_REQUIRED)
            return take_option(self, &option->own, letter[1] != '\0' ? letter + 1 : NULL, error);
        add_argument(self->compat, &option->own, NULL);
    }
    return TRUE;
}

/* They are not shown, since one may be a password. "mydumper DB [TABLE...]" is a stream, and takes no directory. */
static gboolean
take_bare_words(MhCompat *self, GPtrArray *bare, GError **error)
{
    gboolean is_directed = self->command->id == MH_COMMAND_LOAD;
    for (guint i = 0; i < self->arguments->len; i++) {
        const MhOption *option = ((const MhSetting *)self->arguments->pdata[i])->option;
        is_directed |= option->letter == 'o' || option->letter == 'B';
    }
    if (is_directed)
        return mh_fail(
            error, MH_ERROR_USAGE,
            "an argument belongs to no option. Every value follows its option, in quotes if it holds spaces");
    add_argument(self, mh_compat_find(self->command, "stream"), NULL);
    add_argument(self, mh_compat_find(self->command, "database"), bare->pdata[0]);
    g_ptr_array_add(bare, NULL);
    g_autofree char *tables = g_strjoinv(",", (char **)bare->pdata + 1);
    if (bare->pdata[1] != NULL)
        add_argument(self, mh_compat_find(self->command, "tables-list"), tables);
    return TRUE;
}

gboolean
mh_compat_read_arguments(MhCompat *self, char **words, GError **error)
{
    g_autoptr(GPtrArray) bare = g_ptr_array_new();
    for (Parser parser = { .compat = self, .word = words }; *parser.word != NULL; parser.word++) {
        char *word = *parser.word;
        if (strcmp(word, "--") == 0 || *word == '\0')
            continue;
        if (*word != '-' || word[1] == '\0')
            g_ptr_array_add(bare, word);
        else if (!(word[1] == '-' ? read_long_option : read_letters)(&parser, error))
            return FALSE;
    }
    return bare->len == 0 || take_bare_words(self, bare, error);
}
