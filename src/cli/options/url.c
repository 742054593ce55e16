#include "url.h"

#define SCHEME_END "://"

static gboolean
add_part(GPtrArray *settings, const MhOption *option, const char *start, const char *end, const char *place,
         GError **error)
{
    g_autofree char *value = start != NULL ? g_uri_unescape_segment(start, end, NULL) : NULL;
    if (start != NULL && value == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s: in its %s, write %% as %%25", place, option->name);
    mh_settings_add(settings, option, value, MH_LAYER_COMMAND_LINE, place);
    return TRUE;
}

static gboolean
add_unless_empty(GPtrArray *settings, const char *name, const char *start, const char *end, const char *place,
                 GError **error)
{
    return start == end || add_part(settings, mh_option_find(name), start, end, place, error);
}

static gboolean
read_query(const char *query, const char *place, GPtrArray *settings, GError **error)
{
    g_auto(GStrv) items = g_strsplit(query, "&", -1);
    for (char **item = items; *item != NULL; item++) {
        const char *equals = strchr(*item, '=');
        g_autofree char *name = g_strdelimit(g_strndup(*item, strcspn(*item, "=")), "_", '-');
        const char *implied = NULL;
        const MhOption *option = mh_option_find_spelling(name, &implied);
        if (option == NULL || option->section != MH_SECTION_CONNECTION || option->type == MH_OPTION_PASSWORD)
            return mh_fail(error, MH_ERROR_USAGE,
                           "%s: after its ?, it takes the options of a connection but the password, as in "
                           "?socket=PATH&ssl-mode=REQUIRED. In a password, write ? as %%3F",
                           place);
        const char *value = equals != NULL ? equals + 1 : NULL;
        if (!add_part(settings, option, implied != NULL ? implied : value, NULL, place, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
read_address(const char *start, const char *end, const char *place, GPtrArray *settings, GError **error)
{
    gboolean is_bracketed = *start == '[';
    const char *host_end = memchr(start, is_bracketed ? ']' : ':', (gsize)(end - start));
    const char *rest = host_end == NULL ? end : host_end + is_bracketed;
    if ((is_bracketed && host_end == NULL) || (rest != end && *rest != ':'))
        return mh_fail(error, MH_ERROR_USAGE, "%s: its host is not valid", place);
    if (!add_unless_empty(settings, "host", start + is_bracketed, host_end != NULL ? host_end : end, place, error))
        return FALSE;
    return add_unless_empty(settings, "port", rest + (rest != end), end, place, error);
}

gboolean
mh_url_read(const char *url, const char *option, GPtrArray *settings, GError **error)
{
    if (!g_str_has_prefix(url, "mysql" SCHEME_END) && !g_str_has_prefix(url, "mariadb" SCHEME_END))
        return mh_fail(error, MH_ERROR_USAGE, "%s takes mysql://USER@HOST:PORT, or mysql://USER@/?socket=PATH", option);
    const char *start = strstr(url, SCHEME_END) + strlen(SCHEME_END);
    const char *end = start + strcspn(start, "/?");
    const char *tail = end + (*end == '/');
    if (*tail != '\0' && *tail != '?')
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s takes no database: choose with -B, and see --rename. In a password, write / as %%2F",
                       option);

    const char *at = memrchr(start, '@', (gsize)(end - start));
    const char *colon = at != NULL ? memchr(start, ':', (gsize)(at - start)) : NULL;
    if (at != NULL && !add_unless_empty(settings, "user", start, colon != NULL ? colon : at, option, error))
        return FALSE;
    if (colon != NULL && !add_part(settings, mh_option_find("password"), colon + 1, at, option, error))
        return FALSE;
    if (!read_address(at != NULL ? at + 1 : start, end, option, settings, error))
        return FALSE;
    return *tail == '\0' || read_query(tail + 1, option, settings, error);
}

void
mh_url_wipe(char *word)
{
    char *start = strstr(word, SCHEME_END);
    char *colon = start != NULL ? strchr(start + 1, ':') : NULL;
    const char *at = colon != NULL ? strrchr(colon, '@') : NULL;
    if (at != NULL)
        memset(colon + 1, 'x', (gsize)(at - colon - 1));
}
