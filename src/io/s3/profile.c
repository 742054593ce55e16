/* The syntax of ~/.aws/config and ~/.aws/credentials. */
#include "myhaul/base/bytes.h"
#include "settings.h"

static gboolean
is_section(const char *line, const char *wanted)
{
    g_autofree char *inside = g_strndup(line + 1, strcspn(line + 1, "]"));
    g_auto(GStrv) words = NULL;
    /* A name may be quoted, and set off by any number of spaces. */
    g_autofree char *name = g_shell_parse_argv(inside, NULL, &words, NULL) ? g_strjoinv(" ", words) : NULL;
    return g_strcmp0(name, wanted) == 0 || strcmp(inside, wanted) == 0;
}

gboolean
mh_s3_profile_read(const char *path, const char *section, GHashTable *values, gboolean *found, GError **error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &text, NULL, &failure))
        return failure->code == G_FILE_ERROR_NOENT || failure->code == G_FILE_ERROR_NOTDIR ||
               mh_fail(error, MH_ERROR_USAGE, "%s", failure->message);

    g_auto(GStrv) lines =
        g_strsplit(text + (g_str_has_prefix(text, MH_BYTE_ORDER_MARK) ? strlen(MH_BYTE_ORDER_MARK) : 0), "\n", -1);
    gboolean applies = FALSE;
    g_autofree char *parent = NULL;
    gsize parent_indent = 0;
    for (guint i = 0; lines[i] != NULL; i++) {
        gsize indent = strspn(lines[i], " \t");
        char *line = g_strstrip(lines[i]);
        if (*line == '[') {
            applies = is_section(line, section);
            *found |= applies;
            g_clear_pointer(&parent, g_free);
        }
        if (!applies || strchr("[#;", *line) != NULL)
            continue;
        char *value = strpbrk(line, "=:");
        /* The line is not shown, as it may hold a secret. */
        if (value == NULL)
            return mh_fail(error, MH_ERROR_USAGE, "%s, line %u: it is not 'name = value'", path, i + 1);
        *value++ = '\0';
        g_autofree char *name = g_ascii_strdown(g_strchomp(line), -1);
        if (parent != NULL && indent <= parent_indent)
            g_clear_pointer(&parent, g_free);
        if (*g_strchug(value) != '\0') {
            g_hash_table_insert(values, parent != NULL ? g_strconcat(parent, ".", name, NULL) : g_strdup(name),
                                g_strdup(value));
        } else if (parent == NULL) {
            parent = g_steal_pointer(&name);
            parent_indent = indent;
        }
    }
    return TRUE;
}
