#include "reader.h"

#include "classify.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"
#include "splitter.h"
#include "truncation.h"

struct MhScript {
    MhSplitter *splitter;
    MhVariables *variables;
    const char *initial_mode; /* these four are interned */
    const char *initial_charset;
    const char *database;
    const char *stated_database;
    MhScriptStatement statement;
    MhTruncationCheck truncation;
    gboolean holds_locks;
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
    *self = (MhScript){ .splitter = mh_splitter_new(text),
                        .variables = mh_variables_new(),
                        .initial_mode = g_intern_string(sql_mode),
                        .initial_charset = g_intern_string(charset),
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
    g_free(self);
}

void
mh_script_correct_mode(MhScript *self, const char *sql_mode)
{
    g_autofree char *assignment = mh_sql("sql_mode = %S", sql_mode);
    mh_variables_set(self->variables, mh_lexer_start_string(assignment), NULL);
}

/* mysqldump and phpMyAdmin name the database in a comment, each in its own way. */
static void
note_database(MhScript *self, const char *line)
{
    const char *label = g_str_has_prefix(line, "-- Host: ") || g_str_has_prefix(line, "-- Database: `")
                            ? strstr(line, " Database: ")
                            : NULL;
    const char *name = label != NULL ? label + strlen(" Database: ") : "";
    MhLexer lexer = mh_lexer_start_string(name);
    if (*name == '\0' || !g_utf8_validate(name, -1, NULL))
        return;
    g_autofree char *unquoted = mh_lexer_take_name(&lexer);
    self->stated_database = g_intern_string(g_str_has_prefix(line, "-- Host: ") ? name : unquoted);
}

/* Passes comments, and stops at a statement or at the end. */
static gboolean
next_item(MhScript *self, MhScriptItem *item, GError **error)
{
    while (mh_splitter_next(self->splitter, self->statement.dialect, item, error)) {
        if (item->kind != MH_ITEM_COMMENT)
            return TRUE;
        g_autofree char *line = g_strchomp(g_strndup(item->text, item->length));
        note_database(self, line);
        if (!mh_truncation_note_comment(&self->truncation, line, error))
            break;
    }
    return FALSE;
}

static gboolean
is_switched_off(const MhScript *self, const char *variable)
{
    const char *value = mh_variables_get(self->variables, variable);
    return value != NULL && mh_name_index((const char *const[]){ "0", "OFF", "FALSE", NULL }, value) >= 0;
}

static void
follow_session(MhScript *self, MhScriptStatement *statement)
{
    /* UNLOCK TABLES commits only if tables are locked. */
    if (statement->verb == MH_VERB_UNLOCK)
        statement->commits = self->holds_locks;
    if (statement->verb == MH_VERB_LOCK || statement->verb == MH_VERB_UNLOCK || statement->verb == MH_VERB_BEGIN)
        self->holds_locks = statement->verb == MH_VERB_LOCK;
    if (statement->verb == MH_VERB_USE)
        self->database = g_intern_string(mh_script_subject(statement)->name);
    statement->database = self->database;
    statement->stated_database = self->stated_database;
}

gboolean
mh_script_next(MhScript *self, MhScriptStatement **statement, GError **error)
{
    MhScriptStatement *own = &self->statement;
    forget_statement(own);
    *statement = NULL;
    const char *mode = mh_variables_get(self->variables, "sql_mode");
    own->sql_mode = g_intern_string(mode != NULL ? mode : self->initial_mode);
    const char *charset = mh_variables_get(self->variables, "character_set_client");
    own->charset = charset != NULL ? g_intern_string(charset) : self->initial_charset;
    own->time_zone = g_intern_string(mh_variables_get(self->variables, "time_zone"));
    own->dialect = mh_sql_dialect(own->sql_mode, own->charset);
    own->checks_foreign_keys = !is_switched_off(self, "foreign_key_checks");
    own->writes_binlog = !is_switched_off(self, "sql_log_bin");
    MhScriptItem item;
    if (!next_item(self, &item, error))
        return FALSE;
    if (item.kind == MH_ITEM_END)
        return mh_truncation_check_end(&self->truncation, NULL, NULL, error);
    own->text = item.text;
    own->length = item.length;
    own->line = item.line;
    mh_script_classify(own, self->database, self->variables);
    follow_session(self, own);
    *statement = own;
    const char *autocommit = mh_variables_get(self->variables, "autocommit");
    if (item.kind == MH_ITEM_UNTERMINATED)
        return mh_truncation_check_end(&self->truncation, own, autocommit, error);
    mh_truncation_note_statement(&self->truncation, own, autocommit);
    return TRUE;
}
