#include "tablespaces.h"

#include <sys/resource.h>
#include <unistd.h>

#include "carriers.h"
#include "direct.h"
#include "load/plan/steps.h"
#include "load/tablespace_files.h"
#include "myhaul/innodb/router.h"
#include "myhaul/model/history.h"
#include "myhaul/server/checkpoint.h"

/* Left for connections, chunks and other tables. */
#define SPARE_FILES 64
#define SPARE_FILES_OF_THREAD 8

struct MhTablespaces {
    MhTableLoad *load;
    MhTableFiles *files;
    gboolean is_in_journal;
    guint count;
    MhSpill *spill;
    MhBuilder **builders; /* each is freed once it is imported, or is known to have no rows */
    atomic_bool *has_rows;
    atomic_uint unimported;

    /* Of a partitioned table. */
    MhPartitioning *partitioning;
    MhCarriers *carriers;
    MhRouter *router;
};

MhTablespaces *
mh_tablespaces_new(MhTableLoad *load)
{
    MhTablespaces *self = g_new0(MhTablespaces, 1);
    self->load = load;
    self->count = 1;
    return self;
}

static void
forget_rows(MhTablespaces *self)
{
    for (guint i = 0; self->builders != NULL && i < self->count; i++)
        g_clear_pointer(&self->builders[i], mh_builder_free);
    g_clear_pointer(&self->builders, g_free);
    g_clear_pointer(&self->has_rows, g_free);
    g_clear_pointer(&self->router, mh_router_free);
    g_clear_pointer(&self->spill, mh_spill_free);
}

void
mh_tablespaces_free(MhTablespaces *self)
{
    forget_rows(self);
    g_clear_pointer(&self->files, mh_table_files_free);
    g_clear_pointer(&self->carriers, mh_carriers_free);
    g_clear_pointer(&self->partitioning, mh_partitioning_free);
    g_free(self);
}

/* The files of one carrier are the model for all. It has the table's name, so that those of the others follow from its
 * stem. */
static gboolean
export_carrier(MhTablespaces *self, MhConn *conn, GError **error)
{
    MhTableLoad *load = self->load;
    const MhObject *table = load->plan->import_name;
    self->partitioning = mh_partitioning_parse(load->plan->definition, error);
    if (self->partitioning == NULL)
        return FALSE;
    self->count = self->partitioning->leaves->len;
    self->carriers = mh_carriers_new(load, self->partitioning, error);
    if (self->carriers == NULL || !mh_carriers_create(self->carriers, table, 0, conn, error))
        return FALSE;
    load->awaits_name = TRUE;
    self->files = mh_table_files_export(conn, table, error);
    return self->files != NULL && mh_import_table_drop(load, NULL, conn, error);
}

gboolean
mh_tablespaces_export(MhTablespaces *self, MhConn *conn, GError **error)
{
    MhTableLoad *load = self->load;
    if (load->plan->definition->partitioned && !export_carrier(self, conn, error))
        return FALSE;
    if (!mh_import_table_create(load, conn, error))
        return FALSE;
    if (self->files == NULL)
        self->files = mh_table_files_export(conn, load->plan->import_name, error);
    return self->files != NULL;
}

/* A new file gets the lowest free number. So while no partition takes a high one, those stay free for the rest of the
 * load, however many tables are being built. */
static gboolean
check_open_files(const MhTablespaces *self, GError **error)
{
    struct rlimit limit = { 0 };
    int next = dup(self->files->directory);
    if (next >= 0)
        close(next);
    rlim_t spare = SPARE_FILES + (rlim_t)SPARE_FILES_OF_THREAD * self->load->attempt->run->threads;
    return (next >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)next + spare < limit.rlim_cur) ||
           mh_fail(error, MH_ERROR_FAILED, "its %u partitions need more open files than ulimit -n allows", self->count);
}

