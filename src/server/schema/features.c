#include "myhaul/server/schema/features.h"

#include "myhaul/sql/quote.h"

struct MhFeatures {
    MhConn *conn;
    GHashTable *answers;
    GError *failure;
};

MhFeatures *
mh_features_new(MhConn *conn)
{
    MhFeatures *self = g_new(MhFeatures, 1);
    *self = (MhFeatures){ .conn = conn, .answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return self;
}

void
mh_features_free(MhFeatures *self)
{
    g_hash_table_unref(self->answers);
    g_clear_error(&self->failure);
    g_free(self);
}

gboolean
mh_features_check(MhFeatures *self, GError **error)
{
    return mh_propagate(&self->failure, error);
}

/* The number of the server's refusal, or 0. Any other failure is kept. */
static int
take_refusal(MhFeatures *self, GError **failure)
{
    if (*failure != NULL && mh_error_is_refusal(*failure))
        return (*failure)->code;
    mh_propagate(failure, self->failure == NULL ? &self->failure : NULL);
    return 0;
}

static int
try_statement(MhFeatures *self, const char *format, const char *name, gboolean run)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, format, name);
    g_autoptr(GError) failure = NULL;
    (run ? mh_conn_run_text : mh_conn_prepare)(self->conn, statement, &failure);
    return take_refusal(self, &failure);
}

static gboolean
has_row(MhFeatures *self, const char *format, const char *name)
{
    g_autofree char *row = mh_conn_query_text(self->conn, &self->failure, format, name);
    return row == NULL || *row != '\0';
}

/* Without PROCESS the list is empty, and then every tablespace is taken to exist. */
static gboolean
has_tablespace(MhFeatures *self, const char *name)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *found =
        mh_conn_query_text(self->conn, &failure,
                           "SELECT COUNT(*) = 0 OR SUM(TABLESPACE_NAME = %S) > 0 FROM information_schema.FILES", name);
    take_refusal(self, &failure);
    return g_strcmp0(found, "0") != 0;
}

static gboolean
has_mode(MhFeatures *self, const char *mode)
{
    int refusal = try_statement(self, "SET sql_mode = %S", mode, TRUE);
    if (self->failure == NULL)
        mh_conn_set_context(self->conn, NULL, &self->failure);
    return refusal != MH_ER_WRONG_VALUE_FOR_VARIABLE;
}

/* A name that is not built in is taken for that of a stored function. */
static gboolean
is_built_in(MhFeatures *self, const char *call, const char *word)
{
    int refusal = try_statement(self, call, word, FALSE);
    return refusal != MH_ER_NO_DATABASE_SELECTED && refusal != MH_ER_NO_SUCH_ROUTINE &&
           refusal != MH_ER_FUNCTION_NAME_COLLISION && refusal != MH_ER_ROUTINE_ACCESS_DENIED &&
           refusal != MH_ER_DB_ACCESS_DENIED;
}

/* MariaDB knows POINT only with two arguments. */
static gboolean
has_function(MhFeatures *self, const char *word)
{
    return is_built_in(self, "DO %s(1)", word) || is_built_in(self, "DO %s(1, 1)", word);
}

static gboolean
ask(MhFeatures *self, MhFeature kind, const char *name)
{
    switch (kind) {
    case MH_FEATURE_CHARSET:
        return try_statement(self, "DO CONVERT('' USING %N)", name, TRUE) != MH_ER_UNKNOWN_CHARSET;
    case MH_FEATURE_COLLATION:
        return try_statement(self, "DO _binary'' COLLATE %N", name, TRUE) != MH_ER_UNKNOWN_COLLATION;
    case MH_FEATURE_SQL_MODE:
        return has_mode(self, name);
    case MH_FEATURE_ENGINE:
        return has_row(
            self, "SELECT 1 FROM information_schema.ENGINES WHERE ENGINE = %S AND SUPPORT IN ('YES', 'DEFAULT')", name);
    case MH_FEATURE_PLUGIN:
        return has_row(
            self, "SELECT 1 FROM information_schema.PLUGINS WHERE PLUGIN_NAME = %S AND PLUGIN_STATUS = 'ACTIVE'", name);
    case MH_FEATURE_TABLESPACE:
        return has_tablespace(self, name);
    default:
        return has_function(self, name);
    }
}

gboolean
mh_features_has(MhFeatures *self, MhFeature kind, const char *name)
{
    g_autofree char *key = g_strdup_printf("%d %s", kind, name);
    gpointer answer = NULL;
    if (self->failure == NULL && !g_hash_table_lookup_extended(self->answers, key, NULL, &answer)) {
        answer = GINT_TO_POINTER(ask(self, kind, name));
        g_hash_table_insert(self->answers, g_steal_pointer(&key), answer);
    }
    return self->failure != NULL || answer != NULL;
}

