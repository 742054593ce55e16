#include "json.h"

void
mh_json_set_text(json_t *object, const char *key, const char *text)
{
    g_autofree char *valid = text != NULL ? g_utf8_make_valid(text, -1) : NULL;
    json_object_set_new(object, key, valid != NULL ? json_string(valid) : json_null());
}

void
mh_json_set_count(json_t *object, const char *key, guint64 count)
{
    json_object_set_new(object, key, json_sprintf("%" G_GUINT64_FORMAT, count));
}

json_t *
mh_json_set(json_t *parent, const char *key, json_t *child)
{
    json_object_set_new(parent, key, child);
    return child;
}

MhAmounts
mh_amounts_of_manifest(const MhManifest *manifest)
{
    return (MhAmounts){
        .rows = manifest->rows, .chunks = manifest->chunks, .bytes = manifest->bytes, .file_bytes = manifest->file_bytes
    };
}

void
mh_json_set_amounts(json_t *object, MhAmounts amounts)
{
    mh_json_set_count(object, "rows", amounts.rows);
    mh_json_set_count(object, "chunks", amounts.chunks);
    mh_json_set_count(object, "bytes", amounts.bytes);
    mh_json_set_count(object, "file_bytes", amounts.file_bytes);
}

void
mh_json_set_manifest(json_t *object, const MhManifest *manifest)
{
    json_object_set_new(object, "format_version", json_integer(manifest->version));
    mh_json_set_text(object, "tool", manifest->tool);
    mh_json_set_text(object, "started", manifest->started);
    mh_json_set_text(object, "finished", manifest->finished);
    mh_json_set_text(object, "time", manifest->time);
    json_object_set_new(object, "encrypted", json_boolean(manifest->encryption != NULL));
    mh_json_set_count(object, "flawed_objects", manifest->flawed_objects);
    mh_json_set_amounts(mh_json_set(object, "totals", json_object()), mh_amounts_of_manifest(manifest));
}

char *
mh_json_report(const json_t *root)
{
    /* Escapes keep the names exact for a parser, and harmless on a terminal. */
    g_autofree char *text = json_dumps(root, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    return g_strconcat(text, "\n", NULL);
}
