#include "support.h"

#include "io/age/private.h"
#include "myhaul/base/bytes.h"
#include "myhaul/io/compress.h"

#include <ftw.h>
#include <glib/gstdio.h>

void
assert_failure(GError **error, MhErrorCode code, const char *pattern)
{
    if (*error == NULL)
        g_error("expected an error like '%s', but there was none", pattern);
    else if (!g_pattern_match_simple(pattern, (*error)->message))
        g_error("expected an error like '%s', but got '%s'", pattern, (*error)->message);
    g_assert_error(*error, MH_ERROR, (int)code);
    g_clear_error(error);
}

void
assert_same_bytes(const GString *found, const GString *expected)
{
    g_assert_cmpuint(found->len, ==, expected->len);
    g_assert_cmpint(memcmp(found->str, expected->str, expected->len), ==, 0);
}

GString *
random_bytes(GRand *random, gsize length)
{
    GString *bytes = g_string_set_size(g_string_new(NULL), length);
    for (gsize i = 0; i < length; i += sizeof(guint32)) {
        guint32 bits = g_rand_int(random);
        memcpy(bytes->str + i, &bits, MIN(sizeof bits, length - i));
    }
    return bytes;
}

MhObject *
table_new(const char *kinds)
{
    static const struct {
        const char *type;
        MhEncoding encoding;
        const char *charset;
    } columns[] = {
        { "decimal", MH_ENCODING_NUMBER, NULL },    { "float", MH_ENCODING_FLOAT, NULL },
        { "double", MH_ENCODING_DOUBLE, NULL },     { "enum", MH_ENCODING_ORDINAL, NULL },
        { "datetime", MH_ENCODING_TEMPORAL, NULL }, { "blob", MH_ENCODING_BINARY, NULL },
        { "uuid", MH_ENCODING_PARSED, NULL },       { "text", MH_ENCODING_TEXT, "utf8mb4" },
        { "text", MH_ENCODING_TEXT, "latin1" },     { "text", MH_ENCODING_TEXT, "ascii" },
        { "text", MH_ENCODING_TEXT, "sjis" },
    };
    static const char letters[] = COLUMN_KINDS;
    MhObject *table = mh_object_new(MH_OBJECT_TABLE, "db", "t");
    for (gsize i = 0; kinds[i] != '\0'; i++) {
        gsize kind = (gsize)(strchr(letters, kinds[i]) - letters);
        const char name[] = { (char)('a' + i % 26), '\0' };
        g_ptr_array_add(table->columns,
                        mh_column_new(name, columns[kind].type, columns[kind].encoding, columns[kind].charset));
    }
    return table;
}

MhObject *
defined_object_new(MhObjectKind kind, const char *name, const char *definition)
{
    MhObject *object = mh_object_new(kind, kind == MH_OBJECT_DATABASE ? name : "db", name);
    object->definition = g_string_new(definition);
    return object;
}

void
assert_same_row(const MhValue *found, const MhValue *expected, guint count)
{
    g_assert_true(found != NULL);
    for (guint i = 0; found != NULL && i < count; i++) {
        g_assert_cmpint(found[i].data == NULL, ==, expected[i].data == NULL);
        g_assert_cmpmem(found[i].data, found[i].length, expected[i].data, expected[i].length);
    }
}

typedef struct {
    MhSource source;
    MhSource *next;
    gsize step;
} Trickle;

static gssize
trickle_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    Trickle *self = (Trickle *)source;
    return self->next->read(self->next, buffer, MIN(size, self->step), error);
}

static void
trickle_free(MhSource *source)
{
    mh_source_free(((Trickle *)source)->next);
    g_free(source);
}

MhSource *
trickle_source_new(const void *data, gsize length, gsize step)
{
    Trickle *self = g_new(Trickle, 1);
    *self = (Trickle){ { trickle_read, trickle_free }, mh_memory_source_new(data, length), step };
    return &self->source;
}

GString *
compress_bytes(const GString *plain, MhCompression compression)
{
    GString *packed = g_string_new(NULL);
    g_autoptr(MhSink) sink = mh_compress_sink_new(mh_memory_sink_new(packed), compression);
    gsize third = plain->len / 3;
    g_assert_true(sink->write(sink, plain->str, third, NULL));
    g_assert_true(sink->write(sink, plain->str + third, plain->len - third, NULL));
    g_assert_true(sink->finish(sink, NULL));
    return packed;
}

typedef struct {
    MhStorage storage;
    GHashTable *files;
} MemoryStorage;

GHashTable *
memory_storage_files(MhStorage *storage)
{
    return ((MemoryStorage *)storage)->files;
}

static MhSink *
memory_create(MhStorage *storage, const char *path, G_GNUC_UNUSED GError **error)
{
    GString *content = g_string_new(NULL);
    g_assert_true(mh_storage_path_is_safe(path));
    g_assert_true(g_hash_table_insert(memory_storage_files(storage), g_strdup(path), content));
    return mh_memory_sink_new(content);
}

static MhSource *
memory_open(MhStorage *storage, const char *path, GError **error)
{
    /* A driver would refuse it too, but no reader should rely on that. */
    g_assert_true(mh_storage_path_is_safe(path));
    const GString *content = g_hash_table_lookup(memory_storage_files(storage), path);
    if (content != NULL)
        return mh_memory_source_new(content->str, content->len);
    mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
    return NULL;
}

