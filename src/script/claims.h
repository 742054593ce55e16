/* Keeps other loads away from the objects that a script changes, and clears up after earlier loads of them. */
#pragma once

#include "myhaul/load/journal.h"
#include "myhaul/load/load.h"
#include "myhaul/load/load_lock.h"
#include "statement.h"

typedef struct MhClaims MhClaims;

/* Borrows its arguments, and claims nothing yet. */
MhClaims *mh_claims_new(MhConn *lookup, const MhLoadOptions *options, const MhRun *run);
void mh_claims_free(MhClaims *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhClaims, mh_claims_free)

/* Notes what the statement changes. It needs no server. */
void mh_claims_note(MhClaims *self, const MhScriptStatement *statement);
/* The journal of a run of this script that has swapped its tables in is to stay, since only that tells a further
 * --resume not to load them again. Borrows `script_id`. */
void mh_claims_resume(MhClaims *self, const char *script_id);
/* Claims what has been noted since the last call, or fails with MH_ERROR_BUSY. If the script may replace, it also
 * finishes the swaps that dead loads of those objects have begun, and then sets `*has_swapped`, and it removes their
 * staged tables and journals. The unfinished imports of a script are removed in any case. */
gboolean mh_claims_take(MhClaims *self, gboolean *has_swapped, GError **error);

/* The rest are for after the first call of that. */
MhLoadLock *mh_claims_lock(const MhClaims *self);
/* MhJournal: what those of the dead loads held whose tables are all in place. The rest of their work may be undone. */
const GPtrArray *mh_claims_swapped_loads(const MhClaims *self);
/* That one of them which has stayed on the server for mh_claims_resume(), or NULL. */
const MhJournal *mh_claims_resumed_load(const MhClaims *self);
