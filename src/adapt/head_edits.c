#include "myhaul/adapt/head_edits.h"
#include "myhaul/sql/quote.h"

static char *
unquote(const char *start, const char *end)
{
    gboolean is_quoted = end - start >= 2 && strchr("'\"`", *start) != NULL && end[-1] == *start;
    return g_strndup(start + is_quoted, (gsize)(end - start) - 2 * (gsize)is_quoted);
}

gboolean
mh_definer_clause(gboolean skip, const char *account, char **clause, GError **error)
{
    if (skip && account != NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--skip-definer and --replace-definer contradict each other. Give only one");
    if (account == NULL) {
        *clause = skip ? g_strdup("") : NULL;
        return TRUE;
    }
    const char *at = g_utf8_validate(account, -1, NULL) ? strrchr(account, '@') : NULL;
    g_autofree char *user = at != NULL ? unquote(account, at) : NULL;
    g_autofree char *host = at != NULL ? unquote(at + 1, at + strlen(at)) : NULL;
    if (at == NULL || *user == '\0' || *host == '\0' || strpbrk(host, "'\"` ") != NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--replace-definer takes an account as user@host, such as app@localhost or app@%%");
    *clause = mh_sql("DEFINER=%N@%N ", user, host);
    return TRUE;
}

void
mh_disable_event(MhEdits *edits, const MhHead *head, const char *status, const MhObject *event, MhLog *log)
{
    mh_edits_replace(edits, mh_token_span(&head->enable), "%s", status);
    if (head->enable.text != NULL && log != NULL)
        mh_log(log, MH_LOG_INFO, "%s is restored disabled; ALTER EVENT ... ENABLE starts it", event->label);
}
