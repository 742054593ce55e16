/* --help. */
#include "wording.h"

#define PAGE_WIDTH 80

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
append_section(GString *page, const MhCommand *command, MhSection section)
{
    gboolean titled = FALSE;
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        if (option->section != section || !mh_option_is_shown(option, command->id))
            continue;
        if (!titled)
            g_string_append_printf(page, "\n%s:\n", mh_section_titles[section]);
        titled = TRUE;
        g_autofree char *spelling = mh_option_spell(option);
        g_autofree char *lead = g_strconcat(option->letter != '\0' ? "  " : "      ", spelling, NULL);
        g_autofree char *description = mh_option_describe(option);
        mh_help_append_wrapped(page, lead, MH_HELP_SUMMARY_COLUMN, description);
    }
    if (titled && mh_section_notes[section] != NULL)
        mh_help_append_wrapped(page, "", 2, mh_section_notes[section]);
}

static char *
overview(void)
{
    GString *page = g_string_new("Usage: myhaul COMMAND [OPTION...]\n\n"
                                 "Dumps and restores MySQL and MariaDB in parallel.\n\nCommands:\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        g_string_append_printf(page, "  %-8s%s\n", command->name, command->summary);
    g_string_append(page,
                    "\n'myhaul mydumper' and 'myhaul myloader' accept the options of those tools.\n\nExamples:\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        g_string_append_printf(page, "  myhaul %s %s\n", command->name, command->examples[0].arguments);
    g_string_append(page, "\nExit status:\n");
    for (const MhTerm *status = mh_exit_statuses; status->term != NULL; status++) {
        g_autofree char *lead = g_strconcat("  ", status->term, NULL);
        mh_help_append_wrapped(page, lead, 10, status->meaning);
    }
    g_string_append(page, "\n'myhaul COMMAND --help' lists a command's options. See also 'man myhaul'.\n");
    return g_string_free(page, FALSE);
}

char *
mh_help_text(const MhCommand *command)
{
    if (command == NULL)
        return overview();

    GString *page = g_string_new(NULL);
    g_string_printf(page, "Usage: myhaul %s %s\n\n", command->name, command->synopsis);
    g_autofree char *about = mh_command_describe(command);
    mh_help_append_wrapped(page, "", 0, about);
    g_autofree char *examples = mh_command_examples(command, "  ");
    g_string_append_printf(page, "\nExamples:\n%s", examples);
    for (MhSection section = 0; section < MH_SECTIONS; section++)
        append_section(page, command, section);
    return g_string_free(page, FALSE);
}
