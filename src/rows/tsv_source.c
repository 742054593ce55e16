/* Turns the rows of any format into the TSV that a LOAD DATA is sent. */
#include "myhaul/rows/text_writer.h"

typedef struct {
    MhSource source;
    const MhObject *table;
    MhRowReader *reader;
    GString *text;
    gsize delivered;
    gboolean ended;
} TsvSource;

static gssize
tsv_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    TsvSource *self = (TsvSource *)source;
    if (self->delivered == self->text->len) {
        g_string_truncate(self->text, 0);
        self->delivered = 0;
    }
    while (self->text->len < size && !self->ended) {
        const MhValue *row = NULL;
        if (!mh_row_reader_next(self->reader, &row, error))
            return -1;
        self->ended = row == NULL;
        if (row != NULL)
            mh_tsv_format.dialect->append_row(self->text, self->table->columns, row);
    }
    gsize length = MIN(size, self->text->len - self->delivered);
    memcpy(buffer, self->text->str + self->delivered, length);
    self->delivered += length;
    return (gssize)length;
}

static void
tsv_free(MhSource *source)
{
    TsvSource *self = (TsvSource *)source;
    g_string_free(self->text, TRUE);
    g_free(self);
}

MhSource *
mh_tsv_source_new(const MhObject *table, MhRowReader *reader)
{
    TsvSource *self = g_new(TsvSource, 1);
    *self = (TsvSource){
        .source = { .read = tsv_read, .free = tsv_free }, .reader = reader, .table = table, .text = g_string_new(NULL)
    };
    return &self->source;
}
