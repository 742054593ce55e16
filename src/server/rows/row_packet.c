/* Turns a packet into values. The client library's own conversion copies each value, and costs as much again. */
#include "row_packet.h"

#include "myhaul/base/bytes.h"

/* The bitmap of NULLs begins with two bits that stand for nothing. */
#define FIRST_NULL_BIT 2
/* A length below this is its own first byte. */
#define LONG_LENGTH 0xfb
#define LONGEST_TEXT 32
#define LONGEST_TEMPORAL 12
#define ZEROS 0x3030303030303030

typedef enum {
    KIND_BYTES,
    KIND_INTEGER,
    KIND_YEAR,
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_DATE,
    KIND_DATETIME,
    KIND_TIME,
} Kind;

typedef struct {
    Kind kind;
    guint size;      /* 0 where a length comes first */
    guint64 sign;    /* the bit that makes an integer negative, or 0 */
    gboolean single; /* a FLOAT, however it is sent */
    guint decimals;
    guint64 bits;
    char text[LONGEST_TEXT];
} Field;

struct MhRowPacket {
    guint count;
    Field *fields;
    MhValue *row;
};

MhRowPacket *
mh_row_packet_new(guint count)
{
    return g_memdup2(&(MhRowPacket){ .count = count, .fields = g_new0(Field, count), .row = g_new0(MhValue, count) },
                     sizeof(MhRowPacket));
}

void
mh_row_packet_free(MhRowPacket *self)
{
    g_free(self->fields);
    g_free(self->row);
    g_free(self);
}

static Field
field_of(enum enum_field_types type)
{
    switch (type) {
    case MYSQL_TYPE_TINY:
        return (Field){ .kind = KIND_INTEGER, .size = 1 };
    case MYSQL_TYPE_SHORT:
        return (Field){ .kind = KIND_INTEGER, .size = 2 };
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
        return (Field){ .kind = KIND_INTEGER, .size = 4 };
    case MYSQL_TYPE_LONGLONG:
        return (Field){ .kind = KIND_INTEGER, .size = 8 };
    case MYSQL_TYPE_YEAR:
        return (Field){ .kind = KIND_YEAR, .size = 2 };
    case MYSQL_TYPE_FLOAT:
        return (Field){ .kind = KIND_FLOAT, .size = 4 };
    case MYSQL_TYPE_DOUBLE:
        return (Field){ .kind = KIND_DOUBLE, .size = 8 };
    case MYSQL_TYPE_DATE:
        return (Field){ .kind = KIND_DATE };
    case MYSQL_TYPE_TIMESTAMP:
    case MYSQL_TYPE_DATETIME:
        return (Field){ .kind = KIND_DATETIME };
    case MYSQL_TYPE_TIME:
        return (Field){ .kind = KIND_TIME };
    default:
        return (Field){ .kind = KIND_BYTES };
    }
}

static gboolean
fits(MhEncoding encoding, Kind kind, enum enum_field_types type)
{
    switch (kind) {
    case KIND_FLOAT:
        return encoding == MH_ENCODING_FLOAT;
    case KIND_DOUBLE:
        return encoding == MH_ENCODING_DOUBLE || encoding == MH_ENCODING_FLOAT;
    case KIND_DATE:
    case KIND_DATETIME:
    case KIND_TIME:
        return encoding == MH_ENCODING_TEMPORAL;
    case KIND_BYTES:
        return type == MYSQL_TYPE_NEWDECIMAL ? encoding == MH_ENCODING_NUMBER : encoding >= MH_ENCODING_TEXT;
    default:
        return encoding == MH_ENCODING_NUMBER || encoding == MH_ENCODING_ORDINAL;
    }
}

