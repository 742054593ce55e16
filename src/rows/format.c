/* The table of row formats. A new one also needs a value of MhFormat, and a name in mh_format_names. */
#include "myhaul/rows/format.h"

#include "myhaul/rows/parquet.h"

static const MhRowFormat parquet_format = { .new_packed_writer = mh_parquet_writer_new,
                                            .new_packed_reader = mh_parquet_reader_new };

const MhRowFormat *
mh_row_format(MhFormat format)
{
    static const MhRowFormat *const formats[MH_FORMATS] = {
        [MH_FORMAT_TSV] = &mh_tsv_format,
        [MH_FORMAT_CSV] = &mh_csv_format,
        [MH_FORMAT_SQL] = &mh_sql_format,
        [MH_FORMAT_PARQUET] = &parquet_format,
    };
    return formats[format];
}

void
mh_row_writer_free(MhRowWriter *self)
{
    self->free(self);
}

gboolean
mh_row_reader_next(MhRowReader *self, const MhValue **row, GError **error)
{
    *row = NULL;
    if (self->limit == 0)
        return TRUE;
    self->limit--;
    return self->next(self, row, error);
}

void
mh_row_reader_free(MhRowReader *self)
{
    self->free(self);
}
