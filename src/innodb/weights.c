/* A key holds a code for each weight. The weights of printable ASCII are the *ranked* ones, and their codes are one odd
 * byte, which keeps most keys as short as their text. Any other weight follows an even byte that tells between which
 * two ranked ones it lies. No code begins with 0, which ends a text that is not padded. */
#include "myhaul/innodb/weights.h"

#include <stdatomic.h>

#include "contractions.h"
#include "format.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

#define BLOCK_CHARACTERS 256
#define CHARACTER_BLOCKS (0x110000 / BLOCK_CHARACTERS)
#define MOST_WEIGHTS 32
#define MOST_CODE_BYTES 4
#define RANK_SHIFT 24
#define PRINTABLE ('~' - ' ' + 1)
/* Stands after each character that is weighed. Its weights prove that the server has cut nothing off. */
#define SENTINEL "0"

/* Padding makes a text go on with spaces for ever, so a space sorts by the first other weight that follows. */
enum {
    BEFORE_LIGHTER,
    BEFORE_NOTHING,
    BEFORE_HEAVIER,
};

/* Of consecutive characters, or of a group of contractions. */
typedef struct {
    guint16 starts[BLOCK_CHARACTERS + 1];
    guint8 may_contract[BLOCK_CHARACTERS];
    guint32 codes[]; /* the first byte, and below it the weight */
} Block;

/* One level. */
struct MhWeights {
    MhCollationRules rules;
    guint level;
    MhWeights *next;
    gboolean is_utf8;
    gboolean pads;
    GString *sentinel; /* one weight */
    guint32 ranked[PRINTABLE];
    guint ranked_count;
    guint32 space;                  /* its code */
    guint8 ranks[BLOCK_CHARACTERS]; /* the code of each byte that has just one ranked weight and is no padding, or 0 */
    _Atomic(Block *) blocks[CHARACTER_BLOCKS + MH_CONTRACTION_GROUPS];
};

static GPtrArray *
list_characters(const MhWeights *self, guint block)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(mh_string_free);
    guint count = strcmp(self->rules.charset, "ascii") == 0 ? 128 : BLOCK_CHARACTERS;
    for (guint i = 0; i < count; i++) {
        GString *text = self->is_utf8 ? g_string_append_unichar(g_string_new(NULL), block * BLOCK_CHARACTERS + i)
                                      : g_string_append_c(g_string_new(NULL), (char)i);
        g_ptr_array_add(texts, g_string_append(text, SENTINEL));
    }
    return texts;
}

static GPtrArray *
list_contractions(const MhContractions *group)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(mh_string_free);
    for (gunichar head = group->first_head; head <= group->last_head; head++) {
        for (gunichar tail = group->first_tail; tail <= group->last_tail; tail++) {
            GString *text = g_string_append_unichar(g_string_new(NULL), head);
            if (group->middle != 0)
                g_string_append_unichar(text, group->middle);
            g_ptr_array_add(texts, g_string_append(g_string_append_unichar(text, tail), SENTINEL));
        }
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
    for (gsize at = 0; at + width < found->len; at += width, end++)
        block->codes[end] = (guint32)mh_get(found->str + at, (guint)width);
    block->starts[position + 1] = end;
    return TRUE;
}

/* Its codes are still bare weights. */
static Block *
weigh_block(const MhWeights *self, guint number, GError **error)
{
    gboolean has_characters = number < CHARACTER_BLOCKS;
    g_autoptr(GPtrArray) texts =
        has_characters ? list_characters(self, number) : list_contractions(&mh_contractions[number - CHARACTER_BLOCKS]);
    g_autoptr(GPtrArray) found = self->rules.weigh(self->rules.data, self->level, texts, error);
    if (found == NULL)
        return NULL;
    gsize bytes = 0;
    for (guint i = 0; i < found->len; i++)
        bytes += ((const GString *)found->pdata[i])->len;
    g_autofree Block *block = g_malloc0(sizeof *block + bytes / self->sentinel->len * sizeof(guint32));
    for (guint i = 0; i < BLOCK_CHARACTERS; i++) {
        gunichar character = number * BLOCK_CHARACTERS + i;
        block->may_contract[i] = self->rules.contracts && has_characters && mh_contraction_may_begin(character);
        if (i >= texts->len) {
            block->starts[i + 1] = block->starts[i];
        } else if (!add_weights(self, found->pdata[i], block, i)) {
            mh_fail(error, MH_ERROR_FAILED, "the server gives character 0x%X weights of an unknown form",
                    has_characters ? character : g_utf8_get_char(((const GString *)texts->pdata[i])->str));
            return NULL;
        }
    }
    return g_steal_pointer(&block);
}

