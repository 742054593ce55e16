#include "survey.h"

#include "collector.h"

struct MhDirectSurvey {
    MhImporter *importer;
    const MhServer *server;
    MhScriptMethods *methods;
    MhCollector *collector; /* NULL unless it is a dry run */
    gboolean has_program_with_rollback;
    guint64 rollback_line; /* of the first statement that may take rows back, or 0 */
};

MhDirectSurvey *
mh_direct_survey_new(MhImporter *importer, MhConn *lookup, MhScriptMethods *methods, const MhRun *run, GError **error)
{
    MhDirectSurvey self = { .importer = importer, .server = mh_conn_server(lookup), .methods = methods };
    if (methods != NULL)
        self.collector = mh_collector_new(importer, lookup, NULL, run, error);
    return methods == NULL || self.collector != NULL ? g_memdup2(&self, sizeof self) : NULL;
}

void
mh_direct_survey_free(MhDirectSurvey *self)
{
    g_clear_pointer(&self->collector, mh_collector_free);
    g_free(self);
}

/* Imported rows are in no transaction. */
static void
look_for_rollback(MhDirectSurvey *self, const MhScriptStatement *statement)
{
    MhVerb verb = statement->verb;
    if (self->rollback_line != 0 || (verb != MH_VERB_CREATE && verb != MH_VERB_OTHER && verb != MH_VERB_ROLLBACK))
        return;
    const MhLexer lexer = mh_script_lexer(statement);
    gboolean has_word = mh_lexer_has_any(lexer, "ROLLBACK SAVEPOINT XA");
    if (verb == MH_VERB_CREATE)
        self->has_program_with_rollback |= has_word;
    else if (has_word || (self->has_program_with_rollback && mh_lexer_has_any(lexer, "CALL")))
        self->rollback_line = statement->line;
}

gboolean
mh_direct_survey_take(MhDirectSurvey *self, const MhScriptStatement *statement, const char *database,
                      MhOverwriteCheck *overwrites, GError **error)
{
    const MhObject *object = mh_script_subject(statement);
    gboolean creates_table = statement->verb == MH_VERB_CREATE && object != NULL && object->kind == MH_OBJECT_TABLE;
    if (creates_table && !mh_importer_check_database(self->importer, object->database, error))
        return FALSE;
    look_for_rollback(self, statement);
    if (self->collector == NULL)
        return TRUE;
    if (!mh_collector_prepare(self->collector, statement, error))
        return FALSE;
    mh_collector_note(self->collector, statement, overwrites);
    const char *unshared = mh_script_session_find_unshared(statement, self->server);
    if (unshared != NULL)
        mh_collector_stop_for_session(self->collector, unshared);
    if (statement->verb != MH_VERB_INSERT)
        return TRUE;
    const MhScriptSession session = mh_script_session_guess(statement, database, self->server);
    gboolean is_taken = FALSE;
    return mh_collector_offer(self->collector, statement, &session, &is_taken, error);
}

gboolean
mh_direct_survey_end(MhDirectSurvey *self, const char **obstacle, GError **error)
{
    g_autofree char *reason =
        g_strdup_printf("line %" G_GUINT64_FORMAT " may roll a transaction back", self->rollback_line);
    *obstacle = self->rollback_line != 0 ? g_intern_string(reason) : NULL;
    if (!mh_collector_prepare(self->collector, NULL, error))
        return FALSE;
    mh_collector_report(self->collector, *obstacle, self->methods);
    return TRUE;
}
