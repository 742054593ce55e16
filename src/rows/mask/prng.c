#include "prng.h"

static void
feed_number(GHmac *hmac, guint32 number)
{
    guint32 stored = GUINT32_TO_LE(number);
    g_hmac_update(hmac, (const guchar *)&stored, sizeof stored);
}

MhPrng
mh_prng_start(const GHmac *key, guint32 round, const void *seed, gsize length)
{
    MhPrng self = { .seeded = g_hmac_copy(key) };
    feed_number(self.seeded, round);
    g_hmac_update(self.seeded, seed, (gssize)length);
    return self;
}

guint32
mh_prng_next(MhPrng *self, guint32 bound)
{
    if (self->left == 0) {
        g_autoptr(GHmac) hmac = g_hmac_copy(self->seeded);
        gsize length = sizeof self->block;
        feed_number(hmac, self->blocks++);
        g_hmac_get_digest(hmac, self->block, &length);
        self->left = sizeof self->block;
    }
    guint32 number = 0;
    self->left -= sizeof number;
    memcpy(&number, self->block + self->left, sizeof number);
    return GUINT32_FROM_LE(number) % bound;
}

void
mh_prng_clear(MhPrng *self)
{
    g_clear_pointer(&self->seeded, g_hmac_unref);
}
