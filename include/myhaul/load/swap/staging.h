/* Staged tables: those that a load builds beside the ones in use, under names that no client knows. */
#pragma once

#include "myhaul/load/journal.h"

/* A copy of `table`, with its label, under the name that it has until the swap, and with `definition` made fit for
 * that name. It has no foreign keys, which would tie it to tables that are in use. It lies in the table's database,
 * unless the server would refuse a name of one of its CHECKs there. `load` is the journal's MH_IDENTITY_NAMES. */
MhObject *mh_staged_table(const MhServer *server, const char *load, MhObject *table, const GString *definition,
                          GError **error);
/* Whether mh_staged_table() has put it into a database of the load's own. */
gboolean mh_staged_is_apart(const MhObject *staged);
/* Creates that database, like the one named `model`, unless it exists or is not needed. */
gboolean mh_staged_create_database(MhConn *conn, const MhObject *staged, const char *model, GError **error);

/* Adds the entries which say that the load stages its tables. Write them before the first one is created. */
gboolean mh_staging_queue_start(GPtrArray *queue, MhConn *conn, GError **error);
/* Adds the entry by which a staged table is found again. Positions count from 0, and leave no gap. */
void mh_staging_queue_table(GPtrArray *queue, const MhObject *staged, guint position);
gboolean mh_journal_is_staging(const MhJournal *journal);
/* MhObject: the staged tables that it had recorded when it was read. */
GPtrArray *mh_staging_list(const MhJournal *journal);
/* Drops all that a load has staged, by its journal as it is on the server. Its swap must not be under way, and
 * the session has foreign_key_checks off. */
gboolean mh_staging_clear(const MhJournal *journal, MhConn *conn, GError **error);
