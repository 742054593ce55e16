/* Reads a native dump, trusting nothing in it. */
#include "reader.h"

#include "myhaul/base/backlog.h"
#include "myhaul/model/history.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/spatial.h"

/* Returns the file's hash. Each file has one use. */
static const char *
claim_file(MhArchive *self, const char *path, GError **error)
{
    gpointer listed = NULL;
    gpointer sha256 = NULL;
    if (g_hash_table_lookup_extended(self->sums, path, &listed, &sha256) && g_hash_table_add(self->claimed, listed))
        return sha256;
    mh_fail(error, MH_ERROR_DAMAGED, "%.200s is %s", path, listed == NULL ? "not in " MH_SUMS_FILE : "used twice");
    return NULL;
}

static gboolean
has_object(const MhArchive *self, MhObjectKind kind, const char *database, const char *name)
{
    g_autofree char *key = mh_object_key(kind, database, name);
    return g_hash_table_contains(self->objects, key);
}

static gboolean
add_object(MhArchive *self, json_t *json, GError **error)
{
    g_autofree char *name = NULL;
    g_autoptr(MhObject) object = mh_object_from_json(json, &name, error);
    g_autofree char *file = name != NULL ? mh_file_path(self->storage, name) : NULL;
    if (object == NULL || (file != NULL && claim_file(self, file, error) == NULL))
        return FALSE;
    if (++self->found.objects > MH_MOST_OBJECTS)
        return mh_fail(error, MH_ERROR_DAMAGED, "there are more than the limit of %d objects", MH_MOST_OBJECTS);
    g_ptr_array_add(self->catalog->objects, mh_object_ref(object));
    if (!g_hash_table_insert(self->objects, mh_object_key(object->kind, object->database, object->name), object))
        return mh_fail(error, MH_ERROR_DAMAGED, "%s is listed twice", object->label);
    if (!has_object(self, MH_OBJECT_DATABASE, object->database, object->database) ||
        (object->table != NULL && !has_object(self, MH_OBJECT_TABLE, object->database, object->table)))
        return mh_fail(error, MH_ERROR_DAMAGED, "what %s belongs to is not listed before it", object->label);

    if (file != NULL)
        g_hash_table_insert(self->definition_files, object, g_steal_pointer(&file));
    if (object->kind == MH_OBJECT_TABLE)
        g_hash_table_insert(self->chunks, object, g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref));
    mh_table_assume_end_year(object, &self->catalog->origin);
    /* Of a stream, the estimates are all that is known for now. */
    if (self->tar_input == NULL)
        object->rows = object->bytes = 0;
    return TRUE;
}

static gboolean
parse_catalog_line(gpointer data, const char *line, gsize length, GError **error)
{
    MhArchive *self = data;
    g_autoptr(json_t) json = mh_json_parse(line, length, error);
    if (json == NULL)
        return FALSE;
    if (self->catalog != NULL)
        return add_object(self, json, error);
    self->catalog = mh_header_from_json(json, error);
    return self->catalog != NULL;
}

static gboolean
parse_chunk_line(gpointer data, const char *line, gsize length, GError **error)
{
    MhArchive *self = data;
    g_autoptr(json_t) json = mh_json_parse(line, length, error);
    g_autoptr(MhChunk) chunk = json != NULL ? mh_chunk_from_json(json, self->objects, error) : NULL;
    const char *sha256 = chunk != NULL ? claim_file(self, chunk->file, error) : NULL;
    if (sha256 == NULL)
        return FALSE;
    if (strcmp(sha256, chunk->sha256) != 0)
        return mh_fail(error, MH_ERROR_DAMAGED, "%s has another hash in " MH_SUMS_FILE, chunk->file);

    MhObject *table = chunk->table;
    table->rows += chunk->checksum.rows;
    table->bytes += chunk->bytes;
    table->largest_row = MAX(table->largest_row, chunk->checksum.largest_row);
    mh_special_rows_merge(&table->special, &chunk->special);
    /* The table's record was written before its rows were read. */
    if (chunk->special.zero_length && table->rows_flaw == NULL)
        table->rows_flaw = g_strdup(chunk->warning);
    self->found.chunks++;
    self->found.rows += chunk->checksum.rows;
    self->found.bytes += chunk->bytes;
    self->found.file_bytes += chunk->file_size;
    g_ptr_array_add(g_hash_table_lookup(self->chunks, table), g_steal_pointer(&chunk));
    return TRUE;
}

