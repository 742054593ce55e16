/* The statements that describe an account. */
#pragma once

#include "myhaul/sql/lexer.h"

/* Whether `statement` gives or takes privileges or roles, of this account and no other. */
gboolean mh_account_is_grantee(const MhAccount *account, const char *statement);
/* Fails with MH_ERROR_DAMAGED unless all its statements concern this very account. */
gboolean mh_account_check(const MhAccount *account, GError **error);
/* Whether its CREATE statement holds a password's hash, or whatever else its plugin keeps. */
gboolean mh_account_has_secret(const MhAccount *account);
/* MySQL prints an account's default roles within CREATE USER, where they would have to exist already. This takes them
 * out, and returns the statement that sets them, or NULL. */
char *mh_account_split_default_roles(MhAccount *account);
/* Finds the database and the table, or routine, that a grant is on. Each is zero for `*`, and for a grant of roles. */
void mh_grant_find_scope(const char *statement, MhToken *database, MhToken *name, gboolean *is_routine);
