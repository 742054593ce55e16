/* What the files of this folder share. Each calls only those before it in this list: errors.c, infile.c, client.c,
 * password_command.c, login.c, query.c, watchdog.c, server.c, session.c, conn.c, retry.c. */
#pragma once

#include <mysql.h>
#include <stdatomic.h>

#include "myhaul/base/mutex.h"
#include "myhaul/io/stream.h"
#include "myhaul/server/connection/client.h"
#include "myhaul/server/connection/errors.h"

typedef struct MhServer MhServer;
typedef struct MhConn MhConn;

struct MhServer {
    const MhServerOptions *options;
    GCancellable *cancellable;
    gulong cancel_handler;
    char *address;
    char *identity;
    gboolean knows_tls_mode; /* the first connection finds it out */
    MhTlsMode tls_mode;
    GHashTable *variables;
    pthread_t watchdog;
    _Atomic(MYSQL *) first_connection; /* until mh_conn_open() takes it */

    pthread_mutex_t lock;
    pthread_cond_t wake;
    gboolean is_watched; /* the watchdog runs while this is set */
    GPtrArray *connections;
    GPtrArray *orphans; /* tags of sessions that may still be running a statement */
};

struct MhConn {
    MhServer *server;
    MYSQL *mysql;
    gboolean ignores_cancellation;
    int socket; /* our own duplicate, valid even after the library has closed its own; -1 if not watched */
    guint64 id;
    char *tag; /* the name of a user lock that this session alone holds */
    char *database;
    gboolean keeps_time_zone;
    gboolean has_wide_buffer;
    guint64 affected_rows;
    guint64 warning_count;
    gint64 round_trip; /* the least that a statement has taken, in microseconds */
    MhSource *infile;  /* what LOAD DATA LOCAL may be sent, once */
    GError *infile_error;

    atomic_uint ticks; /* odd while we wait for the server; changes with every sign of life */
    atomic_bool broken;
    atomic_bool timed_out;
    atomic_bool is_never_silent; /* the server sends heartbeats, so nobody need ask it what a silence means */
    guint watched_ticks;         /* the watchdog's */
    gint64 watched_since;
};

/* See mh_client_host(). */
#define MH_CHECKED_LOOPBACK "127.0.0.01"
#define MH_INFILE_NAME "myhaul-chunk"
/* With its id appended, a user lock that each session of any myhaul holds. */
#define MH_SESSION_MARK "myhaul-session-"
/* Tells servers apart that one address leads to. */
#define MH_IDENTITY_SQL "CONCAT_WS(':', @@hostname, @@port, @@server_id, @@datadir)"

/* A bare connection. No read or write waits longer than `io_timeout` seconds, unless that is 0. */
MYSQL *mh_client_connect(MhServer *server, guint io_timeout, GCancellable *cancellable, GError **error);
/* A handle that is not connected yet. With `hashed_only`, it refuses a login that would send the password itself. */
MYSQL *mh_client_new(const MhServerOptions *options, MhTlsMode mode, gboolean hashed_only, guint io_timeout);
/* Whether the library, once asked for TLS, logs in as if it had got it. */
extern const gboolean mh_client_assumes_tls;
gboolean mh_client_uses_socket(const MhServerOptions *options);
char *mh_client_address(const MhServerOptions *options);
/* The host, as the library is to be told it. */
const char *mh_client_host(const MhServerOptions *options);
int mh_client_socket(MYSQL *mysql);
/* Lets LOAD DATA LOCAL have `conn->infile` and nothing else; nothing at all if `conn` is NULL. */
void mh_client_guard_infile(MYSQL *mysql, MhConn *conn);

/* Call it before and after each wait for the server. */
static inline void
mh_conn_tick(MhConn *self)
{
    guint ticks = atomic_load_explicit(&self->ticks, memory_order_relaxed);
    atomic_store_explicit(&self->ticks, ticks + 1, memory_order_relaxed);
}

/* Whether the server or the client library closes the connection with this error. */
gboolean mh_error_ends_connection(guint number);
/* Until mh_conn_unwatch(), the watchdog and a cancellation can interrupt the connection. */
gboolean mh_conn_watch(MhConn *self, GError **error);
void mh_conn_unwatch(MhConn *self);
/* From any thread: makes the call in progress, and all later ones, fail. */
void mh_conn_interrupt(MhConn *self);
/* Reports a failure of the library, or the reason for which myhaul has caused it. */
gboolean mh_conn_fail(MhConn *self, guint number, const char *message, GError **error);
/* That, for the connection's last error. */
gboolean mh_conn_fail_as_library(MhConn *self, GError **error);

gboolean mh_watchdog_start(MhServer *server, GError **error);
void mh_watchdog_stop(MhServer *server);
