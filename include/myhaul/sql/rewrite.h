/* Finding the parts of a definition that can be changed, and changing them. Spans and tokens point into it. */
#pragma once

#include "myhaul/sql/ddl.h"

static inline MhSpan
mh_token_span(const MhToken *token)
{
    return (MhSpan){ token->text, token->text + token->length };
}

/* Replacements, gathered in any order, and then made at once. */
typedef struct MhEdits MhEdits;

MhEdits *mh_edits_new(void);
/* The format is that of mh_sql(). A span that starts at NULL is ignored, and an empty one inserts. */
void mh_edits_replace(MhEdits *self, MhSpan span, const char *format, ...);
guint mh_edits_count(const MhEdits *self);
/* Of edits that overlap, only the first is made. */
GString *mh_edits_apply(MhEdits *self, const GString *text);
/* Replaces the object's definition, after which no span or token of it is valid. */
void mh_edits_commit(MhEdits *self, MhObject *object);
void mh_edits_free(MhEdits *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhEdits, mh_edits_free)

/* The start of a CREATE statement. What it lacks is zero. */
typedef struct {
    MhSpan definer; /* the whole clause, with the space after it */
    MhToken user;
    MhToken host;
    MhToken database;
    MhToken name;
    MhToken table_database; /* of a trigger */
    MhToken table;
    MhToken enable; /* of an event that is enabled */
    gboolean is_duality_view;
    MhLexer rest;
} MhHead;

/* For a definition that has passed mh_definition_check(). */
MhHead mh_head_parse(const MhObject *object);
/* Passes what may stand between CREATE and the kind of object. */
void mh_head_take_attributes(MhLexer *lexer, MhHead *head);

typedef enum {
    MH_REFERENCE_TABLE,     /* or a view or a sequence */
    MH_REFERENCE_QUALIFIER, /* the name of a table, before that of a column */
    MH_REFERENCE_PROGRAM,
    MH_REFERENCE_DATABASE, /* has no `name` */
} MhReferenceKind;

typedef struct {
    MhReferenceKind kind;
    MhToken
        database; /* as written here or, for a bare qualifier, where its table is named; zero for the object's own */
    MhToken name;
    gboolean is_qualified; /* `database` stands right here */
    gboolean may_write;
} MhReference;

/* The MhReferences after the object's head, in no order. Strings, comments and aliases are none. NULL if the text is
 * nested too deeply. */
GArray *mh_references_find(const MhObject *object, gboolean ignore_case);
/* What a name token of the object's definition stands for, in UTF-8. NULL for a token that is zero. */
char *mh_token_name(const MhToken *token, const MhObject *object);
