#include "strict_reader.h"

/* More than the text of a value can exceed twice its length, column name included. */
#define VALUE_OVERHEAD 512

static void
reader_free(MhRowReader *reader)
{
    MhStrictReader *self = (MhStrictReader *)reader;
    mh_source_free(self->window.source);
    mh_window_clear(&self->window);
    g_free(self->row);
    g_free(self->doubles);
    g_string_free(self->head, TRUE);
    g_free(self);
}

MhStrictReader *
mh_strict_reader_new(const MhObject *table, MhFormat format, MhSource *source, guint64 largest_row, guint growth,
                     gboolean (*next)(MhRowReader *, const MhValue **, GError **))
{
    gsize slots = table->columns->len + 1;
    guint64 longest_values = MIN(growth * MIN(largest_row, MH_LARGEST_ROW), 3 * MH_LARGEST_ROW);
    MhStrictReader *self = g_new(MhStrictReader, 1);
    *self = (MhStrictReader){ .reader = { .next = next, .free = reader_free, .limit = G_MAXUINT64 },
                              .table = table,
                              .format = format,
                              .window = { .source = source, .limit = longest_values + slots * VALUE_OVERHEAD },
                              .row = g_new0(MhValue, slots),
                              .doubles = g_new0(guint64, slots),
                              .head = g_string_new(NULL) };
    return self;
}

gboolean
mh_strict_reader_fail(const MhStrictReader *self, GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "row %" G_GUINT64_FORMAT " is not well-formed %s", self->rows_read + 1,
                   mh_format_names[self->format]);
}
