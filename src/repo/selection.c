/* A repository holds one selection, which each manifest records. */
#include "private.h"

#define HASH_LEAD "=sha256:"
#define LONGEST_PLAIN_OPTION 200

/* "--where=sha256:…" for "--where=…" */
static char *
hide_value(const char *option)
{
    const char *value = strchr(option, '=');
    if (value == NULL)
        return g_strdup(option);
    g_autofree char *hash = mh_sha256(value + 1, strlen(value + 1));
    return g_strdup_printf("%.*s" HASH_LEAD "%s", (int)(value - option), option, hash);
}

GStrv
mh_selection_record(const MhBackupOptions *options)
{
    g_autoptr(GStrvBuilder) record = g_strv_builder_new();
    for (char **option = options->selection; *option != NULL; option++) {
        gboolean is_plain =
            options->keys == NULL && strlen(*option) <= LONGEST_PLAIN_OPTION && g_utf8_validate(*option, -1, NULL);
        g_autofree char *word = is_plain ? g_strdup(*option) : hide_value(*option);
        g_strv_builder_add(record, word);
    }
    return g_strv_builder_end(record);
}

static gboolean
is_recorded_as(const char *option, const char *recorded)
{
    g_autofree char *hidden = hide_value(option);
    return strcmp(option, recorded) == 0 || strcmp(hidden, recorded) == 0;
}

/* Those of `these` that `those` lack. */
static char *
list_unmatched(GStrv these, GStrv those)
{
    GString *list = g_string_new(NULL);
    for (; *these != NULL; these++) {
        char **other = those;
        while (*other != NULL && !is_recorded_as(*these, *other) && !is_recorded_as(*other, *these))
            other++;
        const char *hash = strstr(*these, HASH_LEAD);
        int shown = hash != NULL ? (int)(hash - *these) : LONGEST_PLAIN_OPTION;
        if (*other == NULL)
            g_string_append_printf(list, " %.*s%s", shown, *these, strlen(*these) > (gsize)shown ? "..." : "");
    }
    return g_string_free(list, FALSE);
}

gboolean
mh_repository_admit(const MhRepository *self, const MhBackupOptions *options, GError **error)
{
    const MhBackup *newest = mh_repository_newest(self, G_MAXINT64);
    if (newest == NULL || options->accept_change)
        return TRUE;
    if (newest->manifest.encryption != NULL && options->keys == NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "the backup %s in %s is encrypted, and this one would not be. Add --encrypt-to, or run once "
                       "with --accept-change",
                       newest->name, self->store->location);

    g_autofree char *added = list_unmatched(options->selection, newest->manifest.selection);
    g_autofree char *dropped = list_unmatched(newest->manifest.selection, options->selection);
    if (*added == '\0' && *dropped == '\0')
        return TRUE;
    return mh_fail(error, MH_ERROR_USAGE,
                   "%s holds another selection: unlike its backup %s, this run%s%s%s%s%s. Use another repository, or "
                   "run once with --accept-change to let the new backups push out the old",
                   self->store->location, newest->name, *added != '\0' ? " has" : "", added,
                   *added != '\0' && *dropped != '\0' ? ", and" : "", *dropped != '\0' ? " lacks" : "", dropped);
}
