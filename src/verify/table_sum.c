#include "myhaul/verify/table_sum.h"

#include "myhaul/base/mutex.h"
#include "myhaul/server/rows/bisect.h"
#include "myhaul/server/rows/partition_names.h"
#include "myhaul/server/table_checksum.h"
#include "myhaul/sql/quote.h"

/* A cut takes several queries. */
#define SMALLEST_PIECE ((guint64)1024 * 1024)
/* Pieces come out uneven, and small ones fill the gaps. */
#define PIECES_PER_WORKER 4
/* Each slice of a table without a key scans all of it, and passing over a row costs a third as much as sending it. So
 * slices need cores to spare, and more of them would gain nothing. */
#define SLICES 4
#define FEWEST_WORKERS_FOR_SLICES 8

/* The pieces share it, as an atomic GRcBox. */
typedef struct {
    MhSumOrder order;
    MhSumFunc take;
    gpointer data;
    pthread_mutex_t lock;
    MhChecksum checksum;
    guint unread_pieces;
} Sum;

typedef struct {
    Sum *sum;
    MhRange range; /* owns all but its table */
    guint64 bytes;
    gboolean is_final;
} Piece;

static void
sum_clear(gpointer data)
{
    MH_TAKE_OVER(data);
    pthread_mutex_destroy(&((Sum *)data)->lock);
}

static void
piece_free(gpointer data)
{
    Piece *piece = data;
    mh_box_release(piece->sum, sum_clear);
    g_strfreev(piece->range.lower);
    g_strfreev(piece->range.upper);
    g_free((char *)piece->range.partition);
    g_free((char *)piece->range.condition);
    g_free(piece);
}

static gboolean run_piece(gpointer data, guint worker, GError **error);

static void
submit_piece(Piece model)
{
    Sum *sum = model.sum;
    Piece *piece = g_memdup2(&model, sizeof model);
    g_atomic_rc_box_acquire(sum);
    piece->range.lower = g_strdupv(model.range.lower);
    piece->range.upper = g_strdupv(model.range.upper);
    piece->range.partition = g_strdup(model.range.partition);
    piece->range.condition = g_strdup(model.range.condition);
    pthread_mutex_lock(&sum->lock);
    sum->unread_pieces++;
    pthread_mutex_unlock(&sum->lock);
    mh_jobs_run(sum->order.jobs, "checksum rows", run_piece, piece, piece_free, (double)piece->bytes, NULL);
}

static gboolean
is_large(const Piece *piece)
{
    const MhSumOrder *order = &piece->sum->order;
    guint workers = order->connections->len;
    guint64 size = MAX(order->all_bytes / workers / PIECES_PER_WORKER, SMALLEST_PIECE);
    return workers > 1 && order->all_bytes > 0 && !piece->is_final && !piece->range.zero_length_versions &&
           piece->bytes > size * 3 / 2;
}

/* Each of these three submits pieces that together hold the rows of this one, or leaves `*was_cut` alone. */
static gboolean
cut_by_key(const Piece *piece, MhConn *conn, gboolean *was_cut, GError **error)
{
    g_auto(GStrv) bound = NULL;
    double share = 0;
    if (!mh_bisect(conn, &piece->range, &bound, &share, error))
        return FALSE;
    if (bound == NULL)
        return TRUE;
    Piece before = *piece;
    Piece after = *piece;
    before.range.upper = after.range.lower = bound;
    before.bytes = (guint64)((double)piece->bytes * share);
    after.bytes -= before.bytes;
    submit_piece(before);
    submit_piece(after);
    *was_cut = TRUE;
    return TRUE;
}

static gboolean
cut_by_partition(const Piece *piece, MhConn *conn, gboolean *was_cut, GError **error)
{
    /* A history cannot be read by partition. */
    if (piece->range.table->row_start != NULL)
        return TRUE;
    g_autoptr(GPtrArray) partitions = mh_list_partitions(conn, piece->range.table, error);
    if (partitions == NULL)
        return FALSE;
    *was_cut = partitions->len > 1;
    for (guint i = 0; *was_cut && i < partitions->len; i++) {
        Piece part = *piece;
        part.range.partition = partitions->pdata[i];
        part.bytes /= partitions->len;
        part.is_final = TRUE;
        submit_piece(part);
    }
    return TRUE;
}

