/* Feeds LOAD DATA LOCAL. The library's own handler would send the server any file that it asks for; ours opens none. */
#include "internal.h"

static int
infile_open(void **state, const char *name, void *data)
{
    const MhConn *conn = data;
    *state = data;
    return conn == NULL || conn->infile == NULL || strcmp(name, MH_INFILE_NAME) != 0;
}

static int
infile_read(void *state, char *buffer, unsigned size)
{
    MhConn *conn = state;
    mh_conn_tick(conn);
    gssize length = conn->infile->read(conn->infile, buffer, size, &conn->infile_error);
    mh_conn_tick(conn);
    if (length <= 0)
        conn->infile = NULL;
    return (int)length;
}

static void
infile_close(G_GNUC_UNUSED void *state)
{
}

static int
infile_explain(G_GNUC_UNUSED void *state, char *message, unsigned size)
{
    g_strlcpy(message, "the server asked for a file that myhaul did not offer", size);
    return MH_CR_UNKNOWN;
}

void
mh_client_guard_infile(MYSQL *mysql, MhConn *conn)
{
    mysql_set_local_infile_handler(mysql, infile_open, infile_read, infile_close, infile_explain, conn);
}
