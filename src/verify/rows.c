/* Compares a table's rows on a server with a dump's, range by range. */
#include "rows.h"

#include "json_reparse.h"
#include "myhaul/model/history.h"
#include "myhaul/server/table_checksum.h"
#include "myhaul/sql/definition.h"

struct MhTableRows {
    MhFindings *findings;
    GPtrArray *connections;
    MhObject *expected;
    MhObject *found;     /* NULL if there is nothing to compare rows with */
    gboolean same_order; /* the dump's bounds mean the same on the server */
    GPtrArray *chunks;
};

/* Some neighbouring chunks, and the part of the table that must hold just their rows. */
typedef struct {
    const MhTableRows *pair;
    guint first;
    guint end;
    guint first_with_bounds; /* among all the table's chunks */
    gboolean is_zero_length; /* it is the versions of a history that ended as they began */
} Stretch;

MhTableRows *
mh_table_rows_new(MhFindings *findings, GPtrArray *connections, MhObject *expected)
{
    MhTableRows *pair = g_new0(MhTableRows, 1);
    pair->findings = findings;
    pair->connections = connections;
    pair->expected = expected;
    pair->chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref);
    return pair;
}

void
mh_table_rows_free(MhTableRows *pair)
{
    g_clear_pointer(&pair->found, mh_object_unref);
    g_ptr_array_unref(pair->chunks);
    g_free(pair);
}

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
mh_table_rows_set_found(MhTableRows *pair, MhObject *found, gboolean same_definition)
{
    const MhObject *expected = pair->expected;
    pair->found = mh_object_ref(found);
    /* A condition chose among the real values, not the masked ones. */
    pair->found->where = !expected->is_masked ? g_strdup(expected->where) : NULL;
    gboolean knows_collations = expected->definition != NULL || !has_text(expected->key);
    /* The row_end of current rows is a part of the key. */
    guint end_year = mh_table_end_year(expected);
    gboolean ends_alike = end_year == 0 || end_year == mh_server_end_year(mh_conn_server(pair->connections->pdata[0]));
    pair->same_order = same_definition && knows_collations && ends_alike && !expected->translated &&
                       !expected->is_masked && expected->key->len > 0 && expected->key->len == found->key->len &&
                       strcmp(expected->key_name, found->key_name) == 0 &&
                       mh_first_missing_column(expected->key, found->key) == NULL;
}

void
mh_table_rows_add_chunk(MhTableRows *pair, MhChunk *chunk)
{
    g_ptr_array_add(pair->chunks, mh_chunk_ref(chunk));
}

static const MhChunk *
chunk_at(const Stretch *stretch, guint index)
{
    return stretch->pair->chunks->pdata[index];
}

static gboolean
is_only_json_reparsed(const Stretch *stretch, MhConn *conn, const MhChecksum *found, MhReparsed *reparsed)
{
    if (!mh_table_has_json(stretch->pair->expected))
        return FALSE;
    for (guint i = stretch->first; i < stretch->end; i++)
        if (!mh_checksum_reparsed(stretch->pair->findings, conn, chunk_at(stretch, i), reparsed, NULL))
            return FALSE;
    return mh_checksum_equal(&reparsed->checksum, found);
}

static void
report_rows(const Stretch *stretch, MhConn *conn, const MhRange *range, const MhChecksum *expected,
            const MhChecksum *found)
{
    MhFindings *findings = stretch->pair->findings;
    const char *label = stretch->pair->expected->label;
    g_autofree char *place = mh_range_describe(range);
    MhReparsed reparsed = { 0 };
    if (found->rows != expected->rows)
        mh_findings_add(
            findings, "%s differs, in %s: %" G_GUINT64_FORMAT " rows in the dump, %" G_GUINT64_FORMAT " on the server",
            label, place, expected->rows, found->rows);
    else if (!is_only_json_reparsed(stretch, conn, found, &reparsed))
        mh_findings_add(findings, "%s differs, in %s: the same number of rows, with other values", label, place);
    else if (reparsed.has_changed_numbers)
        mh_findings_add(findings,
                        "%s differs, in %s, but only in numbers within JSON: the dump has them without their types, "
                        "and the server does not parse them back to what it printed",
                        label, place);
}

