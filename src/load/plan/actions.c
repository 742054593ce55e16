/* Decides what becomes of each object, given what the target holds. */
#include "load/loader.h"
#include "load/objects.h"
#include "myhaul/model/flaws.h"

#define SHOWN_OBJECTS 5

typedef struct {
    MhLoader *loader;
    GPtrArray *in_the_way; /* labels */
    GPtrArray *occupied;   /* likewise, of tables that should be empty */
    gboolean replaces_programs;
} Decisions;

static gboolean
decide_rows_alone(Decisions *self, const MhObject *table, MhLoadAction *action, GError **error)
{
    MhLoader *loader = self->loader;
    const MhObject *existing = mh_loader_existing(loader, table);
    if (existing == NULL || existing->kind != MH_OBJECT_TABLE) {
        mh_loader_obstruct(loader, "%s does not exist, and this load has only rows. Create the tables first",
                           table->label);
        return TRUE;
    }
    if (loader->options->existing == MH_EXISTING_TRUNCATE) {
        *action = MH_LOAD_TRUNCATE;
        return TRUE;
    }
    g_autofree char *row = mh_conn_query_text(mh_loader_conn(loader), error, "SELECT 1 FROM %O LIMIT 1", table);
    if (row == NULL)
        return mh_fail_while(error, "cannot read %s", table->label);
    /* Refused if the table on the target keeps no history. */
    g_autofree char *old_row =
        *row == '\0' && table->row_start != NULL
            ? mh_conn_query_text(mh_loader_conn(loader), NULL, "SELECT 1 FROM %O FOR SYSTEM_TIME ALL LIMIT 1", table)
            : NULL;
    if (*row == '\0' && (old_row == NULL || *old_row == '\0'))
        *action = table->has_rows ? MH_LOAD_FILL : MH_LOAD_KEEP;
    else if (loader->options->existing == MH_EXISTING_APPEND)
        *action = MH_LOAD_APPEND;
    else if (loader->options->existing != MH_EXISTING_SKIP)
        g_ptr_array_add(self->occupied, table->label);
    return TRUE;
}

/* Even a load without rows must not take a database that is in use for an empty one. */
static gboolean
looks_at_rows(const MhLoadOptions *options, const MhObject *table)
{
    return options->existing == MH_EXISTING_FILL ? table->kind == MH_OBJECT_TABLE && mh_table_owns_rows(table)
                                                 : options->existing == MH_EXISTING_APPEND && table->has_rows;
}

/* They are dropped first, so a load that may well fail on a taken key leaves them alone. */
static gboolean
replaces_programs(const MhLoader *loader)
{
    const MhLoadOptions *options = loader->options;
    for (guint i = 0; options->existing == MH_EXISTING_APPEND && i < loader->catalog->objects->len; i++)
        if (((const MhObject *)loader->catalog->objects->pdata[i])->has_rows)
            return FALSE;
    return options->existing == MH_EXISTING_FILL || options->existing == MH_EXISTING_APPEND ||
           (options->existing == MH_EXISTING_TRUNCATE && options->replaces_programs);
}

static MhLoadAction
decide_existing(Decisions *self, const MhObject *object, const MhObject *existing)
{
    switch (self->loader->options->existing) {
    case MH_EXISTING_FAIL:
        g_ptr_array_add(self->in_the_way, existing->label);
        return MH_LOAD_REPLACE; /* so that the checks go on */
    case MH_EXISTING_DROP:
        /* Without its own tables, a server can neither drop a routine nor start. */
        if (mh_database_is_system(object->database) && object->kind == MH_OBJECT_TABLE &&
            existing->kind == MH_OBJECT_TABLE)
            return object->has_rows ? MH_LOAD_TRUNCATE : MH_LOAD_KEEP;
        return MH_LOAD_REPLACE;
    case MH_EXISTING_TRUNCATE:
    case MH_EXISTING_FILL:
    case MH_EXISTING_APPEND:
        if (object->kind != existing->kind)
            mh_loader_obstruct(self->loader, "%s stands where the dump has a %s. Use --drop-table", existing->label,
                               mh_object_kind_names[object->kind]);
        else if (object->has_rows)
            return MH_LOAD_TRUNCATE;
        /* A sequence's position is its data. */
        return (object->kind == MH_OBJECT_SEQUENCE && self->loader->options->existing != MH_EXISTING_APPEND) ||
                       (object->kind > MH_OBJECT_TABLE && self->replaces_programs) ||
                       (object->kind == MH_OBJECT_EVENT && self->loader->options->replaces_events)
                   ? MH_LOAD_REPLACE
                   : MH_LOAD_KEEP;
    default:
        return MH_LOAD_KEEP;
    }
}

