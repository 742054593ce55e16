/* The table of the formats that cat writes. */
#include "myhaul/layout/export/export.h"

MhExportFunc
mh_export_find(MhFormat format, GError **error)
{
    static const MhExportFunc exports[MH_FORMATS] = {
        [MH_FORMAT_CSV] = mh_csv_writer_new,
        [MH_FORMAT_SQL] = mh_script_writer_new,
        [MH_FORMAT_PARQUET] = mh_parquet_file_writer_new,
    };
    if (exports[format] == NULL)
        mh_fail(error, MH_ERROR_USAGE, "cat writes --format sql, csv or parquet");
    return exports[format];
}
