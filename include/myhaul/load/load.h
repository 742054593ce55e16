/* The load engine: takes a dump's events and restores it. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/load/load_lock.h"
#include "myhaul/model/consumer.h"
#include "myhaul/server/connection/server.h"
#include "myhaul/throttle/limits.h"

/* What to do about an object that is on the target already. */
typedef enum {
    MH_EXISTING_FAIL,
    MH_EXISTING_DROP,
    MH_EXISTING_TRUNCATE,
    MH_EXISTING_SKIP,
    MH_EXISTING_FILL,
    MH_EXISTING_APPEND,
    MH_EXISTING_MERGE,
} MhExistingPolicy;

typedef enum {
    MH_LOAD_CREATE,
    MH_LOAD_REPLACE,
    MH_LOAD_FILL, /* an empty table of the target's */
    MH_LOAD_TRUNCATE,
    MH_LOAD_APPEND, /* to one that has rows */
    MH_LOAD_KEEP,
} MhLoadAction;

/* In those orders, each ended by NULL. */
extern const char *const mh_existing_policy_names[];
extern const char *const mh_load_action_names[];

typedef struct {
    MhExistingPolicy existing;
    gboolean in_place;  /* drops or empties what it replaces first, instead of loading beside it and swapping */
    const char *where;  /* the SQL condition that chooses the rows to merge, or NULL for all */
    guint lock_timeout; /* seconds for which it keeps trying for a lock on the target's tables */
    gboolean kill_long_queries;
    MhThrottle *throttle; /* of the target; NULL if there are no limits */
    gboolean skip_binlog;
    gboolean translates; /* may leave out what the target's kind of server lacks */
    gboolean resume;
    gboolean replaces_events;    /* even where the target's definitions are kept, since those may be enabled */
    gboolean replaces_programs;  /* likewise for views, routines and triggers, as filling and appending do anyway */
    gboolean empties_databases;  /* drops what they hold besides the dump's objects, too */
    guint64 defer_indexes_above; /* bytes of rows up to which a table is created whole */
    gboolean weighs_indexes;     /* chooses for each table instead, where its size is known beforehand */
    gboolean direct;             /* builds the tablespaces that it can, and has the server import them */
    gboolean approximates;       /* a value that the target cannot hold may become the nearest */
    gboolean pauses_before_swap; /* the attempt ends once all is staged, and the next one swaps */
    gboolean keeps_journal;      /* the caller has more to do, and removes it; until then the load is unfinished */
    gboolean keeps_row_order;    /* also in a table without a key, whose chunks then load one after another */
    gboolean checks_imports;     /* with CHECK TABLE */
} MhLoadOptions;

/* The moments at which a load lets its caller act, in order. All but the first come after the load's checks. */
typedef enum {
    MH_LOAD_PHASE_BEGIN,   /* before the attempt is counted, and before its options are read; in each attempt */
    MH_LOAD_PHASE_DESTROY, /* before anything is dropped or emptied; in each attempt that has that still to do */
    MH_LOAD_PHASE_CHANGE,  /* before the first change of any kind; in each attempt until one has begun */
    MH_LOAD_PHASE_FILL,    /* once what was in the way is gone, before any table is created; in each attempt */
} MhLoadPhase;

/* An engine that has the loader import some of its tables, as its guest: see importer.h. The guest only creates and
 * imports tables, and leaves one empty that it cannot import. */
typedef struct {
    MhLoadLock *lock; /* which the guest shares */
    /* Called for each table at the end. `reason` is why it is empty, why the server has built indexes, or NULL. */
    void (*take_outcome)(gpointer data, const MhObject *table, gboolean is_imported, const char *reason);
    gpointer data;
} MhLoadHost;

