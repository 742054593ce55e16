/* The server verifier: compares a server's accounts, definitions and rows with a dump's. */
#include "checks.h"
#include "myhaul/base/mutex.h"
#include "myhaul/model/summary.h"
#include "myhaul/server/cluster.h"
#include "myhaul/server/replication/replica.h"
#include "myhaul/server/schema/definitions.h"
#include "myhaul/server/schema/listing.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/definition/head.h"
#include "myhaul/sql/edits.h"
#include "myhaul/sql/table/table_def.h"
#include "rows.h"

typedef struct {
    MhFindings findings;
    MhServer *server;
    MhVerifyScope scope;
    GPtrArray *connections;
    MhInspector *inspector;
    GHashTable *existing;
    gboolean is_replica;
    GHashTable *rows; /* the dump's MhObject to MhTableRows */
    pthread_mutex_t lock;
} Verifier;

static void
table_rows_free(MhTableRows *self)
{
    g_clear_pointer(&self->found, mh_object_unref);
    g_ptr_array_unref(self->chunks);
    g_ptr_array_unref(self->runs);
    g_free(self);
}

/* Where an event says DISABLE ON REPLICA, or a span that starts at NULL. */
static MhSpan
find_disabling(const MhObject *event)
{
    MhLexer lexer = mh_lexer_start_definition(event);
    for (; !mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "DO"); mh_lexer_advance(&lexer)) {
        MhLexer ahead = lexer;
        if (mh_lexer_accept(&ahead, "DISABLE ON") && mh_lexer_sees_any(&ahead, "SLAVE REPLICA"))
            return (MhSpan){ lexer.token.text, mh_token_span(&ahead.token).end };
    }
    return (MhSpan){ 0 };
}

/* On a replica an event is DISABLE ON REPLICA, whatever its state on the source, so that is no difference. */
static void
overlook_disabling(const MhObject *expected, MhObject *found)
{
    if (find_disabling(expected).start != NULL)
        return;
    g_autoptr(MhEdits) edits = mh_edits_new();
    mh_edits_replace(edits, find_disabling(found), mh_head_parse(expected).enable.text != NULL ? "ENABLE" : "DISABLE");
    mh_edits_commit(edits, found);
}

static void
compare_definitions(MhTableRows *rows, MhObject *found)
{
    MhFindings *findings = rows->findings;
    const MhObject *expected = rows->expected;
    g_autofree char *difference =
        expected->definition != NULL && !expected->translated ? mh_definition_difference(expected, found) : NULL;
    const MhColumn *missing = mh_first_missing_column(expected->columns, found->columns);
    /* A load of some tables leaves the database around them as it is. */
    if (difference != NULL && expected->kind == MH_OBJECT_DATABASE && expected->is_partial)
        mh_log(findings->run->log, MH_LOG_WARNING, "%s, of which only a part is compared, has other defaults: %s",
               expected->label, difference);
    else if (difference != NULL)
        mh_findings_add(findings, "%s differs in its definition: %s", expected->label, difference);
    else if (missing != NULL)
        mh_findings_add(findings, "%s differs: the server has no %s column %s", expected->label, missing->type,
                        missing->name);
    if (missing == NULL)
        mh_table_rows_set_found(rows, found, difference == NULL);
}

static MhObject *
look_up(GHashTable *staged, const MhObject *object)
{
    g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
    return staged != NULL ? g_hash_table_lookup(staged, key) : NULL;
}

/* A staged table has the target's definition if the load keeps that, so the dump's is given apart. */
static gboolean
orders_alike(const MhObject *staged, const GString *dumped, const MhObject *found)
{
    g_autoptr(MhTableDef) expected = dumped != NULL ? mh_table_def_parse(dumped, NULL) : NULL;
    g_autoptr(MhTableDef) present = mh_table_def_parse(found->definition, NULL);
    MH_FOREACH (const MhColumn, column, staged->key) {
        if (column->encoding != MH_ENCODING_TEXT && !mh_column_has_members(column))
            continue;
        const MhColumnDef *before = expected != NULL ? mh_table_def_column(expected, column->name) : NULL;
        const MhColumnDef *after = present != NULL ? mh_table_def_column(present, column->name) : NULL;
        if (before == NULL || after == NULL || before->members->len > 0 ||
            g_strcmp0(before->charset, after->charset) != 0 || g_strcmp0(before->collation, after->collation) != 0)
            return FALSE;
    }
    return TRUE;
}