static gboolean
compare_generated(const MhTableRows *pair, MhConn *conn, const MhRange *range, const MhChecksum *expected,
                  GError **error)
{
    const MhObject *table = pair->expected;
    MhChecksum found = { 0 };
    if (table->generated->len == 0 || mh_first_missing_column(table->generated, pair->found->generated) != NULL)
        return TRUE;
    if (!mh_checksum_range(conn, table->generated, range, &found, error))
        return mh_fail_while(error, "cannot read %s", table->label);
    g_autofree char *place = mh_range_describe(range);
    if (!mh_checksum_equal(expected, &found))
        mh_findings_add(pair->findings, "%s differs, in %s, but only in stored generated columns", table->label, place);
    return TRUE;
}

/* A stretch runs up to where the next begins, so that rows between chunks, or beyond them, are seen too. */
static gboolean
run_stretch(gpointer data, guint worker, GError **error)
{
    const Stretch *stretch = data;
    const MhTableRows *pair = stretch->pair;
    MhConn *conn = pair->connections->pdata[worker];
    MhRange range = { .table = pair->same_order ? pair->expected : pair->found,
                      .lower =
                          stretch->first > stretch->first_with_bounds ? chunk_at(stretch, stretch->first)->lower : NULL,
                      .upper = stretch->end < pair->chunks->len ? chunk_at(stretch, stretch->end)->lower : NULL,
                      .condition = pair->found->where };
    if (stretch->is_zero_length)
        range = (MhRange){ .table = pair->found, .condition = pair->found->where, .zero_length_versions = TRUE };
    MhChecksum expected = { 0 };
    MhChecksum expected_generated = { 0 };
    guint64 bytes = 0;
    for (guint i = stretch->first; i < stretch->end; i++) {
        mh_checksum_merge(&expected, &chunk_at(stretch, i)->checksum);
        mh_checksum_merge(&expected_generated, &chunk_at(stretch, i)->generated);
        bytes += chunk_at(stretch, i)->bytes;
    }
    MhChecksum found = { 0 };
    if (!mh_checksum_range(conn, pair->expected->columns, &range, &found, error))
        return mh_fail_while(error, "cannot read %s", pair->expected->label);
    if (!mh_checksum_equal(&expected, &found))
        report_rows(stretch, conn, &range, &expected, &found);
    else if (!compare_generated(pair, conn, &range, &expected_generated, error))
        return FALSE;
    mh_findings_advance(pair->findings, expected.rows, bytes);
    return TRUE;
}

static void
submit_stretch(Stretch stretch)
{
    guint size = stretch.end - stretch.first;
    mh_jobs_run(stretch.pair->findings->jobs, run_stretch, g_memdup2(&stretch, sizeof stretch), g_free, size, NULL);
}

gboolean
mh_table_rows_compare(const MhTableRows *pair, GError **error)
{
    const MhObject *table = pair->expected;
    if (pair->found == NULL)
        return TRUE;
    /* Outside its parentheses it could add INTO OUTFILE, which a read-only transaction allows. */
    if (table->where != NULL && !mh_condition_is_plain(table->where))
        return mh_fail(error, MH_ERROR_DAMAGED, "the --where of %s is not one plain condition, so it is not run",
                       table->label);
    guint first = 0;
    while (pair->found->row_start != NULL && first < pair->chunks->len &&
           ((const MhChunk *)pair->chunks->pdata[first])->special.zero_length)
        first++;
    if (pair->found->row_start != NULL)
        submit_stretch((Stretch){ .pair = pair, .end = first, .is_zero_length = TRUE });

    guint first_with_bounds = first;
    guint step = pair->same_order ? 1 : pair->chunks->len;
    do {
        guint end = MIN(first + step, pair->chunks->len);
        submit_stretch((Stretch){ .pair = pair, .first = first, .end = end, .first_with_bounds = first_with_bounds });
        first = end;
    } while (first < pair->chunks->len);
    return TRUE;
}
