#include "records.h"

#include "myhaul/base/bytes.h"
#include "myhaul/layout/native/fields.h"
#include "myhaul/rows/text_reader.h"
#include "myhaul/rows/values.h"
#include "myhaul/sql/account/account_sql.h"

#define FORMAT_NAME "myhaul"
#define MOST_COLUMNS 4096
#define MOST_KEY_PARTS 33
#define MOST_KEY_MEMBERS 255
#define MOST_UPSTREAMS 1024
#define MOST_REFERENCE_SYSTEMS 65536
#define LONGEST_NAME 64

#define FIELD(record, name, kind, member, ...)                                                                         \
    {                                                                                                                  \
        .key = (name), .type = MH_FIELD_##kind, .offset = offsetof(record, member), __VA_ARGS__                        \
    }
#define REQUIRED(record, name, kind, member) FIELD(record, name, kind, member, .required = TRUE)
#define OPTIONAL(record, name, kind, member) FIELD(record, name, kind, member, .required = FALSE)
#define CHOICE(record, name, member, names) FIELD(record, name, CHOICE, member, .required = TRUE, .choices = (names))
#define OPTIONAL_CHOICE(record, name, member, names) FIELD(record, name, CHOICE, member, .choices = (names))

static const MhField manifest_fields[] = {
    REQUIRED(MhManifest, "version", SMALL, version),
    REQUIRED(MhManifest, "tool", TEXT, tool),
    REQUIRED(MhManifest, "started", TEXT, started),
    REQUIRED(MhManifest, "finished", TEXT, finished),
    OPTIONAL(MhManifest, "time", TEXT, time),
    REQUIRED(MhManifest, "objects", COUNT, objects),
    OPTIONAL(MhManifest, "flawed_objects", COUNT, flawed_objects),
    REQUIRED(MhManifest, "chunks", COUNT, chunks),
    REQUIRED(MhManifest, "rows", COUNT, rows),
    REQUIRED(MhManifest, "bytes", COUNT, bytes),
    REQUIRED(MhManifest, "file_bytes", COUNT, file_bytes),
    REQUIRED(MhManifest, "sums_sha256", SHA256, sums_sha256),
    OPTIONAL(MhManifest, "encryption", TEXT, encryption),
    OPTIONAL(MhManifest, "has_accounts", FLAG, has_accounts),
    OPTIONAL(MhManifest, "selection", STRINGS, selection),
    OPTIONAL(MhManifest, "lesser", TEXT, shrunken),
    OPTIONAL(MhManifest, "shared_bytes", COUNT, shared_bytes),
    OPTIONAL(MhManifest, "clock_from", COUNT, clock_from),
    OPTIONAL(MhManifest, "clock_to", COUNT, clock_to),
    { 0 },
};

static const MhField place_fields[] = {
    OPTIONAL(MhLogPlace, "upstream", FLAG, is_upstream),
    OPTIONAL(MhLogPlace, "server_id", SMALL, server_id),
    OPTIONAL(MhLogPlace, "server_uuid", TEXT, server_uuid),
    OPTIONAL(MhLogPlace, "file", TEXT, file),
    OPTIONAL(MhLogPlace, "offset", COUNT, offset),
    OPTIONAL(MhLogPlace, "gtid_set", TEXT, gtid_set),
    OPTIONAL(MhLogPlace, "local_gtids", FLAG, has_local_gtids),
    { 0 },
};

