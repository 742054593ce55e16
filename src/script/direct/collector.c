#include "collector.h"

#include "myhaul/base/bytes.h"
#include "myhaul/io/stash.h"
#include "myhaul/model/flaws.h"
#include "myhaul/server/schema/definitions.h"
#include "myhaul/server/schema/listing.h"
#include "pile.h"
#include "script/read/classify.h"

#define BYTES_PER_THREAD ((gsize)8 * 1024 * 1024)
/* Enough for many tables to be built side by side. One table may take any amount. */
#define MOST_PILED_BYTES ((guint64)8 * 1024 * 1024 * 1024)
#define MOST_PILED_TABLES 1000

typedef struct {
    MhScriptStatement *statement;
    GString *text;
    MhScriptSession session;
} Held;

typedef struct {
    MhObject *table; /* with its definition and columns, once it is judged */
    gboolean is_fresh;
    char *disturbance;     /* why a fresh table could not be imported if it got rows, or NULL */
    guint written_indexes; /* in its CREATE TABLE, if that has foreign keys; otherwise G_MAXUINT */
    MhImportMethod method;
    gboolean is_unknown;  /* a dry run cannot judge it */
    guint64 later_line;   /* of the first INSERT that came too late to be imported, or 0 */
    MhPile *pile;         /* while it is open or piled */
    GPtrArray *held_back; /* Held */
} Table;

struct MhCollector {
    MhImporter *importer;
    MhConn *lookup;
    MhCollectorOutlet outlet;
    gboolean is_dry;
    MhInspector *inspector;
    MhAlphabets *alphabets;
    MhPileContext context;
    char *obstacle;           /* to all tables from here on, or NULL */
    gboolean may_miss_tables; /* a statement may have made one that is not listed here */

    GPtrArray *tables;  /* Table, in the script's order */
    GHashTable *by_key; /* from mh_inspect_key() */
    Table *open;        /* or NULL */
    GPtrArray *piled;   /* Table: the open one too */
    guint64 piled_bytes;
};

static void
held_free(gpointer data)
{
    Held *self = data;
    mh_script_statement_free(self->statement);
    g_string_free(self->text, TRUE);
    g_free(self);
}

static void
table_free(gpointer data)
{
    Table *self = data;
    g_ptr_array_unref(self->held_back);
    g_clear_pointer(&self->pile, mh_pile_free);
    g_free(self->method.reason);
    g_free(self->disturbance);
    mh_object_unref(self->table);
    g_free(self);
}

MhCollector *
mh_collector_new(MhImporter *importer, MhConn *lookup, const MhCollectorOutlet *outlet, const MhRun *run,
                 GError **error)
{
    g_autoptr(MhStorage) stash = outlet != NULL ? mh_stash_new(mh_importer_directory(importer), NULL, error) : NULL;
    if (outlet != NULL && stash == NULL)
        return NULL;
    MhJobs *jobs = mh_jobs_new(run->threads, run->cancellable, run->trace, error);
    if (jobs == NULL)
        return NULL;
    const MhBudgetLimits limits = { .bytes = run->threads * BYTES_PER_THREAD };
    MhCollector *self = g_new(MhCollector, 1);
    *self = (MhCollector){
        .importer = importer,
        .lookup = lookup,
        .outlet = outlet != NULL ? *outlet : (MhCollectorOutlet){ 0 },
        .is_dry = outlet == NULL,
        .inspector = mh_inspector_new(mh_conn_server(lookup)),
        .alphabets = mh_alphabets_new(lookup),
        .context = { .run = run,
                     .jobs = jobs,
                     .budget = mh_budget_new(limits, run->cancellable),
                     .stash = g_steal_pointer(&stash) },
        .tables = g_ptr_array_new_with_free_func(table_free),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .piled = g_ptr_array_new(),
    };
    return self;
}

void
mh_collector_free(MhCollector *self)
{
    mh_jobs_free(self->context.jobs);
    g_ptr_array_unref(self->piled);
    g_hash_table_unref(self->by_key);
    g_ptr_array_unref(self->tables);
    g_clear_pointer(&self->context.stash, mh_storage_free);
    mh_budget_free(self->context.budget);
    mh_alphabets_free(self->alphabets);
    mh_inspector_free(self->inspector);
    g_free(self->obstacle);
    g_free(self);
}

