/* Turns the values of an INSERT into the rows that the server would store, where that is certain.
 *
 * It takes a value only in a form that dump programs write for the column's type. Whether it fits the column is for the
 * builder of the tablespace to say, and one that the server would print otherwise shows in the read-back. */
#pragma once

#include "row_form.h"

/* Use it from one thread at a time. */
typedef struct MhRowParser MhRowParser;

/* Borrows `form`. It has no rows at first. */
MhRowParser *mh_row_parser_new(const MhRowForm *form);
/* Borrows `rows`, which is the text after VALUES. `line` is the statement's. */
void mh_row_parser_start(MhRowParser *self, MhSpan rows, guint64 line);
/* `*row` is NULL at the end, and otherwise lasts until the next call. The message of an error goes on from "through
 * SQL, since ". */
gboolean mh_row_parser_next(MhRowParser *self, const MhValue **row, GError **error);
void mh_row_parser_free(MhRowParser *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowParser, mh_row_parser_free)
