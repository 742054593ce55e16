#include "space.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "myhaul/base/mutex.h"

#define EXTENT_PAGES 64
#define ALL_PAGES G_MAXUINT64
/* Each group of extents begins with a page of their descriptors, and a bitmap of the change buffer. */
#define GROUP_EXTENTS 256
#define FIRST_TWO_PAGES 3
/* A segment takes this many single pages before whole extents, which keeps small tables small. */
#define SINGLE_PAGES 32

/* In page 0. */
enum {
    SPACE_SIZE = 46,
    SPACE_LIMIT = 50,
    SPACE_SHARED_PAGES = 58,
    SPACE_FREE_LIST = 62,
    SPACE_SHARED_LIST = 78,
    SPACE_FULL_SHARED_LIST = 94,
    DESCRIPTORS = 150,
};

enum {
    DESCRIPTOR_LINKS = 8,
    DESCRIPTOR_STATE = 20,
    DESCRIPTOR_BITMAP = 24,
    DESCRIPTOR_SIZE = 40,
};

enum {
    STATE_FREE = 1,
    STATE_SHARED,
    STATE_FULL_SHARED,
    STATE_OWNED,
};

enum {
    INODE_USED_PAGES = 8,
    INODE_LIST = 28,
    INODE_FULL_LIST = 44,
    INODE_SINGLE_PAGES = 64,
    INODE_SIZE = 192,
};

/* A list's head is its length and two addresses, as are an extent's links without the length. */
#define ADDRESS_SIZE 6
#define LIST_END G_MAXUINT32

struct MhSegment {
    guint8 *inode;
    guint single_pages;
    GArray *spare; /* the numbers of its extents that have room, and no writer */
};

typedef struct {
    MhSegment *owner; /* NULL if its pages are handed out singly */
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
    guint32 shared; /* the extent that single pages come from */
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
    for (guint page = 0; page < EXTENT_PAGES; page++)
        used |= (guint64)(~(guint)descriptor[DESCRIPTOR_BITMAP + page / 4] >> page % 4 * 2 & 1) << page;
    return used;
}

static gboolean
uses_only_first_extent(const guint8 *header, guint32 page_count)
{
    guint64 extents = mh_get(header + SPACE_LIMIT, 4) / EXTENT_PAGES;
    for (guint64 i = 1; i < MIN(extents, GROUP_EXTENTS); i++)
        if (mh_get(header + DESCRIPTORS + i * DESCRIPTOR_SIZE + DESCRIPTOR_STATE, 4) != STATE_FREE)
            return FALSE;
    return extents <= GROUP_EXTENTS && mh_get(header + DESCRIPTORS + DESCRIPTOR_STATE, 4) == STATE_SHARED &&
           (page_count == EXTENT_PAGES || read_bitmap(header + DESCRIPTORS) >> page_count == 0);
}

MhSpace *
mh_space_new(GBytes *empty, int fd, GError **error)
{
    const guint8 *header = g_bytes_get_data(empty, NULL);
    guint32 page_count = (guint32)MIN(g_bytes_get_size(empty) / PAGE_BYTES, EXTENT_PAGES);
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
    self->first_used = read_bitmap(header + DESCRIPTORS);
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
    if (page == NULL || mh_get(page + PAGE_TYPE, 2) != PAGE_TYPE_INODES || offset + INODE_SIZE > PAGE_TRAILER)
        return NULL;
    MhSegment *segment = g_new(MhSegment, 1);
    *segment = (MhSegment){ page + offset, 0, g_array_new(FALSE, FALSE, sizeof(guint32)) };
    for (guint i = 0; i < SINGLE_PAGES; i++)
        if (mh_get(segment->inode + INODE_SINGLE_PAGES + 4 * i, 4) != NO_PAGE)
            segment->single_pages = i + 1;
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
    return number * EXTENT_PAGES + page;
}

guint32
mh_space_take_page(MhSpace *self, MhSegment *segment, guint32 *extent)
{
    MH_LOCK_SCOPE(&self->lock);
    if (segment->single_pages < SINGLE_PAGES) {
        if (extent_at(self, self->shared)->used == ALL_PAGES)
            self->shared = add_extent(self, NULL);
        guint32 page = take_from(self, self->shared);
        mh_put(segment->inode + INODE_SINGLE_PAGES + 4 * segment->single_pages++, 4, page);
        return page;
    }
    if (*extent == NO_EXTENT || extent_at(self, *extent)->used == ALL_PAGES) {
        guint spare = segment->spare->len;
        *extent = spare > 0 ? g_array_index(segment->spare, guint32, spare - 1) : add_extent(self, segment);
        g_array_set_size(segment->spare, spare > 0 ? spare - 1 : 0);
    }
    return take_from(self, *extent);
}

void
mh_space_leave_extent(MhSpace *self, MhSegment *segment, guint32 extent)
{
    MH_LOCK_SCOPE(&self->lock);
    if (extent != NO_EXTENT && extent_at(self, extent)->used != ALL_PAGES)
        g_array_append_val(segment->spare, extent);
}

static void
put_address(guint8 *to, guint32 extent)
{
    gboolean is_end = extent == LIST_END;
    mh_put(to, 4, is_end ? NO_PAGE : extent / GROUP_EXTENTS * GROUP_EXTENTS * EXTENT_PAGES);
    mh_put(to + 4, 2, is_end ? 0 : DESCRIPTORS + extent % GROUP_EXTENTS * DESCRIPTOR_SIZE + DESCRIPTOR_LINKS);
}

