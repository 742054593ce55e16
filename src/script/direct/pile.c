#include "pile.h"

#include <stdatomic.h>

#include "myhaul/base/bytes.h"
#include "myhaul/io/stash.h"
#include "myhaul/layout/chunk_file.h"
#include "myhaul/rows/checksum.h"
#include "row_parser.h"
#include "script/read/classify.h"

#define PIECE_SIZE ((gsize)512 * 1024)
#define SMALLEST_CHUNK ((guint64)2 * 1024 * 1024)
#define LARGEST_CHUNK ((guint64)64 * 1024 * 1024)
#define CHUNKS_PER_THREAD 4

/* In a piece's text, this stands before each statement. */
typedef struct {
    guint64 line;
    guint64 length;
} Mark;

/* Statements that one job parses. */
typedef struct {
    MhPile *pile;
    char *file;
    gsize size;
    GBytes *text; /* NULL once the stash has it */

    /* The job's findings. */
    MhChecksum checksum;
    guint64 bytes; /* of the statements */
    GStrv lower;   /* the key of the first row, or NULL */
    char *refusal;
} Piece;

struct MhPile {
    MhPileContext *context;
    MhObject *table;
    MhRowForm *form;
    guint *key_positions; /* NULL if its key cannot bound chunks */
    MhScriptSession session;
    MhScriptStatement model; /* only how its text is read */
    GString *head;           /* up to the rows */

    GString *filling; /* the text of the next piece, or NULL */
    GPtrArray *pieces;
    guint settled; /* of those */
    MhBudgetGroup pending;
    atomic_bool is_spoilt;
};

static void
piece_free(gpointer data)
{
    Piece *self = data;
    g_free(self->file);
    g_clear_pointer(&self->text, g_bytes_unref);
    g_strfreev(self->lower);
    g_free(self->refusal);
    g_free(self);
}

/* The order of the chunks' bounds must be known here, so the key has to begin with a number. */
static guint *
find_key_positions(const MhObject *table)
{
    const MhColumn *first = table->key->len > 0 ? table->key->pdata[0] : NULL;
    if (first == NULL || first->encoding != MH_ENCODING_NUMBER || !g_str_has_suffix(first->type, "int") ||
        first->descending)
        return NULL;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_ptr_array_extend(columns, table->columns, NULL, NULL);
    g_autofree guint *positions = mh_columns_add_key(columns, table->key);
    return columns->len == table->columns->len ? g_steal_pointer(&positions) : NULL;
}

MhPile *
mh_pile_new(MhPileContext *context, MhObject *table, MhRowForm *form, const MhScriptStatement *insert,
            const MhScriptSession *session)
{
    MhPile *self = g_new(MhPile, 1);
    *self = (MhPile){ .context = context,
                      .table = mh_object_ref(table),
                      .form = form,
                      .key_positions = find_key_positions(table),
                      .session = *session,
                      .model = { .sql_mode = insert->sql_mode, .charset = insert->charset, .dialect = insert->dialect },
                      .head = g_string_new_len(insert->text, insert->insert.rows - insert->text),
                      .pieces = g_ptr_array_new_with_free_func(piece_free) };
    return self;
}

void
mh_pile_free(MhPile *self)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    MH_FOREACH (const Piece, piece, self->pieces)
        g_ptr_array_add(files, piece->file);
    mh_stash_release(self->context->stash, (const char *const *)files->pdata, files->len);
    g_ptr_array_unref(self->pieces);
    g_clear_pointer(&self->filling, mh_string_free);
    g_string_free(self->head, TRUE);
    g_free(self->key_positions);
    mh_row_form_free(self->form);
    mh_object_unref(self->table);
    g_free(self);
}

gboolean
mh_pile_is_like(const MhPile *self, const MhScriptStatement *statement)
{
    return statement->verb == MH_VERB_INSERT && statement->is_self_contained &&
           statement->insert.rows == statement->text + self->head->len &&
           memcmp(statement->text, self->head->str, self->head->len) == 0 &&
           strcmp(mh_script_subject(statement)->database, self->table->database) == 0;
}

