/* The values that the server has stored otherwise than the script gave them. Most scripts turn the strict mode off, so
 * only the warnings of each statement tell. Any thread may call. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/conn.h"
#include "myhaul/sql/lexer.h"

typedef struct MhChanges MhChanges;

/* A statement that has just succeeded. */
typedef struct {
    MhLexer text;
    guint64 line;
    const MhObject *subject; /* or NULL */
    const char *charset;     /* the session's, or NULL */
} MhRanStatement;

MhChanges *mh_changes_new(MhLog *log);
/* Reads the statement's warnings from `conn`, and logs the first change to each table. A change is no failure yet, so
 * that the rest of the script is loaded. */
gboolean mh_changes_inspect(MhChanges *self, MhConn *conn, const MhRanStatement *statement, GError **error);
/* Fails if there was any. */
gboolean mh_changes_check(MhChanges *self, GError **error);
void mh_changes_free(MhChanges *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhChanges, mh_changes_free)

/* Whether a script could hide warnings by setting this variable. */
gboolean mh_variable_hides_warnings(const char *name);
/* Makes the session list all of them, as far as it can. */
gboolean mh_reveal_warnings(MhConn *conn, GError **error);
