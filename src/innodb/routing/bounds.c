#include "bounds.h"

#include "calendar.h"
#include "innodb/entry.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

#define QUOTED_BYTES 100

/* The first byte of each part of a key. */
enum {
    MARK_NULL,
    MARK_NEGATIVE,
    MARK_VALUE,
    MARK_MAXVALUE,
};

typedef struct {
    GString *key;
    guint partition;
} Bound;

struct MhBounds {
    GArray *sorted; /* Bound */
    gboolean is_list;
    int default_partition;
};

gboolean
mh_bounds_take(const MhRoutedColumn *column)
{
    return mh_routed_column_is(
        column, "tinyint smallint mediumint int bigint date datetime time char varchar binary varbinary");
}

void
mh_append_number_key(MhNumber number, MhRouterScratch *scratch)
{
    gboolean is_negative = number.is_negative && number.size > 0;
    guint64 bytes = GUINT64_TO_BE(is_negative ? ~number.size : number.size);
    char *out = mh_string_reserve(scratch->key, 1 + sizeof bytes);
    *out++ = (char)(number.is_null ? MARK_NULL : is_negative ? MARK_NEGATIVE : MARK_VALUE);
    mh_string_advance(scratch->key, number.is_null ? out : mempcpy(out, &bytes, sizeof bytes));
}

static gboolean
read_as_number(const MhRoutedColumn *column, MhValue value, MhNumber *number)
{
    MhMoment moment;
    if (column->encoding == MH_ENCODING_NUMBER)
        return mh_number_read(number, value);
    if (!mh_moment_read(&moment, value, column->has_date))
        return FALSE;
    guint64 hours = (((guint64)moment.year * 13 + moment.month) * 32 + moment.day) * 24 + moment.hour;
    guint64 seconds = (hours * 60 + moment.minute) * 60 + moment.second;
    *number = (MhNumber){ .size = seconds * G_USEC_PER_SEC + moment.microsecond, .is_negative = moment.is_negative };
    return TRUE;
}

static gboolean
is_string(const MhRoutedColumn *column)
{
    return column->encoding == MH_ENCODING_TEXT || column->encoding == MH_ENCODING_BINARY;
}

gboolean
mh_append_column_key(const MhRoutedColumn *column, MhValue value, MhRouterScratch *scratch, GError **error)
{
    MhNumber number = { .is_null = TRUE };
    if (value.data != NULL && is_string(column)) {
        g_string_append_c(scratch->key, MARK_VALUE);
        if (!mh_routed_column_store(column, &value, scratch, error))
            return FALSE;
        return mh_weights_append_key(column->weights, value, scratch->key, error);
    }
    if (value.data != NULL && !read_as_number(column, value, &number))
        return mh_routed_column_fail(column, error);
    mh_append_number_key(number, scratch);
    return TRUE;
}

/* Servers print a date as it was written, which may be as 20240131 or 20240131235959. */
static void
spell_out_date(const MhRoutedColumn *column, GString *text)
{
    gsize digits = strspn(text->str, "0123456789");
    if (digits == strlen("YYYYMMDD") || digits == strlen("YYYYMMDDhhmmss"))
        for (gssize at = (gssize)digits - 2; at >= (gssize)strlen("YYYY"); at -= 2)
            g_string_insert_c(text, at, '-');
    if (mh_routed_column_is(column, "date"))
        g_string_truncate(text, strcspn(text->str, " "));
}

/* Passes a literal, and returns it as a dump would carry it. NULL if it has an unknown form. */
static GString *
take_literal(MhLexer *lexer, const MhRoutedColumn *column)
{
    g_autofree char *introducer = *lexer->token.text == '_' ? mh_lexer_take_name(lexer) : NULL;
    gboolean is_negative = mh_lexer_accept(lexer, "-");
    MhToken token = mh_lexer_advance(lexer);
    g_autoptr(GString) text = mh_span_literal_value(mh_token_span(&token));
    if (text == NULL)
        return token.kind == MH_TOKEN_WORD && g_ascii_isdigit(*token.text) && !is_string(column)
                   ? g_string_append_len(g_string_new(is_negative ? "-" : ""), token.text, (gssize)token.length)
                   : NULL;
    if (column->encoding == MH_ENCODING_TEMPORAL && column->has_date)
        spell_out_date(column, text);
    if (mh_routed_column_is(column, "binary") && column->field != NULL)
        while (text->len < column->field->size)
            g_string_append_c(text, '\0');
    const char *charset = introducer != NULL ? introducer + 1 : token.kind == MH_TOKEN_STRING ? "utf8mb4" : "binary";
    if (column->encoding != MH_ENCODING_TEXT || strcmp(charset, "binary") == 0 ||
        g_strcmp0(charset, column->declared->charset) == 0)
        return g_steal_pointer(&text);
    g_autoptr(GString) converted = g_string_new(NULL);
    return mh_charset_convert(charset, column->declared->charset, text->str, text->len, converted)
               ? g_steal_pointer(&converted)
               : NULL;
}