/* What the caller knows of a load. The loader only reads it. */
typedef struct {
    const char *dump_id;
    const char *token;      /* unique to this load */
    gboolean only_tables;   /* the user named tables, so databases stay as they are */
    gboolean is_live;       /* the rows come once, as they are dumped, so there is no resuming */
    gboolean reconnects;    /* another attempt follows one that loses a connection */
    gboolean is_copy;       /* the source keeps its non-transactional tables locked until they have all come */
    gboolean is_own_source; /* the target is the server that they are dumped from; a live catalog may tell too */
    const MhLoadHost *host; /* or NULL */
    /* Called on the thread that calls begin(); a failure ends the attempt. */
    gboolean (*enter_phase)(gpointer data, MhLoadPhase phase, MhCatalog *catalog, GError **error);
    gpointer data;
} MhLoadInput;

/* What a plan asks of the server. For rows that come as they are dumped, it rests on estimates. */
typedef struct {
    guint tables;            /* that are still to be created or filled */
    guint64 bytes;           /* of the rows that go into InnoDB through SQL */
    guint64 scattered_bytes; /* of the pages that those change in no order, at any one time */
} MhLoadWork;

/* How far a load has come. Only the loader writes it. */
typedef struct {
    guint attempts;
    gboolean has_begun;         /* the target has been changed */
    gboolean is_resumable;      /* the target holds a record of the progress */
    gboolean has_journal;       /* that record has been written whole, or taken up */
    gboolean is_superseded;     /* it is gone, and not by this load's doing */
    gboolean is_complete;       /* at most the removal of that record is left */
    gboolean was_loaded_before; /* an earlier run had loaded everything, and has kept that record */
    gboolean may_be_complete;   /* --resume met no record, but objects */
    gboolean is_staging;        /* the tables are built beside those in use */
    gboolean awaits_swap;       /* they are whole, and the attempt has paused */
    gboolean has_swapped;       /* they are in use, or may be */
    char journal[32];           /* its name */
    guint triggers_aside;
    guint differing_tables;
    guint flawed_objects;    /* that the dump lacks, or does not hold exactly */
    gboolean ends_read_only; /* the journal's database is to be READ ONLY once the journal is gone */
    guint direct_tables;
    guint sql_tables; /* counted only with `direct` */
    guint64 steps;    /* grows with all that is committed */
    guint kept_objects;
    guint64 kept_rows;
    guint64 kept_bytes;
    MhLoadWork work; /* of the last attempt */
} MhLoadResult;

/* One load, which a lost connection may split into several attempts. Start `result` zeroed. */
typedef struct {
    MhLoadInput input;
    MhLoadResult result;
    GHashTable *staged; /* after a pause, from mh_object_key() of a table to the staged MhObject; the caller frees it */
    MhLoadLock *lock;   /* of the last attempt, or NULL; the caller frees it when it is done with the target */
    MhStorage *stash;   /* of a live input with `direct`: the chunks that may be needed again; the caller frees it */
} MhLoadState;

/* One attempt. Borrows its arguments, and has brought `state->result` up to date when it is freed. */
MhConsumer *mh_loader_new(MhServer *server, const MhLoadOptions *options, MhLoadState *state, const MhRun *run);

/* What a load would do. It does not change once it is made. */
typedef struct MhLoadPlan MhLoadPlan;

typedef struct {
    const GPtrArray *obstacles; /* sentences: why it would not start */
    gboolean resumes;
    guint flawed_objects;
} MhLoadSummary;

/* Makes the checks that a load makes, and changes nothing. Borrows all but the catalog. */
MhLoadPlan *mh_load_plan_new(MhServer *server, MhCatalog *catalog, const MhLoadOptions *options,
                             const MhLoadState *state, const MhRun *run, GError **error);
MhLoadSummary mh_load_plan_summary(const MhLoadPlan *self);
/* `subject` is an MhObject or an MhAccount of the catalog. */
MhLoadAction mh_load_plan_action(const MhLoadPlan *self, gconstpointer subject);
/* With `direct`, a sentence on how a table would be loaded, which the caller owns. Otherwise NULL. */
char *mh_load_plan_describe_method(const MhLoadPlan *self, const MhObject *object);
void mh_load_plan_free(MhLoadPlan *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhLoadPlan, mh_load_plan_free)
