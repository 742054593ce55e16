/* An age file's header: a stanza for each recipient, which wraps the file key, and a MAC over them all. */
#include <openssl/crypto.h>

#include "private.h"

#define VERSION_LINE "age-encryption.org/v1"
#define STANZA_PREFIX "-> "
#define X25519_PREFIX STANZA_PREFIX "X25519 "
#define MAC_PREFIX "---"
#define FULL_BODY_LINE 64
#define LONGEST_HEADER ((gsize)1024 * 1024)

/* Each wrapping key is used once. */
static const guint8 zero_nonce[MH_AGE_NONCE_SIZE] = { 0 };

GQuark
mh_wrong_key_error_quark(void)
{
    return g_quark_from_static_string("myhaul-wrong-key-error");
}

/* Base64 without padding. */
static char *
encode(const MhAgeKey *value)
{
    return g_strdelimit(g_base64_encode(value->bytes, MH_AGE_KEY_SIZE), "=", '\0');
}

/* GLib's decoder skips what it does not like, so only a text that comes back the same is taken. */
static gboolean
decode(const char *text, MhAgeKey *value)
{
    g_autofree char *padded = g_strconcat(text, "=", NULL);
    gsize size = 0;
    g_autofree guint8 *bytes = g_base64_decode(padded, &size);
    if (size != MH_AGE_KEY_SIZE)
        return FALSE;
    memcpy(value->bytes, bytes, size);
    g_autofree char *canonical = encode(value);
    return strcmp(canonical, text) == 0;
}

static gboolean
derive_wrapping_key(const MhAgeKey *shared, const MhAgeKey *ephemeral, const MhAgeKey *recipient, MhAgeKey *key)
{
    const MhAgeKey salt[] = { *ephemeral, *recipient };
    return mh_age_derive(shared, sizeof *shared, salt, sizeof salt, VERSION_LINE "/X25519", key);
}

static gboolean
compute_mac(const GString *header, const guint8 *file_key, MhAgeKey *mac)
{
    MhAgeKey key;
    return mh_age_derive(file_key, MH_AGE_FILE_KEY_SIZE, NULL, 0, "header", &key) &&
           mh_age_authenticate(&key, header->str, header->len, mac);
}

static gboolean
append_stanza(GString *header, const MhAgeKey *recipient, const guint8 *file_key)
{
    MhAgePair ephemeral;
    MhAgeKey shared;
    MhAgeKey key;
    MhAgeKey wrapped;
    memcpy(wrapped.bytes, file_key, MH_AGE_FILE_KEY_SIZE);
    if (!mh_age_random(&ephemeral.secret, sizeof ephemeral.secret) ||
        !mh_age_public_key(&ephemeral.secret, &ephemeral.public) ||
        !mh_age_agree(&ephemeral.secret, recipient, &shared) ||
        !derive_wrapping_key(&shared, &ephemeral.public, recipient, &key) ||
        !mh_age_seal(&key, zero_nonce, wrapped.bytes, MH_AGE_FILE_KEY_SIZE))
        return FALSE;
    g_autofree char *share = encode(&ephemeral.public);
    g_autofree char *body = encode(&wrapped);
    g_string_append_printf(header, X25519_PREFIX "%s\n%s\n", share, body);
    return TRUE;
}

GString *
mh_age_header_new(const MhKeys *keys, const guint8 file_key[MH_AGE_FILE_KEY_SIZE])
{
    g_autoptr(GString) header = g_string_new(VERSION_LINE "\n");
    for (guint i = 0; i < keys->count; i++)
        if (!append_stanza(header, &keys->pairs[i].public, file_key))
            return NULL;
    MhAgeKey mac;
    if (!compute_mac(g_string_append(header, MAC_PREFIX), file_key, &mac))
        return NULL;
    g_autofree char *text = encode(&mac);
    g_string_append_printf(header, " %s\n", text);
    return g_steal_pointer(&header);
}

static gboolean
unwrap(const MhAgePair *identity, const MhAgeKey *share, MhAgeKey wrapped, guint8 *file_key)
{
    MhAgeKey shared;
    MhAgeKey key;
    if (!mh_age_agree(&identity->secret, share, &shared) ||
        !derive_wrapping_key(&shared, share, &identity->public, &key) ||
        !mh_age_unseal(&key, zero_nonce, wrapped.bytes, MH_AGE_FILE_KEY_SIZE))
        return FALSE;
    memcpy(file_key, wrapped.bytes, MH_AGE_FILE_KEY_SIZE);
    return TRUE;
}

typedef struct {
    MhWindow *window;
    GString *seen;
    const char *line;
} Lines;

static gboolean
fail_malformed(GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "it has no valid header of the age format");
}

static gboolean
next_line(Lines *lines, GError **error)
{
    if (lines->line != NULL)
        g_string_append_c(lines->seen, '\n');
    char *line = NULL;
    gsize length = 0;
    if (!mh_window_next_line(lines->window, &line, &length, error))
        return FALSE;
    if (line == NULL || strlen(line) != length || lines->seen->len > LONGEST_HEADER) {
        fail_malformed(error);
        return FALSE;
    }
    lines->line = line;
    g_string_append(lines->seen, line);
    return TRUE;
}

/* Stanzas of other kinds are for other readers. */
static gboolean
read_stanza(Lines *lines, const MhKeys *keys, guint8 *file_key, gboolean *has_key, GError **error)
{
    gboolean is_ours = g_str_has_prefix(lines->line, X25519_PREFIX);
    MhAgeKey share;
    MhAgeKey wrapped;
    if (is_ours && !decode(lines->line + strlen(X25519_PREFIX), &share))
        return fail_malformed(error);
    do {
        if (!next_line(lines, error))
            return FALSE;
    } while (!is_ours && strlen(lines->line) == FULL_BODY_LINE);
    if (is_ours && !decode(lines->line, &wrapped))
        return fail_malformed(error);
    for (guint i = 0; is_ours && !*has_key && i < keys->count; i++)
        *has_key = unwrap(&keys->pairs[i], &share, wrapped, file_key);
    return TRUE;
}

gboolean
mh_age_header_read(MhWindow *window, const MhKeys *keys, guint8 file_key[MH_AGE_FILE_KEY_SIZE], GError **error)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    Lines lines = { .window = window, .seen = seen };
    if (!next_line(&lines, error))
        return FALSE;
    if (strcmp(lines.line, VERSION_LINE) != 0)
        return fail_malformed(error);

    gboolean has_key = FALSE;
    for (;;) {
        if (!next_line(&lines, error))
            return FALSE;
        if (!g_str_has_prefix(lines.line, STANZA_PREFIX))
            break;
        if (!read_stanza(&lines, keys, file_key, &has_key, error))
            return FALSE;
    }
    MhAgeKey stated;
    MhAgeKey computed;
    if (!g_str_has_prefix(lines.line, MAC_PREFIX " ") || !decode(lines.line + strlen(MAC_PREFIX " "), &stated))
        return fail_malformed(error);
    if (!has_key) {
        g_set_error_literal(error, MH_WRONG_KEY_ERROR, 0, "it was not encrypted to any key of --identity");
        return FALSE;
    }
    g_string_truncate(seen, seen->len - strlen(lines.line) + strlen(MAC_PREFIX));
    return (compute_mac(seen, file_key, &computed) && CRYPTO_memcmp(&stated, &computed, sizeof stated) == 0) ||
           mh_fail(error, MH_ERROR_DAMAGED, "its header was altered after it was encrypted");
}
