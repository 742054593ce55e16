/* The types that can be stored, and what the server must say of each. */
#include "field.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

#define BINARY_COLLATION 63
#define MOST_SHORT_BYTES 255
/* A BLOB's size is that of a pointer and of its length. */
#define BLOB_POINTER 8
#define MOST_TIME_DIGITS 6

#define BIT(number) (1U << (number))
#define AS(encoding) BIT(MH_ENCODING_##encoding)
#define STRING (AS(TEXT) | AS(BINARY))

typedef struct {
    const char *names;
    guint encodings;
    guint main_types;
    MhStoreFunc store;
    MhOrder order;
    guint size; /* 0 if the arguments decide it; of a time, without its fraction */
} Type;

static const Type types[] = {
    { "tinyint smallint mediumint int bigint", AS(NUMBER), BIT(MAIN_INTEGER), mh_store_integer, ORDER_BYTES, 0 },
    { "decimal", AS(NUMBER), BIT(MAIN_FIXED_BINARY), mh_store_decimal, ORDER_BYTES, 0 },
    { "float", AS(FLOAT), BIT(MAIN_FLOAT), mh_store_float, ORDER_FLOAT, 4 },
    { "double", AS(DOUBLE), BIT(MAIN_DOUBLE), mh_store_float, ORDER_FLOAT, 8 },
    { "bit", AS(ORDINAL), BIT(MAIN_FIXED_BINARY), mh_store_bits, ORDER_BYTES, 0 },
    { "year", AS(NUMBER), BIT(MAIN_INTEGER), mh_store_year, ORDER_BYTES, 1 },
    { "date", AS(TEMPORAL), BIT(MAIN_INTEGER), mh_store_date, ORDER_BYTES, 3 },
    { "datetime", AS(TEMPORAL), BIT(MAIN_FIXED_BINARY), mh_store_datetime, ORDER_BYTES, 5 },
    { "timestamp", AS(TEMPORAL), BIT(MAIN_FIXED_BINARY), mh_store_timestamp, ORDER_BYTES, 4 },
    { "time", AS(TEMPORAL), BIT(MAIN_FIXED_BINARY), mh_store_time, ORDER_BYTES, 3 },
    { "enum", STRING | AS(ORDINAL), BIT(MAIN_INTEGER), mh_store_enum, ORDER_BYTES, 0 },
    { "set", STRING | AS(ORDINAL), BIT(MAIN_INTEGER), mh_store_set, ORDER_BYTES, 0 },
    { "char", AS(TEXT), BIT(MAIN_CHAR) | BIT(MAIN_LATIN1_CHAR), mh_store_char, ORDER_STRING, 0 },
    { "binary", AS(BINARY), BIT(MAIN_FIXED_BINARY), mh_store_binary, ORDER_BYTES, 0 },
    { "varchar varbinary", STRING, BIT(MAIN_VARCHAR) | BIT(MAIN_LATIN1_VARCHAR) | BIT(MAIN_BINARY), mh_store_string,
      ORDER_STRING, 0 },
    { "tinytext text mediumtext longtext tinyblob blob mediumblob longblob", STRING, BIT(MAIN_BLOB), mh_store_string,
      ORDER_STRING, 0 },
    { "json", AS(PARSED), BIT(MAIN_BLOB), mh_store_json, ORDER_NONE, 0 },
    { "uuid", AS(PARSED), BIT(MAIN_FIXED_BINARY), mh_store_uuid, ORDER_BYTES, 16 },
    { "inet4", AS(PARSED), BIT(MAIN_FIXED_BINARY), mh_store_inet, ORDER_BYTES, 4 },
    { "inet6", AS(PARSED), BIT(MAIN_FIXED_BINARY), mh_store_inet, ORDER_BYTES, 16 },
    /* In the order of their codes. */
    { "geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection",
      AS(BINARY), BIT(MAIN_GEOMETRY), mh_store_geometry, ORDER_NONE, 0 },
};

#define LAST_SHAPE 7

static int
place_of(const Type *type, const char *name)
{
    g_auto(GStrv) names = g_strsplit(type->names, " ", -1);
    return mh_name_index((const char *const *)names, name);
}

static const Type *
find_type(const MhColumnDef *column)
{
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++)
        if (strstr(types[i].names, column->type) != NULL && place_of(&types[i], column->type) >= 0)
            return &types[i];
    return NULL;
}

static void
read_arguments(const MhColumnDef *column, guint *precision, guint *scale)
{
    if (column->arguments.start == NULL || column->members->len > 0)
        return;
    char *end = NULL;
    *precision = (guint)g_ascii_strtoull(column->arguments.start, &end, 10);
    *scale = *end == ',' ? (guint)g_ascii_strtoull(end + 1, NULL, 10) : 0;
}

