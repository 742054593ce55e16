/* Rows go in unchecked. Between two tables of the dump that gives what the source had, but a table that stays as it is
 * may have moved on since. */
#include "load/loader.h"
#include "myhaul/server/errors.h"
#include "myhaul/sql/quote.h"

static gboolean
report_link(const MhLoader *loader, const MhForeignKey *link, GError **error)
{
    g_autoptr(GString) has_values = g_string_new("1");
    g_autoptr(GString) matches = g_string_new("1");
    for (guint i = 0; i < link->columns->len; i++) {
        mh_sql_append(has_values, " AND c.%N IS NOT NULL", link->columns->pdata[i]);
        mh_sql_append(matches, " AND p.%N = c.%N", link->parent_columns->pdata[i], link->columns->pdata[i]);
    }
    g_autofree char *rows = mh_sql("FROM %O AS c WHERE %s AND NOT EXISTS (SELECT 1 FROM %O AS p WHERE %s)", link->child,
                                   has_values->str, link->parent, matches->str);
    g_autoptr(GError) failure = NULL;
    g_autofree char *count = mh_conn_query_text(mh_loader_conn(loader), &failure, "SELECT COUNT(*) %s", rows);
    if (g_error_matches(failure, MH_SERVER_ERROR, MH_ER_NO_SUCH_TABLE) ||
        g_error_matches(failure, MH_SERVER_ERROR, MH_ER_BAD_DATABASE))
        mh_log(loader->run->log, MH_LOG_WARNING, "%s: its foreign key %s points at %s, which is not on the target",
               link->child->label, link->name, link->parent->label);
    else if (count == NULL && mh_error_is_refusal(failure))
        mh_log(loader->run->log, MH_LOG_WARNING, "%s: cannot look for orphans under its foreign key %s: %s",
               link->child->label, link->name, failure->message);
    else if (count == NULL)
        return mh_propagate(&failure, error);
    else if (strcmp(count, "0") != 0)
        mh_log(loader->run->log, MH_LOG_WARNING,
               "%s has %s orphaned row%s, with no parent in %s (foreign key %s). To see them: SELECT * %s",
               link->child->label, count, strcmp(count, "1") == 0 ? "" : "s", link->parent->label, link->name, rows);
    return TRUE;
}

gboolean
mh_report_orphans(const MhLoader *loader, GError **error)
{
    for (guint i = 0; i < loader->links->len; i++) {
        const MhForeignKey *link = loader->links->pdata[i];
        const MhObject *child = mh_loader_incoming(loader, MH_OBJECT_TABLE, link->child->database, link->child->name);
        gboolean is_empty = mh_loader_action(loader, child) != MH_LOAD_KEEP && child->rows == 0;
        if (!is_empty && !report_link(loader, link, error))
            return FALSE;
    }
    return TRUE;
}
