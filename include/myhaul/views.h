/* What a view uses, going by its definition as a server prints it. */
#pragma once

#include "myhaul/rewrite.h"

/* An MhObject for each table or view (both as MH_OBJECT_TABLE), sequence and stored function. A table's `columns` are
 * those that the view names; one is `nullable` if its qualifier also stands for another table, which may be the one
 * that has it. */
GPtrArray *mh_view_uses(const MhObject *view, gboolean ignore_case);
