#include "carriers.h"

#include "load/tablespace_files.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"

struct MhCarriers {
    const MhTableLoad *load;
    const MhPartitioning *partitioning;
    GString *body; /* of CREATE TABLE, from the opening bracket on */
};

/* MySQL's CHECKs must have names that are unique in the database. They are tested on the whole table. */
static GString *
describe_carrier(const MhTableDef *created, const MhPartitioning *partitioning)
{
    GString *body = g_string_new(NULL);
    MH_FOREACH (const MhElement, element, created->elements) {
        if (element->kind == MH_ELEMENT_CHECK)
            continue;
        g_string_append_c(body, body->len == 0 ? '(' : ',');
        g_string_append_len(body, element->span.start, element->span.end - element->span.start);
    }
    return g_string_append_len(body, partitioning->plain_tail->str, (gssize)partitioning->plain_tail->len);
}

MhCarriers *
mh_carriers_new(const MhTableLoad *load, const MhPartitioning *partitioning, GError **error)
{
    g_autoptr(MhTableDef) created =
        load->steps != NULL ? mh_table_def_parse(load->steps->create, error) : mh_table_plan_parse_stored(load->plan);
    if (created == NULL)
        return NULL;
    MhCarriers *self = g_new(MhCarriers, 1);
    *self = (MhCarriers){ .load = load, .partitioning = partitioning, .body = describe_carrier(created, partitioning) };
    return self;
}

void
mh_carriers_free(MhCarriers *self)
{
    mh_string_free(self->body);
    g_free(self);
}

char *
mh_carrier_stem(const char *stem, guint leaf)
{
    return g_strdup_printf("%s_%u", stem, leaf);
}

MhObject *
mh_carrier_name(const MhObject *import_name, guint leaf)
{
    g_autofree char *name = mh_carrier_stem(import_name->name, leaf);
    return mh_object_new(MH_OBJECT_TABLE, import_name->database, name);
}

static const MhPartitionLeaf *
leaf_at(const MhCarriers *self, guint leaf)
{
    return &g_array_index(self->partitioning->leaves, MhPartitionLeaf, leaf);
}

gboolean
mh_carriers_create(const MhCarriers *self, const MhObject *table, guint leaf, MhConn *conn, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "CREATE TABLE %O ", table);
    g_string_append_len(statement, self->body->str, (gssize)self->body->len);
    /* These two must be the partition's, and not the table's. */
    mh_sql_append(statement, " MAX_ROWS=%U MIN_ROWS=%U", leaf_at(self, leaf)->max_rows, leaf_at(self, leaf)->min_rows);
    return mh_attempt_create(self->load->attempt, conn, table, statement, error) ||
           mh_fail_while(error, "cannot create %s", table->label);
}

gboolean
mh_carriers_exchange(const MhCarriers *self, guint leaf, MhConn *conn, GError **error)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    const MhObject *table = self->load->plan->import_name;
    const char *partition = leaf_at(self, leaf)->name;
    g_autoptr(MhObject) carrier = mh_carrier_name(table, leaf);
    /* Validation is the default. Not every server has the words to ask for it. */
    if (!mh_attempt_run_ddl(attempt, conn, error, "ALTER TABLE %O EXCHANGE PARTITION %N WITH TABLE %O", table,
                            partition, carrier))
        return mh_fail_while(error, "the server did not take the rows for partition %s", partition);
    return mh_attempt_run_ddl(attempt, conn, error, "DROP TABLE %O", carrier);
}

gboolean
mh_carriers_drop(const MhObject *import_name, MhConn *conn, GError **error)
{
    g_autoptr(GString) pattern = g_string_append_c(g_string_new(import_name->name), '_');
    g_string_replace(pattern, "_", "\\_", 0);
    g_autoptr(MhResult) tables = mh_conn_query(
        conn, error, "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %S AND TABLE_NAME LIKE %S",
        import_name->database, g_string_append_c(pattern, '%')->str);
    if (tables == NULL)
        return FALSE;
    while (mh_result_next(tables))
        if (!mh_conn_run(conn, error, "DROP TABLE IF EXISTS %N.%N", import_name->database, mh_result_text(tables, 0)))
            return FALSE;
    return TRUE;
}

gboolean
mh_carriers_remove_files(const MhObject *import_name, const char *stem, guint count, MhConn *conn, GError **error)
{
    for (guint leaf = 0; leaf < count; leaf++) {
        g_autoptr(MhObject) carrier = mh_carrier_name(import_name, leaf);
        g_autofree char *files = mh_carrier_stem(stem, leaf);
        if (!mh_table_files_remove(conn, carrier, files, error))
            return FALSE;
    }
    return TRUE;
}