gboolean
mh_tablespaces_begin(MhTablespaces *self, gboolean sorts_rows, GError **error)
{
    const MhTableLoad *load = self->load;
    forget_rows(self);
    self->load->computed = (MhChecksum){ 0 };
    self->spill = mh_spill_new(self->files->directory, error);
    if (self->spill == NULL)
        return FALSE;
    const MhBuildPlan plan = { .table = load->plan->built,
                               .definition = load->plan->definition,
                               .tablespace = self->files->tablespace,
                               .cfg_file = self->files->description,
                               .find_weights = mh_collations_find_weights,
                               .data = load->attempt->plan->collations,
                               .directory = self->files->directory,
                               .spill = self->spill,
                               .threads = load->attempt->run->threads,
                               .sorts_rows = sorts_rows,
                               .has_late_times =
                                   mh_server_end_year(load->attempt->plan->server) == MH_END_YEAR_FROM_11_5,
                               .may_number_rows = mh_direct_may_number_rows(load->attempt->plan->server),
                               .cancellable = load->attempt->run->cancellable };
    if (self->partitioning != NULL) {
        self->router =
            mh_router_new(self->partitioning, &plan, mh_server_is_mariadb(load->attempt->plan->server), error);
        if (self->router == NULL)
            return FALSE;
    }
    self->builders = g_new0(MhBuilder *, self->count);
    self->has_rows = g_new0(atomic_bool, self->count);
    atomic_store(&self->has_rows[0], self->router == NULL);
    for (guint i = 0; i < self->count; i++) {
        if (i > 0 && !check_open_files(self, error))
            return FALSE;
        self->builders[i] = mh_builder_new(&plan, error);
        if (self->builders[i] == NULL)
            return FALSE;
    }
    return TRUE;
}

static int
route(MhTablespaces *self, const MhValue *row, MhRouterScratch *scratch, GError **error)
{
    int leaf = mh_router_find(self->router, row, scratch, error);
    if (leaf >= 0 && !atomic_load_explicit(&self->has_rows[leaf], memory_order_relaxed))
        atomic_store(&self->has_rows[leaf], TRUE);
    return leaf;
}

gboolean
mh_tablespaces_add_rows(MhTablespaces *self, MhRowReader *rows, guint64 first_row, guint64 row_count, GError **error)
{
    g_autoptr(MhBuildFeed) feed = mh_build_feed_new(self->builders, self->count);
    g_autoptr(MhRouterScratch) scratch = mh_router_scratch_new();
    guint64 count = 0;
    for (const MhValue *row = NULL;; count++) {
        if (!mh_row_reader_next(rows, &row, error))
            return FALSE;
        if (row == NULL)
            break;
        int leaf = self->router != NULL ? route(self, row, scratch, error) : 0;
        if (leaf < 0 || !mh_build_feed_add(feed, (guint)leaf, row, first_row + count + 1, error))
            return FALSE;
    }
    if (count != row_count)
        return mh_fail(error, MH_ERROR_DAMAGED, "a file has more or fewer rows than the dump says");
    return mh_build_feed_finish(feed, error);
}

gboolean
mh_tablespaces_needs_sorting(const MhTablespaces *self)
{
    for (guint i = 0; self->builders != NULL && i < self->count; i++)
        if (self->builders[i] != NULL && mh_builder_needs_sorting(self->builders[i]))
            return TRUE;
    return FALSE;
}

/* It comes before any table is without its tablespace, and says where a later run finds the files. */
static gboolean
note_import(MhTablespaces *self, MhConn *conn, GError **error)
{
    const MhTableLoad *load = self->load;
    for (guint i = 0; i < self->count; i++) {
        if (atomic_load(&self->has_rows[i]))
            atomic_fetch_add(&self->unimported, 1);
        else
            g_clear_pointer(&self->builders[i], mh_builder_free);
    }
    const MhEntry entry = { .step = MH_STEP_IMPORT,
                            .subject = load->plan->key,
                            .amount = self->carriers != NULL ? self->count : 0,
                            .note = self->files->stem };
    self->is_in_journal = mh_journal_add(load->attempt->plan->journal, conn, &entry, error);
    return self->is_in_journal;
}

static gboolean
replace_tablespace(const MhLoadAttempt *attempt, const MhObject *table, const MhTableFiles *files, int tablespace,
                   MhConn *conn, GError **error)
{
    if (!mh_attempt_run_ddl(attempt, conn, error, "ALTER TABLE %O DISCARD TABLESPACE", table))
        return FALSE;
    if (!mh_table_files_place(files, tablespace, error))
        return FALSE;
    if (!mh_attempt_run_ddl(attempt, conn, error, "ALTER TABLE %O IMPORT TABLESPACE", table))
        return FALSE;
    return mh_table_files_sync(files, tablespace, error);
}

static gboolean
import_into(MhTablespaces *self, guint number, const MhObject *table, const MhTableFiles *files, MhConn *conn,
            GError **error)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    int tablespace = mh_builder_finish(self->builders[number], error);
    if (tablespace < 0)
        return FALSE;
    gboolean is_imported = replace_tablespace(attempt, table, files, tablespace, conn, error);
    g_clear_pointer(&self->builders[number], mh_builder_free);
    if (atomic_fetch_sub(&self->unimported, 1) == 1)
        g_clear_pointer(&self->spill, mh_spill_free);
    if (!is_imported && g_cancellable_is_cancelled(attempt->run->cancellable))
        mh_import_table_discard(attempt, table, files->stem);
    return is_imported || mh_fail_while(error, "its import failed");
}

