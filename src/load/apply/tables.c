/* The steps in the life of one table. */
#include "load/direct/direct.h"
#include "load/loader.h"
#include "myhaul/load/indexes.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/table_checksum.h"
#include "myhaul/sql/creation.h"
#include "myhaul/sql/quote.h"

/* MySQL: a foreign key of some other table needs an index of this one. */
static gboolean
misses_referenced_index(const GError *error)
{
    return error->domain == MH_SERVER_ERROR &&
           (error->code == 1822 || error->code == 6125 || error->code == 1215 || error->code == 1005);
}

gboolean
mh_table_create(MhTableLoad *self, MhConn *conn, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_conn_use(conn, self->table->database, &failure) && self->steps != NULL &&
        !mh_run_ddl(self->loader->run, conn, self->steps->create, &failure) && misses_referenced_index(failure)) {
        g_clear_pointer(&self->steps, mh_table_steps_free);
        g_clear_error(&failure);
    }
    g_autoptr(GString) whole = self->steps == NULL ? mh_table_creation(self->table, self->definition) : NULL;
    if (failure == NULL && whole != NULL)
        mh_run_ddl(self->loader->run, conn, whole, &failure);
    atomic_fetch_add(&self->loader->steps, failure == NULL && !self->starts_over);
    return mh_propagate(&failure, error) || mh_fail_while(error, "cannot create %s", self->table->label);
}

static gboolean
checksum_stored_rows(const MhTableLoad *self, MhConn *conn, const GPtrArray *columns, MhChecksum *stored,
                     GError **error)
{
    const MhObject *table = self->table;
    const MhRange ordinary = { .table = table };
    const MhRange zero_length = { .table = table, .zero_length_versions = TRUE };
    gboolean is_read = mh_checksum_range(conn, columns, &ordinary, stored, error) &&
                       (table->row_start == NULL || mh_checksum_range(conn, columns, &zero_length, stored, error));
    return is_read || mh_fail_while(error, "cannot read back %s", table->label);
}

static gboolean
settle_doubt(const MhTableLoad *self, MhConn *conn, GError **error)
{
    MhChecksum stored = { 0 };
    if (!checksum_stored_rows(self, conn, self->table->columns, &stored, error))
        return FALSE;
    return mh_checksum_equal(&stored, &self->checksum) ||
           mh_fail(error, MH_ERROR_FAILED, "cannot load %s: the server changed values: %s", self->table->label,
                   self->doubt);
}

/* Their values can depend on the session that wrote the row, and no statement can set them. */
static gboolean
check_generated(const MhTableLoad *self, MhConn *conn, GError **error)
{
    const MhObject *table = self->table;
    MhChecksum stored = { 0 };
    if (table->generated->len == 0 || self->target != NULL || self->checksum.rows == 0)
        return TRUE;
    if (!checksum_stored_rows(self, conn, table->generated, &stored, error))
        return FALSE;
    if (mh_checksum_equal(&stored, &self->generated))
        return TRUE;
    g_autoptr(GString) names = g_string_new(NULL);
    mh_sql_append_columns(names, table->generated);
    mh_log(self->loader->run->log, MH_LOG_ERROR,
           "%s: the target computed other values than the source held for a stored generated column (%s). Its "
           "expression depends on the session, as on the time zone, which a load sets to UTC",
           table->label, names->str);
    atomic_fetch_add(&self->loader->differing_tables, 1);
    return TRUE;
}

static gboolean
build_indexes(const MhTableLoad *self, MhConn *conn, GError **error)
{
    if (self->steps == NULL || self->steps->index_clauses->len == 0)
        return TRUE;
    if (!mh_conn_use(conn, self->table->database, error))
        return FALSE;
    return mh_build_indexes(self->loader->run, conn, mh_table_stored_as(self), self->steps, &self->loader->steps,
                            error);
}

gboolean
mh_table_finish(const MhTableLoad *self, MhConn *conn, GError **error)
{
    const MhLoader *loader = self->loader;
    if ((self->doubt != NULL && !settle_doubt(self, conn, error)) || !check_generated(self, conn, error))
        return FALSE;
    if (self->staged != NULL && self->is_created && !mh_direct_check_table(self, conn, error))
        return mh_fail_while(error, "%s, which an earlier run has imported", self->table->label);
    if (self->staged != NULL && !mh_direct_restore_counter(self, conn, error))
        return mh_fail_while(error, "cannot restore the AUTO_INCREMENT of %s", self->table->label);
    if (!build_indexes(self, conn, error))
        return mh_fail_while(error, "cannot build the indexes of %s", self->table->label);
    /* A table that is appended to may be in use, and ANALYZE can hold up its queries. */
    if (self->checksum.rows > 0 && !self->appends && !mh_analyze_table(conn, mh_table_stored_as(self), error))
        return mh_fail_while(error, "cannot analyze %s", self->table->label);
    if (self->counter > 1 &&
        !mh_conn_run(conn, error, "ALTER TABLE %O AUTO_INCREMENT = %U", self->table, self->counter))
        return mh_fail_while(error, "cannot restore the AUTO_INCREMENT of %s", self->table->label);

    mh_progress_advance(loader->run->progress, (gint64)self->index_cost + 1, 0, 0);
    mh_log(loader->run->log, MH_LOG_DETAIL, "loaded %s: %" G_GUINT64_FORMAT " rows by %s, %s", self->table->label,
           self->checksum.rows,
           self->is_imported ? "import"
           : self->by_insert ? "INSERT"
                             : "LOAD DATA",
           self->steps != NULL ? "indexes built afterwards" : "indexes in place");
    return TRUE;
}

gboolean
mh_table_add_foreign_keys(const MhTableLoad *self, MhConn *conn, GError **error)
{
    if (self->steps == NULL || self->steps->foreign_keys->len == 0)
        return TRUE;
    if (!mh_conn_use(conn, self->table->database, error))
        return mh_fail_while(error, "cannot add the foreign keys of %s", self->table->label);
    if (!mh_add_foreign_keys(self->loader->run, conn, self->table, self->steps, error))
        return mh_fail_while(error, "cannot add the foreign keys of %s", self->table->label);
    atomic_fetch_add(&self->loader->steps, 1);
    return TRUE;
}
