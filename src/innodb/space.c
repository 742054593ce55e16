#include "space.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "myhaul/base/mutex.h"

#define FSP_EXTENT_SIZE 64
#define ALL_PAGES G_MAXUINT64
/* Each group of extents begins with a page of their descriptors, and a bitmap of the change buffer. */
#define GROUP_EXTENTS 256
#define FIRST_TWO_PAGES 3
/* A segment takes this many fragment pages before whole extents, which keeps small tables small. */
#define FSEG_FRAG_ARR_N_SLOTS 32

/* In page 0. */
enum {
    FSP_SIZE = 46,
    FSP_FREE_LIMIT = 50,
    FSP_FRAG_N_USED = 58,
    FSP_FREE = 62,
    FSP_FREE_FRAG = 78,
    FSP_FULL_FRAG = 94,
    XDES_ARR_OFFSET = 150,
};

enum {
    XDES_FLST_NODE = 8,
    XDES_STATE = 20,
    XDES_BITMAP = 24,
    XDES_SIZE = 40,
};

enum {
    XDES_FREE = 1,
    XDES_FREE_FRAG,
    XDES_FULL_FRAG,
    XDES_FSEG,
};

enum {
    FSEG_NOT_FULL_N_USED = 8,
    FSEG_NOT_FULL = 28,
    FSEG_FULL = 44,
    FSEG_FRAG_ARR = 64,
    FSEG_INODE_SIZE = 192,
};

/* A list's head is its length and two addresses, as are an extent's links without the length. */
#define FIL_ADDR_SIZE 6
#define LIST_END G_MAXUINT32

struct MhSegment {
    guint8 *inode;
    guint fragment_pages;
    GArray *spare; /* the numbers of its extents that have room, and no writer */
};

typedef struct {
    MhSegment *owner; /* NULL for an extent of fragment pages */
    guint64 used;     /* a bit for each page */
    guint32 previous; /* in its list */
    guint32 next;
} Extent;

struct MhSpace {
    MhPageFile file;
    guint8 *first_pages;
    guint32 first_page_count;
    guint64 first_used; /* of those */
    GPtrArray *segments;

    pthread_mutex_t lock;
    GArray *extents;
    guint32 fragment_extent; /* the extent that fragment pages come from */
};

static Extent *
extent_at(const MhSpace *self, guint32 number)
{
    return &g_array_index(self->extents, Extent, number);
}

static void
segment_free(gpointer data)
{
    g_array_unref(((MhSegment *)data)->spare);
    g_free(data);
}

static guint64
read_bitmap(const guint8 *descriptor)
{
    guint64 used = 0;
    for (guint page = 0; page < FSP_EXTENT_SIZE; page++)
        used |= (guint64)(~(guint)descriptor[XDES_BITMAP + page / 4] >> page % 4 * 2 & 1) << page;
    return used;
}

static gboolean
uses_only_first_extent(const guint8 *header, guint32 page_count)
{
    guint64 extents = mh_get(header + FSP_FREE_LIMIT, 4) / FSP_EXTENT_SIZE;
    for (guint64 i = 1; i < MIN(extents, GROUP_EXTENTS); i++)
        if (mh_get(header + XDES_ARR_OFFSET + i * XDES_SIZE + XDES_STATE, 4) != XDES_FREE)
            return FALSE;
    return extents <= GROUP_EXTENTS && mh_get(header + XDES_ARR_OFFSET + XDES_STATE, 4) == XDES_FREE_FRAG &&
           (page_count == FSP_EXTENT_SIZE || read_bitmap(header + XDES_ARR_OFFSET) >> page_count == 0);
}

