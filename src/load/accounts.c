/* Creates users and roles, and gives them their grants. */
#include "loader.h"
#include "myhaul/account_sql.h"

typedef struct {
    const MhAccount *account;
    const char *statement;
    GError *refusal; /* the latest */
} Grant;

struct MhAccountLoad {
    MhLoader *loader;
    GPtrArray *created; /* MhAccount */
    GPtrArray *pending; /* Grant */
};

static void
grant_free(gpointer data)
{
    g_clear_error(&((Grant *)data)->refusal);
    g_free(data);
}

static char *
name_of(const MhAccount *account)
{
    GString *name = g_string_new(NULL);
    mh_sql_append_account(name, account->user, account->host);
    return g_string_free(name, FALSE);
}

/* A syntax error quotes the statement, and with it the password's hash. */
static void
report(const MhAccountLoad *self, const MhAccount *account, const char *deed, const GError *refusal)
{
    g_autofree char *label = mh_account_label(account->user, account->host);
    mh_log(self->loader->run->log, MH_LOG_ERROR, "cannot %s %s: %s", deed, label,
           refusal->code == MH_ER_SYNTAX ? "the target does not understand the statement" : refusal->message);
    atomic_fetch_add(&self->loader->refused_objects, 1);
}

static gboolean
create_account(const MhLoader *loader, const MhAccount *account, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    g_autofree char *label = mh_account_label(account->user, account->host);
    g_autofree char *name = name_of(account);
    if (account->definition == NULL)
        return TRUE;
    /* To drop a role would take it from accounts that the dump knows nothing of. */
    if (account->is_role && mh_loader_action(loader, account) == MH_LOAD_REPLACE)
        return mh_conn_run(conn, error, "REVOKE ALL PRIVILEGES, GRANT OPTION FROM %s", name);
    return (!g_hash_table_contains(loader->accounts, label) ||
            mh_conn_run(conn, error, "DROP %s IF EXISTS %s", account->host != NULL ? "USER" : "ROLE", name)) &&
           mh_conn_run(conn, error, "%s", account->definition);
}

static void
queue_grant(const MhAccountLoad *self, const MhAccount *account, const char *statement)
{
    g_ptr_array_add(self->pending, g_memdup2(&(Grant){ account, statement, NULL }, sizeof(Grant)));
}

/* Whether what a grant was on before --rename is on the target, as itself. */
static gboolean
original_is_live(const MhLoader *loader, const GPtrArray *databases, const char *grant)
{
    MhToken database_token;
    MhToken name_token;
    gboolean is_routine = FALSE;
    mh_grant_find_scope(grant, &database_token, &name_token, &is_routine);
    g_autoptr(GString) database = mh_token_value(&database_token);
    gboolean is_table = name_token.text != NULL && !is_routine;
    g_autoptr(GString) name = is_table ? mh_token_value(&name_token) : NULL;
    if (name_token.text == NULL)
        g_string_replace(database, "\\_", "_", 0);
    if (mh_loader_incoming(loader, is_table ? MH_OBJECT_TABLE : MH_OBJECT_DATABASE, database->str,
                           is_table ? name->str : database->str) != NULL)
        return FALSE;
    for (guint i = 0; i < databases->len; i++)
        if (strcmp(((const MhObject *)databases->pdata[i])->name, database->str) == 0)
            return TRUE;
    return FALSE;
}

/* A copy must not cost an account its rights on the live original, nor lift a partial revoke there. */
static void
queue_former_grants(const MhAccountLoad *self, const GPtrArray *databases, const MhAccount *account)
{
    for (char **statement = account->former_grants; statement != NULL && *statement != NULL; statement++)
        if ((mh_loader_action(self->loader, account) == MH_LOAD_REPLACE || g_str_has_prefix(*statement, "REVOKE")) &&
            original_is_live(self->loader, databases, *statement))
            queue_grant(self, account, *statement);
}

