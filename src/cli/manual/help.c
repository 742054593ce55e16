/* --help. */
#include "manual.h"

#define PAGE_WIDTH 80
#define SUMMARY_COLUMN 28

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

/* The long names stand below each other, whether or not a letter leads them. */
void
mh_help_append_option(GString *page, const char *spelling, const char *text)
{
    g_autofree char *lead = g_strconcat(g_str_has_prefix(spelling, "--") ? "      " : "  ", spelling, NULL);
    mh_help_append_wrapped(page, lead, SUMMARY_COLUMN, text);
}

static void
append_section(GString *page, const MhCommand *command, MhSection section)
{
    g_autoptr(GString) options = g_string_new(NULL);
    mh_append_options(options, section, command->id, mh_help_append_option);
    if (options->len == 0)
        return;
    g_string_append_printf(page, "\n%s:\n%s", mh_section_titles[section], options->str);
    if (mh_section_notes[section] != NULL)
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