static guint
count_lighter(const MhWeights *self, guint32 weight)
{
    guint lighter = 0;
    while (lighter < self->ranked_count && self->ranked[lighter] < weight)
        lighter++;
    return lighter;
}

static gboolean
is_ranked_at(const MhWeights *self, guint rank, guint32 weight)
{
    return rank < self->ranked_count && self->ranked[rank] == weight;
}

/* Takes over a block from weigh_block(). Another thread may have been first. */
static const Block *
keep_block(MhWeights *self, guint number, Block *block)
{
    for (guint i = 0; i < block->starts[BLOCK_CHARACTERS]; i++) {
        guint rank = count_lighter(self, block->codes[i]);
        block->codes[i] |= (2 * rank + (is_ranked_at(self, rank, block->codes[i]) ? 3 : 2)) << RANK_SHIFT;
    }
    Block *earlier = NULL;
    if (atomic_compare_exchange_strong(&self->blocks[number], &earlier, block))
        return block;
    g_free(block);
    return earlier;
}

static inline const Block *
get_block(MhWeights *self, guint number, GError **error)
{
    const Block *known = atomic_load_explicit(&self->blocks[number], memory_order_acquire);
    if (G_LIKELY(known != NULL))
        return known;
    Block *block = weigh_block(self, number, error);
    return block != NULL ? keep_block(self, number, block) : NULL;
}

static gboolean
has_one_weight(const Block *block, guint position)
{
    return block->starts[position + 1] == block->starts[position] + 1;
}

static void
rank_printable(MhWeights *self, const Block *first)
{
    for (guint i = ' '; i <= '~'; i++) {
        if (!has_one_weight(first, i))
            continue;
        guint32 weight = first->codes[first->starts[i]];
        guint rank = count_lighter(self, weight);
        if (is_ranked_at(self, rank, weight))
            continue;
        memmove(&self->ranked[rank + 1], &self->ranked[rank], (self->ranked_count - rank) * sizeof weight);
        self->ranked[rank] = weight;
        self->ranked_count++;
    }
}

static inline gboolean
is_ranked(guint32 code)
{
    return (code >> RANK_SHIFT & 1) != 0;
}

static gboolean
read_first_block(MhWeights *self, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(mh_string_free);
    g_ptr_array_add(texts, g_string_new(SENTINEL));
    g_autoptr(GPtrArray) found = self->rules.weigh(self->rules.data, self->level, texts, error);
    if (found == NULL)
        return FALSE;
    self->sentinel = g_ptr_array_steal_index(found, 0);
    if (self->sentinel->len == 0 || self->sentinel->len >= MOST_CODE_BYTES)
        return mh_fail(error, MH_ERROR_FAILED, "the server gives weights of an unknown form");
    Block *weighed = weigh_block(self, 0, error);
    if (weighed == NULL)
        return FALSE;
    rank_printable(self, weighed);
    const Block *first = keep_block(self, 0, weighed);
    if (!has_one_weight(first, ' '))
        return mh_fail(error, MH_ERROR_FAILED, "the server gives a space weights of an unknown form");
    self->space = first->codes[first->starts[' ']];
    for (guint i = 0; i < (self->is_utf8 ? 128 : BLOCK_CHARACTERS); i++) {
        guint32 code = has_one_weight(first, i) ? first->codes[first->starts[i]] : 0;
        if (is_ranked(code) && !(self->pads && code == self->space))
            self->ranks[i] = (guint8)(code >> RANK_SHIFT);
    }
    return TRUE;
}

MhWeights *
mh_weights_new(const MhCollationRules *rules, GError **error)
{
    g_autoptr(MhWeights) self = NULL;
    for (guint level = rules->levels; level > 0; level--) {
        MhWeights *earlier = g_new0(MhWeights, 1);
        earlier->rules = *rules;
        earlier->level = level - 1;
        earlier->next = self;
        earlier->is_utf8 = mh_charset_is_utf8(rules->charset);
        earlier->pads = level == 1 ? rules->pads : rules->pads_later_levels;
        self = earlier;
        if (!read_first_block(self, error))
            return NULL;
    }
    return g_steal_pointer(&self);
}

void
mh_weights_free(MhWeights *self)
{
    while (self != NULL) {
        MhWeights *next = self->next;
        for (gsize i = 0; i < G_N_ELEMENTS(self->blocks); i++)
            g_free(atomic_load(&self->blocks[i]));
        g_clear_pointer(&self->sentinel, mh_string_free);
        g_free(self);
        self = next;
    }
}

const MhCollationRules *
mh_weights_rules(const MhWeights *self)
{
    return &self->rules;
}

