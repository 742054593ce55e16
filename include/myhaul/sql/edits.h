/* Changes parts of a statement, and leaves the rest as it is. */
#pragma once

#include "myhaul/sql/lexer.h"

/* Replacements, gathered in any order, and then made at once. */
typedef struct MhEdits MhEdits;

MhEdits *mh_edits_new(void);
/* The format is that of mh_sql(). A span that starts at NULL is ignored, and an empty one inserts. */
void mh_edits_replace(MhEdits *self, MhSpan span, const char *format, ...);
/* For a statement that is written in `charset`. If that cannot hold the text, it stays UTF-8, and this returns FALSE.
 */
gboolean mh_edits_replace_in(MhEdits *self, MhSpan span, const char *charset, const char *utf8);
guint mh_edits_count(const MhEdits *self);
/* Of edits that overlap, only the first is made. */
GString *mh_edits_apply(MhEdits *self, const GString *text);
/* Replaces the object's definition, after which no span or token of it is valid, and forgets the edits. */
void mh_edits_commit(MhEdits *self, MhObject *object);
void mh_edits_free(MhEdits *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhEdits, mh_edits_free)
