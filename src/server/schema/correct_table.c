/* SHOW CREATE TABLE passes defaults and members through a three-byte character set, which turns an emoji into '?',
 * and it rounds a FLOAT's default to six digits. The true values are read from the table, or from a copy. */
#include "corrections.h"
#include "myhaul/base/bytes.h"
#include "myhaul/server/locks.h"
#include "myhaul/sql/quote.h"

#define PROBE_TABLE "myhaul_probe"
#define PROBE_LOCK_WAIT 2
#define FIRST_WITH_TYPE_OF 100300
/* From this version on, MySQL logs nothing of a temporary table in the row format, not even its end. */
#define FIRST_WITH_UNLOGGED_DROP 50725

typedef struct {
    MhInspector *side;
    MhObject *table;
    GString *out;
    const char *copied_up_to;
    GHashTable *defaults; /* MhColumnDef to GString, for those that the server tells; NULL until it is asked */
    const MhTableDef *definition;
} Correction;

static void
replace(Correction *self, MhSpan span, const char *literal)
{
    g_string_append_len(self->out, self->copied_up_to, span.start - self->copied_up_to);
    g_string_append(self->out, literal);
    self->copied_up_to = span.end;
}

static void
correct_bytes(Correction *self, MhSpan span, MhValue value)
{
    g_autoptr(GString) shown = mh_span_literal_value(span);
    if (shown == NULL || (shown->len == value.length && memcmp(shown->str, value.data, value.length) == 0 &&
                          g_utf8_validate_len(shown->str, shown->len, NULL)))
        return;
    g_autoptr(GString) literal = g_string_new(NULL);
    mh_sql_append_hex(literal, NULL, value.data, value.length);
    replace(self, span, literal->str);
}

static gboolean
is_binary(const MhColumnDef *column)
{
    return g_str_has_suffix(column->type, "binary") ||
           (column->members->len > 0 && g_strcmp0(column->charset, "binary") == 0);
}

static gboolean
may_be_garbled(const MhColumnDef *column, MhSpan literal)
{
    static const char *const faithful[] = { "utf8mb3", "utf8", "latin1", NULL };
    /* Several of their codes share one Unicode character. */
    static const char *const ambiguous[] = { "cp932", "sjis", "ujis", "eucjpms", "big5", "armscii8", NULL };
    gsize length = literal.start != NULL ? (gsize)(literal.end - literal.start) : 0;
    if (length == 0 || *literal.start != '\'')
        return FALSE;
    if (memchr(literal.start, '?', length) != NULL)
        return is_binary(column) || mh_name_index(faithful, column->charset) < 0;
    return !mh_is_ascii(literal.start, length) && (is_binary(column) || mh_name_index(ambiguous, column->charset) >= 0);
}

static gboolean
members_need_repair(const MhColumnDef *column)
{
    for (guint i = 0; i < column->members->len; i++)
        if (may_be_garbled(column, g_array_index(column->members, MhSpan, i)))
            return TRUE;
    return FALSE;
}

static gboolean
is_plain_float(const MhColumnDef *column)
{
    return strcmp(column->type, "float") == 0 && !column->has_scale && column->default_literal.start != NULL;
}

static double
shown_number(MhSpan literal)
{
    return g_ascii_strtod(literal.start + (*literal.start == '\''), NULL);
}

static gboolean
default_needs_correction(const MhColumnDef *column)
{
    if (is_plain_float(column))
        return shown_number(column->default_literal) != 0;
    return (g_str_has_suffix(column->type, "char") || is_binary(column) || column->members->len > 0) &&
           may_be_garbled(column, column->default_literal);
}

static gboolean
open_side(MhInspector *self, GError **error)
{
    if (self->conn != NULL)
        return TRUE;
    self->conn = mh_conn_open(self->server, MH_SESSION_READ, error);
    if (self->conn == NULL || !mh_conn_set_lock_wait(self->conn, PROBE_LOCK_WAIT, error))
        return FALSE;
    /* A temporary table must not reach the binlog, where on a replica it would be an errant transaction. */
    self->may_write =
        !mh_server_variable_is_on(self->server, "log_bin") || mh_conn_run(self->conn, NULL, "SET sql_log_bin = 0") ||
        (g_strcmp0(mh_server_variable(self->server, "binlog_format"), "ROW") == 0 &&
         !mh_server_is_mariadb(self->server) && mh_server_version_number(self->server) >= FIRST_WITH_UNLOGGED_DROP);
    return TRUE;
}