static const MhField header_fields[] = {
    CHOICE(MhCatalog, "rows_as", format, mh_format_names),
    CHOICE(MhCatalog, "compression", compression, mh_compression_names),
    OPTIONAL_CHOICE(MhCatalog, "layout", layout, mh_layout_names),
    OPTIONAL_CHOICE(MhCatalog, "duplicates", duplicates, mh_duplicate_policy_names),
    OPTIONAL(MhCatalog, "local_time", FLAG, origin.in_local_time),
    REQUIRED(MhCatalog, "server", TEXT, origin.address),
    REQUIRED(MhCatalog, "server_version", TEXT, origin.version),
    REQUIRED(MhCatalog, "flavor", TEXT, origin.flavor),
    REQUIRED(MhCatalog, "time", TEXT, origin.time),
    REQUIRED(MhCatalog, "lock", TEXT, origin.lock_method),
    REQUIRED(MhCatalog, "consistent", FLAG, origin.consistent),
    OPTIONAL(MhCatalog, "ignores_case", FLAG, origin.ignores_case),
    OPTIONAL(MhCatalog, "default_collations", TEXT, origin.default_collations),
    OPTIONAL(MhCatalog, "fulltext_settings", TEXT, origin.fulltext_settings),
    OPTIONAL(MhCatalog, "statement_settings", TEXT, origin.statement_settings),
    OPTIONAL(MhCatalog, "binlog_file", TEXT, origin.position.file),
    OPTIONAL(MhCatalog, "binlog_position", INTEGER, origin.position.offset),
    OPTIONAL(MhCatalog, "gtid_set", TEXT, origin.position.gtid_set),
    REQUIRED(MhCatalog, "position_exact", FLAG, origin.position.is_exact),
    OPTIONAL(MhCatalog, "login", TEXT, origin.login),
    OPTIONAL(MhCatalog, "hostname", TEXT, origin.hostname),
    OPTIONAL(MhCatalog, "server_port", SMALL, origin.port),
    OPTIONAL(MhCatalog, "server_id", SMALL, origin.server_id),
    OPTIONAL(MhCatalog, "server_uuid", TEXT, origin.server_uuid),
    OPTIONAL(MhCatalog, "gtid_mode", TEXT, origin.gtid_mode),
    OPTIONAL(MhCatalog, "binlog_format", TEXT, origin.binlog_format),
    OPTIONAL(MhCatalog, "system_zone", TEXT, origin.system_zone),
    OPTIONAL(MhCatalog, "logs_replicated", FLAG, origin.logs_replicated),
    OPTIONAL(MhCatalog, "lacks_tls", FLAG, origin.lacks_tls),
    OPTIONAL(MhCatalog, "managed", FLAG, origin.is_managed),
    OPTIONAL(MhCatalog, "partial", FLAG, origin.is_partial),
    OPTIONAL(MhCatalog, "lacks_triggers", FLAG, origin.lacks_triggers),
    { 0 },
};

static const MhField upstream_fields[] = {
    REQUIRED(MhUpstream, "channel", TEXT, channel),
    OPTIONAL(MhUpstream, "host", TEXT, host),
    REQUIRED(MhUpstream, "port", SMALL, port),
    OPTIONAL(MhUpstream, "server_id", SMALL, server_id),
    OPTIONAL(MhUpstream, "server_uuid", TEXT, server_uuid),
    OPTIONAL(MhUpstream, "binlog_file", TEXT, position.file),
    OPTIONAL(MhUpstream, "binlog_position", INTEGER, position.offset),
    OPTIONAL(MhUpstream, "gtid_set", TEXT, position.gtid_set),
    REQUIRED(MhUpstream, "position_exact", FLAG, position.is_exact),
    { 0 },
};

static const MhField identity_fields[] = {
    CHOICE(MhObject, "kind", kind, mh_object_kind_names),
    REQUIRED(MhObject, "database", TEXT, database),
    REQUIRED(MhObject, "name", TEXT, name),
    { 0 },
};