/* Its definition is compared once it has its own name. Here that only decides how its rows are read. */
static gboolean
run_staged(gpointer data, guint worker, GError **error)
{
    MhTableRows *rows = data;
    const Verifier *self = (Verifier *)rows->findings;
    const MhObject *expected = rows->expected;
    g_autoptr(MhObject) found = mh_object_new(MH_OBJECT_TABLE, expected->database, expected->name);
    if (!mh_inspector_read(self->inspector, self->connections->pdata[worker], found, error))
        return FALSE;
    const MhColumn *missing = mh_first_missing_column(expected->columns, found->columns);
    if (missing != NULL)
        mh_findings_add(rows->findings, "%s differs: the server has no %s column %s", expected->label, missing->type,
                        missing->name);
    else
        mh_table_rows_set_found(rows, found, orders_alike(expected, rows->definition, found));
    return TRUE;
}

static gboolean
run_object(gpointer data, guint worker, GError **error)
{
    MhTableRows *rows = data;
    Verifier *self = (Verifier *)rows->findings;
    const MhObject *expected = rows->expected;
    g_autofree char *key = mh_inspect_key(self->server, expected->kind, expected->database, expected->name);
    const MhObject *listed = g_hash_table_lookup(self->existing, key);
    if (listed == NULL || listed->kind != expected->kind) {
        mh_findings_add(&self->findings, "%s is missing on the server", expected->label);
    } else {
        g_autoptr(MhObject) found = mh_object_new(listed->kind, listed->database, listed->name);
        found->table = g_strdup(listed->table);
        if (!mh_inspector_read(self->inspector, self->connections->pdata[worker], found, error))
            return FALSE;
        if (self->is_replica && expected->kind == MH_OBJECT_EVENT && expected->definition != NULL)
            overlook_disabling(expected, found);
        compare_definitions(rows, found);
    }
    return TRUE;
}

/* If the account may not see the channels, this is a guess. */
static gboolean
is_replica(MhConn *conn)
{
    if (mh_server_is_galera(mh_conn_server(conn)) || mh_server_has_group(mh_conn_server(conn)))
        return TRUE;
    g_autoptr(GPtrArray) states = mh_replica_states(conn, NULL);
    return states != NULL ? states->len > 0 : mh_replica_seems_set_up(conn);
}

static gboolean
connect_workers(Verifier *self, const MhCatalog *catalog, GError **error)
{
    self->connections = mh_conn_open_many(self->server, MH_SESSION_READ, self->findings.run->threads, NULL, error);
    for (guint i = 0; self->connections != NULL && i < self->connections->len && catalog->origin.in_local_time; i++)
        if (!mh_conn_keep_time_zone(self->connections->pdata[i], error))
            return FALSE;
    return self->connections != NULL &&
           mh_cluster_catch_up(self->connections->pdata[0], self->findings.run->log, error);
}

static gboolean
compare_surroundings(Verifier *self, const MhCatalog *catalog, GError **error)
{
    MhConn *conn = self->connections->pdata[0];
    self->existing = mh_inspect_existing(conn, catalog->objects, error);
    if (self->existing == NULL || !mh_verify_extras(&self->findings, conn, self->existing, error))
        return FALSE;
    if (!mh_verify_attributes(&self->findings, conn, self->existing, error))
        return FALSE;
    if (catalog->accounts != NULL && !mh_verify_accounts(&self->findings, conn, error))
        return FALSE;
    self->is_replica = mh_catalog_count(catalog, MH_OBJECT_EVENT) > 0 && is_replica(conn);
    return TRUE;
}

