/* Finds the backups in a store. */
#include "myhaul/base/backlog.h"
#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/base/text.h"
#include "private.h"

#define LOCK_FILE "myhaul.lock"
/* Two hosts' clocks may differ by this many seconds. */
#define CLOCK_SLACK 60

char *
mh_backup_name(gint64 time)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time);
    return g_date_time_format(moment, "%Y-%m-%dT%H%M%SZ");
}

gboolean
mh_is_backup_name(const char *name)
{
    gint64 time = 0;
    g_autofree char *proper = mh_text_parse_time(name, &time) ? mh_backup_name(time) : NULL;
    return g_strcmp0(name, proper) == 0;
}

gboolean
mh_names_include(const GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

gboolean
mh_time_is_ahead(gint64 time)
{
    return time > mh_time_now() + CLOCK_SLACK;
}

static void
backup_free(gpointer data)
{
    MhBackup *self = data;
    mh_manifest_clear(&self->manifest);
    g_free(self->name);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhBackup, backup_free)

gboolean
mh_backup_read(MhStore *store, const char *name, MhBackup **backup, GError **error)
{
    g_autoptr(MhStorage) storage = store->open(store, name, error);
    g_autoptr(MhBackup) self = g_new0(MhBackup, 1);
    self->name = g_strdup(name);
    if (storage == NULL || !mh_manifest_read(&self->manifest, storage, error))
        return FALSE;
    if (self->manifest.selection == NULL)
        return TRUE;
    if (self->manifest.time == NULL || !mh_text_parse_time(self->manifest.time, &self->time))
        return mh_fail(error, MH_ERROR_DAMAGED, "\"time\" is no time") ||
               mh_storage_fail_in(storage, MH_MANIFEST_FILE, error);
    *backup = g_steal_pointer(&self);
    return TRUE;
}

static int
compare_backups(gconstpointer a, gconstpointer b)
{
    const MhBackup *left = *(MhBackup *const *)a;
    const MhBackup *right = *(MhBackup *const *)b;
    return left->time != right->time ? (left->time > right->time) - (left->time < right->time)
                                     : strcmp(left->name, right->name);
}

void
mh_repository_adopt(MhRepository *self, MhBackup *backup)
{
    g_ptr_array_add(self->backups, backup);
    g_ptr_array_sort(self->backups, compare_backups);
    self->own = backup;
}

const MhBackup *
mh_repository_imagine(MhRepository *self)
{
    MhBackup *backup = g_new0(MhBackup, 1);
    backup->time = mh_time_now();
    backup->name = g_strdup("the new backup");
    mh_repository_adopt(self, backup);
    return backup;
}

typedef struct {
    MhRepository *repository;
    pthread_mutex_t lock;
    GPtrArray *doubtful; /* names */
} Survey;

static gboolean
read_folder(gpointer name, gpointer data, G_GNUC_UNUSED GError **error)
{
    Survey *survey = data;
    MhBackup *backup = NULL;
    gboolean is_clear = !mh_is_backup_name(name) || mh_backup_read(survey->repository->store, name, &backup, NULL);
    MH_LOCK_SCOPE(&survey->lock);
    if (backup != NULL)
        g_ptr_array_add(survey->repository->backups, backup);
    if (!is_clear)
        g_ptr_array_add(survey->doubtful, name);
    return TRUE;
}

/* What is left of a removed backup, such as its owner's notes, draws no warning. */
static gboolean
note_damage(const MhRepository *self, const char *name, const GError *damage, GError **error)
{
    g_autoptr(MhStorage) storage = self->store->open(self->store, name, NULL);
    gboolean has_sums = FALSE;
    gboolean has_manifest = FALSE;
    if (storage != NULL && (!mh_storage_has(storage, MH_SUMS_FILE, &has_sums, error) ||
                            !mh_storage_has(storage, MH_MANIFEST_FILE, &has_manifest, error)))
        return FALSE;
    if (has_sums || has_manifest) {
        mh_log(self->run->log, MH_LOG_WARNING, "%s is passed over, and never pruned: %s", name, damage->message);
        g_ptr_array_add(self->damaged, g_strdup(name));
    }
    return TRUE;
}

/* A reader has no lock, so a run may have finished or removed the folder since the first look. */
static gboolean
read_folder_again(gpointer name, gpointer data, GError **error)
{
    MhRepository *self = data;
    MhBackup *backup = NULL;
    g_autoptr(GError) failure = NULL;
    if (mh_backup_read(self->store, name, &backup, &failure)) {
        if (backup != NULL)
            g_ptr_array_add(self->backups, backup);
        return TRUE;
    }
    if (!g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED)) {
        g_autoptr(GPtrArray) folders = self->store->list_folders(self->store, NULL);
        return (folders != NULL && !mh_names_include(folders, name)) || mh_propagate(&failure, error);
    }
    if (!mh_names_include(self->pending, name))
        return note_damage(self, name, failure, error);
    g_ptr_array_add(self->unfinished, g_strdup(name));
    return TRUE;
}

