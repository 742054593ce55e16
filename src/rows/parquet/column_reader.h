/* Decodes the pages of one column in a row group, and hands out its values as rows have them. */
#pragma once

#include "metadata.h"

/* It starts as zeros but for `field`, and is cleared between row groups. */
typedef struct {
    const MhParquetField *field;
    char *dictionary; /* the page, or for numbers the text of its entries */
    MhValue *entries;
    guint entry_count;

    char *page;
    const guint8 *present; /* a bit for each row; NULL if all or none have values */
    guint count;           /* of the values */
    guint64 *numbers;      /* for each value: itself, its place among the entries, or its length */
    const char *bytes;     /* of the next string */
    guint taken;
} MhColumnReader;

/* Takes over a page that is followed by MH_PARQUET_SLACK bytes. Fails on any that the writer does not write. */
gboolean mh_column_reader_add_page(MhColumnReader *self, const MhPageHeader *header, char *page);
/* Puts the values of the next `rows`, which begin at the row `first`, at every `stride`th place of `out`. `text` needs
 * MH_PARQUET_TEXT_SIZE bytes for each. Returns the end of what it has used of them. */
char *mh_column_reader_take(MhColumnReader *self, guint first, guint rows, MhValue *out, gsize stride, char *text);
void mh_column_reader_clear(MhColumnReader *self);
