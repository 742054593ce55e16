/* Compares a server with a dump: first the definitions, then the rows, range by range. */
#include "findings.h"
#include "json_reparse.h"
#include "myhaul/accounts.h"
#include "myhaul/ddl.h"
#include "myhaul/inspect.h"
#include "myhaul/mutex.h"
#include "myhaul/table_tally.h"

typedef struct {
    MhConsumer consumer;
    MhFindings findings;
    MhServer *server;
    GPtrArray *connections;
    MhInspector *inspector;
    GHashTable *existing;
    GHashTable *pairs; /* the dump's MhObject to Pair */
    pthread_mutex_t lock;
} Verifier;

/* An object in the dump and on the server. */
typedef struct {
    Verifier *verifier;
    MhObject *expected;
    MhObject *found;     /* NULL if there is nothing to compare rows with */
    gboolean same_order; /* the dump's bounds mean the same on the server */
    GPtrArray *chunks;
} Pair;

/* Some neighbouring chunks, and the part of the table that must hold just their rows. */
typedef struct {
    const Pair *pair;
    guint first;
    guint end;
} Stretch;

static void
pair_free(gpointer data)
{
    Pair *pair = data;
    g_clear_pointer(&pair->found, mh_object_unref);
    g_ptr_array_unref(pair->chunks);
    g_free(pair);
}

/* Returns the first of `wanted` that is not among `columns` with its type. */
static const MhColumn *
find_missing(const GPtrArray *wanted, const GPtrArray *columns)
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

static void
compare_definitions(Pair *pair, MhObject *found)
{
    MhFindings *findings = &pair->verifier->findings;
    const MhObject *expected = pair->expected;
    g_autofree char *difference =
        expected->definition != NULL && !expected->translated ? mh_definition_difference(expected, found) : NULL;
    const MhColumn *missing = find_missing(expected->columns, found->columns);
    if (difference != NULL)
        mh_findings_add(findings, "%s differs in its definition: %s", expected->label, difference);
    else if (missing != NULL)
        mh_findings_add(findings, "%s differs: the server has no %s column %s", expected->label, missing->type,
                        missing->name);
    if (missing != NULL)
        return;
    pair->found = mh_object_ref(found);
    /* A condition chose among the real values, not the masked ones. */
    pair->found->where = !expected->is_masked ? g_strdup(expected->where) : NULL;
    gboolean knows_collations = expected->definition != NULL || !has_text(expected->key);
    pair->same_order = difference == NULL && knows_collations && !expected->translated && !expected->is_masked &&
                       expected->key->len > 0 && expected->key->len == found->key->len &&
                       strcmp(expected->key_name, found->key_name) == 0 &&
                       find_missing(expected->key, found->key) == NULL;
}

static gboolean
run_object(gpointer data, guint worker, GError **error)
{
    Pair *pair = data;
    Verifier *self = pair->verifier;
    const MhObject *expected = pair->expected;
    g_autofree char *key = mh_inspect_key(self->server, expected->kind, expected->database, expected->name);
    const MhObject *listed = g_hash_table_lookup(self->existing, key);
    if (listed == NULL && expected->broken) {
        mh_log(self->findings.run->log, MH_LOG_WARNING, "%s, which did not work on the source, is not on the server",
               expected->label);
    } else if (listed == NULL || listed->kind != expected->kind) {
        mh_findings_add(&self->findings, "%s is missing on the server", expected->label);
    } else {
        g_autoptr(MhObject) found = mh_object_new(listed->kind, listed->database, listed->name);
        found->table = g_strdup(listed->table);
        if (!mh_inspector_read(self->inspector, self->connections->pdata[worker], found, error))
            return FALSE;
        compare_definitions(pair, found);
    }
    return TRUE;
}

