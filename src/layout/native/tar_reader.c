/* Reads a tar stream as it arrives. Each file is checked by its own header. When the stream has ended, its lists are
 * read as those of a stored dump, and must describe just what came. */
#include "layout/reader.h"
#include "myhaul/io/tar.h"
#include "pax_header.h"

/* A chunk of 1 GiB that ends with a row of as much, in hex. */
#define LARGEST_FILE ((guint64)4 * 1024 * 1024 * 1024)

struct MhTarInput {
    MhSource *in;
    gboolean has_ended;
    GHashTable *chunks; /* path to the descriptor that came with it, as text */

    /* The file that has been read, and not yet used. */
    MhTarMember member;
    GString *content;
    json_t *note;
};

static void
forget_file(MhTarInput *self)
{
    if (self->content != NULL)
        g_string_free(g_steal_pointer(&self->content), TRUE);
    json_decref(g_steal_pointer(&self->note));
}

void
mh_tar_input_free(MhTarInput *self)
{
    forget_file(self);
    mh_tar_member_clear(&self->member);
    g_hash_table_unref(self->chunks);
    mh_source_free(self->in);
    g_free(self);
}

static gboolean
fail_in_stream(const MhArchive *self, GError **error)
{
    const char *path = self->tar_input->member.path;
    mh_fail_while(error, "%s%s%.200s", self->storage->location, path != NULL ? ", at " : "", path != NULL ? path : "");
    return FALSE;
}

static gboolean
read_file(MhArchive *self, GError **error)
{
    MhTarInput *tar_input = self->tar_input;
    const MhTarMember *member = &tar_input->member;
    forget_file(tar_input);
    if (!mh_tar_read_header(&tar_input->member, tar_input->in, error))
        return FALSE;
    if (member->path == NULL)
        return TRUE;
    if (member->size > LARGEST_FILE || g_hash_table_size(self->sums) >= MH_MOST_FILES)
        return mh_fail(error, MH_ERROR_DAMAGED, "it is beyond the limits of the format");
    tar_input->content = mh_tar_read_content(tar_input->in, member->size, error);
    tar_input->note =
        tar_input->content != NULL ? mh_pax_header_read(member->comment, tar_input->content, error) : NULL;
    if (tar_input->note == NULL)
        return FALSE;
    if (!member->is_file || !mh_storage_path_is_safe(member->path) || g_hash_table_contains(self->sums, member->path))
        return mh_fail(error, MH_ERROR_DAMAGED, "it is no file, has an unsafe path, or comes twice");
    return g_hash_table_insert(self->sums, g_strdup(member->path),
                               g_strdup(json_string_value(json_object_get(tar_input->note, "sha256"))));
}

static gboolean
next_file(MhArchive *self, GError **error)
{
    return read_file(self, error) || fail_in_stream(self, error);
}

static void
keep_file(const MhArchive *self)
{
    mh_memory_storage_add(self->storage, self->tar_input->member.path, g_steal_pointer(&self->tar_input->content));
}

static gboolean
is_at_chunk(const MhTarInput *self)
{
    return self->member.path != NULL && g_str_has_prefix(self->member.path, MH_DATA_FOLDER);
}

static gboolean
read_head(MhArchive *self, GError **error)
{
    MhTarInput *tar_input = self->tar_input;
    if (!next_file(self, error))
        return g_hash_table_size(self->sums) == 0 && tar_input->member.path == NULL &&
               mh_fail_hint(error, "Did the command that was to write it fail?");
    g_autoptr(json_t) first = json_incref(tar_input->note);
    if (tar_input->member.path != NULL && g_str_has_suffix(tar_input->member.path, MH_AGE_SUFFIX))
        self->manifest.encryption = g_strdup(MH_ENCRYPTION);
    while (tar_input->member.path != NULL && !is_at_chunk(tar_input) &&
           !g_str_has_prefix(tar_input->member.path, MH_CHUNKS_FILE)) {
        keep_file(self);
        if (!next_file(self, error))
            return FALSE;
    }

    g_autoptr(json_t) facts =
        mh_archive_read_objects(self, error) ? mh_note_facts(first, self->storage->keys, error) : NULL;
    if (facts == NULL)
        return FALSE;
    self->catalog->origin.witness = g_strdup(json_string_value(json_object_get(facts, "witness")));
    self->catalog->origin.blocks_ddl = json_is_true(json_object_get(facts, "blocks_ddl"));
    return TRUE;
}

