#include "row_parser.h"

#include "myhaul/base/bytes.h"
#include "myhaul/rows/values.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/json_text.h"
#include "myhaul/sql/literal.h"

#define MOST_BITS 64
#define LONGEST_NUMBER 20
/* The server reads a number without an exponent as a DECIMAL first, and that has only so many digits. */
#define LONGEST_PLAIN_FLOAT 64
#define DATE_LENGTH 10
#define FOUR_BYTE_LEAD 0xf0

/* What a column's value may need beyond the statement's text. */
typedef struct {
    GString *unescaped;
    GString *converted;
    guint64 number;
} Room;

struct MhRowParser {
    const MhRowForm *form;
    const char *next; /* NULL after the last row */
    const char *end;
    guint64 line;
    MhValue *row;
    Room *rooms; /* for each slot */
};

MhRowParser *
mh_row_parser_new(const MhRowForm *form)
{
    MhRowParser *self = g_new(MhRowParser, 1);
    *self = (MhRowParser){ .form = form,
                           .row = g_new0(MhValue, form->table->columns->len + 1),
                           .rooms = g_new0(Room, form->slots->len) };
    for (guint i = 0; i < form->slots->len; i++)
        self->rooms[i] = (Room){ .unescaped = g_string_new(NULL), .converted = g_string_new(NULL) };
    return self;
}

void
mh_row_parser_free(MhRowParser *self)
{
    for (guint i = 0; i < self->form->slots->len; i++) {
        g_string_free(self->rooms[i].unescaped, TRUE);
        g_string_free(self->rooms[i].converted, TRUE);
    }
    g_free(self->rooms);
    g_free(self->row);
    g_free(self);
}

void
mh_row_parser_start(MhRowParser *self, MhSpan rows, guint64 line)
{
    self->next = rows.start;
    self->end = rows.end;
    self->line = line;
}

/* Sets `value` to the bytes that a string or a hex literal stands for. */
static gboolean
take_bytes(const MhRowForm *form, const MhLiteral *literal, Room *room, MhValue *value)
{
    if (literal->kind == MH_LITERAL_STRING && !literal->has_escapes)
        return TRUE;
    if (literal->kind != MH_LITERAL_STRING && literal->kind != MH_LITERAL_HEX)
        return FALSE;
    char *out = mh_string_reserve(room->unescaped, literal->length);
    if (literal->kind == MH_LITERAL_HEX) {
        *value = (MhValue){ out, literal->length / 2 };
        return mh_hex_read(out, literal->text, literal->length);
    }
    char escape = form->dialect.no_backslash_escapes ? '\0' : '\\';
    *value = (MhValue){ out, mh_unescape(out, literal->text, literal->length, literal->quote, escape) };
    return TRUE;
}

/* Some programs put numbers in quotes. */
static inline gboolean
may_be_number(const MhLiteral *literal)
{
    return (literal->kind == MH_LITERAL_NUMBER || literal->kind == MH_LITERAL_STRING) && literal->charset == NULL;
}

/* ZEROFILL is no part of the value. */
static gboolean
take_integer(const MhSlot *slot, MhValue *value)
{
    while (value->length > 1 && *value->data == '0')
        *value = (MhValue){ value->data + 1, value->length - 1 };
    gsize sign = value->length > 0 && *value->data == '-';
    for (gsize i = sign; i < value->length; i++)
        if (!g_ascii_isdigit(value->data[i]))
            return FALSE;
    /* After an import, ALTER TABLE would move the counter past it. */
    if (value->length < sizeof slot->last_number && slot->last_number[value->length] == '\0' &&
        memcmp(slot->last_number, value->data, value->length) == 0)
        return FALSE;
    return value->length > sign && (value->data[sign] != '0' || (sign == 0 && !slot->refuses_zero));
}

/* Whether -0 keeps its sign depends on its spelling and on the server. */
static gboolean
take_float(const MhSlot *slot, Room *room, MhValue *value)
{
    const MhValue text = *value;
    const char *point = memchr(text.data, '.', text.length);
    gboolean has_exponent = memchr(text.data, 'e', text.length) != NULL;
    gsize decimals = point != NULL ? (gsize)(text.data + text.length - point - 1) : 0;
    if (text.length > LONGEST_PLAIN_FLOAT || (slot->scale >= 0 && (has_exponent || decimals > (gsize)slot->scale)))
        return FALSE;
    return mh_value_parse(value, slot->column->encoding, &room->number) &&
           (*text.data != '-' || mh_value_as_double(*value) != 0);
}

