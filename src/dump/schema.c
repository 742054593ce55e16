#include "schema.h"

#include <stdatomic.h>

#include "myhaul/base/bytes.h"
#include "myhaul/layout/layout.h"
#include "myhaul/model/flaws.h"
#include "myhaul/model/working_names.h"
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/server/connection/spread.h"
#include "myhaul/server/schema/definitions.h"
#include "myhaul/server/schema/listing.h"
#include "myhaul/snapshot/ddl_watch.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/definition/order.h"
#include "myhaul/sql/definition/uses.h"
#include "unfinished_swap.h"

static gboolean
is_passed_over(const MhSelection *selection, const MhObject *object)
{
    GHashTable *working_objects = mh_selection_flags(selection)->working_objects;
    if (working_objects == NULL)
        return mh_selection_spares(selection, object) || mh_object_is_loads_own(object);
    g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
    return !g_hash_table_contains(working_objects, key);
}

typedef struct {
    const MhSelection *selection;
    gboolean with_sizes;
    GHashTable *contents; /* from each database that is wanted to its list of objects */
} Listing;

static gboolean
list_contents(MhConn *conn, gpointer item, gpointer data, GError **error)
{
    const Listing *self = data;
    const MhObject *database = item;
    GPtrArray *objects = g_hash_table_lookup(self->contents, database);
    return mh_inspect_objects(conn, database->name, self->selection, self->with_sizes, objects, error);
}

static GPtrArray *
list_all(MhConn *conn, const GPtrArray *helpers, const MhSelection *selection, gboolean with_sizes, GError **error)
{
    g_autoptr(GPtrArray) databases = mh_inspect_databases(conn, error);
    if (databases == NULL)
        return NULL;
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autoptr(GHashTable) contents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    MH_FOREACH (MhObject, database, databases) {
        if (is_passed_over(selection, database) || !mh_selection_wants_database(selection, database->name))
            continue;
        g_ptr_array_add(wanted, database);
        g_hash_table_insert(contents, database, mh_object_list_new());
    }
    Listing listing = { .selection = selection, .with_sizes = with_sizes, .contents = contents };
    if (!mh_conn_spread(conn, helpers, wanted, list_contents, &listing, error))
        return NULL;

    GPtrArray *all = mh_object_list_new();
    MH_FOREACH (MhObject, database, databases) {
        if (!is_passed_over(selection, database))
            g_ptr_array_add(all, mh_object_ref(database));
        const GPtrArray *objects = g_hash_table_lookup(contents, database);
        for (guint i = 0; objects != NULL && i < objects->len; i++)
            g_ptr_array_add(all, mh_object_ref(objects->pdata[i]));
    }
    return all;
}

static GPtrArray *
list_selected(MhConn *conn, const GPtrArray *helpers, const MhSelection *selection, gboolean with_sizes,
              gboolean *is_partial, MhLog *log, GError **error)
{
    g_autoptr(GPtrArray) all = list_all(conn, helpers, selection, with_sizes, error);
    if (all == NULL)
        return NULL;
    mh_flag_swapped_tables(all);
    for (guint i = all->len; i > 0; i--)
        if (is_passed_over(selection, all->pdata[i - 1]))
            g_ptr_array_remove_index(all, i - 1);
    return mh_selection_apply(selection, all, is_partial, log, error);
}

GPtrArray *
mh_schema_list(MhConn *conn, const GPtrArray *helpers, const MhSelection *selection, gboolean *is_partial, MhLog *log,
               GError **error)
{
    g_autoptr(GPtrArray) objects =
        list_selected(conn, helpers, selection, mh_selection_wants_data(selection), is_partial, log, error);
    if (objects == NULL)
        return NULL;
    for (guint i = 0; i < objects->len && mh_selection_wants_data(selection); i++) {
        MhObject *table = objects->pdata[i];
        table->has_rows = mh_table_owns_rows(table) && table->omission == NULL &&
                          (mh_selection_parts_of(selection, table->database, table->name) & MH_PART_DATA) != 0;
        if (!table->has_rows)
            table->rows = table->bytes = 0;
        if (table->kind == MH_OBJECT_TABLE && !mh_table_owns_rows(table)) {
            mh_log(log, MH_LOG_INFO, "%s (%s) keeps no rows of its own, so only its definition is dumped", table->label,
                   table->engine);
        }
    }
    return g_steal_pointer(&objects);
}

