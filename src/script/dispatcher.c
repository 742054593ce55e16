#include "dispatcher.h"

#include "myhaul/base/bytes.h"
#include "myhaul/server/errors.h"
#include "myhaul/sql/quote.h"
#include "worker_pool.h"

/* Up to this size, a transaction of the script's stays one, and so can be rolled back. */
#define LARGEST_KEPT_TRANSACTION ((guint64)1024 * 1024)
#define DATABASE_EXISTS 1007

/* The workers are given the first five always, and the others once the script has set them. */
static const char *const shared_variables[] = { "character_set_client",
                                                "foreign_key_checks",
                                                "sql_mode",
                                                "time_zone",
                                                "collation_connection",
                                                "sql_log_bin",
                                                "system_versioning_insert_history",
                                                "check_constraint_checks",
                                                "explicit_defaults_for_timestamp",
                                                "innodb_strict_mode",
                                                "default_collation_for_utf8mb4",
                                                "character_set_collations",
                                                "old_mode",
                                                "restrict_fk_on_non_standard_key",
                                                "sql_require_primary_key",
                                                "max_heap_table_size",
                                                NULL };
enum {
    CHARSET,
    FOREIGN_KEY_CHECKS,
    SQL_MODE,
    TIME_ZONE,
    COLLATION,
    LOG_BIN
};
/* These change nothing about what a worker's statement does. */
static const char *const own_variables[] = { "autocommit",
                                             "unique_checks",
                                             "character_set_results",
                                             "character_set_connection",
                                             "max_statement_time",
                                             "wait_timeout",
                                             NULL };

struct MhDispatcher {
    MhConn *side;
    MhStatementFilter *filter;
    MhOverwriteCheck *guard;
    MhChanges *changes;
    const MhLoadOptions *options;
    const MhRun *run;
    MhConn *own;
    MhWorkerPool *lanes; /* NULL once all has to run in order */
    gboolean has_begun;

    MhScriptSession session; /* has no settings while they may have changed */
    guint shared;            /* a bit for each of `shared_variables` */
    GHashTable *created;     /* mh_object_key() of the objects that the script has created */

    gboolean may_have_written; /* since the last commit */
    guint64 transaction_size;
    guint64 broken_at; /* the line at which the open transaction was committed ahead of its time, or 0 */
};

