#include "script_objects.h"

#include "myhaul/sql/definition/spatial.h"
#include "myhaul/sql/quote.h"
#include "myhaul/sql/table/statistics_sql.h"

/* MariaDB passes over a versioned comment that names MySQL 5.7 or later. */
#define ON_MYSQL_8 "/*!80004 "

/* No server has a statement that only raises an error, but each quotes a wrong mode up to its first comma. */
static void
append_guard(GString *out, const MhReferenceSystem *system, const char *condition, const char *complaint)
{
    g_autofree char *message = g_strdup_printf("myhaul: the spatial reference system %u %s", system->id, complaint);
    mh_sql_append(out,
                  "SET sql_mode = IF(EXISTS (SELECT 1 FROM " MH_REFERENCE_SYSTEMS_TABLE
                  " WHERE SRS_ID = %U%s), '" MH_SQL_MODE "', %S)",
                  (guint64)system->id, condition, message);
}

void
mh_script_append_reference_systems(GString *out, const MhCatalog *catalog)
{
    MH_FOREACH (const MhReferenceSystem, system, catalog->reference_systems) {
        /* Even to find that it exists, CREATE needs a privilege that few accounts have. */
        if (mh_reference_system_is_standard(system)) {
            append_guard(g_string_append(out, ON_MYSQL_8), system, "", "is missing. Use myhaul load on this server");
            g_string_append(out, " */;\n");
            continue;
        }
        g_autofree char *statement = mh_reference_system_statement(system);
        g_autofree char *is_same = mh_sql(" AND CAST(DEFINITION AS BINARY) = %S", system->definition);
        mh_sql_append(out, "%s;\n", statement);
        append_guard(out, system, is_same, "has another definition on this server");
        g_string_append(out, ";\n");
    }
}

/* A later statement, where the server takes it, improves on the one before. */
static void
append_histogram(GString *out, const MhObject *table, const MhHistogram *histogram)
{
    g_autofree char *plain = mh_histogram_computing_statement(table, histogram, FALSE);
    g_autofree char *updating =
        histogram->updates_itself ? mh_histogram_computing_statement(table, histogram, TRUE) : NULL;
    g_autofree char *stored = histogram->data != NULL ? mh_histogram_setting_statement(table, histogram) : NULL;
    const struct {
        const char *comment;
        const char *statement;
    } steps[] = { { ON_MYSQL_8, plain }, { "/*!80400 ", updating }, { "/*!80031 ", stored } };
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (steps[i].statement == NULL)
            continue;
        /* A server that passes over the comment would take the end of a comment in a name for its own. */
        gboolean fits_comment = strstr(steps[i].statement, "*/") == NULL;
        mh_sql_append(out, "%s%s%s;\n", fits_comment ? steps[i].comment : "", steps[i].statement,
                      fits_comment ? " */" : "");
    }
}

void
mh_script_append_histograms(GString *out, const MhObject *table)
{
    if (table->histograms->len > 0 && mh_histograms_are_mariadbs(table)) {
        g_autofree char *statement = mh_persistent_statistics_statement(table);
        mh_sql_append(out, strstr(statement, "*/") == NULL ? "/*M!100100 %s */;\n" : "%s;\n", statement);
        return;
    }
    for (guint i = 0; i < table->histograms->len; i++)
        append_histogram(out, table, table->histograms->pdata[i]);
}

gboolean
mh_script_can_stand_in(const MhObject *used, const MhOrigin *origin)
{
    /* MySQL cannot prepare a statement that drops a routine. */
    return mh_object_is_like_table(used) || strcmp(origin->flavor, "mariadb") == 0;
}

void
mh_script_append_stand_in(GString *out, const MhObject *used, const MhObject *user, gboolean spares_real,
                          gboolean creates_database)
{
    if (creates_database)
        mh_sql_append(out, "CREATE DATABASE IF NOT EXISTS %N COLLATE " MH_STAND_IN_COLLATION ";\n", used->database);
    g_autofree char *kind = g_ascii_strup(mh_object_kind_names[used->kind], -1);
    g_autofree char *definition = mh_stand_in_definition(used, user, mh_stand_in_likely_type(user));
    mh_sql_append(out, "CREATE %s %s%s;\n", kind, spares_real ? "IF NOT EXISTS " : "", definition);
}

static void
append_if(GString *out, const char *condition, const char *statement)
{
    mh_sql_append(out,
                  "SET @myhaul_statement = IF(%s, %S, 'DO 0');\nPREPARE myhaul_statement FROM "
                  "@myhaul_statement;\nEXECUTE myhaul_statement;\nDEALLOCATE PREPARE myhaul_statement;\n",
                  condition, statement);
}

void
mh_script_append_stand_in_removal(GString *out, const MhObject *used, gboolean creates_database)
{
    gboolean is_table = mh_object_is_like_table(used);
    g_autofree char *is_stand_in =
        mh_sql(is_table ? "EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S "
                          "AND TABLE_COMMENT = %S)"
                        : "EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = %S AND "
                          "ROUTINE_NAME = %S AND ROUTINE_COMMENT = %S)",
               used->database, used->name, MH_STAND_IN_COMMENT);
    g_autofree char *drop = mh_sql(is_table ? "DROP TABLE %O" : "DROP FUNCTION %O", used);
    append_if(out, is_stand_in, drop);
    if (!creates_database)
        return;
    g_autofree char *is_empty_stand_in = mh_sql(
        "EXISTS (SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = %S AND DEFAULT_COLLATION_NAME = %S)"
        " AND NOT EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = %S)"
        " AND NOT EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = %S)",
        used->database, MH_STAND_IN_COLLATION, used->database, used->database);
    g_autofree char *drop_database = mh_sql("DROP DATABASE %N", used->database);
    append_if(out, is_empty_stand_in, drop_database);
}
