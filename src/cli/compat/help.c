/* --help, --version, the man page and the table in the docs. */
#include "cli/manual/manual.h"
#include "table.h"

#define EMULATED_VERSION "v1.0.1-3"

static char *
spell(const MhCompatOption *option)
{
    static const char *const arguments[] = { "", " VALUE", " [VALUE]" };
    g_autofree char *letter = option->own.letter != '\0' ? g_strdup_printf("-%c, ", option->own.letter) : g_strdup("");
    return g_strconcat(letter, "--", option->own.name, arguments[option->argument], NULL);
}

static const char *
verdict_on(const MhCompatOption *option)
{
    static const char *const verdicts[] = { "works", "is always on", "has no effect", "is refused" };
    return verdicts[option->treatment];
}

static char *
describe_option(const MhCompatOption *option)
{
    const char *summary = option->own.summary;
    return g_strconcat("It ", verdict_on(option), summary != NULL ? ". " : NULL, summary, NULL);
}

static char *
describe_command(const MhCommand *command)
{
    return g_strdup_printf("%s. This is myhaul under another name. The long options in 'myhaul %s --help' work too, "
                           "unless one below has the same name.",
                           command->summary, command->id == MH_COMMAND_DUMP ? "dump" : "load");
}

char *
mh_compat_help(const MhCommand *command)
{
    GString *page = g_string_new(NULL);
    g_string_printf(page, "Usage: %s %s\n\n", command->name, command->synopsis);
    g_autofree char *about = describe_command(command);
    mh_help_append_wrapped(page, "", 0, about);
    g_string_append_c(page, '\n');
    for (const MhCompatOption *option = mh_compat_options; option->own.name != NULL; option++) {
        g_autofree char *spelling = spell(option);
        g_autofree char *lead = g_strconcat(option->own.letter != '\0' ? "  " : "      ", spelling, NULL);
        g_autofree char *text = describe_option(option);
        if (option->own.commands & command->id)
            mh_help_append_wrapped(page, lead, MH_HELP_SUMMARY_COLUMN, text);
    }
    return g_string_free(page, FALSE);
}

char *
mh_compat_roff(void)
{
    const MhCommand *const commands[] = { mh_compat_command("mydumper"), mh_compat_command("myloader") };
    GString *page = mh_roff_start("MYDUMPER", "mydumper, myloader", "myhaul, with the command lines of these programs");
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_string_append_printf(page, "%s.B %s\n", i > 0 ? ".br\n" : "", commands[i]->name);
        mh_roff_append(page, NULL, commands[i]->synopsis);
    }
    g_string_append(page, ".SH OPTIONS\n");
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *about = describe_command(commands[i]);
        g_string_append_printf(page, ".SS %s\n", commands[i]->name);
        mh_roff_append(page, NULL, about);
        for (const MhCompatOption *option = mh_compat_options; option->own.name != NULL; option++) {
            g_autofree char *spelling = spell(option);
            g_autofree char *text = describe_option(option);
            if (option->own.commands & commands[i]->id)
                mh_roff_append_entry(page, spelling, text);
        }
    }
    mh_roff_append(page, ".SH SEE ALSO", "myhaul(1), which has the exit statuses.");
    return g_string_free(page, FALSE);
}

/* Scripts look at the first two words. */
char *
mh_compat_version(const MhCommand *command)
{
    g_autofree char *library = mh_server_client_library();
    return g_strdup_printf("%s " EMULATED_VERSION ", as provided by myhaul " MYHAUL_VERSION ", built against %s\n",
                           command->name, library);
}

char *
mh_compat_markdown(void)
{
    GString *page = g_string_new(
        "# The options of mydumper and myloader\n\n"
        "<!-- Made from src/cli/compat/table.c by: build/myhaul mydumper-docs > docs/mydumper-options.md -->\n\n"
        "Look up an option from your scripts to see what [myhaul's mydumper and myloader](mydumper.md) do with it.\n"
        "The table has every option of versions 0.9 to 1.0. Old options, which 1.0 no longer has, are marked with "
        "*.\n\n"
        "- *Is always on*: myhaul behaves this way with or without the option.\n"
        "- *Has no effect*: the option only tunes the original, so myhaul accepts it and prints a note.\n"
        "- *Is refused*: ignoring the option would change the result, so myhaul exits with status 2.\n\n"
        "| Option | Program | In myhaul, it | Notes |\n|---|---|---|---|\n");
    for (const MhCompatOption *option = mh_compat_options; option->own.name != NULL; option++) {
        guint commands = option->own.commands;
        g_autofree char *spelling = spell(option);
        g_string_append_printf(page, "| `%s`%s | %s | %s | %s |\n", spelling, option->is_old ? " *" : "",
                               commands == MH_COMMAND_DUMP   ? "mydumper"
                               : commands == MH_COMMAND_LOAD ? "myloader"
                                                             : "both",
                               verdict_on(option), option->own.summary != NULL ? option->own.summary : "");
    }
    return g_string_free(page, FALSE);
}
