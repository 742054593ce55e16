#include "collations.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"

#define FIRST_MARIADB_WITH_UCA1400 101001
#define UCA_WEIGHT_BYTES 2

/* The collations of UTF-8 whose order can be followed, without "nopad_". Those for a language have contractions of
 * their own, or compare accents backwards. */
static const struct {
    const char *name;
    const char *levels; /* as the server numbers them */
} utf8_orders[] = {
    { "bin", "1" },
    { "general_ci", "1" },
    { "general_mysql500_ci", "1" },
    { "general1400_as_ci", "1" },
    { "unicode_ci", "1" },
    { "unicode_520_ci", "1" },
    { "0900_bin", "1" },
    { "0900_ai_ci", "1" },
    { "0900_as_ci", "12" },
    { "0900_as_cs", "123" },
    { "uca1400_ai_ci", "1" },
    { "uca1400_as_ci", "12" },
    { "uca1400_ai_cs", "13" },
    { "uca1400_as_cs", "123" },
};

typedef struct {
    MhCollations *owner;
    char *name;
    char *charset;
    gboolean is_single_byte;
    const char *levels; /* NULL if its order cannot be followed */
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

static const char *
find_utf8_levels(const char *name, const char *charset)
{
    if (!g_str_has_prefix(name, charset) || name[strlen(charset)] != '_')
        return NULL;
    g_autoptr(GString) order = g_string_new(name + strlen(charset) + 1);
    g_string_replace(order, "nopad_", "", 1);
    for (gsize i = 0; i < G_N_ELEMENTS(utf8_orders); i++)
        if (strcmp(order->str, utf8_orders[i].name) == 0)
            return utf8_orders[i].levels;
    return NULL;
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
        collation->levels = find_utf8_levels(name, charset);
    else if (collation->is_single_byte && mh_result_number(row, 5) == 1)
        collation->levels = "1";
    g_hash_table_insert(self->by_number, GUINT_TO_POINTER((guint)mh_result_number(row, 2)), collation);
    g_hash_table_insert(self->by_name, collation->name, collation);
    if (g_strcmp0(mh_result_text(row, 3), "Yes") == 0)
        g_hash_table_insert(self->by_name, collation->charset, collation);
}

/* clang-format off */
static const char list_sql[] =
    "SELECT COLLATION_NAME, CHARACTER_SET_NAME, ID, IS_DEFAULT, MAXLEN, SORTLEN"
    " FROM information_schema.COLLATIONS JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME)";
/* COLLATIONS has the uca1400 ones without a character set or a number. */
static const char list_uca1400_sql[] =
    " UNION ALL SELECT FULL_COLLATION_NAME, CHARACTER_SET_NAME, ID, IS_DEFAULT, MAXLEN, 0"
    " FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
    " JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME) WHERE FULL_COLLATION_NAME <> COLLATION_NAME";
/* clang-format on */

MhCollations *
mh_collations_read(MhConn *conn, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    gboolean has_uca1400 =
        mh_server_is_mariadb(server) && mh_server_version_number(server) >= FIRST_MARIADB_WITH_UCA1400;
    g_autoptr(MhResult) rows = mh_conn_query(conn, error, "%s%s", list_sql, has_uca1400 ? list_uca1400_sql : "");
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
    return collation == NULL ? name : collation->levels == NULL || is_irregular ? collation->name : NULL;
}

gboolean
mh_collations_is_single_byte(const MhCollations *self, const char *charset)
{
    const Collation *collation = find(self, charset);
    return collation != NULL && collation->is_single_byte;
}

/* MySQL gives all levels at once, with a weight of 0 between them. */
static MhValue
cut_level(MhValue weights, guint level)
{
    gsize start = 0;
    gsize end = 0;
    for (; end + UCA_WEIGHT_BYTES <= weights.length; end += UCA_WEIGHT_BYTES) {
        if (weights.data[end] != 0 || weights.data[end + 1] != 0)
            continue;
        if (level == 0)
            break;
        level--;
        start = end + UCA_WEIGHT_BYTES;
    }
    return level == 0 && end > start ? (MhValue){ weights.data + start, end - start } : (MhValue){ NULL, 0 };
}

static void
append_text(GString *out, const Collation *collation, const char *text, gsize length)
{
    mh_sql_append_hex(out, collation->charset, text, length);
    mh_sql_append(out, " COLLATE %N", collation->name);
}

/* Stands on the one row. */
static MhResult *
select_values(MhCollations *self, const GString *list, GError **error)
{
    MH_LOCK_SCOPE(&self->conn_lock);
    if (self->conn == NULL)
        self->conn = mh_conn_open(self->server, MH_SESSION_READ, error);
    g_autoptr(MhResult) row = self->conn != NULL ? mh_conn_query(self->conn, error, "SELECT %s", list->str) : NULL;
    if (row == NULL || mh_result_next(row))
        return g_steal_pointer(&row);
    mh_fail(error, MH_ERROR_FAILED, "the server gives no answer about its collations");
    return NULL;
}

static GPtrArray *
weigh(gpointer data, guint level, const GPtrArray *texts, GError **error)
{
    const Collation *collation = data;
    MhCollations *self = collation->owner;
    gboolean has_levels = strlen(collation->levels) > 1;
    gboolean is_mariadb = mh_server_is_mariadb(self->server);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < texts->len; i++) {
        const GString *text = texts->pdata[i];
        g_string_append(list, i > 0 ? ", WEIGHT_STRING(" : "WEIGHT_STRING(");
        append_text(list, collation, text->str, text->len);
        if (has_levels && is_mariadb)
            g_string_append_printf(list, " LEVEL %c", collation->levels[level]);
        g_string_append_c(list, ')');
    }
    g_autoptr(MhResult) row = select_values(self, list, error);
    if (row == NULL)
        return NULL;
    GPtrArray *weights = g_ptr_array_new_with_free_func(mh_string_free);
    for (guint i = 0; i < texts->len; i++) {
        MhValue value = mh_result_value(row, i);
        if (has_levels && !is_mariadb)
            value = cut_level(value, level);
        g_ptr_array_add(weights, g_string_new_len(value.data, (gssize)value.length));
    }
    return weights;
}

