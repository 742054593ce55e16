#include "myhaul/load/importer.h"

#include "direct.h"
#include "load/data_directory.h"
#include "load/plan/steps.h"
#include "myhaul/load/obstacles.h"
#include "myhaul/load/swap/leftovers.h"
#include "myhaul/sql/quote.h"

/* The MH_IDENTITY_DUMP of a journal goes on with the databases and names of its tables, for mh_importer_clear(). */
#define ID_PREFIX "tables of a script "
#define ID_TYPE "a(ss)"

struct MhImporter {
    MhConn *lookup;
    MhLoadOptions options;
    MhLoadState state;
    MhLoadPlan *plan; /* of no tables, except while one is judged */
    char *directory;
};

/* One run of the loader. */
typedef struct {
    MhImporter *importer;
    GHashTable *orders; /* from the MhObject to its MhImportOrder */
    MhCatalog *catalog;
    MhLoadState state;
} Batch;

MhImporter *
mh_importer_new(MhConn *lookup, const MhLoadOptions *options, const MhRun *run, GError **error)
{
    g_autoptr(MhImporter) self = g_new(MhImporter, 1);
    /* A table that is not imported is created whole, since its rows come later. */
    *self = (MhImporter){ .lookup = lookup,
                          .options = { .existing = MH_EXISTING_DROP,
                                       .in_place = TRUE,
                                       .lock_timeout = options->lock_timeout,
                                       .throttle = options->throttle,
                                       .skip_binlog = options->skip_binlog,
                                       .defer_indexes_above = G_MAXUINT64,
                                       .direct = TRUE } };
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    MhLoadPlan *plan = self->plan = mh_plan_new(mh_conn_server(lookup), catalog, &self->options, &self->state, run);
    plan->conn = lookup;
    plan->existing = g_hash_table_new(g_str_hash, g_str_equal);
    plan->grants = mh_grants_read(lookup, NULL, NULL, error);
    if (plan->grants == NULL || !mh_check_direct(plan, error))
        return NULL;
    if (!mh_stop_at_obstacles(plan->obstacles, plan->server, &self->state.result, run->log, error))
        return NULL;
    self->directory = mh_data_directory_find(lookup, error);
    return self->directory != NULL ? g_steal_pointer(&self) : NULL;
}

void
mh_importer_free(MhImporter *self)
{
    mh_load_plan_free(self->plan);
    g_free(self->directory);
    g_free(self);
}

const char *
mh_importer_directory(const MhImporter *self)
{
    return self->directory;
}

/* Or NULL. Tables are dropped, created under other names and renamed, and the journal is a table too. */
static const char *
find_lacking_privilege(const MhImporter *self, const char *database)
{
    static const char *const privileges[] = { "CREATE", "SELECT", "INSERT", "DELETE", "ALTER", "DROP", "LOCK TABLES" };
    for (gsize i = 0; i < G_N_ELEMENTS(privileges); i++)
        if (!mh_grants_allow(self->plan->grants, privileges[i], database, NULL))
            return privileges[i];
    return NULL;
}

gboolean
mh_importer_check_database(const MhImporter *self, const char *database, GError **error)
{
    const char *lacking = find_lacking_privilege(self, database);
    return lacking == NULL ||
           mh_fail(error, MH_ERROR_USAGE, "--direct needs the %s privilege on database %s", lacking, database);
}

static void
set_method(MhImportMethod *method, gboolean is_direct, const char *reason)
{
    g_free(method->reason);
    *method = (MhImportMethod){ .is_direct = is_direct, .reason = g_strdup(reason) };
}

gboolean
mh_importer_choose(MhImporter *self, MhObject *table, MhImportMethod *method, GError **error)
{
    MhLoadPlan *plan = self->plan;
    const char *lacking = find_lacking_privilege(self, table->database);
    if (lacking != NULL || mh_database_is_system(table->database)) {
        g_autofree char *reason = lacking != NULL ? g_strdup_printf("the account lacks %s on its database", lacking)
                                                  : g_strdup("it belongs to the server");
        set_method(method, FALSE, reason);
        return TRUE;
    }
    table->has_rows = TRUE;
    table->rows = MAX(table->rows, 1);
    g_ptr_array_add(plan->catalog->objects, mh_object_ref(table));
    g_hash_table_insert(plan->actions, table, GUINT_TO_POINTER(MH_LOAD_CREATE));
    gboolean is_planned = mh_plan_tables(plan, error);
    const MhTablePlan *planned = is_planned ? plan->tables->pdata[0] : NULL;
    if (planned != NULL)
        set_method(method, planned->is_direct, planned->fallback_reason);
    g_hash_table_remove_all(plan->by_object);
    g_hash_table_remove_all(plan->actions);
    g_ptr_array_set_size(plan->tables, 0);
    g_ptr_array_set_size(plan->catalog->objects, 0);
    return is_planned;
}

