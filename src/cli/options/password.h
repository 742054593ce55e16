/* The password prompt. */
#pragma once

#include "myhaul/base/error.h"

/* Reads a line from the controlling terminal without echoing it, and leaves the terminal as it was, also when
 * cancelled. The caller owns the result. */
char *mh_password_ask(GCancellable *cancellable, GError **error);
