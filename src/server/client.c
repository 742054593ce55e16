/* Connecting, and all that differs between MariaDB Connector/C and libmysqlclient. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "internal.h"

#define DEFAULT_PORT 3306
#define LARGEST_PACKET (1024UL * 1024 * 1024)

static gboolean
uses_socket(const MhServerOptions *options)
{
    if (options->protocol != MH_PROTOCOL_DEFAULT)
        return options->protocol == MH_PROTOCOL_SOCKET;
    return options->host == NULL || *options->host == '\0' || strcmp(options->host, "localhost") == 0;
}

char *
mh_client_address(const MhServerOptions *options)
{
    if (uses_socket(options))
        return g_strdup(options->socket != NULL ? options->socket : "the default socket");
    return g_strdup_printf("%s:%u", options->host != NULL ? options->host : "localhost",
                           options->port != 0 ? options->port : DEFAULT_PORT);
}

static void
set_text(MYSQL *mysql, enum mysql_option option, const char *value)
{
    if (value != NULL)
        mysql_options(mysql, option, value);
}

#ifdef MARIADB_PACKAGE_VERSION

char *
mh_server_client_library(void)
{
    return g_strdup_printf("MariaDB Connector/C %s", mysql_get_client_info());
}

int
mh_client_socket(MYSQL *mysql)
{
    return mysql_get_socket(mysql);
}

/* This library cannot check the authority without the host name, so VERIFY_CA checks both. */
static void
set_library_options(MYSQL *mysql, const MhServerOptions *options, MhTlsMode mode)
{
    my_bool encrypt = (my_bool)(mode != MH_TLS_DISABLED);
    my_bool verify = (my_bool)(mode >= MH_TLS_VERIFY_CA);
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypt);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
#if MARIADB_PACKAGE_VERSION_ID >= 30300
    if (!options->enable_cleartext_plugin)
        mysql_options(mysql, MARIADB_OPT_RESTRICTED_AUTH,
                      "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec,dialog,"
                      "auth_gssapi_client");
#else
    (void)options;
#endif
}

#else

char *
mh_server_client_library(void)
{
    return g_strdup_printf("libmysqlclient %s", mysql_get_client_info());
}

int
mh_client_socket(MYSQL *mysql)
{
    return mysql->net.fd;
}

static void
set_library_options(MYSQL *mysql, const MhServerOptions *options, MhTlsMode mode)
{
    static const unsigned modes[] = { SSL_MODE_DISABLED, SSL_MODE_PREFERRED, SSL_MODE_REQUIRED, SSL_MODE_VERIFY_CA,
                                      SSL_MODE_VERIFY_IDENTITY };
    bool get_key = options->get_server_public_key;
    bool cleartext = options->enable_cleartext_plugin;
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &modes[mode]);
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &get_key);
    mysql_options(mysql, MYSQL_ENABLE_CLEARTEXT_PLUGIN, &cleartext);
}

#endif

static void
set_security(MYSQL *mysql, const MhServerOptions *options)
{
    /* On a socket, encryption that nobody demands only costs time. */
    gboolean is_idle_wish = options->ssl_mode == MH_TLS_PREFERRED && uses_socket(options) && options->ssl_cert == NULL;
    MhTlsMode mode = is_idle_wish ? MH_TLS_DISABLED : options->ssl_mode;
    if (mode >= MH_TLS_VERIFY_CA) {
        set_text(mysql, MYSQL_OPT_SSL_CA, options->ssl_ca);
        set_text(mysql, MYSQL_OPT_SSL_CAPATH, options->ssl_capath);
        set_text(mysql, MYSQL_OPT_SSL_CRL, options->ssl_crl);
        set_text(mysql, MYSQL_OPT_SSL_CRLPATH, options->ssl_crlpath);
    }
    if (mode != MH_TLS_DISABLED) {
        set_text(mysql, MYSQL_OPT_SSL_CERT, options->ssl_cert);
        set_text(mysql, MYSQL_OPT_SSL_KEY, options->ssl_key);
        set_text(mysql, MYSQL_OPT_SSL_CIPHER, options->ssl_cipher);
        set_text(mysql, MYSQL_OPT_TLS_VERSION, options->tls_version);
    }
    set_text(mysql, MYSQL_PLUGIN_DIR, options->plugin_dir);
    set_text(mysql, MYSQL_DEFAULT_AUTH, options->default_auth);
    set_text(mysql, MYSQL_SERVER_PUBLIC_KEY, options->server_public_key_path);
    set_library_options(mysql, options, mode);
}

