/* A script does not know its server, so it cannot name collations only where that is needed, as a load does. */
#include "myhaul/sql/collation/collations.h"
#include "myhaul/sql/quote.h"
#include "script_objects.h"

/* No server has a statement that only raises an error, but each quotes a wrong mode up to its first comma. */
static void
append_guard(GString *out, const char *charset, const char *collation, const MhObject *object)
{
    g_autofree char *message = g_strdup_printf("myhaul: %s alone must mean %s for %s. Use myhaul load on this server",
                                               charset, collation, object->label);
    g_autoptr(GString) older_name = g_string_new(collation);
    g_string_replace(older_name, "utf8mb3", "utf8", 1);
    mh_sql_append(out, "SET sql_mode = IF(COLLATION(CONVERT('' USING %s)) IN (%S, %S), '" MH_SQL_MODE "', %S);\n",
                  charset, collation, older_name->str, message);
}

static void
append_guards(GString *out, const MhObject *object, const char *defaults, GHashTable *guarded)
{
    g_autoptr(GArray) sites = mh_collation_sites_find(object);
    for (guint i = 0; i < sites->len; i++) {
        const MhCollationSite *site = &g_array_index(sites, MhCollationSite, i);
        if (site->is_printed || !mh_collation_site_matters(site, object))
            continue;
        g_autofree char *collation = mh_default_collation(defaults, site->charset);
        if (g_hash_table_add(guarded, g_ascii_strdown(site->charset, -1)))
            append_guard(out, site->charset, collation, object);
    }
}

void
mh_script_append_collations(GString *out, const MhCatalog *catalog)
{
    const MhOrigin *origin = &catalog->origin;
    g_autoptr(GHashTable) guarded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < catalog->objects->len && strcmp(origin->version, MH_UNKNOWN) != 0; i++) {
        const MhObject *object = catalog->objects->pdata[i];
        if (object->definition != NULL)
            append_guards(out, object, mh_origin_default_collations(origin), guarded);
    }
    /* For the types that an older server has printed without their collations. */
    if (!g_str_has_prefix(origin->version, "5.") && !g_str_has_prefix(origin->version, "10."))
        return;
    g_string_append(out, "/*!80011 SET default_collation_for_utf8mb4 = utf8mb4_general_ci */;\n"
                         "/*M!110200 SET character_set_collations = '' */;\n");
    g_autofree char *utf8 = mh_default_charset(mh_origin_default_collations(origin), "utf8");
    if (strcmp(utf8, "utf8mb3") == 0)
        g_string_append(out, "/*M!100601 SET old_mode = UTF8_IS_UTF8MB3 */;\n");
}
