/* Streams one query's rows into chunk files. */
#include "myhaul/bytes.h"
#include "myhaul/chunk_file.h"
#include "myhaul/inspect.h"
#include "table_dump.h"

#define BYTES_PER_REPORT ((guint64)64 * 1024)

typedef struct {
    const MhPiece *piece;
    MhTableDump *dump;
    MhPieceResult *result;
    GArray *enums;  /* positions of ENUM columns */
    GArray *jsons;  /* positions of JSON columns */
    GArray *shapes; /* positions of geometry columns */
    gboolean json_is_suspect;
    const MhColumn *has_empty_shape;
    GString *scratch;

    MhMasker *masker;
    MhChunkWriter *writer;
    GStrv lower; /* of the chunk being written */
    guint64 enum_errors;
    MhTally generated;
    guint chunks;
    guint64 rows_before; /* the chunk being written */
    guint64 unreported_rows;
    guint64 reported_bytes;
} Reader;

static void
reader_clear(Reader *self)
{
    g_array_unref(self->enums);
    g_array_unref(self->jsons);
    g_array_unref(self->shapes);
    g_string_free(self->scratch, TRUE);
    g_clear_pointer(&self->writer, mh_chunk_writer_free);
    g_clear_pointer(&self->masker, mh_masker_free);
    g_strfreev(self->lower);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static GArray *
find_columns(const MhObject *table, const char *const *types)
{
    GArray *positions = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < table->columns->len; i++)
        if (mh_name_index(types, ((const MhColumn *)table->columns->pdata[i])->type) >= 0)
            g_array_append_val(positions, i);
    return positions;
}

static GStrv
key_of(const Reader *self, const MhValue *row)
{
    const GPtrArray *key = self->dump->table->key;
    GStrv bound = key->len > 0 ? g_new0(char *, key->len + 1) : NULL;
    for (guint i = 0; i < key->len; i++)
        bound[i] = mh_bound_part_new(key->pdata[i], row[self->dump->key_positions[i]]);
    return bound;
}

/* Held tables are never slowed down, since their writers are waiting. */
static gboolean
report_progress(Reader *self, GError **error)
{
    guint64 bytes = mh_chunk_writer_bytes(self->writer);
    mh_progress_advance(self->dump->context->run->progress, (gint64)(self->unreported_rows * self->dump->row_size),
                        (gint64)self->unreported_rows, (gint64)(bytes - self->reported_bytes));
    guint64 added = bytes - self->reported_bytes;
    self->unreported_rows = 0;
    self->reported_bytes = bytes;
    return mh_snapshot_holds(self->dump->context->snapshot, self->dump->table) ||
           mh_governor_admit(self->dump->context->governor, added, error);
}

static gboolean
finish_chunk(Reader *self, GStrv upper, const char *warning, GError **error)
{
    g_autoptr(MhChunk) chunk = mh_chunk_writer_finish(self->writer, error);
    if (chunk == NULL || !report_progress(self, error))
        return FALSE;
    g_clear_pointer(&self->writer, mh_chunk_writer_free);
    chunk->lower = self->lower;
    chunk->upper = g_strdupv(upper);
    /* A bound is a real value. */
    if (self->dump->table->is_masked) {
        g_clear_pointer(&chunk->lower, g_strfreev);
        g_clear_pointer(&chunk->upper, g_strfreev);
    }
    chunk->order = g_strdup_printf("%s.%010u", self->piece->order, self->chunks++);
    chunk->enum_errors = self->enum_errors;
    chunk->generated = self->generated;
    self->generated = (MhTally){ 0 };
    chunk->warning = g_strdup(warning);
    self->lower = g_strdupv(upper);
    self->enum_errors = self->reported_bytes = 0;
    self->result->bytes += chunk->bytes;
    self->rows_before = self->result->rows;

    if (chunk->tally.largest_row > MH_LARGEST_ROW)
        return mh_fail(error, MH_ERROR_FAILED, "a row is larger than 1 GiB, which no server would take back");
    MhConsumer *consumer = self->dump->context->consumer;
    return consumer->chunk(consumer, chunk, error);
}

static void
note_special_values(Reader *self, const MhValue *row)
{
    for (guint i = 0; i < self->enums->len; i++) {
        guint position = g_array_index(self->enums, guint, i);
        self->enum_errors +=
            (guint64)mh_value_is_enum_error(self->dump->table->columns->pdata[position], row[position]);
    }
    const MhObject *table = self->dump->table;
    if (table->generated->len > 0)
        mh_tally_add(&self->generated, row + table->columns->len, table->generated->len, self->scratch);
    for (guint i = 0; i < self->shapes->len; i++) {
        guint position = g_array_index(self->shapes, guint, i);
        if (row[position].data != NULL && row[position].length == 0)
            self->has_empty_shape = table->columns->pdata[position];
    }
    for (guint i = 0; i < self->jsons->len && !self->json_is_suspect; i++)
        self->json_is_suspect = mh_json_looks_lossy(row[g_array_index(self->jsons, guint, i)]);
}

