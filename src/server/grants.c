/* A server hides what an account has no privilege for, and says nothing. This finds out beforehand. */
#include "myhaul/inspect.h"
#include "myhaul/locks.h"

typedef struct {
    char *privilege;
    char *database; /* a pattern, unless there is a table; NULL for all */
    char *table;    /* NULL for all */
    char *grantee;  /* the account, or one of its roles */
    gboolean revoked;
} Grant;

static void
grant_clear(gpointer data)
{
    Grant *grant = data;
    g_free(grant->privilege);
    g_free(grant->database);
    g_free(grant->table);
    g_free(grant->grantee);
}

/* Up to ON. A privilege on some columns is not one on the table. */
static GPtrArray *
take_privileges(MhLexer *lexer)
{
    GPtrArray *privileges = g_ptr_array_new_with_free_func(g_free);
    do {
        g_autoptr(GString) words = g_string_new(NULL);
        for (; lexer->token.kind == MH_TOKEN_WORD && !mh_lexer_sees(lexer, "ON"); mh_lexer_advance(lexer))
            g_string_append_printf(words, "%s%.*s", words->len > 0 ? " " : "", (int)lexer->token.length,
                                   lexer->token.text);
        if (mh_lexer_sees(lexer, "("))
            mh_lexer_skip(lexer);
        else
            g_ptr_array_add(privileges, g_ascii_strup(words->str, -1));
    } while (mh_lexer_accept(lexer, ","));
    return privileges;
}

static gboolean
take_scope(MhLexer *lexer, char **name)
{
    return mh_lexer_accept(lexer, "*") || (*name = mh_lexer_take_name(lexer)) != NULL;
}

static void
parse_grant(const char *line, GArray *grants)
{
    MhLexer lexer = mh_lexer_start(line, strlen(line), NULL);
    gboolean revoked = mh_lexer_accept(&lexer, "REVOKE");
    if (!revoked && !mh_lexer_accept(&lexer, "GRANT"))
        return;
    g_autoptr(GPtrArray) privileges = take_privileges(&lexer);
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (!mh_lexer_accept(&lexer, "ON") || !take_scope(&lexer, &database) || !mh_lexer_accept(&lexer, ".") ||
        !take_scope(&lexer, &table))
        return;
    g_autofree char *grantee = mh_lexer_accept(&lexer, "TO") ? mh_lexer_take_name(&lexer) : NULL;
    for (guint i = 0; i < privileges->len; i++) {
        Grant grant = { g_strdup(privileges->pdata[i]), g_strdup(database), g_strdup(table), g_strdup(grantee),
                        revoked };
        g_array_append_val(grants, grant);
    }
}

static gboolean
pattern_matches(const char *pattern, const char *name)
{
    g_autoptr(GString) glob = g_string_new(NULL);
    for (const char *c = pattern; *c != '\0'; c++) {
        if (*c == '\\' && c[1] != '\0')
            g_string_append_c(glob, *++c);
        else
            g_string_append_c(glob, *c == '%' ? '*' : *c == '_' ? '?' : *c);
    }
    return strcmp(pattern, name) == 0 || g_pattern_match_simple(glob->str, name);
}

typedef struct {
    GArray *grants;
    gboolean has_patterns;
} Account;

static gboolean
gives(const Grant *grant, const char *privilege)
{
    return strcmp(grant->privilege, privilege) == 0 || strcmp(grant->privilege, "ALL PRIVILEGES") == 0;
}

typedef struct {
    guint prefix; /* characters before the first wildcard */
    guint fixed;  /* characters that are no wildcard */
} Precision;

static Precision
measure_pattern(const char *pattern)
{
    Precision precision = { G_MAXUINT, 0 };
    for (const char *c = pattern; *c != '\0'; c++) {
        if (*c == '%' || *c == '_') {
            precision.prefix = MIN(precision.prefix, precision.fixed);
        } else {
            c += *c == '\\' && c[1] != '\0';
            precision.fixed++;
        }
    }
    return precision;
}

