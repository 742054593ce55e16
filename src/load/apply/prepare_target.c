/* Clears the way for the tables, and creates what they need first. */
#include "load/direct/direct.h"
#include "load/objects.h"
#include "load/plan/database_collation.h"
#include "myhaul/sql/creation.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/head.h"
#include "myhaul/sql/quote.h"

gboolean
mh_drop_object(const MhLoader *loader, const MhObject *object, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    gboolean is_package = object->kind == MH_OBJECT_PACKAGE || object->kind == MH_OBJECT_PACKAGE_BODY;
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "DROP %s IF EXISTS %O", mh_object_kind_names[object->kind], object);
    return ((!is_package || mh_conn_run(conn, error, "SET sql_mode = ORACLE")) &&
            mh_run_ddl(loader->run, conn, statement, error) &&
            (!is_package || mh_conn_set_context(conn, NULL, error))) ||
           mh_fail_while(error, "cannot drop %s", object->label);
}

static gboolean
empty_table(const MhTableLoad *self, GError **error)
{
    MhConn *conn = mh_loader_conn(self->loader);
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "TRUNCATE TABLE %O", self->table);
    return mh_run_ddl(self->loader->run, conn, statement, error) ||
           mh_fail_while(error, "cannot empty %s", self->table->label);
}

static gboolean
drop_existing(const MhLoader *loader, GError **error)
{
    /* Backwards, so that each goes before what it depends on. Triggers go with their tables. */
    for (guint i = loader->catalog->objects->len; i > 0; i--) {
        const MhObject *object = loader->catalog->objects->pdata[i - 1];
        const MhObject *existing = mh_loader_existing(loader, object);
        MhLoadAction action = mh_loader_action(loader, object);
        /* Such a sequence is that of an attempt that may not have set its position. */
        gboolean is_unfinished = action == MH_LOAD_CREATE && object->kind == MH_OBJECT_SEQUENCE;
        if (existing != NULL && (action == MH_LOAD_REPLACE || is_unfinished) &&
            !mh_drop_object(loader, existing, error))
            return FALSE;
        if (action == MH_LOAD_TRUNCATE && !empty_table(g_hash_table_lookup(loader->by_object, object), error))
            return FALSE;
    }
    GHashTableIter existing;
    gpointer value = NULL;
    g_hash_table_iter_init(&existing, loader->existing);
    while (g_hash_table_iter_next(&existing, NULL, &value)) {
        const MhObject *other = value;
        if (mh_loader_sweeps(loader, other->database, other->kind, other->name) &&
            !mh_drop_object(loader, other, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_loader_covers_database(const MhLoader *loader, const MhObject *database)
{
    const MhObject *present = mh_loader_existing(loader, database);
    GHashTableIter existing;
    gpointer key = NULL;
    gpointer value = NULL;
    g_hash_table_iter_init(&existing, loader->existing);
    while (present != NULL && !loader->options->empties_databases && g_hash_table_iter_next(&existing, &key, &value)) {
        const MhObject *table = value;
        if (table->kind == MH_OBJECT_TABLE && strcmp(table->database, present->name) == 0 &&
            !g_hash_table_contains(loader->incoming, key) && !g_str_has_prefix(table->name, MH_JOURNAL_PREFIX))
            return FALSE;
    }
    return !loader->restore->input.only_tables;
}

gboolean
mh_loader_replaces_database(const MhLoader *loader, const MhObject *database)
{
    const char *policy = loader->resumes ? mh_journal_identity(loader->journal, MH_IDENTITY_POLICY)
                                         : loader->identity[MH_IDENTITY_POLICY];
    return g_strcmp0(policy, mh_existing_policy_names[MH_EXISTING_DROP]) == 0 &&
           mh_loader_covers_database(loader, database);
}

/* Its default encryption and its comment too. */
static gboolean
take_over_options(const MhLoader *loader, const MhObject *database, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    g_autoptr(MhInspector) inspector = mh_inspector_new(loader->server);
    g_autoptr(MhObject) present = mh_object_new(MH_OBJECT_DATABASE, database->name, database->name);
    if (!mh_inspector_read(inspector, conn, present, error))
        return FALSE;
    g_autofree char *difference = mh_definition_difference(database, present);
    if (difference == NULL)
        return TRUE;
    MhToken name = mh_head_parse(database).name;
    gboolean has_comment = mh_lexer_has_any(mh_head_parse(present).rest, "COMMENT");
    return mh_conn_run(conn, error, "ALTER DATABASE %O%s%s", database, has_comment ? " COMMENT ''" : "",
                       name.text + name.length) &&
           mh_conn_run(conn, error, "ALTER DATABASE %O COLLATE %s", database, database->collation);
}

static gboolean
create_database(const MhLoader *loader, const MhObject *database, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    /* The first was created for the journal. */
    if (mh_loader_existing(loader, database) == NULL)
        return database == loader->catalog->objects->pdata[0] ||
               mh_run_ddl(loader->run, conn, database->definition, error);
    if (loader->is_cleared || loader->restore->input.only_tables || database->collation == NULL)
        return TRUE;
    if (mh_database_takes_collation(loader, database) && mh_grants_allow(loader->grants, "ALTER", database->name, NULL))
        return take_over_options(loader, database, error);

    g_autofree char *collation = mh_conn_database_collation(conn, database->name, error);
    if (collation == NULL || mh_collation_equal(collation, database->collation))
        return collation != NULL;
    mh_log(loader->run->log, MH_LOG_WARNING, "%s exists, and keeps its default collation %s; the dump's is %s",
           database->label, collation, database->collation);
    return TRUE;
}

static gboolean
create_sequence(const MhLoader *loader, const MhObject *sequence, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    if (!mh_loader_creates(loader, sequence) || (loader->is_cleared && mh_loader_existing(loader, sequence) != NULL))
        return TRUE;
    g_auto(GStrv) statements = mh_sequence_positioning(sequence);
    gboolean done =
        mh_conn_use(conn, sequence->database, error) && mh_run_ddl(loader->run, conn, sequence->definition, error);
    for (char **statement = statements; done && *statement != NULL; statement++)
        done = mh_conn_run(conn, error, "%s", *statement);
    return done;
}

static gboolean
start_over(const MhTableLoad *self, GError **error)
{
    const MhLoader *loader = self->loader;
    if (mh_loader_existing(loader, self->table) == NULL)
        return mh_journal_forget(loader->journal, mh_loader_conn(loader), MH_STEP_ROWS, self->key, error);
    if (!mh_table_is_transactional(self))
        mh_log(loader->run->log, MH_LOG_INFO, "%s is not transactional, so it starts over", self->table->label);
    return self->target != NULL ? empty_table(self, error) : mh_drop_object(loader, self->table, error);
}

gboolean
mh_clear_the_way(MhLoader *loader, GError **error)
{
    if (!mh_note_read_only(loader, error) || !mh_remove_stand_ins(loader, error) ||
        !mh_create_reference_systems(loader, error))
        return FALSE;
    loader->restore->result.triggers_aside = loader->aside->len;
    for (guint i = 0; i < loader->aside->len; i++)
        if (!mh_drop_object(loader, loader->aside->pdata[i], error))
            return FALSE;
    if (!loader->is_cleared && !drop_existing(loader, error))
        return FALSE;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        if (object->definition != NULL && object->kind <= MH_OBJECT_SEQUENCE &&
            !(object->kind == MH_OBJECT_DATABASE ? create_database : create_sequence)(loader, object, error))
            return mh_fail_while(error, "cannot create %s", object->label);
    }
    for (guint i = 0; i < loader->tables->len; i++) {
        const MhTableLoad *table = loader->tables->pdata[i];
        if ((table->starts_over && !start_over(table, error)) ||
            (table->target == NULL && !table->is_created && !mh_direct_remove_leftovers(table, error)))
            return FALSE;
    }
    if (loader->is_cleared)
        return TRUE;
    return mh_create_broken_early(loader, error) &&
           mh_journal_add(loader->journal, mh_loader_conn(loader), &(MhEntry){ .step = MH_STEP_CLEARED }, error);
}
