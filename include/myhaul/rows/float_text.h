/* FLOAT and DOUBLE values as text. */
#pragma once

#include "myhaul/model/catalog.h"

#define MH_FLOAT_TEXT_SIZE 40

/* Writes few digits, which read back as exactly this value, and returns their end. */
char *mh_float_write(char *out, double value, MhEncoding encoding);
