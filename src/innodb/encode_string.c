/* Strings, ENUM and SET. */
#include "field.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

#define FOUR_BYTE_LEAD 0xf0

__attribute__((noinline)) static gboolean
fits_as_utf8(const MhField *field, MhValue value)
{
    gsize characters = 0;
    guint8 highest = 0;
    for (gsize i = 0; i < value.length; i++) {
        characters += ((guint8)value.data[i] & 0xc0) != 0x80;
        highest = MAX(highest, (guint8)value.data[i]);
    }
    return characters <= field->precision && (field->mbmaxlen == 4 || highest < FOUR_BYTE_LEAD) &&
           mh_is_utf8(value.data, value.length);
}

gboolean
mh_stored_string(const MhField *field, MhValue *value, G_GNUC_UNUSED GString *buffer)
{
    if (value->length > field->size)
        return FALSE;
    if (field->text == TEXT_ANY)
        return field->mbminlen == 1 || value->length % field->mbminlen == 0;
    if (mh_is_ascii(value->data, value->length))
        return value->length <= field->precision;
    return field->text == TEXT_UTF8 && fits_as_utf8(field, *value);
}

/* Where a space is one byte and other characters may be more, it is padded only to a byte for each character. */
gboolean
mh_stored_char(const MhField *field, MhValue *value, GString *buffer)
{
    if (!mh_stored_string(field, value, buffer))
        return FALSE;
    gsize least = field->mbminlen == 1 ? field->precision : field->size;
    while (value->length > least && value->data[value->length - 1] == ' ')
        value->length--;
    if (value->length >= least)
        return TRUE;
    buffer->len = 0;
    char *padded = mh_string_reserve(buffer, least);
    if (field->mbminlen == 1)
        memset(padded, field->space->str[0], least);
    for (gsize i = value->length; field->mbminlen > 1 && i < least; i++)
        padded[i] = field->space->str[i % field->mbminlen];
    mh_copy_short(padded, value->data, value->length);
    return mh_stored_in(buffer, least, value);
}

gboolean
mh_stored_binary(const MhField *field, MhValue *value, G_GNUC_UNUSED GString *buffer)
{
    return value->length == field->size;
}

static int
compare_with_member(const void *text, const void *member)
{
    const MhValue *ours = text;
    const GString *theirs = ((const MhMember *)member)->text;
    return ours->length != theirs->len ? (ours->length < theirs->len ? -1 : 1)
                                       : memcmp(ours->data, theirs->str, ours->length);
}

static int
compare_members(gconstpointer one, gconstpointer other)
{
    const GString *text = ((const MhMember *)one)->text;
    return compare_with_member(&(MhValue){ text->str, text->len }, other);
}

static void
member_clear(gpointer member)
{
    mh_string_free(((MhMember *)member)->text);
}

gboolean
mh_field_read_members(MhField *self, const MhColumnDef *column)
{
    self->members = g_array_new(FALSE, FALSE, sizeof(MhMember));
    g_array_set_clear_func(self->members, member_clear);
    for (guint i = 0; i < column->members->len; i++) {
        MhSpan literal = g_array_index(column->members, MhSpan, i);
        g_autoptr(GString) text = mh_span_literal_value(literal);
        MhMember member = { g_string_new(NULL), i + 1 };
        g_array_append_val(self->members, member);
        /* One in hex has the column's own bytes. */
        const char *charset = *literal.start == '\'' ? column->charset : "binary";
        if (text == NULL || !mh_charset_convert("utf8mb4", charset, text->str, text->len, member.text))
            return FALSE;
    }
    g_array_sort(self->members, compare_members);
    for (guint i = 1; i < self->members->len; i++)
        if (compare_members(&g_array_index(self->members, MhMember, i - 1),
                            &g_array_index(self->members, MhMember, i)) == 0)
            return FALSE;
    return TRUE;
}

/* 0 if it is no member. */
static guint
position_of(const MhField *field, MhValue text)
{
    const MhMember *member =
        bsearch(&text, field->members->data, field->members->len, sizeof(MhMember), compare_with_member);
    return member != NULL ? member->position : 0;
}

gboolean
mh_stored_enum(const MhField *field, MhValue *value, GString *buffer)
{
    guint64 position = field->members != NULL ? position_of(field, *value) : 0;
    if (field->members != NULL ? position == 0 && value->length > 0
                               : !mh_read_unsigned(*value, &position) || position > field->precision)
        return FALSE;
    return field->is_unsigned && mh_stored_as_number(field, position, value, buffer);
}

static gboolean
read_members(const MhField *field, MhValue text, guint64 *bits)
{
    const GString *comma = field->comma;
    for (gsize start = 0, end = 0; text.length > 0 && end <= text.length; end += comma->len) {
        if (end < text.length &&
            (text.length - end < comma->len || memcmp(text.data + end, comma->str, comma->len) != 0))
            continue;
        guint position = position_of(field, (MhValue){ text.data + start, end - start });
        if (position == 0)
            return FALSE;
        *bits |= (guint64)1 << (position - 1);
        start = end + comma->len;
    }
    return text.length % comma->len == 0;
}

gboolean
mh_stored_set(const MhField *field, MhValue *value, GString *buffer)
{
    guint64 bits = 0;
    if (field->precision - 1 >= 8 * field->size ||
        !(field->members != NULL ? read_members(field, *value, &bits) : mh_read_unsigned(*value, &bits)) ||
        bits >> (field->precision - 1) > 1)
        return FALSE;
    return field->is_unsigned && mh_stored_as_number(field, bits, value, buffer);
}
