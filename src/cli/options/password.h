/* The password prompt. */
#pragma once

#include "myhaul/base/error.h"

/* Reads a line from the controlling terminal without echoing it, and leaves the terminal as it was, also when
 * cancelled. The caller owns `*password`. */
gboolean mh_password_ask(char **password, GCancellable *cancellable, GError **error);
