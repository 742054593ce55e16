#include "myhaul/model/catalog.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"

const char *const mh_object_kind_names[] = { "database", "sequence",  "table", "library", "package", "package body",
                                             "function", "procedure", "view",  "trigger", "event",   NULL };
const char *const mh_encoding_names[] = { "number", "float",  "double", "ordinal", "temporal",
                                          "text",   "binary", "parsed", NULL };
const char *const mh_format_names[] = { "tsv", "csv", "sql", "parquet", NULL };
const char *const mh_compression_names[] = { "zstd", "gzip", "none", NULL };
const char *const mh_layout_names[] = { "myhaul", "mydumper", NULL };
const char *const mh_duplicate_policy_names[] = { "fail", "ignore", "replace", NULL };

MhColumn *
mh_column_new(const char *name, const char *type, MhEncoding encoding, const char *charset)
{
    MhColumn *self = g_new0(MhColumn, 1);
    self->name = g_strdup(name);
    self->type = g_strdup(type);
    self->encoding = encoding;
    self->charset = encoding == MH_ENCODING_TEXT ? g_strdup(charset) : NULL;
    return self;
}

void
mh_column_free(MhColumn *self)
{
    g_free(self->name);
    g_free(self->type);
    g_free(self->charset);
    g_free(self->arguments);
    g_free(self->expression);
    g_free(self);
}

gboolean
mh_column_has_members(const MhColumn *self)
{
    return strcmp(self->type, "enum") == 0 || strcmp(self->type, "set") == 0;
}

gboolean
mh_value_is_enum_error(const MhColumn *column, MhValue value)
{
    return value.data != NULL && (column->encoding == MH_ENCODING_ORDINAL ? value.data[0] == '0' : value.length == 0) &&
           strcmp(column->type, "enum") == 0;
}

int
mh_columns_find(const GPtrArray *columns, const char *name)
{
    int similar = -1;
    for (guint i = 0; i < columns->len; i++) {
        const char *other = ((const MhColumn *)columns->pdata[i])->name;
        /* GLib knows of more letters that have a case than the server does. */
        if (strcmp(other, name) == 0)
            return (int)i;
        if (similar < 0 && mh_equal_but_for_case(other, name))
            similar = (int)i;
    }
    return similar;
}

char *
mh_table_describe_loss(const MhObject *table)
{
    if (table->is_masked)
        return g_strdup_printf("%s loses all its rows, and those of the dump are masked or cut short", table->label);
    if (table->where != NULL)
        return g_strdup_printf("%s loses all its rows, and the dump has only those where %s", table->label,
                               table->where);
    return NULL;
}

void
mh_table_forget_rows(MhObject *table)
{
    table->has_rows = FALSE;
    table->rows = table->bytes = 0;
    g_ptr_array_set_size(table->columns, 0);
    g_ptr_array_set_size(table->generated, 0);
    g_ptr_array_set_size(table->key, 0);
    g_clear_pointer(&table->key_name, g_free);
    g_clear_pointer(&table->row_start, g_free);
    g_clear_pointer(&table->row_end, g_free);
}

static void
histogram_free(gpointer data)
{
    MhHistogram *self = data;
    g_free(self->column);
    g_free(self->data);
    g_free(self);
}

static void
set_names(MhObject *self, const char *database, const char *name)
{
    self->database = g_strdup(database);
    self->name = g_strdup(name);
    self->label = self->kind == MH_OBJECT_DATABASE
                      ? g_strdup_printf("database %s", database)
                      : g_strdup_printf("%s %s.%s", mh_object_kind_names[self->kind], database, name);
}

MhObject *
mh_object_new(MhObjectKind kind, const char *database, const char *name)
{
    MhObject *self = g_atomic_rc_box_new0(MhObject);
    self->kind = kind;
    set_names(self, database, name);
    self->columns = g_ptr_array_new_with_free_func((GDestroyNotify)mh_column_free);
    self->generated = g_ptr_array_new_with_free_func((GDestroyNotify)mh_column_free);
    self->histograms = g_ptr_array_new_with_free_func(histogram_free);
    self->key = g_ptr_array_new_with_free_func((GDestroyNotify)mh_column_free);
    return self;
}

