/* Streams rows over the binary protocol, which delivers FLOAT exactly and spares the server all printing. */
#include "myhaul/server/rows/row_cursor.h"

#include <sys/mman.h>
#include <unistd.h>

#include "myhaul/base/large_rows.h"
#include "myhaul/model/history.h"
#include "myhaul/sql/quote.h"
#include "read_ahead.h"
#include "row_packet.h"
#include "server/connection/internal.h"

#define FULL_PACKET 0xffffff
#define LAST_32_BIT_TIME "FROM_UNIXTIME(2147483647.999999)"

struct MhRowCursor {
    MhConn *conn;
    MYSQL_STMT *statement;
    MhRowPacket *packet;
    gboolean pending; /* the server has more to send */
    gsize row_size;   /* of the packet at hand */
};

static gboolean
fail(MhRowCursor *self, GError **error)
{
    self->pending = FALSE;
    /* Connector/C keeps an error that arrives among the rows with the connection. */
    if (mysql_stmt_errno(self->statement) == 0)
        return mh_conn_fail_as_library(self->conn, error);
    return mh_conn_fail(self->conn, mysql_stmt_errno(self->statement), mysql_stmt_error(self->statement), error);
}

static gboolean
describe_fields(const MhRowCursor *self, const GPtrArray *columns, GError **error)
{
    MYSQL_RES *metadata = mysql_stmt_result_metadata(self->statement);
    if (metadata == NULL || mysql_num_fields(metadata) != MAX(columns->len, 1)) {
        g_clear_pointer(&metadata, mysql_free_result);
        return mh_fail(error, MH_ERROR_FAILED, "the server sent other columns than were asked for");
    }
    const MhColumn *misfit = NULL;
    for (guint i = 0; i < mysql_num_fields(metadata); i++) {
        const MhColumn *column = i < columns->len ? columns->pdata[i] : NULL;
        if (!mh_row_packet_describe(self->packet, i, mysql_fetch_field_direct(metadata, i), column))
            misfit = column;
    }
    mysql_free_result(metadata);
    return misfit == NULL ||
           mh_fail(error, MH_ERROR_FAILED, "column %s no longer has the type %s", misfit->name, misfit->type);
}

/* In the session's time zone, and also on a server whose TIMESTAMP does not reach so far. */
static const char *
current_row_end_sql(guint end_year)
{
    return end_year == MH_END_YEAR_32_BITS ? LAST_32_BIT_TIME : LAST_32_BIT_TIME " + INTERVAL 2147483648 SECOND";
}

/* Gives current rows the row_end that they had on the dumped server, and a version that really ends then a NULL. */
static void
append_row_end(GString *out, const MhServer *server, const MhColumn *column)
{
    const char *ours = current_row_end_sql(mh_server_end_year(server));
    const char *dumped = current_row_end_sql(column->end_year);
    mh_sql_append(out,
                  "CAST(CASE CAST(%N AS DATETIME(6)) WHEN %s THEN %s WHEN %s THEN NULL ELSE %N END AS DATETIME(6))",
                  column->name, ours, dumped, dumped, column->name);
}

static void
append_value_expression(GString *out, const MhServer *server, const MhColumn *column)
{
    if (column->expression != NULL)
        g_string_append(out, column->expression);
    else if (column->end_year != 0 && column->end_year != mh_server_end_year(server))
        append_row_end(out, server, column);
    else if (column->encoding == MH_ENCODING_ORDINAL)
        mh_sql_append(out, "CAST(%N AS UNSIGNED)", column->name);
    else if (strcmp(column->type, "vector") == 0) /* Connector/C does not know its type code */
        mh_sql_append(out, "CAST(%N AS BINARY)", column->name);
    else if (column->encoding == MH_ENCODING_FLOAT && mh_server_is_mariadb(server)) /* it sends -0 as 0 */
        mh_sql_append(out, "IF(%N = 0 AND ATAN2(%N, -1) < 0, -1e-60, %N)", column->name, column->name, column->name);
    else
        mh_sql_append_name(out, column->name);
}

static GString *
build_select(const MhServer *server, const GPtrArray *columns, const MhRange *range, MhReadOrder order)
{
    GString *sql = g_string_new(columns->len > 0 ? "SELECT " : "SELECT 1");
    for (guint i = 0; i < columns->len; i++)
        append_value_expression(i > 0 ? g_string_append_c(sql, ',') : sql, server, columns->pdata[i]);
    mh_sql_append_range(sql, range);
    if (order.ordered)
        mh_sql_append_key_order(sql, range->table, order.reversed);
    if (order.limit > 0)
        mh_sql_append(sql, " LIMIT %U", order.limit);
    if (order.skipped > 0)
        mh_sql_append(sql, " OFFSET %U", order.skipped);
    return sql;
}

