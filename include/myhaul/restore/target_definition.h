/* A dump that has only rows is read by the definitions of the tables that are to take them. */
#pragma once

#include "myhaul/adapt/adapter.h"

/* Looks the table up under the name that `options` give it. The caller owns the result. */
GString *mh_read_target_definition(MhServer *target, const MhAdaptOptions *options, const MhObject *table,
                                   GError **error);
