/* Whether a last statement that has no delimiter is whole. People leave the last semicolon out, but what is left of a
 * statement that was cut may be another. */
#pragma once

#include "script/statement.h"

/* How the statements so far were written. Zero at first. */
typedef struct {
    gboolean is_from_program;   /* a dump program, which ends every statement with its delimiter */
    gboolean has_table_options; /* after the closing bracket of a CREATE TABLE */
    guint list_head;            /* a hash of the last INSERT up to its rows, if it had several; otherwise 0 */
} MhScriptStyle;

/* For each statement that has its delimiter. */
void mh_script_style_note(MhScriptStyle *self, const MhScriptStatement *statement);
/* For the one that has none. */
gboolean mh_last_statement_is_whole(const MhScriptStyle *self, const MhScriptStatement *last);
