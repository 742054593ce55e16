/* What the account would be denied, going by its grants. */
#include "load/loader.h"
#include "myhaul/server/accounts.h"
#include "myhaul/server/errors.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/head.h"
#include "myhaul/sql/quote.h"

typedef struct {
    MhLoader *loader;
    char *own_label;
    GHashTable *said;       /* each lack is named once, for the first object that meets it */
    GHashTable *collations; /* of the databases, as they will be */
} Checks;

static gboolean
is_new(const Checks *self, const char *kind, const char *subject)
{
    return g_hash_table_add(self->said, g_strconcat(kind, " ", subject, NULL));
}

static gboolean
has_global(const Checks *self, const char *privileges)
{
    g_auto(GStrv) list = g_strsplit(privileges, ",", -1);
    for (char **privilege = list; *privilege != NULL; privilege++)
        if (mh_grants_allow(self->loader->grants, *privilege, NULL, NULL))
            return TRUE;
    return FALSE;
}

static void
require(const Checks *self, const MhObject *object, const char *privileges, const char *database, const char *table)
{
    g_auto(GStrv) list = g_strsplit(privileges, ",", -1);
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (char **privilege = list; *privilege != NULL; privilege++)
        if (!mh_grants_allow(self->loader->grants, *privilege, database, table) && is_new(self, *privilege, database))
            g_string_append_printf(lacking, "%s%s", lacking->len > 0 ? ", " : "", *privilege);
    g_autofree char *grant = mh_sql("GRANT %s ON %N.*", lacking->str, database);
    if (lacking->len > 0)
        mh_loader_obstruct(self->loader, "the account lacks privileges for %s: %s", object->label, grant);
}

static void
check_table(const Checks *self, const MhTableLoad *load)
{
    const MhLoader *loader = self->loader;
    const MhObject *table = load->table;
    MhLoadAction action = mh_loader_action(loader, table);
    gboolean reads = load->steps != NULL || table->generated->len > 0;
    g_autofree char *privileges = g_strconcat(
        load->target == NULL ? "CREATE" : "INSERT", load->target == NULL && table->rows > 0 ? ",INSERT" : "",
        action == MH_LOAD_REPLACE || action == MH_LOAD_TRUNCATE ? ",DROP" : "",
        load->steps != NULL || load->counter > 1 ? ",ALTER" : "", reads ? ",SELECT" : "", NULL);
    require(self, table, privileges, table->database, table->name);
    if (load->direct != NULL)
        require(self, table, "SELECT,ALTER,DROP,LOCK TABLES", table->database, table->name);
    /* Such a version is inserted and then deleted. */
    if (table->has_rows && table->special.zero_length && load->definition->versioned)
        require(self, table, "SELECT,DELETE", table->database, table->name);
    /* Without it, the server would hide triggers that fire on the rows. */
    if (load->target != NULL && table->rows > 0)
        require(self, table, "TRIGGER", table->database, table->name);
    for (guint i = 0;
         load->target == NULL && !mh_server_is_mariadb(loader->server) && i < load->definition->elements->len; i++) {
        const MhElement *key = load->definition->elements->pdata[i];
        if (key->kind == MH_ELEMENT_FOREIGN_KEY)
            require(self, table, "REFERENCES", key->parent_database != NULL ? key->parent_database : table->database,
                    key->parent_table);
    }
}

static gboolean
will_exist(const MhLoader *loader, const char *label)
{
    for (guint i = 0; loader->catalog->accounts != NULL && i < loader->catalog->accounts->len; i++) {
        const MhAccount *account = loader->catalog->accounts->pdata[i];
        g_autofree char *other = mh_account_label(account->user, account->host);
        if (strcmp(other, label) == 0)
            return TRUE;
    }
    return loader->accounts == NULL || g_hash_table_contains(loader->accounts, label);
}

/* MySQL lets only such an account act for another. */
static gboolean
is_system_user(const Checks *self, const char *user, const char *host)
{
    if (mh_server_variable(self->loader->server, "partial_revokes") == NULL || has_global(self, "SYSTEM_USER"))
        return FALSE;
    g_autoptr(MhGrants) grants = mh_grants_read(mh_loader_conn(self->loader), user, host, NULL);
    return grants != NULL && mh_grants_allow(grants, "SYSTEM_USER", NULL, NULL);
}

