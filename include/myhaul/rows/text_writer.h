/* Writes rows as delimited text or as INSERT statements, in the dialect of a format or of another program. */
#pragma once

#include "myhaul/rows/escape.h"
#include "myhaul/rows/format.h"

/* How a value is written that is no number. */
typedef enum {
    MH_NOTATION_STRING,      /* escaped, and in quotes if the dialect has them */
    MH_NOTATION_PLAIN,       /* as it is */
    MH_NOTATION_HEX,         /* ff, or 0xff in an INSERT. Neither can be empty, so that value is a string */
    MH_NOTATION_HEX_LITERAL, /* X'ff' */
    MH_NOTATION_FOR_UTF8MB4, /* a string if a utf8mb4 session keeps its bytes, and otherwise _latin1 X'ff' */
    MH_NOTATION_CONVERTED,   /* CONVERT('string' USING UTF8MB4) */
} MhNotation;

#define MH_LONGEST_SEPARATOR 15

struct MhTextDialect {
    const char *null;
    const char *field_end;
    char quote; /* NUL for none */
    MhEscapes escapes;
    MhNotation notations[MH_ENCODINGS];

    /* Delimited text */
    const char *line_end;
    gboolean has_header; /* a line with the names of the columns */
    /* Optional: a faster way to append a row in just this dialect. */
    void (*append_row)(GString *out, const GPtrArray *columns, const MhValue *row);

    /* INSERTs, with each row on a line of its own */
    gboolean is_sql;
    const char *preamble;
    const char *history_preamble; /* optional: follows that, if the rows include their history */
    MhDuplicatePolicy duplicates;
    gboolean has_leading_commas; /* a row's comma starts the next line, and does not end its own */
    gsize statement_size;
};

/* Copies `dialect` and its preambles, but borrows its other strings and `table`. Takes over `sink`. */
MhRowWriter *mh_text_writer_new(const MhObject *table, const MhTextDialect *dialect, MhSink *sink);

void mh_append_value(GString *out, const MhTextDialect *dialect, const MhColumn *column, MhValue value);
/* Appends "INSERT INTO `table` (`a`,`b`)", or its kin for another policy. */
void mh_append_insert_head(GString *out, const MhObject *table, MhDuplicatePolicy duplicates);
