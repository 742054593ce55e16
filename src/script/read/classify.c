#include "classify.h"

#include "myhaul/sql/literal.h"

typedef struct {
    MhScriptStatement *statement;
    const char *database;
    MhLexer lexer;
} Classifier;

static MhObject *
name_object(const Classifier *self, MhObjectKind kind, const MhToken *database, const MhToken *name)
{
    g_autofree char *written = mh_token_name_in(database, self->statement->charset);
    g_autofree char *own = mh_token_name_in(name, self->statement->charset);
    if (self->statement->objects->len == 0)
        self->statement->name = mh_qualified_span(database, name);
    const char *home = written != NULL ? written : self->database != NULL ? self->database : "";
    return mh_object_new(kind, kind == MH_OBJECT_DATABASE ? own : home, own);
}

/* Passes a name, with or without its database. */
static gboolean
take_object(const Classifier *self, MhLexer *lexer, MhObjectKind kind, GPtrArray *objects)
{
    MhToken database = { 0 };
    MhToken name;
    if (!mh_lexer_take_qualified(lexer, &database, &name))
        return FALSE;
    g_ptr_array_add(objects, name_object(self, kind, &database, &name));
    return TRUE;
}

/* Passes the name of a table, if the statement ends with it. */
static gboolean
take_whole_table(Classifier *self)
{
    take_object(self, &self->lexer, MH_OBJECT_TABLE, self->statement->objects);
    if (!mh_lexer_at_end(&self->lexer))
        g_ptr_array_set_size(self->statement->objects, 0);
    return self->statement->objects->len > 0;
}

static void
find_parents(const Classifier *self, MhLexer lexer)
{
    const Classifier beside = { .statement = self->statement,
                                .database = mh_script_subject(self->statement)->database };
    while (mh_lexer_seek_past(&lexer, "REFERENCES"))
        take_object(&beside, &lexer, MH_OBJECT_TABLE, self->statement->parents);
}

static gboolean
is_plain_creation(const Classifier *self, const MhSubject *subject)
{
    MhLexer rest = subject->head.rest;
    switch (subject->kind) {
    case MH_OBJECT_TABLE:
        find_parents(self, rest);
        return mh_lexer_sees(&rest, "(") && !mh_lexer_has_any(rest, "SELECT TABLE UNION") &&
               !mh_lexer_sees(&rest, "( LIKE");
    case MH_OBJECT_VIEW:
        return !mh_lexer_has_any(rest, "FROM TABLE");
    case MH_OBJECT_EVENT: /* it may run at once */
        return FALSE;
    default:
        return TRUE;
    }
}

/* Such are the ALTERs that phpMyAdmin and similar tools write after the rows. */
static gboolean
only_adds_to_table(MhLexer lexer)
{
    if (mh_lexer_has_any(lexer, "REFERENCES PARTITION"))
        return FALSE;
    do {
        if (!mh_lexer_sees_any(&lexer, "ADD MODIFY AUTO_INCREMENT"))
            return FALSE;
        mh_lexer_skip_to(&lexer, ",");
    } while (mh_lexer_accept(&lexer, ","));
    return TRUE;
}

static gboolean
take_subject(Classifier *self, MhVerb verb)
{
    MhScriptStatement *statement = self->statement;
    MhSubject subject;
    if (!mh_subject_parse(&subject, self->lexer))
        return FALSE;
    MhLexer *rest = &subject.head.rest;
    MhObject *object = name_object(self, subject.kind, &subject.head.database, &subject.head.name);
    g_ptr_array_add(statement->objects, object);
    statement->verb = verb;
    statement->head = subject.head;
    if (verb == MH_VERB_CREATE) {
        object->table = mh_token_name_in(&subject.head.table, statement->charset);
        statement->is_self_contained = is_plain_creation(self, &subject) && !subject.replaces;
        statement->if_not_exists = subject.is_conditional;
    } else if (verb == MH_VERB_DROP) {
        while (mh_lexer_accept(rest, ","))
            if (!take_object(self, rest, subject.kind, statement->objects))
                break;
        statement->is_self_contained = subject.kind != MH_OBJECT_DATABASE;
    } else if (mh_lexer_accept(rest, "DISABLE KEYS | ENABLE KEYS")) {
        statement->verb = mh_lexer_at_end(rest) ? MH_VERB_TOGGLE_KEYS : verb;
    } else {
        statement->is_self_contained = subject.kind == MH_OBJECT_TABLE && only_adds_to_table(*rest);
    }
    return TRUE;
}

