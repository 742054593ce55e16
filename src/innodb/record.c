/* Backwards from its header, a record has a bit for each part that can be NULL, and then the lengths that can vary. */
#include "record.h"

#include "myhaul/base/bytes.h"

#define MOST_SHORT_LENGTH 127
#define LONG_LENGTH 0x80
#define OFF_PAGE 0x40
#define ROW_ID_SIZE 6
#define TRX_ID_SIZE 6
#define ROLL_PTR_SIZE 7
/* InnoDB moves no shorter value off the page. */
#define MOST_KEPT_BYTES (2 * FIELD_REF_SIZE)

/* The row was inserted, by a transaction that all others see. */
static const char no_trx_id[sizeof(guint64)] = { 0 };
static const char no_roll_ptr[sizeof(guint64)] = "\x80";

typedef struct {
    MhValue value;
    gboolean is_off_page;
} Cell;

/* What a record holds of a value that lies off the page. */
typedef struct {
    guint8 bytes[COMPACT_LOCAL_PREFIX + FIELD_REF_SIZE];
} Stub;

struct MhEntryMaker {
    const MhTableLayout *layout;
    MhPageWriter *blob_writer;
    MhValue *stored; /* for each field */
    GString **buffers;
    gsize row_bytes;
    guint64 row_id; /* as it is stored */
    Cell *cells;    /* for each part of the index at hand */
    Stub *stubs;    /* the same; NULL until one is needed */
    guint most_parts;
    GString *key;
    guint8 record[2 * LARGEST_RECORD + sizeof(guint64)]; /* grows from the middle, both ways */
};

MhEntryMaker *
mh_entry_maker_new(const MhTableLayout *layout, MhPageWriter *blob_writer)
{
    MhEntryMaker *self = g_new0(MhEntryMaker, 1);
    guint columns = layout->column_count;
    guint most_parts = 0;
    for (guint i = 0; i < layout->index_count; i++)
        most_parts = MAX(most_parts, layout->indexes[i].part_count);
    self->layout = layout;
    self->blob_writer = blob_writer;
    self->stored = g_new0(MhValue, columns + DATA_N_SYS_COLS);
    self->stored[columns + DATA_ROW_ID] = (MhValue){ (const char *)&self->row_id, ROW_ID_SIZE };
    self->stored[columns + DATA_TRX_ID] = (MhValue){ no_trx_id, TRX_ID_SIZE };
    self->stored[columns + DATA_ROLL_PTR] = (MhValue){ no_roll_ptr, ROLL_PTR_SIZE };
    self->buffers = g_new(GString *, columns);
    for (guint i = 0; i < columns; i++)
        self->buffers[i] =
            g_string_sized_new(sizeof(guint64) + (layout->fields[i].is_fixed ? layout->fields[i].size : 0));
    self->cells = g_new0(Cell, most_parts);
    self->most_parts = most_parts;
    self->key = g_string_new(NULL);
    return self;
}

void
mh_entry_maker_free(MhEntryMaker *self)
{
    for (guint i = 0; i < self->layout->column_count; i++)
        mh_string_free(self->buffers[i]);
    g_free(self->buffers);
    g_free(self->stored);
    g_free(self->cells);
    g_free(self->stubs);
    mh_string_free(self->key);
    g_free(self);
}

gboolean
mh_entry_maker_set_row(MhEntryMaker *self, const MhValue *row, guint64 id, GError **error)
{
    gsize bytes = ROW_ID_SIZE + TRX_ID_SIZE + ROLL_PTR_SIZE;
    const MhField *fields = self->layout->fields;
    self->row_id = GUINT64_TO_BE(id << 8 * (sizeof id - ROW_ID_SIZE));
    for (guint i = 0, count = self->layout->column_count; i < count; i++) {
        const MhField *field = &fields[i];
        MhValue *value = &self->stored[i];
        *value = row[i];
        if (value->data == NULL ? !field->nullable : !field->store(field, value, self->buffers[i]))
            return mh_fail(error, MH_ERROR_FAILED, "row %" G_GUINT64_FORMAT " has an unusual value in column %s", id,
                           field->name);
        bytes += value->length;
    }
    self->row_bytes = bytes;
    return TRUE;
}

/* InnoDB gives a prefix in bytes, and means as many of the widest characters as fit in them. */
static MhValue
cut_prefix(const MhKeyField *part, MhValue value)
{
    if (part->field->text != TEXT_UTF8)
        return (MhValue){ value.data, MIN(value.length, part->prefix) };
    gsize length = 0;
    for (guint left = part->prefix / part->field->mbmaxlen; left > 0 && length < value.length; left--)
        length = (gsize)(g_utf8_next_char(value.data + length) - value.data);
    return (MhValue){ value.data, length };
}

