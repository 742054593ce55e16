/* --help, --version, the man page and the table in the docs. */
#include "cli/manual/manual.h"
#include "table.h"

#define EMULATED_VERSION "v1.0.1-3"

static const char *const verdicts[] = { "works", "is always on", "has no effect", "is refused" };

static void
append_options(GString *page, const MhCommand *command, MhEntryFunc append_entry)
{
    for (const MhCompatOption *option = mh_compat_options; option->own.name != NULL; option++) {
        const char *summary = option->own.summary;
        g_autofree char *spelling = mh_option_spell(&option->own);
        g_autofree char *text =
            g_strconcat("It ", verdicts[option->treatment], summary != NULL ? ". " : NULL, summary, NULL);
        if (option->own.commands & command->id)
            append_entry(page, spelling, text);
    }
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
    append_options(page, command, mh_help_append_option);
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
        append_options(page, commands[i], mh_roff_append_entry);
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
        g_autofree char *spelling = mh_option_spell(&option->own);
        g_string_append_printf(page, "| `%s`%s | %s | %s | %s |\n", spelling, option->is_old ? " *" : "",
                               commands == MH_COMMAND_DUMP   ? "mydumper"
                               : commands == MH_COMMAND_LOAD ? "myloader"
                                                             : "both",
                               verdicts[option->treatment], option->own.summary != NULL ? option->own.summary : "");
    }
    return g_string_free(page, FALSE);
}
