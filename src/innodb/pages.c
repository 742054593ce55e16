#include "pages.h"

#include "myhaul/io/scratch.h"

#define FSP_SPACE_FLAGS 54
/* Plain pages of 16K. Only MySQL's flags tell DYNAMIC rows from COMPACT ones. */
#define MYSQL_FLAGS 0x4021
#define MYSQL_COMPACT_FLAGS 0x4000
#define MARIADB_FLAGS 0x15
#define CASTAGNOLI 0x82f63b78

#ifdef __x86_64__
#include <nmmintrin.h>

/* An instruction takes three cycles, but a new one can start in each. So a page is summed as three lanes. */
#define LANE_BYTES ((gsize)5440)
/* What LANE_BYTES zeros multiply a sum by. */
#define LANE_FACTOR 0xaca00c83

static guint32
pass_lane(guint32 sum)
{
    guint32 product = 0;
    for (guint32 factor = LANE_FACTOR; factor != 0; factor <<= 1) {
        product ^= (factor >> 31) * sum;
        sum = sum >> 1 ^ (sum & 1) * CASTAGNOLI;
    }
    return product;
}

/* `length` is at least three lanes. */
__attribute__((target("sse4.2"))) static guint32
crc32c_by_processor(const guint8 *data, gsize length)
{
    guint64 sums[3] = { G_MAXUINT32, 0, 0 };
    for (gsize at = 0; at < LANE_BYTES; at += sizeof(guint64)) {
        for (gsize lane = 0; lane < G_N_ELEMENTS(sums); lane++) {
            guint64 word = 0;
            memcpy(&word, data + lane * LANE_BYTES + at, sizeof word);
            sums[lane] = _mm_crc32_u64(sums[lane], word);
        }
    }
    guint32 sum = pass_lane(pass_lane((guint32)sums[0]) ^ (guint32)sums[1]) ^ (guint32)sums[2];
    for (gsize at = 3 * LANE_BYTES; at < length; at++)
        sum = _mm_crc32_u8(sum, data[at]);
    return ~sum;
}
#endif

static guint32
crc32c(const guint8 *data, gsize length)
{
#ifdef __x86_64__
    if (length >= 3 * LANE_BYTES && __builtin_cpu_supports("sse4.2"))
        return crc32c_by_processor(data, length);
#endif
    guint32 table[16];
    for (guint32 i = 0; i < G_N_ELEMENTS(table); i++) {
        table[i] = i;
        for (guint bit = 0; bit < 4; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1) * CASTAGNOLI;
    }
    guint32 sum = G_MAXUINT32;
    for (gsize i = 0; i < length; i++) {
        sum ^= data[i];
        sum = sum >> 4 ^ table[sum & 15];
        sum = sum >> 4 ^ table[sum & 15];
    }
    return ~sum;
}

/* The import replaces the LSN and the number of the space. */
void
mh_page_stamp(const MhPageFile *self, guint8 *page, guint32 number)
{
    mh_put(page + FIL_PAGE_OFFSET, 4, number);
    mh_put(page + FIL_PAGE_LSN, 8, self->lsn);
    mh_put(page + FIL_PAGE_SPACE_ID, 4, self->space);
    if (self->has_full_checksum) {
        mh_put(page + PAGE_TRAILER, 4, self->lsn);
        mh_put(page + PAGE_TRAILER + 4, 4, crc32c(page, PAGE_TRAILER + 4));
        return;
    }
    guint32 sum = crc32c(page + FIL_PAGE_OFFSET, FIL_PAGE_TYPE + 2 - FIL_PAGE_OFFSET) ^
                  crc32c(page + FIL_PAGE_DATA, PAGE_TRAILER - FIL_PAGE_DATA);
    mh_put(page, 4, sum);
    mh_put(page + PAGE_TRAILER, 4, sum);
    mh_put(page + PAGE_TRAILER + 4, 4, self->lsn);
}

gboolean
mh_page_file_init(MhPageFile *self, int fd, const guint8 *first_page, GError **error)
{
    guint flags = (guint)mh_get(first_page + FSP_SPACE_FLAGS, 4);
    *self = (MhPageFile){ .fd = fd,
                          .has_full_checksum = flags == MARIADB_FLAGS,
                          .lsn = mh_get(first_page + FIL_PAGE_LSN, 8),
                          .space = (guint32)mh_get(first_page + FIL_PAGE_SPACE_ID, 4) };
    if (flags != MYSQL_FLAGS && flags != MYSQL_COMPACT_FLAGS && flags != MARIADB_FLAGS)
        return mh_fail(error, MH_ERROR_FAILED, "its tablespace is of an unknown kind (flags 0x%x)", flags);
    g_autofree guint8 *copy = g_memdup2(first_page, PAGE_BYTES);
    mh_page_stamp(self, copy, 0);
    return memcmp(copy, first_page, PAGE_BYTES) == 0 ||
           mh_fail(error, MH_ERROR_FAILED, "its pages have an unknown kind of checksum");
}

gboolean
mh_page_write(const MhPageFile *self, guint8 *page, guint32 number, GError **error)
{
    mh_page_stamp(self, page, number);
    return mh_scratch_write(self->fd, (guint64)number * PAGE_BYTES, page, PAGE_BYTES, error);
}

gboolean
mh_page_relink(const MhPageFile *self, guint32 number, guint side, guint32 sibling, GError **error)
{
    guint8 page[PAGE_BYTES];
    if (!mh_scratch_read(self->fd, (guint64)number * PAGE_BYTES, page, PAGE_BYTES, error))
        return FALSE;
    mh_put(page + side, 4, sibling);
    return mh_page_write(self, page, number, error);
}