static gboolean
take_bits(const MhRowForm *form, const MhLiteral *literal, Room *room, MhValue *value)
{
    if (literal->kind == MH_LITERAL_NUMBER)
        return take_integer(&(MhSlot){ 0 }, value) && *value->data != '-';
    guint width = literal->kind == MH_LITERAL_BITS ? 1 : 8;
    if ((width == 8 && !take_bytes(form, literal, room, value)) || value->length == 0 ||
        value->length * width > MOST_BITS)
        return FALSE;
    guint64 number = 0;
    for (gsize i = 0; i < value->length; i++)
        number = number << width | (width == 1 ? value->data[i] == '1' : (guint8)value->data[i]);
    char *digits = mh_string_reserve(room->converted, LONGEST_NUMBER);
    *value = (MhValue){ digits, (gsize)(mh_decimal_write(digits, number) - digits) };
    return TRUE;
}

static inline guint
read_pair(const char *digits)
{
    return (guint)(digits[0] - '0') * 10 + (guint)(digits[1] - '0');
}

/* A table can hold any date up to the 31st, but an INSERT takes it only under the right sql_mode. */
static gboolean
takes_date(const MhRowForm *form, MhValue date)
{
    if (date.length < DATE_LENGTH)
        return FALSE;
    guint year = read_pair(date.data) * 100 + read_pair(date.data + 2);
    guint month = read_pair(date.data + 5);
    guint day = read_pair(date.data + 8);
    if (year == 0) {
        gboolean is_zero = TRUE;
        for (gsize i = 0; i < date.length; i++)
            is_zero &= date.data[i] == '0' || !g_ascii_isdigit(date.data[i]);
        return is_zero && form->takes_zero_dates;
    }
    if (month == 0 || day == 0)
        return form->takes_zero_dates;
    return day <= 28 || form->takes_invalid_dates ||
           (month <= 12 && day <= 31 && g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year));
}

static gboolean
has_only_short_characters(MhValue text)
{
    for (gsize i = 0; i < text.length; i++)
        if ((guint8)text.data[i] >= FOUR_BYTE_LEAD)
            return FALSE;
    return TRUE;
}

/* Brings a string from the statement's character set into `charset`. */
static gboolean
recode(const MhRowForm *form, const MhSlot *slot, const char *charset, Room *room, MhValue *value)
{
    if (slot->recoding == MH_RECODE_NOTHING || (!slot->changes_ascii && mh_is_ascii(value->data, value->length)))
        return TRUE;
    if (slot->recoding == MH_RECODE_UNKNOWN)
        return FALSE;
    gboolean is_short_utf8 = mh_charset_is_utf8(form->charset) && strcmp(form->charset, "utf8mb4") != 0;
    if (is_short_utf8 && !has_only_short_characters(*value))
        return FALSE;
    if (slot->recoding == MH_RECODE_SHORT)
        return TRUE;
    GString *converted = g_string_truncate(room->converted, 0);
    gboolean is_converted = slot->recoding == MH_RECODE_ALPHABET
                                ? mh_alphabet_encode(slot->alphabet, *value, converted)
                                : mh_charset_convert(form->charset, charset, value->data, value->length, converted);
    *value = (MhValue){ converted->str, converted->len };
    return is_converted;
}

