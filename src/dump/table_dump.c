/* Cuts a table into pieces, as jobs on the pool, so that reading starts early. */
#include "table_dump.h"

#include "bisect.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/probes.h"
#include "myhaul/snapshot/ddl_watch.h"

/* Enough pieces for the workers to end together, but not one for each chunk: each piece ends with a short file. */
#define PIECES_PER_THREAD 4
#define LARGEST_PIECE ((guint64)512 * 1024 * 1024)
/* Statistics can be far off. A query stops at this many times its due, and the rest is cut again. */
#define OVERRUN 3
#define FEWEST_ROWS_PER_QUERY 100
/* Puts tables that hold up writers before all others. */
#define HELD_PRIORITY 1e18
/* New rows go to one end of a key. The piece there is cut to this part of its table once it has twice that, so that
 * the next dump can share all the rest. */
#define ENDS_PER_TABLE 32
/* That is not worth a file below both of these sizes, nor a scan where such a part has this many chunks anyway. */
#define SMALLEST_END_BYTES ((guint64)64 * 1024)
#define SMALLEST_END_ROWS 256
#define MOST_END_CHUNKS 4
#define TABLE_DEFINITION_CHANGED 1412

static void
piece_free(gpointer data)
{
    MhPiece *piece = data;
    g_strfreev(piece->lower);
    g_strfreev(piece->upper);
    g_free(piece->partition);
    g_free(piece->order);
    g_free(piece);
}

static gboolean run_piece(gpointer data, guint worker, GError **error);

/* Copies `model`, and appends `step` to its order. */
static void
submit_piece(const MhPiece *model, const char *step)
{
    MhTableDump *dump = model->dump;
    MhPiece *piece = g_memdup2(model, sizeof *model);
    piece->lower = g_strdupv(model->lower);
    piece->upper = g_strdupv(model->upper);
    piece->partition = g_strdup(model->partition);
    piece->order = g_strconcat(model->order, step, NULL);

    gboolean held = mh_snapshot_holds(dump->context->snapshot, dump->table);
    double size = (double)piece->estimated_rows * (double)piece->row_size;
    atomic_fetch_add(&dump->open_pieces, 1);
    mh_jobs_run(dump->context->jobs, run_piece, piece, piece_free, held ? HELD_PRIORITY + size * 1024 : size,
                held ? dump->context->holder_gate : dump->gate);
}

/* Returns FALSE, and does nothing, without a bound. */
static gboolean
submit_halves(MhPiece before, GStrv bound, MhPiece after)
{
    if (bound == NULL)
        return FALSE;
    before.upper = after.lower = bound;
    submit_piece(&before, "a");
    submit_piece(&after, "b");
    return TRUE;
}

static gboolean
cut_by_key(const MhPiece *piece, MhConn *conn, gboolean *was_cut, GError **error)
{
    MhRange range = { .table = piece->dump->table, .lower = piece->lower, .upper = piece->upper };
    g_auto(GStrv) bound = NULL;
    double share = 0;
    if (!mh_bisect(conn, &range, &bound, &share, error))
        return FALSE;
    MhPiece before = *piece;
    MhPiece after = *piece;
    before.estimated_rows = (guint64)((double)piece->estimated_rows * share);
    after.estimated_rows -= MAX(before.estimated_rows, 1);
    *was_cut = submit_halves(before, bound, after);
    return TRUE;
}

static void
cover_stretches(MhPiece *piece, const MhStretch *stretches, guint count)
{
    MhStretch sum = mh_stretches_add_up(stretches, count);
    piece->stretches = stretches;
    piece->stretch_count = count;
    piece->estimated_rows = MAX(sum.rows, 1);
    piece->row_size = MAX(sum.bytes / piece->estimated_rows, 1);
}

/* Without a cut, the piece is left with one stretch: the rows of the others are gone. */
static gboolean
cut_as_before(MhPiece *piece, MhConn *conn, gboolean *was_cut, GError **error)
{
    MhRange range = { .table = piece->dump->table, .lower = piece->lower, .upper = piece->upper };
    while (piece->stretch_count > 1 && !*was_cut) {
        guint middle = piece->stretch_count / 2;
        g_auto(GStrv) bound = NULL;
        if (!mh_seek(conn, &range, piece->stretches[middle].lower, &bound, error))
            return FALSE;
        MhPiece after = *piece;
        cover_stretches(&after, piece->stretches + middle, piece->stretch_count - middle);
        cover_stretches(piece, piece->stretches, middle);
        *was_cut = submit_halves(*piece, bound, after);
    }
    return TRUE;
}

