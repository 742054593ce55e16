/* Reads an imported table back, in key ranges that can be read side by side. */
#pragma once

#include "load/apply/tables.h"

typedef struct MhReadBack MhReadBack;

/* `chunks` are all the table's MhChunks. It borrows them, and `load`. */
MhReadBack *mh_read_back_new(const MhTableLoad *load, const GPtrArray *chunks);
void mh_read_back_free(MhReadBack *self);

guint mh_read_back_count(const MhReadBack *self);
/* Once for each number, from any thread. */
gboolean mh_read_back_range(MhReadBack *self, guint number, MhConn *conn, GError **error);
/* After all of those: fails unless they have found just the rows of the chunks. */
gboolean mh_read_back_check(const MhReadBack *self, GError **error);
