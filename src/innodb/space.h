/* Hands out the pages of a tablespace that grows from an empty table's. Any thread may call. */
#pragma once

#include "pages.h"

typedef struct MhSpace MhSpace;
/* The pages of an index's leaves, or of its other levels. */
typedef struct MhSegment MhSegment;

#define FSEG_HEADER_SIZE 10

/* The rest of an extent, which keeps one writer's pages together and spares it the lock. It starts as all zeros. */
typedef struct {
    guint32 extent;
    guint64 free_pages; /* a bit for each */
} MhPageClaim;

/* Borrows `fd`. */
MhSpace *mh_space_new(GBytes *empty, int fd, GError **error);
const MhPageFile *mh_space_file(const MhSpace *self);
/* A page that the empty table uses, or NULL. It may be changed, and is written last. */
guint8 *mh_space_first_page(const MhSpace *self, guint32 number);
/* The segment that a root page refers to, or NULL. Call it once for each, before pages are taken. */
MhSegment *mh_space_open_segment(MhSpace *self, const guint8 *reference);
guint32 mh_space_take_page(MhSpace *self, MhSegment *segment, MhPageClaim *claim);
/* Leaves its pages to another writer. Until then they count as used. */
void mh_space_release_claim(MhSpace *self, MhSegment *segment, MhPageClaim *claim);
/* Writes what describes the space. */
gboolean mh_space_finish(MhSpace *self, GError **error);
void mh_space_free(MhSpace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSpace, mh_space_free)
