/* Creates all that comes after the tables, in an order that works: accounts, routines, views, triggers and events. */
#pragma once

#include "attempt.h"

/* Ends by checking that every object exists. */
gboolean mh_create_objects(MhLoadAttempt *attempt, GError **error);
