/* What text_reader.c shares with the two files that split a row into its fields. */
#pragma once

#include "myhaul/io/window.h"
#include "myhaul/rows/text_reader.h"
#include "myhaul/sql/literal.h"
#include "myhaul/sql/load_data.h"

typedef enum {
    MH_EXPECT_STATEMENT,
    MH_EXPECT_ROW,
    MH_EXPECT_SEPARATOR,
} MhExpectation;

struct MhTextReader {
    MhRowReader reader;
    const MhTextFile *file;
    MhTextHeader header;
    MhWindow window;
    guint64 consumed; /* the bytes before the window's start */
    guint64 rows_read;
    guint64 most_rows;
    GArray *fields;    /* MhLiteral: the row that was read last, unescaped. It never shrinks */
    guint found_count; /* of that row's fields */

    /* INSERTs */
    char *next; /* what is left of the line */
    char *line_end;
    MhExpectation expected;
    GString *head;

    /* Delimited text */
    MhLoadData *syntax;
    gboolean has_ended;

    const MhObject *table;
    guint field_count;
    guint *sources; /* for each column, its field */
    MhValue *row;
    guint64 *doubles;
    GString **converted; /* for each column */
};

gboolean mh_inserts_begin(MhTextReader *self, GError **error);
gboolean mh_inserts_seek(MhTextReader *self, guint64 offset, GError **error);
/* These two fill `fields`. */
gboolean mh_inserts_next(MhTextReader *self, gboolean *found, GError **error);
gboolean mh_delimited_next(MhTextReader *self, gboolean *found, GError **error);
gboolean mh_delimited_begin(MhTextReader *self, GError **error);
gboolean mh_delimited_seek(MhTextReader *self, guint64 offset, GError **error);

static inline MhLiteral *
mh_text_reader_field(const MhTextReader *self, guint index)
{
    if (index == self->fields->len)
        g_array_set_size(self->fields, index + 1);
    return &g_array_index(self->fields, MhLiteral, index);
}

static inline gboolean
mh_text_reader_fail(const MhTextReader *self, const char *fault, GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "row %" G_GUINT64_FORMAT " %s", self->rows_read + 1, fault);
}