char *
mh_import_method_describe(const MhImportMethod *self, const char *label)
{
    const MhTablePlan plan = { .table = &(MhObject){ .label = (char *)label },
                               .is_direct = self->is_direct,
                               .fallback_reason = self->reason };
    return mh_direct_describe(&plan, NULL);
}

/* Nothing of an import is in the binlog, so its undoing must not be either. */
static MhConn *
connect_unlogged(MhServer *server, MhSessionKind kind, GError **error)
{
    g_autoptr(MhConn) conn = mh_conn_open(server, kind, error);
    if (conn == NULL || !mh_conn_run(conn, error, "SET foreign_key_checks = 0"))
        return NULL;
    g_autoptr(GError) failure = NULL;
    if (mh_server_variable_is_on(server, "log_bin"))
        mh_conn_run(conn, &failure, "SET sql_log_bin = 0");
    if (failure != NULL && !mh_error_is_refusal(failure) && !mh_propagate(&failure, error))
        return NULL;
    return g_steal_pointer(&conn);
}

/* The table has had its name for a while, so a client may have written to it. */
static gboolean
drop_if_empty(MhConn *conn, const MhObject *table, gboolean *is_dropped, GError **error)
{
    if (!mh_conn_run(conn, error, "LOCK TABLES %O WRITE", table))
        return FALSE;
    g_autofree char *row = mh_conn_query_text(conn, error, "SELECT 1 FROM %O LIMIT 1", table);
    if (row == NULL)
        return FALSE;
    *is_dropped = *row == '\0';
    if (*is_dropped && !mh_conn_run(conn, error, "DROP TABLE %O", table))
        return FALSE;
    return mh_conn_run(conn, error, "UNLOCK TABLES");
}

static void
add_to_catalog(MhCatalog *catalog, MhObject *table)
{
    guint databases = mh_catalog_count(catalog, MH_OBJECT_DATABASE);
    g_ptr_array_add(catalog->objects, mh_object_ref(table));
    for (guint i = 0; i < databases; i++)
        if (strcmp(((const MhObject *)catalog->objects->pdata[i])->name, table->database) == 0)
            return;
    MhObject *database = mh_object_new(MH_OBJECT_DATABASE, table->database, table->database);
    database->definition = g_string_new(NULL);
    mh_sql_append(database->definition, "CREATE DATABASE %O", database);
    g_ptr_array_insert(catalog->objects, (gint)databases, database);
}

static gboolean
make_way(Batch *self, MhLoadLock *lock, const MhImportOrder *orders, guint count, GError **error)
{
    g_autoptr(MhConn) conn = connect_unlogged(mh_conn_server(self->importer->lookup), MH_SESSION_WRITE, error);
    if (conn == NULL || !mh_load_lock_register(lock, conn, error))
        return FALSE;
    for (const MhImportOrder *order = orders; order < orders + count; order++) {
        gboolean is_dropped = FALSE;
        if (!drop_if_empty(conn, order->table, &is_dropped, error))
            return mh_fail_while(error, "cannot make way for the import of %s", order->table->label);
        if (!is_dropped) {
            set_method(order->method, FALSE, "something else has written to it");
            continue;
        }
        add_to_catalog(self->catalog, order->table);
        g_hash_table_insert(self->orders, order->table, (gpointer)order);
    }
    return TRUE;
}

static char *
identify(const MhCatalog *catalog)
{
    GVariantBuilder names;
    g_variant_builder_init(&names, G_VARIANT_TYPE(ID_TYPE));
    MH_FOREACH (const MhObject, object, catalog->objects)
        if (object->kind == MH_OBJECT_TABLE)
            g_variant_builder_add(&names, "(ss)", object->database, object->name);
    g_autoptr(GVariant) list = g_variant_ref_sink(g_variant_builder_end(&names));
    return g_string_free(g_variant_print_string(list, g_string_new(ID_PREFIX), FALSE), FALSE);
}

gboolean
mh_journal_is_importers(const MhJournal *journal)
{
    const char *id = mh_journal_identity(journal, MH_IDENTITY_DUMP);
    return id != NULL && g_str_has_prefix(id, ID_PREFIX);
}

