/* Creates users and roles, and gives them their grants. */
#pragma once

#include "attempt.h"

/* The accounts, and those of their grants that are still to be made. */
typedef struct MhAccountLoad MhAccountLoad;

/* Creates the accounts. */
MhAccountLoad *mh_account_load_new(MhLoadAttempt *attempt, GError **error);
/* A grant needs its object, and a view may need a grant, so this is called between them. */
gboolean mh_account_load_grant(MhAccountLoad *self, GError **error);
/* Reports the grants that are left. */
gboolean mh_account_load_finish(MhAccountLoad *self, GError **error);
void mh_account_load_free(MhAccountLoad *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhAccountLoad, mh_account_load_free)
