/* Turns the fields of either kind of file into the values that their columns carry. */
#include "text_fields.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/rows/values.h"
#include "myhaul/sql/charset.h"

#define LONGEST_CHARSET 32
#define MOST_BITS 64

GQuark
mh_raw_text_error_quark(void)
{
    return g_quark_from_static_string("myhaul-raw-text-error");
}

static void
text_file_clear(gpointer data)
{
    MH_TAKE_OVER(data);
    MhTextFile *self = data;
    g_free(self->statement);
    g_strfreev(self->fields);
    g_free(self->charset);
}

MhTextFile *
mh_chunk_attach_text_file(MhChunk *chunk)
{
    chunk->layout_data = g_atomic_rc_box_new0(MhTextFile);
    chunk->clear_layout_data = text_file_clear;
    return chunk->layout_data;
}

static gboolean
decode_hex(MhValue *value)
{
    char *bytes = (char *)value->data;
    gsize length = value->length;
    value->length /= 2;
    return mh_hex_read(bytes, bytes, length);
}

static gboolean
convert_bits(MhLiteralKind kind, MhValue *value, GString *room)
{
    guint width = kind == MH_LITERAL_BITS ? 1 : 8;
    if (value->length * width > MOST_BITS)
        return FALSE;
    guint64 number = 0;
    for (gsize i = 0; i < value->length; i++)
        number = number << width | (kind == MH_LITERAL_BITS ? value->data[i] == '1' : (guchar)value->data[i]);
    g_string_printf(room, "%" G_GUINT64_FORMAT, number);
    *value = (MhValue){ room->str, room->len };
    return TRUE;
}

/* ASCII in a wide character set would pass for UTF-8. */
static gboolean
looks_wide(const char *charset, MhValue value)
{
    static const char *const wide[] = { "ucs2", "utf16", "utf16le", "utf32", NULL };
    return mh_name_index(wide, charset) >= 0 && value.length % 2 == 0 && memchr(value.data, '\0', value.length) != NULL;
}

static gboolean
convert_text(const MhTextReader *self, const MhLiteral *field, guint index, GError **error)
{
    const MhColumn *column = self->table->columns->pdata[index];
    MhValue *value = &self->row[index];
    char own[LONGEST_CHARSET] = "";
    if (field->charset != NULL)
        g_strlcpy(own, field->charset, MIN(field->charset_length + 1, sizeof own));
    const char *usual = self->file->charset != NULL ? self->file->charset : self->header.charset;
    const char *from = *own != '\0' ? own : field->kind != MH_LITERAL_HEX ? usual : NULL;
    const char *to = column->encoding == MH_ENCODING_TEXT ? column->charset : "utf8mb4";
    if (from == NULL || g_ascii_strcasecmp(from, to) == 0 || g_ascii_strcasecmp(from, "binary") == 0 ||
        (mh_charset_is_utf8(from) && mh_charset_is_utf8(to)))
        return TRUE;
    GString *room = g_string_truncate(self->converted[index], 0);
    if (!looks_wide(to, *value) && mh_charset_convert(from, to, value->data, value->length, room)) {
        *value = (MhValue){ room->str, room->len };
        return TRUE;
    }
    g_set_error(error, *own == '\0' ? MH_RAW_TEXT_ERROR : MH_ERROR, MH_ERROR_DAMAGED,
                "row %" G_GUINT64_FORMAT " has a value for column %s that %s and %s cannot both hold",
                self->rows_read + 1, column->name, from, to);
    return FALSE;
}

/* ZEROFILL is no part of the value, but the year 0000 is not the year 0. */
static void
trim_zeros(const MhColumn *column, MhValue *value)
{
    while (value->length > 1 && *value->data == '0' && g_str_has_suffix(column->type, "int")) {
        value->data++;
        value->length--;
    }
}

static gboolean
take_value(MhTextReader *self, guint index, GError **error)
{
    const MhColumn *column = self->table->columns->pdata[index];
    const MhLiteral *field = &g_array_index(self->fields, MhLiteral, self->sources[index]);
    MhValue *value = &self->row[index];
    *value = field->kind != MH_LITERAL_NULL ? (MhValue){ field->text, field->length } : (MhValue){ NULL, 0 };
    if (value->data == NULL)
        return TRUE;
    gboolean is_number = field->kind == MH_LITERAL_NUMBER;
    gboolean is_bit = column->encoding == MH_ENCODING_ORDINAL && strcmp(column->type, "bit") == 0;
    gboolean fits = field->kind == MH_LITERAL_HEX ? decode_hex(value) : field->kind != MH_LITERAL_BITS || is_bit;
    if (is_bit && !is_number)
        fits = fits && convert_bits(field->kind, value, self->converted[index]);
    else if (column->encoding == MH_ENCODING_NUMBER)
        trim_zeros(column, value);
    else if (is_number != (column->encoding == MH_ENCODING_ORDINAL) && mh_column_has_members(column))
        fits = FALSE; /* a number would be a member's position, and a string its name */

    if (!fits || !mh_value_parse(value, column->encoding, &self->doubles[index])) {
        g_autofree char *fault = g_strdup_printf("has no %s for column %s", column->type, column->name);
        return mh_text_reader_fail(self, fault, error);
    }
    return (column->encoding != MH_ENCODING_TEXT && column->encoding != MH_ENCODING_PARSED) ||
           convert_text(self, field, index, error);
}

static gboolean
next_fields(MhTextReader *self, gboolean *found, GError **error)
{
    return (self->syntax != NULL ? mh_delimited_next : mh_inserts_next)(self, found, error);
}

