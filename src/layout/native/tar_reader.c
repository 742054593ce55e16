/* Reads a tar stream as it arrives. Each file is checked by its own header. When the stream has ended, its lists are
 * read as those of a stored dump, and must describe just what came. */
#include "myhaul/base/bytes.h"
#include "myhaul/io/tar.h"
#include "pax_header.h"
#include "reader.h"

/* A chunk of 1 GiB that ends with a row of as much, in hex. */
#define LARGEST_FILE ((guint64)4 * 1024 * 1024 * 1024)

typedef struct {
    MhNativeArchive native;
    MhStorage *memory;
    MhSource *in;
    GHashTable *descriptors; /* the path of a chunk to the descriptor that came with it, as text */

    /* The file that has been read, and not yet used. */
    MhTarMember member;
    GString *content;
    json_t *header;

    /* While it is received. */
    MhConsumer *consumer; /* may be NULL */
    GHashTable *wanted;   /* the tables whose rows that takes, to whether they have ended */
} TarReader;

static void
forget_file(TarReader *self)
{
    g_clear_pointer(&self->content, mh_string_free);
    g_clear_pointer(&self->header, json_decref);
}

static void
reader_clear(MhArchive *archive)
{
    TarReader *self = (TarReader *)archive;
    forget_file(self);
    mh_tar_member_clear(&self->member);
    g_hash_table_unref(self->descriptors);
    g_hash_table_unref(self->wanted);
    mh_source_free(self->in);
    mh_native_archive_clear(archive);
}

static gboolean
fail_in_stream(const TarReader *self, GError **error)
{
    const char *path = self->member.path;
    return mh_fail_while(error, "%s%s%.200s", self->memory->location, path != NULL ? ", at " : "",
                         path != NULL ? path : "");
}

static gboolean
read_file(TarReader *self, GError **error)
{
    const MhTarMember *member = &self->member;
    GHashTable *sums = self->native.sums;
    forget_file(self);
    if (!mh_tar_read_header(&self->member, self->in, error))
        return FALSE;
    if (member->path == NULL)
        return TRUE;
    if (member->size > LARGEST_FILE || g_hash_table_size(sums) >= MH_MOST_FILES)
        return mh_fail(error, MH_ERROR_DAMAGED, "it is beyond the limits of the format");
    self->content = mh_tar_read_content(self->in, member->size, error);
    if (self->content == NULL)
        return FALSE;
    self->header = mh_pax_header_read(member->comment, self->content, error);
    if (self->header == NULL)
        return FALSE;
    if (!member->is_file || !mh_storage_path_is_safe(member->path) || g_hash_table_contains(sums, member->path))
        return mh_fail(error, MH_ERROR_DAMAGED, "it is no file, has an unsafe path, or comes twice");
    const char *sha256 = json_string_value(json_object_get(self->header, "sha256"));
    g_hash_table_insert(sums, g_strdup(member->path), g_strdup(sha256));
    return TRUE;
}

static gboolean
next_file(TarReader *self, GError **error)
{
    return read_file(self, error) ? TRUE : fail_in_stream(self, error);
}

static void
keep_file(TarReader *self)
{
    mh_memory_storage_add(self->memory, self->member.path, g_steal_pointer(&self->content));
}

static gboolean
is_at(const TarReader *self, const char *prefix)
{
    return self->member.path != NULL && g_str_has_prefix(self->member.path, prefix);
}

static gboolean
read_up_to_rows(TarReader *self, GError **error)
{
    MhArchive *archive = &self->native.archive;
    if (!next_file(self, error)) {
        if (self->member.path == NULL)
            mh_fail_hint(error, "Did the command that was to write it fail?");
        return FALSE;
    }
    g_autoptr(json_t) first = json_incref(self->header);
    if (self->member.path != NULL && g_str_has_suffix(self->member.path, MH_AGE_SUFFIX))
        archive->manifest.encryption = g_strdup(MH_ENCRYPTION);
    while (self->member.path != NULL && !is_at(self, MH_DATA_FOLDER) && !is_at(self, MH_CHUNKS_FILE)) {
        keep_file(self);
        if (!next_file(self, error))
            return FALSE;
    }

    if (!mh_native_archive_read_objects(&self->native, error))
        return FALSE;
    g_autoptr(json_t) facts = mh_pax_header_facts(first, self->memory->keys, error);
    if (facts == NULL)
        return FALSE;
    archive->catalog->origin.witness = g_strdup(json_string_value(json_object_get(facts, "witness")));
    archive->catalog->origin.blocks_ddl = json_is_true(json_object_get(facts, "blocks_ddl"));
    return TRUE;
}

