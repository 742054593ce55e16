/* Sends a chunk as multi-row INSERTs. */
#include "loader.h"

/* Nearby, larger statements are no faster. Over a slow link each is to keep the server busy for ten round trips, within
 * limits, since it is parsed whole in memory. */
#define SMALLEST_STATEMENT ((gsize)256 * 1024)
#define LARGEST_STATEMENT ((gsize)4 * 1024 * 1024)
#define MOST_VALUES 300000
#define BYTES_PER_MICROSECOND_OF_DELAY 100
/* Quotes, an introducer or the digits of a double. */
#define VALUE_OVERHEAD 48
#define LONGEST_INLINE_VALUE 128

typedef struct {
    const MhTableLoad *table;
    MhConn *conn;
    MhReceipt *receipt;
    MhColumn *columns; /* as they are to be written */
    guint count;
    gsize packet;
    gsize full; /* the size at which a statement is sent */
    GString *statement;
    gsize head_length;
    GString *tail;
    guint64 rows; /* in the statement */
} Inserter;

/* An introducer is needed only for a conversion, and some draw a warning for each value. */
static MhColumn *
columns_to_write(const MhTableLoad *table)
{
    const GPtrArray *source = table->table->columns;
    MhColumn *columns = g_new0(MhColumn, source->len + 1);
    for (guint i = 0; i < source->len; i++) {
        MhColumn *column = memcpy(&columns[i], source->pdata[i], sizeof *column);
        if (column->encoding == MH_ENCODING_TEXT && !table->converted[i] && !mh_charset_is_utf8(column->charset) &&
            strcmp(column->charset, "latin1") != 0 && strcmp(column->charset, "ascii") != 0)
            column->encoding = MH_ENCODING_BINARY;
    }
    return columns;
}

static gboolean
flush(Inserter *self, GError **error)
{
    if (self->statement->len == self->head_length)
        return TRUE;
    if (!mh_conn_run_text(self->conn, g_string_append(self->statement, self->tail->str), error))
        return FALSE;
    guint64 expected = self->receipt->rows + self->rows;
    mh_receipt_add(self->receipt, self->conn);
    /* The server counts a row that replaces another twice, and one that yields not at all. */
    if (mh_table_duplicate_policy(self->table) != MH_DUPLICATES_FAIL)
        self->receipt->rows = expected;
    self->rows = 0;
    g_string_truncate(self->statement, self->head_length);
    return TRUE;
}

/* Puts a value together on the server, from pieces that each fit a packet. */
static gboolean
send_to_variable(Inserter *self, guint position, MhValue value, GError **error)
{
    gsize piece_size = self->packet / 4;
    for (gsize sent = 0; sent < value.length; sent += piece_size) {
        g_autoptr(GString) statement = g_string_new(NULL);
        mh_sql_append(statement, sent == 0 ? "SET @v%U = CONCAT(" : "SET @v%U = CONCAT(@v%U, ", (guint64)position,
                      (guint64)position);
        mh_sql_append_hex(statement, NULL, value.data + sent, MIN(piece_size, value.length - sent));
        if (!mh_conn_run_text(self->conn, g_string_append_c(statement, ')'), error))
            return FALSE;
        self->receipt->warnings += mh_conn_take_warnings(self->conn, self->receipt->first_warnings);
    }
    return TRUE;
}

static gboolean
add_row(Inserter *self, const MhValue *row, GError **error)
{
    gsize size = 0;
    for (guint i = 0; i < self->count; i++)
        size += 2 * row[i].length + VALUE_OVERHEAD;
    gboolean is_oversized = self->head_length + size >= self->packet;
    gboolean is_full =
        self->statement->len + size >= MIN(self->full, self->packet) || self->rows * self->count >= MOST_VALUES;
    if (is_full && !flush(self, error))
        return FALSE;

    g_string_append(self->statement, self->statement->len > self->head_length ? ",(" : "(");
    for (guint i = 0; i < self->count; i++) {
        if (i > 0)
            g_string_append_c(self->statement, ',');
        if (!is_oversized || row[i].length <= LONGEST_INLINE_VALUE)
            mh_append_sql_value(self->statement, &self->columns[i], row[i]);
        else if (send_to_variable(self, i, row[i], error))
            mh_append_from_variable(self->statement, self->table, i);
        else
            return FALSE;
    }
    g_string_append_c(self->statement, ')');
    self->rows++;
    return !is_oversized || flush(self, error);
}

gboolean
mh_send_by_insert(const MhTableLoad *table, MhConn *conn, MhRowDecoder *rows, MhReceipt *receipt, GError **error)
{
    const MhLoader *loader = table->loader;
    g_autofree MhColumn *columns = columns_to_write(table);
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_append_insert_head(statement, table->table);
    g_autoptr(GString) tail = g_string_new(NULL);
    if (mh_table_duplicate_policy(table) == MH_DUPLICATES_REPLACE)
        g_string_replace(statement, "INSERT", "REPLACE", 1);
    /* IGNORE would also pass over rows that fail for any other reason. */
    if (mh_table_duplicate_policy(table) == MH_DUPLICATES_IGNORE)
        mh_sql_append(tail, " ON DUPLICATE KEY UPDATE %N = %N", columns[0].name, columns[0].name);
    guint64 worthwhile = mh_conn_round_trip(conn) * BYTES_PER_MICROSECOND_OF_DELAY;
    Inserter self = { .table = table,
                      .conn = conn,
                      .receipt = receipt,
                      .columns = columns,
                      .count = table->table->columns->len,
                      .packet = MAX(mh_server_variable_number(loader->server, "max_allowed_packet"), 1024),
                      .full = CLAMP(worthwhile, SMALLEST_STATEMENT, LARGEST_STATEMENT),
                      .statement = statement,
                      .head_length = statement->len,
                      .tail = tail };

    for (const MhValue *row = NULL; mh_row_decoder_next(rows, &row, error);) {
        if (row == NULL)
            return flush(&self, error);
        if (!add_row(&self, row, error))
            return FALSE;
    }
    return FALSE;
}
