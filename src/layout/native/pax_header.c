#include "pax_header.h"

#include "files.h"

#define LONGEST_FACTS ((gsize)16 * 1024 * 1024)

static char *
encrypt_facts(const json_t *facts, const MhKeys *keys, GError **error)
{
    g_autofree char *plain = json_dumps(facts, JSON_COMPACT);
    g_autoptr(GString) encrypted = g_string_new(NULL);
    if (!mh_file_fill(mh_encrypt_sink_new(mh_memory_sink_new(encrypted), keys), plain, strlen(plain), error))
        return NULL;
    return g_base64_encode((const guint8 *)encrypted->str, encrypted->len);
}

char *
mh_pax_header_write(const char *sha256, json_t *facts, const MhKeys *keys, GError **error)
{
    g_autoptr(json_t) owned = facts;
    gboolean is_secret = keys != NULL && json_object_size(owned) > 0;
    g_autofree char *encrypted = is_secret ? encrypt_facts(owned, keys, error) : NULL;
    if (is_secret && encrypted == NULL)
        return NULL;
    g_autoptr(json_t) header = json_pack("{siss ss*}", "myhaul", MH_FORMAT_VERSION, "sha256", sha256, "age", encrypted);
    if (encrypted == NULL && json_object_size(owned) > 0)
        json_object_set(header, "facts", owned);
    return json_dumps(header, JSON_COMPACT | JSON_ENSURE_ASCII);
}

json_t *
mh_pax_header_read(const char *comment, const GString *content, GError **error)
{
    g_autoptr(json_t) header = comment != NULL ? mh_json_parse(comment, strlen(comment), NULL) : NULL;
    g_autofree char *sha256 = mh_sha256(content->str, content->len);
    json_int_t version = json_integer_value(json_object_get(header, "myhaul"));
    if (version < 1)
        mh_fail(error, MH_ERROR_DAMAGED,
                "it lacks the header that 'myhaul dump -o -' gives it. Save any other tar archive uncompressed, "
                "and name the file");
    else if (version > MH_FORMAT_VERSION)
        mh_fail_for_version(error, version);
    else if (g_strcmp0(json_string_value(json_object_get(header, "sha256")), sha256) != 0)
        mh_fail(error, MH_ERROR_DAMAGED, "its SHA-256 is not the one recorded, so it was altered on its way");
    else
        return g_steal_pointer(&header);
    return NULL;
}

json_t *
mh_pax_header_facts(json_t *header, const MhKeys *keys, GError **error)
{
    const char *encoded = json_string_value(json_object_get(header, "age"));
    if (encoded == NULL || keys == NULL)
        return json_is_object(json_object_get(header, "facts")) ? json_incref(json_object_get(header, "facts"))
                                                                : json_object();
    gsize size = 0;
    g_autofree guint8 *encrypted = g_base64_decode(encoded, &size);
    g_autoptr(MhSource) source = mh_decrypt_source_new(mh_memory_source_new(encrypted, size), keys);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    if (mh_source_drain(source, plain, LONGEST_FACTS, NULL, &failure))
        return mh_json_parse(plain->str, plain->len, error);
    mh_fail(error, MH_ERROR_DAMAGED, "its header: %s", failure->message);
    return NULL;
}
