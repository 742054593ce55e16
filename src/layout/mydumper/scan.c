/* Finds the files with each table's rows, passes them to the counting pass, and checks that none is missing. */
#include "import.h"
#include "layout/count.h"
#include "myhaul/base/backlog.h"
#include "myhaul/io/hash.h"
#include "myhaul/model/history.h"
#include "myhaul/sql/quote.h"

/* A .sql file, and the .dat that it may describe. */
typedef struct {
    MhImported *table;
    const MhFileName *file;
    const MhFileName *delimited;
    MhChunk *whole;    /* all rows of the file, from which `chunks` are copied */
    GPtrArray *chunks; /* MhChunk */
    gboolean has_utc;
    MhDuplicatePolicy duplicates;
} Part;

static void
part_free(gpointer data)
{
    Part *self = data;
    g_clear_pointer(&self->whole, mh_chunk_unref);
    g_ptr_array_unref(self->chunks);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Part, part_free)

static Part *
part_new(MhImported *table, const MhFileName *file)
{
    Part *self = g_new(Part, 1);
    *self = (Part){ .table = table,
                    .file = file,
                    .chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref) };
    return self;
}

static MhTextReader *
open_whole(const MhImport *import, MhChunk *whole, GError **error)
{
    whole->file_size = 0;
    MhSource *text = mh_import_open_file(import, whole->file, &whole->file_size, error);
    return text != NULL ? mh_text_reader_new(text, whole->layout_data, error) : NULL;
}

/* The statement may name the file as it was before someone decompressed it. */
static gboolean
follow_statement(const MhImport *import, Part *part, const MhTextHeader *header, GError **error)
{
    MhTextFile *text = part->whole->layout_data;
    g_autofree char *plain = g_strconcat(part->file->stem, ".dat", NULL);
    part->delimited = g_hash_table_lookup(import->by_plain, plain);
    g_free(part->whole->file);
    part->whole->file = g_strdup(part->delimited != NULL ? part->delimited->name : plain);
    text->statement = g_strdup(header->load_statement);
    if (strstr(text->statement, " CHARACTER SET ") == NULL)
        text->charset = g_strdup(header->charset);
    return part->delimited != NULL || mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
}

static MhTextReader *
open_part(const MhImport *import, Part *part, MhObject *table, GError **error)
{
    g_clear_pointer(&part->whole, mh_chunk_unref);
    part->whole = mh_chunk_new(table);
    part->whole->file = g_strdup(part->file->name);
    mh_chunk_attach_text_file(part->whole)->fields = part->table != NULL ? g_strdupv(part->table->fields) : NULL;
    g_autoptr(MhTextReader) rows = open_whole(import, part->whole, error);
    if (rows == NULL)
        return NULL;
    const MhTextHeader *header = mh_text_reader_header(rows);
    part->has_utc = header->has_utc;
    if (header->load_statement == NULL)
        return g_steal_pointer(&rows);
    return follow_statement(import, part, header, error) ? open_whole(import, part->whole, error) : NULL;
}

static gboolean
fail_in_part(const MhImport *import, const Part *part, GError **error)
{
    if ((*error)->domain == MH_RAW_TEXT_ERROR)
        (*error)->domain = MH_ERROR;
    return mh_storage_fail_in(import->archive.storage, part->whole->file, error);
}

char *
mh_import_peek_name(const MhImport *self, const MhFileName *file)
{
    g_autoptr(MhObject) unknown = mh_object_new(MH_OBJECT_TABLE, "", "");
    g_autoptr(Part) part = part_new(NULL, file);
    g_autoptr(MhTextReader) rows = file->role == MH_FILE_ROWS ? open_part(self, part, unknown, NULL) : NULL;
    return rows != NULL ? g_strdup(mh_text_reader_header(rows)->table) : NULL;
}

static GHashTable *
find_ordinals(const MhImported *table, const MhTableDef *definition, const GPtrArray *named)
{
    GHashTable *ordinals = g_hash_table_new(g_str_hash, g_str_equal);
    const char *places = mh_section_get(table->section, MH_ORDINALS_KEY);
    for (char *end = NULL; named != NULL && places != NULL && *places != '\0'; places = end + (*end != '\0')) {
        guint64 place = g_ascii_strtoull(places, &end, 10);
        const MhColumnDef *column = place < named->len ? mh_table_def_column(definition, named->pdata[place]) : NULL;
        if (column != NULL && column->members->len > 0)
            g_hash_table_add(ordinals, column->name);
    }
    return ordinals;
}