MhArchive *
mh_archive_open_stream(MhStorage *memory, MhSource *in, GCancellable *cancellable, GError **error)
{
    g_autoptr(MhArchive) self = mh_archive_new(memory, cancellable);
    self->sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    self->tar_input = g_new0(MhTarInput, 1);
    self->tar_input->in = in;
    self->tar_input->chunks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return read_head(self, error) ? g_steal_pointer(&self) : NULL;
}

gboolean
mh_archive_is_arriving(const MhArchive *self)
{
    return self->tar_input != NULL && !self->tar_input->has_ended;
}

typedef struct {
    MhArchive *archive;
    MhConsumer *consumer; /* may be NULL */
    GHashTable *wanted;   /* the selected tables with rows, to whether they have ended */
} Flow;

/* NULL unless the consumer takes its rows. */
static MhObject *
find_wanted(const Flow *flow, json_t *database, json_t *name)
{
    g_autofree char *key = json_is_string(database) && json_is_string(name)
                               ? mh_object_key(MH_OBJECT_TABLE, json_string_value(database), json_string_value(name))
                               : NULL;
    MhObject *table = key != NULL ? g_hash_table_lookup(flow->archive->objects, key) : NULL;
    return flow->consumer != NULL && g_hash_table_contains(flow->wanted, table) ? table : NULL;
}

static gboolean
end_table(const Flow *flow, MhObject *table, GError **error)
{
    if (table == NULL || g_hash_table_lookup(flow->wanted, table) != NULL)
        return TRUE;
    g_hash_table_insert(flow->wanted, table, table);
    return flow->consumer->table_end(flow->consumer, table, error);
}

static gboolean
pass_chunk(const Flow *flow, json_t *descriptor, GError **error)
{
    MhArchive *self = flow->archive;
    MhTarInput *tar_input = self->tar_input;
    const char *path = tar_input->member.path;
    g_hash_table_insert(tar_input->chunks, g_strdup(path), json_dumps(descriptor, JSON_COMPACT | JSON_SORT_KEYS));
    MhObject *table = find_wanted(flow, json_object_get(descriptor, "database"), json_object_get(descriptor, "table"));
    if (table == NULL)
        return TRUE;
    g_autoptr(MhChunk) chunk = mh_chunk_from_json(descriptor, self->objects, error);
    if (chunk == NULL)
        return fail_in_stream(self, error);
    if (strcmp(chunk->file, path) != 0 || strcmp(chunk->sha256, g_hash_table_lookup(self->sums, path)) != 0 ||
        g_hash_table_lookup(flow->wanted, table) != NULL)
        return mh_fail(error, MH_ERROR_DAMAGED, "its header is wrong") || fail_in_stream(self, error);
    chunk->content = g_string_free_to_bytes(g_steal_pointer(&tar_input->content));
    return flow->consumer->chunk(flow->consumer, chunk, error);
}

static gboolean
use_file(const Flow *flow, GError **error)
{
    MhArchive *self = flow->archive;
    g_autoptr(json_t) facts = mh_note_facts(self->tar_input->note, self->storage->keys, error);
    if (facts == NULL)
        return fail_in_stream(self, error);
    json_t *ended = json_object_get(facts, "ended");
    for (gsize i = 0; i < json_array_size(ended); i++) {
        json_t *names = json_array_get(ended, i);
        if (!end_table(flow, find_wanted(flow, json_array_get(names, 0), json_array_get(names, 1)), error))
            return FALSE;
    }
    if (is_at_chunk(self->tar_input))
        return pass_chunk(flow, json_object_get(facts, "chunk"), error);
    keep_file(self);
    return TRUE;
}

