#include "tree.h"

#include "myhaul/base/bytes.h"

/* Each level has at most half the pages of the one below, and a space has fewer than 2^32. */
#define MOST_LEVELS 34
#define RECORDS_PER_SLOT 4
/* What the server leaves free in the leaves of a clustered index, for rows to grow. */
#define ROOM_TO_GROW (PAGE_BYTES / 16)

enum {
    INDEX_SLOTS = 38,
    INDEX_HEAP_TOP = 40,
    INDEX_HEAP_RECORDS = 42,
    INDEX_LAST_INSERT = 48,
    INDEX_DIRECTION = 50,
    INDEX_RECORDS = 54,
    INDEX_LEVEL = 64,
    INDEX_ID = 66,
    INDEX_SEGMENTS = 74,
    INDEX_BOUNDS = 94, /* the two records that stand before and after all others */
    INFIMUM = 99,
    SUPREMUM = 112,
    HEAP = 120,
};

#define COMPACT_FORMAT 0x8000
#define RIGHTWARDS 2
#define SMALLEST_OF_LEVEL 0x10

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
    const MhTreeSite *site;
    MhPageWriter leaves;
    MhPageWriter branches;
    guint bottom;
    MhPointerFunc take;
    gpointer data;
    Level *levels[MOST_LEVELS];
};

gboolean
mh_tree_site_init(MhTreeSite *self, const MhIndex *index, MhSpace *space, GError **error)
{
    guint8 *root = mh_space_first_page(space, index->root);
    *self = (MhTreeSite){ index, space, root, NULL, NULL };
    if (root != NULL && mh_get(root + PAGE_TYPE, 2) == PAGE_TYPE_INDEX && mh_get(root + INDEX_ID, 8) == index->id &&
        mh_get(root + INDEX_HEAP_TOP, 2) == HEAP) {
        self->leaves = mh_space_open_segment(space, root + INDEX_SEGMENTS);
        self->branches = mh_space_open_segment(space, root + INDEX_SEGMENTS + SEGMENT_REFERENCE);
    }
    return (self->leaves != NULL && self->branches != NULL) ||
           mh_fail(error, MH_ERROR_FAILED, "index %s has no empty root page", index->name);
}

MhTree *
mh_tree_new(const MhTreeSite *site, gboolean has_leaves)
{
    MhTree *self = g_new0(MhTree, 1);
    self->site = site;
    self->leaves = (MhPageWriter){ .space = site->space, .segment = site->leaves };
    self->branches = (MhPageWriter){ .space = site->space, .segment = site->branches };
    self->bottom = has_leaves ? 1 : 0;
    return self;
}

MhTree *
mh_tree_new_run(const MhTreeSite *site, MhPointerFunc take, gpointer data)
{
    MhTree *self = mh_tree_new(site, FALSE);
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
    mh_page_writer_clear(&self->branches);
    g_free(self);
}

static void
start_page(const MhTree *self, Level *level, guint32 number, guint32 previous)
{
    memset(level->page, 0, PAGE_BYTES);
    memcpy(level->page + INDEX_BOUNDS, self->site->root + INDEX_BOUNDS, HEAP - INDEX_BOUNDS);
    level->number = number;
    level->previous = previous;
    level->top = HEAP;
    level->last = INFIMUM;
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
    link_last(level, SUPREMUM);
    page[SUPREMUM - RECORD_HEADER] = (guint8)(level->count % RECORDS_PER_SLOT + 1);
    mh_put(page + slot_offset(0), 2, INFIMUM);
    mh_put(page + slot_offset(last_slot), 2, SUPREMUM);
    mh_put(page + PAGE_PREVIOUS, 4, level->previous);
    mh_put(page + PAGE_NEXT, 4, next);
    mh_put(page + PAGE_TYPE, 2, PAGE_TYPE_INDEX);
    mh_put(page + INDEX_SLOTS, 2, last_slot + 1);
    mh_put(page + INDEX_HEAP_TOP, 2, level->top);
    mh_put(page + INDEX_HEAP_RECORDS, 2, COMPACT_FORMAT | (level->count + 2));
    mh_put(page + INDEX_LAST_INSERT, 2, level->last);
    mh_put(page + INDEX_DIRECTION, 2, RIGHTWARDS);
    mh_put(page + INDEX_RECORDS, 2, level->count);
    mh_put(page + INDEX_LEVEL, 2, height);
    mh_put(page + INDEX_ID, 8, self->site->index->id);
}

