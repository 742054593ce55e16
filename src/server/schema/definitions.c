#include "myhaul/server/schema/definitions.h"

#include "corrections.h"
#include "myhaul/server/schema/presence.h"
#include "myhaul/sql/definition/uses.h"
#include "myhaul/sql/quote.h"

#define MOST_COMPARED_MEMBERS 1000

static gboolean
fail_as_undumpable(const GError *cause, GError **error)
{
    g_set_error_literal(error, MH_UNDUMPABLE_ERROR, 0, cause->message);
    return FALSE;
}

MhInspector *
mh_inspector_new(MhServer *server)
{
    MhInspector *self = g_new0(MhInspector, 1);
    self->server = server;
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_inspector_free(MhInspector *self)
{
    g_clear_pointer(&self->conn, mh_conn_free);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

static char *
copy_column(const MhResult *row, const char *name)
{
    return g_strdup(mh_result_text(row, mh_result_column(row, name)));
}

static gboolean
show_create(MhConn *conn, MhObject *object, GError **error)
{
    g_autoptr(MhResult) row =
        mh_conn_query(conn, error, "SHOW CREATE %s %O", mh_object_kind_names[object->kind], object);
    if (row == NULL)
        return FALSE;
    mh_result_next(row);
    object->sql_mode = copy_column(row, "sql_mode");
    object->time_zone = copy_column(row, "time_zone");
    object->charset = copy_column(row, "character_set_client");
    object->collation = copy_column(row, "collation_connection");
    object->database_collation = copy_column(row, "Database Collation");
    /* A library keeps no trace of its author's character set. */
    if (object->kind == MH_OBJECT_LIBRARY) {
        object->charset = g_strdup("utf8mb4");
        object->collation = g_strdup("utf8mb4_general_ci");
    }

    MhValue text = mh_result_value(row, 1 + (object->sql_mode != NULL) + (object->time_zone != NULL));
    if (text.length == 0)
        return mh_fail(error, MH_ERROR_FAILED,
                       "the account has too few privileges to see its text. Grant it SELECT ON *.*, or use "
                       "--skip-routines");
    object->definition = g_string_new_len(text.data, (gssize)text.length);
    return TRUE;
}

/* Text cannot tell an empty member from the error value, nor two members that the collation holds equal. Returns an
 * expression that counts the distinct ones, or NULL where they must be taken for ambiguous. */
static char *
count_distinct_members(const MhColumnDef *column)
{
    if (column->members->len > MOST_COMPARED_MEMBERS || column->charset == NULL ||
        strcmp(column->charset, "binary") == 0)
        return NULL;

    g_autoptr(GString) members = g_string_new(NULL);
    for (guint i = 0; i < column->members->len; i++) {
        MhSpan span = g_array_index(column->members, MhSpan, i);
        g_autoptr(GString) member = mh_span_literal_value(span);
        if (member == NULL || *span.start != '\'' || member->len == 0 || strchr(member->str, '?') != NULL)
            return NULL;
        g_string_append(members, i > 0 ? " UNION ALL SELECT " : "SELECT ");
        mh_sql_append_string(members, member->str, member->len);
        g_string_append(members, " AS m");
    }
    /* The empty string is one of them, since a collation may ignore every character of a member. */
    g_autofree char *collate = column->collation != NULL ? mh_sql(" COLLATE %N", column->collation) : g_strdup("");
    return mh_sql("(SELECT COUNT(DISTINCT CONVERT(m USING %s)%s) FROM (%s UNION ALL SELECT '') AS t) AS n",
                  column->charset, collate, members->str);
}

/* Asks about the columns from `*next` on, as many as make a modest query. */
static gboolean
find_ambiguous(MhConn *conn, const GPtrArray *columns, guint *next, GHashTable *ambiguous, GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GString) counts = g_string_new(NULL);
    for (guint members = 0; *next < columns->len && members < MOST_COMPARED_MEMBERS; ++*next) {
        MhColumnDef *column = columns->pdata[*next];
        if (column->members->len == 0 || column->generated)
            continue;
        g_hash_table_add(ambiguous, column->name);
        g_autofree char *count = count_distinct_members(column);
        if (count != NULL) {
            mh_sql_append(counts, asked->len > 0 ? ", %s" : "%s", count);
            g_ptr_array_add(asked, column);
            members += column->members->len;
        }
    }
    g_autoptr(MhResult) row = asked->len > 0 ? mh_conn_query(conn, error, "SELECT %s", counts->str) : NULL;
    if (row == NULL)
        return asked->len == 0;
    mh_result_next(row);
    for (guint i = 0; i < asked->len; i++) {
        const MhColumnDef *column = asked->pdata[i];
        if (mh_result_number(row, i) == column->members->len + 1)
            g_hash_table_remove(ambiguous, column->name);
    }
    return TRUE;
}

static gboolean
describe_table(MhConn *conn, MhObject *table, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(MhTableDef) definition = mh_table_def_parse(table->definition, &cause);
    if (definition == NULL)
        return fail_as_undumpable(cause, error);
    g_autoptr(GHashTable) by_position = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint next = 0; next < definition->columns->len;)
        if (!find_ambiguous(conn, definition->columns, &next, by_position, error))
            return FALSE;
    mh_table_describe(table, definition, by_position, &cause);
    return cause == NULL || fail_as_undumpable(cause, error);
}

