/* Dumping the rows of tables. */
#pragma once

#include <stdatomic.h>

#include "myhaul/base/jobs.h"
#include "previous_bounds.h"
#include "table_rules.h"
#include "throttle.h"

/* What all tables share. All of it is borrowed. */
typedef struct {
    const MhDumpOptions *options;
    const MhRun *run;
    const MhCatalog *catalog;
    MhSnapshot *snapshot;
    MhThrottle *throttle;
    const MhTableRules *tailor;
    MhStorage *storage;
    MhConsumer *consumer;
    MhJobs *jobs;
    MhGate *holder_gate;
} MhDumpContext;

typedef struct {
    const MhDumpContext *context;
    MhObject *table;
    GPtrArray *selected;  /* MhColumn, borrowed: the table's, its generated ones, then what else the key needs */
    guint *key_positions; /* in `selected` */
    guint64 row_size;     /* estimated */
    guint64 piece_size;   /* the bytes that one query should read */
    MhGate *gate;
    GArray *precedent; /* MhStretch */
    guint64 earlier_rows;
    atomic_uint chunks;
    atomic_uint open_pieces;
    atomic_uint pieces_read;
    atomic_ullong rows;
} MhTableDump;

/* A stretch of a table that one job either cuts in two, or reads. */
typedef struct {
    MhTableDump *dump;
    GStrv lower;
    GStrv upper;
    char *partition;
    char *order; /* sorts pieces by key */
    guint64 estimated_rows;
    guint64 row_size;
    const MhStretch *stretches; /* those of the precedent that it covers, which then give its estimates */
    guint stretch_count;
    gboolean is_end;         /* cut off as the table's growing end */
    gboolean is_zero_length; /* of a history, it is first to read the versions that ended as they began */
} MhPiece;

/* Submits the jobs that dump the table, and send its events. */
MhTableDump *mh_table_dump_start(const MhDumpContext *context, MhObject *table);
void mh_table_dump_free(MhTableDump *self);

typedef struct {
    GStrv rest; /* the first key that the limit left unread, or NULL */
    guint64 rows;
    guint64 bytes;
} MhPieceResult;

/* Writes up to `limit` rows of the piece as chunks; all of them if `limit` is 0. */
gboolean mh_piece_read(const MhPiece *piece, MhConn *conn, guint64 limit, MhPieceResult *result, GError **error);
