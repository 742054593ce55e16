/* What an account may do, going by SHOW GRANTS. */
#pragma once

#include "myhaul/server/connection/conn.h"

typedef struct MhGrants MhGrants;

/* Without `user`, those of this session. */
MhGrants *mh_grants_read(MhConn *conn, const char *user, const char *host, GError **error);
/* A NULL `table` asks about the whole database, and a NULL `database` about all. */
gboolean mh_grants_allow(const MhGrants *account, const char *privilege, const char *database, const char *table);
void mh_grants_free(MhGrants *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhGrants, mh_grants_free)
