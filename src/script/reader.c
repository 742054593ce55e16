/* Follows a script's session, and the marks by which its writer shows that it is whole. */
#include "classify.h"
#include "ending.h"
#include "splitter.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"

#define LAST_LINE "-- Dump completed"

typedef struct {
    const char *name;
    const char *first_line; /* how it begins */
    const char *last_line;  /* a pattern, or NULL */
} Writer;

/* phpMyAdmin has no last line, but a last COMMIT. */
static const Writer writers[] = {
    { "mysqldump", "-- MySQL dump ", "^" LAST_LINE },
    { "mariadb-dump", "-- MariaDB dump ", "^" LAST_LINE },
    { "Adminer", "-- Adminer ", "^-- \\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d" },
    { "myhaul cat", "-- Written by myhaul.", "^-- End of the script" },
    { "phpMyAdmin", "-- phpMyAdmin SQL Dump", NULL },
};

struct MhScript {
    MhSplitter *splitter;
    MhVariables *variables;
    char *usual_mode;
    const char *usual_charset; /* interned */
    char *database;
    char *stated_database;
    MhScriptStatement statement;

    const Writer *writer;   /* whose last line is still to come, or NULL */
    gboolean has_saved;     /* the session's settings, which its end restores */
    gboolean awaits_commit; /* of phpMyAdmin */
    MhScriptHabits habits;
    gboolean has_statements;

    gboolean holds_locks;
    gboolean has_begun;       /* a transaction, in so many words */
    gboolean has_uncommitted; /* for certain */
};

static void
forget_statement(MhScriptStatement *self)
{
    g_ptr_array_set_size(self->objects, 0);
    g_ptr_array_set_size(self->parents, 0);
    g_ptr_array_set_size(self->variables, 0);
    mh_insert_head_clear(&self->insert);
    *self = (MhScriptStatement){ .objects = self->objects, .parents = self->parents, .variables = self->variables };
}

MhScript *
mh_script_new(MhSource *text, const char *sql_mode, const char *charset)
{
    MhScript *self = g_new(MhScript, 1);
    *self = (MhScript){ mh_splitter_new(text), mh_variables_new(), g_strdup(sql_mode), g_intern_string(charset),
                        .statement = { .objects = mh_object_list_new(),
                                       .parents = mh_object_list_new(),
                                       .variables = g_ptr_array_new_with_free_func(g_free) } };
    return self;
}

void
mh_script_free(MhScript *self)
{
    forget_statement(&self->statement);
    g_ptr_array_unref(self->statement.objects);
    g_ptr_array_unref(self->statement.parents);
    g_ptr_array_unref(self->statement.variables);
    mh_splitter_free(self->splitter);
    mh_variables_free(self->variables);
    g_free(self->usual_mode);
    g_free(self->database);
    g_free(self->stated_database);
    g_free(self);
}

const char *
mh_script_database(const MhScript *self)
{
    return self->database;
}

const char *
mh_script_stated_database(const MhScript *self)
{
    return self->stated_database;
}

void
mh_script_correct_mode(MhScript *self, const char *sql_mode)
{
    g_autofree char *assignment = mh_sql("sql_mode = %S", sql_mode);
    mh_variables_set(self->variables, mh_lexer_start(assignment, strlen(assignment), NULL), NULL);
}

static gboolean
fail_cut(const MhScript *self, const char *lack, GError **error)
{
    mh_fail(error, MH_ERROR_DAMAGED, "it is cut short: it lacks %s%s%s", lack, self->writer != NULL ? " " : "",
            self->writer != NULL ? self->writer->name : "");
    return mh_fail_hint(error, "If it was cut on purpose, add the line '" LAST_LINE "'");
}

static void
note_database(MhScript *self, const char *line)
{
    const char *label = g_str_has_prefix(line, "-- Host: ") || g_str_has_prefix(line, "-- Database: `")
                            ? strstr(line, " Database: ")
                            : NULL;
    const char *name = label != NULL ? label + strlen(" Database: ") : "";
    MhLexer lexer = mh_lexer_start(name, strlen(name), NULL);
    if (*name == '\0' || !g_utf8_validate(name, -1, NULL))
        return;
    g_free(self->stated_database);
    self->stated_database = g_str_has_prefix(line, "-- Host: ") ? g_strdup(name) : mh_lexer_take_name(&lexer);
}

static gboolean
take_comment(MhScript *self, const MhScriptPiece *piece, GError **error)
{
    g_autofree char *line = g_strchomp(g_strndup(piece->text, piece->length));
    const char *last_line = self->writer != NULL ? self->writer->last_line : NULL;
    if (g_str_has_prefix(line, LAST_LINE) ||
        (last_line != NULL && g_regex_match_simple(last_line, line, G_REGEX_RAW, 0))) {
        self->writer = NULL;
        self->has_saved = self->awaits_commit = FALSE;
    }
    note_database(self, line);
    self->habits.is_from_program |= g_str_has_prefix(line, MH_SANDBOX_COMMENT);
    for (gsize i = 0; i < G_N_ELEMENTS(writers); i++) {
        if (!g_str_has_prefix(line, writers[i].first_line))
            continue;
        if (last_line != NULL && self->has_statements)
            return fail_cut(self, "before another dump begins, the last line of", error);
        self->writer = &writers[i];
        self->habits.is_from_program = TRUE;
        self->has_statements = FALSE;
    }
    return TRUE;
}