static const MhField object_fields[] = {
    OPTIONAL(MhObject, "omission", TEXT, omission),
    OPTIONAL(MhObject, "definition_flaw", TEXT, definition_flaw),
    OPTIONAL(MhObject, "rows_flaw", TEXT, rows_flaw),
    OPTIONAL(MhObject, "loadable_functions", STRINGS, loadable_functions),
    OPTIONAL(MhObject, "srids", STRINGS, srids),
    OPTIONAL(MhObject, "read_only", FLAG, is_read_only),
    OPTIONAL(MhObject, "sql_mode", TEXT, sql_mode),
    OPTIONAL(MhObject, "charset", WORD, charset),
    OPTIONAL(MhObject, "collation", WORD, collation),
    OPTIONAL(MhObject, "database_collation", WORD, database_collation),
    OPTIONAL(MhObject, "time_zone", TEXT, time_zone),
    OPTIONAL(MhObject, "partial", FLAG, is_partial),
    OPTIONAL(MhObject, "left_out", STRINGS, left_out),
    OPTIONAL(MhObject, "table", TEXT, table),
    OPTIONAL(MhObject, "broken", FLAG, broken),
    OPTIONAL(MhObject, "next_value", INTEGER, next_value),
    OPTIONAL(MhObject, "cycles", INTEGER, cycles),
    OPTIONAL(MhObject, "engine", TEXT, engine),
    OPTIONAL(MhObject, "has_rows", FLAG, has_rows),
    OPTIONAL(MhObject, "row_start", TEXT, row_start),
    OPTIONAL(MhObject, "row_end", TEXT, row_end),
    OPTIONAL(MhObject, "where", TEXT, where),
    OPTIONAL(MhObject, "masked", FLAG, is_masked),
    OPTIONAL(MhObject, "rules_sha256", TEXT, rules_sha256),
    OPTIONAL(MhObject, "estimated_rows", COUNT, rows),
    OPTIONAL(MhObject, "estimated_bytes", COUNT, bytes),
    OPTIONAL(MhObject, "key_name", TEXT, key_name),
    { 0 },
};

static const MhField column_fields[] = {
    REQUIRED(MhColumn, "name", TEXT, name),
    REQUIRED(MhColumn, "type", WORD, type),
    CHOICE(MhColumn, "as", encoding, mh_encoding_names),
    OPTIONAL(MhColumn, "charset", WORD, charset),
    OPTIONAL(MhColumn, "arguments", TEXT, arguments),
    OPTIONAL(MhColumn, "nullable", FLAG, nullable),
    OPTIONAL(MhColumn, "precision", SMALL, precision),
    OPTIONAL(MhColumn, "scale", SMALL, scale),
    OPTIONAL(MhColumn, "unsigned", FLAG, is_unsigned),
    OPTIONAL(MhColumn, "descending", FLAG, descending),
    OPTIONAL(MhColumn, "members", SMALL, members),
    OPTIONAL(MhColumn, "json_types", FLAG, json_types),
    OPTIONAL(MhColumn, "end_year", SMALL, end_year),
    { 0 },
};

static const MhField histogram_fields[] = {
    REQUIRED(MhHistogram, "column", TEXT, column),
    OPTIONAL(MhHistogram, "buckets", SMALL, buckets),
    OPTIONAL(MhHistogram, "auto_update", FLAG, updates_itself),
    OPTIONAL(MhHistogram, "data", TEXT, data),
    { 0 },
};

static const MhField reference_system_fields[] = {
    REQUIRED(MhReferenceSystem, "srid", SMALL, id),
    REQUIRED(MhReferenceSystem, "name", TEXT, name),
    REQUIRED(MhReferenceSystem, "definition", TEXT, definition),
    OPTIONAL(MhReferenceSystem, "organization", TEXT, organization),
    OPTIONAL(MhReferenceSystem, "organization_id", INTEGER, organization_id),
    OPTIONAL(MhReferenceSystem, "description", TEXT, description),
    { 0 },
};

static const MhField account_fields[] = {
    REQUIRED(MhAccount, "user", TEXT, user),         OPTIONAL(MhAccount, "host", TEXT, host),
    OPTIONAL(MhAccount, "role", FLAG, is_role),      OPTIONAL(MhAccount, "plugin", TEXT, plugin),
    OPTIONAL(MhAccount, "create", TEXT, definition), OPTIONAL(MhAccount, "alter", STRINGS, alterations),
    REQUIRED(MhAccount, "grants", STRINGS, grants),  { 0 },
};

static const MhField chunk_fields[] = {
    REQUIRED(MhChunk, "file", TEXT, file),
    REQUIRED(MhChunk, "sha256", SHA256, sha256),
    REQUIRED(MhChunk, "file_bytes", COUNT, file_size),
    REQUIRED(MhChunk, "bytes", COUNT, bytes),
    REQUIRED(MhChunk, "rows", COUNT, checksum.rows),
    REQUIRED(MhChunk, "largest_row", COUNT, checksum.largest_row),
    REQUIRED(MhChunk, "digest", DIGEST, checksum.digest),
    OPTIONAL(MhChunk, "generated_digest", DIGEST, generated.digest),
    OPTIONAL(MhChunk, "enum_errors", COUNT, enum_errors),
    OPTIONAL(MhChunk, "warning", TEXT, warning),
    OPTIONAL(MhChunk, "typed_json", FLAG, special.typed_json),
    OPTIONAL(MhChunk, "empty_geometry", FLAG, special.empty_geometry),
    OPTIONAL(MhChunk, "zero_length", FLAG, special.zero_length),
    OPTIONAL(MhChunk, "negative_zero", FLAG, special.negative_zero),
    { 0 },
};

