#include "encodings.h"

#include "myhaul/base/bytes.h"
#include "words.h"

#define MINIBLOCKS 4
#define MINIBLOCK (MH_PARQUET_BLOCK / MINIBLOCKS)
/* With the 7 bits of a byte that is not full, this many fit in a word. */
#define WIDEST_AT_ONCE 56

static gsize
left(const MhParquetInput *in)
{
    return (gsize)(in->end - in->at);
}

static gboolean
expect_varint(MhParquetInput *in, guint64 expected)
{
    guint64 found = 0;
    return mh_varint_read(in, &found) && found == expected;
}

typedef struct {
    char *out;
    guint64 word;
    guint used;
} Packer;

static inline void
pack_one(Packer *self, guint64 number, guint width)
{
    self->word |= number << self->used;
    self->used += width;
    mh_store64(self->out, self->word);
    self->out += self->used / 8;
    self->word >>= self->used & ~7U;
    self->used %= 8;
}

/* Takes a multiple of 8 numbers, which fill whole bytes. */
static char *
pack(char *out, const guint64 *numbers, guint count, guint width)
{
    Packer packer = { .out = out };
    if (width == 0)
        return out;
    if (width <= WIDEST_AT_ONCE / 4) {
        for (const guint64 *at = numbers; at < numbers + count; at += 4)
            pack_one(&packer, at[0] | at[1] << width | at[2] << 2 * width | at[3] << 3 * width, 4 * width);
    } else if (width <= WIDEST_AT_ONCE / 2) {
        for (const guint64 *at = numbers; at < numbers + count; at += 2)
            pack_one(&packer, at[0] | at[1] << width, 2 * width);
    } else if (width <= WIDEST_AT_ONCE) {
        for (guint i = 0; i < count; i++)
            pack_one(&packer, numbers[i], width);
    } else {
        for (guint i = 0; i < count; i++) {
            pack_one(&packer, numbers[i] & G_MAXUINT32, 32);
            pack_one(&packer, numbers[i] >> 32, width - 32);
        }
    }
    return packer.out;
}

static inline guint64
unpack_one(const char *in, gsize bit, guint width)
{
    return mh_load64(in + bit / 8) >> bit % 8 & (((guint64)1 << width) - 1);
}

static gboolean
unpack(MhParquetInput *in, guint64 *numbers, guint count, guint width)
{
    const char *bits = in->at;
    gsize size = (gsize)count / 8 * width;
    if (width > 64 || size > left(in))
        return FALSE;
    in->at += size;
    if (width <= WIDEST_AT_ONCE) {
        for (gsize i = 0; i < count; i++)
            numbers[i] = unpack_one(bits, i * width, width);
    } else {
        for (gsize i = 0; i < count; i++)
            numbers[i] = unpack_one(bits, i * width, 32) | unpack_one(bits, i * width + 32, width - 32) << 32;
    }
    return TRUE;
}

void
mh_parquet_write_plain(GString *out, const guint64 *numbers, guint count, guint size)
{
    char *end = mh_string_reserve(out, (gsize)count * size + MH_PARQUET_SLACK);
    for (guint i = 0; i < count; i++, end += size)
        mh_store64(end, numbers[i]);
    mh_string_advance(out, end);
}

gboolean
mh_parquet_read_plain(MhParquetInput *in, guint64 *numbers, guint count, guint size)
{
    if ((gsize)count * size > left(in))
        return FALSE;
    for (guint i = 0; i < count; i++, in->at += size)
        numbers[i] = size == 4 ? mh_load32(in->at) : mh_load64(in->at);
    return TRUE;
}

/* Differences wrap around within the type, as readers expect. */
static inline gint64
narrow(guint64 number, guint size)
{
    return size == 4 ? (gint32)(guint32)number : (gint64)number;
}

/* `numbers` begins with the one before the block. */
static inline char *
write_block(char *out, const guint64 *numbers, guint count, guint size)
{
    guint64 deltas[MH_PARQUET_BLOCK];
    gint64 least = G_MAXINT64;
    for (guint i = 0; i < count; i++) {
        gint64 delta = narrow(numbers[i + 1] - numbers[i], size);
        least = MIN(least, delta);
        deltas[i] = (guint64)delta;
    }
    for (guint i = count; i < MH_PARQUET_BLOCK; i++)
        deltas[i] = (guint64)least;

    char *widths = mh_varint_write(out, mh_zigzag((guint64)least));
    out = widths + MINIBLOCKS;
    for (gsize i = 0; i < MINIBLOCKS; i++) {
        guint64 *miniblock = deltas + i * MINIBLOCK;
        guint64 bits = 0;
        for (guint j = 0; j < MINIBLOCK; j++) {
            miniblock[j] -= (guint64)least;
            bits |= miniblock[j];
        }
        widths[i] = (char)mh_bit_width(bits);
        out = pack(out, miniblock, MINIBLOCK, mh_bit_width(bits));
    }
    return out;
}

void
mh_parquet_write_deltas(GString *out, const guint64 *numbers, guint count, guint size)
{
    gsize blocks = count / MH_PARQUET_BLOCK + 2;
    char *end = mh_string_reserve(out, blocks * (MH_LONGEST_VARINT + MINIBLOCKS + MH_PARQUET_BLOCK * size));
    end = mh_varint_write(end, MH_PARQUET_BLOCK);
    end = mh_varint_write(end, MINIBLOCKS);
    end = mh_varint_write(end, count);
    end = mh_varint_write(end, mh_zigzag((guint64)narrow(numbers[0], size)));
    for (guint done = 1; done < count; done += MH_PARQUET_BLOCK) {
        guint length = MIN(count - done, MH_PARQUET_BLOCK);
        /* A constant size takes a choice out of the loops. */
        end = size == 4 ? write_block(end, numbers + done - 1, length, 4)
                        : write_block(end, numbers + done - 1, length, 8);
    }
    mh_string_advance(out, end);
}

