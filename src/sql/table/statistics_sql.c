#include "myhaul/sql/table/statistics_sql.h"

#include "myhaul/sql/quote.h"

gboolean
mh_histograms_are_mariadbs(const MhObject *table)
{
    return ((const MhHistogram *)table->histograms->pdata[0])->buckets == 0;
}

char *
mh_persistent_statistics_statement(const MhObject *table)
{
    GString *statement = g_string_new(NULL);
    mh_sql_append(statement, "ANALYZE TABLE %O PERSISTENT FOR COLUMNS (", table);
    for (guint i = 0; i < table->histograms->len; i++)
        mh_sql_append(statement, i > 0 ? ", %N" : "%N", ((const MhHistogram *)table->histograms->pdata[i])->column);
    return g_string_free(g_string_append(statement, ") INDEXES ALL"), FALSE);
}

char *
mh_histogram_computing_statement(const MhObject *table, const MhHistogram *histogram, gboolean updates_itself)
{
    return mh_sql("ANALYZE TABLE %O UPDATE HISTOGRAM ON %N WITH %U BUCKETS%s", table, histogram->column,
                  (guint64)histogram->buckets, updates_itself ? " AUTO UPDATE" : "");
}

char *
mh_histogram_setting_statement(const MhObject *table, const MhHistogram *histogram)
{
    return mh_sql("ANALYZE TABLE %O UPDATE HISTOGRAM ON %N USING DATA %S", table, histogram->column, histogram->data);
}
