/* Makes a catalog of a dump's files. Real names come from the SQL, since those of the files may be aliases. */
#include "import.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/quote.h"
#include "myhaul/sql/table/table_def.h"

static void
imported_free(gpointer data)
{
    MhImported *self = data;
    mh_object_unref(self->object);
    g_ptr_array_unref(self->rows);
    g_strfreev(self->fields);
    g_clear_error(&self->fault);
    g_free(self);
}

static void
import_clear(MhArchive *archive)
{
    MhImport *self = (MhImport *)archive;
    g_hash_table_unref(self->by_object);
    g_hash_table_unref(self->by_stem);
    g_hash_table_unref(self->databases);
    g_clear_pointer(&self->by_plain, g_hash_table_unref);
    g_clear_pointer(&self->files, g_ptr_array_unref);
    g_clear_pointer(&self->sums, g_hash_table_unref);
    g_clear_pointer(&self->metadata, mh_metadata_free);
}

static gboolean
is_alias(const char *name)
{
    const char *number = g_str_has_prefix(name, MH_ALIAS_PREFIX) ? name + strlen(MH_ALIAS_PREFIX) : "";
    return *number != '\0' && number[strspn(number, G_CSET_DIGITS)] == '\0';
}

static gboolean
fail_missing(const MhImport *self, const char *stem, const char *ending, GError **error)
{
    g_autofree char *name = g_strconcat(stem, ending, NULL);
    return mh_archive_fail_in(&self->archive, name, "it is missing", error);
}

/* The one object that the file is to create. */
static MhObject *
read_one(const MhImport *self, const MhFileName *file, const char *database, MhObjectKind kind, GError **error)
{
    g_autoptr(GPtrArray) objects = mh_object_list_new();
    if (!mh_import_definitions(self, file->name, database, objects, error))
        return NULL;
    if (objects->len == 1 && ((const MhObject *)objects->pdata[0])->kind == kind)
        return mh_object_ref(objects->pdata[0]);
    mh_fail(error, MH_ERROR_DAMAGED, "it is cut short, or does not create one %s", mh_object_kind_names[kind]);
    mh_storage_fail_in(self->archive.storage, file->name, error);
    return NULL;
}

/* A filter on tables makes mydumper leave out the file of their database. */
static const MhObject *
find_database(MhImport *self, const char *stem, GError **error)
{
    MhObject *database = g_hash_table_lookup(self->databases, stem);
    if (database != NULL)
        return database;
    if (is_alias(stem) || !g_utf8_validate(stem, -1, NULL)) {
        fail_missing(self, stem, "-schema-create.sql", error);
        return NULL;
    }
    database = mh_object_new(MH_OBJECT_DATABASE, stem, stem);
    g_ptr_array_add(self->archive.catalog->objects, database);
    g_hash_table_insert(self->databases, g_strdup(stem), database);
    return database;
}

