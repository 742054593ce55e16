/* Reads another program's file of INSERT statements, or of delimited text that a LOAD DATA describes. */
#pragma once

#include "myhaul/model/chunk.h"
#include "myhaul/rows/format.h"

/* What must be known of a file before it can be read. */
typedef struct {
    char *statement; /* the LOAD DATA that describes it; NULL for one of INSERTs */
    GStrv fields;    /* the columns that its rows have if it names none; NULL for the table's */
    char *charset;   /* of its text, if not the one that it names; "binary" for the stored bytes */
} MhTextFile;

/* Makes an empty one the chunk's `layout_data`. */
MhTextFile *mh_chunk_attach_text_file(MhChunk *chunk);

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
} MhTextHeader;

typedef struct MhTextReader MhTextReader;

/* Takes over `source`, and reads the header. Borrows `file`, which may be NULL for an empty one. Whatever is not
 * understood is MH_ERROR_DAMAGED. */
MhTextReader *mh_text_reader_new(MhSource *source, const MhTextFile *file, GError **error);
const MhTextHeader *mh_text_reader_header(const MhTextReader *self);
/* Says whose rows they are, and returns `self`, which is also their MhRowReader.
 * Fields that are none of its columns are dropped. */
MhRowReader *mh_text_reader_bind(MhTextReader *self, const MhObject *table, GError **error);
/* After that: keeps to the part of the file that the chunk has. */
gboolean mh_text_reader_narrow(MhTextReader *self, const MhChunk *chunk, GError **error);
/* In place of binding it: passes the rows, whatever their columns. */
gboolean mh_text_reader_count(MhTextReader *self, guint64 *rows, GError **error);
/* The end of the last row, which may be another chunk's `offset`. */
guint64 mh_text_reader_offset(const MhTextReader *self);
void mh_text_reader_free(MhTextReader *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTextReader, mh_text_reader_free)
