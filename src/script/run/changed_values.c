#include "changed_values.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/insert_head.h"
#include "myhaul/sql/quote.h"

#define MOST_LISTED_WARNINGS 65535

struct MhChangedValues {
    MhLog *log;
    pthread_mutex_t lock;
    GHashTable *places; /* the labels of tables, and "line N" for other statements */
    char *first;
};

typedef struct {
    const char *name;
    gboolean is_enum;
    gboolean is_text;
    gboolean is_generated;
    int place; /* among the values of a row, or -1 */
} Column;

/* An INSERT of VALUES. Its rows and columns are looked for only when a warning calls for it. */
typedef struct {
    const MhExecutedStatement *statement;
    MhInsertHead head;
    GPtrArray *rows;  /* the place of each opening bracket */
    GArray *columns;  /* Column: all of the table's */
    MhResult *result; /* which holds their names */
} Insert;

static void
insert_clear(Insert *self)
{
    mh_insert_head_clear(&self->head);
    g_clear_pointer(&self->rows, g_ptr_array_unref);
    g_clear_pointer(&self->columns, g_array_unref);
    g_clear_pointer(&self->result, mh_result_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Insert, insert_clear)

MhChangedValues *
mh_changed_values_new(MhLog *log)
{
    MhChangedValues *self = g_new(MhChangedValues, 1);
    *self = (MhChangedValues){ .log = log, .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_changed_values_free(MhChangedValues *self)
{
    pthread_mutex_destroy(&self->lock);
    g_hash_table_unref(self->places);
    g_free(self->first);
    g_free(self);
}

static gboolean
is_known(MhChangedValues *self, const char *place)
{
    MH_LOCK_SCOPE(&self->lock);
    return g_hash_table_contains(self->places, place);
}

static void
record(MhChangedValues *self, const char *place, const MhExecutedStatement *statement, const char *what)
{
    MH_LOCK_SCOPE(&self->lock);
    if (!g_hash_table_add(self->places, g_strdup(place)))
        return;
    if (self->first == NULL)
        self->first = g_strdup(place);
    if (statement->subject != NULL)
        mh_log(self->log, MH_LOG_ERROR, "%s, line %" G_GUINT64_FORMAT ": %s", place, statement->line, what);
    else
        mh_log(self->log, MH_LOG_ERROR, "%s: %s", place, what);
}

gboolean
mh_changed_values_check(MhChangedValues *self, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    guint count = g_hash_table_size(self->places);
    return count == 0 || mh_fail(error, MH_ERROR_FAILED,
                                 "all of it has run, but the server changed values or an engine, or left out rows, in "
                                 "%s%s. Fix the script or the target, and load again with --drop-table",
                                 self->first, count > 1 ? " and the other places named above" : "");
}

/* After an INSERT, every warning but these counts as a change. */
static gboolean
is_harmless_to_rows(guint64 code)
{
    switch (code) {
    case MH_ER_DUPLICATE_ENTRY: /* only IGNORE makes a warning of these two */
    case MH_ER_DUPLICATE_ENTRY_WITH_KEY:
    case MH_ER_NO_DEFAULT:               /* the script gave no value */
    case MH_ER_INVALID_CHARACTER_STRING: /* right for a BLOB, and text draws a second warning */
    case MH_ER_GENERATED_VALUE_IGNORED:
    case MH_ER_UNSAFE_FOR_BINLOG:
    case MH_ER_DELAYED_CONVERTED:
    case MH_ER_DEPRECATED_SYNTAX:
    case MH_ER_DEPRECATED_NO_REPLACEMENT:
    case MH_ER_DEPRECATED_DELIMITER:
    case MH_ER_DEPRECATED_SUPERFLUOUS_DELIMITER:
    case MH_ER_UTF8_IS_ALIAS:
    case MH_ER_NATIONAL_IS_UTF8MB3:
    case MH_ER_UTF8MB3_COLLATION:
        return TRUE;
    default:
        return FALSE;
    }
}

/* Other statements draw all kinds of warnings, of which these are about rows, or about where they are kept. */
static gboolean
changes_stored_values(guint64 code, const char *message)
{
    switch (code) {
    case MH_ER_WRONG_VALUE: /* a mere comparison of a string with a number draws it too */
        return !g_regex_match_simple("DOUBLE|DECIMAL|INTEGER", message, G_REGEX_RAW, 0);
    case MH_ER_USING_OTHER_ENGINE:
    case MH_ER_NULL_NOT_ALLOWED:
    case MH_ER_TOO_FEW_FIELDS:
    case MH_ER_TOO_MANY_FIELDS:
    case MH_ER_NULL_REPLACED:
    case MH_ER_OUT_OF_RANGE:
    case MH_ER_DATA_TRUNCATED:
    case MH_ER_INVALID_TIMESTAMP:
    case MH_ER_WRONG_VALUE_FOR_COLUMN:
    case MH_ER_DATA_TOO_LONG:
    case MH_ER_NO_PARENT_ROW:
    case MH_ER_NO_PARTITION:
    case MH_ER_CANNOT_CONVERT:
    case MH_ER_MYSQL_CHECK_FAILED:
    case MH_ER_MARIADB_CHECK_FAILED:
        return TRUE;
    default:
        return FALSE;
    }
}

static MhLexer
lex_from(const Insert *self, const char *at)
{
    const MhLexer *text = &self->statement->text;
    return mh_lexer_start_in(at, (gsize)(text->end - at), text->dialect);
}

static const GPtrArray *
find_rows(Insert *self)
{
    if (self->rows != NULL)
        return self->rows;
    self->rows = g_ptr_array_new();
    MhLexer lexer = lex_from(self, self->head.rows);
    while (mh_lexer_sees(&lexer, "(")) {
        g_ptr_array_add(self->rows, (gpointer)lexer.token.text);
        mh_lexer_skip(&lexer);
        mh_lexer_accept(&lexer, ",");
    }
    return self->rows;
}

static gboolean
read_columns(Insert *self, MhConn *conn, GError **error)
{
    g_autofree char *query = mh_sql("SHOW COLUMNS FROM %O", self->statement->subject);
    g_autoptr(GString) encoded = g_string_new(NULL);
    mh_charset_encode(self->statement->charset, query, encoded);
    MhResult *result = self->result = mh_conn_query(conn, error, "%s", encoded->str);
    if (result == NULL)
        return FALSE;
    self->columns = g_array_new(FALSE, FALSE, sizeof(Column));
    for (int visible = 0; mh_result_next(result);) {
        const char *type = mh_result_text(result, 1);
        const char *extra = mh_result_text(result, mh_result_column(result, "Extra"));
        /* The space excludes MySQL's DEFAULT_GENERATED, which is only about a default. */
        Column column = { .name = mh_result_text(result, 0),
                          .is_enum = g_str_has_prefix(type, "enum("),
                          .is_text = g_regex_match_simple("^[a-z]*(char|text)", type, G_REGEX_RAW, 0),
                          .is_generated = extra != NULL && strstr(extra, " GENERATED") != NULL,
                          .place = -1 };
        if (self->head.columns != NULL)
            column.place = mh_insert_head_place(&self->head, column.name);
        else if (extra == NULL || strstr(extra, "INVISIBLE") == NULL)
            column.place = visible++;
        g_array_append_val(self->columns, column);
    }
    return TRUE;
}

/* An ENUM may hold '' though that is no member. It comes back as it was, but is said to be truncated. */
static gboolean
is_about_empty_enum(Insert *self, const char *message)
{
    const char *open = strchr(message, '\'');
    const char *close = strrchr(message, '\'');
    if (open == close)
        return FALSE;
    g_autofree char *name = g_strndup(open + 1, (gsize)(close - open - 1));
    guint64 row = g_ascii_strtoull(close + strcspn(close, G_CSET_DIGITS), NULL, 10);
    int place = -1;
    for (guint i = 0; i < self->columns->len; i++) {
        const Column *column = &g_array_index(self->columns, Column, i);
        if (column->is_enum && g_ascii_strcasecmp(column->name, name) == 0)
            place = column->place;
    }
    if (place < 0 || row == 0 || row > find_rows(self)->len)
        return FALSE;
    MhLexer lexer = lex_from(self, (const char *)self->rows->pdata[row - 1] + 1);
    for (; place > 0 && !mh_lexer_at_end(&lexer); mh_lexer_skip(&lexer))
        place -= mh_lexer_sees(&lexer, ",");
    MhToken value = mh_lexer_advance(&lexer);
    return value.kind == MH_TOKEN_STRING && value.length == strlen("''") && mh_lexer_sees(&lexer, ", | )");
}

/* The source rounded and converted in the same way when it computed the column. A warning about storing a value names
 * its column. One from within an expression names none, or the text that it could not convert. */
static gboolean
is_about_generated(const Insert *self, guint64 code, const char *message)
{
    gboolean is_from_expression =
        code == MH_ER_WRONG_VALUE || code == MH_ER_DIVISION_BY_ZERO || code == MH_ER_WRONG_VALUE_FOR_FUNCTION;
    gboolean is_explained = FALSE;
    for (guint i = 0; i < self->columns->len; i++) {
        const Column *column = &g_array_index(self->columns, Column, i);
        g_autofree char *quoted = g_strdup_printf("'%s'", column->name);
        g_autofree char *ticked = g_strdup_printf("`%s`", column->name);
        gboolean is_named = strstr(message, quoted) != NULL || strstr(message, ticked) != NULL;
        if (column->is_generated)
            is_explained |= is_named || is_from_expression;
        else if (is_named && !(is_from_expression && column->is_text))
            return FALSE;
    }
    return is_explained;
}

/* The server has more warnings than it lists. The rest are harmless too if there is one for each duplicate, and
 * otherwise the same number for every row, as for a generated column. */
static gboolean
explains_unlisted(Insert *self, guint64 warnings, guint64 affected_rows)
{
    guint64 rows = find_rows(self)->len;
    guint64 duplicates = self->head.duplicates == MH_DUPLICATES_IGNORE ? rows - MIN(rows, affected_rows) : 0;
    return rows > 0 && warnings >= duplicates && (warnings - duplicates) % rows == 0;
}

gboolean
mh_changed_values_inspect(MhChangedValues *self, MhConn *conn, const MhExecutedStatement *statement, GError **error)
{
    guint64 count = mh_conn_warning_count(conn);
    guint64 affected_rows = mh_conn_affected_rows(conn);
    if (count == 0 || mh_lexer_sees_any(&statement->text, "SET SHOW DROP"))
        return TRUE;
    g_autofree char *place = statement->subject != NULL ? g_strdup(statement->subject->label)
                                                        : g_strdup_printf("line %" G_GUINT64_FORMAT, statement->line);
    if (is_known(self, place))
        return TRUE;
    g_autoptr(MhResult) warnings = mh_conn_query(conn, error, "SHOW WARNINGS");
    if (warnings == NULL)
        return FALSE;
    g_autoptr(MhResult) total = mh_conn_query(conn, error, "SHOW COUNT(*) WARNINGS");
    if (total == NULL)
        return FALSE;
    mh_result_next(total);
    count = mh_result_number(total, 0);

    g_auto(Insert) insert = { .statement = statement };
    gboolean has_rows = mh_insert_head_parse(&insert.head, statement->text) && statement->subject != NULL;
    guint64 listed = 0;
    for (; mh_result_next(warnings); listed++) {
        guint64 code = mh_result_number(warnings, 1);
        const char *message = mh_result_text(warnings, 2);
        if (has_rows ? is_harmless_to_rows(code) : !changes_stored_values(code, message))
            continue;
        if (has_rows) {
            if (insert.columns == NULL && !read_columns(&insert, conn, error))
                return FALSE;
            if (is_about_generated(&insert, code, message) ||
                (code == MH_ER_DATA_TRUNCATED && is_about_empty_enum(&insert, message)))
                continue;
        }
        g_autofree char *what = g_strdup_printf("%s (warning %" G_GUINT64_FORMAT ")", message, code);
        record(self, place, statement, what);
        return TRUE;
    }
    if (listed < count && !(has_rows && explains_unlisted(&insert, count, affected_rows)))
        record(self, place, statement, "the server has more warnings than it lists, and they may be of changed values");
    return TRUE;
}

gboolean
mh_variable_hides_warnings(const char *name)
{
    return mh_name_index((const char *const[]){ "sql_notes", "note_verbosity", "max_error_count", NULL }, name) >= 0;
}

/* Notes are needed too, since a number that is rounded draws only a note. Some servers let only a privileged account
 * set max_error_count. */
gboolean
mh_reveal_warnings(MhConn *conn, GError **error)
{
    gboolean has_verbosity = mh_server_variable(mh_conn_server(conn), "note_verbosity") != NULL;
    if (!mh_conn_run(conn, error, "SET sql_notes = 1%s", has_verbosity ? ", note_verbosity = 'basic'" : ""))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    mh_conn_run(conn, &failure, "SET max_error_count = %U", (guint64)MOST_LISTED_WARNINGS);
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}
