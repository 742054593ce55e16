/* The rows pass in batches. A batch is kept while its inputs go to the server, and is handed on when the computed
 * values are back. Each row has its number with it both ways, since the server may give them back in another order. */
#include "generated.h"

#include "load/apply/send.h"
#include "myhaul/base/bytes.h"
#include "myhaul/model/working_names.h"
#include "myhaul/server/connection/errors.h"
#include "myhaul/server/table_checksum.h"
#include "myhaul/sql/quote.h"

#define SCRATCH_TABLE MH_JOURNAL_PREFIX "generated"
#define ROW_NUMBER MH_JOURNAL_PREFIX "row"
#define INNODB "InnoDB ROW_FORMAT=DYNAMIC"
#define BATCH_BYTES ((gsize)4 * 1024 * 1024)
#define NO_VALUE G_MAXSIZE

/* Rows one after another: each value's length, and then its bytes. */
typedef struct {
    GString *bytes;
    gsize next;
} Queue;

typedef struct GeneratedRows GeneratedRows;

typedef struct {
    MhRowReader reader;
    GeneratedRows *owner;
} Inputs;

struct GeneratedRows {
    MhRowReader reader;
    MhTableLoad *load;
    const MhChunk *chunk;
    MhConn *conn;
    MhRowReader *source;
    gboolean has_ended;

    GString *creation; /* of the temporary table, without an engine */
    const char *engine;
    MhObject *scratch;       /* that table, with the columns that are sent: the inputs, then the number */
    GArray *inputs;          /* guint: their positions among the dump's columns */
    MhTargetColumn *targets; /* for each that is sent */
    GPtrArray *fetched;      /* MhColumn, borrowed: the generated ones, then the number */

    Queue dumped;
    Queue computed;
    gsize *places; /* in `computed`, for each row of the batch */
    guint64 count; /* of the batch's rows */
    guint64 handed_on;
    char number[sizeof "18446744073709551615"];
    MhValue *sent;
    MhValue *row;
};

static void
push(Queue *self, const MhValue *values, guint count)
{
    gsize size = count * sizeof(gsize);
    for (guint i = 0; i < count; i++)
        size += values[i].length;
    char *out = mh_string_reserve(self->bytes, size);
    for (guint i = 0; i < count; i++) {
        gsize length = values[i].data != NULL ? values[i].length : NO_VALUE;
        memcpy(out, &length, sizeof length);
        out += sizeof length;
        if (values[i].data != NULL)
            out = mh_copy_short(out, values[i].data, length);
    }
    mh_string_advance(self->bytes, out);
}

static void
pop(Queue *self, MhValue *values, guint count)
{
    for (guint i = 0; i < count; i++) {
        gsize length = 0;
        memcpy(&length, self->bytes->str + self->next, sizeof length);
        self->next += sizeof length;
        values[i] = length != NO_VALUE ? (MhValue){ self->bytes->str + self->next, length } : (MhValue){ NULL, 0 };
        self->next += values[i].length;
    }
}

static void
empty(Queue *self)
{
    g_string_truncate(self->bytes, 0);
    self->next = 0;
}

static MhValue
spell_number(GeneratedRows *self, guint64 number)
{
    char *end = self->number + sizeof self->number;
    char *start = end;
    for (; start == end || number > 0; number /= 10)
        *--start = (char)('0' + number % 10);
    return (MhValue){ start, (gsize)(end - start) };
}

/* Reads the next batch from the source, and gives what the server needs of each row. */
static gboolean
next_input(MhRowReader *reader, const MhValue **result, GError **error)
{
    GeneratedRows *self = ((Inputs *)reader)->owner;
    const MhValue *row = NULL;
    if (self->has_ended || self->dumped.bytes->len + self->count >= BATCH_BYTES)
        return TRUE;
    if (!mh_row_reader_next(self->source, &row, error))
        return FALSE;
    self->has_ended = row == NULL;
    if (self->has_ended)
        return TRUE;
    push(&self->dumped, row, self->load->table->columns->len);
    for (guint i = 0; i < self->inputs->len; i++)
        self->sent[i] = row[g_array_index(self->inputs, guint, i)];
    self->sent[self->inputs->len] = spell_number(self, self->count++);
    *result = self->sent;
    return TRUE;
}

/* Aria takes half the time that InnoDB does, but a server may forbid it. */
static gboolean
create_scratch(GeneratedRows *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    while (TRUE) {
        g_autoptr(GString) statement = g_string_new_len(self->creation->str, (gssize)self->creation->len);
        g_string_append_printf(statement, " ENGINE=%s", self->engine);
        if (mh_conn_run_text(self->conn, statement, &failure))
            return TRUE;
        if (mh_error_is_disconnection(failure) || strcmp(self->engine, INNODB) == 0)
            return mh_propagate(&failure, error);
        g_clear_error(&failure);
        self->engine = INNODB;
    }
}

