/* The first pass over a script. It changes nothing, and finds what would stop the load and what the load needs. */
#pragma once

#include "claims.h"
#include "myhaul/load/importer.h"
#include "myhaul/script/load.h"
#include "read/reader.h"
#include "run/overwrite_check.h"

typedef struct {
    const MhScriptText *text;
    const MhScriptOptions *options;
    MhConn *lookup; /* these three are NULL without a server, and the last two may be with one */
    MhOverwriteCheck *overwrites;
    MhClaims *claims;
    MhImporter *importer;     /* with --direct, or NULL */
    MhScriptMethods *methods; /* gets how each table would be loaded, if no run follows; may be NULL */
    const MhRun *run;
} MhScriptCheck;

typedef struct {
    char id[48];                 /* equal for equal scripts that are filtered and renamed alike */
    gboolean takes_all;          /* the filters leave nothing out */
    gboolean swaps;              /* it replaces something, and does so by swapping */
    const char *direct_obstacle; /* why none of its tables can be imported, or NULL; interned */
    guint64 size;                /* of the statements that are to run */
    guint64 insert_size;         /* of the INSERTs among them */
} MhScriptFindings;

/* Opens the text from its start. `lookup` may be NULL. */
MhScript *mh_script_open(const MhScriptText *text, const MhScriptOptions *options, MhConn *lookup, GError **error);
/* Whether a script that replaces something has to do so by swapping. */
gboolean mh_script_must_swap(const MhScriptOptions *options);
/* Adds the selected objects to `catalog`, and notes them in the claims. */
gboolean mh_script_check(const MhScriptCheck *check, MhCatalog *catalog, MhScriptFindings *findings, GError **error);
