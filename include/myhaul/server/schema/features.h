/* What a server understands, found out by asking it. Nothing is changed. Use it from one thread at a time. */
#pragma once

#include "myhaul/server/connection/conn.h"

typedef enum {
    MH_FEATURE_CHARSET,
    MH_FEATURE_COLLATION,
    MH_FEATURE_SQL_MODE,
    MH_FEATURE_ENGINE,
    MH_FEATURE_PLUGIN,
    MH_FEATURE_TABLESPACE,
    MH_FEATURE_FUNCTION,
} MhFeature;

typedef struct MhFeatures MhFeatures;

/* Borrows `conn`, and changes its current database. */
MhFeatures *mh_features_new(MhConn *conn);
/* After a failure to ask, it answers TRUE to everything. */
gboolean mh_features_has(MhFeatures *self, MhFeature kind, const char *name);
/* The server's objection to the syntax of a definition, or NULL. The caller owns the result. */
char *mh_features_object_to(MhFeatures *self, const MhObject *object);
/* Its objection to a table's columns, keys and options, from a trial with a temporary table, in the same way. */
char *mh_features_try_table(MhFeatures *self, const MhObject *table);
/* Reports the first failure to ask. */
gboolean mh_features_check(MhFeatures *self, GError **error);
void mh_features_free(MhFeatures *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhFeatures, mh_features_free)

/* What a character set that is named alone means on this server, as MhOrigin's `default_collations` has it. The caller
 * owns the result. */
char *mh_server_default_collations(const MhServer *server);
/* Whether a variable is on in this session, which may have failed to change it. A variable that the server lacks is
 * off. */
gboolean mh_conn_setting_is_on(MhConn *conn, const char *variable, gboolean *is_on, GError **error);
