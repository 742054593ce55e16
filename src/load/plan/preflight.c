/* The look at the target that comes before any change, and the answers that the rest of the engine takes from it. */
#include "accounts.h"
#include "load/direct/direct.h"
#include "load/load_lock.h"
#include "load/loader.h"
#include "myhaul/server/accounts.h"
#include "myhaul/server/errant.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/listing.h"

const char *const mh_existing_policy_names[] = { "fail", "drop", "truncate", "skip", "fill", "append", NULL };
const char *const mh_load_action_names[] = { "create", "replace", "fill", "truncate", "append", "keep", NULL };

const MhObject *
mh_loader_existing(const MhLoader *self, const MhObject *object)
{
    g_autofree char *key = mh_inspect_key(self->server, object->kind, object->database, object->name);
    return g_hash_table_lookup(self->existing, key);
}

const MhObject *
mh_loader_incoming(const MhLoader *self, MhObjectKind kind, const char *database, const char *name)
{
    if (!g_utf8_validate(database, -1, NULL) || !g_utf8_validate(name, -1, NULL))
        return NULL;
    g_autofree char *key = mh_inspect_key(self->server, kind, database, name);
    return g_hash_table_lookup(self->incoming, key);
}

MhLoadAction
mh_loader_action(const MhLoader *self, gconstpointer subject)
{
    gpointer action = NULL;
    return g_hash_table_lookup_extended(self->actions, subject, NULL, &action) ? (MhLoadAction)GPOINTER_TO_UINT(action)
                                                                               : MH_LOAD_KEEP;
}

gboolean
mh_loader_creates(const MhLoader *self, gconstpointer subject)
{
    return mh_loader_action(self, subject) <= MH_LOAD_REPLACE;
}

gboolean
mh_loader_fills(const MhLoader *self, const char *database, const char *name)
{
    return mh_loader_action(self, mh_loader_incoming(self, MH_OBJECT_TABLE, database, name)) != MH_LOAD_KEEP;
}

gboolean
mh_loader_sweeps(const MhLoader *self, const char *database, MhObjectKind kind, const char *name)
{
    return self->options->empties_databases && !mh_database_is_system(database) &&
           mh_loader_incoming(self, MH_OBJECT_DATABASE, database, database) != NULL &&
           mh_loader_incoming(self, kind, database, name) == NULL && !g_str_has_prefix(name, MH_JOURNAL_PREFIX);
}

