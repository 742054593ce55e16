/* In a file of INSERTs, a value that a literal would not restore stands in a comment, as a quoted string, and then the
 * expression for other programs. myhaul reads the string, and passes over the expression. */
#pragma once

#include "myhaul/model/catalog.h"

#define MH_COMMENTED_VALUE_START "/*'"
/* Such an expression is at most this many times as long as its value. */
#define MH_EXPRESSION_GROWTH 40

/* Whether a value of this column may need that. */
static inline gboolean
mh_column_may_need_expression(const MhColumn *column)
{
    return column->encoding == MH_ENCODING_PARSED || column->end_year != 0;
}

/* Returns FALSE, and appends nothing, for a value that needs no expression. */
gboolean mh_append_commented_value(GString *out, const MhColumn *column, MhValue value);
/* `at` is past the string. Returns the end of the expression, or NULL. */
const char *mh_skip_commented_expression(const char *at, const char *end);
