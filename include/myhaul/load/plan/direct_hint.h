/* Tells of --direct, where a large load is about to go without it, and need not. */
#pragma once

#include "myhaul/load/load.h"

/* It judges only the target, since a script's tables are not known until it runs. It never fails the load. */
void mh_suggest_direct_for_script(MhConn *conn, const MhLoadOptions *options, guint64 insert_bytes, const MhRun *run);