MhObject *
mh_object_ref(MhObject *self)
{
    return g_atomic_rc_box_acquire(self);
}

/* All but its names. */
#define OBJECT_STRINGS(object)                                                                                         \
    {                                                                                                                  \
        &(object)->path, &(object)->sql_mode, &(object)->charset, &(object)->collation, &(object)->table,              \
            &(object)->database_collation, &(object)->time_zone, &(object)->cycles, &(object)->next_value,             \
            &(object)->engine, &(object)->key_name, &(object)->where, &(object)->rules_sha256, &(object)->row_start,   \
            &(object)->row_end, &(object)->layout_data, &(object)->omission, &(object)->definition_flaw,               \
            &(object)->rows_flaw                                                                                       \
    }

static gpointer
column_copy(gconstpointer original, G_GNUC_UNUSED gpointer data)
{
    MhColumn *self = g_memdup2(original, sizeof *self);
    self->name = g_strdup(self->name);
    self->type = g_strdup(self->type);
    self->charset = g_strdup(self->charset);
    self->arguments = g_strdup(self->arguments);
    self->expression = g_strdup(self->expression);
    return self;
}

MhObject *
mh_object_new_sharing(MhObject *original, const char *database, const char *name)
{
    MhObject *self = g_atomic_rc_box_dup(sizeof *original, original);
    set_names(self, database, name);
    char **strings[] = OBJECT_STRINGS(self);
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = g_strdup(*strings[i]);
    if (original->definition != NULL)
        self->definition =
            mh_string_shrink(g_string_new_len(original->definition->str, (gssize)original->definition->len));
    g_ptr_array_ref(self->columns);
    g_ptr_array_ref(self->generated);
    g_ptr_array_ref(self->key);
    self->histograms = g_ptr_array_ref(original->histograms);
    self->loadable_functions = g_strdupv(original->loadable_functions);
    self->srids = g_strdupv(original->srids);
    self->left_out = g_strdupv(original->left_out);
    self->original = mh_object_ref(original);
    self->translated = FALSE;
    self->obstacles = NULL;
    return self;
}

void
mh_object_unshare_columns(MhObject *self)
{
    GPtrArray **lists[] = { &self->columns, &self->generated, &self->key };
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(GPtrArray) shared = *lists[i];
        *lists[i] = g_ptr_array_copy(shared, column_copy, NULL);
    }
}

MhObject *
mh_object_new_from(MhObject *original, const char *database, const char *name)
{
    MhObject *self = mh_object_new_sharing(original, database, name);
    mh_object_unshare_columns(self);
    return self;
}

void
mh_object_move(MhObject *self, const char *database)
{
    char *old_database = self->database;
    g_autofree char *old_name = self->name;
    g_free(self->label);
    set_names(self, database, self->kind == MH_OBJECT_DATABASE ? database : old_name);
    g_free(old_database);
}

MhObject *
mh_object_copy(MhObject *object)
{
    MhObject *self = mh_object_new_sharing(object, object->database, object->name);
    g_clear_pointer(&self->original, mh_object_unref);
    return self;
}

void
mh_object_share_definition(MhObject *self)
{
    GString *original = self->original->definition;
    if (self->definition == NULL || original == NULL || !g_string_equal(self->definition, original))
        return;
    g_string_free(self->definition, TRUE);
    self->definition = original;
}

gboolean
mh_object_is_unchanged(const MhObject *self)
{
    const MhObject *original = self->original;
    char *const *ours[] = OBJECT_STRINGS(self);
    char *const *theirs[] = OBJECT_STRINGS(original);
    for (gsize i = 0; i < G_N_ELEMENTS(ours); i++)
        if (g_strcmp0(*ours[i], *theirs[i]) != 0)
            return FALSE;
    return strcmp(self->database, original->database) == 0 && strcmp(self->name, original->name) == 0 &&
           self->definition == original->definition && self->columns == original->columns && !self->translated &&
           self->obstacles == NULL;
}

