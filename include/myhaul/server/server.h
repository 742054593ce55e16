/* One server, and the way to it. Any thread may call. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/model/catalog.h"

typedef enum {
    MH_TLS_DISABLED,
    MH_TLS_PREFERRED,
    MH_TLS_REQUIRED,
    MH_TLS_VERIFY_CA,
    MH_TLS_VERIFY_IDENTITY,
} MhTlsMode;

typedef enum {
    MH_PROTOCOL_DEFAULT,
    MH_PROTOCOL_TCP,
    MH_PROTOCOL_SOCKET,
} MhProtocol;

/* NULL and 0 leave the client library's default. */
typedef struct {
    char *host;
    guint port;
    char *socket;
    MhProtocol protocol;
    char *bind_address;
    char *user;
    char *password;
    MhTlsMode ssl_mode;
    char *ssl_ca;
    char *ssl_capath;
    char *ssl_cert;
    char *ssl_key;
    char *ssl_cipher;
    char *ssl_fp;
    char *ssl_fplist;
    char *ssl_crl;
    char *ssl_crlpath;
    char *tls_version;
    char *plugin_dir;
    char *default_auth;
    char *server_public_key_path;
    gboolean get_server_public_key;
    gboolean enable_cleartext_plugin;
    gboolean compresses;
    gboolean keeps_time_zone;    /* of the server, in place of UTC */
    GPtrArray *session_settings; /* SET statements for every session; may be NULL */
    guint connect_timeout;       /* seconds */
    guint timeout;    /* seconds for which the server may fail to answer; a query that it works on may last */
    const char *hint; /* after a failure to connect, if the usual options are not this server's; not owned */
} MhServerOptions;

/* Errors that the server or the client library reports; the code is its error number. */
#define MH_SERVER_ERROR (mh_server_error_quark())
GQuark mh_server_error_quark(void);

typedef struct MhServer MhServer;

/* Connects once, to learn what the server can do. Borrows `options`. Cancelling interrupts every connection. */
MhServer *mh_server_new(const MhServerOptions *options, GCancellable *cancellable, GError **error);
/* Ends, on the server too, whatever an interrupted connection left running. Close all connections first. */
void mh_server_free(MhServer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhServer, mh_server_free)
/* Ends the sessions whose connections broke and were freed, as freeing the server does. Returns whether all are gone.
 * No other thread may use the server meanwhile. */
gboolean mh_server_kill_orphans(MhServer *self);

/* For messages: "db1:3306", or the path of the socket. */
const char *mh_server_address(const MhServer *self);
gboolean mh_server_keeps_time_zone(const MhServer *self);
const char *mh_server_version(const MhServer *self);
/* As in a versioned comment: 80402. */
guint mh_server_version_number(const MhServer *self);
guint mh_version_number(const char *version);
gboolean mh_server_is_mariadb(const MhServer *self);
/* The value that a system variable had for a new session, or NULL where the server has no such variable. */
const char *mh_server_variable(const MhServer *self, const char *name);
gboolean mh_server_variable_is_on(const MhServer *self, const char *name);
guint64 mh_server_variable_number(const MhServer *self, const char *name);

/* Fails with MH_ERROR_USAGE if the client library cannot honour one. Connecting checks that too. */
gboolean mh_server_options_check(const MhServerOptions *options, GError **error);
/* The client library's name and version. The caller owns the result. */
char *mh_server_client_library(void);