/* MySQL ranks patterns by the one measure, and MariaDB by the other. */
static gboolean
surely_precedes(const char *pattern, const char *other)
{
    Precision ours = measure_pattern(pattern);
    Precision theirs = measure_pattern(other);
    return ours.prefix > theirs.prefix && (ours.fixed > theirs.fixed || ours.prefix == G_MAXUINT);
}

static gboolean
is_on_database(const Grant *grant, const char *grantee)
{
    return grant->database != NULL && grant->table == NULL && g_strcmp0(grant->grantee, grantee) == 0;
}

static gboolean
pattern_gives(const Account *account, const Grant *pattern, const char *privilege)
{
    for (guint i = 0; i < account->grants->len; i++) {
        const Grant *grant = &g_array_index(account->grants, Grant, i);
        if (is_on_database(grant, pattern->grantee) && strcmp(grant->database, pattern->database) == 0 &&
            gives(grant, privilege))
            return TRUE;
    }
    return FALSE;
}

/* Of a grantee's patterns that match a database, a server applies only the most precise. */
static gboolean
pattern_applies(const Account *account, const Grant *grant, const char *privilege, const char *database)
{
    if (!pattern_matches(grant->database, database))
        return FALSE;
    for (guint i = 0; i < account->grants->len; i++) {
        const Grant *rival = &g_array_index(account->grants, Grant, i);
        if (is_on_database(rival, grant->grantee) && !surely_precedes(grant->database, rival->database) &&
            pattern_matches(rival->database, database) && !pattern_gives(account, rival, privilege))
            return FALSE;
    }
    return TRUE;
}

/* A NULL `table` asks about the whole database, and a NULL `database` about all. */
static gboolean
has(const Account *account, const char *privilege, const char *database, const char *table)
{
    gboolean global = FALSE;
    gboolean revoked = FALSE;
    for (guint i = 0; i < account->grants->len; i++) {
        const Grant *grant = &g_array_index(account->grants, Grant, i);
        if (!gives(grant, privilege))
            continue;
        if (grant->database == NULL) {
            global = TRUE;
        } else if (database == NULL) {
            continue;
        } else if (grant->revoked) {
            revoked |= strcmp(grant->database, database) == 0;
        } else if (grant->table == NULL && account->has_patterns
                       ? pattern_applies(account, grant, privilege, database)
                       : strcmp(grant->database, database) == 0 &&
                             (grant->table == NULL || g_strcmp0(grant->table, table) == 0)) {
            return TRUE;
        }
    }
    return global && !revoked;
}

/* With the last three all routines are listed, and one whose text is withheld fails later, by name. */
static gboolean
sees_routines(const Account *account, gboolean has_proc_table, const char *database)
{
    return (has_proc_table ? has(account, "SELECT", "mysql", "proc") : has(account, "SELECT", NULL, NULL)) ||
           has(account, "SHOW_ROUTINE", NULL, NULL) || has(account, "SHOW CREATE ROUTINE", database, NULL) ||
           has(account, "EXECUTE", database, NULL) || has(account, "CREATE ROUTINE", database, NULL) ||
           has(account, "ALTER ROUTINE", database, NULL);
}

static void
check_database(const Account *account, const MhServer *server, const MhSelection *selection, const MhObject *database,
               GString *gaps)
{
    /* Only servers with a data dictionary have this variable, and those have no mysql.proc. */
    gboolean has_proc_table = mh_server_variable(server, "information_schema_stats_expiry") == NULL;
    if (!mh_selection_lists_tables(selection) && !has(account, "SELECT", database->name, NULL))
        mh_sql_append(gaps, "; for its tables, GRANT SELECT, SHOW VIEW ON %O.* (or name the tables with -T)", database);
    if (mh_selection_wants_kind(selection, MH_OBJECT_EVENT) && !has(account, "EVENT", database->name, NULL))
        mh_sql_append(gaps, "; for its events, GRANT EVENT ON %O.* (or use --skip-events)", database);
    if (mh_selection_wants_kind(selection, MH_OBJECT_PROCEDURE) &&
        !sees_routines(account, has_proc_table, database->name))
        mh_sql_append(gaps, "; for its routines, GRANT %s (or use --skip-routines)",
                      has_proc_table ? "SELECT ON mysql.proc" : "SHOW_ROUTINE ON *.*");
}