static gboolean
read_object(MhInspector *inspector, MhConn *conn, MhObject *object, GError **error)
{
    if (object->omission != NULL)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    if (!mh_inspector_read(inspector, conn, object, &failure)) {
        if (failure->domain != MH_UNDUMPABLE_ERROR)
            return mh_propagate(&failure, error);
        if (object->has_rows || object->definition == NULL || object->kind != MH_OBJECT_TABLE) {
            g_autofree char *context = g_strdup_printf("cannot read %s: ", object->label);
            mh_object_omit(object, failure->message + strlen(context));
            return TRUE;
        }
        /* Only its rows cannot be dumped, and those are not wanted. */
        mh_table_forget_rows(object);
        g_clear_error(&failure);
    }
    mh_flag_interim_names(object);
    /* The user should hear now, not on the day of the restore, that a load would refuse it. */
    if (!mh_definition_check(object, &failure)) {
        if (object->kind == MH_OBJECT_DATABASE)
            return mh_propagate(&failure, error);
        g_autofree char *reason = g_strconcat("a load would refuse it: ", failure->message, NULL);
        mh_object_omit(object, reason);
    }
    return TRUE;
}

static gboolean
uses_any(const MhObject *view, GHashTable *keys, gboolean ignores_case)
{
    g_autoptr(GPtrArray) used = mh_object_uses(view, ignores_case);
    MH_FOREACH (const MhObject, object, used) {
        g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
        if (g_hash_table_contains(keys, key))
            return TRUE;
    }
    return FALSE;
}

/* A target that lacks the policy does not get the table. */
static gboolean
has_masking_policy(const MhObject *object)
{
    g_auto(GStrv) policies = object->definition_flaw != NULL ? mh_names_after(object, "MASKING POLICY") : NULL;
    return policies != NULL && policies[0] != NULL;
}

/* Omits the triggers of omitted tables, and marks the views that use an omitted object. */
static void
follow_omissions(const GPtrArray *objects, gboolean ignores_case)
{
    g_autoptr(GHashTable) lacking = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    MH_FOREACH (MhObject, object, objects) {
        g_autofree char *table =
            object->table != NULL ? mh_object_key(MH_OBJECT_TABLE, object->database, object->table) : NULL;
        const MhObject *owner = table != NULL ? g_hash_table_lookup(lacking, table) : NULL;
        if (owner != NULL && owner->omission != NULL)
            mh_object_omit(object, "its table is");
        if (object->omission != NULL || has_masking_policy(object))
            g_hash_table_insert(lacking, mh_object_key(object->kind, object->database, object->name), object);
    }
    if (g_hash_table_size(lacking) == 0)
        return;
    g_autoptr(GPtrArray) views = mh_views_in_order(objects, ignores_case);
    MH_FOREACH (MhObject, view, views) {
        if (view->definition == NULL || view->broken || !uses_any(view, lacking, ignores_case))
            continue;
        view->broken = TRUE;
        g_hash_table_insert(lacking, mh_object_key(view->kind, view->database, view->name), view);
    }
}

typedef struct {
    MhInspector *inspector;
    MhSnapshot *snapshot;
    gboolean needs_view_columns;
    /* An object that DDL has touched. A failed job would cancel the whole run, but the dump can start again. */
    _Atomic(const MhObject *) *changed;
    MhObject *object;
} Reading;

static gboolean
read_definition(gpointer data, guint worker, GError **error)
{
    const Reading *self = data;
    MhObject *object = self->object;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GError) ddl_failure = NULL;
    MhConn *conn = mh_snapshot_worker(self->snapshot, worker);
    if (read_object(self->inspector, conn, object, &failure) && object->kind == MH_OBJECT_VIEW &&
        self->needs_view_columns)
        mh_inspect_view_columns(conn, object, &failure);
    if (!mh_snapshot_check_ddl(self->snapshot, worker, object, FALSE, &ddl_failure) &&
        ddl_failure->domain == MH_SCHEMA_ERROR) {
        atomic_store(self->changed, object);
        return TRUE;
    }
    return mh_propagate(failure != NULL ? &failure : &ddl_failure, error);
}