static void
note_saved_settings(MhScript *self)
{
    static const char *const saved[] = { "@old_character_set_client", "@old_sql_mode", "@old_foreign_key_checks",
                                         NULL };
    const MhScriptStatement *statement = &self->statement;
    gboolean saves = FALSE;
    for (guint i = 0; i < statement->variables->len; i++)
        saves |= g_strv_contains(saved, statement->variables->pdata[i]);
    g_autofree char *text = g_ascii_strdown(statement->text, (gssize)statement->length);
    for (const char *const *name = saved; *name != NULL; name++)
        if (strstr(text, *name) != NULL)
            self->has_saved = saves;
}

static void
follow_transaction(MhScript *self)
{
    MhScriptStatement *statement = &self->statement;
    MhLexer lexer = mh_script_lexer(statement);
    if (statement->verb == MH_VERB_LOCK) {
        statement->commits = self->holds_locks || mh_lexer_sees(&lexer, "LOCK");
        self->holds_locks = mh_lexer_sees(&lexer, "LOCK");
    }
    if (statement->commits || statement->verb == MH_VERB_ROLLBACK)
        self->has_begun = statement->verb == MH_VERB_BEGIN;
    self->holds_locks &= statement->verb != MH_VERB_BEGIN;
    const char *autocommit = mh_variables_get(self->variables, "autocommit");
    gboolean is_open = self->has_begun || mh_name_index((const char *const[]){ "0", "OFF", NULL }, autocommit) >= 0;
    gboolean writes = statement->verb == MH_VERB_INSERT || mh_lexer_sees_any(&lexer, "UPDATE DELETE");
    /* Any other statement may commit. */
    gboolean is_neutral = statement->only_reads || statement->verb == MH_VERB_SET || statement->verb == MH_VERB_USE ||
                          (statement->verb == MH_VERB_LOCK && !statement->commits);
    self->has_begun &= writes || is_neutral || statement->verb == MH_VERB_BEGIN;
    self->has_uncommitted = is_open && (writes || (is_neutral && self->has_uncommitted));
}

static void
follow(MhScript *self)
{
    const MhScriptStatement *statement = &self->statement;
    gboolean is_phpmyadmin = self->writer != NULL && self->writer->last_line == NULL;
    self->has_statements = TRUE;
    follow_transaction(self);
    self->habits.is_from_program |= statement->length > 3 && memcmp(statement->text, "/*!", 3) == 0;
    if (statement->verb == MH_VERB_SET)
        note_saved_settings(self);
    if (is_phpmyadmin && (statement->verb == MH_VERB_BEGIN || statement->verb == MH_VERB_COMMIT)) {
        self->awaits_commit = statement->verb == MH_VERB_BEGIN;
        self->has_saved &= self->awaits_commit;
    }
    if (statement->verb == MH_VERB_USE) {
        g_free(self->database);
        self->database = g_strdup(((const MhObject *)statement->objects->pdata[0])->name);
    }
}

static gboolean
check_whole(const MhScript *self, GError **error)
{
    if (self->writer != NULL && self->writer->last_line != NULL)
        return fail_cut(self, "the last line of", error);
    if (self->has_saved || self->awaits_commit)
        return fail_cut(self,
                        self->writer != NULL ? "the last statements of"
                                             : "the last statements, which restore the settings that it has saved",
                        error);
    if (self->has_uncommitted)
        return mh_fail(error, MH_ERROR_DAMAGED, MH_ENDS_UNCOMMITTED);
    return self->has_statements || self->habits.is_from_program ||
           mh_fail(error, MH_ERROR_DAMAGED, "it holds no statement");
}

static gboolean
check_rest(const MhScript *self, GError **error)
{
    if (mh_habits_show_whole(&self->habits, &self->statement))
        return check_whole(self, error);
    return mh_fail(error, MH_ERROR_DAMAGED,
                   "it is cut short: the statement in line %" G_GUINT64_FORMAT
                   " has no end. If that is all of it, end it with a semicolon",
                   self->statement.line);
}

gboolean
mh_script_next(MhScript *self, MhScriptStatement **statement, GError **error)
{
    MhScriptStatement *own = &self->statement;
    forget_statement(own);
    *statement = NULL;
    const char *mode = mh_variables_get(self->variables, "sql_mode");
    own->sql_mode = g_intern_string(mode != NULL ? mode : self->usual_mode);
    const char *charset = mh_variables_get(self->variables, "character_set_client");
    own->charset = charset != NULL ? g_intern_string(charset) : self->usual_charset;
    own->dialect = mh_sql_dialect(own->sql_mode, own->charset);
    MhScriptPiece piece = { MH_PIECE_COMMENT, .text = NULL };
    while (piece.kind == MH_PIECE_COMMENT)
        if (!mh_splitter_next(self->splitter, own->dialect, &piece, error) ||
            (piece.kind == MH_PIECE_COMMENT && !take_comment(self, &piece, error)))
            return FALSE;
    if (piece.kind == MH_PIECE_END)
        return check_whole(self, error);
    own->text = piece.text;
    own->length = piece.length;
    own->line = piece.line;
    mh_script_classify(own, self->database, self->variables);
    follow(self);
    *statement = own;
    if (piece.kind == MH_PIECE_REST)
        return check_rest(self, error);
    mh_habits_note(&self->habits, own);
    return TRUE;
}
