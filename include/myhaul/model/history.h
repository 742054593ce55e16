/* MariaDB's system-versioned tables. A current row ends with the last instant that the server's TIMESTAMP has. */
#pragma once

#include "myhaul/model/catalog.h"

enum {
    MH_END_YEAR_32_BITS = 2038,
    MH_END_YEAR_FROM_11_5 = 2106,
};

/* Whether the value is the row_end of a current row. Any column and value may be asked about. */
gboolean mh_value_is_current_end(const MhColumn *column, MhValue value);

/* For a server of this version on a machine of 64 bits. */
guint mh_end_year_of_version(const char *version);
/* These two do nothing to a table without a history. */
void mh_table_set_end_year(MhObject *table, guint end_year);
/* For a dump that does not record it: one of format 1, or another program's. */
void mh_table_assume_end_year(MhObject *table, const MhOrigin *origin);
/* 0 for a table without a history. */
guint mh_table_end_year(const MhObject *table);