/* The table's columns become those that its rows have. It has no bounds, and no digest of generated columns. */
static gboolean
describe_columns(MhImported *imported, const GString *text, const MhTextHeader *header, GError **error)
{
    MhObject *table = imported->object;
    g_autoptr(MhTableDef) definition = mh_table_def_parse(text, error);
    if (definition == NULL)
        return FALSE;
    const GPtrArray *named = header != NULL ? header->columns : NULL;
    g_autoptr(GHashTable) ordinals = find_ordinals(imported, definition, named);
    if (!mh_count_describe_table(table, definition, ordinals, error))
        return FALSE;
    imported->fields = mh_count_visible_columns(definition);
    if (header == NULL)
        return TRUE;
    return mh_count_keep_columns(table, definition, named != NULL ? (char **)named->pdata : imported->fields,
                                 named != NULL ? named->len : g_strv_length(imported->fields), error);
}

/* By the first of its files that has rows. `parts` are the table's. */
static gboolean
describe_table(MhImport *import, MhImported *table, Part **parts, guint count, GError **error)
{
    const MhOpenOptions *options = import->options;
    MhObject *object = table->object;
    if (object->definition == NULL && (options->describe == NULL || !object->has_rows))
        return TRUE;
    g_autoptr(GString) found = object->definition == NULL ? options->describe(options->data, object, error) : NULL;
    const GString *text = found != NULL ? found : object->definition;
    if (text == NULL)
        return FALSE;
    for (guint i = 0; i < count; i++) {
        g_autoptr(MhTextReader) rows = open_part(import, parts[i], object, error);
        if (rows != NULL && mh_text_reader_header(rows)->is_empty)
            continue;
        if (rows == NULL || !describe_columns(table, text, mh_text_reader_header(rows), error))
            return fail_in_part(import, parts[i], error);
        mh_table_assume_end_year(object, &import->archive.selected->origin);
        return TRUE;
    }
    return describe_columns(table, text, NULL, error) ? TRUE : mh_fail_while(error, "%s", object->label);
}

static gboolean
read_rows(MhImport *import, Part *part, gboolean is_raw, GError **error)
{
    MhObject *table = part->table->object;
    g_ptr_array_set_size(part->chunks, 0);
    g_autoptr(MhTextReader) rows = open_part(import, part, table, error);
    if (rows == NULL)
        return FALSE;
    const MhTextHeader *header = mh_text_reader_header(rows);
    part->duplicates = header->duplicates;
    if (header->table != NULL && strcmp(header->table, table->name) != 0)
        return mh_fail(error, MH_ERROR_DAMAGED, "it has rows of %s, not of %s", header->table, table->label);
    if (is_raw) {
        MhTextFile *text = part->whole->layout_data;
        g_free(text->charset);
        text->charset = g_strdup("binary");
    }
    if (table->definition != NULL || import->options->describe != NULL)
        return mh_count_rows(rows, part->whole, part->chunks, import->archive.cancellable, error);
    if (!mh_text_reader_count(rows, &part->whole->checksum.rows, error))
        return FALSE;
    part->whole->bytes = mh_text_reader_offset(rows);
    if (part->whole->checksum.rows > 0)
        g_ptr_array_add(part->chunks, mh_chunk_ref(part->whole));
    return TRUE;
}

/* mydumper 1.0 may write the stored bytes under a header that names utf8mb4. */
static gboolean
scan_part(gpointer item, gpointer data, GError **error)
{
    Part *part = item;
    MhImport *import = data;
    g_autoptr(GError) failure = NULL;
    if (!read_rows(import, part, FALSE, &failure) && failure->domain == MH_RAW_TEXT_ERROR) {
        g_clear_error(&failure);
        read_rows(import, part, TRUE, &failure);
    }
    mh_progress_advance(import->progress, 1, 0, 0);
    if (failure != NULL)
        fail_in_part(import, part, &failure);
    return mh_propagate(&failure, error);
}

