#include "statement_filter.h"
#include "unset_variables.h"

#include "myhaul/adapt/head_edits.h"
#include "myhaul/base/bytes.h"
#include "myhaul/model/renames.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/edits.h"
#include "myhaul/sql/quote.h"

#define MOST_WARNINGS 10

struct MhStatementFilter {
    const MhScriptOptions *options;
    MhLog *log;
    MhScript *script;
    MhRenames *renames;
    char *definer;
    char *database;        /* in the script; NULL until one is known */
    GHashTable *placed;    /* the name of each database that has been met, to its name on the target */
    GHashTable *creations; /* a name on the target, to a GString */
    GHashTable *verdicts;  /* mh_object_key() to whether it is wanted */
    GPtrArray *met;        /* MhObject: all that the filters may have taken */
    MhCatalog *catalog;
    GHashTable *listed; /* its objects, by mh_object_key() */
    GString *rewritten;
    guint left_out;
    gboolean is_whole;    /* an earlier pass has found that the filters take all objects */
    gboolean has_refused; /* an object */
    MhUnset *unset;
};

MhStatementFilter *
mh_statement_filter_new(MhSource *text, const char *sql_mode, const MhScriptOptions *options, MhLog *log,
                        GError **error)
{
    g_autoptr(MhStatementFilter) self = g_new(MhStatementFilter, 1);
    *self = (MhStatementFilter){ options,
                                 log,
                                 mh_script_new(text, sql_mode, options->charset),
                                 mh_renames_new(options->adapt->renames, FALSE, error),
                                 .placed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                 .creations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mh_string_free),
                                 .verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                 .met = mh_object_list_new(),
                                 .catalog = mh_catalog_new(),
                                 .unset = mh_unset_new(),
                                 .listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    if (self->renames == NULL)
        return NULL;
    if (!mh_definer_clause(options->adapt->skip_definer, options->adapt->definer, &self->definer, error))
        return NULL;
    return g_steal_pointer(&self);
}

void
mh_statement_filter_free(MhStatementFilter *self)
{
    mh_script_free(self->script);
    g_clear_pointer(&self->renames, mh_renames_free);
    g_free(self->definer);
    mh_unset_free(self->unset);
    g_free(self->database);
    g_hash_table_unref(self->placed);
    g_hash_table_unref(self->creations);
    g_hash_table_unref(self->verdicts);
    g_ptr_array_unref(self->met);
    g_hash_table_unref(self->listed);
    mh_catalog_unref(self->catalog);
    g_clear_pointer(&self->rewritten, mh_string_free);
    g_free(self);
}

MhScript *
mh_statement_filter_script(const MhStatementFilter *self)
{
    return self->script;
}

gboolean
mh_statement_filter_has_taken_all(const MhStatementFilter *self)
{
    return !self->has_refused;
}

void
mh_statement_filter_assume_whole(MhStatementFilter *self)
{
    self->is_whole = TRUE;
}

MhCatalog *
mh_statement_filter_catalog(const MhStatementFilter *self)
{
    return self->catalog;
}

static const char *
place(MhStatementFilter *self, const char *database)
{
    if (!g_hash_table_contains(self->placed, database)) {
        const char *name = self->options->adapt->into != NULL ? self->options->adapt->into : database;
        mh_renames_apply(self->renames, &name, NULL);
        g_hash_table_insert(self->placed, g_strdup(database), g_strdup(name));
    }
    return g_hash_table_lookup(self->placed, database);
}

static gboolean
is_spared(const MhStatementFilter *self, const MhObject *object)
{
    /* The script knows best which of its tables to leave alone. */
    const MhObject database = { MH_OBJECT_DATABASE, object->database, .name = object->database };
    return mh_script_database(self->script) != NULL || object->kind == MH_OBJECT_DATABASE
               ? mh_selection_spares(self->options->selection, &database)
               : FALSE;
}

/* Asks the filters once for each object, and remembers it for their checks. */
static gboolean
is_wanted(MhStatementFilter *self, MhObject *object)
{
    g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
    gpointer verdict = NULL;
    if (g_hash_table_lookup_extended(self->verdicts, key, NULL, &verdict))
        return verdict != NULL;
    gboolean is_system = is_spared(self, object);
    gboolean is_taken = !is_system && mh_selection_takes(self->options->selection, object);
    g_hash_table_insert(self->verdicts, g_steal_pointer(&key), GINT_TO_POINTER(is_taken));
    if (is_system && object->kind == MH_OBJECT_DATABASE && self->log != NULL)
        mh_selection_tell_spared(self->options->selection, object->name, self->log);
    if (!is_system)
        g_ptr_array_add(self->met, mh_object_ref(object));
    return is_taken;
}