/* NULL unless the consumer takes its rows. */
static MhObject *
find_wanted(const TarReader *self, json_t *database, json_t *name)
{
    if (!json_is_string(database) || !json_is_string(name))
        return NULL;
    MhObject *table =
        mh_archive_find(&self->native.archive, MH_OBJECT_TABLE, json_string_value(database), json_string_value(name));
    return self->consumer != NULL && g_hash_table_contains(self->wanted, table) ? table : NULL;
}

static gboolean
end_table(const TarReader *self, MhObject *table, GError **error)
{
    if (table == NULL || !g_hash_table_contains(self->wanted, table) ||
        g_hash_table_lookup(self->wanted, table) != NULL)
        return TRUE;
    g_hash_table_insert(self->wanted, table, table);
    return self->consumer->table_end(self->consumer, table, error);
}

static gboolean
pass_chunk(TarReader *self, json_t *descriptor, GError **error)
{
    const char *path = self->member.path;
    g_hash_table_insert(self->descriptors, g_strdup(path), json_dumps(descriptor, JSON_COMPACT | JSON_SORT_KEYS));
    MhObject *table = find_wanted(self, json_object_get(descriptor, "database"), json_object_get(descriptor, "table"));
    if (table == NULL)
        return TRUE;
    g_autoptr(MhChunk) chunk = mh_chunk_from_json(descriptor, self->native.archive.objects, error);
    if (chunk == NULL)
        return fail_in_stream(self, error);
    if (strcmp(chunk->file, path) != 0 || strcmp(chunk->sha256, g_hash_table_lookup(self->native.sums, path)) != 0 ||
        g_hash_table_lookup(self->wanted, table) != NULL) {
        mh_fail(error, MH_ERROR_DAMAGED, "its header is wrong");
        return fail_in_stream(self, error);
    }
    chunk->content = g_string_free_to_bytes(g_steal_pointer(&self->content));
    return self->consumer->chunk(self->consumer, chunk, error);
}

static gboolean
use_file(TarReader *self, GError **error)
{
    g_autoptr(json_t) facts = mh_pax_header_facts(self->header, self->memory->keys, error);
    if (facts == NULL)
        return fail_in_stream(self, error);
    json_t *ended = json_object_get(facts, "ended");
    for (gsize i = 0; i < json_array_size(ended); i++) {
        json_t *names = json_array_get(ended, i);
        if (!end_table(self, find_wanted(self, json_array_get(names, 0), json_array_get(names, 1)), error))
            return FALSE;
    }
    if (is_at(self, MH_DATA_FOLDER))
        return pass_chunk(self, json_object_get(facts, "chunk"), error);
    keep_file(self);
    return TRUE;
}

/* A second dump behind the first must not pass unseen. */
static gboolean
check_nothing_follows(const TarReader *self, GError **error)
{
    for (;;) {
        char block[MH_TAR_BLOCK];
        gssize length = self->in->read(self->in, block, sizeof block, error);
        if (length < 0)
            return fail_in_stream(self, error);
        if (length == 0)
            return TRUE;
        for (gssize i = 0; i < length; i++)
            if (block[i] != '\0')
                return mh_fail(error, MH_ERROR_DAMAGED, "%s goes on after the dump's end", self->memory->location);
    }
}