/* Only a sidecar has chunks with `layout_data`. */
static const MhField text_file_fields[] = {
    OPTIONAL(MhTextFile, "statement", TEXT, statement),
    { 0 },
};

static const MhField bound_fields[] = {
    OPTIONAL(MhChunk, "lower", STRINGS, lower),
    OPTIONAL(MhChunk, "upper", STRINGS, upper),
    { 0 },
};

static json_t *
list_to_json(const GPtrArray *records, const MhField *fields)
{
    json_t *array = json_array();
    for (guint i = 0; i < records->len; i++)
        json_array_append_new(array, mh_fields_write(json_object(), fields, records->pdata[i]));
    return array;
}

json_t *
mh_manifest_to_json(const MhManifest *manifest)
{
    json_t *json = mh_fields_write(json_pack("{ss}", "format", FORMAT_NAME), manifest_fields, manifest);
    if (manifest->places == NULL)
        return json;
    json_object_set_new(json, "binlog", list_to_json(manifest->places, place_fields));
    /* A set of GTIDs can be too long for a manifest. The catalog has it too. */
    if (json_dumpb(json, NULL, 0, JSON_INDENT(2)) >= MH_LONGEST_MANIFEST)
        json_object_del(json, "binlog");
    return json;
}

json_t *
mh_header_to_json(const MhCatalog *catalog)
{
    json_t *json = json_pack("{sssi}", "format", FORMAT_NAME, "version", MH_FORMAT_VERSION);
    mh_fields_write(json, header_fields, catalog);
    if (catalog->origin.upstreams != NULL)
        json_object_set_new(json, "sources", list_to_json(catalog->origin.upstreams, upstream_fields));
    if (catalog->reference_systems->len > 0)
        json_object_set_new(json, "reference_systems",
                            list_to_json(catalog->reference_systems, reference_system_fields));
    return json;
}

json_t *
mh_object_to_json(const MhObject *object, const char *suffix)
{
    json_t *json = mh_fields_write(json_object(), identity_fields, object);
    if (object->definition != NULL) {
        g_autofree char *file = mh_native_definition_file(object, suffix);
        json_object_set_new(json, "definition", json_string(file));
    }
    mh_fields_write(json, object_fields, object);
    if (object->kind == MH_OBJECT_TABLE) {
        json_object_set_new(json, "key", list_to_json(object->key, column_fields));
        json_object_set_new(json, "columns", list_to_json(object->columns, column_fields));
        if (object->generated->len > 0)
            json_object_set_new(json, "generated", list_to_json(object->generated, column_fields));
        if (object->histograms->len > 0)
            json_object_set_new(json, "histograms", list_to_json(object->histograms, histogram_fields));
    }
    return json;
}

json_t *
mh_account_to_json(const MhAccount *account)
{
    return mh_fields_write(json_object(), account_fields, account);
}

json_t *
mh_chunk_to_json(const MhChunk *chunk)
{
    json_t *json = json_pack("{ssss}", "database", chunk->table->database, "table", chunk->table->name);
    mh_fields_write(json, chunk_fields, chunk);
    if (chunk->layout_data != NULL)
        mh_fields_write(json, text_file_fields, chunk->layout_data);
    return mh_fields_write(json, bound_fields, chunk);
}

json_t *
mh_json_parse(const char *text, gsize length, GError **error)
{
    json_error_t cause;
    g_autoptr(json_t) json = json_loadb(text, length, JSON_REJECT_DUPLICATES, &cause);
    if (json_is_object(json))
        return g_steal_pointer(&json);
    mh_fail(error, MH_ERROR_DAMAGED, "it is not a JSON object: %s", json == NULL ? cause.text : "it is an array");
    return NULL;
}

