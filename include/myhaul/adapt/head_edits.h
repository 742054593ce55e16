/* The changes to a definer and to an event, which a dump's objects and a script's statements share. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/base/log.h"
#include "myhaul/sql/definition/head.h"
#include "myhaul/sql/edits.h"

/* Sets `*clause` to the text that replaces each MhHead's `definer`, or to NULL if definers stay. `account` is user@host
 * as a person types it, or NULL. Fails with MH_ERROR_USAGE. */
gboolean mh_definer_clause(gboolean skip, const char *account, char **clause, GError **error);
/* Turns an event's ENABLE, if it has one, into `status`. `log` may be NULL. */
void mh_disable_event(MhEdits *edits, const MhHead *head, const char *status, const MhObject *event, MhLog *log);
