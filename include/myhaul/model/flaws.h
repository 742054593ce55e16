/* What a dump cannot carry exactly. The rest of it is kept, and no command that meets such an object ends with 0. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/model/catalog.h"

/* The object's omission, or the flaw of a part that it has at present. NULL if it is exact. */
const char *mh_object_flaw(const MhObject *self);
/* Its omission or either flaw, whether or not that part has been read. */
const char *mh_object_recorded_flaw(const MhObject *self);
/* Leaves only its name in the dump. */
void mh_object_omit(MhObject *self, const char *reason);
/* Logs its flaw as an error, and returns whether it has one. */
gboolean mh_object_report_flaw(const MhObject *self, MhLog *log);
/* Fails with MH_ERROR_DAMAGED unless `count` is 0. `outcome` says what was done all the same: "the dump is kept". */
gboolean mh_check_flaw_count(guint64 count, const char *outcome, GError **error);
/* Both steps, for a list of MhObjects. */
gboolean mh_check_flaws(const GPtrArray *objects, const char *outcome, MhLog *log, GError **error);