static gboolean
check_version(json_t *json, GError **error)
{
    json_int_t version = json_integer_value(json_object_get(json, "version"));
    if (g_strcmp0(json_string_value(json_object_get(json, "format")), FORMAT_NAME) != 0 || version < 1)
        return mh_fail(error, MH_ERROR_DAMAGED, "it was not written by myhaul");
    return version <= MH_FORMAT_VERSION || mh_fail_for_version(error, version);
}

gboolean
mh_fail_for_version(GError **error, json_int_t version)
{
    return mh_fail(error, MH_ERROR_FAILED,
                   "the dump has format version %" JSON_INTEGER_FORMAT ", but myhaul " MYHAUL_VERSION
                   " reads only up to version %d. Install a newer myhaul",
                   version, MH_FORMAT_VERSION);
}

static gboolean
check_limit(const char *key, guint64 count, guint64 limit, GError **error)
{
    return count <= limit ||
           mh_fail(error, MH_ERROR_DAMAGED, "\"%s\" is %" G_GUINT64_FORMAT ", above the limit of %" G_GUINT64_FORMAT,
                   key, count, limit);
}

/* For one chunk, or for the totals of several. Each row takes a byte at least. */
static gboolean
check_sizes(const MhManifest *stated, GError **error)
{
    if (!check_limit("bytes", stated->bytes, stated->chunks * MH_LARGEST_CHUNK, error))
        return FALSE;
    if (!check_limit("file_bytes", stated->file_bytes, stated->chunks * MH_LARGEST_CHUNK, error))
        return FALSE;
    return stated->rows <= stated->bytes ||
           mh_fail(error, MH_ERROR_DAMAGED,
                   "\"rows\" is %" G_GUINT64_FORMAT ", more than its %" G_GUINT64_FORMAT " bytes can hold",
                   stated->rows, stated->bytes);
}

static gboolean
check_totals(const MhManifest *manifest, GError **error)
{
    if (!check_limit("objects", manifest->objects, MH_MOST_OBJECTS, error))
        return FALSE;
    if (!check_limit("flawed_objects", manifest->flawed_objects, MH_MOST_OBJECTS, error))
        return FALSE;
    if (!check_limit("chunks", manifest->chunks, MH_MOST_FILES, error))
        return FALSE;
    return check_sizes(manifest, error);
}

/* Adds a record of `size` bytes for each element of the list under `key`, if there is one. */
static gboolean
list_from_json(json_t *json, const char *key, gsize limit, const MhField *fields, gsize size, GPtrArray *records,
               GError **error)
{
    json_t *array = json_object_get(json, key);
    if (array != NULL && (!json_is_array(array) || json_array_size(array) > limit))
        return mh_fail(error, MH_ERROR_DAMAGED, "\"%s\" is not a list of at most %zu entries", key, limit);
    for (gsize i = 0; i < json_array_size(array); i++) {
        gpointer record = g_malloc0(size);
        g_ptr_array_add(records, record);
        if (!mh_fields_read(json_array_get(array, i), fields, record, error))
            return mh_fail_while(error, "entry %zu of \"%s\"", i + 1, key);
    }
    return TRUE;
}

gboolean
mh_manifest_from_json(MhManifest *manifest, json_t *json, GError **error)
{
    if (!check_version(json, error))
        return FALSE;
    if (!mh_fields_read(json, manifest_fields, manifest, error))
        return FALSE;
    if (!check_totals(manifest, error))
        return FALSE;
    manifest->places = json_object_get(json, "binlog") != NULL ? mh_log_place_list_new() : NULL;
    if (!list_from_json(json, "binlog", MOST_UPSTREAMS, place_fields, sizeof(MhLogPlace), manifest->places, error))
        return FALSE;
    if (manifest->shared_bytes > manifest->file_bytes)
        return mh_fail(error, MH_ERROR_DAMAGED, "\"shared_bytes\" has a value that is not valid");
    return manifest->encryption == NULL || strcmp(manifest->encryption, MH_ENCRYPTION) == 0 ||
           mh_fail(error, MH_ERROR_DAMAGED, "\"encryption\" has a value that is not valid");
}

