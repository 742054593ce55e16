#include "template.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"
#include "myhaul/rows/mask/mask.h"

#define LONGEST_RUN 1000000

/* A part of the text. With a pattern, it stands for the whole value, and takes the place of each match in it. */
typedef struct {
    pcre2_code *pattern;
    GPtrArray *choices; /* texts */
    const char *alphabet;
    guint64 length;
    gboolean is_edit; /* of the result so far, and its choice may refer to groups */
} Item;

static void
item_free(gpointer data)
{
    Item *item = data;
    pcre2_code_free(item->pattern);
    g_ptr_array_unref(item->choices);
    g_free(item);
}

static Item *
add_item(GPtrArray *items)
{
    Item *item = g_memdup2(&(Item){ .choices = g_ptr_array_new_with_free_func(g_free) }, sizeof(Item));
    g_ptr_array_add(items, item);
    return item;
}

char *
mh_mask_take_quoted(const char **at)
{
    const char *close = **at == '\'' || **at == '"' ? strchr(*at + 1, **at) : NULL;
    if (close == NULL)
        return NULL;
    char *text = g_strndup(*at + 1, (gsize)(close - *at - 1));
    *at = close + 1 + strspn(close + 1, " \t");
    return text;
}

static gboolean
take_pattern(Item *item, const char **at, GError **error)
{
    g_autofree char *pattern = mh_mask_take_quoted(at);
    int code = 0;
    PCRE2_SIZE offset = 0;
    if (pattern == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "a pattern in quotes is missing");
    item->pattern = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL,
                                  &code, &offset, NULL);
    return item->pattern != NULL ||
           mh_fail(error, MH_ERROR_USAGE, "the pattern '%s' is not valid at offset %zu", pattern, offset);
}

static gboolean
read_choices(Item *item, const char *path, GError **error)
{
    g_autofree char *content = NULL;
    gsize length = 0;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &content, &length, &failure))
        return mh_fail(error, MH_ERROR_USAGE, "%s", failure->message);
    gsize mark = g_str_has_prefix(content, MH_BYTE_ORDER_MARK) ? strlen(MH_BYTE_ORDER_MARK) : 0;
    g_auto(GStrv) lines = g_strsplit_set(content + mark, "\r\n", -1);
    for (char **line = lines; *line != NULL; line++)
        if (*g_strstrip(*line) != '\0')
            g_ptr_array_add(item->choices, g_strdup(*line));
    return (item->choices->len > 0 && g_utf8_validate_len(content, length, NULL)) ||
           mh_fail(error, MH_ERROR_USAGE, "%s is empty, or not UTF-8", path);
}

static gboolean
take_tag(Item *item, const char **at, GError **error)
{
    const char *close = strchr(*at, '>');
    g_autofree char *tag = close != NULL ? g_strndup(*at + 1, (gsize)(close - *at - 1)) : g_strdup("");
    const char *argument = g_strstrip(tag + strcspn(tag, " ") + (strchr(tag, ' ') != NULL));
    item->alphabet = g_str_has_prefix(tag, "string ")   ? G_CSET_a_2_z
                     : g_str_has_prefix(tag, "number ") ? G_CSET_DIGITS
                                                        : NULL;
    gboolean is_run =
        item->alphabet != NULL && g_ascii_string_to_unsigned(argument, 10, 1, LONGEST_RUN, &item->length, NULL);
    if (!is_run && !g_str_has_prefix(tag, "file "))
        return mh_fail(error, MH_ERROR_USAGE,
                       "%.40s is none of <string N>, <number N>, <file PATH> and <regex 'PATTERN'>", *at);
    *at = close + 1;
    return is_run || read_choices(item, argument, error);
}