/* Servers of different versions print the same account in different words. */
static gboolean
compare_accounts(Verifier *self, const MhCatalog *catalog, GError **error)
{
    MhConn *conn = self->connections->pdata[0];
    g_autoptr(GHashTable) in_use = mh_accounts_in_use(conn, error);
    g_autoptr(GHashTable) existing = in_use != NULL ? mh_accounts_existing(conn, error) : NULL;
    g_autoptr(GPtrArray) read = mh_account_list_new();
    for (guint i = 0; existing != NULL && i < catalog->accounts->len; i++) {
        const MhAccount *expected = catalog->accounts->pdata[i];
        g_autofree char *label = mh_account_label(expected->user, expected->host);
        if (expected->definition == NULL || g_hash_table_contains(in_use, label))
            continue;
        if (!g_hash_table_contains(existing, label)) {
            mh_findings_add(&self->findings, "%s is missing on the server", label);
            continue;
        }
        MhAccount *found =
            g_memdup2(&(MhAccount){ g_strdup(expected->user), .host = g_strdup(expected->host) }, sizeof *found);
        g_ptr_array_add(read, found);
        if (!mh_account_read(conn, found, error))
            return mh_fail_while(error, "cannot read %s", label);
        if (strcmp(catalog->origin.version, mh_server_version(self->server)) == 0 &&
            g_strcmp0(expected->definition, found->definition) != 0)
            mh_findings_add(&self->findings, "%s differs in its password or its settings", label);
    }
    return existing != NULL;
}

static gboolean
verifier_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Verifier *self = (Verifier *)consumer;
    self->connections = mh_conn_open_many(self->server, MH_SESSION_READ, self->findings.run->threads, NULL, error);
    if (self->connections == NULL || !mh_findings_begin(&self->findings, catalog, storage, error))
        return FALSE;
    for (guint i = 0; i < self->connections->len && catalog->origin.in_local_time; i++)
        if (!mh_conn_keep_time_zone(self->connections->pdata[i], error))
            return FALSE;
    self->existing = mh_inspect_existing(self->connections->pdata[0], catalog->objects, error);
    if (self->existing == NULL || (catalog->accounts != NULL && !compare_accounts(self, catalog, error)))
        return FALSE;

    for (guint i = 0; i < catalog->objects->len; i++) {
        MhObject *object = catalog->objects->pdata[i];
        Pair *pair = g_new(Pair, 1);
        *pair = (Pair){ self, object, NULL, FALSE, g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref) };
        g_hash_table_insert(self->pairs, object, pair);
        if (object->definition != NULL || object->has_rows)
            mh_jobs_run(self->findings.jobs, run_object, pair, NULL, 0, NULL);
    }
    if (!mh_jobs_wait(self->findings.jobs, error))
        return FALSE;
    /* The dump's --where is SQL that we did not write. Not earlier: a view that could write cannot be shown then. */
    for (guint i = 0; i < self->connections->len; i++) {
        mh_conn_pin_clock(self->connections->pdata[i], catalog->origin.time);
        if (!mh_conn_run(self->connections->pdata[i], error, "SET SESSION TRANSACTION READ ONLY"))
            return FALSE;
    }
    return TRUE;
}

static const MhChunk *
chunk_at(const Stretch *stretch, guint index)
{
    return stretch->pair->chunks->pdata[index];
}

static gboolean
is_only_json_reparsed(const Stretch *stretch, MhConn *conn, const MhTally *found)
{
    MhTally reparsed = { 0 };
    if (!mh_table_has_json(stretch->pair->expected))
        return FALSE;
    for (guint i = stretch->first; i < stretch->end; i++)
        if (!mh_tally_reparsed(&stretch->pair->verifier->findings, conn, chunk_at(stretch, i), &reparsed, NULL))
            return FALSE;
    return mh_tally_equal(&reparsed, found);
}

static void
report_rows(const Stretch *stretch, MhConn *conn, const MhRange *range, const MhTally *expected, const MhTally *found)
{
    MhFindings *findings = &stretch->pair->verifier->findings;
    const char *label = stretch->pair->expected->label;
    g_autofree char *place = mh_range_describe(range);
    if (found->rows != expected->rows)
        mh_findings_add(
            findings, "%s differs, in %s: %" G_GUINT64_FORMAT " rows in the dump, %" G_GUINT64_FORMAT " on the server",
            label, place, expected->rows, found->rows);
    else if (!is_only_json_reparsed(stretch, conn, found))
        mh_findings_add(findings, "%s differs, in %s: the same number of rows, with other values", label, place);
    else if (!mh_table_gained_json(stretch->pair->expected))
        mh_findings_add(findings,
                        "%s differs, in %s, but only in numbers within JSON, which the server itself "
                        "re-parses differently from how it printed them",
                        label, place);
}

static gboolean
compare_generated(const Pair *pair, MhConn *conn, const MhRange *range, const MhTally *expected, GError **error)
{
    const MhObject *table = pair->expected;
    MhTally found = { 0 };
    if (table->generated->len == 0 || find_missing(table->generated, pair->found->generated) != NULL)
        return TRUE;
    if (!mh_tally_range(conn, table->generated, range, &found, error))
        return mh_fail_while(error, "cannot read %s", table->label);
    g_autofree char *place = mh_range_describe(range);
    if (!mh_tally_equal(expected, &found))
        mh_findings_add(&pair->verifier->findings, "%s differs, in %s, but only in stored generated columns",
                        table->label, place);
    return TRUE;
}

