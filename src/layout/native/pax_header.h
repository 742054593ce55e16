/* What a file's pax comment says in a stream, so that the file can be checked and used as it arrives. */
#pragma once

#include "records.h"

/* `facts`, which is taken over, is encrypted if there are `keys`. */
char *mh_pax_header_write(const char *sha256, json_t *facts, const MhKeys *keys, GError **error);
/* Checks the content, and returns the header's object, with "sha256". */
json_t *mh_pax_header_read(const char *comment, const GString *content, GError **error);
/* Its facts, which may be an empty object. */
json_t *mh_pax_header_facts(json_t *header, const MhKeys *keys, GError **error);
