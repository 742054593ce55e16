/* The rows of the table in layout.c, each of which is in the layout.c of its folder. */
#pragma once

#include "myhaul/layout/layout.h"

extern const MhLayoutOps mh_native_layout;
extern const MhLayoutOps mh_mydumper_layout;
