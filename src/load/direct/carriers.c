#include "carriers.h"

#include "load/tablespace_files.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"

#define FIRST_MARIADB_WITHOUT_VALIDATION 110400

struct MhCarriers {
    const MhTableLoad *load;
    const MhPartitioning *partitioning;
    GString *body; /* of CREATE TABLE, from the opening bracket on */
    char *ranged;  /* the SQL for what the bounds are compared with, if queries confirm the rows; otherwise NULL */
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

/* Exchanges follow each other, so their validation reads the whole table in one thread. Queries run side by side. They
 * take its place only where a comparison in SQL means just what the bound does, which is not so for the padding of a
 * text, or for a fraction that the partition rounds. */
static char *
describe_ranged(const MhServer *server, const MhPartitioning *partitioning)
{
    const MhPartitionRule *rule = &partitioning->rule;
    if (rule->method != MH_PARTITION_BY_RANGE || partitioning->subrule.method != MH_PARTITION_BY_NOTHING ||
        (mh_server_is_mariadb(server) && mh_server_version_number(server) < FIRST_MARIADB_WITHOUT_VALIDATION))
        return NULL;
    if (rule->columns == NULL)
        return g_strndup(rule->expression.start, (gsize)(rule->expression.end - rule->expression.start));
    for (guint i = 0; i < partitioning->values->len; i++) {
        MhSpan bound = g_array_index(partitioning->values, MhPartitionValue, i).literals;
        if (memchr(bound.start, '.', (gsize)(bound.end - bound.start)) != NULL)
            return NULL;
    }
    const MhColumnDef *column = rule->columns->pdata[0];
    gboolean is_plain = g_str_has_suffix(column->type, "int") || g_str_has_prefix(column->type, "date");
    return rule->columns->len == 1 && is_plain ? mh_sql("%N", column->name) : NULL;
}

MhCarriers *
mh_carriers_new(const MhTableLoad *load, const MhPartitioning *partitioning, GError **error)
{
    g_autoptr(MhTableDef) created =
        load->steps != NULL ? mh_table_def_parse(load->steps->create, error) : mh_table_plan_parse_stored(load->plan);
    if (created == NULL)
        return NULL;
    MhCarriers *self = g_new(MhCarriers, 1);
    *self = (MhCarriers){ .load = load,
                          .partitioning = partitioning,
                          .body = describe_carrier(created, partitioning),
                          .ranged = describe_ranged(load->attempt->plan->server, partitioning) };
    return self;
}

void
mh_carriers_free(MhCarriers *self)
{
    mh_string_free(self->body);
    g_free(self->ranged);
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

static void
append_comparison(const MhCarriers *self, const char *sign, guint partition, GString *condition)
{
    MhSpan bound = g_array_index(self->partitioning->values, MhPartitionValue, partition).literals;
    MhLexer lexer = mh_lexer_start_span(bound);
    if (mh_lexer_sees(&lexer, "MAXVALUE"))
        return;
    mh_sql_append(condition, " AND (%s) %s ", self->ranged, sign);
    g_string_append_len(condition, bound.start, bound.end - bound.start);
}

gboolean
mh_carriers_confirm(const MhCarriers *self, guint leaf, MhConn *conn, GError **error)
{
    if (self->ranged == NULL)
        return TRUE;
    g_autoptr(MhObject) carrier = mh_carrier_name(self->load->plan->import_name, leaf);
    g_autoptr(GString) fits = g_string_new("TRUE");
    if (leaf > 0)
        append_comparison(self, ">=", leaf - 1, fits);
    append_comparison(self, "<", leaf, fits);
    /* NULL belongs in the first partition. */
    g_autofree char *found = mh_conn_query_text(conn, error, "SELECT 1 FROM %O USE INDEX () WHERE (%s) %s LIMIT 1",
                                                carrier, fits->str, leaf > 0 ? "IS NOT TRUE" : "IS FALSE");
    return found != NULL && (*found == '\0' ||
                             mh_fail(error, MH_ERROR_FAILED, "the server finds a row outside the range of partition %s",
                                     leaf_at(self, leaf)->name));
}

gboolean
mh_carriers_exchange(const MhCarriers *self, guint leaf, MhConn *conn, GError **error)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    const MhObject *table = self->load->plan->import_name;
    const char *partition = leaf_at(self, leaf)->name;
    g_autoptr(MhObject) carrier = mh_carrier_name(table, leaf);
    /* Validation is the default. Not every server has the words to ask for it. */
    if (!mh_attempt_run_ddl(attempt, conn, error, "ALTER TABLE %O EXCHANGE PARTITION %N WITH TABLE %O%s", table,
                            partition, carrier, self->ranged != NULL ? " WITHOUT VALIDATION" : ""))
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
