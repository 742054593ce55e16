/* Tells what a statement does, as far as that can be told for certain. All else is MH_VERB_OTHER. */
#include "classify.h"

#include "myhaul/sql/literal.h"

typedef struct {
    MhScriptStatement *statement;
    const char *database;
    MhLexer lexer;
} Reader;

static MhObject *
name_object(const Reader *self, MhObjectKind kind, const MhToken *database, const MhToken *name)
{
    const MhObject context = { .charset = (char *)self->statement->charset };
    g_autofree char *written = mh_token_name(database, &context);
    g_autofree char *own = mh_token_name(name, &context);
    const char *home = written != NULL ? written : self->database != NULL ? self->database : "";
    return mh_object_new(kind, kind == MH_OBJECT_DATABASE ? own : home, own);
}

/* Passes a name, with or without its database. */
static gboolean
take_object(const Reader *self, MhLexer *lexer, MhObjectKind kind, GPtrArray *objects)
{
    MhToken database = { 0 };
    MhToken name = lexer->token;
    mh_lexer_advance(lexer);
    if (mh_lexer_accept(lexer, ".")) {
        database = name;
        name = lexer->token;
        mh_lexer_advance(lexer);
    }
    if (name.kind != MH_TOKEN_WORD && name.kind != MH_TOKEN_NAME)
        return FALSE;
    g_ptr_array_add(objects, name_object(self, kind, &database, &name));
    return TRUE;
}

static void
find_parents(const Reader *self, MhLexer lexer)
{
    const MhObject *table = self->statement->objects->pdata[0];
    const Reader beside = { self->statement, table->database, lexer };
    while (!mh_lexer_at_end(&lexer)) {
        if (mh_lexer_accept(&lexer, "REFERENCES"))
            take_object(&beside, &lexer, MH_OBJECT_TABLE, self->statement->parents);
        else
            mh_lexer_advance(&lexer);
    }
}

static gboolean
creates_locally(const Reader *self, const MhSubject *subject)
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

/* What phpMyAdmin and its kin add to a table once it has its rows. */
static gboolean
alters_locally(MhLexer lexer)
{
    if (mh_lexer_has_any(lexer, "REFERENCES PARTITION"))
        return FALSE;
    do {
        if (!mh_lexer_sees_any(&lexer, "ADD MODIFY AUTO_INCREMENT"))
            return FALSE;
        while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, ","))
            mh_lexer_skip(&lexer);
    } while (mh_lexer_accept(&lexer, ","));
    return TRUE;
}

static gboolean
take_subject(Reader *self, MhVerb verb)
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
        object->table = mh_token_name(&subject.head.table, &(MhObject){ .charset = (char *)statement->charset });
        statement->is_local = creates_locally(self, &subject) && !subject.replaces;
        statement->is_optional = subject.is_conditional;
    } else if (verb == MH_VERB_DROP) {
        while (mh_lexer_accept(rest, ",") && take_object(self, rest, subject.kind, statement->objects))
            continue;
        statement->is_local = subject.kind != MH_OBJECT_DATABASE;
    } else if (mh_lexer_accept(rest, "DISABLE KEYS") || mh_lexer_accept(rest, "ENABLE KEYS")) {
        statement->verb = mh_lexer_at_end(rest) ? MH_VERB_KEYS : verb;
    } else {
        statement->is_local = subject.kind == MH_OBJECT_TABLE && alters_locally(*rest);
    }
    return TRUE;
}

static void
take_definition(Reader *self)
{
    MhScriptStatement *statement = self->statement;
    MhLexer *lexer = &self->lexer;
    MhVerb verb = mh_lexer_sees(lexer, "CREATE") ? MH_VERB_CREATE
                  : mh_lexer_sees(lexer, "DROP") ? MH_VERB_DROP
                                                 : MH_VERB_ALTER;
    mh_lexer_advance(lexer);
    statement->commits = !mh_lexer_sees(lexer, "TEMPORARY") && !mh_lexer_sees(lexer, "OR REPLACE TEMPORARY");
    /* This names the current one. */
    if (mh_lexer_sees(lexer, "DATABASE CHARACTER") || mh_lexer_sees(lexer, "DATABASE DEFAULT") ||
        mh_lexer_sees(lexer, "DATABASE COLLATE") || mh_lexer_sees(lexer, "DATABASE CHARSET") ||
        take_subject(self, verb))
        return;
    if (mh_lexer_sees_any(lexer, "UNIQUE FULLTEXT SPATIAL"))
        mh_lexer_advance(lexer);
    if (mh_lexer_sees_any(lexer, "USER ROLE SERVER TABLESPACE"))
        statement->verb = MH_VERB_SERVER;
    gboolean is_index = mh_lexer_accept(lexer, "INDEX");
    while (is_index && !mh_lexer_at_end(lexer) && !mh_lexer_accept(lexer, "ON"))
        mh_lexer_advance(lexer);
    if (is_index && take_object(self, lexer, MH_OBJECT_TABLE, statement->objects)) {
        statement->verb = MH_VERB_ALTER;
        statement->is_local = verb == MH_VERB_CREATE;
    }
}

