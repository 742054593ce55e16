/* Each session holds a user lock with a random name, its tag. Only the server that has the session knows that lock, so
 * it tells apart even two clones behind one address, and finds the session again when it has to be killed. */
#include "myhaul/server/connection/conn.h"

#include <sys/socket.h>

#include "internal.h"
#include "myhaul/base/backlog.h"

/* Each takes about ten round trips, so a thread opens no more than about this many, one after another. */
#define CONNECTIONS_PER_OPENER 6

static gboolean
fail_for_other_server(const MhConn *conn, GError **error)
{
    return mh_fail(error, MH_ERROR_FAILED,
                   "%s leads to different servers. Connect to one server, not to a load balancer or a reader endpoint",
                   conn->server->address);
}

static gboolean
tag_session(MhConn *conn, GError **error)
{
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *tag = g_strconcat("myhaul-", random, NULL);
    g_autoptr(GError) failure = NULL;
    if (mh_conn_run(conn, &failure, "DO GET_LOCK(%S, 0), GET_LOCK(CONCAT('" MH_SESSION_MARK "', CONNECTION_ID()), 0)",
                    tag))
        conn->tag = g_steal_pointer(&tag);
    /* Some clusters have no user locks. A statement there ends only when it notices that the client has left. */
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}

static gboolean
set_up(MhConn *self, MhSessionKind kind, GError **error)
{
    if (!mh_conn_watch(self, error))
        return FALSE;
    if (!mh_session_prepare(self, kind, error))
        return FALSE;
    if (!tag_session(self, error))
        return FALSE;
    g_autofree char *identity = mh_conn_query_text(self, error, "SELECT " MH_IDENTITY_SQL);
    if (identity == NULL)
        return FALSE;
    mh_client_guard_infile(self->mysql, self);
    return strcmp(identity, self->server->identity) == 0 || fail_for_other_server(self, error);
}

/* Takes over `mysql`, which may be NULL. */
static MhConn *
adopt(MhServer *server, MYSQL *mysql, MhSessionKind kind, GError **error)
{
    if (mysql == NULL)
        return NULL;
    g_autoptr(MhConn) self = g_new(MhConn, 1);
    *self = (MhConn){
        .server = server, .mysql = mysql, .ignores_cancellation = kind == MH_SESSION_CLEANUP, .round_trip = G_MAXINT64
    };
    return set_up(self, kind, error) ? g_steal_pointer(&self) : NULL;
}

MhConn *
mh_conn_open(MhServer *server, MhSessionKind kind, GError **error)
{
    GCancellable *cancellable = kind != MH_SESSION_CLEANUP ? server->cancellable : NULL;
    /* The connection that mh_server_new() made may have expired while a dump was being checked. */
    MhConn *self = adopt(server, atomic_exchange(&server->first_connection, NULL), kind, NULL);
    return self != NULL ? self : adopt(server, mh_client_connect(server, 0, cancellable, error), kind, error);
}

static gboolean
check_same_server(MhConn *conn, const MhConn *peer, GError **error)
{
    gboolean is_same = TRUE;
    if (peer != NULL && peer->tag != NULL && !mh_conn_sees_tag(conn, peer->tag, &is_same, error))
        return FALSE;
    return is_same || fail_for_other_server(conn, error);
}

typedef struct {
    MhServer *server;
    MhSessionKind kind;
    guint count;
    const MhConn *peer;
    pthread_mutex_t lock;
    GPtrArray *connections; /* under the lock */
} Opening;

static guint
count_open(Opening *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return self->connections->len;
}

static gboolean
open_one(G_GNUC_UNUSED gpointer item, gpointer data, GError **error)
{
    Opening *self = data;
    g_autoptr(MhConn) conn = mh_conn_open(self->server, self->kind, error);
    if (conn == NULL)
        return mh_fail_while(error, "connection %u of %u", count_open(self) + 1, self->count);
    if (!check_same_server(conn, self->peer, error))
        return FALSE;
    MH_LOCK_SCOPE(&self->lock);
    g_ptr_array_add(self->connections, g_steal_pointer(&conn));
    return TRUE;
}

static gboolean
open_all(Opening *self, GError **error)
{
    if (self->count == 0)
        return TRUE;
    if (!open_one(NULL, self, error))
        return FALSE;
    self->peer = self->connections->pdata[0];
    g_autoptr(GPtrArray) turns = g_ptr_array_new();
    g_ptr_array_set_size(turns, (int)self->count - 1);
    return mh_run_in_parallel(turns, turns->len / CONNECTIONS_PER_OPENER, open_one, self, NULL, error);
}

GPtrArray *
mh_conn_open_many(MhServer *server, MhSessionKind kind, guint count, const MhConn *peer, GError **error)
{
    g_autoptr(GPtrArray) connections = g_ptr_array_new_with_free_func((GDestroyNotify)mh_conn_free);
    Opening self = { .server = server, .kind = kind, .count = count, .peer = peer, .connections = connections };
    pthread_mutex_init(&self.lock, NULL);
    gboolean are_open = open_all(&self, error);
    pthread_mutex_destroy(&self.lock);
    return are_open ? g_steal_pointer(&connections) : NULL;
}

void
mh_conn_free(MhConn *self)
{
    mh_conn_unwatch(self);
    mysql_close(self->mysql);
    g_free(self->tag);
    g_free(self->database);
    g_free(self);
}

MhServer *
mh_conn_server(const MhConn *self)
{
    return self->server;
}

void
mh_conn_ignore_cancellation(MhConn *self, gboolean ignores)
{
    MH_LOCK_SCOPE(&self->server->lock);
    self->ignores_cancellation = ignores;
    if (!ignores && g_cancellable_is_cancelled(self->server->cancellable))
        mh_conn_interrupt(self);
}

const char *
mh_conn_tag(const MhConn *self)
{
    return self->tag;
}

gboolean
mh_conn_sees_tag(MhConn *self, const char *tag, gboolean *sees, GError **error)
{
    g_autofree char *holder =
        self->tag != NULL ? mh_conn_query_text(self, error, "SELECT IS_USED_LOCK(%S)", tag) : g_strdup("");
    *sees = holder != NULL && *holder != '\0';
    return holder != NULL;
}

guint
mh_conn_peer_process(const MhConn *self)
{
    struct ucred peer = { 0 };
    socklen_t size = sizeof peer;
    return getsockopt(self->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? (guint)peer.pid : 0;
}

gboolean
mh_servers_are_one(MhServer *one, MhServer *other, gboolean *are_one, GError **error)
{
    g_autoptr(MhConn) first = mh_conn_open(one, MH_SESSION_READ, error);
    if (first == NULL)
        return FALSE;
    g_autoptr(MhConn) second = mh_conn_open(other, MH_SESSION_READ, error);
    if (second == NULL)
        return FALSE;
    *are_one = strcmp(one->identity, other->identity) == 0;
    return first->tag == NULL || mh_conn_sees_tag(second, first->tag, are_one, error);
}
