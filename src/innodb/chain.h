/* The entries of one range of an index's keys, as leaves that are linked to each other. Ranges are filled side by side,
 * and then stitched into one tree. Use each from one thread at a time. */
#pragma once

#include "stretch.h"
#include "tree.h"

typedef enum {
    CHAIN_LEAVES,
    CHAIN_WHOLE, /* it is the whole index, and fills the levels above too */
    CHAIN_RUN,   /* if its entries are too few to fill leaves well, they stay loose in the spill */
} MhChainKind;

typedef struct MhChain MhChain;

/* Borrows its arguments. */
MhChain *mh_chain_new(const MhTreeRoot *root, MhSpill *spill, MhChainKind kind);
/* Fails unless the entry is above the one before it, and differs from that where the index is unique. */
gboolean mh_chain_add(MhChain *self, const MhIndexEntry *entry, GError **error);
/* Whether that is why it has failed. */
gboolean mh_chain_is_disordered(const MhChain *self);
/* The bytes that it holds while it is filled. */
gsize mh_chain_memory(const MhChain *self);
/* It must have an entry. */
gboolean mh_chain_finish(MhChain *self, GError **error);
void mh_chain_free(MhChain *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhChain, mh_chain_free)

/* The rest is for chains that have finished. */

guint64 mh_chain_count(const MhChain *self);
/* Its entries, if they are not in leaves. Otherwise NULL. */
const MhStretch *mh_chain_loose_entries(const MhChain *self);
/* For sorting a GPtrArray of chains by their first keys. */
int mh_chain_compare(gconstpointer a, gconstpointer b);
/* Whether its first entry could be added to `left`. */
gboolean mh_chain_follows(const MhChain *self, const MhChain *left);
/* Links the leaves of an array of chains, which must follow each other, and fills the levels above them. */
gboolean mh_chains_stitch(const GPtrArray *chains, GCancellable *cancellable, GError **error);
