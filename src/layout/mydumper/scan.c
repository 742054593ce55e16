/* Reads all rows once before a load, so that damage shows before anything is changed, and each chunk has a digest. */
#include "import.h"
#include "myhaul/base/backlog.h"
#include "myhaul/base/bytes.h"
#include "myhaul/model/history.h"
#include "myhaul/rows/mydumper.h"
#include "myhaul/sql/quote.h"
#include "myhaul/sql/table_def.h"

#define PIECE_SIZE ((guint64)32 * 1024 * 1024)
/* Each has to decompress all that comes before it. */
#define MOST_PIECES 8
#define ROWS_PER_CHECK 4096

typedef struct {
    MhArchive *archive;
    const MhImport *import;
    MhProgress *progress;
} Scan;

/* A .sql file, and the .dat that it may describe. */
typedef struct {
    MhImported *table;
    const MhListedFile *file;
    const MhListedFile *delimited;
    GStrv fields; /* the table's */
    MhChunk *model;
    GPtrArray *pieces; /* MhChunk */
    gboolean has_utc;
    MhDuplicatePolicy duplicates;
} Part;

static void
part_free(gpointer data)
{
    Part *self = data;
    g_clear_pointer(&self->model, mh_chunk_unref);
    g_ptr_array_unref(self->pieces);
    g_strfreev(self->fields);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Part, part_free)

static Part *
part_new(MhImported *table, const MhListedFile *file)
{
    Part *self = g_new(Part, 1);
    *self = (Part){ table, file, .pieces = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref) };
    return self;
}

static MhForeignRows *
open_model(const MhImport *import, MhChunk *model, GError **error)
{
    model->file_size = 0;
    MhSource *text = mh_import_open_file(import, model->file, &model->file_size, error);
    return text != NULL ? mh_foreign_rows_new(text, model, error) : NULL;
}

/* The statement may name the file as it was before someone decompressed it. */
static gboolean
follow_statement(const MhImport *import, Part *part, const MhRowsPreface *preface, GError **error)
{
    MhChunk *model = part->model;
    g_autofree char *plain = g_strconcat(part->file->parts.stem, ".dat", NULL);
    part->delimited = g_hash_table_lookup(import->by_plain, plain);
    g_free(model->file);
    model->file = g_strdup(part->delimited != NULL ? part->delimited->name : plain);
    model->statement = g_strdup(preface->load_statement);
    if (strstr(model->statement, " CHARACTER SET ") == NULL)
        model->charset = g_strdup(preface->charset);
    return part->delimited != NULL || mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
}

static MhForeignRows *
open_part(const MhImport *import, Part *part, MhObject *table, GError **error)
{
    g_clear_pointer(&part->model, mh_chunk_unref);
    part->model = mh_chunk_new(table);
    part->model->file = g_strdup(part->file->name);
    part->model->fields = g_strdupv(part->fields);
    g_autoptr(MhForeignRows) rows = open_model(import, part->model, error);
    if (rows == NULL)
        return NULL;
    const MhRowsPreface *preface = mh_foreign_rows_preface(rows);
    part->has_utc = preface->has_utc;
    if (preface->load_statement == NULL)
        return g_steal_pointer(&rows);
    return follow_statement(import, part, preface, error) ? open_model(import, part->model, error) : NULL;
}

static gboolean
fail_in_part(const MhImport *import, const Part *part, GError **error)
{
    if ((*error)->domain == MH_RAW_TEXT_ERROR)
        (*error)->domain = MH_ERROR;
    return mh_storage_fail_in(import->storage, part->model->file, error);
}

char *
mh_import_peek_name(const MhImport *self, const MhListedFile *file)
{
    g_autoptr(MhObject) unknown = mh_object_new(MH_OBJECT_TABLE, "", "");
    g_autoptr(Part) part = part_new(NULL, file);
    g_autoptr(MhForeignRows) rows = file->parts.role == MH_FILE_ROWS ? open_part(self, part, unknown, NULL) : NULL;
    return rows != NULL ? g_strdup(mh_foreign_rows_preface(rows)->table) : NULL;
}

