/* Rows to and from text, and their digest. A row is an array of one MhValue for each of its table's columns. */
#pragma once

#include "myhaul/io/stream.h"
#include "myhaul/model/chunk.h"

/* The protocol's limit. */
#define MH_LARGEST_ROW ((guint64)1 << 30)

/* Adds a row to a checksum. `scratch` is reused from row to row. */
void mh_checksum_add(MhChecksum *self, const MhValue *row, guint count, GString *scratch);

typedef struct MhRowEncoder MhRowEncoder;

/* Borrows `table`. */
MhRowEncoder *mh_row_encoder_new(const MhObject *table, MhFormat format);
/* Appends a row, and whatever the format wants before it. */
void mh_row_encoder_add(MhRowEncoder *self, const MhValue *row, GString *out);
/* Appends what the format wants after the last row. */
void mh_row_encoder_finish(MhRowEncoder *self, GString *out);
void mh_row_encoder_free(MhRowEncoder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowEncoder, mh_row_encoder_free)

/* Appends the SQL literal for a value, for a utf8mb4 session with backslash escapes. */
void mh_append_sql_value(GString *out, const MhColumn *column, MhValue value);
/* Appends "INSERT INTO `table` (`a`,`b`) VALUES\n". */
void mh_append_insert_head(GString *out, const MhObject *table);

typedef struct MhRowDecoder MhRowDecoder;

/* Borrows `table`, and takes over `source`. No row has more than `largest_row` bytes of values. */
MhRowDecoder *mh_row_decoder_new(const MhObject *table, MhFormat format, MhSource *source, guint64 largest_row);
/* `*row` is NULL at the end, and otherwise lasts until the next call. Malformed text is MH_ERROR_DAMAGED. */
gboolean mh_row_decoder_next(MhRowDecoder *self, const MhValue **row, GError **error);
/* Makes the rows seem to end after this many more, until it is called again. */
void mh_row_decoder_limit(MhRowDecoder *self, guint64 rows);
void mh_row_decoder_free(MhRowDecoder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowDecoder, mh_row_decoder_free)

/* The decoder's rows as TSV. Borrows its arguments. */
MhSource *mh_tsv_source_new(const MhObject *table, MhRowDecoder *decoder);

#define MH_FLOAT_TEXT_SIZE 40

/* Writes few digits, which read back as exactly this value, and returns their end. */
char *mh_float_write(char *out, double value, MhEncoding encoding);

/* It takes NULL, which equals only itself. */
gboolean mh_values_equal(MhValue one, MhValue other);
gboolean mh_column_is_geometry(const MhColumn *column);
/* MariaDB leaves such values when a NOT NULL column is added. They are no geometry, and no statement can spell them. */
gboolean mh_value_is_empty_geometry(const MhColumn *column, MhValue value);

/* The columns of a table in which a value can make its row a special one. */
typedef struct MhSpecialColumns MhSpecialColumns;

/* Borrows `table`. */
MhSpecialColumns *mh_special_columns_new(const MhObject *table);
/* Adds to `found` what the row has. */
void mh_special_columns_examine(const MhSpecialColumns *self, const MhValue *row, MhSpecialRows *found);
void mh_special_columns_free(MhSpecialColumns *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSpecialColumns, mh_special_columns_free)
