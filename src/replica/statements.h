/* The statements that set replication up, in each server's own words. Each function appends to `out`. */
#pragma once

#include "filters.h"

typedef struct {
    gboolean is_mariadb;
    guint version;
    GHashTable *procedures; /* the names of a managed server's mysql.rds_*; NULL for any other */
} MhReplicaDialect;

/* `gtid_set` is what MySQL is to add to its history, or MariaDB's whole position. */
void mh_append_gtids(GPtrArray *out, const MhReplicaDialect *dialect, const char *gtid_set);
/* A trial starts from the file, or from the source's first, and would apply nothing for years. */
void mh_append_source(GPtrArray *out, const MhReplicaDialect *dialect, const MhRoute *route, gboolean is_trial);
void mh_append_filters(GPtrArray *out, const MhReplicaDialect *dialect, const MhRoute *route, const GPtrArray *filters);
void mh_append_start(GPtrArray *out, const MhReplicaDialect *dialect, const MhRoute *route, gboolean is_trial);
/* Stops the channel, and removes it. */
void mh_append_removal(GPtrArray *out, const MhReplicaDialect *dialect, const MhRoute *route);
/* Removes the server's binlogs and all its GTIDs. */
void mh_append_history_reset(GPtrArray *out, const MhReplicaDialect *dialect);

/* The procedure with which a managed server would be pointed along this route, or NULL if it has none. */
const char *mh_managed_setter(const MhReplicaDialect *dialect, const MhRoute *route);
