#include "myhaul/model/summary.h"

#include "myhaul/base/text.h"

char *
mh_quantity(guint64 count, const char *noun)
{
    g_autofree char *number = mh_text_count(count);
    return g_strconcat(number, " ", noun, count == 1 ? "" : "s", NULL);
}

MhProgressTotals
mh_objects_totals(const GPtrArray *objects)
{
    MhProgressTotals totals = { 0 };
    MH_FOREACH (const MhObject, object, objects) {
        totals.rows += object->has_rows ? object->rows : 0;
        totals.bytes += object->has_rows ? object->bytes : 0;
    }
    return totals;
}

void
mh_log_summary(MhLog *log, const char *verb, const MhCatalog *catalog, MhProgressTotals totals, const char *remark)
{
    guint database_count = mh_catalog_count(catalog, MH_OBJECT_DATABASE);
    guint table_count = mh_catalog_count(catalog, MH_OBJECT_TABLE);
    g_autofree char *databases = mh_quantity(database_count, "database");
    g_autofree char *tables = mh_quantity(table_count, "table");
    g_autofree char *others = mh_quantity(catalog->objects->len - database_count - table_count, "other object");
    g_autofree char *rows = mh_quantity(totals.rows, "row");
    g_autofree char *size = mh_text_size(totals.bytes);
    g_autofree char *time = mh_text_duration(totals.seconds);
    g_autofree char *rate = mh_text_size((guint64)((double)totals.bytes / MAX(totals.seconds, 0.001)));

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s %s and %s in %s: %s, %s in %s (%s/s)", verb, tables, others, databases, rows, size, time,
                    rate);
    if (remark != NULL)
        g_string_append_printf(line, "; %s", remark);
    /* Scripts search for the word, so a clean run does not say "0 warnings". */
    if (mh_log_warning_count(log) > 0) {
        g_autofree char *warnings = mh_quantity(mh_log_warning_count(log), "warning");
        g_string_append_printf(line, "; %s", warnings);
    }
    mh_log(log, MH_LOG_INFO, "%s", line->str);
}
