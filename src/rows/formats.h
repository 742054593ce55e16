/* The rows of the table in format.c, each of which has a file of its own. */
#pragma once

#include "myhaul/rows/format.h"

extern const MhRowFormat mh_tsv_format;
extern const MhRowFormat mh_csv_format;
extern const MhRowFormat mh_sql_format;
