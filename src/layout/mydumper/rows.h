/* Writes rows as every myloader reads them. Text stays in the bytes of its column's character set. */
#pragma once

#include "names.h"

/* The statements with which each .sql file begins. */
void mh_append_mydumper_header(GString *out, const MhCatalog *catalog, const char *charset);
/* The header of a file with, or about, rows of this table. */
void mh_append_mydumper_rows_header(GString *out, const MhCatalog *catalog, const MhObject *table);
/* MH_FILE_ROWS or MH_FILE_DELIMITED, for the chunks of a dump that is being written. */
MhFileRole mh_mydumper_chunk_role(const MhCatalog *catalog);
/* Takes over `file`. A chunk of delimited text gets an MhTextFile with the LOAD DATA that describes it. */
MhRowWriter *mh_mydumper_row_writer_new(const MhStorage *storage, const MhCatalog *catalog, MhChunk *chunk,
                                        MhSink *file, GError **error);
