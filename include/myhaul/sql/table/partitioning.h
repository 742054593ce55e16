/* A table's PARTITION BY clause as servers print it, parsed. */
#pragma once

#include "myhaul/sql/table/table_def.h"

/* The servers' own limit, which counts subpartitions. */
#define MH_MOST_PARTITIONS 8192

typedef enum {
    MH_PARTITION_BY_NOTHING,
    MH_PARTITION_BY_RANGE,
    MH_PARTITION_BY_LIST,
    MH_PARTITION_BY_HASH,
    MH_PARTITION_BY_KEY,
} MhPartitionMethod;

/* How a table is divided into partitions, or each partition into subpartitions. */
typedef struct {
    MhPartitionMethod method;
    gboolean is_linear;
    gboolean is_old_key; /* ALGORITHM = 1 */
    MhSpan expression;
    GPtrArray *columns; /* the MhColumnDefs of KEY and COLUMNS; NULL where there is an expression */
    guint count;
} MhPartitionRule;

/* The bound of a RANGE partition, or one member of a LIST. */
typedef struct {
    guint partition;
    MhSpan literals; /* with commas between them */
} MhPartitionValue;

/* What has a tablespace: a subpartition, or a partition that has none. */
typedef struct {
    char *name;
    guint64 max_rows;
    guint64 min_rows;
} MhPartitionLeaf;

typedef struct {
    MhPartitionRule rule;
    MhPartitionRule subrule; /* its count is 1 if there are no subpartitions */
    GArray *values;          /* MhPartitionValue */
    int default_partition;   /* of a LIST, or -1 */
    GArray *leaves;          /* MhPartitionLeaf, partition after partition */
    GString *plain_tail;     /* the definition's `tail` without this clause */
} MhPartitioning;

/* Borrows `table`. Fails on what it does not know, and on partitions that lie elsewhere than their table would. The
 * message can follow "since". */
MhPartitioning *mh_partitioning_parse(const MhTableDef *table, GError **error);
void mh_partitioning_free(MhPartitioning *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhPartitioning, mh_partitioning_free)