MhSpace *
mh_space_new(GBytes *empty, int fd, GError **error)
{
    const guint8 *header = g_bytes_get_data(empty, NULL);
    guint32 page_count = (guint32)MIN(g_bytes_get_size(empty) / PAGE_BYTES, FSP_EXTENT_SIZE);
    MhPageFile file = { 0 };
    if (page_count > 0 && !mh_page_file_init(&file, fd, header, error))
        return NULL;
    if (page_count == 0 || !uses_only_first_extent(header, page_count)) {
        mh_fail(error, MH_ERROR_FAILED, "its tablespace has more than one extent even when it is empty");
        return NULL;
    }
    MhSpace *self = g_new0(MhSpace, 1);
    self->file = file;
    self->first_pages = g_memdup2(header, (gsize)page_count * PAGE_BYTES);
    self->first_page_count = page_count;
    self->first_used = read_bitmap(header + XDES_ARR_OFFSET);
    self->segments = g_ptr_array_new_with_free_func(segment_free);
    self->extents = g_array_new(FALSE, FALSE, sizeof(Extent));
    g_array_append_vals(self->extents, &(Extent){ .used = self->first_used }, 1);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_space_free(MhSpace *self)
{
    pthread_mutex_destroy(&self->lock);
    g_array_unref(self->extents);
    g_ptr_array_unref(self->segments);
    g_free(self->first_pages);
    g_free(self);
}

const MhPageFile *
mh_space_file(const MhSpace *self)
{
    return &self->file;
}

guint8 *
mh_space_first_page(const MhSpace *self, guint32 number)
{
    return number < self->first_page_count && (self->first_used >> number & 1) != 0
               ? self->first_pages + (gsize)number * PAGE_BYTES
               : NULL;
}

MhSegment *
mh_space_open_segment(MhSpace *self, const guint8 *reference)
{
    guint8 *page = mh_space_first_page(self, (guint32)mh_get(reference + 4, 4));
    guint64 offset = mh_get(reference + 8, 2);
    if (page == NULL || mh_get(page + FIL_PAGE_TYPE, 2) != FIL_PAGE_INODE || offset + FSEG_INODE_SIZE > PAGE_TRAILER)
        return NULL;
    MhSegment *segment = g_new(MhSegment, 1);
    *segment = (MhSegment){ .inode = page + offset, .spare = g_array_new(FALSE, FALSE, sizeof(guint32)) };
    for (guint i = 0; i < FSEG_FRAG_ARR_N_SLOTS; i++)
        if (mh_get(segment->inode + FSEG_FRAG_ARR + 4 * i, 4) != FIL_NULL)
            segment->fragment_pages = i + 1;
    g_ptr_array_add(self->segments, segment);
    return segment;
}

static guint32
add_extent(MhSpace *self, MhSegment *owner)
{
    if (self->extents->len % GROUP_EXTENTS == 0)
        g_array_append_vals(self->extents, &(Extent){ .used = FIRST_TWO_PAGES }, 1);
    g_array_append_vals(self->extents, &(Extent){ .owner = owner }, 1);
    return self->extents->len - 1;
}

static guint32
take_from(const MhSpace *self, guint32 number)
{
    Extent *extent = extent_at(self, number);
    guint page = (guint)__builtin_ctzll(~extent->used);
    extent->used |= (guint64)1 << page;
    return number * FSP_EXTENT_SIZE + page;
}

static guint32
take_claimed(MhPageClaim *claim)
{
    guint page = (guint)__builtin_ctzll(claim->free_pages);
    claim->free_pages &= claim->free_pages - 1;
    return claim->extent * FSP_EXTENT_SIZE + page;
}

guint32
mh_space_take_page(MhSpace *self, MhSegment *segment, MhPageClaim *claim)
{
    if (claim->free_pages != 0)
        return take_claimed(claim);
    MH_LOCK_SCOPE(&self->lock);
    if (segment->fragment_pages < FSEG_FRAG_ARR_N_SLOTS) {
        if (extent_at(self, self->fragment_extent)->used == ALL_PAGES)
            self->fragment_extent = add_extent(self, NULL);
        guint32 page = take_from(self, self->fragment_extent);
        mh_put(segment->inode + FSEG_FRAG_ARR + 4 * segment->fragment_pages++, 4, page);
        return page;
    }
    guint spare = segment->spare->len;
    claim->extent = spare > 0 ? g_array_index(segment->spare, guint32, spare - 1) : add_extent(self, segment);
    g_array_set_size(segment->spare, spare > 0 ? spare - 1 : 0);
    claim->free_pages = ~extent_at(self, claim->extent)->used;
    extent_at(self, claim->extent)->used = ALL_PAGES;
    return take_claimed(claim);
}

void
mh_space_release_claim(MhSpace *self, MhSegment *segment, MhPageClaim *claim)
{
    if (claim->free_pages == 0)
        return;
    MH_LOCK_SCOPE(&self->lock);
    extent_at(self, claim->extent)->used &= ~claim->free_pages;
    g_array_append_val(segment->spare, claim->extent);
    claim->free_pages = 0;
}

static void
put_address(guint8 *to, guint32 extent)
{
    gboolean is_end = extent == LIST_END;
    mh_put(to, 4, is_end ? FIL_NULL : extent / GROUP_EXTENTS * GROUP_EXTENTS * FSP_EXTENT_SIZE);
    mh_put(to + 4, 2, is_end ? 0 : XDES_ARR_OFFSET + extent % GROUP_EXTENTS * XDES_SIZE + XDES_FLST_NODE);
}

static guint32
get_address(const guint8 *from)
{
    guint64 page = mh_get(from, 4);
    return page == FIL_NULL ? LIST_END
                            : (guint32)(page / FSP_EXTENT_SIZE + (mh_get(from + 4, 2) - XDES_ARR_OFFSET) / XDES_SIZE);
}

static void
empty_list(guint8 *head)
{
    mh_put(head, 4, 0);
    put_address(head + 4, LIST_END);
    put_address(head + 4 + FIL_ADDR_SIZE, LIST_END);
}

static void
increase(guint8 *counter, guint amount)
{
    mh_put(counter, 4, mh_get(counter, 4) + amount);
}

static void
append_to_list(const MhSpace *self, guint32 number)
{
    Extent *extent = extent_at(self, number);
    gboolean is_full = extent->used == ALL_PAGES;
    guint8 *home = extent->owner != NULL ? extent->owner->inode : self->first_pages;
    guint8 *head = home + (extent->owner != NULL ? (is_full ? FSEG_FULL : FSEG_NOT_FULL)
                                                 : (is_full ? FSP_FULL_FRAG : FSP_FREE_FRAG));
    extent->previous = get_address(head + 4 + FIL_ADDR_SIZE);
    extent->next = LIST_END;
    if (extent->previous == LIST_END)
        put_address(head + 4, number);
    else
        extent_at(self, extent->previous)->next = number;
    put_address(head + 4 + FIL_ADDR_SIZE, number);
    increase(head, 1);
    if (!is_full)
        increase(home + (extent->owner != NULL ? FSEG_NOT_FULL_N_USED : FSP_FRAG_N_USED),
                 (guint)__builtin_popcountll(extent->used));
}

static void
write_descriptor(const Extent *extent, guint8 *descriptor)
{
    if (extent->owner != NULL)
        memcpy(descriptor, extent->owner->inode, XDES_FLST_NODE);
    put_address(descriptor + XDES_FLST_NODE, extent->previous);
    put_address(descriptor + XDES_FLST_NODE + FIL_ADDR_SIZE, extent->next);
    mh_put(descriptor + XDES_STATE, 4,
           extent->owner != NULL       ? XDES_FSEG
           : extent->used == ALL_PAGES ? XDES_FULL_FRAG
                                       : XDES_FREE_FRAG);
    /* Of a page's two bits, the lower says that it is free, and the other is always set. */
    memset(descriptor + XDES_BITMAP, 0xff, XDES_SIZE - XDES_BITMAP);
    for (guint page = 0; page < FSP_EXTENT_SIZE; page++)
        descriptor[XDES_BITMAP + page / 4] ^= (guint8)((extent->used >> page & 1) << page % 4 * 2);
}

static void
write_descriptors(const MhSpace *self, guint32 first, guint8 *page)
{
    memset(page + XDES_ARR_OFFSET, 0, (gsize)GROUP_EXTENTS * XDES_SIZE);
    for (guint32 i = first; i < MIN(first + GROUP_EXTENTS, self->extents->len); i++)
        write_descriptor(extent_at(self, i), page + XDES_ARR_OFFSET + (gsize)(i - first) * XDES_SIZE);
}

/* A bitmap of zeros promises the change buffer no room in any page. */
static gboolean
write_later_group(const MhSpace *self, guint32 first, GError **error)
{
    guint8 descriptors[PAGE_BYTES] = { 0 };
    guint8 bitmap[PAGE_BYTES] = { 0 };
    mh_put(descriptors + FIL_PAGE_TYPE, 2, FIL_PAGE_TYPE_XDES);
    mh_put(bitmap + FIL_PAGE_TYPE, 2, FIL_PAGE_IBUF_BITMAP);
    write_descriptors(self, first, descriptors);
    if (!mh_page_write(&self->file, descriptors, first * FSP_EXTENT_SIZE, error))
        return FALSE;
    return mh_page_write(&self->file, bitmap, first * FSP_EXTENT_SIZE + 1, error);
}

static guint32
page_count(const MhSpace *self)
{
    guint32 used = FSP_EXTENT_SIZE - (guint32)__builtin_clzll(extent_at(self, 0)->used);
    return self->extents->len > 1 ? self->extents->len * FSP_EXTENT_SIZE : MAX(used, self->first_page_count);
}

gboolean
mh_space_finish(MhSpace *self, GError **error)
{
    guint8 *header = self->first_pages;
    if (self->extents->len >= FIL_NULL / FSP_EXTENT_SIZE)
        return mh_fail(error, MH_ERROR_FAILED, "it has more pages than a tablespace holds");
    mh_put(header + FSP_SIZE, 4, page_count(self));
    mh_put(header + FSP_FREE_LIMIT, 4, (guint64)self->extents->len * FSP_EXTENT_SIZE);
    mh_put(header + FSP_FRAG_N_USED, 4, 0);
    empty_list(header + FSP_FREE);
    empty_list(header + FSP_FREE_FRAG);
    empty_list(header + FSP_FULL_FRAG);
    for (guint32 i = 0; i < self->extents->len; i++)
        append_to_list(self, i);

    write_descriptors(self, 0, header);
    for (guint32 first = GROUP_EXTENTS; first < self->extents->len; first += GROUP_EXTENTS)
        if (!write_later_group(self, first, error))
            return FALSE;
    for (guint32 number = 0; number < self->first_page_count; number++) {
        guint8 *page = mh_space_first_page(self, number);
        if (page != NULL && !mh_page_write(&self->file, page, number, error))
            return FALSE;
    }
    /* The server counts on the room for its free pages. */
    off_t size = (off_t)page_count(self) * PAGE_BYTES;
    return fallocate(self->file.fd, 0, 0, size) == 0 || (errno == EOPNOTSUPP && ftruncate(self->file.fd, size) == 0) ||
           mh_fail_errno(error, errno, "cannot extend the tablespace");
}
