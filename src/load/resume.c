/* What a load makes of the journals of earlier ones, and how it starts its own. */
#include "load/direct/direct.h"
#include "load_lock.h"
#include "loader.h"
#include "myhaul/sql/quote.h"

/* A lock's name has at most 64 characters. */
#define NAMES_DIGITS 32
#define LIVE_DUMP_ID "live"

static void
hash_text(GChecksum *sum, const char *text, gsize length)
{
    guint64 size = GUINT64_TO_LE(length);
    g_checksum_update(sum, (const guchar *)&size, sizeof size);
    g_checksum_update(sum, (const guchar *)text, (gssize)length);
}

void
mh_identify_load(MhLoader *loader)
{
    g_autoptr(GChecksum) names = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GChecksum) definitions = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        g_autofree char *subject = mh_subject_of(object);
        g_autofree char *source = mh_subject_of(object->original != NULL ? object->original : object);
        hash_text(names, subject, strlen(subject));
        hash_text(definitions, source, strlen(source));
        hash_text(definitions, "rows", object->has_rows ? 1 : 0);
        if (object->definition != NULL)
            hash_text(definitions, object->definition->str, object->definition->len);
    }
    hash_text(definitions, "accounts", loader->catalog->accounts != NULL ? 1 : 0);
    loader->identity[MH_IDENTITY_DUMP] =
        g_strdup(loader->restore->input.is_live ? LIVE_DUMP_ID : loader->restore->input.dump_id);
    loader->identity[MH_IDENTITY_NAMES] = g_strndup(g_checksum_get_string(names), NAMES_DIGITS);
    loader->identity[MH_IDENTITY_DEFINITIONS] = g_strdup(g_checksum_get_string(definitions));
    loader->identity[MH_IDENTITY_POLICY] = g_strdup(mh_existing_policy_names[loader->options->existing]);
    loader->identity[MH_IDENTITY_BINLOG] = g_strdup(loader->options->skip_binlog ? "skipped" : "written");
}

/* NULL if this load may resume that one. */
static const char *
find_difference(const MhLoader *loader, const MhJournal *journal)
{
    static const char *const differences[MH_IDENTITY_PARTS] = {
        "is of a different dump (of a repository, name that backup's folder)",
        "had different options: other filters, or another --rename",
        "had different options: --no-data, --no-schemas, --users, --rename, --translate or a definer",
        "had different options: another --if-exists or --drop-table",
        "had different options: --skip-binlog",
    };
    for (MhIdentityPart part = 0; part < MH_IDENTITY_PARTS; part++) {
        /* The journal knows what was decided, so there is no need to say --drop-table again. */
        gboolean is_unsaid = part == MH_IDENTITY_POLICY && loader->options->existing == MH_EXISTING_FAIL;
        if (!is_unsaid && g_strcmp0(mh_journal_identity(journal, part), loader->identity[part]) != 0)
            return differences[part];
    }
    return NULL;
}

static gboolean
overlaps(const MhLoader *loader, const MhJournal *journal)
{
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        g_autofree char *subject = mh_subject_of(object);
        const MhEntry *action = mh_journal_find(journal, MH_STEP_ACTION, subject, NULL);
        if (object->kind != MH_OBJECT_DATABASE && action != NULL && action->amount != MH_LOAD_KEEP)
            return TRUE;
    }
    return g_strcmp0(mh_journal_identity(journal, MH_IDENTITY_NAMES), loader->identity[MH_IDENTITY_NAMES]) == 0;
}

static gboolean
wants_to_resume(const MhLoader *loader)
{
    return loader->options->resume || loader->restore->result.has_begun;
}

