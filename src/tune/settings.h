/* Which settings pay in a load, by measurement. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/connection/conn.h"

typedef struct {
    const char *name;
    guint64 value;
} MhGlobalSetting;

/* The MhGlobalSettings to change on this server. */
GArray *mh_settings_choose(const MhConn *conn, guint64 row_bytes);
/* Whether it may choose a setting of this name. */
gboolean mh_settings_has(const char *name);
/* Brings the connection's MhServer up to date with all of those. */
gboolean mh_settings_reread(MhConn *conn, GError **error);
/* Names those that cost this load the most, if any does. */
void mh_settings_advise(const MhServer *server, guint64 row_bytes, gboolean is_tuned, MhLog *log);