gboolean
mh_schema_read(const MhCatalog *catalog, MhSnapshot *snapshot, MhJobs *jobs, GError **error)
{
    const GPtrArray *objects = catalog->objects;
    g_autoptr(MhInspector) inspector = mh_inspector_new(mh_conn_server(mh_snapshot_control(snapshot)));
    _Atomic(const MhObject *) changed = NULL;
    for (guint i = 0; i < objects->len; i++) {
        Reading reading = { .inspector = inspector,
                            .snapshot = snapshot,
                            .needs_view_columns = mh_layout(catalog->layout)->needs_view_columns,
                            .changed = &changed,
                            .object = objects->pdata[i] };
        mh_jobs_run(jobs, "read definition", read_definition, g_memdup2(&reading, sizeof reading), g_free, 0, NULL);
    }
    if (!mh_jobs_wait(jobs, error))
        return FALSE;
    if (atomic_load(&changed) != NULL)
        return mh_fail_for_ddl(error, atomic_load(&changed));
    follow_omissions(objects, catalog->origin.ignores_case);
    return mh_snapshot_end_definitions(snapshot, error);
}

gboolean
mh_schema_preview(MhConn *conn, const GPtrArray *objects, GError **error)
{
    g_autoptr(MhInspector) inspector = mh_inspector_new(mh_conn_server(conn));
    for (guint i = 0; i < objects->len; i++)
        if (!read_object(inspector, conn, objects->pdata[i], error))
            return FALSE;
    follow_omissions(objects, mh_server_variable_number(mh_conn_server(conn), "lower_case_table_names") != 0);
    return TRUE;
}

void
mh_schema_drop_unselected(const GPtrArray *objects, const MhSelection *selection)
{
    MH_FOREACH (MhObject, object, objects) {
        guint parts = object->kind == MH_OBJECT_TABLE ? mh_selection_parts_of(selection, object->database, object->name)
                                                      : MH_ALL_PARTS;
        if ((!mh_selection_wants_schemas(selection) && object->kind <= MH_OBJECT_TABLE) ||
            (parts & MH_PART_SCHEMA) == 0) {
            g_clear_pointer(&object->definition, mh_string_free);
            g_clear_pointer(&object->definition_flaw, g_free);
        }
        if (!object->has_rows)
            g_clear_pointer(&object->rows_flaw, g_free);
    }
}

static gboolean
confirm_accounts(MhConn *conn, const GPtrArray *accounts, GError **error)
{
    g_autoptr(GPtrArray) present = mh_accounts_read(conn, error);
    gboolean are_same = present != NULL && present->len == accounts->len;
    for (guint i = 0; are_same && i < accounts->len; i++) {
        const MhAccount *before = accounts->pdata[i];
        const MhAccount *now = present->pdata[i];
        are_same = g_strcmp0(before->definition, now->definition) == 0 &&
                   g_strv_equal((const char *const *)before->grants, (const char *const *)now->grants);
    }
    if (present != NULL && !are_same)
        g_set_error(error, MH_SCHEMA_ERROR, 0, "the accounts changed while the snapshot was being taken");
    return are_same;
}

gboolean
mh_schema_confirm(MhConn *conn, const MhSelection *selection, const MhCatalog *catalog, GError **error)
{
    const GPtrArray *objects = catalog->objects;
    g_autoptr(MhLog) silence = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    g_autoptr(GPtrArray) present = list_selected(conn, NULL, selection, FALSE, NULL, silence, error);
    if (present == NULL)
        return FALSE;
    for (guint i = 0; i < MAX(objects->len, present->len); i++) {
        const MhObject *before = objects->pdata[MIN(i, objects->len - 1)];
        const MhObject *now = present->pdata[MIN(i, present->len - 1)];
        if (strcmp(before->label, now->label) != 0 ||
            mh_object_is_transactional(before) != mh_object_is_transactional(now))
            return mh_fail_for_ddl(error, present->len > objects->len ? now : before);
    }
    return catalog->accounts == NULL || confirm_accounts(conn, catalog->accounts, error);
}
