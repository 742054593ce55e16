/* What the files of the load engine share. */
#pragma once

#include <stdatomic.h>

#include "myhaul/conn.h"
#include "myhaul/ddl.h"
#include "myhaul/jobs.h"
#include "myhaul/load.h"
#include "myhaul/mutex.h"

typedef struct {
    MhConsumer consumer;
    MhServer *server;
    const MhLoadOptions *options;
    const MhRun *run;
    MhCatalog *catalog;
    MhStorage *storage;

    GPtrArray *connections; /* one for each worker; while no job runs, the first is the main thread's */
    GHashTable *existing;   /* from mh_inspect_existing(), before anything was changed */
    GPtrArray *tables;      /* MhTableLoad */
    GHashTable *by_object;  /* MhObject to MhTableLoad */
    MhJobs *jobs;
    MhJob *all_created;
    MhGate *index_gate;
    gboolean requires_primary_key;
    /* Reported as they are met, but the load goes on, so that as much as can be is restored. */
    atomic_uint refused_objects;
    atomic_uint differing_tables;
    pthread_mutex_t lock;
} MhLoader;

typedef struct {
    MhLoader *loader;
    MhObject *table;
    MhObject *target;       /* the existing table that is filled, when the dump does not create it */
    MhTableDef *definition; /* of the table on the target */
    MhTableSteps *steps;    /* NULL for a table created whole */
    gboolean *converted;    /* for each column: the target keeps its text in another form */
    gboolean by_insert;
    gboolean may_warn; /* its definition can raise warnings about values that are stored exactly */
    MhGate *gate;
    MhJob *finish;
    double index_cost; /* in bytes of rows that take as long to load */

    /* Under the loader's lock. */
    guint64 bytes_seen;
    MhTally tally;
    MhTally generated;
    char *doubt; /* warnings that only reading the rows back can judge */
} MhTableLoad;

/* The object that was on the server under this one's name, or NULL. */
const MhObject *mh_loader_existing(const MhLoader *self, const MhObject *object);

/* Fails, having changed nothing, if the load could not succeed or would destroy something unasked. */
gboolean mh_preflight(MhLoader *loader, MhConn *conn, GError **error);
/* Decides how each table is created and filled. */
gboolean mh_plan_tables(MhLoader *loader, MhConn *conn, GError **error);

/* Runs `attempt` again, a few times, after a deadlock or a lock wait that timed out. */
typedef gboolean (*MhAttemptFunc)(MhConn *conn, gconstpointer data, GError **error);
gboolean mh_retry(const MhLoader *loader, MhConn *conn, MhAttemptFunc attempt, gconstpointer data, GError **error);
/* Likewise for DDL, which also fails if the server says that it has created something else. */
gboolean mh_run_ddl(const MhLoader *loader, MhConn *conn, const GString *statement, GError **error);

gboolean mh_table_create(MhTableLoad *self, MhConn *conn, GError **error);
gboolean mh_table_load_chunk(MhTableLoad *self, MhConn *conn, const MhChunk *chunk, GError **error);
/* Builds the indexes, once all rows are in. */
gboolean mh_table_finish(const MhTableLoad *self, MhConn *conn, GError **error);
gboolean mh_table_add_foreign_keys(const MhTableLoad *self, MhConn *conn, GError **error);

/* What the server said of the rows that it was sent. */
typedef struct {
    guint64 rows;
    guint64 warnings;
    GString *first_warnings;
} MhReceipt;

gboolean mh_send_by_load_data(const MhTableLoad *table, MhConn *conn, const MhChunk *chunk, MhReceipt *receipt,
                              GError **error);
gboolean mh_send_by_insert(const MhTableLoad *table, MhConn *conn, const MhChunk *chunk, MhReceipt *receipt,
                           GError **error);
void mh_receipt_add(MhReceipt *self, MhConn *conn);
/* Appends the expression for a column whose value stands, as bytes, in the variable @v<position>. */
void mh_append_from_variable(GString *out, const MhTableLoad *table, guint position);

/* All but tables. */
gboolean mh_drop_existing(const MhLoader *loader, MhConn *conn, GError **error);
gboolean mh_create_databases_and_sequences(const MhLoader *loader, MhConn *conn, GError **error);
/* Routines, views, triggers and events. Ends by checking that every object exists. */
gboolean mh_create_programs(MhLoader *loader, MhConn *conn, GError **error);
