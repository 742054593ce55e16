/* A binary search over the key's values. Every bound is a row that the server found within the range, so the two
 * halves are disjoint and cover it, however poor the guesses and estimates are. */
#include "myhaul/server/rows/bisect.h"

#include <math.h>

#include "midpoint.h"
#include "myhaul/model/chunk.h"
#include "myhaul/server/rows/row_stream.h"

#define MOST_STEPS 48
#define GOOD_SHARE 0.3
#define USEFUL_SHARE 0.02

gboolean
mh_read_key(MhConn *conn, const MhRange *range, gboolean from_end, guint64 skipped, GStrv *key, GError **error)
{
    const GPtrArray *columns = range->table->key;
    MhReadOrder order = { .ordered = TRUE, .reversed = from_end, .limit = 1, .skipped = skipped };
    g_autoptr(MhRowStream) rows = mh_conn_read(conn, columns, range, order, error);
    const MhValue *row = NULL;
    g_clear_pointer(key, g_strfreev);
    if (rows == NULL || !mh_row_stream_next(rows, &row, error))
        return FALSE;
    if (row == NULL)
        return TRUE;
    *key = g_new0(char *, columns->len + 1);
    for (guint i = 0; i < columns->len; i++)
        (*key)[i] = mh_bound_part_new(columns->pdata[i], row[i]);
    return mh_row_stream_next(rows, &row, error);
}

gboolean
mh_estimate_rows(MhConn *conn, const MhRange *range, guint64 *rows, GError **error)
{
    g_autoptr(GString) source = g_string_new(NULL);
    mh_sql_append_range(source, range);
    g_autoptr(MhResult) plan = mh_conn_query(conn, error, "EXPLAIN FORMAT=TRADITIONAL SELECT 1%s", source->str);
    if (plan == NULL)
        return FALSE;
    *rows = mh_result_next(plan) ? mh_result_number(plan, mh_result_column(plan, "rows")) : 0;
    *rows = MAX(*rows, 1);
    return TRUE;
}

/* The part of the range in which the middle is still sought. */
typedef struct {
    GStrv first;
    GStrv last;
    GStrv upper;
} Window;

static void
window_clear(Window *window)
{
    g_strfreev(window->first);
    g_strfreev(window->last);
    g_strfreev(window->upper);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Window, window_clear)

gboolean
mh_seek_key(MhConn *conn, const MhRange *range, GStrv start, GStrv *found, GError **error)
{
    g_autoptr(GString) condition = g_string_new(NULL);
    mh_sql_append_key_from(condition, range->table, start);
    MhRange rest = { .table = range->table, .lower = range->lower, .upper = range->upper, .condition = condition->str };
    g_autoptr(GError) failure = NULL;
    mh_read_key(conn, &rest, FALSE, 0, found, &failure);
    /* A guess may be no valid string or date at all. */
    return failure == NULL || (mh_error_is_refusal(failure) && !mh_error_is_contention(failure)) ||
           mh_propagate(&failure, error);
}

/* Finds a row of the window other than its first, or NULL. */
static gboolean
find_inner_row(MhConn *conn, const MhObject *table, const Window *window, GStrv *found, GError **error)
{
    MhRange keys = { .table = table, .lower = window->first, .upper = window->upper };
    g_autofree char **start = g_new0(char *, table->key->len + 1);
    for (guint part = 0; part < table->key->len && *found == NULL; part++) {
        if (g_strcmp0(window->first[part], window->last[part]) != 0) {
            g_autoptr(GPtrArray) guesses =
                mh_midpoint_guesses(table->key->pdata[part], window->first[part], window->last[part]);
            for (guint i = 0; i < guesses->len && *found == NULL; i++) {
                start[part] = guesses->pdata[i];
                if (!mh_seek_key(conn, &keys, start, found, error))
                    return FALSE;
                if (*found != NULL && g_strv_equal((const char *const *)*found, (const char *const *)window->first))
                    g_clear_pointer(found, g_strfreev);
            }
        }
        start[part] = window->first[part];
    }
    return TRUE;
}

static gboolean
estimate_share(MhConn *conn, const MhRange *range, GStrv bound, double *share, GError **error)
{
    MhRange before = { .table = range->table, .lower = range->lower, .upper = bound };
    MhRange after = { .table = range->table, .lower = bound, .upper = range->upper };
    guint64 rows_before = 0;
    guint64 rows_after = 0;
    if (!mh_estimate_rows(conn, &before, &rows_before, error))
        return FALSE;
    if (!mh_estimate_rows(conn, &after, &rows_after, error))
        return FALSE;
    *share = (double)rows_before / (double)(rows_before + rows_after);
    return TRUE;
}

gboolean
mh_bisect(MhConn *conn, const MhRange *range, GStrv *bound, double *lower_share, GError **error)
{
    MhRange keys = { .table = range->table, .lower = range->lower, .upper = range->upper };
    g_auto(Window) window = { .upper = g_strdupv(range->upper) };
    if (!mh_read_key(conn, &keys, FALSE, 0, &window.first, error))
        return FALSE;
    if (!mh_read_key(conn, &keys, TRUE, 0, &window.last, error))
        return FALSE;

    g_auto(GStrv) best = NULL;
    double best_balance = USEFUL_SHARE;
    for (guint step = 0; step < MOST_STEPS && window.first != NULL && window.last != NULL; step++) {
        g_auto(GStrv) cut = NULL;
        double share = 0;
        if (!find_inner_row(conn, range->table, &window, &cut, error))
            return FALSE;
        if (cut == NULL)
            break;
        if (!estimate_share(conn, &keys, cut, &share, error))
            return FALSE;
        if (fmin(share, 1 - share) > best_balance) {
            best_balance = fmin(share, 1 - share);
            *lower_share = share;
            g_strfreev(best);
            best = g_strdupv(cut);
        }
        if (best_balance >= GOOD_SHARE)
            break;

        /* The search goes on in the larger part. */
        GStrv *end = share < 0.5 ? &window.first : &window.upper;
        g_strfreev(*end);
        *end = g_steal_pointer(&cut);
        MhRange rest = { .table = range->table, .lower = window.first, .upper = window.upper };
        if (end == &window.upper && !mh_read_key(conn, &rest, TRUE, 0, &window.last, error))
            return FALSE;
    }
    *bound = g_steal_pointer(&best);
    return TRUE;
}