static gboolean
is_database_wanted(MhStatementFilter *self, const char *name)
{
    g_autoptr(MhObject) database = mh_object_new(MH_OBJECT_DATABASE, name, name);
    return is_wanted(self, database);
}

/* A script of one database has no USE. Like the stock client's, the user's name for it comes first. */
static void
choose_database(MhStatementFilter *self, gboolean is_needed)
{
    const char *used = mh_script_database(self->script);
    const char *stated = mh_script_stated_database(self->script);
    const char *named = mh_selection_only_database(self->options->selection, stated == NULL);
    const char *name = used != NULL                         ? used
                       : !is_needed                         ? self->database
                       : named != NULL                      ? named
                       : stated != NULL                     ? stated
                       : self->options->adapt->into != NULL ? self->options->adapt->into
                                                            : self->options->any_database;
    if (g_strcmp0(name, self->database) == 0)
        return;
    g_free(self->database);
    self->database = g_strdup(name);
    if (used != NULL || name == NULL)
        return;
    is_database_wanted(self, name);
    if (stated != NULL && !g_hash_table_contains(self->placed, stated))
        g_hash_table_insert(self->placed, g_strdup(stated), g_strdup(place(self, name)));
    GString *creation = g_string_new(NULL);
    mh_sql_append(creation, "CREATE DATABASE %N", place(self, name));
    g_hash_table_insert(self->creations, g_strdup(place(self, name)), creation);
    if (self->log != NULL)
        mh_log(self->log, MH_LOG_INFO, "the script chooses no database, so it goes into %s", place(self, name));
}

const char *
mh_statement_filter_database(const MhStatementFilter *self)
{
    return self->database != NULL && mh_selection_wants_database(self->options->selection, self->database)
               ? g_hash_table_lookup(self->placed, self->database)
               : NULL;
}

GString *
mh_statement_filter_take_creation(MhStatementFilter *self, const char *database)
{
    g_autofree char *key = NULL;
    gpointer creation = NULL;
    g_hash_table_steal_extended(self->creations, database, (gpointer *)&key, &creation);
    return creation;
}

static void
move(GPtrArray *objects, guint index, const char *database)
{
    g_autoptr(MhObject) old = objects->pdata[index];
    MhObject *moved = mh_object_new(old->kind, database, old->kind == MH_OBJECT_DATABASE ? database : old->name);
    moved->table = g_strdup(old->table);
    objects->pdata[index] = moved;
}

static gboolean
give_homes(MhStatementFilter *self, MhScriptStatement *statement, GError **error)
{
    GPtrArray *lists[] = { statement->objects, statement->parents };
    choose_database(self, statement->verb == MH_VERB_OTHER);
    for (gsize list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            if (*((const MhObject *)lists[list]->pdata[i])->database != '\0')
                continue;
            choose_database(self, TRUE);
            if (self->database == NULL)
                return mh_fail(error, MH_ERROR_USAGE,
                               "the script does not say which database it is for. Name one with -B");
            move(lists[list], i, self->database);
        }
    }
    if (self->database != NULL)
        place(self, self->database);
    return TRUE;
}

static gboolean
wants_object(MhStatementFilter *self, const MhScriptStatement *statement, MhObject *object)
{
    const MhSelection *selection = self->options->selection;
    gboolean is_about_rows =
        statement->verb == MH_VERB_INSERT || statement->verb == MH_VERB_EMPTY || statement->verb == MH_VERB_KEYS;
    gboolean is_whole =
        is_database_wanted(self, object->database) && mh_selection_takes_whole(selection, object->database);
    /* Its table is not named. */
    if (object->kind == MH_OBJECT_TRIGGER && object->table == NULL)
        return is_whole && mh_selection_wants_kind(selection, MH_OBJECT_TRIGGER);
    if (object->kind == MH_OBJECT_DATABASE && statement->verb != MH_VERB_CREATE)
        return is_whole ||
               (statement->verb == MH_VERB_ALTER && !is_spared(self, object) && mh_selection_wants_schemas(selection) &&
                g_hash_table_contains(self->placed, object->name) &&
                !g_hash_table_contains(self->creations, place(self, object->name)) &&
                mh_selection_wants_database(selection, self->database != NULL ? self->database : object->name));
    return is_wanted(self, object) &&
           (is_about_rows ? mh_selection_wants_data(selection) : mh_selection_wants_schemas(selection));
}

