/* Starts a load's journal with the decisions of its plan, and takes those of abandoned loads away. */
#pragma once

#include "attempt.h"

gboolean mh_begin_journal(MhLoadAttempt *attempt, GError **error);
