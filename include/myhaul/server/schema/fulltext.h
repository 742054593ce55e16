/* The settings of a server that decide which words a FULLTEXT index holds. No definition records them. */
#pragma once

#include "myhaul/server/connection/server.h"

/* As MhOrigin's `fulltext_settings` has them. The caller owns the result. */
char *mh_server_fulltext_settings(const MhServer *server);
/* Says in which of them `target` differs for a table of this engine and parser, or returns NULL. `settings` are the
 * source's, and `parser` may be NULL. The caller owns the result. */
char *mh_fulltext_difference(const char *settings, const MhServer *target, const char *engine, const char *parser);
