/* The names of a native dump's files. They are for people: a reader takes the real names from the catalog. */
#pragma once

#include "myhaul/layout/native.h"

#define MH_CATALOG_FILE "catalog.jsonl"
#define MH_CHUNKS_FILE "chunks.jsonl"
#define MH_ACCOUNTS_FILE "accounts.jsonl"
#define MH_DATA_FOLDER "data/"

/* Gives each object a `path` that is readable, safe, and distinct even where case is ignored. */
void mh_native_name_objects(MhCatalog *catalog);
char *mh_native_definition_file(const MhObject *object, const char *suffix);
