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
