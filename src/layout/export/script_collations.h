#pragma once

#include "myhaul/model/catalog.h"

/* Appends the statements that give a script's session the default collations of the dumped server, and those that stop
 * the script on a server where an object would answer differently. They come before any change. */
void mh_script_append_collations(GString *out, const MhCatalog *catalog);
