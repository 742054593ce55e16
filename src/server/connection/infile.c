/* LOAD DATA LOCAL. The library's own handler would send the server any file that it asks for; ours opens none. */
#include "internal.h"

#define INFILE_NAME "myhaul-chunk"
#define CLIENT_UNKNOWN_ERROR 2000

static int
infile_open(void **state, const char *name, void *data)
{
    const MhConn *conn = data;
    *state = data;
    return conn == NULL || conn->infile == NULL || strcmp(name, INFILE_NAME) != 0;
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
    return CLIENT_UNKNOWN_ERROR;
}

void
mh_client_guard_infile(MYSQL *mysql, MhConn *conn)
{
    mysql_set_local_infile_handler(mysql, infile_open, infile_read, infile_close, infile_explain, conn);
}

/* The count in the server's reply has only 16 bits; that in its message is whole. */
static void
recount_warnings(MhConn *conn)
{
    const char *summary = mysql_info(conn->mysql);
    const char *last_number = summary != NULL ? strrchr(summary, ' ') : NULL;
    if (conn->warning_count >= G_MAXUINT16 && last_number != NULL)
        conn->warning_count = MAX(conn->warning_count, g_ascii_strtoull(last_number, NULL, 10));
}

gboolean
mh_conn_load_data(MhConn *self, const char *clauses, MhSource *source, GError **error)
{
    g_autoptr(GError) failure = NULL;
    self->infile = source;
    gboolean loaded = mh_conn_run(self, &failure, "LOAD DATA LOCAL INFILE '" INFILE_NAME "' %s", clauses);
    gboolean all_sent = self->infile == NULL;
    self->infile = NULL;

    if (self->infile_error != NULL || !loaded) {
        GError **cause = self->infile_error != NULL ? &self->infile_error : &failure;
        g_propagate_error(error, g_steal_pointer(cause));
        return FALSE;
    }
    recount_warnings(self);
    return all_sent || mh_fail(error, MH_ERROR_FAILED, "the server did not take the rows of LOAD DATA");
}