static char *
stored_name(const MhArchive *self, const char *list)
{
    g_autofree char *path = mh_file_path(self->storage, list);
    return g_strconcat(path, self->manifest.encryption != NULL ? MH_AGE_SUFFIX : "", NULL);
}

static gboolean
read_list(MhArchive *self, const char *list, MhLineFunc parse, GError **error)
{
    g_autofree char *path = stored_name(self, list);
    const char *sha256 = claim_file(self, path, error);
    return sha256 != NULL && mh_file_for_each_line(self->storage, path, sha256, self->cancellable, parse, self, error);
}

static gboolean
read_catalog(MhArchive *self, GError **error)
{
    if (self->manifest.encryption != NULL && self->storage->keys == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s is encrypted. Name the file with its secret key in --identity",
                       self->storage->location);
    g_autoptr(GError) failure = NULL;
    read_list(self, MH_CATALOG_FILE, parse_catalog_line, &failure);
    if (failure != NULL && failure->domain == MH_WRONG_KEY_ERROR)
        return mh_fail(error, MH_ERROR_USAGE, "wrong key: %s", failure->message);
    return mh_propagate(&failure, error);
}

static gboolean
parse_account_line(gpointer data, const char *line, gsize length, GError **error)
{
    MhArchive *self = data;
    if (self->catalog->accounts->len >= MH_MOST_OBJECTS)
        return mh_fail(error, MH_ERROR_DAMAGED, "there are more than the limit of %d accounts", MH_MOST_OBJECTS);
    MhAccount *account = g_new0(MhAccount, 1);
    g_ptr_array_add(self->catalog->accounts, account);
    g_autoptr(json_t) json = mh_json_parse(line, length, error);
    return json != NULL && mh_account_from_json(account, json, error);
}

static gboolean
read_accounts(MhArchive *self, GError **error)
{
    g_autofree char *path = stored_name(self, MH_ACCOUNTS_FILE);
    if (!g_hash_table_contains(self->sums, path))
        return TRUE;
    self->catalog->accounts = mh_account_list_new();
    return read_list(self, MH_ACCOUNTS_FILE, parse_account_line, error);
}

static gboolean
check_totals(const MhArchive *self, GError **error)
{
    const MhManifest *stated = &self->manifest;
    const MhManifest *found = &self->found;
    if (found->objects != stated->objects || found->chunks != stated->chunks || found->rows != stated->rows ||
        found->bytes != stated->bytes || found->file_bytes != stated->file_bytes)
        return mh_fail(error, MH_ERROR_DAMAGED, "the totals in %s/" MH_MANIFEST_FILE " are not those of the dump",
                       self->storage->location);

    GHashTableIter sums;
    gpointer path = NULL;
    g_hash_table_iter_init(&sums, self->sums);
    while (g_hash_table_iter_next(&sums, &path, NULL)) {
        if (g_hash_table_contains(self->claimed, path))
            continue;
        if (self->storage->folder == NULL || strchr(path, '/') != NULL)
            return mh_fail(error, MH_ERROR_DAMAGED, "%s is in " MH_SUMS_FILE ", but belongs to no object",
                           (char *)path);
        g_ptr_array_add(self->companions, path);
    }
    return TRUE;
}

MhArchive *
mh_archive_new(MhStorage *storage, GCancellable *cancellable)
{
    MhArchive *self = g_new0(MhArchive, 1);
    self->storage = storage;
    self->cancellable = cancellable;
    self->companions = g_ptr_array_new();
    self->claimed = g_hash_table_new(NULL, NULL);
    self->objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->definition_files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->chunks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    return self;
}