static void
set_transport(MYSQL *mysql, const MhServerOptions *options, guint patience)
{
    unsigned protocol = uses_socket(options) ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    unsigned connect_timeout = patience > 0 ? patience : MIN(options->connect_timeout, options->timeout);
    unsigned long largest_packet = LARGEST_PACKET;
    unsigned local_infile = 1;
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &connect_timeout);
    if (patience > 0) {
        mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &patience);
        mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &patience);
    }
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "myhaul");
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &local_infile);
    mh_client_guard_infile(mysql, NULL);
}

/* Firewalls forget an idle connection, such as one that only holds a lock. On a local socket these do nothing. */
static void
keep_alive(int fd)
{
    const int on = 1;
    const int seconds = 30;
    (void)setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    (void)setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    (void)setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
}

static const char *
hint_for(unsigned number)
{
    switch (number) {
    case 1045:
    case 1698:
        return "Check -u and -p, or the [client] group of the option file";
    case 1040:
    case 1203:
    case 1226:
        return "Lower --threads, or let the account have more connections";
    case 2002:
    case 2003:
    case 2005:
        return "Check that the server runs, and -h, -P or -S";
    case 2026:
        return "Check --ssl-mode, --ssl-ca and the host name";
    default:
        return NULL;
    }
}

MYSQL *
mh_client_connect(const MhServerOptions *options, guint patience, GError **error)
{
    MYSQL *mysql = mysql_init(NULL);
    if (mysql == NULL) {
        mh_fail(error, MH_ERROR_FAILED, "the client library cannot start");
        return NULL;
    }
    set_transport(mysql, options, patience);
    set_security(mysql, options);

    g_autofree char *address = mh_client_address(options);
    if (mysql_real_connect(mysql, options->host, options->user, options->password, NULL, options->port, options->socket,
                           0) == NULL) {
        unsigned number = mysql_errno(mysql);
        g_set_error(error, MH_SERVER_ERROR, (int)number, "cannot connect to %s: %s (error %u)", address,
                    mysql_error(mysql), number);
        if (hint_for(number) != NULL)
            mh_fail_hint(error, "%s", hint_for(number));
    } else if (options->ssl_mode >= MH_TLS_REQUIRED && mysql_get_ssl_cipher(mysql) == NULL) {
        mh_fail(error, MH_ERROR_FAILED, "cannot connect to %s: --ssl-mode demands TLS, which the server does not offer",
                address);
    } else {
        keep_alive(mh_client_socket(mysql));
        return mysql;
    }
    mysql_close(mysql);
    return NULL;
}

GStrv
mh_client_query_row(MYSQL *mysql, const char *sql)
{
    if (mysql_query(mysql, sql) != 0)
        return NULL;
    MYSQL_RES *result = mysql_store_result(mysql);
    if (result == NULL)
        return mysql_errno(mysql) == 0 ? g_new0(char *, 1) : NULL;
    MYSQL_ROW row = mysql_fetch_row(result);
    GStrv values = g_new0(char *, mysql_num_fields(result) + 1);
    for (unsigned i = 0; row != NULL && i < mysql_num_fields(result); i++)
        values[i] = g_strdup(row[i] != NULL ? row[i] : "");
    mysql_free_result(result);
    return values;
}
