/* Lists the objects that are to be dumped, and reads their definitions. */
#pragma once

#include "myhaul/base/jobs.h"
#include "myhaul/model/selection.h"
#include "myhaul/snapshot/snapshot.h"

/* The selected objects, without definitions, each database followed by what it holds. `helpers` are as for
 * mh_conn_spread(). */
GPtrArray *mh_schema_list(MhConn *conn, const GPtrArray *helpers, const MhSelection *selection, gboolean *is_partial,
                          MhLog *log, GError **error);
/* Reads their definitions on the snapshot's workers. Fails with MH_SCHEMA_ERROR if DDL has touched one. */
gboolean mh_schema_read(const MhCatalog *catalog, MhSnapshot *snapshot, MhJobs *jobs, GError **error);
/* Reads them for a dry run, with no snapshot. Both mark an object that no dump can hold as omitted, and go on. */
gboolean mh_schema_preview(MhConn *conn, const GPtrArray *objects, GError **error);
/* Forgets the definitions that were read only for the sake of the rows, and the flaws of what is not dumped. */
void mh_schema_drop_unselected(const GPtrArray *objects, const MhSelection *selection);
/* Fails with MH_SCHEMA_ERROR unless the server still has the catalog's objects and accounts, which were listed before
 * any lock was taken. */
gboolean mh_schema_confirm(MhConn *conn, const MhSelection *selection, const MhCatalog *catalog, GError **error);