static inline gboolean
has_long_length(const MhKeyField *part, const Cell *cell)
{
    return part->field->is_long && (cell->value.length > MOST_SHORT_LENGTH || cell->is_off_page);
}

static gsize
record_size(const MhIndex *index, const Cell *cells)
{
    gsize size = REC_N_NEW_EXTRA_BYTES + index->null_bytes;
    for (guint i = 0; i < index->part_count; i++) {
        const MhKeyField *part = &index->parts[i];
        if (cells[i].value.data != NULL)
            size += cells[i].value.length + (part->fixed_size > 0 ? 0 : has_long_length(part, &cells[i]) ? 2 : 1);
    }
    return size;
}

static gboolean
move_off_page(MhEntryMaker *self, Cell *cell, GError **error)
{
    if (self->stubs == NULL)
        self->stubs = g_new(Stub, self->most_parts);
    guint kept = self->layout->local_prefix;
    guint8 *stub = memcpy(self->stubs[cell - self->cells].bytes, cell->value.data, kept);
    const MhValue rest = { cell->value.data + kept, cell->value.length - kept };
    *cell = (Cell){ .value = { (const char *)stub, kept + FIELD_REF_SIZE }, .is_off_page = TRUE };
    return mh_page_writer_write_blob(self->blob_writer, rest, stub + kept, error);
}

/* As the server does, it moves the longest values off the page until the rest fits. */
static gboolean
make_fit(MhEntryMaker *self, const MhIndex *index, GError **error)
{
    gsize most_kept = MAX(MOST_KEPT_BYTES, self->layout->local_prefix + FIELD_REF_SIZE);
    while (record_size(index, self->cells) > LARGEST_RECORD) {
        Cell *longest = NULL;
        for (guint i = index->key_parts; i < index->part_count; i++)
            if (index->parts[i].fixed_size == 0 && index->parts[i].field->is_long &&
                self->cells[i].value.length > (longest != NULL ? longest->value.length : most_kept))
                longest = &self->cells[i];
        if (longest == NULL)
            return mh_fail(error, MH_ERROR_FAILED, "a row is too large for a page");
        if (!move_off_page(self, longest, error))
            return FALSE;
    }
    return TRUE;
}

/* Most entries take the row's values as they are, and need no cells. */
static inline Cell
cell_of(const MhEntryMaker *self, const MhIndex *index, guint part, gboolean has_cells)
{
    return has_cells ? self->cells[part] : (Cell){ .value = self->stored[index->parts[part].position] };
}

__attribute__((always_inline)) static inline MhRecord
assemble(MhEntryMaker *self, const MhIndex *index, gboolean has_cells)
{
    guint8 *origin = self->record + LARGEST_RECORD;
    guint8 *start = origin - index->null_bytes;
    char *end = (char *)origin;
    if (index->null_bytes > sizeof(guint64))
        memset(start, 0, index->null_bytes);
    memset(origin - sizeof(guint64), 0, sizeof(guint64));
    for (guint i = 0, bit = 0, count = index->part_count; i < count; i++) {
        const MhKeyField *part = &index->parts[i];
        const Cell cell = cell_of(self, index, i, has_cells);
        guint next_bit = bit + (guint)part->field->nullable;
        if (cell.value.data == NULL) {
            *(origin - 1 - bit / 8) |= (guint8)(1U << bit % 8);
        } else if (part->is_word) {
            memcpy(end, cell.value.data, sizeof(guint64));
            end += cell.value.length;
        } else {
            if (part->fixed_size == 0) {
                if (has_long_length(part, &cell))
                    *--start = (guint8)(LONG_LENGTH | (cell.is_off_page ? OFF_PAGE : 0) | cell.value.length >> 8);
                *--start = (guint8)cell.value.length;
            }
            end = mh_copy_short(end, cell.value.data, cell.value.length);
        }
        bit = next_bit;
    }
    return (MhRecord){ .start = start, .extra = (guint)(origin - start), .size = (guint)((guint8 *)end - start) };
}

/* 0 and -0 get the same key. */
static void
append_float_key(MhValue value, GString *key)
{
    guint size = (guint)value.length;
    guint64 sign = size == sizeof(double) ? (guint64)1 << 63 : (guint64)1 << 31;
    guint64 bits = 0;
    memcpy(&bits, value.data, size);
    bits = GUINT64_FROM_LE(bits);
    char *out = mh_string_reserve(key, size);
    mh_put(out, size, bits > sign ? ~bits : bits | sign);
    mh_string_advance(key, out + size);
}