static void
note_masking_policies(MhObject *table)
{
    g_auto(GStrv) policies = mh_names_after(table, "MASKING POLICY");
    if (policies[0] == NULL)
        return;
    g_free(table->definition_flaw);
    table->definition_flaw = g_strdup_printf("its masking policy %s is not in the dump", policies[0]);
    g_free(table->rows_flaw);
    table->rows_flaw = g_strdup_printf("its masking policy %s is not in the dump, and unless that exempts the dump's "
                                       "account, the rows hold masked values",
                                       policies[0]);
}

static gboolean
read_table(MhInspector *self, MhConn *conn, MhObject *table, GError **error)
{
    g_autoptr(GString) shown = g_steal_pointer(&table->definition);
    g_autoptr(GError) cause = NULL;
    g_autoptr(MhTableDef) definition = mh_table_def_parse(shown, &cause);
    if (definition == NULL)
        return fail_as_undumpable(cause, error);
    table->definition = mh_correct_table(self, table, definition, error);
    if (table->definition == NULL || !describe_table(conn, table, error))
        return FALSE;
    note_masking_policies(table);
    return TRUE;
}

static gboolean
read_sequence(MhConn *conn, MhObject *sequence, GError **error)
{
    g_autoptr(MhResult) row = mh_conn_query(conn, error, "SELECT next_not_cached_value, cycle_count FROM %O", sequence);
    if (row == NULL)
        return FALSE;
    mh_result_next(row);
    sequence->next_value = g_strdup(mh_result_text(row, 0));
    sequence->cycles = g_strdup(mh_result_text(row, 1));
    return TRUE;
}

static gboolean
read_view(MhConn *conn, MhObject *view, GError **error)
{
    g_autoptr(MhResult) warnings = mh_conn_warning_count(conn) > 0 ? mh_conn_query(conn, NULL, "SHOW WARNINGS") : NULL;
    while (warnings != NULL && !view->broken && mh_result_next(warnings))
        view->broken = mh_result_number(warnings, 1) == MH_ER_VIEW_INVALID;
    return mh_correct_view(conn, view, error);
}

/* A library can be dropped while routines use it. */
static gboolean
read_program(MhConn *conn, MhObject *program, GError **error)
{
    g_autoptr(GPtrArray) libraries = mh_object_uses(program, FALSE);
    for (guint i = 0; i < libraries->len; i++) {
        MhPresence presence = MH_PRESENT;
        if (!mh_inspect_presence(conn, libraries->pdata[i], &presence, error))
            return FALSE;
        program->broken |= presence == MH_ABSENT;
    }
    return mh_correct_program(conn, program, error);
}

static gboolean
read_database(MhConn *conn, MhObject *database, GError **error)
{
    database->is_read_only = g_str_has_suffix(database->definition->str, "/* READ ONLY = 1 */");
    database->collation = mh_conn_database_collation(conn, database->name, error);
    return database->collation != NULL;
}

static gboolean
read_object(MhInspector *self, MhConn *conn, MhObject *object, GError **error)
{
    /* Within a view's database, the server prints it without the name of that. */
    if (object->kind == MH_OBJECT_VIEW && !mh_conn_use(conn, object->database, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    show_create(conn, object, &failure);
    if (object->kind == MH_OBJECT_VIEW && g_error_matches(failure, MH_SERVER_ERROR, MH_ER_BAD_DATABASE))
        return mh_compose_view(conn, object, error);
    if (!mh_propagate(&failure, error))
        return FALSE;
    switch (object->kind) {
    case MH_OBJECT_DATABASE:
        return read_database(conn, object, error);
    case MH_OBJECT_SEQUENCE:
        return read_sequence(conn, object, error);
    case MH_OBJECT_TABLE:
        return read_table(self, conn, object, error);
    case MH_OBJECT_VIEW:
        return read_view(conn, object, error);
    default:
        return read_program(conn, object, error);
    }
}

gboolean
mh_inspector_read(MhInspector *self, MhConn *conn, MhObject *object, GError **error)
{
    if (!read_object(self, conn, object, error))
        return mh_fail_while(error, "cannot read %s", object->label);
    return TRUE;
}

gboolean
mh_inspect_view_columns(MhConn *conn, MhObject *view, GError **error)
{
    g_autoptr(MhResult) rows = mh_conn_query(conn, error,
                                             "SELECT COLUMN_NAME, TABLE_NAME FROM information_schema.COLUMNS"
                                             " WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S ORDER BY ORDINAL_POSITION",
                                             view->database, view->name);
    while (rows != NULL && mh_result_next(rows))
        if (strcmp(mh_result_text(rows, 1), view->name) == 0)
            g_ptr_array_add(view->columns, mh_column_new(mh_result_text(rows, 0), "int", MH_ENCODING_NUMBER, NULL));
    return rows != NULL || mh_fail_while(error, "cannot read %s", view->label);
}
