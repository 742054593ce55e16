/* Text made from the tables of commands and options. The caller owns each result. */
#pragma once

#include "commands.h"

/* Without a command, the list of commands. */
char *mh_help_text(const MhCommand *command);
/* The content of docs/options.md. */
char *mh_help_markdown(void);

#define MH_HELP_SUMMARY_COLUMN 32

/* Appends lines of `text` that begin at column `indent`, the first of them after `lead` if there is room. */
void mh_help_append_wrapped(GString *page, const char *lead, int indent, const char *text);
