#include "myhaul/layout/checked_text.h"

#include "myhaul/rows/checksum.h"

/* A row is held twice over, which no budget accounts for. */
#define LARGEST_ROW ((guint64)1024 * 1024)

typedef struct {
    MhSource source;
    const MhChunk *chunk;
    MhRowReader *rows; /* NULL after the last */
    GString *passed;   /* the text that they have been read from */
    gsize taken;       /* of that */
    GString *scratch;
    MhChecksum checksum;
} CheckedText;

/* The source of the row reader, which keeps a copy of what it reads. */
typedef struct {
    MhSource source;
    MhSource *next;
    GString *passed;
} Tee;

static gssize
tee_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    const Tee *self = (Tee *)source;
    gssize length = self->next->read(self->next, buffer, size, error);
    if (length > 0)
        g_string_append_len(self->passed, buffer, length);
    return length;
}

static void
tee_free(MhSource *source)
{
    mh_source_free(((Tee *)source)->next);
    g_free(source);
}

static gboolean
check_row(CheckedText *self, GError **error)
{
    const MhValue *row = NULL;
    if (!mh_row_reader_next(self->rows, &row, error))
        return FALSE;
    if (row != NULL) {
        mh_checksum_add(&self->checksum, row, self->chunk->table->columns->len, self->scratch);
        return TRUE;
    }
    g_clear_pointer(&self->rows, mh_row_reader_free);
    return mh_checksum_equal(&self->checksum, &self->chunk->checksum) ||
           mh_fail(error, MH_ERROR_DAMAGED, "its rows are not those that were dumped");
}

static gssize
checked_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    CheckedText *self = (CheckedText *)source;
    if (self->taken == self->passed->len) {
        g_string_truncate(self->passed, 0);
        self->taken = 0;
    }
    while (self->passed->len == 0 && self->rows != NULL)
        if (!check_row(self, error))
            return -1;
    gsize length = MIN(size, self->passed->len - self->taken);
    memcpy(buffer, self->passed->str + self->taken, length);
    self->taken += length;
    return (gssize)length;
}

static void
checked_free(MhSource *source)
{
    CheckedText *self = (CheckedText *)source;
    g_clear_pointer(&self->rows, mh_row_reader_free);
    g_string_free(self->passed, TRUE);
    g_string_free(self->scratch, TRUE);
    g_free(self);
}

gboolean
mh_chunk_has_checked_text(const MhCatalog *catalog, const MhChunk *chunk)
{
    return catalog->layout == MH_LAYOUT_NATIVE && chunk->maker == NULL && chunk->checksum.largest_row <= LARGEST_ROW;
}

MhSource *
mh_chunk_open_checked_text(MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk, GError **error)
{
    MhSource *text = mh_chunk_open_text(storage, catalog, chunk, error);
    if (text == NULL)
        return NULL;
    Tee *tee = g_new(Tee, 1);
    *tee = (Tee){ .source = { .read = tee_read, .free = tee_free }, .next = text, .passed = g_string_new(NULL) };
    CheckedText *self = g_new(CheckedText, 1);
    *self = (CheckedText){ .source = { .read = checked_read, .free = checked_free },
                           .chunk = chunk,
                           .passed = tee->passed,
                           .scratch = g_string_new(NULL) };
    self->rows = mh_row_format(catalog->format)
                     ->new_reader(mh_chunk_dumped_table(chunk), &tee->source, chunk->checksum.largest_row);
    return &self->source;
}