MhCatalog *
mh_header_from_json(json_t *json, GError **error)
{
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    if (!check_version(json, error))
        return NULL;
    if (!mh_fields_read(json, header_fields, catalog, error))
        return NULL;
    if (catalog->layout == MH_LAYOUT_MYDUMPER && catalog->format == MH_FORMAT_PARQUET) {
        mh_fail(error, MH_ERROR_DAMAGED, "mydumper's layout has no rows in parquet");
        return NULL;
    }
    json_t *sources = json_object_get(json, "sources");
    if (sources != NULL && !json_is_null(sources)) {
        catalog->origin.upstreams = mh_upstream_list_new();
        if (!list_from_json(json, "sources", MOST_UPSTREAMS, upstream_fields, sizeof(MhUpstream),
                            catalog->origin.upstreams, error))
            return NULL;
    }
    if (!list_from_json(json, "reference_systems", MOST_REFERENCE_SYSTEMS, reference_system_fields,
                        sizeof(MhReferenceSystem), catalog->reference_systems, error))
        return NULL;
    return g_steal_pointer(&catalog);
}

static gboolean
check_name(const char *name, GError **error)
{
    if (*name != '\0' && g_utf8_strlen(name, -1) <= LONGEST_NAME)
        return TRUE;
    return mh_fail(error, MH_ERROR_DAMAGED, "a name is empty, or longer than %d characters", LONGEST_NAME);
}

static gboolean
columns_from_json(json_t *json, const char *key, gsize limit, GPtrArray *columns, GError **error)
{
    json_t *array = json_object_get(json, key);
    if (!json_is_array(array) || json_array_size(array) > limit)
        return mh_fail(error, MH_ERROR_DAMAGED, "\"%s\" is not a list of at most %zu columns", key, limit);
    for (gsize i = 0; i < json_array_size(array); i++) {
        MhColumn *column = g_new0(MhColumn, 1);
        g_ptr_array_add(columns, column);
        if (!mh_fields_read(json_array_get(array, i), column_fields, column, error))
            return FALSE;
        if (!check_name(column->name, error))
            return FALSE;
        if ((column->encoding == MH_ENCODING_TEXT) != (column->charset != NULL) || column->members > MOST_KEY_MEMBERS)
            return mh_fail(error, MH_ERROR_DAMAGED, "the description of column %s contradicts itself", column->name);
    }
    return TRUE;
}

static gboolean
has_what_its_kind_needs(const MhObject *object)
{
    gboolean is_table = object->kind == MH_OBJECT_TABLE;
    if ((object->kind == MH_OBJECT_TRIGGER) != (object->table != NULL) || (object->has_rows && !is_table) ||
        (object->next_value == NULL) != (object->cycles == NULL) ||
        (object->row_start == NULL) != (object->row_end == NULL) ||
        (object->key->len > 0) != (object->key_name != NULL))
        return FALSE;
    if (object->kind == MH_OBJECT_DATABASE && strcmp(object->database, object->name) != 0)
        return FALSE;
    for (char **function = object->loadable_functions; function != NULL && *function != NULL; function++)
        if (!mh_is_word(*function, "_"))
            return FALSE;
    if (object->omission != NULL)
        return !object->has_rows && object->kind != MH_OBJECT_DATABASE;
    if (object->kind <= MH_OBJECT_TABLE)
        return object->charset == NULL && object->sql_mode == NULL;
    return object->charset != NULL && object->collation != NULL;
}

/* Version 1 has one sentence for all that may not come back. A load can now restore two of those cases. */
static void
read_former_warning(MhObject *object, json_t *json)
{
    const char *warning = json_string_value(json_object_get(json, "warning"));
    if (warning == NULL || object->broken || object->definition_flaw != NULL)
        return;
    if (object->kind == MH_OBJECT_DATABASE)
        object->is_read_only = TRUE;
    else
        object->definition_flaw = g_strdup(warning);
}