static gboolean
take_item(Item *item, const char **at, GError **error)
{
    if (g_str_has_prefix(*at, "<regex ")) {
        *at += strlen("<regex ");
        if (!take_pattern(item, at, error))
            return FALSE;
        *at = **at == '>' ? *at + 1 + strspn(*at + 1, " ") : "";
        if (**at == '\0')
            return mh_fail(error, MH_ERROR_USAGE,
                           "<regex 'PATTERN'> needs an item after it, to put in place of each match");
    }
    if (**at == '<')
        return take_tag(item, at, error);
    gboolean is_quoted = **at == '\'';
    const char *start = *at + is_quoted;
    gsize length = strcspn(start, is_quoted ? "'" : "'<");
    if (is_quoted && start[length] == '\0')
        return mh_fail(error, MH_ERROR_USAGE, "a quote is not closed");
    g_ptr_array_add(item->choices, g_strndup(start, length));
    *at = start + length + is_quoted;
    return TRUE;
}

GPtrArray *
mh_template_new_format(const char *arguments, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);
    while (*arguments != '\0')
        if (!take_item(add_item(items), &arguments, error))
            return NULL;
    if (items->len > 0)
        return g_steal_pointer(&items);
    mh_fail(error, MH_ERROR_USAGE, "random_format needs a format");
    return NULL;
}

GPtrArray *
mh_template_new_regex(const char *arguments, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);
    do {
        Item *item = add_item(items);
        item->is_edit = TRUE;
        if (!take_pattern(item, &arguments, error))
            return NULL;
        g_ptr_array_add(item->choices, mh_mask_take_quoted(&arguments));
        if (item->choices->pdata[0] == NULL) {
            mh_fail(error, MH_ERROR_USAGE, "regex takes pairs of a 'pattern' and a 'replacement'");
            return NULL;
        }
    } while (*arguments != '\0');
    return g_steal_pointer(&items);
}

void
mh_append_random(GString *out, MhPrng *prng, const char *alphabet, gsize length)
{
    for (gsize i = 0; i < length; i++)
        g_string_append_c(out, alphabet[mh_prng_next(prng, (guint32)strlen(alphabet))]);
}

/* Replaces `*filling` with `text`, in which it has taken the place of each match. */
static gboolean
substitute(const Item *item, const GString *text, GString *filling, GError **error)
{
    guint options = item->is_edit ? 0 : PCRE2_SUBSTITUTE_LITERAL;
    g_autofree char *result = NULL;
    PCRE2_SIZE length = text->len + filling->len + 1;
    int code = PCRE2_ERROR_NOMEMORY;
    for (guint tries = 0; code == PCRE2_ERROR_NOMEMORY && tries < 2; tries++) {
        result = g_realloc(result, length);
        code = pcre2_substitute(item->pattern, (PCRE2_SPTR)text->str, text->len, 0,
                                options | PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH, NULL, NULL,
                                (PCRE2_SPTR)filling->str, filling->len, (PCRE2_UCHAR *)result, &length);
    }
    PCRE2_UCHAR reason[128] = { 0 };
    if (code < 0 && pcre2_get_error_message(code, reason, sizeof reason) != 0)
        return mh_fail(error, MH_ERROR_FAILED, "its pattern cannot be applied: %s", (const char *)reason);
    g_string_append_len(g_string_truncate(filling, 0), result, (gssize)length);
    return TRUE;
}

gboolean
mh_template_apply(const GPtrArray *items, MhPrng *prng, const GString *original, GString *result, GError **error)
{
    g_autoptr(GString) filling = g_string_new(NULL);
    g_string_truncate(result, 0);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = items->pdata[i];
        if (item->alphabet != NULL)
            mh_append_random(g_string_truncate(filling, 0), prng, item->alphabet, item->length);
        else
            g_string_assign(filling, item->choices->pdata[mh_prng_next(prng, item->choices->len)]);
        if (item->pattern != NULL && !substitute(item, item->is_edit && i > 0 ? result : original, filling, error))
            return FALSE;
        g_string_append_len(item->is_edit ? g_string_truncate(result, 0) : result, filling->str, (gssize)filling->len);
    }
    return TRUE;
}
