/* Finding out what is to be dumped. */
#pragma once

#include "myhaul/inspect.h"
#include "myhaul/jobs.h"
#include "myhaul/selection.h"
#include "snapshot.h"

/* The selected objects, without definitions, each database followed by what it holds. */
GPtrArray *mh_schema_list(MhConn *conn, const MhSelection *selection, gboolean *is_partial, MhLog *log, GError **error);
/* Reads their definitions on the snapshot's workers. Fails with MH_SCHEMA_ERROR if DDL has touched one. */
gboolean mh_schema_read(const MhCatalog *catalog, MhSnapshot *snapshot, const MhRun *run, GError **error);
/* Reads one definition. An object that cannot be carried is no failure: it is omitted. */
gboolean mh_schema_read_object(MhInspector *inspector, MhConn *conn, MhObject *object, GError **error);
/* Once all are read: omits the triggers of omitted tables, and marks the views that use an omitted object. */
void mh_schema_follow_omissions(const GPtrArray *objects, gboolean ignores_case);
/* Fails with MH_SCHEMA_ERROR unless the same objects are selected now. */
gboolean mh_schema_confirm(MhConn *conn, const MhSelection *selection, const GPtrArray *objects, GError **error);
/* Likewise for the accounts, which no snapshot covers either. */
gboolean mh_schema_confirm_accounts(MhConn *conn, const GPtrArray *accounts, GError **error);