static gboolean
append_literal_key(MhLexer *lexer, const MhRoutedColumn *column, MhRouterScratch *scratch)
{
    if (mh_lexer_sees_any(lexer, "NULL MAXVALUE")) {
        g_string_append_c(scratch->key, mh_lexer_sees(lexer, "NULL") ? MARK_NULL : MARK_MAXVALUE);
        mh_lexer_advance(lexer);
        return TRUE;
    }
    g_autoptr(GString) text = !mh_lexer_at_end(lexer) ? take_literal(lexer, column) : NULL;
    if (text == NULL || (is_string(column) && column->field == NULL))
        return text != NULL;
    return mh_append_column_key(column, (MhValue){ text->str, text->len }, scratch, NULL);
}

static gboolean
make_key(MhSpan literals, const MhRoutedColumn *columns, guint count, MhRouterScratch *scratch)
{
    MhLexer lexer = mh_lexer_start_span(literals);
    scratch->key->len = 0;
    for (guint i = 0; i < count; i++) {
        if (i > 0 && !mh_lexer_accept(&lexer, ","))
            return FALSE;
        if (!append_literal_key(&lexer, &columns[i], scratch))
            return FALSE;
    }
    return lexer.token.kind == MH_TOKEN_END;
}

static int
compare_keys(const GString *one, const GString *other)
{
    return mh_compare_keys((const guint8 *)one->str, (guint)one->len, (const guint8 *)other->str, (guint)other->len);
}

static int
compare_bounds(gconstpointer one, gconstpointer other)
{
    return compare_keys(((const Bound *)one)->key, ((const Bound *)other)->key);
}

static void
bound_clear(gpointer bound)
{
    mh_string_free(((Bound *)bound)->key);
}

MhBounds *
mh_bounds_new(const MhPartitioning *partitioning, const MhRoutedColumn *columns, guint count, GError **error)
{
    static const MhColumnDef bigint = { .name = "", .type = "bigint" };
    static const MhRoutedColumn result = { .declared = &bigint, .encoding = MH_ENCODING_NUMBER };
    g_autoptr(MhRouterScratch) scratch = mh_router_scratch_new();
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(Bound));
    g_array_set_clear_func(sorted, bound_clear);
    for (guint i = 0; i < partitioning->values->len; i++) {
        const MhPartitionValue *value = &g_array_index(partitioning->values, MhPartitionValue, i);
        MhSpan text = value->literals;
        if (!make_key(text, columns != NULL ? columns : &result, MAX(count, 1), scratch)) {
            g_autofree char *shown = g_utf8_make_valid(text.start, MIN(text.end - text.start, QUOTED_BYTES));
            mh_fail(error, MH_ERROR_FAILED, "a partition has the value %s, which only the server can read", shown);
            return NULL;
        }
        const Bound bound = { g_string_new_len(scratch->key->str, (gssize)scratch->key->len), value->partition };
        g_array_append_val(sorted, bound);
    }
    g_array_sort(sorted, compare_bounds);
    MhBounds *self = g_new(MhBounds, 1);
    *self = (MhBounds){ .sorted = g_steal_pointer(&sorted),
                        .is_list = partitioning->rule.method == MH_PARTITION_BY_LIST,
                        .default_partition = partitioning->default_partition };
    return self;
}

void
mh_bounds_free(MhBounds *self)
{
    g_array_unref(self->sorted);
    g_free(self);
}

int
mh_bounds_find(const MhBounds *self, const GString *key)
{
    const Bound *bounds = (const Bound *)(gconstpointer)self->sorted->data;
    guint above = self->sorted->len;
    for (guint low = 0; low < above;) {
        guint middle = (low + above) / 2;
        if (compare_keys(bounds[middle].key, key) > 0)
            above = middle;
        else
            low = middle + 1;
    }
    if (!self->is_list)
        return above < self->sorted->len ? (int)bounds[above].partition : -1;
    return above > 0 && compare_keys(bounds[above - 1].key, key) == 0 ? (int)bounds[above - 1].partition
                                                                      : self->default_partition;
}