static void
take_definition(Classifier *self)
{
    MhScriptStatement *statement = self->statement;
    MhLexer *lexer = &self->lexer;
    MhVerb verb = mh_lexer_sees(lexer, "CREATE") ? MH_VERB_CREATE
                  : mh_lexer_sees(lexer, "DROP") ? MH_VERB_DROP
                                                 : MH_VERB_ALTER;
    mh_lexer_advance(lexer);
    statement->commits = !mh_lexer_sees(lexer, "TEMPORARY | OR REPLACE TEMPORARY");
    /* Such an ALTER DATABASE is about the current database, which it does not name. */
    if (mh_lexer_sees(lexer, "DATABASE CHARACTER | DATABASE DEFAULT | DATABASE COLLATE | DATABASE CHARSET"))
        return;
    if (take_subject(self, verb))
        return;
    if (mh_lexer_sees_any(lexer, "USER ROLE SERVER TABLESPACE"))
        statement->verb = MH_VERB_SERVER;
    if (!mh_lexer_accept(lexer, "INDEX | UNIQUE INDEX | FULLTEXT INDEX | SPATIAL INDEX"))
        return;
    mh_lexer_seek_past(lexer, "ON");
    if (take_object(self, lexer, MH_OBJECT_TABLE, statement->objects)) {
        statement->verb = MH_VERB_ALTER;
        statement->is_self_contained = verb == MH_VERB_CREATE;
    }
}

static void
take_insert(Classifier *self)
{
    MhScriptStatement *statement = self->statement;
    statement->is_self_contained = mh_insert_head_parse(&statement->insert, self->lexer);
    if (!mh_token_is_name(&statement->insert.table))
        return;
    statement->verb = MH_VERB_INSERT;
    g_ptr_array_add(statement->objects,
                    name_object(self, MH_OBJECT_TABLE, &statement->insert.database, &statement->insert.table));
}

static void
take_setting(Classifier *self, MhVariables *variables)
{
    MhScriptStatement *statement = self->statement;
    gboolean is_global = mh_lexer_sees(&self->lexer, "GLOBAL | @ @ GLOBAL");
    statement->is_self_contained = mh_variables_set(variables, self->lexer, statement->variables);
    statement->verb = is_global                                  ? MH_VERB_SERVER
                      : mh_lexer_sees(&self->lexer, "STATEMENT") ? MH_VERB_OTHER
                                                                 : MH_VERB_SET;
}

static MhVerb
find_simple_verb(MhLexer lexer)
{
    static const struct {
        const char *words;
        MhVerb verb;
    } forms[] = { { "LOCK TABLES | LOCK TABLE", MH_VERB_LOCK },
                  { "UNLOCK TABLES", MH_VERB_UNLOCK },
                  { "START TRANSACTION | BEGIN WORK", MH_VERB_BEGIN },
                  { "COMMIT", MH_VERB_COMMIT },
                  { "ROLLBACK", MH_VERB_ROLLBACK },
                  { "CHANGE | START | STOP | RESET | FLUSH | GRANT | REVOKE | INSTALL", MH_VERB_SERVER } };
    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++)
        if (mh_lexer_sees(&lexer, forms[i].words))
            return forms[i].verb;
    return mh_lexer_accept(&lexer, "BEGIN") && mh_lexer_at_end(&lexer) ? MH_VERB_BEGIN : MH_VERB_OTHER;
}

/* The mysql client takes an unquoted name as it stands, hyphens and all. */
static void
take_database(Classifier *self)
{
    MhScriptStatement *statement = self->statement;
    MhToken name = self->lexer.token;
    while (name.kind == MH_TOKEN_WORD && name.text + name.length < self->lexer.end && name.text[name.length] == '-')
        for (name.length++; name.text + name.length < self->lexer.end && (guchar)name.text[name.length] > ' ';)
            name.length++;
    if (name.kind == MH_TOKEN_SYMBOL || mh_lexer_at_end(&self->lexer))
        return;
    statement->verb = MH_VERB_USE;
    g_ptr_array_add(statement->objects, name_object(self, MH_OBJECT_DATABASE, &(MhToken){ 0 }, &name));
}

/* Of all queries, only a SELECT INTO variables without a condition or a join can be assigned to an object. */
static void
take_selection(Classifier *self)
{
    MhScriptStatement *statement = self->statement;
    MhLexer *lexer = &self->lexer;
    statement->only_reads = TRUE;
    if (!mh_lexer_accept(lexer, "SELECT") || mh_lexer_has_any(*lexer, "SELECT OUTFILE DUMPFILE") ||
        !mh_lexer_has_any(*lexer, "INTO"))
        return;
    if (!mh_lexer_seek_past(lexer, "FROM") || take_whole_table(self))
        statement->verb = MH_VERB_SELECT_INTO;
}