static gboolean
check_row_count(MhImport *import, const MhImported *table, gboolean *is_counted, GError **error)
{
    g_autoptr(GString) own =
        table->row_count != NULL ? mh_import_read_file(import, table->row_count->name, error) : NULL;
    if (table->row_count != NULL && own == NULL)
        return mh_storage_fail_in(import->archive.storage, table->row_count->name, error);
    const char *text = own != NULL ? own->str : mh_section_get(table->section, "rows");
    guint64 stated = text != NULL ? g_ascii_strtoull(text, NULL, 10) : 0;
    guint64 found = table->object->rows;
    /* Some releases leave it at 0 for a table that they have dumped in chunks. */
    *is_counted = text != NULL && (stated > 0 || found == 0);
    return !*is_counted || stated == found ||
           mh_fail(error, MH_ERROR_DAMAGED,
                   "the files of %s hold %" G_GUINT64_FORMAT " rows, and %s says %" G_GUINT64_FORMAT ". %s",
                   table->object->label, found, own != NULL ? table->row_count->name : MH_METADATA_FILE, stated,
                   found < stated ? "One is missing or cut short" : "Some are left from an earlier dump");
}

/* With --chunk-filesize, the early releases count from 1, and leave no gaps. */
static gboolean
check_numbers(MhImport *import, Part *const *parts, guint count, GError **error)
{
    for (guint i = 0; i < count; i++) {
        const char *stem = parts[i]->file->stem;
        if (parts[i]->chunks->len == 0 && !import->keeps_empty_files)
            return mh_archive_fail_in(&import->archive, parts[i]->file->name, "it is cut short: it has no rows", error);
        g_autofree char *start = g_strdup(stem);
        guint64 number = mh_stem_cut_number(start) ? g_ascii_strtoull(strrchr(stem, '.') + 1, NULL, 10) : 0;
        g_autofree char *before = g_strdup_printf("%s.%05" G_GUINT64_FORMAT ".sql", start, number - 1);
        if (number > 1 && !g_hash_table_contains(import->by_plain, before)) {
            mh_log(import->options->run->log, MH_LOG_WARNING,
                   "%s: there is no %s. If it was not for a range without rows, rows are missing",
                   parts[i]->table->object->label, before);
            break;
        }
    }
    return TRUE;
}

static gboolean
collect_table(MhImport *import, const MhImported *table, Part *const *parts, guint count, GError **error)
{
    MhManifest *totals = &import->archive.manifest;
    g_autoptr(GHashTable) described = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < count; i++) {
        g_hash_table_add(described, (gpointer)parts[i]->delimited);
        totals->file_bytes += parts[i]->whole->file_size;
        for (guint k = 0; k < parts[i]->chunks->len; k++)
            mh_archive_add_chunk(&import->archive, parts[i]->chunks->pdata[k], totals);
    }
    MH_FOREACH (const MhFileName, file, table->rows) {
        if (file->role != MH_FILE_DELIMITED || g_hash_table_contains(described, file))
            continue;
        g_autoptr(MhSource) text = mh_import_open_file(import, file->name, NULL, NULL);
        if (text == NULL || !mh_source_drain(text, NULL, 0, NULL, NULL))
            return mh_archive_fail_in(&import->archive, file->name,
                                      "the .sql file that describes it is missing or empty", error);
    }
    gboolean is_counted = FALSE;
    if (!check_row_count(import, table, &is_counted, error))
        return FALSE;
    return is_counted || check_numbers(import, parts, count, error);
}

/* Also makes a name for just these rows, by which a load knows what it resumes. */
static gboolean
sum_up(MhImport *import, const GPtrArray *parts, GError **error)
{
    MhCatalog *catalog = import->archive.selected;
    g_autoptr(GString) identity = g_string_new(import->metadata->sha256);
    const Part *first = NULL;
    MH_FOREACH (const Part, part, parts) {
        for (guint k = 0; k < part->chunks->len; k++)
            g_string_append_len(identity, (const char *)&((const MhChunk *)part->chunks->pdata[k])->checksum,
                                sizeof(MhChecksum));
        if (part->chunks->len == 0)
            continue;
        first = first != NULL ? first : part;
        if (part->has_utc != first->has_utc || part->duplicates != first->duplicates)
            return mh_fail(error, MH_ERROR_DAMAGED, "%s and %s were written with different options. Load them apart",
                           first->file->name, part->file->name);
        catalog->duplicates = part->duplicates;
        catalog->origin.in_local_time = !part->has_utc;
        catalog->format = part->delimited != NULL ? MH_FORMAT_TSV : MH_FORMAT_SQL;
        catalog->compression = mh_compression_of(part->file->name);
    }
    import->archive.catalog->format = catalog->format;
    import->archive.catalog->compression = catalog->compression;
    import->archive.manifest.sums_sha256 = mh_sha256(identity->str, identity->len);
    return TRUE;
}