void
mh_loader_obstruct(MhLoader *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(self->obstacles, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

char *
mh_subject_of(const MhObject *object)
{
    return mh_object_key(object->kind, object->database, object->name);
}

/* Returns FALSE only for a failure that is no refusal. */
static gboolean
set_or_obstruct(MhLoader *self, MhConn *conn, const char *setting, const char *purpose, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_conn_run(conn, &failure, "SET %s", setting) || !mh_error_is_refusal(failure))
        return mh_propagate(&failure, error);
    if (conn == mh_loader_conn(self))
        mh_loader_obstruct(self, "cannot %s: %s", purpose, failure->message);
    return TRUE;
}

static gboolean
prepare_session(MhLoader *self, MhConn *conn, GError **error)
{
    const MhServer *server = self->server;
    gboolean has_definitions =
        self->catalog->objects->len > 0 && ((const MhObject *)self->catalog->objects->pdata[0])->definition != NULL;
    if (self->options->skip_binlog && mh_server_variable_is_on(server, "log_bin") &&
        !set_or_obstruct(self, conn, "sql_log_bin = 0", "honour --skip-binlog", error))
        return FALSE;
    if (self->catalog->origin.in_local_time && !mh_conn_keep_time_zone(conn, error))
        return FALSE;
    /* The source may hold rows that break its own CHECKs. */
    return !has_definitions || mh_server_variable(server, "check_constraint_checks") == NULL ||
           mh_conn_run(conn, error, "SET check_constraint_checks = 0");
}

static gboolean
connect_workers(MhLoader *self, GError **error)
{
    const char *load = self->identity[MH_IDENTITY_NAMES];
    GCancellable *cancellable = self->run->cancellable;
    self->connections = mh_conn_open_many(self->server, MH_SESSION_WRITE, self->run->threads + 1, NULL, error);
    if (self->connections == NULL)
        return FALSE;
    self->owner = g_ptr_array_steal_index(self->connections, self->run->threads);
    if (!self->is_dry && (!mh_load_lock_claim(self->owner, load, self->restore->input.token, cancellable, error) ||
                          !mh_load_lock_clear(mh_loader_conn(self), load, cancellable, error)))
        return FALSE;
    for (guint i = 0; i < self->connections->len; i++) {
        MhConn *conn = self->connections->pdata[i];
        if (!prepare_session(self, conn, error) || !mh_conn_prepare_for_indexes(conn, self->run->threads, error) ||
            (!self->is_dry && !mh_load_lock_enlist(conn, load, i, error)))
            return FALSE;
    }
    return TRUE;
}

static void
index_incoming(MhLoader *self)
{
    for (guint i = 0; i < self->catalog->objects->len; i++) {
        MhObject *object = self->catalog->objects->pdata[i];
        if (!g_hash_table_insert(self->incoming,
                                 mh_inspect_key(self->server, object->kind, object->database, object->name), object))
            mh_loader_obstruct(self,
                               "the name of %s differs from another only in case, which the target ignores. Leave one "
                               "out with -O, or use --rename",
                               object->label);
    }
}

/* An object that is both read and written, or NULL. */
static const MhObject *
find_overlap(const MhLoader *self)
{
    for (guint i = 0; i < self->catalog->objects->len; i++) {
        const MhObject *read = ((const MhObject *)self->catalog->objects->pdata[i])->original;
        if (read->kind != MH_OBJECT_DATABASE &&
            mh_loader_incoming(self, read->kind, read->database, read->name) != NULL)
            return read;
    }
    return NULL;
}

static gboolean
replicates_to_source(const MhLoader *self)
{
    const GPtrArray *upstreams = self->catalog->origin.upstreams;
    for (guint i = 0; upstreams != NULL && i < upstreams->len && !self->options->skip_binlog; i++) {
        const MhUpstream *upstream = upstreams->pdata[i];
        if (upstream->server_id == mh_server_variable_number(self->server, "server_id") &&
            g_strcmp0(upstream->server_uuid, mh_server_variable(self->server, "server_uuid")) == 0)
            return mh_server_variable_is_on(self->server, "log_bin");
    }
    return FALSE;
}

/* A dump that is still being read from the target must be neither overwritten nor waited for. */
static gboolean
check_source(MhLoader *self, GError **error)
{
    const MhOrigin *origin = &self->catalog->origin;
    const MhObject *overlap = self->restore->input.is_live ? find_overlap(self) : NULL;
    if (overlap != NULL && replicates_to_source(self))
        return mh_fail(error, MH_ERROR_USAGE,
                       "the source is a replica of the target, so the load would overwrite %s while it is read. Go "
                       "through a stored dump. Nothing was changed",
                       overlap->label);
    gboolean is_here = self->restore->input.is_own_source;
    if (!is_here && origin->witness != NULL &&
        !mh_conn_sees_tag(mh_loader_conn(self), origin->witness, &is_here, error))
        return FALSE;
    if (!is_here)
        return TRUE;
    if (overlap != NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "the target is the source itself, and %s would be copied onto itself. Name another server, "
                       "or use --rename. Nothing was changed",
                       overlap->label);
    if (self->catalog->accounts != NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "the target is the source itself, and has its accounts. Leave out --users");
    return !origin->blocks_ddl ||
           mh_fail(error, MH_ERROR_USAGE,
                   "the target is the source itself, where the dump's lock keeps the load from creating tables. Use "
                   "'myhaul copy', or dump with --lock ftwrl. Nothing was changed");
}

static gboolean
read_target(MhLoader *self, GError **error)
{
    MhConn *conn = mh_loader_conn(self);
    self->existing = mh_inspect_existing(conn, self->catalog->objects, error);
    self->grants = self->existing != NULL ? mh_grants_read(conn, NULL, NULL, error) : NULL;
    if (self->grants == NULL)
        return FALSE;
    g_autoptr(GError) failure = NULL;
    self->accounts = mh_accounts_existing(conn, &failure);
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}

static gboolean
check_not_replica(MhLoader *self, GError **error)
{
    char *obstacle = NULL;
    if (!self->options->skip_binlog && !mh_errant_find_obstacle(mh_loader_conn(self), self->run->log, &obstacle, error))
        return FALSE;
    if (obstacle != NULL)
        g_ptr_array_add(self->obstacles, obstacle);
    return TRUE;
}

gboolean
mh_preflight(MhLoader *loader, GError **error)
{
    mh_identify_load(loader);
    index_incoming(loader);
    if (!connect_workers(loader, error) || !check_source(loader, error))
        return FALSE;
    /* Accounts that are loaded alone have no journal. */
    if (loader->catalog->objects->len > 0 && !mh_find_earlier_loads(loader, error))
        return FALSE;
    return loader->restore->result.is_complete ||
           (read_target(loader, error) && check_not_replica(loader, error) &&
            (!loader->options->direct || mh_direct_check_server(loader, error)) && mh_decide_actions(loader, error) &&
            mh_plan_accounts(loader, error) && mh_plan_tables(loader, error) && mh_plan_triggers(loader, error) &&
            mh_plan_foreign_keys(loader, error) && mh_check_target(loader, error) &&
            mh_check_privileges(loader, error) && mh_plan_routine_grants(loader, error));
}
