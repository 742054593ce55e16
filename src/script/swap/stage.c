#include "stage.h"

#include "myhaul/sql/quote.h"
#include "script/read/classify.h"
#include "script/run/session.h"
#include "staged_text.h"

/* Runs `text` as if it stood at the statement's place in the script. `staged` lends messages its label. */
static gboolean
send(const MhStage *self, const GString *text, const MhObject *staged, GError **error)
{
    const MhSpan span = { text->str, text->str + text->len };
    g_autoptr(MhScriptStatement) statement =
        mh_script_statement_new(span, self->statement, NULL, staged != NULL ? staged->label : NULL);
    return mh_dispatcher_run(self->dispatcher, statement, error);
}

static gboolean
send_own(const MhStage *self, const char *utf8, const MhObject *staged, GError **error)
{
    g_autoptr(GString) text = mh_encode_in_charset(self->statement->charset, utf8, error);
    return text != NULL && send(self, text, staged, error);
}

static gboolean
suspend_checks(const MhStage *self, GError **error)
{
    return send_own(self, "SET @myhaul_checks = @@foreign_key_checks, foreign_key_checks = 0", NULL, error);
}

static gboolean
resume_checks(const MhStage *self, GError **error)
{
    return send_own(self, "SET foreign_key_checks = @myhaul_checks", NULL, error);
}

gboolean
mh_stage_skip(const MhStage *self, GError **error)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    const MhScriptStatement skipped = {
        .line = self->statement->line, .verb = MH_VERB_SKIPPED, .commits = self->statement->commits, .objects = none
    };
    mh_progress_advance(self->workspace->run->progress, (gint64)self->statement->length, 0,
                        (gint64)self->statement->length);
    return mh_dispatcher_run(self->dispatcher, &skipped, error);
}

gboolean
mh_stage_drop(const MhStage *self, MhScriptObject *entry, GError **error)
{
    g_autoptr(MhObject) staged = g_steal_pointer(&entry->staged);
    if (staged == NULL)
        return TRUE;
    g_hash_table_remove_all(entry->names);
    g_autofree char *drop = mh_sql("DROP %s IF EXISTS %O", mh_object_kind_names[staged->kind], staged);
    if (!suspend_checks(self, error))
        return FALSE;
    if (!send_own(self, drop, staged, error))
        return FALSE;
    return resume_checks(self, error);
}

/* On MySQL, a CHECK with a name of its own needs another database than the one of the table that is in use. */
static gboolean
place_table(const MhStage *self, MhScriptObject *table, const MhStagedText *text, GError **error)
{
    g_autoptr(GPtrArray) checks = mh_staged_text_find_checks(text->lexer, text->charset);
    if (table->staged != NULL && (checks->len == 0 || mh_staged_is_apart(table->staged)))
        return TRUE;
    g_autoptr(MhObject) place = mh_workspace_name(self->workspace, table, checks, error);
    if (place == NULL)
        return FALSE;
    if (table->staged != NULL && !mh_staged_is_apart(place))
        return TRUE;
    g_autofree char *move = table->staged != NULL ? mh_sql("RENAME TABLE %O TO %O", table->staged, place) : NULL;
    if (!mh_workspace_reserve(self->workspace, table, place, error))
        return FALSE;
    return move == NULL || send_own(self, move, NULL, error);
}

static gboolean
edit_table(const MhStage *self, MhScriptObject *table, const MhStagedText *text, GError **error)
{
    if (!place_table(self, table, text, error))
        return FALSE;
    return mh_staged_text_edit_table(text, self->workspace, self->inventory, table, error);
}

/* Not in the script's session, where this would commit a transaction that a DELETE leaves open. */
static gboolean
copy_live(const MhStage *self, MhScriptObject *table, GError **error)
{
    g_autoptr(MhEdits) edits = mh_edits_new();
    const MhHead head = mh_head_parse(table->live);
    const MhStagedText text = { .edits = edits, .lexer = head.rest };
    if (!edit_table(self, table, &text, error))
        return FALSE;
    mh_staged_text_set_name(&text, mh_qualified_span(&head.database, &head.name), table->staged);
    g_autoptr(GString) creation = mh_edits_apply(edits, table->live->definition);
    if (!mh_conn_run_text(self->workspace->conn, creation, error))
        return mh_fail_while(error, "cannot stage %s", table->object->label);
    return TRUE;
}

static const char *
find_database_collation(const MhStage *self, const MhScriptObject *entry)
{
    const char *name = entry->object->database;
    return mh_inventory_find(self->inventory, MH_OBJECT_DATABASE, name, name)->collation;
}

/* A new sequence gets its own name at once, since the defaults of staged tables may need it. */
static gboolean
place_sequence(const MhStage *self, MhScriptObject *sequence, GError **error)
{
    if (sequence->live == NULL) {
        sequence->staged = mh_object_ref(sequence->object);
        return TRUE;
    }
    g_autoptr(MhObject) place = mh_workspace_name(self->workspace, sequence, NULL, error);
    return place != NULL && mh_workspace_reserve(self->workspace, sequence, place, error);
}

static gboolean
edit_statement(const MhStage *self, const MhDecision *decision, MhEdits *edits, GError **error)
{
    const MhScriptStatement *statement = self->statement;
    MhScriptObject *subject = decision->subject;
    MhObjectKind kind = subject->object->kind;
    const MhStagedText text = { .edits = edits,
                                .lexer = mh_script_lexer_after(statement, decision->name),
                                .charset = statement->charset };
    if (kind == MH_OBJECT_TRIGGER) {
        const MhHead head = mh_script_parse_subject(statement).head;
        mh_staged_text_edit_trigger(&text, &head, subject);
        g_free(subject->collation);
        subject->collation = g_strdup(find_database_collation(self, subject));
        return TRUE;
    }
    gboolean creates = statement->verb == MH_VERB_CREATE;
    if (kind == MH_OBJECT_SEQUENCE && creates && !place_sequence(self, subject, error))
        return FALSE;
    if (kind == MH_OBJECT_TABLE && (creates || statement->verb == MH_VERB_ALTER) &&
        !edit_table(self, subject, &text, error))
        return FALSE;
    if (kind == MH_OBJECT_TABLE && creates && find_database_collation(self, subject) != NULL)
        mh_staged_text_set_collation(&text, find_database_collation(self, subject));
    if (decision->has_expressions)
        mh_staged_text_edit_columns(&text, subject);
    mh_staged_text_set_name(&text, decision->name, subject->staged);
    return TRUE;
}

gboolean
mh_stage_run(const MhStage *self, const MhDecision *decision, GError **error)
{
    const MhScriptStatement *statement = self->statement;
    if (decision->copies_live && !copy_live(self, decision->subject, error))
        return FALSE;
    g_autoptr(MhEdits) edits = mh_edits_new();
    if (!edit_statement(self, decision, edits, error))
        return FALSE;
    g_autoptr(GString) text =
        mh_edits_apply(edits, &(GString){ .str = (char *)statement->text, .len = statement->length });
    if (decision->skips_checks && !suspend_checks(self, error))
        return FALSE;
    if (!send(self, text, decision->subject->staged, error))
        return FALSE;
    return !decision->skips_checks || resume_checks(self, error);
}
