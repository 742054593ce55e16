/* What the per-table sections make of a dump's tables: fewer rows, fewer columns, and other values. */
#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/dump/dump.h"

typedef struct MhTailor MhTailor;

/* Changes the tables among `objects`, whose definitions have been read. Fails with MH_ERROR_USAGE on a rule that
 * cannot be followed. */
MhTailor *mh_tailor_new(MhConn *conn, const GPtrArray *objects, const MhDumpOptions *options, MhLog *log,
                        GError **error);
/* The most rows to take of it, or 0 for all. */
guint64 mh_tailor_limit(const MhTailor *self, const MhObject *table);
/* Once the rows are read: warns of patterns that matched nothing. */
void mh_tailor_report(const MhTailor *self, MhLog *log);
void mh_tailor_free(MhTailor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTailor, mh_tailor_free)

/* Masks one table's rows. Use it from one thread at a time. */
typedef struct MhMasker MhMasker;

/* NULL for a table without masks. */
MhMasker *mh_masker_new(const MhTailor *tailor, const MhObject *table);
/* The result lasts until the next call. */
const MhValue *mh_masker_apply(MhMasker *self, const MhValue *row, GError **error);
void mh_masker_free(MhMasker *self);
