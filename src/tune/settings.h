/* The settings of a server that bear on a load. */
#pragma once

#include "choice.h"
#include "myhaul/base/log.h"
#include "myhaul/server/connection/conn.h"

/* `process` is from mh_conn_peer_process(). */
MhTargetSettings mh_settings_of(const MhServer *server, guint process);
/* Whether a setting of this name may be chosen. */
gboolean mh_settings_has(const char *name);
/* Brings the connection's MhServer up to date with all of those. */
gboolean mh_settings_reread(MhConn *conn, GError **error);
/* Names those that cost this load the most, if any does. */
void mh_settings_advise(const MhServer *server, const MhLoadWork *work, gboolean is_tuned, MhLog *log);