static void
take_insert(Reader *self)
{
    MhScriptStatement *statement = self->statement;
    statement->is_local = mh_insert_head_parse(&statement->insert, self->lexer);
    if (statement->insert.table.kind != MH_TOKEN_WORD && statement->insert.table.kind != MH_TOKEN_NAME)
        return;
    statement->verb = MH_VERB_INSERT;
    g_ptr_array_add(statement->objects,
                    name_object(self, MH_OBJECT_TABLE, &statement->insert.database, &statement->insert.table));
}

static void
take_setting(Reader *self, MhVariables *variables)
{
    MhScriptStatement *statement = self->statement;
    gboolean is_global = mh_lexer_sees(&self->lexer, "GLOBAL") || mh_lexer_sees(&self->lexer, "@ @ GLOBAL");
    statement->is_local = mh_variables_set(variables, self->lexer, statement->variables);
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
    } forms[] = { { "LOCK TABLES", MH_VERB_LOCK },   { "LOCK TABLE", MH_VERB_LOCK },
                  { "UNLOCK TABLES", MH_VERB_LOCK }, { "START TRANSACTION", MH_VERB_BEGIN },
                  { "COMMIT", MH_VERB_COMMIT },      { "ROLLBACK", MH_VERB_ROLLBACK } };
    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++)
        if (mh_lexer_sees(&lexer, forms[i].words))
            return forms[i].verb;
    if (mh_lexer_accept(&lexer, "BEGIN"))
        return mh_lexer_at_end(&lexer) || mh_lexer_sees(&lexer, "WORK") ? MH_VERB_BEGIN : MH_VERB_OTHER;
    return mh_lexer_sees_any(&lexer, "CHANGE START STOP RESET FLUSH GRANT REVOKE INSTALL") ? MH_VERB_SERVER
                                                                                           : MH_VERB_OTHER;
}

/* The client takes a name without quotes as it stands. */
static void
take_database(Reader *self)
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

/* SELECT … INTO @variables, from nothing or from the whole of one table. */
static void
take_selection(Reader *self)
{
    MhScriptStatement *statement = self->statement;
    MhLexer *lexer = &self->lexer;
    statement->only_reads = TRUE;
    if (!mh_lexer_accept(lexer, "SELECT") || mh_lexer_has_any(*lexer, "SELECT OUTFILE DUMPFILE") ||
        !mh_lexer_has_any(*lexer, "INTO"))
        return;
    while (!mh_lexer_at_end(lexer) && !mh_lexer_sees(lexer, "FROM"))
        mh_lexer_advance(lexer);
    if (!mh_lexer_accept(lexer, "FROM"))
        statement->verb = MH_VERB_SET;
    else if (take_object(self, lexer, MH_OBJECT_TABLE, statement->objects) && mh_lexer_at_end(lexer))
        statement->verb = MH_VERB_ALTER;
    else
        g_ptr_array_set_size(statement->objects, 0);
}

void
mh_script_classify(MhScriptStatement *self, const char *database, MhVariables *variables)
{
    Reader reader = { self, database, mh_script_lexer(self) };
    MhLexer *lexer = &reader.lexer;
    self->verb = MH_VERB_OTHER;
    if (mh_lexer_sees_any(lexer, "INSERT REPLACE")) {
        take_insert(&reader);
    } else if (mh_lexer_accept(lexer, "SET")) {
        take_setting(&reader, variables);
    } else if (mh_lexer_sees_any(lexer, "CREATE DROP ALTER")) {
        take_definition(&reader);
    } else if (mh_lexer_accept(lexer, "USE")) {
        take_database(&reader);
    } else if (mh_lexer_accept(lexer, "DO SETVAL (") || mh_lexer_accept(lexer, "SELECT SETVAL (")) {
        self->verb = take_object(&reader, lexer, MH_OBJECT_SEQUENCE, self->objects) ? MH_VERB_ALTER : MH_VERB_OTHER;
    } else if (mh_lexer_sees_any(lexer, "SELECT SHOW")) {
        take_selection(&reader);
    } else if (mh_lexer_sees(lexer, "TRUNCATE") || mh_lexer_sees(lexer, "DELETE FROM")) {
        self->commits = mh_lexer_accept(lexer, "TRUNCATE TABLE") || mh_lexer_accept(lexer, "TRUNCATE");
        mh_lexer_accept(lexer, "DELETE FROM");
        if (take_object(&reader, lexer, MH_OBJECT_TABLE, self->objects) && mh_lexer_at_end(lexer))
            self->verb = MH_VERB_EMPTY;
        else
            g_ptr_array_set_size(self->objects, 0);
    } else {
        self->verb = find_simple_verb(*lexer);
        self->commits = self->verb == MH_VERB_BEGIN || self->verb == MH_VERB_COMMIT || self->verb == MH_VERB_LOCK ||
                        mh_lexer_sees(lexer, "RENAME");
    }
}

/* Otherwise the server would choose the number, and remember it for LAST_INSERT_ID(). */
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
    if (!insert->is_local)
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
