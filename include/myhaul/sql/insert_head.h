/* The words of an INSERT that come before its rows. */
#pragma once

#include "myhaul/sql/lexer.h"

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
/* The place of a column among those that it names, or -1. */
int mh_insert_head_place(const MhInsertHead *self, const char *column);
void mh_insert_head_clear(MhInsertHead *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhInsertHead, mh_insert_head_clear)
