/* MySQL's JSON can hold decimals, times and blobs, which its text turns into doubles and strings; and its parser
 * can miss a long or a very large or small double by a bit. This finds the text that such values print as. */
#include "myhaul/rows.h"

#define MOST_SAFE_DIGITS 15

/* 03:04:05.000000, with or without a date before it. */
static gboolean
is_printed_time(const char *start, const char *end)
{
    gsize length = (gsize)(end - start);
    return length >= 15 && length <= 26 && end[-7] == '.' && end[-10] == ':' && end[-13] == ':';
}

static const char *
find_string_end(const char *c, const char *end)
{
    while (c < end && *c != '"')
        c += *c == '\\' && c + 1 < end ? 2 : 1;
    return c;
}

static gboolean
string_is_suspect(const char *start, const char *end)
{
    static const char blob[] = "base64:type";
    return is_printed_time(start, end) ||
           ((gsize)(end - start) >= sizeof blob && memcmp(start, blob, sizeof blob - 1) == 0);
}

static gboolean
number_is_suspect(const char **cursor, const char *end)
{
    const char *start = *cursor;
    const char *point = NULL;
    const char *c = start;
    for (; c < end && (g_ascii_isdigit(*c) || *c == '.'); c++)
        point = *c == '.' ? c : point;
    *cursor = c;
    if (c < end && *c == 'e')
        return TRUE;
    if (point == NULL)
        return c - start >= 20;
    /* A double never prints as 1.50. */
    return c - start - 1 > MOST_SAFE_DIGITS || (c - point > 2 && c[-1] == '0');
}

gboolean
mh_json_looks_lossy(MhValue json)
{
    if (json.data == NULL)
        return FALSE;
    const char *end = json.data + json.length;
    for (const char *c = json.data; c < end;) {
        if (*c == '"') {
            const char *start = c + 1;
            c = find_string_end(start, end);
            if (string_is_suspect(start, c))
                return TRUE;
            c += c < end;
        } else if (*c < '0' || *c > '9') {
            c++;
        } else if (number_is_suspect(&c, end)) {
            return TRUE;
        }
    }
    return FALSE;
}
