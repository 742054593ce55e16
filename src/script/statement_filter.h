/* Chooses the statements that the filters want, and adapts them to new names and definers. It needs no server. */
#pragma once

#include "reader.h"
#include "myhaul/script/load.h"

typedef struct MhSieve MhSieve;

/* Takes over `text`, and borrows the rest. With NULL for `log`, it says nothing of what it leaves out. */
MhSieve *mh_sieve_new(MhSource *text, const char *sql_mode, const MhScriptOptions *options, MhLog *log, GError **error);
/* As mh_script_next(). The objects have their names on the target. A statement that is left out comes as an
 * MH_VERB_LOCK, for the sake of its commit, or not at all. At the end it fails if a filter has matched nothing. */
gboolean mh_sieve_next(MhSieve *self, const MhScriptStatement **statement, GError **error);
/* On the target: the current database of the last statement, or NULL. */
const char *mh_sieve_database(const MhSieve *self);
/* The statement that creates this database, if that was held back until now; the caller owns it. */
GString *mh_sieve_take_creation(MhSieve *self, const char *database);
MhScript *mh_sieve_script(const MhSieve *self);
/* At the end: whether the filters have left out no object, and no rows. */
gboolean mh_sieve_has_taken_all(const MhSieve *self);
/* After a pass that has. Statements about the whole server are then wanted too. */
void mh_sieve_assume_whole(MhSieve *self);
/* What was selected. */
MhCatalog *mh_sieve_catalog(const MhSieve *self);
void mh_sieve_free(MhSieve *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSieve, mh_sieve_free)