gboolean
mh_innodb_can_store(const MhColumn *carried, const MhColumnDef *column)
{
    const Type *type = find_type(column);
    guint precision = 0;
    guint scale = 0;
    read_arguments(column, &precision, &scale);
    return type != NULL && (type->encodings & BIT(carried->encoding)) != 0 && !column->compressed &&
           (carried->encoding != MH_ENCODING_TEXT || g_strcmp0(carried->charset, column->charset) == 0) &&
           (type->store != mh_store_year || precision != 2) &&
           (!column->auto_increment || type->store == mh_store_integer);
}

gboolean
mh_innodb_can_order(const MhColumnDef *column)
{
    const Type *type = find_type(column);
    return type != NULL && type->order != ORDER_NONE;
}

static GString *
spell(const char *charset, const char *utf8)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return mh_charset_encode(charset, utf8, text) ? g_steal_pointer(&text) : g_string_new(utf8);
}

static void
describe_text(MhField *self, const MhDescribedColumn *described, const MhColumn *carried)
{
    gboolean is_text = carried->encoding == MH_ENCODING_TEXT;
    self->narrowest = is_text ? MAX(described->narrowest, 1) : 1;
    self->widest = is_text ? MAX(described->widest, 1) : 1;
    self->collation = is_text && described->collation != BINARY_COLLATION ? described->collation : 0;
    self->text = !is_text                                 ? TEXT_ANY
                 : mh_charset_is_utf8(carried->charset)   ? TEXT_UTF8
                 : strcmp(carried->charset, "ascii") == 0 ? TEXT_ASCII
                                                          : TEXT_ANY;
    self->space = spell(is_text ? carried->charset : "binary", " ");
    self->comma = spell(is_text ? carried->charset : "binary", ",");
}

static gboolean
has_expected_size(const MhField *self, const Type *type)
{
    if (type->store == mh_store_decimal)
        return self->scale <= self->precision && self->precision <= MOST_DECIMAL_DIGITS &&
               self->size == mh_decimal_size(self->precision, self->scale);
    if (type->store == mh_store_bits)
        return self->size == (self->precision + 7) / 8 && self->size - 1 < sizeof(guint64);
    if (type->encodings == AS(TEMPORAL))
        return self->precision <= MOST_TIME_DIGITS && self->size == type->size + (self->precision + 1) / 2;
    if (type->store == mh_store_char && self->space->len != self->narrowest)
        return FALSE;
    if (type->main_types == BIT(MAIN_INTEGER) && self->size - 1 >= sizeof(guint64))
        return FALSE;
    return type->size == 0 || self->size == type->size;
}

gboolean
mh_field_init(MhField *self, const MhDescribedColumn *described, const MhColumn *carried, const MhColumnDef *column,
              GError **error)
{
    const Type *type = find_type(column);
    gboolean is_blob = described->type == MAIN_BLOB || described->type == MAIN_GEOMETRY;
    guint length_bytes = CLAMP(described->size, BLOB_POINTER, BLOB_POINTER + 4) - BLOB_POINTER;
    *self = (MhField){ .name = column->name,
                       .size = is_blob ? ((guint64)1 << 8 * length_bytes) - 1 : described->size,
                       .is_long = is_blob || described->size > MOST_SHORT_BYTES,
                       .nullable = described->nullable,
                       .is_unsigned = described->type == MAIN_INTEGER ? described->is_unsigned : column->is_unsigned,
                       .has_srid = column->has_srid,
                       .srid = column->srid };
    describe_text(self, described, carried);
    read_arguments(column, &self->precision, &self->scale);
    if (!mh_innodb_can_store(carried, column) || described->type > MAIN_GEOMETRY ||
        (type->main_types & BIT(described->type)) == 0 || !has_expected_size(self, type))
        return mh_fail(error, MH_ERROR_FAILED, "the server stores column %s in an unknown way", column->name);

    self->store = type->store;
    self->order = type->order;
    self->is_padded = type->store == mh_store_char;
    self->is_fixed = self->is_padded ? self->narrowest == self->widest : type->order < ORDER_STRING;
    self->shape = (guint)MIN(place_of(type, column->type), LAST_SHAPE);
    if (type->order == ORDER_STRING)
        self->precision = (guint)(is_blob ? self->size : self->size / self->widest);
    if (column->members->len > 0)
        self->precision = column->members->len;
    return column->members->len == 0 || carried->encoding == MH_ENCODING_ORDINAL ||
           mh_field_read_members(self, column) ||
           mh_fail(error, MH_ERROR_FAILED, "the members of column %s cannot be spelled in its character set",
                   column->name);
}

void
mh_field_clear(MhField *self)
{
    g_clear_pointer(&self->space, mh_string_free);
    g_clear_pointer(&self->comma, mh_string_free);
    g_clear_pointer(&self->members, g_array_unref);
}
