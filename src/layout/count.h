/* The counting pass, for a layout whose dumps have no digests. All rows are read once before a load, so that damage
 * shows before anything is changed, and each chunk has a digest to verify the target by. */
#pragma once

#include "myhaul/rows/text_reader.h"
#include "myhaul/sql/table/table_def.h"

/* Gives a table the columns of its definition, with no key and no generated ones. `ordinals` has the names of the ENUM
 * and SET columns whose values are numbers. */
gboolean mh_count_describe_table(MhObject *table, MhTableDef *definition, GHashTable *ordinals, GError **error);
/* The columns of SELECT *. */
GStrv mh_count_visible_columns(const MhTableDef *definition);
/* Then leaves it only the columns that its files have, and notes a flaw if one is missing. A name may be NULL. */
gboolean mh_count_keep_columns(MhObject *table, const MhTableDef *definition, char *const *names, guint count,
                               GError **error);

/* Reads all rows of a file, and adds one MhChunk for them to the empty `chunks`, or several if they are many. Each is a
 * copy of `file`, whose `file_size` needs to be right only once the reader has reached its end. */
gboolean mh_count_rows(MhTextReader *reader, const MhChunk *file, GPtrArray *chunks, GCancellable *cancellable,
                       GError **error);