gboolean
mh_import_scan(MhImport *import, const GPtrArray *tables, GError **error)
{
    const MhRun *run = import->options->run;
    g_autoptr(MhProgress) progress = mh_progress_new(run->log, "checking");
    import->progress = progress;
    g_autoptr(GPtrArray) parts = g_ptr_array_new_full(1, part_free);
    g_autofree guint *starts = g_new0(guint, tables->len + 1);
    for (guint i = 0; i < tables->len; i++) {
        MhImported *table = tables->pdata[i];
        for (guint k = 0; table->object->has_rows && k < table->rows->len; k++)
            if (((const MhFileName *)table->rows->pdata[k])->role == MH_FILE_ROWS)
                g_ptr_array_add(parts, part_new(table, table->rows->pdata[k]));
        starts[i + 1] = parts->len;
        if (!describe_table(import, table, (Part **)parts->pdata + starts[i], parts->len - starts[i], error))
            return FALSE;
    }
    mh_progress_expect(progress, parts->len);
    if (!mh_run_in_parallel(parts, run->threads, scan_part, import, run->cancellable, error))
        return FALSE;
    for (guint i = 0; i < tables->len; i++) {
        const MhImported *table = tables->pdata[i];
        if (table->object->has_rows &&
            !collect_table(import, table, (Part **)parts->pdata + starts[i], starts[i + 1] - starts[i], error))
            return FALSE;
    }
    return sum_up(import, parts, error);
}

static const MhValue *
read_first_row(MhTextReader *text, const MhObject *table, GError **error)
{
    MhRowReader *rows = mh_text_reader_bind(text, table, error);
    const MhValue *row = NULL;
    if (rows != NULL && mh_row_reader_next(rows, &row, error) && row == NULL)
        mh_fail(error, MH_ERROR_DAMAGED, "it is cut short: it has no row");
    return row;
}

MhObject *
mh_import_sequence(const MhImport *self, const MhImported *table, GError **error)
{
    enum {
        NEXT,
        LOWEST,
        HIGHEST,
        START,
        STEP,
        CACHE,
        CYCLE_OPTION,
        CYCLES,
        COLUMNS
    };
    const MhObject *shown = table->object;
    g_autoptr(MhObject) sequence = mh_object_new(MH_OBJECT_SEQUENCE, shown->database, shown->name);
    sequence->definition = g_string_new(NULL);
    mh_sql_append(sequence->definition, "CREATE SEQUENCE %N", shown->name);
    if (table->rows->len == 0) {
        sequence->definition_flaw =
            g_strdup("the dump has neither its settings nor its position, so it gets the defaults");
        return g_steal_pointer(&sequence);
    }
    g_autoptr(MhTableDef) definition = mh_table_def_parse(shown->definition, NULL);
    for (guint i = 0; i < COLUMNS; i++) {
        const char *name =
            i < definition->columns->len ? ((const MhColumnDef *)definition->columns->pdata[i])->name : "";
        g_ptr_array_add(sequence->columns, mh_column_new(name, "bigint", MH_ENCODING_NUMBER, NULL));
    }
    g_autoptr(Part) part = part_new(NULL, table->rows->pdata[0]);
    g_autoptr(MhTextReader) rows = open_part(self, part, sequence, error);
    const MhValue *row = rows != NULL ? read_first_row(rows, sequence, error) : NULL;
    if (row == NULL) {
        fail_in_part(self, part, error);
        return NULL;
    }
    g_auto(GStrv) values = g_new0(char *, COLUMNS + 1);
    for (guint i = 0; i < COLUMNS; i++)
        values[i] = row[i].data != NULL ? g_strndup(row[i].data, row[i].length) : g_strdup("0");
    mh_sql_append(sequence->definition, " start with %s minvalue %s maxvalue %s increment by %s cache %s %s ENGINE=%N",
                  values[START], values[LOWEST], values[HIGHEST], values[STEP], values[CACHE],
                  *values[CYCLE_OPTION] == '0' ? "nocycle" : "cycle", shown->engine != NULL ? shown->engine : "InnoDB");
    sequence->next_value = g_strdup(values[NEXT]);
    sequence->cycles = g_strdup(values[CYCLES]);
    g_clear_pointer(&rows, mh_text_reader_free);
    g_ptr_array_set_size(sequence->columns, 0);
    return g_steal_pointer(&sequence);
}
