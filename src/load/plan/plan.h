/* What a load is to do, and the questions that its steps ask of that. The files of plan/ fill it in, and change nothing
 * on the target. From then on it is only read, by any thread. */
#pragma once

#include "collations.h"
#include "myhaul/load/journal.h"
#include "myhaul/load/load.h"
#include "myhaul/rows/inserts.h"
#include "myhaul/server/accounts/grants.h"
#include "myhaul/server/schema/definitions.h"
#include "myhaul/sql/table/table_steps.h"

struct MhLoadPlan {
    MhServer *server;
    MhCatalog *catalog;
    const MhLoadOptions *options;
    const MhLoadState *state;
    const MhRun *run;
    gboolean is_dry;
    MhConn *conn; /* these two only while the plan is made */
    MhInspector *inspector;

    /* The dump. */
    char *identity[MH_IDENTITY_PARTS];
    GHashTable *incoming;             /* from mh_inspect_key() to MhObject */
    GHashTable *incoming_accounts;    /* from mh_account_label() to MhAccount */
    GPtrArray *databases;             /* MhObject */
    GPtrArray *broken;                /* MhObject: from mh_list_broken() */
    const MhObject *journal_database; /* the first; NULL if accounts are loaded alone */

    /* Earlier loads. */
    MhJournal *journal;   /* the one that is resumed, or one to be created; NULL where the account may keep none */
    GPtrArray *abandoned; /* MhJournal: of loads that this one does over */
    gboolean resumes;
    gboolean is_superseded;   /* the journal of an earlier attempt is gone, and not by this load's doing */
    gboolean is_cleared;      /* an earlier attempt has dropped what was in the way */
    gboolean is_complete;     /* an earlier attempt has loaded everything, so nothing below is filled in */
    gboolean is_swapped;      /* an earlier attempt has put the staged tables in use */
    gboolean has_all_tables;  /* it has done that, or has paused just before */
    gboolean may_be_complete; /* --resume met no journal, but objects */

    /* The target, before this attempt changes it. */
    GHashTable *existing;         /* from mh_inspect_existing() */
    GHashTable *accounts;         /* from mh_accounts_existing(); NULL if they cannot be seen */
    GHashTable *shared_databases; /* the names of those that keep tables which are not the load's */
    MhGrants *grants;
    MhCollations *collations; /* only with --direct */

    /* What is to be done. */
    gboolean is_staging;           /* the tables are built beside those in use, and swapped in */
    GPtrArray *obstacles;          /* sentences: why the load must not start */
    GHashTable *actions;           /* MhObject or MhAccount to MhLoadAction */
    GPtrArray *tables;             /* MhTablePlan */
    GHashTable *by_object;         /* MhObject to MhTablePlan */
    GPtrArray *extra_objects;      /* MhObject: the target's, which --drop-database drops and the dump lacks */
    GPtrArray *suspended_triggers; /* MhObject: the target's, which are dropped while the rows go in */
    GHashTable *suspended_keys;    /* from mh_object_key() of those */
    GPtrArray *made_writable;      /* MhObject: databases that are READ ONLY on the target */
    GPtrArray *made_read_only;     /* MhObject: databases that are READ ONLY once all is loaded */
    GPtrArray *foreign_keys;       /* MhForeignKey */
    GPtrArray *sequence_uses;      /* MhSequenceUse */
    GVariant *routine_grants;      /* of the type MH_ROUTINE_GRANTS */
    guint flawed_objects;          /* these four are for MhLoadResult */
    guint kept_objects;
    guint64 kept_rows;
    guint64 kept_bytes;
};

/* A table that the load creates or fills. */
typedef struct {
    MhLoadPlan *plan;
    MhObject *table;
    MhObject *target; /* the existing table whose definition stays, when the dump does not create it */
    char *key;        /* its subject in the journal */
    /* Of the table on the target. Thousands of these take much memory, so it is here only while this table's own plan
     * is made, and throughout with --direct and for a merge. Other code has mh_table_plan_parse(), and the next few. */
    MhTableDef *definition;
    char *counter_column;    /* the one with AUTO_INCREMENT, or NULL */
    guint64 defined_counter; /* the AUTO_INCREMENT in the definition, or 0 */
    guint defined_columns;
    guint index_count; /* secondary ones */
    gboolean has_settable_counter;
    gboolean is_versioned;
    gboolean has_foreign_keys;
    gboolean defers_indexes; /* if its definition allows that */

    MhTableSteps *steps;     /* NULL for a table created whole */
    double index_cost;       /* in bytes of rows that take as long to load */
    MhTargetColumn *columns; /* for each column of the dump */
    guint64 counter;         /* the AUTO_INCREMENT that it is given after its rows, or 0 */
    gboolean appends;        /* to rows that are not the load's */
    MhDuplicatePolicy duplicates;
    gboolean is_transactional;   /* as it is on the target */
    gboolean has_delete_trigger; /* known only for a system-versioned table */
    gboolean checks_generated;   /* its stored generated columns must come out as on the source */
    gboolean by_insert;
    gboolean has_one_writer;
    gboolean is_filled_at_once; /* and not when all tables are created */
    gboolean may_warn;          /* its definition can raise warnings about values that are stored exactly */

    gboolean is_staged;
    MhObject *stored;    /* what the rows go into: `table`, or its staged copy */
    GPtrArray *triggers; /* MhObject: if it is staged, all that it has from the swap on, in firing order */
    char *fingerprint;   /* of `target` */

    gboolean is_direct;    /* its tablespace is to be built and imported */
    MhObject *import_name; /* only the name that it has until its import is complete; NULL if there can be none */
    MhObject *built;       /* if it is direct: `table`, with its stored generated columns after the others */
    MhTableSteps *fallback_steps; /* in place of `steps`, if that fails */
    char *fallback_reason;        /* why it, or some of its indexes, go through SQL in spite of --direct */

    /* What an earlier attempt has left of it. */
    gboolean is_created;
    gboolean starts_over; /* all of that is undone */
    gboolean was_importing;
    gboolean is_imported;
    gboolean awaits_name;         /* imported, but still without its own name */
    const char *pending_warnings; /* that only reading the rows back can judge */
} MhTablePlan;

