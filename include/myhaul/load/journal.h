/* The record of a load's progress: a table on the target, so that it commits together with the rows. */
#pragma once

#include "myhaul/model/working_names.h"
#include "myhaul/server/connection/conn.h"

/* The `part` of an MH_STEP_ROWS entry that stands for all the files of an imported table. */
#define MH_IMPORTED_ROWS "(imported)"

/* What a load is of. Only a load that is equal in all of it may resume another. */
typedef enum {
    MH_IDENTITY_DUMP,
    MH_IDENTITY_NAMES,       /* of the objects; also names the load's locks */
    MH_IDENTITY_DEFINITIONS, /* and which tables have rows */
    MH_IDENTITY_POLICY,
    MH_IDENTITY_BINLOG,
    MH_IDENTITY_PARTS,
} MhIdentityPart;

typedef enum {
    MH_STEP_ACTION,    /* of an object or account: its MhLoadAction */
    MH_STEP_COUNTER,   /* of a table or sequence that is emptied or dropped: where its counter stood */
    MH_STEP_CLEARED,   /* whatever exists from here on is ours */
    MH_STEP_ROWS,      /* of a table and a file: how many are in, and warnings that are still to be judged */
    MH_STEP_COLLATION, /* of a database, while it has another */
    MH_STEP_TRIGGER,   /* one that is suspended */
    MH_STEP_IDENTITY,
    MH_STEP_IMPORT,         /* of a table that is being imported: where its files lie, and how many partitions */
    MH_STEP_READ_ONLY,      /* of a database that is to be READ ONLY when all is loaded */
    MH_STEP_ROUTINE_GRANTS, /* the target's own, on the routines that are replaced */
    MH_STEP_STAGING,        /* the load stages its tables; notes the transactions that were open before */
    MH_STEP_STAGED,         /* the name of one such table */
    MH_STEP_REPLACEMENT,    /* all that the swap needs to know of one table */
    MH_STEP_RAISED,         /* of a staged table: an AUTO_INCREMENT that leaves room for the old table's writers */
    MH_STEP_LAST_COUNTER,   /* of a table that has been swapped out: its AUTO_INCREMENT at that instant */
    MH_STEP_FINGERPRINT,    /* of a table in use, of which the staged one is a copy */
    MH_STEP_SWAP,           /* a state that the swap has reached */
    MH_STEP_LOADED,         /* all is there, and the journal stays while a binlog is replayed on that */
} MhStep;

/* `subject` and `part` are any text, or NULL. Entries that differ only in `first` add up. */
typedef struct {
    MhStep step;
    const char *subject;
    const char *part;
    guint64 first;
    guint64 amount;
    const char *note;
    gsize note_length; /* needed only if it may hold NUL */
} MhEntry;

typedef struct MhJournal MhJournal;

/* The `subject` of an object's entries. The caller owns the result. */
char *mh_journal_subject(const MhObject *object);

/* One that is not on the server yet. `load` is its MH_IDENTITY_NAMES. */
MhJournal *mh_journal_new(const char *database, const char *load);
/* Whether mh_journal_new() may have made it with these arguments. */
gboolean mh_journal_is_for(const MhJournal *self, const char *database, const char *load);
/* All that the account can read on the server, with what they held at this moment. */
GPtrArray *mh_journal_read_all(MhConn *conn, GError **error);
/* A copy with what it holds on the server by now. */
MhJournal *mh_journal_read_again(const MhJournal *self, MhConn *conn, GError **error);
void mh_journal_free(MhJournal *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhJournal, mh_journal_free)

const MhObject *mh_journal_table(const MhJournal *self);
/* NULL in the journal of a load that stopped before it had changed anything. */
const char *mh_journal_identity(const MhJournal *self, MhIdentityPart part);
/* The sum of the entries that were read, or NULL if there was none. For MH_STEP_ROWS, a NULL `part` sums all. */
const MhEntry *mh_journal_find(const MhJournal *self, MhStep step, const char *subject, const char *part);
/* The note of the entry whose `part` is this position, and that has no subject; or NULL. */
const char *mh_journal_note_at(const MhJournal *self, MhStep step, guint position);
/* The MhObjects of its MH_STEP_TRIGGER entries, in firing order. */
const GPtrArray *mh_journal_triggers(const MhJournal *self);

/* `queue` owns strings. A new journal counts once mh_journal_create() has written all that was queued. */
void mh_journal_queue(GPtrArray *queue, const MhEntry *entry);
void mh_journal_queue_note(GPtrArray *queue, MhStep step, guint position, const char *note);
void mh_journal_queue_trigger(GPtrArray *queue, const MhObject *trigger, guint position);
/* Writes the entries, and empties the queue. */
gboolean mh_journal_write(const MhJournal *self, MhConn *conn, GPtrArray *queue, GError **error);
gboolean mh_journal_create(const MhJournal *self, MhConn *conn, GPtrArray *queue, char *const *identity,
                           guint64 transaction_limit, GError **error);

/* The rest do nothing without a journal. This one joins the connection's transaction, and fails on a repeat. */
gboolean mh_journal_add(const MhJournal *self, MhConn *conn, const MhEntry *entry, GError **error);
gboolean mh_journal_forget(const MhJournal *self, MhConn *conn, MhStep step, const char *subject, GError **error);
gboolean mh_journal_remove(const MhJournal *self, MhConn *conn, GError **error);
