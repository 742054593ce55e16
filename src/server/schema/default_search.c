/* MySQL 5.7 tells the default of a NOT NULL column only through a row. But its optimizer says whether a condition on
 * that default can hold, which is enough to find it by halving. */
#include "corrections.h"

#include "myhaul/sql/quote.h"

#define LARGEST_FLOAT_BITS 0x7f7fffff
#define LONGEST_DEFAULT 65535

typedef struct {
    MhConn *conn;
    const MhObject *table;
    gboolean is_float; /* the numbers searched are then the bits of one, which have the order of its values */
    gboolean is_inconclusive;
    GError *failure;
} Search;

static char *
format_literal(const Search *self, guint32 number)
{
    if (!self->is_float)
        return g_strdup_printf("%u", number);
    float value = 0;
    memcpy(&value, &number, sizeof value);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(g_ascii_formatd(digits, sizeof digits, "%.16e", value));
}

static gboolean
is_impossible(Search *self, const char *expression, const char *comparison, guint32 number)
{
    if (self->failure != NULL)
        return TRUE;
    g_autofree char *literal = format_literal(self, number);
    g_autoptr(MhResult) plan = mh_conn_query(self->conn, &self->failure, "EXPLAIN SELECT 1 FROM %O WHERE %s %s %s",
                                             self->table, expression, comparison, literal);
    return plan != NULL && mh_result_next(plan) &&
           g_strcmp0(mh_result_text(plan, mh_result_column(plan, "Extra")), "Impossible WHERE") == 0;
}

static guint32
search(Search *self, const char *expression, guint32 most)
{
    guint32 least = 0;
    while (least < most) {
        guint32 middle = least + (most - least) / 2;
        if (is_impossible(self, expression, ">", middle))
            most = middle;
        else
            least = middle + 1;
    }
    self->is_inconclusive |=
        is_impossible(self, expression, "=", least) || !is_impossible(self, expression, "<>", least);
    return least;
}

gboolean
mh_search_float_default(MhConn *conn, const MhObject *table, const char *column, GString **value, GError **error)
{
    Search self = { .conn = conn, .table = table, .is_float = TRUE };
    g_autofree char *magnitude = mh_sql("ABS(DEFAULT(%N) + 0e0)", column);
    g_autofree char *literal = format_literal(&self, search(&self, magnitude, LARGEST_FLOAT_BITS));
    /* In the server's spelling, so that it compares equal to a default that was read directly. */
    g_autofree char *digits =
        self.is_inconclusive ? NULL : mh_conn_query_text(conn, &self.failure, "SELECT %s", literal);
    *value = digits != NULL ? g_string_new(digits) : NULL;
    return mh_propagate(&self.failure, error);
}

gboolean
mh_search_text_default(MhConn *conn, const MhObject *table, const char *column, GString **value, GError **error)
{
    Search self = { .conn = conn, .table = table };
    g_autofree char *size = mh_sql("LENGTH(DEFAULT(%N))", column);
    guint32 length = search(&self, size, LONGEST_DEFAULT);
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (guint64 place = 1; place <= length && !self.is_inconclusive; place++) {
        g_autofree char *byte = mh_sql("ASCII(SUBSTRING(CAST(DEFAULT(%N) AS BINARY), %U, 1))", column, place);
        g_string_append_c(bytes, (char)search(&self, byte, G_MAXUINT8));
    }
    *value = self.is_inconclusive ? NULL : g_steal_pointer(&bytes);
    return mh_propagate(&self.failure, error);
}