/* The early releases write names with dots as they are. `name` may be NULL. */
static char *
database_stem_of(const MhImport *self, const char *stem, const char *name)
{
    g_autofree char *ending = g_strconcat(".", name, NULL);
    if (name != NULL && g_str_has_suffix(stem, ending) && strlen(stem) > strlen(ending))
        return g_strndup(stem, strlen(stem) - strlen(ending));
    for (const char *dot = strchr(stem, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        g_autofree char *start = g_strndup(stem, (gsize)(dot - stem));
        if (g_hash_table_contains(self->databases, start))
            return g_steal_pointer(&start);
    }
    return g_strndup(stem, strcspn(stem, "."));
}

static const MhMetadataSection *
claim_section(const MhImport *self, const char *database_stem, const char *table_stem, const MhObject *object)
{
    MhMetadataSection *section = NULL;
    for (int i = 0; i < 4 && section == NULL; i++)
        section = mh_metadata_find(self->metadata, i & 1 ? object->database : database_stem,
                                   i & 2 ? object->name : table_stem);
    if (section != NULL)
        section->is_claimed = TRUE;
    return section;
}

/* Without `name`, that of the file or its section has to do. */
static MhImported *
add_imported(MhImport *self, const char *stem, MhObjectKind kind, const char *name, GError **error)
{
    g_autofree char *database_stem = database_stem_of(self, stem, name);
    const MhObject *database = find_database(self, database_stem, error);
    if (database == NULL)
        return NULL;
    const char *table_stem = stem + MIN(strlen(database_stem) + 1, strlen(stem));
    const MhMetadataSection *section = mh_metadata_find(self->metadata, database_stem, table_stem);
    g_autofree char *listed = section != NULL ? mh_section_table_name(section) : g_strdup(table_stem);
    g_autofree char *valid = g_utf8_make_valid(name != NULL ? name : listed, -1);
    MhImported *imported = g_new(MhImported, 1);
    *imported = (MhImported){ .object = mh_object_new(kind, database->name, valid), .rows = g_ptr_array_new() };
    imported->section = claim_section(self, database_stem, table_stem, imported->object);
    g_hash_table_insert(self->by_stem, g_strdup(stem), imported);
    return imported;
}

static gboolean
has_file(const MhImport *self, const char *stem, const char *ending)
{
    g_autofree char *plain = g_strconcat(stem, ending, NULL);
    return g_hash_table_contains(self->by_plain, plain);
}

/* A fault here spoils only this one object. */
static gboolean
take_like_table(MhImport *self, const MhFileName *file, MhObjectKind kind, GError **error)
{
    const char *stem = file->stem;
    if (kind == MH_OBJECT_TABLE &&
        (has_file(self, stem, "-schema-view.sql") || has_file(self, stem, "-schema-sequence.sql")))
        return TRUE;
    g_autoptr(GError) fault = NULL;
    g_autoptr(MhObject) read = read_one(self, file, "", kind, &fault);
    if (fault != NULL && !g_error_matches(fault, MH_ERROR, MH_ERROR_DAMAGED))
        return mh_propagate(&fault, error);
    MhImported *imported = add_imported(self, stem, kind, read != NULL ? read->name : NULL, error);
    if (imported == NULL)
        return FALSE;
    if (read != NULL) {
        g_autoptr(MhObject) named = imported->object;
        imported->object = mh_object_new_from(read, named->database, named->name);
        g_clear_pointer(&imported->object->original, mh_object_unref);
        if (kind == MH_OBJECT_TABLE && mh_is_stand_in(read))
            fail_missing(self, stem, "-schema-view.sql", &fault);
        else if (!mh_definition_check(imported->object, &fault))
            mh_storage_fail_in(self->archive.storage, file->name, &fault);
    }
    imported->fault = g_steal_pointer(&fault);
    return TRUE;
}

static gboolean
take_rows(MhImport *self, MhFileName *file, GError **error)
{
    g_autofree char *stem = g_strdup(file->stem);
    MhImported *table = g_hash_table_lookup(self->by_stem, stem);
    while (table == NULL && mh_stem_cut_number(stem))
        table = g_hash_table_lookup(self->by_stem, stem);
    if (table == NULL && file->role == MH_FILE_ROW_COUNT && strchr(stem, '.') == NULL)
        return TRUE;
    if (table == NULL) {
        gboolean is_unclear = is_alias(strrchr(stem, '.') != NULL ? strrchr(stem, '.') + 1 : stem) ||
                              strchr(stem, '.') != strrchr(stem, '.');
        g_autofree char *name = is_unclear ? mh_import_peek_name(self, file) : NULL;
        table = add_imported(self, stem, MH_OBJECT_TABLE, name, error);
    }
    if (table != NULL && file->role == MH_FILE_ROW_COUNT)
        table->row_count = file;
    else if (table != NULL)
        g_ptr_array_add(table->rows, file);
    return table != NULL;
}

static gboolean
take_programs(MhImport *self, const MhFileName *file, GError **error)
{
    const char *stem = file->stem;
    const MhImported *table = file->role == MH_FILE_TRIGGERS ? g_hash_table_lookup(self->by_stem, stem) : NULL;
    gboolean is_whole = file->role == MH_FILE_PROGRAMS || g_hash_table_contains(self->databases, stem);
    g_autofree char *database_stem = is_whole ? g_strdup(stem) : database_stem_of(self, stem, NULL);
    const MhObject *owner = table != NULL ? table->object : find_database(self, database_stem, error);
    GPtrArray *objects = self->archive.catalog->objects;
    guint before = objects->len;
    if (owner == NULL || !mh_import_definitions(self, file->name, owner->database, objects, error))
        return FALSE;
    gboolean fits = table == NULL || objects->len > before;
    for (guint i = before; i < objects->len; i++)
        fits &= ((const MhObject *)objects->pdata[i])->kind > MH_OBJECT_TABLE;
    return fits ||
           mh_archive_fail_in(&self->archive, file->name, "it is cut short, or creates what it should not", error);
}

static gboolean
take_file(MhImport *self, MhFileName *file, GError **error)
{
    switch (file->role) {
    case MH_FILE_DATABASE: {
        MhObject *database = read_one(self, file, NULL, MH_OBJECT_DATABASE, error);
        if (database != NULL) {
            g_ptr_array_add(self->archive.catalog->objects, database);
            g_hash_table_insert(self->databases, g_strdup(file->stem), database);
        }
        return database != NULL;
    }
    case MH_FILE_TABLE:
        return take_like_table(self, file, MH_OBJECT_TABLE, error);
    case MH_FILE_VIEW:
        return take_like_table(self, file, MH_OBJECT_VIEW, error);
    case MH_FILE_SEQUENCE:
        return take_like_table(self, file, MH_OBJECT_SEQUENCE, error);
    case MH_FILE_TRIGGERS:
    case MH_FILE_PROGRAMS:
        return take_programs(self, file, error);
    default:
        return take_rows(self, file, error);
    }
}

static gboolean
is_nonzero(const MhMetadataSection *section, const char *key)
{
    const char *value = mh_section_get(section, key);
    return value != NULL && strcmp(value, "0") != 0;
}

static const char *
stem_of_database(const MhImport *self, const char *name)
{
    GHashTableIter databases;
    gpointer stem = NULL;
    gpointer database = NULL;
    g_hash_table_iter_init(&databases, self->databases);
    while (!g_hash_table_contains(self->databases, name) && g_hash_table_iter_next(&databases, &stem, &database))
        if (strcmp(((const MhObject *)database)->name, name) == 0)
            return stem;
    return name;
}

static gboolean
check_database_section(const MhImport *self, const MhMetadataSection *section, GError **error)
{
    const char *stem = stem_of_database(self, section->database);
    gboolean has[MH_OBJECT_KINDS] = { 0 };
    MH_FOREACH (const MhObject, object, self->archive.catalog->objects)
        has[object->kind] |= strcmp(object->database, section->database) == 0;
    gboolean has_post =
        has[MH_OBJECT_FUNCTION] || has[MH_OBJECT_PROCEDURE] || has[MH_OBJECT_PACKAGE] || has[MH_OBJECT_EVENT];
    gboolean lacks_post = (is_nonzero(section, "post_checksum") && !has_post) ||
                          (is_nonzero(section, "events_checksum") && !has[MH_OBJECT_EVENT]);
    if (!lacks_post && (!is_nonzero(section, "triggers_checksum") || has[MH_OBJECT_TRIGGER]))
        return TRUE;
    return mh_fail(error, MH_ERROR_DAMAGED,
                   "%s/%s-schema-%s.sql is missing, or has lost objects that " MH_METADATA_FILE " has a checksum of",
                   self->archive.storage->location, stem, lacks_post ? "post" : "triggers");
}

/* A table that only `metadata` knows of has lost all its files, or had no rows and no definition to dump. */
static gboolean
check_sections(MhImport *self, gboolean has_definitions, GError **error)
{
    MH_FOREACH (const MhMetadataSection, section, self->metadata->sections) {
        if (section->table == NULL && has_definitions && !check_database_section(self, section, error))
            return FALSE;
        if (section->table == NULL || section->is_claimed ||
            (!is_nonzero(section, "rows") && !is_nonzero(section, MH_DEFINED_KEY) &&
             (!has_definitions || mh_section_get(section, "schema_checksum") == NULL)))
            continue;
        g_autofree char *stem = g_strconcat(stem_of_database(self, section->database), ".", section->table, NULL);
        if (!g_hash_table_contains(self->by_stem, stem) &&
            add_imported(self, stem, MH_OBJECT_TABLE, NULL, error) == NULL)
            return FALSE;
    }
    return TRUE;
}

static void
complete_table(MhImport *self, const char *stem, MhImported *table, gboolean has_definitions, gboolean has_rows)
{
    MhObject *object = table->object;
    gboolean was_defined =
        is_nonzero(table->section, MH_DEFINED_KEY) ||
        (has_definitions && (table->rows->len == 0 || mh_section_get(table->section, "schema_checksum") != NULL));
    if (table->fault == NULL && object->definition == NULL && was_defined)
        fail_missing(self, stem, "-schema.sql", &table->fault);
    if (table->fault != NULL || object->kind != MH_OBJECT_TABLE)
        return;
    if (object->definition == NULL && has_definitions)
        mh_log(self->options->run->log, MH_LOG_WARNING, "the dump has rows of %s, but no %s-schema.sql", object->label,
               stem);
    g_autoptr(MhTableDef) definition = object->definition != NULL ? mh_table_def_parse(object->definition, NULL) : NULL;
    object->engine = definition != NULL ? g_strdup(definition->engine) : NULL;
    if (definition != NULL && mh_is_sequence_as_table(object)) {
        MhObject *sequence = mh_import_sequence(self, table, &table->fault);
        if (sequence != NULL) {
            mh_object_unref(table->object);
            table->object = sequence;
        }
        return;
    }
    object->has_rows = (has_rows || is_nonzero(table->section, "rows")) && mh_table_owns_rows(object);
    self->keeps_empty_files &= !object->has_rows || table->rows->len > 0;
}

static int
compare_objects(gconstpointer a, gconstpointer b)
{
    const MhObject *left = *(MhObject *const *)a;
    const MhObject *right = *(MhObject *const *)b;
    int by_database = strcmp(left->database, right->database);
    if (by_database != 0 || left->kind != right->kind)
        return by_database != 0 ? by_database : (int)left->kind - (int)right->kind;
    /* The sort is stable, and they fire in the order of their file. */
    return left->kind == MH_OBJECT_TRIGGER ? 0 : strcmp(left->name, right->name);
}

static void
complete_objects(MhImport *self, gboolean has_definitions, gboolean has_rows)
{
    GHashTableIter iterator;
    gpointer stem = NULL;
    gpointer value = NULL;
    self->keeps_empty_files = TRUE;
    g_hash_table_iter_init(&iterator, self->by_stem);
    while (g_hash_table_iter_next(&iterator, &stem, &value)) {
        MhImported *imported = value;
        complete_table(self, stem, imported, has_definitions, has_rows);
        g_ptr_array_add(self->archive.catalog->objects, mh_object_ref(imported->object));
        g_hash_table_insert(self->by_object, imported->object, imported);
    }
    g_hash_table_iter_init(&iterator, self->databases);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        MhObject *database = value;
        if (!has_definitions && has_rows) {
            g_clear_pointer(&database->definition, mh_string_free);
        } else if (database->definition == NULL) {
            database->definition = g_string_new(NULL);
            mh_sql_append(database->definition, "CREATE DATABASE %N", database->name);
            database->definition_flaw = g_strdup("the dump has no definition of it, so it gets the server's defaults");
        }
    }
    g_ptr_array_sort(self->archive.catalog->objects, compare_objects);
}

