#include "changed_values.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/server/errors.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/insert_head.h"
#include "myhaul/sql/quote.h"

#define MOST_LISTED_WARNINGS 65535

enum {
    NULL_NOT_ALLOWED = 1048,
    DUPLICATE_ENTRY = 1062,
    TOO_FEW_FIELDS = 1261,
    TOO_MANY_FIELDS = 1262,
    NULL_REPLACED = 1263,
    OUT_OF_RANGE = 1264,
    DATA_TRUNCATED = 1265,
    OTHER_ENGINE = 1266,
    DEPRECATED_SYNTAX = 1287,
    WRONG_VALUE = 1292,
    SKIPPED_TIME = 1299,
    BYTES_IN_STRING = 1300,
    NO_DEFAULT = 1364,
    DIVISION_BY_ZERO = 1365,
    WRONG_VALUE_FOR_COLUMN = 1366,
    DATA_TOO_LONG = 1406,
    WRONG_VALUE_FOR_FUNCTION = 1411,
    NO_PARENT_ROW = 1452,
    NO_PARTITION = 1526,
    DUPLICATE_ENTRY_WITH_KEY = 1586,
    UNSAFE_FOR_BINLOG = 1592,
    DEPRECATED_FOR_GOOD = 1681,
    GENERATED_VALUE_IGNORED = 1906,
    CANNOT_CONVERT = 1977,
    DELAYED_CONVERTED = 3005,
    UTF8_IS_ALIAS = 3719,
    NATIONAL_IS_UTF8MB3 = 3720,
    UTF8MB3_COLLATION = 3778,
    MYSQL_CHECK_FAILED = 3819,
    MARIADB_CHECK_FAILED = 4025,
    DEPRECATED_DELIMITER = 4095,
    DEPRECATED_SUPERFLUOUS_DELIMITER = 4096,
};

struct MhChanges {
    MhLog *log;
    pthread_mutex_t lock;
    GHashTable *places; /* the labels of tables, and "line N" for other statements */
    char *first;
};

/* An INSERT of VALUES. Its rows are looked for only when a warning calls for it. */
typedef struct {
    const MhRanStatement *statement;
    MhInsertHead head;
    GPtrArray *rows;      /* the place of each opening bracket */
    GPtrArray *columns;   /* their names, in the order of the values */
    GPtrArray *enums;     /* the names of the table's ENUM columns */
    GPtrArray *generated; /* the names of its generated columns */
    GPtrArray *plain;     /* and of the others */
    GPtrArray *parsed;    /* those of the others that hold no text */
} Insert;

