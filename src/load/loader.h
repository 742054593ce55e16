/* What the files of the load engine share. */
#pragma once

#include <stdatomic.h>

#include "journal.h"
#include "load/direct/collations.h"
#include "myhaul/base/jobs.h"
#include "myhaul/base/mutex.h"
#include "myhaul/load/load.h"
#include "myhaul/rows/format.h"
#include "myhaul/server/definitions.h"
#include "myhaul/server/grants.h"
#include "myhaul/server/retry.h"
#include "myhaul/sql/table_steps.h"

typedef struct {
    MhConsumer consumer;
    MhServer *server;
    const MhLoadOptions *options;
    MhLoadState *restore;
    const MhRun *run;
    MhCatalog *catalog;
    MhStorage *storage;
    gboolean is_dry;

    MhConn *owner;          /* idle; holds the load's lock */
    GPtrArray *connections; /* one for each worker; while no job runs, the first is the main thread's */
    MhGrants *grants;
    GHashTable *incoming; /* from mh_inspect_key() to the MhObjects of this load */
    GHashTable *existing; /* from mh_inspect_existing(), before this attempt changed anything */
    GHashTable *accounts; /* from mh_accounts_existing(), likewise; NULL if they cannot be seen */
    GHashTable *actions;  /* MhObject or MhAccount to MhLoadAction */
    GPtrArray *obstacles;

    char *identity[MH_IDENTITY_PARTS];
    MhJournal *journal;   /* NULL where the account may keep none */
    GPtrArray *abandoned; /* MhJournal: of earlier loads that this one does over */
    gboolean resumes;
    gboolean is_cleared;      /* by an earlier attempt */
    GPtrArray *aside;         /* MhObject: the target's triggers that are dropped while the rows go in */
    GVariant *routine_grants; /* see account_plan.h */
    GPtrArray *links;         /* MhForeignKey */
    MhCollations *collations; /* only with --direct */

    GPtrArray *tables;     /* MhTableLoad */
    GHashTable *by_object; /* MhObject to MhTableLoad */
    MhJobs *jobs;
    MhJob *all_created;
    MhGate *index_gate;
    atomic_ullong steps;
    /* Reported as they are met, but the load goes on, so that as much as can be is restored. */
    atomic_uint refused_objects;
    atomic_uint differing_tables;
    pthread_mutex_t lock;
} MhLoader;

typedef struct MhDirectTable MhDirectTable;

typedef struct {
    MhLoader *loader;
    MhObject *table;
    MhObject *target;            /* the existing table that is filled, when the dump does not create it */
    char *key;                   /* its subject in the journal */
    MhTableDef *definition;      /* of the table on the target */
    MhTableSteps *steps;         /* NULL for a table created whole */
    gboolean *converted;         /* for each column: the target keeps its text in another form */
    gboolean is_created;         /* by an earlier attempt */
    gboolean starts_over;        /* whatever an earlier attempt has done to it is undone */
    guint64 counter;             /* the AUTO_INCREMENT that it gets back after it is emptied */
    gboolean appends;            /* to rows that are not the load's */
    gboolean has_delete_trigger; /* known only for a table with a history */
    gboolean by_insert;
    gboolean may_warn; /* its definition can raise warnings about values that are stored exactly */
    MhGate *gate;
    MhJob *finish;
    MhJob *zero_length_job; /* the last that loads such versions, which all later chunks wait for */
    double index_cost;      /* in bytes of rows that take as long to load */

    MhDirectTable *direct;  /* NULL unless it sets out on the direct way */
    char *fallback_reason;  /* why it, or some of its indexes, go through SQL in spite of --direct */
    gboolean was_importing; /* when an earlier attempt stopped */
    gboolean has_fallen_back;
    gboolean is_imported; /* in this attempt or an earlier one */
    MhObject *staged;     /* the table under the name that it has until its import is complete, or NULL */

    /* Under the loader's lock. */
    guint64 bytes_seen;
    MhChecksum checksum;
    MhChecksum generated;
    gboolean is_inexact;
    char *doubt; /* warnings that only reading the rows back can judge */
} MhTableLoad;

/* A foreign key with one end in the load. */
typedef struct {
    char *name;
    MhObject *child;
    MhObject *parent;
    GPtrArray *columns; /* names */
    GPtrArray *parent_columns;
} MhForeignKey;