/* There is no telling which objects it is about. */
static gboolean
wants_other(MhStatementFilter *self, const MhScriptStatement *statement)
{
    const MhSelection *selection = self->options->selection;
    const char *database = statement->verb == MH_VERB_OTHER ? self->database : NULL;
    if (database != NULL
            ? is_database_wanted(self, database) && mh_selection_takes_whole(selection, database)
            : (self->is_whole || mh_selection_takes_whole(selection, NULL)) && self->options->adapt->renames == NULL)
        return TRUE;
    const MhObject current = { MH_OBJECT_DATABASE, (char *)database, .name = (char *)database };
    gboolean is_elsewhere =
        database != NULL && (!mh_selection_wants_database(selection, database) || is_spared(self, &current));
    g_autofree char *start = g_strdelimit(g_strndup(statement->text, MIN(statement->length, 40)), "\r\n", ' ');
    if (self->log != NULL && !is_elsewhere && self->left_out++ < MOST_WARNINGS)
        mh_log(self->log, MH_LOG_WARNING,
               "line %" G_GUINT64_FORMAT " is left out, since only a part of the script is loaded: %.*s",
               statement->line, (int)strcspn(start, "'\""), start);
    return FALSE;
}

static void
replace_text(MhStatementFilter *self, MhScriptStatement *statement, GString *text)
{
    g_clear_pointer(&self->rewritten, mh_string_free);
    self->rewritten = text;
    statement->text = text->str;
    statement->length = text->len;
}

/* In the script's character set. */
static char *
spell(const MhScriptStatement *statement, const char *utf8)
{
    GString *text = g_string_new(NULL);
    if (!mh_charset_encode(statement->charset != NULL ? statement->charset : "utf8mb4", utf8, text))
        g_string_assign(text, utf8);
    return g_string_free(text, FALSE);
}

static gboolean
wants(MhStatementFilter *self, MhScriptStatement *statement)
{
    if (statement->verb == MH_VERB_OTHER || statement->verb == MH_VERB_SERVER)
        return wants_other(self, statement);
    GPtrArray *objects = statement->objects;
    guint named = objects->len;
    for (guint i = named; i > 0; i--)
        if (!wants_object(self, statement, objects->pdata[i - 1]) && named > 1)
            g_ptr_array_remove_index(objects, i - 1);
    if (named <= 1)
        return named == 0 || wants_object(self, statement, objects->pdata[0]);
    if (objects->len == named || objects->len == 0)
        return objects->len > 0;
    g_autoptr(GString) drop = g_string_new(NULL);
    mh_sql_append(drop, "DROP %s IF EXISTS ", mh_object_kind_names[((const MhObject *)objects->pdata[0])->kind]);
    for (guint i = 0; i < objects->len; i++) {
        const MhObject *object = objects->pdata[i];
        mh_sql_append(drop, "%s%N.%N", i > 0 ? ", " : "", place(self, object->database), object->name);
    }
    g_autofree char *spelled = spell(statement, drop->str);
    replace_text(self, statement, g_string_new(spelled));
    statement->head = (MhHead){ 0 };
    return TRUE;
}

/* The first table that is loaded and whose name the statement holds, or NULL. */
static const MhObject *
find_mentioned_table(const MhStatementFilter *self, const MhScriptStatement *statement)
{
    const MhObject context = { .charset = (char *)statement->charset };
    g_autofree char *qualifier = NULL;
    for (MhLexer lexer = mh_script_lexer(statement); !mh_lexer_at_end(&lexer);) {
        MhToken token = lexer.token;
        mh_lexer_advance(&lexer);
        gboolean is_name = token.kind == MH_TOKEN_WORD || token.kind == MH_TOKEN_NAME;
        g_autofree char *name = is_name ? mh_token_name(&token, &context) : NULL;
        const char *database = qualifier != NULL ? qualifier : self->database;
        const char *home = database != NULL ? g_hash_table_lookup(self->placed, database) : NULL;
        g_autofree char *key = name != NULL && home != NULL ? mh_object_key(MH_OBJECT_TABLE, home, name) : NULL;
        if (key != NULL && g_hash_table_contains(self->listed, key))
            return g_hash_table_lookup(self->listed, key);
        g_free(qualifier);
        qualifier = mh_lexer_accept(&lexer, ".") ? g_steal_pointer(&name) : NULL;
    }
    return NULL;
}

