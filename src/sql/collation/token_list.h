/* A statement's tokens by number, for reading backwards too. Outside the list, every token is the end. */
#pragma once

#include "myhaul/sql/lexer.h"

typedef struct MhTokenList MhTokenList;

/* All that the lexer has left. */
MhTokenList *mh_token_list_new(MhLexer lexer);
void mh_token_list_free(MhTokenList *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTokenList, mh_token_list_free)

int mh_token_count(const MhTokenList *self);
const MhToken *mh_token_at(const MhTokenList *self, int at);
/* Whether it is one of these space-separated words and symbols, in any case. */
gboolean mh_token_is(const MhTokenList *self, int at, const char *choices);
/* The innermost bracket that is open at the token, or -1. For a closing bracket, it is its own. */
int mh_token_opener(const MhTokenList *self, int at);
/* The bracket that closes this one, or the end. */
int mh_token_closer(const MhTokenList *self, int opener);