void
mh_collector_stop(MhCollector *self, const char *reason)
{
    if (self != NULL && self->obstacle == NULL)
        self->obstacle = g_strdup(reason);
}

void
mh_collector_stop_for_session(MhCollector *self, const char *cause)
{
    g_autofree char *reason = g_strconcat("its rows need the script's own session, because of ", cause, NULL);
    mh_collector_stop(self, reason);
}

static char *
key_of(const MhCollector *self, const char *database, const char *name)
{
    return mh_inspect_key(mh_conn_server(self->lookup), MH_OBJECT_TABLE, database, name);
}

static Table *
find(const MhCollector *self, const char *database, const char *name)
{
    g_autofree char *key = key_of(self, database, name);
    return g_hash_table_lookup(self->by_key, key);
}

/* Takes over `reason`. */
static void
rule_out(Table *table, char *reason)
{
    g_free(table->method.reason);
    table->method = (MhImportMethod){ .reason = reason };
    table->is_fresh = FALSE;
}

static Table *
add_table(MhCollector *self, const MhObject *names)
{
    Table *table = g_new(Table, 1);
    *table = (Table){ .table = mh_object_new(MH_OBJECT_TABLE, names->database, names->name),
                      .method.reason = g_strdup("the script does not create it"),
                      .held_back = g_ptr_array_new_with_free_func(held_free) };
    g_free(table->table->label);
    table->table->label = g_strdup(names->label);
    g_ptr_array_add(self->tables, table);
    g_hash_table_insert(self->by_key, key_of(self, names->database, names->name), table);
    return table;
}

/* A piled table stays, and is imported before the statement runs. */
static void
forget(MhCollector *self, const MhObject *object)
{
    g_autofree char *key = key_of(self, object->database, object->name);
    Table *table = g_hash_table_lookup(self->by_key, key);
    if (table == NULL || table->pile != NULL)
        return;
    g_hash_table_remove(self->by_key, key);
    g_ptr_array_remove(self->tables, table);
}

static guint
count_written_indexes(MhLexer lexer)
{
    guint count = 0;
    while (!mh_lexer_at_end(&lexer)) {
        if (mh_lexer_accept(&lexer, "UNIQUE KEY | UNIQUE INDEX | UNIQUE | KEY | INDEX"))
            count++;
        else if (!mh_lexer_accept(&lexer, "FOREIGN KEY | BY KEY | LINEAR KEY"))
            mh_lexer_advance(&lexer);
    }
    return count;
}

static void
note_creation(MhCollector *self, const MhScriptStatement *statement, MhOverwriteCheck *overwrites)
{
    const MhObject *object = mh_script_subject(statement);
    gboolean is_kept = overwrites != NULL && mh_overwrite_check_has_kept(overwrites, object);
    if (is_kept || (statement->if_not_exists && find(self, object->database, object->name) != NULL))
        return;
    forget(self, object);
    Table *table = add_table(self, object);
    /* It may then have triggers, which an import would lose. */
    gboolean may_be_older = statement->if_not_exists && self->may_miss_tables;
    rule_out(table, g_strdup(!statement->is_self_contained ? "it is not created by a plain CREATE TABLE"
                             : may_be_older                ? "it may be older than its CREATE TABLE IF NOT EXISTS"
                                                           : "it gets no rows"));
    table->is_fresh = statement->is_self_contained && !may_be_older;
    table->written_indexes =
        statement->parents->len > 0 ? count_written_indexes(mh_script_lexer(statement)) : G_MAXUINT;
    if (self->is_dry)
        table->table->definition = g_string_new_len(statement->text, (gssize)statement->length);
}

static void
disturb(Table *table, const char *what, guint64 line)
{
    if (table != NULL && table->is_fresh && table->disturbance == NULL)
        table->disturbance = g_strdup_printf("line %" G_GUINT64_FORMAT " %s before its rows come", line, what);
}

