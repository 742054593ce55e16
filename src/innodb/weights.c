#include "myhaul/innodb/weights.h"

#include <stdatomic.h>

#include "format.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

#define BLOCK_CHARACTERS 256
#define BLOCKS (0x110000 / BLOCK_CHARACTERS)
#define MOST_WEIGHTS 32
#define WEIGHT_LIMIT 0x3fffff
/* With the mark that follows a space. */
#define MOST_WEIGHT_BYTES 4
/* Stands after each character that is weighed. Its weights prove that the server has cut nothing off. */
#define SENTINEL "0"

/* Padding makes a text go on with spaces for ever, so a space sorts by the first other weight that follows. */
enum {
    BEFORE_LIGHTER,
    BEFORE_NOTHING,
    BEFORE_HEAVIER,
};

typedef struct {
    guint16 starts[BLOCK_CHARACTERS + 1];
    guint32 weights[];
} Block;

struct MhWeights {
    gboolean is_utf8;
    gboolean is_ascii;
    gboolean pads;
    MhWeighFunc weigh;
    gpointer data;
    GString *sentinel; /* one weight */
    guint32 space;
    _Atomic(Block *) blocks[BLOCKS];
};

static GPtrArray *
list_characters(const MhWeights *self, guint block)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(mh_string_free);
    for (guint i = 0; i < (self->is_ascii ? 128 : BLOCK_CHARACTERS); i++) {
        GString *text = self->is_utf8 ? g_string_append_unichar(g_string_new(NULL), block * BLOCK_CHARACTERS + i)
                                      : g_string_append_c(g_string_new(NULL), (char)i);
        g_ptr_array_add(texts, g_string_append(text, SENTINEL));
    }
    return texts;
}

static gboolean
add_weights(const MhWeights *self, const GString *found, Block *block, guint position)
{
    gsize width = self->sentinel->len;
    guint16 end = block->starts[position];
    if (found->len < width || found->len % width != 0 || found->len / width > MOST_WEIGHTS ||
        memcmp(found->str + found->len - width, self->sentinel->str, width) != 0)
        return FALSE;
    for (gsize at = 0; at + width < found->len; at += width, end++) {
        block->weights[end] = (guint32)mh_get(found->str + at, (guint)width);
        if (block->weights[end] >= WEIGHT_LIMIT)
            return FALSE;
    }
    block->starts[position + 1] = end;
    return TRUE;
}

static const Block *
fetch_block(MhWeights *self, guint number, GError **error)
{
    g_autoptr(GPtrArray) texts = list_characters(self, number);
    g_autoptr(GPtrArray) found = self->weigh(self->data, texts, error);
    if (found == NULL)
        return NULL;
    gsize bytes = 0;
    for (guint i = 0; i < found->len; i++)
        bytes += ((const GString *)found->pdata[i])->len;
    g_autofree Block *block = g_malloc0(sizeof *block + bytes / self->sentinel->len * sizeof(guint32));
    for (guint i = 0; i < texts->len; i++) {
        if (!add_weights(self, found->pdata[i], block, i)) {
            mh_fail(error, MH_ERROR_FAILED, "the server gives character 0x%X weights of an unknown form",
                    number * BLOCK_CHARACTERS + i);
            return NULL;
        }
    }
    Block *earlier = NULL;
    return atomic_compare_exchange_strong(&self->blocks[number], &earlier, block) ? g_steal_pointer(&block) : earlier;
}

MhWeights *
mh_weights_new(const char *charset, gboolean pads, MhWeighFunc weigh, gpointer data, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(mh_string_free);
    g_ptr_array_add(texts, g_string_new(SENTINEL));
    g_autoptr(GPtrArray) found = weigh(data, texts, error);
    if (found == NULL)
        return NULL;
    g_autoptr(MhWeights) self = g_new0(MhWeights, 1);
    self->is_utf8 = mh_charset_is_utf8(charset);
    self->is_ascii = strcmp(charset, "ascii") == 0;
    self->pads = pads;
    self->weigh = weigh;
    self->data = data;
    self->sentinel = g_ptr_array_steal_index(found, 0);
    gboolean is_known = self->sentinel->len > 0 && self->sentinel->len < MOST_WEIGHT_BYTES;
    const Block *first = is_known ? fetch_block(self, 0, error) : NULL;
    if (is_known && first == NULL)
        return NULL;
    if (!is_known || first->starts[' ' + 1] != first->starts[' '] + 1) {
        mh_fail(error, MH_ERROR_FAILED, "the server gives weights of an unknown form");
        return NULL;
    }
    self->space = first->weights[first->starts[' ']];
    return g_steal_pointer(&self);
}

void
mh_weights_free(MhWeights *self)
{
    for (gsize i = 0; i < BLOCKS; i++)
        g_free(atomic_load(&self->blocks[i]));
    mh_string_free(self->sentinel);
    g_free(self);
}

gboolean
mh_weights_pad(const MhWeights *self)
{
    return self->pads;
}

/* Light weights take fewer bytes. None begins with 0, which ends a text that is not padded. */
static inline char *
write_weight(char *out, guint32 weight)
{
    guint32 number = weight + 1;
    if (number >= 0x4000) {
        *out++ = (char)(0xc0 | number >> 16);
        *out++ = (char)(number >> 8);
    } else if (number >= 0x80) {
        *out++ = (char)(0x80 | number >> 8);
    }
    *out = (char)number;
    return out + 1;
}

static inline char *
write_spaces(const MhWeights *self, char *out, gsize count, char mark)
{
    for (; count > 0; count--) {
        out = write_weight(out, self->space);
        *out++ = mark;
    }
    return out;
}

static void
append_bytes(MhValue text, GString *key)
{
    char *out = mh_string_reserve(key, 2 * text.length + 1);
    for (gsize i = 0; i < text.length; i++)
        out = write_weight(out, (guint8)text.data[i]);
    *out = 0;
    mh_string_advance(key, out + 1);
}

gboolean
mh_weights_append_key(MhWeights *self, MhValue text, GString *key, GError **error)
{
    if (self == NULL) {
        append_bytes(text, key);
        return TRUE;
    }
    char *out = mh_string_reserve(key, (text.length * MOST_WEIGHTS + 1) * MOST_WEIGHT_BYTES);
    guint32 space = self->pads ? self->space : WEIGHT_LIMIT;
    gsize spaces = 0;
    for (const char *in = text.data; in < text.data + text.length;) {
        gboolean is_byte = (guint8)*in < 0x80 || !self->is_utf8;
        gunichar character = is_byte ? (guint8)*in : g_utf8_get_char(in);
        in = is_byte ? in + 1 : g_utf8_next_char(in);
        const Block *block = atomic_load_explicit(&self->blocks[character / BLOCK_CHARACTERS], memory_order_acquire);
        if (G_UNLIKELY(block == NULL))
            block = fetch_block(self, character / BLOCK_CHARACTERS, error);
        if (G_UNLIKELY(block == NULL))
            return FALSE;
        const guint16 *start = &block->starts[character % BLOCK_CHARACTERS];
        for (guint i = start[0], end = start[1]; i < end; i++) {
            guint32 weight = block->weights[i];
            if (weight != space)
                out = write_weight(write_spaces(self, out, spaces, weight < space ? BEFORE_LIGHTER : BEFORE_HEAVIER),
                                   weight);
            spaces = weight == space ? spaces + 1 : 0;
        }
    }
    if (self->pads)
        out = write_spaces(self, out, 1, BEFORE_NOTHING);
    else
        *out++ = 0;
    mh_string_advance(key, out);
    return TRUE;
}
