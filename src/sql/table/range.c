#include "myhaul/sql/table/range.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"

void
mh_sql_append_bound_part(GString *out, const MhColumn *column, const char *part)
{
    if (column->encoding == MH_ENCODING_TEXT) /* a literal yields to the column's collation */
        mh_sql_append(out, "_%s X'%s'", column->charset, part);
    else if (column->encoding == MH_ENCODING_BINARY)
        mh_sql_append(out, "_binary X'%s'", part);
    else if (column->encoding == MH_ENCODING_TEMPORAL || column->encoding == MH_ENCODING_PARSED)
        mh_sql_append(out, "%S", part);
    else
        g_string_append(out, part);
}

/* An index serves an ENUM only for equality, so the positions that qualify are listed. */
static void
append_enum_comparison(GString *out, const MhColumn *column, const char *comparison, const char *part)
{
    guint64 position = g_ascii_strtoull(part, NULL, 10);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint64 i = 0; i <= column->members; i++)
        if (strchr(comparison, i < position ? '<' : i > position ? '>' : '=') != NULL)
            mh_sql_append(list, "%U,", i);
    /* A server takes a single position for a constant, and then sorts the rows. Repeating the position prevents that in
     * MySQL, and adding one that does not exist prevents it in MariaDB. */
    if (list->len > 0)
        mh_sql_append(out, "%N IN (%s%U /*M! ,65535 */)", column->name, list->str,
                      g_ascii_strtoull(list->str, NULL, 10));
    else
        g_string_append(out, "FALSE");
}

static void
append_comparison(GString *out, const MhColumn *column, const char *comparison, const char *part)
{
    if (column->encoding == MH_ENCODING_ORDINAL) {
        append_enum_comparison(out, column, comparison, part);
        return;
    }
    mh_sql_append(out, "%N %s ", column->name, comparison);
    mh_sql_append_bound_part(out, column, part);
}

/* `(a, b) >= (1, 2)` would scan the whole index; `a > 1 OR (a = 1 AND b >= 2)` is a range. */
static void
append_side(GString *out, const MhObject *table, GStrv bound, gboolean is_lower)
{
    g_string_append_c(out, '(');
    for (guint last = 0; bound[last] != NULL; last++) {
        g_string_append(out, last > 0 ? " OR (" : "(");
        for (guint i = 0; i < last; i++) {
            append_comparison(out, table->key->pdata[i], "=", bound[i]);
            g_string_append(out, " AND ");
        }
        const MhColumn *column = table->key->pdata[last];
        const char comparison[] = { is_lower != column->descending ? '>' : '<',
                                    is_lower && bound[last + 1] == NULL ? '=' : '\0', '\0' };
        append_comparison(out, column, comparison, bound[last]);
        g_string_append_c(out, ')');
    }
    g_string_append_c(out, ')');
}

void
mh_sql_append_key_from(GString *out, const MhObject *table, GStrv bound)
{
    append_side(out, table, bound, TRUE);
}

void
mh_sql_append_range(GString *out, const MhRange *range)
{
    const MhObject *table = range->table;
    mh_sql_append(out, " FROM %O", table);
    if (range->partition != NULL)
        mh_sql_append(out, " PARTITION (%N)", range->partition);
    if (table->row_start != NULL)
        g_string_append(out, " FOR SYSTEM_TIME ALL");
    if (table->key_name != NULL)
        mh_sql_append(out, " FORCE INDEX (%N)", table->key_name);

    const char *joint = " WHERE ";
    /* A version that ended as it began is restored in a way of its own, before all others. */
    if (table->row_start != NULL) {
        mh_sql_append(out, " WHERE %N %s %N", table->row_start, range->zero_length_versions ? ">=" : "<",
                      table->row_end);
        joint = " AND ";
    }
    if (range->lower != NULL) {
        append_side(g_string_append(out, joint), table, range->lower, TRUE);
        joint = " AND ";
    }
    if (range->upper != NULL) {
        append_side(g_string_append(out, joint), table, range->upper, FALSE);
        joint = " AND ";
    }
    /* The line end closes a comment that the condition may end with. */
    if (range->condition != NULL)
        mh_sql_append(out, "%s(%s\n)", joint, range->condition);
}

void
mh_sql_append_key_order(GString *out, const MhObject *table, gboolean reversed)
{
    for (guint i = 0; i < table->key->len; i++) {
        const MhColumn *column = table->key->pdata[i];
        mh_sql_append(out, "%s%N%s", i == 0 ? " ORDER BY " : ",", column->name,
                      column->descending != reversed ? " DESC" : "");
    }
}

static void
describe_bound(GString *out, const MhObject *table, GStrv bound)
{
    for (guint i = 0; bound[i] != NULL; i++) {
        const MhColumn *column = table->key->pdata[i];
        g_string_append(out, i == 0 ? "(" : ", ");
        g_autoptr(GString) text = column->encoding == MH_ENCODING_TEXT ? mh_hex_decode(bound[i]) : NULL;
        if (text != NULL && g_utf8_validate_len(text->str, text->len, NULL))
            mh_sql_append_string(out, text->str, text->len);
        else
            mh_sql_append_bound_part(out, column, bound[i]);
    }
    g_string_append_c(out, ')');
}

char *
mh_range_describe(const MhRange *range)
{
    if (range->zero_length_versions)
        return g_strdup("the versions that ended as they began");
    if (range->lower == NULL && range->upper == NULL)
        return g_strdup("all rows");
    GString *out = g_string_new("key (");
    mh_sql_append_columns(out, range->table->key);
    g_string_append_c(out, ')');
    if (range->lower != NULL)
        describe_bound(g_string_append(out, " from "), range->table, range->lower);
    if (range->upper != NULL)
        describe_bound(g_string_append(out, range->lower != NULL ? " to before " : " before "), range->table,
                       range->upper);
    return g_string_free(out, FALSE);
}