static GPtrArray *
memory_list(MhStorage *storage, G_GNUC_UNUSED GError **error)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter files;
    g_hash_table_iter_init(&files, memory_storage_files(storage));
    for (gpointer path = NULL; g_hash_table_iter_next(&files, &path, NULL);)
        g_ptr_array_add(paths, g_strdup(path));
    return paths;
}

static gboolean
memory_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    g_autoptr(MhSink) sink = memory_create(storage, path, error);
    return sink->write(sink, content->str, content->len, error);
}

static void
memory_free(MhStorage *storage)
{
    g_hash_table_unref(memory_storage_files(storage));
    g_free(storage);
}

/* What `tag`, the text between angle brackets, stands for, or NULL. */
static char *
resolve_tag(GHashTable *files, const char *tag)
{
    const char *space = strchr(tag, ' ');
    const GString *file = space != NULL ? g_hash_table_lookup(files, space + 1) : NULL;
    if (file == NULL)
        return NULL;
    return g_str_has_prefix(tag, "size ")
               ? g_strdup_printf("%zu", file->len)
               : g_compute_checksum_for_string(G_CHECKSUM_SHA256, file->str, (gssize)file->len);
}

static void
append_expanded(GString *out, GHashTable *files, const char *text, const char *end)
{
    while (text < end) {
        const char *open = memchr(text, '<', (gsize)(end - text));
        const char *close = open != NULL ? memchr(open, '>', (gsize)(end - open)) : NULL;
        g_autofree char *tag = close != NULL ? g_strndup(open + 1, (gsize)(close - open - 1)) : NULL;
        g_autofree char *meaning = tag != NULL ? resolve_tag(files, tag) : NULL;
        const char *next = close != NULL ? close + 1 : end;
        g_string_append_len(out, text, (meaning != NULL ? open : next) - text);
        g_string_append(out, meaning != NULL ? meaning : "");
        text = next;
    }
}

MhStorage *
memory_storage_new(const char *text, gsize length)
{
    MemoryStorage *self = g_new(MemoryStorage, 1);
    *self = (MemoryStorage){ { .location = "memory",
                               .create = memory_create,
                               .open = memory_open,
                               .list = memory_list,
                               .commit = memory_commit,
                               .free = memory_free },
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mh_string_free) };
    GString *file = NULL;
    for (const char *end = text + length; text < end;) {
        const char *line_end = memchr(text, '\n', (gsize)(end - text));
        const char *next = line_end != NULL ? line_end + 1 : end;
        if (line_end != NULL && line_end - text > 3 && memcmp(text, "== ", 3) == 0) {
            file = g_string_new(NULL);
            g_hash_table_insert(self->files, g_strndup(text + 3, (gsize)(line_end - text - 3)), file);
        } else if (file != NULL) {
            append_expanded(file, self->files, text, next);
        }
        text = next;
    }
    return &self->storage;
}

MhKeys *
test_keys_new(void)
{
    MhKeys *keys = g_atomic_rc_box_new0(MhKeys);
    keys->count = 1;
    memset(&keys->pairs[0].secret, 'k', sizeof keys->pairs[0].secret);
    g_assert_true(mh_age_public_key(&keys->pairs[0].secret, &keys->pairs[0].public));
    return keys;
}

GString *
encrypt_bytes(const GString *plain)
{
    g_autoptr(MhKeys) keys = test_keys_new();
    GString *sealed = g_string_new(NULL);
    g_autoptr(MhSink) sink = mh_encrypt_sink_new(mh_memory_sink_new(sealed), keys);
    g_assert_true(sink->write(sink, plain->str, plain->len, NULL) && sink->finish(sink, NULL));
    return sealed;
}

MhStorage *
storage_for_writing(const char *location, GError **error)
{
    g_autoptr(MhStore) store = mh_store_new(location, NULL, error);
    return store != NULL ? mh_store_create(store, NULL, error) : NULL;
}

MhStorage *
storage_for_reading(const char *location, GError **error)
{
    g_autoptr(MhStore) store = mh_store_new(location, NULL, error);
    return store != NULL ? mh_store_open(store, NULL, error) : NULL;
}

struct Sandbox {
    char *path;
    char *previous;
};

Sandbox *
sandbox_enter(void)
{
    Sandbox *self = g_new(Sandbox, 1);
    *self = (Sandbox){ g_dir_make_tmp("myhaul-test-XXXXXX", NULL), g_get_current_dir() };
    g_assert_cmpint(g_chdir(self->path), ==, 0);
    return self;
}

static int
remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
             G_GNUC_UNUSED struct FTW *walk)
{
    return g_remove(path);
}

void
sandbox_leave(Sandbox *self)
{
    g_assert_cmpint(g_chdir(self->previous), ==, 0);
    g_assert_cmpint(nftw(self->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), ==, 0);
    g_free(self->path);
    g_free(self->previous);
    g_free(self);
}

void
put_file(const char *path, const void *content, gssize length)
{
    g_assert_true(g_file_set_contents_full(path, content, length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

MhRowWriter *
row_writer_new(const MhObject *table, MhFormat format, GString *text)
{
    return mh_row_format(format)->new_writer(table, mh_row_format(format)->dialect, mh_memory_sink_new(text));
}