static gboolean
index_objects(MhArchive *archive, GError **error)
{
    MH_FOREACH (MhObject, object, archive->catalog->objects)
        if (!mh_archive_index_object(archive, object))
            return mh_fail(error, MH_ERROR_DAMAGED, "%s has %s twice. Are two dumps mixed there?",
                           archive->storage->location, object->label);
    return TRUE;
}

/* Its text has the table's name as it was typed, on a server that may have ignored case. */
static void
attach_triggers(const MhArchive *archive)
{
    MH_FOREACH (MhObject, trigger, archive->catalog->objects) {
        if (trigger->table == NULL ||
            mh_archive_find(archive, MH_OBJECT_TABLE, trigger->database, trigger->table) != NULL)
            continue;
        g_autofree char *lower = g_utf8_strdown(trigger->table, -1);
        if (mh_archive_find(archive, MH_OBJECT_TABLE, trigger->database, lower) != NULL) {
            g_free(trigger->table);
            trigger->table = g_steal_pointer(&lower);
        }
    }
}

static gboolean
read_catalog(MhImport *self, GError **error)
{
    gboolean has_definitions = FALSE;
    gboolean has_rows = FALSE;
    for (MhFileRole role = MH_FILE_DATABASE; role < MH_FILE_OTHER; role++) {
        MH_FOREACH (MhFileName, file, self->files) {
            if (file->role != role)
                continue;
            if (!take_file(self, file, error))
                return FALSE;
            has_definitions |= role > MH_FILE_DATABASE && role < MH_FILE_TRIGGERS;
            has_rows |= role == MH_FILE_ROWS || role == MH_FILE_DELIMITED;
        }
    }
    has_definitions |= self->archive.catalog->objects->len > g_hash_table_size(self->databases) && !has_rows;
    if (!check_sections(self, has_definitions, error))
        return FALSE;
    complete_objects(self, has_definitions, has_rows);
    mh_metadata_describe(self->metadata, &self->archive.catalog->origin);
    mh_guess_origin(self->archive.catalog, self->metadata);
    return TRUE;
}

