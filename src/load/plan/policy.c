#include "policy.h"

#include "myhaul/model/flaws.h"

/* The entries in a table's indexes from which building them afterwards makes up for the ALTER. The benchmark's
 * sections "indexes" and "long-rows" measure these. */
#define FEWEST_ENTRIES_IN_MARIADB 8000
#define FEWEST_ENTRIES_IN_MYSQL 30000
/* An entry costs as much more, added with its row, as reading this much of the table from disk again. */
#define BYTES_WORTH_AN_ENTRY 1024
#define LARGE_ENTRY 256
/* The server's time for INSERTs, as a multiple of that for LOAD DATA, and the part of a load that they must save. */
#define INSERT_COST 1.7
#define LEAST_GAIN_BY_INSERTS 0.2

static gboolean
meets_table(const MhPolicyCase *self)
{
    return self->existing != NULL && self->existing->kind == MH_OBJECT_TABLE;
}

gboolean
mh_policy_needs_rows(const MhPolicyCase *self)
{
    MhExistingPolicy policy = self->options->existing;
    const MhObject *table = self->object;
    if (!meets_table(self) || policy == MH_EXISTING_MERGE)
        return FALSE;
    if (table->definition == NULL)
        return table->has_rows && policy != MH_EXISTING_TRUNCATE;
    /* Even a load without rows must not take a database that is in use for an empty one. */
    if (policy == MH_EXISTING_FILL)
        return table->kind == MH_OBJECT_TABLE && mh_table_owns_rows(table);
    return policy == MH_EXISTING_APPEND && table->has_rows;
}

static MhDecision
decide_by_rows(const MhPolicyCase *self)
{
    MhExistingPolicy policy = self->options->existing;
    if (!self->holds_rows)
        return (MhDecision){ .action = self->object->has_rows ? MH_LOAD_FILL : MH_LOAD_KEEP };
    if (policy == MH_EXISTING_APPEND)
        return (MhDecision){ .action = MH_LOAD_APPEND };
    return (MhDecision){ .action = MH_LOAD_KEEP,
                         .conflict = policy == MH_EXISTING_SKIP ? MH_CONFLICT_NONE : MH_CONFLICT_HOLDS_ROWS };
}

/* Stored programs are dropped first, so a load that may well fail on a duplicate key leaves them alone. */
static gboolean
replaces_programs(const MhPolicyCase *self)
{
    MhExistingPolicy policy = self->options->existing;
    return policy == MH_EXISTING_FILL || (policy == MH_EXISTING_APPEND && !self->loads_rows) ||
           (policy == MH_EXISTING_TRUNCATE && self->options->replaces_programs);
}

/* A trigger comes and goes with its table. */
static MhDecision
decide_trigger(const MhPolicyCase *self)
{
    const MhObject *existing = self->existing;
    gboolean is_added = existing == NULL && self->options->existing == MH_EXISTING_APPEND;
    if (!self->creates_table && !is_added && !replaces_programs(self))
        return (MhDecision){ .action = MH_LOAD_KEEP };
    if (!self->creates_table && existing != NULL && strcmp(existing->table, self->object->table) == 0)
        return (MhDecision){ .action = MH_LOAD_REPLACE };
    gboolean is_taken = existing != NULL && !self->drops_existing_table;
    return (MhDecision){ .action = MH_LOAD_CREATE, .conflict = is_taken ? MH_CONFLICT_OTHER_TABLE : MH_CONFLICT_NONE };
}

static MhDecision
decide_existing(const MhPolicyCase *self)
{
    MhExistingPolicy policy = self->options->existing;
    const MhObject *object = self->object;
    if (policy == MH_EXISTING_SKIP || object->kind == MH_OBJECT_DATABASE)
        return (MhDecision){ .action = MH_LOAD_KEEP };
    /* The later checks then find what else would stop --drop-table. */
    if (policy == MH_EXISTING_FAIL)
        return (MhDecision){ .action = MH_LOAD_REPLACE, .conflict = MH_CONFLICT_EXISTS };
    /* Without its own tables, a server can neither drop a routine nor start. */
    if (policy == MH_EXISTING_DROP && mh_database_is_system(object->database) && object->kind == MH_OBJECT_TABLE &&
        meets_table(self))
        return (MhDecision){ .action = object->has_rows ? MH_LOAD_TRUNCATE : MH_LOAD_KEEP };
    if (policy == MH_EXISTING_DROP)
        return (MhDecision){ .action = MH_LOAD_REPLACE };

    gboolean is_same_kind = object->kind == self->existing->kind;
    if (is_same_kind && object->has_rows)
        return (MhDecision){ .action = MH_LOAD_TRUNCATE };
    /* A sequence's position is its data. */
    gboolean is_replaced = (object->kind == MH_OBJECT_SEQUENCE && policy != MH_EXISTING_APPEND) ||
                           (object->kind > MH_OBJECT_TABLE && replaces_programs(self)) ||
                           (object->kind == MH_OBJECT_EVENT && self->options->replaces_events);
    return (MhDecision){ .action = is_replaced ? MH_LOAD_REPLACE : MH_LOAD_KEEP,
                         .conflict = is_same_kind ? MH_CONFLICT_NONE : MH_CONFLICT_OTHER_KIND };
}

