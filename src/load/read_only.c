/* Databases that are READ ONLY in the dump, or on the target. */
#include "myhaul/server/listing.h"
#include "myhaul/sql/quote.h"
#include "objects.h"

static gboolean
alter(const MhLoader *loader, const MhObject *database, gboolean is_read_only, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "ALTER DATABASE %O READ ONLY = %s", database, is_read_only ? "1" : "0");
    return mh_run_ddl(loader->run, mh_loader_conn(loader), statement, error) ||
           mh_fail_while(error, "cannot make %s %s", database->label, is_read_only ? "READ ONLY" : "writable");
}

static gboolean
was_read_only(const MhLoader *loader, const MhObject *database)
{
    const MhObject *existing = mh_loader_existing(loader, database);
    return existing != NULL && existing->is_read_only;
}

static gboolean
is_home(const MhLoader *loader, const MhObject *database)
{
    return database == loader->catalog->objects->pdata[0];
}

static gboolean
is_written_to(const MhLoader *loader, const MhObject *database)
{
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        if (strcmp(object->database, database->name) == 0 && mh_loader_action(loader, object) != MH_LOAD_KEEP)
            return TRUE;
    }
    return is_home(loader, database) || mh_loader_replaces_database(loader, database);
}

static gboolean
is_noted(const MhJournal *journal, const MhObject *database)
{
    return mh_journal_find(journal, MH_STEP_READ_ONLY, database->name, NULL) != NULL;
}

static gboolean
keeps_what_exists(const MhLoader *loader)
{
    const char *policy = loader->resumes ? mh_journal_identity(loader->journal, MH_IDENTITY_POLICY)
                                         : loader->identity[MH_IDENTITY_POLICY];
    return g_strcmp0(policy, mh_existing_policy_names[MH_EXISTING_SKIP]) == 0 ||
           g_strcmp0(policy, mh_existing_policy_names[MH_EXISTING_APPEND]) == 0;
}

/* One that also holds tables or rows of others is not taken from their writers. The answer does not depend on whether
 * it is READ ONLY now, so a run after a kill comes to the same. */
static gboolean
ends_read_only(const MhLoader *loader, const MhObject *database)
{
    if (!database->is_read_only || !mh_server_has_read_only_databases(loader->server))
        return FALSE;
    gboolean is_owed = is_noted(loader->journal, database);
    for (guint i = 0; i < loader->abandoned->len; i++)
        is_owed |= is_noted(loader->abandoned->pdata[i], database);
    return is_owed || mh_loader_creates(loader, database) ||
           (database->definition != NULL && mh_loader_covers_database(loader, database) && !keeps_what_exists(loader));
}

static void
plan_database(MhLoader *loader, const MhObject *database)
{
    gboolean is_lifted = was_read_only(loader, database) && is_written_to(loader, database);
    if (is_lifted && !ends_read_only(loader, database) && !mh_loader_replaces_database(loader, database)) {
        g_autofree char *statement = mh_sql("ALTER DATABASE %O READ ONLY = 0", database);
        mh_loader_obstruct(loader, "%s is READ ONLY on the target. To load into it, run %s", database->label,
                           statement);
        return;
    }
    gboolean is_set = ends_read_only(loader, database) && !was_read_only(loader, database);
    if ((is_lifted || is_set) && !mh_grants_allow(loader->grants, "ALTER", database->name, NULL)) {
        g_autofree char *grant = mh_sql("GRANT ALTER ON %O.*", database);
        mh_loader_obstruct(loader, "the account lacks privileges for the READ ONLY of %s: %s", database->label, grant);
    }
    if (!database->is_read_only || database->definition == NULL || ends_read_only(loader, database))
        return;
    if (mh_server_has_read_only_databases(loader->server))
        mh_log(loader->run->log, MH_LOG_WARNING, "%s exists, and stays writable; the dump's is READ ONLY",
               database->label);
    else if (loader->options->translates)
        mh_log(loader->run->log, MH_LOG_INFO, "%s: READ ONLY is left out", database->label);
    else if (mh_loader_creates(loader, database) || mh_loader_covers_database(loader, database))
        mh_loader_obstruct(loader, "%s: it needs --translate, with which READ ONLY is left out", database->label);
}

gboolean
mh_plan_read_only(MhLoader *loader, GError **error)
{
    if (mh_server_has_read_only_databases(loader->server) &&
        !mh_inspect_read_only(mh_loader_conn(loader), loader->existing, error))
        return FALSE;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *database = loader->catalog->objects->pdata[i];
        if (database->kind == MH_OBJECT_DATABASE)
            plan_database(loader, database);
    }
    return TRUE;
}

gboolean
mh_lift_read_only(const MhLoader *loader, GError **error)
{
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *database = loader->catalog->objects->pdata[i];
        if (database->kind == MH_OBJECT_DATABASE && was_read_only(loader, database) &&
            is_written_to(loader, database) && !alter(loader, database, FALSE, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_note_read_only(const MhLoader *loader, GError **error)
{
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *database = loader->catalog->objects->pdata[i];
        if (ends_read_only(loader, database) && !is_noted(loader->journal, database) &&
            !mh_journal_add(loader->journal, mh_loader_conn(loader),
                            &(MhEntry){ .step = MH_STEP_READ_ONLY, .subject = database->name }, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_set_read_only(const MhLoader *loader, GError **error)
{
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *database = loader->catalog->objects->pdata[i];
        if (!ends_read_only(loader, database))
            continue;
        if (is_home(loader, database))
            loader->restore->result.ends_read_only = TRUE;
        else if (!alter(loader, database, TRUE, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_set_home_read_only(const MhLoader *loader, GError **error)
{
    return !loader->restore->result.ends_read_only || alter(loader, loader->catalog->objects->pdata[0], TRUE, error);
}