const MhScriptSession *
mh_pile_session(const MhPile *self)
{
    return &self->session;
}

gboolean
mh_pile_is_spoilt(const MhPile *self)
{
    return atomic_load(&self->is_spoilt);
}

/* Goes through the statements in a piece's text. */
typedef struct {
    MhSpan rest;
    MhSpan statement;
    guint64 line;
} Cursor;

static Cursor
cursor_start(GBytes *text)
{
    gsize size = 0;
    const char *start = g_bytes_get_data(text, &size);
    return (Cursor){ .rest = { start, start + size } };
}

static gboolean
cursor_advance(Cursor *self)
{
    Mark mark;
    gsize left = (gsize)(self->rest.end - self->rest.start);
    if (left < sizeof mark)
        return FALSE;
    memcpy(&mark, self->rest.start, sizeof mark);
    const char *start = self->rest.start + sizeof mark;
    self->statement = (MhSpan){ start, start + MIN(mark.length, left - sizeof mark) };
    self->rest.start = self->statement.end;
    self->line = mark.line;
    return TRUE;
}

/* Sets `*row` to NULL at the end of the piece. */
static gboolean
next_row(const MhPile *self, Cursor *cursor, MhRowParser *parser, const MhValue **row, GError **error)
{
    while (mh_row_parser_next(parser, row, error)) {
        if (*row != NULL || !cursor_advance(cursor))
            return TRUE;
        mh_row_parser_start(parser, (MhSpan){ cursor->statement.start + self->head->len, cursor->statement.end },
                            cursor->line);
    }
    return FALSE;
}

static gboolean
count_rows(Piece *piece, GError **error)
{
    const MhPile *self = piece->pile;
    g_autoptr(MhRowParser) parser = mh_row_parser_new(self->form);
    g_autoptr(GString) scratch = g_string_new(NULL);
    Cursor cursor = cursor_start(piece->text);
    for (const MhValue *row = NULL; next_row(self, &cursor, parser, &row, error);) {
        if (row == NULL)
            return TRUE;
        if (piece->checksum.rows == 0 && self->key_positions != NULL)
            piece->lower = mh_bound_of_row(self->table->key, self->key_positions, row);
        mh_checksum_add(&piece->checksum, row, self->table->columns->len, scratch);
    }
    return FALSE;
}

/* A piece that is refused stays in memory, since the dispatcher soon takes it back. */
static gboolean
parse_piece(gpointer data, G_GNUC_UNUSED guint worker, G_GNUC_UNUSED GError **error)
{
    Piece *piece = data;
    MhStorage *stash = piece->pile->context->stash;
    g_autoptr(GError) failure = NULL;
    if (count_rows(piece, &failure) && stash != NULL &&
        !mh_stash_add(stash, piece->pile->table->label, piece->file, piece->text, &failure))
        mh_fail_while(&failure, "its INSERTs cannot be put aside");
    if (failure == NULL) {
        g_clear_pointer(&piece->text, g_bytes_unref);
        return TRUE;
    }
    piece->refusal = g_strdup(failure->message);
    atomic_store(&piece->pile->is_spoilt, TRUE);
    return TRUE;
}

static void
end_piece(gpointer data)
{
    const Piece *piece = data;
    mh_budget_release(piece->pile->context->budget, &piece->pile->pending, piece->size);
}

static void
submit_piece(MhPile *self)
{
    if (self->filling == NULL)
        return;
    MhPileContext *context = self->context;
    Piece *piece = self->pieces->pdata[self->pieces->len - 1];
    piece->size = self->filling->len;
    piece->text = g_string_free_to_bytes(g_steal_pointer(&self->filling));
    mh_budget_charge(context->budget, &self->pending, piece->size);
    mh_jobs_run(context->jobs, "parse INSERTs", parse_piece, piece, end_piece, 0, NULL);
}

