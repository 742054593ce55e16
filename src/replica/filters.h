/* The filters and rewrite rules without which a partial or renamed copy cannot replicate. */
#pragma once

#include "route.h"

typedef enum {
    MH_FILTER_REWRITE_DB,
    MH_FILTER_DO_TABLE,
    MH_FILTER_IGNORE_TABLE,
    MH_FILTER_WILD_DO_TABLE,
    MH_FILTER_KINDS,
} MhFilterKind;

/* As variables: "replicate_do_table". */
extern const char *const mh_filter_names[];

typedef struct {
    MhFilterKind kind;
    char *first; /* the database, or its old name */
    char *second;
    char *text; /* as in an option: "shop.orders", "shop->copy" */
} MhFilter;

/* MhFilter, sorted by kind. `keeps_rds_tables`: the replica has RDS's own tables too. */
GPtrArray *mh_filters_plan(const MhCatalog *catalog, gboolean keeps_rds_tables, MhVerdict *verdict);
/* For an option file. `channel_prefix`, such as "east." or "east:", may be "". The caller owns the result. */
char *mh_filters_option_lines(const GPtrArray *filters, const char *channel_prefix);