gboolean
mh_row_packet_describe(MhRowPacket *self, guint position, const MYSQL_FIELD *field, const MhColumn *column)
{
    Field *ours = &self->fields[position];
    *ours = field_of(field->type);
    if (ours->size > 0 && (field->flags & UNSIGNED_FLAG) == 0)
        ours->sign = (guint64)1 << (8 * ours->size - 1);
    ours->single = column != NULL && column->encoding == MH_ENCODING_FLOAT;
    ours->decimals = MIN(field->decimals, 6);
    return column == NULL || fits(column->encoding, ours->kind, field->type);
}

static inline guint64
read_number(const guint8 *in, gsize size)
{
    guint64 number = 0;
    /* Constant sizes save a call. */
    switch (size) {
    case 1:
        return *in;
    case 2:
        return in[0] | (guint)in[1] << 8;
    case 3:
        return in[0] | (guint)in[1] << 8 | (guint)in[2] << 16;
    case 4:
        memcpy(&number, in, 4);
        break;
    default:
        memcpy(&number, in, 8);
    }
    return GUINT64_FROM_LE(number);
}

/* Each 16 bits hold a number below 100, and become its two digits as bytes from 0 to 9, with the tens first. */
static inline guint64
split_pairs(guint64 pairs)
{
    guint64 tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return tens | (pairs - 10 * tens) << 8;
}

static inline void
store_text(char *out, guint64 text)
{
    text = GUINT64_TO_LE(text);
    memcpy(out, &text, sizeof text);
}

/* The lengths of a column's numbers are hard to predict, so this has no branch on them. It writes 8 bytes or more. */
static inline char *
write_digits(char *out, guint64 number)
{
    if (number >= 100000000)
        return mh_decimal_write(out, number);
    guint64 halves = number / 10000 | number % 10000 << 32;
    guint64 hundreds = (halves * 10486 >> 20) & 0x0000007f0000007f;
    guint64 digits = split_pairs(hundreds | (halves - 100 * hundreds) << 16);
    int zeros = __builtin_ctzll(digits | (guint64)1 << 56) / 8;
    store_text(out, (digits | ZEROS) >> 8 * zeros);
    return out + 8 - zeros;
}

static inline char *
write_integer(char *out, const Field *field, guint64 number)
{
    if ((number & field->sign) == 0)
        return write_digits(out, number);
    *out = '-';
    return write_digits(out + 1, 2 * field->sign - number);
}

static inline char *
write_part(char *out, char separator, guint number)
{
    *out = separator;
    return mh_pair_write(out + 1, number % 100);
}

static inline char *
write_year(char *out, guint year)
{
    return mh_pair_write(mh_pair_write(out, year / 100 % 100), year % 100);
}

/* `in` is at the minutes. */
static inline char *
write_clock(char *out, guint hours, const guint8 *in, guint decimals)
{
    if (hours >= 100)
        out = mh_decimal_write(out, hours / 100);
    out = write_part(write_part(mh_pair_write(out, hours % 100), ':', in[0]), ':', in[1]);
    if (decimals == 0)
        return out;
    guint micros = (guint)read_number(in + 2, 4);
    mh_pair_write(mh_pair_write(write_part(out, '.', micros / 10000), micros / 100 % 100), micros % 100);
    return out + 1 + decimals;
}

static inline char *
write_temporal(char *out, const Field *field, const guint8 *sent, gsize size)
{
    /* The parts at the end are left out while they are zero. */
    guint8 in[LONGEST_TEMPORAL] = { 0 };
    memcpy(in, sent, MIN(size, sizeof in));
    if (field->kind == KIND_TIME) {
        *out = '-';
        return write_clock(out + (in[0] != 0), (guint)read_number(in + 1, 4) * 24 + in[5], in + 6, field->decimals);
    }
    out = write_part(write_part(write_year(out, (guint)read_number(in, 2)), '-', in[2]), '-', in[3]);
    if (field->kind == KIND_DATE)
        return out;
    *out = ' ';
    return write_clock(out + 1, in[4], in + 5, field->decimals);
}