/* A stretch runs up to where the next begins, so that rows between chunks, or beyond them, are seen too. */
static gboolean
run_stretch(gpointer data, guint worker, GError **error)
{
    const Stretch *stretch = data;
    const Pair *pair = stretch->pair;
    MhConn *conn = pair->verifier->connections->pdata[worker];
    MhRange range = { .table = pair->same_order ? pair->expected : pair->found,
                      .lower = stretch->first > 0 ? chunk_at(stretch, stretch->first)->lower : NULL,
                      .upper = stretch->end < pair->chunks->len ? chunk_at(stretch, stretch->end)->lower : NULL,
                      .condition = pair->found->where };
    MhTally expected = { 0 };
    MhTally expected_generated = { 0 };
    guint64 bytes = 0;
    for (guint i = stretch->first; i < stretch->end; i++) {
        mh_tally_merge(&expected, &chunk_at(stretch, i)->tally);
        mh_tally_merge(&expected_generated, &chunk_at(stretch, i)->generated);
        bytes += chunk_at(stretch, i)->bytes;
    }
    MhTally found = { 0 };
    if (!mh_tally_range(conn, pair->expected->columns, &range, &found, error))
        return mh_fail_while(error, "cannot read %s", pair->expected->label);
    if (!mh_tally_equal(&expected, &found))
        report_rows(stretch, conn, &range, &expected, &found);
    else if (!compare_generated(pair, conn, &range, &expected_generated, error))
        return FALSE;
    mh_findings_advance(&pair->verifier->findings, expected.rows, bytes);
    return TRUE;
}

static gboolean
verifier_chunk(MhConsumer *consumer, MhChunk *chunk, G_GNUC_UNUSED GError **error)
{
    Verifier *self = (Verifier *)consumer;
    const Pair *pair = g_hash_table_lookup(self->pairs, chunk->table);
    MH_LOCK_SCOPE(&self->lock);
    g_ptr_array_add(pair->chunks, mh_chunk_ref(chunk));
    return TRUE;
}

static gboolean
verifier_table_end(MhConsumer *consumer, MhObject *table, GError **error)
{
    Verifier *self = (Verifier *)consumer;
    const Pair *pair = g_hash_table_lookup(self->pairs, table);
    if (pair->found == NULL)
        return TRUE;
    /* Outside its parentheses it could add INTO OUTFILE, which a read-only transaction allows. */
    if (table->where != NULL && !mh_condition_is_plain(table->where))
        return mh_fail(error, MH_ERROR_DAMAGED, "the --where of %s is not one plain condition, so it is not run",
                       table->label);
    guint step = pair->same_order ? 1 : pair->chunks->len;
    guint first = 0;
    do {
        Stretch *stretch = g_new(Stretch, 1);
        *stretch = (Stretch){ pair, first, MIN(first + step, pair->chunks->len) };
        first = stretch->end;
        mh_jobs_run(self->findings.jobs, run_stretch, stretch, g_free, step, NULL);
    } while (first < pair->chunks->len);
    return TRUE;
}

static gboolean
verifier_end(MhConsumer *consumer, GError **error)
{
    return mh_findings_end(&((Verifier *)consumer)->findings, "the server differs from the dump", "difference", error);
}

static void
verifier_free(MhConsumer *consumer)
{
    Verifier *self = (Verifier *)consumer;
    mh_findings_clear(&self->findings);
    g_hash_table_unref(self->pairs);
    g_clear_pointer(&self->existing, g_hash_table_unref);
    g_clear_pointer(&self->connections, g_ptr_array_unref);
    mh_inspector_free(self->inspector);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

MhConsumer *
mh_server_verifier_new(MhServer *server, const MhRun *run)
{
    Verifier *self = g_new0(Verifier, 1);
    self->consumer = (MhConsumer){ verifier_begin, verifier_chunk, verifier_table_end, verifier_end, verifier_free };
    self->findings.run = run;
    self->server = server;
    self->inspector = mh_inspector_new(server);
    self->pairs = g_hash_table_new_full(NULL, NULL, NULL, pair_free);
    pthread_mutex_init(&self->lock, NULL);
    return &self->consumer;
}