MhRowCursor *
mh_row_cursor_open(MhConn *conn, const GPtrArray *columns, const MhRange *range, MhReadOrder order, GError **error)
{
    /* A condition may name other tables, as a user would who has chosen this database. */
    if ((range->table->where != NULL || range->table->is_masked) && !mh_conn_use(conn, range->table->database, error))
        return NULL;
    g_autoptr(MhRowCursor) self = g_new0(MhRowCursor, 1);
    self->conn = conn;
    self->packet = mh_row_packet_new(MAX(columns->len, 1));
    self->statement = mysql_stmt_init(conn->mysql);
    if (self->statement == NULL) {
        mh_conn_fail_as_library(conn, error);
        return NULL;
    }

    g_autoptr(GString) sql = build_select(conn->server, columns, range, order);
    mh_conn_tick(conn);
    self->pending =
        mysql_stmt_prepare(self->statement, sql->str, sql->len) == 0 && mysql_stmt_execute(self->statement) == 0;
    mh_conn_tick(conn);
    gboolean is_open = self->pending ? describe_fields(self, columns, error) : fail(self, error);
    return is_open ? g_steal_pointer(&self) : NULL;
}

/* No client library ever shrinks a connection's buffer, so each connection would keep the memory of its largest row.
 * The pages that lie wholly within the row hold nothing else, and come back as zeros when they are next used. */
static void
discard_large_row(MhRowCursor *self)
{
    if (G_UNLIKELY(self->row_size > MH_LARGE_ROW)) {
        gsize page = (gsize)sysconf(_SC_PAGESIZE);
        guint8 *row = self->conn->mysql->net.read_pos;
        gsize lead = page - (guintptr)row % page;
        madvise(row + lead, (self->row_size - lead) / page * page, MADV_DONTNEED);
    }
    self->row_size = 0;
}

static gboolean
parse_row(MhRowCursor *self, const guint8 *packet, const guint8 *limit, const MhValue **row, GError **error)
{
    *row = mh_row_packet_read(self->packet, packet, limit, &self->row_size);
    return *row != NULL || mh_fail(error, MH_ERROR_FAILED, "the server sent a row that does not match its columns");
}

/* With no results bound, a fetch only reads the row's packet into the connection's buffer. */
static gboolean
fetch_row(MhRowCursor *self, const MhValue **row, GError **error)
{
    *row = NULL;
    mh_conn_tick(self->conn);
    int status = mysql_stmt_fetch(self->statement);
    mh_conn_tick(self->conn);

    if (G_UNLIKELY(status == MYSQL_NO_DATA)) {
        self->pending = FALSE;
        self->conn->warning_count = mysql_warning_count(self->conn->mysql);
        return TRUE;
    }
    if (G_UNLIKELY(status != 0))
        return fail(self, error);
    const NET *net = &self->conn->mysql->net;
    if (!parse_row(self, net->read_pos, net->buff_end, row, error))
        return FALSE;
    /* Connector/C then misreads the length of the next packet. */
    if (G_UNLIKELY(net->compress != 0 && self->row_size % FULL_PACKET == 0))
        return mh_fail(
            error, MH_ERROR_FAILED,
            "a row fills its packets exactly, after which compressed traffic cannot be read safely. Leave out "
            "--compress-protocol");
    return TRUE;
}

gboolean
mh_row_cursor_next(MhRowCursor *self, const MhValue **row, GError **error)
{
    discard_large_row(self);
    gsize length = 0;
    const guint8 *packet = self->pending ? mh_take_row_read_ahead(self->conn->mysql, &length) : NULL;
    return packet != NULL ? parse_row(self, packet, packet + length, row, error) : fetch_row(self, row, error);
}

gsize
mh_row_cursor_row_size(const MhRowCursor *self)
{
    return self->row_size;
}

void
mh_row_cursor_free(MhRowCursor *self)
{
    if (self->pending)
        mh_conn_interrupt(self->conn);
    g_clear_pointer(&self->statement, mysql_stmt_close);
    mh_row_packet_free(self->packet);
    g_free(self);
}
