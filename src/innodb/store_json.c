/* Turns JSON, as MySQL prints it, into its binary form, whose numbers are little-endian. */
#include <math.h>

#include "field.h"
#include "myhaul/bytes.h"

#define MOST_DEPTH 100
#define LONGEST_NUMBER 64

enum {
    TYPE_OBJECT = 0, /* a large one is the next */
    TYPE_ARRAY = 2,
    TYPE_LITERAL = 4,
    TYPE_INT16 = 5,
    TYPE_INT32 = 7,
    TYPE_INT64 = 9,
    TYPE_UINT64 = 10,
    TYPE_DOUBLE = 11,
    TYPE_STRING = 12,
};

typedef struct {
    const char *next;
    const char *end;
    GString *out;
} Parser;

/* While a container is parsed, `out` gets one of these for each member, followed by its key and its value. */
typedef struct {
    guint32 key_length;
    guint32 value_length;
    guint32 type;
} Member;

typedef struct {
    gboolean is_object;
    gsize start; /* of its members in `out` */
    gsize count;
    gsize key_bytes;
    gsize value_bytes; /* of those that no entry can hold */
    gsize int32_count; /* the entries of a large one can hold these */
} Container;

static gboolean take_value(Parser *self, guint depth, guint32 *type);

static inline char *
put_little(char *out, gsize size, guint64 number)
{
    for (gsize i = 0; i < size; i++, number >>= 8)
        *out++ = (char)number;
    return out;
}

static void
append_little(Parser *self, gsize size, guint64 number)
{
    mh_string_advance(self->out, put_little(mh_string_reserve(self->out, size), size, number));
}

static inline gboolean
accept(Parser *self, const char *text)
{
    gsize length = strlen(text);
    if ((gsize)(self->end - self->next) < length || memcmp(self->next, text, length) != 0)
        return FALSE;
    self->next += length;
    return TRUE;
}

/* A server escapes only quotes, backslashes and control characters. */
static gboolean
take_escape(Parser *self, char *out)
{
    static const char letters[] = "\"\\bfnrt";
    if (accept(self, "u00")) {
        if (self->end - self->next < 2)
            return FALSE;
        self->next += 2;
        return mh_hex_read(out, self->next - 2, 2) && (guint8)*out < 0x80;
    }
    const char *letter = self->next < self->end ? memchr(letters, *self->next++, sizeof letters - 1) : NULL;
    if (letter != NULL)
        *out = "\"\\\b\f\n\r\t"[letter - letters];
    return letter != NULL;
}

/* From after the opening quote. */
static gboolean
take_text(Parser *self)
{
    char *out = mh_string_reserve(self->out, (gsize)(self->end - self->next));
    while (self->next < self->end && *self->next != '"') {
        *out = *self->next++;
        if ((guint8)*out < ' ' || (*out == '\\' && !take_escape(self, out)))
            return FALSE;
        out++;
    }
    mh_string_advance(self->out, out);
    return accept(self, "\"");
}

/* Its length comes first, seven bits to a byte. */
static gboolean
take_string(Parser *self)
{
    gsize start = self->out->len;
    append_little(self, 1, 0);
    if (!take_text(self))
        return FALSE;
    gsize length = self->out->len - start - 1;
    for (; length >= 0x80; length >>= 7)
        g_string_insert_c(self->out, (gssize)start++, (char)(length | 0x80));
    self->out->str[start] = (char)length;
    return TRUE;
}

static gboolean
take_double(Parser *self, MhValue text)
{
    char copy[LONGEST_NUMBER] = { 0 };
    char *end = NULL;
    if (text.length == 0 || text.length >= sizeof copy)
        return FALSE;
    double number = g_ascii_strtod(memcpy(copy, text.data, text.length), &end);
    guint64 bits = 0;
    g_string_append_len(self->out, mh_value_of_double(number, &bits).data, sizeof bits);
    return *end == '\0' && isfinite(number);
}

/* The types are those that the server's parser chooses. */
static gboolean
take_number(Parser *self, guint32 *type)
{
    const char *start = self->next;
    gsize sign = (gsize)accept(self, "-");
    while (self->next < self->end &&
           (g_ascii_isdigit(*self->next) || *self->next == '.' || *self->next == 'e' || *self->next == '-'))
        self->next++;
    gsize length = (gsize)(self->next - start);
    guint64 size = 0;
    if (!mh_read_unsigned((MhValue){ start + sign, length - sign }, &size) || (sign > 0 && size - 1 > G_MAXINT64)) {
        *type = TYPE_DOUBLE;
        return take_double(self, (MhValue){ start, length });
    }
    *type = size <= G_MAXINT16 + sign         ? TYPE_INT16
            : size <= G_MAXINT32 + sign       ? TYPE_INT32
            : sign > 0 || size <= G_MAXUINT32 ? TYPE_INT64
                                              : TYPE_UINT64;
    append_little(self, *type == TYPE_INT16 ? 2 : *type == TYPE_INT32 ? 4 : 8, sign > 0 ? 0 - size : size);
    return TRUE;
}

