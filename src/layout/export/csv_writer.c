/* Writes a table as the CSV that other tools read: UTF-8, with nothing in it that only a MySQL server understands. */
#include "myhaul/base/bytes.h"
#include "myhaul/layout/chunk_file.h"
#include "myhaul/layout/export/export.h"
#include "myhaul/model/history.h"
#include "myhaul/rows/float_text.h"
#include "myhaul/rows/text_writer.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/json_text.h"
#include "myhaul/sql/table/table_def.h"
#include "one_table.h"

#define BLOCK_SIZE ((gsize)128 * 1024)

typedef struct {
    MhConsumer consumer;
    MhExportOptions options;
    MhCatalog *catalog;
    MhStorage *storage;
    const MhObject *table;
    int row_end;        /* the position of the column, in a table with a history; otherwise -1 */
    GPtrArray *members; /* for each column, a GPtrArray of GString: those of an ENUM or SET that is carried by number */
    GString *text;
    GString *scratch;
} Writer;

static GPtrArray *
list_members(const MhColumn *column)
{
    GPtrArray *members = g_ptr_array_new_with_free_func(mh_string_free);
    const char *text = column->encoding == MH_ENCODING_ORDINAL && column->arguments != NULL ? column->arguments : "";
    for (MhLexer lexer = mh_lexer_start_string(text); !mh_lexer_at_end(&lexer);) {
        const char *start = lexer.token.text;
        mh_lexer_seek(&lexer, ",");
        GString *member = mh_span_literal_value((MhSpan){ start, lexer.token.text });
        if (member != NULL)
            g_ptr_array_add(members, member);
        mh_lexer_advance(&lexer);
    }
    return members;
}

static gboolean
name_members(const MhColumn *column, const GPtrArray *members, MhValue value, GString *out)
{
    g_autofree char *digits = g_strndup(value.data, value.length);
    guint64 number = g_ascii_strtoull(digits, NULL, 10);
    gboolean is_set = strcmp(column->type, "set") == 0;
    const char *joint = "";
    for (guint i = 0; i < members->len; i++) {
        const GString *member = members->pdata[i];
        if (is_set ? i >= 64 || (number >> i & 1) == 0 : number != i + 1)
            continue;
        if (!mh_charset_decode("utf8mb4", member->str, member->len, g_string_append(out, joint)))
            return FALSE;
        joint = ",";
    }
    return TRUE;
}

static void
append_float(GString *out, const MhColumn *column, MhValue value)
{
    double number = mh_value_as_double(value);
    /* A dump writes a FLOAT's negative zero in a way that only a server would round. */
    mh_string_advance(out, mh_float_write(mh_string_reserve(out, MH_FLOAT_TEXT_SIZE), number,
                                          number == 0 ? MH_ENCODING_DOUBLE : column->encoding));
}

static gboolean
append_field(Writer *self, guint position, MhValue value)
{
    const MhColumn *column = self->table->columns->pdata[position];
    const GPtrArray *members = self->members->pdata[position];
    GString *text = g_string_truncate(self->scratch, 0);
    gboolean is_text = TRUE;
    if (column->encoding == MH_ENCODING_FLOAT || column->encoding == MH_ENCODING_DOUBLE) {
        append_float(self->text, column, value);
        return TRUE;
    }
    if (column->encoding == MH_ENCODING_BINARY) {
        mh_hex_append(text, value.data, value.length);
    } else if (members->len > 0) {
        is_text = name_members(column, members, value, text);
    } else if (mh_value_is_typed_json(column, value)) {
        mh_json_append_plain(text, value);
    } else if (column->encoding >= MH_ENCODING_TEXT) {
        is_text =
            mh_charset_decode(column->charset != NULL ? column->charset : "utf8mb4", value.data, value.length, text);
    } else {
        g_string_append_len(self->text, value.data, (gssize)value.length);
        return TRUE;
    }
    /* Always in quotes, so that an empty string differs from NULL. */
    mh_append_string(self->text, mh_csv_format.dialect, text->str, text->len);
    return is_text;
}

static gboolean
flush(MhConsumer *consumer, GError **error)
{
    const Writer *self = (const Writer *)consumer;
    return mh_sink_drain(self->options.out, self->text, self->options.cancellable, error);
}

static gboolean
add_row(gpointer data, const MhValue *row, GError **error)
{
    Writer *self = data;
    if (self->row_end >= 0 && !mh_value_is_current_end(self->table->columns->pdata[self->row_end], row[self->row_end]))
        return TRUE;
    for (guint i = 0; i < self->table->columns->len; i++) {
        g_string_append(self->text, i > 0 ? "," : "");
        if (row[i].data != NULL && !append_field(self, i, row[i]))
            return mh_fail(error, MH_ERROR_FAILED, "column %s holds text that has no form in UTF-8",
                           ((const MhColumn *)self->table->columns->pdata[i])->name);
    }
    g_string_append(self->text, "\r\n");
    return self->text->len < BLOCK_SIZE || flush(&self->consumer, error);
}

static gboolean
writer_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Writer *self = (Writer *)consumer;
    self->catalog = mh_catalog_ref(catalog);
    self->storage = storage;
    self->table = mh_export_choose_table(catalog, "CSV", self->options.log, error);
    if (self->table == NULL)
        return FALSE;
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        if (g_strcmp0(column->name, self->table->row_end) == 0)
            self->row_end = (int)i;
        g_ptr_array_add(self->members, list_members(column));
        g_string_append(self->text, i > 0 ? "," : "");
        mh_append_string(self->text, mh_csv_format.dialect, column->name, strlen(column->name));
    }
    g_string_append(self->text, "\r\n");
    return TRUE;
}

static gboolean
writer_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    Writer *self = (Writer *)consumer;
    return mh_chunk_for_each_row(self->storage, self->catalog, chunk, self->options.cancellable, add_row, self, error);
}

static void
writer_free(MhConsumer *consumer)
{
    Writer *self = (Writer *)consumer;
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_ptr_array_unref(self->members);
    g_string_free(self->text, TRUE);
    g_string_free(self->scratch, TRUE);
    g_free(self);
}

MhConsumer *
mh_csv_writer_new(const MhExportOptions *options)
{
    Writer *self = g_new(Writer, 1);
    *self = (Writer){ .consumer = { .begin = writer_begin,
                                    .chunk = writer_chunk,
                                    .table_end = mh_consumer_ignore_table_end,
                                    .end = flush,
                                    .free = writer_free },
                      .options = *options,
                      .row_end = -1,
                      .members = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                      .text = g_string_new(NULL),
                      .scratch = g_string_new(NULL) };
    return &self->consumer;
}
