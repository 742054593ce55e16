/* Reads the command line by the rules of GLib's parser, which theirs is, and takes -uroot and myhaul's options too. */
#include "cli/options/arguments.h"
#include "cli/options/suggest.h"
#include "cli/options/url.h"
#include "table.h"

typedef struct {
    MhCompat *compat;
    char **word; /* the one being read */
} Parser;

static void
use_free(gpointer data)
{
    MhUse *self = data;
    g_free(self->value);
    g_free(self->place);
    g_free(self);
}

GPtrArray *
mh_uses_new(void)
{
    return g_ptr_array_new_with_free_func(use_free);
}

static void
compat_clear(gpointer data)
{
    MhCompat *self = data;
    g_ptr_array_unref(self->arguments);
    g_ptr_array_unref(self->settings);
    g_ptr_array_unref(self->lines);
    g_ptr_array_unref(self->rules);
    g_ptr_array_unref(self->warnings);
    g_ptr_array_unref(self->details);
}

MhCompat *
mh_compat_new(const MhCommand *command)
{
    MhCompat *self = g_rc_box_new(MhCompat);
    *self = (MhCompat){ .command = command,
                        .arguments = mh_uses_new(),
                        .settings = mh_settings_new(),
                        .lines = g_ptr_array_new_with_free_func((GDestroyNotify)mh_option_line_free),
                        .rules = mh_rules_new(),
                        .warnings = g_ptr_array_new_with_free_func(g_free),
                        .details = g_ptr_array_new_with_free_func(g_free) };
    return self;
}

void
mh_compat_unref(MhCompat *self)
{
    g_rc_box_release_full(self, compat_clear);
}

gboolean
mh_use_find(MhUse *self, const MhCommand *command, const char *name)
{
    const MhOption *native = mh_option_find(name);
    self->option = mh_compat_find(command, name);
    self->native = self->option == NULL && native != NULL && (native->commands & command->id) ? native : NULL;
    return self->option != NULL || self->native != NULL;
}

static MhArgument
argument_of(const MhUse *use)
{
    return use->option != NULL                   ? use->option->argument
           : use->native->type == MH_OPTION_FLAG ? MH_ARGUMENT_NONE
                                                 : MH_ARGUMENT_REQUIRED;
}

/* `joined` is what follows the option in its own word, or NULL. */
static gboolean
take_option(Parser *self, MhUse use, char *joined, GError **error)
{
    const char *name = use.option != NULL ? use.option->own.name : use.native->name;
    const char *next = self->word[1];
    MhArgument argument = argument_of(&use);
    char *value = joined;
    if (value == NULL && next != NULL &&
        (argument == MH_ARGUMENT_REQUIRED || (argument == MH_ARGUMENT_OPTIONAL && *next != '-')))
        value = *++self->word;
    if (value == NULL && argument == MH_ARGUMENT_REQUIRED)
        return mh_fail(error, MH_ERROR_USAGE, "--%s needs a value%s", name,
                       strcmp(name, "host") == 0 ? ". For help, use --help" : "");
    use.value = g_strdup(value);
    g_ptr_array_add(self->compat->arguments, g_memdup2(&use, sizeof use));
    if (value != NULL && strcmp(name, "password") == 0)
        mh_wipe_tail(value, strlen(value));
    if (value != NULL && use.native != NULL && use.native->is_url)
        mh_url_wipe(value);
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
    MhUse use = { 0 };
    return mh_use_find(&use, self->compat->command, name)
               ? take_option(self, use, equals != NULL ? equals + 1 : NULL, error)
               : fail_unknown(self->compat->command, name, error);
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
        MhUse use = { .option = option };
        if (letter[1] == '\0' || option->argument == MH_ARGUMENT_REQUIRED)
            return take_option(self, use, letter[1] != '\0' ? letter + 1 : NULL, error);
        g_ptr_array_add(self->compat->arguments, g_memdup2(&use, sizeof use));
    }
    return TRUE;
}

static void
add_use(MhCompat *self, const char *name, char *value)
{
    g_ptr_array_add(
        self->arguments,
        g_memdup2(&(MhUse){ .option = mh_compat_find(self->command, name), .value = value }, sizeof(MhUse)));
}

/* They are not shown, since one may be a password. "mydumper DB [TABLE...]" is a stream, and takes no directory. */
static gboolean
take_bare_words(MhCompat *self, GPtrArray *bare, GError **error)
{
    gboolean is_directed = self->command->id == MH_COMMAND_LOAD;
    for (guint i = 0; i < self->arguments->len; i++) {
        const MhCompatOption *option = ((const MhUse *)self->arguments->pdata[i])->option;
        is_directed |= option != NULL && (option->own.letter == 'o' || option->own.letter == 'B');
    }
    if (is_directed)
        return mh_fail(
            error, MH_ERROR_USAGE,
            "an argument belongs to no option. Every value follows its option, in quotes if it holds spaces");
    add_use(self, "stream", NULL);
    add_use(self, "database", g_strdup(bare->pdata[0]));
    g_ptr_array_add(bare, NULL);
    if (bare->pdata[1] != NULL)
        add_use(self, "tables-list", g_strjoinv(",", (char **)bare->pdata + 1));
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