static gboolean
check_objects(const Account *account, const MhServer *server, const GPtrArray *selected, const MhSelection *selection,
              GError **error)
{
    g_autoptr(GString) gaps = g_string_new(NULL);
    const char *database = NULL;
    for (guint i = 0; i < selected->len; i++) {
        const MhObject *object = selected->pdata[i];
        if (gaps->len > 0 && g_strcmp0(database, object->database) != 0)
            break;
        database = object->database;
        if (object->kind == MH_OBJECT_DATABASE) {
            check_database(account, server, selection, object, gaps);
        } else if (object->kind == MH_OBJECT_TABLE && mh_selection_wants_kind(selection, MH_OBJECT_TRIGGER) &&
                   !has(account, "TRIGGER", object->database, object->name)) {
            mh_sql_append(gaps, "; for its triggers, GRANT TRIGGER ON %N.* (or use --skip-triggers)", database);
            break;
        }
    }
    return gaps->len == 0 ||
           mh_fail(error, MH_ERROR_FAILED,
                   "the account has too few privileges, so the server would hide parts of database %s%s", database,
                   gaps->str);
}

static void
account_clear(Account *account)
{
    g_clear_pointer(&account->grants, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Account, account_clear)

static gboolean
read_account(MhConn *conn, Account *account, GError **error)
{
    account->grants = g_array_new(FALSE, FALSE, sizeof(Grant));
    g_array_set_clear_func(account->grants, grant_clear);
    account->has_patterns = !mh_server_variable_is_on(mh_conn_server(conn), "partial_revokes");

    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) lines = mh_conn_query(conn, &failure, "SHOW GRANTS");
    if (g_error_matches(failure, MH_SERVER_ERROR, MH_ER_OPTION_PREVENTS)) /* --skip-grant-tables */
        parse_grant("GRANT ALL PRIVILEGES ON *.* TO anyone", account->grants);
    else if (!mh_pass_on(&failure, error))
        return mh_fail_while(error, "cannot read the account's privileges");
    while (lines != NULL && mh_result_next(lines))
        parse_grant(mh_result_text(lines, 0), account->grants);
    return TRUE;
}

gboolean
mh_inspect_powers(MhConn *conn, const GPtrArray *objects, MhPowers *powers, GError **error)
{
    g_auto(Account) account = { 0 };
    if (!read_account(conn, &account, error))
        return FALSE;
    const MhServer *server = mh_conn_server(conn);
    gboolean reload = has(&account, "RELOAD", NULL, NULL);
    *powers = (MhPowers){
        .backup_lock = mh_server_has_backup_lock(server) &&
                       (mh_server_is_mariadb(server) ? reload : has(&account, "BACKUP_ADMIN", NULL, NULL)),
        .global_lock = reload || has(&account, "FLUSH_TABLES", NULL, NULL),
        .process = has(&account, "PROCESS", NULL, NULL),
        .position = has(&account, "REPLICATION CLIENT", NULL, NULL) || has(&account, "BINLOG MONITOR", NULL, NULL) ||
                    has(&account, "SUPER", NULL, NULL),
        .table_locks = TRUE,
    };
    for (guint i = 0; objects != NULL && i < objects->len; i++) {
        const MhObject *object = objects->pdata[i];
        if (object->kind == MH_OBJECT_DATABASE && !has(&account, "LOCK TABLES", object->name, NULL))
            powers->table_locks = FALSE;
    }
    return TRUE;
}

gboolean
mh_inspect_check_visible(MhConn *conn, const GPtrArray *selected, const MhSelection *selection, MhLog *log,
                         GError **error)
{
    g_auto(Account) account = { 0 };
    if (!read_account(conn, &account, error))
        return FALSE;
    const MhServer *server = mh_conn_server(conn);
    const MhObject *first = selected->pdata[0];
    if (!mh_selection_names_database(selection, first->database) && !has(&account, "SELECT", NULL, NULL) &&
        !has(&account, "SHOW DATABASES", NULL, NULL))
        mh_log(log, MH_LOG_WARNING,
               "the account sees only its own databases, such as %s, so others may be left out. Name them with -B",
               first->database);
    return check_objects(&account, server, selected, selection, error);
}
