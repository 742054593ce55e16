#include "one_table.h"

#include "myhaul/base/error.h"

MhObject *
mh_export_choose_table(const MhCatalog *catalog, const char *format_name, MhLog *log, GError **error)
{
    MhObject *table = NULL;
    guint count = 0;
    MH_FOREACH (MhObject, object, catalog->objects) {
        count += object->has_rows != FALSE;
        table = object->has_rows ? object : table;
    }
    if (count != 1 || table == NULL) {
        mh_fail(error, MH_ERROR_USAGE, "%s holds the rows of one table, and %u are selected. Name one with -T db.table",
                format_name, count);
        return NULL;
    }
    if (table->generated->len > 0)
        mh_log(log, MH_LOG_WARNING, "%s: a dump holds no values of generated columns, such as %s", table->label,
               ((const MhColumn *)table->generated->pdata[0])->name);
    return table;
}
