#include "help.h"

#include "setting.h"

#define PAGE_WIDTH 100

static const char *const section_titles[MH_SECTIONS] = { "Options", "Choosing objects", "Connecting", "General" };

static const char selection_note[] =
    "An object is taken if it passes every filter. Names are exact. A filter that matches nothing is an error.";

static const struct {
    const char *status;
    const char *meaning;
} exit_statuses[] = {
    { "0", "Done, and whole" },
    { "1", "Failed" },
    { "2", "Wrong usage or configuration; nothing was touched" },
    { "3", "The dump is damaged or incomplete, or the server differs from it" },
    { "4", "Busy, try later: the lock was not granted in time, or another run holds the repository" },
    { "125", "lock failed itself; any other status of lock is that of its command" },
    { "128+n", "Stopped by signal n" },
};

static char *
spell_option(const MhOption *option)
{
    GString *text = g_string_new(NULL);
    if (option->letter != '\0')
        g_string_append_printf(text, "-%c, ", option->letter);
    g_string_append_printf(text, "--%s", option->name);
    if (option->type == MH_OPTION_PASSWORD)
        g_string_append_printf(text, "[=%s]", option->placeholder);
    else if (option->placeholder != NULL)
        g_string_append_printf(text, " %s", option->placeholder);
    return g_string_free(text, FALSE);
}

static char *
describe_option(const MhOption *option)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    char *values = mh_option_describe_values(option);
    if (values != NULL)
        g_ptr_array_add(notes, values);
    if (option->fallback != NULL)
        g_ptr_array_add(notes, g_strconcat("default ", option->fallback, NULL));
    if (option->variable != NULL)
        g_ptr_array_add(notes, g_strconcat("or set ", option->variable, NULL));
    if (option->type == MH_OPTION_LIST)
        g_ptr_array_add(notes, g_strdup("may be repeated"));
    if (option->required)
        g_ptr_array_add(notes, g_strdup("required"));
    if (notes->len == 0)
        return g_strdup(option->summary);

    g_ptr_array_add(notes, NULL);
    g_autofree char *joined = g_strjoinv("; ", (char **)notes->pdata);
    return g_strdup_printf("%s (%s)", option->summary, joined);
}

void
mh_help_append_wrapped(GString *page, const char *lead, int indent, const char *text)
{
    if (*lead != '\0' && (int)strlen(lead) + 2 > indent)
        g_string_append_printf(page, "%s\n%*s", lead, indent, "");
    else
        g_string_append_printf(page, "%-*s", indent, lead);

    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    gsize column = (gsize)indent;
    for (char **word = words; *word != NULL; word++) {
        if (word != words && column + 1 + strlen(*word) > PAGE_WIDTH) {
            g_string_append_printf(page, "\n%*s", indent, "");
            column = (gsize)indent;
        } else if (word != words) {
            g_string_append_c(page, ' ');
            column++;
        }
        g_string_append(page, *word);
        column += strlen(*word);
    }
    g_string_append_c(page, '\n');
}

static void
append_examples(GString *page, const MhCommand *command, const char *indent)
{
    for (gsize i = 0; i < MH_MOST_EXAMPLES && command->examples[i].purpose != NULL; i++)
        g_string_append_printf(page, "%s# %s\n%smyhaul %s %s\n", indent, command->examples[i].purpose, indent,
                               command->name, command->examples[i].arguments);
}

static void
append_section(GString *page, const MhCommand *command, MhSection section)
{
    gboolean titled = FALSE;
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        if (option->section != section || !(option->commands & command->id))
            continue;
        if (!titled)
            g_string_append_printf(page, "\n%s:\n", section_titles[section]);
        titled = TRUE;
        g_autofree char *spelling = spell_option(option);
        g_autofree char *lead = g_strconcat(option->letter != '\0' ? "  " : "      ", spelling, NULL);
        g_autofree char *description = describe_option(option);
        mh_help_append_wrapped(page, lead, MH_HELP_SUMMARY_COLUMN, description);
    }
    if (titled && section == MH_SECTION_SELECTION)
        mh_help_append_wrapped(page, "", 2, selection_note);
}

