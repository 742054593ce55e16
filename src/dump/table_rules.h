/* What the option file's per-table sections make of a dump's tables: fewer rows, fewer columns, and other values. */
#pragma once

#include "myhaul/dump/dump.h"
#include "myhaul/server/connection/conn.h"

typedef struct MhTableRules MhTableRules;

/* Changes the tables among `objects`, whose definitions have been read. Fails with MH_ERROR_USAGE on a rule that
 * cannot be followed. */
MhTableRules *mh_table_rules_new(MhConn *conn, const GPtrArray *objects, const MhDumpOptions *options, MhLog *log,
                                 GError **error);
/* The most rows to take of it, or 0 for all. */
guint64 mh_table_rules_limit(const MhTableRules *self, const MhObject *table);
/* Once the rows are read: warns of patterns that matched nothing. */
void mh_table_rules_report(const MhTableRules *self, MhLog *log);
void mh_table_rules_free(MhTableRules *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTableRules, mh_table_rules_free)

/* Masks one table's rows. Use it from one thread at a time. */
typedef struct MhMasker MhMasker;

/* NULL for a table without masks. */
MhMasker *mh_masker_new(const MhTableRules *rules, const MhObject *table);
/* The result lasts until the next call. */
const MhValue *mh_masker_apply(MhMasker *self, const MhValue *row, GError **error);
void mh_masker_free(MhMasker *self);