static guint64
member_number(const MhColumnDef *column, guint position)
{
    return strcmp(column->type, "set") == 0 ? (guint64)1 << position : position + 1;
}

/* The copy has a key, since the server may demand one. */
static MhResult *
read_members_from_copy(const Correction *self, const MhColumnDef *column, GError **error)
{
    MhConn *conn = self->side->conn;
    if (!self->side->may_write) {
        g_set_error(error, MH_SERVER_ERROR, MH_ER_PRIVILEGE_NEEDED, "the account may not set sql_log_bin");
        return NULL;
    }
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < column->members->len; i++)
        mh_sql_append(rows, "%s(%U, %U)", i > 0 ? "," : "", (guint64)i, member_number(column, i));
    if (!mh_conn_use(conn, self->table->database, error))
        return NULL;
    if (!mh_conn_run(conn, error,
                     "CREATE TEMPORARY TABLE " PROBE_TABLE
                     " (id INT PRIMARY KEY DEFAULT 0) SELECT %N AS m FROM %O LIMIT 0",
                     column->name, self->table))
        return NULL;
    g_autoptr(MhResult) members = NULL;
    if (mh_conn_run(conn, error, "INSERT INTO " PROBE_TABLE " (id, m) VALUES %s", rows->str))
        members = mh_conn_query(conn, error, "SELECT m FROM " PROBE_TABLE " ORDER BY id");
    gboolean is_dropped = mh_conn_run(conn, members != NULL ? error : NULL, "DROP TEMPORARY TABLE " PROBE_TABLE);
    return is_dropped ? g_steal_pointer(&members) : NULL;
}

static gboolean
correct_members_from_copy(Correction *self, const MhColumnDef *column, GError **error)
{
    g_autoptr(MhResult) members = read_members_from_copy(self, column, error);
    for (guint i = 0; members != NULL && i < column->members->len && mh_result_next(members); i++) {
        MhSpan shown = g_array_index(column->members, MhSpan, i);
        if (may_be_garbled(column, shown))
            correct_bytes(self, shown, mh_result_value(members, 0));
    }
    return members != NULL;
}

/* A variable of the column's type needs no privilege beyond SELECT. */
static gboolean
correct_members_from_variable(Correction *self, const MhColumnDef *column, GError **error)
{
    MhConn *conn = self->side->conn;
    for (guint i = 0; i < column->members->len; i++) {
        MhSpan shown = g_array_index(column->members, MhSpan, i);
        if (!may_be_garbled(column, shown))
            continue;
        if (!mh_conn_run(conn, error, "BEGIN NOT ATOMIC DECLARE v TYPE OF %O.%N DEFAULT %U; SET @m = CONCAT(v); END",
                         self->table, column->name, member_number(column, i)))
            return FALSE;
        g_autoptr(MhResult) member = mh_conn_query(conn, error, "SELECT @m");
        if (member == NULL)
            return FALSE;
        mh_result_next(member);
        correct_bytes(self, shown, mh_result_value(member, 0));
    }
    return TRUE;
}

/* Asks for the defaults that may be inexact, and are not known yet. `format` takes their expressions and the table, and
 * with `names_them` their names between these. */
static gboolean
ask_defaults(const Correction *self, const char *format, gboolean names_them, GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    MH_FOREACH (MhColumnDef, column, self->definition->columns) {
        if (!default_needs_correction(column) || g_hash_table_contains(self->defaults, column))
            continue;
        const char *comma = asked->len > 0 ? ", " : "";
        mh_sql_append(values, "%sDEFAULT(t.%N)%s", comma, column->name, is_plain_float(column) ? " + 0e0" : "");
        mh_sql_append(names, "%s%N", comma, column->name);
        g_ptr_array_add(asked, column);
    }
    if (asked->len == 0)
        return TRUE;
    MhConn *conn = self->side->conn;
    g_autoptr(MhResult) row = names_them ? mh_conn_query(conn, error, format, values->str, names->str, self->table)
                                         : mh_conn_query(conn, error, format, values->str, self->table);
    gboolean has_row = row != NULL && mh_result_next(row);
    for (guint i = 0; has_row && i < asked->len; i++) {
        MhValue value = mh_result_value(row, i);
        if (value.data != NULL)
            g_hash_table_insert(self->defaults, asked->pdata[i], g_string_new_len(value.data, (gssize)value.length));
    }
    return row != NULL;
}