/* Any two records fit. */
static gboolean
has_room(const MhTree *self, const Level *level, guint height, MhRecord record)
{
    guint kept = height == 0 && self->site->index->is_clustered ? ROOM_TO_GROW : 0;
    return level->count < 2 ||
           level->top + RECORD_HEADER + record.size + kept <= slot_offset(level->count / RECORDS_PER_SLOT + 3);
}

static void
place(Level *level, guint height, MhRecord record)
{
    guint8 *start = level->page + level->top;
    guint8 *header = (guint8 *)mh_copy_short((char *)start, (const char *)record.start, record.extra);
    guint origin = level->top + record.extra + RECORD_HEADER;
    mh_copy_short((char *)header + RECORD_HEADER, (const char *)record.start + record.extra,
                  record.size - record.extra);
    if (level->count == 0 && height > 0 && level->previous == NO_PAGE)
        header[0] = SMALLEST_OF_LEVEL;
    mh_put(header + 1, 2, (level->count + 2) << 3 | (height > 0));
    link_last(level, origin);
    if (++level->count % RECORDS_PER_SLOT == 0) {
        header[0] = RECORDS_PER_SLOT;
        mh_put(level->page + slot_offset(level->count / RECORDS_PER_SLOT), 2, origin);
    }
    level->last = origin;
    level->top += RECORD_HEADER + record.size;
}

static gboolean add_at(MhTree *self, guint height, MhRecord record, GError **error);

/* NOLINTBEGIN(misc-no-recursion): once for each level */
static gboolean
close_page(MhTree *self, guint height, gboolean is_last, GError **error)
{
    Level *level = self->levels[height];
    MhPageWriter *pen = height == 0 ? &self->leaves : &self->branches;
    guint32 number = level->number != NO_PAGE ? level->number : mh_page_writer_take_page(pen);
    guint32 next = is_last ? NO_PAGE : mh_page_writer_take_page(pen);
    complete_page(self, height, next);
    if (!mh_page_writer_write(pen, level->page, number, error))
        return FALSE;
    start_page(self, level, next, number);
    mh_put(level->pointer + level->first.size - 4, 4, number);
    return self->take != NULL ? self->take(self->data, level->first, error)
                              : add_at(self, height + 1, level->first, error);
}

static gboolean
add_at(MhTree *self, guint height, MhRecord record, GError **error)
{
    if (self->levels[height] == NULL)
        start_page(self, self->levels[height] = g_new(Level, 1), NO_PAGE, NO_PAGE);
    Level *level = self->levels[height];
    if (G_UNLIKELY(!has_room(self, level, height, record)) && !close_page(self, height, FALSE, error))
        return FALSE;
    if (G_UNLIKELY(level->count == 0)) {
        level->first = height == 0
                           ? mh_record_pointer(self->site->index, record, NO_PAGE, level->pointer)
                           : (MhRecord){ memcpy(level->pointer, record.start, record.size), record.extra, record.size };
        if (level->first.size + RECORD_HEADER > LARGEST_RECORD)
            return mh_fail(error, MH_ERROR_FAILED, "a key of index %s is too long", self->site->index->name);
    }
    place(level, height, record);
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
    guint8 *root = self->site->root;
    if (height > 0 && level->count < 2)
        return mh_fail(error, MH_ERROR_FAILED, "its rows fill fewer pages than the dump says");
    complete_page(self, height, NO_PAGE);
    memcpy(level->page + INDEX_SEGMENTS, root + INDEX_SEGMENTS, (gsize)2 * SEGMENT_REFERENCE);
    memcpy(root, level->page, PAGE_BYTES);
    return TRUE;
}

gboolean
mh_tree_finish(MhTree *self, GError **error)
{
    for (guint height = self->bottom; self->levels[height] != NULL; height++) {
        gboolean is_root = self->take == NULL && self->levels[height]->previous == NO_PAGE;
        if (!(is_root ? complete_root(self, height, error) : close_page(self, height, TRUE, error)))
            return FALSE;
    }
    return mh_page_writer_flush(&self->leaves, error) && mh_page_writer_flush(&self->branches, error);
}