static void
check_definer(const Checks *self, const MhObject *object, gboolean is_aside)
{
    MhLoader *loader = self->loader;
    MhHead head = mh_head_parse(object);
    g_autofree char *user = mh_token_name(&head.user, object);
    g_autofree char *host = mh_token_name(&head.host, object);
    g_autofree char *label = user != NULL ? mh_account_label(user, host) : NULL;
    if (label == NULL || strcmp(label, self->own_label) == 0 || !is_new(self, is_aside ? "aside" : "definer", label))
        return;
    gboolean splits = !mh_server_is_mariadb(loader->server) && mh_server_version_number(loader->server) >= 80200;
    const char *needed = mh_server_is_mariadb(loader->server) ? "SET USER" : splits ? "SET_ANY_DEFINER" : "SET_USER_ID";
    const char *way_out =
        is_aside ? "Drop the trigger for the time of the load" : "Use --skip-definer or --replace-definer";
    gboolean is_super = has_global(self, "SUPER");
    gboolean exists = will_exist(loader, label);
    if (!is_super && !has_global(self, needed))
        mh_loader_obstruct(loader, "%s has the definer %s, and to name another account needs SUPER or %s. %s",
                           object->label, label, needed, way_out);
    else if (is_system_user(self, user, host))
        mh_loader_obstruct(loader, "%s has the definer %s, and to name that one needs SYSTEM_USER. %s", object->label,
                           label, way_out);
    else if (!exists && splits && !is_super && !has_global(self, "ALLOW_NONEXISTENT_DEFINER"))
        mh_loader_obstruct(loader, "%s has the definer %s, which does not exist. Create it, or use --users. %s",
                           object->label, label, way_out);
    else if (!exists && !is_aside)
        mh_log(loader->run->log, MH_LOG_WARNING,
               "%s has the definer %s, which the target lacks, so it may fail when it is used. See --users and "
               "--replace-definer",
               object->label, label);
}

static gboolean
runs_as_nobody(const MhLoader *loader, const MhObject *object)
{
    MhHead head = mh_head_parse(object);
    g_autofree char *user = mh_token_name(&head.user, object);
    g_autofree char *host = mh_token_name(&head.host, object);
    g_autofree char *label = user != NULL ? mh_account_label(user, host) : NULL;
    if (label == NULL || will_exist(loader, label))
        return FALSE;
    for (MhLexer lexer = mh_lexer_start_definition(object); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer))
        if (mh_lexer_sees(&lexer, "SQL SECURITY INVOKER"))
            return FALSE;
    return TRUE;
}

/* A missing definer is mostly a matter for later, but a view is tried as it is created. */
static void
check_view_can_open(const Checks *self, const MhObject *view)
{
    MhLexer lexer = mh_head_parse(view).rest;
    for (MhLexer previous = lexer; !view->broken && !mh_lexer_at_end(&lexer);
         previous = lexer, mh_lexer_advance(&lexer)) {
        g_autofree char *name = lexer.token.kind == MH_TOKEN_NAME ? mh_token_name(&lexer.token, view) : NULL;
        gboolean is_call = *lexer.next == '(';
        gboolean is_table = *lexer.next == '.' || mh_lexer_sees(&previous, "FROM") || mh_lexer_sees(&previous, "JOIN");
        const MhObject *used =
            name != NULL && (is_call || is_table)
                ? mh_loader_incoming(self->loader, is_call ? MH_OBJECT_FUNCTION : MH_OBJECT_VIEW, view->database, name)
                : NULL;
        if (used != NULL && used != view && used->kind > MH_OBJECT_TABLE && mh_loader_creates(self->loader, used) &&
            is_new(self, "used", used->label) && runs_as_nobody(self->loader, used))
            mh_loader_obstruct(self->loader,
                               "%s uses %s, whose definer the target lacks. Create that account, or use --users, "
                               "--skip-definer or --replace-definer",
                               view->label, used->label);
    }
}

static gboolean
is_declared_safe(const MhObject *function)
{
    MhLexer lexer = mh_head_parse(function).rest;
    for (; !mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "BEGIN"); mh_lexer_advance(&lexer)) {
        mh_lexer_accept(&lexer, "NOT DETERMINISTIC");
        if (mh_lexer_sees(&lexer, "DETERMINISTIC") || mh_lexer_sees(&lexer, "NO SQL") ||
            mh_lexer_sees(&lexer, "READS SQL DATA"))
            return TRUE;
    }
    return FALSE;
}

/* Both rules hold under sql_log_bin = 0 too. */
static void
check_binlog_rules(const Checks *self, const MhObject *object)
{
    MhLoader *loader = self->loader;
    if (!mh_server_variable_is_on(loader->server, "log_bin") ||
        mh_server_variable_is_on(loader->server, "log_bin_trust_function_creators"))
        return;
    if (!has_global(self, "SUPER") && is_new(self, "1419", ""))
        mh_loader_obstruct(loader,
                           "%s: on a server with a binlog, triggers and functions need SUPER (error 1419). SET GLOBAL "
                           "log_bin_trust_function_creators = ON",
                           object->label);
    if (object->kind == MH_OBJECT_FUNCTION && !is_declared_safe(object))
        mh_loader_obstruct(loader,
                           "%s is not declared DETERMINISTIC, NO SQL or READS SQL DATA, as a server with a binlog "
                           "demands (error 1418). SET GLOBAL log_bin_trust_function_creators = ON",
                           object->label);
}