static gboolean
complete_selected(MhArchive *archive, const MhSelection *selection, GError **error)
{
    MhImport *self = (MhImport *)archive;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    gboolean has_programs = FALSE;
    MH_FOREACH (MhObject, object, archive->selected->objects) {
        MhImported *imported = g_hash_table_lookup(self->by_object, object);
        has_programs |= imported == NULL && object->kind != MH_OBJECT_DATABASE;
        if (imported != NULL && imported->fault != NULL) {
            mh_fail_hint(&imported->fault, "-O or -T loads the dump without %s", object->label);
            return mh_propagate(&imported->fault, error);
        }
        if (imported != NULL && object->kind == MH_OBJECT_TABLE) {
            object->has_rows &= mh_selection_wants_data(selection);
            g_ptr_array_add(tables, imported);
        }
    }
    if (!mh_import_scan(self, tables, error))
        return FALSE;
    if (has_programs && mh_selection_flags(selection)->is_for_load && g_hash_table_size(self->metadata->own) == 0)
        mh_log(self->options->run->log, MH_LOG_WARNING,
               "mydumper does not record the sql_mode of routines, triggers and events, nor an event's time zone. They "
               "get those of their file's header, or else the target's");
    for (guint i = 0; i < archive->selected->objects->len && !mh_selection_wants_schemas(selection); i++)
        g_clear_pointer(&((MhObject *)archive->selected->objects->pdata[i])->definition, mh_string_free);
    return TRUE;
}