/* A merge creates and drops nothing. Its tables are checked as those that are appended to. */
static MhDecision
decide_merge(const MhPolicyCase *self)
{
    if (!self->object->has_rows)
        return (MhDecision){ .action = MH_LOAD_KEEP };
    if (!meets_table(self))
        return (MhDecision){ .action = MH_LOAD_KEEP, .conflict = MH_CONFLICT_NO_TABLE };
    return (MhDecision){ .action = MH_LOAD_APPEND };
}

static MhDecision
decide(const MhPolicyCase *self)
{
    const MhObject *object = self->object;
    if (self->options->existing == MH_EXISTING_MERGE)
        return decide_merge(self);
    if (mh_policy_needs_rows(self))
        return decide_by_rows(self);
    if (object->definition == NULL && !object->has_rows)
        return (MhDecision){ .action = MH_LOAD_KEEP };
    if (object->definition == NULL && !meets_table(self))
        return (MhDecision){ .action = MH_LOAD_KEEP, .conflict = MH_CONFLICT_NO_TABLE };
    if (object->definition == NULL)
        return (MhDecision){ .action = MH_LOAD_TRUNCATE };
    if (object->kind == MH_OBJECT_TRIGGER)
        return decide_trigger(self);
    return self->existing != NULL ? decide_existing(self) : (MhDecision){ .action = MH_LOAD_CREATE };
}

MhDecision
mh_policy_decide(const MhPolicyCase *self)
{
    MhDecision decision = decide(self);
    /* What exists is not given up for an inexact copy. A table that is only emptied keeps its own definition. */
    gboolean would_lose = (decision.action == MH_LOAD_REPLACE && mh_object_flaw(self->object) != NULL) ||
                          (decision.action == MH_LOAD_TRUNCATE && self->object->rows_flaw != NULL);
    if (would_lose && self->options->existing != MH_EXISTING_FAIL)
        return (MhDecision){ .action = MH_LOAD_KEEP, .conflict = decision.conflict, .is_spared = TRUE };
    return decision;
}

gboolean
mh_has_not_null_unique_key(const MhTableDef *definition, gboolean allows_generated)
{
    gboolean fits = FALSE;
    for (guint i = 0; !fits && i < definition->elements->len; i++) {
        const MhElement *index = definition->elements->pdata[i];
        fits = index->kind == MH_ELEMENT_UNIQUE && !index->is_hash;
        for (guint k = 0; fits && k < index->parts->len; k++) {
            const MhIndexPart *part = &g_array_index(index->parts, MhIndexPart, k);
            const MhColumnDef *column = mh_table_def_column(definition, part->column);
            fits = column != NULL && column->not_null && !part->is_prefix && (allows_generated || !column->generated);
        }
    }
    return fits;
}

guint
mh_count_indexes(const MhTableDef *definition)
{
    guint count = 0;
    for (guint i = 0; i < definition->elements->len; i++) {
        MhElementKind kind = ((const MhElement *)definition->elements->pdata[i])->kind;
        count += kind >= MH_ELEMENT_UNIQUE && kind <= MH_ELEMENT_FULLTEXT;
    }
    return count;
}

gboolean
mh_policy_defers_indexes(const MhLoadOptions *options, const MhObject *table, const MhTableDef *definition,
                         gboolean is_mariadb, guint64 buffer_pool)
{
    /* A row makes any number of entries in a FULLTEXT index. */
    if (!options->weighs_indexes || mh_table_def_has(definition, MH_ELEMENT_FULLTEXT))
        return table->bytes > options->defer_indexes_above;
    guint64 entries = table->rows * mh_count_indexes(definition);
    gboolean only_indexes_fit = table->bytes > buffer_pool && entries < buffer_pool / 2 / LARGE_ENTRY;
    return entries >= (is_mariadb ? FEWEST_ENTRIES_IN_MARIADB : FEWEST_ENTRIES_IN_MYSQL) &&
           !(only_indexes_fit && table->bytes / BYTES_WORTH_AN_ENTRY > entries);
}

gboolean
mh_policy_prefers_inserts(double bytes, double index_cost, double all_cost, guint threads)
{
    double with_one_writer = MAX(bytes + index_cost, all_cost / threads);
    double with_inserts =
        MAX(INSERT_COST * bytes / threads + index_cost, (all_cost + (INSERT_COST - 1) * bytes) / threads);
    return with_inserts < (1 - LEAST_GAIN_BY_INSERTS) * with_one_writer;
}
