/* SHOW CREATE TABLE passes defaults and members through a three-byte character set, which turns an emoji into '?',
 * and it rounds a FLOAT's default to six digits. The true values are read from the table, or from a copy. */
#include "myhaul/bytes.h"
#include "repair.h"

#define PROBE_TABLE "myhaul_probe"
#define PROBE_LOCK_WAIT 2
#define FLOAT_DIGITS_SHOWN 6

typedef struct {
    MhInspector *inspector;
    MhObject *table;
    GString *out;
    const char *copied_up_to;
    GHashTable *defaults; /* MhColumnDef to GString, for those that the server tells; NULL until it is asked */
    const MhTableDef *definition;
} Repair;

static void
replace(Repair *repair, MhSpan span, const char *literal)
{
    g_string_append_len(repair->out, repair->copied_up_to, span.start - repair->copied_up_to);
    g_string_append(repair->out, literal);
    repair->copied_up_to = span.end;
}

static void
replace_bytes(Repair *repair, MhSpan span, MhValue value)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    mh_sql_append_hex(literal, NULL, value.data, value.length);
    replace(repair, span, literal->str);
}

static void
correct_bytes(Repair *repair, MhSpan span, MhValue value)
{
    g_autoptr(GString) shown = mh_span_literal_value(span);
    if (shown != NULL && (shown->len != value.length || memcmp(shown->str, value.data, value.length) != 0 ||
                          !g_utf8_validate_len(shown->str, shown->len, NULL)))
        replace_bytes(repair, span, value);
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
default_needs_repair(const MhColumnDef *column)
{
    if (is_plain_float(column))
        return shown_number(column->default_literal) != 0;
    return (g_str_has_suffix(column->type, "char") || is_binary(column) || column->members->len > 0) &&
           may_be_garbled(column, column->default_literal);
}

static gboolean
open_side(MhInspector *self, GError **error)
{
    if (self->side != NULL)
        return TRUE;
    self->side = mh_conn_open(self->server, MH_SESSION_READ, error);
    if (self->side == NULL || !mh_conn_run(self->side, error, "SET lock_wait_timeout = %U", (guint64)PROBE_LOCK_WAIT))
        return FALSE;
    /* A temporary table must not reach the binlog, where on a replica it would be an errant transaction. */
    self->may_write = !mh_server_variable_is_on(self->server, "log_bin") ||
                      mh_conn_run(self->side, NULL, "SET sql_log_bin = 0") ||
                      (g_strcmp0(mh_server_variable(self->server, "binlog_format"), "ROW") == 0 &&
                       mh_server_variable(self->server, "information_schema_stats_expiry") != NULL);
    return TRUE;
}

/* Puts `rows` into a copy of the column, and selects `expression` from it in that order. */
static MhResult *
probe_copy(Repair *repair, const MhColumnDef *column, const char *rows, const char *expression, GError **error)
{
    MhConn *conn = repair->inspector->side;
    if (!repair->inspector->may_write) {
        g_set_error(error, MH_SERVER_ERROR, MH_ER_PRIVILEGE_NEEDED, "the account may not turn off the binlog");
        return NULL;
    }
    if (!mh_conn_use(conn, repair->table->database, error) ||
        !mh_conn_run(conn, error, "CREATE TEMPORARY TABLE " PROBE_TABLE " SELECT %N FROM %O LIMIT 0", column->name,
                     repair->table))
        return NULL;
    g_autoptr(MhResult) result =
        mh_conn_run(conn, error, "INSERT INTO " PROBE_TABLE " (%N) VALUES %s", column->name, rows)
            ? mh_conn_query(conn, error, "SELECT %s FROM " PROBE_TABLE " ORDER BY %N", expression, column->name)
            : NULL;
    return mh_conn_run(conn, result != NULL ? error : NULL, "DROP TEMPORARY TABLE " PROBE_TABLE)
               ? g_steal_pointer(&result)
               : NULL;
}

static gboolean
repair_members(Repair *repair, const MhColumnDef *column, GError **error)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < column->members->len; i++)
        mh_sql_append(rows, i > 0 ? ",(%U)" : "(%U)", strcmp(column->type, "set") == 0 ? (guint64)1 << i : i + 1);
    g_autofree char *expression = mh_sql("%N", column->name);
    g_autoptr(MhResult) members = probe_copy(repair, column, rows->str, expression, error);
    for (guint i = 0; members != NULL && i < column->members->len && mh_result_next(members); i++) {
        MhSpan shown = g_array_index(column->members, MhSpan, i);
        if (may_be_garbled(column, shown))
            correct_bytes(repair, shown, mh_result_value(members, 0));
    }
    return members != NULL;
}

/* For the defaults that are in doubt and not known yet, or only for the FLOATs among them. `format` takes their
 * expressions and the table, and with `names_them` their names between these. */
