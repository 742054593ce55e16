/* What a user chooses about the load of a script, and what becomes of that. */
#pragma once

#include "myhaul/adapt/adapter.h"
#include "myhaul/load/load.h"
#include "myhaul/model/selection.h"

typedef struct {
    const MhLoadOptions *load; /* of its policies, only fail, drop and append */
    const MhAdaptOptions *adapt;
    const MhSelection *selection;
    const char *label;
    const char *charset;      /* until the script names its own; NULL for utf8mb4 */
    const char *any_database; /* for a script that names none, or NULL to refuse it */
    gboolean only_checks;     /* no run follows, so the check logs the warnings */
} MhScriptOptions;

/* With --direct: how the tables were loaded, or would be. */
typedef struct {
    GPtrArray *sentences; /* one for each table */
    guint direct_tables;
} MhScriptMethods;
