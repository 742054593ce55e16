/* Guesses at what a mistyped word was meant to be. */
#pragma once

#include <glib.h>

/* The string among `candidates` that is closest to `word`, or NULL if none is close. */
const char *mh_suggest(const char *word, const GPtrArray *candidates);
