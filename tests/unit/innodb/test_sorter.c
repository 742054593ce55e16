#include <fcntl.h>
#include <unistd.h>

#include "innodb/sorter.h"
#include "myhaul/io/scratch.h"
#include "support.h"

static gboolean
collect(gpointer keys, const MhIndexEntry *entry, G_GNUC_UNUSED GError **error)
{
    g_assert_cmpuint(entry->record.size, ==, entry->key_length + entry->record.extra);
    g_assert_cmpmem(entry->record.start + entry->record.extra, entry->key_length, entry->key, entry->key_length);
    g_ptr_array_add(keys, g_strndup((const char *)entry->key, entry->key_length));
    return TRUE;
}

/* Few letters and long common beginnings make ties at every depth. */
static char *
random_key(void)
{
    GString *key = g_string_new(NULL);
    for (gint32 left = g_test_rand_int_range(0, 200) == 0 ? 7000 : 9 * g_test_rand_int_range(0, 3); left > 0; left--)
        g_string_append_c(key, 'm');
    for (gint32 left = g_test_rand_int_range(0, 12); left > 0; left--)
        g_string_append_c(key, "am\xff"[g_test_rand_int_range(0, 3)]);
    return g_string_free(g_string_append_c(key, '.'), FALSE);
}

static void
check_sort(guint batches, gint32 most_entries)
{
    int directory = open(g_get_tmp_dir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    MhSpill spill = { .fd = mh_scratch_open(directory, NULL) };
    g_autoptr(MhSorter) sorter = mh_sorter_new(&spill);
    g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < batches; i++) {
        g_autoptr(GString) batch = g_string_new(NULL);
        gsize count = (gsize)g_test_rand_int_range(0, most_entries);
        for (gsize k = 0; k < count; k++) {
            char *key = random_key();
            guint length = (guint)strlen(key);
            g_autofree char *record = g_strconcat("x", key, NULL);
            MhIndexEntry entry = { { (const guint8 *)record, 1, length + 1 }, (const guint8 *)key, length, 0 };
            if (k % 2 == 0)
                entry.record = (MhRecord){ entry.key, 0, length };
            mh_entry_pack(&entry, batch);
            g_ptr_array_add(expected, key);
        }
        g_assert_true(mh_sorter_add(sorter, batch, count, NULL));
    }
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_assert_true(mh_sorter_drain(sorter, collect, found, NULL, NULL));
    g_ptr_array_sort(expected, mh_compare_strings);
    g_assert_cmpuint(found->len, ==, expected->len);
    for (guint i = 0; i < found->len; i++)
        g_assert_cmpstr(found->pdata[i], ==, expected->pdata[i]);
    close(spill.fd);
    close(directory);
}

static void
test_runs_longer_than_a_block(void)
{
    check_sort(5, 10000);
}

static void
test_more_runs_than_one_merge_takes(void)
{
    check_sort(0, 1);
    check_sort(500, 40);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sorter/runs-longer-than-a-block", test_runs_longer_than_a_block);
    g_test_add_func("/sorter/more-runs-than-one-merge-takes", test_more_runs_than_one_merge_takes);
    return g_test_run();
}
