/* A server as mysql://USER:PASSWORD@HOST:PORT/?OPTION=VALUE&..., of which every part may be left out. */
#pragma once

#include "setting.h"

/* Adds its parts as settings of the command line. `option` names it in messages, which never show it. */
gboolean mh_url_read(const char *url, const char *option, GPtrArray *settings, GError **error);
/* Hides a password, where ps would show it. */
void mh_url_wipe(char *word);
