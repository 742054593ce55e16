/* Connects to the replica and to its source. */
#include "state.h"

#define SOURCE_CONNECT_TIMEOUT 5

gboolean
mh_peer_open(MhPeer *self, const MhServerOptions *options, GCancellable *cancellable, GError **error)
{
    self->options = *options;
    self->server = mh_server_new(&self->options, cancellable, error);
    self->conn = self->server != NULL ? mh_conn_open(self->server, MH_SESSION_READ, error) : NULL;
    return self->conn != NULL;
}

void
mh_peer_clear(MhPeer *self)
{
    g_clear_pointer(&self->conn, mh_conn_free);
    g_clear_pointer(&self->server, mh_server_free);
}

/* The source may be out of this host's reach, and yet within the replica's. */
gboolean
mh_peer_open_as_replica(const MhReplicator *self, MhPeer *peer, GError **error)
{
    MhServerOptions options = self->route.source;
    options.connect_timeout = SOURCE_CONNECT_TIMEOUT;
    options.get_server_public_key = TRUE;
    /* Otherwise the client library would look in the environment. */
    options.password = options.password != NULL ? options.password : (char *)"";
    return mh_peer_open(peer, &options, self->run->cancellable, error);
}

gboolean
mh_peer_open_source(const MhReplicator *self, MhPeer *peer, GError **error)
{
    gboolean is_dumped = self->dumped != NULL && self->route.is_to_dumped && self->options->source.host == NULL;
    return is_dumped ? mh_peer_open(peer, self->dumped, self->run->cancellable, error)
                     : mh_peer_open_as_replica(self, peer, error);
}
