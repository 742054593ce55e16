#include "dispatcher.h"

#include "myhaul/load/live_ddl.h"
#include "myhaul/server/cluster.h"
#include "myhaul/sql/quote.h"
#include "myhaul/throttle/throttle.h"
#include "script/direct/collector.h"
#include "worker_pool.h"

/* Up to this size, a transaction of the script's stays one, and so can be rolled back. */
#define LARGEST_KEPT_TRANSACTION ((guint64)1024 * 1024)

struct MhDispatcher {
    MhScript *script;
    MhStatementFilter *filter;
    MhOverwriteCheck *overwrites;
    MhChangedValues *changes;
    MhThrottle *throttle;
    const MhRun *run;
    MhConn *lookup;
    MhConn *conn;           /* the main session */
    MhLiveDdl *ddl;         /* in that session; NULL unless the script may drop in place what clients use */
    MhWorkerPool *pool;     /* NULL once it is serial */
    MhCollector *collector; /* NULL without --direct */
    gboolean skips_binlog;
    gboolean has_begun;
    MhScriptSession session;
    GHashTable *created; /* mh_object_key() of the objects that the script has created */

    /* Of the script's open transaction. */
    gboolean may_have_written;
    guint64 transaction_size;
    guint64 committed_at; /* the line at which it was committed early, or 0 */
};

static gboolean run_insert(gpointer data, const MhScriptStatement *statement, GError **error);

/* The collector needs a pool even with one thread, for the tables that are not imported after all. */
static gboolean
start_workers(MhDispatcher *self, const MhDispatcherSetup *setup, GError **error)
{
    if (self->run->threads > 1 || (setup->importer != NULL && setup->direct_obstacle == NULL)) {
        self->pool =
            mh_worker_pool_new(self->lookup, setup->lock, self->changes, setup->options->load, self->run, error);
        if (self->pool == NULL)
            return FALSE;
    }
    if (setup->importer == NULL)
        return TRUE;
    const MhCollectorOutlet outlet = {
        .lock = setup->lock, .pool = self->pool, .run_insert = run_insert, .data = self
    };
    self->collector = mh_collector_new(setup->importer, self->lookup, &outlet, self->run, error);
    if (self->collector != NULL && setup->direct_obstacle != NULL)
        mh_collector_stop(self->collector, setup->direct_obstacle);
    return self->collector != NULL;
}

