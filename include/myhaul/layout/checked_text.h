/* A chunk's text, whose rows are checked against its digest while it passes. */
#pragma once

#include "myhaul/layout/chunk_file.h"

/* If not, mh_chunk_check_rows() has to read the chunk by itself. */
gboolean mh_chunk_has_checked_text(const MhCatalog *catalog, const MhChunk *chunk);
/* As mh_chunk_open_text(). A wrong digest shows only at the end, so whoever takes the text must be able to undo that.
 */
MhSource *mh_chunk_open_checked_text(MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk,
                                     GError **error);