static gboolean
ask_defaults(const Repair *repair, gboolean only_floats, const char *format, gboolean names_them, GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < repair->definition->columns->len; i++) {
        MhColumnDef *column = repair->definition->columns->pdata[i];
        if (!default_needs_repair(column) || g_hash_table_contains(repair->defaults, column) ||
            (only_floats && !is_plain_float(column)))
            continue;
        const char *joint = asked->len > 0 ? ", " : "";
        mh_sql_append(values, "%sDEFAULT(t.%N)%s", joint, column->name, is_plain_float(column) ? " + 0e0" : "");
        mh_sql_append(names, "%s%N", joint, column->name);
        g_ptr_array_add(asked, column);
    }
    if (asked->len == 0)
        return TRUE;
    MhConn *conn = repair->inspector->side;
    g_autoptr(MhResult) row = names_them ? mh_conn_query(conn, error, format, values->str, names->str, repair->table)
                                         : mh_conn_query(conn, error, format, values->str, repair->table);
    gboolean has_row = row != NULL && mh_result_next(row);
    for (guint i = 0; has_row && i < asked->len; i++) {
        MhValue value = mh_result_value(row, i);
        if (value.data != NULL)
            g_hash_table_insert(repair->defaults, asked->pdata[i], g_string_new_len(value.data, (gssize)value.length));
    }
    return row != NULL;
}

/* The first way needs no privilege beyond SELECT, but yields NULL for a NOT NULL column of an empty table. A copy of
 * such a FLOAT would be rounded too, but each server answers to one of the other two. */
static gboolean
learn_defaults(Repair *repair, GError **error)
{
    if (repair->defaults != NULL)
        return TRUE;
    repair->defaults = g_hash_table_new_full(NULL, NULL, NULL, mh_string_free);
    gboolean is_mariadb = mh_server_is_mariadb(repair->inspector->server);
    return ask_defaults(repair, FALSE, "SELECT %s FROM (SELECT 1) AS one LEFT JOIN %O AS t ON TRUE LIMIT 1", FALSE,
                        error) &&
           ask_defaults(repair, TRUE,
                        is_mariadb
                            ? "SELECT %s FROM (SELECT 1) AS one LEFT JOIN (SELECT %s FROM %O LIMIT 0) AS t ON TRUE"
                            : "SELECT %s, COUNT(*) FROM %O AS t",
                        is_mariadb, error);
}

static gboolean
repair_text_default(Repair *repair, const MhColumnDef *column, GError **error)
{
    const GString *known = g_hash_table_lookup(repair->defaults, column);
    if (known != NULL) {
        correct_bytes(repair, column->default_literal, (MhValue){ known->str, known->len });
        return TRUE;
    }
    g_autofree char *expression = mh_sql("%N", column->name);
    g_autoptr(MhResult) result = probe_copy(repair, column, "(DEFAULT)", expression, error);
    if (result != NULL && mh_result_next(result) && mh_result_text(result, 0) != NULL)
        correct_bytes(repair, column->default_literal, mh_result_value(result, 0));
    return result != NULL;
}

static gboolean
repair_default(Repair *repair, const MhColumnDef *column, GError **error)
{
    if (!learn_defaults(repair, error))
        return FALSE;
    if (!is_plain_float(column))
        return repair_text_default(repair, column, error);
    const GString *exact = g_hash_table_lookup(repair->defaults, column);
    if (exact != NULL && (float)shown_number(column->default_literal) != g_ascii_strtod(exact->str, NULL))
        replace(repair, column->default_literal, exact->str);
    /* MySQL 5.7 answers to none of the ways. A shorter number is taken at its word. */
    if (exact == NULL && mh_span_digits(column->default_literal) >= FLOAT_DIGITS_SHOWN &&
        repair->table->warning == NULL)
        repair->table->warning =
            g_strdup_printf("the server shows only six digits of the default of column %s", column->name);
    return TRUE;
}

static gboolean
repair_column(Repair *repair, const MhColumnDef *column, GError **error)
{
    gboolean for_members = members_need_repair(column);
    gboolean for_default = default_needs_repair(column);
    if (!for_members && !for_default)
        return TRUE;

    MH_LOCK_SCOPE(&repair->inspector->lock);
    g_autoptr(GError) failure = NULL;
    if (!open_side(repair->inspector, error))
        return FALSE;
    if ((!for_members || repair_members(repair, column, &failure)) &&
        (!for_default || repair_default(repair, column, &failure)))
        return TRUE;
    if (!mh_error_is_refusal(failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (repair->table->warning == NULL)
        repair->table->warning = g_strdup_printf("the server may have printed the default or the members of column %s "
                                                 "inexactly, and refused the means to tell: %s",
                                                 column->name, failure->message);
    return TRUE;
}

GString *
mh_repair_table(MhInspector *inspector, MhObject *table, const MhTableDef *definition, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    Repair repair = { inspector, table, out, definition->head.start, NULL, definition };
    gboolean is_done = TRUE;
    for (guint i = 0; is_done && i < definition->columns->len; i++)
        is_done = repair_column(&repair, definition->columns->pdata[i], error);
    g_clear_pointer(&repair.defaults, g_hash_table_unref);
    if (!is_done)
        return NULL;
    replace(&repair, (MhSpan){ definition->tail.end, definition->tail.end }, "");
    return g_steal_pointer(&out);
}
