/* The server's own text of a table says how its rows may be loaded, however the script has spelled it. */
#include "table_queue.h"

#include "myhaul/base/bytes.h"
#include "myhaul/server/definitions.h"
#include "myhaul/server/errors.h"
#include "myhaul/sql/quote.h"

static gboolean
has_odd_defaults(const GString *text)
{
    MhLexer lexer = mh_lexer_start(text->str, text->len, NULL);
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "@") &&
           !mh_lexer_sees_any(&lexer, "nextval lastval last_insert_id"))
        mh_lexer_advance(&lexer);
    return !mh_lexer_at_end(&lexer);
}

/* Without a primary key, the order in which the rows came is the order that they keep. */
static MhConcurrency
choose_concurrency(const MhTableQueue *self)
{
    static const char *const local_engines[] = {
        "InnoDB", "MyISAM", "Aria", "MEMORY", "ARCHIVE", "CSV", "RocksDB", NULL
    };
    if (self->definition == NULL || mh_name_index(local_engines, self->definition->engine) < 0 ||
        mh_database_is_system(self->table->database))
        return MH_CONCURRENCY_SERIAL;
    return self->is_transactional && mh_table_def_has(self->definition, MH_ELEMENT_PRIMARY) ? MH_CONCURRENCY_PARALLEL
                                                                                            : MH_CONCURRENCY_ORDERED;
}

/* If it is missing or a view, the script's own session finds out what that means. */
gboolean
mh_table_queue_inspect(MhTableQueue *self, MhConn *side, GError **error)
{
    const MhObject *table = self->table;
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) row = mh_conn_query(side, &failure, "SHOW CREATE TABLE %O", table);
    /* An account that cannot see triggers could not have created one. */
    g_autofree char *trigger = row == NULL || self->is_adopted
                                   ? NULL
                                   : mh_conn_query_text(side, &failure,
                                                        "SELECT 1 FROM information_schema.TRIGGERS WHERE "
                                                        "EVENT_OBJECT_SCHEMA = %S AND EVENT_OBJECT_TABLE = %S LIMIT 1",
                                                        table->database, table->name);
    g_clear_pointer(&self->definition, mh_table_def_free);
    g_clear_pointer(&self->text, mh_string_free);
    self->pace = MH_CONCURRENCY_SERIAL;
    if (failure != NULL || (trigger != NULL && *trigger != '\0') || !mh_result_next(row))
        return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
    self->text = g_string_new_len(mh_result_text(row, 1), (gssize)mh_result_value(row, 1).length);
    self->definition = mh_table_def_parse(self->text, NULL);
    self->is_transactional =
        self->definition != NULL && mh_object_is_transactional(&(MhObject){ .engine = self->definition->engine });
    self->has_odd_defaults = has_odd_defaults(self->text);
    self->pace = choose_concurrency(self);
    return TRUE;
}

int
mh_table_queue_counter_place(const MhTableQueue *self, const MhScriptStatement *insert)
{
    const MhColumnDef *counter = mh_table_def_auto_increment(self->definition);
    const GPtrArray *named = insert->insert.columns;
    if (counter == NULL)
        return -1;
    for (guint i = 0; named != NULL && i < named->len; i++)
        if (g_ascii_strcasecmp(named->pdata[i], counter->name) == 0)
            return (int)i;
    int place = 0;
    for (guint i = 0; self->definition->columns->pdata[i] != counter; i++)
        place += !((const MhColumnDef *)self->definition->columns->pdata[i])->invisible;
    return named != NULL || counter->invisible ? G_MAXINT : place;
}

static gboolean
has_element(const MhTableDef *definition, const MhElement *wanted)
{
    for (guint i = 0; i < definition->elements->len; i++) {
        const MhElement *element = definition->elements->pdata[i];
        if (element->kind == wanted->kind && g_strcmp0(element->name, wanted->name) == 0)
            return TRUE;
    }
    return FALSE;
}

/* An expression does not always come back from its printed text as it was. */
static gboolean
has_functional_index(const MhTableDef *definition)
{
    for (guint i = 0; i < definition->elements->len; i++) {
        const GArray *parts = ((const MhElement *)definition->elements->pdata[i])->parts;
        for (guint k = 0; k < parts->len; k++)
            if (g_array_index(parts, MhIndexPart, k).column == NULL)
                return TRUE;
    }
    return FALSE;
}

GString *
mh_table_queue_plan_deferral(MhTableQueue *self, MhConn *side, gboolean with_foreign_keys)
{
    g_autoptr(MhInspector) inspector = mh_inspector_new(mh_conn_server(side));
    g_autoptr(MhObject) exact = mh_object_new(MH_OBJECT_TABLE, self->table->database, self->table->name);
    g_autoptr(MhTableDef) whole =
        mh_inspector_read(inspector, side, exact, NULL) ? mh_table_def_parse(exact->definition, NULL) : NULL;
    if (whole == NULL || has_functional_index(whole) ||
        (!with_foreign_keys && mh_table_def_has(whole, MH_ELEMENT_FOREIGN_KEY)))
        return NULL;
    g_autoptr(MhTableSteps) steps = mh_table_steps_new(whole, NULL);
    g_autoptr(MhTableDef) bare =
        steps != NULL && steps->index_clauses->len > 0 ? mh_table_def_parse(steps->create, NULL) : NULL;
    if (bare == NULL)
        return NULL;
    GString *statement = g_string_new(NULL);
    mh_sql_append(statement, "ALTER TABLE %O ALGORITHM=INPLACE", self->table);
    for (guint i = 0; i < whole->elements->len; i++) {
        const MhElement *element = whole->elements->pdata[i];
        if (element->name != NULL && !has_element(bare, element))
            mh_sql_append(statement, ", DROP %s %N", element->kind == MH_ELEMENT_FOREIGN_KEY ? "FOREIGN KEY" : "INDEX",
                          element->name);
    }
    self->steps = g_steal_pointer(&steps);
    return statement;
}