gboolean
mh_pile_add(MhPile *self, const MhScriptStatement *insert, GError **error)
{
    if (self->filling == NULL) {
        if (!mh_budget_wait_for_room(self->context->budget, error))
            return FALSE;
        Piece *piece = g_new(Piece, 1);
        *piece = (Piece){ .pile = self, .file = g_strdup_printf("%" G_GUINT64_FORMAT, self->context->files++) };
        g_ptr_array_add(self->pieces, piece);
        self->filling = g_string_new(NULL);
    }
    const Mark mark = { .line = insert->line, .length = insert->length };
    g_string_append_len(self->filling, (const char *)&mark, sizeof mark);
    g_string_append_len(self->filling, insert->text, (gssize)insert->length);
    ((Piece *)self->pieces->pdata[self->pieces->len - 1])->bytes += insert->length;
    if (self->filling->len >= PIECE_SIZE)
        submit_piece(self);
    return TRUE;
}

gboolean
mh_pile_settle(MhPile *self, const char **reason, GError **error)
{
    submit_piece(self);
    if (!mh_budget_wait_for_group(self->context->budget, &self->pending, error))
        return FALSE;
    /* A job that is cancelled ends without having run. */
    if (g_cancellable_set_error_if_cancelled(self->context->run->cancellable, error))
        return FALSE;
    *reason = NULL;
    for (guint i = self->settled; i < self->pieces->len && *reason == NULL; i++)
        *reason = ((const Piece *)self->pieces->pdata[i])->refusal;
    if (*reason == NULL)
        self->settled = self->pieces->len;
    return TRUE;
}

static GBytes *
read_piece(const Piece *piece, GError **error)
{
    if (piece->text != NULL)
        return g_bytes_ref(piece->text);
    MhStorage *stash = piece->pile->context->stash;
    g_autoptr(MhSource) file = stash->open(stash, piece->file, error);
    if (file == NULL)
        return NULL;
    g_autofree char *text = g_malloc(piece->size);
    for (gsize filled = 0; filled < piece->size;) {
        gssize length = file->read(file, text + filled, piece->size - filled, error);
        if (length == 0)
            mh_fail(error, MH_ERROR_FAILED, "the INSERTs that were put aside are cut short");
        if (length <= 0)
            return NULL;
        filled += (gsize)length;
    }
    return g_bytes_new_take(g_steal_pointer(&text), piece->size);
}

