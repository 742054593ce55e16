#include "truncation.h"

#include "myhaul/base/bytes.h"
#include "splitter.h"

#define LAST_LINE "-- Dump completed"

struct MhScriptWriter {
    const char *name;
    const char *first_line; /* how it begins */
    const char *last_line;  /* a pattern, or NULL */
};

/* phpMyAdmin has no last line, but a last COMMIT. */
static const MhScriptWriter writers[] = {
    { "mysqldump", "-- MySQL dump ", "^" LAST_LINE },
    { "mariadb-dump", "-- MariaDB dump ", "^" LAST_LINE },
    { "Adminer", "-- Adminer ", "^-- \\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d" },
    { "myhaul cat", "-- Written by myhaul.", "^-- End of the script" },
    { "phpMyAdmin", "-- phpMyAdmin SQL Dump", NULL },
};

static gboolean
fail_cut(const MhTruncationCheck *self, const char *lack, GError **error)
{
    mh_fail(error, MH_ERROR_DAMAGED, "it is cut short: it lacks %s%s%s", lack, self->writer != NULL ? " " : "",
            self->writer != NULL ? self->writer->name : "");
    return mh_fail_hint(error, "If it was cut on purpose, add the line '" LAST_LINE "'");
}

gboolean
mh_truncation_note_comment(MhTruncationCheck *self, const char *line, GError **error)
{
    const char *last_line = self->writer != NULL ? self->writer->last_line : NULL;
    if (g_str_has_prefix(line, LAST_LINE) ||
        (last_line != NULL && g_regex_match_simple(last_line, line, G_REGEX_RAW, 0))) {
        self->writer = NULL;
        self->has_saved = self->awaits_commit = FALSE;
    }
    self->style.is_from_program |= g_str_has_prefix(line, MH_SANDBOX_COMMENT);
    for (gsize i = 0; i < G_N_ELEMENTS(writers); i++) {
        if (!g_str_has_prefix(line, writers[i].first_line))
            continue;
        if (last_line != NULL && self->has_statements)
            return fail_cut(self, "before another dump begins, the last line of", error);
        self->writer = &writers[i];
        self->style.is_from_program = TRUE;
        self->has_statements = FALSE;
    }
    return TRUE;
}

/* A SET that names one of these variables either saves a setting in it, or restores the setting from it. */
static void
note_saved_settings(MhTruncationCheck *self, const MhScriptStatement *statement)
{
    static const char *const saved[] = { "@old_character_set_client", "@old_sql_mode", "@old_foreign_key_checks",
                                         NULL };
    gboolean saves = FALSE;
    for (guint i = 0; i < statement->variables->len; i++)
        saves |= g_strv_contains(saved, statement->variables->pdata[i]);
    g_autofree char *text = g_ascii_strdown(statement->text, (gssize)statement->length);
    for (const char *const *name = saved; *name != NULL; name++)
        if (strstr(text, *name) != NULL)
            self->has_saved = saves;
}

static void
follow_transaction(MhTruncationCheck *self, const MhScriptStatement *statement, const char *autocommit)
{
    MhVerb verb = statement->verb;
    MhLexer lexer = mh_script_lexer(statement);
    if (statement->commits || verb == MH_VERB_ROLLBACK)
        self->has_begun = verb == MH_VERB_BEGIN;
    gboolean is_open = self->has_begun || mh_name_index((const char *const[]){ "0", "OFF", NULL }, autocommit) >= 0;
    gboolean writes = verb == MH_VERB_INSERT || mh_lexer_sees_any(&lexer, "UPDATE DELETE");
    /* Any other statement may commit. */
    gboolean is_neutral = statement->only_reads || verb == MH_VERB_SET || verb == MH_VERB_USE ||
                          (verb == MH_VERB_UNLOCK && !statement->commits);
    self->has_begun &= writes || is_neutral || verb == MH_VERB_BEGIN;
    self->has_uncommitted = is_open && (writes || (is_neutral && self->has_uncommitted));
}

void
mh_truncation_note_statement(MhTruncationCheck *self, const MhScriptStatement *statement, const char *autocommit)
{
    gboolean is_phpmyadmin = self->writer != NULL && self->writer->last_line == NULL;
    self->has_statements = TRUE;
    follow_transaction(self, statement, autocommit);
    self->style.is_from_program |= statement->length > 3 && memcmp(statement->text, "/*!", 3) == 0;
    if (statement->verb == MH_VERB_SET)
        note_saved_settings(self, statement);
    if (is_phpmyadmin && (statement->verb == MH_VERB_BEGIN || statement->verb == MH_VERB_COMMIT)) {
        self->awaits_commit = statement->verb == MH_VERB_BEGIN;
        self->has_saved &= self->awaits_commit;
    }
}

gboolean
mh_truncation_check_end(const MhTruncationCheck *self, const MhScriptStatement *unterminated, GError **error)
{
    if (unterminated != NULL && !mh_last_statement_is_whole(&self->style, unterminated))
        return mh_fail(error, MH_ERROR_DAMAGED,
                       "it is cut short: the statement in line %" G_GUINT64_FORMAT
                       " has no end. If that is all of it, end it with a semicolon",
                       unterminated->line);
    if (self->writer != NULL && self->writer->last_line != NULL)
        return fail_cut(self, "the last line of", error);
    if (self->has_saved || self->awaits_commit)
        return fail_cut(self,
                        self->writer != NULL ? "the last statements of"
                                             : "the last statements, which restore the settings that it has saved",
                        error);
    if (self->has_uncommitted)
        return mh_fail(error, MH_ERROR_DAMAGED, MH_ENDS_UNCOMMITTED);
    return self->has_statements || self->style.is_from_program ||
           mh_fail(error, MH_ERROR_DAMAGED, "it holds no statement");
}