gboolean
mh_archive_read_objects(MhArchive *self, GError **error)
{
    if (!read_catalog(self, error))
        return FALSE;
    return self->catalog != NULL
               ? read_accounts(self, error)
               : mh_fail(error, MH_ERROR_DAMAGED, "the catalog of %s is empty", self->storage->location);
}

MhArchive *
mh_archive_open(MhStorage *storage, GCancellable *cancellable, GError **error)
{
    g_autoptr(MhArchive) self = mh_archive_new(storage, cancellable);
    if (mh_manifest_read(&self->manifest, storage, error))
        self->sums = mh_sums_read(storage, &self->manifest, cancellable, error);
    if (self->sums == NULL || !mh_archive_read_objects(self, error) ||
        !read_list(self, MH_CHUNKS_FILE, parse_chunk_line, error) || !check_totals(self, error))
        return NULL;
    return g_steal_pointer(&self);
}

void
mh_archive_free(MhArchive *self)
{
    g_clear_pointer(&self->tar_input, mh_tar_input_free);
    g_clear_pointer(&self->import, mh_import_free);
    g_ptr_array_unref(self->companions);
    mh_manifest_clear(&self->manifest);
    g_clear_pointer(&self->sums, g_hash_table_unref);
    g_hash_table_unref(self->claimed);
    g_hash_table_unref(self->objects);
    g_hash_table_unref(self->definition_files);
    g_hash_table_unref(self->chunks);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_clear_pointer(&self->selected, mh_catalog_unref);
    g_free(self);
}

const MhManifest *
mh_archive_manifest(const MhArchive *self)
{
    return &self->manifest;
}

gboolean
mh_archive_is_foreign(const MhArchive *self)
{
    return self->import != NULL;
}

const MhCatalog *
mh_archive_catalog(const MhArchive *self)
{
    return self->catalog;
}

const GPtrArray *
mh_archive_chunks(const MhArchive *self, const MhObject *table)
{
    return g_hash_table_lookup(self->chunks, table);
}

static gboolean
read_definition(gpointer item, gpointer data, GError **error)
{
    MhObject *object = item;
    const MhArchive *self = data;
    const char *path = g_hash_table_lookup(self->definition_files, object);
    if (path == NULL)
        return TRUE;
    g_autoptr(MhSource) file = mh_file_open(self->storage, path, g_hash_table_lookup(self->sums, path), error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (file == NULL || !mh_source_drain(file, text, MH_LONGEST_DEFINITION, self->cancellable, error))
        return mh_storage_fail_in(self->storage, path, error);
    if (text->len > 0 && text->str[text->len - 1] == '\n')
        g_string_truncate(text, text->len - 1);
    object->definition = g_steal_pointer(&text);
    return mh_definition_check(object, error) || mh_storage_fail_in(self->storage, path, error);
}

static gboolean
check_files_present(MhArchive *self, GError **error)
{
    g_autoptr(GPtrArray) files = self->storage->list(self->storage, error);
    if (files == NULL)
        return FALSE;
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->len; i++)
        g_hash_table_add(present, files->pdata[i]);

    for (guint i = 0; i < self->selected->objects->len; i++) {
        const MhObject *table = self->selected->objects->pdata[i];
        const GPtrArray *chunks = mh_archive_chunks(self, table);
        for (guint k = 0; table->has_rows && k < chunks->len; k++) {
            const MhChunk *chunk = chunks->pdata[k];
            if (!g_hash_table_contains(present, chunk->file)) {
                mh_fail(error, MH_ERROR_DAMAGED, "it is missing, with rows of %s", table->label);
                return mh_storage_fail_in(self->storage, chunk->file, error);
            }
        }
    }
    return mh_sums_check_strays(self->sums, self->storage, files, error);
}