static void
check_object(const Checks *self, const MhObject *object, gboolean is_aside)
{
    static const char *const privileges[MH_OBJECT_KINDS][2] = {
        [MH_OBJECT_DATABASE] = { "CREATE", "CREATE" },
        [MH_OBJECT_SEQUENCE] = { "CREATE,SELECT,INSERT", "CREATE,SELECT,INSERT,DROP" },
        [MH_OBJECT_VIEW] = { "CREATE VIEW", "CREATE VIEW,DROP" },
        [MH_OBJECT_TRIGGER] = { "TRIGGER", "TRIGGER" },
        [MH_OBJECT_EVENT] = { "EVENT", "EVENT" },
    };
    const char *needed = privileges[object->kind][mh_loader_action(self->loader, object) == MH_LOAD_REPLACE];
    /* Whoever creates a routine may drop it, by a grant on the routine alone. */
    require(self, object, needed != NULL ? needed : "CREATE ROUTINE", object->database,
            object->kind == MH_OBJECT_VIEW || object->kind == MH_OBJECT_SEQUENCE ? object->name : object->table);
    if (object->kind <= MH_OBJECT_TABLE)
        return;
    check_definer(self, object, is_aside);
    if (object->kind == MH_OBJECT_VIEW)
        check_view_can_open(self, object);
    if (object->kind == MH_OBJECT_FUNCTION || object->kind == MH_OBJECT_TRIGGER)
        check_binlog_rules(self, object);
    const char *collation = g_hash_table_lookup(self->collations, object->database);
    if (object->database_collation != NULL && collation != NULL &&
        !mh_collation_equal(collation, object->database_collation))
        require(self, object, "ALTER", object->database, NULL);
}

static void
check_server_takes_writes(const Checks *self)
{
    const MhServer *server = self->loader->server;
    if (mh_server_variable_is_on(server, "super_read_only") || mh_server_variable_is_on(server, "innodb_read_only") ||
        (mh_server_variable_is_on(server, "read_only") &&
         !has_global(self, mh_server_is_mariadb(server) ? "READ_ONLY ADMIN" : "SUPER,CONNECTION_ADMIN")))
        mh_loader_obstruct(self->loader, "%s is read-only", mh_server_address(server));
    if (self->loader->catalog->accounts != NULL && !has_global(self, "CREATE USER"))
        mh_loader_obstruct(self->loader, "--users needs the CREATE USER privilege");
}

static void
plan_journal(MhLoader *loader)
{
    static const char *const privileges[] = { "CREATE", "SELECT", "INSERT", "DELETE", "DROP" };
    const MhObject *home = loader->catalog->objects->pdata[0];
    const char *lacking = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(privileges); i++)
        if (!mh_grants_allow(loader->grants, privileges[i], home->name, NULL))
            lacking = privileges[i];
    if (home->definition == NULL && mh_loader_existing(loader, home) == NULL)
        mh_loader_obstruct(loader, "%s does not exist, and this load has only rows", home->label);
    else if (lacking == NULL)
        loader->journal = mh_journal_new(home->name, loader->identity[MH_IDENTITY_NAMES]);
    else if (loader->aside->len > 0)
        mh_loader_obstruct(loader, "to set triggers aside safely, the account needs %s on %s", lacking, home->label);
    else if (loader->obstacles->len == 0)
        mh_log(loader->run->log, MH_LOG_WARNING, "this load cannot be resumed, since the account lacks %s on %s",
               lacking, home->label);
}

static gboolean
note_collation(const Checks *self, const MhObject *database, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char *collation = mh_loader_existing(self->loader, database) != NULL
                          ? mh_conn_database_collation(mh_loader_conn(self->loader), database->name, &failure)
                          : g_strdup(database->collation);
    g_hash_table_insert(self->collations, database->name, collation);
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}

gboolean
mh_check_privileges(MhLoader *loader, GError **error)
{
    g_autofree char *own_label = mh_account_in_use(mh_loader_conn(loader), error);
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) collations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const Checks self = { loader, own_label, said, collations };
    if (own_label == NULL)
        return FALSE;
    check_server_takes_writes(&self);
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        const MhTableLoad *table = g_hash_table_lookup(loader->by_object, object);
        if (object->kind == MH_OBJECT_DATABASE && !note_collation(&self, object, error))
            return FALSE;
        if (table != NULL)
            check_table(&self, table);
        else if (mh_loader_creates(loader, object))
            check_object(&self, object, FALSE);
    }
    for (guint i = 0; i < loader->aside->len; i++)
        check_object(&self, loader->aside->pdata[i], TRUE);
    if (!loader->resumes && loader->catalog->objects->len > 0)
        plan_journal(loader);
    return TRUE;
}
