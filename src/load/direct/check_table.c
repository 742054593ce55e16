/* What an INSERT would have checked or done, for a table that has been imported. */
#include "direct.h"
#include "generated.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"

/* The builder knows the characters of UTF-8, and of the sets with one byte for each. */
static void
append_character_tests(const MhTableLoad *self, const MhColumn *column, GString *violations)
{
    if (column->encoding != MH_ENCODING_TEXT || mh_column_has_members(column) || mh_charset_is_utf8(column->charset) ||
        mh_collations_is_single_byte(self->attempt->plan->collations, column->charset))
        return;
    mh_sql_append(violations, " OR NOT (CAST(CONVERT(CAST(%N AS BINARY) USING %N) AS BINARY) <=> CAST(%N AS BINARY))",
                  column->name, column->charset, column->name);
    const MhColumnDef *declared = mh_table_def_column(self->plan->definition, column->name);
    if (g_str_has_suffix(declared->type, "char") && declared->arguments.start != NULL)
        mh_sql_append(violations, " OR CHAR_LENGTH(%N) > %U", column->name,
                      g_ascii_strtoull(declared->arguments.start, NULL, 10));
}

/* A column's definition may hold CHECKs too. */
static void
append_constraint_tests(const MhElement *element, GString *violations)
{
    MhLexer lexer = mh_lexer_start_span(element->span);
    while (mh_lexer_seek_past(&lexer, "CHECK")) {
        const char *start = lexer.token.text;
        const char *end = start;
        for (int depth = 0; !mh_lexer_at_end(&lexer) && (depth > 0 || end == start); mh_lexer_advance(&lexer)) {
            depth += mh_lexer_sees(&lexer, "(") - mh_lexer_sees(&lexer, ")");
            end = lexer.next;
        }
        if (!mh_lexer_sees(&lexer, "NOT ENFORCED"))
            g_string_append_len(g_string_append(violations, " OR NOT "), start, end - start);
    }
}

gboolean
mh_direct_check_values(const MhTableLoad *self, MhConn *conn, GError **error)
{
    if (!mh_generated_check(self, conn, error))
        return FALSE;
    g_autoptr(GString) violations = g_string_new(NULL);
    for (guint i = 0; i < self->table->columns->len; i++)
        append_character_tests(self, self->table->columns->pdata[i], violations);
    /* MariaDB lets a load turn them off, since the source may hold rows that break them. A script keeps them. */
    const MhLoadPlan *plan = self->attempt->plan;
    gboolean has_checks = !mh_server_is_mariadb(plan->server) || plan->state->input.host != NULL;
    for (guint i = 0; has_checks && i < self->plan->definition->elements->len; i++)
        append_constraint_tests(self->plan->definition->elements->pdata[i], violations);
    if (violations->len == 0)
        return TRUE;
    g_autofree char *found =
        mh_conn_query_text(conn, error, "SELECT 1 FROM %O WHERE 0%s LIMIT 1", self->plan->import_name, violations->str);
    return found != NULL &&
           (*found == '\0' || mh_fail(error, MH_ERROR_FAILED, "a row breaks a CHECK, or has text that does not fit"));
}

/* The import leaves the counter at 1, and MariaDB takes a new one without a look at the rows. */
gboolean
mh_direct_restore_counter(const MhTableLoad *self, MhConn *conn, GError **error)
{
    /* A load without --direct gets here too, if it resumes one that has imported the table. */
    g_autoptr(MhTableDef) definition = mh_table_plan_parse(self->plan);
    const MhColumnDef *column = mh_table_def_auto_increment(definition);
    if (column == NULL)
        return TRUE;
    g_autofree char *text =
        mh_conn_query_text(conn, error, "SELECT MAX(%N) FROM %O", column->name, self->plan->import_name);
    if (text == NULL)
        return FALSE;
    guint64 highest = *text != '-' ? g_ascii_strtoull(text, NULL, 10) : 0;
    guint64 next = MAX(definition->counter, MIN(highest, G_MAXUINT64 - 1) + 1);
    return mh_attempt_run_ddl(self->attempt, conn, error, "ALTER TABLE %O AUTO_INCREMENT = %U", self->plan->import_name,
                              next);
}

gboolean
mh_direct_check_table(const MhTableLoad *self, MhConn *conn, GError **error)
{
    if (!self->attempt->plan->options->checks_imports)
        return TRUE;
    g_autoptr(MhResult) rows = mh_conn_query(conn, error, "CHECK TABLE %O", self->plan->import_name);
    while (rows != NULL && mh_result_next(rows))
        if (g_strcmp0(mh_result_text(rows, 2), "status") != 0 || g_strcmp0(mh_result_text(rows, 3), "OK") != 0)
            return mh_fail(error, MH_ERROR_DAMAGED, "CHECK TABLE says: %s", mh_result_text(rows, 3));
    return rows != NULL;
}