static char *
overview(void)
{
    GString *page = g_string_new("Usage: myhaul COMMAND [OPTION...]\n\n"
                                 "Dumps and restores MySQL and MariaDB in parallel.\n\nCommands:\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        g_string_append_printf(page, "  %-8s%s\n", command->name, command->summary);
    g_string_append(
        page, "\n'myhaul mydumper' and 'myhaul myloader' take the command lines of those programs.\n\nExamples:\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        g_string_append_printf(page, "  myhaul %s %s\n", command->name, command->examples[0].arguments);
    g_string_append(page, "\nExit status:\n");
    for (gsize i = 0; i < G_N_ELEMENTS(exit_statuses); i++)
        g_string_append_printf(page, "  %-8s%s\n", exit_statuses[i].status, exit_statuses[i].meaning);
    g_string_append(page, "\n'myhaul COMMAND --help' lists a command's options, and 'myhaul --version' the version.\n");
    return g_string_free(page, FALSE);
}

char *
mh_help_text(const MhCommand *command)
{
    if (command == NULL)
        return overview();

    GString *page = g_string_new(NULL);
    g_string_printf(page, "Usage: myhaul %s %s\n\n", command->name, command->synopsis);
    g_autofree char *about = g_strconcat(command->summary, ". ", command->description, NULL);
    mh_help_append_wrapped(page, "", 0, about);
    g_string_append(page, "\nExamples:\n");
    append_examples(page, command, "  ");
    /* info accepts the connection options, so that scripts can pass the same to every command, but never connects. */
    for (MhSection section = 0; section < MH_SECTIONS; section++)
        if (section != MH_SECTION_CONNECTION || command->id != MH_COMMAND_INFO)
            append_section(page, command, section);
    return g_string_free(page, FALSE);
}

static void
append_markdown_table(GString *page, MhSection section, guint commands)
{
    g_string_append(page, "\n| Option | Meaning |\n|---|---|\n");
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        if (option->section != section || !(option->commands & commands))
            continue;
        g_autofree char *spelling = spell_option(option);
        g_autofree char *description = describe_option(option);
        g_string_append_printf(page, "| `%s` | %s |\n", spelling, description);
    }
}

char *
mh_help_markdown(void)
{
    GString *page = g_string_new(
        "# Commands and options\n\n"
        "<!-- Made from the tables in src/cli by: build/myhaul option-docs > docs/options.md -->\n\n"
        "The command comes first, and long options are written in full. In a size, K, M and G are powers of 1024.\n"
        "A switch can be turned off again, as in `--verify=off`. Long names are also the keys of\n"
        "[option files](connecting.md#option-files).\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++) {
        g_string_append_printf(page, "\n## myhaul %s\n\n", command->name);
        g_autofree char *about = g_strconcat(command->summary, ". ", command->description, NULL);
        mh_help_append_wrapped(page, "", 0, about);
        g_string_append(page, "\n```sh\n");
        append_examples(page, command, "");
        g_string_append(page, "```\n");
        append_markdown_table(page, MH_SECTION_COMMAND, command->id);
    }
    for (MhSection section = MH_SECTION_SELECTION; section < MH_SECTIONS; section++) {
        g_string_append_printf(page, "\n## %s\n", section_titles[section]);
        if (section == MH_SECTION_SELECTION)
            g_string_append_printf(page, "\nFor dump, load and verify.\n%s\n", selection_note);
        append_markdown_table(page, section, G_MAXUINT);
    }
    g_string_append(page, "\n## Exit status\n\n| Status | Meaning |\n|---|---|\n");
    for (gsize i = 0; i < G_N_ELEMENTS(exit_statuses); i++)
        g_string_append_printf(page, "| %s | %s |\n", exit_statuses[i].status, exit_statuses[i].meaning);
    g_string_append(
        page,
        "\nSIGINT, SIGTERM, SIGHUP and SIGQUIT stop a run after it has cleaned up. A second one ends it at once.\n");
    return g_string_free(page, FALSE);
}
