/* A server's users and roles, and what they may do. */
#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/base/log.h"

typedef struct MhGrants MhGrants;

/* Without `user`, those of this session. */
MhGrants *mh_grants_read(MhConn *conn, const char *user, const char *host, GError **error);
/* A NULL `table` asks about the whole database, and a NULL `database` about all. */
gboolean mh_grants_allow(const MhGrants *account, const char *privilege, const char *database, const char *table);
void mh_grants_free(MhGrants *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhGrants, mh_grants_free)

/* All MhAccounts but the system's own, roles first. Fails rather than leave out a password. */
GPtrArray *mh_accounts_read(MhConn *conn, MhLog *log, GError **error);
/* The server's account of the same name, which has to exist. */
MhAccount *mh_account_read_namesake(MhConn *conn, const MhAccount *account, GError **error);
/* The set of the mh_account_label()s of all accounts. Needs SELECT on mysql.user. */
GHashTable *mh_accounts_existing(MhConn *conn, GError **error);
/* The label of this session's account. */
char *mh_account_in_use(MhConn *conn, GError **error);
/* Likewise as a set, with the roles through which it has its privileges. */
GHashTable *mh_accounts_in_use(MhConn *conn, GError **error);