static gboolean
send_as_inserts(const GeneratedRows *self, const MhTablePlan *plan, MhRowReader *rows, MhReceipt *receipt,
                GError **error)
{
    gboolean is_staged = FALSE;
    if (!mh_prepare_for_inserts(plan, self->chunk, self->conn, &is_staged, error))
        return FALSE;
    gboolean is_sent = mh_send_by_insert(plan, self->chunk, self->conn, rows, receipt, error);
    return (!is_staged || mh_conn_run(self->conn, is_sent ? error : NULL, MH_STAGING_DROP)) && is_sent;
}

/* Warnings do not count. An expression may raise them, and the builder refuses any input that the server changes. */
static gboolean
send_inputs(GeneratedRows *self, GError **error)
{
    MhTablePlan plan = *self->load->plan;
    plan.table = self->scratch;
    plan.stored = self->scratch;
    plan.columns = self->targets;
    plan.counter_column = NULL;
    plan.by_insert = !mh_server_variable_is_on(plan.plan->server, "local_infile");
    Inputs inputs = { .reader = { .next = next_input, .limit = G_MAXUINT64 }, .owner = self };
    g_autoptr(GString) warnings = g_string_new(NULL);
    MhReceipt receipt = { .first_warnings = warnings };
    g_autoptr(MhSource) text =
        mh_needs_inserts(&plan, self->chunk) ? NULL : mh_tsv_source_new(plan.table, &inputs.reader);
    if (text != NULL ? !mh_send_by_load_data(&plan, self->conn, text, "", &receipt, error)
                     : !send_as_inserts(self, &plan, &inputs.reader, &receipt, error))
        return FALSE;
    return !receipt.is_approximate || mh_fail(error, MH_ERROR_FAILED, MH_APPROXIMATED_JSON);
}

static gboolean
fetch_values(GeneratedRows *self, GError **error)
{
    guint generated = self->fetched->len - 1;
    const MhRange range = { .table = self->scratch };
    g_autoptr(MhRowStream) rows = mh_conn_read(self->conn, self->fetched, &range, (MhReadOrder){ 0 }, error);
    if (rows == NULL)
        return FALSE;
    g_autoptr(GString) buffer = g_string_new(NULL);
    MhChecksum found = { 0 };
    gboolean is_each_once = TRUE;
    self->places = g_renew(gsize, self->places, self->count);
    for (guint64 i = 0; i < self->count; i++)
        self->places[i] = NO_VALUE;
    /* It reads on to the end in any case, which keeps the connection. */
    for (const MhValue *row = NULL;;) {
        if (!mh_row_stream_next(rows, &row, error))
            return FALSE;
        if (row == NULL)
            break;
        guint64 number = 0;
        for (gsize i = 0; i < row[generated].length; i++)
            number = number * 10 + (guint64)(row[generated].data[i] - '0');
        is_each_once &= number < self->count && self->places[number] == NO_VALUE;
        if (is_each_once)
            self->places[number] = self->computed.bytes->len;
        mh_checksum_add(&found, row, generated, buffer);
        push(&self->computed, row, generated);
    }
    if (!is_each_once || found.rows != self->count)
        return mh_fail(error, MH_ERROR_FAILED, "the server gave other rows back than it was sent");
    MH_LOCK_SCOPE(&self->load->attempt->lock);
    mh_checksum_merge(&self->load->computed, &found);
    return TRUE;
}

static gboolean
compute_batch(GeneratedRows *self, GError **error)
{
    empty(&self->dumped);
    empty(&self->computed);
    self->count = 0;
    self->handed_on = 0;
    if (!mh_conn_use(self->conn, self->scratch->database, error))
        return FALSE;
    if (!create_scratch(self, error))
        return FALSE;
    gboolean is_computed = send_inputs(self, error);
    if (is_computed)
        is_computed = fetch_values(self, error);
    return mh_conn_run(self->conn, is_computed ? error : NULL, "DROP TEMPORARY TABLE %O", self->scratch) && is_computed;
}

static gboolean
next_row(MhRowReader *reader, const MhValue **row, GError **error)
{
    GeneratedRows *self = (GeneratedRows *)reader;
    if (self->handed_on == self->count && !self->has_ended && !compute_batch(self, error))
        return mh_fail_while(error, "its generated columns cannot be computed");
    if (self->handed_on == self->count)
        return TRUE;
    guint dumped = self->load->table->columns->len;
    pop(&self->dumped, self->row, dumped);
    self->computed.next = self->places[self->handed_on++];
    pop(&self->computed, self->row + dumped, self->fetched->len - 1);
    *row = self->row;
    return TRUE;
}

static void
free_rows(MhRowReader *reader)
{
    GeneratedRows *self = (GeneratedRows *)reader;
    mh_row_reader_free(self->source);
    g_string_free(self->creation, TRUE);
    g_ptr_array_unref(self->fetched);
    mh_object_unref(self->scratch);
    g_array_unref(self->inputs);
    g_free(self->targets);
    g_string_free(self->dumped.bytes, TRUE);
    g_string_free(self->computed.bytes, TRUE);
    g_free(self->places);
    g_free(self->sent);
    g_free(self->row);
    g_free(self);
}

