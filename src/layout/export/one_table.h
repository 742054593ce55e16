/* For the formats that hold the rows of one table. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/model/catalog.h"

/* The only table with rows, or NULL with MH_ERROR_USAGE. Warns of columns that the output will lack. */
MhObject *mh_export_choose_table(const MhCatalog *catalog, const char *format_name, MhLog *log, GError **error);
