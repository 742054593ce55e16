/* SQL for reading a range of a table's key. */
#pragma once

#include "myhaul/model/catalog.h"

/* The rows of a table with a key in [lower, upper). Everything is borrowed, and all but `table` may be NULL. */
typedef struct {
    const MhObject *table;
    GStrv lower;
    GStrv upper;
    const char *partition;
    const char *condition;         /* further SQL that the rows satisfy */
    gboolean zero_length_versions; /* of a history, the versions that lasted no time, in place of all others */
} MhRange;

/* " FROM … WHERE …", in a form that the server reads as one range of the key's index. */
void mh_sql_append_range(GString *out, const MhRange *range);
/* " ORDER BY …", or nothing for a table without a key. */
void mh_sql_append_key_order(GString *out, const MhObject *table, gboolean reversed);
/* The condition that the key is at or after `bound`, in key order. `bound` may have fewer parts than the key. */
void mh_sql_append_key_from(GString *out, const MhObject *table, GStrv bound);
/* The literal for one part of a bound. */
void mh_sql_append_bound_part(GString *out, const MhColumn *column, const char *part);
/* For people: "(a, b) from (1, 'x') up to (5, 'y')". */
char *mh_range_describe(const MhRange *range);
