/* Finding out what is to be dumped. */
#pragma once

#include "myhaul/base/jobs.h"
#include "myhaul/model/selection.h"
#include "myhaul/snapshot/snapshot.h"

/* The selected objects, without definitions, each database followed by what it holds. */
GPtrArray *mh_schema_list(MhConn *conn, const MhSelection *selection, gboolean *is_partial, MhLog *log, GError **error);
/* Reads their definitions on the snapshot's workers. Fails with MH_SCHEMA_ERROR if DDL has touched one. */
gboolean mh_schema_read(const MhCatalog *catalog, MhSnapshot *snapshot, const MhRun *run, GError **error);
/* Likewise for a dry run, with no snapshot. In both, an object that cannot be carried is omitted, and no failure. */
gboolean mh_schema_preview(MhConn *conn, const GPtrArray *objects, GError **error);
/* Forgets the definitions that were read only for the sake of the rows, and the flaws of what is not dumped. */
void mh_schema_drop_unselected(const GPtrArray *objects, const MhSelection *selection);
/* Fails with MH_SCHEMA_ERROR unless the same objects are selected now. */
gboolean mh_schema_confirm(MhConn *conn, const MhSelection *selection, const GPtrArray *objects, GError **error);
/* Likewise for the accounts, which no snapshot covers either. */
gboolean mh_schema_confirm_accounts(MhConn *conn, const GPtrArray *accounts, GError **error);
