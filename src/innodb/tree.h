/* Fills the pages of an index from the bottom up, with records in their order. Use each from one thread at a time. */
#pragma once

#include "record.h"

/* The root page of an index, and the two segments that it refers to. */
typedef struct {
    const MhIndex *index;
    MhSpace *space;
    guint8 *page;
    MhSegment *leaves;
    MhSegment *non_leaves;
} MhTreeRoot;

gboolean mh_tree_root_init(MhTreeRoot *self, const MhIndex *index, MhSpace *space, GError **error);

/* About what a tree holds that writes only leaves. */
#define LEAF_WRITER_MEMORY ((gsize)(BUFFERED_PAGES + 2) * PAGE_BYTES)

typedef struct MhTree MhTree;
typedef gboolean (*MhPointerFunc)(gpointer data, MhRecord pointer, GError **error);

/* With `has_leaves` those are written already, and it is given the node pointers to them. With `take` it writes only a
 * run of leaves, and passes their node pointers on. */
MhTree *mh_tree_new(const MhTreeRoot *root, gboolean has_leaves, MhPointerFunc take, gpointer data);
gboolean mh_tree_add(MhTree *self, MhRecord record, GError **error);
gboolean mh_tree_finish(MhTree *self, GError **error);
void mh_tree_free(MhTree *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTree, mh_tree_free)