/* The object that was on the server under this one's name, or NULL. */
const MhObject *mh_loader_existing(const MhLoader *self, const MhObject *object);
/* The object of this load with this name, or NULL. */
const MhObject *mh_loader_incoming(const MhLoader *self, MhObjectKind kind, const char *database, const char *name);
/* Whether this load puts its own rows into the table of this name, in place of any that were there. */
gboolean mh_loader_fills(const MhLoader *self, const char *database, const char *name);
/* Whether the load drops the target's object of this name, though it has none to put in its place. */
gboolean mh_loader_sweeps(const MhLoader *self, const char *database, MhObjectKind kind, const char *name);
MhLoadAction mh_loader_action(const MhLoader *self, gconstpointer subject);
/* Whether the load creates the object, anew or in place of another. */
gboolean mh_loader_creates(const MhLoader *self, gconstpointer subject);
void mh_loader_obstruct(MhLoader *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The caller owns the result. */
char *mh_subject_of(const MhObject *object);

static inline MhConn *
mh_loader_conn(const MhLoader *self)
{
    return self->connections->pdata[0];
}

/* Connects, and works out all that is to be done. What is in the way goes into `obstacles`. Changes nothing. */
gboolean mh_preflight(MhLoader *loader, GError **error);
/* Its steps, in order. */
gboolean mh_find_earlier_loads(MhLoader *loader, GError **error);
gboolean mh_decide_actions(MhLoader *loader, GError **error);
gboolean mh_plan_tables(MhLoader *loader, GError **error);
gboolean mh_plan_triggers(MhLoader *loader, GError **error);
gboolean mh_plan_foreign_keys(MhLoader *loader, GError **error);
gboolean mh_check_target(MhLoader *loader, GError **error);
gboolean mh_check_privileges(MhLoader *loader, GError **error);

/* Fills in `identity`. */
void mh_identify_load(MhLoader *loader);
/* Compares a table with what the journal says of it. */
gboolean mh_plan_resumption(MhTableLoad *self, MhInspector *inspector, GError **error);
/* Starts the journal, and takes those of abandoned loads away. */
gboolean mh_begin_journal(MhLoader *loader, GError **error);

/* Under the name that it has on the target just now. */
static inline const MhObject *
mh_table_stored_as(const MhTableLoad *self)
{
    return self->staged != NULL ? self->staged : self->table;
}

/* As it is on the target. */
static inline gboolean
mh_table_is_transactional(const MhTableLoad *self)
{
    return mh_object_is_transactional(self->target != NULL ? self->target : self->table);
}

static inline MhDuplicatePolicy
mh_table_duplicate_policy(const MhTableLoad *self)
{
    return self->appends && self->table->columns->len > 0 ? self->loader->catalog->duplicates : MH_DUPLICATES_FAIL;
}

gboolean mh_table_create(MhTableLoad *self, MhConn *conn, GError **error);
/* The most bytes that the target lets one transaction write, or G_MAXUINT64. */
guint64 mh_transaction_limit(const MhLoader *loader, gboolean is_transactional);
/* Why the target would refuse a row of this size, or NULL. The caller owns the result. */
char *mh_row_size_obstacle(const MhTableLoad *load, guint64 size);
/* Adds the job that sends it through SQL. Call it before the table's `finish` is submitted, or from a job that it
 * waits for. */
void mh_table_submit_chunk(MhTableLoad *self, MhChunk *chunk, double priority);
/* Says once why its rows are not the source's. The load goes on, and ends with MH_ERROR_DAMAGED. */
void mh_table_report_inexact(MhTableLoad *self, const char *reason);
gboolean mh_table_load_chunk(MhTableLoad *self, MhConn *conn, const MhChunk *chunk, GError **error);
/* Builds the indexes, once all rows are in. */
gboolean mh_table_finish(const MhTableLoad *self, MhConn *conn, GError **error);
gboolean mh_table_add_foreign_keys(const MhTableLoad *self, MhConn *conn, GError **error);

/* Drops and empties what is in the way, and creates the databases and sequences. */
gboolean mh_clear_the_way(MhLoader *loader, GError **error);
gboolean mh_drop_object(const MhLoader *loader, const MhObject *object, GError **error);
/* Routines, views, triggers, events and accounts. Ends by checking that every object exists. */
gboolean mh_create_programs(MhLoader *loader, GError **error);
/* Gives each database back the collation that a killed attempt had taken from it. */
gboolean mh_restore_collations(const MhLoader *loader, GError **error);
/* Warns of rows that a foreign key across the edge of the load leaves without a parent. */
gboolean mh_report_orphans(const MhLoader *loader, GError **error);

/* The accounts, and those of their grants that are still to be made. */
typedef struct MhAccountLoad MhAccountLoad;

/* Creates the accounts. */
MhAccountLoad *mh_account_load_new(MhLoader *loader, GError **error);
/* A grant needs its object, and a view may need a grant, so this is called between them. */
gboolean mh_account_load_grant(MhAccountLoad *self, GError **error);
/* Reports the grants that are left. */
gboolean mh_account_load_finish(MhAccountLoad *self, GError **error);
void mh_account_load_free(MhAccountLoad *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhAccountLoad, mh_account_load_free)
