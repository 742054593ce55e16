#include "claims.h"

#include "myhaul/load/importer.h"
#include "myhaul/load/programs.h"
#include "myhaul/load/swap/leftovers.h"
#include "myhaul/server/schema/listing.h"
#include "swap/workspace.h"

struct MhClaims {
    MhConn *lookup;
    const MhLoadOptions *options;
    const MhRun *run;
    MhLoadLock *lock;         /* NULL until the first claim */
    GHashTable *noted;        /* mh_object_key() */
    GPtrArray *objects;       /* MhObject: those that are noted, and not claimed yet */
    GPtrArray *databases;     /* MhObject: the same for databases that are dropped */
    GPtrArray *journals;      /* MhJournal: of other loads; NULL until they are read */
    GPtrArray *swapped;       /* MhJournal */
    const char *resumed_id;   /* or NULL */
    const MhJournal *resumed; /* one of `swapped`, or NULL */
};

MhClaims *
mh_claims_new(MhConn *lookup, const MhLoadOptions *options, const MhRun *run)
{
    MhClaims *self = g_new(MhClaims, 1);
    *self = (MhClaims){ .lookup = lookup,
                        .options = options,
                        .run = run,
                        .noted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .objects = mh_object_list_new(),
                        .databases = mh_object_list_new(),
                        .swapped = g_ptr_array_new_with_free_func((GDestroyNotify)mh_journal_free) };
    return self;
}

void
mh_claims_free(MhClaims *self)
{
    g_clear_pointer(&self->lock, mh_load_lock_free);
    g_hash_table_unref(self->noted);
    g_ptr_array_unref(self->objects);
    g_ptr_array_unref(self->databases);
    g_clear_pointer(&self->journals, g_ptr_array_unref);
    g_ptr_array_unref(self->swapped);
    g_free(self);
}

static void
note(MhClaims *self, MhObjectKind kind, const char *database, const char *name)
{
    if (g_hash_table_add(self->noted, mh_object_key(kind, database, name)))
        g_ptr_array_add(kind == MH_OBJECT_DATABASE ? self->databases : self->objects,
                        mh_object_new(kind, database, name));
}

void
mh_claims_note(MhClaims *self, const MhScriptStatement *statement)
{
    MhVerb verb = statement->verb;
    gboolean drops = verb == MH_VERB_DROP || (verb == MH_VERB_CREATE && !statement->is_self_contained);
    MH_FOREACH (const MhObject, object, statement->objects) {
        if (verb != MH_VERB_SELECT_INTO && (object->kind != MH_OBJECT_DATABASE || drops))
            note(self, object->kind, object->database, object->name);
        if (object->table != NULL)
            note(self, MH_OBJECT_TABLE, object->database, object->table);
    }
}

void
mh_claims_resume(MhClaims *self, const char *script_id)
{
    self->resumed_id = script_id;
}

static gboolean
is_in_the_way(const MhClaims *self, const MhJournal *journal)
{
    /* A load that may not replace leaves the others alone, but no run can go on from the imports of a script. */
    if (self->options->existing != MH_EXISTING_DROP)
        return mh_journal_is_importers(journal) && mh_journal_overlaps(journal, self->objects);
    MH_FOREACH (const MhObject, database, self->databases)
        if (strcmp(database->name, mh_journal_table(journal)->database) == 0)
            return TRUE;
    return mh_journal_overlaps(journal, self->objects);
}

static gboolean
has_any_in_the_way(const MhClaims *self)
{
    MH_FOREACH (const MhJournal, journal, self->journals)
        if (is_in_the_way(self, journal))
            return TRUE;
    return FALSE;
}

/* It keeps to those of the first reading, since one that has appeared since may be this load's own. */
static gboolean
read_journals(MhClaims *self, GError **error)
{
    g_autoptr(GPtrArray) earlier = g_steal_pointer(&self->journals);
    self->journals = mh_journal_read_all(self->lookup, error);
    if (self->journals == NULL)
        return FALSE;
    for (guint i = self->journals->len; i > 0; i--) {
        const MhJournal *journal = self->journals->pdata[i - 1];
        gboolean is_earlier = earlier == NULL;
        for (guint k = 0; !is_earlier && k < earlier->len; k++)
            is_earlier = strcmp(mh_journal_table(earlier->pdata[k])->label, mh_journal_table(journal)->label) == 0;
        if (!is_earlier || mh_journal_identity(journal, MH_IDENTITY_NAMES) == NULL)
            g_ptr_array_remove_index(self->journals, i - 1);
    }
    return TRUE;
}

static gboolean
is_to_resume(const MhClaims *self, const MhJournal *journal)
{
    return self->resumed_id != NULL && self->resumed == NULL && mh_journal_is_swapped(journal) &&
           g_strcmp0(mh_journal_identity(journal, MH_IDENTITY_DUMP), self->resumed_id) == 0;
}

