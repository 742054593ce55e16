/* The settings of the script's main session, which a worker takes on so that a statement means the same to it. */
#pragma once

#include "myhaul/server/connection/conn.h"
#include "script/statement.h"

/* Zero at first. The strings are interned, so a copy lasts, and they compare as pointers. */
typedef struct {
    guint shared;         /* a bit for each variable that the script has set, of those that can be shared */
    const char *settings; /* a SET statement, or NULL while they may have changed */
    const char *sql_mode;
    const char *charset;
    const char *collation; /* of the connection; NULL for one of `charset` */
    const char *time_zone;
    const char *database; /* or NULL */
    gboolean checks_foreign_keys;
} MhScriptSession;

/* What the statement gives the session that workers would need, and cannot be given; or NULL. It lasts as long as the
 * statement does. */
const char *mh_script_session_find_unshared(const MhScriptStatement *statement, const MhServer *server);
/* Notes that the script sets a system variable. */
void mh_script_session_share(MhScriptSession *self, const char *variable);
/* Asks the server, since only it knows what an expression or a procedure has set. */
gboolean mh_script_session_read(MhScriptSession *self, MhConn *conn, GError **error);
/* For a dry run: the session as far as the script's own statements tell it. `database` may be NULL. */
MhScriptSession mh_script_session_guess(const MhScriptStatement *statement, const char *database,
                                        const MhServer *server);
/* The same session, but fit for myhaul's own statements about a table. */
MhScriptSession mh_script_session_for_ddl(const MhScriptSession *self, const MhObject *table,
                                          gboolean checks_foreign_keys);
/* Brings `conn` from the session `self` to the one that is wanted. */
gboolean mh_script_session_enter(MhScriptSession *self, MhConn *conn, const MhScriptSession *wanted, GError **error);

/* Runs one of myhaul's own statements, in a session that has the script's character set. */
gboolean mh_run_in_charset(MhConn *conn, const char *charset, const char *utf8, GError **error);
/* The text that it sends. */
GString *mh_encode_in_charset(const char *charset, const char *utf8, GError **error);
