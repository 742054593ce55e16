#include "keyed.h"

#include "prng.h"

#define ROUNDS 10
#define UUID_SHAPE "xxxxxxxx-xxxx-vxxx-vxxx-xxxxxxxxxxxx"

typedef struct {
    guint radix;
    guint value;
    gsize place; /* in the text */
} Symbol;

static GArray *
symbols_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Symbol));
}

static void
add_symbol(GArray *symbols, guint radix, guint value, gsize place)
{
    g_array_append_vals(symbols, &(Symbol){ .radix = radix, .value = value, .place = place }, 1);
}

/* A Feistel network: each round shifts one half by amounts that only the other half and the shape decide. */
static void
permute(const GHmac *key, const GString *shape, GArray *symbols)
{
    g_autoptr(GString) seed = g_string_new(NULL);
    for (guint round = 0; round < ROUNDS; round++) {
        g_string_printf(seed, "%u:%zu:", symbols->len, shape->len);
        g_string_append_len(seed, shape->str, (gssize)shape->len);
        for (guint i = (round + 1) % 2; i < symbols->len; i += 2) {
            const Symbol *symbol = &g_array_index(symbols, Symbol, i);
            g_string_append_c(seed, (char)(symbol->value & G_MAXUINT8));
            if (symbol->radix > G_MAXUINT8 + 1)
                g_string_append_c(seed, (char)(symbol->value >> CHAR_BIT));
        }
        g_auto(MhPrng) prng = mh_prng_start(key, round, seed->str, seed->len);
        for (guint i = round % 2; i < symbols->len; i += 2) {
            Symbol *symbol = &g_array_index(symbols, Symbol, i);
            symbol->value = (symbol->value + mh_prng_next(&prng, symbol->radix)) % symbol->radix;
        }
    }
}

void
mh_keyed_integer(const GHmac *key, GString *text)
{
    gboolean is_negative = text->str[0] == '-';
    /* -128 has as many bits as 127. */
    guint64 number = g_ascii_strtoull(text->str + is_negative, NULL, 10) - (guint64)is_negative;
    g_autoptr(GArray) symbols = symbols_new();
    for (; number > 1; number >>= 1)
        add_symbol(symbols, 2, number & 1, 0);
    permute(key, g_string_assign(text, is_negative ? "negative" : "positive"), symbols);
    for (guint i = symbols->len; i > 0; i--)
        number = number << 1 | g_array_index(symbols, Symbol, i - 1).value;
    g_string_printf(text, "%s%" G_GUINT64_FORMAT, is_negative ? "-" : "", number + (guint64)is_negative);
}

/* Its version and variant stay, since a server may check them. */
static void
mask_uuid(const GHmac *key, GString *text)
{
    g_autoptr(GArray) symbols = symbols_new();
    g_autoptr(GString) shape = g_string_new(UUID_SHAPE);
    const char *digits = strpbrk(text->str, "ABCDEF") != NULL ? "0123456789ABCDEF" : "0123456789abcdef";
    for (gsize i = 0; i < text->len; i++)
        if (shape->str[i] == 'x')
            add_symbol(symbols, (guint)strlen(digits), (guint)g_ascii_xdigit_value(text->str[i]), i);
    permute(key, shape, symbols);
    for (guint i = 0; i < symbols->len; i++)
        text->str[g_array_index(symbols, Symbol, i).place] = digits[g_array_index(symbols, Symbol, i).value];
}

typedef struct {
    gunichar first;
    gunichar last;
} Alphabet;

/* Latin, digits, Russian, the CJK ideographs that GBK has too, and Hangul. */
static const Alphabet alphabets[] = {
    { 'a', 'z' }, { '0', '9' }, { 0x430, 0x44f }, { 0x4e00, 0x9fa5 }, { 0xac00, 0xd7a3 }
};

static const Alphabet *
find_alphabet(gunichar character)
{
    for (gsize i = 0; i < G_N_ELEMENTS(alphabets); i++)
        if (character >= alphabets[i].first && character <= alphabets[i].last)
            return &alphabets[i];
    return NULL;
}

void
mh_keyed_text(const GHmac *key, GString *text)
{
    if (text->len == strlen(UUID_SHAPE) && g_uuid_string_is_valid(text->str)) {
        mask_uuid(key, text);
        return;
    }
    g_autoptr(GArray) symbols = symbols_new();
    g_autoptr(GString) shape = g_string_new(NULL);
    g_autoptr(GArray) masked = g_array_new(FALSE, FALSE, sizeof(gunichar));
    for (const char *at = text->str; at < text->str + text->len; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        gunichar folded = g_unichar_tolower(character);
        const Alphabet *own = find_alphabet(folded);
        /* Any other character beyond ASCII becomes a Latin letter, and what that loses of it goes into the shape. */
        const Alphabet *alphabet = own == NULL && character >= 0x80 ? alphabets : own;
        if (alphabet != NULL) {
            add_symbol(symbols, alphabet->last - alphabet->first + 1, own != NULL ? folded - own->first : 0,
                       masked->len);
            character = folded != character ? g_unichar_toupper(alphabet->first) : alphabet->first;
        }
        g_array_append_val(masked, character);
        g_string_append_unichar(shape, own != NULL ? own->first : folded);
    }
    /* Most collations ignore trailing spaces. */
    while (shape->len > 0 && shape->str[shape->len - 1] == ' ')
        g_string_truncate(shape, shape->len - 1);
    permute(key, shape, symbols);
    for (guint i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        g_array_index(masked, gunichar, symbol->place) += symbol->value;
    }
    g_string_truncate(text, 0);
    for (guint i = 0; i < masked->len; i++)
        g_string_append_unichar(text, g_array_index(masked, gunichar, i));
}

void
mh_keyed_bytes(const GHmac *key, GString *text)
{
    g_autoptr(GArray) symbols = symbols_new();
    g_autoptr(GString) shape = g_string_new("bytes");
    for (gsize i = 0; i < text->len; i++)
        add_symbol(symbols, G_MAXUINT8 + 1, (guchar)text->str[i], i);
    permute(key, shape, symbols);
    for (guint i = 0; i < symbols->len; i++)
        text->str[i] = (char)g_array_index(symbols, Symbol, i).value;
}
