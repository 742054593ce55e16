/* What an account's grants say, one privilege or role at a time. */
#pragma once

#include "myhaul/model/account.h"

#define MH_ALL_PRIVILEGES "ALL PRIVILEGES"
#define MH_GRANT_OPTION "GRANT OPTION"

/* In the order in which they can be given. */
typedef enum {
    MH_RIGHT_PRIVILEGE,
    MH_RIGHT_RESTRICTION, /* a partial revoke */
    MH_RIGHT_PROXY,
    MH_RIGHT_ROLE,
    MH_RIGHT_DEFAULT_ROLE,
} MhRightKind;

/* Its strings are borrowed. */
typedef struct {
    MhRightKind kind;
    const char *privilege; /* in upper case */
    const char *program;   /* "PROCEDURE", "PACKAGE BODY" and the like, unless it is on tables */
    const char *database;  /* NULL for all; a pattern, unless there is a name */
    const char *name;      /* NULL for all */
    const char *column;
    const char *user; /* of a role, or of the account that is proxied */
    const char *host;
    gboolean is_grantable; /* of those, or of a dynamic privilege; for others, MH_GRANT_OPTION is a right of its own */
} MhRight;

/* Whether it is one of MySQL's dynamic privileges, which are global, and each have their own grant option. */
gboolean mh_privilege_is_dynamic(const char *privilege);
/* "SELECT (`a`) ON `shop`.`orders`", "the role `reader`". Equal for equal rights. The caller owns the result. */
char *mh_right_describe(const MhRight *self);

/* A set, which keeps its order. */
typedef struct MhRights MhRights;

MhRights *mh_rights_new(void);
/* Takes statements as SHOW GRANTS prints them, or NULL, and passes over the passwords and limits in them. */
MhRights *mh_rights_parse(char *const *statements, GError **error);
void mh_rights_free(MhRights *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRights, mh_rights_free)

/* Copies the strings. */
void mh_rights_add(MhRights *self, const MhRight *right);
guint mh_rights_count(const MhRights *self);
/* Lasts as long as the set. */
const MhRight *mh_rights_at(const MhRights *self, guint index);
gboolean mh_rights_contain(const MhRights *self, const MhRight *right);
MhRights *mh_rights_subtract(const MhRights *self, const MhRights *other);
/* The first few, for a message. The caller owns the result. */
char *mh_rights_describe(const MhRights *self);

/* The statements that give them to `account`. Each is on one object or column, so that none fails for another. */
GStrv mh_rights_grant(const MhRights *self, const MhAccount *account, gboolean is_mariadb);
/* The statement that takes one away, other than a restriction or a default role. The caller owns the result. */
char *mh_right_revoke(const MhRight *self, const MhAccount *account);
