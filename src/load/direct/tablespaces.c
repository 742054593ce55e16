#include "tablespaces.h"

#include "direct.h"
#include "load/tablespace_files.h"

struct MhTablespaces {
    MhTableLoad *load;
    MhTableFiles *files;
    MhSpill *spill;
    MhBuilder *builder;
    gboolean is_discarded;
};

MhTablespaces *
mh_tablespaces_new(MhTableLoad *load)
{
    MhTablespaces *self = g_new0(MhTablespaces, 1);
    self->load = load;
    return self;
}

static void
forget_rows(MhTablespaces *self)
{
    g_clear_pointer(&self->builder, mh_builder_free);
    g_clear_pointer(&self->spill, mh_spill_free);
}

void
mh_tablespaces_free(MhTablespaces *self)
{
    forget_rows(self);
    g_clear_pointer(&self->files, mh_table_files_free);
    g_free(self);
}

gboolean
mh_tablespaces_export(MhTablespaces *self, MhConn *conn, GError **error)
{
    if (!mh_import_table_create(self->load, conn, error))
        return FALSE;
    self->files = mh_table_files_export(conn, self->load->plan->import_name, error);
    return self->files != NULL;
}

gboolean
mh_tablespaces_begin(MhTablespaces *self, gboolean sorts_rows, GError **error)
{
    const MhTableLoad *load = self->load;
    forget_rows(self);
    self->spill = mh_spill_new(self->files->directory, error);
    if (self->spill == NULL)
        return FALSE;
    const MhBuildPlan plan = { .table = load->table,
                               .definition = load->plan->definition,
                               .tablespace = self->files->tablespace,
                               .cfg_file = self->files->description,
                               .find_weights = mh_collations_find_weights,
                               .data = load->attempt->plan->collations,
                               .directory = self->files->directory,
                               .spill = self->spill,
                               .threads = load->attempt->run->threads,
                               .sorts_rows = sorts_rows,
                               .cancellable = load->attempt->run->cancellable };
    self->builder = mh_builder_new(&plan, error);
    return self->builder != NULL;
}

gboolean
mh_tablespaces_add_rows(MhTablespaces *self, MhRowReader *rows, guint64 first_row, guint64 row_count, GError **error)
{
    g_autoptr(MhBuildFeed) feed = mh_build_feed_new(&self->builder, 1);
    guint64 count = 0;
    for (const MhValue *row = NULL;; count++) {
        if (!mh_row_reader_next(rows, &row, error))
            return FALSE;
        if (row == NULL)
            break;
        if (!mh_build_feed_add(feed, 0, row, first_row + count + 1, error))
            return FALSE;
    }
    if (count != row_count)
        return mh_fail(error, MH_ERROR_DAMAGED, "a file has more or fewer rows than the dump says");
    return mh_build_feed_finish(feed, error);
}

gboolean
mh_tablespaces_needs_sorting(const MhTablespaces *self)
{
    return self->builder != NULL && mh_builder_needs_sorting(self->builder);
}

static gboolean
replace_tablespace(const MhTablespaces *self, int tablespace, MhConn *conn, GError **error)
{
    const MhTableLoad *load = self->load;
    if (!mh_attempt_run_ddl(load->attempt, conn, error, "ALTER TABLE %O DISCARD TABLESPACE", load->plan->import_name))
        return FALSE;
    if (!mh_table_files_place(self->files, tablespace, error))
        return FALSE;
    if (!mh_attempt_run_ddl(load->attempt, conn, error, "ALTER TABLE %O IMPORT TABLESPACE", load->plan->import_name))
        return FALSE;
    return mh_table_files_sync(self->files, tablespace, error);
}

static gboolean
import_table(MhTablespaces *self, MhConn *conn, GError **error)
{
    const MhTableLoad *load = self->load;
    int tablespace = mh_builder_finish(self->builder, error);
    const MhEntry entry = { .step = MH_STEP_IMPORT, .subject = load->plan->key, .note = self->files->stem };
    if (tablespace < 0 || !mh_journal_add(load->attempt->plan->journal, conn, &entry, error))
        return FALSE;
    self->is_discarded = TRUE;
    gboolean is_imported = replace_tablespace(self, tablespace, conn, error);
    forget_rows(self);
    if (is_imported)
        return TRUE;
    if (g_cancellable_is_cancelled(load->attempt->run->cancellable))
        mh_import_table_discard(load, self->files->stem);
    return mh_fail_while(error, "its import failed");
}

const char *
mh_tablespace_step_name(MhTablespaceStep step)
{
    static const char *const names[MH_TABLESPACES_STEPS] = {
        [MH_TABLESPACES_JOIN] = "join runs",
        [MH_TABLESPACES_FILL_INDEXES] = "fill index",
        [MH_TABLESPACES_CLOSE_INDEXES] = "close index",
        [MH_TABLESPACES_IMPORT] = "import tablespace",
    };
    return names[step];
}

guint
mh_tablespaces_count_tasks(const MhTablespaces *self, MhTablespaceStep step)
{
    return step == MH_TABLESPACES_FILL_INDEXES    ? mh_builder_part_count(self->builder)
           : step == MH_TABLESPACES_CLOSE_INDEXES ? mh_builder_index_count(self->builder)
                                                  : 1;
}

gboolean
mh_tablespaces_run_task(MhTablespaces *self, MhTablespaceStep step, guint task, MhConn *conn, GError **error)
{
    switch (step) {
    case MH_TABLESPACES_JOIN:
        return mh_builder_join(self->builder, error);
    case MH_TABLESPACES_FILL_INDEXES:
        return mh_builder_finish_part(self->builder, task, error);
    case MH_TABLESPACES_CLOSE_INDEXES:
        return mh_builder_finish_index(self->builder, task, error);
    default:
        return import_table(self, conn, error);
    }
}

gboolean
mh_tablespaces_remove(MhTablespaces *self, MhConn *conn, GError **error)
{
    if (!mh_import_table_drop(self->load, self->is_discarded ? self->files->stem : NULL, conn, error))
        return FALSE;
    /* The disk may be full of what it has built. */
    forget_rows(self);
    return TRUE;
}