/* The first way yields NULL for a NOT NULL column of an empty table. All but MySQL 5.7 answer to the second. */
static gboolean
learn_defaults(Correction *self, GError **error)
{
    if (self->defaults != NULL)
        return TRUE;
    self->defaults = g_hash_table_new_full(NULL, NULL, NULL, mh_string_free);
    if (!ask_defaults(self, "SELECT %s FROM (SELECT 1) AS one LEFT JOIN %O AS t ON TRUE LIMIT 1", FALSE, error))
        return FALSE;
    if (!mh_server_is_mariadb(self->side->server))
        return ask_defaults(self, "SELECT %s, COUNT(*) FROM %O AS t", FALSE, error);
    return ask_defaults(self, "SELECT %s FROM (SELECT 1) AS one LEFT JOIN (SELECT %s FROM %O LIMIT 0) AS t ON TRUE",
                        TRUE, error);
}

static void
note_flaw(const Correction *self, const char *part, const MhColumnDef *column, const char *reason)
{
    if (self->table->definition_flaw == NULL)
        self->table->definition_flaw = g_strdup_printf(
            "the server may have printed the %s of column %s inexactly, and %s", part, column->name, reason);
}

static gboolean
correct_default(Correction *self, const MhColumnDef *column, GError **error)
{
    if (!learn_defaults(self, error))
        return FALSE;
    gboolean is_float = is_plain_float(column);
    double shown = is_float ? shown_number(column->default_literal) : 0;
    const GString *exact = g_hash_table_lookup(self->defaults, column);
    g_autoptr(GString) found = NULL;
    if (exact == NULL && !(is_float ? mh_search_float_default : mh_search_text_default)(self->side->conn, self->table,
                                                                                        column->name, &found, error))
        return FALSE;
    if (found != NULL)
        exact = shown < 0 ? g_string_prepend_c(found, '-') : found;

    if (exact == NULL)
        note_flaw(self, "default", column, "does not tell its value");
    else if (!is_float)
        correct_bytes(self, column->default_literal, (MhValue){ exact->str, exact->len });
    else if ((float)shown != g_ascii_strtod(exact->str, NULL))
        replace(self, column->default_literal, exact->str);
    return TRUE;
}

static gboolean
correct_column(Correction *self, const MhColumnDef *column, GError **error)
{
    gboolean for_members = members_need_repair(column);
    gboolean for_default = default_needs_correction(column);
    if (!for_members && !for_default)
        return TRUE;

    MH_LOCK_SCOPE(&self->side->lock);
    g_autoptr(GError) failure = NULL;
    if (!open_side(self->side, error))
        return FALSE;
    const MhServer *server = self->side->server;
    gboolean has_type_of = mh_server_is_mariadb(server) && mh_server_version_number(server) >= FIRST_WITH_TYPE_OF;
    if (for_members)
        (has_type_of ? correct_members_from_variable : correct_members_from_copy)(self, column, &failure);
    if (for_default && failure == NULL)
        correct_default(self, column, &failure);
    if (failure == NULL || !mh_error_is_refusal(failure))
        return mh_propagate(&failure, error);
    gboolean needs_binlog_off = for_members && !has_type_of && !self->side->may_write;
    const char *needed =
        needs_binlog_off ? "SESSION_VARIABLES_ADMIN (SUPER on older servers)" : "CREATE TEMPORARY TABLES";
    g_autofree char *reason =
        g_strdup_printf("refused the means to tell (%s). See that the account has %s", failure->message, needed);
    note_flaw(self, for_members ? "members" : "default", column, reason);
    return TRUE;
}

GString *
mh_correct_table(MhInspector *side, MhObject *table, const MhTableDef *definition, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    Correction self = {
        .side = side, .table = table, .definition = definition, .out = out, .copied_up_to = definition->head.start
    };
    gboolean is_done = TRUE;
    for (guint i = 0; is_done && i < definition->columns->len; i++)
        is_done = correct_column(&self, definition->columns->pdata[i], error);
    g_clear_pointer(&self.defaults, g_hash_table_unref);
    if (!is_done)
        return NULL;
    replace(&self, (MhSpan){ definition->tail.end, definition->tail.end }, "");
    return g_steal_pointer(&out);
}