static gboolean
verifier_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Verifier *self = (Verifier *)consumer;
    if (!connect_workers(self, catalog, error))
        return FALSE;
    if (!mh_findings_begin(consumer, catalog, storage, error))
        return FALSE;
    if (self->scope.staged == NULL && !compare_surroundings(self, catalog, error))
        return FALSE;

    guint64 all_bytes = mh_objects_totals(catalog->objects).bytes;
    for (guint i = 0; i < catalog->objects->len; i++) {
        MhObject *object = catalog->objects->pdata[i];
        MhObject *staged = look_up(self->scope.staged, object);
        MhTableRows *rows = g_new(MhTableRows, 1);
        *rows = (MhTableRows){ .findings = &self->findings,
                               .connections = self->connections,
                               .expected = staged != NULL ? staged : object,
                               .definition = object->definition,
                               .chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref),
                               .runs = g_ptr_array_new_with_free_func(g_free),
                               .all_bytes = all_bytes };
        g_hash_table_insert(self->rows, object, rows);
        if (staged != NULL && object->has_rows)
            mh_jobs_run(self->findings.jobs, "verify staged table", run_staged, rows, NULL, 0, NULL);
        else if (self->scope.staged == NULL && (object->definition != NULL || object->has_rows))
            mh_jobs_run(self->findings.jobs, "verify object", run_object, rows, NULL, 0, NULL);
    }
    if (!mh_jobs_wait(self->findings.jobs, error))
        return FALSE;
    /* The dump's --where is SQL that we did not write. This comes only now, since a read-only session cannot show a
     * view that could write. */
    for (guint i = 0; i < self->connections->len; i++) {
        mh_conn_pin_clock(self->connections->pdata[i], catalog->origin.time);
        if (!mh_conn_run(self->connections->pdata[i], error, "SET SESSION TRANSACTION READ ONLY"))
            return FALSE;
    }
    return TRUE;
}

static gboolean
verifier_chunk(MhConsumer *consumer, MhChunk *chunk, G_GNUC_UNUSED GError **error)
{
    Verifier *self = (Verifier *)consumer;
    MH_LOCK_SCOPE(&self->lock);
    const MhTableRows *rows = g_hash_table_lookup(self->rows, chunk->table);
    g_ptr_array_add(rows->chunks, mh_chunk_ref(chunk));
    return TRUE;
}

static gboolean
verifier_table_end(MhConsumer *consumer, MhObject *table, GError **error)
{
    Verifier *self = (Verifier *)consumer;
    return look_up(self->scope.compared, table) != NULL ||
           mh_table_rows_compare(g_hash_table_lookup(self->rows, table), error);
}

static void
verifier_free(MhConsumer *consumer)
{
    Verifier *self = (Verifier *)consumer;
    g_clear_pointer(&self->findings.jobs, mh_jobs_free);
    g_hash_table_unref(self->rows);
    g_clear_pointer(&self->existing, g_hash_table_unref);
    g_clear_pointer(&self->connections, g_ptr_array_unref);
    mh_inspector_free(self->inspector);
    pthread_mutex_destroy(&self->lock);
    mh_findings_free(consumer);
}

MhConsumer *
mh_server_verifier_new(MhServer *server, const MhVerifyScope *scope, const MhRun *run)
{
    Verifier *self = g_new0(Verifier, 1);
    self->findings.consumer = (MhConsumer){ .begin = verifier_begin,
                                            .chunk = verifier_chunk,
                                            .table_end = verifier_table_end,
                                            .end = mh_findings_end,
                                            .free = verifier_free };
    self->findings.run = run;
    self->findings.verdict = "the server differs from the dump";
    self->findings.noun = "difference";
    self->server = server;
    self->scope = scope != NULL ? *scope : (MhVerifyScope){ 0 };
    self->findings.is_mid_load = self->scope.is_unfinished;
    self->inspector = mh_inspector_new(server);
    self->rows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)table_rows_free);
    pthread_mutex_init(&self->lock, NULL);
    return &self->findings.consumer;
}
