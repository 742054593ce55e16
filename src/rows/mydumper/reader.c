/* Turns the fields of either kind of file into the values that their columns carry. */
#include "reader.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/literal.h"
#include "rows/values.h"

#define LONGEST_CHARSET 32
#define MOST_BITS 64

GQuark
mh_raw_text_error_quark(void)
{
    return g_quark_from_static_string("myhaul-raw-text-error");
}

gboolean
mh_foreign_rows_fail(const MhForeignRows *self, const char *fault, GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "row %" G_GUINT64_FORMAT " %s", self->rows_read + 1, fault);
}

static gboolean
take_syntax(MhForeignRows *self, const char *statement, GError **error)
{
    self->syntax = mh_load_data_parse(statement, strlen(statement), NULL);
    if (self->syntax == NULL)
        self->syntax = mh_load_data_parse(statement, strlen(statement), "ANSI_QUOTES");
    if (self->syntax == NULL)
        return mh_fail(error, MH_ERROR_DAMAGED, "its LOAD DATA statement is not understood: %.200s", statement);
    self->preface.table = g_strdup(self->syntax->table);
    self->preface.charset = g_strdup(self->syntax->charset);
    self->preface.columns = self->syntax->columns != NULL ? g_ptr_array_ref(self->syntax->columns) : NULL;
    self->preface.duplicates = self->syntax->replaces ? MH_DUPLICATES_REPLACE : MH_DUPLICATES_FAIL;
    return TRUE;
}

MhForeignRows *
mh_foreign_rows_new(MhSource *source, const MhChunk *chunk, GError **error)
{
    g_autoptr(MhForeignRows) self = g_new(MhForeignRows, 1);
    *self = (MhForeignRows){ .chunk = chunk,
                             .window = { .source = source, .limit = 3 * MH_LARGEST_ROW },
                             .fields = g_array_new(FALSE, FALSE, sizeof(MhLiteral)),
                             .head = g_string_new(NULL) };
    gboolean has_begun = chunk->statement == NULL
                             ? mh_inserts_begin(self, error)
                             : take_syntax(self, chunk->statement, error) && mh_delimited_begin(self, error);
    return has_begun ? g_steal_pointer(&self) : NULL;
}

const MhRowsPreface *
mh_foreign_rows_preface(const MhForeignRows *self)
{
    return &self->preface;
}

static gboolean
map_fields(MhForeignRows *self, char *const *names, GError **error)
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

gboolean
mh_foreign_rows_bind(MhForeignRows *self, const MhObject *table, GError **error)
{
    const GPtrArray *named = self->preface.columns;
    GStrv fields = self->chunk->fields;
    guint slots = table->columns->len + 1;
    self->table = table;
    self->field_count = named != NULL ? named->len : fields != NULL ? g_strv_length(fields) : table->columns->len;
    self->sources = g_new0(guint, slots);
    self->row = g_new0(MhValue, slots);
    self->doubles = g_new0(guint64, slots);
    self->converted = g_new0(GString *, slots);
    if (self->preface.load_statement != NULL)
        return mh_fail(error, MH_ERROR_DAMAGED, "it has a LOAD DATA statement in place of rows");
    guint64 offset = self->chunk->offset;
    return (self->preface.is_empty || map_fields(self, named != NULL ? (char **)named->pdata : fields, error)) &&
           (offset == 0 || (self->syntax != NULL ? mh_delimited_seek : mh_inserts_seek)(self, offset, error));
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
convert_text(const MhForeignRows *self, const MhLiteral *field, guint index, GError **error)
{
    const MhColumn *column = self->table->columns->pdata[index];
    MhValue *value = &self->row[index];
    char own[LONGEST_CHARSET] = "";
    if (field->charset != NULL)
        g_strlcpy(own, field->charset, MIN(field->charset_length + 1, sizeof own));
    const char *usual = self->chunk->charset != NULL ? self->chunk->charset : self->preface.charset;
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
take_value(MhForeignRows *self, guint index, GError **error)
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
        return mh_foreign_rows_fail(self, fault, error);
    }
    return (column->encoding != MH_ENCODING_TEXT && column->encoding != MH_ENCODING_PARSED) ||
           convert_text(self, field, index, error);
}

static gboolean
next_fields(MhForeignRows *self, gboolean *found, GError **error)
{
    return (self->syntax != NULL ? mh_delimited_next : mh_inserts_next)(self, found, error);
}

gboolean
mh_foreign_rows_next(MhForeignRows *self, const MhValue **row, GError **error)
{
    gboolean found = FALSE;
    *row = NULL;
    if (!next_fields(self, &found, error))
        return FALSE;
    if (!found)
        return TRUE;
    if (self->fields->len != self->field_count) {
        g_autofree char *fault = g_strdup_printf("has %u values, not %u", self->fields->len, self->field_count);
        return mh_foreign_rows_fail(self, fault, error);
    }
    for (guint i = 0; i < self->table->columns->len; i++)
        if (!take_value(self, i, error))
            return FALSE;
    self->rows_read++;
    *row = self->row;
    return TRUE;
}

gboolean
mh_foreign_rows_count(MhForeignRows *self, guint64 *rows, GError **error)
{
    for (gboolean found = TRUE; found; self->rows_read += (guint64)found)
        if (!next_fields(self, &found, error))
            return FALSE;
    *rows = self->rows_read;
    return TRUE;
}

guint64
mh_foreign_rows_offset(const MhForeignRows *self)
{
    return self->consumed - (self->next != NULL ? (guint64)(self->line_end + 1 - self->next) : 0);
}

void
mh_foreign_rows_free(MhForeignRows *self)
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
    g_free(self->preface.charset);
    g_free(self->preface.table);
    g_free(self->preface.load_statement);
    g_clear_pointer(&self->preface.columns, g_ptr_array_unref);
    g_free(self);
}