/* Between a table of the load and one that stays. */
typedef struct {
    char *name;
    MhObject *child;
    MhObject *parent;
    GPtrArray *columns; /* names */
    GPtrArray *parent_columns;
} MhForeignKey;

typedef struct {
    const MhTablePlan *table;
    char *column;
    MhObject *sequence;        /* that the load does not bring */
    gboolean is_whole_default; /* and not a part of an expression */
} MhSequenceUse;

/* Has only the dump filled in. Borrows all but the catalog. */
MhLoadPlan *mh_plan_new(MhServer *server, MhCatalog *catalog, const MhLoadOptions *options, const MhLoadState *state,
                        const MhRun *run);
void mh_plan_obstruct(MhLoadPlan *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The target's object of this kind and name, with its definition. Call it only while the plan is made. */
MhObject *mh_plan_inspect(const MhLoadPlan *self, const MhObject *object, GError **error);

/* What has this object's name in a map from mh_inspect_key(), or NULL. */
const MhObject *mh_plan_look_up(const MhLoadPlan *self, GHashTable *objects, const MhObject *object);
/* The object that was on the server under this one's name, or NULL. */
const MhObject *mh_plan_existing(const MhLoadPlan *self, const MhObject *object);
/* The object of this load with this name, or NULL. */
const MhObject *mh_plan_incoming(const MhLoadPlan *self, MhObjectKind kind, const char *database, const char *name);
/* Whether the load creates the object or account, anew or in place of another. */
gboolean mh_plan_creates(const MhLoadPlan *self, gconstpointer subject);
gboolean mh_plan_creates_named(const MhLoadPlan *self, MhObjectKind kind, const char *database, const char *name);
/* Whether the load builds this table of the dump beside the target's tables. `table` may be NULL. */
gboolean mh_plan_stages(const MhLoadPlan *self, const MhObject *table);
/* The plan of the table that this trigger is on, or NULL. */
MhTablePlan *mh_plan_table_of(const MhLoadPlan *self, const MhObject *trigger);
/* Whether the target's object in the place of this one is dropped or emptied before any table is filled. */
gboolean mh_plan_clears(const MhLoadPlan *self, const MhObject *object);
/* Whether the object is a sequence that takes the place of a sequence. */
gboolean mh_plan_replaces_sequence(const MhLoadPlan *self, const MhObject *object);
/* Whether the load drops the target's object of this name, though it has none to put in its place. */
gboolean mh_plan_drops_extra(const MhLoadPlan *self, const char *database, MhObjectKind kind, const char *name);
/* Of a load that is resumed, the one with which it began. */
gboolean mh_plan_has_policy(const MhLoadPlan *self, MhExistingPolicy policy);
/* Whether the account has any of these privileges, which commas separate, on the whole server. */
gboolean mh_plan_has_global(const MhLoadPlan *self, const char *privileges);
/* An entry in the journal that is resumed, or else in an abandoned one, or NULL. */
const MhEntry *mh_plan_recall(const MhLoadPlan *self, MhStep step, const char *subject);
/* The most bytes that the target lets one transaction write, or G_MAXUINT64. */
guint64 mh_plan_transaction_limit(const MhLoadPlan *self, gboolean is_transactional);

/* Whether the load creates the table that the rows go into. */
static inline gboolean
mh_table_plan_creates(const MhTablePlan *self)
{
    return self->target == NULL || self->is_staged;
}

/* What has the definition of the table on the target. */
static inline const MhObject *
mh_table_plan_model(const MhTablePlan *self)
{
    return self->target != NULL ? self->target : self->table;
}

/* That definition, and the one of the table that the rows go into. Planning has parsed both, so these cannot fail. The
 * caller owns the result. */
MhTableDef *mh_table_plan_parse(const MhTablePlan *self);
MhTableDef *mh_table_plan_parse_stored(const MhTablePlan *self);

static inline const MhColumn *
mh_column_named(const GPtrArray *columns, const char *name)
{
    int position = mh_columns_find(columns, name);
    return position >= 0 ? columns->pdata[position] : NULL;
}
