/* A column as InnoDB stores it. */
#pragma once

#include "cfg_file.h"
#include "myhaul/base/blocks.h"

typedef struct MhField MhField;

/* Replaces a value that is not NULL with its stored form, which may lie in `buffer`. That has space for a number,
 * and for `size` bytes of a fixed type. Returns FALSE unless an INSERT would store just this value. */
typedef gboolean (*MhStoreFunc)(const MhField *field, MhValue *value, GString *buffer);

/* How stored values compare. */
typedef enum {
    ORDER_BYTES, /* all are of one length */
    ORDER_FLOAT,
    ORDER_STRING,
    ORDER_NONE,
} MhOrder;

typedef enum {
    TEXT_ANY, /* all bytes are characters, or the server is to judge them */
    TEXT_ASCII,
    TEXT_UTF8,
} MhTextKind;

typedef struct {
    GString *text;
    guint position; /* from 1 */
} MhMember;

struct MhField {
    const char *name;
    MhStoreFunc store;
    guint64 size; /* the most bytes */
    MhOrder order;
    gboolean is_fixed;
    gboolean is_long; /* its length may take two bytes, and it may lie off the page */
    gboolean nullable;
    gboolean is_unsigned;
    guint precision; /* digits, bits or characters; of a time, the digits of its fraction */
    guint scale;
    gboolean has_late_times; /* as in MhBuildPlan */

    guint shape; /* of a geometry: its code in WKB, or 0 for any */
    gboolean has_srid;
    guint32 srid;

    MhTextKind text;
    guint mbminlen; /* the fewest and the most bytes of a character */
    guint mbmaxlen;
    guint collation; /* 0 for bytes */
    gboolean is_padded;
    GString *space;     /* in its character set */
    GString *comma;     /* between a SET's members, in that character set */
    GArray *members;    /* MhMember, sorted; NULL if values are carried as numbers */
    MhWeights *weights; /* borrowed, for a part of a key */
};

static inline gboolean
mh_stored_in(GString *buffer, gsize length, MhValue *value)
{
    *value = (MhValue){ buffer->str, length };
    return TRUE;
}

static inline gboolean
mh_stored_as_number(const MhField *field, guint64 number, MhValue *value, GString *buffer)
{
    guint64 bytes = GUINT64_TO_BE(number << 8 * (sizeof number - field->size));
    memcpy(buffer->str, &bytes, sizeof bytes);
    return mh_stored_in(buffer, field->size, value);
}

/* Takes 1 to 8 digits at once, in one word that is filled up with zeros in front. */
static inline gboolean
mh_read_few_digits(const char *text, gsize length, guint64 *number)
{
    const guint64 ones = 0x0101010101010101;
    guint lead = 8 * (8 - (guint)length);
    guint64 word = 0;
    if (length >= 4)
        word = (guint64)GUINT32_FROM_LE(mh_quarter_load(text)) << lead |
               (guint64)GUINT32_FROM_LE(mh_quarter_load(text + length - 4)) << 32;
    else
        word = ((guint64)(guint8)text[0] | (guint64)(guint8)text[length / 2] << 8 * (length / 2)) << lead |
               (guint64)(guint8)text[length - 1] << 56;
    word ^= (ones * '0') << lead;
    gboolean are_digits = ((word | (word + ones * 6)) & ones * 0xf0) == 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *number = (word * 10000 + (word >> 32)) & G_MAXUINT32;
    return are_digits;
}

/* Fails unless the text is nothing but digits, and fits in 64 bits. */
static inline gboolean
mh_read_unsigned(MhValue text, guint64 *number)
{
    gsize first = (text.length - 1) % 8 + 1;
    if (text.length == 0 || !mh_read_few_digits(text.data, first, number))
        return FALSE;
    for (gsize at = first; at < text.length; at += 8) {
        guint64 group = 0;
        if (!mh_read_few_digits(text.data + at, 8, &group) || *number > (G_MAXUINT64 - group) / 100000000)
            return FALSE;
        *number = *number * 100000000 + group;
    }
    return TRUE;
}

/* column_types.c. Fails if the .cfg file does not say what the definition leads us to expect. */
gboolean mh_field_init(MhField *self, const MhCfgColumn *described, const MhColumn *carried, const MhColumnDef *column,
                       GError **error);
void mh_field_clear(MhField *self);

/* encode_number.c */
gboolean mh_stored_integer(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_bits(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_decimal(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_float(const MhField *field, MhValue *value, GString *buffer);
#define MOST_DECIMAL_DIGITS 65
guint mh_decimal_size(guint precision, guint scale);

/* encode_time.c */
gboolean mh_stored_year(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_date(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_datetime(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_timestamp(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_time(const MhField *field, MhValue *value, GString *buffer);
/* The number that JSON keeps for a DATE or a DATETIME(6), or without `has_date` for a TIME(6). */
gboolean mh_pack_time(MhValue text, gboolean has_date, gint64 *packed);

/* encode_string.c */
gboolean mh_stored_string(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_char(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_binary(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_enum(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_set(const MhField *field, MhValue *value, GString *buffer);
/* Fills in `members`, and fails on one that has no certain spelling in the column's character set. */
gboolean mh_field_read_members(MhField *self, const MhColumnDef *column);

/* encode_address.c */
gboolean mh_stored_uuid(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_inet(const MhField *field, MhValue *value, GString *buffer);

/* encode_geometry.c, and encode_json.c */
gboolean mh_stored_geometry(const MhField *field, MhValue *value, GString *buffer);
gboolean mh_stored_json(const MhField *field, MhValue *value, GString *buffer);