static gboolean
read_block(MhParquetInput *in, guint64 *numbers)
{
    guint64 least = 0;
    if (!mh_varint_read(in, &least) || left(in) < MINIBLOCKS)
        return FALSE;
    const guint8 *widths = (const guint8 *)in->at;
    in->at += MINIBLOCKS;
    for (gsize i = 0; i < MINIBLOCKS; i++)
        if (!unpack(in, numbers + 1 + i * MINIBLOCK, MINIBLOCK, widths[i]))
            return FALSE;
    least = mh_unzigzag(least);
    guint64 number = numbers[0];
    for (guint i = 1; i <= MH_PARQUET_BLOCK; i++) {
        number += numbers[i] + least;
        numbers[i] = number;
    }
    return TRUE;
}

gboolean
mh_parquet_read_deltas(MhParquetInput *in, guint64 *numbers, guint count)
{
    const guint64 header[] = { MH_PARQUET_BLOCK, MINIBLOCKS, count };
    for (gsize i = 0; i < G_N_ELEMENTS(header); i++)
        if (!expect_varint(in, header[i]))
            return FALSE;
    if (!mh_varint_read(in, numbers))
        return FALSE;
    numbers[0] = mh_unzigzag(numbers[0]);
    for (guint done = 1; done < count; done += MH_PARQUET_BLOCK)
        if (!read_block(in, numbers + done - 1))
            return FALSE;
    return TRUE;
}

/* The hybrid of repeats and packed bits is a series of runs. One run is enough, since compression finds the repeats. */
static guint64
repeat_header(guint count)
{
    return (guint64)count << 1;
}

static guint64
packed_header(guint count)
{
    return (guint64)(count + 7) / 8 << 1 | 1;
}

static guint
index_width(guint entries)
{
    return mh_bit_width((entries - 1) | 1);
}

void
mh_parquet_write_indexes(GString *out, const guint64 *indexes, guint count, guint entries)
{
    guint width = index_width(entries);
    char *end = mh_string_reserve(out, 1 + MH_LONGEST_VARINT + ((gsize)count / 8 + 1) * width + MH_PARQUET_SLACK);
    *end++ = (char)width;
    end = mh_varint_write(end, packed_header(count));
    guint whole = count & ~7U;
    end = pack(end, indexes, whole, width);
    if (whole < count) {
        guint64 last[8] = { 0 };
        memcpy(last, indexes + whole, (count - whole) * sizeof *last);
        end = pack(end, last, G_N_ELEMENTS(last), width);
    }
    mh_string_advance(out, end);
}

gboolean
mh_parquet_read_indexes(MhParquetInput *in, guint64 *indexes, guint count, guint entries)
{
    guint width = index_width(entries);
    if (!expect_varint(in, width))
        return FALSE;
    if (!expect_varint(in, packed_header(count)))
        return FALSE;
    if (!unpack(in, indexes, (count + 7) & ~7U, width))
        return FALSE;
    /* The sign of a difference tells, with no branch, of an index that is too high. */
    guint64 signs = 0;
    for (guint i = 0; i < count; i++)
        signs |= (guint64)entries - 1 - indexes[i];
    return signs >> 63 == 0;
}

void
mh_parquet_write_levels(GString *out, const guint8 *nulls, guint rows, guint count)
{
    gsize size = (rows + 7) / 8;
    char *start = mh_string_reserve(out, 4 + MH_LONGEST_VARINT + size);
    gboolean is_uniform = count == 0 || count == rows;
    char *end = mh_varint_write(start + 4, is_uniform ? repeat_header(rows) : packed_header(rows));
    if (is_uniform) {
        *end++ = (char)(count > 0);
    } else {
        for (gsize i = 0; i < size; i++)
            *end++ = (char)~nulls[i];
        end[-1] = (char)(end[-1] & 0xff >> (8 * size - rows));
    }
    mh_store32(start, (guint32)(end - start - 4));
    mh_string_advance(out, end);
}

gboolean
mh_parquet_read_levels(MhParquetInput *in, guint rows, const guint8 **present, guint *count)
{
    if (left(in) < 4 || mh_load32(in->at) > left(in) - 4)
        return FALSE;
    MhParquetInput levels = { in->at + 4, in->at + 4 + mh_load32(in->at) };
    in->at = levels.end;
    guint64 header = 0;
    if (!mh_varint_read(&levels, &header))
        return FALSE;
    const guint8 *bits = (const guint8 *)levels.at;
    if (header == repeat_header(rows) && left(&levels) == 1 && *bits <= 1) {
        *present = NULL;
        *count = *bits * rows;
        return TRUE;
    }
    gsize size = (rows + 7) / 8;
    if (header != packed_header(rows) || left(&levels) != size || bits[size - 1] >> (8 + rows - 8 * size) != 0)
        return FALSE;
    *present = bits;
    *count = 0;
    for (gsize i = 0; i < size; i += 8)
        *count += (guint)__builtin_popcountll(mh_load_start(levels.at + i, size - i));
    return TRUE;
}
