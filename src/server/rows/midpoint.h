/* Guesses the middle between two key values, for each type of column. */
#pragma once

#include "myhaul/model/catalog.h"

/* Guesses at a value between two values of a key column, best first, all in the form of a bound's parts. Only the
 * server knows the order, so it has to try them. The last guess is `last` itself. */
GPtrArray *mh_midpoint_guesses(const MhColumn *column, const char *first, const char *last);
