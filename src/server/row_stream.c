/* Streams rows over the binary protocol, which delivers FLOAT exactly and spares the server all printing. */
#include "internal.h"
#include "myhaul/bytes.h"

#define FIRST_CAPACITY 256

/* The libraries disagree on the type of a flag, but not on its size. */
typedef char Flag;
G_STATIC_ASSERT(sizeof(Flag) == sizeof(*((MYSQL_BIND *)NULL)->is_null));

typedef struct {
    enum enum_field_types type; /* MYSQL_TYPE_BLOB for all that arrives as bytes */
    gboolean is_unsigned;
    gboolean is_single; /* a FLOAT, however it is sent */
    guint decimals;
    Flag is_null;
    Flag truncated;
    unsigned long length;
    union {
        gint8 tiny;
        gint16 small;
        gint32 medium;
        gint64 big;
        float single;
        double twice;
        MYSQL_TIME time;
    } fixed;
    char *text; /* the bytes as they came, or our printing of `fixed` */
    guint64 bits;
} Slot;

struct MhRowStream {
    MhConn *conn;
    MYSQL_STMT *statement;
    guint count;
    Slot *slots;
    MYSQL_BIND *binds;
    MhValue *row;
    gboolean pending; /* the server has more to send */
};

static gboolean
fail(MhRowStream *self, GError **error)
{
    self->pending = FALSE;
    /* Connector/C keeps an error that arrives among the rows with the connection. */
    if (mysql_stmt_errno(self->statement) == 0)
        return mh_conn_fail(self->conn, mysql_errno(self->conn->mysql), mysql_error(self->conn->mysql), error);
    return mh_conn_fail(self->conn, mysql_stmt_errno(self->statement), mysql_stmt_error(self->statement), error);
}

static enum enum_field_types
slot_type(enum enum_field_types type)
{
    switch (type) {
    case MYSQL_TYPE_INT24:
        return MYSQL_TYPE_LONG;
    case MYSQL_TYPE_TIMESTAMP:
        return MYSQL_TYPE_DATETIME;
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_DATETIME:
        return type;
    default:
        return MYSQL_TYPE_BLOB;
    }
}

static gboolean
type_fits(MhEncoding encoding, enum enum_field_types sent)
{
    switch (slot_type(sent)) {
    case MYSQL_TYPE_FLOAT:
        return encoding == MH_ENCODING_FLOAT;
    case MYSQL_TYPE_DOUBLE:
        return encoding == MH_ENCODING_DOUBLE || encoding == MH_ENCODING_FLOAT;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_DATETIME:
        return encoding == MH_ENCODING_TEMPORAL;
    case MYSQL_TYPE_BLOB:
        return sent == MYSQL_TYPE_NEWDECIMAL ? encoding == MH_ENCODING_NUMBER : encoding >= MH_ENCODING_TEXT;
    default:
        return encoding == MH_ENCODING_NUMBER || encoding == MH_ENCODING_ORDINAL;
    }
}

static void
bind_slot(Slot *slot, MYSQL_BIND *bind, const MYSQL_FIELD *field)
{
    slot->type = slot_type(field->type);
    slot->is_unsigned = (field->flags & UNSIGNED_FLAG) != 0;
    slot->decimals = MIN(field->decimals, 6);
    slot->text = g_malloc(FIRST_CAPACITY);

    bind->buffer_type = slot->type == MYSQL_TYPE_YEAR ? MYSQL_TYPE_SHORT : slot->type;
    bind->is_unsigned = slot->is_unsigned ? 1 : 0;
    bind->buffer = slot->type == MYSQL_TYPE_BLOB ? (void *)slot->text : (void *)&slot->fixed;
    bind->buffer_length = slot->type == MYSQL_TYPE_BLOB ? FIRST_CAPACITY : sizeof slot->fixed;
    bind->length = &slot->length;
    bind->is_null = (void *)&slot->is_null;
    bind->error = (void *)&slot->truncated;
}