static inline char *
write_code(const MhWeights *self, char *out, guint32 code)
{
    *out++ = (char)(code >> RANK_SHIFT);
    if (is_ranked(code))
        return out;
    mh_put(out, (guint)self->sentinel->len, code);
    return out + self->sentinel->len;
}

static inline char *
write_spaces(const MhWeights *self, char *out, gsize count, char mark)
{
    for (; count > 0; count--) {
        *out++ = (char)(self->space >> RANK_SHIFT);
        *out++ = mark;
    }
    return out;
}

/* 0 ends the bytes, so a 0 and a 1 among them become two bytes each. */
static void
append_bytes(MhValue text, GString *key)
{
    char *out = mh_string_reserve(key, 2 * text.length + 1);
    for (gsize i = 0; i < text.length; i++) {
        if (G_UNLIKELY((guint8)text.data[i] <= 1))
            *out++ = 1;
        *out++ = text.data[i];
    }
    *out = 0;
    mh_string_advance(key, out + 1);
}

/* Writes the codes of the bytes that `ranks` knows, up to the first other, and returns how many there were. */
static inline gsize
write_ranks(const MhWeights *self, const char *in, const char *end, char *out)
{
    gsize length = (gsize)(end - in);
    for (gsize i = 0; i < length; i++) {
        guint8 rank = self->ranks[(guint8)in[i]];
        /* The last of them may contract with what follows. */
        if (rank == 0)
            return i > 0 && self->rules.contracts && (guint8)in[i] >= 0x80 ? i - 1 : i;
        out[i] = (char)rank;
    }
    return length;
}

/* Moves `*in` past a character or a contraction, and gives the place of its codes in the block. */
static inline const Block *
read_element(MhWeights *self, const char **in, const char *end, guint *position, GError **error)
{
    gboolean is_byte = (guint8)(*in)[0] < 0x80 || !self->is_utf8;
    gunichar character = is_byte ? (guint8)(*in)[0] : g_utf8_get_char(*in);
    *in = is_byte ? *in + 1 : g_utf8_next_char(*in);
    *position = character % BLOCK_CHARACTERS;
    const Block *block = get_block(self, character / BLOCK_CHARACTERS, error);
    MhContractionMatch match;
    if (block == NULL || !block->may_contract[*position] || !mh_contraction_find(character, *in, end, &match))
        return block;
    *in = match.end;
    *position = match.position;
    return get_block(self, CHARACTER_BLOCKS + match.group, error);
}

gboolean
mh_weights_list(MhWeights *self, MhValue text, guint level, GArray *weights, GError **error)
{
    while (self->level < level)
        self = self->next;
    for (const char *in = text.data, *end = in + text.length; in < end;) {
        guint position = 0;
        const Block *block = read_element(self, &in, end, &position, error);
        if (block == NULL)
            return FALSE;
        for (guint i = block->starts[position]; i < block->starts[position + 1]; i++) {
            guint32 weight = block->codes[i] & ((1U << RANK_SHIFT) - 1);
            g_array_append_val(weights, weight);
        }
    }
    return TRUE;
}

static gboolean
append_level(MhWeights *self, MhValue text, GString *key, GError **error)
{
    char *out = mh_string_reserve(key, (text.length * MOST_WEIGHTS + 1) * MOST_CODE_BYTES);
    const char *end = text.data + text.length;
    guint32 space = self->pads ? self->space : 0;
    gsize spaces = 0;
    for (const char *in = text.data; in < end;) {
        gsize ranked = spaces == 0 ? write_ranks(self, in, end, out) : 0;
        in += ranked;
        out += ranked;
        if (in == end)
            break;
        guint position = 0;
        const Block *block = read_element(self, &in, end, &position, error);
        if (G_UNLIKELY(block == NULL))
            return FALSE;
        for (guint i = block->starts[position], last = block->starts[position + 1]; i < last; i++) {
            guint32 code = block->codes[i];
            if (code != space) {
                out = write_spaces(self, out, spaces, code < space ? BEFORE_LIGHTER : BEFORE_HEAVIER);
                out = write_code(self, out, code);
            }
            spaces = code == space ? spaces + 1 : 0;
        }
    }
    if (self->pads)
        out = write_spaces(self, out, 1, BEFORE_NOTHING);
    else
        *out++ = 0;
    mh_string_advance(key, out);
    return TRUE;
}

gboolean
mh_weights_append_key(MhWeights *self, MhValue text, GString *key, GError **error)
{
    if (self == NULL)
        append_bytes(text, key);
    for (MhWeights *level = self; level != NULL; level = level->next)
        if (!append_level(level, text, key, error))
            return FALSE;
    return TRUE;
}
