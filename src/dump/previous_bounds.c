#include "previous_bounds.h"

/* Chunks that overflow leave scraps, night after night. Neighbours are joined while they make up less than both of
 * these parts, which is too little to touch the chunks of a first dump. */
#define SCRAPS_PER_CHUNK 8
#define SCRAPS_PER_TABLE 64

static gboolean
has_same_key(const MhObject *table, const MhObject *earlier)
{
    for (guint i = 0; i < table->key->len && i < earlier->key->len; i++) {
        const MhColumn *now = table->key->pdata[i];
        const MhColumn *then = earlier->key->pdata[i];
        if (strcmp(now->name, then->name) != 0 || now->encoding != then->encoding ||
            g_strcmp0(now->charset, then->charset) != 0 || now->descending != then->descending)
            return FALSE;
    }
    return table->key->len > 0 && table->key->len == earlier->key->len;
}

GArray *
mh_previous_bounds_find(GHashTable *previous_chunks, const MhObject *table, guint64 chunk_size)
{
    GArray *stretches = g_array_new(FALSE, FALSE, sizeof(MhStretch));
    g_autofree char *key = mh_object_key(table->kind, table->database, table->name);
    const GPtrArray *chunks = previous_chunks != NULL ? g_hash_table_lookup(previous_chunks, key) : NULL;
    const MhObject *earlier = chunks != NULL && chunks->len > 0 ? ((const MhChunk *)chunks->pdata[0])->table : NULL;
    if (earlier == NULL || !has_same_key(table, earlier))
        return stretches;

    guint64 largest_scrap = MIN(chunk_size / SCRAPS_PER_CHUNK, earlier->bytes / SCRAPS_PER_TABLE);
    for (guint i = 0; i < chunks->len; i++) {
        const MhChunk *chunk = chunks->pdata[i];
        const MhStretch next = { chunk->lower, chunk->checksum.rows, chunk->bytes };
        MhStretch *last = i > 0 ? &g_array_index(stretches, MhStretch, stretches->len - 1) : NULL;
        if (last != NULL && (next.lower == NULL || last->bytes + next.bytes <= largest_scrap))
            *last = mh_stretches_add_up((const MhStretch[]){ *last, next }, 2);
        else
            g_array_append_val(stretches, next);
    }
    return stretches;
}

MhStretch
mh_stretches_add_up(const MhStretch *stretches, guint count)
{
    MhStretch sum = { .lower = count > 0 ? stretches[0].lower : NULL };
    for (guint i = 0; i < count; i++) {
        sum.rows += stretches[i].rows;
        sum.bytes += stretches[i].bytes;
    }
    return sum;
}
