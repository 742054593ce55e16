/* An SQL script, as mysqldump and its kin write them, statement by statement. */
#pragma once

#include "myhaul/io/stream.h"
#include "myhaul/sql/head.h"
#include "myhaul/sql/insert_head.h"

#define MH_ENDS_UNCOMMITTED "it is cut short: it ends within a transaction, which the stock client would roll back"

typedef enum {
    MH_VERB_SET,
    MH_VERB_USE,
    MH_VERB_CREATE,
    MH_VERB_DROP,
    MH_VERB_ALTER,
    MH_VERB_INSERT,
    MH_VERB_EMPTY, /* a TRUNCATE, or a DELETE of all rows */
    MH_VERB_KEYS,  /* DISABLE KEYS or ENABLE KEYS */
    MH_VERB_LOCK,  /* LOCK TABLES or UNLOCK TABLES */
    MH_VERB_BEGIN,
    MH_VERB_COMMIT,
    MH_VERB_ROLLBACK,
    MH_VERB_SERVER, /* about the whole server, such as SET GLOBAL or CHANGE MASTER */
    MH_VERB_OTHER,
} MhVerb;

typedef struct {
    const char *text; /* without its delimiter */
    gsize length;
    guint64 line;
    MhVerb verb;
    const char *sql_mode; /* as far as the script has said; these two may be NULL */
    const char *charset;
    MhSqlDialect dialect; /* of those two */

    /* What it is about: one MhObject, or several for a DROP. Without a current database, that of one may be "". */
    GPtrArray *objects;
    GPtrArray *parents;   /* MhObject: those that its foreign keys name */
    gboolean is_local;    /* it depends on no table's rows, and changes nothing else */
    gboolean is_optional; /* IF NOT EXISTS */
    gboolean commits;     /* any open transaction */
    gboolean only_reads;  /* a SELECT or a SHOW */
    MhHead head;          /* of a CREATE, DROP or ALTER */
    MhInsertHead insert;
    GPtrArray *variables; /* the names of those that a SET sets */
} MhScriptStatement;

static inline MhLexer
mh_script_lexer(const MhScriptStatement *statement)
{
    return mh_lexer_start_in(statement->text, statement->length, statement->dialect);
}

typedef struct MhScript MhScript;

/* Takes over `text`. `sql_mode` and `charset` are the session's at first, or NULL. */
MhScript *mh_script_new(MhSource *text, const char *sql_mode, const char *charset);
/* `*statement` is NULL at the end, and otherwise lasts until the next call. A script that is cut short, as far as that
 * can be told, is MH_ERROR_DAMAGED. */
gboolean mh_script_next(MhScript *self, MhScriptStatement **statement, GError **error);
/* That of the last USE, or NULL. */
const char *mh_script_database(const MhScript *self);
/* The one that its first comments name, or NULL. */
const char *mh_script_stated_database(const MhScript *self);
/* For an sql_mode that was computed, and that only the server knows. */
void mh_script_correct_mode(MhScript *self, const char *sql_mode);
void mh_script_free(MhScript *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhScript, mh_script_free)

/* Whether an INSERT has only constants, and none that asks for an AUTO_INCREMENT at the place `counter`, unless that
 * is negative. */
gboolean mh_script_rows_are_plain(const MhScriptStatement *insert, int counter);
