/* The row format sql, as docs/format.md defines it: INSERTs that the mysql client loads exactly. */
#include "formats.h"
#include "myhaul/rows/text_reader.h"
#include "myhaul/rows/text_writer.h"

static const MhTextDialect dialect = {
    .null = "NULL",
    .field_end = ",",
    .quote = '\'',
    .escapes = { .prefix = '\\',
                 .specials = { '\\', '\'', '\n', '\r', '\0', 0x1a },
                 .letters = { ['\\'] = '\\', ['\''] = '\'', ['\n'] = 'n', ['\r'] = 'r', ['\0'] = '0', [0x1a] = 'Z' } },
    .notations = { [MH_ENCODING_TEXT] = MH_NOTATION_FOR_UTF8MB4, [MH_ENCODING_BINARY] = MH_NOTATION_HEX_LITERAL },
    .is_sql = TRUE,
    .preamble = "SET NAMES utf8mb4;\n"
                "SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', "
                "foreign_key_checks = 0, autocommit = 1;\n",
    .history_preamble = "SET system_versioning_insert_history = 1;\n",
    .statement_size = (gsize)1000 * 1000,
};

static MhRowReader *
new_reader(const MhObject *table, MhSource *source, guint64 largest_row)
{
    return mh_text_reader_new_strict(table, source, largest_row, "sql", NULL);
}

/* It has no clauses, because such a file is never run as it is: it could hold any statement, and TSV loads faster. */
const MhRowFormat mh_sql_format = { .dialect = &dialect, .new_writer = mh_text_writer_new, .new_reader = new_reader };