/* It counts, since statistics are at their worst after the bulk load that precedes many a first backup. */
static gboolean
cut_growing_end(const MhPiece *piece, MhConn *conn, gboolean *was_cut, GError **error)
{
    const MhTableDump *dump = piece->dump;
    const MhDumpOptions *options = dump->context->options;
    if (options->previous_chunks == NULL || dump->table->key->len == 0 || piece->is_end)
        return TRUE;
    gboolean is_descending = ((const MhColumn *)dump->table->key->pdata[0])->descending;
    guint64 table_rows = dump->earlier_rows > 0 ? dump->earlier_rows : dump->table->rows;
    if ((is_descending ? piece->lower : piece->upper) != NULL ||
        table_rows / ENDS_PER_TABLE * piece->row_size > MOST_END_CHUNKS * options->chunk_size)
        return TRUE;

    MhRange range = { .table = dump->table, .lower = piece->lower, .upper = piece->upper };
    guint64 rows = 0;
    if (!mh_inspect_count(conn, &range, &rows, error))
        return FALSE;
    guint64 end_rows = MAX(table_rows, rows) / ENDS_PER_TABLE + 1;
    if (rows <= 2 * end_rows || (rows <= SMALLEST_END_ROWS && rows * piece->row_size <= SMALLEST_END_BYTES))
        return TRUE;
    g_auto(GStrv) bound = NULL;
    if (!mh_read_key(conn, &range, !is_descending, end_rows, &bound, error))
        return FALSE;
    MhPiece end = *piece;
    MhPiece rest = *piece;
    end.is_end = TRUE;
    end.estimated_rows = end_rows;
    rest.estimated_rows = rows - end_rows;
    end.stretch_count = rest.stretch_count = 0;
    *was_cut = submit_halves(is_descending ? end : rest, bound, is_descending ? rest : end);
    return TRUE;
}

static gboolean
cut_by_partition(const MhPiece *piece, MhConn *conn, gboolean *was_cut, GError **error)
{
    g_autoptr(GPtrArray) partitions = mh_inspect_partitions(conn, piece->dump->table, error);
    if (partitions == NULL)
        return FALSE;
    *was_cut = partitions->len > 1;
    for (guint i = 0; *was_cut && i < partitions->len; i++) {
        MhPiece part = *piece;
        part.partition = partitions->pdata[i];
        part.estimated_rows /= partitions->len;
        g_autofree char *step = g_strdup_printf("%05u", i);
        submit_piece(&part, step);
    }
    return TRUE;
}

static gboolean
read_piece(const MhPiece *piece, MhConn *conn, GError **error)
{
    MhTableDump *dump = piece->dump;
    guint64 limit = MAX(OVERRUN * dump->piece_size / piece->row_size, FEWEST_ROWS_PER_QUERY);
    if (piece->stretch_count > 0)
        limit = MAX(limit, OVERRUN * piece->estimated_rows);
    MhPieceResult result = { 0 };
    gboolean done = mh_piece_read(piece, conn, dump->table->key->len > 0 ? limit : 0, &result, error);
    atomic_fetch_add(&dump->pieces_read, 1);
    g_auto(GStrv) rest_lower = result.rest;
    if (!done || rest_lower == NULL)
        return done;

    MhPiece rest = *piece;
    rest.lower = rest_lower;
    rest.stretch_count = 0;
    rest.row_size = MAX(result.bytes / result.rows, 1);
    MhRange range = { .table = dump->table, .lower = rest.lower, .upper = rest.upper };
    if (!mh_inspect_estimate(conn, &range, &rest.estimated_rows, error))
        return FALSE;
    submit_piece(&rest, "c");
    return TRUE;
}

/* A load can make them only while the table has no current rows, so their chunks come first, in a stream too. */
static gboolean
read_zero_length_versions(const MhPiece *whole, MhConn *conn, GError **error)
{
    char order[] = "-";
    MhPiece versions = *whole;
    versions.order = order;
    MhPieceResult result = { 0 };
    if (!mh_piece_read(&versions, conn, 0, &result, error))
        return FALSE;
    MhPiece rest = *whole;
    rest.is_zero_length = FALSE;
    submit_piece(&rest, "");
    return TRUE;
}