static gboolean
import_partition(MhTablespaces *self, guint leaf, MhConn *conn, GError **error)
{
    g_autoptr(MhObject) carrier = mh_carrier_name(self->load->plan->import_name, leaf);
    g_autofree char *stem = mh_carrier_stem(self->files->stem, leaf);
    MhTableFiles files = *self->files;
    files.stem = stem;
    if (!mh_carriers_create(self->carriers, carrier, leaf, conn, error))
        return FALSE;
    if (!import_into(self, leaf, carrier, &files, conn, error))
        return FALSE;
    return mh_carriers_confirm(self->carriers, leaf, conn, error);
}

/* An exchange renames the tablespace. If MariaDB crashed after that, with no checkpoint since the import, it would
 * recover an empty partition. */
static gboolean
exchange_partitions(const MhTablespaces *self, MhConn *conn, GError **error)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    if (mh_server_is_mariadb(attempt->plan->server) && !mh_checkpoint_through(conn, attempt->run, error))
        return mh_fail_while(error, "its partitions cannot be made safe from a crash");
    for (guint leaf = 0; leaf < self->count; leaf++)
        if (atomic_load(&self->has_rows[leaf]) && !mh_carriers_exchange(self->carriers, leaf, conn, error))
            return FALSE;
    return TRUE;
}

const char *
mh_tablespace_step_name(MhTablespaceStep step)
{
    static const char *const names[MH_TABLESPACES_STEPS] = {
        [MH_TABLESPACES_JOIN] = "join runs",
        [MH_TABLESPACES_FILL_INDEXES] = "fill index",
        [MH_TABLESPACES_CLOSE_INDEXES] = "close index",
        [MH_TABLESPACES_NOTE] = "note import",
        [MH_TABLESPACES_IMPORT] = "import tablespace",
        [MH_TABLESPACES_EXCHANGE] = "exchange partitions",
    };
    return names[step];
}

static guint
count_tasks_of(const MhTablespaces *self, guint number, MhTablespaceStep step)
{
    return !atomic_load(&self->has_rows[number])  ? 0
           : step == MH_TABLESPACES_FILL_INDEXES  ? mh_builder_part_count(self->builders[number])
           : step == MH_TABLESPACES_CLOSE_INDEXES ? mh_builder_index_count(self->builders[number])
                                                  : 1;
}

guint
mh_tablespaces_count_tasks(const MhTablespaces *self, MhTablespaceStep step)
{
    if (step == MH_TABLESPACES_NOTE || step == MH_TABLESPACES_EXCHANGE)
        return step == MH_TABLESPACES_NOTE || self->carriers != NULL ? 1 : 0;
    guint count = 0;
    for (guint i = 0; i < self->count; i++)
        count += count_tasks_of(self, i, step);
    return count;
}

gboolean
mh_tablespaces_run_task(MhTablespaces *self, MhTablespaceStep step, guint task, MhConn *conn, GError **error)
{
    if (step == MH_TABLESPACES_NOTE)
        return note_import(self, conn, error);
    if (step == MH_TABLESPACES_EXCHANGE)
        return exchange_partitions(self, conn, error);
    guint number = 0;
    for (; task >= count_tasks_of(self, number, step); number++)
        task -= count_tasks_of(self, number, step);
    switch (step) {
    case MH_TABLESPACES_JOIN:
        return mh_builder_join(self->builders[number], error);
    case MH_TABLESPACES_FILL_INDEXES:
        return mh_builder_finish_part(self->builders[number], task, error);
    case MH_TABLESPACES_CLOSE_INDEXES:
        return mh_builder_finish_index(self->builders[number], task, error);
    default:
        return self->carriers != NULL ? import_partition(self, number, conn, error)
                                      : import_into(self, 0, self->load->plan->import_name, self->files, conn, error);
    }
}

gboolean
mh_tablespaces_remove(MhTablespaces *self, MhConn *conn, GError **error)
{
    /* The disk may be full of what it has built. */
    forget_rows(self);
    const char *stem = self->is_in_journal ? self->files->stem : NULL;
    if (stem != NULL && self->carriers != NULL) {
        const MhObject *table = self->load->plan->import_name;
        if (!mh_carriers_drop(table, conn, error))
            return FALSE;
        if (!mh_carriers_remove_files(table, stem, self->count, conn, error))
            return FALSE;
    }
    return mh_import_table_drop(self->load, stem, conn, error);
}
