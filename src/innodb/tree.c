#include "tree.h"

#include "myhaul/base/bytes.h"

/* Each level has at most half the pages of the one below, and a space has fewer than 2^32. */
#define MOST_LEVELS 34
#define RECORDS_PER_SLOT 4
/* What the server leaves free in the leaves of a clustered index, for rows to grow. */
#define ROOM_TO_GROW (PAGE_BYTES / 16)

enum {
    PAGE_N_DIR_SLOTS = 38,
    PAGE_HEAP_TOP = 40,
    PAGE_N_HEAP = 42,
    PAGE_LAST_INSERT = 48,
    PAGE_DIRECTION = 50,
    PAGE_N_RECS = 54,
    PAGE_LEVEL = 64,
    PAGE_INDEX_ID = 66,
    PAGE_BTR_SEG_LEAF = 74,
    PAGE_DATA = 94, /* the infimum and the supremum */
    PAGE_NEW_INFIMUM = 99,
    PAGE_NEW_SUPREMUM = 112,
    PAGE_NEW_SUPREMUM_END = 120,
};

#define COMPACT_FORMAT 0x8000
#define PAGE_RIGHT 2
#define REC_INFO_MIN_REC_FLAG 0x10

/* The page that is being filled. It gets a number only when it is not to be the root. */
typedef struct {
    guint8 page[PAGE_BYTES];
    guint32 number;
    guint32 previous;
    guint top;
    guint last; /* the origin of a record */
    guint count;
    MhRecord first;
    guint8 pointer[LARGEST_RECORD + 4];
} Level;

struct MhTree {
    const MhTreeRoot *root;
    MhPageWriter leaves;
    MhPageWriter non_leaves;
    guint bottom;
    MhPointerFunc take;
    gpointer data;
    Level *levels[MOST_LEVELS];
};

gboolean
mh_tree_root_init(MhTreeRoot *self, const MhIndex *index, MhSpace *space, GError **error)
{
    guint8 *root = mh_space_first_page(space, index->root);
    *self = (MhTreeRoot){ .index = index, .space = space, .page = root };
    if (root != NULL && mh_get(root + FIL_PAGE_TYPE, 2) == FIL_PAGE_INDEX &&
        mh_get(root + PAGE_INDEX_ID, 8) == index->id && mh_get(root + PAGE_HEAP_TOP, 2) == PAGE_NEW_SUPREMUM_END) {
        self->leaves = mh_space_open_segment(space, root + PAGE_BTR_SEG_LEAF);
        self->non_leaves = mh_space_open_segment(space, root + PAGE_BTR_SEG_LEAF + FSEG_HEADER_SIZE);
    }
    return (self->leaves != NULL && self->non_leaves != NULL) ||
           mh_fail(error, MH_ERROR_FAILED, "index %s has no empty root page", index->name);
}

MhTree *
mh_tree_new(const MhTreeRoot *root, gboolean has_leaves, MhPointerFunc take, gpointer data)
{
    MhTree *self = g_new0(MhTree, 1);
    self->root = root;
    self->leaves = (MhPageWriter){ .space = root->space, .segment = root->leaves };
    self->non_leaves = (MhPageWriter){ .space = root->space, .segment = root->non_leaves };
    self->bottom = has_leaves ? 1 : 0;
    self->take = take;
    self->data = data;
    return self;
}

void
mh_tree_free(MhTree *self)
{
    for (gsize i = 0; i < MOST_LEVELS; i++)
        g_free(self->levels[i]);
    mh_page_writer_clear(&self->leaves);
    mh_page_writer_clear(&self->non_leaves);
    g_free(self);
}

static void
start_page(const MhTree *self, Level *level, guint32 number, guint32 previous)
{
    memset(level->page, 0, PAGE_BYTES);
    memcpy(level->page + PAGE_DATA, self->root->page + PAGE_DATA, PAGE_NEW_SUPREMUM_END - PAGE_DATA);
    level->number = number;
    level->previous = previous;
    level->top = PAGE_NEW_SUPREMUM_END;
    level->last = PAGE_NEW_INFIMUM;
    level->count = 0;
}

/* The directory grows downwards. Its first slot is the infimum's, and its last the supremum's. */
static guint
slot_offset(guint slot)
{
    return PAGE_TRAILER - 2 * (slot + 1);
}

static void
link_last(Level *level, guint origin)
{
    mh_put(level->page + level->last - 2, 2, origin - level->last);
}

static void
complete_page(const MhTree *self, guint height, guint32 next)
{
    Level *level = self->levels[height];
    guint8 *page = level->page;
    guint last_slot = level->count / RECORDS_PER_SLOT + 1;
    link_last(level, PAGE_NEW_SUPREMUM);
    page[PAGE_NEW_SUPREMUM - REC_N_NEW_EXTRA_BYTES] = (guint8)(level->count % RECORDS_PER_SLOT + 1);
    mh_put(page + slot_offset(0), 2, PAGE_NEW_INFIMUM);
    mh_put(page + slot_offset(last_slot), 2, PAGE_NEW_SUPREMUM);
    mh_put(page + FIL_PAGE_PREV, 4, level->previous);
    mh_put(page + FIL_PAGE_NEXT, 4, next);
    mh_put(page + FIL_PAGE_TYPE, 2, FIL_PAGE_INDEX);
    mh_put(page + PAGE_N_DIR_SLOTS, 2, last_slot + 1);
    mh_put(page + PAGE_HEAP_TOP, 2, level->top);
    mh_put(page + PAGE_N_HEAP, 2, COMPACT_FORMAT | (level->count + 2));
    mh_put(page + PAGE_LAST_INSERT, 2, level->last);
    mh_put(page + PAGE_DIRECTION, 2, PAGE_RIGHT);
    mh_put(page + PAGE_N_RECS, 2, level->count);
    mh_put(page + PAGE_LEVEL, 2, height);
    mh_put(page + PAGE_INDEX_ID, 8, self->root->index->id);
}

