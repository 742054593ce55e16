/* A connection. It never reconnects. Use it from one thread at a time. Formats are those of mh_sql(). */
#pragma once

#include "myhaul/io/stream.h"
#include "myhaul/server/server.h"

typedef enum {
    MH_SESSION_READ = 1,
    MH_SESSION_WRITE = 2,
    MH_SESSION_CLEANUP = 4, /* works after the run was cancelled */
    MH_SESSION_SCRIPT = 8,  /* keeps the server's sql_mode and time zone, as the stock client's does */
} MhSessionKind;

typedef struct MhConn MhConn;

/* Whatever the server's defaults, the session has MH_SQL_MODE, UTC, autocommit and no limits. It takes utf8mb4 and
 * returns the stored bytes. */
MhConn *mh_conn_open(MhServer *server, MhSessionKind kind, GError **error);
/* `count` connections that are proved to reach the same server as each other, and as `witness` unless that is NULL. */
GPtrArray *mh_conn_open_many(MhServer *server, MhSessionKind kind, guint count, const MhConn *witness, GError **error);
void mh_conn_free(MhConn *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhConn, mh_conn_free)
MhServer *mh_conn_server(const MhConn *self);
/* A user lock that this session alone holds, or NULL where the server has none. */
const char *mh_conn_tag(const MhConn *self);
/* Whether the session with that tag is on this connection's server. */
gboolean mh_conn_sees_tag(MhConn *self, const char *tag, gboolean *sees, GError **error);
/* The process at the other end of a Unix socket, or 0. */
guint mh_conn_peer_process(const MhConn *self);
/* Brings mh_server_variable() up to date for a global one, if the server has it. No other thread may be using that. */
gboolean mh_conn_reread_variable(MhConn *self, const char *name, GError **error);
/* Whatever their addresses. */
gboolean mh_servers_are_one(MhServer *one, MhServer *other, gboolean *are_one, GError **error);

gboolean mh_conn_run(MhConn *self, GError **error, const char *format, ...);
/* For CALL. Returns the last value that the procedure has selected, or "". */
char *mh_conn_call(MhConn *self, const char *statement, GError **error);
/* For a statement that may hold NUL. */
gboolean mh_conn_run_text(MhConn *self, const GString *statement, GError **error);
/* For a statement of a script, whatever results it has. */
gboolean mh_conn_run_any(MhConn *self, const char *text, gsize length, GError **error);
/* After the last statement that succeeded. */
gboolean mh_conn_is_in_transaction(const MhConn *self);
gboolean mh_conn_commits_each(const MhConn *self);
/* If it waits for a lock after that long, `warden` makes it fail with MH_ER_LOCK_WAIT_TIMEOUT. It returns no rows. */
gboolean mh_conn_run_guarded(MhConn *self, const GString *statement, MhConn *warden, guint seconds, GError **error);
/* Has the server read a statement, and not run it. */
gboolean mh_conn_prepare(MhConn *self, const GString *statement, GError **error);
/* Sends to all before it waits for any, so that they run it at nearly the same instant. */
gboolean mh_conn_run_together(MhConn *const *connections, guint count, const char *statement, GError **error);
/* Makes NOW() this ISO 8601 time, where the server permits, so that a --where has one meaning throughout. */
void mh_conn_pin_clock(MhConn *self, const char *time);
/* Takes on the sql_mode, time zone and character sets in which a program was created, or with NULL the usual ones. */
gboolean mh_conn_set_context(MhConn *self, const MhObject *program, GError **error);
/* Makes the server's own time zone the usual one, in place of UTC. */
gboolean mh_conn_keep_time_zone(MhConn *self, GError **error);
/* Makes the session's index builds cheaper, for a load with this many threads. A refusal is no error. */
gboolean mh_conn_prepare_for_indexes(MhConn *self, guint threads, GError **error);
gboolean mh_conn_use(MhConn *self, const char *database, GError **error);
/* Makes it the current database, and returns its default collation. */
char *mh_conn_database_collation(MhConn *self, const char *database, GError **error);
guint64 mh_conn_affected_rows(const MhConn *self);
/* Of the last statement. */
guint64 mh_conn_warning_count(const MhConn *self);
/* The least time that the server has taken to answer, in microseconds. */
guint64 mh_conn_round_trip(const MhConn *self);
/* Counts the last statement's warnings, less those about mere syntax, such as deprecation. Appends the first few to
 * `text`, unless that holds some already. */
guint64 mh_conn_take_warnings(MhConn *self, GString *text);
/* Likewise, and less those about a key that is taken. Those beyond max_error_count cannot be told apart, and count. */
guint64 mh_conn_take_warnings_but_duplicates(MhConn *self, GString *text);

/* A small result, held whole. */
typedef struct MhResult MhResult;

MhResult *mh_conn_query(MhConn *self, GError **error, const char *format, ...);
/* For a statement that servers spell in two ways: `other` is tried after a syntax error. */
MhResult *mh_conn_query_either(MhConn *self, const char *statement, const char *other, GError **error);
/* The first value of the first row; "" for NULL or for no row. */
char *mh_conn_query_text(MhConn *self, GError **error, const char *format, ...);
/* Steps to the first or the next row. */
gboolean mh_result_next(MhResult *self);
/* NULL for SQL's NULL. */
const char *mh_result_text(const MhResult *self, guint column);
MhValue mh_result_value(const MhResult *self, guint column);
guint64 mh_result_number(const MhResult *self, guint column);
/* An index that the three above take as NULL if there is no such column. */
guint mh_result_column(const MhResult *self, const char *name);
void mh_result_free(MhResult *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhResult, mh_result_free)

/* Runs "LOAD DATA LOCAL INFILE … " + `clauses` with the bytes of `source`. The server takes a failure of `source`
 * for the end of the file, so the caller must roll back. */
gboolean mh_conn_load_data(MhConn *self, const char *clauses, MhSource *source, GError **error);
