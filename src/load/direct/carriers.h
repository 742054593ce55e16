/* A partition's tablespace is imported into a carrier: a table like the partitioned one, but without partitions.
 * EXCHANGE PARTITION then moves it in. By then the server has confirmed that each row belongs there. */
#pragma once

#include "load/apply/tables.h"
#include "myhaul/sql/table/partitioning.h"

typedef struct MhCarriers MhCarriers;

/* Borrows its arguments. Any thread may call. `leaf` is always a place in the partitioning's `leaves`. */
MhCarriers *mh_carriers_new(const MhTableLoad *load, const MhPartitioning *partitioning, GError **error);
void mh_carriers_free(MhCarriers *self);
/* Creates, under the name of `table`, a carrier that fits this partition. */
gboolean mh_carriers_create(const MhCarriers *self, const MhObject *table, guint leaf, MhConn *conn, GError **error);
/* These two are for an imported carrier, in this order. The first has the server test its rows, or leaves that to the
 * second, which locks the whole table. That exchanges the carrier with its partition, and drops it. */
gboolean mh_carriers_confirm(const MhCarriers *self, guint leaf, MhConn *conn, GError **error);
gboolean mh_carriers_exchange(const MhCarriers *self, guint leaf, MhConn *conn, GError **error);

/* A carrier is named after the table's `import_name`, and so are its files. The caller owns these. */
MhObject *mh_carrier_name(const MhObject *import_name, guint leaf);
char *mh_carrier_stem(const char *stem, guint leaf);
gboolean mh_carriers_drop(const MhObject *import_name, MhConn *conn, GError **error);
/* Once they are dropped. `stem` is the table's own, and `count` that of its leaves. */
gboolean mh_carriers_remove_files(const MhObject *import_name, const char *stem, guint count, MhConn *conn,
                                  GError **error);
