#include "rows.h"

#include "json_reparse.h"
#include "myhaul/model/history.h"
#include "myhaul/sql/definition.h"
#include "myhaul/verify/table_sum.h"

/* Some neighbouring chunks, and the part of the table that must hold just their rows. */
typedef struct {
    const MhTableRows *self;
    guint first;
    guint end;
    guint first_with_bounds; /* among all the table's chunks */
    gboolean is_zero_length; /* it is the versions of a history that ended as they began */
    MhSumOrder order;
    MhChecksum expected;
    MhChecksum expected_generated;
} ChunkRun;

const MhColumn *
mh_first_missing_column(const GPtrArray *wanted, const GPtrArray *columns)
{
    for (guint i = 0; i < wanted->len; i++) {
        const MhColumn *column = wanted->pdata[i];
        gboolean found = FALSE;
        for (guint k = 0; k < columns->len && !found; k++) {
            const MhColumn *other = columns->pdata[(i + k) % columns->len];
            found = strcmp(other->name, column->name) == 0 &&
                    (strcmp(other->type, column->type) == 0 ||
                     (other->encoding == column->encoding && column->encoding != MH_ENCODING_ORDINAL));
        }
        if (!found)
            return column;
    }
    return NULL;
}

static gboolean
has_text(const GPtrArray *columns)
{
    for (guint i = 0; i < columns->len; i++)
        if (((const MhColumn *)columns->pdata[i])->encoding == MH_ENCODING_TEXT)
            return TRUE;
    return FALSE;
}

void
mh_table_rows_set_found(MhTableRows *self, MhObject *found, gboolean same_definition)
{
    const MhObject *expected = self->expected;
    self->found = mh_object_ref(found);
    /* A condition chose among the real values, not the masked ones. */
    self->found->where = !expected->is_masked ? g_strdup(expected->where) : NULL;
    gboolean knows_collations = expected->definition != NULL || !has_text(expected->key);
    /* The row_end of current rows is a part of the key. */
    guint end_year = mh_table_end_year(expected);
    gboolean ends_alike = end_year == 0 || end_year == mh_server_end_year(mh_conn_server(self->connections->pdata[0]));
    self->same_order = same_definition && knows_collations && ends_alike && !expected->translated &&
                       !expected->is_masked && expected->key->len > 0 && expected->key->len == found->key->len &&
                       strcmp(expected->key_name, found->key_name) == 0 &&
                       mh_first_missing_column(expected->key, found->key) == NULL;
}

static const MhChunk *
chunk_at(const ChunkRun *run, guint index)
{
    return run->self->chunks->pdata[index];
}

static gboolean
is_only_json_reparsed(const ChunkRun *run, MhConn *conn, const MhChecksum *found, MhReparsed *reparsed)
{
    if (!mh_table_has_json(run->self->expected))
        return FALSE;
    for (guint i = run->first; i < run->end; i++)
        if (!mh_checksum_reparsed(run->self->findings, conn, chunk_at(run, i), reparsed, NULL))
            return FALSE;
    return mh_checksum_equal(&reparsed->checksum, found);
}

static void
report_rows(const ChunkRun *run, MhConn *conn, const MhChecksum *found)
{
    MhFindings *findings = run->self->findings;
    const MhChecksum *expected = &run->expected;
    const char *label = run->self->expected->label;
    g_autofree char *place = mh_range_describe(&run->order.range);
    MhReparsed reparsed = { 0 };
    if (found->rows != expected->rows)
        mh_findings_add(
            findings, "%s differs, in %s: %" G_GUINT64_FORMAT " rows in the dump, %" G_GUINT64_FORMAT " on the server",
            label, place, expected->rows, found->rows);
    else if (!is_only_json_reparsed(run, conn, found, &reparsed))
        mh_findings_add(findings, "%s differs, in %s: the same number of rows, with other values", label, place);
    else if (reparsed.has_changed_numbers)
        mh_findings_add(findings,
                        "%s differs, in %s, but only in numbers within JSON: the dump has them without their types, "
                        "and the server does not parse them back to what it printed",
                        label, place);
}