static gboolean
abandon(MhClaims *self, const MhJournal *journal, MhLiveDdl *ddl, GError **error)
{
    const char *label = mh_journal_table(journal)->label;
    if (mh_journal_triggers(journal)->len > 0)
        return mh_fail(error, MH_ERROR_USAGE,
                       "an unfinished load of these objects has set triggers aside in %s. Finish it first, with its "
                       "own command and --resume",
                       label);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    MH_FOREACH (const MhObject, object, self->objects)
        if (g_hash_table_add(seen, object->database) &&
            !mh_restore_database_collation(ddl, journal, object->database, error))
            return FALSE;
    if (is_to_resume(self, journal)) {
        self->resumed = journal;
        return TRUE;
    }
    if (!mh_journal_is_staging(journal))
        mh_log(self->run->log, MH_LOG_WARNING,
               "the unfinished load that %s records is given up; its other objects may be incomplete", label);
    else if (!mh_journal_is_swapped(journal))
        mh_log(self->run->log, MH_LOG_INFO, "removing what the unfinished load that %s records has staged", label);
    return mh_abandon_load(journal, mh_live_ddl_conn(ddl), error);
}

/* The imports of a script that was staging its tables go by the staged names. */
static gboolean
clear_imports(MhClaims *self, GError **error)
{
    g_autoptr(GPtrArray) staged = mh_object_list_new();
    MH_FOREACH (const MhJournal, journal, self->journals)
        if (is_in_the_way(self, journal))
            g_ptr_array_extend_and_steal(staged, mh_staging_list(journal));
    for (guint i = self->journals->len; i > 0; i--) {
        const MhJournal *journal = self->journals->pdata[i - 1];
        if (!mh_journal_is_importers(journal) ||
            !(is_in_the_way(self, journal) || mh_journal_overlaps(journal, staged)))
            continue;
        mh_log(self->run->log, MH_LOG_INFO, "removing the unfinished imports that %s records",
               mh_journal_table(journal)->label);
        if (!mh_importer_clear(mh_conn_server(self->lookup), journal, error))
            return FALSE;
        g_ptr_array_remove_index(self->journals, i - 1);
    }
    return TRUE;
}

static gboolean
clear_leftovers(MhClaims *self, GError **error)
{
    if (!clear_imports(self, error))
        return FALSE;
    if (!has_any_in_the_way(self))
        return TRUE;
    g_autoptr(GPtrArray) connections =
        mh_conn_open_many(mh_conn_server(self->lookup), MH_SESSION_WRITE, 1, self->lookup, error);
    if (connections == NULL || !mh_load_lock_register(self->lock, connections->pdata[0], error))
        return FALSE;
    g_autoptr(MhLiveDdl) ddl = mh_live_ddl_new(connections->pdata[0], self->lookup, self->options, self->run);
    if (!mh_finish_open_swaps(self->journals, self->objects, ddl, error))
        return FALSE;
    for (guint i = self->journals->len; i > 0; i--) {
        const MhJournal *journal = self->journals->pdata[i - 1];
        if (!is_in_the_way(self, journal))
            continue;
        if (!abandon(self, journal, ddl, error))
            return FALSE;
        if (mh_journal_is_swapped(journal) || mh_journal_has_passed_swap(journal))
            g_ptr_array_add(self->swapped, g_ptr_array_steal_index(self->journals, i - 1));
        else
            g_ptr_array_remove_index(self->journals, i - 1);
    }
    return TRUE;
}

/* A pipe claims its tables one by one, and to find the journals is slow, so they are read anew only if one matters. */
static gboolean
settle_earlier_loads(MhClaims *self, GError **error)
{
    MH_FOREACH (const MhObject, database, self->databases)
        if (self->options->existing == MH_EXISTING_DROP &&
            !mh_inspect_objects(self->lookup, database->name, NULL, FALSE, self->objects, error))
            return FALSE;
    if ((self->journals == NULL || has_any_in_the_way(self)) && !read_journals(self, error))
        return FALSE;
    return !has_any_in_the_way(self) || clear_leftovers(self, error);
}

gboolean
mh_claims_take(MhClaims *self, gboolean *has_swapped, GError **error)
{
    *has_swapped = FALSE;
    if (self->lock == NULL)
        self->lock = mh_load_lock_new(self->lookup, NULL, self->run, error);
    if (self->lock == NULL)
        return FALSE;
    if (self->objects->len == 0 && self->databases->len == 0)
        return TRUE;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, self->databases, NULL, NULL);
    g_ptr_array_extend(all, self->objects, NULL, NULL);
    if (!mh_load_lock_claim(self->lock, &(MhLoadClaim){ .objects = all, .whole_databases = TRUE }, error))
        return FALSE;
    guint swapped_before = self->swapped->len;
    if (!settle_earlier_loads(self, error))
        return FALSE;
    *has_swapped = self->swapped->len > swapped_before;
    g_ptr_array_set_size(self->objects, 0);
    g_ptr_array_set_size(self->databases, 0);
    return TRUE;
}

MhLoadLock *
mh_claims_lock(const MhClaims *self)
{
    return self->lock;
}

const GPtrArray *
mh_claims_swapped_loads(const MhClaims *self)
{
    return self->swapped;
}

const MhJournal *
mh_claims_resumed_load(const MhClaims *self)
{
    return self->resumed;
}
