#include "paths.h"

#include "myhaul/io/compress.h"

#define LONGEST_PART 100

static char *
readable_part(const char *name)
{
    GString *part = g_string_new(NULL);
    for (const char *c = name; *c != '\0' && part->len < LONGEST_PART; c = g_utf8_next_char(c)) {
        /* Letters of any script, except those that a file system may store decomposed, under another name. */
        gunichar letter = g_utf8_get_char(c);
        gboolean is_stable = g_unichar_isalnum(letter) && g_unichar_fully_decompose(letter, FALSE, NULL, 0) == 1;
        g_string_append_unichar(part, is_stable || (letter == '-' && c != name) ? letter : '_');
    }
    return g_string_free(part, FALSE);
}

/* No readable part holds '~', so a numbered one cannot clash with a plain one. */
static char *
claim_path(GHashTable *uses, int family, const char *parent, const char *name)
{
    g_autofree char *part = readable_part(name);
    g_autofree char *path = parent != NULL ? g_strconcat(parent, "/", part, NULL) : g_strdup(part);
    g_autofree char *folded = g_utf8_casefold(path, -1);
    char *key = g_strdup_printf("%d:%s", family, folded);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, key)) + 1;
    g_hash_table_insert(uses, key, GUINT_TO_POINTER(count));
    return count == 1 ? g_steal_pointer(&path) : g_strdup_printf("%s~%u", path, count);
}

void
mh_native_name_objects(MhCatalog *catalog)
{
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < catalog->objects->len; i++) {
        MhObject *object = catalog->objects->pdata[i];
        char *folder = g_hash_table_lookup(folders, object->database);
        if (folder == NULL) {
            folder = claim_path(uses, MH_OBJECT_DATABASE, NULL, object->database);
            g_hash_table_insert(folders, object->database, folder);
        }
        g_free(object->path);
        object->path = object->kind == MH_OBJECT_DATABASE ? g_strdup(folder)
                                                          : claim_path(uses, (int)object->kind, folder, object->name);
    }
}

char *
mh_native_definition_file(const MhObject *object, const char *suffix)
{
    if (object->kind == MH_OBJECT_DATABASE)
        return g_strdup_printf("schema/%s/database.sql%s", object->path, suffix);
    return g_strdelimit(g_strdup_printf("schema/%s.%s.sql%s", object->path, mh_object_kind_names[object->kind], suffix),
                        " ", '-');
}

static gboolean
cut_suffix(char *name, const char *suffix)
{
    gboolean has_it = g_str_has_suffix(name, suffix);
    if (has_it)
        name[strlen(name) - strlen(suffix)] = '\0';
    return has_it;
}

static gboolean
is_definition_name(char *name)
{
    if (!cut_suffix(name, ".sql"))
        return FALSE;
    char *kind = strchr(name, '.');
    return kind == NULL ? strcmp(name, "database") == 0
                        : g_strv_contains(mh_object_kind_names, g_strdelimit(kind + 1, "-", ' '));
}

static gboolean
is_chunk_name(char *name)
{
    for (MhCompression compression = 0; compression < MH_COMPRESSIONS; compression++)
        if (cut_suffix(name, mh_compression_suffix(compression)))
            break;
    gsize digits = strspn(name, G_CSET_DIGITS);
    return digits >= strlen("000001") && name[digits] == '.' && g_strv_contains(mh_format_names, name + digits + 1);
}

gboolean
mh_path_is_of_dump(const char *path)
{
    static const char *const lists[] = { MH_CATALOG_FILE, MH_CHUNKS_FILE, MH_ACCOUNTS_FILE, NULL };
    static const char *const unencrypted[] = { MH_SUMS_FILE, MH_MANIFEST_FILE, (MH_MANIFEST_FILE MH_PARTIAL_SUFFIX),
                                               NULL };
    if (!mh_storage_path_is_safe(path))
        return FALSE;
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    guint depth = g_strv_length(parts);
    char *name = parts[depth - 1];
    cut_suffix(name, MH_AGE_SUFFIX);
    return (depth == 1 && (g_strv_contains(unencrypted, path) || g_strv_contains(lists, name))) ||
           (depth == 3 && strcmp(parts[0], "schema") == 0 && is_definition_name(name)) ||
           (depth == 4 && strcmp(parts[0], "data") == 0 && is_chunk_name(name));
}