/* Without a current database that the account may write to, the server stops reading at the object's name. */
static void
enter_some_database(MhFeatures *self, const char *wanted)
{
    const char *candidates[] = { wanted, "mysql", "information_schema" };
    for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
        g_autoptr(GError) failure = NULL;
        mh_conn_use(self->conn, candidates[i], &failure);
        if (take_refusal(self, &failure) == 0)
            return;
    }
}

char *
mh_features_object_to(MhFeatures *self, const MhObject *object)
{
    enter_some_database(self, object->database);
    g_autoptr(GError) failure = NULL;
    if (self->failure == NULL && (object->charset == NULL || mh_conn_set_context(self->conn, object, &failure)))
        mh_conn_prepare(self->conn, object->definition, &failure);
    int refusal = take_refusal(self, &failure);
    if (self->failure == NULL && object->charset != NULL)
        mh_conn_set_context(self->conn, NULL, &self->failure);
    if (refusal != MH_ER_SYNTAX && refusal != MH_ER_UNKNOWN_DATA_TYPE)
        return NULL;
    const char *place = strstr(failure->message, "near '");
    return place != NULL ? g_strconcat("its syntax is not understood ", place, NULL) : g_strdup(failure->message);
}

/* The server may refuse the trial for other reasons only because its table is temporary. */
static gboolean
holds_for_any_table(int refusal)
{
    static const int numbers[] = { MH_ER_INVALID_DEFAULT,          MH_ER_BLOB_WITH_DEFAULT,
                                   MH_ER_FUNCTION_IN_DEFAULT,      MH_ER_KEY_TOO_LONG,
                                   MH_ER_INDEX_COLUMN_TOO_LONG,    MH_ER_BLOB_KEY_WITHOUT_LENGTH,
                                   MH_ER_COLUMN_TOO_LONG,          MH_ER_ROW_TOO_LARGE,
                                   MH_ER_INVALID_YEAR_LENGTH,      MH_ER_MARIADB_GENERATED_FUNCTION,
                                   MH_ER_MYSQL_GENERATED_FUNCTION, MH_ER_UNKNOWN_TABLE_OPTION,
                                   MH_ER_CHECK_USES_OTHER_COLUMN,  MH_ER_FUNCTION_IN_CHECK };
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (refusal == numbers[i])
            return TRUE;
    return FALSE;
}

static gboolean
keep_out_of_binlog(MhFeatures *self)
{
    const MhServer *server = mh_conn_server(self->conn);
    return !mh_server_variable_is_on(server, "log_bin") ||
           g_strcmp0(mh_server_variable(server, "binlog_format"), "ROW") == 0 ||
           try_statement(self, "SET sql_log_bin = %s", "0", TRUE) == 0;
}

char *
mh_features_try_table(MhFeatures *self, const MhObject *table)
{
    const char verb[] = "CREATE ";
    /* Another engine may reach outside the server. */
    gboolean is_local = g_strcmp0(table->engine, "InnoDB") == 0 || g_strcmp0(table->engine, "MyISAM") == 0;
    if (!is_local || !g_str_has_prefix(table->definition->str, verb) || !keep_out_of_binlog(self) ||
        self->failure != NULL)
        return NULL;
    enter_some_database(self, table->database);
    g_autoptr(GString) statement = g_string_new_len(table->definition->str, (gssize)table->definition->len);
    g_autoptr(GError) failure = NULL;
    if (mh_conn_run_text(self->conn, g_string_insert(statement, (gssize)strlen(verb), "TEMPORARY "), &failure))
        try_statement(self, "DROP TEMPORARY TABLE %N", table->name, TRUE);
    return holds_for_any_table(take_refusal(self, &failure)) ? g_strdup(failure->message) : NULL;
}

char *
mh_server_default_collations(const MhServer *server)
{
    /* The mode came with MariaDB 10.6. Before, utf8 had only one meaning. */
    const guint first_with_utf8_mode = 100600;
    const char *old_mode = mh_server_variable(server, "old_mode");
    gboolean is_wide = old_mode != NULL && mh_server_version_number(server) >= first_with_utf8_mode &&
                       strstr(old_mode, "UTF8_IS_UTF8MB3") == NULL;
    GString *list = g_string_new(is_wide ? "utf8=utf8mb4" : "utf8=utf8mb3");
    const char *of_utf8mb4 = mh_server_variable(server, "default_collation_for_utf8mb4");
    if (of_utf8mb4 != NULL)
        g_string_append_printf(list, ",utf8mb4=%s", of_utf8mb4);
    const char *mapped = mh_server_variable(server, "character_set_collations");
    if (mapped != NULL && *mapped != '\0')
        g_string_append_printf(list, ",%s", mapped);
    return g_string_free(list, FALSE);
}

gboolean
mh_conn_setting_is_on(MhConn *conn, const char *variable, gboolean *is_on, GError **error)
{
    g_autofree char *value = mh_server_variable(mh_conn_server(conn), variable) != NULL
                                 ? mh_conn_query_text(conn, error, "SELECT @@%s", variable)
                                 : g_strdup("0");
    *is_on = g_strcmp0(value, "0") != 0;
    return value != NULL;
}
