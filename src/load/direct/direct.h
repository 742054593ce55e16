/* The direct way: a table's tablespace is built here, and the server imports it. */
#pragma once

#include "collations.h"
#include "load/loader.h"

/* Stands in the journal for all the files of a table that was imported. */
#define MH_IMPORTED_ROWS "(imported)"

/* guards.c: adds what forbids --direct to the obstacles. */
gboolean mh_direct_check_server(MhLoader *loader, GError **error);

/* choice.c: gives the table either `direct` or a `fallback_reason`. `referenced` is as for mh_table_steps_new(). */
void mh_direct_choose(MhTableLoad *self, const GPtrArray *referenced);
/* "table shop.orders: direct", or "…: through SQL, since …". The caller owns the result. */
char *mh_direct_describe(const MhTableLoad *self);
/* Logs the way of each table, and counts them. */
void mh_direct_summarize(const MhLoader *loader);

/* import.c. Takes over `sql_steps`, by which the table is created again if the direct way fails. */
MhDirectTable *mh_direct_table_new(MhTableLoad *table, MhTableSteps *sql_steps);
/* In the dump's order, from one thread. */
void mh_direct_table_add_chunk(MhDirectTable *self, MhChunk *chunk);
/* After the last chunk, and before the table's `finish` is submitted. */
void mh_direct_table_submit(MhDirectTable *self);
void mh_direct_table_free(MhDirectTable *self);

/* staging.c: the table that an import goes into. */
MhObject *mh_staging_table_new(MhObject *table);
/* Sets `staged`. */
gboolean mh_staging_create(MhTableLoad *load, MhConn *conn, GError **error);
/* Drops it, if it was created. `stem` says where its files lie, or is NULL while they are still the server's own. */
gboolean mh_staging_take_back(MhTableLoad *load, const char *stem, MhConn *conn, GError **error);
/* Removes the table and the files of an import that an earlier attempt did not finish. */
gboolean mh_direct_remove_leftovers(const MhTableLoad *table, GError **error);
/* Call it once all rows are in, and before anything in an imported table is changed. */
gboolean mh_direct_secure_imports(const MhLoader *loader, GError **error);
/* Gives the imported tables their own names. */
gboolean mh_direct_publish_imports(MhLoader *loader, GError **error);

/* inspection.c: what an INSERT would have checked or done, for a table that has been imported. */
gboolean mh_direct_check_values(const MhTableLoad *self, MhConn *conn, GError **error);
gboolean mh_direct_restore_counter(const MhTableLoad *self, MhConn *conn, GError **error);
/* CHECK TABLE, if --verify asks for it. */
gboolean mh_direct_check_table(const MhTableLoad *self, MhConn *conn, GError **error);
