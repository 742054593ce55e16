#include "table_queue.h"

#include "myhaul/base/bytes.h"
#include "myhaul/server/schema/definitions.h"
#include "myhaul/sql/quote.h"
#include "script/read/classify.h"

void
mh_table_queue_free(gpointer data)
{
    MhTableQueue *self = data;
    mh_object_unref(self->table);
    g_clear_pointer(&self->definition, mh_table_def_free);
    g_clear_pointer(&self->text, mh_string_free);
    g_clear_pointer(&self->steps, mh_table_steps_free);
    g_free(self);
}

void
mh_table_queue_submit(MhTableQueue *self, MhJobs *jobs, MhJob *job, gboolean is_exclusive)
{
    if (self->last_exclusive != NULL)
        mh_jobs_order(jobs, self->last_exclusive, job);
    if (is_exclusive) {
        self->last_exclusive = job;
        if (self->batches_done != NULL) {
            mh_jobs_order(jobs, self->batches_done, job);
            mh_jobs_submit(jobs, g_steal_pointer(&self->batches_done));
        }
    } else {
        if (self->batches_done == NULL)
            self->batches_done = mh_jobs_new_job(jobs, "milestone", NULL, NULL, NULL, 0, NULL);
        mh_jobs_order(jobs, job, self->batches_done);
    }
    mh_jobs_submit(jobs, job);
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

/* The server's text is parsed, since a script may write a table in any way. A missing table or a view stays serial, so
 * that the main session finds out what an INSERT into it means. */
gboolean
mh_table_queue_inspect(MhTableQueue *self, MhConn *lookup, GError **error)
{
    const MhObject *table = self->table;
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) row = mh_conn_query(lookup, &failure, "SHOW CREATE TABLE %O", table);
    /* An account that cannot see triggers could not have created one. */
    g_autofree char *trigger = row == NULL || self->can_defer
                                   ? NULL
                                   : mh_conn_query_text(lookup, &failure,
                                                        "SELECT 1 FROM information_schema.TRIGGERS WHERE "
                                                        "EVENT_OBJECT_SCHEMA = %S AND EVENT_OBJECT_TABLE = %S LIMIT 1",
                                                        table->database, table->name);
    g_clear_pointer(&self->definition, mh_table_def_free);
    g_clear_pointer(&self->text, mh_string_free);
    self->concurrency = MH_CONCURRENCY_SERIAL;
    if (failure != NULL || (trigger != NULL && *trigger != '\0') || !mh_result_next(row))
        return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
    self->text = g_string_new_len(mh_result_text(row, 1), (gssize)mh_result_value(row, 1).length);
    self->definition = mh_table_def_parse(self->text, NULL);
    self->is_transactional =
        self->definition != NULL && mh_object_is_transactional(&(MhObject){ .engine = self->definition->engine });
    self->has_session_defaults =
        mh_lexer_has_any(mh_lexer_start(self->text->str, self->text->len, NULL), "@ nextval lastval last_insert_id");
    self->concurrency = choose_concurrency(self);
    return TRUE;
}

/* The place of the AUTO_INCREMENT column among the INSERT's values: -1 for none, and G_MAXINT if it is left out. */
static int
find_counter(const MhTableQueue *self, const MhScriptStatement *insert)
{
    const MhColumnDef *counter = mh_table_def_auto_increment(self->definition);
    if (counter == NULL)
        return -1;
    int place = mh_insert_head_place(&insert->insert, counter->name);
    if (insert->insert.columns != NULL || counter->invisible)
        return place >= 0 ? place : G_MAXINT;
    int visible = 0;
    for (guint i = 0; self->definition->columns->pdata[i] != counter; i++)
        visible += !((const MhColumnDef *)self->definition->columns->pdata[i])->invisible;
    return visible;
}

gboolean
mh_table_queue_can_take(const MhTableQueue *self, const MhScriptStatement *insert, const MhScriptSession *session)
{
    if (self->concurrency == MH_CONCURRENCY_SERIAL || (self->has_session_defaults && insert->insert.columns != NULL))
        return FALSE;
    /* With the checks on, the order of the tables matters. A REPLACE deletes, which may cascade. */
    if (session->checks_foreign_keys && (mh_table_def_has(self->definition, MH_ELEMENT_FOREIGN_KEY) ||
                                         insert->insert.duplicates == MH_DUPLICATES_REPLACE))
        return FALSE;
    return mh_script_rows_are_plain(insert, find_counter(self, insert));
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

char *
mh_table_queue_plan_deferral(MhTableQueue *self, MhConn *lookup, gboolean with_foreign_keys)
{
    g_autoptr(MhInspector) inspector = mh_inspector_new(mh_conn_server(lookup));
    g_autoptr(MhObject) exact = mh_object_new(MH_OBJECT_TABLE, self->table->database, self->table->name);
    g_autoptr(MhTableDef) whole =
        mh_inspector_read(inspector, lookup, exact, NULL) ? mh_table_def_parse(exact->definition, NULL) : NULL;
    if (whole == NULL || has_functional_index(whole) ||
        (!with_foreign_keys && mh_table_def_has(whole, MH_ELEMENT_FOREIGN_KEY)))
        return NULL;
    g_autoptr(MhTableSteps) steps = mh_table_steps_new(whole, NULL);
    if (steps == NULL || steps->index_clauses->len == 0)
        return NULL;
    self->steps = g_steal_pointer(&steps);
    return mh_sql("ALTER TABLE %O ALGORITHM=INPLACE%s", self->table, self->steps->drops->str);
}
