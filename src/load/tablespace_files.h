/* A table's files in the server's data directory. */
#pragma once

#include <sys/stat.h>

#include "myhaul/server/connection/conn.h"

typedef struct {
    char *stem;    /* within the data directory, and without a suffix: "shop/orders" */
    int directory; /* of its database */
    GBytes *tablespace;
    GBytes *description;
    struct stat model; /* of the tablespace, for its owner and mode */
} MhTableFiles;

/* Has the server export the empty table, and reads its files. */
MhTableFiles *mh_table_files_export(MhConn *conn, const MhObject *table, GError **error);
/* Puts the description, and the nameless file `tablespace`, where the server looks for them once it has none. */
gboolean mh_table_files_place(const MhTableFiles *self, int tablespace, GError **error);
/* Once they are imported: makes the tablespace durable, and takes the description away. */
gboolean mh_table_files_sync(const MhTableFiles *self, int tablespace, GError **error);
void mh_table_files_free(MhTableFiles *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTableFiles, mh_table_files_free)

/* Removes what is left under `stem` of a table that does not exist, if that is a name which its files can have. */
gboolean mh_table_files_remove(MhConn *conn, const MhObject *table, const char *stem, GError **error);
