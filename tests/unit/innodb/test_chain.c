/* An index of three numbers, in a tablespace that has only what the builder reads of a real one. */
#include <fcntl.h>
#include <unistd.h>

#include "innodb/chain.h"
#include "myhaul/io/scratch.h"
#include "support.h"

#define INODE_PAGE 2
#define ROOT_PAGE 3
#define RECORD_SIZE 12
#define INFIMUM 99
#define SUPREMUM 112
#define PAGE_LEVEL 64
/* Of records. */
#define FULL_PAGE 900

typedef struct {
    int fd;
    MhIndex index;
    MhSpace *space;
    MhSpill *spill;
    MhTreeRoot root;
    GPtrArray *chains;
} Fixture;

static GBytes *
make_empty_tablespace(void)
{
    gsize size = (gsize)(ROOT_PAGE + 1) * PAGE_BYTES;
    guint8 *header = g_malloc0(size);
    guint8 *inodes = header + (gsize)INODE_PAGE * PAGE_BYTES;
    guint8 *root = header + (gsize)ROOT_PAGE * PAGE_BYTES;
    mh_put(header + 54, 4, 0x15);   /* MariaDB's flags */
    mh_put(header + 170, 4, 2);     /* the first extent holds fragment pages */
    memset(header + 175, 0xff, 15); /* and all but four are free */
    mh_page_stamp(&(MhPageFile){ .has_full_checksum = TRUE }, header, 0);
    memset(inodes, 0xff, PAGE_BYTES);
    mh_put(inodes + FIL_PAGE_TYPE, 2, FIL_PAGE_INODE);
    mh_put(root + FIL_PAGE_TYPE, 2, FIL_PAGE_INDEX);
    mh_put(root + 40, 2, SUPREMUM + 8);
    for (gsize segment = 0; segment < 2; segment++)
        mh_put(root + 78 + segment * FSEG_HEADER_SIZE, 6, INODE_PAGE << 16 | (50 + segment * 192));
    return g_bytes_new_take(header, size);
}

static void
set_up(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    int directory = open(g_get_tmp_dir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GBytes) empty = make_empty_tablespace();
    self->fd = mh_scratch_open(directory, NULL);
    self->index = (MhIndex){ .name = "k", .root = ROOT_PAGE };
    self->space = mh_space_new(empty, self->fd, NULL);
    self->spill = mh_spill_new(directory, NULL);
    self->chains = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chain_free);
    g_assert_true(mh_tree_root_init(&self->root, &self->index, self->space, NULL));
    close(directory);
}

static void
tear_down(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    g_ptr_array_unref(self->chains);
    mh_spill_free(self->spill);
    mh_space_free(self->space);
    close(self->fd);
}

static MhChain *
begin_chain(Fixture *self, MhChainKind kind)
{
    MhChain *chain = mh_chain_new(&self->root, self->spill, kind);
    g_ptr_array_add(self->chains, chain);
    return chain;
}

/* The key is unique in `value`, unless that stands for a NULL. */
static gboolean
add(MhChain *chain, guint value, guint id, gboolean is_null, GError **error)
{
    guint8 bytes[RECORD_SIZE];
    mh_put(bytes, 4, value);
    mh_put(bytes + 4, 8, id);
    return mh_chain_add(chain, &(MhIndexEntry){ { bytes, 0, sizeof bytes }, bytes, sizeof bytes, is_null ? 0 : 4 },
                        error);
}

/* Their ids follow `first_id`. */
static const MhChain *
add_chain(Fixture *self, MhChainKind kind, guint first_value, guint first_id, guint count, gboolean is_null)
{
    MhChain *chain = begin_chain(self, kind);
    for (guint i = 0; i < count; i++)
        g_assert_true(add(chain, is_null ? first_value : first_value + i, first_id + i, is_null, NULL));
    g_assert_true(mh_chain_finish(chain, NULL));
    return chain;
}

typedef struct {
    const Fixture *fixture;
    guint64 next_id;
    guint64 last_pages[4]; /* of each level */
    guint64 next_pages[4];
} Walk;

/* Goes down from `number`, and checks the links between siblings, the node pointers and the ids on the way.
 * NOLINTBEGIN(misc-no-recursion): once for each level */
