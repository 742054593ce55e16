/* Finds the values that the server has changed as it stored them. Most scripts turn the strict mode off, so
 * only the warnings of each statement tell. Any thread may call. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/connection/conn.h"
#include "myhaul/sql/lexer.h"

typedef struct MhChangedValues MhChangedValues;

/* A statement that has just succeeded. */
typedef struct {
    MhLexer text;
    guint64 line;
    const MhObject *subject; /* or NULL */
    const char *charset;     /* the session's, or NULL */
} MhExecutedStatement;

MhChangedValues *mh_changed_values_new(MhLog *log);
/* Reads the statement's warnings from `conn`, and logs the first change to each table. A change is no failure yet, so
 * that the rest of the script is loaded. */
gboolean mh_changed_values_inspect(MhChangedValues *self, MhConn *conn, const MhExecutedStatement *statement,
                                   GError **error);
/* Fails if there was any. */
gboolean mh_changed_values_check(MhChangedValues *self, GError **error);
void mh_changed_values_free(MhChangedValues *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhChangedValues, mh_changed_values_free)

/* Whether a script could hide warnings by setting this variable. */
gboolean mh_variable_hides_warnings(const char *name);
/* Makes the session list all of them, as far as it can. */
gboolean mh_reveal_warnings(MhConn *conn, GError **error);
