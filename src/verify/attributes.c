/* Compares what no definition shows: histograms, spatial reference systems and READ ONLY. */
#include "checks.h"

#include "myhaul/server/schema/histograms.h"
#include "myhaul/server/schema/listing.h"
#include "myhaul/server/schema/reference_systems.h"

static const MhObject *
find_existing(const MhServer *server, GHashTable *existing, const MhObject *object)
{
    g_autofree char *key = mh_inspect_key(server, object->kind, object->database, object->name);
    return g_hash_table_lookup(existing, key);
}

/* Their data is not compared: it is a sample, which a server may take again. */
static void
compare_histogram(MhFindings *findings, const MhServer *server, const MhObject *found, const MhHistogram *expected)
{
    MH_FOREACH (const MhHistogram, other, found->histograms) {
        if (strcmp(other->column, expected->column) != 0)
            continue;
        if (other->buckets != expected->buckets ||
            (other->updates_itself != expected->updates_itself && mh_server_updates_histograms(server)))
            mh_findings_add(findings, "%s differs in the settings of the histogram on %s", found->label,
                            expected->column);
        return;
    }
    mh_findings_add(findings, "%s differs: the server has no histogram on %s", found->label, expected->column);
}

static gboolean
compare_histograms(MhFindings *findings, MhConn *conn, GHashTable *existing, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    g_autoptr(GPtrArray) expected = g_ptr_array_new();
    g_autoptr(GPtrArray) found = mh_object_list_new();
    MH_FOREACH (MhObject, table, findings->catalog->objects) {
        if (table->definition == NULL || !mh_histograms_fit(table, server) ||
            find_existing(server, existing, table) == NULL)
            continue;
        g_ptr_array_add(expected, table);
        g_ptr_array_add(found, mh_object_new(MH_OBJECT_TABLE, table->database, table->name));
    }
    gboolean is_visible = TRUE;
    if (!mh_histograms_read(conn, found, &is_visible, error))
        return FALSE;
    if (!is_visible)
        mh_log(findings->run->log, MH_LOG_WARNING,
               "the histograms are not compared, since that needs SELECT on mysql.column_stats");
    for (guint i = 0; is_visible && i < expected->len; i++) {
        const GPtrArray *histograms = ((const MhObject *)expected->pdata[i])->histograms;
        for (guint k = 0; k < histograms->len; k++)
            compare_histogram(findings, server, found->pdata[i], histograms->pdata[k]);
    }
    return TRUE;
}

static gboolean
compare_reference_systems(MhFindings *findings, MhConn *conn, const GPtrArray *systems, GError **error)
{
    for (guint i = 0; i < systems->len && mh_server_has_reference_systems(mh_conn_server(conn)); i++) {
        const MhReferenceSystem *system = systems->pdata[i];
        MhSystemState state = MH_SYSTEM_PRESENT;
        if (!mh_reference_system_look_up(conn, system, &state, error))
            return FALSE;
        if (state != MH_SYSTEM_PRESENT)
            mh_findings_add(findings, "the spatial reference system %u %s", system->id,
                            state == MH_SYSTEM_DIFFERS ? "differs in its definition" : "is missing on the server");
    }
    return TRUE;
}

static gboolean
compare_read_only(MhFindings *findings, MhConn *conn, GHashTable *existing, GError **error)
{
    if (!mh_server_has_read_only_databases(mh_conn_server(conn)))
        return TRUE;
    if (!mh_inspect_read_only(conn, existing, error))
        return FALSE;
    MH_FOREACH (const MhObject, database, findings->catalog->objects) {
        if (database->kind != MH_OBJECT_DATABASE || database->definition == NULL)
            continue;
        const MhObject *found = find_existing(mh_conn_server(conn), existing, database);
        if (found != NULL && found->is_read_only != database->is_read_only)
            mh_findings_add(findings, "%s differs: it is READ ONLY only %s", database->label,
                            found->is_read_only ? "on the server" : "in the dump");
    }
    return TRUE;
}

gboolean
mh_verify_attributes(MhFindings *findings, MhConn *conn, GHashTable *existing, GError **error)
{
    if (!compare_histograms(findings, conn, existing, error))
        return FALSE;
    if (!compare_reference_systems(findings, conn, findings->catalog->reference_systems, error))
        return FALSE;
    return compare_read_only(findings, conn, existing, error);
}