MhObject *
mh_object_from_json(json_t *json, char **definition_file, GError **error)
{
    MhObject identity = { 0 };
    gboolean identified = mh_fields_read(json, identity_fields, &identity, error);
    g_autofree char *database = identity.database;
    g_autofree char *name = identity.name;
    if (!identified || !check_name(database, error))
        return NULL;
    if (!check_name(name, error))
        return NULL;

    g_autoptr(MhObject) object = mh_object_new(identity.kind, database, name);
    if (!mh_fields_read(json, object_fields, object, error))
        return NULL;
    if (object->kind == MH_OBJECT_TABLE && !columns_from_json(json, "columns", MOST_COLUMNS, object->columns, error))
        return NULL;
    if (object->kind == MH_OBJECT_TABLE && !columns_from_json(json, "key", MOST_KEY_PARTS, object->key, error))
        return NULL;
    if (json_object_get(json, "generated") != NULL &&
        !columns_from_json(json, "generated", MOST_COLUMNS, object->generated, error))
        return NULL;
    if (!list_from_json(json, "histograms", MOST_COLUMNS, histogram_fields, sizeof(MhHistogram), object->histograms,
                        error))
        return NULL;
    read_former_warning(object, json);
    const char *file = json_string_value(json_object_get(json, "definition"));
    gboolean fits_file = object->omission != NULL
                             ? file == NULL
                             : file != NULL || object->kind == MH_OBJECT_DATABASE || object->kind == MH_OBJECT_TABLE;
    if (!has_what_its_kind_needs(object) || !fits_file) {
        mh_fail(error, MH_ERROR_DAMAGED, "the description of %s is incomplete", object->label);
        return NULL;
    }
    *definition_file = g_strdup(file);
    return g_steal_pointer(&object);
}

gboolean
mh_account_from_json(MhAccount *account, json_t *json, GError **error)
{
    if (!mh_fields_read(json, account_fields, account, error))
        return FALSE;
    return mh_account_check(account, error);
}

MhChunk *
mh_chunk_from_json(json_t *json, GHashTable *tables, GError **error)
{
    const char *database = json_string_value(json_object_get(json, "database"));
    const char *name = json_string_value(json_object_get(json, "table"));
    g_autofree char *key = database != NULL && name != NULL ? mh_object_key(MH_OBJECT_TABLE, database, name) : NULL;
    MhObject *table = key != NULL ? g_hash_table_lookup(tables, key) : NULL;
    if (table == NULL || !table->has_rows) {
        mh_fail(error, MH_ERROR_DAMAGED, "the chunk belongs to no table of the catalog");
        return NULL;
    }
    g_autoptr(MhChunk) chunk = mh_chunk_new(table);
    if (!mh_fields_read(json, chunk_fields, chunk, error))
        return NULL;
    gboolean has_statement = json_object_get(json, "statement") != NULL;
    if (has_statement && !mh_fields_read(json, text_file_fields, mh_chunk_attach_text_file(chunk), error))
        return NULL;
    if (!mh_fields_read(json, bound_fields, chunk, error))
        return NULL;
    const MhManifest sizes = {
        .chunks = 1, .rows = chunk->checksum.rows, .bytes = chunk->bytes, .file_bytes = chunk->file_size
    };
    if (!check_sizes(&sizes, error))
        return NULL;
    chunk->generated.rows = chunk->checksum.rows;
    if ((chunk->lower != NULL && !mh_bound_is_valid(table->key, chunk->lower)) ||
        (chunk->upper != NULL && !mh_bound_is_valid(table->key, chunk->upper)))
        mh_fail(error, MH_ERROR_DAMAGED, "the chunk's bounds do not fit the key of %s", table->label);
    else if (chunk->checksum.largest_row > MH_LARGEST_ROW)
        mh_fail(error, MH_ERROR_DAMAGED, "the chunk has a row above the limit of 1 GiB");
    else
        return g_steal_pointer(&chunk);
    return NULL;
}

gboolean
mh_chunk_is_described_by(const MhChunk *chunk, const char *text, GHashTable *tables)
{
    g_autoptr(json_t) json = text != NULL ? mh_json_parse(text, strlen(text), NULL) : NULL;
    g_autoptr(MhChunk) other = json != NULL ? mh_chunk_from_json(json, tables, NULL) : NULL;
    /* Written anew, so that keys which are not known do not count. */
    g_autoptr(json_t) theirs = other != NULL ? mh_chunk_to_json(other) : NULL;
    g_autoptr(json_t) ours = mh_chunk_to_json(chunk);
    return json_equal(ours, theirs);
}