static gboolean
replay_piece(const Piece *piece, gboolean is_settled, MhPileFunc take, gpointer data, GError **error)
{
    const MhPile *self = piece->pile;
    g_autoptr(GBytes) text = read_piece(piece, error);
    if (text == NULL)
        return FALSE;
    for (Cursor cursor = cursor_start(text); cursor_advance(&cursor);) {
        MhScriptStatement model = self->model;
        model.line = cursor.line;
        g_autoptr(MhScriptStatement) insert =
            mh_script_statement_new(cursor.statement, &model, self->table->database, self->table->label);
        if (!take(data, insert, is_settled, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_pile_replay(MhPile *self, MhPileFunc take, gpointer data, GError **error)
{
    for (guint i = 0; i < self->pieces->len; i++) {
        const Piece *piece = self->pieces->pdata[i];
        mh_progress_expect(self->context->run->progress, piece->bytes);
        if (!replay_piece(piece, i < self->settled, take, data, error))
            return FALSE;
        mh_stash_release(self->context->stash, (const char *const *)&piece->file, 1);
    }
    return TRUE;
}

/* The rows of the pieces from `first` up to `end`. */
typedef struct {
    MhChunkMaker maker;
    const MhPile *pile;
    guint first;
    guint end;
} Maker;

typedef struct {
    MhRowReader reader;
    const Maker *maker;
    guint next_piece;
    GBytes *text;
    Cursor cursor;
    MhRowParser *parser;
} Reader;

static gboolean
reader_next(MhRowReader *reader, const MhValue **row, GError **error)
{
    Reader *self = (Reader *)reader;
    const MhPile *pile = self->maker->pile;
    while (next_row(pile, &self->cursor, self->parser, row, error)) {
        if (*row != NULL || self->next_piece == self->maker->end)
            return TRUE;
        g_clear_pointer(&self->text, g_bytes_unref);
        self->text = read_piece(pile->pieces->pdata[self->next_piece++], error);
        if (self->text == NULL)
            break;
        self->cursor = cursor_start(self->text);
    }
    return FALSE;
}

static void
reader_free(MhRowReader *reader)
{
    Reader *self = (Reader *)reader;
    g_clear_pointer(&self->text, g_bytes_unref);
    mh_row_parser_free(self->parser);
    g_free(self);
}

static MhRowReader *
make_rows(const MhChunkMaker *chunk_maker, G_GNUC_UNUSED MhRowReader *stored)
{
    const Maker *maker = (const Maker *)chunk_maker;
    Reader *self = g_new(Reader, 1);
    *self = (Reader){ .reader = { .next = reader_next, .free = reader_free, .limit = G_MAXUINT64 },
                      .maker = maker,
                      .next_piece = maker->first,
                      .parser = mh_row_parser_new(maker->pile->form) };
    return &self->reader;
}

static MhChunk *
begin_chunk(const MhPile *self, guint first, const MhCatalog *catalog)
{
    const Piece *piece = self->pieces->pdata[first];
    MhChunk *chunk = mh_chunk_new(self->table);
    chunk->file = g_strdup(piece->file);
    chunk->lower = first > 0 ? g_strdupv(piece->lower) : NULL;
    Maker *maker = (Maker *)mh_chunk_attach_maker(chunk, sizeof(Maker), NULL, NULL, catalog);
    maker->maker.make_rows = make_rows;
    maker->pile = self;
    maker->first = first;
    return chunk;
}

/* For integers without leading zeros. */
static int
compare_integers(const char *one, const char *other)
{
    if ((*one == '-') != (*other == '-'))
        return *one == '-' ? -1 : 1;
    int order = strlen(one) != strlen(other) ? (strlen(one) < strlen(other) ? -1 : 1) : strcmp(one, other);
    return *one == '-' ? -order : order;
}

/* Bounds that ascend divide the table among those who read it back, even if some rows lie in other chunks. */
static gboolean
has_ascending_bounds(const GPtrArray *chunks)
{
    const char *last = NULL;
    for (guint i = 1; i < chunks->len; i++) {
        const MhChunk *chunk = chunks->pdata[i];
        if (chunk->lower == NULL || !mh_bound_is_valid(chunk->table->key, chunk->lower) ||
            (last != NULL && compare_integers(last, chunk->lower[0]) >= 0))
            return FALSE;
        last = chunk->lower[0];
    }
    return TRUE;
}

GPtrArray *
mh_pile_make_chunks(MhPile *self)
{
    MhObject *table = self->table;
    table->rows = table->bytes = 0;
    MH_FOREACH (const Piece, piece, self->pieces) {
        table->rows += piece->checksum.rows;
        table->bytes += piece->bytes;
        table->largest_row = MAX(table->largest_row, piece->checksum.largest_row);
    }
    guint64 size = table->bytes / CHUNKS_PER_THREAD / self->context->run->threads;
    size = CLAMP(size, SMALLEST_CHUNK, LARGEST_CHUNK);
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    GPtrArray *chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref);
    MhChunk *chunk = NULL;
    guint64 left = table->bytes;
    for (guint i = 0; i < self->pieces->len; i++) {
        const Piece *piece = self->pieces->pdata[i];
        if (chunk == NULL || (chunk->bytes >= size && left >= PIECE_SIZE)) {
            chunk = begin_chunk(self, i, catalog);
            g_ptr_array_add(chunks, chunk);
        }
        ((Maker *)chunk->maker)->end = i + 1;
        chunk->bytes += piece->bytes;
        mh_checksum_merge(&chunk->checksum, &piece->checksum);
        left -= piece->bytes;
    }
    if (!has_ascending_bounds(chunks)) {
        g_ptr_array_set_size(table->key, 0);
        MH_FOREACH (MhChunk, unbounded, chunks)
            g_clear_pointer(&unbounded->lower, g_strfreev);
    }
    return chunks;
}