void
mh_object_add_obstacle(MhObject *self, const char *format, ...)
{
    if (self->obstacles == NULL)
        self->obstacles = g_ptr_array_new_with_free_func(g_free);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *obstacle = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!mh_strings_contain(self->obstacles, obstacle))
        g_ptr_array_add(self->obstacles, g_steal_pointer(&obstacle));
}

static void
object_clear(gpointer data)
{
    MH_TAKE_OVER(data);
    MhObject *self = data;
    g_free(self->database);
    g_free(self->name);
    g_free(self->label);
    g_strfreev(self->left_out);
    g_strfreev(self->srids);
    g_strfreev(self->loadable_functions);
    g_ptr_array_unref(self->histograms);
    if (self->original == NULL || self->definition != self->original->definition)
        g_clear_pointer(&self->definition, mh_string_free);
    g_clear_pointer(&self->original, mh_object_unref);
    g_clear_pointer(&self->obstacles, g_ptr_array_unref);
    char **strings[] = OBJECT_STRINGS(self);
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(*strings[i]);
    g_ptr_array_unref(self->columns);
    g_ptr_array_unref(self->key);
    g_ptr_array_unref(self->generated);
}

void
mh_object_unref(MhObject *self)
{
    mh_box_release(self, object_clear);
}

char *
mh_object_key(MhObjectKind kind, const char *database, const char *name)
{
    if (kind == MH_OBJECT_VIEW || kind == MH_OBJECT_SEQUENCE)
        kind = MH_OBJECT_TABLE;
    return g_strdup_printf("%d:%zu:%s%s", (int)kind, strlen(database), database, name);
}

char *
mh_table_key(const char *database, const char *table)
{
    return mh_object_key(table != NULL ? MH_OBJECT_TABLE : MH_OBJECT_DATABASE, database, table != NULL ? table : "");
}

gboolean
mh_object_is_like_table(const MhObject *self)
{
    return self->kind == MH_OBJECT_TABLE || self->kind == MH_OBJECT_VIEW || self->kind == MH_OBJECT_SEQUENCE;
}

gboolean
mh_object_is_transactional(const MhObject *self)
{
    static const char *const engines[] = { "InnoDB", "RocksDB", "TokuDB", NULL };
    return mh_name_index(engines, self->engine) >= 0;
}

gboolean
mh_database_is_system(const char *name)
{
    static const char *const names[] = {
        "mysql", "sys", "information_schema", "performance_schema", "ndbinfo", "mysql_innodb_cluster_metadata", NULL
    };
    /* The prefix marks a stray folder in the data directory, such as lost+found. */
    return g_strv_contains(names, name) || g_str_has_prefix(name, "#mysql50#");
}

gboolean
mh_table_is_server_state(const MhObject *self)
{
    static const char *const names[] = {
        "general_log",          "slow_log",       "innodb_index_stats",   "innodb_table_stats",
        "gtid_executed",        "gtid_slave_pos", "slave_master_info",    "slave_worker_info",
        "slave_relay_log_info", MH_TUNING_TABLE,  "transaction_registry", NULL
    };
    return self->kind == MH_OBJECT_TABLE && strcmp(self->database, "mysql") == 0 &&
           mh_name_index(names, self->name) >= 0;
}

gboolean
mh_table_owns_rows(const MhObject *self)
{
    static const char *const rows_elsewhere[] = { "MRG_MyISAM", "FEDERATED", "BLACKHOLE",          "SPIDER", "CONNECT",
                                                  "SPHINX",     "OQGRAPH",   "PERFORMANCE_SCHEMA", NULL };
    /* The server's logs can be neither locked nor filled. */
    static const char *const logs[] = { "general_log", "slow_log", "transaction_registry", NULL };
    return self->kind == MH_OBJECT_TABLE && mh_name_index(rows_elsewhere, self->engine) < 0 &&
           (strcmp(self->database, "mysql") != 0 || mh_name_index(logs, self->name) < 0);
}

