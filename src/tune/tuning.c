/* The step of a restore that tunes the target.
 *
 *     check:         whether the redo log may be turned off
 *     PREPARE:       puts back what a killed load has left, and turns local_infile on, by which the plan is made
 *     CHANGE:        changes what pays for that plan; a setting that the server refuses is a warning
 *     FILL:          turns the redo log off, once no obstacle was met and what the load replaces is gone
 *     LOADED, undo:  puts the settings back, even after the run was cancelled */
#include "myhaul/tune/tuning.h"
#include "myhaul/model/working_names.h"

#include "myhaul/model/summary.h"
#include "myhaul/server/activity.h"
#include "record.h"
#include "settings.h"

#define FIRST_WITH_OPTIONAL_REDO 80021

typedef struct {
    MhRestoreStep step;
    MhLog *log;
    MhTuningOptions options;
    MhServer *server;     /* of its own, since it outlasts an attempt */
    gboolean is_owner;    /* of the settings, and so it has to put them back */
    MhConn *conn;         /* holds the lock for that */
    gboolean has_claimed; /* or has tried to */
    gboolean has_chosen;  /* all settings */
    guint process;        /* the target's, if it is on this host */
    MhChoice local_infile;
} MhTuning;

/* The keys of the tables of which nothing stays that was there before the load. */
static GHashTable *
list_replaced(const MhCatalog *catalog, MhExistingPolicy existing)
{
    gboolean keeps_rows = existing == MH_EXISTING_APPEND || existing == MH_EXISTING_SKIP;
    /* Under MH_EXISTING_FAIL, a table that exists either stops the load or was made by the load that it resumes. */
    gboolean drops_tables = existing == MH_EXISTING_DROP || existing == MH_EXISTING_FAIL;
    GHashTable *keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; !keeps_rows && i < catalog->objects->len; i++) {
        const MhObject *object = catalog->objects->pdata[i];
        if (object->has_rows || (drops_tables && object->definition != NULL))
            g_hash_table_add(keys, mh_object_key(object->kind, object->database, object->name));
    }
    return keys;
}

/* Without its redo log, a server does not survive a crash, and all on it is lost. */
static gboolean
check(MhRestoreStep *step, MhRestore *restore, GError **error)
{
    MhServer *server = restore->target;
    if (!((MhTuning *)step)->options.disables_redo_log)
        return TRUE;
    if (mh_server_is_mariadb(server) || mh_server_version_number(server) < FIRST_WITH_OPTIONAL_REDO) {
        g_ptr_array_add(restore->obstacles, g_strdup("--disable-redo-log needs MySQL 8.0.21 or later"));
        return TRUE;
    }
    g_autoptr(MhConn) conn = mh_conn_open(server, MH_SESSION_READ, error);
    if (conn == NULL)
        return FALSE;
    /* An account that cannot see all tables cannot read innodb_table_stats either, so none is missed in silence. */
    g_autoptr(MhResult) tables =
        mh_conn_query(conn, error,
                      "SELECT DISTINCT database_name, table_name FROM mysql.innodb_table_stats UNION "
                      "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE'");
    if (tables == NULL)
        return mh_fail_while(error, "--disable-redo-log cannot tell what the server holds");
    g_autoptr(GHashTable) replaced = list_replaced(restore->catalog, restore->options.load.existing);
    while (mh_result_next(tables)) {
        const char *database = mh_result_text(tables, 0);
        const char *name = mh_result_text(tables, 1);
        const char *partition = strstr(name, "#p#");
        g_autofree char *table = partition != NULL ? g_strndup(name, (gsize)(partition - name)) : g_strdup(name);
        g_autofree char *key = mh_object_key(MH_OBJECT_TABLE, database, table);
        if (mh_database_is_system(database) || g_str_has_prefix(name, MH_JOURNAL_PREFIX) ||
            g_hash_table_contains(replaced, key))
            continue;
        g_ptr_array_add(restore->obstacles,
                        g_strdup_printf("--disable-redo-log is refused, since a crash would then destroy "
                                        "the server, and it holds other data, such as %s.%s",
                                        database, table));
        break;
    }
    return TRUE;
}

static gboolean
change(const MhTuning *self, const char *name, guint64 value, GString *changes, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_record_change(self->conn, name, value, &failure))
        g_string_append_printf(changes, "%s%s = %" G_GUINT64_FORMAT, changes->len > 0 ? ", " : "", name, value);
    else if (mh_error_is_refusal(failure))
        mh_log(self->log, MH_LOG_WARNING, "%s stays as it is: %s", name, failure->message);
    else
        return mh_propagate(&failure, error);
    return TRUE;
}