/* A second dump behind the first must not pass unseen. */
static gboolean
check_nothing_follows(const MhArchive *self, GError **error)
{
    char block[MH_TAR_BLOCK];
    for (gssize length = 0;
         (length = self->tar_input->in->read(self->tar_input->in, block, sizeof block, error)) >= 0;) {
        if (length == 0)
            return TRUE;
        while (length > 0)
            if (block[--length] != '\0')
                return mh_fail(error, MH_ERROR_DAMAGED, "%s goes on after the dump's end", self->storage->location);
    }
    return fail_in_stream(self, error);
}

static gboolean
is_what_came(const MhArchive *self, const MhArchive *listed)
{
    GHashTableIter sums;
    gpointer path = NULL;
    gpointer sha256 = NULL;
    g_hash_table_iter_init(&sums, listed->sums);
    while (g_hash_table_iter_next(&sums, &path, &sha256))
        if (g_strcmp0(g_hash_table_lookup(self->sums, path), sha256) != 0)
            return FALSE;
    return g_hash_table_size(self->tar_input->chunks) == listed->manifest.chunks &&
           self->catalog->objects->len == listed->catalog->objects->len &&
           (self->catalog->accounts == NULL) == (listed->catalog->accounts == NULL);
}

/* Makes the archive that of a stored dump whose chunk files are gone. */
static gboolean
adopt_chunks(MhArchive *self, const MhArchive *listed)
{
    for (guint i = 0; i < self->catalog->objects->len; i++) {
        MhObject *table = self->catalog->objects->pdata[i];
        const MhObject *twin = listed->catalog->objects->pdata[i];
        const GPtrArray *chunks = mh_archive_chunks(listed, twin);
        if (table->kind != twin->kind)
            return FALSE;
        for (guint k = 0; chunks != NULL && k < chunks->len; k++) {
            const MhChunk *chunk = chunks->pdata[k];
            const char *came = g_hash_table_lookup(self->tar_input->chunks, chunk->file);
            if (!mh_chunk_is_described_by(chunk, came, listed->objects))
                return FALSE;
            g_ptr_array_add(g_hash_table_lookup(self->chunks, table), mh_chunk_new_from(chunk, table));
        }
        table->rows = table->has_rows ? twin->rows : 0;
        table->bytes = table->has_rows ? twin->bytes : 0;
    }
    return TRUE;
}

static gboolean
confirm(MhArchive *self, GError **error)
{
    g_autoptr(MhArchive) listed = mh_archive_open(self->storage, self->cancellable, error);
    if (listed == NULL)
        return FALSE;
    if (!is_what_came(self, listed) || !adopt_chunks(self, listed))
        return mh_fail(error, MH_ERROR_DAMAGED, "the files of %s are not those that its lists name",
                       self->storage->location);
    MhManifest provisional = self->manifest;
    self->manifest = listed->manifest;
    listed->manifest = provisional;
    self->tar_input->has_ended = TRUE;
    return TRUE;
}

gboolean
mh_archive_receive(MhArchive *self, MhConsumer *consumer, GError **error)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    const GPtrArray *objects = consumer != NULL ? self->selected->objects : NULL;
    for (guint i = 0; objects != NULL && i < objects->len; i++)
        if (((const MhObject *)objects->pdata[i])->has_rows)
            g_hash_table_insert(wanted, objects->pdata[i], NULL);
    const Flow flow = { self, consumer, wanted };
    if (consumer != NULL && !consumer->begin(consumer, self->selected, self->storage, error))
        return FALSE;
    while (self->tar_input->member.path != NULL)
        if (!use_file(&flow, error) || !next_file(self, error))
            return FALSE;
    if (!check_nothing_follows(self, error) || !confirm(self, error))
        return FALSE;
    for (guint i = 0; objects != NULL && i < objects->len; i++)
        if (g_hash_table_contains(wanted, objects->pdata[i]) && !end_table(&flow, objects->pdata[i], error))
            return FALSE;
    return consumer == NULL || consumer->end(consumer, error);
}