static inline gboolean
append_value_key(const MhField *field, MhValue value, GString *key, GError **error)
{
    if (field->order == ORDER_BYTES)
        mh_string_advance(key, mh_copy_short(mh_string_reserve(key, value.length), value.data, value.length));
    else if (field->order == ORDER_FLOAT)
        append_float_key(value, key);
    /* MySQL compares a CHAR without its padding, even in a collation that has none. */
    while (field->is_padded && value.length > 0 && value.data[value.length - 1] == ' ')
        value.length--;
    return field->order != ORDER_STRING || mh_weights_append_key(field->weights, value, key, error);
}

static gboolean
make_key(MhEntryMaker *self, const MhIndex *index, gboolean has_cells, MhIndexEntry *entry, GError **error)
{
    GString *key = self->key;
    gboolean has_null = FALSE;
    key->len = 0;
    for (guint i = 0; i < index->key_parts; i++) {
        const MhKeyField *part = &index->parts[i];
        MhValue value = cell_of(self, index, i, has_cells).value;
        gsize start = key->len;
        if (part->field->nullable)
            g_string_append_c(key, (char)(value.data != NULL));
        if (value.data != NULL && !append_value_key(part->field, value, key, error))
            return FALSE;
        for (gsize at = start; part->descending && at < key->len; at++)
            key->str[at] = (char)~key->str[at];
        has_null |= value.data == NULL;
        if (i + 1 == index->unique_parts && !has_null)
            entry->unique_length = (guint)key->len;
    }
    entry->key = (const guint8 *)key->str;
    entry->key_length = (guint)key->len;
    return key->len <= LONGEST_KEY || mh_fail(error, MH_ERROR_FAILED, "a key of index %s is too long", index->name);
}

static gboolean
assemble_from_cells(MhEntryMaker *self, const MhIndex *index, gboolean may_be_large, MhRecord *record, GError **error)
{
    for (guint i = 0; i < index->part_count; i++) {
        const MhKeyField *part = &index->parts[i];
        MhValue value = self->stored[part->position];
        self->cells[i] = (Cell){ .value = part->prefix > 0 ? cut_prefix(part, value) : value };
    }
    if (may_be_large && !make_fit(self, index, error))
        return FALSE;
    *record = assemble(self, index, TRUE);
    return TRUE;
}

gboolean
mh_entry_maker_make(MhEntryMaker *self, const MhIndex *index, MhIndexEntry *entry, GError **error)
{
    /* A column may be there twice, as a prefix and whole. */
    gboolean may_be_large = 2 * self->row_bytes + 3 * (gsize)index->part_count + REC_N_NEW_EXTRA_BYTES > LARGEST_RECORD;
    gboolean has_cells = may_be_large || index->has_prefix;
    if (!has_cells)
        entry->record = assemble(self, index, FALSE);
    else if (!assemble_from_cells(self, index, may_be_large, &entry->record, error))
        return FALSE;
    entry->unique_length = 0;
    if (!index->is_plain)
        return make_key(self, index, has_cells, entry, error);
    entry->key = entry->record.start + entry->record.extra;
    entry->key_length = index->key_size;
    entry->unique_length = index->unique_size;
    return TRUE;
}

/* It keeps all the bytes for NULLs, though no part of a clustered key can be NULL. */
MhRecord
mh_node_pointer(const MhIndex *index, MhRecord first, guint32 child, guint8 *buffer)
{
    const guint8 *origin = first.start + first.extra;
    const guint8 *start = index->is_clustered ? origin - index->null_bytes : first.start;
    guint bytes = index->is_clustered ? 0 : first.size - first.extra;
    for (guint i = 0; index->is_clustered && i < index->key_parts; i++) {
        const MhKeyField *part = &index->parts[i];
        guint length = part->fixed_size > 0 ? part->fixed_size : *--start;
        if (part->fixed_size == 0 && part->field->is_long && length > MOST_SHORT_LENGTH)
            length = (length - LONG_LENGTH) << 8 | *--start;
        bytes += length;
    }
    guint extra = (guint)(origin - start);
    memcpy(buffer, start, extra + bytes);
    if (index->is_clustered)
        memset(buffer + extra - index->null_bytes, 0, index->null_bytes);
    mh_put(buffer + extra + bytes, 4, child);
    return (MhRecord){ .start = buffer, .extra = extra, .size = extra + bytes + 4 };
}
