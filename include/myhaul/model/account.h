/* A user or a role, as plain data. Strings are UTF-8 and owned by their struct; an absent one is NULL. */
#pragma once

#include "myhaul/base/foreach.h"

typedef struct {
    char *user;
    char *host; /* NULL for a role of MariaDB */
    gboolean is_role;
    char *plugin;      /* that checks its password */
    char *definition;  /* one CREATE statement; NULL for MariaDB's PUBLIC, which always exists */
    GStrv alterations; /* ALTER USER statements, for what one CREATE cannot say; may be NULL */
    GStrv grants;      /* the statements that give it its privileges and roles, in order */

    /* Of a copy that was adapted to a target. */
    GStrv former_grants;     /* those that a rename has changed, as they were; may be NULL */
    GStrv obstacles;         /* sentences: why the target cannot give it its grants or settings; may be NULL */
    char *password_obstacle; /* why the target cannot take its password */
    gboolean keeps_password; /* a load has found it on the target, and has left it the password that it had there */
} MhAccount;

GPtrArray *mh_account_list_new(void);
MhAccount *mh_account_copy(const MhAccount *self);
void mh_account_free(MhAccount *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhAccount, mh_account_free)
/* For messages, and as a hash key: "account app@%", "role reader". The caller owns the result. */
char *mh_account_label(const char *user, const char *host);
/* Whether it has the name of a role through which RDS, Aurora or Cloud SQL gives out privileges. */
gboolean mh_account_is_service_role(const MhAccount *self);