static gboolean
is_among(char *const *names, guint count, const char *name)
{
    for (guint i = 0; i < count; i++)
        if (names[i] != NULL && g_ascii_strcasecmp(names[i], name) == 0)
            return TRUE;
    return FALSE;
}

/* Those of SELECT *. */
static GStrv
list_visible(const MhTableDef *definition)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < definition->columns->len; i++) {
        const MhColumnDef *column = definition->columns->pdata[i];
        if (!column->invisible)
            g_strv_builder_add(names, column->name);
    }
    return g_strv_builder_end(names);
}

static void
note_missing_column(MhObject *table, const char *column)
{
    if (table->rows_flaw == NULL)
        table->rows_flaw = g_strdup_printf("the dump has no values for column %s, which gets its default", column);
}

static gboolean
keep_dumped_columns(MhObject *table, const MhTableDef *definition, char *const *names, guint count, GError **error)
{
    for (guint i = 0; i < count; i++)
        if (names[i] != NULL && mh_table_def_column(definition, names[i]) == NULL &&
            mh_columns_find(table->columns, names[i]) < 0)
            return mh_fail(error, MH_ERROR_DAMAGED, "it has a column %s, which %s lacks", names[i], table->label);
    gboolean has_history = table->row_start != NULL && is_among(names, count, table->row_start);
    for (guint i = table->columns->len; i > 0; i--) {
        const char *name = ((const MhColumn *)table->columns->pdata[i - 1])->name;
        if (is_among(names, count, name))
            continue;
        if (g_strcmp0(name, table->row_start) != 0 && g_strcmp0(name, table->row_end) != 0 && table->definition != NULL)
            note_missing_column(table, name);
        g_ptr_array_remove_index(table->columns, i - 1);
    }
    if (!has_history) {
        g_clear_pointer(&table->row_start, g_free);
        g_clear_pointer(&table->row_end, g_free);
    }
    return TRUE;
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
describe_columns(Part *first, const GString *text, const MhRowsPreface *preface, GError **error)
{
    MhObject *table = first->table->object;
    g_autoptr(MhTableDef) definition = mh_table_def_parse(text, error);
    if (definition == NULL)
        return FALSE;
    /* Some modes print a table without its options. */
    for (guint i = 0; i < definition->columns->len; i++) {
        MhColumnDef *column = definition->columns->pdata[i];
        column->charset = column->charset != NULL ? column->charset : g_strdup("binary");
    }
    const GPtrArray *named = preface != NULL ? preface->columns : NULL;
    g_autoptr(GHashTable) ordinals = find_ordinals(first->table, definition, named);
    if (!mh_table_describe(table, definition, ordinals, error))
        return FALSE;
    g_ptr_array_set_size(table->key, 0);
    g_ptr_array_set_size(table->generated, 0);
    g_clear_pointer(&table->key_name, g_free);
    first->fields = list_visible(definition);
    return preface == NULL ||
           keep_dumped_columns(table, definition, named != NULL ? (char **)named->pdata : first->fields,
                               named != NULL ? named->len : g_strv_length(first->fields), error);
}

/* By the first of its files that has rows. `parts` are the table's. */
static gboolean
describe_table(const Scan *self, MhImported *table, Part **parts, guint count, GError **error)
{
    const MhImportOptions *options = self->import->options;
    MhObject *object = table->object;
    g_autoptr(GString) found = NULL;
    if (object->definition == NULL && (options->describe == NULL || !object->has_rows))
        return TRUE;
    if (object->definition == NULL && (found = options->describe(options->data, object, error)) == NULL)
        return FALSE;
    const GString *text = found != NULL ? found : object->definition;
    for (guint i = 0; i < count; i++) {
        g_autoptr(MhForeignRows) rows = open_part(self->import, parts[i], object, error);
        if (rows != NULL && mh_foreign_rows_preface(rows)->is_empty)
            continue;
        if (rows == NULL || !describe_columns(parts[i], text, mh_foreign_rows_preface(rows), error))
            return fail_in_part(self->import, parts[i], error);
        mh_table_assume_end_year(object, &self->archive->selected->origin);
        for (guint k = i + 1; k < count; k++)
            parts[k]->fields = g_strdupv(parts[i]->fields);
        return TRUE;
    }
    g_autoptr(Part) none = part_new(table, NULL);
    return describe_columns(none, text, NULL, error) || mh_fail_while(error, "%s", object->label);
}

static guint64
count_enum_errors(const MhObject *table, const MhValue *row)
{
    guint64 count = 0;
    for (guint i = 0; i < table->columns->len; i++)
        count += row[i].length <= 1 && mh_value_is_enum_error(table->columns->pdata[i], row[i]);
    return count;
}

static gboolean
cut_pieces(const Scan *self, Part *part, MhForeignRows *rows, GError **error)
{
    MhObject *table = part->table->object;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(MhSpecialColumns) special_columns = mh_special_columns_new(table);
    MhChunk *piece = NULL;
    guint64 offset = 0;
    for (const MhValue *row = NULL; mh_foreign_rows_next(rows, &row, error); offset = mh_foreign_rows_offset(rows)) {
        if (row == NULL)
            return TRUE;
        if (piece == NULL || piece->bytes >= PIECE_SIZE) {
            g_ptr_array_add(part->pieces, piece = mh_chunk_new_from(part->model, table));
            piece->offset = offset;
        }
        mh_checksum_add(&piece->checksum, row, table->columns->len, scratch);
        piece->enum_errors += count_enum_errors(table, row);
        mh_special_columns_examine(special_columns, row, &piece->special);
        piece->bytes = mh_foreign_rows_offset(rows) - piece->offset;
        if (piece->checksum.rows % ROWS_PER_CHECK == 0 &&
            g_cancellable_set_error_if_cancelled(self->import->options->run->cancellable, error))
            break;
    }
    return FALSE;
}

static void
join_pieces(const Part *part)
{
    GPtrArray *pieces = part->pieces;
    guint run = (pieces->len + MOST_PIECES - 1) / MOST_PIECES;
    for (guint i = 0; i < pieces->len; i++) {
        MhChunk *piece = pieces->pdata[i];
        guint others = MIN(run, pieces->len - i) - 1;
        for (guint k = 1; k <= others; k++) {
            const MhChunk *other = pieces->pdata[i + k];
            mh_checksum_merge(&piece->checksum, &other->checksum);
            piece->bytes += other->bytes;
            piece->enum_errors += other->enum_errors;
            mh_special_rows_merge(&piece->special, &other->special);
        }
        g_ptr_array_remove_range(pieces, i + 1, others);
        piece->is_followed = i + 1 < pieces->len;
        piece->file_size = part->model->file_size;
    }
}

static gboolean
read_rows(const Scan *self, Part *part, gboolean is_raw, GError **error)
{
    MhObject *table = part->table->object;
    g_ptr_array_set_size(part->pieces, 0);
    g_autoptr(MhForeignRows) rows = open_part(self->import, part, table, error);
    if (rows == NULL)
        return FALSE;
    const MhRowsPreface *preface = mh_foreign_rows_preface(rows);
    part->duplicates = preface->duplicates;
    if (preface->table != NULL && strcmp(preface->table, table->name) != 0)
        return mh_fail(error, MH_ERROR_DAMAGED, "it has rows of %s, not of %s", preface->table, table->label);
    if (is_raw) {
        g_free(part->model->charset);
        part->model->charset = g_strdup("binary");
    }
    if (table->definition != NULL || self->import->options->describe != NULL)
        return mh_foreign_rows_bind(rows, table, error) && cut_pieces(self, part, rows, error);
    if (!mh_foreign_rows_count(rows, &part->model->checksum.rows, error))
        return FALSE;
    part->model->bytes = mh_foreign_rows_offset(rows);
    if (part->model->checksum.rows > 0)
        g_ptr_array_add(part->pieces, mh_chunk_ref(part->model));
    return TRUE;
}

/* mydumper 1.0 may write the stored bytes under a header that names utf8mb4. */
static gboolean
scan_part(gpointer item, gpointer data, GError **error)
{
    Part *part = item;
    const Scan *self = data;
    g_autoptr(GError) failure = NULL;
    if (!read_rows(self, part, FALSE, &failure) && failure->domain == MH_RAW_TEXT_ERROR) {
        g_clear_error(&failure);
        read_rows(self, part, TRUE, &failure);
    }
    join_pieces(part);
    mh_progress_advance(self->progress, 1, 0, 0);
    return failure == NULL || fail_in_part(self->import, part, &failure) || mh_propagate(&failure, error);
}

static gboolean
check_row_count(const Scan *self, const MhImported *table, gboolean *is_counted, GError **error)
{
    const MhImport *import = self->import;
    g_autoptr(GString) own =
        table->row_count != NULL ? mh_import_read_file(import, table->row_count->name, error) : NULL;
    if (table->row_count != NULL && own == NULL)
        return mh_storage_fail_in(import->storage, table->row_count->name, error);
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
check_numbers(const Scan *self, Part *const *parts, guint count, GError **error)
{
    for (guint i = 0; i < count; i++) {
        const char *stem = parts[i]->file->parts.stem;
        if (parts[i]->pieces->len == 0 && !self->import->keeps_empty_files)
            return mh_fail(error, MH_ERROR_DAMAGED, "it is cut short: it has no rows") ||
                   mh_storage_fail_in(self->import->storage, parts[i]->file->name, error);
        g_autofree char *start = g_strdup(stem);
        guint64 number = mh_stem_cut_number(start) ? g_ascii_strtoull(strrchr(stem, '.') + 1, NULL, 10) : 0;
        g_autofree char *before = g_strdup_printf("%s.%05" G_GUINT64_FORMAT ".sql", start, number - 1);
        if (number > 1 && !g_hash_table_contains(self->import->by_plain, before)) {
            mh_log(self->import->options->run->log, MH_LOG_WARNING,
                   "%s: there is no %s. If it was not for a range without rows, rows are missing",
                   parts[i]->table->object->label, before);
            break;
        }
    }
    return TRUE;
}

static gboolean
collect_table(const Scan *self, const MhImported *table, Part *const *parts, guint count, GError **error)
{
    MhObject *object = table->object;
    MhManifest *totals = &self->archive->manifest;
    g_autoptr(GHashTable) described = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < count; i++) {
        g_hash_table_add(described, (gpointer)parts[i]->delimited);
        totals->file_bytes += parts[i]->model->file_size;
        for (guint k = 0; k < parts[i]->pieces->len; k++) {
            MhChunk *piece = parts[i]->pieces->pdata[k];
            object->rows += piece->checksum.rows;
            object->bytes += piece->bytes;
            object->largest_row = MAX(object->largest_row, piece->checksum.largest_row);
            mh_special_rows_merge(&object->special, &piece->special);
            totals->chunks++;
            g_ptr_array_add(g_hash_table_lookup(self->archive->chunks, object), mh_chunk_ref(piece));
        }
    }
    totals->rows += object->rows;
    totals->bytes += object->bytes;
    for (guint i = 0; i < table->rows->len; i++) {
        const MhListedFile *file = table->rows->pdata[i];
        if (file->parts.role != MH_FILE_DELIMITED || g_hash_table_contains(described, file))
            continue;
        g_autoptr(MhSource) text = mh_import_open_file(self->import, file->name, NULL, NULL);
        if (text == NULL || !mh_source_drain(text, NULL, 0, NULL, NULL))
            return mh_fail(error, MH_ERROR_DAMAGED, "the .sql file that describes it is missing or empty") ||
                   mh_storage_fail_in(self->import->storage, file->name, error);
    }
    gboolean is_counted = FALSE;
    return check_row_count(self, table, &is_counted, error) && (is_counted || check_numbers(self, parts, count, error));
}

/* Also makes a name for just these rows, by which a load knows what it resumes. */
static gboolean
sum_up(const Scan *self, const GPtrArray *parts, GError **error)
{
    MhCatalog *catalog = self->archive->selected;
    g_autoptr(GString) identity = g_string_new(self->import->metadata->sha256);
    const Part *first = NULL;
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = parts->pdata[i];
        for (guint k = 0; k < part->pieces->len; k++)
            g_string_append_len(identity, (const char *)&((const MhChunk *)part->pieces->pdata[k])->checksum,
                                sizeof(MhChecksum));
        if (part->pieces->len == 0)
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
    self->archive->catalog->format = catalog->format;
    self->archive->catalog->compression = catalog->compression;
    self->archive->manifest.sums_sha256 = mh_sha256(identity->str, identity->len);
    return TRUE;
}

gboolean
mh_import_scan(MhArchive *archive, const GPtrArray *tables, GError **error)
{
    const MhRun *run = archive->import->options->run;
    g_autoptr(MhProgress) progress = mh_progress_new(run->log, "checking");
    Scan self = { archive, archive->import, progress };
    g_autoptr(GPtrArray) parts = g_ptr_array_new_full(1, part_free);
    g_autofree guint *starts = g_new0(guint, tables->len + 1);
    for (guint i = 0; i < tables->len; i++) {
        MhImported *table = tables->pdata[i];
        for (guint k = 0; table->object->has_rows && k < table->rows->len; k++)
            if (((const MhListedFile *)table->rows->pdata[k])->parts.role == MH_FILE_ROWS)
                g_ptr_array_add(parts, part_new(table, table->rows->pdata[k]));
        starts[i + 1] = parts->len;
        if (!describe_table(&self, table, (Part **)parts->pdata + starts[i], parts->len - starts[i], error))
            return FALSE;
    }
    mh_progress_expect(progress, parts->len);
    if (!mh_for_each(parts, run->threads, scan_part, &self, run->cancellable, error))
        return FALSE;
    for (guint i = 0; i < tables->len; i++) {
        const MhImported *table = tables->pdata[i];
        if (table->object->has_rows &&
            !collect_table(&self, table, (Part **)parts->pdata + starts[i], starts[i + 1] - starts[i], error))
            return FALSE;
    }
    return sum_up(&self, parts, error);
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
        CYCLES_AT_ALL,
        CYCLES,
        COLUMNS
    };
    const MhObject *shown = table->object;
    g_autoptr(MhObject) sequence = mh_object_new(MH_OBJECT_SEQUENCE, shown->database, shown->name);
    mh_sql_append(sequence->definition = g_string_new(NULL), "CREATE SEQUENCE %N", shown->name);
    if (table->rows->len == 0) {
        sequence->definition_flaw =
            g_strdup("the dump has neither its settings nor its position, so it gets the defaults");
        return g_steal_pointer(&sequence);
    }
    for (guint i = 0; i < COLUMNS; i++)
        g_ptr_array_add(sequence->columns, mh_column_new("", "bigint", MH_ENCODING_NUMBER, NULL));
    g_autoptr(MhTableDef) definition = mh_table_def_parse(shown->definition, NULL);
    for (guint i = 0; i < MIN(COLUMNS, definition->columns->len); i++) {
        MhColumn *column = sequence->columns->pdata[i];
        g_free(column->name);
        column->name = g_strdup(((const MhColumnDef *)definition->columns->pdata[i])->name);
    }
    g_autoptr(Part) part = part_new(NULL, table->rows->pdata[0]);
    g_autoptr(MhForeignRows) rows = open_part(self, part, sequence, error);
    const MhValue *row = NULL;
    if (rows == NULL || !mh_foreign_rows_bind(rows, sequence, error) || !mh_foreign_rows_next(rows, &row, error) ||
        (row == NULL && !mh_fail(error, MH_ERROR_DAMAGED, "it is cut short: it has no row"))) {
        fail_in_part(self, part, error);
        return NULL;
    }
    g_auto(GStrv) values = g_new0(char *, COLUMNS + 1);
    for (guint i = 0; i < COLUMNS; i++)
        values[i] = row[i].data != NULL ? g_strndup(row[i].data, row[i].length) : g_strdup("0");
    mh_sql_append(sequence->definition, " start with %s minvalue %s maxvalue %s increment by %s cache %s %s ENGINE=%N",
                  values[START], values[LOWEST], values[HIGHEST], values[STEP], values[CACHE],
                  *values[CYCLES_AT_ALL] == '0' ? "nocycle" : "cycle",
                  shown->engine != NULL ? shown->engine : "InnoDB");
    sequence->next_value = g_strdup(values[NEXT]);
    sequence->cycles = g_strdup(values[CYCLES]);
    g_clear_pointer(&rows, mh_foreign_rows_free);
    g_ptr_array_set_size(sequence->columns, 0);
    return g_steal_pointer(&sequence);
}
