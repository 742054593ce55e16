/* Rows in the files of mydumper's layout: INSERT statements, or delimited text that a LOAD DATA describes. */
#pragma once

#include "myhaul/rows/rows.h"

/* The statements with which each .sql file begins. */
void mh_append_mydumper_header(GString *out, const MhCatalog *catalog, const char *charset);
/* The header of a file with, or about, rows of this table. */
void mh_append_mydumper_rows_header(GString *out, const MhCatalog *catalog, const MhObject *table);
/* Fails with MH_ERROR_USAGE on separators that could not be told from values. */
gboolean mh_text_dialect_check(const MhTextDialect *spelling, GError **error);

typedef struct MhSpeller MhSpeller;

/* Writes rows as the catalog's `format` and `spelling` say. Borrows its arguments. */
MhSpeller *mh_speller_new(const MhCatalog *catalog, const MhObject *table);
void mh_speller_add(MhSpeller *self, const MhValue *row, GString *out);
void mh_speller_finish(MhSpeller *self, GString *out);
/* The LOAD DATA for its rows in `file`, or NULL if they are INSERTs. The caller owns the result. */
char *mh_speller_statement(const MhSpeller *self, const char *file);
void mh_speller_free(MhSpeller *self);

/* A text is not in the character set that its file names, so the file is to be read again as binary. */
#define MH_RAW_TEXT_ERROR (mh_raw_text_error_quark())
GQuark mh_raw_text_error_quark(void);

/* What a file says before its first row. */
typedef struct {
    gboolean is_empty;    /* it has no statement or row at all */
    gboolean has_utc;     /* its header sets the time zone */
    char *charset;        /* of its text, or NULL */
    char *table;          /* or NULL */
    GPtrArray *columns;   /* for each field its name, or NULL to drop it. NULL if it names none */
    char *load_statement; /* of a file that only describes another, less its header */
    MhDuplicatePolicy duplicates;
} MhRowsPreface;

typedef struct MhForeignRows MhForeignRows;

/* Takes over `source`, borrows `chunk`, and reads the preface. Of the chunk it heeds the fields for this layout.
 * Whatever is not understood is MH_ERROR_DAMAGED. */
MhForeignRows *mh_foreign_rows_new(MhSource *source, const MhChunk *chunk, GError **error);
const MhRowsPreface *mh_foreign_rows_preface(const MhForeignRows *self);
/* Says whose rows they are, and goes to the chunk's offset. Fields that are none of its columns are dropped. */
gboolean mh_foreign_rows_bind(MhForeignRows *self, const MhObject *table, GError **error);
/* `*row` is NULL at the end, and otherwise lasts until the next call. */
gboolean mh_foreign_rows_next(MhForeignRows *self, const MhValue **row, GError **error);
/* In place of those two: passes the rows, whatever their columns. */
gboolean mh_foreign_rows_count(MhForeignRows *self, guint64 *rows, GError **error);
/* The end of the last row, which may be another chunk's `offset`. */
guint64 mh_foreign_rows_offset(const MhForeignRows *self);
void mh_foreign_rows_free(MhForeignRows *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhForeignRows, mh_foreign_rows_free)

/* Takes over `rows`, which are bound. It ends after `most` of them. */
MhRowDecoder *mh_row_decoder_new_foreign(MhForeignRows *rows, guint64 most);
