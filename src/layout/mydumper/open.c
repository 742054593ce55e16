/* Tells the layout, and chooses how a dump is read: by its sidecar, as long as that describes the files beside it. */
#include "import.h"
#include "myhaul/base/backlog.h"

#define WAY_OUT "If that was meant, remove the folder " MH_SIDECAR ", and the files are loaded as they are"

gboolean
mh_mydumper_detect(MhStorage *storage, gboolean *is_mydumper, GError **error)
{
    gboolean is_native = FALSE;
    *is_mydumper = FALSE;
    if (!mh_storage_has(storage, MH_MANIFEST_FILE, &is_native, error) ||
        (!is_native && !mh_storage_has(storage, MH_SIDECAR MH_MANIFEST_FILE, is_mydumper, error)))
        return FALSE;
    if (*is_mydumper)
        storage->folder = MH_SIDECAR;
    if (is_native || *is_mydumper)
        return TRUE;
    g_autoptr(GPtrArray) files = storage->list(storage, error);
    for (guint i = 0; files != NULL && i < files->len && !*is_mydumper; i++) {
        g_auto(MhFileName) name = mh_file_name_parse(storage, files->pdata[i]);
        *is_mydumper = name.role < MH_FILE_ROWS || strcmp(files->pdata[i], MH_METADATA_FILE) == 0 ||
                       strcmp(files->pdata[i], MH_METADATA_PARTIAL_FILE) == 0;
    }
    return files != NULL;
}

typedef struct {
    const MhArchive *archive;
    const MhImportOptions *options;
    gpointer edited; /* atomic: the name of a file of definitions */
} Comparison;

/* Only myloader reads these. An edit must not go unheeded, nor damage unseen. */
static gboolean
compare_file(gpointer path, gpointer data, GError **error)
{
    Comparison *self = data;
    MhStorage *storage = self->archive->storage;
    g_auto(MhFileName) name = mh_file_name_parse(storage, path);
    if (name.is_encoded)
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s was written through a program. Name the one that reads it with --exec-per-thread and "
                       "--exec-per-thread-extension",
                       (const char *)path);
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhSource) file = mh_file_open(storage, path, g_hash_table_lookup(self->archive->sums, path), &failure);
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
find_stray(const MhArchive *archive, const GPtrArray *present)
{
    for (guint i = 0; i < present->len; i++) {
        g_auto(MhFileName) name = mh_file_name_parse(archive->storage, present->pdata[i]);
        if (name.role < MH_FILE_ROW_COUNT && !name.is_encoded &&
            (name.role != MH_FILE_ROWS || strchr(name.stem, '.') != NULL) &&
            !g_hash_table_contains(archive->sums, present->pdata[i]))
            return present->pdata[i];
    }
    return NULL;
}

/* The files with rows must still be as they were, and no object may have gone. */
static MhArchive *
open_edited(const MhArchive *sealed, const GPtrArray *present, const MhImportOptions *options, GError **error)
{
    GHashTable *sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < present->len; i++)
        g_hash_table_add(names, present->pdata[i]);
    GHashTableIter listed;
    gpointer path = NULL;
    gpointer sha256 = NULL;
    const char *missing = NULL;
    g_hash_table_iter_init(&listed, sealed->sums);
    while (g_hash_table_iter_next(&listed, &path, &sha256)) {
        g_auto(MhFileName) name = mh_file_name_parse(sealed->storage, path);
        missing = g_hash_table_contains(names, path) ? missing : path;
        if (name.role == MH_FILE_ROWS || name.role == MH_FILE_DELIMITED)
            g_hash_table_insert(sums, g_strdup(path), g_strdup(sha256));
    }
    g_autoptr(MhArchive) self = mh_import_open(sealed->storage, options, sums, error);
    for (guint i = 0; self != NULL && missing == NULL && i < sealed->catalog->objects->len; i++) {
        const MhObject *object = sealed->catalog->objects->pdata[i];
        g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
        if (g_hash_table_contains(sealed->definition_files, object) && !g_hash_table_contains(self->objects, key))
            missing = object->label;
    }
    if (self == NULL || missing == NULL)
        return g_steal_pointer(&self);
    mh_fail(error, MH_ERROR_DAMAGED, "%s has lost %s. " WAY_OUT, sealed->storage->location, missing);
    return NULL;
}

MhArchive *
mh_mydumper_open(MhStorage *storage, const MhImportOptions *options, GError **error)
{
    if (storage->folder == NULL)
        return mh_import_open(storage, options, NULL, error);
    const MhRun *run = options->run;
    g_autoptr(MhArchive) sealed = mh_archive_open(storage, run->cancellable, error);
    g_autoptr(GPtrArray) present = sealed != NULL ? storage->list(storage, error) : NULL;
    Comparison comparison = { sealed, options, NULL };
    if (present == NULL || !mh_for_each(sealed->companions, MAX(run->threads, storage->transfers), compare_file,
                                        &comparison, run->cancellable, error))
        return NULL;
    const char *stray = find_stray(sealed, present);
    if (stray != NULL && !options->allows_edits) {
        mh_fail(error, MH_ERROR_DAMAGED, "%s/%s is not part of this dump. " WAY_OUT, storage->location, stray);
        return NULL;
    }
    if (stray == NULL && comparison.edited == NULL)
        return g_steal_pointer(&sealed);
    mh_log(run->log, MH_LOG_WARNING, "%s was %s since the dump was written, so the files are loaded as they are now",
           stray != NULL ? stray : (const char *)comparison.edited, stray != NULL ? "added, or left," : "changed");
    return open_edited(sealed, present, options, error);
}
