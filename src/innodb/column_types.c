#include "myhaul/innodb/column_types.h"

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

/* The columns are those of Type, in its order. */
static const Type types[] = {
    { "tinyint smallint mediumint int bigint", AS(NUMBER), BIT(DATA_INT), mh_stored_integer, ORDER_BYTES, 0 },
    { "decimal", AS(NUMBER), BIT(DATA_FIXBINARY), mh_stored_decimal, ORDER_BYTES, 0 },
    { "float", AS(FLOAT), BIT(DATA_FLOAT), mh_stored_float, ORDER_FLOAT, 4 },
    { "double", AS(DOUBLE), BIT(DATA_DOUBLE), mh_stored_float, ORDER_FLOAT, 8 },
    { "bit", AS(ORDINAL), BIT(DATA_FIXBINARY), mh_stored_bits, ORDER_BYTES, 0 },
    { "year", AS(NUMBER), BIT(DATA_INT), mh_stored_year, ORDER_BYTES, 1 },
    { "date", AS(TEMPORAL), BIT(DATA_INT), mh_stored_date, ORDER_BYTES, 3 },
    { "datetime", AS(TEMPORAL), BIT(DATA_FIXBINARY), mh_stored_datetime, ORDER_BYTES, 5 },
    { "timestamp", AS(TEMPORAL), BIT(DATA_FIXBINARY), mh_stored_timestamp, ORDER_BYTES, 4 },
    { "time", AS(TEMPORAL), BIT(DATA_FIXBINARY), mh_stored_time, ORDER_BYTES, 3 },
    { "enum", STRING | AS(ORDINAL), BIT(DATA_INT), mh_stored_enum, ORDER_BYTES, 0 },
    { "set", STRING | AS(ORDINAL), BIT(DATA_INT), mh_stored_set, ORDER_BYTES, 0 },
    { "char", AS(TEXT), BIT(DATA_MYSQL) | BIT(DATA_CHAR), mh_stored_char, ORDER_STRING, 0 },
    { "binary", AS(BINARY), BIT(DATA_FIXBINARY), mh_stored_binary, ORDER_BYTES, 0 },
    { "varchar varbinary", STRING, BIT(DATA_VARMYSQL) | BIT(DATA_VARCHAR) | BIT(DATA_BINARY), mh_stored_string,
      ORDER_STRING, 0 },
    { "tinytext text mediumtext longtext tinyblob blob mediumblob longblob", STRING, BIT(DATA_BLOB), mh_stored_string,
      ORDER_STRING, 0 },
    { "json", AS(PARSED), BIT(DATA_BLOB), mh_stored_json, ORDER_NONE, 0 },
    { "uuid", AS(PARSED), BIT(DATA_FIXBINARY), mh_stored_uuid, ORDER_BYTES, 16 },
    { "inet4", AS(PARSED), BIT(DATA_FIXBINARY), mh_stored_inet, ORDER_BYTES, 4 },
    { "inet6", AS(PARSED), BIT(DATA_FIXBINARY), mh_stored_inet, ORDER_BYTES, 16 },
    /* In the order of their codes. */
    { "geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection",
      AS(BINARY), BIT(DATA_GEOMETRY), mh_stored_geometry, ORDER_NONE, 0 },
};

#define LAST_SHAPE 7

static int
index_of(const Type *type, const char *name)
{
    g_auto(GStrv) names = g_strsplit(type->names, " ", -1);
    return mh_name_index((const char *const *)names, name);
}

static const Type *
find_type(const MhColumnDef *column)
{
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++)
        if (strstr(types[i].names, column->type) != NULL && index_of(&types[i], column->type) >= 0)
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
           (type->store != mh_stored_year || precision != 2) &&
           (!column->auto_increment || type->store == mh_stored_integer);
}

gboolean
mh_innodb_can_order(const MhColumnDef *column)
{
    const Type *type = find_type(column);
    return type != NULL && type->order != ORDER_NONE;
}

static GString *
encode_text(const char *charset, const char *utf8)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return mh_charset_encode(charset, utf8, text) ? g_steal_pointer(&text) : g_string_new(utf8);
}