static gboolean
take_value(const MhRowForm *form, const MhSlot *slot, const MhLiteral *literal, Room *room, MhValue *value)
{
    gboolean is_text = literal->kind == MH_LITERAL_STRING && literal->charset == NULL;
    switch (slot->kind) {
    case MH_SLOT_INTEGER:
        return may_be_number(literal) && take_integer(slot, value);
    case MH_SLOT_DECIMAL:
        return may_be_number(literal) && mh_value_parse(value, MH_ENCODING_NUMBER, NULL);
    case MH_SLOT_FLOAT:
        return may_be_number(literal) && take_float(slot, room, value);
    case MH_SLOT_BIT:
        return take_bits(form, literal, room, value);
    case MH_SLOT_TIME:
    case MH_SLOT_DATE:
        return is_text && mh_value_parse(value, MH_ENCODING_TEMPORAL, NULL) &&
               (slot->kind == MH_SLOT_TIME || takes_date(form, *value));
    case MH_SLOT_TEXT:
        /* For an ENUM or a SET, a hex literal may be a position. */
        if (!take_bytes(form, literal, room, value) || (slot->refuses_empty && value->length == 0))
            return FALSE;
        return is_text ? recode(form, slot, slot->column->charset, room, value) : !mh_column_has_members(slot->column);
    case MH_SLOT_BYTES:
        /* In a strict mode, MySQL refuses a string that is not of the statement's character set. */
        if (!take_bytes(form, literal, room, value) || (slot->refuses_empty && value->length == 0))
            return FALSE;
        return !is_text || !form->is_strict || mh_is_ascii(value->data, value->length);
    case MH_SLOT_JSON:
        if (!is_text || strcmp(form->charset, "binary") == 0 || !take_bytes(form, literal, room, value))
            return FALSE;
        return recode(form, slot, "utf8mb4", room, value) && mh_json_parses_exactly(*value);
    default:
        /* The server takes bytes for the address itself, and not for its text. */
        return is_text && !literal->has_escapes && strcmp(form->charset, "binary") != 0;
    }
}

static inline const char *
skip_blanks(const char *at, const char *end)
{
    while (at < end && g_ascii_isspace(*at))
        at++;
    return at;
}

static gboolean
fail_form(const MhRowParser *self, GError **error)
{
    return mh_fail(error, MH_ERROR_FAILED,
                   "the INSERT in line %" G_GUINT64_FORMAT " has something else than a plain value for each column",
                   self->line);
}

/* Returns the end of the value, or NULL for anything that the server would have to work out. */
static inline const char *
scan_literal(const MhRowParser *self, const char *at, MhLiteral *literal)
{
    at = skip_blanks(at, self->end);
    if (at == self->end || *at == 'C')
        return NULL;
    at = mh_literal_scan_in(literal, &self->form->dialect, at, self->end);
    if (literal->charset == NULL)
        return at;
    gboolean is_binary = literal->charset_length == strlen("binary") &&
                         g_ascii_strncasecmp(literal->charset, "binary", literal->charset_length) == 0;
    return is_binary && (literal->kind == MH_LITERAL_STRING || literal->kind == MH_LITERAL_HEX) ? at : NULL;
}

static gboolean
store(MhRowParser *self, guint index, const MhLiteral *literal, GError **error)
{
    const MhSlot *slot = &g_array_index(self->form->slots, MhSlot, index);
    if (slot->kind == MH_SLOT_IGNORED)
        return TRUE;
    MhValue *value = &self->row[slot->position];
    *value = literal->kind != MH_LITERAL_NULL ? (MhValue){ literal->text, literal->length } : (MhValue){ NULL, 0 };
    gboolean is_taken = value->data != NULL ? take_value(self->form, slot, literal, &self->rooms[index], value)
                                            : slot->column->nullable && !slot->column->auto_increment;
    return is_taken || mh_fail(error, MH_ERROR_FAILED,
                               "only the server can tell what it stores in column %s for the INSERT in line "
                               "%" G_GUINT64_FORMAT,
                               slot->column->name, self->line);
}

gboolean
mh_row_parser_next(MhRowParser *self, const MhValue **row, GError **error)
{
    *row = NULL;
    if (self->next == NULL)
        return TRUE;
    const char *at = skip_blanks(self->next, self->end);
    for (guint i = 0; i < self->form->slots->len; i++) {
        MhLiteral literal;
        at = at < self->end && *at == (i == 0 ? '(' : ',') ? scan_literal(self, at + 1, &literal) : NULL;
        if (at == NULL)
            return fail_form(self, error);
        if (!store(self, i, &literal, error))
            return FALSE;
    }
    if (at == self->end || *at != ')')
        return fail_form(self, error);
    at = skip_blanks(at + 1, self->end);
    if (at < self->end && *at != ',')
        return fail_form(self, error);
    self->next = at < self->end ? at + 1 : NULL;
    *row = self->row;
    return TRUE;
}