void
mh_collector_note(MhCollector *self, const MhScriptStatement *statement, MhOverwriteCheck *overwrites)
{
    if (self == NULL)
        return;
    const MhObject *object = mh_script_subject(statement);
    MhVerb verb = statement->verb;
    self->may_miss_tables |=
        verb == MH_VERB_OTHER || (verb == MH_VERB_ALTER && mh_lexer_has_any(mh_script_lexer(statement), "RENAME"));
    if (verb == MH_VERB_OTHER)
        MH_FOREACH (Table, table, self->tables)
            disturb(table, "may change it", statement->line);
    if (object == NULL)
        return;
    gboolean is_about_table = object->kind == MH_OBJECT_TABLE;
    if (verb == MH_VERB_CREATE && is_about_table) {
        note_creation(self, statement, overwrites);
    } else if (verb == MH_VERB_DROP && is_about_table) {
        MH_FOREACH (const MhObject, dropped, statement->objects)
            forget(self, dropped);
    } else if (verb == MH_VERB_CREATE && object->table != NULL) {
        disturb(find(self, object->database, object->table), "gives it a trigger", statement->line);
    } else if (verb == MH_VERB_ALTER && is_about_table) {
        disturb(find(self, object->database, object->name), "alters it", statement->line);
    } else if (verb == MH_VERB_DROP && object->kind == MH_OBJECT_DATABASE) {
        MH_FOREACH (Table, table, self->tables)
            if (strcmp(table->table->database, object->name) == 0)
                disturb(table, "may change it", statement->line);
    }
}

typedef struct {
    const MhCollectorOutlet *outlet;
    const MhScriptSession *session;
} Replay;

static gboolean
replay_insert(gpointer data, const MhScriptStatement *insert, gboolean is_settled, GError **error)
{
    const Replay *replay = data;
    const MhCollectorOutlet *outlet = replay->outlet;
    if (!is_settled)
        return outlet->run_insert(outlet->data, insert, error);
    /* Its values are plain, but the pool has to look at the table before it takes any. */
    gboolean can_take = FALSE;
    if (!mh_worker_pool_can_take(outlet->pool, insert, replay->session, &can_take, error))
        return FALSE;
    return mh_worker_pool_insert(outlet->pool, insert, replay->session, error);
}

static gboolean
give_back(MhCollector *self, Table *table, GError **error)
{
    g_autoptr(MhPile) pile = g_steal_pointer(&table->pile);
    if (self->is_dry)
        return TRUE;
    Replay replay = { .outlet = &self->outlet, .session = mh_pile_session(pile) };
    return mh_pile_replay(pile, replay_insert, &replay, error);
}

gboolean
mh_collector_prepare(MhCollector *self, const MhScriptStatement *statement, GError **error)
{
    Table *table = self != NULL ? self->open : NULL;
    if (table == NULL ||
        (statement != NULL && mh_pile_is_like(table->pile, statement) && !mh_pile_is_spoilt(table->pile)))
        return TRUE;
    const char *reason = NULL;
    if (!mh_pile_settle(table->pile, &reason, error))
        return FALSE;
    self->open = NULL;
    if (reason == NULL)
        return TRUE;
    rule_out(table, g_strdup(reason));
    g_ptr_array_remove(self->piled, table);
    return give_back(self, table, error);
}

/* Only a server's own text is parsed for certain, and that is what dump programs write. */
static gboolean
describe_from_script(MhObject *table)
{
    g_autoptr(MhTableDef) definition =
        strstr(table->definition->str, "\n) ENGINE=") != NULL ? mh_table_def_parse(table->definition, NULL) : NULL;
    return definition != NULL && mh_table_describe(table, definition, NULL, NULL);
}

/* The server drops an index that it has added for a foreign key once another can serve, but prints it like any other.
 */
static gboolean
has_implicit_index(const Table *table)
{
    g_autoptr(MhTableDef) definition = mh_table_def_parse(table->table->definition, NULL);
    guint count = 0;
    for (guint i = 0; definition != NULL && i < definition->elements->len; i++) {
        MhElementKind kind = ((const MhElement *)definition->elements->pdata[i])->kind;
        count += kind >= MH_ELEMENT_PRIMARY && kind <= MH_ELEMENT_FULLTEXT;
    }
    return count > table->written_indexes;
}

