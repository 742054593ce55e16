/* The direct way, for an engine that has no catalog beforehand and creates its tables itself. The load engine does the
 * work, as that engine's guest, for one batch of tables at a time. Use it from one thread. */
#pragma once

#include "myhaul/load/journal.h"
#include "myhaul/load/load.h"

typedef struct MhImporter MhImporter;

/* How a table is loaded, or is to be. */
typedef struct {
    gboolean is_direct;
    char *reason; /* why it goes through SQL, or why the server builds some of its indexes; otherwise NULL */
} MhImportMethod;

/* An empty table of the target's, and the rows that it is to get. */
typedef struct {
    MhObject *table;   /* as the inspector reads it */
    GPtrArray *chunks; /* MhChunk, each with a maker */
    MhImportMethod *method;
} MhImportOrder;

/* Borrows its arguments, and changes nothing. Fails with MH_ERROR_USAGE at all that forbids --direct. */
MhImporter *mh_importer_new(MhConn *lookup, const MhLoadOptions *options, const MhRun *run, GError **error);
void mh_importer_free(MhImporter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhImporter, mh_importer_free)

/* Fails with MH_ERROR_USAGE if the account may not import tables into this database. */
gboolean mh_importer_check_database(const MhImporter *self, const char *database, GError **error);
/* Where it needs room. */
const char *mh_importer_directory(const MhImporter *self);
/* Sets `method` for a table with a definition and columns, which need not exist. */
gboolean mh_importer_choose(MhImporter *self, MhObject *table, MhImportMethod *method, GError **error);

/* Replaces each table by one that has the rows, and brings its `method` up to date. One that cannot be imported stays
 * empty. `lock` covers the tables, which have no triggers. After a failure some may be missing. */
gboolean mh_importer_run(MhImporter *self, MhLoadLock *lock, const MhImportOrder *orders, guint count, const MhRun *run,
                         GError **error);

/* Whether mh_importer_run() has left this journal behind. */
gboolean mh_journal_is_importers(const MhJournal *journal);
/* Removes such a journal, and the tables and files of its unfinished imports. */
gboolean mh_importer_clear(MhServer *server, const MhJournal *journal, GError **error);

/* "table shop.orders: direct", or "…: through SQL, since …". The caller owns the result. */
char *mh_import_method_describe(const MhImportMethod *self, const char *label);
