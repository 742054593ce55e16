/* The row format csv, as docs/format.md defines it. */
#include "formats.h"
#include "myhaul/rows/text_reader.h"
#include "myhaul/rows/text_writer.h"

#define CLAUSES "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY ''"

static const MhTextDialect dialect = {
    .null = "NULL",
    .field_end = ",",
    .line_end = "\n",
    .quote = '"',
    .escapes = { .prefix = '"', .specials = { '"', '"', '"', '"', '"', '"' }, .letters = { ['"'] = '"' } },
    .notations = { [MH_ENCODING_TEMPORAL] = MH_NOTATION_PLAIN },
};

static MhRowReader *
new_reader(const MhObject *table, MhSource *source, guint64 largest_row)
{
    return mh_text_reader_new_strict(table, source, largest_row, "csv", CLAUSES);
}

const MhRowFormat mh_csv_format = {
    .dialect = &dialect,
    .load_data_clauses = CLAUSES,
    .new_writer = mh_text_writer_new,
    .new_reader = new_reader,
};
