#include "thrift.h"

#include "myhaul/base/bytes.h"

enum {
    TYPE_TRUE = 1,
    TYPE_FALSE = 2,
    TYPE_BYTE = 3,
    TYPE_I64 = 6,
    TYPE_LIST = 9,
};

/* From this count on, a list's first byte is followed by the count. */
#define LONG_LIST 15

char *
mh_varint_write(char *out, guint64 value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out = (char)value;
    return out + 1;
}

gboolean
mh_varint_read(MhParquetInput *in, guint64 *value)
{
    *value = 0;
    for (guint shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        guint8 byte = (guint8)*in->at++;
        *value |= (guint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return TRUE;
    }
    return FALSE;
}

static void
append_varint(GString *out, guint64 value)
{
    mh_string_advance(out, mh_varint_write(mh_string_reserve(out, MH_LONGEST_VARINT), value));
}

static void
begin_field(MhThrift *self, guint id, guint type)
{
    g_string_append_c(self->out, (char)((id - self->last_id) << 4 | type));
    self->last_id = id;
}

void
mh_thrift_bool(MhThrift *self, guint id, gboolean value)
{
    begin_field(self, id, value ? TYPE_TRUE : TYPE_FALSE);
}

void
mh_thrift_byte(MhThrift *self, guint id, guint8 value)
{
    begin_field(self, id, TYPE_BYTE);
    g_string_append_c(self->out, (char)value);
}

void
mh_thrift_i32(MhThrift *self, guint id, guint value)
{
    begin_field(self, id, MH_THRIFT_I32);
    mh_thrift_i32_item(self, value);
}

void
mh_thrift_i64(MhThrift *self, guint id, guint64 value)
{
    begin_field(self, id, TYPE_I64);
    append_varint(self->out, mh_zigzag(value));
}

void
mh_thrift_binary(MhThrift *self, guint id, const char *data, gsize length)
{
    begin_field(self, id, MH_THRIFT_BINARY);
    mh_thrift_binary_item(self, data, length);
}

MhThrift
mh_thrift_struct(MhThrift *self, guint id)
{
    begin_field(self, id, MH_THRIFT_STRUCT);
    return (MhThrift){ .out = self->out };
}

void
mh_thrift_empty_struct(MhThrift *self, guint id)
{
    MhThrift empty = mh_thrift_struct(self, id);
    mh_thrift_end(&empty);
}

void
mh_thrift_end(MhThrift *self)
{
    g_string_append_c(self->out, '\0');
}

void
mh_thrift_list(MhThrift *self, guint id, MhThriftType type, guint count)
{
    begin_field(self, id, TYPE_LIST);
    g_string_append_c(self->out, (char)(MIN(count, LONG_LIST) << 4 | type));
    if (count >= LONG_LIST)
        append_varint(self->out, count);
}

void
mh_thrift_i32_item(MhThrift *self, guint value)
{
    append_varint(self->out, mh_zigzag(value));
}

void
mh_thrift_binary_item(MhThrift *self, const char *data, gsize length)
{
    append_varint(self->out, length);
    g_string_append_len(self->out, data, (gssize)length);
}
