/* What age needs of libcrypto. */
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include "private.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

gboolean
mh_age_random(void *out, gsize length)
{
    return RAND_bytes(out, (int)length) == 1;
}

gboolean
mh_age_public_key(const MhAgeKey *secret, MhAgeKey *public)
{
    g_autoptr(EVP_PKEY) pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, secret->bytes, MH_AGE_KEY_SIZE);
    size_t size = MH_AGE_KEY_SIZE;
    return pair != NULL && EVP_PKEY_get_raw_public_key(pair, public->bytes, &size) == 1;
}

gboolean
mh_age_agree(const MhAgeKey *secret, const MhAgeKey *public, MhAgeKey *shared)
{
    g_autoptr(EVP_PKEY) own = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, secret->bytes, MH_AGE_KEY_SIZE);
    g_autoptr(EVP_PKEY) peer = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, public->bytes, MH_AGE_KEY_SIZE);
    g_autoptr(EVP_PKEY_CTX) context = own != NULL && peer != NULL ? EVP_PKEY_CTX_new(own, NULL) : NULL;
    size_t size = MH_AGE_KEY_SIZE;
    return context != NULL && EVP_PKEY_derive_init(context) == 1 && EVP_PKEY_derive_set_peer(context, peer) == 1 &&
           EVP_PKEY_derive(context, shared->bytes, &size) == 1;
}

gboolean
mh_age_derive(const void *secret, gsize secret_size, const void *salt, gsize salt_size, const char *label,
              MhAgeKey *key)
{
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
    size_t size = MH_AGE_KEY_SIZE;
    return context != NULL && EVP_PKEY_derive_init(context) == 1 &&
           EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) == 1 &&
           EVP_PKEY_CTX_set1_hkdf_key(context, secret, (int)secret_size) == 1 &&
           (salt_size == 0 || EVP_PKEY_CTX_set1_hkdf_salt(context, salt, (int)salt_size) == 1) &&
           EVP_PKEY_CTX_add1_hkdf_info(context, (const guint8 *)label, (int)strlen(label)) == 1 &&
           EVP_PKEY_derive(context, key->bytes, &size) == 1;
}

gboolean
mh_age_authenticate(const MhAgeKey *key, const void *data, gsize length, MhAgeKey *code)
{
    return HMAC(EVP_sha256(), key->bytes, MH_AGE_KEY_SIZE, data, length, code->bytes, NULL) != NULL;
}

static gboolean
run_cipher(const MhAgeKey *key, const guint8 *nonce, guint8 *data, gsize length, gboolean sealing)
{
    g_autoptr(EVP_CIPHER_CTX) context = EVP_CIPHER_CTX_new();
    guint8 *tag = data + length;
    int written = 0;
    return context != NULL &&
           EVP_CipherInit_ex(context, EVP_chacha20_poly1305(), NULL, key->bytes, nonce, sealing) == 1 &&
           (sealing || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, MH_AGE_TAG_SIZE, tag) == 1) &&
           (length == 0 || EVP_CipherUpdate(context, data, &written, data, (int)length) == 1) &&
           EVP_CipherFinal_ex(context, tag, &written) == 1 &&
           (!sealing || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, MH_AGE_TAG_SIZE, tag) == 1);
}

gboolean
mh_age_seal(const MhAgeKey *key, const guint8 nonce[MH_AGE_NONCE_SIZE], guint8 *data, gsize length)
{
    return run_cipher(key, nonce, data, length, TRUE);
}

gboolean
mh_age_unseal(const MhAgeKey *key, const guint8 nonce[MH_AGE_NONCE_SIZE], guint8 *data, gsize length)
{
    return run_cipher(key, nonce, data, length, FALSE);
}
