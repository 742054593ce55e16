#include "collations.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"

/* Of UTF-8, those that have one level of weights, and in which no two characters weigh as one. */
static const char *const plain_utf8[] = {
    "bin",        "general_ci",     "general_nopad_ci", "general_mysql500_ci",  "nopad_bin",  "0900_bin",
    "unicode_ci", "unicode_520_ci", "unicode_nopad_ci", "unicode_520_nopad_ci", "0900_ai_ci", NULL,
};

typedef struct {
    MhCollations *owner;
    char *name;
    char *charset;
    gboolean is_single_byte;
    gboolean is_plain;
    gboolean pads;
    MhWeights *weights;
} Collation;

struct MhCollations {
    MhServer *server;
    GHashTable *by_number;
    GHashTable *by_name; /* a character set's name stands for its default */
    pthread_mutex_t weights_lock;
    pthread_mutex_t conn_lock;
    MhConn *conn;
};

static void
collation_free(gpointer data)
{
    Collation *self = data;
    g_clear_pointer(&self->weights, mh_weights_free);
    g_free(self->name);
    g_free(self->charset);
    g_free(self);
}

static void
add_collation(MhCollations *self, const MhResult *row)
{
    Collation *collation = g_new(Collation, 1);
    const char *name = mh_result_text(row, 0);
    const char *charset = mh_result_text(row, 1);
    *collation = (Collation){ .owner = self,
                              .name = g_strdup(name),
                              .charset = g_strdup(charset),
                              .is_single_byte = mh_result_number(row, 4) == 1,
                              .pads = strstr(name, "_nopad_") == NULL && strstr(name, "_0900_") == NULL };
    if (mh_charset_is_utf8(charset))
        collation->is_plain = g_str_has_prefix(name, charset) && name[strlen(charset)] == '_' &&
                              mh_name_index(plain_utf8, name + strlen(charset) + 1) >= 0;
    else
        collation->is_plain = collation->is_single_byte && mh_result_number(row, 5) == 1;
    g_hash_table_insert(self->by_number, GUINT_TO_POINTER((guint)mh_result_number(row, 2)), collation);
    g_hash_table_insert(self->by_name, collation->name, collation);
    if (g_strcmp0(mh_result_text(row, 3), "Yes") == 0)
        g_hash_table_insert(self->by_name, collation->charset, collation);
}

MhCollations *
mh_collations_read(MhConn *conn, GError **error)
{
    g_autoptr(MhResult) rows =
        mh_conn_query(conn, error,
                      "SELECT COLLATION_NAME, CHARACTER_SET_NAME, ID, IS_DEFAULT, MAXLEN, SORTLEN"
                      " FROM information_schema.COLLATIONS JOIN information_schema.CHARACTER_SETS"
                      " USING (CHARACTER_SET_NAME)");
    if (rows == NULL)
        return NULL;
    MhCollations *self = g_new0(MhCollations, 1);
    self->server = mh_conn_server(conn);
    self->by_number = g_hash_table_new_full(NULL, NULL, NULL, collation_free);
    self->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    pthread_mutex_init(&self->weights_lock, NULL);
    pthread_mutex_init(&self->conn_lock, NULL);
    while (mh_result_next(rows))
        add_collation(self, rows);
    return self;
}

void
mh_collations_disconnect(MhCollations *self)
{
    g_clear_pointer(&self->conn, mh_conn_free);
}

void
mh_collations_free(MhCollations *self)
{
    mh_collations_disconnect(self);
    g_hash_table_unref(self->by_name);
    g_hash_table_unref(self->by_number);
    pthread_mutex_destroy(&self->weights_lock);
    pthread_mutex_destroy(&self->conn_lock);
    g_free(self);
}

static const Collation *
find(const MhCollations *self, const char *name)
{
    gboolean has_old_name = strcmp(name, "utf8") == 0 || g_str_has_prefix(name, "utf8_");
    g_autofree char *new_name = has_old_name ? g_strconcat("utf8mb3", name + strlen("utf8"), NULL) : NULL;
    return g_hash_table_lookup(self->by_name, has_old_name ? new_name : name);
}

const char *
mh_collations_obstacle(const MhCollations *self, const MhColumnDef *column)
{
    const char *name = column->collation != NULL ? column->collation : column->charset;
    const Collation *collation = find(self, name);
    /* MariaDB compares a CHAR with some of its padding then. */
    gboolean is_irregular = collation != NULL && !collation->pads && mh_server_is_mariadb(self->server) &&
                            strcmp(column->type, "char") == 0;
    return collation == NULL ? name : !collation->is_plain || is_irregular ? collation->name : NULL;
}

gboolean
mh_collations_is_single_byte(const MhCollations *self, const char *charset)
{
    const Collation *collation = find(self, charset);
    return collation != NULL && collation->is_single_byte;
}

static GPtrArray *
weigh(gpointer data, const GPtrArray *texts, GError **error)
{
    const Collation *collation = data;
    MhCollations *self = collation->owner;
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < texts->len; i++) {
        const GString *text = texts->pdata[i];
        g_string_append(list, i > 0 ? ", WEIGHT_STRING(" : "WEIGHT_STRING(");
        mh_sql_append_hex(list, collation->charset, text->str, text->len);
        mh_sql_append(list, " COLLATE %N)", collation->name);
    }
    MH_LOCK_SCOPE(&self->conn_lock);
    if (self->conn == NULL)
        self->conn = mh_conn_open(self->server, MH_SESSION_READ, error);
    g_autoptr(MhResult) row = self->conn != NULL ? mh_conn_query(self->conn, error, "SELECT %s", list->str) : NULL;
    if (row == NULL)
        return NULL;
    gboolean has_row = mh_result_next(row);
    GPtrArray *weights = g_ptr_array_new_with_free_func(mh_string_free);
    for (guint i = 0; i < texts->len; i++) {
        MhValue value = has_row ? mh_result_value(row, i) : (MhValue){ NULL, 0 };
        g_ptr_array_add(weights, g_string_new_len(value.data, (gssize)value.length));
    }
    return weights;
}

MhWeights *
mh_collations_find_weights(gpointer self, guint number, GError **error)
{
    MhCollations *collations = self;
    Collation *collation = g_hash_table_lookup(collations->by_number, GUINT_TO_POINTER(number));
    if (collation == NULL || !collation->is_plain) {
        mh_fail(error, MH_ERROR_FAILED, "the order of collation %u is not known", number);
        return NULL;
    }
    MH_LOCK_SCOPE(&collations->weights_lock);
    if (collation->weights == NULL)
        collation->weights = mh_weights_new(collation->charset, collation->pads, weigh, collation, error);
    return collation->weights;
}
