/* What the account may see and do on a server that is dumped. */
#pragma once

#include "myhaul/model/selection.h"
#include "myhaul/server/connection/conn.h"

/* Fails if the account's privileges would make the server hide, without an error, a part of what is selected. */
gboolean mh_inspect_check_visible(MhConn *conn, const GPtrArray *selected, const MhSelection *selection, MhLog *log,
                                  GError **error);

/* What the account's grants allow. A managed service may refuse all the same. */
typedef struct {
    gboolean backup_lock;
    gboolean global_lock;
    gboolean table_locks; /* in all databases among the objects */
    gboolean process;     /* to see other sessions, and InnoDB's own catalog */
    gboolean position;
} MhDumpPrivileges;

gboolean mh_inspect_dump_privileges(MhConn *conn, const GPtrArray *objects, MhDumpPrivileges *privileges,
                                    GError **error);
