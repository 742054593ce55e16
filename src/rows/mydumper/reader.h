/* What the readers of the two kinds of file share. */
#pragma once

#include "myhaul/rows/mydumper.h"
#include "myhaul/sql/load_data.h"

typedef enum {
    MH_EXPECT_STATEMENT,
    MH_EXPECT_ROW,
    MH_EXPECT_SEPARATOR,
} MhExpectation;

struct MhForeignRows {
    const MhChunk *chunk;
    MhRowsPreface preface;
    MhWindow window;
    guint64 consumed; /* the bytes before the window's start */
    guint64 rows_read;
    GArray *fields; /* MhLiteral: the row that was read last, unescaped */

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

gboolean mh_inserts_begin(MhForeignRows *self, GError **error);
gboolean mh_inserts_seek(MhForeignRows *self, guint64 offset, GError **error);
/* These two fill `fields`. */
gboolean mh_inserts_next(MhForeignRows *self, gboolean *found, GError **error);
gboolean mh_delimited_next(MhForeignRows *self, gboolean *found, GError **error);
gboolean mh_delimited_begin(MhForeignRows *self, GError **error);
gboolean mh_delimited_seek(MhForeignRows *self, guint64 offset, GError **error);

gboolean mh_foreign_rows_fail(const MhForeignRows *self, const char *fault, GError **error);
