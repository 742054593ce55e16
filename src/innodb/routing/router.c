#include "myhaul/innodb/router.h"

#include "bounds.h"
#include "innodb/index_layout.h"
#include "key_hash.h"

/* The partitions, or the subpartitions. */
typedef struct {
    const MhPartitionRule *rule;
    MhExpression *expression;
    MhRoutedColumn *columns;
    guint column_count;
    MhBounds *bounds;
    MhKeyHash *hash;
} Level;

struct MhRouter {
    const MhPartitioning *partitioning;
    MhTableLayout *layout;
    Level levels[2];
    guint level_count;
};

static gboolean
read_rule(Level *self, const MhObject *table, const MhTableDef *definition, GError **error)
{
    const MhPartitionRule *rule = self->rule;
    if (rule->columns == NULL) {
        self->expression = mh_expression_new(rule->expression, table, definition, error);
        return self->expression != NULL;
    }
    self->column_count = rule->columns->len;
    self->columns = g_new0(MhRoutedColumn, self->column_count);
    for (guint i = 0; i < self->column_count; i++) {
        MhRoutedColumn *column = &self->columns[i];
        if (!mh_routed_column_init(column, rule->columns->pdata[i], table, error))
            return FALSE;
        if (!(rule->method == MH_PARTITION_BY_KEY ? mh_key_hash_takes : mh_bounds_take)(column))
            return mh_fail(error, MH_ERROR_FAILED, "it is partitioned by column %s, which is a %s",
                           column->declared->name, column->declared->type);
    }
    return TRUE;
}

/* As far as that needs no server. */
static MhRouter *
read_rules(const MhPartitioning *partitioning, const MhObject *table, const MhTableDef *definition, GError **error)
{
    g_autoptr(MhRouter) self = g_new(MhRouter, 1);
    *self = (MhRouter){ .partitioning = partitioning,
                        .levels = { { .rule = &partitioning->rule }, { .rule = &partitioning->subrule } },
                        .level_count = partitioning->subrule.method != MH_PARTITION_BY_NOTHING ? 2 : 1 };
    for (guint i = 0; i < self->level_count; i++)
        if (!read_rule(&self->levels[i], table, definition, error))
            return NULL;
    return g_steal_pointer(&self);
}

static gboolean
read_bounds(MhRouter *self, GError **error)
{
    Level *level = &self->levels[0];
    if (level->rule->method >= MH_PARTITION_BY_HASH)
        return TRUE;
    level->bounds = mh_bounds_new(self->partitioning, level->columns, level->column_count, error);
    return level->bounds != NULL;
}

gboolean
mh_router_check(const MhPartitioning *partitioning, const MhObject *table, const MhTableDef *definition, GError **error)
{
    g_autoptr(MhRouter) self = read_rules(partitioning, table, definition, error);
    return self != NULL && read_bounds(self, error);
}

static gboolean
describe_columns(Level *self, const MhTableLayout *layout, const MhBuildPlan *plan, gboolean is_mariadb, GError **error)
{
    for (guint i = 0; i < self->column_count; i++) {
        MhRoutedColumn *column = &self->columns[i];
        column->field = &layout->fields[column->position];
        if (column->field->order != ORDER_STRING || column->field->collation == 0)
            continue;
        column->weights = plan->find_weights(plan->data, column->field->collation, error);
        if (column->weights == NULL)
            return FALSE;
    }
    if (self->rule->method != MH_PARTITION_BY_KEY)
        return TRUE;
    self->hash = mh_key_hash_new(self->columns, self->column_count, self->rule->is_old_key, is_mariadb, plan, error);
    return self->hash != NULL;
}

MhRouter *
mh_router_new(const MhPartitioning *partitioning, const MhBuildPlan *plan, gboolean is_mariadb, GError **error)
{
    g_autoptr(MhRouter) self = read_rules(partitioning, plan->table, plan->definition, error);
    if (self == NULL)
        return NULL;
    self->layout = mh_table_layout_new(plan, error);
    if (self->layout == NULL)
        return NULL;
    for (guint i = 0; i < self->level_count; i++)
        if (!describe_columns(&self->levels[i], self->layout, plan, is_mariadb, error))
            return NULL;
    return read_bounds(self, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_router_free(MhRouter *self)
{
    for (Level *level = self->levels; level < self->levels + self->level_count; level++) {
        g_clear_pointer(&level->expression, mh_expression_free);
        g_clear_pointer(&level->bounds, mh_bounds_free);
        g_clear_pointer(&level->hash, mh_key_hash_free);
        g_free(level->columns);
    }
    g_clear_pointer(&self->layout, mh_table_layout_free);
    g_free(self);
}

/* The server takes the number's 64 bits as signed, and NULL as the lowest of those. */
static int
spread(const MhPartitionRule *rule, MhNumber number)
{
    guint64 lowest = (guint64)1 << 63;
    guint64 bits = number.is_null ? lowest : number.is_negative ? 0 - number.size : number.size;
    if (!rule->is_linear)
        return (int)((bits >= lowest ? 0 - bits : bits) % rule->count);
    guint64 mask = ((guint64)1 << g_bit_storage(rule->count - 1)) - 1;
    return (int)((bits & mask) < rule->count ? bits & mask : bits & mask >> 1);
}

static int
find_part(const Level *self, const MhValue *row, MhRouterScratch *scratch, GError **error)
{
    MhNumber number = { 0 };
    guint32 hash = 0;
    if (self->hash != NULL)
        return mh_key_hash_compute(self->hash, row, scratch, &hash, error)
                   ? spread(self->rule, (MhNumber){ .size = hash })
                   : -1;
    if (self->expression != NULL && !mh_expression_evaluate(self->expression, row, &number)) {
        mh_fail(error, MH_ERROR_FAILED, "the partition of a row cannot be computed");
        return -1;
    }
    if (self->bounds == NULL)
        return spread(self->rule, number);

    scratch->key->len = 0;
    if (self->expression != NULL)
        mh_append_number_key(number, scratch);
    for (guint i = 0; i < self->column_count; i++)
        if (!mh_append_column_key(&self->columns[i], row[self->columns[i].position], scratch, error))
            return -1;
    int partition = mh_bounds_find(self->bounds, scratch->key);
    if (partition < 0)
        mh_fail(error, MH_ERROR_FAILED, "a row fits none of its partitions");
    return partition;
}

int
mh_router_find(const MhRouter *self, const MhValue *row, MhRouterScratch *scratch, GError **error)
{
    int partition = find_part(&self->levels[0], row, scratch, error);
    if (partition < 0 || self->level_count == 1)
        return partition;
    int subpartition = find_part(&self->levels[1], row, scratch, error);
    return subpartition >= 0 ? partition * (int)self->levels[1].rule->count + subpartition : -1;
}
