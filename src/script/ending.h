/* Whether a last statement that has no delimiter is whole. People leave the last semicolon out, but what is left of a
 * statement that was cut may be another. */
#pragma once

#include "reader.h"

/* How the statements so far were written. Zero at first. */
typedef struct {
    gboolean is_from_program;   /* which ends each statement */
    gboolean has_table_options; /* after the closing bracket of a CREATE TABLE */
    guint list_head;            /* a hash of the last INSERT up to its rows, if it had several; otherwise 0 */
} MhScriptHabits;

/* For each statement that has its delimiter. */
void mh_habits_note(MhScriptHabits *self, const MhScriptStatement *statement);
/* For the one that has none. */
gboolean mh_habits_show_whole(const MhScriptHabits *self, const MhScriptStatement *last);
