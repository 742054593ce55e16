/* The files of a dump, of which it has no list but the directory. */
#include "import.h"
#include "myhaul/base/bytes.h"
#include "myhaul/io/hash.h"

#define LARGEST_DEFINITIONS ((gsize)1024 * 1024 * 1024)
#define RESUME_FILE "resume"

static void
listed_file_free(gpointer data)
{
    mh_file_name_clear(data);
    g_free(data);
}

static gboolean
add_file(MhImport *self, const char *name, GError **error)
{
    MhLog *log = self->options->run->log;
    g_auto(MhFileName) parts = mh_file_name_parse(self->archive.storage, name);
    const MhFileName *namesake = g_hash_table_lookup(self->by_plain, parts.plain);
    if (strcmp(name, RESUME_FILE) == 0)
        mh_log(log, MH_LOG_WARNING, "the file " RESUME_FILE " is of the original myloader, and is not heeded");
    if (parts.role == MH_FILE_TABLESPACES || (parts.role == MH_FILE_ROWS && strchr(parts.stem, '.') == NULL)) {
        mh_log(log, MH_LOG_WARNING, "%s is not loaded, since it belongs to no table. If it is needed, run it by hand",
               name);
        return TRUE;
    }
    /* The sum or the backup copy of a file that is there. */
    if (parts.role == MH_FILE_OTHER || (namesake != NULL && parts.is_encoded && !namesake->is_encoded))
        return TRUE;
    if (namesake != NULL && !namesake->is_encoded)
        return mh_fail(error, MH_ERROR_DAMAGED, "%s has both %s and %s. Move one away", self->archive.storage->location,
                       namesake->name, name);
    MhFileName *file = g_memdup2(&parts, sizeof parts);
    parts = (MhFileName){ 0 };
    g_hash_table_replace(self->by_plain, file->plain, file);
    if (namesake != NULL)
        g_ptr_array_remove(self->files, (gpointer)namesake);
    g_ptr_array_add(self->files, file);
    return TRUE;
}

gboolean
mh_import_list(MhImport *self, GError **error)
{
    self->files = g_ptr_array_new_with_free_func(listed_file_free);
    self->by_plain = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = self->archive.storage->list(self->archive.storage, error);
    if (names == NULL)
        return FALSE;
    g_ptr_array_sort(names, mh_compare_strings);
    for (guint i = 0; i < names->len; i++)
        if (!add_file(self, names->pdata[i], error))
            return FALSE;
    return self->files->len > 0 ||
           mh_fail(error, MH_ERROR_DAMAGED, "%s has " MH_METADATA_FILE ", but none of a dump's other files",
                   self->archive.storage->location);
}

MhSource *
mh_import_open_file(const MhImport *self, const char *name, guint64 *size, GError **error)
{
    MhSource *file = self->archive.storage->open(self->archive.storage, name, error);
    const char *sha256 = self->sums != NULL ? g_hash_table_lookup(self->sums, name) : NULL;
    if (file != NULL && sha256 != NULL)
        file = mh_hash_source_new(file, sha256);
    return file != NULL ? mh_mydumper_decode(self->archive.storage, name, mh_counting_source_new(file, size), error)
                        : NULL;
}

GString *
mh_import_read_file(const MhImport *self, const char *name, GError **error)
{
    g_autoptr(MhSource) file = mh_import_open_file(self, name, NULL, error);
    g_autoptr(GString) text = g_string_new(NULL);
    return file != NULL && mh_source_drain(file, text, LARGEST_DEFINITIONS, self->options->run->cancellable, error)
               ? g_steal_pointer(&text)
               : NULL;
}
