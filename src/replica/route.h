/* Where a replica is to connect, and where it is to start. */
#pragma once

#include "myhaul/replica/replicator.h"

typedef struct {
    MhLog *log;
    GPtrArray *obstacles; /* sentences */
} MhVerdict;

void mh_verdict_add(MhVerdict *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef struct {
    MhServerOptions source; /* borrowed, but for its host */
    const char *channel;
    char *file; /* NULL if it is not known */
    guint64 offset;
    char *gtid_set; /* likewise; "" before the first transaction */
    gboolean by_gtid;
    gboolean uses_tls;
    gboolean is_recorded;  /* the position is the dump's */
    gboolean is_to_dumped; /* that of the dumped server itself */
} MhRoute;

/* `replica_hostname` may be NULL. Borrows the rest. */
void mh_route_plan(MhRoute *self, const MhReplicateOptions *options, const MhCatalog *catalog,
                   const char *replica_hostname, MhVerdict *verdict);
void mh_route_clear(MhRoute *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhRoute, mh_route_clear)
