/* What the files that adapt accounts share. */
#pragma once

#include "myhaul/accounts/adapt.h"
#include "myhaul/sql/login.h"

typedef struct {
    MhCatalog *catalog;
    MhConn *conn;
    const MhServer *target;
    MhFeatures *features;
    MhPrivileges *privileges;
    MhLog *log;
    gboolean translates;
    gboolean from_mariadb;
    gboolean to_mariadb;
    GPtrArray *drafts; /* MhAdaptedAccount, one for each account */
} MhAdaptation;

/* An account, taken apart. */
typedef struct {
    MhAccount *account;
    char *label; /* as on the source */
    MhLogin *login;
    gboolean has_new_login; /* its statements have to be written anew */
    MhRights *rights;
} MhAdaptedAccount;

static inline gboolean
mh_adaptation_crosses(const MhAdaptation *self)
{
    return self->from_mariadb != self->to_mariadb;
}

/* Of a change that only --translate allows. */
void mh_adapted_account_note(const MhAdaptation *self, const MhAdaptedAccount *draft, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void mh_adapted_account_obstruct(const MhAdaptedAccount *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The steps. The first is for all accounts at once, since roles tie them together. */
void mh_adapt_roles(const MhAdaptation *self);
gboolean mh_adapt_login(const MhAdaptation *self, MhAdaptedAccount *draft, GError **error);
MhRights *mh_adapt_privileges(const MhAdaptation *self, const MhAdaptedAccount *draft, const MhRights *rights,
                              GError **error);