static gboolean
cut_or_read(MhPiece *piece, MhConn *conn, GError **error)
{
    if (piece->is_zero_length)
        return read_zero_length_versions(piece, conn, error);
    guint64 limit = mh_table_rules_limit(piece->dump->context->tailor, piece->dump->table);
    if (limit > 0) {
        MhPieceResult result = { 0 };
        gboolean done = mh_piece_read(piece, conn, limit, &result, error);
        g_strfreev(result.rest);
        return done;
    }
    gboolean was_cut = FALSE;
    /* A history cannot be read by partition. */
    gboolean is_large = piece->stretch_count == 0 && piece->estimated_rows > 1 && piece->partition == NULL &&
                        (piece->dump->table->key->len > 0 || piece->dump->table->row_start == NULL) &&
                        piece->estimated_rows * piece->row_size > piece->dump->piece_size * 3 / 2;
    if (!cut_as_before(piece, conn, &was_cut, error) ||
        (is_large &&
         !(piece->dump->table->key->len > 0 ? cut_by_key : cut_by_partition)(piece, conn, &was_cut, error)) ||
        (!was_cut && !cut_growing_end(piece, conn, &was_cut, error)))
        return FALSE;
    return was_cut || read_piece(piece, conn, error);
}

static gboolean
run_piece(gpointer data, guint worker, GError **error)
{
    MhPiece *piece = data;
    MhTableDump *dump = piece->dump;
    const MhDumpContext *context = dump->context;
    gboolean held = mh_snapshot_holds(context->snapshot, dump->table);
    MhConn *conn = held ? mh_snapshot_borrow(context->snapshot) : mh_snapshot_worker(context->snapshot, worker);
    g_autoptr(GError) failure = NULL;
    if (held || mh_throttle_admit(context->throttle, 0, &failure))
        cut_or_read(piece, conn, &failure);
    if (held)
        mh_snapshot_give_back(context->snapshot, conn);
    /* DDL, if there was any, is the better explanation of a refusal. */
    if (failure == NULL || mh_error_is_refusal(failure))
        if (!mh_snapshot_vouch(context->snapshot, worker, dump->table, TRUE, error))
            return FALSE;
    if (g_error_matches(failure, MH_SERVER_ERROR, TABLE_DEFINITION_CHANGED))
        return mh_fail_for_ddl(error, dump->table);
    if (!mh_propagate(&failure, error))
        return mh_fail_while(error, "cannot dump %s", dump->table->label);

    if (atomic_fetch_sub(&dump->open_pieces, 1) > 1)
        return TRUE;
    mh_snapshot_table_done(context->snapshot, dump->table);
    mh_log(context->run->log, MH_LOG_DETAIL, "dumped %s: %llu rows in %u chunks, from %u ranges", dump->table->label,
           atomic_load(&dump->rows), atomic_load(&dump->chunks), atomic_load(&dump->pieces_read));
    return context->consumer->table_end(context->consumer, dump->table, error);
}

static void
select_columns(MhTableDump *self)
{
    const MhObject *table = self->table;
    self->selected = g_ptr_array_new();
    g_ptr_array_extend(self->selected, table->columns, NULL, NULL);
    g_ptr_array_extend(self->selected, table->generated, NULL, NULL);
    self->key_positions = mh_columns_add_key(self->selected, table->key);
}

MhTableDump *
mh_table_dump_start(const MhDumpContext *context, MhObject *table)
{
    MhTableDump *self = g_new0(MhTableDump, 1);
    self->context = context;
    self->table = table;
    select_columns(self);

    guint64 rows = MAX(table->rows, 1);
    self->row_size = mh_table_row_size(table);
    self->gate = context->options->spreads_tables ? mh_jobs_new_soft_gate(context->jobs) : NULL;
    guint64 even_share = rows * self->row_size / (PIECES_PER_THREAD * mh_snapshot_worker_count(context->snapshot));
    self->piece_size = MAX(MIN(even_share, LARGEST_PIECE), context->options->chunk_size);
    mh_progress_expect(context->run->progress, table->rows * self->row_size);

    char order[] = "";
    MhPiece whole = { .dump = self, .order = order, .estimated_rows = rows, .row_size = self->row_size };
    whole.is_zero_length = table->row_start != NULL && mh_table_rules_limit(context->tailor, table) == 0;
    self->precedent = mh_previous_bounds_find(context->options->previous_chunks, table, context->options->chunk_size);
    if (self->precedent->len > 0) {
        cover_stretches(&whole, &g_array_index(self->precedent, MhStretch, 0), self->precedent->len);
        self->earlier_rows = whole.estimated_rows;
    }
    submit_piece(&whole, "");
    return self;
}

void
mh_table_dump_free(MhTableDump *self)
{
    g_ptr_array_unref(self->selected);
    g_array_unref(self->precedent);
    g_free(self->key_positions);
    g_free(self);
}
