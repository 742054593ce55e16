/* Which partitioned tables --direct can import, and gains by. */
#include "myhaul/innodb/router.h"
#include "steps.h"

/* Measured, in milliseconds. Each partition that has rows takes five statements of DDL, and EXCHANGE PARTITION takes
 * longer the more partitions the table has. Exchanges follow each other, while a load through SQL has all threads. */
#define MARIADB_COST 20
#define MARIADB_COST_FOR_EACH_OTHER 0.02
#define MYSQL_COST 50
#define MYSQL_COST_FOR_EACH_OTHER 0.25
#define SQL_COST_OF_ROW 0.01
#define MOST_USEFUL_THREADS 8
/* So little is not worth the server's CPU that SQL would take. */
#define ACCEPTED_LOSS 1000

static gboolean
is_slower_than_sql(const MhTablePlan *self, guint partitions)
{
    const MhLoadPlan *plan = self->plan;
    double each = mh_server_is_mariadb(plan->server) ? MARIADB_COST + MARIADB_COST_FOR_EACH_OTHER * partitions
                                                     : MYSQL_COST + MYSQL_COST_FOR_EACH_OTHER * partitions;
    double through_sql = (double)self->table->rows * SQL_COST_OF_ROW / MIN(plan->run->threads, MOST_USEFUL_THREADS);
    return each * partitions > through_sql + ACCEPTED_LOSS;
}

static char *
collation_obstacle(const MhTablePlan *self, const MhPartitionRule *rule)
{
    for (guint i = 0; rule->columns != NULL && i < rule->columns->len; i++) {
        const MhColumnDef *column = rule->columns->pdata[i];
        gboolean is_text = g_str_has_suffix(column->type, "char");
        const char *collation = is_text ? mh_collations_obstacle(self->plan->collations, column) : NULL;
        if (collation != NULL)
            return g_strdup_printf("it is partitioned by a %s in %s", column->type, collation);
    }
    return NULL;
}

char *
mh_direct_partition_obstacle(const MhTablePlan *self)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhPartitioning) partitioning = mh_partitioning_parse(self->definition, &failure);
    if (partitioning == NULL || !mh_router_check(partitioning, self->built, self->definition, &failure))
        return g_strdup(failure->message);
    /* MySQL refuses to exchange a partition then, even if that is innodb_file_per_table. */
    if (self->definition->tablespace != NULL)
        return g_strdup("it is partitioned, and names a TABLESPACE");
    char *obstacle = collation_obstacle(self, &partitioning->rule);
    if (obstacle == NULL)
        obstacle = collation_obstacle(self, &partitioning->subrule);
    if (obstacle == NULL && is_slower_than_sql(self, partitioning->leaves->len))
        return g_strdup_printf("it has too few rows for its %u partitions to be imported faster",
                               partitioning->leaves->len);
    return obstacle;
}
