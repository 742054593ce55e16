/* The parts of the age format. */
#pragma once

#include "myhaul/io/age.h"
#include "myhaul/io/window.h"

#define MH_AGE_KEY_SIZE 32
#define MH_AGE_FILE_KEY_SIZE 16
#define MH_AGE_NONCE_SIZE 12
#define MH_AGE_TAG_SIZE 16
#define MH_AGE_MOST_KEYS 1024

typedef struct {
    guint8 bytes[MH_AGE_KEY_SIZE];
} MhAgeKey;

typedef struct {
    MhAgeKey public;
    MhAgeKey secret; /* of an identity */
} MhAgePair;

struct MhKeys {
    guint count;
    MhAgePair pairs[MH_AGE_MOST_KEYS];
};

/* The primitives. Each returns FALSE if libcrypto refuses. */
gboolean mh_age_random(void *out, gsize length);
gboolean mh_age_public_key(const MhAgeKey *secret, MhAgeKey *public);
/* Refuses a point of low order. */
gboolean mh_age_agree(const MhAgeKey *secret, const MhAgeKey *public, MhAgeKey *shared);
/* HKDF with SHA-256. */
gboolean mh_age_derive(const void *secret, gsize secret_size, const void *salt, gsize salt_size, const char *label,
                       MhAgeKey *key);
gboolean mh_age_authenticate(const MhAgeKey *key, const void *data, gsize length, MhAgeKey *code);
/* ChaCha20-Poly1305, in place. The tag follows the `length` bytes. */
gboolean mh_age_seal(const MhAgeKey *key, const guint8 nonce[MH_AGE_NONCE_SIZE], guint8 *data, gsize length);
gboolean mh_age_unseal(const MhAgeKey *key, const guint8 nonce[MH_AGE_NONCE_SIZE], guint8 *data, gsize length);

/* A header that gives the file key to each recipient, or NULL if libcrypto refuses. */
GString *mh_age_header_new(const MhKeys *keys, const guint8 file_key[MH_AGE_FILE_KEY_SIZE]);
/* Consumes the header. */
gboolean mh_age_header_read(MhWindow *window, const MhKeys *keys, guint8 file_key[MH_AGE_FILE_KEY_SIZE],
                            GError **error);