static gboolean
is_held_by_entry(guint32 type, gboolean is_large)
{
    return type == TYPE_LITERAL || type == TYPE_INT16 || (is_large && type == TYPE_INT32);
}

static gsize
header_size(const Container *container, gsize width)
{
    return 2 * width + container->count * ((container->is_object ? width + 2 : 0) + 1 + width);
}

/* Replaces the members with: their count, the size, an entry for each key and each value, the keys, the values. */
static guint32
arrange(GString *out, const Container *container)
{
    gsize content = container->key_bytes + container->value_bytes;
    gboolean is_large = header_size(container, 2) + content > G_MAXUINT16;
    gsize width = is_large ? 4 : 2;
    gsize size = header_size(container, width) + content - (is_large ? 4 * container->int32_count : 0);
    char *base = mh_string_reserve(out, size);
    char *key_entry = put_little(put_little(base, width, container->count), width, size);
    char *value_entry = key_entry + (container->is_object ? container->count * (width + 2) : 0);
    char *key = base + header_size(container, width);
    char *value = key + container->key_bytes;
    for (const char *in = out->str + container->start; in < base;) {
        Member member;
        memcpy(&member, in, sizeof member);
        in += sizeof member;
        if (container->is_object)
            key_entry = put_little(put_little(key_entry, width, (gsize)(key - base)), 2, member.key_length);
        key = mh_copy_short(key, in, member.key_length);
        in += member.key_length;
        gboolean is_held = is_held_by_entry(member.type, is_large);
        value_entry = put_little(put_little(value_entry, 1, member.type), width, is_held ? 0 : (gsize)(value - base));
        if (is_held && member.type == TYPE_INT16 && (in[1] & 0x80) != 0)
            put_little(value_entry - width, width, G_MAXUINT32);
        char *end = mh_copy_short(is_held ? value_entry - width : value, in, member.value_length);
        value = is_held ? value : end;
        in += member.value_length;
    }
    mh_string_advance(out, (char *)memmove(out->str + container->start, base, size) + size);
    return (container->is_object ? TYPE_OBJECT : TYPE_ARRAY) + (guint32)is_large;
}

/* The server finds a key by bisection, so they must come as it sorts them: by length, then by bytes. */
static gboolean
take_key(Parser *self, gsize *last_start, guint32 *length)
{
    gsize start = self->out->len;
    if (!accept(self, "\"") || !take_text(self) || !accept(self, ": "))
        return FALSE;
    gsize own = self->out->len - start;
    gboolean is_in_order = *last_start == 0 || own > *length ||
                           (own == *length && memcmp(self->out->str + *last_start, self->out->str + start, own) < 0);
    *last_start = start;
    *length = (guint32)own;
    return is_in_order && own <= G_MAXUINT16;
}

/* NOLINTBEGIN(misc-no-recursion): the depth is bounded */
static gboolean
take_container(Parser *self, gboolean is_object, guint depth, guint32 *type)
{
    Container container = { is_object, .start = self->out->len };
    Member member = { 0 };
    for (gsize last_key = 0; !(is_object ? accept(self, "}") : accept(self, "]")); container.count++) {
        gsize start = self->out->len;
        mh_string_advance(self->out, mh_string_reserve(self->out, sizeof member) + sizeof member);
        if ((container.count > 0 && !accept(self, ", ")) ||
            (is_object && !take_key(self, &last_key, &member.key_length)) || !take_value(self, depth, &member.type))
            return FALSE;
        member.value_length = (guint32)(self->out->len - start - sizeof member - member.key_length);
        memcpy(self->out->str + start, &member, sizeof member);
        container.key_bytes += member.key_length;
        container.value_bytes += is_held_by_entry(member.type, FALSE) ? 0 : member.value_length;
        container.int32_count += member.type == TYPE_INT32;
    }
    *type = arrange(self->out, &container);
    return self->out->len <= MH_LARGEST_ROW;
}

static gboolean
take_value(Parser *self, guint depth, guint32 *type)
{
    if (accept(self, "\"")) {
        *type = TYPE_STRING;
        return take_string(self);
    }
    gboolean is_object = accept(self, "{");
    if (is_object || accept(self, "["))
        return depth < MOST_DEPTH && take_container(self, is_object, depth + 1, type);
    int literal = accept(self, "null") ? 0 : accept(self, "true") ? 1 : accept(self, "false") ? 2 : -1;
    if (literal < 0)
        return take_number(self, type);
    *type = TYPE_LITERAL;
    append_little(self, 1, (guint64)literal);
    return TRUE;
}
/* NOLINTEND(misc-no-recursion) */

gboolean
mh_store_json(G_GNUC_UNUSED const MhField *field, MhValue *value, GString *room)
{
    Parser parser = { value->data, value->data + value->length, g_string_set_size(room, 1) };
    guint32 type = 0;
    if (!mh_is_utf8(value->data, value->length) || !take_value(&parser, 0, &type) || parser.next != parser.end)
        return FALSE;
    room->str[0] = (char)type;
    return mh_stored_in(room, room->len, value);
}
