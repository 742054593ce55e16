/* Keys as age-keygen writes them, in Bech32. */
#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/io/file.h"
#include "private.h"

#define RECIPIENT_PREFIX "age"
#define IDENTITY_PREFIX "age-secret-key-"
#define KEY_DIGITS 52
#define CHECK_DIGITS 6
#define LARGEST_IDENTITY_FILE ((gsize)1024 * 1024)

static guint32
add_to_checksum(guint32 checksum, guint digit)
{
    static const guint32 generators[] = { 0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3 };
    guint32 next = (checksum & 0x1ffffff) << 5 ^ digit;
    for (guint bit = 0; bit < G_N_ELEMENTS(generators); bit++)
        next ^= checksum >> (25 + bit) & 1 ? generators[bit] : 0;
    return next;
}

static gboolean
decode(const char *text, const char *prefix, MhAgeKey *key)
{
    static const char alphabet[] = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";
    gsize length = strlen(prefix);
    if (strlen(text) != length + 1 + KEY_DIGITS + CHECK_DIGITS || g_ascii_strncasecmp(text, prefix, length) != 0 ||
        text[length] != '1')
        return FALSE;

    guint32 checksum = 1;
    for (gsize i = 0; i <= length; i++)
        checksum = add_to_checksum(checksum, (guint8)prefix[i] >> 5);
    for (gsize i = 0; i < length; i++)
        checksum = add_to_checksum(checksum, (guint8)prefix[i] & 31);

    guint32 bits = 0;
    guint bit_count = 0;
    gsize filled = 0;
    for (const char *c = text + length + 1; *c != '\0'; c++) {
        const char *place = strchr(alphabet, g_ascii_tolower(*c));
        if (place == NULL)
            return FALSE;
        checksum = add_to_checksum(checksum, (guint)(place - alphabet));
        bits = bits << 5 | (guint32)(place - alphabet);
        bit_count += 5;
        if (bit_count >= 8 && filled < MH_AGE_KEY_SIZE) {
            bit_count -= 8;
            key->bytes[filled++] = (guint8)(bits >> bit_count);
        }
    }
    return checksum == 1;
}

static gboolean
add_pair(MhKeys *self, MhAgePair *pair, GError **error)
{
    if (self->count == MH_AGE_MOST_KEYS)
        return mh_fail(error, MH_ERROR_USAGE, "there are more than the limit of %d keys", MH_AGE_MOST_KEYS);
    self->pairs[self->count++] = *pair;
    OPENSSL_cleanse(pair, sizeof *pair);
    return TRUE;
}

/* As when a key file's content is given in place of a name. Such a text must not be shown. */
static gboolean
holds_secret(const char *text)
{
    return strcasestr(text, IDENTITY_PREFIX "1") != NULL || strchr(text, '\n') != NULL;
}

static gboolean
add_recipient(MhKeys *self, const char *given, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(given));
    if (holds_secret(text))
        return mh_fail(error, MH_ERROR_USAGE,
                       "that is a secret key, which this host should not hold, or several lines. Give one public key, "
                       "as 'age-keygen -y' prints it");
    MhAgePair pair = { 0 };
    if (!decode(text, RECIPIENT_PREFIX, &pair.public))
        return mh_fail(error, MH_ERROR_USAGE, "'%.70s' is %s", text,
                       g_ascii_strncasecmp(text, RECIPIENT_PREFIX "1", strlen(RECIPIENT_PREFIX "1")) == 0
                           ? "mistyped, or no X25519 key: its length or checksum is wrong"
                           : "no public key of age. Give one that begins with age1, from 'age-keygen -y'");
    MhAgeKey trial = { { 1 } };
    if (!mh_age_agree(&trial, &pair.public, &trial))
        return mh_fail(error, MH_ERROR_USAGE, "OpenSSL refuses %s as an X25519 key", text);
    return add_pair(self, &pair, error);
}

MhKeys *
mh_keys_new_for_recipients(const GPtrArray *recipients, GError **error)
{
    g_autoptr(MhKeys) self = g_atomic_rc_box_new0(MhKeys);
    for (guint i = 0; i < recipients->len; i++)
        if (!add_recipient(self, recipients->pdata[i], error))
            return NULL;
    return g_steal_pointer(&self);
}

static gboolean
add_identities(MhKeys *self, char *text, GError **error)
{
    guint before = self->count;
    char *rest = text + (g_str_has_prefix(text, MH_BYTE_ORDER_MARK) ? strlen(MH_BYTE_ORDER_MARK) : 0);
    for (guint number = 1; rest != NULL; number++) {
        const char *line = g_strstrip(strsep(&rest, "\n"));
        MhAgePair pair = { 0 };
        if (*line == '\0' || *line == '#')
            continue;
        if (!decode(line, IDENTITY_PREFIX, &pair.secret))
            return mh_fail(error, MH_ERROR_USAGE,
                           "line %u is no secret key as age-keygen writes it (AGE-SECRET-KEY-1...). SSH keys, plugins "
                           "and files with a passphrase are not supported",
                           number);
        if (!mh_age_public_key(&pair.secret, &pair.public))
            return mh_fail(error, MH_ERROR_USAGE, "OpenSSL refuses line %u as an X25519 key", number);
        if (!add_pair(self, &pair, error))
            return FALSE;
    }
    return self->count > before || mh_fail(error, MH_ERROR_USAGE, "it holds no key");
}

/* The file may be a pipe, so that the secret need not touch a disk. */
static gboolean
add_identity_file(MhKeys *self, const char *path, GError **error)
{
    if (holds_secret(path))
        return mh_fail(error, MH_ERROR_USAGE, "name the file that holds the secret key, not the key itself");
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return mh_fail(error, MH_ERROR_USAGE, "cannot open %s: %s", path, g_strerror(errno));
    g_autoptr(MhSource) file = mh_file_source_new(fd);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    if (mh_source_drain(file, text, LARGEST_IDENTITY_FILE, NULL, &failure))
        add_identities(self, text->str, &failure);
    OPENSSL_cleanse(text->str, text->len);
    return failure == NULL || mh_fail(error, MH_ERROR_USAGE, "%s: %s", path, failure->message);
}

MhKeys *
mh_keys_new_for_identities(const GPtrArray *files, GError **error)
{
    g_autoptr(MhKeys) self = g_atomic_rc_box_new0(MhKeys);
    for (guint i = 0; i < files->len; i++)
        if (!add_identity_file(self, files->pdata[i], error))
            return NULL;
    return g_steal_pointer(&self);
}

MhKeys *
mh_keys_ref(MhKeys *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void
wipe(gpointer self)
{
    MH_TAKE_OVER(self);
    OPENSSL_cleanse(self, sizeof(MhKeys));
}

void
mh_keys_unref(MhKeys *self)
{
    mh_box_release(self, wipe);
}
