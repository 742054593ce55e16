/* Takes READ ONLY off databases before anything is written, and sets it when all is loaded. */
#include "steps.h"

static gboolean
alter(const MhLoadAttempt *attempt, const MhObject *database, gboolean is_read_only, GError **error)
{
    if (!mh_attempt_run_ddl(attempt, attempt->conn, error, "ALTER DATABASE %O READ ONLY = %s", database,
                            is_read_only ? "1" : "0"))
        return mh_fail_while(error, "cannot make %s %s", database->label, is_read_only ? "READ ONLY" : "writable");
    return TRUE;
}

gboolean
mh_lift_read_only(MhLoadAttempt *attempt, GError **error)
{
    for (guint i = 0; i < attempt->plan->made_writable->len; i++)
        if (!alter(attempt, attempt->plan->made_writable->pdata[i], FALSE, error))
            return FALSE;
    return TRUE;
}

gboolean
mh_set_read_only(MhLoadAttempt *attempt, GError **error)
{
    MH_FOREACH (const MhObject, database, attempt->plan->made_read_only) {
        if (database == attempt->plan->journal_database)
            attempt->result->ends_read_only = TRUE;
        else if (!alter(attempt, database, TRUE, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_set_last_read_only(const MhLoadAttempt *attempt, GError **error)
{
    return !attempt->result->ends_read_only || alter(attempt, attempt->plan->journal_database, TRUE, error);
}