MhAccountLoad *
mh_account_load_new(MhLoader *loader, GError **error)
{
    g_autoptr(MhAccountLoad) self = g_new(MhAccountLoad, 1);
    *self = (MhAccountLoad){ loader, g_ptr_array_new(), g_ptr_array_new_with_free_func(grant_free) };
    if (loader->catalog->accounts == NULL)
        return g_steal_pointer(&self);
    g_autoptr(GPtrArray) databases = mh_inspect_databases(mh_loader_conn(loader), error);
    if (databases == NULL)
        return NULL;
    for (guint i = 0; i < loader->catalog->accounts->len; i++) {
        MhAccount *account = loader->catalog->accounts->pdata[i];
        g_autoptr(GError) failure = NULL;
        if (!mh_loader_creates(loader, account))
            continue;
        /* Its grants are then left out too: on some servers one would create it, with no password. */
        if (!create_account(loader, account, &failure) && mh_error_is_refusal(failure)) {
            report(self, account, "create", failure);
            continue;
        }
        if (!mh_pass_on(&failure, error))
            return NULL;
        g_ptr_array_add(self->created, account);
        for (char **statement = account->grants; *statement != NULL; statement++)
            queue_grant(self, account, *statement);
        queue_former_grants(self, databases, account);
    }
    return g_steal_pointer(&self);
}

gboolean
mh_account_load_grant(MhAccountLoad *self, GError **error)
{
    for (guint i = 0; i < self->pending->len;) {
        Grant *grant = self->pending->pdata[i];
        g_clear_error(&grant->refusal);
        if (mh_conn_run(mh_loader_conn(self->loader), &grant->refusal, "%s", grant->statement))
            g_ptr_array_remove_index(self->pending, i);
        else if (mh_error_is_refusal(grant->refusal))
            i++;
        else
            return mh_pass_on(&grant->refusal, error);
    }
    return TRUE;
}

static gboolean
misses_its_object(const GError *refusal)
{
    /* A column, a table, a routine, or a role in the words of each server. */
    static const int numbers[] = { MH_ER_BAD_COLUMN, MH_ER_NO_SUCH_TABLE, MH_ER_NO_SUCH_ROUTINE, 1959, 3523 };
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (refusal->code == numbers[i])
            return TRUE;
    return FALSE;
}

/* MariaDB gives a new role to its creator, and lets no account grant a role that has no administrator. */
static gboolean
hand_over_role(const MhLoader *loader, const MhAccount *role, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    g_autofree char *other =
        mh_conn_query_text(conn, NULL,
                           "SELECT 1 FROM mysql.roles_mapping WHERE Role = %S AND Admin_option = 'Y'"
                           " AND CONCAT(User, '@', Host) <> CURRENT_USER() LIMIT 1",
                           role->user);
    if (other != NULL && *other != '\0')
        return mh_conn_run(conn, error, "REVOKE %N FROM CURRENT_USER", role->user);
    mh_log(loader->run->log, MH_LOG_INFO, "role %s is administered by the account in use, since no other would do so",
           role->user);
    return TRUE;
}

gboolean
mh_account_load_finish(MhAccountLoad *self, GError **error)
{
    const MhLoader *loader = self->loader;
    if (!mh_account_load_grant(self, error))
        return FALSE;
    for (guint i = 0; i < self->pending->len; i++) {
        const Grant *grant = self->pending->pdata[i];
        g_autofree char *label = mh_account_label(grant->account->user, grant->account->host);
        if (misses_its_object(grant->refusal))
            mh_log(loader->run->log, MH_LOG_WARNING, "%s: a grant is left out: %s", label, grant->refusal->message);
        else
            report(self, grant->account, "make a grant to", grant->refusal);
    }
    for (guint i = 0; i < self->created->len; i++) {
        const MhAccount *role = self->created->pdata[i];
        if (role->host == NULL && role->definition != NULL && mh_loader_action(loader, role) == MH_LOAD_CREATE &&
            !hand_over_role(loader, role, error))
            return FALSE;
    }
    if (loader->catalog->accounts != NULL)
        mh_log(loader->run->log, MH_LOG_INFO, "accounts and roles restored: %u of %u", self->created->len,
               loader->catalog->accounts->len);
    return TRUE;
}

void
mh_account_load_free(MhAccountLoad *self)
{
    g_ptr_array_unref(self->created);
    g_ptr_array_unref(self->pending);
    g_free(self);
}