/* Any two records fit. */
static gboolean
has_room(const MhTree *self, const Level *level, guint height, MhRecord record)
{
    guint kept = height == 0 && self->root->index->is_clustered ? ROOM_TO_GROW : 0;
    return level->count < 2 ||
           level->top + REC_N_NEW_EXTRA_BYTES + record.size + kept <= slot_offset(level->count / RECORDS_PER_SLOT + 3);
}

static void
append_record(Level *level, guint height, MhRecord record)
{
    guint8 *start = level->page + level->top;
    guint8 *header = (guint8 *)mh_copy_short((char *)start, (const char *)record.start, record.extra);
    guint origin = level->top + record.extra + REC_N_NEW_EXTRA_BYTES;
    mh_copy_short((char *)header + REC_N_NEW_EXTRA_BYTES, (const char *)record.start + record.extra,
                  record.size - record.extra);
    if (level->count == 0 && height > 0 && level->previous == FIL_NULL)
        header[0] = REC_INFO_MIN_REC_FLAG;
    mh_put(header + 1, 2, (level->count + 2) << 3 | (height > 0));
    link_last(level, origin);
    if (++level->count % RECORDS_PER_SLOT == 0) {
        header[0] = RECORDS_PER_SLOT;
        mh_put(level->page + slot_offset(level->count / RECORDS_PER_SLOT), 2, origin);
    }
    level->last = origin;
    level->top += REC_N_NEW_EXTRA_BYTES + record.size;
}

static gboolean add_at(MhTree *self, guint height, MhRecord record, GError **error);

/* NOLINTBEGIN(misc-no-recursion): once for each level */
static gboolean
close_page(MhTree *self, guint height, gboolean is_last, GError **error)
{
    Level *level = self->levels[height];
    MhPageWriter *writer = height == 0 ? &self->leaves : &self->non_leaves;
    guint32 number = level->number != FIL_NULL ? level->number : mh_page_writer_take_page(writer);
    guint32 next = is_last ? FIL_NULL : mh_page_writer_take_page(writer);
    complete_page(self, height, next);
    if (!mh_page_writer_write(writer, level->page, number, error))
        return FALSE;
    start_page(self, level, next, number);
    mh_put(level->pointer + level->first.size - 4, 4, number);
    return self->take != NULL ? self->take(self->data, level->first, error)
                              : add_at(self, height + 1, level->first, error);
}

static gboolean
add_at(MhTree *self, guint height, MhRecord record, GError **error)
{
    if (self->levels[height] == NULL) {
        self->levels[height] = g_new(Level, 1);
        start_page(self, self->levels[height], FIL_NULL, FIL_NULL);
    }
    Level *level = self->levels[height];
    if (G_UNLIKELY(!has_room(self, level, height, record)) && !close_page(self, height, FALSE, error))
        return FALSE;
    if (G_UNLIKELY(level->count == 0)) {
        level->first = height == 0 ? mh_node_pointer(self->root->index, record, FIL_NULL, level->pointer)
                                   : (MhRecord){ .start = memcpy(level->pointer, record.start, record.size),
                                                 .extra = record.extra,
                                                 .size = record.size };
        if (level->first.size + REC_N_NEW_EXTRA_BYTES > LARGEST_RECORD)
            return mh_fail(error, MH_ERROR_FAILED, "a key of index %s is too long", self->root->index->name);
    }
    append_record(level, height, record);
    return TRUE;
}
/* NOLINTEND(misc-no-recursion) */

gboolean
mh_tree_add(MhTree *self, MhRecord record, GError **error)
{
    return add_at(self, self->bottom, record, error);
}

static gboolean
complete_root(const MhTree *self, guint height, GError **error)
{
    Level *level = self->levels[height];
    guint8 *root = self->root->page;
    if (height > 0 && level->count < 2)
        return mh_fail(error, MH_ERROR_FAILED, "index %s has a single leaf below its root", self->root->index->name);
    complete_page(self, height, FIL_NULL);
    memcpy(level->page + PAGE_BTR_SEG_LEAF, root + PAGE_BTR_SEG_LEAF, (gsize)2 * FSEG_HEADER_SIZE);
    memcpy(root, level->page, PAGE_BYTES);
    return TRUE;
}

gboolean
mh_tree_finish(MhTree *self, GError **error)
{
    for (guint height = self->bottom; self->levels[height] != NULL; height++) {
        gboolean is_root = self->take == NULL && self->levels[height]->previous == FIL_NULL;
        if (!(is_root ? complete_root(self, height, error) : close_page(self, height, TRUE, error)))
            return FALSE;
    }
    if (!mh_page_writer_finish(&self->leaves, error))
        return FALSE;
    return mh_page_writer_finish(&self->non_leaves, error);
}
