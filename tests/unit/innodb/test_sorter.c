#include <fcntl.h>
#include <unistd.h>

#include "innodb/sorter.h"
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
check_sort(guint batches, gint32 most_entries, guint parts)
{
    int directory = open(g_get_tmp_dir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(MhSpill) spill = mh_spill_new(directory, NULL);
    g_autoptr(MhSorter) sorter = mh_sorter_new(spill, NULL);
    g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < batches; i++) {
        g_auto(MhEntryBatch) batch = { 0 };
        gsize count = (gsize)g_test_rand_int_range(0, most_entries);
        for (gsize k = 0; k < count; k++) {
            char *key = random_key();
            guint length = (guint)strlen(key);
            g_autofree char *record = g_strconcat("x", key, NULL);
            MhIndexEntry entry = { { (const guint8 *)record, 1, length + 1 }, (const guint8 *)key, length, 0 };
            if (k % 2 == 0)
                entry.record = (MhRecord){ entry.key, 0, length };
            mh_entry_batch_add(&batch, &entry);
            g_ptr_array_add(expected, key);
        }
        g_assert_true(mh_sorter_add(sorter, &batch, NULL));
    }
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_assert_true(mh_sorter_cut(sorter, parts, NULL));
    g_assert_cmpuint(mh_sorter_part_count(sorter), <=, parts);
    g_assert_cmpuint(mh_sorter_part_count(sorter), >=, batches > 0 ? MIN(parts, 2) : 0);
    for (guint part = 0; part < mh_sorter_part_count(sorter); part++) {
        guint before = found->len;
        g_assert_true(mh_sorter_drain(sorter, part, collect, found, NULL));
        g_assert_cmpuint(found->len, >, before);
    }
    g_ptr_array_sort(expected, mh_compare_strings);
    g_assert_cmpuint(found->len, ==, expected->len);
    for (guint i = 0; i < found->len; i++)
        g_assert_cmpstr(found->pdata[i], ==, expected->pdata[i]);
    close(directory);
}

static void
test_runs_longer_than_a_block(void)
{
    check_sort(5, 10000, 1);
}

static void
test_parts_hold_all_entries_in_order(void)
{
    check_sort(9, 6000, 2);
    check_sort(9, 6000, 64);
}

static void
test_more_runs_than_one_merge_takes(void)
{
    check_sort(0, 1, 4);
    check_sort(1500, 20, 1);
}

/* Only a large file gives room back piece by piece. This one is nearly all a hole. */
static void
test_released_room_spares_its_neighbours(void)
{
    int directory = open(g_get_tmp_dir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(MhSpill) spill = mh_spill_new(directory, NULL);
    MhStretch before = mh_stretch_reserve(spill, 3);
    MhStretch large = mh_stretch_reserve(spill, (guint64)3 << 29);
    MhStretch after = mh_stretch_reserve(spill, 3);
    g_assert_true(mh_stretch_write(&before, 0, "abc", 3, NULL));
    g_assert_true(mh_stretch_write(&after, 0, "def", 3, NULL));
    mh_stretch_release(&large, spill);
    char found[7] = "";
    g_assert_true(mh_stretch_read(&before, 0, found, 3, NULL));
    mh_stretch_release(&before, spill);
    g_assert_true(mh_stretch_read(&after, 0, found + 3, 3, NULL));
    g_assert_cmpstr(found, ==, "abcdef");
    mh_stretch_release(&after, spill);
    g_assert_cmpint(lseek(after.fd, 0, SEEK_END), ==, 0);
    close(directory);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sorter/runs-longer-than-a-block", test_runs_longer_than_a_block);
    g_test_add_func("/sorter/more-runs-than-one-merge-takes", test_more_runs_than_one_merge_takes);
    g_test_add_func("/sorter/parts-hold-all-entries-in-order", test_parts_hold_all_entries_in_order);
    g_test_add_func("/sorter/released-room-spares-its-neighbours", test_released_room_spares_its_neighbours);
    return g_test_run();
}
