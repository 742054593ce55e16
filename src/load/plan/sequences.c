/* Columns that take their default from a sequence which the load does not bring. */
#include "steps.h"

/* The sequence in a column's default, unless there is none or the load creates it. The server prints it with its
 * database. */
static MhObject *
find_sequence(const MhTablePlan *table, guint column, gboolean *is_whole_default)
{
    /* A server prints the columns first. */
    MhLexer lexer = mh_lexer_start_span(((const MhElement *)table->definition->elements->pdata[column])->span);
    for (; !mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "nextval ("); mh_lexer_advance(&lexer))
        *is_whole_default = mh_lexer_sees(&lexer, "DEFAULT");
    if (!mh_lexer_accept(&lexer, "nextval ("))
        return NULL;
    g_autofree char *database = mh_lexer_take_name(&lexer);
    g_autofree char *name = mh_lexer_accept(&lexer, ".") ? mh_lexer_take_name(&lexer) : g_steal_pointer(&database);
    const char *owner = database != NULL ? database : table->table->database;
    if (name == NULL || mh_plan_creates_named(table->plan, MH_OBJECT_SEQUENCE, owner, name))
        return NULL;
    return mh_object_new(MH_OBJECT_SEQUENCE, owner, name);
}

/* An expression does not tell which numbers the rows took. But a sequence that has given none out is behind them. */
static gboolean
check_use(const MhSequenceUse *use, GError **error)
{
    const MhTablePlan *table = use->table;
    MhLoadPlan *plan = table->plan;
    gboolean brings_values = (table->table->rows > 0 || plan->state->input.is_live) &&
                             mh_columns_find(table->table->columns, use->column) >= 0;
    if (use->is_whole_default || !brings_values)
        return TRUE;
    g_autoptr(MhResult) is_unused = mh_conn_query_unless_refused(
        plan->conn, error, "SELECT next_not_cached_value = start_value AND cycle_count = 0 FROM %O", use->sequence);
    if (is_unused != NULL && mh_result_next(is_unused) && mh_result_number(is_unused, 0) == 1)
        mh_plan_obstruct(plan,
                         "%s computes column %s from %s, which is still at its start, and would give the rows' "
                         "numbers out again. Move it past them with SETVAL, or load it too",
                         table->table->label, use->column, use->sequence->label);
    return is_unused != NULL;
}

static void
use_free(gpointer data)
{
    mh_object_unref(((MhSequenceUse *)data)->sequence);
    g_free(data);
}

gboolean
mh_plan_sequences(MhLoadPlan *plan, GError **error)
{
    plan->sequence_uses = g_ptr_array_new_with_free_func(use_free);
    for (guint i = 0; i < plan->tables->len && mh_server_is_mariadb(plan->server); i++) {
        const MhTablePlan *table = plan->tables->pdata[i];
        for (guint k = 0; table->table->has_rows && k < table->definition->columns->len; k++) {
            const MhColumnDef *column = table->definition->columns->pdata[k];
            MhSequenceUse use = { .table = table, .column = column->name };
            use.sequence = find_sequence(table, k, &use.is_whole_default);
            if (use.sequence == NULL)
                continue;
            g_ptr_array_add(plan->sequence_uses, g_memdup2(&use, sizeof use));
            if (!check_use(&use, error))
                return FALSE;
        }
    }
    return TRUE;
}