/* The same for a DATE, and for a DATETIME without a fraction, in a few instructions. */
static inline char *
write_usual_temporal(char *out, const Field *field, const guint8 *in, gsize size)
{
    guint64 year = read_number(in, 2);
    guint64 date = split_pairs(year / 100 | year % 100 << 16 | (guint64)in[2] << 32 | (guint64)in[3] << 48) | ZEROS;
    store_text(out, (date & 0xffffffff) | (guint64)'-' << 32 | (date >> 32 & 0xffff) << 40 | (guint64)'-' << 56);
    guint64 clock = (size == 7 ? split_pairs(in[4] | (guint64)in[5] << 16 | (guint64)in[6] << 32) : 0) | ZEROS;
    store_text(out + 8, date >> 48 | ' ' << 16 | (clock & 0xffff) << 24 | (guint64)':' << 40 | clock >> 16 << 48);
    store_text(out + 16, ':' | clock >> 32 << 8);
    return out + (field->kind == KIND_DATE ? strlen("2000-01-01") : strlen("2000-01-01 00:00:00"));
}

static inline MhValue
read_float(Field *field, const guint8 *in)
{
    union {
        guint32 bits;
        float number;
    } single = { (guint32)read_number(in, 4) };
    if (field->kind == KIND_FLOAT)
        return mh_value_of_double(single.number, &field->bits);
    MhValue as_double = { (const char *)in, sizeof(double) };
    return field->single ? mh_value_of_double((float)mh_value_as_double(as_double), &field->bits) : as_double;
}

static inline MhValue
read_value(Field *field, const guint8 *in, gsize size)
{
    const char *end = NULL;
    switch (field->kind) {
    case KIND_BYTES:
        return (MhValue){ (const char *)in, size };
    case KIND_FLOAT:
    case KIND_DOUBLE:
        return read_float(field, in);
    case KIND_INTEGER:
        end = write_integer(field->text, field, read_number(in, size));
        break;
    case KIND_YEAR: /* a lone 0 would load as 2000 */
        end = write_year(field->text, (guint)read_number(in, 2));
        break;
    default:
        end = field->kind != KIND_TIME && field->decimals == 0 && (size == 4 || size == 7)
                  ? write_usual_temporal(field->text, field, in, size)
                  : write_temporal(field->text, field, in, size);
    }
    return (MhValue){ field->text, (gsize)(end - field->text) };
}

/* Returns where the value begins, or NULL. */
static inline const guint8 *
read_length(const guint8 *in, const guint8 *limit, guint64 *length)
{
    if (G_UNLIKELY(in == limit))
        return NULL;
    *length = *in++;
    if (G_LIKELY(*length < LONG_LENGTH))
        return in;
    gsize size = *length == 0xfc ? 2 : *length == 0xfd ? 3 : *length == 0xfe ? 8 : 0;
    if (size == 0 || size > (gsize)(limit - in))
        return NULL;
    *length = read_number(in, size);
    return in + size;
}

const MhValue *
mh_row_packet_read(MhRowPacket *self, const guint8 *packet, const guint8 *limit, gsize *length)
{
    gsize head = 1 + (self->count + FIRST_NULL_BIT + 7) / 8;
    if (limit - packet < (gssize)head || *packet != 0)
        return NULL;
    const guint8 *in = packet + head;
    /* Any character that is written could change `self`, for all that the compiler knows. */
    Field *fields = self->fields;
    MhValue *row = self->row;
    for (guint i = 0, count = self->count, bit = FIRST_NULL_BIT; i < count; i++, bit++) {
        if ((packet[1 + bit / 8] >> bit % 8 & 1) != 0) {
            row[i] = (MhValue){ NULL, 0 };
            continue;
        }
        guint64 size = fields[i].size;
        if (size == 0)
            in = read_length(in, limit, &size);
        if (G_UNLIKELY(in == NULL || size > (gsize)(limit - in)))
            return NULL;
        row[i] = read_value(&fields[i], in, size);
        in += size;
    }
    *length = (gsize)(in - packet);
    return row;
}
