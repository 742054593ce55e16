/* Removes backups, and what unfinished runs have left: only files that myhaul wrote, and the manifest first. */
#include "private.h"

static GPtrArray *
paths_of(const char *path)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(path));
    return paths;
}

/* `listed` is what the folder's seal names, or NULL if there is none to go by. */
static gboolean
remove_folder(MhRepository *self, MhStorage *storage, const char *name, const GPtrArray *listed, GError **error)
{
    MhStore *store = self->store;
    g_autoptr(GPtrArray) manifest = paths_of(MH_MANIFEST_FILE);
    g_autoptr(GPtrArray) present = store->confirm_lock(store, error) && store->remove(store, name, manifest, error)
                                       ? storage->list(storage, error)
                                       : NULL;
    if (present == NULL)
        return FALSE;
    g_autoptr(GHashTable) sealed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; listed != NULL && i < listed->len; i++)
        g_hash_table_add(sealed, listed->pdata[i]);

    g_autoptr(GPtrArray) ours = g_ptr_array_new();
    const char *foreign = NULL;
    for (guint i = 0; i < present->len; i++) {
        char *path = present->pdata[i];
        if (listed != NULL ? g_hash_table_contains(sealed, path) || strcmp(path, MH_SUMS_FILE) == 0
                           : mh_path_is_of_dump(path))
            g_ptr_array_add(ours, path);
        else
            foreign = path;
    }
    if (!store->remove(store, name, ours, error) || !store->sweep(store, name, error))
        return FALSE;
    if (foreign != NULL)
        mh_log(self->run->log, MH_LOG_WARNING, "%s stays, with files that myhaul did not write, such as %s",
               storage->location, foreign);
    return TRUE;
}

/* A full disk is when room is needed most. */
static gboolean
write_state_if_room(MhRepository *self, const char *name, GError **error)
{
    g_autoptr(GError) failure = NULL;
    return mh_state_write(self, name, &failure) || g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_NO_SPACE) ||
           mh_propagate(&failure, error);
}

gboolean
mh_repository_clear(MhRepository *self, GError **error)
{
    for (guint i = 0; i < self->unfinished->len; i++) {
        const char *name = self->unfinished->pdata[i];
        g_autoptr(MhStorage) storage = self->store->open(self->store, name, error);
        if (storage == NULL || !remove_folder(self, storage, name, NULL, error))
            return mh_fail_while(error, "cannot clear what an unfinished run left in %s", name);
        mh_log(self->run->log, MH_LOG_INFO, "cleared what an unfinished run left in %s", name);
    }
    g_ptr_array_set_size(self->unfinished, 0);
    /* On S3, a folder with nothing but half an upload is not listed. */
    for (guint i = 0; i < self->pending->len; i++)
        if (!mh_names_include(self->folders, self->pending->pdata[i]) &&
            !self->store->sweep(self->store, self->pending->pdata[i], error))
            return FALSE;
    return (self->has_state && self->pending->len == 0) || write_state_if_room(self, NULL, error);
}

static gboolean
remove_backup(MhRepository *self, const MhBackup *backup, GError **error)
{
    g_autoptr(MhStorage) storage = self->store->open(self->store, backup->name, error);
    if (storage == NULL)
        return FALSE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) listed = mh_manifest_list_files(storage, &backup->manifest, self->run->cancellable, &failure);
    return (g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED) || mh_propagate(&failure, error)) &&
           write_state_if_room(self, backup->name, error) && remove_folder(self, storage, backup->name, listed, error);
}

gboolean
mh_repository_check_survivor(MhRepository *self, const GPtrArray *reasons, GError **error)
{
    const MhBackup *newest = mh_repository_newest(self, G_MAXINT64);
    if (newest == self->own || !g_ptr_array_find((GPtrArray *)reasons, NULL, NULL))
        return TRUE;
    g_autoptr(MhStorage) storage = self->store->open(self->store, newest->name, error);
    return (storage != NULL && mh_manifest_check_files(storage, &newest->manifest, self->run, error)) ||
           mh_fail_while(error, "nothing is pruned, since the newest backup, %s, cannot be relied on", newest->name);
}

gboolean
mh_repository_prune(MhRepository *self, const GPtrArray *reasons, GError **error)
{
    if (!mh_repository_check_survivor(self, reasons, error))
        return FALSE;
    for (guint i = 0, place = 0; i < reasons->len; i++) {
        const MhBackup *backup = self->backups->pdata[place];
        if (reasons->pdata[i] != NULL) {
            place++;
            continue;
        }
        if (g_cancellable_set_error_if_cancelled(self->run->cancellable, error) || !remove_backup(self, backup, error))
            return mh_fail_while(error, "cannot remove the backup %s", backup->name);
        mh_log(self->run->log, MH_LOG_INFO, "removed the backup %s", backup->name);
        g_ptr_array_remove_index(self->backups, place);
    }
    return self->pending->len == 0 || write_state_if_room(self, NULL, error);
}
