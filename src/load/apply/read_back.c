/* Reads a table back where only its rows can show whether they are the source's. */
#include "myhaul/server/table_checksum.h"
#include "myhaul/sql/quote.h"
#include "myhaul/verify/table_sum.h"
#include "tables.h"

static gboolean
add_zero_length_versions(const MhTableLoad *self, MhConn *conn, const GPtrArray *columns, MhChecksum *sum,
                         GError **error)
{
    const MhRange versions = { .table = mh_table_as_stored(self), .zero_length_versions = TRUE };
    if (versions.table->row_start != NULL && !mh_checksum_range(conn, columns, &versions, sum, error))
        return mh_fail_while(error, "cannot read %s", self->table->label);
    return TRUE;
}

static gboolean
judge_warnings(gpointer data, MhConn *conn, const MhChecksum *sum, GError **error)
{
    const MhTableLoad *self = data;
    MhChecksum stored = *sum;
    if (!add_zero_length_versions(self, conn, self->table->columns, &stored, error))
        return FALSE;
    return mh_checksum_equal(&stored, &self->checksum) ||
           mh_fail(error, MH_ERROR_FAILED, "cannot load %s: the server changed values: %s", self->table->label,
                   self->pending_warnings);
}

/* Their values can depend on the session that wrote the row, and no statement can set them. */
static gboolean
judge_generated(gpointer data, MhConn *conn, const MhChecksum *sum, GError **error)
{
    const MhTableLoad *self = data;
    const MhObject *table = self->table;
    MhChecksum stored = *sum;
    if (!add_zero_length_versions(self, conn, table->generated, &stored, error))
        return FALSE;
    if (mh_checksum_equal(&stored, &self->generated))
        return TRUE;
    g_autoptr(GString) names = g_string_new(NULL);
    mh_sql_append_columns(names, table->generated);
    mh_log(self->attempt->run->log, MH_LOG_ERROR,
           "%s: the target computed other values than the source held for a stored generated column (%s). Its "
           "expression depends on the session, as on the time zone, which a load sets to UTC%s",
           table->label, names->str, table->definition == NULL ? ", or it is not the source's expression" : "");
    atomic_fetch_add(&self->attempt->differing_tables, 1);
    return TRUE;
}

static void
read_back(MhTableLoad *self, const GPtrArray *columns, MhSumFunc judge)
{
    const MhLoadAttempt *attempt = self->attempt;
    gboolean has_dumped_key = self->plan->target == NULL && !self->table->translated;
    const MhSumOrder order = { .jobs = attempt->jobs,
                               .connections = attempt->connections,
                               .large_rows = attempt->large_rows,
                               .label = self->table->label,
                               .columns = columns,
                               .range = { .table = mh_table_as_stored(self) },
                               .bytes = self->bytes_seen,
                               .largest_row = self->checksum.largest_row,
                               .all_bytes = has_dumped_key ? self->bytes_seen : 0 };
    mh_table_sum_submit(&order, judge, self);
}

static void
check_generated(MhTableLoad *self)
{
    if (self->plan->checks_generated && self->checksum.rows > 0)
        read_back(self, self->table->generated, judge_generated);
}

/* Values that the server has changed would explain a difference in the generated columns, so they come first. */
static gboolean
judge_warnings_first(gpointer data, MhConn *conn, const MhChecksum *sum, GError **error)
{
    if (!judge_warnings(data, conn, sum, error))
        return FALSE;
    check_generated(data);
    return TRUE;
}

void
mh_table_submit_read_back(MhTableLoad *self)
{
    if (self->pending_warnings != NULL)
        read_back(self, self->table->columns, judge_warnings_first);
    else
        check_generated(self);
}
