/* Chooses how a dump is read: by its sidecar, as long as that describes the files beside it. */
#include "import.h"
#include "layout/native/reader.h"
#include "myhaul/base/backlog.h"

#define WAY_OUT "If that was meant, remove the folder " MH_SIDECAR ", and the files are loaded as they are"

typedef struct {
    const MhNativeArchive *sidecar;
    const MhOpenOptions *options;
    gpointer edited; /* atomic: the name of a file of definitions */
} Comparison;

/* Only myloader reads these. An edit must not go unheeded, nor damage unseen. */
static gboolean
compare_file(gpointer path, gpointer data, GError **error)
{
    Comparison *self = data;
    MhStorage *storage = self->sidecar->archive.storage;
    g_auto(MhFileName) name = mh_file_name_parse(storage, path);
    if (name.is_encoded)
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s was written through a program. Name the one that reads it with --exec-per-thread and "
                       "--exec-per-thread-extension",
                       (const char *)path);
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhSource) file = mh_file_open(storage, path, g_hash_table_lookup(self->sidecar->sums, path), &failure);
    if (file != NULL && mh_source_drain(file, NULL, G_MAXUINT64, self->options->run->cancellable, &failure))
        return TRUE;
    gboolean is_damage = g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED);
    gboolean is_metadata = strcmp(path, MH_METADATA_FILE) == 0;
    if (file != NULL && is_damage && self->options->allows_edits && (is_metadata || name.role < MH_FILE_ROWS)) {
        if (!is_metadata)
            g_atomic_pointer_set(&self->edited, path);
        return TRUE;
    }
    mh_storage_fail_in(storage, path, &failure);
    if (is_damage && (file != NULL || !is_metadata))
        mh_fail_hint(&failure, WAY_OUT);
    return mh_propagate(&failure, error);
}

/* Returns the name of a file that a loader would take, and the sidecar does not list. */
static const char *
find_stray(const MhNativeArchive *sidecar, const GPtrArray *present)
{
    for (guint i = 0; i < present->len; i++) {
        g_auto(MhFileName) name = mh_file_name_parse(sidecar->archive.storage, present->pdata[i]);
        if (name.role < MH_FILE_ROW_COUNT && !name.is_encoded &&
            (name.role != MH_FILE_ROWS || strchr(name.stem, '.') != NULL) &&
            !g_hash_table_contains(sidecar->sums, present->pdata[i]))
            return present->pdata[i];
    }
    return NULL;
}

/* The files with rows must still be as they were, and no object may have gone. */
static MhArchive *
open_edited(const MhNativeArchive *sidecar, const GPtrArray *present, const MhOpenOptions *options, GError **error)
{
    GHashTable *sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) names = mh_path_set_new(present);
    GHashTableIter listed;
    gpointer path = NULL;
    gpointer sha256 = NULL;
    const char *missing = NULL;
    g_hash_table_iter_init(&listed, sidecar->sums);
    while (g_hash_table_iter_next(&listed, &path, &sha256)) {
        g_auto(MhFileName) name = mh_file_name_parse(sidecar->archive.storage, path);
        missing = g_hash_table_contains(names, path) ? missing : path;
        if (name.role == MH_FILE_ROWS || name.role == MH_FILE_DELIMITED)
            g_hash_table_insert(sums, g_strdup(path), g_strdup(sha256));
    }
    g_autoptr(MhArchive) self = mh_import_open(sidecar->archive.storage, options, sums, error);
    for (guint i = 0; self != NULL && missing == NULL && i < sidecar->archive.catalog->objects->len; i++) {
        const MhObject *object = sidecar->archive.catalog->objects->pdata[i];
        if (g_hash_table_contains(sidecar->definition_files, object) &&
            mh_archive_find(self, object->kind, object->database, object->name) == NULL)
            missing = object->label;
    }
    if (self == NULL || missing == NULL)
        return g_steal_pointer(&self);
    mh_fail(error, MH_ERROR_DAMAGED, "%s has lost %s. " WAY_OUT, sidecar->archive.storage->location, missing);
    return NULL;
}

MhArchive *
mh_mydumper_open(MhStorage *storage, const MhOpenOptions *options, GError **error)
{
    if (storage->folder == NULL)
        return mh_import_open(storage, options, NULL, error);
    const MhRun *run = options->run;
    g_autoptr(MhArchive) archive = mh_archive_open(storage, run->cancellable, error);
    if (archive == NULL)
        return NULL;
    archive->has_system_databases = TRUE;
    g_autoptr(GPtrArray) present = storage->list(storage, error);
    if (present == NULL)
        return NULL;
    const MhNativeArchive *sidecar = (const MhNativeArchive *)archive;
    Comparison comparison = { .sidecar = sidecar, .options = options };
    if (!mh_run_in_parallel(sidecar->companions, MAX(run->threads, storage->transfers), compare_file, &comparison,
                            run->cancellable, error))
        return NULL;
    const char *stray = find_stray(sidecar, present);
    if (stray != NULL && !options->allows_edits) {
        mh_fail(error, MH_ERROR_DAMAGED, "%s/%s is not part of this dump. " WAY_OUT, storage->location, stray);
        return NULL;
    }
    if (stray == NULL && comparison.edited == NULL)
        return g_steal_pointer(&archive);
    mh_log(run->log, MH_LOG_WARNING, "%s was %s since the dump was written, so the files are loaded as they are now",
           stray != NULL ? stray : (const char *)comparison.edited, stray != NULL ? "added, or left," : "changed");
    return open_edited(sidecar, present, options, error);
}
