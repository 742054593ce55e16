/* Numbers that follow from a key and a seed, and cannot be foreseen without the key. */
#pragma once

#include <glib.h>

#define MH_DICE_BLOCK 32

typedef struct {
    GHmac *seeded;
    guint32 blocks;
    guint8 block[MH_DICE_BLOCK];
    guint left;
} MhDice;

/* `key` is an HMAC-SHA256 that has been fed nothing. */
MhDice mh_dice_start(const GHmac *key, guint32 round, const void *seed, gsize length);
/* Below `sides`. */
guint32 mh_dice_roll(MhDice *self, guint32 sides);
void mh_dice_clear(MhDice *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhDice, mh_dice_clear)
