/* Sums up what a plan asks of the server. */
#include "steps.h"

/* With its share of a page that random inserts have left two thirds full. */
#define BYTES_PER_INDEX_ENTRY 48

/* The part of a table that an earlier attempt has not loaded. */
static double
share_left(const MhTablePlan *self)
{
    const MhEntry *done =
        self->starts_over ? NULL : mh_journal_find(self->plan->journal, MH_STEP_ROWS, self->key, NULL);
    if (done == NULL || self->table->rows == 0)
        return 1;
    return 1 - (double)MIN(done->amount, self->table->rows) / (double)self->table->rows;
}

/* Rows come in the order of their key. Only the indexes that they fill on their way, and the rows that a table has
 * already, make the server go back to pages that it has written. */
static guint64
scattered_bytes(const MhTablePlan *self)
{
    gboolean builds_later = self->steps != NULL && self->steps->index_clauses->len > 0;
    guint64 entries = builds_later ? 0 : self->table->rows * self->index_count;
    return entries * BYTES_PER_INDEX_ENTRY + (self->appends ? self->table->bytes : 0);
}

MhLoadWork
mh_plan_work(const MhLoadPlan *plan)
{
    MhLoadWork work = { 0 };
    guint64 most_scattered = 0;
    MH_FOREACH (const MhTablePlan, table, plan->tables) {
        double share = plan->has_all_tables ? 0 : share_left(table);
        work.tables += share > 0;
        if (share <= 0 || table->is_direct || !table->is_transactional)
            continue;
        work.bytes += (guint64)(share * (double)table->table->bytes);
        work.scattered_bytes += scattered_bytes(table);
        most_scattered = MAX(most_scattered, scattered_bytes(table));
    }
    work.scattered_bytes = MIN(work.scattered_bytes, most_scattered * plan->run->threads);
    return work;
}
