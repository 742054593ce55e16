/* Reads a native dump, trusting nothing in it. */
#include "layout.h"
#include "myhaul/ddl.h"

#define SUM_SEPARATOR "  "

typedef struct {
    char *sha256;
    gboolean claimed; /* by the catalog or by a chunk */
} Sum;

struct MhArchive {
    MhStorage *storage;
    GCancellable *cancellable;
    MhManifest manifest;
    MhManifest found; /* the totals of what was read */
    MhCatalog *catalog;
    MhCatalog *selected;
    GHashTable *sums;             /* path to Sum */
    GHashTable *objects;          /* mh_object_key() to MhObject */
    GHashTable *definition_files; /* MhObject to path */
    GHashTable *chunks;           /* MhObject to GPtrArray of MhChunk */
};

static gboolean
fail_in(const MhArchive *self, const char *path, GError **error)
{
    g_autofree char *file = g_build_filename(self->storage->location, path, NULL);
    return mh_fail_while(error, "%s", file);
}

/* Checks against `sha256` unless that is NULL. */
static GString *
read_file(MhArchive *self, const char *path, const char *sha256, gsize limit, GError **error)
{
    g_autoptr(MhSource) source = self->storage->open(self->storage, path, error);
    if (source != NULL && sha256 != NULL)
        source = mh_hash_source_new(source, sha256);
    g_autoptr(GString) content = g_string_new(NULL);
    return source != NULL && mh_source_drain(source, content, limit, self->cancellable, error)
               ? g_steal_pointer(&content)
               : NULL;
}

typedef gboolean (*LineFunc)(MhArchive *self, const char *line, gsize length, GError **error);

static gboolean
parse_lines(MhArchive *self, MhSource *source, LineFunc parse, GError **error)
{
    g_auto(MhWindow) window = { .source = source, .limit = MH_LONGEST_LINE };
    for (guint number = 1; !g_cancellable_set_error_if_cancelled(self->cancellable, error); number++) {
        char *line = NULL;
        gsize length = 0;
        if (!mh_window_next_line(&window, &line, &length, error))
            return FALSE;
        if (line == NULL)
            return TRUE;
        if (!parse(self, line, length, error))
            return mh_fail_while(error, "line %u", number);
    }
    return FALSE;
}

static gboolean
read_lines(MhArchive *self, const char *path, const char *sha256, LineFunc parse, GError **error)
{
    MhSource *file = self->storage->open(self->storage, path, error);
    g_autoptr(MhSource) source = file != NULL ? mh_hash_source_new(file, sha256) : NULL;
    return (source != NULL && parse_lines(self, source, parse, error)) || fail_in(self, path, error);
}

static gboolean
read_manifest(MhArchive *self, GError **error)
{
    g_autoptr(GString) text = read_file(self, MH_MANIFEST_FILE, NULL, MH_LONGEST_MANIFEST, error);
    if (text == NULL) {
        mh_fail_hint(error, "A dump gets this file last, so this is an unfinished dump, or none at all");
        return fail_in(self, MH_MANIFEST_FILE, error);
    }
    g_autoptr(json_t) json = mh_json_parse(text->str, text->len, error);
    return (json != NULL && mh_manifest_from_json(&self->manifest, json, error)) ||
           fail_in(self, MH_MANIFEST_FILE, error);
}

static void
sum_free(gpointer data)
{
    g_free(((Sum *)data)->sha256);
    g_free(data);
}

static gboolean
parse_sum(MhArchive *self, const char *line, gsize length, GError **error)
{
    if (strlen(line) != length || strspn(line, "0123456789abcdef") != MH_SHA256_HEX_LENGTH ||
        !g_str_has_prefix(line + MH_SHA256_HEX_LENGTH, SUM_SEPARATOR))
        return mh_fail(error, MH_ERROR_DAMAGED, "it is not a hash and a path");
    const char *path = line + MH_SHA256_HEX_LENGTH + strlen(SUM_SEPARATOR);
    if (!mh_storage_path_is_safe(path))
        return mh_fail(error, MH_ERROR_DAMAGED, "the path %.200s is unsafe", path);
    if (g_hash_table_size(self->sums) >= MH_MOST_FILES)
        return mh_fail(error, MH_ERROR_DAMAGED, "there are more than the limit of %d files", MH_MOST_FILES);
    Sum *sum = g_new0(Sum, 1);
    sum->sha256 = g_strndup(line, MH_SHA256_HEX_LENGTH);
    return g_hash_table_insert(self->sums, g_strdup(path), sum) ||
           mh_fail(error, MH_ERROR_DAMAGED, "%s is listed twice", path);
}

