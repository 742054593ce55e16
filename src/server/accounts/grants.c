#include "myhaul/server/accounts/grants.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/account/rights.h"
#include "myhaul/sql/lexer.h"
#include "myhaul/sql/quote.h"

/* Its strings are interned. */
typedef struct {
    const char *privilege;
    const char *database; /* a pattern, unless there is a table; NULL for all */
    const char *table;    /* NULL for all */
    const char *grantee;  /* the account, or one of its roles */
    gboolean revoked;
} Grant;

static void
parse_grant(const char *line, GArray *grants)
{
    MhLexer lexer = mh_lexer_start_string(line);
    mh_lexer_skip_to(&lexer, "TO");
    g_autofree char *grantee = mh_lexer_accept(&lexer, "TO") ? mh_lexer_take_name(&lexer) : NULL;
    g_autoptr(MhRights) rights = mh_rights_parse((char *[]){ (char *)line, NULL }, NULL);
    for (guint i = 0; rights != NULL && i < mh_rights_count(rights); i++) {
        const MhRight *right = mh_rights_at(rights, i);
        /* A privilege on some columns, or on a stored program, is not one on a table. */
        if (right->privilege == NULL || right->column != NULL || right->program != NULL)
            continue;
        Grant grant = { .privilege = g_intern_string(right->privilege),
                        .database = g_intern_string(right->database),
                        .table = g_intern_string(right->name),
                        .grantee = g_intern_string(grantee),
                        .revoked = right->kind == MH_RIGHT_RESTRICTION };
        g_array_append_val(grants, grant);
        grant.privilege = MH_GRANT_OPTION;
        if (right->is_grantable)
            g_array_append_val(grants, grant);
    }
}

struct MhGrants {
    GArray *grants;
    gboolean has_patterns;
};

static gboolean
gives(const Grant *grant, const char *privilege)
{
    return strcmp(grant->privilege, privilege) == 0 ||
           (strcmp(grant->privilege, MH_ALL_PRIVILEGES) == 0 && strcmp(privilege, MH_GRANT_OPTION) != 0);
}

typedef struct {
    guint prefix; /* characters before the first wildcard */
    guint fixed;  /* characters that are no wildcard */
} Precision;

static Precision
measure_pattern(const char *pattern)
{
    Precision precision = { .prefix = G_MAXUINT };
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
pattern_gives(const MhGrants *account, const Grant *pattern, const char *privilege)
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
pattern_applies(const MhGrants *account, const Grant *grant, const char *privilege, const char *database)
{
    if (!mh_like_matches(grant->database, database))
        return FALSE;
    for (guint i = 0; i < account->grants->len; i++) {
        const Grant *other = &g_array_index(account->grants, Grant, i);
        if (is_on_database(other, grant->grantee) && !surely_precedes(grant->database, other->database) &&
            mh_like_matches(other->database, database) && !pattern_gives(account, other, privilege))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_grants_allow(const MhGrants *account, const char *privilege, const char *database, const char *table)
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

MhGrants *
mh_grants_read(MhConn *conn, const char *user, const char *host, GError **error)
{
    g_autoptr(MhGrants) self = g_new(MhGrants, 1);
    self->grants = g_array_new(FALSE, FALSE, sizeof(Grant));
    self->has_patterns = !mh_server_variable_is_on(mh_conn_server(conn), "partial_revokes");

    g_autoptr(GString) statement = g_string_new("SHOW GRANTS");
    if (user != NULL)
        mh_sql_append_account(g_string_append(statement, " FOR "), user, host);
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) lines = mh_conn_query(conn, &failure, "%s", statement->str);
    if (g_error_matches(failure, MH_SERVER_ERROR, MH_ER_OPTION_PREVENTS)) { /* --skip-grant-tables */
        parse_grant("GRANT ALL PRIVILEGES ON *.* TO anyone", self->grants);
    } else if (!mh_propagate(&failure, error)) {
        mh_fail_while(error, "cannot read the account's privileges");
        return NULL;
    }
    while (lines != NULL && mh_result_next(lines))
        parse_grant(mh_result_text(lines, 0), self->grants);
    return g_steal_pointer(&self);
}

void
mh_grants_free(MhGrants *self)
{
    g_array_unref(self->grants);
    g_free(self);
}