static gboolean
is_what_came(const TarReader *self, const MhArchive *listed)
{
    const MhCatalog *catalog = self->native.archive.catalog;
    GHashTableIter sums;
    gpointer path = NULL;
    gpointer sha256 = NULL;
    g_hash_table_iter_init(&sums, ((const MhNativeArchive *)listed)->sums);
    while (g_hash_table_iter_next(&sums, &path, &sha256))
        if (g_strcmp0(g_hash_table_lookup(self->native.sums, path), sha256) != 0)
            return FALSE;
    return g_hash_table_size(self->descriptors) == listed->manifest.chunks &&
           catalog->objects->len == listed->catalog->objects->len &&
           (catalog->accounts == NULL) == (listed->catalog->accounts == NULL);
}

/* Makes the archive that of a stored dump whose chunk files are gone. */
static gboolean
adopt_chunks(const TarReader *self, const MhArchive *listed)
{
    const MhArchive *archive = &self->native.archive;
    for (guint i = 0; i < archive->catalog->objects->len; i++) {
        MhObject *table = archive->catalog->objects->pdata[i];
        const MhObject *listed_table = listed->catalog->objects->pdata[i];
        const GPtrArray *chunks = mh_archive_chunks(listed, listed_table);
        if (table->kind != listed_table->kind)
            return FALSE;
        for (guint k = 0; chunks != NULL && k < chunks->len; k++) {
            const MhChunk *chunk = chunks->pdata[k];
            if (!mh_chunk_is_described_by(chunk, g_hash_table_lookup(self->descriptors, chunk->file), listed->objects))
                return FALSE;
            g_ptr_array_add(g_hash_table_lookup(archive->chunks, table), mh_chunk_new_from(chunk, table));
        }
        table->rows = table->has_rows ? listed_table->rows : 0;
        table->bytes = table->has_rows ? listed_table->bytes : 0;
    }
    return TRUE;
}

static gboolean
check_against_lists(TarReader *self, GError **error)
{
    MhArchive *archive = &self->native.archive;
    g_autoptr(MhArchive) listed = mh_archive_open(self->memory, archive->cancellable, error);
    if (listed == NULL)
        return FALSE;
    if (!is_what_came(self, listed) || !adopt_chunks(self, listed))
        return mh_fail(error, MH_ERROR_DAMAGED, "the files of %s are not those that its lists name",
                       self->memory->location);
    MhManifest provisional = archive->manifest;
    archive->manifest = listed->manifest;
    listed->manifest = provisional;
    archive->receive = NULL;
    return TRUE;
}

static gboolean
receive(MhArchive *archive, MhConsumer *consumer, GError **error)
{
    TarReader *self = (TarReader *)archive;
    const GPtrArray *objects = consumer != NULL ? archive->selected->objects : NULL;
    self->consumer = consumer;
    for (guint i = 0; objects != NULL && i < objects->len; i++)
        if (((const MhObject *)objects->pdata[i])->has_rows)
            g_hash_table_insert(self->wanted, objects->pdata[i], NULL);
    if (consumer != NULL && !consumer->begin(consumer, archive->selected, self->memory, error))
        return FALSE;
    while (self->member.path != NULL) {
        if (!use_file(self, error))
            return FALSE;
        if (!next_file(self, error))
            return FALSE;
    }
    if (!check_nothing_follows(self, error))
        return FALSE;
    if (!check_against_lists(self, error))
        return FALSE;
    for (guint i = 0; objects != NULL && i < objects->len; i++)
        if (!end_table(self, objects->pdata[i], error))
            return FALSE;
    return consumer == NULL || consumer->end(consumer, error);
}

MhArchive *
mh_archive_open_stream(MhStorage *memory, MhSource *in, GCancellable *cancellable, GError **error)
{
    TarReader *self = g_new(TarReader, 1);
    *self = (TarReader){ .memory = memory,
                         .in = in,
                         .descriptors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                         .wanted = g_hash_table_new(NULL, NULL) };
    mh_native_archive_init(&self->native, memory, cancellable);
    self->native.sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(MhArchive) archive = &self->native.archive;
    archive->check_files = NULL;
    archive->receive = receive;
    archive->clear = reader_clear;
    return read_up_to_rows(self, error) ? g_steal_pointer(&archive) : NULL;
}
