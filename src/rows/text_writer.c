#include "myhaul/rows/text_writer.h"

#include "myhaul/sql/quote.h"
#include "write_row.h"

/* Small enough to stay in the processor's cache on its way to the compressor. */
#define BLOCK_SIZE ((gsize)128 * 1024)

typedef struct {
    MhRowWriter writer;
    const MhObject *table;
    MhTextDialect dialect;
    MhSink *sink;
    GString *block;
    GString *head;        /* of each INSERT, up to VALUES */
    gsize statement_size; /* of the INSERT that is open, or 0 */
} TextWriter;

void
mh_append_string(GString *out, const MhTextDialect *dialect, const char *text, gsize length)
{
    char *end = mh_string_reserve(out, 2 * length + strlen("''"));
    mh_string_advance(out, write_string(end, dialect, (MhValue){ text, length }));
}

void
mh_append_insert_head(GString *out, const MhObject *table, MhDuplicatePolicy duplicates)
{
    static const char *const verbs[] = {
        [MH_DUPLICATES_FAIL] = "INSERT", [MH_DUPLICATES_IGNORE] = "INSERT IGNORE", [MH_DUPLICATES_REPLACE] = "REPLACE"
    };
    mh_sql_append(out, "%s INTO %N (", verbs[duplicates], table->name);
    mh_sql_append_columns(out, table->columns);
    g_string_append_c(out, ')');
}

static void
append_opening(GString *out, const MhObject *table, const MhTextDialect *dialect)
{
    if (dialect->is_sql) {
        g_string_append(out, dialect->preamble);
        if (table->row_start != NULL && dialect->history_preamble != NULL)
            g_string_append(out, dialect->history_preamble);
    } else if (dialect->has_header) {
        for (guint i = 0; i < table->columns->len; i++) {
            const char *name = ((const MhColumn *)table->columns->pdata[i])->name;
            g_string_append(out, i > 0 ? dialect->field_end : "");
            mh_append_string(out, dialect, name, strlen(name));
        }
        g_string_append(out, dialect->row_end);
    }
}

static void
append_row(const TextWriter *self, const MhValue *row)
{
    if (self->dialect.append_row != NULL)
        self->dialect.append_row(self->block, self->table->columns, row);
    else
        append_row_in(&self->dialect, self->block, self->table->columns, row);
}

static void
append_insert_row(TextWriter *self, const MhValue *row)
{
    const MhTextDialect *dialect = &self->dialect;
    GString *out = self->block;
    gsize start = out->len;
    const char *lead = self->statement_size == 0 ? self->head->str : ",";
    char *end = stpcpy(mh_string_reserve(out, self->head->len + strlen("\n(")), lead);
    mh_string_advance(out, stpcpy(end, dialect->has_leading_commas ? "(" : "\n("));
    append_row(self, row);

    /* Where a statement ends must never change, since backups share the chunks whose bytes are the same. */
    gsize estimate = 0;
    for (guint i = 0; i < self->table->columns->len; i++)
        estimate += 2 * row[i].length;
    gboolean fits = dialect->has_leading_commas ? self->statement_size + out->len - start < dialect->statement_size
                                                : self->statement_size + estimate <= dialect->statement_size;
    if (self->statement_size > 0 && !fits) {
        g_autofree char *restart = g_strconcat("\n", self->head->str, NULL);
        out->str[start] = ';';
        g_string_insert(out, (gssize)start + 1, restart);
        start += strlen(";\n");
        self->statement_size = 0;
    }
    self->statement_size += out->len - start;
}

static gboolean
writer_add(MhRowWriter *writer, const MhValue *row, GError **error)
{
    TextWriter *self = (TextWriter *)writer;
    /* The opening waits in the block, and counts only once a row follows it. */
    gsize start = writer->bytes > 0 ? self->block->len : 0;
    if (self->dialect.is_sql)
        append_insert_row(self, row);
    else
        append_row(self, row);
    writer->bytes += self->block->len - start;
    return self->block->len < BLOCK_SIZE || mh_sink_drain(self->sink, self->block, NULL, error);
}

static gboolean
writer_finish(MhRowWriter *writer, GError **error)
{
    TextWriter *self = (TextWriter *)writer;
    if (writer->bytes == 0)
        g_string_truncate(self->block, 0);
    const char *ending = self->statement_size > 0 ? ";\n" : "";
    writer->bytes += strlen(ending);
    if (!mh_sink_drain(self->sink, g_string_append(self->block, ending), NULL, error))
        return FALSE;
    return self->sink->finish(self->sink, error);
}

static void
writer_free(MhRowWriter *writer)
{
    TextWriter *self = (TextWriter *)writer;
    mh_sink_free(self->sink);
    g_string_free(self->block, TRUE);
    g_string_free(self->head, TRUE);
    g_free(self);
}

MhRowWriter *
mh_text_writer_new(const MhObject *table, const MhTextDialect *dialect, MhSink *sink)
{
    TextWriter *self = g_new(TextWriter, 1);
    *self = (TextWriter){ .writer = { .add = writer_add, .finish = writer_finish, .free = writer_free },
                          .table = table,
                          .dialect = *dialect,
                          .sink = sink,
                          .block = g_string_new(NULL),
                          .head = g_string_new(NULL) };
    append_opening(self->block, table, dialect);
    mh_append_insert_head(self->head, table, dialect->duplicates);
    g_string_append(self->head, " VALUES");
    return &self->writer;
}
