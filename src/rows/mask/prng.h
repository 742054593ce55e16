/* Numbers that follow from a key and a seed, and cannot be foreseen without the key. */
#pragma once

#include <glib.h>

#define MH_PRNG_BLOCK 32

typedef struct {
    GHmac *seeded;
    guint32 blocks;
    guint8 block[MH_PRNG_BLOCK];
    guint left;
} MhPrng;

/* `key` is an HMAC-SHA256 that has been fed nothing. */
MhPrng mh_prng_start(const GHmac *key, guint32 round, const void *seed, gsize length);
/* Below `bound`. */
guint32 mh_prng_next(MhPrng *self, guint32 bound);
void mh_prng_clear(MhPrng *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhPrng, mh_prng_clear)