/* Returns the file's hash. Each file has one use. */
static const char *
claim_file(MhArchive *self, const char *path, GError **error)
{
    Sum *sum = g_hash_table_lookup(self->sums, path);
    if (sum == NULL || sum->claimed) {
        mh_fail(error, MH_ERROR_DAMAGED, "%.200s is %s", path, sum == NULL ? "not in " MH_SUMS_FILE : "used twice");
        return NULL;
    }
    sum->claimed = TRUE;
    return sum->sha256;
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
    g_autofree char *file = NULL;
    g_autoptr(MhObject) object = mh_object_from_json(json, &file, error);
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
    object->rows = object->bytes = 0;
    return TRUE;
}

static gboolean
parse_catalog_line(MhArchive *self, const char *line, gsize length, GError **error)
{
    g_autoptr(json_t) json = mh_json_parse(line, length, error);
    if (json == NULL)
        return FALSE;
    if (self->catalog != NULL)
        return add_object(self, json, error);
    self->catalog = mh_header_from_json(json, error);
    return self->catalog != NULL;
}

static gboolean
parse_chunk_line(MhArchive *self, const char *line, gsize length, GError **error)
{
    g_autoptr(json_t) json = mh_json_parse(line, length, error);
    g_autoptr(MhChunk) chunk = json != NULL ? mh_chunk_from_json(json, self->objects, error) : NULL;
    const char *sha256 = chunk != NULL ? claim_file(self, chunk->file, error) : NULL;
    if (sha256 == NULL)
        return FALSE;
    if (strcmp(sha256, chunk->sha256) != 0)
        return mh_fail(error, MH_ERROR_DAMAGED, "%s has another hash in " MH_SUMS_FILE, chunk->file);

    MhObject *table = chunk->table;
    table->rows += chunk->tally.rows;
    table->bytes += chunk->bytes;
    table->largest_row = MAX(table->largest_row, chunk->tally.largest_row);
    self->found.chunks++;
    self->found.rows += chunk->tally.rows;
    self->found.bytes += chunk->bytes;
    self->found.file_bytes += chunk->file_size;
    g_ptr_array_add(g_hash_table_lookup(self->chunks, table), g_steal_pointer(&chunk));
    return TRUE;
}

static gboolean
read_list(MhArchive *self, const char *path, LineFunc parse, GError **error)
{
    const char *sha256 = claim_file(self, path, error);
    return sha256 != NULL && read_lines(self, path, sha256, parse, error);
}

static gboolean
parse_account_line(MhArchive *self, const char *line, gsize length, GError **error)
{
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
    if (self->catalog == NULL || !g_hash_table_contains(self->sums, MH_ACCOUNTS_FILE))
        return TRUE;
    self->catalog->accounts = mh_account_list_new();
    return read_list(self, MH_ACCOUNTS_FILE, parse_account_line, error);
}

static gboolean
check_totals(const MhArchive *self, GError **error)
{
    const MhManifest *stated = &self->manifest;
    const MhManifest *found = &self->found;
    if (self->catalog == NULL || found->objects != stated->objects || found->chunks != stated->chunks ||
        found->rows != stated->rows || found->bytes != stated->bytes || found->file_bytes != stated->file_bytes)
        return mh_fail(error, MH_ERROR_DAMAGED, "the totals in %s/" MH_MANIFEST_FILE " are not those of the dump",
                       self->storage->location);

    GHashTableIter sums;
    gpointer path = NULL;
    gpointer sum = NULL;
    g_hash_table_iter_init(&sums, self->sums);
    while (g_hash_table_iter_next(&sums, &path, &sum))
        if (!((Sum *)sum)->claimed)
            return mh_fail(error, MH_ERROR_DAMAGED, "%s is in " MH_SUMS_FILE ", but belongs to no object",
                           (char *)path);
    return TRUE;
}