static gboolean
compare_generated(gpointer data, G_GNUC_UNUSED MhConn *conn, const MhChecksum *found, G_GNUC_UNUSED GError **error)
{
    const ChunkRun *run = data;
    g_autofree char *place = mh_range_describe(&run->order.range);
    if (!mh_checksum_equal(&run->expected_generated, found))
        mh_findings_add(run->self->findings, "%s differs, in %s, but only in stored generated columns",
                        run->self->expected->label, place);
    return TRUE;
}

static gboolean
compare_run(gpointer data, MhConn *conn, const MhChecksum *found, G_GNUC_UNUSED GError **error)
{
    ChunkRun *run = data;
    const MhTableRows *self = run->self;
    MhSumOrder generated = run->order;
    generated.columns = self->expected->generated;
    if (!mh_checksum_equal(&run->expected, found))
        report_rows(run, conn, found);
    else if (generated.columns->len > 0 && mh_first_missing_column(generated.columns, self->found->generated) == NULL)
        mh_table_sum_submit(&generated, compare_generated, run);
    gint64 bytes = (gint64)run->order.bytes;
    mh_progress_advance(self->findings->run->progress, bytes, (gint64)run->expected.rows, bytes);
    return TRUE;
}

/* A run reaches up to where the next begins, so that rows between chunks, or beyond them, are seen too. */
static MhRange
range_of(const ChunkRun *run)
{
    const MhTableRows *self = run->self;
    if (run->is_zero_length)
        return (MhRange){ .table = self->found, .condition = self->found->where, .zero_length_versions = TRUE };
    return (MhRange){ .table = self->same_order ? self->expected : self->found,
                      .lower = run->first > run->first_with_bounds ? chunk_at(run, run->first)->lower : NULL,
                      .upper = run->end < self->chunks->len ? chunk_at(run, run->end)->lower : NULL,
                      .condition = self->found->where };
}

static void
submit_run(ChunkRun model)
{
    const MhTableRows *self = model.self;
    ChunkRun *run = g_memdup2(&model, sizeof model);
    g_ptr_array_add(self->runs, run);
    guint64 bytes = 0;
    for (guint i = run->first; i < run->end; i++) {
        mh_checksum_merge(&run->expected, &chunk_at(run, i)->checksum);
        mh_checksum_merge(&run->expected_generated, &chunk_at(run, i)->generated);
        bytes += chunk_at(run, i)->bytes;
    }
    run->order = (MhSumOrder){ .jobs = self->findings->jobs,
                               .connections = self->connections,
                               .large_rows = self->findings->large_rows,
                               .label = self->expected->label,
                               .columns = self->expected->columns,
                               .range = range_of(run),
                               .bytes = bytes,
                               .largest_row = run->expected.largest_row,
                               .all_bytes = MAX(self->all_bytes, bytes) };
    mh_table_sum_submit(&run->order, compare_run, run);
}

gboolean
mh_table_rows_compare(const MhTableRows *self, GError **error)
{
    const MhObject *table = self->expected;
    if (self->found == NULL)
        return TRUE;
    /* Outside its parentheses it could add INTO OUTFILE, which a read-only transaction allows. */
    if (table->where != NULL && !mh_condition_is_plain(table->where))
        return mh_fail(error, MH_ERROR_DAMAGED, "the --where of %s is not one plain condition, so it is not run",
                       table->label);
    guint first = 0;
    while (self->found->row_start != NULL && first < self->chunks->len &&
           ((const MhChunk *)self->chunks->pdata[first])->special.zero_length)
        first++;
    if (self->found->row_start != NULL)
        submit_run((ChunkRun){ .self = self, .end = first, .is_zero_length = TRUE });

    guint first_with_bounds = first;
    guint step = self->same_order ? 1 : self->chunks->len;
    do {
        guint end = MIN(first + step, self->chunks->len);
        while (end < self->chunks->len && ((const MhChunk *)self->chunks->pdata[end])->lower == NULL)
            end++;
        submit_run((ChunkRun){ .self = self, .first = first, .end = end, .first_with_bounds = first_with_bounds });
        first = end;
    } while (first < self->chunks->len);
    return TRUE;
}