static guint32
get_address(const guint8 *from)
{
    guint64 page = mh_get(from, 4);
    return page == NO_PAGE ? LIST_END
                           : (guint32)(page / EXTENT_PAGES + (mh_get(from + 4, 2) - DESCRIPTORS) / DESCRIPTOR_SIZE);
}

static void
empty_list(guint8 *head)
{
    mh_put(head, 4, 0);
    put_address(head + 4, LIST_END);
    put_address(head + 4 + ADDRESS_SIZE, LIST_END);
}

static void
increase(guint8 *counter, guint amount)
{
    mh_put(counter, 4, mh_get(counter, 4) + amount);
}

static void
enlist(const MhSpace *self, guint32 number)
{
    Extent *extent = extent_at(self, number);
    gboolean is_full = extent->used == ALL_PAGES;
    guint8 *home = extent->owner != NULL ? extent->owner->inode : self->first_pages;
    guint8 *head = home + (extent->owner != NULL ? (is_full ? INODE_FULL_LIST : INODE_LIST)
                                                 : (is_full ? SPACE_FULL_SHARED_LIST : SPACE_SHARED_LIST));
    extent->previous = get_address(head + 4 + ADDRESS_SIZE);
    extent->next = LIST_END;
    if (extent->previous == LIST_END)
        put_address(head + 4, number);
    else
        extent_at(self, extent->previous)->next = number;
    put_address(head + 4 + ADDRESS_SIZE, number);
    increase(head, 1);
    if (!is_full)
        increase(home + (extent->owner != NULL ? INODE_USED_PAGES : SPACE_SHARED_PAGES),
                 (guint)__builtin_popcountll(extent->used));
}

static void
describe(const Extent *extent, guint8 *descriptor)
{
    if (extent->owner != NULL)
        memcpy(descriptor, extent->owner->inode, DESCRIPTOR_LINKS);
    put_address(descriptor + DESCRIPTOR_LINKS, extent->previous);
    put_address(descriptor + DESCRIPTOR_LINKS + ADDRESS_SIZE, extent->next);
    mh_put(descriptor + DESCRIPTOR_STATE, 4,
           extent->owner != NULL       ? STATE_OWNED
           : extent->used == ALL_PAGES ? STATE_FULL_SHARED
                                       : STATE_SHARED);
    /* Of a page's two bits, the lower says that it is free, and the other is always set. */
    memset(descriptor + DESCRIPTOR_BITMAP, 0xff, DESCRIPTOR_SIZE - DESCRIPTOR_BITMAP);
    for (guint page = 0; page < EXTENT_PAGES; page++)
        descriptor[DESCRIPTOR_BITMAP + page / 4] ^= (guint8)((extent->used >> page & 1) << page % 4 * 2);
}

static void
describe_group(const MhSpace *self, guint32 first, guint8 *page)
{
    memset(page + DESCRIPTORS, 0, (gsize)GROUP_EXTENTS * DESCRIPTOR_SIZE);
    for (guint32 i = first; i < MIN(first + GROUP_EXTENTS, self->extents->len); i++)
        describe(extent_at(self, i), page + DESCRIPTORS + (gsize)(i - first) * DESCRIPTOR_SIZE);
}

/* A bitmap of zeros promises the change buffer no room in any page. */
static gboolean
write_later_group(const MhSpace *self, guint32 first, GError **error)
{
    guint8 descriptors[PAGE_BYTES] = { 0 };
    guint8 bitmap[PAGE_BYTES] = { 0 };
    mh_put(descriptors + PAGE_TYPE, 2, PAGE_TYPE_DESCRIPTORS);
    mh_put(bitmap + PAGE_TYPE, 2, PAGE_TYPE_BITMAP);
    describe_group(self, first, descriptors);
    return mh_page_write(&self->file, descriptors, first * EXTENT_PAGES, error) &&
           mh_page_write(&self->file, bitmap, first * EXTENT_PAGES + 1, error);
}

static guint32
page_count(const MhSpace *self)
{
    guint32 used = EXTENT_PAGES - (guint32)__builtin_clzll(extent_at(self, 0)->used);
    return self->extents->len > 1 ? self->extents->len * EXTENT_PAGES : MAX(used, self->first_page_count);
}

gboolean
mh_space_finish(MhSpace *self, GError **error)
{
    guint8 *header = self->first_pages;
    if (self->extents->len >= NO_PAGE / EXTENT_PAGES)
        return mh_fail(error, MH_ERROR_FAILED, "it has more pages than a tablespace holds");
    mh_put(header + SPACE_SIZE, 4, page_count(self));
    mh_put(header + SPACE_LIMIT, 4, (guint64)self->extents->len * EXTENT_PAGES);
    mh_put(header + SPACE_SHARED_PAGES, 4, 0);
    empty_list(header + SPACE_FREE_LIST);
    empty_list(header + SPACE_SHARED_LIST);
    empty_list(header + SPACE_FULL_SHARED_LIST);
    for (guint32 i = 0; i < self->extents->len; i++)
        enlist(self, i);

    describe_group(self, 0, header);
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