/* The columns keep their whole definitions, since an expression may depend on any part of them. */
static GString *
build_creation(const MhTableDef *definition, const GPtrArray *needed, const MhObject *scratch)
{
    GString *statement = g_string_new(NULL);
    mh_sql_append(statement, "CREATE TEMPORARY TABLE %O (%N INT NOT NULL", scratch, ROW_NUMBER);
    MH_FOREACH (const MhColumnDef, column, needed) {
        MhSpan span = mh_table_def_column_span(definition, column);
        g_string_append_len(g_string_append(statement, ", "), span.start, span.end - span.start);
    }
    g_string_append_c(statement, ')');
    static const char *const options[] = { "CHARSET =", "COLLATE =" };
    for (gsize i = 0; i < G_N_ELEMENTS(options); i++) {
        MhLexer lexer = mh_lexer_start_span(definition->tail);
        g_autofree char *name = mh_lexer_seek_past(&lexer, options[i]) ? mh_lexer_take_name(&lexer) : NULL;
        if (name != NULL)
            mh_sql_append(statement, " %s %N", options[i], name);
    }
    return statement;
}

/* Leaves it the columns at the positions `inputs`, and adds the number. */
static MhObject *
copy_for_scratch(MhObject *table, const char *database, const GArray *inputs)
{
    MhObject *copy = mh_object_new_from(table, database, SCRATCH_TABLE);
    g_clear_pointer(&copy->original, mh_object_unref);
    for (guint i = copy->columns->len, kept = inputs->len; i > 0; i--) {
        if (kept > 0 && g_array_index(inputs, guint, kept - 1) == i - 1)
            kept--;
        else
            g_ptr_array_remove_index(copy->columns, i - 1);
    }
    g_ptr_array_add(copy->columns, mh_column_new(ROW_NUMBER, "int", MH_ENCODING_NUMBER, NULL));
    g_ptr_array_set_size(copy->key, 0);
    g_clear_pointer(&copy->key_name, g_free);
    return copy;
}

static GPtrArray *
list_generated(const MhTableLoad *load)
{
    const GPtrArray *built = load->plan->built->columns;
    GPtrArray *columns = g_ptr_array_new();
    for (guint i = load->table->columns->len; i < built->len; i++)
        g_ptr_array_add(columns, built->pdata[i]);
    return columns;
}

MhRowReader *
mh_generated_rows_new(MhTableLoad *load, const MhChunk *chunk, MhRowReader *rows, MhConn *conn)
{
    const MhTablePlan *plan = load->plan;
    guint dumped = load->table->columns->len;
    if (plan->built->columns->len == dumped)
        return rows;
    GeneratedRows *self = g_new(GeneratedRows, 1);
    *self = (GeneratedRows){ .reader = { .next = next_row, .free = free_rows, .limit = G_MAXUINT64 },
                             .load = load,
                             .chunk = chunk,
                             .conn = conn,
                             .source = rows,
                             .engine = mh_server_is_mariadb(plan->plan->server) ? "Aria TRANSACTIONAL=0" : INNODB,
                             .inputs = g_array_new(FALSE, FALSE, sizeof(guint)),
                             .targets = g_new0(MhTargetColumn, dumped + 1),
                             .fetched = list_generated(load),
                             .dumped.bytes = g_string_new(NULL),
                             .computed.bytes = g_string_new(NULL),
                             .sent = g_new(MhValue, dumped + 1),
                             .row = g_new(MhValue, plan->built->columns->len) };
    g_autoptr(GPtrArray) needed = mh_table_def_generating_columns(plan->definition, TRUE);
    for (guint i = 0; i < dumped; i++) {
        const MhColumn *column = load->table->columns->pdata[i];
        if (!g_ptr_array_find(needed, mh_table_def_column(plan->definition, column->name), NULL))
            continue;
        self->targets[self->inputs->len] = plan->columns[i];
        g_array_append_val(self->inputs, i);
    }
    self->scratch = copy_for_scratch(plan->table, plan->stored->database, self->inputs);
    /* The rows are sent with an eye on the columns as they were dumped, which must stand in the same places. */
    if (plan->table->original != NULL)
        self->scratch->original = copy_for_scratch(plan->table->original, plan->stored->database, self->inputs);
    g_ptr_array_add(self->fetched, self->scratch->columns->pdata[self->inputs->len]);
    self->creation = build_creation(plan->definition, needed, self->scratch);
    return &self->reader;
}

gboolean
mh_generated_check(const MhTableLoad *load, MhConn *conn, GError **error)
{
    g_autoptr(GPtrArray) columns = list_generated(load);
    if (columns->len == 0 || load->plan->checks_generated)
        return TRUE;
    MhChecksum found = { 0 };
    if (!mh_checksum_range(conn, columns, &(MhRange){ .table = load->plan->import_name }, &found, error))
        return mh_fail_while(error, "it cannot be read back");
    return mh_checksum_equal(&found, &load->computed) ||
           mh_fail(error, MH_ERROR_FAILED, "the generated values that were read back are not those that were computed");
}
