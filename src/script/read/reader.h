/* Reads an SQL script statement by statement, and follows its USE and SET statements. */
#pragma once

#include "myhaul/io/stream.h"
#include "script/statement.h"

typedef struct MhScript MhScript;

/* Takes over `text`. `sql_mode` and `charset` are the session's at first, or NULL. */
MhScript *mh_script_new(MhSource *text, const char *sql_mode, const char *charset);
/* `*statement` is NULL at the end, and otherwise lasts until the next call. A script that is cut short, as far as that
 * can be told, is MH_ERROR_DAMAGED. */
gboolean mh_script_next(MhScript *self, MhScriptStatement **statement, GError **error);
/* For an sql_mode that was computed, and that only the server knows. */
void mh_script_correct_mode(MhScript *self, const char *sql_mode);
void mh_script_free(MhScript *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhScript, mh_script_free)
