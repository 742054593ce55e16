/* Text made from the tables of commands and options. The caller owns each result. */
#pragma once

#include "cli/command/commands.h"
#include "cli/options/table.h"

/* Without a command, the list of commands. */
char *mh_help_text(const MhCommand *command);
/* The content of docs/options.md. */
char *mh_manual_markdown(void);
char *mh_manual_roff(void);
char *mh_complete_bash(void);
char *mh_complete_zsh(void);
char *mh_complete_fish(void);

/* Appends one entry of a list, such as an option with what it does, in the form of one kind of page. */
typedef void (*MhEntryFunc)(GString *page, const char *term, const char *text);
void mh_help_append_option(GString *page, const char *spelling, const char *text);
void mh_roff_append_entry(GString *page, const char *term, const char *text);

/* "-t, --threads N". */
char *mh_option_spell(const MhOption *option);
/* Appends lines of `text` that begin at column `indent`, the first of them after `lead` if there is room. */
void mh_help_append_wrapped(GString *page, const char *lead, int indent, const char *text);
/* A man page up to its synopsis. `names` are those of its programs. */
GString *mh_roff_start(const char *title, const char *names, const char *summary);
/* Appends the line `request`, unless that is NULL, and then one of `text`. */
void mh_roff_append(GString *page, const char *request, const char *text);

/* What --help, the reference page and the man page all say (wording.c). */
typedef struct {
    const char *term;
    const char *meaning;
} MhTerm;

/* Ended by a row without a term. */
extern const MhTerm mh_exit_statuses[];
extern const char *const mh_section_titles[MH_SECTIONS];
/* NULL for a section that has none. */
extern const char *const mh_section_notes[MH_SECTIONS];
extern const char mh_syntax_note[];
extern const char mh_signals_note[];

/* Whether the help of one of these commands lists it. */
gboolean mh_option_is_shown(const MhOption *option, guint commands);
/* Lists the options of that section which the help of one of these commands does. */
void mh_append_options(GString *page, MhSection section, guint commands, MhEntryFunc append_entry);

char *mh_command_describe(const MhCommand *command);
/* Lines for a shell, each after `indent`. */
char *mh_command_examples(const MhCommand *command, const char *indent);
/* "For dump and load.", or NULL if all commands take the options of that section. */
char *mh_section_scope(MhSection section);