static gboolean
is_replaced_table(const MhLoader *loader, const char *database, const char *name)
{
    return mh_loader_creates(loader, mh_loader_incoming(loader, MH_OBJECT_TABLE, database, name));
}

/* A trigger comes and goes with its table. */
static MhLoadAction
decide_trigger(Decisions *self, const MhObject *trigger, const MhObject *existing)
{
    gboolean table_stays = !is_replaced_table(self->loader, trigger->database, trigger->table);
    gboolean is_added = existing == NULL && self->loader->options->existing == MH_EXISTING_APPEND;
    if (table_stays && !is_added && !self->replaces_programs)
        return MH_LOAD_KEEP;
    if (table_stays && existing != NULL && strcmp(existing->table, trigger->table) == 0)
        return MH_LOAD_REPLACE;
    if (existing != NULL && !is_replaced_table(self->loader, existing->database, existing->table) &&
        !mh_loader_sweeps(self->loader, existing->database, MH_OBJECT_TABLE, existing->table))
        mh_loader_obstruct(self->loader,
                           "%s already exists, on table %s, which is not part of this load. Drop it, or use "
                           "--skip-triggers",
                           existing->label, existing->table);
    return MH_LOAD_CREATE;
}

static gboolean
decide_object(Decisions *self, const MhObject *object, MhLoadAction *action, GError **error)
{
    const MhObject *existing = mh_loader_existing(self->loader, object);
    *action = MH_LOAD_KEEP;
    if (object->definition == NULL)
        return !object->has_rows || decide_rows_alone(self, object, action, error);
    if (object->kind == MH_OBJECT_TRIGGER)
        *action = decide_trigger(self, object, existing);
    else if (existing == NULL)
        *action = MH_LOAD_CREATE;
    else if (existing->kind == MH_OBJECT_TABLE && looks_at_rows(self->loader->options, object))
        return decide_rows_alone(self, object, action, error);
    else if (object->kind != MH_OBJECT_DATABASE)
        *action = decide_existing(self, object, existing);
    if (*action == MH_LOAD_KEEP && self->loader->options->existing == MH_EXISTING_APPEND &&
        object->kind != MH_OBJECT_DATABASE && object->kind != MH_OBJECT_TABLE)
        mh_log(self->loader->run->log, MH_LOG_WARNING, "%s exists, and stays as it is, since rows are appended",
               object->label);
    return TRUE;
}

/* What exists is not given up for an inexact copy. A table that is only emptied keeps its own definition. */
static MhLoadAction
spare_from_flaw(const MhLoader *loader, const MhObject *object, MhLoadAction action)
{
    gboolean would_lose = (action == MH_LOAD_REPLACE && mh_object_flaw(object) != NULL) ||
                          (action == MH_LOAD_TRUNCATE && object->rows_flaw != NULL);
    if (!would_lose || loader->options->existing == MH_EXISTING_FAIL)
        return action;
    mh_log(loader->run->log, MH_LOG_WARNING,
           "%s stays as it is, since the dump's copy is not exact. To get that copy, drop it first", object->label);
    return MH_LOAD_KEEP;
}

/* It cannot be created with its masking policy, and must not be without. That is no reason to stop the rest. */
static gboolean
hold_back_without_policy(const MhLoader *loader, const MhObject *table, MhLoadAction *action, GError **error)
{
    if (*action != MH_LOAD_CREATE || table->definition_flaw == NULL)
        return TRUE;
    g_autofree char *policy = NULL;
    if (!mh_find_missing_policy(loader, table, &policy, error))
        return FALSE;
    if (policy != NULL) {
        mh_log(loader->run->log, MH_LOG_ERROR, "%s is not loaded, since the target has no masking policy %s",
               table->label, policy);
        *action = MH_LOAD_KEEP;
    }
    return TRUE;
}

static void
report_flaws(const MhLoader *loader)
{
    guint count = 0;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        gboolean keeps_own_definition = object->kind == MH_OBJECT_DATABASE && !mh_loader_creates(loader, object);
        if (!keeps_own_definition && mh_object_report_flaw(object, loader->run->log))
            count++;
    }
    loader->restore->result.flawed_objects = count;
}

static gboolean
recall(const MhLoader *loader, const char *subject, MhLoadAction *action)
{
    const MhEntry *entry = mh_journal_find(loader->journal, MH_STEP_ACTION, subject, NULL);
    if (entry != NULL)
        *action = (MhLoadAction)MIN(entry->amount, MH_LOAD_KEEP);
    return entry != NULL;
}