/* mydumper takes the server's own databases too, unless it is told otherwise. */
static GPtrArray *
list_candidates(const MhArchive *self, const MhSelection *selection, MhLog *log)
{
    const GPtrArray *all = self->catalog->objects;
    gboolean has_others = FALSE;
    for (guint i = 0; i < all->len && self->catalog->layout == MH_LAYOUT_MYDUMPER; i++)
        has_others |= !mh_database_is_system(((const MhObject *)all->pdata[i])->database);
    GPtrArray *objects = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        MhObject *object = all->pdata[i];
        if (!has_others || !mh_selection_is_for_load(selection) || !mh_selection_spares(selection, object))
            g_ptr_array_add(objects, object);
        else if (object->kind == MH_OBJECT_DATABASE)
            mh_selection_tell_spared(selection, object->name, log);
    }
    return objects;
}

static gboolean
complete_selected(MhArchive *self, const MhSelection *selection, GError **error)
{
    if (self->import != NULL)
        return mh_import_select(self, selection, error);
    return !mh_selection_wants_schemas(selection) || mh_for_each(self->selected->objects, self->storage->transfers,
                                                                 read_definition, self, self->cancellable, error);
}

MhCatalog *
mh_archive_select(MhArchive *self, const MhSelection *selection, MhLog *log, GError **error)
{
    if (mh_selection_wants_users(selection) && self->catalog->accounts == NULL) {
        mh_fail(error, MH_ERROR_USAGE,
                "the dump holds no accounts, since it was taken without --users, or could not read them");
        return NULL;
    }
    g_autoptr(GPtrArray) candidates = list_candidates(self, selection, log);
    gboolean has_only_accounts = self->catalog->objects->len == 0 && self->catalog->accounts != NULL;
    if (has_only_accounts && !mh_selection_wants_users(selection)) {
        mh_fail(error, MH_ERROR_USAGE, "the dump holds only accounts, which need --users");
        return NULL;
    }
    GPtrArray *objects = has_only_accounts
                             ? mh_object_list_new()
                             : mh_selection_apply(selection, candidates, &self->catalog->origin.is_partial, log, error);
    if (objects == NULL)
        return NULL;
    self->selected = mh_catalog_new_like(self->catalog);
    self->selected->origin.lacks_triggers |= mh_selection_skips_triggers(selection);
    g_ptr_array_extend_and_steal(self->selected->objects, objects);
    if (!mh_selection_takes_all_databases(selection))
        mh_catalog_narrow_reference_systems(self->selected);
    if (mh_selection_wants_users(selection))
        self->selected->accounts = g_ptr_array_ref(self->catalog->accounts);

    if (!complete_selected(self, selection, error))
        return NULL;

    gboolean has_content = self->selected->accounts != NULL && self->selected->objects->len == 0;
    for (guint i = 0; i < self->selected->objects->len; i++) {
        MhObject *object = self->selected->objects->pdata[i];
        if (!mh_selection_wants_data(selection)) {
            object->has_rows = FALSE;
            object->rows = object->bytes = object->largest_row = 0;
        }
        has_content |= object->definition != NULL || object->has_rows || object->omission != NULL;
    }
    if (!has_content) {
        mh_fail(error, MH_ERROR_USAGE, "nothing is left to do: the dump holds no %s",
                mh_selection_wants_data(selection) ? "rows" : "definitions");
        return NULL;
    }
    return self->tar_input != NULL || self->import != NULL || check_files_present(self, error) ? self->selected : NULL;
}

gboolean
mh_archive_replay(MhArchive *self, MhConsumer *consumer, GError **error)
{
    if (!consumer->begin(consumer, self->selected, self->storage, error))
        return FALSE;
    for (guint i = 0; i < self->selected->objects->len; i++) {
        MhObject *table = self->selected->objects->pdata[i];
        if (table->has_rows && !mh_consumer_take_table(consumer, table, mh_archive_chunks(self, table), error))
            return FALSE;
    }
    return consumer->end(consumer, error);
}
