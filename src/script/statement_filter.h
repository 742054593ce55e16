/* Chooses the statements that the filters want, and adapts them to new names and definers. It needs no server. */
#pragma once

#include "myhaul/script/load.h"
#include "reader.h"

typedef struct MhStatementFilter MhStatementFilter;

/* Takes over `text`, and borrows the rest. With NULL for `log`, it says nothing of what it leaves out. */
MhStatementFilter *mh_statement_filter_new(MhSource *text, const char *sql_mode, const MhScriptOptions *options,
                                           MhLog *log, GError **error);
/* As mh_script_next(). The objects have their names on the target. A statement that is left out comes as an
 * MH_VERB_LOCK, for the sake of its commit, or not at all. At the end it fails if a filter has matched nothing. */
gboolean mh_statement_filter_next(MhStatementFilter *self, const MhScriptStatement **statement, GError **error);
/* On the target: the current database of the last statement, or NULL. */
const char *mh_statement_filter_database(const MhStatementFilter *self);
/* The statement that creates this database, if that was held back until now; the caller owns it. */
GString *mh_statement_filter_take_creation(MhStatementFilter *self, const char *database);
MhScript *mh_statement_filter_script(const MhStatementFilter *self);
/* At the end: whether the filters have left out no object, and no rows. */
gboolean mh_statement_filter_has_taken_all(const MhStatementFilter *self);
/* After a pass that has. Statements about the whole server are then wanted too. */
void mh_statement_filter_assume_whole(MhStatementFilter *self);
/* What was selected. */
MhCatalog *mh_statement_filter_catalog(const MhStatementFilter *self);
void mh_statement_filter_free(MhStatementFilter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhStatementFilter, mh_statement_filter_free)