static gboolean
decide_objects(Decisions *self, GError **error)
{
    MhLoader *loader = self->loader;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        MhObject *object = loader->catalog->objects->pdata[i];
        g_autofree char *subject = mh_subject_of(object);
        MhLoadAction action = MH_LOAD_KEEP;
        if (!recall(loader, subject, &action)) {
            if (!decide_object(self, object, &action, error))
                return FALSE;
            action = spare_from_flaw(loader, object, action);
            if (!hold_back_without_policy(loader, object, &action, error))
                return FALSE;
        }
        if (action > MH_LOAD_REPLACE && action < MH_LOAD_KEEP && mh_loader_existing(loader, object) == NULL) {
            mh_loader_obstruct(loader, "%s was dropped since the load stopped", object->label);
            action = MH_LOAD_KEEP;
        }
        g_hash_table_insert(loader->actions, object, GUINT_TO_POINTER(action));
    }
    return TRUE;
}

static char *
list_some(const MhLoader *loader, const GPtrArray *labels)
{
    guint shown = loader->is_dry ? labels->len : MIN(labels->len, SHOWN_OBJECTS);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < shown; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", (const char *)labels->pdata[i]);
    if (shown < labels->len)
        g_string_append_printf(text, " and %u more", labels->len - shown);
    return g_string_free(text, FALSE);
}

static void
object_to_existing(const Decisions *self)
{
    MhLoader *loader = self->loader;
    g_autofree char *in_the_way = list_some(loader, self->in_the_way);
    g_autofree char *occupied = list_some(loader, self->occupied);
    loader->restore->result.may_be_complete = loader->options->resume && !loader->restore->result.has_begun &&
                                              loader->obstacles->len == 0 &&
                                              self->in_the_way->len + self->occupied->len > 0;
    if (self->in_the_way->len > 0)
        mh_loader_obstruct(loader, "%s already exist%s on %s. Use --drop-table to replace %s, or see --if-exists",
                           in_the_way, self->in_the_way->len == 1 ? "s" : "", mh_server_address(loader->server),
                           self->in_the_way->len == 1 ? "it" : "them");
    if (self->occupied->len > 0)
        mh_loader_obstruct(loader, "%s already hold%s rows. Use %s--if-exists truncate to replace them", occupied,
                           self->occupied->len == 1 ? "s" : "",
                           loader->options->existing == MH_EXISTING_FILL ? "--drop-table or " : "");
}

static void
check_policy_fits(MhLoader *loader)
{
    gboolean has_rows = FALSE;
    for (guint i = 0; i < loader->catalog->objects->len; i++)
        has_rows |= ((const MhObject *)loader->catalog->objects->pdata[i])->has_rows;
    if (loader->options->existing == MH_EXISTING_TRUNCATE && !has_rows)
        mh_loader_obstruct(loader, "--if-exists truncate is for rows, and this load has only definitions");
    if (loader->options->existing == MH_EXISTING_DROP && loader->catalog->objects->len > 0 &&
        ((const MhObject *)loader->catalog->objects->pdata[0])->definition == NULL)
        mh_loader_obstruct(loader,
                           "--drop-table needs the definitions, and this load has only rows. Use --if-exists truncate");
}

static void
count_kept(const MhLoader *loader)
{
    MhLoadState *restore = loader->restore;
    restore->result.kept_objects = 0;
    restore->result.kept_rows = restore->result.kept_bytes = 0;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        if (object->kind == MH_OBJECT_DATABASE || mh_loader_action(loader, object) != MH_LOAD_KEEP ||
            (object->definition == NULL && !object->has_rows))
            continue;
        restore->result.kept_objects++;
        restore->result.kept_rows += object->rows;
        restore->result.kept_bytes += object->bytes;
        if (loader->obstacles->len == 0 && !loader->is_dry && !restore->result.has_begun &&
            mh_object_flaw(object) == NULL)
            mh_log(loader->run->log, MH_LOG_INFO, "%s is skipped, since %s exists", object->label,
                   object->kind == MH_OBJECT_TRIGGER ? "its table" : "it");
    }
}

gboolean
mh_decide_actions(MhLoader *loader, GError **error)
{
    g_autoptr(GPtrArray) in_the_way = g_ptr_array_new();
    g_autoptr(GPtrArray) occupied = g_ptr_array_new();
    Decisions self = { loader, in_the_way, occupied, replaces_programs(loader) };
    check_policy_fits(loader);
    if (!mh_overlook_stand_ins(loader, error) || !decide_objects(&self, error))
        return FALSE;
    object_to_existing(&self);
    if (!mh_check_needs(loader, error) || !mh_plan_reference_systems(loader, error) ||
        !mh_plan_read_only(loader, error))
        return FALSE;
    count_kept(loader);
    report_flaws(loader);
    return TRUE;
}
