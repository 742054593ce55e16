/* What a builder shares with its feeds. */
#pragma once

#include <stdatomic.h>

#include "chain.h"
#include "myhaul/base/mutex.h"
#include "myhaul/innodb/builder.h"
#include "sorter.h"

typedef struct {
    MhTreeRoot root;
    MhSorter *sorter;
    GPtrArray *chains; /* from the join on: in key order, with NULL where a part has yet to put its own */
} MhIndexBuild;

struct MhBuilder {
    MhBuildPlan plan;
    int fd;
    MhTableLayout *layout;
    MhSpace *space;
    MhIndexBuild *indexes;
    GArray *parts;
    atomic_bool needs_sorting;

    pthread_mutex_t lock;
    GPtrArray *runs; /* chains of the clustered index, unless the rows are sorted */
    guint64 rows;
};

gboolean mh_builder_fail_unsorted(MhBuilder *self, GError **error);