/* Without a statement that may change a table that is loaded, that table would not be what the script makes of it. */
static gboolean
check_left_out(const MhStatementFilter *self, const MhScriptStatement *statement, GError **error)
{
    if (statement->verb != MH_VERB_OTHER || statement->only_reads)
        return TRUE;
    const MhLexer start = mh_script_lexer(statement);
    gboolean changes_rows = mh_lexer_sees_any(&start, "UPDATE DELETE LOAD WITH SET");
    gboolean matters = changes_rows ? mh_selection_wants_data(self->options->selection)
                                    : mh_lexer_sees_any(&start, "RENAME ALTER BEGIN");
    const MhObject *table = matters ? find_mentioned_table(self, statement) : NULL;
    return table == NULL ||
           mh_fail(error, MH_ERROR_USAGE,
                   "line %" G_GUINT64_FORMAT " may change %s, and cannot be run on a part of the script. Load all of "
                   "its database",
                   statement->line, table->label);
}

/* Whether a string of the statement may be run as SQL. */
static gboolean
may_build_sql(const MhScriptStatement *statement)
{
    return statement->verb == MH_VERB_SET ||
           (statement->verb != MH_VERB_INSERT && mh_lexer_has_any(mh_script_lexer(statement), "PREPARE IMMEDIATE"));
}

static gboolean
is_renamed(MhStatementFilter *self, const char *database)
{
    const char *renamed = database;
    return mh_renames_apply(self->renames, &renamed, NULL) ||
           (self->options->adapt->into != NULL && g_hash_table_contains(self->placed, database) &&
            strcmp(place(self, database), database) != 0);
}

/* The first name before a dot that is that of a renamed database, or NULL. */
static char *
find_old_name(MhStatementFilter *self, MhLexer lexer, const char *charset)
{
    const MhObject context = { .charset = (char *)charset };
    while (!mh_lexer_at_end(&lexer)) {
        MhToken token = lexer.token;
        mh_lexer_advance(&lexer);
        g_autofree char *name =
            token.kind != MH_TOKEN_STRING && mh_lexer_sees(&lexer, ".") ? mh_token_name(&token, &context) : NULL;
        if (name != NULL && is_renamed(self, name))
            return g_steal_pointer(&name);
    }
    return NULL;
}

static char *
find_old_name_in_strings(MhStatementFilter *self, const MhScriptStatement *statement)
{
    char *name = NULL;
    for (MhLexer lexer = mh_script_lexer(statement); name == NULL && !mh_lexer_at_end(&lexer);
         mh_lexer_advance(&lexer)) {
        g_autoptr(GString) text = lexer.token.kind == MH_TOKEN_STRING ? mh_token_value(&lexer.token) : NULL;
        if (text != NULL)
            name = find_old_name(self, mh_lexer_start_in(text->str, text->len, lexer.dialect), statement->charset);
    }
    return name;
}

/* A word before a dot may as well be a table, so it is not replaced. */
static gboolean
check_unqualified(MhStatementFilter *self, const MhScriptStatement *statement, GError **error)
{
    gsize length = statement->verb == MH_VERB_INSERT && statement->is_local && mh_script_rows_are_plain(statement, -1)
                       ? (gsize)(statement->insert.rows - statement->text)
                       : statement->length;
    g_autofree char *name =
        find_old_name(self, mh_lexer_start_in(statement->text, length, statement->dialect), statement->charset);
    if (name == NULL && may_build_sql(statement))
        name = find_old_name_in_strings(self, statement);
    return name == NULL || mh_fail(error, MH_ERROR_USAGE,
                                   "line %" G_GUINT64_FORMAT
                                   " names the database %s, so the script cannot be loaded under another name",
                                   statement->line, name);
}

static void
edit_head(MhStatementFilter *self, MhScriptStatement *statement, gboolean is_moved)
{
    const MhObject *object = statement->objects->pdata[0];
    const MhHead *head = &statement->head;
    g_autoptr(MhEdits) edits = mh_edits_new();
    g_autofree char *name = mh_sql("%N", object->name);
    if (is_moved && object->kind == MH_OBJECT_DATABASE)
        mh_edits_replace_in(edits, mh_token_span(&head->name), statement->charset, name);
    if (is_moved && statement->verb == MH_VERB_CREATE)
        mh_disable_event(edits, head, "DISABLE", object, NULL);
    if (self->definer != NULL)
        mh_edits_replace_in(edits, head->definer, statement->charset, self->definer);
    if (mh_edits_count(edits) > 0)
        replace_text(self, statement,
                     mh_edits_apply(edits, &(GString){ (char *)statement->text, statement->length, 0 }));
}