static void
walk(Walk *self, guint64 number)
{
    guint8 page[PAGE_BYTES];
    if (number == ROOT_PAGE)
        memcpy(page, self->fixture->root.page, sizeof page);
    else
        g_assert_true(mh_scratch_read(self->fixture->fd, number * PAGE_BYTES, page, sizeof page, NULL));
    guint64 level = mh_get(page + PAGE_LEVEL, 2);
    g_assert_cmpuint(mh_get(page + FIL_PAGE_PREV, 4), ==,
                     self->last_pages[level] > 0 ? self->last_pages[level] : FIL_NULL);
    g_assert_true(self->last_pages[level] == 0 || self->next_pages[level] == number);
    self->last_pages[level] = number;
    self->next_pages[level] = mh_get(page + FIL_PAGE_NEXT, 4);
    for (guint16 at = (guint16)(INFIMUM + mh_get(page + INFIMUM - 2, 2)); at != SUPREMUM;
         at = (guint16)(at + mh_get(page + at - 2, 2))) {
        g_assert_cmpuint(mh_get(page + at + 4, 8), ==, self->next_id);
        if (level > 0)
            walk(self, mh_get(page + at + RECORD_SIZE, 4));
        else
            self->next_id++;
    }
}
/* NOLINTEND(misc-no-recursion) */

static void
assert_tree_holds(const Fixture *self, guint count)
{
    g_assert_true(mh_chains_stitch(self->chains, NULL, NULL));
    Walk found = { .fixture = self };
    walk(&found, ROOT_PAGE);
    g_assert_cmpuint(found.next_id, ==, count);
    g_assert_cmpuint(found.next_pages[0], ==, FIL_NULL);
}

/* So many leaves need two levels above them. */
static void
test_chains_become_one_tree(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    guint count = 0;
    for (guint i = 0; i < 800; i++) {
        guint length = i % 100 == 7 ? 10 * FULL_PAGE : i % 50 == 0 ? FULL_PAGE + i / 50 : 1;
        add_chain(self, i % 100 == 7 ? CHAIN_RUN : CHAIN_LEAVES, count, count, length, FALSE);
        count += length;
    }
    assert_tree_holds(self, count);
    g_assert_cmpuint(mh_get(self->root.page + PAGE_LEVEL, 2), ==, 2);
}

static void
test_a_single_leaf_is_the_root(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    add_chain(self, CHAIN_WHOLE, 0, 0, 3, FALSE);
    assert_tree_holds(self, 3);
    g_assert_cmpuint(mh_get(self->root.page + PAGE_LEVEL, 2), ==, 0);
}

static void
test_nulls_may_span_a_seam(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    add_chain(self, CHAIN_LEAVES, 0, 0, 10, TRUE);
    add_chain(self, CHAIN_LEAVES, 0, 10, 10, TRUE);
    add_chain(self, CHAIN_LEAVES, 1, 20, 10, FALSE);
    assert_tree_holds(self, 30);
}

static void
test_a_duplicate_across_a_seam_fails(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GError) error = NULL;
    add_chain(self, CHAIN_LEAVES, 0, 0, 10, FALSE);
    add_chain(self, CHAIN_LEAVES, 10, 10, 10, FALSE);
    add_chain(self, CHAIN_LEAVES, 19, 20, 10, FALSE);
    g_assert_false(mh_chains_stitch(self->chains, NULL, &error));
    assert_failure(&error, MH_ERROR_FAILED, "two rows are equal in key k");
}

static void
test_a_duplicate_or_a_step_back_fails(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    for (guint second = 4; second <= 6; second++) {
        MhChain *chain = begin_chain(self, CHAIN_RUN);
        g_assert_true(add(chain, 5, 0, FALSE, NULL));
        g_assert_cmpint(add(chain, second, 1, FALSE, NULL), ==, second == 6);
        g_assert_cmpint(mh_chain_is_disordered(chain), ==, second != 6);
    }
}

static void
test_only_short_runs_stay_loose(Fixture *self, G_GNUC_UNUSED gconstpointer data)
{
    const MhStretch *loose = mh_chain_loose_entries(add_chain(self, CHAIN_RUN, 0, 0, 2 * FULL_PAGE, FALSE));
    g_assert_cmpuint(loose->length, ==, (sizeof(MhPackedEntry) + RECORD_SIZE) * 2 * FULL_PAGE);
    g_assert_null(mh_chain_loose_entries(add_chain(self, CHAIN_RUN, 0, 0, 10 * FULL_PAGE, FALSE)));
}

static void
add_test(const char *name, void (*test)(Fixture *, gconstpointer))
{
    g_test_add(name, Fixture, NULL, set_up, test, tear_down);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/chain/chains-become-one-tree", test_chains_become_one_tree);
    add_test("/chain/a-single-leaf-is-the-root", test_a_single_leaf_is_the_root);
    add_test("/chain/nulls-may-span-a-seam", test_nulls_may_span_a_seam);
    add_test("/chain/a-duplicate-across-a-seam-fails", test_a_duplicate_across_a_seam_fails);
    add_test("/chain/a-duplicate-or-a-step-back-fails", test_a_duplicate_or_a_step_back_fails);
    add_test("/chain/only-short-runs-stay-loose", test_only_short_runs_stay_loose);
    return g_test_run();
}
