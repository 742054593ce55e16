/* Loads a table by building its tablespace, which the server imports under a name of its own. */
#pragma once

#include "load/apply/tables.h"

/* Call it before the table's `finish` is submitted, which then waits for the import. The jobs own the result. */
MhImport *mh_import_new(MhTableLoad *load);
/* For each of the table's chunks, from any thread. They are in the dump's order, unless the input is live. */
void mh_import_add_chunk(MhImport *self, MhChunk *chunk);
/* After the last of them. It is the last call on `self`. */
void mh_import_end(MhImport *self);
/* Logs how each table was loaded, and counts them. */
void mh_direct_summarize(const MhLoadAttempt *attempt);

gboolean mh_import_table_create(MhTableLoad *load, MhConn *conn, GError **error);
/* Drops it, if it was created. `stem` says where its files lie, or is NULL while they are still the server's own. */
gboolean mh_import_table_drop(MhTableLoad *load, const char *stem, MhConn *conn, GError **error);
/* Does that for a load that is stopped during the import. The server does not know of the files yet, so they would
 * outlast a DROP DATABASE, and on MySQL keep that database from being created again. */
void mh_import_table_discard(const MhLoadAttempt *attempt, const MhObject *table, const char *stem);
/* Drops all that have not got their names, for a load that is given up. `conn` is none of the attempt's. */
gboolean mh_import_drop_unnamed(const MhLoadAttempt *attempt, MhConn *conn, GError **error);
/* Removes the tables and the files of imports that an earlier attempt did not finish. */
gboolean mh_import_remove_leftovers(MhLoadAttempt *attempt, GError **error);
/* The same for the table of another load, which goes by that one's journal. */
gboolean mh_import_abandon(const MhJournal *journal, const MhObject *table, MhConn *conn, GError **error);
/* An MhJobFunc for a table's `finish`, whichever way it has gone. What a crash could still undo is left for the next.
 */
gboolean mh_import_finish_table(gpointer data, guint worker, GError **error);
/* Once all rows are in: makes the imported tables durable, builds their other indexes, and gives them their names. */
gboolean mh_import_publish(MhLoadAttempt *attempt, GError **error);

gboolean mh_direct_check_values(const MhTableLoad *self, MhConn *conn, GError **error);
gboolean mh_direct_restore_counter(const MhTableLoad *self, MhConn *conn, GError **error);
/* CHECK TABLE, if --verify asks for it. */
gboolean mh_direct_check_table(const MhTableLoad *self, MhConn *conn, GError **error);
