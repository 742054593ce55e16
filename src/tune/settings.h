/* Which settings pay in a load, by measurement. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/conn.h"

typedef struct {
    const char *name;
    guint64 value;
} MhGlobalSetting;

/* The MhGlobalSettings to change on this server. `spare_memory` is its host's, or 0 if that is unknown. */
GArray *mh_settings_choose(const MhServer *server, guint64 row_bytes, guint64 spare_memory);
/* Whether it may choose a setting of this name. */
gboolean mh_settings_has(const char *name);
/* Brings the connection's MhServer up to date with all of those. */
gboolean mh_settings_reread(MhConn *conn, GError **error);
/* Names those that cost this load the most, if any does. */
void mh_settings_advise(const MhServer *server, guint64 row_bytes, gboolean is_tuned, MhLog *log);

/* The bytes that the server could take in addition, if it is a process on this host; otherwise 0. */
guint64 mh_spare_memory(const MhConn *conn);
