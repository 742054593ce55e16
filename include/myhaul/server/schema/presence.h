/* Whether a server has what an object uses. */
#pragma once

#include "myhaul/server/connection/conn.h"

typedef enum {
    MH_PRESENT,         /* or the account may not know */
    MH_PRESENT_IN_PART, /* it lacks one of the columns, or is a view that does not work */
    MH_ABSENT,
} MhPresence;

/* `used` is one of the objects that mh_object_uses() lists. */
gboolean mh_inspect_presence(MhConn *conn, const MhObject *used, MhPresence *presence, GError **error);
/* The set of the names of loadable functions (UDFs), in lower case. It is empty if the account may not see them. */
GHashTable *mh_inspect_loadable_functions(MhConn *conn, GError **error);