static void
object_to_earlier(MhLoader *loader, const MhJournal *journal)
{
    const char *label = mh_journal_table(journal)->label;
    const char *difference = find_difference(loader, journal);
    if (g_strcmp0(mh_journal_identity(journal, MH_IDENTITY_DUMP), LIVE_DUMP_ID) == 0)
        mh_loader_obstruct(loader,
                           "a copy of these objects, or a load from a pipe, did not finish (%s records it). Start over "
                           "with --drop-table",
                           label);
    else if (loader->options->resume)
        mh_loader_obstruct(loader,
                           "cannot resume: the unfinished load that %s records %s. Repeat its command with --resume, "
                           "or leave --resume out to begin a new load",
                           label, difference);
    else if (difference == NULL)
        mh_loader_obstruct(loader,
                           "this load was begun before, and did not finish (%s records it). Add --resume to "
                           "finish it, or --drop-table to start over",
                           label);
    else
        mh_loader_obstruct(loader,
                           "an unfinished load of these objects, which %s records, %s. Finish it with its own command "
                           "and --resume, or start over with --drop-table",
                           label, difference);
}

/* Sets `*is_abandoned` if this load takes that one's place. */
static gboolean
judge_earlier(MhLoader *loader, const MhJournal *journal, gboolean *is_abandoned, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    const char *load = mh_journal_identity(journal, MH_IDENTITY_NAMES);
    gboolean is_ours = strcmp(load, loader->identity[MH_IDENTITY_NAMES]) == 0 && !loader->is_dry;
    guint64 owner = 0;
    if (!is_ours && !mh_load_lock_find_owner(conn, load, &owner, error))
        return FALSE;
    gboolean is_mistaken =
        loader->options->resume && !loader->resumes && !loader->restore->result.has_begun && owner == 0;
    if (!overlaps(loader, journal) && !is_mistaken)
        return TRUE;
    if (owner != 0)
        return mh_fail(error, MH_ERROR_BUSY,
                       "another load of these objects is running, as connection %" G_GUINT64_FORMAT, owner);
    MhExistingPolicy policy = loader->options->existing;
    *is_abandoned = !loader->options->resume && (policy == MH_EXISTING_DROP || policy == MH_EXISTING_TRUNCATE);
    if (!*is_abandoned)
        object_to_earlier(loader, journal);
    return !*is_abandoned || is_ours || loader->is_dry ||
           mh_load_lock_clear(conn, load, loader->run->cancellable, error);
}

gboolean
mh_find_earlier_loads(MhLoader *loader, GError **error)
{
    g_autoptr(GPtrArray) journals = mh_journal_read_all(mh_loader_conn(loader), error);
    if (journals == NULL)
        return FALSE;
    /* A later attempt looks for its own journal by name, since the one that it replaces may still be there. */
    const char *own = loader->restore->result.journal[0] != '\0' ? loader->restore->result.journal : NULL;
    for (guint i = 0; i < journals->len && wants_to_resume(loader) && loader->journal == NULL; i++)
        if (find_difference(loader, journals->pdata[i]) == NULL &&
            (own == NULL || strcmp(own, mh_journal_table(journals->pdata[i])->name) == 0))
            loader->journal = g_ptr_array_steal_index(journals, i);
    loader->resumes = loader->journal != NULL;
    /* Only the journal's removal proves that the rows are durable: a crash may have taken back the last commits. */
    loader->restore->result.is_complete &= !loader->resumes;
    loader->is_cleared = mh_journal_find(loader->journal, MH_STEP_CLEARED, NULL, NULL) != NULL;

    const char *home = ((const MhObject *)loader->catalog->objects->pdata[0])->name;
    for (guint i = journals->len; i > 0 && !loader->restore->result.is_complete; i--) {
        const MhJournal *journal = journals->pdata[i - 1];
        gboolean is_abandoned = FALSE;
        if (mh_journal_identity(journal, MH_IDENTITY_NAMES) == NULL)
            is_abandoned = mh_journal_is_for(journal, home, loader->identity[MH_IDENTITY_NAMES]);
        else if (loader->resumes)
            is_abandoned = overlaps(loader, journal);
        else if (!judge_earlier(loader, journal, &is_abandoned, error))
            return FALSE;
        if (is_abandoned)
            g_ptr_array_add(loader->abandoned, g_ptr_array_steal_index(journals, i - 1));
    }
    return TRUE;
}