/* An import makes the table anew, from this definition. */
static gboolean
inspect(MhCollector *self, Table *table, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (self->is_dry) {
        table->is_unknown = !describe_from_script(table->table);
        table->is_fresh = !table->is_unknown;
    } else if (!mh_inspector_read(self->inspector, self->lookup, table->table, &failure)) {
        if (failure->domain != MH_UNDUMPABLE_ERROR && !mh_error_is_refusal(failure))
            return mh_propagate(&failure, error);
        rule_out(table, g_strdup_printf("its definition cannot be read (%s)", failure->message));
    } else if (mh_object_flaw(table->table) != NULL) {
        rule_out(table, g_strdup("it cannot be created again from the definition that the server prints"));
    } else if (has_implicit_index(table)) {
        rule_out(table, g_strdup("the script leaves the index of a foreign key to the server"));
    }
    return TRUE;
}

/* Gives a fresh table a pile, or a reason why it has none. */
static gboolean
judge(MhCollector *self, Table *table, const MhScriptStatement *insert, const MhScriptSession *session, GError **error)
{
    if (self->obstacle != NULL || table->disturbance != NULL)
        rule_out(table, g_strdup(self->obstacle != NULL ? self->obstacle : table->disturbance));
    else if (!insert->is_self_contained)
        rule_out(table,
                 g_strdup_printf("the INSERT in line %" G_GUINT64_FORMAT " has no list of values", insert->line));
    else if (!inspect(self, table, error))
        return FALSE;
    if (!table->is_fresh)
        return TRUE;
    table->is_fresh = FALSE;
    if (!mh_importer_choose(self->importer, table->table, &table->method, error))
        return FALSE;
    if (!table->method.is_direct)
        return TRUE;
    /* A duplicate that the builder finds sends the table through SQL, and one that the server finds is an error. */
    if (insert->insert.duplicates != MH_DUPLICATES_FAIL && table->method.reason != NULL) {
        rule_out(table, g_strdup_printf("its rows may hold duplicates, and %s", table->method.reason));
        return TRUE;
    }
    if (!mh_alphabets_learn(self->alphabets, table->table, error))
        return FALSE;
    g_autoptr(GError) obstacle = NULL;
    MhRowForm *form =
        mh_row_form_new(mh_conn_server(self->lookup), self->alphabets, table->table, insert, session, &obstacle);
    if (form == NULL) {
        rule_out(table, g_strdup(obstacle->message));
        return TRUE;
    }
    table->pile = mh_pile_new(&self->context, table->table, form, insert, session);
    g_ptr_array_add(self->piled, table);
    return TRUE;
}

static gboolean
can_go_on(const Table *table, const MhScriptStatement *insert, const MhScriptSession *session)
{
    if (table->pile == NULL || table->held_back->len > 0 || !mh_pile_is_like(table->pile, insert))
        return FALSE;
    const MhScriptSession *first = mh_pile_session(table->pile);
    return first->settings == session->settings && first->database == session->database;
}

gboolean
mh_collector_offer(MhCollector *self, const MhScriptStatement *insert, const MhScriptSession *session,
                   gboolean *is_taken, GError **error)
{
    *is_taken = FALSE;
    if (self == NULL)
        return TRUE;
    const MhObject *object = mh_script_subject(insert);
    Table *table = self->open != NULL ? self->open : find(self, object->database, object->name);
    if (table == NULL)
        table = add_table(self, object);
    if (table->is_fresh && !judge(self, table, insert, session, error))
        return FALSE;
    *is_taken = can_go_on(table, insert, session);
    if (!*is_taken) {
        table->later_line = table->later_line != 0 ? table->later_line : insert->line;
        return TRUE;
    }
    self->open = table;
    self->piled_bytes += insert->length;
    if (!self->is_dry)
        mh_progress_advance(self->context.run->progress, (gint64)insert->length, 0, 0);
    return mh_pile_add(table->pile, insert, error);
}

gboolean
mh_collector_is_piled(const MhCollector *self, const MhObject *table)
{
    if (self == NULL || self->piled->len == 0)
        return FALSE;
    const Table *found = table != NULL ? find(self, table->database, table->name) : self->piled->pdata[0];
    return found != NULL && found->pile != NULL;
}

