/* The pieces of a report for scripts. */
#pragma once

#include "myhaul/layout/native/manifest.h"

#include <jansson.h>

/* NULL is JSON's null. */
void mh_json_set_text(json_t *object, const char *key, const char *text);
/* As a string, so that 64 bits survive any parser. */
void mh_json_set_count(json_t *object, const char *key, guint64 count);
/* Returns `child`, which `parent` then owns. */
json_t *mh_json_set(json_t *parent, const char *key, json_t *child);

typedef struct {
    guint64 rows;
    guint64 chunks;
    guint64 bytes;
    guint64 file_bytes;
} MhAmounts;

MhAmounts mh_amounts_of_manifest(const MhManifest *manifest);
void mh_json_set_amounts(json_t *object, MhAmounts amounts);
/* What is known of any dump, without its key. */
void mh_json_set_manifest(json_t *object, const MhManifest *manifest);
/* The caller owns the result. */
char *mh_json_report(const json_t *root);
