/* How the accounts of a dump fit a server. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/schema/features.h"
#include "myhaul/sql/account/rights.h"

/* Rewrites the catalog's accounts, which are its own copies, for the server of `conn`. A change that alters their
 * meaning is logged if `translates`, and is otherwise among the account's obstacles. */
gboolean mh_accounts_adapt(MhCatalog *catalog, MhConn *conn, gboolean translates, MhLog *log, GError **error);

/* The privileges that a server has. */
typedef struct MhPrivileges MhPrivileges;

/* Borrows the connection's server. */
MhPrivileges *mh_privileges_read(MhConn *conn, GError **error);
void mh_privileges_free(MhPrivileges *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhPrivileges, mh_privileges_free)
gboolean mh_privileges_has(const MhPrivileges *self, const char *privilege);
/* What grants come to on this server, in a form in which they can be compared: with ALL PRIVILEGES spelled out, and
 * with names in lower case wherever it ignores their case. */
MhRights *mh_privileges_resolve(const MhPrivileges *self, char *const *grants, GError **error);
/* As mh_privileges_resolve(), for the grants that the server's account of this name has now. */
MhRights *mh_privileges_held(const MhPrivileges *self, MhConn *conn, const MhAccount *account, GError **error);

/* Sets `*is_missing` if it is on a column or a stored program that the server lacks, and so cannot be given there. */
gboolean mh_right_misses_object(MhConn *conn, const MhRight *right, gboolean *is_missing, GError **error);
/* Whether the object of a right can be missing only because filters left it out, or because the source lacked it. */
gboolean mh_right_follows_filters(const MhRight *right, const MhCatalog *catalog);