/* Two, in case one has few values. Numbers and times are cheap to hash, and every server takes them. */
static GString *
hash_of_row(const GPtrArray *columns)
{
    GString *hash = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < columns->len && count < 2; i++) {
        const MhColumn *column = columns->pdata[i];
        if (column->encoding == MH_ENCODING_NUMBER || column->encoding == MH_ENCODING_TEMPORAL)
            mh_sql_append(hash, "%sIFNULL(CRC32(%N), 0)", count++ > 0 ? " + " : "", column->name);
    }
    return hash;
}

static void
cut_by_hash(const Piece *piece, gboolean *was_cut)
{
    const MhSumOrder *order = &piece->sum->order;
    g_autoptr(GString) hash = hash_of_row(order->columns);
    /* Otherwise the table is not what the others would have to wait for. */
    gboolean is_dominant = piece->bytes * order->connections->len > order->all_bytes * SLICES;
    *was_cut = hash->len > 0 && is_dominant && order->connections->len >= FEWEST_WORKERS_FOR_SLICES;
    for (guint64 i = 0; *was_cut && i < SLICES; i++) {
        const char *own = piece->range.condition;
        g_autofree char *condition =
            mh_sql("(%s) MOD %U = %U AND (%s\n)", hash->str, (guint64)SLICES, i, own != NULL ? own : "TRUE");
        Piece slice = *piece;
        slice.range.condition = condition;
        slice.is_final = TRUE;
        submit_piece(slice);
    }
}

static gboolean
cut(const Piece *piece, MhConn *conn, gboolean *was_cut, GError **error)
{
    if (piece->range.table->key->len > 0)
        return cut_by_key(piece, conn, was_cut, error);
    if (!cut_by_partition(piece, conn, was_cut, error))
        return FALSE;
    if (!*was_cut)
        cut_by_hash(piece, was_cut);
    return TRUE;
}

static gboolean
read_piece(const Piece *piece, MhConn *conn, MhChecksum *found, GError **error)
{
    const MhSumOrder *order = &piece->sum->order;
    gboolean was_cut = FALSE;
    if (is_large(piece) && !cut(piece, conn, &was_cut, error))
        return FALSE;
    if (was_cut)
        return TRUE;
    g_auto(MhRowShare) share = { .budget = order->large_rows };
    if (!mh_row_share_cover(&share, order->largest_row, error))
        return FALSE;
    return mh_checksum_range(conn, order->columns, &piece->range, found, error);
}

/* Returns whether that was the last piece. */
static gboolean
add_piece(Sum *sum, const MhChecksum *found)
{
    MH_LOCK_SCOPE(&sum->lock);
    mh_checksum_merge(&sum->checksum, found);
    return --sum->unread_pieces == 0;
}

static gboolean
run_piece(gpointer data, guint worker, GError **error)
{
    const Piece *piece = data;
    Sum *sum = piece->sum;
    MhConn *conn = sum->order.connections->pdata[worker];
    MhChecksum found = { 0 };
    if (!read_piece(piece, conn, &found, error))
        return mh_fail_while(error, "cannot read %s", sum->order.label);
    if (!add_piece(sum, &found))
        return TRUE;
    g_auto(MhRowShare) share = { .budget = sum->order.large_rows };
    if (!mh_row_share_cover(&share, sum->order.largest_row, error))
        return FALSE;
    return sum->take(sum->data, conn, &sum->checksum, error);
}

void
mh_table_sum_submit(const MhSumOrder *order, MhSumFunc take, gpointer data)
{
    Sum *sum = g_atomic_rc_box_new(Sum);
    *sum = (Sum){ .order = *order, .take = take, .data = data };
    pthread_mutex_init(&sum->lock, NULL);
    submit_piece((Piece){ .sum = sum, .range = order->range, .bytes = order->bytes });
    mh_box_release(sum, sum_clear);
}
