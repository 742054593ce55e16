/* A lock that waits for a query holds up writers too, and on MySQL a table stays blocked even after the lock has
 * given up. So it matters to see such a query beforehand, even one that has only just begun. */
#include "long_queries.h"

#include "myhaul/base/cancel.h"
#include "myhaul/sql/lexer.h"

#define POLL_MS 10
#define LONGEST_POLL_MS 160
#define LONGEST_WAIT G_TIME_SPAN_SECOND
/* The server counts whole seconds of the clock, so 1 may be an instant. */
#define SURELY_LONG 2
/* While we watch some queries, others begin unseen. After a wait this long, it pays to look again. */
#define STALE_AFTER (50 * G_TIME_SPAN_MILLISECOND)
#define MOST_LOOKS 4
#define SHOWN_CHARACTERS 120

/* A stored function may have tables open. */
static gboolean
may_read_tables(const MhLexer *lexer)
{
    static const char waits[] = "GET_LOCK RELEASE_LOCK SLEEP MASTER_POS_WAIT SOURCE_POS_WAIT MASTER_GTID_WAIT "
                                "WAIT_FOR_EXECUTED_GTID_SET CONCAT IF";
    return mh_lexer_sees(lexer, "FROM") ||
           (lexer->token.kind != MH_TOKEN_SYMBOL && *lexer->next == '(' && !mh_lexer_sees_any(lexer, waits));
}

/* By its text alone, so one that reaches a table through a view is missed. That costs an attempt. */
static gboolean
names_one_of(const MhStatement *statement, const GPtrArray *tables)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (MhLexer lexer = mh_lexer_start_string(statement->text); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer))
        g_hash_table_add(names, mh_token_text(&lexer.token));
    MH_FOREACH (const MhObject, table, tables)
        if (g_hash_table_contains(names, table->name) &&
            (g_strcmp0(statement->database, table->database) == 0 || g_hash_table_contains(names, table->database)))
            return TRUE;
    return FALSE;
}

static gboolean
is_in_the_way(const MhStatement *statement, MhLockScope scope)
{
    MhLexer lexer = mh_lexer_start_string(statement->text);
    while (mh_lexer_accept(&lexer, "("))
        continue;
    /* The threads of Group Replication show their names in place of a statement. */
    if (statement->is_ours || mh_lexer_sees(&lexer, "SHOW") || mh_lexer_sees(&lexer, "Group replication") ||
        (scope.tables != NULL && !names_one_of(statement, scope.tables)))
        return FALSE;
    if (!mh_lexer_sees_any(&lexer, "SELECT WITH DO"))
        return TRUE;
    for (; !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer))
        if ((scope.reads && may_read_tables(&lexer)) || mh_lexer_sees_any(&lexer, "UPDATE DELETE"))
            return TRUE;
    /* The end of a long text is not known. */
    return scope.reads && strlen(statement->text) >= MH_STATEMENT_TEXT_LIMIT;
}

static gboolean
is_among(const MhStatement *statement, const GPtrArray *earlier)
{
    MH_FOREACH (const MhStatement, other, earlier)
        if (other->id == statement->id && other->seconds <= statement->seconds &&
            strcmp(other->text, statement->text) == 0)
            return TRUE;
    return FALSE;
}

/* With `earlier`, only those that are still running. */
static GPtrArray *
look(MhConn *conn, MhLockScope scope, const GPtrArray *earlier, GError **error)
{
    GPtrArray *statements = mh_activity_statements(conn, error);
    for (guint i = statements != NULL ? statements->len : 0; i > 0; i--) {
        const MhStatement *statement = statements->pdata[i - 1];
        if (!is_in_the_way(statement, scope) || (earlier != NULL && !is_among(statement, earlier)))
            g_ptr_array_remove_index(statements, i - 1);
    }
    return statements;
}

static gboolean
keep_only_surely_long(GPtrArray *statements)
{
    gboolean any = FALSE;
    for (guint i = 0; i < statements->len; i++)
        any |= ((const MhStatement *)statements->pdata[i])->seconds >= SURELY_LONG;
    for (guint i = statements->len; any && i > 0; i--)
        if (((const MhStatement *)statements->pdata[i - 1])->seconds < SURELY_LONG)
            g_ptr_array_remove_index(statements, i - 1);
    return any;
}

static GPtrArray *
watch_running(MhConn *conn, MhLockScope scope, GCancellable *cancellable, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + LONGEST_WAIT;
    GPtrArray *running = look(conn, scope, NULL, error);
    for (guint pause = POLL_MS;
         running != NULL && running->len > 0 && !keep_only_surely_long(running) && g_get_monotonic_time() < deadline;
         pause = MIN(2 * pause, LONGEST_POLL_MS)) {
        g_autoptr(GPtrArray) earlier = running;
        running = mh_pause(pause, cancellable, error) ? look(conn, scope, earlier, error) : NULL;
    }
    return running;
}

GPtrArray *
mh_find_long_queries(MhConn *conn, MhLockScope scope, GCancellable *cancellable, GError **error)
{
    for (guint looks = 1;; looks++) {
        /* Before the statements, which change faster. */
        GPtrArray *found = mh_activity_idle_lock_holders(conn, scope.reads, error);
        if (found == NULL || found->len > 0)
            return found;
        g_ptr_array_unref(found);
        gint64 start = g_get_monotonic_time();
        found = watch_running(conn, scope, cancellable, error);
        if (found == NULL || found->len > 0 || looks == MOST_LOOKS || g_get_monotonic_time() - start < STALE_AFTER)
            return found;
        g_ptr_array_unref(found);
    }
}

char *
mh_statement_describe(const MhStatement *statement)
{
    g_autofree char *text = g_strdelimit(g_utf8_make_valid(statement->text, -1), "\r\n\t", ' ');
    g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), SHOWN_CHARACTERS));
    return g_strdup_printf("connection %" G_GUINT64_FORMAT " of %s, running for %" G_GUINT64_FORMAT " s: %s%s",
                           statement->id, statement->user, MAX(statement->seconds, 1), start,
                           strlen(start) < strlen(text) ? "..." : "");
}
