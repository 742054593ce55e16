/* Makes a new backup. */
#include "myhaul/text.h"
#include "private.h"

#define NAME_POLL_MS 20

struct MhDraft {
    MhRepository *repository;
    const MhBackupOptions *options;
    char *name;
    MhStorage *earlier_storage;
    MhArchive *earlier; /* the backup before, or NULL */
    GHashTable *earlier_chunks;
    MhStorage *storage;
    MhConsumer *writer;
};

/* One that does not still follows the earlier bounds, so that the next can share with it. */
static gboolean
shares(const MhDraft *self)
{
    return self->earlier != NULL && self->options->share;
}

static gboolean
has_halved(guint64 now, guint64 before)
{
    return before > 0 && now <= before / 2;
}

/* The measure is the last backup that was not lesser itself, or a second bad night would pass for normal. */
static char *
find_shortfall(const MhRepository *repository, const MhManifest *manifest)
{
    const MhBackup *good = NULL;
    for (guint i = 0; i < repository->backups->len; i++)
        if (((const MhBackup *)repository->backups->pdata[i])->manifest.lesser == NULL)
            good = repository->backups->pdata[i];
    if (good == NULL)
        return NULL;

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
        if (has_halved(measures[i].now, measures[i].before))
            return g_strdup_printf("shrank by half or more, to %s %s from %s in %s", now, measures[i].unit, then,
                                   good->name);
    }
    return before->has_accounts && !manifest->has_accounts
               ? g_strdup_printf("lacks the accounts that %s has", good->name)
               : NULL;
}

static gboolean
seal(gpointer data, MhManifest *manifest, GError **error)
{
    const MhDraft *self = data;
    MhStore *store = self->repository->store;
    manifest->selection = mh_selection_record(self->options);
    manifest->lesser = !self->options->accept_change ? find_shortfall(self->repository, manifest) : NULL;
    return (!shares(self) || mh_sharing_storage_settle(self->storage, &manifest->shared_bytes, error)) &&
           store->confirm_lock(store, error);
}

/* Without it, the backup is merely a full one. */
static gboolean
open_earlier(MhDraft *self, GError **error)
{
    const MhRepository *repository = self->repository;
    const MhBackup *newest = mh_repository_newest(repository, G_MAXINT64);
    self->earlier_chunks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (newest == NULL || newest->manifest.encryption != NULL)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    self->earlier_storage = repository->store->open(repository->store, newest->name, &failure);
    if (self->earlier_storage != NULL)
        self->earlier = mh_archive_open(self->earlier_storage, repository->run->cancellable, &failure);
    if (g_cancellable_set_error_if_cancelled(repository->run->cancellable, error))
        return FALSE;
    if (self->earlier == NULL) {
        mh_log(repository->run->log, MH_LOG_WARNING, "nothing is shared with the backup %s, which cannot be read: %s",
               newest->name, failure->message);
        return TRUE;
    }
    const GPtrArray *objects = mh_archive_catalog(self->earlier)->objects;
    for (guint i = 0; i < objects->len; i++) {
        const MhObject *table = objects->pdata[i];
        if (table->has_rows)
            g_hash_table_insert(self->earlier_chunks, mh_object_key(table->kind, table->database, table->name),
                                (gpointer)mh_archive_chunks(self->earlier, table));
    }
    return TRUE;
}

static gboolean
choose_name(MhDraft *self, GError **error)
{
    while (mh_names_include(self->repository->folders, self->name = mh_backup_name(mh_time_now()))) {
        g_clear_pointer(&self->name, g_free);
        if (!mh_pause(NAME_POLL_MS, self->repository->run->cancellable, error))
            return FALSE;
    }
    return TRUE;
}

MhDraft *
mh_draft_new(MhRepository *repository, const MhBackupOptions *options, GError **error)
{
    g_autoptr(MhDraft) self = g_new0(MhDraft, 1);
    self->repository = repository;
    self->options = options;
    if ((options->keys == NULL && !open_earlier(self, error)) || !choose_name(self, error) ||
        !mh_state_write(repository, self->name, error))
        return NULL;
    self->storage = repository->store->create(repository->store, self->name, error);
    if (self->storage != NULL && shares(self))
        self->storage =
            mh_sharing_storage_new(self->storage, self->earlier_storage, self->earlier, repository->run, error);
    if (self->storage == NULL)
        return NULL;
    self->storage->keys = options->keys != NULL ? mh_keys_ref(options->keys) : NULL;
    self->writer = mh_archive_writer_new(seal, self);
    return g_steal_pointer(&self);
}

MhStorage *
mh_draft_storage(const MhDraft *self)
{
    return self->storage;
}

MhConsumer *
mh_draft_writer(const MhDraft *self)
{
    return self->writer;
}

GHashTable *
mh_draft_earlier_chunks(const MhDraft *self)
{
    return self->earlier_chunks;
}

const MhBackup *
mh_draft_finish(MhDraft *self, GError **error)
{
    MhBackup *backup = NULL;
    if (!mh_state_write(self->repository, NULL, error) ||
        !mh_backup_read(self->repository->store, self->name, &backup, error) ||
        (backup == NULL && !mh_fail(error, MH_ERROR_DAMAGED, "its manifest was replaced"))) {
        mh_fail_while(error, "the backup %s was written, but verify it before you rely on it", self->name);
        return NULL;
    }
    mh_repository_adopt(self->repository, backup);
    return backup;
}

void
mh_draft_free(MhDraft *self)
{
    g_clear_pointer(&self->writer, mh_consumer_free);
    g_clear_pointer(&self->storage, mh_storage_free);
    g_clear_pointer(&self->earlier_chunks, g_hash_table_unref);
    g_clear_pointer(&self->earlier, mh_archive_free);
    g_clear_pointer(&self->earlier_storage, mh_storage_free);
    g_free(self->name);
    g_free(self);
}
