#include "left_out.h"

#define MOST_NAMES 1000

typedef struct {
    MhObject *database;
    guint kept;
    GPtrArray *lost; /* names */
} Count;

static void
count_free(gpointer data)
{
    g_ptr_array_unref(((Count *)data)->lost);
    g_free(data);
}

static void
note(G_GNUC_UNUSED gpointer name, gpointer value, G_GNUC_UNUSED gpointer data)
{
    const Count *count = value;
    MhObject *database = count->database;
    if (count->lost->len == 0 || (database->is_partial && database->left_out == NULL))
        return;
    g_auto(GStrv) earlier = g_steal_pointer(&database->left_out);
    for (char **lost = earlier; lost != NULL && *lost != NULL; lost++)
        g_ptr_array_add(count->lost, *lost);
    database->is_partial = TRUE;
    if (count->lost->len <= MIN(count->kept, MOST_NAMES)) {
        g_ptr_array_add(count->lost, NULL);
        database->left_out = g_strdupv((char **)count->lost->pdata);
    }
}

gboolean
mh_note_left_out(const GPtrArray *all, const GPtrArray *kept, gboolean with_views)
{
    g_autoptr(GHashTable) is_kept = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, count_free);
    MH_FOREACH (MhObject, object, kept) {
        g_hash_table_add(is_kept, object);
        if (object->kind == MH_OBJECT_DATABASE)
            g_hash_table_insert(counts, object->name,
                                g_memdup2(&(Count){ .database = object, .lost = g_ptr_array_new() }, sizeof(Count)));
    }

    gboolean has_lost_database = FALSE;
    MH_FOREACH (MhObject, object, all) {
        Count *count = g_hash_table_lookup(counts, object->database);
        has_lost_database |= count == NULL;
        if (count == NULL || !mh_object_is_like_table(object) || (object->kind != MH_OBJECT_TABLE && !with_views))
            continue;
        if (g_hash_table_contains(is_kept, object))
            count->kept++;
        else
            g_ptr_array_add(count->lost, object->name);
    }
    g_hash_table_foreach(counts, note, NULL);
    return has_lost_database;
}
