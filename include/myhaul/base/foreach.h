/* A typed loop over a GPtrArray. */
#pragma once

#include <glib.h>

/* Runs its body with `type *item` as each element in turn, also those that the body appends. `break` and `continue`
 * work as in any loop. The outer loop runs once: it is there because one `for` cannot declare variables of two types.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type and a declared name cannot stand in parentheses. */
#define MH_FOREACH(type, item, array)                                                                                  \
    for (type *item = NULL, *item##_once = GUINT_TO_POINTER(1); item##_once != NULL; item##_once = NULL)               \
        for (guint item##_index = 0; item##_index < (array)->len && (item = (array)->pdata[item##_index], TRUE);       \
             item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */
