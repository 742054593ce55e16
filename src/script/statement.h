/* One statement of a script, and what is known of its effects. */
#pragma once

#include "myhaul/sql/definition/head.h"
#include "myhaul/sql/insert_head.h"

#define MH_ENDS_UNCOMMITTED "it is cut short: it ends within a transaction, which the mysql client would roll back"

typedef enum {
    MH_VERB_SET,
    MH_VERB_SELECT_INTO, /* variables, from no table or from the whole of one */
    MH_VERB_USE,
    MH_VERB_CREATE,
    MH_VERB_DROP,
    MH_VERB_ALTER,       /* also CREATE INDEX and DROP INDEX */
    MH_VERB_TOGGLE_KEYS, /* ALTER TABLE with only DISABLE KEYS or ENABLE KEYS */
    MH_VERB_SETVAL,      /* of a sequence */
    MH_VERB_INSERT,      /* also REPLACE */
    MH_VERB_TRUNCATE,    /* also a DELETE of all rows */
    MH_VERB_LOCK,
    MH_VERB_UNLOCK,
    MH_VERB_BEGIN,
    MH_VERB_COMMIT,
    MH_VERB_ROLLBACK,
    MH_VERB_SERVER,  /* about the whole server, such as SET GLOBAL or CHANGE MASTER */
    MH_VERB_SKIPPED, /* left out by the filters, so only its implicit commit takes effect */
    MH_VERB_OTHER,   /* it may do anything */
} MhVerb;

typedef struct {
    const char *text; /* without its delimiter */
    gsize length;
    guint64 line;
    MhVerb verb;
    const char *sql_mode; /* as far as the script has said; these three may be NULL */
    const char *charset;
    const char *time_zone;
    MhSqlDialect dialect;         /* of the first two */
    gboolean checks_foreign_keys; /* these two unless the script has said otherwise */
    gboolean writes_binlog;
    const char *database;        /* of the last USE, or NULL; interned */
    const char *stated_database; /* the one that the script's header names, or NULL; interned */

    /* What it is about: one MhObject, or several for a DROP. Without a current database, that of one may be "". */
    GPtrArray *objects;
    MhSpan name;                /* of the first, with its database, until a rewriter changes the text */
    GPtrArray *parents;         /* MhObject: those that its foreign keys name */
    gboolean is_self_contained; /* it depends on no table's rows, and changes nothing but its objects */
    gboolean if_not_exists;
    gboolean commits;    /* any open transaction */
    gboolean only_reads; /* a SELECT or a SHOW */
    MhHead head;         /* of a CREATE, DROP or ALTER */
    MhInsertHead insert;
    GPtrArray *variables; /* the names of those that a SET sets */
} MhScriptStatement;

/* The first of its objects, or NULL. */
static inline MhObject *
mh_script_subject(const MhScriptStatement *statement)
{
    return statement->objects->len > 0 ? statement->objects->pdata[0] : NULL;
}

static inline MhLexer
mh_script_lexer(const MhScriptStatement *statement)
{
    return mh_lexer_start_in(statement->text, statement->length, statement->dialect);
}

/* It stands on the first token after `span`. */
MhLexer mh_script_lexer_after(const MhScriptStatement *statement, MhSpan span);
/* For a CREATE, DROP or ALTER. Unlike its `head`, this points into the text as it is now. */
MhSubject mh_script_parse_subject(const MhScriptStatement *statement);
/* An object with these names, whose definition is the statement. */
MhObject *mh_script_definition(const MhScriptStatement *statement, const MhObject *names);
/* Passes the name of a table, which is in `database` unless it says otherwise. NULL if there is no name, or no
 * database. `span` may be NULL. */
MhObject *mh_script_take_table(MhLexer *lexer, const char *database, const char *charset, MhSpan *span);
/* The engine that a CREATE or ALTER of a table names, or NULL. The caller owns it. */
char *mh_script_find_engine(MhLexer lexer);