void
mh_script_classify(MhScriptStatement *self, const char *database, MhVariables *variables)
{
    Classifier classifier = { .statement = self, .database = database, .lexer = mh_script_lexer(self) };
    MhLexer *lexer = &classifier.lexer;
    self->verb = MH_VERB_OTHER;
    if (mh_lexer_sees_any(lexer, "INSERT REPLACE")) {
        take_insert(&classifier);
    } else if (mh_lexer_accept(lexer, "SET")) {
        take_setting(&classifier, variables);
    } else if (mh_lexer_sees_any(lexer, "CREATE DROP ALTER")) {
        take_definition(&classifier);
    } else if (mh_lexer_accept(lexer, "USE")) {
        take_database(&classifier);
    } else if (mh_lexer_accept(lexer, "DO SETVAL ( | SELECT SETVAL (")) {
        self->verb =
            take_object(&classifier, lexer, MH_OBJECT_SEQUENCE, self->objects) ? MH_VERB_SETVAL : MH_VERB_OTHER;
    } else if (mh_lexer_sees_any(lexer, "SELECT SHOW")) {
        take_selection(&classifier);
    } else if (mh_lexer_sees(lexer, "TRUNCATE | DELETE FROM")) {
        self->commits = mh_lexer_sees(lexer, "TRUNCATE");
        mh_lexer_accept(lexer, "TRUNCATE TABLE | TRUNCATE | DELETE FROM");
        self->verb = take_whole_table(&classifier) ? MH_VERB_TRUNCATE : MH_VERB_OTHER;
    } else {
        self->verb = find_simple_verb(*lexer);
        self->commits = self->verb == MH_VERB_BEGIN || self->verb == MH_VERB_COMMIT || self->verb == MH_VERB_LOCK ||
                        mh_lexer_sees(lexer, "RENAME");
    }
}

MhScriptStatement *
mh_script_statement_new(MhSpan text, const MhScriptStatement *model, const char *database, const char *label)
{
    MhScriptStatement *self = g_new(MhScriptStatement, 1);
    *self = (MhScriptStatement){ .text = text.start,
                                 .length = (gsize)(text.end - text.start),
                                 .line = model->line,
                                 .sql_mode = model->sql_mode,
                                 .charset = model->charset,
                                 .dialect = model->dialect,
                                 .objects = mh_object_list_new(),
                                 .parents = mh_object_list_new(),
                                 .variables = g_ptr_array_new_with_free_func(g_free) };
    g_autoptr(MhVariables) variables = mh_variables_new();
    mh_script_classify(self, database, variables);
    MhObject *subject = mh_script_subject(self);
    if (subject != NULL && label != NULL) {
        g_free(subject->label);
        subject->label = g_strdup(label);
    }
    return self;
}

void
mh_script_statement_free(MhScriptStatement *self)
{
    mh_insert_head_clear(&self->insert);
    g_ptr_array_unref(self->objects);
    g_ptr_array_unref(self->parents);
    g_ptr_array_unref(self->variables);
    g_free(self);
}

/* For any other value of an AUTO_INCREMENT column, the server chooses a number, which LAST_INSERT_ID() then shows. */
static gboolean
gives_number(const MhLiteral *value, gboolean keeps_zero)
{
    if ((value->kind != MH_LITERAL_NUMBER && value->kind != MH_LITERAL_STRING) || value->length == 0)
        return FALSE;
    gboolean is_zero = TRUE;
    for (gsize i = *value->text == '-'; i < value->length; i++) {
        if (!g_ascii_isdigit(value->text[i]))
            return FALSE;
        is_zero &= value->text[i] == '0';
    }
    return keeps_zero || !is_zero;
}

/* Returns the place after `symbol` and the blanks before it, or NULL. NUL stands for the end of the text. */
static const char *
pass_symbol(const char *at, const char *end, char symbol)
{
    while (at < end && g_ascii_isspace(*at))
        at++;
    return at < end && *at == symbol ? at + 1 : symbol == '\0' && at == end ? at : NULL;
}

gboolean
mh_script_rows_are_plain(const MhScriptStatement *insert, int counter)
{
    const char *mode = insert->sql_mode != NULL ? insert->sql_mode : "";
    if (!insert->is_self_contained)
        return FALSE;
    gboolean keeps_zero = strstr(mode, "NO_AUTO_VALUE_ON_ZERO") != NULL;
    const char *end = insert->text + insert->length;
    for (const char *at = insert->insert.rows; at != NULL && (at = pass_symbol(at, end, '(')) != NULL;
         at = pass_symbol(at, end, ',')) {
        int place = 0;
        do {
            MhLiteral value;
            at = mh_literal_scan_in(&value, &insert->dialect, at, end);
            if (at == NULL || at == end || (place++ == counter && !gives_number(&value, keeps_zero)))
                return FALSE;
        } while (*at++ == ',');
        if (at[-1] != ')' || place <= counter)
            return FALSE;
        if (pass_symbol(at, end, '\0') == end)
            return TRUE;
    }
    return FALSE;
}
