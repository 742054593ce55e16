#include "myhaul/rows/rows.h"

typedef struct {
    MhSource source;
    MhRowDecoder *decoder;
    MhRowEncoder *encoder;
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
        if (!mh_row_decoder_next(self->decoder, &row, error))
            return -1;
        self->ended = row == NULL;
        if (row != NULL)
            mh_row_encoder_add(self->encoder, row, self->text);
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
    mh_row_encoder_free(self->encoder);
    g_string_free(self->text, TRUE);
    g_free(self);
}

MhSource *
mh_tsv_source_new(const MhObject *table, MhRowDecoder *decoder)
{
    TsvSource *self = g_new(TsvSource, 1);
    *self = (TsvSource){ .source = { tsv_read, tsv_free },
                         .decoder = decoder,
                         .encoder = mh_row_encoder_new(table, MH_FORMAT_TSV),
                         .text = g_string_new(NULL) };
    return &self->source;
}
