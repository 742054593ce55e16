/* What a Parquet file says about itself: the headers of its pages, and its footer. */
#pragma once

#include "bounds.h"
#include "thrift.h"

/* A file begins and ends with it. */
#define MH_PARQUET_MAGIC "PAR1"
#define MH_PARQUET_MAGIC_SIZE 4
/* The footer's length, and the magic. */
#define MH_PARQUET_TAIL_SIZE 8
#define MH_LONGEST_PAGE_HEADER 48

/* The values are Parquet's. */
typedef enum {
    MH_PARQUET_PLAIN = 0,
    MH_PARQUET_DELTAS = 5,
    MH_PARQUET_DELTA_LENGTHS = 6,
    MH_PARQUET_INDEXES = 8,
} MhParquetEncoding;

typedef struct {
    gboolean is_dictionary;
    guint size;
    guint stored_size;
    guint count; /* of its entries, or of its rows */
    guint encoding;
} MhPageHeader;

void mh_page_header_write(GString *out, const MhPageHeader *header);
/* Takes only what that writes. */
gboolean mh_page_header_read(MhParquetInput *in, MhPageHeader *header);

/* The pages of one column in one row group. */
typedef struct {
    guint64 start;
    guint64 data_start; /* after the dictionary, if there is one */
    guint64 end;
    guint64 size; /* before compression */
    MhParquetEncoding encoding;
    guint nulls;
    MhParquetBounds bounds;
} MhColumnPages;

/* Appends the footer's entry for a row group, which has `pages` for each field. */
void mh_footer_write_group(GString *out, const MhParquetSchema *schema, MhCompression compression,
                           const MhColumnPages *pages, guint rows);
/* The footer up to those entries, and after them. `size` is that of all of it before. */
void mh_footer_write_start(GString *out, const MhParquetSchema *schema, guint64 rows, guint groups);
void mh_footer_write_end(GString *out, const MhParquetSchema *schema, guint64 size);
/* Whether the footer begins here, and not a page. */
gboolean mh_footer_is_next(MhParquetInput in);
