/* Writes rows as delimited text or as INSERT statements, in the dialect of a format or of another program. */
#pragma once

#include "myhaul/rows/escape.h"
#include "myhaul/rows/format.h"

#define MH_LONGEST_SEPARATOR 15

struct MhTextDialect {
    const char *null;
    const char *field_end;
    const char *row_end; /* in an INSERT, it has the closing bracket */
    char quote;          /* NUL for none */
    MhEscapes escapes;
    gboolean has_bare_times; /* a date or time has no quotes, and no escapes */
    gboolean has_hex_blobs;  /* as ff, or as 0xff in an INSERT. Neither can be empty, so that value is a string */
    gboolean has_header;     /* delimited text begins with a line that has the names of the columns */
    /* Optional: append_row_in() of write_row.h, compiled for just this dialect. */
    void (*append_row)(GString *out, const GPtrArray *columns, const MhValue *row);

    /* INSERTs, with each row on a line of its own */
    gboolean is_sql;
    gboolean is_for_utf8mb4; /* they are for a session in that character set, and not in binary */
    const char *preamble;
    const char *history_preamble; /* optional: follows that, if the rows include their history */
    MhDuplicatePolicy duplicates;
    gboolean has_leading_commas; /* a row's comma starts the next line, and does not end its own */
    gsize statement_size;
};

/* Copies `dialect` and its preambles, but borrows its other strings and `table`. Takes over `sink`. */
MhRowWriter *mh_text_writer_new(const MhObject *table, const MhTextDialect *dialect, MhSink *sink);

void mh_append_string(GString *out, const MhTextDialect *dialect, const char *text, gsize length);
/* Appends the literal that the row format sql has for a value. */
void mh_append_sql_value(GString *out, const MhColumn *column, MhValue value);
/* Appends "INSERT INTO `table` (`a`,`b`)", or its kin for another policy. */
void mh_append_insert_head(GString *out, const MhObject *table, MhDuplicatePolicy duplicates);
