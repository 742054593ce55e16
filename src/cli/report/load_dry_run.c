#include "load_dry_run.h"

#include "output.h"
#include "text.h"

#include "myhaul/base/text.h"
#include "myhaul/model/flaws.h"

#define COLUMNS 4

static void
add_row(GPtrArray *cells, const MhLoadPlan *plan, gconstpointer subject, const char *label, const MhObject *table)
{
    MhLoadAction action = (MhLoadAction)GPOINTER_TO_UINT(g_hash_table_lookup(plan->actions, subject));
    gboolean moves_rows = table != NULL && table->has_rows && action != MH_LOAD_KEEP;
    g_ptr_array_add(cells, mh_text_printable(label));
    g_ptr_array_add(cells, g_strdup(mh_load_action_names[action]));
    g_ptr_array_add(cells, moves_rows ? mh_text_count(table->rows) : g_strdup("-"));
    g_ptr_array_add(cells, moves_rows ? mh_text_size(table->bytes) : g_strdup("-"));
}

static void
append_actions(GString *report, const MhCatalog *catalog, const MhLoadPlan *plan)
{
    static const char *const titles[COLUMNS] = { "Object", "Action", "Rows", "Size" };
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (gsize i = 0; i < COLUMNS; i++)
        g_ptr_array_add(cells, g_strdup(titles[i]));
    for (guint i = 0; i < catalog->objects->len; i++) {
        const MhObject *object = catalog->objects->pdata[i];
        g_autofree char *label = strcmp(object->label, object->original->label) != 0
                                     ? g_strdup_printf("%s (from %s)", object->label, object->original->label)
                                     : g_strdup(object->label);
        add_row(cells, plan, object, label, object);
    }
    for (guint i = 0; catalog->accounts != NULL && i < catalog->accounts->len; i++) {
        const MhAccount *account = catalog->accounts->pdata[i];
        g_autofree char *label = mh_account_label(account->user, account->host);
        add_row(cells, plan, account, label, NULL);
    }
    mh_report_table(g_string_append_c(report, '\n'), cells, COLUMNS);
    g_string_append_c(report, '\n');
}

gboolean
mh_load_dry_run(MhLoading *loading, MhAdapter *adapter, MhCatalog *selected, const char *location, GError **error)
{
    g_autoptr(MhServer) server = mh_server_new(loading->target, loading->run->cancellable, error);
    MhCatalog *catalog = server != NULL ? mh_adapter_apply(adapter, selected, server, error) : NULL;
    g_autoptr(GPtrArray) to_replication =
        catalog != NULL ? mh_loading_check_replication(loading, catalog, error) : NULL;
    g_autoptr(MhLoadPlan) plan = to_replication != NULL ? mh_load_plan_new(server, catalog, &loading->options,
                                                                           &loading->restore, loading->run, error)
                                                        : NULL;
    if (plan == NULL || !mh_loading_check_tuning(loading, server, catalog, plan->obstacles, error))
        return FALSE;
    for (guint i = 0; i < to_replication->len; i++)
        g_ptr_array_add(plan->obstacles, g_strdup(to_replication->pdata[i]));

    g_autoptr(GString) report = g_string_new(NULL);
    const MhOrigin *origin = &catalog->origin;
    mh_report_fact(report, "Dump", "%s, of %s (%s %s) at %s", location, origin->address, origin->flavor,
                   origin->version, origin->time);
    mh_report_fact(report, "Target", "%s (%s %s on %s)", mh_server_address(server),
                   mh_server_is_mariadb(server) ? "mariadb" : "mysql", mh_server_version(server),
                   mh_server_variable(server, "hostname"));
    mh_report_fact(report, "Binlog", "%s",
                   !mh_server_variable_is_on(server, "log_bin") ? "the target keeps none"
                   : loading->options.skip_binlog               ? "skipped"
                                                                : "written");
    g_autofree char *route =
        loading->replicator != NULL && to_replication->len == 0 ? mh_replicator_describe(loading->replicator) : NULL;
    if (route != NULL)
        mh_report_fact(report, "Follows", "%s", route);
    if (plan->resumes)
        mh_report_fact(report, "Resumes", "an unfinished load; the plan below is that of its start");
    append_actions(report, catalog, plan);
    for (guint i = 0; i < plan->ways->len; i++)
        mh_report_fact(report, "Way", "%s", (const char *)plan->ways->pdata[i]);
    for (guint i = 0; i < plan->obstacles->len; i++)
        mh_report_fact(report, "Obstacle", "%s", (const char *)plan->obstacles->pdata[i]);
    if (plan->obstacles->len == 0)
        g_string_append(report, "Nothing is in the way.\n");
    g_autofree char *count = mh_output_quantity(plan->obstacles->len, "obstacle");
    if (!mh_output_print(report->str, error))
        return FALSE;
    if (plan->obstacles->len > 0)
        return mh_fail(error, MH_ERROR_USAGE, "the load would not start: %s", count);
    return mh_check_flaw_count(loading->restore.result.flawed_objects, "the dump would be loaded", error);
}
