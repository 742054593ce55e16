#include "paths.h"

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
    MH_FOREACH (MhObject, object, catalog->objects) {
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

gboolean
mh_path_is_of_dump(const char *path)
{
    g_autofree char *kinds = g_strdelimit(g_strjoinv("|", (GStrv)mh_object_kind_names), " ", '-');
    g_autofree char *formats = g_strjoinv("|", (GStrv)mh_format_names);
    g_autofree char *pattern = g_strdup_printf("^(SHA256SUMS|manifest\\.json(\\.partial)?)$"
                                               "|^(catalog|chunks|accounts)\\.jsonl(\\.age)?$"
                                               "|^schema/[^/]+/(database|[^/.]*\\.(%s))\\.sql(\\.age)?$"
                                               "|^data/[^/]+/[^/]+/[0-9]{6,}\\.(%s)(\\.zst|\\.gz)?(\\.age)?$",
                                               kinds, formats);
    return mh_storage_path_is_safe(path) &&
           g_regex_match_simple(pattern, path, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}
