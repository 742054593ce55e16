#include "myhaul/base/environment.h"

#include <errno.h>
#include <stdio.h>

#include "myhaul/base/bytes.h"

#define LONGEST_VALUE 16384

const char *
mh_environment_find(char **environment, const char *name)
{
    const char *value = name != NULL ? g_environ_getenv(environment, name) : NULL;
    return value != NULL && *value != '\0' ? value : NULL;
}

/* The path is never shown: it may be the secret itself, in the wrong variable. */
static char *
read_line(const char *variable, const char *path, GError **error)
{
    g_autofree char *text = g_malloc0(LONGEST_VALUE + 2);
    FILE *file = fopen(path, "re");
    gsize length = file != NULL ? fread(text, 1, LONGEST_VALUE + 1, file) : 0;
    int failure = file == NULL || ferror(file) ? errno : 0;
    if (file != NULL)
        fclose(file);
    if (failure != 0) {
        mh_fail(error, MH_ERROR_USAGE, "cannot read the file that %s names: %s", variable, g_strerror(failure));
        return NULL;
    }
    const char *start = text + (g_str_has_prefix(text, MH_BYTE_ORDER_MARK) ? strlen(MH_BYTE_ORDER_MARK) : 0);
    const char *end = start + strcspn(start, "\r\n");
    if (end > start && end + strspn(end, "\r\n") == text + length && length <= LONGEST_VALUE)
        return g_strndup(start, (gsize)(end - start));
    mh_fail(error, MH_ERROR_USAGE,
            "the file that %s names must hold one line of text, with nothing but the value. For a value that is itself "
            "a path, leave _FILE out",
            variable);
    return NULL;
}

gboolean
mh_environment_read(char **environment, const char *name, char **value, GError **error)
{
    g_autofree char *variable = g_strconcat(name, "_FILE", NULL);
    const char *path = mh_environment_find(environment, variable);
    const char *plain = mh_environment_find(environment, name);
    if (path != NULL && plain != NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s and %s are both set, and only one can apply", name, variable);
    *value = path != NULL ? read_line(variable, path, error) : g_strdup(plain);
    return path == NULL || *value != NULL;
}
