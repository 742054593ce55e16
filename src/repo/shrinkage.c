/* Whether a new backup is a lesser one. */
#include "myhaul/base/text.h"
#include "private.h"

/* The measure is the last backup that was not lesser itself, or a second bad night would pass for normal. */
static const MhBackup *
find_measure(const MhRepository *self)
{
    for (guint i = self->backups->len; i > 0; i--)
        if (((const MhBackup *)self->backups->pdata[i - 1])->manifest.lesser == NULL)
            return self->backups->pdata[i - 1];
    return NULL;
}

static char *
compare_totals(const MhManifest *manifest, const MhBackup *good)
{
    const MhManifest *before = &good->manifest;
    const struct {
        const char *unit;
        guint64 now;
        guint64 before;
    } measures[] = { { "rows", manifest->rows, before->rows },
                     { "bytes of rows", manifest->bytes, before->bytes },
                     { "objects", manifest->objects, before->objects } };
    for (gsize i = 0; i < G_N_ELEMENTS(measures); i++) {
        g_autofree char *now = mh_text_count(measures[i].now);
        g_autofree char *then = mh_text_count(measures[i].before);
        if (measures[i].before > 0 && measures[i].now <= measures[i].before / 2)
            return g_strdup_printf("shrank by half or more, to %s %s from %s in %s", now, measures[i].unit, then,
                                   good->name);
    }
    return before->has_accounts && !manifest->has_accounts
               ? g_strdup_printf("lacks the accounts that %s has", good->name)
               : NULL;
}

/* By the names of their folders, which encryption does not hide. */
static GHashTable *
list_databases(const GPtrArray *files)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->len; i++) {
        const char *slash = strchr(files->pdata[i], '/');
        if (slash != NULL)
            g_hash_table_add(names, g_strndup(slash + 1, strcspn(slash + 1, "/")));
    }
    return names;
}

/* One database may have been dropped. When most are gone, this is likely another server. */
static char *
compare_databases(const GPtrArray *files, const GPtrArray *earlier_files, const MhBackup *good, MhLog *log)
{
    g_autoptr(GHashTable) present = list_databases(files);
    g_autoptr(GHashTable) earlier = list_databases(earlier_files);
    guint count = 0;
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(earlier, &count);
    const char *example = NULL;
    guint lost = 0;
    for (guint i = 0; i < count; i++) {
        if (!g_hash_table_contains(present, names[i])) {
            example = names[i];
            lost++;
        }
    }
    g_autofree char *loss = lost > 0 ? g_strdup_printf("lacks %u of the %u databases that %s has, such as %s", lost,
                                                       count, good->name, example)
                                     : NULL;
    if (2 * lost > count)
        return g_steal_pointer(&loss);
    if (lost > 0)
        mh_log(log, MH_LOG_WARNING, "this backup %s", loss);
    return NULL;
}

gboolean
mh_judge_new_backup(const MhRepository *self, MhManifest *manifest, const GPtrArray *files, GError **error)
{
    const MhBackup *good = find_measure(self);
    if (good == NULL || (manifest->lesser = compare_totals(manifest, good)) != NULL)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhStorage) storage = self->store->open(self->store, good->name, NULL);
    g_autoptr(GPtrArray) earlier_files =
        storage != NULL ? mh_manifest_list_files(storage, &good->manifest, self->run->cancellable, &failure) : NULL;
    if (earlier_files != NULL)
        manifest->lesser = compare_databases(files, earlier_files, good, self->run->log);
    return g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED) || mh_propagate(&failure, error);
}