static gboolean
holds(MhStore *store, const char *name, gboolean *has, GError **error)
{
    g_autoptr(MhStorage) top = store->open(store, NULL, error);
    return top != NULL && mh_storage_has(top, name, has, error);
}

gboolean
mh_store_is_repository(MhStore *store, gboolean *is_repository, GError **error)
{
    gboolean is_dump = FALSE;
    *is_repository = FALSE;
    if (!holds(store, MH_MANIFEST_FILE, &is_dump, error) ||
        (!is_dump && !holds(store, MH_STATE_FILE, is_repository, error)))
        return FALSE;
    if (is_dump || *is_repository)
        return TRUE;
    /* The folders may have been copied here alone. */
    g_autoptr(GPtrArray) folders = store->list_folders(store, error);
    for (guint i = 0; folders != NULL && i < folders->len; i++)
        *is_repository |= mh_is_backup_name(folders->pdata[i]);
    return folders != NULL;
}

static gboolean
check_is_no_dump(MhStore *store, GError **error)
{
    gboolean is_dump = FALSE;
    return !store->exists(store) ||
           (holds(store, MH_MANIFEST_FILE, &is_dump, error) &&
            (!is_dump || mh_fail(error, MH_ERROR_USAGE, "%s is a dump, not a repository of backups", store->location)));
}

static gboolean
survey_store(MhRepository *self, GError **error)
{
    GPtrArray *folders = self->store->list_folders(self->store, error);
    if (folders == NULL)
        return FALSE;
    g_ptr_array_extend_and_steal(self->folders, folders);
    g_autoptr(GPtrArray) doubtful = g_ptr_array_new();
    Survey survey = { self, PTHREAD_MUTEX_INITIALIZER, doubtful };
    GCancellable *cancellable = self->run->cancellable;
    gboolean is_done = mh_for_each(self->folders, self->run->threads, read_folder, &survey, cancellable, error) &&
                       mh_state_read(self, error) &&
                       mh_for_each(doubtful, 1, read_folder_again, self, cancellable, error);
    pthread_mutex_destroy(&survey.lock);
    g_ptr_array_sort(self->backups, compare_backups);
    g_ptr_array_sort(self->unfinished, mh_compare_strings);
    return is_done;
}

static MhRepository *
repository_new(MhStore *store, const MhRun *run, GError **error)
{
    g_autoptr(MhRepository) self = g_new0(MhRepository, 1);
    self->store = store;
    self->run = run;
    self->folders = g_ptr_array_new_with_free_func(g_free);
    self->backups = g_ptr_array_new_with_free_func(backup_free);
    self->unfinished = g_ptr_array_new_with_free_func(g_free);
    self->damaged = g_ptr_array_new_with_free_func(g_free);
    self->pending = g_ptr_array_new_with_free_func(g_free);
    return !store->exists(store) || survey_store(self, error) ? g_steal_pointer(&self) : NULL;
}

MhRepository *
mh_repository_open(MhStore *store, const MhRun *run, GError **error)
{
    return check_is_no_dump(store, error) ? repository_new(store, run, error) : NULL;
}

MhRepository *
mh_repository_lock(MhStore *store, guint lease, const MhRun *run, GError **error)
{
    return check_is_no_dump(store, error) && store->lock(store, LOCK_FILE, lease, error)
               ? repository_new(store, run, error)
               : NULL;
}

void
mh_repository_free(MhRepository *self)
{
    g_ptr_array_unref(self->folders);
    g_ptr_array_unref(self->backups);
    g_ptr_array_unref(self->unfinished);
    g_ptr_array_unref(self->damaged);
    g_ptr_array_unref(self->pending);
    g_free(self);
}

const char *
mh_repository_location(const MhRepository *self)
{
    return self->store->location;
}

const GPtrArray *
mh_repository_backups(const MhRepository *self)
{
    return self->backups;
}

const GPtrArray *
mh_repository_unfinished(const MhRepository *self)
{
    return self->unfinished;
}

const MhBackup *
mh_repository_newest(const MhRepository *self, gint64 before)
{
    for (guint i = self->backups->len; i > 0; i--)
        if (((const MhBackup *)self->backups->pdata[i - 1])->time < before)
            return self->backups->pdata[i - 1];
    return NULL;
}

const char *
mh_repository_find_damaged(const MhRepository *self, const MhBackup *backup, gint64 before)
{
    for (guint i = 0; i < self->damaged->len; i++) {
        const char *name = self->damaged->pdata[i];
        gint64 time = 0;
        if (mh_text_parse_time(name, &time) && time < before && strcmp(name, backup->name) > 0)
            return name;
    }
    return NULL;
}
