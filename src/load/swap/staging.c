#include "myhaul/load/swap/staging.h"

#include "myhaul/load/live_ddl.h"
#include "myhaul/sql/quote.h"
#include "names.h"

/* A database and a name. */
#define NOTE_TYPE "(ss)"

static void
append_span(GString *out, MhSpan span)
{
    g_string_append_len(out, span.start, span.end - span.start);
}

/* MySQL gives such a CHECK its own name back as it renames the table. */
static void
append_check(GString *out, const MhElement *check, const char *suffix, const MhObject *staged)
{
    MhLexer lexer = mh_lexer_start_span(check->span);
    mh_lexer_seek(&lexer, "CHECK");
    g_autofree char *name = g_strconcat(staged->name, suffix, NULL);
    mh_sql_append(out, "\n  CONSTRAINT %N ", name);
    append_span(out, (MhSpan){ lexer.token.text, check->span.end });
}

static GString *
staged_definition(const MhServer *server, const char *name, const MhTableDef *definition, const MhObject *staged)
{
    GString *text = g_string_new(NULL);
    mh_sql_append(text, "CREATE TABLE %N (", staged->name);
    const char *joint = "";
    MH_FOREACH (const MhElement, element, definition->elements) {
        if (element->kind == MH_ELEMENT_FOREIGN_KEY)
            continue;
        g_string_append(text, joint);
        joint = ",";
        gboolean may_follow = element->kind == MH_ELEMENT_CHECK && !mh_server_is_mariadb(server);
        const char *suffix = may_follow ? mh_check_name_suffix(element, name) : NULL;
        if (suffix != NULL)
            append_check(text, element, suffix, staged);
        else
            append_span(text, element->span);
    }
    append_span(text, definition->tail);
    return text;
}

MhObject *
mh_staged_table(const MhServer *server, const char *load, MhObject *table, const GString *definition, GError **error)
{
    g_autoptr(MhTableDef) parsed = mh_table_def_parse(definition, error);
    if (parsed == NULL)
        return NULL;
    g_autoptr(MhObject) place =
        mh_working_table("new", load, table, mh_has_lasting_check_name(server, table->name, parsed));
    MhObject *staged = mh_object_new_sharing(table, place->database, place->name);
    staged->translated = table->translated;
    /* The rows are read by the types that they were dumped with, which a translation may have changed. */
    mh_object_unref(staged->original);
    staged->original = mh_object_ref(table->original != NULL ? table->original : table);
    g_free(staged->label);
    staged->label = g_strdup(table->label);
    if (staged->definition != NULL)
        g_string_free(staged->definition, TRUE);
    staged->definition = staged_definition(server, table->name, parsed, staged);
    return staged;
}

gboolean
mh_staged_is_apart(const MhObject *staged)
{
    return g_str_has_prefix(staged->database, MH_JOURNAL_PREFIX);
}

gboolean
mh_staged_create_database(MhConn *conn, const MhObject *staged, const char *model, GError **error)
{
    if (!mh_staged_is_apart(staged))
        return TRUE;
    g_autoptr(MhResult) row = mh_conn_query(conn, error,
                                            "SELECT DEFAULT_COLLATION_NAME, LEFT(DEFAULT_ENCRYPTION, 1)"
                                            " FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = %S",
                                            model);
    if (row == NULL)
        return FALSE;
    if (!mh_result_next(row))
        return mh_fail(error, MH_ERROR_FAILED, "database %s is gone", model);
    return mh_conn_run(conn, error, "CREATE DATABASE IF NOT EXISTS %N COLLATE %N ENCRYPTION %S", staged->database,
                       mh_result_text(row, 0), mh_result_text(row, 1)) ||
           mh_fail_while(error, "cannot create a database for the staged %s", staged->label);
}

gboolean
mh_staging_queue_start(GPtrArray *queue, MhConn *conn, GError **error)
{
    g_autofree char *snapshots = mh_list_open_snapshots(conn, error);
    if (snapshots != NULL)
        mh_journal_queue(queue, &(MhEntry){ .step = MH_STEP_STAGING, .note = snapshots });
    return snapshots != NULL;
}

void
mh_staging_queue_table(GPtrArray *queue, const MhObject *staged, guint position)
{
    g_autoptr(GVariant) names = g_variant_ref_sink(g_variant_new(NOTE_TYPE, staged->database, staged->name));
    g_autofree char *note = g_variant_print(names, FALSE);
    mh_journal_queue_note(queue, MH_STEP_STAGED, position, note);
}

gboolean
mh_journal_is_staging(const MhJournal *journal)
{
    return mh_journal_find(journal, MH_STEP_STAGING, NULL, NULL) != NULL;
}

/* NULL unless it is a name that only a load gives, so that a damaged note can drop nothing else. */
static MhObject *
table_from_note(const char *note)
{
    g_autoptr(GVariant) names = g_variant_parse(G_VARIANT_TYPE(NOTE_TYPE), note, NULL, NULL, NULL);
    const char *database = "";
    const char *name = "";
    if (names != NULL)
        g_variant_get(names, "(&s&s)", &database, &name);
    return g_str_has_prefix(name, MH_JOURNAL_PREFIX) ? mh_object_new(MH_OBJECT_TABLE, database, name) : NULL;
}

GPtrArray *
mh_staging_list(const MhJournal *journal)
{
    GPtrArray *tables = mh_object_list_new();
    for (guint i = 0; mh_journal_note_at(journal, MH_STEP_STAGED, i) != NULL; i++) {
        MhObject *staged = table_from_note(mh_journal_note_at(journal, MH_STEP_STAGED, i));
        if (staged != NULL)
            g_ptr_array_add(tables, staged);
    }
    return tables;
}

gboolean
mh_staging_clear(const MhJournal *journal, MhConn *conn, GError **error)
{
    g_autoptr(MhJournal) present = mh_journal_read_again(journal, conn, error);
    if (present == NULL)
        return FALSE;
    if (!mh_conn_use(conn, mh_journal_table(journal)->database, error))
        return FALSE;
    g_autoptr(GPtrArray) tables = mh_staging_list(present);
    MH_FOREACH (const MhObject, staged, tables) {
        gboolean is_dropped = mh_staged_is_apart(staged)
                                  ? mh_conn_run(conn, error, "DROP DATABASE IF EXISTS %N", staged->database)
                                  : mh_conn_run(conn, error, "DROP TABLE IF EXISTS %O", staged);
        if (!is_dropped)
            return mh_fail_while(error, "cannot drop the staged %s", staged->label);
    }
    return TRUE;
}