/* The rules are taken from a collation's name, and a release may change them. These texts differ in padding, case and
 * accents, and two have a contraction. */
static gboolean
check_order(const Collation *collation, MhWeights *weights, GError **error)
{
    static const char *const texts[] = { "",    "a", "a ", "a\t", "a\x01", "A",  "A ",
                                         "a b", "l", "la", "ä",   "Ä",     "l·", "L·a" };
    gboolean is_utf8 = mh_charset_is_utf8(collation->charset);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(mh_string_free);
    g_autoptr(GString) list = g_string_new("0");
    for (guint i = 0; i < G_N_ELEMENTS(texts) && (is_utf8 || g_str_is_ascii(texts[i])); i++) {
        g_ptr_array_add(keys, g_string_new(NULL));
        if (!mh_weights_append_key(weights, (MhValue){ texts[i], strlen(texts[i]) }, keys->pdata[i], error))
            return FALSE;
        for (guint k = 0; k < i; k++) {
            append_text(g_string_append(list, ", 1 + STRCMP("), collation, texts[i], strlen(texts[i]));
            append_text(g_string_append(list, ", "), collation, texts[k], strlen(texts[k]));
            g_string_append_c(list, ')');
        }
    }
    g_autoptr(MhResult) row = select_values(collation->owner, list, error);
    for (guint i = 0, column = 1; row != NULL && i < keys->len; i++) {
        for (guint k = 0; k < i; k++, column++) {
            const GString *one = keys->pdata[i];
            const GString *other = keys->pdata[k];
            int order = memcmp(one->str, other->str, MIN(one->len, other->len));
            if (mh_result_number(row, column) != (order < 0 ? 0 : order == 0 ? 1 : 2))
                return mh_fail(error, MH_ERROR_FAILED, "the server orders %s in an unknown way", collation->name);
        }
    }
    return row != NULL;
}

static MhWeights *
new_weights(Collation *collation, GError **error)
{
    /* MariaDB's 0900 collations are its uca1400 ones under MySQL's names. It pads accents and case even where it does
     * not pad letters. */
    gboolean is_mariadb = mh_server_is_mariadb(collation->owner->server);
    gboolean is_uca = strstr(collation->name, "_uca1400_") != NULL || strstr(collation->name, "_0900_a") != NULL;
    const MhCollationRules rules = { .name = collation->name,
                                     .charset = collation->charset,
                                     .levels = (guint)strlen(collation->levels),
                                     .pads = collation->pads,
                                     .pads_later_levels = is_mariadb,
                                     .contracts = is_mariadb && is_uca,
                                     .weigh = weigh,
                                     .data = collation };
    g_autoptr(MhWeights) weights = mh_weights_new(&rules, error);
    return weights != NULL && check_order(collation, weights, error) ? g_steal_pointer(&weights) : NULL;
}

MhWeights *
mh_collations_find_weights(gpointer self, guint number, GError **error)
{
    MhCollations *collations = self;
    Collation *collation = g_hash_table_lookup(collations->by_number, GUINT_TO_POINTER(number));
    if (collation == NULL || collation->levels == NULL) {
        mh_fail(error, MH_ERROR_FAILED, "the order of collation %u is not known", number);
        return NULL;
    }
    MH_LOCK_SCOPE(&collations->weights_lock);
    if (collation->weights == NULL)
        collation->weights = new_weights(collation, error);
    return collation->weights;
}
