/* The INSERTs of one table, put aside until the table is imported. They stay as they are written, so that they can
 * still be run. Workers parse them as they come, and again when the tablespace is built. Only the dispatcher's thread
 * calls these functions. */
#pragma once

#include "myhaul/base/budget.h"
#include "myhaul/base/jobs.h"
#include "myhaul/base/run.h"
#include "myhaul/io/storage.h"
#include "row_form.h"

/* What all piles share. */
typedef struct {
    const MhRun *run;
    MhJobs *jobs;
    MhBudget *budget; /* of the text that workers have yet to parse */
    MhStorage *stash; /* NULL in a dry run, which keeps no statement */
    guint64 files;    /* in it so far */
} MhPileContext;

typedef struct MhPile MhPile;

/* Takes over `form`, which is that of `insert`, and borrows `context`. */
MhPile *mh_pile_new(MhPileContext *context, MhObject *table, MhRowForm *form, const MhScriptStatement *insert,
                    const MhScriptSession *session);
/* No worker may have any of it. */
void mh_pile_free(MhPile *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhPile, mh_pile_free)

/* Whether the statement is an INSERT that is written as the first was, up to its rows. */
gboolean mh_pile_is_like(const MhPile *self, const MhScriptStatement *statement);
/* That of the first. */
const MhScriptSession *mh_pile_session(const MhPile *self);
/* Adds such an INSERT. It waits while the workers are too far behind. */
gboolean mh_pile_add(MhPile *self, const MhScriptStatement *insert, GError **error);
/* Whether it is known by now that the next call will find a reason. */
gboolean mh_pile_is_spoilt(const MhPile *self);
/* Waits for the workers. Sets `*reason` to why the table cannot be imported, or to NULL, and then the statements so far
 * are settled: they have plain values, so they mean the same whenever they run. The pile owns the reason. */
gboolean mh_pile_settle(MhPile *self, const char **reason, GError **error);

/* Takes each statement in turn. */
typedef gboolean (*MhPileFunc)(gpointer data, const MhScriptStatement *insert, gboolean is_settled, GError **error);
/* After mh_pile_settle(): gives the statements back, and their room. */
gboolean mh_pile_replay(MhPile *self, MhPileFunc take, gpointer data, GError **error);
/* MhChunk: the rows of a settled pile, which must outlive them. It sets the size of the table. */
GPtrArray *mh_pile_make_chunks(MhPile *self);