/* Leaves `conn` NULL if this load may not change the settings, or need not. */
static gboolean
claim(MhTuning *self, const MhRestore *restore, gboolean is_wanted, GError **error)
{
    self->has_claimed = TRUE;
    self->server = mh_server_new(restore->options.target, restore->run->cancellable, error);
    g_autoptr(MhConn) conn = self->server != NULL ? mh_conn_open(self->server, MH_SESSION_CLEANUP, error) : NULL;
    if (conn == NULL)
        return FALSE;
    g_autoptr(GError) failure = NULL;
    gboolean is_claimed = FALSE;
    if (mh_record_claim(conn, &is_claimed, &failure) && is_claimed && mh_record_exists(conn)) {
        mh_log(self->log, MH_LOG_WARNING, "a load that was killed has left the target tuned");
        mh_record_undo(conn, self->log, MH_LOG_INFO, &failure);
    }
    if (failure != NULL && !mh_error_is_refusal(failure))
        return mh_propagate(&failure, error);
    if (failure != NULL || (is_wanted && !is_claimed))
        mh_log(self->log, MH_LOG_WARNING, "the target's settings stay as they are: %s",
               failure != NULL ? failure->message : "another load is tuning it");
    else if (!is_claimed)
        mh_log(self->log, MH_LOG_WARNING,
               "the target is tuned, by a load that is running or whose session has not ended");
    else if (is_wanted)
        self->conn = g_steal_pointer(&conn);
    self->is_owner = self->conn != NULL;
    return self->conn == NULL || mh_settings_reread(self->conn, error);
}

/* The connection lies idle, so a NAT or a proxy may have cut it, while its session lives on and holds the lock. Leaves
 * `conn` NULL if another load has taken the lock, which has then put the settings back. */
static gboolean
reconnect(MhTuning *self, GError **error)
{
    if (!self->is_owner || (self->conn != NULL && mh_conn_run(self->conn, NULL, "DO 0")))
        return TRUE;
    g_clear_pointer(&self->conn, mh_conn_free);
    gboolean is_alone = mh_server_kill_orphans(self->server);
    g_autoptr(MhConn) conn = mh_conn_open(self->server, MH_SESSION_CLEANUP, error);
    gboolean is_claimed = FALSE;
    if (conn == NULL || !mh_record_claim(conn, &is_claimed, error))
        return FALSE;
    if (!is_claimed && !is_alone)
        return mh_fail(error, MH_ERROR_FAILED,
                       "the session that tuned the target has lost its connection, but lives on");
    self->is_owner = is_claimed;
    self->conn = is_claimed ? g_steal_pointer(&conn) : NULL;
    return TRUE;
}

/* A load for which nothing pays opens no connection for that, and creates no table. */
static gboolean
apply(MhTuning *self, const MhRestore *restore, const MhChoice *choices, gsize count, GError **error)
{
    g_autoptr(GString) changes = g_string_new(NULL);
    for (const MhChoice *choice = choices; choice < choices + count; choice++) {
        if (choice->reason != NULL)
            continue;
        if (!self->has_claimed && !claim(self, restore, TRUE, error))
            return FALSE;
        if (self->is_owner && !change(self, choice->name, choice->value, changes, error))
            return FALSE;
    }
    if (changes->len > 0)
        mh_log(self->log, MH_LOG_INFO, "until the load ends, the target has %s", changes->str);
    return changes->len == 0 || mh_settings_reread(self->conn, error);
}

static gboolean
begin(MhTuning *self, const MhRestore *restore, GError **error)
{
    self->log = restore->run->log;
    g_autoptr(MhConn) conn = mh_conn_open(restore->target, MH_SESSION_READ, error);
    if (conn == NULL)
        return FALSE;
    self->process = mh_conn_peer_process(conn);
    gboolean is_wanted = self->options.tunes || self->options.disables_redo_log;
    if ((self->options.disables_redo_log || mh_record_exists(conn)) && !claim(self, restore, is_wanted, error))
        return FALSE;
    if (self->options.tunes) {
        const MhTargetSettings target = mh_settings_of(self->is_owner ? self->server : restore->target, self->process);
        guint64 row_bytes = mh_objects_totals(restore->catalog->objects).bytes;
        self->local_infile = mh_choose_local_infile(&target, row_bytes, restore->options.load.direct);
        if (!apply(self, restore, &self->local_infile, 1, error))
            return FALSE;
    }
    /* The load's own MhServer has to learn of the new values. */
    return !self->has_claimed || mh_settings_reread(conn, error);
}

