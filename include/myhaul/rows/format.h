/* A row format: how the rows of a chunk become bytes, and come back. A row is an array of one MhValue for each of its
 * table's columns. Use a writer or a reader from one thread at a time. */
#pragma once

#include "myhaul/io/stream.h"
#include "myhaul/model/catalog.h"

typedef struct MhRowWriter MhRowWriter;
struct MhRowWriter {
    gboolean (*add)(MhRowWriter *self, const MhValue *row, GError **error);
    /* Writes what it has buffered, and finishes its sink. */
    gboolean (*finish)(MhRowWriter *self, GError **error);
    void (*free)(MhRowWriter *self);
    guint64 bytes; /* of the rows so far: those of their text, or about as many in a format that has none */
};

void mh_row_writer_free(MhRowWriter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowWriter, mh_row_writer_free)

typedef struct MhRowReader MhRowReader;
struct MhRowReader {
    /* Call it through mh_row_reader_next(). It leaves `*row` alone at the end. */
    gboolean (*next)(MhRowReader *self, const MhValue **row, GError **error);
    void (*free)(MhRowReader *self);
    guint64 limit; /* the rows seem to end after this many more, until it is raised; G_MAXUINT64 at first */
};

/* `*row` is NULL at the end, and otherwise lasts until the next call. A malformed row is MH_ERROR_DAMAGED. */
gboolean mh_row_reader_next(MhRowReader *self, const MhValue **row, GError **error);
void mh_row_reader_free(MhRowReader *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowReader, mh_row_reader_free)

typedef struct MhTextDialect MhTextDialect;

/* Writers and readers borrow the table, and take over the sink or the source. */
typedef struct {
    const MhTextDialect *dialect;  /* for `new_writer`; NULL for a format that is not text */
    const char *load_data_clauses; /* with which LOAD DATA reads a file; NULL if its rows must be sent as TSV */
    MhRowWriter *(*new_writer)(const MhObject *table, const MhTextDialect *dialect, MhSink *sink);
    /* No row has more than `largest_row` bytes of values. */
    MhRowReader *(*new_reader)(const MhObject *table, MhSource *source, guint64 largest_row);

    /* A format that compresses its own parts has these in place of those two, and no compression around its files.
     * `bytes` is what the writer has counted. */
    MhRowWriter *(*new_packed_writer)(const MhObject *table, MhCompression compression, MhSink *sink);
    MhRowReader *(*new_packed_reader)(const MhObject *table, MhCompression compression, MhSource *source,
                                      guint64 largest_row, guint64 bytes);
} MhRowFormat;

extern const MhRowFormat mh_tsv_format;
extern const MhRowFormat mh_csv_format;
extern const MhRowFormat mh_sql_format;
const MhRowFormat *mh_row_format(MhFormat format);

/* The reader's rows as TSV, which LOAD DATA reads with no clauses. Borrows its arguments. */
MhSource *mh_tsv_source_new(const MhObject *table, MhRowReader *reader);