MhDispatcher *
mh_dispatcher_new(MhConn *side, MhStatementFilter *filter, MhOverwriteCheck *guard, MhChanges *changes,
                  const MhScriptOptions *script, const MhRun *run, GError **error)
{
    const MhLoadOptions *options = script->load;
    MhServer *server = mh_conn_server(side);
    g_autoptr(GPtrArray) connections = mh_conn_open_many(server, MH_SESSION_SCRIPT, 1, side, error);
    if (connections == NULL)
        return NULL;
    g_autoptr(MhDispatcher) self = g_new(MhDispatcher, 1);
    *self = (MhDispatcher){ .side = side,
                            .filter = filter,
                            .guard = guard,
                            .changes = changes,
                            .options = options,
                            .run = run,
                            .own = g_ptr_array_steal_index(connections, 0),
                            .shared = (1U << LOG_BIN) - 1,
                            .created = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    if (!mh_reveal_warnings(self->own, error))
        return NULL;
    if (script->charset != NULL && !mh_conn_run(self->own, error, "SET NAMES %S", script->charset)) {
        mh_fail_while(error, "--default-character-set");
        return NULL;
    }
    if (options->skip_binlog && mh_server_variable_is_on(server, "log_bin")) {
        self->shared |= 1U << LOG_BIN;
        if (!mh_conn_run(self->own, error, "SET sql_log_bin = 0")) {
            mh_fail_while(error, "cannot honour --skip-binlog");
            return NULL;
        }
    }
    if (run->threads > 1 &&
        (self->lanes = mh_worker_pool_new(side, changes, options->defer_indexes_above, run, error)) == NULL)
        return NULL;
    return g_steal_pointer(&self);
}

void
mh_dispatcher_free(MhDispatcher *self)
{
    g_clear_pointer(&self->lanes, mh_worker_pool_free);
    mh_conn_free(self->own);
    g_hash_table_unref(self->created);
    g_free(self);
}

gboolean
mh_dispatcher_has_begun(const MhDispatcher *self)
{
    return self->has_begun;
}

/* From the server, since only it knows what an expression or a procedure has set. */
static gboolean
read_session(MhDispatcher *self, GError **error)
{
    if (self->session.settings != NULL)
        return TRUE;
    g_autoptr(GString) query = g_string_new(NULL);
    for (guint i = 0; shared_variables[i] != NULL; i++)
        mh_sql_append(query, "%s%s%s", i == 0 ? "SELECT " : ", ", self->shared & 1U << i ? "@@" : "",
                      self->shared & 1U << i ? shared_variables[i] : "0");
    g_autoptr(MhResult) row = mh_conn_query(self->own, error, "%s LIMIT 1", query->str);
    if (row == NULL)
        return FALSE;
    mh_result_next(row);
    /* Without these checks, MariaDB would lock an empty table for its first writer. */
    g_autoptr(GString) settings = g_string_new("SET unique_checks = 1");
    for (guint i = 0; shared_variables[i] != NULL; i++) {
        const char *value = mh_result_text(row, i) != NULL ? mh_result_text(row, i) : "";
        if (self->shared & 1U << i)
            mh_sql_append(settings,
                          *value != '\0' && value[strspn(value, G_CSET_DIGITS)] == '\0' ? ", %s = %s" : ", %s = %S",
                          shared_variables[i], value);
    }
    self->session =
        (MhScriptSession){ .settings = g_intern_string(settings->str),
                           .charset = g_intern_string(mh_result_text(row, CHARSET)),
                           .database = self->session.database,
                           .checks_foreign_keys = g_strcmp0(mh_result_text(row, FOREIGN_KEY_CHECKS), "0") != 0 &&
                                                  g_strcmp0(mh_result_text(row, FOREIGN_KEY_CHECKS), "OFF") != 0 };
    const char *sql_mode = mh_result_text(row, SQL_MODE) != NULL ? mh_result_text(row, SQL_MODE) : "";
    self->session.dialect = mh_sql_dialect(sql_mode, self->session.charset);
    mh_script_correct_mode(mh_statement_filter_script(self->filter), sql_mode);
    return TRUE;
}

/* The workers would wait for its locks, and could not see its rows. */
static gboolean
break_transaction(MhDispatcher *self, guint64 line, GError **error)
{
    if (!mh_conn_is_in_transaction(self->own))
        return TRUE;
    self->broken_at = self->broken_at != 0 ? self->broken_at : line;
    return mh_conn_run(self->own, error, "COMMIT");
}

static gboolean
settle(MhDispatcher *self, guint64 line, GError **error)
{
    return self->lanes == NULL || !mh_worker_pool_have(self->lanes, NULL) ||
           (break_transaction(self, line, error) && mh_worker_pool_drain(self->lanes, error));
}

static gboolean
go_on_in_order(MhDispatcher *self, const MhScriptStatement *statement, const char *cause, GError **error)
{
    if (self->lanes == NULL || !settle(self, statement->line, error))
        return self->lanes == NULL;
    mh_log(self->run->log, MH_LOG_INFO, "from line %" G_GUINT64_FORMAT " on, all runs in one session, because of %s",
           statement->line, cause);
    g_clear_pointer(&self->lanes, mh_worker_pool_free);
    return TRUE;
}

static gboolean
run_here(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = statement->objects->len > 0 ? statement->objects->pdata[0] : NULL;
    g_autoptr(GError) failure = NULL;
    self->has_begun |= statement->verb != MH_VERB_SET;
    mh_conn_run_any(self->own, statement->text, statement->length, &failure);
    /* Its locks were those of our own workers. */
    if (failure != NULL && mh_error_is_contention(failure) && statement->commits && self->lanes != NULL &&
        mh_worker_pool_have(self->lanes, NULL)) {
        g_clear_error(&failure);
        if (!settle(self, statement->line, error))
            return FALSE;
        mh_conn_run_any(self->own, statement->text, statement->length, &failure);
    }
    if (failure != NULL && !g_error_matches(failure, MH_SERVER_ERROR, DATABASE_EXISTS))
        return mh_propagate(&failure, error) ||
               mh_fail_while(error, "line %" G_GUINT64_FORMAT "%s%s", statement->line, object != NULL ? ", of " : "",
                             object != NULL ? object->label : "");
    if (failure != NULL)
        mh_log(self->run->log, MH_LOG_WARNING,
               "line %" G_GUINT64_FORMAT ": the database exists, and keeps its own character set and collation",
               statement->line);
    gboolean is_insert = statement->verb == MH_VERB_INSERT && object != NULL;
    mh_progress_advance(self->run->progress, (gint64)statement->length,
                        is_insert ? (gint64)mh_conn_affected_rows(self->own) : 0, (gint64)statement->length);
    if (failure != NULL || statement->only_reads)
        return TRUE;
    const MhRanStatement ran = { mh_script_lexer(statement), statement->line, object, statement->charset };
    return mh_changes_inspect(self->changes, self->own, &ran, error);
}

/* A barrier: all before it has ended, and nothing that was known before is taken for granted after it. */
static gboolean
run_alone(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    if (!settle(self, statement->line, error) || !run_here(self, statement, error))
        return FALSE;
    if (self->lanes != NULL)
        mh_worker_pool_forget(self->lanes);
    self->session.settings = NULL;
    return statement->verb != MH_VERB_OTHER || read_session(self, error);
}

static gboolean
run_setting(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhServer *server = mh_conn_server(self->own);
    gboolean sets_log = FALSE;
    gboolean hides_warnings = FALSE;
    for (guint i = 0; i < statement->variables->len; i++) {
        const char *name = statement->variables->pdata[i];
        int index = mh_name_index(shared_variables, name);
        if (mh_variable_hides_warnings(name)) {
            hides_warnings = TRUE;
            continue;
        }
        /* One that the server lacks stands in a comment for other servers, or is an error. */
        if (*name == '@' || mh_server_variable(server, name) == NULL || mh_name_index(own_variables, name) >= 0)
            continue;
        if (index < 0 && !go_on_in_order(self, statement, name, error))
            return FALSE;
        self->shared |= index >= 0 ? 1U << index : 0;
        sets_log |= index == LOG_BIN;
    }
    self->session.settings = NULL;
    gboolean was_committing = mh_conn_commits_each(self->own);
    if (!(statement->is_local ? run_here(self, statement, error)
                              : run_alone(self, statement, error) && read_session(self, error)))
        return FALSE;
    if (hides_warnings && !mh_reveal_warnings(self->own, error))
        return FALSE;
    if (!was_committing && mh_conn_commits_each(self->own))
        self->transaction_size = self->broken_at = 0;
    return !sets_log || !self->options->skip_binlog || mh_conn_run(self->own, error, "SET sql_log_bin = 0");
}

static gboolean
run_insert(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    gboolean fits = FALSE;
    if (self->lanes != NULL &&
        (!read_session(self, error) || !mh_worker_pool_judge(self->lanes, statement, &self->session, &fits, error)))
        return FALSE;
    gboolean is_open = mh_conn_is_in_transaction(self->own) || !mh_conn_commits_each(self->own);
    self->transaction_size += is_open ? statement->length : 0;
    if (!fits)
        return settle(self, statement->line, error) && run_here(self, statement, error);
    if (is_open && self->broken_at == 0 && self->transaction_size <= LARGEST_KEPT_TRANSACTION &&
        !mh_worker_pool_are_at(self->lanes, statement->objects->pdata[0]))
        return run_here(self, statement, error);
    if (is_open && self->broken_at == 0)
        self->broken_at = statement->line;
    self->has_begun = TRUE;
    return break_transaction(self, statement->line, error) &&
           mh_worker_pool_insert(self->lanes, statement, &self->session, error);
}

static gboolean
follow(MhDispatcher *self, const MhObject *table, const MhScriptStatement *statement, GError **error)
{
    self->has_begun = TRUE;
    return read_session(self, error) && mh_worker_pool_follow(self->lanes, table, statement, &self->session, error);
}

static gboolean
is_new(const MhDispatcher *self, const MhObject *object)
{
    g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
    return !g_hash_table_contains(self->created, key) &&
           !(mh_object_is_like_table(object) && mh_worker_pool_have(self->lanes, object));
}

static gboolean
run_creation(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = statement->objects->pdata[0];
    gboolean is_first = is_new(self, object);
    g_hash_table_add(self->created, mh_object_key(object->kind, object->database, object->name));
    if (object->kind == MH_OBJECT_TRIGGER && object->table != NULL) {
        g_autoptr(MhObject) table = mh_object_new(MH_OBJECT_TABLE, object->database, object->table);
        return follow(self, table, statement, error);
    }
    /* A foreign key needs the indexes of its parent. */
    for (guint i = 0; i < statement->parents->len; i++)
        if (!mh_worker_pool_await(self->lanes, statement->parents->pdata[i], error))
            return FALSE;
    if (!run_here(self, statement, error))
        return FALSE;
    /* With IF NOT EXISTS, it may be a table of the target's. */
    if (object->kind == MH_OBJECT_TABLE && is_first && !mh_overwrite_check_has_spared(self->guard, object))
        mh_worker_pool_adopt(self->lanes, object);
    return TRUE;
}

static gboolean
run_definition(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = statement->objects->pdata[0];
    gboolean is_local = self->lanes != NULL && (statement->is_local || statement->verb == MH_VERB_KEYS);
    for (guint i = 0; is_local && statement->verb == MH_VERB_DROP && i < statement->objects->len; i++)
        is_local = is_new(self, statement->objects->pdata[i]);
    if (!is_local || (statement->verb == MH_VERB_ALTER && mh_worker_pool_hold_keys(self->lanes, object))) {
        if (statement->verb == MH_VERB_DROP && object->kind == MH_OBJECT_DATABASE)
            self->session.database = NULL;
        return run_alone(self, statement, error);
    }
    return statement->verb == MH_VERB_CREATE ? run_creation(self, statement, error)
           : statement->verb == MH_VERB_DROP ? run_here(self, statement, error)
                                             : follow(self, object, statement, error);
}

/* It may have been held back, since nothing in it was wanted so far. */
static gboolean
create_database(MhDispatcher *self, const MhScriptStatement *statement, const char *database, GError **error)
{
    g_autoptr(GString) creation = mh_statement_filter_take_creation(self->filter, database);
    if (creation == NULL || mh_conn_run(self->side, NULL, "SHOW CREATE DATABASE %N", database))
        return TRUE;
    self->has_begun = TRUE;
    return (g_utf8_validate(creation->str, -1, NULL)
                ? mh_run_in_charset(self->own, statement->charset, creation->str, error)
                : mh_conn_run_text(self->own, creation, error)) ||
           mh_fail_while(error, "cannot create database %s", database);
}

static gboolean
enter_database(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *object = statement->objects->len > 0 ? statement->objects->pdata[0] : NULL;
    const char *database = mh_statement_filter_database(self->filter);
    if (object != NULL && object->kind == MH_OBJECT_DATABASE && statement->verb != MH_VERB_USE)
        return TRUE;
    if (object != NULL && !create_database(self, statement, object->database, error))
        return FALSE;
    if (database == NULL || (object == NULL && statement->verb != MH_VERB_OTHER) ||
        g_strcmp0(database, self->session.database) == 0)
        return TRUE;
    g_autofree char *use = mh_sql("USE %N", database);
    if (!create_database(self, statement, database, error))
        return FALSE;
    self->session.database = g_intern_string(database);
    return mh_run_in_charset(self->own, statement->charset, use, error) ||
           mh_fail_while(error, "line %" G_GUINT64_FORMAT, statement->line);
}

static gboolean
drop_rival(MhDispatcher *self, const MhScriptStatement *statement, const MhObject *rival, GError **error)
{
    g_autofree char *drop = mh_sql("DROP %s IF EXISTS %O", mh_object_kind_names[rival->kind], rival);
    g_autoptr(GPtrArray) unlinking = mh_overwrite_check_plan_unlinking(self->guard, rival, error);
    if (unlinking == NULL)
        return FALSE;
    self->has_begun = TRUE;
    for (guint i = 0; i < unlinking->len; i++)
        if (!mh_run_in_charset(self->own, statement->charset, unlinking->pdata[i], error))
            return mh_fail_while(error, "cannot drop a foreign key to %s", rival->label);
    if (self->lanes != NULL && !is_new(self, rival) && !settle(self, statement->line, error))
        return FALSE;
    return (mh_conn_run(self->own, error, "SET @myhaul_checks = @@foreign_key_checks, foreign_key_checks = 0") &&
            mh_run_in_charset(self->own, statement->charset, drop, error) &&
            mh_conn_run(self->own, error, "SET foreign_key_checks = @myhaul_checks")) ||
           mh_fail_while(error, "cannot drop %s", rival->label);
}

/* What the statement leaves in its session that the workers cannot share, or NULL. */
static const char *
find_private_state(const MhScriptStatement *statement)
{
    MhLexer lexer = mh_script_lexer(statement);
    if (mh_lexer_sees(&lexer, "CREATE TEMPORARY") || mh_lexer_sees(&lexer, "CREATE OR REPLACE TEMPORARY"))
        return "a temporary table";
    return mh_lexer_sees(&lexer, "FLUSH") && mh_lexer_has_any(lexer, "LOCK EXPORT") ? "a read lock" : NULL;
}

/* LOCK TABLES would keep the workers out, but a FLUSH may have taken a lock. */
static gboolean
run_locking(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    MhLexer lexer = mh_script_lexer(statement);
    return self->lanes != NULL || !mh_lexer_sees(&lexer, "UNLOCK") || run_here(self, statement, error);
}

gboolean
mh_dispatcher_run(MhDispatcher *self, const MhScriptStatement *statement, GError **error)
{
    const MhObject *rival = NULL;
    if (!mh_overwrite_check_admit(self->guard, statement, &rival, error))
        return FALSE;
    if (statement->commits) {
        if (statement->verb != MH_VERB_COMMIT && !break_transaction(self, statement->line, error))
            return FALSE;
        self->transaction_size = self->broken_at = 0;
    }
    if (!enter_database(self, statement, error) || (rival != NULL && !drop_rival(self, statement, rival, error)))
        return FALSE;
    const char *cause = statement->verb >= MH_VERB_SERVER ? find_private_state(statement) : NULL;
    self->may_have_written &= mh_conn_is_in_transaction(self->own);
    self->may_have_written |= !statement->only_reads && statement->verb != MH_VERB_SET &&
                              statement->verb != MH_VERB_USE && statement->verb != MH_VERB_BEGIN &&
                              statement->verb != MH_VERB_LOCK;
    switch (statement->verb) {
    case MH_VERB_SET:
        return run_setting(self, statement, error);
    case MH_VERB_INSERT:
        return run_insert(self, statement, error);
    case MH_VERB_CREATE:
    case MH_VERB_DROP:
    case MH_VERB_ALTER:
    case MH_VERB_KEYS:
        return run_definition(self, statement, error);
    case MH_VERB_USE:
        return TRUE;
    case MH_VERB_LOCK:
        return run_locking(self, statement, error);
    case MH_VERB_ROLLBACK:
        if (self->broken_at != 0)
            return mh_fail(error, MH_ERROR_FAILED,
                           "line %" G_GUINT64_FORMAT
                           " rolls back a transaction that was committed in line %" G_GUINT64_FORMAT
                           ", to load it in parallel. This script needs --threads 1",
                           statement->line, self->broken_at);
        self->transaction_size = 0;
        return run_here(self, statement, error);
    case MH_VERB_COMMIT:
        return run_here(self, statement, error);
    default:
        return (cause == NULL || go_on_in_order(self, statement, cause, error)) && run_alone(self, statement, error);
    }
}

gboolean
mh_dispatcher_finish(MhDispatcher *self, GError **error)
{
    if (self->broken_at != 0 || (self->may_have_written && mh_conn_is_in_transaction(self->own)))
        return mh_fail(error, MH_ERROR_DAMAGED, MH_ENDS_UNCOMMITTED);
    return settle(self, 0, error);
}
