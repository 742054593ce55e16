/* What can be told of other programs' statements without a server. */
#pragma once

#include "myhaul/sql/rewrite.h"

/* The variables of a session, as far as its SET statements tell them. */
typedef struct MhVariables MhVariables;

MhVariables *mh_variables_new(void);
/* `name` is in lower case, and begins with @ for a user's variable. NULL stands for the server's default. */
const char *mh_variables_get(const MhVariables *self, const char *name);
/* `lexer` is past the word SET. Returns FALSE unless it gave only constants or other variables to variables of the
 * session. Adds the names of those that it set to `names`, unless that is NULL. */
gboolean mh_variables_set(MhVariables *self, MhLexer lexer, GPtrArray *names);
void mh_variables_free(MhVariables *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhVariables, mh_variables_free)

/* What a statement is about. The tokens point into it, and what it lacks is zero. */
typedef struct {
    MhObjectKind kind;
    MhHead head;
    gboolean replaces;       /* CREATE OR REPLACE */
    gboolean is_conditional; /* IF NOT EXISTS */
} MhSubject;

/* `lexer` is past the first word of a CREATE, DROP or ALTER. FALSE if it is about no object of a kind that dumps hold.
 */
gboolean mh_subject_parse(MhSubject *self, MhLexer lexer);

/* An INSERT or REPLACE, up to its first row. */
typedef struct {
    MhDuplicatePolicy duplicates;
    MhToken database;
    MhToken table;
    GPtrArray *columns; /* their names, or NULL */
    const char *rows;
} MhInsertHead;

/* FALSE unless the statement goes on with VALUES. Clear `self` either way. */
gboolean mh_insert_head_parse(MhInsertHead *self, MhLexer lexer);
void mh_insert_head_clear(MhInsertHead *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhInsertHead, mh_insert_head_clear)

/* What becomes of a field on its way to its column. */
typedef enum {
    MH_USE_AS_IT_IS,
    MH_USE_FROM_HEX,
    MH_USE_AS_NUMBER,
    MH_USE_AS_UTF8,
} MhFieldUse;

typedef struct {
    char *file;
    char *table;
    char *charset; /* or NULL */
    gboolean replaces;
    GString *field_end;
    GString *line_start;
    GString *line_end;
    char quote; /* these two may be NUL, for none */
    char escape;
    guint64 skipped_lines;
    GPtrArray *columns; /* their names, for each field; NULL if it names none */
    GArray *uses;       /* MhFieldUse, likewise */
} MhLoadData;

/* NULL for a statement that is no LOAD DATA, or has an expression other than those. */
MhLoadData *mh_load_data_parse(const char *text, gsize length, const char *sql_mode);
void mh_load_data_free(MhLoadData *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhLoadData, mh_load_data_free)
