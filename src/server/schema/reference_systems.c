#include "myhaul/server/schema/reference_systems.h"

#include "myhaul/sql/definition/spatial.h"
#include "myhaul/sql/quote.h"
#include "myhaul/sql/table/range.h"

#define FIRST_WITH_SYSTEMS 80004
#define IS_STANDARD                                                                                                    \
    "ORGANIZATION <=> '" MH_STANDARD_ORGANIZATION                                                                      \
    "' AND ORGANIZATION_COORDSYS_ID <=> SRS_ID AND SRS_ID <= " G_STRINGIFY(MH_LAST_STANDARD_SRID)

gboolean
mh_server_has_reference_systems(const MhServer *server)
{
    return !mh_server_is_mariadb(server) && mh_server_version_number(server) >= FIRST_WITH_SYSTEMS;
}

GPtrArray *
mh_reference_systems_read(MhConn *conn, const char *condition, GError **error)
{
    g_autoptr(MhResult) rows =
        mh_conn_query(conn, error,
                      "SELECT SRS_ID, SRS_NAME, DEFINITION, ORGANIZATION, ORGANIZATION_COORDSYS_ID, DESCRIPTION"
                      " FROM " MH_REFERENCE_SYSTEMS_TABLE " WHERE SRS_ID <> 0 AND (%s) ORDER BY 1",
                      condition != NULL ? condition : "NOT (" IS_STANDARD ")");
    if (rows == NULL) {
        mh_fail_while(error, "cannot read the spatial reference systems");
        return NULL;
    }
    GPtrArray *systems = mh_reference_system_list_new();
    while (mh_result_next(rows)) {
        MhReferenceSystem system = { .id = (guint)mh_result_number(rows, 0),
                                     .name = g_strdup(mh_result_text(rows, 1)),
                                     .definition = g_strdup(mh_result_text(rows, 2)),
                                     .organization = g_strdup(mh_result_text(rows, 3)),
                                     .organization_id = g_strdup(mh_result_text(rows, 4)),
                                     .description = g_strdup(mh_result_text(rows, 5)) };
        g_ptr_array_add(systems, g_memdup2(&system, sizeof system));
    }
    return systems;
}

gboolean
mh_inspect_srids(MhConn *conn, const MhObject *table, const char *column, GHashTable *srids, GError **error)
{
    g_autoptr(GString) query = g_string_new(NULL);
    /* ST_SRID() would parse each value, and fail on a damaged one. */
    mh_sql_append(query, "SELECT DISTINCT CONV(HEX(REVERSE(LEFT(%N, 4))), 16, 10)", column);
    mh_sql_append_range(query, &(MhRange){ .table = table, .condition = table->where });
    g_autoptr(MhResult) rows = mh_conn_query(conn, error, "%s", query->str);
    while (rows != NULL && mh_result_next(rows))
        if (mh_result_number(rows, 0) != 0)
            g_hash_table_add(srids, g_strdup(mh_result_text(rows, 0)));
    return rows != NULL || mh_fail_while(error, "cannot read %s", table->label);
}

gboolean
mh_reference_system_look_up(MhConn *conn, const MhReferenceSystem *system, MhSystemState *state, GError **error)
{
    g_autoptr(GString) condition = g_string_new(NULL);
    mh_sql_append(condition, "SRS_ID = %U OR SRS_NAME = %S", (guint64)system->id, system->name);
    if (system->organization != NULL && system->organization_id != NULL)
        mh_sql_append(condition, " OR ORGANIZATION = %S AND ORGANIZATION_COORDSYS_ID = %s", system->organization,
                      system->organization_id);
    g_autoptr(GPtrArray) found = mh_reference_systems_read(conn, condition->str, error);
    if (found == NULL)
        return FALSE;

    *state = found->len > 0 ? MH_SYSTEM_NAME_TAKEN : MH_SYSTEM_ABSENT;
    MH_FOREACH (const MhReferenceSystem, other, found) {
        /* The wording of a standard system changes from release to release. */
        gboolean are_standard = mh_reference_system_is_standard(system) && mh_reference_system_is_standard(other);
        if (other->id == system->id)
            *state = are_standard || strcmp(other->definition, system->definition) == 0 ? MH_SYSTEM_PRESENT
                                                                                        : MH_SYSTEM_DIFFERS;
    }
    return TRUE;
}