static gboolean
reader_next(MhRowReader *reader, const MhValue **row, GError **error)
{
    MhTextReader *self = (MhTextReader *)reader;
    gboolean found = FALSE;
    if (self->rows_read < self->most_rows && !next_fields(self, &found, error))
        return FALSE;
    if (!found)
        return TRUE;
    if (self->found_count != self->field_count) {
        g_autofree char *fault = g_strdup_printf("has %u values, not %u", self->found_count, self->field_count);
        return mh_text_reader_fail(self, fault, error);
    }
    for (guint i = 0; i < self->table->columns->len; i++)
        if (!take_value(self, i, error))
            return FALSE;
    self->rows_read++;
    *row = self->row;
    return TRUE;
}

static void
reader_free(MhRowReader *reader)
{
    mh_text_reader_free((MhTextReader *)reader);
}

static gboolean
begin_delimited(MhTextReader *self, const char *statement, GError **error)
{
    self->syntax = mh_load_data_parse(statement, strlen(statement), NULL);
    if (self->syntax == NULL)
        self->syntax = mh_load_data_parse(statement, strlen(statement), "ANSI_QUOTES");
    if (self->syntax == NULL)
        return mh_fail(error, MH_ERROR_DAMAGED, "its LOAD DATA statement is not understood: %.200s", statement);
    self->header.table = g_strdup(self->syntax->table);
    self->header.charset = g_strdup(self->syntax->charset);
    self->header.columns = self->syntax->columns != NULL ? g_ptr_array_ref(self->syntax->columns) : NULL;
    self->header.duplicates = self->syntax->replaces ? MH_DUPLICATES_REPLACE : MH_DUPLICATES_FAIL;
    return mh_delimited_begin(self, error);
}

MhTextReader *
mh_text_reader_new(MhSource *source, const MhTextFile *file, GError **error)
{
    static const MhTextFile nothing_known = { 0 };
    g_autoptr(MhTextReader) self = g_new(MhTextReader, 1);
    *self = (MhTextReader){ .reader = { .next = reader_next, .free = reader_free, .limit = G_MAXUINT64 },
                            .file = file != NULL ? file : &nothing_known,
                            .window = { .source = source, .limit = 3 * MH_LARGEST_ROW },
                            .most_rows = G_MAXUINT64,
                            .fields = g_array_new(FALSE, FALSE, sizeof(MhLiteral)),
                            .head = g_string_new(NULL) };
    const char *statement = self->file->statement;
    gboolean has_begun = statement != NULL ? begin_delimited(self, statement, error) : mh_inserts_begin(self, error);
    return has_begun ? g_steal_pointer(&self) : NULL;
}

const MhTextHeader *
mh_text_reader_header(const MhTextReader *self)
{
    return &self->header;
}

static gboolean
map_fields(MhTextReader *self, char *const *names, GError **error)
{
    const GPtrArray *columns = self->table->columns;
    guint mapped = 0;
    for (guint i = 0; i < self->field_count; i++) {
        int column = names == NULL ? (int)i : names[i] != NULL ? mh_columns_find(columns, names[i]) : -1;
        if (column >= 0 && self->converted[column] == NULL) {
            self->sources[column] = i;
            self->converted[column] = g_string_new(NULL);
            mapped++;
        }
    }
    return mapped == columns->len || mh_fail(error, MH_ERROR_DAMAGED, "it lacks columns of %s", self->table->label);
}

MhRowReader *
mh_text_reader_bind(MhTextReader *self, const MhObject *table, GError **error)
{
    const GPtrArray *named = self->header.columns;
    GStrv fields = self->file->fields;
    guint slots = table->columns->len + 1;
    self->table = table;
    self->field_count = named != NULL ? named->len : fields != NULL ? g_strv_length(fields) : table->columns->len;
    self->sources = g_new0(guint, slots);
    self->row = g_new0(MhValue, slots);
    self->doubles = g_new0(guint64, slots);
    self->converted = g_new0(GString *, slots);
    if (self->header.load_statement != NULL) {
        mh_fail(error, MH_ERROR_DAMAGED, "it has a LOAD DATA statement in place of rows");
        return NULL;
    }
    if (!self->header.is_empty && !map_fields(self, named != NULL ? (char **)named->pdata : fields, error))
        return NULL;
    return &self->reader;
}

gboolean
mh_text_reader_narrow(MhTextReader *self, const MhChunk *chunk, GError **error)
{
    if (chunk->is_followed)
        self->most_rows = chunk->checksum.rows;
    if (chunk->offset == 0)
        return TRUE;
    return (self->syntax != NULL ? mh_delimited_seek : mh_inserts_seek)(self, chunk->offset, error);
}

gboolean
mh_text_reader_count(MhTextReader *self, guint64 *rows, GError **error)
{
    for (gboolean found = TRUE; found; self->rows_read += (guint64)found)
        if (!next_fields(self, &found, error))
            return FALSE;
    *rows = self->rows_read;
    return TRUE;
}

guint64
mh_text_reader_offset(const MhTextReader *self)
{
    return self->consumed - (self->next != NULL ? (guint64)(self->line_end + 1 - self->next) : 0);
}

void
mh_text_reader_free(MhTextReader *self)
{
    for (guint i = 0; self->table != NULL && i < self->table->columns->len; i++)
        g_clear_pointer(&self->converted[i], mh_string_free);
    g_free(self->converted);
    g_free(self->doubles);
    g_free(self->row);
    g_free(self->sources);
    g_clear_pointer(&self->syntax, mh_load_data_free);
    g_string_free(self->head, TRUE);
    g_array_unref(self->fields);
    mh_source_free(self->window.source);
    mh_window_clear(&self->window);
    g_free(self->header.charset);
    g_free(self->header.table);
    g_free(self->header.load_statement);
    g_clear_pointer(&self->header.columns, g_ptr_array_unref);
    g_free(self);
}