static void
insert_clear(Insert *self)
{
    mh_insert_head_clear(&self->head);
    g_clear_pointer(&self->rows, g_ptr_array_unref);
    g_clear_pointer(&self->columns, g_ptr_array_unref);
    g_clear_pointer(&self->enums, g_ptr_array_unref);
    g_clear_pointer(&self->generated, g_ptr_array_unref);
    g_clear_pointer(&self->plain, g_ptr_array_unref);
    g_clear_pointer(&self->parsed, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Insert, insert_clear)

MhChanges *
mh_changes_new(MhLog *log)
{
    MhChanges *self = g_new(MhChanges, 1);
    *self = (MhChanges){ .log = log, .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_changes_free(MhChanges *self)
{
    pthread_mutex_destroy(&self->lock);
    g_hash_table_unref(self->places);
    g_free(self->first);
    g_free(self);
}

static gboolean
is_known(MhChanges *self, const char *place)
{
    MH_LOCK_SCOPE(&self->lock);
    return g_hash_table_contains(self->places, place);
}

static void
record(MhChanges *self, const char *place, const MhRanStatement *statement, const char *what)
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
mh_changes_check(MhChanges *self, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    guint count = g_hash_table_size(self->places);
    return count == 0 || mh_fail(error, MH_ERROR_FAILED,
                                 "all of it has run, but the server changed values or an engine, or left out rows, in "
                                 "%s%s. Mend the script or "
                                 "the target, and load again with --drop-table",
                                 self->first, count > 1 ? " and the other places named above" : "");
}

/* Of a row that is inserted, every other warning counts as a change. */
static gboolean
spares_inserted_values(guint64 code)
{
    switch (code) {
    case DUPLICATE_ENTRY: /* only IGNORE makes a warning of these two */
    case DUPLICATE_ENTRY_WITH_KEY:
    case NO_DEFAULT:      /* the script gave no value */
    case BYTES_IN_STRING: /* right for a BLOB, and text draws a second warning */
    case GENERATED_VALUE_IGNORED:
    case UNSAFE_FOR_BINLOG:
    case DELAYED_CONVERTED:
    case DEPRECATED_SYNTAX:
    case DEPRECATED_FOR_GOOD:
    case DEPRECATED_DELIMITER:
    case DEPRECATED_SUPERFLUOUS_DELIMITER:
    case UTF8_IS_ALIAS:
    case NATIONAL_IS_UTF8MB3:
    case UTF8MB3_COLLATION:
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
    case WRONG_VALUE: /* a mere comparison of a string with a number draws it too */
        return !g_regex_match_simple("DOUBLE|DECIMAL|INTEGER", message, G_REGEX_RAW, 0);
    case OTHER_ENGINE:
    case NULL_NOT_ALLOWED:
    case TOO_FEW_FIELDS:
    case TOO_MANY_FIELDS:
    case NULL_REPLACED:
    case OUT_OF_RANGE:
    case DATA_TRUNCATED:
    case SKIPPED_TIME:
    case WRONG_VALUE_FOR_COLUMN:
    case DATA_TOO_LONG:
    case NO_PARENT_ROW:
    case NO_PARTITION:
    case CANNOT_CONVERT:
    case MYSQL_CHECK_FAILED:
    case MARIADB_CHECK_FAILED:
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
    const MhRanStatement *statement = self->statement;
    g_autofree char *query = mh_sql("SHOW COLUMNS FROM %O", statement->subject);
    g_autoptr(GString) spelled = g_string_new(NULL);
    mh_charset_encode(statement->charset != NULL ? statement->charset : "utf8mb4", query, spelled);
    g_autoptr(MhResult) columns = mh_conn_query(conn, error, "%s", spelled->str);
    if (columns == NULL)
        return FALSE;
    const GPtrArray *named = self->head.columns;
    self->columns = named != NULL ? g_ptr_array_ref(self->head.columns) : g_ptr_array_new_with_free_func(g_free);
    self->enums = g_ptr_array_new_with_free_func(g_free);
    self->generated = g_ptr_array_new_with_free_func(g_free);
    self->plain = g_ptr_array_new_with_free_func(g_free);
    self->parsed = g_ptr_array_new_with_free_func(g_free);
    while (mh_result_next(columns)) {
        const char *extra = mh_result_text(columns, mh_result_column(columns, "Extra"));
        /* MySQL's DEFAULT_GENERATED is only about a default. */
        gboolean is_generated = extra != NULL && strstr(extra, " GENERATED") != NULL;
        g_ptr_array_add(is_generated ? self->generated : self->plain, g_strdup(mh_result_text(columns, 0)));
        if (!is_generated && !g_regex_match_simple("^[a-z]*(char|text)", mh_result_text(columns, 1), G_REGEX_RAW, 0))
            g_ptr_array_add(self->parsed, g_strdup(mh_result_text(columns, 0)));
        if (named == NULL && (extra == NULL || strstr(extra, "INVISIBLE") == NULL))
            g_ptr_array_add(self->columns, g_strdup(mh_result_text(columns, 0)));
        if (g_str_has_prefix(mh_result_text(columns, 1), "enum("))
            g_ptr_array_add(self->enums, g_strdup(mh_result_text(columns, 0)));
    }
    return TRUE;
}

static gboolean
is_same_column(gconstpointer one, gconstpointer other)
{
    return g_ascii_strcasecmp(one, other) == 0;
}

/* An ENUM may hold '' though that is no member. It comes back as it was, but is said to be truncated. */
static gboolean
is_about_empty_enum(Insert *self, const char *message)
{
    const char *open = strchr(message, '\'');
    const char *close = strrchr(message, '\'');
    if (open == close)
        return FALSE;
    g_autofree char *column = g_strndup(open + 1, (gsize)(close - open - 1));
    guint64 row = g_ascii_strtoull(close + strcspn(close, G_CSET_DIGITS), NULL, 10);
    guint place = 0;
    if (row == 0 || row > find_rows(self)->len ||
        !g_ptr_array_find_with_equal_func(self->enums, column, is_same_column, NULL) ||
        !g_ptr_array_find_with_equal_func(self->columns, column, is_same_column, &place))
        return FALSE;
    MhLexer lexer = lex_from(self, (const char *)self->rows->pdata[row - 1] + 1);
    for (; place > 0 && !mh_lexer_at_end(&lexer); mh_lexer_skip(&lexer))
        place -= mh_lexer_sees(&lexer, ",");
    gboolean is_empty = lexer.token.kind == MH_TOKEN_STRING && lexer.token.length == strlen("''");
    mh_lexer_advance(&lexer);
    return is_empty && (mh_lexer_sees(&lexer, ",") || mh_lexer_sees(&lexer, ")"));
}

static gboolean
names_any(const char *message, const GPtrArray *columns)
{
    for (guint i = 0; i < columns->len; i++) {
        g_autofree char *quoted = g_strdup_printf("'%s'", (const char *)columns->pdata[i]);
        g_autofree char *ticked = g_strdup_printf("`%s`", (const char *)columns->pdata[i]);
        if (strstr(message, quoted) != NULL || strstr(message, ticked) != NULL)
            return TRUE;
    }
    return FALSE;
}

/* The source rounded and converted in the same way when it computed the column. A warning about storing a value names
 * its column. One from within an expression names none, or the text that it could not convert. */
static gboolean
is_about_generated(const Insert *self, guint64 code, const char *message)
{
    if (code == WRONG_VALUE || code == DIVISION_BY_ZERO || code == WRONG_VALUE_FOR_FUNCTION)
        return self->generated->len > 0 && !names_any(message, self->parsed);
    return names_any(message, self->generated) && !names_any(message, self->plain);
}

/* The list was too short for all. The rest are harmless too if there is one for each duplicate, and otherwise the same
 * number for every row, as for a generated column. */
static gboolean
explains_unlisted(Insert *self, guint64 warnings, guint64 affected_rows)
{
    guint64 rows = find_rows(self)->len;
    guint64 duplicates = self->head.duplicates == MH_DUPLICATES_IGNORE ? rows - MIN(rows, affected_rows) : 0;
    return rows > 0 && warnings >= duplicates && (warnings - duplicates) % rows == 0;
}

gboolean
mh_changes_inspect(MhChanges *self, MhConn *conn, const MhRanStatement *statement, GError **error)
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
    g_autoptr(MhResult) total = warnings != NULL ? mh_conn_query(conn, error, "SHOW COUNT(*) WARNINGS") : NULL;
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
        if (has_rows ? spares_inserted_values(code) : !changes_stored_values(code, message))
            continue;
        if (has_rows) {
            if (insert.columns == NULL && !read_columns(&insert, conn, error))
                return FALSE;
            if (is_about_generated(&insert, code, message) ||
                (code == DATA_TRUNCATED && is_about_empty_enum(&insert, message)))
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

/* A number that is rounded draws only a note. Some servers keep the length of the list from a plain account. */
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
