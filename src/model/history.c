#include "myhaul/model/history.h"

gboolean
mh_value_is_current_end(const MhColumn *column, MhValue value)
{
    if (column->end_year == 0 || value.data == NULL)
        return FALSE;
    /* The day, hour and minute are not compared, since a dump may be in another time zone than UTC. */
    const char *end =
        column->end_year == MH_END_YEAR_FROM_11_5 ? "2106-02-07 06:28:15.999999" : "2038-01-19 03:14:07.999999";
    gsize month = strlen("2038-01-1");
    gsize seconds = strlen("2038-01-19 03:14");
    return value.length == strlen(end) && memcmp(value.data, end, month) == 0 &&
           memcmp(value.data + seconds, end + seconds, value.length - seconds) == 0;
}

guint
mh_end_year_of_version(const char *version)
{
    char *rest = NULL;
    guint64 major = g_ascii_strtoull(version, &rest, 10);
    guint64 minor = *rest == '.' ? g_ascii_strtoull(rest + 1, NULL, 10) : 0;
    return major > 11 || (major == 11 && minor >= 5) ? MH_END_YEAR_FROM_11_5 : MH_END_YEAR_32_BITS;
}

static MhColumn *
find_row_end(const MhObject *table)
{
    int position = table->row_end != NULL ? mh_columns_find(table->columns, table->row_end) : -1;
    return position >= 0 ? table->columns->pdata[position] : NULL;
}

void
mh_table_set_end_year(MhObject *table, guint end_year)
{
    MhColumn *row_end = find_row_end(table);
    if (row_end != NULL)
        row_end->end_year = end_year;
}

void
mh_table_assume_end_year(MhObject *table, const MhOrigin *origin)
{
    if (mh_table_end_year(table) == 0)
        mh_table_set_end_year(table, mh_end_year_of_version(origin->version));
}

guint
mh_table_end_year(const MhObject *table)
{
    const MhColumn *row_end = find_row_end(table);
    return row_end != NULL ? row_end->end_year : 0;
}