void
mh_collector_hold_back(MhCollector *self, const MhObject *table, const MhScriptStatement *statement,
                       const MhScriptSession *session)
{
    Held *held = g_new(Held, 1);
    *held = (Held){ .text = g_string_new_len(statement->text, (gssize)statement->length), .session = *session };
    const MhSpan text = { held->text->str, held->text->str + held->text->len };
    held->statement = mh_script_statement_new(text, statement, table->database, NULL);
    g_ptr_array_add(find(self, table->database, table->name)->held_back, held);
}

static gboolean
owes_alter(const MhCollector *self, const MhObject *table)
{
    const Table *found = find(self, table->database, table->name);
    for (guint i = 0; found != NULL && i < found->held_back->len; i++)
        if (((const Held *)found->held_back->pdata[i])->statement->verb == MH_VERB_ALTER)
            return TRUE;
    return FALSE;
}

gboolean
mh_collector_must_precede(const MhCollector *self, const MhScriptStatement *creation)
{
    if (self == NULL)
        return FALSE;
    MH_FOREACH (const MhObject, parent, creation->parents)
        if (owes_alter(self, parent))
            return TRUE;
    return self->piled_bytes >= MOST_PILED_BYTES || self->piled->len >= MOST_PILED_TABLES;
}

static gboolean
import_tables(MhCollector *self, const GPtrArray *tables, GError **error)
{
    g_autofree MhImportOrder *orders = g_new(MhImportOrder, tables->len);
    g_autoptr(GPtrArray) chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < tables->len; i++) {
        Table *table = tables->pdata[i];
        orders[i] = (MhImportOrder){ table->table, mh_pile_make_chunks(table->pile), &table->method };
        g_ptr_array_add(chunks, orders[i].chunks);
    }
    return mh_importer_run(self->importer, self->outlet.lock, orders, tables->len, self->context.run, error);
}

static gboolean
release_held(const MhCollector *self, Table *table, GError **error)
{
    MH_FOREACH (const Held, held, table->held_back)
        if (!mh_worker_pool_enqueue(self->outlet.pool, table->table, held->statement, &held->session, error))
            return FALSE;
    g_ptr_array_set_size(table->held_back, 0);
    return TRUE;
}

gboolean
mh_collector_import(MhCollector *self, GError **error)
{
    g_autoptr(GPtrArray) tables = g_steal_pointer(&self->piled);
    self->piled = g_ptr_array_new();
    self->piled_bytes = 0;
    if (!import_tables(self, tables, error))
        return FALSE;
    MH_FOREACH (Table, table, tables)
        if (table->method.is_direct)
            g_clear_pointer(&table->pile, mh_pile_free);
    MH_FOREACH (Table, table, tables)
        if (table->pile != NULL && !give_back(self, table, error))
            return FALSE;
    /* An ALTER must find the foreign keys that the pool has deferred. */
    if (!mh_worker_pool_drain(self->outlet.pool, error))
        return FALSE;
    MH_FOREACH (Table, table, tables)
        if (!release_held(self, table, error))
            return FALSE;
    return mh_worker_pool_drain(self->outlet.pool, error);
}

static char *
describe(const Table *table)
{
    const char *label = table->table->label;
    if (table->is_unknown)
        return g_strdup_printf("%s: decided in the load, since it is not defined as a server prints it", label);
    g_autofree char *method = mh_import_method_describe(&table->method, label);
    if (!table->method.is_direct || table->later_line == 0)
        return g_steal_pointer(&method);
    return g_strdup_printf("%s; its rows from line %" G_GUINT64_FORMAT " on go through SQL", method, table->later_line);
}

void
mh_collector_report(MhCollector *self, const char *obstacle, MhScriptMethods *report)
{
    if (self == NULL)
        return;
    MH_FOREACH (Table, table, self->tables) {
        if (obstacle != NULL && table->method.is_direct)
            rule_out(table, g_strdup(obstacle));
        g_ptr_array_add(report->sentences, describe(table));
        report->direct_tables += (guint)table->method.is_direct;
    }
}