static gboolean
bind_results(MhRowStream *self, const GPtrArray *columns, GError **error)
{
    MYSQL_RES *metadata = mysql_stmt_result_metadata(self->statement);
    if (metadata == NULL || mysql_num_fields(metadata) != self->count) {
        g_clear_pointer(&metadata, mysql_free_result);
        return mh_fail(error, MH_ERROR_FAILED, "the server sent other columns than were asked for");
    }
    const MhColumn *misfit = NULL;
    for (guint i = 0; i < self->count; i++) {
        const MYSQL_FIELD *field = mysql_fetch_field_direct(metadata, i);
        bind_slot(&self->slots[i], &self->binds[i], field);
        const MhColumn *column = i < columns->len ? columns->pdata[i] : NULL;
        self->slots[i].is_single = column != NULL && column->encoding == MH_ENCODING_FLOAT;
        if (column != NULL && !type_fits(column->encoding, field->type))
            misfit = column;
    }
    mysql_free_result(metadata);
    if (misfit != NULL)
        return mh_fail(error, MH_ERROR_FAILED, "column %s no longer has the type %s", misfit->name, misfit->type);
    return mysql_stmt_bind_result(self->statement, self->binds) == 0 || fail(self, error);
}

static void
append_value_expression(GString *out, const MhServer *server, const MhColumn *column)
{
    if (column->expression != NULL)
        g_string_append(out, column->expression);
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

MhRowStream *
mh_conn_read(MhConn *conn, const GPtrArray *columns, const MhRange *range, MhReadOrder order, GError **error)
{
    /* A condition may name other tables, as a user would who has chosen this database. */
    if ((range->table->where != NULL || range->table->is_masked) && !mh_conn_use(conn, range->table->database, error))
        return NULL;
    g_autoptr(MhRowStream) self = g_new0(MhRowStream, 1);
    self->conn = conn;
    self->count = MAX(columns->len, 1);
    self->slots = g_new0(Slot, self->count);
    self->binds = g_new0(MYSQL_BIND, self->count);
    self->row = g_new0(MhValue, self->count);
    self->statement = mysql_stmt_init(conn->mysql);
    if (self->statement == NULL) {
        mh_conn_fail(conn, mysql_errno(conn->mysql), mysql_error(conn->mysql), error);
        return NULL;
    }

    g_autoptr(GString) sql = build_select(conn->server, columns, range, order);
    mh_conn_tick(conn);
    self->pending =
        mysql_stmt_prepare(self->statement, sql->str, sql->len) == 0 && mysql_stmt_execute(self->statement) == 0;
    mh_conn_tick(conn);
    if (!(self->pending ? bind_results(self, columns, error) : fail(self, error)))
        return NULL;
    return g_steal_pointer(&self);
}

static gboolean
fetch_long_values(MhRowStream *self, GError **error)
{
    for (guint i = 0; i < self->count; i++) {
        Slot *slot = &self->slots[i];
        MYSQL_BIND *bind = &self->binds[i];
        if (slot->is_null || !slot->truncated)
            continue;
        if (slot->type != MYSQL_TYPE_BLOB)
            return mh_fail(error, MH_ERROR_FAILED, "the client library cannot hold the value of column %u", i + 1);

        g_free(slot->text);
        bind->buffer_length = slot->length + slot->length / 4;
        bind->buffer = slot->text = g_try_malloc(bind->buffer_length);
        if (slot->text == NULL)
            return mh_fail(error, MH_ERROR_FAILED, "out of memory for a value of %lu bytes", slot->length);
        if (mysql_stmt_fetch_column(self->statement, bind, i, 0) != 0)
            return fail(self, error);
    }
    return mysql_stmt_bind_result(self->statement, self->binds) == 0 || fail(self, error);
}

static char *
write_integer(char *out, const Slot *slot, gint64 as_signed, guint64 as_unsigned)
{
    if (slot->is_unsigned || as_signed >= 0)
        return mh_decimal_write(out, as_unsigned);
    *out = '-';
    return mh_decimal_write(out + 1, 0 - (guint64)as_signed);
}

static inline char *
write_pair(char *out, guint number)
{
    out[0] = (char)('0' + number / 10 % 10);
    out[1] = (char)('0' + number % 10);
    return out + 2;
}

static inline char *
write_part(char *out, char separator, guint number)
{
    *out = separator;
    return write_pair(out + 1, number);
}

static char *
write_date(char *out, const MYSQL_TIME *time)
{
    out = write_pair(write_pair(out, time->year / 100), time->year % 100);
    return write_part(write_part(out, '-', time->month), '-', time->day);
}

static char *
write_clock(char *out, guint hours, const Slot *slot)
{
    const MYSQL_TIME *time = &slot->fixed.time;
    if (hours >= 100)
        out = mh_decimal_write(out, hours / 100);
    out = write_part(write_part(write_pair(out, hours % 100), ':', time->minute), ':', time->second);
    if (slot->decimals == 0)
        return out;
    guint micros = (guint)time->second_part;
    write_pair(write_pair(write_part(out, '.', micros / 10000), micros / 100 % 100), micros % 100);
    return out + 1 + slot->decimals;
}

static inline MhValue
slot_value(Slot *slot)
{
    char *out = slot->text;
    const MYSQL_TIME *time = &slot->fixed.time;
    switch (slot->type) {
    case MYSQL_TYPE_TINY:
        out = write_integer(out, slot, slot->fixed.tiny, (guint8)slot->fixed.tiny);
        break;
    case MYSQL_TYPE_SHORT:
        out = write_integer(out, slot, slot->fixed.small, (guint16)slot->fixed.small);
        break;
    case MYSQL_TYPE_LONG:
        out = write_integer(out, slot, slot->fixed.medium, (guint32)slot->fixed.medium);
        break;
    case MYSQL_TYPE_LONGLONG:
        out = write_integer(out, slot, slot->fixed.big, (guint64)slot->fixed.big);
        break;
    case MYSQL_TYPE_YEAR: /* a lone 0 would load as 2000 */
        out = write_pair(write_pair(out, (guint)slot->fixed.small / 100), (guint)slot->fixed.small % 100);
        break;
    case MYSQL_TYPE_FLOAT:
        return mh_value_of_double(slot->fixed.single, &slot->bits);
    case MYSQL_TYPE_DOUBLE:
        return mh_value_of_double(slot->is_single ? (float)slot->fixed.twice : slot->fixed.twice, &slot->bits);
    case MYSQL_TYPE_DATE:
        out = write_date(out, time);
        break;
    case MYSQL_TYPE_DATETIME:
        out = write_date(out, time);
        *out = ' ';
        out = write_clock(out + 1, time->hour, slot);
        break;
    case MYSQL_TYPE_TIME:
        *out = '-';
        out = write_clock(out + (time->neg != 0), time->day * 24 + time->hour, slot);
        break;
    default:
        out += slot->length;
    }
    return (MhValue){ slot->text, (gsize)(out - slot->text) };
}

gboolean
mh_row_stream_next(MhRowStream *self, const MhValue **row, GError **error)
{
    *row = NULL;
    mh_conn_tick(self->conn);
    int status = mysql_stmt_fetch(self->statement);
    mh_conn_tick(self->conn);

    if (G_UNLIKELY(status != 0)) {
        if (status == MYSQL_NO_DATA) {
            self->pending = FALSE;
            self->conn->warning_count = mysql_warning_count(self->conn->mysql);
            return TRUE;
        }
        if (!(status == MYSQL_DATA_TRUNCATED ? fetch_long_values(self, error) : fail(self, error)))
            return FALSE;
    }
    for (guint i = 0; i < self->count; i++)
        self->row[i] = self->slots[i].is_null ? (MhValue){ NULL, 0 } : slot_value(&self->slots[i]);
    *row = self->row;
    return TRUE;
}

void
mh_row_stream_free(MhRowStream *self)
{
    if (self->pending)
        mh_conn_interrupt(self->conn);
    g_clear_pointer(&self->statement, mysql_stmt_close);
    for (guint i = 0; i < self->count; i++)
        g_free(self->slots[i].text);
    g_free(self->slots);
    g_free(self->binds);
    g_free(self->row);
    g_free(self);
}