static void
object_to_change(const MhTableLoad *self, const char *count, guint64 recorded)
{
    mh_loader_obstruct(
        self->loader,
        "%s was changed since the load stopped: it has %s rows, where the load had put %" G_GUINT64_FORMAT ". %s",
        self->table->label, count, recorded,
        self->target == NULL ? "Drop it, and --resume loads it again" : "Start over with --if-exists truncate");
}

static gboolean
check_row_count(const MhTableLoad *self, guint64 recorded, GError **error)
{
    /* Counting all that is finished would be much of the work again. */
    gboolean is_finished = recorded == self->table->rows;
    g_autoptr(GString) rows = g_string_new(NULL);
    mh_sql_append(rows, "SELECT 1 FROM %O%s%s", self->table, self->definition->versioned ? " FOR SYSTEM_TIME ALL" : "",
                  is_finished ? " LIMIT 1" : "");
    g_autofree char *count =
        mh_conn_query_text(mh_loader_conn(self->loader), error, "SELECT COUNT(*) FROM (%s) AS t", rows->str);
    if (count == NULL)
        return mh_fail_while(error, "cannot count the rows of %s", self->table->label);
    guint64 found = g_ascii_strtoull(count, NULL, 10);
    if (is_finished ? found == 0 && recorded > 0 : found != recorded)
        object_to_change(self, count, recorded);
    return TRUE;
}

/* For a table that an earlier attempt has created, and that stays. */
static gboolean
plan_steps_left(MhTableLoad *self, MhInspector *inspector, GError **error)
{
    const MhLoader *loader = self->loader;
    self->is_created = TRUE;
    self->is_imported = mh_journal_find(loader->journal, MH_STEP_ROWS, self->key, MH_IMPORTED_ROWS) != NULL;
    g_autoptr(MhObject) present = mh_object_new(MH_OBJECT_TABLE, self->table->database, mh_table_stored_as(self)->name);
    g_autoptr(MhTableDef) definition = mh_inspector_read(inspector, mh_loader_conn(loader), present, error)
                                           ? mh_table_def_parse(present->definition, error)
                                           : NULL;
    self->steps = definition != NULL ? mh_table_steps_left(self->definition, definition) : NULL;
    return definition != NULL;
}

/* For a table that is not there under its own name. An import that has passed its checks is kept. */
static gboolean
plan_for_missing(MhTableLoad *self, MhObject *staged, MhInspector *inspector, GError **error)
{
    const MhJournal *journal = self->loader->journal;
    self->was_importing = mh_journal_find(journal, MH_STEP_IMPORT, self->key, NULL) != NULL;
    gboolean is_checked =
        !self->was_importing && mh_journal_find(journal, MH_STEP_ROWS, self->key, MH_IMPORTED_ROWS) != NULL;
    if (is_checked && mh_loader_existing(self->loader, staged) != NULL) {
        self->staged = mh_object_ref(staged);
        return plan_steps_left(self, inspector, error);
    }
    self->starts_over = self->was_importing || mh_journal_find(journal, MH_STEP_ROWS, self->key, NULL) != NULL;
    return TRUE;
}

gboolean
mh_plan_resumption(MhTableLoad *self, MhInspector *inspector, GError **error)
{
    const MhLoader *loader = self->loader;
    const MhEntry *rows = mh_journal_find(loader->journal, MH_STEP_ROWS, self->key, NULL);
    if (self->appends && !mh_table_is_transactional(self))
        mh_loader_obstruct(self->loader, "%s is not transactional, so it is not known which rows were added to it",
                           self->table->label);
    if (self->appends)
        return TRUE;
    g_autoptr(MhObject) staged = mh_staging_table_new(self->table);
    if (mh_loader_existing(loader, self->table) == NULL)
        return plan_for_missing(self, staged, inspector, error);
    if (self->target == NULL && mh_loader_existing(loader, staged) != NULL) {
        mh_loader_obstruct(self->loader, "%s was created since the load stopped. Drop it, and --resume loads it",
                           self->table->label);
        return TRUE;
    }

    /* After a crash, even one that was finished may have lost rows. */
    self->starts_over = !mh_table_is_transactional(self) && self->table->rows > 0;
    if (self->starts_over)
        return TRUE;
    self->doubt = rows != NULL ? g_strdup(rows->note) : NULL;
    if (self->table->has_rows && !check_row_count(self, rows != NULL ? rows->amount : 0, error))
        return FALSE;
    if (self->target != NULL)
        return TRUE;

    /* While it has no rows, it can still be created for the direct way. */
    self->starts_over = loader->options->direct && rows == NULL && self->table->rows > 0;
    return self->starts_over || plan_steps_left(self, inspector, error);
}

