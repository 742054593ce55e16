/* Decides how a table's values are carried, and on which key its rows are cut. */
#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"
#include "myhaul/sql/table/table_def.h"

/* A comparison with an ENUM lists its members. */
#define MOST_KEY_MEMBERS 255
#define DEFAULT_PRECISION 10

static const char *const *const types_by_encoding[MH_ENCODINGS] = {
    [MH_ENCODING_NUMBER] =
        (const char *const[]){ "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "year", NULL },
    [MH_ENCODING_FLOAT] = (const char *const[]){ "float", NULL },
    [MH_ENCODING_DOUBLE] = (const char *const[]){ "double", NULL },
    [MH_ENCODING_ORDINAL] = (const char *const[]){ "bit", NULL },
    [MH_ENCODING_TEMPORAL] = (const char *const[]){ "date", "time", "datetime", "timestamp", NULL },
    [MH_ENCODING_TEXT] =
        (const char *const[]){ "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set", NULL },
    [MH_ENCODING_BINARY] =
        (const char *const[]){ "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector",
                               "geometry", "point", "linestring", "polygon", "multipoint", "multilinestring",
                               "multipolygon", "geometrycollection", "geomcollection", NULL },
    [MH_ENCODING_PARSED] = (const char *const[]){ "json", "uuid", "inet4", "inet6", NULL },
};

void
mh_column_describe_range(MhColumn *column, const MhColumnDef *declared)
{
    if (column->encoding != MH_ENCODING_NUMBER || strcmp(declared->type, "year") == 0)
        return;
    column->is_unsigned = declared->is_unsigned || declared->is_zerofill;
    if (strcmp(declared->type, "decimal") != 0) {
        column->precision = 0;
        for (guint64 highest = mh_column_highest(declared); highest > 0; highest /= 10)
            column->precision++;
        return;
    }
    char *end = NULL;
    column->precision = DEFAULT_PRECISION;
    if (declared->arguments.start != NULL)
        column->precision = (guint)g_ascii_strtoull(declared->arguments.start, &end, 10);
    column->scale = end != NULL && *end == ',' ? (guint)g_ascii_strtoull(end + 1, NULL, 10) : 0;
}

static MhColumn *
describe_column(const MhColumnDef *column, gboolean by_position, GError **error)
{
    for (int encoding = 0; encoding < MH_ENCODINGS; encoding++) {
        if (mh_name_index(types_by_encoding[encoding], column->type) < 0)
            continue;
        if (by_position)
            encoding = MH_ENCODING_ORDINAL;
        else if (encoding == MH_ENCODING_TEXT && g_strcmp0(column->charset, "binary") == 0)
            encoding = MH_ENCODING_BINARY;
        else if (encoding == MH_ENCODING_TEXT && (column->charset == NULL || !mh_is_word(column->charset, "")))
            break;
        MhColumn *described = mh_column_new(column->name, column->type, (MhEncoding)encoding, column->charset);
        described->nullable = !column->not_null;
        described->auto_increment = column->auto_increment;
        mh_column_describe_range(described, column);
        gboolean arguments_matter =
            (encoding > MH_ENCODING_NUMBER && encoding < MH_ENCODING_TEXT) || strcmp(column->type, "binary") == 0;
        if (arguments_matter && column->arguments.start != NULL)
            described->arguments =
                g_utf8_make_valid(column->arguments.start, column->arguments.end - column->arguments.start);
        return described;
    }
    mh_fail(error, MH_ERROR_FAILED, "column %s has the type %s, which myhaul cannot dump exactly", column->name,
            column->type);
    return NULL;
}

/* Whether the server compares the column with a literal in just the order in which its index holds it. */
static gboolean
can_bound(const MhColumnDef *column)
{
    static const char *const inexact[] = { "float", "double", "bit", "set", NULL };
    if (!column->not_null || mh_name_index(inexact, column->type) >= 0 || column->members->len > MOST_KEY_MEMBERS)
        return FALSE;
    /* An index holds a CHAR with its padding, which changes its place under MariaDB's NO PAD collations, in tis620, and
     * perhaps elsewhere. Rows would fall between the ranges. */
    static const char *const padding_is_harmless[] = { "utf8mb4", "utf8mb3", "utf8", "latin1", "ascii", NULL };
    return strcmp(column->type, "char") != 0 ||
           (mh_name_index(padding_is_harmless, column->charset) >= 0 &&
            (column->collation == NULL || strstr(column->collation, "nopad") == NULL));
}

static void
try_key(MhObject *table, const MhTableDef *definition, const MhElement *index)
{
    for (guint i = 0; i < index->parts->len && !index->is_hash && !index->is_hidden; i++) {
        const MhIndexPart *part = &g_array_index(index->parts, MhIndexPart, i);
        const MhColumnDef *source = mh_table_def_column(definition, part->column);
        MhColumn *column = source != NULL && !part->is_prefix && can_bound(source)
                               ? describe_column(source, source->members->len > 0, NULL)
                               : NULL;
        if (column == NULL)
            break;
        g_clear_pointer(&column->arguments, g_free);
        column->descending = part->descending;
        column->members = source->members->len;
        g_ptr_array_add(table->key, column);
    }
    if (table->key->len == index->parts->len && index->name != NULL)
        table->key_name = g_strdup(index->name);
    else
        g_ptr_array_set_size(table->key, 0);
}

/* Only the index that holds the rows will do: through any other, each row is a random read. */
static void
choose_key(MhObject *table, const MhTableDef *definition)
{
    static const char *const ordered_engines[] = { "InnoDB", "RocksDB", "TokuDB", "MyISAM", "Aria", NULL };
    if (mh_name_index(ordered_engines, definition->engine) < 0)
        return;
    MH_FOREACH (const MhElement, index, definition->elements) {
        if (index->kind == MH_ELEMENT_PRIMARY || index->kind == MH_ELEMENT_UNIQUE) {
            try_key(table, definition, index);
            return;
        }
    }
}

static void
add_hidden_column(GPtrArray *columns, const char *name)
{
    g_ptr_array_add(columns, mh_column_new(name, "timestamp", MH_ENCODING_TEMPORAL, NULL));
}

/* Transaction ids mean nothing to another server, which gives the rows its own. */
static gboolean
describe_current_rows(MhObject *table, const MhTableDef *definition)
{
    MH_FOREACH (const MhColumnDef, column, definition->columns) {
        int position = mh_columns_find(table->columns, column->name);
        if ((column->row_start || column->row_end) && position >= 0)
            g_ptr_array_remove_index(table->columns, (guint)position);
    }
    g_ptr_array_set_size(table->key, 0);
    g_clear_pointer(&table->key_name, g_free);
    g_free(table->rows_flaw);
    table->rows_flaw = g_strdup("only its current rows are in the dump: its history is kept by transaction id, which "
                                "no other server can take over");
    return TRUE;
}

static gboolean
describe_history(MhObject *table, const MhTableDef *definition, GError **error)
{
    MH_FOREACH (const MhColumnDef, column, definition->columns) {
        char **name = column->row_start ? &table->row_start : column->row_end ? &table->row_end : NULL;
        if (name != NULL && strcmp(column->type, "timestamp") != 0)
            return describe_current_rows(table, definition);
        if (name != NULL && *name == NULL)
            *name = g_strdup(column->name);
    }
    if (table->row_start != NULL || table->row_end != NULL)
        return (table->row_start != NULL && table->row_end != NULL) ||
               mh_fail(error, MH_ERROR_FAILED, "its period has only one end");
    /* The period has no names of its own, and the server adds its end to every unique key as a hidden column. */
    table->row_start = g_strdup("row_start");
    table->row_end = g_strdup("row_end");
    add_hidden_column(table->columns, table->row_start);
    add_hidden_column(table->columns, table->row_end);
    if (table->key->len > 0)
        add_hidden_column(table->key, table->row_end);
    return TRUE;
}

gboolean
mh_table_describe(MhObject *table, const MhTableDef *definition, GHashTable *by_position, GError **error)
{
    g_free(table->engine);
    table->engine = g_strdup(definition->engine);
    MH_FOREACH (const MhColumnDef, source, definition->columns) {
        if (source->generated && !source->stored)
            continue;
        MhColumn *column =
            describe_column(source, by_position != NULL && g_hash_table_contains(by_position, source->name), error);
        if (column == NULL)
            return FALSE;
        g_ptr_array_add(source->generated ? table->generated : table->columns, column);
    }
    choose_key(table, definition);
    return !definition->versioned || describe_history(table, definition, error);
}
