/* The verifiers: consumers that check a dump, against itself (files.c) or against a server (server.c). Their states:
 *
 *   1. begin      The server verifier compares extra objects, attributes and accounts, and then every definition. Its
 *                 sessions then become read-only, since the dump's --where is run in them.
 *   2. chunk      The file verifier decodes the chunk, as a job. The server verifier only collects its descriptor.
 *   3. table_end  The server verifier checksums the table on the server (rows.c): chunk by chunk if the dump's bounds
 *                 mean the same there, and otherwise whole. Its ranges leave no gap, so extra rows show too. Many jobs
 *                 share the reading of a large range (table_sum.c).
 *   4. end        Waits for the jobs, and fails with MH_ERROR_DAMAGED if there was any finding.
 *
 * A difference is logged and counted, and never stops the run. Any other failure does. No table is written to, and no
 * snapshot is taken, so a server that is being written to may differ. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/model/consumer.h"
#include "myhaul/server/connection/server.h"

/* For a restore that is under way. Each map is from mh_object_key() of a table to its staged MhObject, or is NULL. */
typedef struct {
    GHashTable *staged;     /* nothing is compared but the rows of these, in their staged copies */
    GHashTable *compared;   /* all is compared but the rows of these */
    gboolean is_unfinished; /* the load still has its journal, and rightly so */
} MhVerifyScope;

/* Decodes every chunk and compares it with its descriptor. Borrows `run`. */
MhConsumer *mh_file_verifier_new(const MhRun *run);
/* Compares the server's definitions and rows with the dump's. Borrows its arguments. `scope` may be NULL. */
MhConsumer *mh_server_verifier_new(MhServer *server, const MhVerifyScope *scope, const MhRun *run);