static gboolean
clear_on(MhConn *conn, const MhJournal *journal, GError **error)
{
    const char *text = mh_journal_identity(journal, MH_IDENTITY_DUMP) + strlen(ID_PREFIX);
    g_autoptr(GVariant) list = g_variant_parse(G_VARIANT_TYPE(ID_TYPE), text, NULL, NULL, NULL);
    for (gsize i = 0; list != NULL && i < g_variant_n_children(list); i++) {
        const char *database = NULL;
        const char *name = NULL;
        g_variant_get_child(list, i, "(&s&s)", &database, &name);
        g_autoptr(MhObject) table = mh_object_new(MH_OBJECT_TABLE, database, name);
        if (!mh_import_abandon(journal, table, conn, error))
            return mh_fail_while(error, "cannot remove the unfinished import of %s", table->label);
    }
    return mh_journal_remove(journal, conn, error);
}

gboolean
mh_importer_clear(MhServer *server, const MhJournal *journal, GError **error)
{
    g_autoptr(MhConn) conn = connect_unlogged(server, MH_SESSION_WRITE, error);
    return conn != NULL && clear_on(conn, journal, error);
}

/* No later run could go on from what the loader has left. */
static gboolean
clear_after_failure(const Batch *self, GError **error)
{
    MhServer *server = mh_conn_server(self->importer->lookup);
    if (!mh_server_kill_orphans(server))
        return mh_fail(error, MH_ERROR_FAILED, "some sessions of this load have not ended");
    g_autoptr(MhConn) conn = connect_unlogged(server, MH_SESSION_CLEANUP, error);
    g_autoptr(GPtrArray) journals = conn != NULL ? mh_journal_read_all(conn, error) : NULL;
    if (journals == NULL)
        return FALSE;
    MH_FOREACH (const MhJournal, journal, journals)
        if (strcmp(mh_journal_table(journal)->name, self->state.result.journal) == 0)
            return mh_journal_is_importers(journal) ? clear_on(conn, journal, error)
                                                    : mh_journal_remove(journal, conn, error);
    return TRUE;
}

static gboolean
pass_phase(G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED MhLoadPhase phase, G_GNUC_UNUSED MhCatalog *catalog,
           G_GNUC_UNUSED GError **error)
{
    return TRUE;
}

static void
take_outcome(gpointer data, const MhObject *table, gboolean is_imported, const char *reason)
{
    const Batch *self = data;
    const MhImportOrder *order = g_hash_table_lookup(self->orders, table);
    set_method(order->method, is_imported, reason);
}

static gboolean
run_loader(Batch *self, const MhRun *run, GError **error)
{
    MhImporter *importer = self->importer;
    g_autoptr(MhConsumer) loader =
        mh_loader_new(mh_conn_server(importer->lookup), &importer->options, &self->state, run);
    if (!loader->begin(loader, self->catalog, NULL, error))
        return FALSE;
    MH_FOREACH (MhObject, object, self->catalog->objects) {
        const MhImportOrder *order = g_hash_table_lookup(self->orders, object);
        if (order != NULL && !mh_consumer_take_table(loader, object, order->chunks, error))
            return FALSE;
    }
    return loader->end(loader, error);
}

gboolean
mh_importer_run(MhImporter *self, MhLoadLock *lock, const MhImportOrder *orders, guint count, const MhRun *run,
                GError **error)
{
    g_autoptr(GHashTable) by_table = g_hash_table_new(NULL, NULL);
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    Batch batch = { .importer = self, .orders = by_table, .catalog = catalog };
    if (!make_way(&batch, lock, orders, count, error))
        return FALSE;
    if (catalog->objects->len == 0)
        return TRUE;
    catalog->is_final = TRUE;
    g_autofree char *id = identify(catalog);
    const MhLoadHost host = { .lock = lock, .take_outcome = take_outcome, .data = &batch };
    batch.state.input = (MhLoadInput){ .dump_id = id, .only_tables = TRUE, .enter_phase = pass_phase, .host = &host };
    if (run_loader(&batch, run, error))
        return TRUE;
    g_autoptr(GError) failure = NULL;
    if (batch.state.result.has_begun && !clear_after_failure(&batch, &failure))
        mh_log(run->log, MH_LOG_WARNING, "the unfinished imports stay until the next load of this script: %s",
               failure->message);
    return FALSE;
}
