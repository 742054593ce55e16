/* The statements, for those who run them by hand. */
#include "myhaul/base/text.h"
#include "statements.h"

char *
mh_replication_script(const MhReplicateOptions *options, const MhCatalog *catalog, MhLog *log, GError **error)
{
    const MhOrigin *origin = &catalog->origin;
    g_autoptr(GPtrArray) obstacles = g_ptr_array_new_with_free_func(g_free);
    MhVerdict verdict = { .log = log, .obstacles = obstacles };
    g_auto(MhRoute) route = { 0 };
    mh_route_plan(&route, options, catalog, NULL, &verdict);
    g_autoptr(GPtrArray) filters = mh_filters_plan(catalog, FALSE, &verdict);
    if (obstacles->len > 0) {
        mh_fail(error, MH_ERROR_USAGE, "%s", (const char *)obstacles->pdata[0]);
        return NULL;
    }
    char placeholder[] = "<password>";
    route.source.password = placeholder;

    const MhReplicaDialect dialect = { .is_mariadb = strcmp(origin->flavor, "mariadb") == 0,
                                       .version = mh_version_number(origin->version) };
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    if (route.by_gtid || (route.gtid_set != NULL && g_strcmp0(origin->gtid_mode, "ON") == 0))
        mh_append_gtids(statements, &dialect, route.gtid_set);
    mh_append_source(statements, &dialect, &route, FALSE);
    mh_append_filters(statements, &dialect, &route, filters);
    mh_append_start(statements, &dialect, &route, FALSE);

    GString *script = g_string_new("-- For a new server of the source's version, after a load with --skip-binlog.\n"
                                   "-- Put in the password, and disable the events, if there are any.\n");
    g_autofree char *lines = mh_filters_option_lines(filters, "");
    g_auto(GStrv) each = g_strsplit(g_strchomp(lines), "\n", -1);
    if (filters->len > 0)
        g_string_append(script, "-- The filters are lost in a restart, unless its option file has:\n");
    for (char **line = each; filters->len > 0 && *line != NULL; line++) {
        g_autofree char *printable = mh_text_printable(*line);
        g_string_append_printf(script, "--   %s\n", printable);
    }
    for (guint i = 0; i < statements->len; i++)
        g_string_append_printf(script, "%s;\n", (const char *)statements->pdata[i]);
    return g_string_free(script, FALSE);
}
