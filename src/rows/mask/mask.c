#include "myhaul/rows/mask/mask.h"

#include <openssl/rand.h>
#include <stdatomic.h>

#include "keyed.h"
#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"
#include "myhaul/base/mutex.h"
#include "myhaul/rows/values.h"
#include "myhaul/sql/charset.h"
#include "template.h"

#define MOST_TRIES 10000
#define LONGEST_VALUE 1000000
#define HEX_DIGITS "0123456789abcdef"

typedef enum {
    RANDOM_INT,
    RANDOM_STRING,
    RANDOM_UUID,
    RANDOM_FORMAT,
    REGEX,
    KEYED,
} Function;

static const char *const function_names[] = { "random_int", "random_string", "random_uuid", "random_format",
                                              "regex",      "keyed",         NULL };

struct MhMask {
    Function function;
    const MhColumn *column;
    gboolean is_integer;
    GHmac *key; /* the user's, or one for this run */
    GPtrArray *template;
    gboolean is_repeatable;
    guint64 longest;
    guint64 null_length;
    atomic_ullong serial;
    atomic_bool has_kept; /* some value as it was */
    atomic_bool has_changed;
    pthread_mutex_t lock;
    GHashTable *taken; /* with UNIQUE: each result, to the GBytes that it was seeded with */
};

static gboolean
parse_modifiers(MhMask *self, const char *arguments, GError **error)
{
    g_auto(GStrv) words = g_regex_split_simple("\\s+", arguments, 0, 0);
    for (char **word = words; *word != NULL && **word != '\0'; word++) {
        guint64 *number = g_ascii_strcasecmp(*word, "MAX_LENGTH") == 0     ? &self->longest
                          : g_ascii_strcasecmp(*word, "REPLACE_NULL") == 0 ? &self->null_length
                                                                           : NULL;
        if (g_ascii_strcasecmp(*word, "WITH_MEM") == 0)
            self->is_repeatable = TRUE;
        else if (g_ascii_strcasecmp(*word, "UNIQUE") == 0 && self->taken == NULL)
            self->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
        else if (number != NULL && word[1] != NULL &&
                 g_ascii_string_to_unsigned(word[1], 10, 1, LONGEST_VALUE, number, NULL))
            word++;
        else
            return mh_fail(error, MH_ERROR_USAGE, "%s is none of WITH_MEM, UNIQUE, MAX_LENGTH N and REPLACE_NULL N",
                           *word);
    }
    return TRUE;
}

static gboolean
suits_column(const MhMask *self)
{
    const MhColumn *column = self->column;
    gboolean is_free_text = (column->encoding == MH_ENCODING_TEXT || column->encoding == MH_ENCODING_BINARY) &&
                            (strstr(column->type, "char") != NULL || strstr(column->type, "binary") != NULL ||
                             g_str_has_suffix(column->type, "text") || g_str_has_suffix(column->type, "blob"));
    gboolean is_uuid = strcmp(column->type, "uuid") == 0;
    switch (self->function) {
    case RANDOM_INT:
        return is_free_text || self->is_integer || strcmp(column->type, "decimal") == 0;
    case RANDOM_STRING:
        return is_free_text;
    case RANDOM_UUID:
        return is_free_text || is_uuid;
    case KEYED:
        return is_free_text || is_uuid || self->is_integer;
    default:
        return is_free_text || self->is_integer || is_uuid || strcmp(column->type, "date") == 0;
    }
}

static gboolean
prepare(MhMask *self, const char *arguments, GBytes *key, GError **error)
{
    guchar random[MH_PRNG_BLOCK];
    if (!suits_column(self))
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s cannot mask a column of the type %s. Use constant, null or an expression",
                       function_names[self->function], self->column->type);
    if (self->function == KEYED && (key == NULL || *arguments != '\0'))
        return mh_fail(error, MH_ERROR_USAGE, "keyed takes no arguments, and needs --mask-key-file");
    if (RAND_bytes(random, sizeof random) != 1)
        return mh_fail(error, MH_ERROR_FAILED, "the system gives no random numbers");
    self->key = self->function == KEYED
                    ? g_hmac_new(G_CHECKSUM_SHA256, g_bytes_get_data(key, NULL), g_bytes_get_size(key))
                    : g_hmac_new(G_CHECKSUM_SHA256, random, sizeof random);
    if (self->function != RANDOM_FORMAT && self->function != REGEX)
        return parse_modifiers(self, arguments, error);
    self->template = (self->function == REGEX ? mh_template_new_regex : mh_template_new_format)(arguments, error);
    return self->template != NULL;
}

