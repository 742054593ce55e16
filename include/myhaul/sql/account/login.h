/* How an account logs in: what its CREATE USER and ALTER USER statements say. */
#pragma once

#include "myhaul/model/account.h"

#define MH_NATIVE_PLUGIN "mysql_native_password"
#define MH_SETTING_EXPIRED "PASSWORD EXPIRE"
#define MH_SETTING_LOCKED "ACCOUNT LOCK"

typedef struct {
    char *identified;    /* the IDENTIFIED clause as it was printed, or NULL */
    char *plugin;        /* its first; NULL if it asks for no password */
    char *hash;          /* or whatever else that plugin keeps; may be NULL */
    char *older_hash;    /* of a second password, which MySQL retains; may be NULL */
    gboolean has_others; /* further plugins, as alternatives or as factors */
    GPtrArray *settings; /* each that is not the default: "REQUIRE SSL", "MAX_USER_CONNECTIONS 5", "ACCOUNT LOCK" */
} MhLogin;

/* For an account that has passed mh_account_check(). A role of MariaDB has nothing in it. */
MhLogin *mh_login_parse(const MhAccount *account);
void mh_login_free(MhLogin *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhLogin, mh_login_free)

gboolean mh_login_has(const MhLogin *self, const char *setting);
/* Removes the password, and the setting that says it has expired. The other settings stay. */
void mh_login_forget_password(MhLogin *self);
/* `verb` is CREATE or ALTER. The caller owns the result. */
char *mh_login_statement(const MhLogin *self, const char *verb, const MhAccount *account);
/* What has to follow that statement, or NULL for nothing. */
GStrv mh_login_alterations(const MhLogin *self, const MhAccount *account);
