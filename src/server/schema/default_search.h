/* MySQL 5.7 tells the default of a NOT NULL column only through a row. But its optimizer says whether a condition on
 * that default can hold, which is enough to find it by halving. */
#pragma once

#include "myhaul/server/conn.h"

/* Both leave `*value` NULL where the optimizer does not tell. A FLOAT comes as the digits of its magnitude. */
gboolean mh_search_float_default(MhConn *conn, const MhObject *table, const char *column, GString **value,
                                 GError **error);
gboolean mh_search_text_default(MhConn *conn, const MhObject *table, const char *column, GString **value,
                                GError **error);