static void
note_reason(GString *reasons, const MhChoice *choice)
{
    if (choice->reason != NULL)
        g_string_append_printf(reasons, "%s%s (%s)", reasons->len > 0 ? ", " : "", choice->name, choice->reason);
}

static gboolean
tune(MhTuning *self, const MhRestore *restore, GError **error)
{
    /* A large dump's files may have been checked meanwhile. */
    if (!reconnect(self, error))
        return FALSE;
    const MhLoadWork *work = &restore->load.result.work;
    const MhTargetSettings target = mh_settings_of(restore->target, self->process);
    const MhChoice choices[] = { mh_choose_buffer_pool(&target, work), mh_choose_redo(&target, work),
                                 mh_choose_flushing(&target, work) };
    if (!apply(self, restore, choices, G_N_ELEMENTS(choices), error))
        return FALSE;
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(choices); i++)
        note_reason(reasons, &choices[i]);
    note_reason(reasons, &self->local_infile);
    if (reasons->len > 0)
        mh_log(self->log, MH_LOG_INFO, "--tune leaves alone: %s", reasons->str);
    return TRUE;
}

static gboolean
follow_plan(MhTuning *self, const MhRestore *restore, GError **error)
{
    if (self->has_chosen)
        return TRUE;
    self->has_chosen = TRUE;
    if (self->options.tunes && !tune(self, restore, error))
        return FALSE;
    mh_settings_advise(self->is_owner ? self->server : restore->target, &restore->load.result.work, self->options.tunes,
                       self->log);
    return TRUE;
}

static gboolean
disable_redo_log(MhTuning *self, GError **error)
{
    if (!self->options.disables_redo_log || !self->is_owner)
        return TRUE;
    if (!reconnect(self, error))
        return FALSE;
    if (!self->is_owner) {
        mh_log(self->log, MH_LOG_WARNING, "the redo log stays on: another load has begun to tune the target");
        return TRUE;
    }
    g_autofree char *state = mh_activity_status_text(self->conn, "Innodb_redo_log_enabled", error);
    g_autoptr(GString) changes = g_string_new(NULL);
    if (state == NULL || (strcmp(state, "OFF") != 0 && !change(self, MH_REDO_LOG, 0, changes, error)))
        return FALSE;
    if (changes->len > 0)
        mh_log(self->log, MH_LOG_INFO, "until the load ends, the target has no redo log");
    self->options.disables_redo_log = FALSE;
    return TRUE;
}

static gboolean
put_back(MhTuning *self, GError **error)
{
    if (!reconnect(self, error))
        return mh_fail_while(error, "the target may still be tuned, until its restart or the next load");
    if (self->is_owner && !mh_record_undo(self->conn, self->log, MH_LOG_DETAIL, error))
        return mh_fail_while(error, "the target is still tuned, until its restart or the next load");
    return TRUE;
}

static gboolean
end(MhRestoreStep *step, GError **error)
{
    MhTuning *self = (MhTuning *)step;
    g_autoptr(GError) failure = NULL;
    /* The undo passes over what is back already, so it can be repeated. */
    if (!put_back(self, &failure) && mh_error_is_disconnection(failure)) {
        g_clear_error(&failure);
        put_back(self, &failure);
    }
    self->is_owner = FALSE;
    g_clear_pointer(&self->conn, mh_conn_free);
    g_clear_pointer(&self->server, mh_server_free);
    return mh_propagate(&failure, error);
}

static gboolean
enter(MhRestoreStep *step, MhRestorePhase phase, MhRestore *restore, GError **error)
{
    if (phase == MH_RESTORE_PREPARE)
        return begin((MhTuning *)step, restore, error);
    if (phase == MH_RESTORE_CHANGE)
        return follow_plan((MhTuning *)step, restore, error);
    if (phase == MH_RESTORE_FILL)
        return disable_redo_log((MhTuning *)step, error);
    return phase != MH_RESTORE_LOADED || end(step, error);
}

MhRestoreStep *
mh_tuning_step_new(const MhTuningOptions *options)
{
    MhTuning *self = g_new(MhTuning, 1);
    *self = (MhTuning){ .step = { .check = check, .enter = enter, .undo = end }, .options = *options };
    return &self->step;
}
