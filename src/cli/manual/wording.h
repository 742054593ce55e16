/* What --help, the reference page and the man page all say. */
#pragma once

#include "manual.h"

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

/* The caller owns these. */
char *mh_command_describe(const MhCommand *command);
/* Lines for a shell, each after `indent`. */
char *mh_command_examples(const MhCommand *command, const char *indent);
/* "For dump and load.", or NULL if all commands take the options of that section. */
char *mh_section_scope(MhSection section);
