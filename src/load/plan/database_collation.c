#include "database_collation.h"

#include "myhaul/sql/definition.h"

static gboolean
has_policy(const MhLoader *loader, MhExistingPolicy wanted)
{
    const char *policy = loader->resumes ? mh_journal_identity(loader->journal, MH_IDENTITY_POLICY)
                                         : loader->identity[MH_IDENTITY_POLICY];
    return g_strcmp0(policy, mh_existing_policy_names[wanted]) == 0;
}

static gboolean
keeps_other_tables(const MhLoader *loader, const MhObject *database)
{
    const MhObject *present = mh_loader_existing(loader, database);
    GHashTableIter existing;
    gpointer key = NULL;
    gpointer value = NULL;
    g_hash_table_iter_init(&existing, loader->existing);
    while (!loader->options->empties_databases && g_hash_table_iter_next(&existing, &key, &value)) {
        const MhObject *table = value;
        if (table->kind == MH_OBJECT_TABLE && strcmp(table->database, present->name) == 0 &&
            !g_hash_table_contains(loader->incoming, key) && !g_str_has_prefix(table->name, MH_JOURNAL_PREFIX))
            return TRUE;
    }
    return FALSE;
}

static gboolean
is_restored_whole(const MhObject *database)
{
    return !database->is_partial && !mh_database_is_system(database->name);
}

gboolean
mh_database_takes_collation(const MhLoader *loader, const MhObject *database)
{
    if (has_policy(loader, MH_EXISTING_DROP))
        return is_restored_whole(database) || !keeps_other_tables(loader, database);
    return has_policy(loader, MH_EXISTING_FAIL) && !keeps_other_tables(loader, database);
}

gboolean
mh_check_database_collation(MhLoader *loader, const MhObject *database, GError **error)
{
    if (loader->is_cleared || loader->restore->input.only_tables || database->collation == NULL)
        return TRUE;
    g_autofree char *present = mh_conn_database_collation(mh_loader_conn(loader), database->name, error);
    if (present == NULL || mh_collation_equal(present, database->collation))
        return present != NULL;
    gboolean takes = mh_database_takes_collation(loader, database);
    if (takes && !mh_grants_allow(loader->grants, "ALTER", database->name, NULL))
        mh_loader_obstruct(loader, "%s has the default collation %s, and to give it the dump's, %s, needs GRANT ALTER",
                           database->label, present, database->collation);
    if (!takes && has_policy(loader, MH_EXISTING_FAIL) && is_restored_whole(database))
        mh_loader_obstruct(loader,
                           "%s has other tables, and the default collation %s; the dump's is %s. --drop-table changes "
                           "it, and --if-exists skip keeps it",
                           database->label, present, database->collation);
    return TRUE;
}