static void
describe_text(MhField *self, const MhCfgColumn *described, const MhColumn *carried)
{
    gboolean is_text = carried->encoding == MH_ENCODING_TEXT;
    self->mbminlen = is_text ? MAX(described->mbminlen, 1) : 1;
    self->mbmaxlen = is_text ? MAX(described->mbmaxlen, 1) : 1;
    self->collation = is_text && described->collation != BINARY_COLLATION ? described->collation : 0;
    self->text = !is_text                                 ? TEXT_ANY
                 : mh_charset_is_utf8(carried->charset)   ? TEXT_UTF8
                 : strcmp(carried->charset, "ascii") == 0 ? TEXT_ASCII
                                                          : TEXT_ANY;
    self->space = encode_text(is_text ? carried->charset : "binary", " ");
    self->comma = encode_text(is_text ? carried->charset : "binary", ",");
}

static gboolean
has_expected_size(const MhField *self, const Type *type)
{
    if (type->store == mh_stored_decimal)
        return self->scale <= self->precision && self->precision <= MOST_DECIMAL_DIGITS &&
               self->size == mh_decimal_size(self->precision, self->scale);
    if (type->store == mh_stored_bits)
        return self->size == (self->precision + 7) / 8 && self->size - 1 < sizeof(guint64);
    if (type->encodings == AS(TEMPORAL))
        return self->precision <= MOST_TIME_DIGITS && self->size == type->size + (self->precision + 1) / 2;
    if (type->store == mh_stored_char && self->space->len != self->mbminlen)
        return FALSE;
    if (type->main_types == BIT(DATA_INT) && self->size - 1 >= sizeof(guint64))
        return FALSE;
    return type->size == 0 || self->size == type->size;
}

gboolean
mh_field_init(MhField *self, const MhCfgColumn *described, const MhColumn *carried, const MhColumnDef *column,
              GError **error)
{
    const Type *type = find_type(column);
    gboolean is_blob = described->type == DATA_BLOB || described->type == DATA_GEOMETRY;
    guint length_bytes = CLAMP(described->size, BLOB_POINTER, BLOB_POINTER + 4) - BLOB_POINTER;
    *self = (MhField){ .name = column->name,
                       .size = is_blob ? ((guint64)1 << 8 * length_bytes) - 1 : described->size,
                       .is_long = is_blob || described->size > MOST_SHORT_BYTES,
                       .nullable = described->nullable,
                       .is_unsigned = described->type == DATA_INT ? described->is_unsigned : column->is_unsigned,
                       .has_srid = column->has_srid,
                       .srid = column->srid };
    describe_text(self, described, carried);
    read_arguments(column, &self->precision, &self->scale);
    if (!mh_innodb_can_store(carried, column) || described->type > DATA_GEOMETRY ||
        (type->main_types & BIT(described->type)) == 0 || !has_expected_size(self, type))
        return mh_fail(error, MH_ERROR_FAILED, "the server stores column %s in an unknown way", column->name);

    self->store = type->store;
    self->order = type->order;
    self->is_padded = type->store == mh_stored_char;
    self->is_fixed = self->is_padded ? self->mbminlen == self->mbmaxlen : type->order < ORDER_STRING;
    self->shape = (guint)MIN(index_of(type, column->type), LAST_SHAPE);
    if (type->order == ORDER_STRING)
        self->precision = (guint)(is_blob ? self->size : self->size / self->mbmaxlen);
    if (column->members->len > 0)
        self->precision = column->members->len;
    if (column->members->len == 0 || carried->encoding == MH_ENCODING_ORDINAL || mh_field_read_members(self, column))
        return TRUE;
    return mh_fail(error, MH_ERROR_FAILED, "the members of column %s cannot be spelled in its character set",
                   column->name);
}

void
mh_field_clear(MhField *self)
{
    g_clear_pointer(&self->space, mh_string_free);
    g_clear_pointer(&self->comma, mh_string_free);
    g_clear_pointer(&self->members, g_array_unref);
}
