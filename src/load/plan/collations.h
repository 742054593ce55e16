/* The target's collations, and the weights of those whose order can be followed. Any thread may call. */
#pragma once

#include "myhaul/innodb/builder.h"
#include "myhaul/server/connection/conn.h"

typedef struct MhCollations MhCollations;

/* Borrows the server of `conn`, and opens a connection of its own when it is first asked for weights. */
MhCollations *mh_collations_read(MhConn *conn, GError **error);
/* The name of the column's collation if its order cannot be followed, and otherwise NULL. */
const char *mh_collations_obstacle(const MhCollations *self, const MhColumnDef *column);
gboolean mh_collations_is_single_byte(const MhCollations *self, const char *charset);
/* An MhFindWeightsFunc. */
MhWeights *mh_collations_find_weights(gpointer self, guint number, GError **error);
/* Closes that connection. */
void mh_collations_disconnect(MhCollations *self);
void mh_collations_free(MhCollations *self);
