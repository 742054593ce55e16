/* A server's users and roles. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* All MhAccounts but the system's own, roles first. Fails rather than leave out a password. */
GPtrArray *mh_accounts_read(MhConn *conn, GError **error);
/* The server's account of the same name, which has to exist. */
MhAccount *mh_account_read_namesake(MhConn *conn, const MhAccount *account, GError **error);
/* The set of the mh_account_label()s of all accounts. Needs SELECT on mysql.user. */
GHashTable *mh_accounts_existing(MhConn *conn, GError **error);
/* The label of this session's account. */
char *mh_account_in_use(MhConn *conn, GError **error);
/* A set of that label, and of the roles through which it has its privileges. */
GHashTable *mh_accounts_in_use(MhConn *conn, GError **error);