static gboolean
adapt(MhStatementFilter *self, MhScriptStatement *statement, GError **error)
{
    const MhAdaptOptions *options = self->options->adapt;
    gboolean renames = options->renames != NULL || options->into != NULL;
    if (renames && !check_unqualified(self, statement, error))
        return FALSE;
    gboolean is_moved = FALSE;
    GPtrArray *lists[] = { statement->objects, statement->parents };
    for (gsize list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            const MhObject *object = lists[list]->pdata[i];
            const char *home = place(self, object->database);
            /* A name in the text that has its database stays as it is, unless it is that of the database. */
            if (strcmp(home, object->database) != 0 && (renames || object->kind == MH_OBJECT_DATABASE)) {
                move(lists[list], i, home);
                is_moved = TRUE;
            }
        }
    }
    if (statement->head.name.text != NULL)
        edit_head(self, statement, is_moved);
    return TRUE;
}

static void
add_to_catalog(MhStatementFilter *self, MhObject *object)
{
    g_autofree char *key = mh_object_key(object->kind, object->database, object->name);
    MhObject *known = g_hash_table_lookup(self->listed, key);
    if (known != NULL) {
        /* A view may have had a table for its stand-in. */
        known->kind = object->kind == MH_OBJECT_VIEW ? object->kind : known->kind;
        return;
    }
    g_hash_table_insert(self->listed, g_steal_pointer(&key), object);
    g_ptr_array_add(self->catalog->objects, mh_object_ref(object));
}

static void
list_subject(MhStatementFilter *self, const MhScriptStatement *statement)
{
    MhObject *object =
        statement->verb == MH_VERB_CREATE || statement->verb == MH_VERB_INSERT ? statement->objects->pdata[0] : NULL;
    if (object == NULL)
        return;
    g_autoptr(MhObject) database = mh_object_new(MH_OBJECT_DATABASE, object->database, object->database);
    add_to_catalog(self, database);
    add_to_catalog(self, object);
}

/* A database is created only once something in it is wanted. */
static gboolean
hold_back(MhStatementFilter *self, MhScriptStatement *statement, GError **error)
{
    const MhObject *object = statement->objects->len > 0 ? statement->objects->pdata[0] : NULL;
    if (statement->verb != MH_VERB_CREATE || object == NULL || object->kind != MH_OBJECT_DATABASE ||
        !mh_selection_wants_schemas(self->options->selection))
        return TRUE;
    if (!adapt(self, statement, error))
        return FALSE;
    object = statement->objects->pdata[0];
    g_hash_table_insert(self->creations, g_strdup(object->name),
                        g_string_new_len(statement->text, (gssize)statement->length));
    return TRUE;
}

static gboolean
check_filters(const MhStatementFilter *self, GError **error)
{
    g_autoptr(MhLog) silence = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    if (!mh_renames_check_used(self->renames, error))
        return mh_fail_hint(error, "In a script, only a database can be renamed");
    if (mh_selection_takes_whole(self->options->selection, NULL))
        return TRUE;
    g_autoptr(GPtrArray) taken =
        mh_selection_apply(self->options->selection, self->met, NULL, self->log != NULL ? self->log : silence, error);
    return taken != NULL;
}

gboolean
mh_statement_filter_next(MhStatementFilter *self, const MhScriptStatement **statement, GError **error)
{
    for (MhScriptStatement *next = NULL; mh_script_next(self->script, &next, error);) {
        *statement = next;
        if (next == NULL)
            return check_filters(self, error);
        if (!give_homes(self, next, error))
            return FALSE;
        if (wants(self, next)) {
            if (!mh_unset_check(self->unset, next, error) || !adapt(self, next, error))
                return FALSE;
            list_subject(self, next);
            return TRUE;
        }
        self->has_refused |= next->verb != MH_VERB_SERVER && next->verb != MH_VERB_OTHER;
        mh_unset_note(self->unset, next);
        if (!check_left_out(self, next, error) || !hold_back(self, next, error))
            return FALSE;
        if (next->commits) {
            next->verb = MH_VERB_LOCK;
            g_ptr_array_set_size(next->objects, 0);
            return TRUE;
        }
    }
    return FALSE;
}