MhMask *
mh_mask_new(const char *text, const MhColumn *column, GBytes *key, GError **error)
{
    g_autofree char *name = g_strndup(text, strcspn(text, " \t"));
    int function = mh_name_index(function_names, name);
    if (function < 0) {
        mh_fail(error, MH_ERROR_USAGE,
                "%s is no masking function. There are keyed, random_int, random_string, "
                "random_uuid, random_format, regex, apply, constant and null",
                name);
        return NULL;
    }
    g_autoptr(MhMask) self = g_new0(MhMask, 1);
    self->function = (Function)function;
    self->column = column;
    self->is_integer = column->encoding == MH_ENCODING_NUMBER && g_str_has_suffix(column->type, "int");
    self->longest = G_MAXUINT64;
    pthread_mutex_init(&self->lock, NULL);
    text += strlen(name);
    return prepare(self, text + strspn(text, " \t"), key, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_mask_free(MhMask *self)
{
    g_clear_pointer(&self->key, g_hmac_unref);
    g_clear_pointer(&self->template, g_ptr_array_unref);
    g_clear_pointer(&self->taken, g_hash_table_unref);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

/* With no more digits or bits than the original, which any type that held that will hold. */
static void
random_number(const MhMask *self, MhPrng *prng, const char *original, gsize length, GString *out)
{
    const char *digits = original + (*original == '-');
    const char *point = digits + strcspn(digits, ".");
    guint64 magnitude = g_ascii_strtoull(digits, NULL, 10) - (guint64)(*original == '-');
    guint64 most = self->is_integer && magnitude > 0 ? G_MAXUINT64 >> __builtin_clzll(magnitude) : G_MAXUINT64;
    mh_append_random(out, prng, G_CSET_DIGITS,
                     *digits == '0'    ? 0
                     : *digits != '\0' ? MIN((gsize)(point - digits), length)
                                       : length);
    g_string_erase(out, 0, (gssize)strspn(out->str, "0"));
    if (self->is_integer || out->len == 0)
        g_string_printf(out, "%" G_GUINT64_FORMAT, g_ascii_strtoull(out->str, NULL, 10) & most);
    if (*point == '.')
        mh_append_random(g_string_append_c(out, '.'), prng, G_CSET_DIGITS, strlen(point + 1));
}

static void
random_uuid(MhPrng *prng, gsize length, GString *out)
{
    for (const char *shape = "xxxxxxxx-xxxx-4xxx-vxxx-xxxxxxxxxxxx"; *shape != '\0' && out->len < length; shape++) {
        const char itself[] = { *shape, '\0' };
        mh_append_random(out, prng, *shape == 'x' ? HEX_DIGITS : *shape == 'v' ? "89ab" : itself, 1);
    }
}

static gboolean
claim(MhMask *self, const char *result, GBytes *seed)
{
    MH_LOCK_SCOPE(&self->lock);
    GBytes *owner = g_hash_table_lookup(self->taken, result);
    if (owner == NULL)
        g_hash_table_insert(self->taken, g_strdup(result), g_bytes_ref(seed));
    return owner == NULL || g_bytes_equal(owner, seed);
}

/* As the column will store it, or the target would differ from the dump. */
static void
normalize(const MhMask *self, GString *text, gsize length)
{
    gsize sign = text->str[0] == '-';
    while (self->is_integer && text->str[sign] == '0' && text->len > sign + 1)
        g_string_erase(text, (gssize)sign, 1);
    if (self->is_integer && strcmp(text->str, "-0") == 0)
        g_string_assign(text, "0");
    while (strcmp(self->column->type, "char") == 0 && text->len > 0 && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    while (strcmp(self->column->type, "binary") == 0 && text->len < length)
        g_string_append_c(text, '\0');
}

static gboolean
fill_template(MhMask *self, MhPrng *prng, GString *text, GError **error)
{
    g_autoptr(GString) original = g_string_new_len(text->str, (gssize)text->len);
    if (!mh_template_apply(self->template, prng, original, text, error))
        return FALSE;
    if (original->len > 0)
        atomic_store(g_string_equal(original, text) ? &self->has_kept : &self->has_changed, TRUE);
    return TRUE;
}

gboolean
mh_mask_was_idle(const MhMask *self)
{
    return self->has_kept && !self->has_changed;
}

static gboolean
random_value(MhMask *self, GString *text, gsize length, GError **error)
{
    guint64 serial = atomic_fetch_add(&self->serial, 1);
    g_autoptr(GBytes) seed =
        self->is_repeatable ? g_bytes_new(text->str, text->len) : g_bytes_new(&serial, sizeof serial);
    g_autofree char *original = g_strdup(text->str);
    length = MIN(length, self->longest);
    for (guint round = 0; round < MOST_TRIES; round++) {
        g_auto(MhPrng) prng = mh_prng_start(
            self->key, round, g_bytes_get_size(seed) > 0 ? g_bytes_get_data(seed, NULL) : "", g_bytes_get_size(seed));
        if (self->template != NULL)
            return fill_template(self, &prng, text, error);
        g_string_truncate(text, 0);
        if (self->column->encoding == MH_ENCODING_NUMBER)
            random_number(self, &prng, original, length, text);
        else if (self->function == RANDOM_UUID)
            random_uuid(&prng, length, text);
        else
            mh_append_random(text, &prng, self->function == RANDOM_INT ? G_CSET_DIGITS : G_CSET_a_2_z, length);
        if (self->taken == NULL || claim(self, text->str, seed))
            return TRUE;
    }
    return mh_fail(error, MH_ERROR_FAILED, "UNIQUE has run out of values of %zu characters. keyed never does", length);
}

static gboolean
mask_text(MhMask *self, GString *text, gboolean is_null, GError **error)
{
    gboolean is_text = self->column->encoding != MH_ENCODING_BINARY;
    if (self->function == KEYED) {
        (self->is_integer ? mh_keyed_integer : is_text ? mh_keyed_text : mh_keyed_bytes)(self->key, text);
        return TRUE;
    }
    return random_value(self, text,
                        is_null   ? self->null_length
                        : is_text ? (gsize)g_utf8_strlen(text->str, -1)
                                  : text->len,
                        error);
}

gboolean
mh_mask_apply(MhMask *self, MhValue *value, GString *storage, GError **error)
{
    const char *charset = self->column->charset;
    if (value->data == NULL && self->null_length == 0)
        return TRUE;
    g_autoptr(GString) text = g_string_new(NULL);
    if (charset == NULL || value->data == NULL)
        g_string_append_len(text, value->data != NULL ? value->data : "", (gssize)value->length);
    else if (!mh_charset_decode(charset, value->data, value->length, text))
        return mh_fail(error, MH_ERROR_FAILED, "a value is not valid %s", charset);
    if (!mask_text(self, text, value->data == NULL, error))
        return FALSE;
    normalize(self, text, value->length);

    g_string_truncate(storage, 0);
    if (charset == NULL || mh_charset_is_utf8(charset))
        g_string_append_len(storage, text->str, (gssize)text->len);
    else if (!mh_charset_encode(charset, text->str, storage))
        return mh_fail(error, MH_ERROR_FAILED, "%s cannot spell its result", charset);
    *value = (MhValue){ storage->str, storage->len };
    return mh_value_parse(value, self->column->encoding, NULL) ||
           mh_fail(error, MH_ERROR_FAILED, "its result is no value of the type %s", self->column->type);
}
