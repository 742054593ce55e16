/* No session can keep a trigger from firing. So those of a table that is filled are kept in the journal, dropped, and
 * created again once the rows are in. */
#include "loader.h"
#include "myhaul/server/listing.h"
#include "myhaul/sql/definition.h"

static gboolean
is_aside(const MhLoader *loader, const MhObject *trigger)
{
    for (guint i = 0; i < loader->aside->len; i++) {
        const MhObject *other = loader->aside->pdata[i];
        if (strcmp(other->database, trigger->database) == 0 && strcmp(other->name, trigger->name) == 0)
            return TRUE;
    }
    return FALSE;
}

static void
warn_if_lost(const MhLoader *loader, const MhObject *trigger)
{
    if (!loader->is_cleared && loader->obstacles->len == 0 &&
        mh_loader_incoming(loader, MH_OBJECT_TRIGGER, trigger->database, trigger->name) == NULL)
        mh_log(loader->run->log, MH_LOG_WARNING, "%s goes with its table, and this load does not bring it back",
               trigger->label);
}

static void
take_over(MhLoader *loader, const MhJournal *journal)
{
    const GPtrArray *triggers = mh_journal_triggers(journal);
    for (guint i = 0; i < triggers->len; i++) {
        MhObject *trigger = triggers->pdata[i];
        const MhObject *table = mh_loader_incoming(loader, MH_OBJECT_TABLE, trigger->database, trigger->table);
        if (mh_loader_creates(loader, table))
            warn_if_lost(loader, trigger);
        if (is_aside(loader, trigger) || mh_loader_creates(loader, table) ||
            mh_loader_creates(loader, mh_loader_incoming(loader, MH_OBJECT_TRIGGER, trigger->database, trigger->name)))
            continue;
        if (mh_definition_check(trigger, NULL))
            g_ptr_array_add(loader->aside, mh_object_ref(trigger));
        else
            mh_loader_obstruct(loader, "%s, which an earlier load set aside, is damaged in %s", trigger->label,
                               mh_journal_table(journal)->label);
    }
}

static gboolean
set_aside(MhLoader *loader, MhInspector *inspector, const MhObject *listed, GError **error)
{
    gboolean fires = FALSE;
    if (!mh_inspect_fires_on_insert(mh_loader_conn(loader), listed, &fires, error))
        return FALSE;
    if (!fires || is_aside(loader, listed))
        return TRUE;
    if (loader->resumes) {
        mh_loader_obstruct(loader, "%s was created since the load stopped, and would fire on its rows", listed->label);
        return TRUE;
    }
    g_autoptr(MhObject) trigger = mh_object_new(MH_OBJECT_TRIGGER, listed->database, listed->name);
    trigger->table = g_strdup(listed->table);
    if (!mh_inspector_read(inspector, mh_loader_conn(loader), trigger, error))
        return FALSE;
    if (!mh_definition_check(trigger, NULL))
        mh_loader_obstruct(loader,
                           "%s would fire on the rows, and its text no longer names its table, so it could not be "
                           "created again. Drop it for the time of the load",
                           trigger->label);
    g_ptr_array_add(loader->aside, g_steal_pointer(&trigger));
    return TRUE;
}

static gboolean
plan_database(MhLoader *loader, const MhObject *database, GError **error)
{
    g_autoptr(MhInspector) inspector = mh_inspector_new(loader->server);
    g_autoptr(GPtrArray) triggers = mh_inspect_triggers(mh_loader_conn(loader), database->name, error);
    for (guint i = 0; triggers != NULL && i < triggers->len; i++) {
        const MhObject *trigger = triggers->pdata[i];
        const MhObject *table = mh_loader_incoming(loader, MH_OBJECT_TABLE, trigger->database, trigger->table);
        MhLoadAction action = mh_loader_action(loader, table);
        if (action == MH_LOAD_REPLACE)
            warn_if_lost(loader, trigger);
        if (mh_loader_creates(loader, mh_loader_incoming(loader, MH_OBJECT_TRIGGER, trigger->database, trigger->name)))
            continue;
        /* The table is in use, and other sessions' rows must not miss it. */
        if (action == MH_LOAD_APPEND && loader->obstacles->len == 0)
            mh_log(loader->run->log, MH_LOG_WARNING, "%s stays, and may fire on the rows that are added",
                   trigger->label);
        if ((action == MH_LOAD_FILL || action == MH_LOAD_TRUNCATE) && table->rows > 0 &&
            !set_aside(loader, inspector, trigger, error))
            return FALSE;
    }
    return triggers != NULL;
}

gboolean
mh_plan_triggers(MhLoader *loader, GError **error)
{
    if (loader->resumes)
        take_over(loader, loader->journal);
    for (guint i = 0; !loader->resumes && i < loader->abandoned->len; i++)
        take_over(loader, loader->abandoned->pdata[i]);
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        const MhObject *database = object->kind == MH_OBJECT_DATABASE ? mh_loader_existing(loader, object) : NULL;
        if (database != NULL && !plan_database(loader, database, error))
            return FALSE;
    }
    for (guint i = 0; i < loader->aside->len && loader->obstacles->len == 0 && !loader->restore->result.has_begun; i++)
        mh_log(loader->run->log, MH_LOG_INFO, "%s is set aside until the rows are in",
               ((const MhObject *)loader->aside->pdata[i])->label);
    return TRUE;
}
