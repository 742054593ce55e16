#include <glib/gstdio.h>
#include <unistd.h>

#include "support.h"

static void
store(MhStorage *storage, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(MhSink) sink = storage->create(storage, path, &error);
    g_assert_no_error(error);
    g_assert_true(sink->write(sink, path, strlen(path), NULL) && sink->finish(sink, NULL));
}

static int
compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void
assert_files(MhStorage *storage, const char *expected)
{
    g_autoptr(GPtrArray) paths = storage->list(storage, NULL);
    g_ptr_array_sort(paths, compare_paths);
    g_ptr_array_add(paths, NULL);
    g_autofree char *found = g_strjoinv(" ", (char **)paths->pdata);
    g_assert_cmpstr(found, ==, expected);
}

static void
assert_mode(const char *path, guint expected)
{
    GStatBuf status;
    g_assert_cmpint(g_stat(path, &status), ==, 0);
    g_assert_cmpuint(status.st_mode & 0777, ==, expected);
}

static void
test_commit_keeps_files(void)
{
    IN_SANDBOX;
    mode_t mask = umask(0);
    MhStorage *writer = storage_for_writing("new/dump", NULL);
    g_autoptr(GString) content = g_string_new("done");
    store(writer, "data/a/1");
    store(writer, "data/b/1");
    g_assert_true(writer->commit(writer, "last", content, NULL));
    mh_storage_free(writer);
    umask(mask);

    g_autoptr(MhStorage) reader = storage_for_reading("new/dump", NULL);
    assert_files(reader, "data/a/1 data/b/1 last");
    g_autoptr(MhSource) source = reader->open(reader, "data/b/1", NULL);
    g_assert_true(mh_source_drain(source, content, 100, NULL, NULL));
    g_assert_cmpstr(content->str, ==, "donedata/b/1");
    assert_mode("new/dump", 0700);
    assert_mode("new/dump/data/a", 0700);
    assert_mode("new/dump/data/a/1", 0600);
    assert_mode("new/dump/last", 0600);
}

static void
test_abandoned_dump_vanishes(void)
{
    IN_SANDBOX;
    MhStorage *storage = storage_for_writing("dump", NULL);
    store(storage, "data/a/1");
    mh_sink_free(storage->create(storage, "data/b/unfinished", NULL));
    mh_storage_free(storage);
    g_assert_false(g_file_test("dump", G_FILE_TEST_EXISTS));
}

static void
test_clean_up_spares_the_rest(void)
{
    IN_SANDBOX;
    g_assert_cmpint(g_mkdir("dump", 0700), ==, 0);
    mh_storage_free(storage_for_writing("dump", NULL));
    g_assert_true(g_file_test("dump", G_FILE_TEST_IS_DIR));

    MhStorage *writer = storage_for_writing("dump", NULL);
    store(writer, "data/ours");
    put_file("dump/data/theirs", "kept", -1);
    g_autoptr(GError) error = NULL;
    g_assert_null(writer->create(writer, "data/theirs", &error));
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS);
    mh_storage_free(writer);

    g_autoptr(MhStorage) reader = storage_for_reading("dump", NULL);
    assert_files(reader, "data/theirs");
}

static void
test_wrong_locations(void)
{
    IN_SANDBOX;
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(g_mkdir_with_parents("disk/lost+found", 0700), ==, 0);
    g_autoptr(MhStorage) new_disk = storage_for_writing("disk", NULL);
    g_assert_nonnull(new_disk);

    put_file("disk/.hidden", "", 0);
    g_assert_null(storage_for_writing("disk", &error));
    assert_failure(&error, MH_ERROR_USAGE, "disk is not empty (it holds .hidden)*");
    g_assert_null(storage_for_writing("disk/.hidden", &error));
    assert_failure(&error, MH_ERROR_USAGE, "*disk/.hidden*");
    g_assert_null(storage_for_writing("other://place", &error));
    assert_failure(&error, MH_ERROR_USAGE, "*not supported*");
    g_assert_null(storage_for_reading("absent", &error));
    assert_failure(&error, MH_ERROR_USAGE, "*absent*");
}

static void
test_paths_stay_inside(void)
{
    IN_SANDBOX;
    put_file("outside", "", 0);
    g_autoptr(MhStorage) storage = storage_for_writing("dump", NULL);
    store(storage, "a/..b größe");
    g_autofree char *absolute = g_canonicalize_filename("outside", NULL);
    g_autofree char *too_long = g_strnfill(1025, 'x');
    const char *const paths[] = {
        "",    ".",    "../outside", "a/../../outside", absolute, "a//b",   "a/",
        "./a", "a\\b", "a\nb",       "a\xc2\x9b",       "\xff",   too_long, "1/2/3/4/5/6/7/8/9"
    };
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(storage->open(storage, paths[i], &error));
        assert_failure(&error, MH_ERROR_DAMAGED, "*unsafe*");
        g_assert_null(storage->create(storage, paths[i], &error));
        assert_failure(&error, MH_ERROR_FAILED, "*unsafe*");
    }
}

static void
test_only_regular_files_open(void)
{
    IN_SANDBOX;
    put_file("outside", "", 0);
    g_assert_cmpint(g_mkdir_with_parents("dump/folder", 0700), ==, 0);
    g_assert_cmpint(symlink("../outside", "dump/link"), ==, 0);
    g_assert_cmpint(symlink("..", "dump/up"), ==, 0);
    g_assert_cmpint(mkfifo("dump/fifo", 0600), ==, 0);
    g_autoptr(MhStorage) storage = storage_for_reading("dump", NULL);
    g_autoptr(GError) error = NULL;

    static const char *const paths[] = { "link", "up/outside", "fifo", "fifo/x", "folder" };
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_assert_null(storage->open(storage, paths[i], &error));
        assert_failure(&error, MH_ERROR_DAMAGED, "*not a regular file*");
    }
    g_assert_null(storage->open(storage, "folder/absent", &error));
    assert_failure(&error, MH_ERROR_DAMAGED, "*missing*");
    assert_files(storage, "fifo link up");
}

/* prune goes on without its state file for this one kind of error. */
static void
test_full_quota_is_a_full_disk(void)
{
    g_autoptr(GError) error = NULL;
    mh_fail_errno(&error, EDQUOT, "cannot write");
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_NO_SPACE);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/storage/committed-files-stay-and-are-private", test_commit_keeps_files);
    g_test_add_func("/storage/without-a-commit-nothing-stays", test_abandoned_dump_vanishes);
    g_test_add_func("/storage/what-others-made-is-left-alone", test_clean_up_spares_the_rest);
    g_test_add_func("/storage/a-wrong-location-is-a-usage-error", test_wrong_locations);
    g_test_add_func("/storage/paths-cannot-leave-the-directory", test_paths_stay_inside);
    g_test_add_func("/storage/links-and-fifos-are-not-followed", test_only_regular_files_open);
    g_test_add_func("/storage/full-quota-is-a-full-disk", test_full_quota_is_a_full_disk);
    return g_test_run();
}
