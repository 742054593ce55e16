/* The rules that the server applies: lists of columns, and expressions in place of their values. */
#pragma once

#include "myhaul/model/rules.h"
#include "myhaul/sql/table/table_def.h"

/* Each fails with MH_ERROR_USAGE. Of `select` and `insert`, one may be NULL. */
gboolean mh_table_choose_columns(MhObject *table, const MhRule *select, const MhRule *insert, GError **error);
gboolean mh_table_replace_columns(MhObject *table, const char *pairs, GError **error);
/* NULL unless the table has such a column, whose values are dumped. */
MhColumn *mh_table_find_column(const MhObject *table, const char *name, GError **error);
gboolean mh_column_set_expression(MhColumn *column, const char *expression, GError **error);
/* Makes the server give each expression the type in which its column is dumped. */
void mh_table_cast_expressions(MhObject *table, const MhTableDef *definition);
