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
    self->is_from_program |= g_str_has_prefix(line, MH_SANDBOX_COMMENT);
    for (gsize i = 0; i < G_N_ELEMENTS(writers); i++) {
        if (!g_str_has_prefix(line, writers[i].first_line))
            continue;
        if (last_line != NULL && self->has_statements)
            return fail_cut(self, "before another dump begins, the last line of", error);
        self->writer = &writers[i];
        self->is_from_program = TRUE;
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

static void
follow(MhTruncationCheck *self, const MhScriptStatement *statement, const char *autocommit)
{
    gboolean is_phpmyadmin = self->writer != NULL && self->writer->last_line == NULL;
    self->has_statements = TRUE;
    follow_transaction(self, statement, autocommit);
    self->is_from_program |= statement->length > 3 && memcmp(statement->text, "/*!", 3) == 0;
    if (statement->verb == MH_VERB_SET)
        note_saved_settings(self, statement);
    if (is_phpmyadmin && (statement->verb == MH_VERB_BEGIN || statement->verb == MH_VERB_COMMIT)) {
        self->awaits_commit = statement->verb == MH_VERB_BEGIN;
        self->has_saved &= self->awaits_commit;
    }
}

/* No statement ends with one of these. */
#define LEADING_WORDS                                                                                                  \
    "ADD ALTER AND AS BY CREATE DELETE DROP EXISTS FROM IF IGNORE IN INSERT INTO IS JOIN LIKE LIMIT NOT OR REPLACE "   \
    "SELECT SET TABLE TO UNION VALUES WHERE"

/* What a walk over the statement's tokens finds. */
typedef struct {
    MhLexer before_last;
    MhLexer last;       /* but for a semicolon */
    gboolean is_closed; /* every quote, comment and bracket */
    gboolean has_semicolon;
    gboolean has_line_end; /* after the last token */
} Tail;

static Tail
find_tail(const MhScriptStatement *statement)
{
    MhLexer lexer = mh_script_lexer(statement);
    Tail tail = { .before_last = lexer, .last = lexer };
    gssize depth = 0;
    for (; !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        depth += (*lexer.token.text == '(') - (*lexer.token.text == ')');
        tail.has_semicolon = *lexer.token.text == ';';
        if (!tail.has_semicolon) {
            tail.before_last = tail.last;
            tail.last = lexer;
        }
    }
    tail.is_closed = depth <= 0 && lexer.token.kind != MH_TOKEN_BROKEN;
    tail.has_line_end = memchr(tail.last.next, '\n', (gsize)(lexer.end - tail.last.next)) != NULL;
    return tail;
}

static gboolean
is_list_of_rows(const MhScriptStatement *statement)
{
    return statement->verb == MH_VERB_INSERT && statement->is_self_contained;
}

static gboolean
is_table_creation(const MhScriptStatement *statement)
{
    return statement->verb == MH_VERB_CREATE && mh_script_subject(statement)->kind == MH_OBJECT_TABLE;
}

static MhLexer
lex_rows(const MhScriptStatement *insert)
{
    const char *rows = insert->insert.rows;
    return mh_lexer_start_in(rows, (gsize)(insert->text + insert->length - rows), insert->dialect);
}

static guint
hash_head(const MhScriptStatement *insert)
{
    g_autoptr(GBytes) head = g_bytes_new_static(insert->text, (gsize)(insert->insert.rows - insert->text));
    return g_bytes_hash(head);
}

static gboolean
has_second_row(const MhScriptStatement *insert)
{
    MhLexer lexer = lex_rows(insert);
    mh_lexer_skip(&lexer);
    return mh_lexer_sees(&lexer, ",");
}

/* Where the commas begin the lines, the end of a line is between two rows. */
static gboolean
has_leading_commas(const MhScriptStatement *insert)
{
    MhLexer lexer = lex_rows(insert);
    mh_lexer_skip(&lexer);
    if (!mh_lexer_sees(&lexer, ","))
        return FALSE;
    const char *before = lexer.token.text - 1;
    while (*before == ' ' || *before == '\t')
        before--;
    return *before == '\n';
}

static gboolean
rows_are_whole(const MhTruncationCheck *self, const MhScriptStatement *insert, const Tail *tail)
{
    if (tail->has_line_end)
        return !has_leading_commas(insert);
    /* A single row may be the start of a list, if the INSERT before it had several, or if each row has its own line. */
    const char *rows = insert->insert.rows;
    gboolean begins_line = memchr(rows, '\n', (gsize)(lex_rows(insert).token.text - rows)) != NULL;
    return *tail->last.token.text == ')' && !has_second_row(insert) && !begins_line &&
           self->list_head != hash_head(insert);
}

static gboolean
ends_midway(const Tail *tail)
{
    const MhToken *last = &tail->last.token;
    if (last->kind == MH_TOKEN_SYMBOL)
        return *last->text != ')' && *last->text != '*';
    return mh_lexer_sees_any(&tail->last, LEADING_WORDS) && !mh_lexer_sees(&tail->before_last, ".");
}

/* People leave the last semicolon out, but what is left of a statement that was cut may look like another statement. */
static gboolean
is_whole(const MhTruncationCheck *self, const MhScriptStatement *last)
{
    const Tail tail = find_tail(last);
    const MhLexer start = mh_script_lexer(last);
    if (!tail.is_closed || ends_midway(&tail))
        return FALSE;
    /* No row and no definition depends on how these end. */
    if (last->verb == MH_VERB_SET || last->verb == MH_VERB_SELECT_INTO || last->verb == MH_VERB_COMMIT ||
        last->verb == MH_VERB_LOCK || last->verb == MH_VERB_UNLOCK)
        return TRUE;
    if (self->is_from_program)
        return FALSE;
    if (last->verb == MH_VERB_CREATE && !is_table_creation(last) && mh_lexer_has_any(start, "BEGIN"))
        return mh_lexer_sees(&tail.last, "END") || mh_lexer_sees(&tail.before_last, "END");
    /* A semicolon is left over only if DELIMITER has chosen another one. */
    if (tail.has_semicolon || last->only_reads)
        return TRUE;
    if (is_list_of_rows(last))
        return rows_are_whole(self, last, &tail);
    if (mh_lexer_sees_any(&start, "UPDATE DELETE") && !mh_lexer_has_any(start, "WHERE"))
        return FALSE;
    /* A cut seldom falls on the end of a line, and elsewhere it may have shortened a name, a number or a condition. */
    return tail.has_line_end || (is_table_creation(last) && *tail.last.token.text == ')' && !self->has_table_options);
}

void
mh_truncation_note_statement(MhTruncationCheck *self, const MhScriptStatement *statement, const char *autocommit)
{
    follow(self, statement, autocommit);
    if (self->is_from_program)
        return;
    if (is_list_of_rows(statement))
        self->list_head = has_second_row(statement) ? hash_head(statement) : 0;
    if (is_table_creation(statement))
        self->has_table_options |= *find_tail(statement).last.token.text != ')';
}

gboolean
mh_truncation_check_end(MhTruncationCheck *self, const MhScriptStatement *last, const char *autocommit, GError **error)
{
    if (last != NULL)
        follow(self, last, autocommit);
    if (last != NULL && !is_whole(self, last))
        return mh_fail(error, MH_ERROR_DAMAGED,
                       "it is cut short: the statement in line %" G_GUINT64_FORMAT
                       " has no end. If that is all of it, end it with a semicolon",
                       last->line);
    if (self->writer != NULL && self->writer->last_line != NULL)
        return fail_cut(self, "the last line of", error);
    if (self->has_saved || self->awaits_commit)
        return fail_cut(self,
                        self->writer != NULL ? "the last statements of"
                                             : "the last statements, which restore the settings that it has saved",
                        error);
    if (self->has_uncommitted)
        return mh_fail(error, MH_ERROR_DAMAGED, MH_ENDS_UNCOMMITTED);
    return self->has_statements || self->is_from_program || mh_fail(error, MH_ERROR_DAMAGED, "it holds no statement");
}