MhArchive *
mh_archive_open(MhStorage *storage, GCancellable *cancellable, GError **error)
{
    g_autoptr(MhArchive) self = g_new0(MhArchive, 1);
    self->storage = storage;
    self->cancellable = cancellable;
    self->sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sum_free);
    self->objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->definition_files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->chunks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    if (!read_manifest(self, error) || !read_lines(self, MH_SUMS_FILE, self->manifest.sums_sha256, parse_sum, error) ||
        !read_list(self, MH_CATALOG_FILE, parse_catalog_line, error) ||
        !read_list(self, MH_CHUNKS_FILE, parse_chunk_line, error) || !read_accounts(self, error) ||
        !check_totals(self, error))
        return NULL;
    return g_steal_pointer(&self);
}

void
mh_archive_free(MhArchive *self)
{
    mh_manifest_clear(&self->manifest);
    g_hash_table_unref(self->sums);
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
read_definition(MhArchive *self, MhObject *object, GError **error)
{
    const char *path = g_hash_table_lookup(self->definition_files, object);
    if (path == NULL)
        return TRUE;
    const Sum *sum = g_hash_table_lookup(self->sums, path);
    GString *text = read_file(self, path, sum->sha256, MH_LONGEST_DEFINITION, error);
    if (text == NULL)
        return fail_in(self, path, error);
    if (text->len > 0 && text->str[text->len - 1] == '\n')
        g_string_truncate(text, text->len - 1);
    object->definition = text;
    return mh_definition_check(object, error) || fail_in(self, path, error);
}

/* A stray file among the rows may be a chunk that someone expects to be loaded. Elsewhere it does no harm. */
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
                return fail_in(self, chunk->file, error);
            }
        }
    }
    for (guint i = 0; i < files->len; i++) {
        const char *path = files->pdata[i];
        if (g_str_has_prefix(path, "data/") && strstr(path, "/.") == NULL && !g_hash_table_contains(self->sums, path)) {
            mh_fail(error, MH_ERROR_DAMAGED, "it is not part of this dump. Move it away");
            return fail_in(self, path, error);
        }
    }
    return TRUE;
}

MhCatalog *
mh_archive_select(MhArchive *self, const MhSelection *selection, MhLog *log, GError **error)
{
    if (mh_selection_wants_users(selection) && self->catalog->accounts == NULL) {
        mh_fail(error, MH_ERROR_USAGE, "the dump holds no accounts, since it was taken without --users");
        return NULL;
    }
    GPtrArray *objects = mh_selection_apply(selection, self->catalog->objects, log, error);
    if (objects == NULL)
        return NULL;
    self->selected = mh_catalog_new_like(self->catalog);
    g_ptr_array_extend_and_steal(self->selected->objects, objects);
    if (mh_selection_wants_users(selection))
        self->selected->accounts = g_ptr_array_ref(self->catalog->accounts);

    gboolean has_content = FALSE;
    for (guint i = 0; i < self->selected->objects->len; i++) {
        MhObject *object = self->selected->objects->pdata[i];
        if (mh_selection_wants_schemas(selection) && !read_definition(self, object, error))
            return NULL;
        if (!mh_selection_wants_data(selection)) {
            object->has_rows = FALSE;
            object->rows = object->bytes = object->largest_row = 0;
        }
        has_content |= object->definition != NULL || object->has_rows;
    }
    if (!has_content) {
        mh_fail(error, MH_ERROR_USAGE, "nothing is left to do: the dump holds no %s",
                mh_selection_wants_data(selection) ? "rows" : "definitions");
        return NULL;
    }
    return check_files_present(self, error) ? self->selected : NULL;
}

gboolean
mh_archive_replay(MhArchive *self, MhConsumer *consumer, GError **error)
{
    if (!consumer->begin(consumer, self->selected, self->storage, error))
        return FALSE;
    for (guint i = 0; i < self->selected->objects->len; i++) {
        MhObject *table = self->selected->objects->pdata[i];
        if (!table->has_rows)
            continue;
        const GPtrArray *chunks = mh_archive_chunks(self, table);
        for (guint k = 0; k < chunks->len; k++)
            if (!consumer->chunk(consumer, chunks->pdata[k], error))
                return FALSE;
        if (!consumer->table_end(consumer, table, error))
            return FALSE;
    }
    return consumer->end(consumer, error);
}