static gboolean
add_row(Reader *self, const MhValue *row, GError **error)
{
    const MhDumpContext *context = self->dump->context;
    if (self->writer != NULL && (mh_chunk_writer_bytes(self->writer) >= context->options->chunk_size ||
                                 self->result->rows - self->rows_before == context->options->chunk_rows)) {
        g_auto(GStrv) key = key_of(self, row);
        if (!finish_chunk(self, key, NULL, error))
            return FALSE;
    }
    if (self->writer == NULL) {
        guint number = atomic_fetch_add(&self->dump->chunks, 1) + 1;
        self->writer = mh_chunk_writer_new(context->storage, context->catalog, self->dump->table, number, error);
    }
    if (self->writer != NULL && self->masker != NULL)
        row = mh_masker_apply(self->masker, row, error);
    if (self->writer == NULL || row == NULL || !mh_chunk_writer_add(self->writer, row, error))
        return FALSE;
    note_special_values(self, row);
    self->result->rows++;
    self->unreported_rows++;
    return mh_chunk_writer_bytes(self->writer) - self->reported_bytes < BYTES_PER_REPORT ||
           report_progress(self, error);
}

static gboolean
stream_rows(Reader *self, MhConn *conn, const MhRange *range, guint64 limit, GError **error)
{
    MhReadOrder order = { .ordered = TRUE, .limit = limit > 0 ? limit + 1 : 0 };
    g_autoptr(MhRowStream) rows = mh_conn_read(conn, self->dump->selected, range, order, error);
    for (const MhValue *row = NULL; rows != NULL && mh_row_stream_next(rows, &row, error);) {
        if (row == NULL)
            return TRUE;
        if (limit > 0 && self->result->rows == limit)
            self->result->rest = key_of(self, row);
        else if (!add_row(self, row, error))
            return FALSE;
    }
    return FALSE;
}

/* A warning here means a value that was cut, or a bound that the server did not take as it was meant. */
static gboolean
check_warnings(const Reader *self, MhConn *conn, GError **error)
{
    g_autoptr(GString) warnings = g_string_new(NULL);
    if (mh_conn_take_warnings(conn, warnings) == 0)
        return TRUE;
    if (self->dump->table->where == NULL || self->dump->table->is_masked)
        return mh_fail(error, MH_ERROR_FAILED, "the server warned while it was read: %s", warnings->str);
    if (self->piece->lower == NULL)
        mh_log(self->dump->context->run->log, MH_LOG_WARNING, "%s, with --where: %s", self->dump->table->label,
               warnings->str);
    return TRUE;
}

static gboolean
check_json(const Reader *self, MhConn *conn, const MhRange *range, char **warning, GError **error)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < self->jsons->len && self->result->rows > 0; i++)
        g_ptr_array_add(columns, self->dump->table->columns->pdata[g_array_index(self->jsons, guint, i)]);
    const MhColumn *lossy = NULL;
    if (!mh_inspect_json(conn, range, columns, self->json_is_suspect, &lossy, error))
        return FALSE;
    if (lossy != NULL)
        *warning = g_strdup_printf("column %s holds JSON that text cannot carry exactly: decimals, times and blobs "
                                   "in it come back as doubles and strings, and a long double may move by a bit",
                                   lossy->name);
    return TRUE;
}

/* Sets `*warning` for the first piece of a table that holds something which will not come back. */
static gboolean
check_values(const Reader *self, MhConn *conn, const MhRange *range, char **warning, GError **error)
{
    gboolean has_stillborn = FALSE;
    if (atomic_load(&self->dump->has_warned))
        return TRUE;
    if (!mh_inspect_stillborn(conn, range, &has_stillborn, error))
        return FALSE;
    if (self->has_empty_shape != NULL)
        *warning = g_strdup_printf("column %s holds an empty value that is no geometry, and a load will fail on it. "
                                   "Give those rows a geometry, or NULL",
                                   self->has_empty_shape->name);
    else if (has_stillborn)
        *warning = g_strdup("versions in its history that ended as they began are left out: no server takes them back");
    else if (!check_json(self, conn, range, warning, error))
        return FALSE;

    if (*warning != NULL && atomic_exchange(&self->dump->has_warned, TRUE))
        g_clear_pointer(warning, g_free);
    if (*warning != NULL)
        mh_log(self->dump->context->run->log, MH_LOG_WARNING, "%s: %s", range->table->label, *warning);
    return TRUE;
}

gboolean
mh_piece_read(const MhPiece *piece, MhConn *conn, guint64 limit, MhPieceResult *result, GError **error)
{
    static const char *const shapes[] = {
        "geometry",        "point",        "linestring",         "polygon",        "multipoint",
        "multilinestring", "multipolygon", "geometrycollection", "geomcollection", NULL
    };
    const MhObject *table = piece->dump->table;
    g_auto(Reader) self = { .piece = piece,
                            .dump = piece->dump,
                            .result = result,
                            .enums = find_columns(table, (const char *const[]){ "enum", NULL }),
                            .jsons = find_columns(table, (const char *const[]){ "json", NULL }),
                            .shapes = find_columns(table, shapes),
                            .scratch = g_string_new(NULL),
                            .masker = mh_masker_new(piece->dump->context->tailor, table),
                            .lower = g_strdupv(piece->lower) };
    MhRange range = { table, piece->lower, piece->upper, piece->partition, table->where, FALSE };
    if (!stream_rows(&self, conn, &range, limit, error) || !check_warnings(&self, conn, error))
        return FALSE;
    atomic_fetch_add(&piece->dump->rows, result->rows);

    if (result->rest != NULL)
        range.upper = result->rest;
    g_autofree char *warning = NULL;
    return check_values(&self, conn, &range, &warning, error) &&
           (self.writer == NULL || finish_chunk(&self, range.upper, warning, error));
}
