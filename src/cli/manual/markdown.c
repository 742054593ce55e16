/* docs/options.md. */
#include "manual.h"

static void
append_paragraph(GString *page, const char *text)
{
    if (text != NULL)
        mh_help_append_wrapped(g_string_append_c(page, '\n'), "", 0, text);
}

static void
append_row(GString *page, const char *spelling, const char *text)
{
    g_string_append_printf(page, "| `%s` | %s |\n", spelling, text);
}

static void
append_table(GString *page, MhSection section, guint commands)
{
    g_string_append(page, "\n| Option | Meaning |\n|---|---|\n");
    mh_append_options(page, section, commands, append_row);
}

char *
mh_manual_markdown(void)
{
    GString *page =
        g_string_new("# Commands and options\n\n"
                     "<!-- Made from the tables in src/cli by: build/myhaul option-docs > docs/options.md -->\n");
    append_paragraph(page, mh_syntax_note);
    for (const MhCommand *command = mh_commands; command->name != NULL; command++) {
        g_autofree char *about = mh_command_describe(command);
        g_autofree char *examples = mh_command_examples(command, "");
        g_string_append_printf(page, "\n## myhaul %s\n", command->name);
        append_paragraph(page, about);
        g_string_append_printf(page, "\n```sh\n%s```\n", examples);
        append_table(page, MH_SECTION_COMMAND, command->id);
    }
    for (MhSection section = MH_SECTION_SELECTION; section < MH_SECTIONS; section++) {
        g_autofree char *scope = mh_section_scope(section);
        g_string_append_printf(page, "\n## %s\n", mh_section_titles[section]);
        append_paragraph(page, scope);
        append_paragraph(page, mh_section_notes[section]);
        append_table(page, section, G_MAXUINT);
    }
    g_string_append(page, "\n## Exit status\n\n| Status | Meaning |\n|---|---|\n");
    for (const MhTerm *status = mh_exit_statuses; status->term != NULL; status++)
        g_string_append_printf(page, "| %s | %s |\n", status->term, status->meaning);
    append_paragraph(page, mh_signals_note);
    return g_string_free(page, FALSE);
}
