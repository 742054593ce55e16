/* Chooses the statements that the filters want, and has them rewritten for the target. It needs no server. */
#pragma once

#include "myhaul/script/options.h"
#include "script/read/reader.h"

typedef struct MhStatementFilter MhStatementFilter;

/* Borrows its arguments, and adds the selected objects to `catalog`. `takes_all` is what an earlier pass has found: it
 * lets statements about the whole server through too. */
MhStatementFilter *mh_statement_filter_new(MhScript *script, const MhScriptOptions *options, gboolean takes_all,
                                           MhCatalog *catalog, MhLog *log, GError **error);
/* As mh_script_next(). The objects have their names on the target. A statement that is left out comes only if it
 * commits, as MH_VERB_SKIPPED. At the end it fails if a filter has matched nothing. */
gboolean mh_statement_filter_next(MhStatementFilter *self, const MhScriptStatement **statement, GError **error);
/* On the target: the current database of the last statement, or NULL. */
const char *mh_statement_filter_database(const MhStatementFilter *self);
/* The statement that creates this database, if that was held back until now; the caller owns it. */
GString *mh_statement_filter_take_creation(MhStatementFilter *self, const char *database);
/* At the end: whether the filters have left out no object, and no rows. */
gboolean mh_statement_filter_has_taken_all(const MhStatementFilter *self);
void mh_statement_filter_free(MhStatementFilter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhStatementFilter, mh_statement_filter_free)