MhDispatcher *
mh_dispatcher_new(const MhDispatcherSetup *setup, GError **error)
{
    MhConn *lookup = setup->lookup;
    const MhScriptOptions *options = setup->options;
    const MhRun *run = setup->run;
    MhServer *server = mh_conn_server(lookup);
    g_autoptr(GPtrArray) connections = mh_conn_open_many(server, MH_SESSION_SCRIPT, 1, lookup, error);
    if (connections == NULL)
        return NULL;
    g_autoptr(MhDispatcher) self = g_new(MhDispatcher, 1);
    *self = (MhDispatcher){ .script = setup->script,
                            .filter = setup->filter,
                            .overwrites = setup->overwrites,
                            .changes = setup->changes,
                            .throttle = options->load->throttle,
                            .run = run,
                            .lookup = lookup,
                            .conn = g_ptr_array_steal_index(connections, 0),
                            .skips_binlog = options->load->skip_binlog,
                            .created = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    if (options->load->existing == MH_EXISTING_DROP && options->load->in_place)
        self->ddl = mh_live_ddl_new(self->conn, lookup, options->load, run);
    if (!mh_load_lock_register(setup->lock, self->conn, error))
        return NULL;
    if (!mh_reveal_warnings(self->conn, error))
        return NULL;
    if (options->charset != NULL && !mh_conn_run(self->conn, error, "SET NAMES %S", options->charset)) {
        mh_fail_while(error, "--default-character-set");
        return NULL;
    }
    if (self->skips_binlog && mh_server_variable_is_on(server, "log_bin")) {
        mh_script_session_share(&self->session, "sql_log_bin");
        if (!mh_conn_run(self->conn, error, "SET sql_log_bin = 0")) {
            mh_fail_while(error, "cannot honour --skip-binlog");
            return NULL;
        }
    }
    return start_workers(self, setup, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_dispatcher_free(MhDispatcher *self)
{
    g_clear_pointer(&self->collector, mh_collector_free);
    g_clear_pointer(&self->pool, mh_worker_pool_free);
    g_clear_pointer(&self->ddl, mh_live_ddl_free);
    mh_conn_free(self->conn);
    g_hash_table_unref(self->created);
    g_free(self);
}

MhConn *
mh_dispatcher_session(const MhDispatcher *self)
{
    return self->conn;
}

gboolean
mh_dispatcher_has_begun(const MhDispatcher *self)
{
    return self->has_begun;
}

/* The rest of the script is split in the sql_mode that the server reports. */
static gboolean
read_session(MhDispatcher *self, GError **error)
{
    if (self->session.settings != NULL)
        return TRUE;
    if (!mh_script_session_read(&self->session, self->conn, error))
        return FALSE;
    mh_script_correct_mode(self->script, self->session.sql_mode);
    return TRUE;
}

static gboolean
commit_early(MhDispatcher *self, guint64 line, GError **error)
{
    if (!mh_conn_is_in_transaction(self->conn))
        return TRUE;
    self->committed_at = self->committed_at != 0 ? self->committed_at : line;
    return mh_conn_run(self->conn, error, "COMMIT");
}

gboolean
mh_dispatcher_drain(MhDispatcher *self, guint64 line, GError **error)
{
    if (!mh_collector_prepare(self->collector, NULL, error))
        return FALSE;
    gboolean has_piles = mh_collector_is_piled(self->collector, NULL);
    if (self->pool == NULL || (!mh_worker_pool_is_busy(self->pool, NULL) && !has_piles))
        return TRUE;
    if (!commit_early(self, line, error))
        return FALSE;
    if (!mh_worker_pool_drain(self->pool, error))
        return FALSE;
    return !has_piles || mh_collector_import(self->collector, error);
}

static gboolean
become_serial_if_needed(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const char *cause = mh_script_session_find_unshared(statement, mh_conn_server(self->conn));
    if (self->pool == NULL || cause == NULL)
        return TRUE;
    if (!mh_dispatcher_drain(self, statement->line, error))
        return FALSE;
    mh_log(self->run->log, MH_LOG_INFO, "from line %" G_GUINT64_FORMAT " on, all runs in one session, because of %s",
           statement->line, cause);
    mh_collector_stop_for_session(self->collector, cause);
    g_clear_pointer(&self->pool, mh_worker_pool_free);
    return TRUE;
}

/* Runs a statement that drops or empties these MhObjects, which clients may be using. */
static gboolean
run_drop(MhDispatcher *self, const GString *text, const GPtrArray *objects, guint64 line, GError **error)
{
    if (self->ddl == NULL)
        return mh_conn_run_text(self->conn, text, error);
    /* A worker may be in its way, and must be neither named nor killed. */
    MhLiveStatement drop = { .statement = text,
                             .objects = objects,
                             .is_optional = self->pool != NULL && mh_worker_pool_is_busy(self->pool, NULL),
                             .keeps_database = TRUE };
    g_autoptr(GError) failure = NULL;
    if (mh_live_ddl_submit(self->ddl, &drop, &failure) || !drop.is_optional ||
        !g_error_matches(failure, MH_ERROR, MH_ERROR_BUSY))
        return mh_propagate(&failure, error);
    if (!mh_dispatcher_drain(self, line, error))
        return FALSE;
    drop.is_optional = FALSE;
    return mh_live_ddl_submit(self->ddl, &drop, error);
}

static gboolean
drops_or_truncates(const MhScriptStatement *statement)
{
    gboolean replaces_database = statement->verb == MH_VERB_CREATE && !statement->is_self_contained &&
                                 mh_script_subject(statement)->kind == MH_OBJECT_DATABASE;
    return statement->commits &&
           (statement->verb == MH_VERB_DROP || statement->verb == MH_VERB_TRUNCATE || replaces_database);
}

static gboolean
run_in_main(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = mh_script_subject(statement);
    g_autoptr(GString) zoned = NULL;
    if (!mh_cluster_add_time_zone(self->conn, statement->text, statement->length, &zoned, error))
        return FALSE;
    const char *text = zoned != NULL ? zoned->str : statement->text;
    gsize length = zoned != NULL ? zoned->len : statement->length;
    g_autoptr(GError) failure = NULL;
    self->has_begun |= statement->verb != MH_VERB_SET && statement->verb != MH_VERB_SELECT_INTO;
    if (self->ddl != NULL && drops_or_truncates(statement))
        run_drop(self, &(GString){ .str = (char *)statement->text, .len = statement->length }, statement->objects,
                 statement->line, &failure);
    else
        mh_conn_run_any(self->conn, text, length, NULL, &failure);
    /* It may have waited for the locks of the workers, so it gets another try without them. */
    if (failure != NULL && mh_error_is_contention(failure) && statement->commits && self->pool != NULL &&
        mh_worker_pool_is_busy(self->pool, NULL)) {
        g_clear_error(&failure);
        if (!mh_dispatcher_drain(self, statement->line, error))
            return FALSE;
        mh_conn_run_any(self->conn, text, length, NULL, &failure);
    }
    if (g_error_matches(failure, MH_SERVER_ERROR, MH_ER_DATABASE_EXISTS))
        mh_log(self->run->log, MH_LOG_WARNING,
               "line %" G_GUINT64_FORMAT ": the database exists, and keeps its own character set and collation",
               statement->line);
    else if (!mh_propagate(&failure, error))
        return mh_fail_while(error, "line %" G_GUINT64_FORMAT "%s%s", statement->line, object != NULL ? ", of " : "",
                             object != NULL ? object->label : "");
    gboolean is_insert = statement->verb == MH_VERB_INSERT && object != NULL;
    mh_progress_advance(self->run->progress, (gint64)statement->length,
                        is_insert ? (gint64)mh_conn_affected_rows(self->conn) : 0, (gint64)statement->length);
    if (failure != NULL || statement->only_reads)
        return TRUE;
    const MhExecutedStatement ran = {
        .text = mh_script_lexer(statement), .line = statement->line, .subject = object, .charset = statement->charset
    };
    return mh_changed_values_inspect(self->changes, self->conn, &ran, error);
}

/* All before it has ended, and nothing that was known before is taken for granted after it. */
static gboolean
run_barrier(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    if (!mh_dispatcher_drain(self, statement->line, error))
        return FALSE;
    if (!run_in_main(self, statement, error))
        return FALSE;
    if (self->pool != NULL)
        mh_worker_pool_forget_tables(self->pool);
    self->session.settings = NULL;
    gboolean may_set_mode = statement->verb == MH_VERB_OTHER || statement->verb == MH_VERB_SET;
    return !may_set_mode || read_session(self, error);
}

static gboolean
run_setting(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhServer *server = mh_conn_server(self->conn);
    gboolean sets_log = FALSE;
    gboolean hides_warnings = FALSE;
    MH_FOREACH (const char, name, statement->variables) {
        hides_warnings |= mh_variable_hides_warnings(name);
        if (mh_server_variable(server, name) == NULL)
            continue;
        mh_script_session_share(&self->session, name);
        sets_log |= strcmp(name, "sql_log_bin") == 0;
    }
    self->session.settings = NULL;
    gboolean was_committing = mh_conn_commits_each(self->conn);
    gboolean has_run =
        statement->is_self_contained ? run_in_main(self, statement, error) : run_barrier(self, statement, error);
    if (!has_run)
        return FALSE;
    if (hides_warnings && !mh_reveal_warnings(self->conn, error))
        return FALSE;
    if (!was_committing && mh_conn_commits_each(self->conn))
        self->transaction_size = self->committed_at = 0;
    return !sets_log || !self->skips_binlog || mh_conn_run(self->conn, error, "SET sql_log_bin = 0");
}

/* It pauses within a transaction of the script's too, since one may hold all its rows. */
static gboolean
insert_in_main(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    if (!mh_throttle_admit(self->throttle, statement->length, self->run->cancellable, error))
        return FALSE;
    return run_in_main(self, statement, error);
}

/* For rows that leave the main session, and so the script's transaction. */
static gboolean
let_rows_go(MhDispatcher *self, guint64 line, GError **error)
{
    if (self->committed_at == 0 && (mh_conn_is_in_transaction(self->conn) || !mh_conn_commits_each(self->conn)))
        self->committed_at = line;
    self->has_begun = TRUE;
    return commit_early(self, line, error);
}

static gboolean
run_insert(gpointer data, const MhScriptStatement *statement, GError **error)
{
    MhDispatcher *self = data;
    gboolean is_collected = FALSE;
    gboolean is_parallel = FALSE;
    if (self->pool != NULL && !read_session(self, error))
        return FALSE;
    if (!mh_collector_offer(self->collector, statement, &self->session, &is_collected, error))
        return FALSE;
    if (is_collected)
        return let_rows_go(self, statement->line, error);
    if (mh_collector_is_piled(self->collector, mh_script_subject(statement)) &&
        !mh_dispatcher_drain(self, statement->line, error))
        return FALSE;
    if (self->pool != NULL && !mh_worker_pool_can_take(self->pool, statement, &self->session, &is_parallel, error))
        return FALSE;
    gboolean is_open = mh_conn_is_in_transaction(self->conn) || !mh_conn_commits_each(self->conn);
    self->transaction_size += is_open ? statement->length : 0;
    if (!is_parallel && !mh_dispatcher_drain(self, statement->line, error))
        return FALSE;
    gboolean keeps_transaction =
        is_open && self->committed_at == 0 && self->transaction_size <= LARGEST_KEPT_TRANSACTION;
    if (!is_parallel || (keeps_transaction && !mh_worker_pool_is_busy(self->pool, mh_script_subject(statement))))
        return insert_in_main(self, statement, error);
    if (!let_rows_go(self, statement->line, error))
        return FALSE;
    return mh_worker_pool_insert(self->pool, statement, &self->session, error);
}

static gboolean
enqueue(MhDispatcher *self, const MhObject *table, const MhScriptStatement *statement, GError **error)
{
    self->has_begun = TRUE;
    if (!read_session(self, error))
        return FALSE;
    if (!mh_collector_is_piled(self->collector, table))
        return mh_worker_pool_enqueue(self->pool, table, statement, &self->session, error);
    /* DISABLE KEYS does nothing to an InnoDB table. */
    if (statement->verb != MH_VERB_TOGGLE_KEYS)
        mh_collector_hold_back(self->collector, table, statement, &self->session);
    return TRUE;
}

static gboolean
is_new(const MhDispatcher *self, const MhObject *object)
{
    g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
    return !g_hash_table_contains(self->created, key) &&
           !(mh_object_is_like_table(object) && mh_worker_pool_find(self->pool, object) != NULL);
}

static gboolean
run_creation(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = mh_script_subject(statement);
    gboolean is_first = is_new(self, object);
    g_hash_table_add(self->created, mh_object_key(object->kind, object->database, object->name));
    if (object->kind == MH_OBJECT_TRIGGER && object->table != NULL) {
        g_autoptr(MhObject) table = mh_object_new(MH_OBJECT_TABLE, object->database, object->table);
        return enqueue(self, table, statement, error);
    }
    if (mh_collector_must_precede(self->collector, statement) && !mh_dispatcher_drain(self, statement->line, error))
        return FALSE;
    /* A foreign key needs the indexes of its parent. */
    for (guint i = 0; i < statement->parents->len; i++)
        if (!mh_worker_pool_wait_for_table(self->pool, statement->parents->pdata[i], error))
            return FALSE;
    if (!run_in_main(self, statement, error))
        return FALSE;
    /* With IF NOT EXISTS, it may be a table of the target's. */
    if (object->kind == MH_OBJECT_TABLE && is_first && !mh_overwrite_check_has_kept(self->overwrites, object))
        mh_worker_pool_note_created(self->pool, object);
    return TRUE;
}

static gboolean
run_definition(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = mh_script_subject(statement);
    gboolean is_self_contained =
        self->pool != NULL && (statement->is_self_contained || statement->verb == MH_VERB_TOGGLE_KEYS);
    for (guint i = 0; is_self_contained && statement->verb == MH_VERB_DROP && i < statement->objects->len; i++)
        is_self_contained = is_new(self, statement->objects->pdata[i]);
    /* Deferred foreign keys come back only when the pool is drained, and an ALTER must find them. */
    const MhTableQueue *queue =
        is_self_contained && statement->verb == MH_VERB_ALTER ? mh_worker_pool_find(self->pool, object) : NULL;
    if (!is_self_contained || (queue != NULL && queue->steps != NULL && queue->steps->foreign_keys->len > 0)) {
        if (statement->verb == MH_VERB_DROP && object->kind == MH_OBJECT_DATABASE)
            self->session.database = NULL;
        return run_barrier(self, statement, error);
    }
    if (statement->verb == MH_VERB_CREATE)
        return run_creation(self, statement, error);
    return statement->verb == MH_VERB_DROP ? run_in_main(self, statement, error)
                                           : enqueue(self, object, statement, error);
}

/* The filter holds a CREATE DATABASE back until something in that database is wanted. */
static gboolean
create_database(MhDispatcher *self, const MhScriptStatement *statement, const char *database, GError **error)
{
    g_autoptr(GString) creation = mh_statement_filter_take_creation(self->filter, database);
    if (creation == NULL || mh_conn_run(self->lookup, NULL, "SHOW CREATE DATABASE %N", database))
        return TRUE;
    self->has_begun = TRUE;
    gboolean is_created = g_utf8_validate(creation->str, -1, NULL)
                              ? mh_run_in_charset(self->conn, statement->charset, creation->str, error)
                              : mh_conn_run_text(self->conn, creation, error);
    return is_created || mh_fail_while(error, "cannot create database %s", database);
}

gboolean
mh_dispatcher_enter_database(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = mh_script_subject(statement);
    const char *database = mh_statement_filter_database(self->filter);
    if (object != NULL && object->kind == MH_OBJECT_DATABASE && statement->verb != MH_VERB_USE)
        return TRUE;
    if (object != NULL && !create_database(self, statement, object->database, error))
        return FALSE;
    if (database == NULL || (object == NULL && statement->verb != MH_VERB_OTHER) ||
        g_strcmp0(database, self->session.database) == 0)
        return TRUE;
    g_autofree char *use = mh_sql("USE %N", database);
    if (!mh_collector_prepare(self->collector, NULL, error))
        return FALSE;
    if (!create_database(self, statement, database, error))
        return FALSE;
    self->session.database = g_intern_string(database);
    if (!mh_run_in_charset(self->conn, statement->charset, use, error))
        return mh_fail_while(error, "line %" G_GUINT64_FORMAT, statement->line);
    return TRUE;
}

static gboolean
run_own_drop(MhDispatcher *self, const MhScriptStatement *statement, const char *utf8, const MhObject *object,
             GError **error)
{
    g_autoptr(GString) text = mh_encode_in_charset(statement->charset, utf8, error);
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    g_ptr_array_add(objects, (gpointer)object);
    return text != NULL && run_drop(self, text, objects, statement->line, error);
}

static gboolean
drop_conflict(MhDispatcher *self, const MhScriptStatement *statement, const MhObject *conflict, GError **error)
{
    g_autofree char *drop = mh_sql("DROP %s IF EXISTS %O", mh_object_kind_names[conflict->kind], conflict);
    g_autoptr(GPtrArray) key_drops = mh_overwrite_check_foreign_key_drops(self->overwrites, conflict, error);
    if (key_drops == NULL)
        return FALSE;
    self->has_begun = TRUE;
    for (guint i = 0; i < key_drops->len; i++)
        if (!run_own_drop(self, statement, key_drops->pdata[i], conflict, error))
            return mh_fail_while(error, "cannot drop a foreign key to %s", conflict->label);
    if (self->pool != NULL && !is_new(self, conflict) && !mh_dispatcher_drain(self, statement->line, error))
        return FALSE;
    if (!mh_conn_run(self->conn, error, "SET @myhaul_checks = @@foreign_key_checks, foreign_key_checks = 0"))
        return FALSE;
    if (!run_own_drop(self, statement, drop, conflict, error))
        return mh_fail_while(error, "cannot drop %s", conflict->label);
    return mh_conn_run(self->conn, error, "SET foreign_key_checks = @myhaul_checks");
}

gboolean
mh_dispatcher_run(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *conflict = NULL;
    if (!mh_collector_prepare(self->collector, statement, error))
        return FALSE;
    if (!mh_overwrite_check_admit(self->overwrites, statement, &conflict, error))
        return FALSE;
    mh_collector_note(self->collector, statement, self->overwrites);
    if (statement->commits) {
        if (statement->verb != MH_VERB_COMMIT && !commit_early(self, statement->line, error))
            return FALSE;
        self->transaction_size = self->committed_at = 0;
    }
    if (!mh_dispatcher_enter_database(self, statement, error))
        return FALSE;
    if (conflict != NULL && !drop_conflict(self, statement, conflict, error))
        return FALSE;
    if (!become_serial_if_needed(self, statement, error))
        return FALSE;
    MhVerb verb = statement->verb;
    gboolean only_controls = verb == MH_VERB_SET || verb == MH_VERB_USE || verb == MH_VERB_BEGIN ||
                             verb == MH_VERB_LOCK || verb == MH_VERB_UNLOCK || verb == MH_VERB_SKIPPED;
    self->may_have_written &= mh_conn_is_in_transaction(self->conn);
    self->may_have_written |= !statement->only_reads && !only_controls;
    switch (verb) {
    case MH_VERB_SET:
        return run_setting(self, statement, error);
    case MH_VERB_INSERT:
        return run_insert(self, statement, error);
    case MH_VERB_CREATE:
    case MH_VERB_DROP:
    case MH_VERB_ALTER:
    case MH_VERB_TOGGLE_KEYS:
        return run_definition(self, statement, error);
    case MH_VERB_USE:
    case MH_VERB_SKIPPED:
    case MH_VERB_LOCK: /* it would keep the workers out */
        return TRUE;
    case MH_VERB_UNLOCK: /* only a FLUSH can have taken a lock, and that has ended the pool */
        return self->pool != NULL || run_in_main(self, statement, error);
    case MH_VERB_ROLLBACK:
        if (self->committed_at != 0)
            return mh_fail(error, MH_ERROR_FAILED,
                           "line %" G_GUINT64_FORMAT
                           " rolls back a transaction that was committed in line %" G_GUINT64_FORMAT
                           ", to load it in parallel. This script needs --threads 1%s",
                           statement->line, self->committed_at, self->collector != NULL ? ", and no --direct" : "");
        self->transaction_size = 0;
        return run_in_main(self, statement, error);
    case MH_VERB_COMMIT:
        return run_in_main(self, statement, error);
    default:
        return run_barrier(self, statement, error);
    }
}

gboolean
mh_dispatcher_finish(MhDispatcher *self, GError **error)
{
    if (!mh_collector_prepare(self->collector, NULL, error))
        return FALSE;
    if (self->committed_at != 0 || (self->may_have_written && mh_conn_is_in_transaction(self->conn)))
        return mh_fail(error, MH_ERROR_DAMAGED, MH_ENDS_UNCOMMITTED);
    return mh_dispatcher_drain(self, 0, error);
}

void
mh_dispatcher_report(MhDispatcher *self, MhScriptMethods *methods)
{
    mh_collector_report(self->collector, NULL, methods);
}