MhArchive *
mh_import_open(MhStorage *storage, const MhOpenOptions *options, GHashTable *sums, GError **error)
{
    MhCatalog *catalog = mh_catalog_new();
    catalog->layout = MH_LAYOUT_MYDUMPER;
    catalog->format = MH_FORMAT_SQL;
    catalog->compression = MH_COMPRESSION_NONE;
    MhImport *self = g_new(MhImport, 1);
    *self = (MhImport){ .archive = { .complete = complete_selected,
                                     .clear = import_clear,
                                     .has_system_databases = TRUE,
                                     .catalog = catalog },
                        .options = options,
                        .sums = sums,
                        .databases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .by_stem = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, imported_free),
                        .by_object = g_hash_table_new(NULL, NULL) };
    g_autoptr(MhArchive) archive = &self->archive;
    mh_archive_init(archive, storage, options->run->cancellable);
    self->metadata = mh_metadata_read(storage, error);
    if (self->metadata == NULL)
        return NULL;
    if (!mh_import_list(self, error))
        return NULL;
    if (!read_catalog(self, error))
        return NULL;
    if (!index_objects(archive, error))
        return NULL;
    attach_triggers(archive);
    archive->manifest = (MhManifest){ .tool = g_strdup("mydumper"),
                                      .started = g_strdup(catalog->origin.time),
                                      .time = g_strdup(catalog->origin.time),
                                      .finished = g_strdup(self->metadata->finished),
                                      .objects = catalog->objects->len };
    return g_steal_pointer(&archive);
}