static void
queue_decisions(const MhLoader *loader)
{
    MhJournal *journal = loader->journal;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        g_autofree char *subject = mh_subject_of(object);
        mh_journal_queue(journal, &(MhEntry){ MH_STEP_ACTION, subject, .amount = mh_loader_action(loader, object) });
    }
    for (guint i = 0; loader->catalog->accounts != NULL && i < loader->catalog->accounts->len; i++) {
        const MhAccount *account = loader->catalog->accounts->pdata[i];
        g_autofree char *label = mh_account_label(account->user, account->host);
        mh_journal_queue(journal, &(MhEntry){ MH_STEP_ACTION, label, .amount = mh_loader_action(loader, account) });
    }
    for (guint i = 0; i < loader->tables->len; i++) {
        const MhTableLoad *table = loader->tables->pdata[i];
        if (table->counter > 0)
            mh_journal_queue(journal, &(MhEntry){ MH_STEP_COUNTER, table->key, .amount = table->counter });
    }
    for (guint i = 0; i < loader->aside->len; i++)
        mh_journal_queue_trigger(journal, loader->aside->pdata[i], i);
}

static gboolean
create_journal(MhLoader *loader, GError **error)
{
    /* Accounts that are loaded alone have no database to keep one in. */
    if (loader->catalog->objects->len == 0)
        return TRUE;
    const MhObject *home = loader->catalog->objects->pdata[0];
    MhConn *conn = mh_loader_conn(loader);
    if (mh_loader_existing(loader, home) == NULL && !mh_run_ddl(loader->run, conn, home->definition, error))
        return mh_fail_while(error, "cannot create %s", home->label);
    if (loader->journal == NULL)
        return TRUE;
    g_strlcpy(loader->restore->result.journal, mh_journal_table(loader->journal)->name,
              sizeof loader->restore->result.journal);
    queue_decisions(loader);
    return mh_journal_create(loader->journal, conn, loader->identity, mh_transaction_limit(loader, TRUE), error) ||
           mh_fail_while(error, "cannot record the progress in %s", mh_journal_table(loader->journal)->label);
}

gboolean
mh_begin_journal(MhLoader *loader, GError **error)
{
    MhLoadState *restore = loader->restore;
    if (loader->resumes && !restore->result.has_begun)
        mh_log(loader->run->log, MH_LOG_INFO, "resuming the load that %s records",
               mh_journal_table(loader->journal)->label);
    else if (loader->options->resume && !restore->result.has_begun)
        mh_log(loader->run->log, MH_LOG_INFO,
               "there is no unfinished load to resume, so this one starts from the beginning");
    restore->result.has_begun = TRUE;
    restore->result.is_resumable = loader->journal != NULL && !restore->input.is_live;
    if ((!loader->resumes && !create_journal(loader, error)) || !mh_restore_collations(loader, error))
        return FALSE;
    for (guint i = 0; i < loader->abandoned->len; i++) {
        const MhJournal *journal = loader->abandoned->pdata[i];
        const char *names = mh_journal_identity(journal, MH_IDENTITY_NAMES);
        if (names != NULL && strcmp(names, loader->identity[MH_IDENTITY_NAMES]) != 0)
            mh_log(loader->run->log, MH_LOG_WARNING,
                   "the unfinished load that %s records is given up; its other objects may be incomplete",
                   mh_journal_table(journal)->label);
        else if (names != NULL && !loader->resumes)
            mh_log(loader->run->log, MH_LOG_INFO, "starting over; with --resume, an unfinished load goes on instead");
        if (!mh_journal_remove(journal, mh_loader_conn(loader), error))
            return FALSE;
    }
    return TRUE;
}
