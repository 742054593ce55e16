/* Whether a new backup has shrunk so much that it must not displace the older ones. */
#include "myhaul/base/text.h"
#include "private.h"

/* The baseline is the last backup that was not shrunken itself, or a second bad backup would look normal. */
static const MhBackup *
find_baseline(const MhRepository *self)
{
    for (guint i = self->backups->len; i > 0; i--)
        if (((const MhBackup *)self->backups->pdata[i - 1])->manifest.shrunken == NULL)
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
    } measures[] = { { .unit = "rows", .now = manifest->rows, .before = before->rows },
                     { .unit = "bytes of rows", .now = manifest->bytes, .before = before->bytes },
                     { .unit = "objects", .now = manifest->objects, .before = before->objects } };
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
mh_detect_shrinkage(const MhRepository *self, MhManifest *manifest, const GPtrArray *files, GError **error)
{
    const MhBackup *good = find_baseline(self);
    if (good == NULL)
        return TRUE;
    manifest->shrunken = compare_totals(manifest, good);
    if (manifest->shrunken != NULL)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhStorage) storage = mh_store_open(self->store, good->name, NULL);
    g_autoptr(GPtrArray) earlier_files =
        storage != NULL ? mh_manifest_list_files(storage, &good->manifest, self->run->cancellable, &failure) : NULL;
    if (earlier_files != NULL)
        manifest->shrunken = compare_databases(files, earlier_files, good, self->run->log);
    return mh_propagate_unless(&failure, MH_ERROR, MH_ERROR_DAMAGED, error);
}
