#include "open_chunk.h"

#include "myhaul/layout/chunk_file.h"
#include "myhaul/rows/checksum.h"
#include "myhaul/rows/values.h"

#define BYTES_PER_REPORT ((guint64)64 * 1024)
#define REVERSED_VERSIONS "its history has versions that end before they begin, which no server takes back"

struct MhOpenChunk {
    MhTableDump *dump;
    char *order;
    GStrv lower;
    gboolean is_zero_length;
    guint number;
    GArray *enums; /* positions of ENUM columns */
    GString *scratch;
    MhMasker *masker;
    MhChunkWriter *writer;

    guint64 bytes;
    guint64 enum_errors;
    gboolean has_reversed_version;
    MhChecksum generated;
    guint64 unreported_rows;
    guint64 reported_bytes;
};

static GArray *
find_enums(const MhObject *table)
{
    GArray *positions = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < table->columns->len; i++)
        if (strcmp(((const MhColumn *)table->columns->pdata[i])->type, "enum") == 0)
            g_array_append_val(positions, i);
    return positions;
}

/* A bound is a real value, which a mask must hide. */
static gboolean
has_bounds(const MhOpenChunk *self)
{
    return self->dump->table->key->len > 0 && !self->dump->table->is_masked && !self->is_zero_length;
}

static guint
choose_number(const MhOpenChunk *self)
{
    const MhStoredChunks *stored = self->dump->context->stored;
    const MhObject *table = self->dump->table;
    guint number = mh_stored_chunks_find_number(stored, table, has_bounds(self), self->lower, self->order);
    if (number > 0)
        return number;
    do
        number = atomic_fetch_add(&self->dump->last_number, 1) + 1;
    while (mh_stored_chunks_has_number(stored, table, number));
    return number;
}

MhOpenChunk *
mh_open_chunk_new(MhTableDump *dump, const char *order, GStrv lower, gboolean is_zero_length)
{
    MhOpenChunk *self = g_new(MhOpenChunk, 1);
    *self = (MhOpenChunk){ .dump = dump,
                           .order = g_strdup(order),
                           .lower = g_strdupv(lower),
                           .is_zero_length = is_zero_length,
                           .enums = find_enums(dump->table),
                           .scratch = g_string_new(NULL),
                           .masker = mh_masker_new(dump->context->rules, dump->table) };
    atomic_fetch_add(&dump->chunks, 1);
    self->number = choose_number(self);
    return self;
}

static void
report_progress(MhOpenChunk *self)
{
    mh_progress_advance(self->dump->context->run->progress, (gint64)(self->unreported_rows * self->dump->row_size),
                        (gint64)self->unreported_rows, (gint64)(self->bytes - self->reported_bytes));
    self->unreported_rows = 0;
    self->reported_bytes = self->bytes;
}

static gboolean
is_reversed(const MhObject *table, const MhValue *row)
{
    int start = mh_columns_find(table->columns, table->row_start);
    int end = mh_columns_find(table->columns, table->row_end);
    return start >= 0 && end >= 0 && !mh_values_equal(row[start], row[end]);
}

static void
note_special_values(MhOpenChunk *self, const MhValue *row)
{
    const MhObject *table = self->dump->table;
    for (guint i = 0; i < self->enums->len; i++) {
        guint position = g_array_index(self->enums, guint, i);
        self->enum_errors += (guint64)mh_value_is_enum_error(table->columns->pdata[position], row[position]);
    }
    if (table->generated->len > 0)
        mh_checksum_add(&self->generated, row + table->columns->len, table->generated->len, self->scratch);
    if (self->is_zero_length && is_reversed(table, row)) {
        self->has_reversed_version = TRUE;
        /* One range has all such versions, and nothing reads this before the dump has ended. */
        if (table->rows_flaw == NULL)
            self->dump->table->rows_flaw = g_strdup(REVERSED_VERSIONS);
    }
}

gboolean
mh_open_chunk_add(MhOpenChunk *self, const MhValue *row, GError **error)
{
    if (self->writer == NULL) {
        const MhDumpContext *context = self->dump->context;
        self->writer = mh_chunk_writer_new(context->storage, context->catalog, self->dump->table, self->number, error);
        if (self->writer == NULL)
            return FALSE;
    }
    if (self->masker != NULL)
        row = mh_masker_apply(self->masker, row, error);
    if (row == NULL || !mh_chunk_writer_add(self->writer, row, error))
        return FALSE;
    note_special_values(self, row);
    self->bytes = mh_chunk_writer_bytes(self->writer);
    self->unreported_rows++;
    if (self->bytes - self->reported_bytes >= BYTES_PER_REPORT)
        report_progress(self);
    return TRUE;
}

guint64
mh_open_chunk_bytes(const MhOpenChunk *self)
{
    return self->bytes;
}

MhChecksum
mh_open_chunk_checksum(const MhOpenChunk *self)
{
    return self->writer != NULL ? *mh_chunk_writer_checksum(self->writer) : (MhChecksum){ 0 };
}

gboolean
mh_open_chunk_finish(MhOpenChunk *self, GStrv upper, GError **error)
{
    g_autoptr(MhChunk) chunk = mh_chunk_writer_finish(self->writer, error);
    if (chunk == NULL)
        return FALSE;
    self->bytes = chunk->bytes;
    report_progress(self);
    /* The consumer may make this thread wait. */
    g_clear_pointer(&self->writer, mh_chunk_writer_free);
    if (has_bounds(self)) {
        chunk->lower = g_steal_pointer(&self->lower);
        chunk->upper = g_strdupv(upper);
    }
    chunk->special.zero_length = self->is_zero_length;
    chunk->order = g_steal_pointer(&self->order);
    chunk->enum_errors = self->enum_errors;
    chunk->generated = self->generated;
    chunk->warning = self->has_reversed_version ? g_strdup(REVERSED_VERSIONS) : NULL;
    const MhDumpContext *context = self->dump->context;
    mh_stored_chunks_add(context->stored, chunk, has_bounds(self), self->number);

    if (chunk->checksum.largest_row > MH_LARGEST_ROW)
        return mh_fail(error, MH_ERROR_FAILED, "a row is larger than 1 GiB, which no server would take back");
    return context->consumer->chunk(context->consumer, chunk, error);
}

void
mh_open_chunk_free(MhOpenChunk *self)
{
    g_clear_pointer(&self->writer, mh_chunk_writer_free);
    g_clear_pointer(&self->masker, mh_masker_free);
    g_array_unref(self->enums);
    g_string_free(self->scratch, TRUE);
    g_strfreev(self->lower);
    g_free(self->order);
    g_free(self);
}