guint64
mh_table_row_size(const MhObject *self)
{
    /* The size lags behind the row count after a bulk load. */
    return MAX(self->bytes / MAX(self->rows, 1), 8 + 4 * (guint64)self->columns->len);
}

GPtrArray *
mh_object_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)mh_object_unref);
}

static void
reference_system_free(gpointer data)
{
    MhReferenceSystem *self = data;
    g_free(self->name);
    g_free(self->definition);
    g_free(self->organization);
    g_free(self->organization_id);
    g_free(self->description);
    g_free(self);
}

GPtrArray *
mh_reference_system_list_new(void)
{
    return g_ptr_array_new_with_free_func(reference_system_free);
}

MhCatalog *
mh_catalog_new(void)
{
    MhCatalog *self = g_atomic_rc_box_new0(MhCatalog);
    self->knows_origin = TRUE;
    self->objects = mh_object_list_new();
    self->reference_systems = mh_reference_system_list_new();
    return self;
}

#define ORIGIN_STRINGS(origin)                                                                                         \
    {                                                                                                                  \
        &(origin).address, &(origin).version, &(origin).flavor, &(origin).time, &(origin).lock_method,                 \
            &(origin).position.file, &(origin).position.offset, &(origin).position.gtid_set, &(origin).login,          \
            &(origin).hostname, &(origin).server_uuid, &(origin).gtid_mode, &(origin).binlog_format,                   \
            &(origin).system_zone, &(origin).witness, &(origin).default_collations, &(origin).fulltext_settings,       \
            &(origin).statement_settings                                                                               \
    }

MhCatalog *
mh_catalog_new_like(const MhCatalog *other)
{
    MhCatalog *self = mh_catalog_new();
    self->format = other->format;
    self->compression = other->compression;
    self->layout = other->layout;
    self->duplicates = other->duplicates;
    self->layout_data = other->layout_data;
    self->knows_origin = other->knows_origin;
    g_ptr_array_unref(self->reference_systems);
    self->reference_systems = g_ptr_array_ref(other->reference_systems);
    self->origin = other->origin;
    char **strings[] = ORIGIN_STRINGS(self->origin);
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = g_strdup(*strings[i]);
    if (self->origin.upstreams != NULL)
        g_ptr_array_ref(self->origin.upstreams);
    return self;
}

MhCatalog *
mh_catalog_ref(MhCatalog *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void
upstream_free(gpointer data)
{
    MhUpstream *self = data;
    g_free(self->channel);
    g_free(self->host);
    g_free(self->server_uuid);
    mh_binlog_position_clear(&self->position);
    g_free(self);
}

GPtrArray *
mh_upstream_list_new(void)
{
    return g_ptr_array_new_with_free_func(upstream_free);
}

void
mh_origin_clear(MhOrigin *self)
{
    char **strings[] = ORIGIN_STRINGS(*self);
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        g_clear_pointer(strings[i], g_free);
    g_clear_pointer(&self->upstreams, g_ptr_array_unref);
}

static void
catalog_clear(gpointer data)
{
    MH_TAKE_OVER(data);
    MhCatalog *self = data;
    mh_origin_clear(&self->origin);
    g_ptr_array_unref(self->objects);
    g_ptr_array_unref(self->reference_systems);
    g_clear_pointer(&self->accounts, g_ptr_array_unref);
}

void
mh_catalog_unref(MhCatalog *self)
{
    mh_box_release(self, catalog_clear);
}

guint
mh_catalog_count(const MhCatalog *self, MhObjectKind kind)
{
    guint count = 0;
    for (guint i = 0; i < self->objects->len; i++)
        count += ((const MhObject *)self->objects->pdata[i])->kind == kind;
    return count;
}
