/* The numbers of the fields and their values are those of parquet.thrift. */
#include "metadata.h"

#include "myhaul/base/bytes.h"
#include "words.h"

/* It names the dump's format and not the release, so that backups share chunks across an upgrade. */
#define CREATED_BY "myhaul version 2"
/* A page's header has its type in this place, and none that is written has the type 1. */
#define FILE_VERSION 1
#define FOOTER_START "\x15\x02"

enum {
    DATA_PAGE = 0,
    DICTIONARY_PAGE = 2
};
enum {
    OPTIONAL = 1
};
enum {
    ENCODING_RLE = 3
};
enum {
    TYPE_INT32 = 1,
    TYPE_INT64 = 2,
    TYPE_FLOAT = 4,
    TYPE_DOUBLE = 5,
    TYPE_BYTES = 6,
    TYPE_FIXED_BYTES = 7
};
enum {
    LOGICAL_STRING = 1,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTEGER = 10
};
enum {
    CONVERTED_UTF8 = 0,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_MILLIS = 9,
    CONVERTED_MICROS = 10,
    CONVERTED_UINT_8 = 11,
    CONVERTED_INT_8 = 15,
};

void
mh_page_header_write(GString *out, const MhPageHeader *header)
{
    MhThrift page = { .out = out };
    mh_thrift_i32(&page, 1, header->is_dictionary ? DICTIONARY_PAGE : DATA_PAGE);
    mh_thrift_i32(&page, 2, header->size);
    mh_thrift_i32(&page, 3, header->stored_size);
    MhThrift details = mh_thrift_struct(&page, header->is_dictionary ? 7 : 5);
    mh_thrift_i32(&details, 1, header->count);
    mh_thrift_i32(&details, 2, header->encoding);
    if (!header->is_dictionary) {
        mh_thrift_i32(&details, 3, ENCODING_RLE);
        mh_thrift_i32(&details, 4, ENCODING_RLE);
    }
    mh_thrift_end(&details);
    mh_thrift_end(&page);
}

/* Picks the numbers out of their usual places, and then checks that they make the same bytes. */
gboolean
mh_page_header_read(MhParquetInput *in, MhPageHeader *header)
{
    static const guint bytes_before[] = { 1, 1, 1, 2, 1 };
    guint numbers[G_N_ELEMENTS(bytes_before)];
    MhParquetInput scan = *in;
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
        guint64 number = 0;
        scan.at += MIN(bytes_before[i], (gsize)(scan.end - scan.at));
        if (!mh_varint_read(&scan, &number))
            return FALSE;
        numbers[i] = number / 2 & G_MAXINT32;
    }
    *header = (MhPageHeader){ .is_dictionary = numbers[0] == DICTIONARY_PAGE,
                              .size = numbers[1],
                              .stored_size = numbers[2],
                              .count = numbers[3],
                              .encoding = numbers[4] };
    g_autoptr(GString) expected = g_string_sized_new(MH_LONGEST_PAGE_HEADER);
    mh_page_header_write(expected, header);
    if (expected->len > (gsize)(in->end - in->at) || memcmp(in->at, expected->str, expected->len) != 0)
        return FALSE;
    in->at += expected->len;
    return TRUE;
}

static guint
physical_type(const MhParquetField *field)
{
    if (mh_parquet_holds_floats(field))
        return field->size == 4 ? TYPE_FLOAT : TYPE_DOUBLE;
    if (mh_parquet_holds_numbers(field))
        return field->size == 4 ? TYPE_INT32 : TYPE_INT64;
    return field->size > 0 ? TYPE_FIXED_BYTES : TYPE_BYTES;
}

/* Each of these writes the older annotation of a type, and then the newer. */
static void
annotate_simply(MhThrift *element, guint converted, guint logical_type)
{
    mh_thrift_i32(element, 6, converted);
    MhThrift logical = mh_thrift_struct(element, 10);
    mh_thrift_empty_struct(&logical, logical_type);
    mh_thrift_end(&logical);
}

static void
annotate_integer(MhThrift *element, const MhParquetField *field)
{
    gboolean is_signed = field->most_negative > 0;
    mh_thrift_i32(element, 6, (is_signed ? CONVERTED_INT_8 : CONVERTED_UINT_8) + mh_bit_width(field->bits / 16));
    MhThrift logical = mh_thrift_struct(element, 10);
    MhThrift integer = mh_thrift_struct(&logical, LOGICAL_INTEGER);
    mh_thrift_byte(&integer, 1, (guint8)field->bits);
    mh_thrift_bool(&integer, 2, is_signed);
    mh_thrift_end(&integer);
    mh_thrift_end(&logical);
}

static void
annotate_decimal(MhThrift *element, const MhParquetField *field)
{
    mh_thrift_i32(element, 6, CONVERTED_DECIMAL);
    mh_thrift_i32(element, 7, field->scale);
    mh_thrift_i32(element, 8, field->precision);
    MhThrift logical = mh_thrift_struct(element, 10);
    MhThrift decimal = mh_thrift_struct(&logical, LOGICAL_DECIMAL);
    mh_thrift_i32(&decimal, 1, field->scale);
    mh_thrift_i32(&decimal, 2, field->precision);
    mh_thrift_end(&decimal);
    mh_thrift_end(&logical);
}

static void
annotate_datetime(MhThrift *element, const MhParquetField *field)
{
    /* The older one always means UTC. */
    if (field->is_utc)
        mh_thrift_i32(element, 6, mh_parquet_counts_millis(field) ? CONVERTED_MILLIS : CONVERTED_MICROS);
    MhThrift logical = mh_thrift_struct(element, 10);
    MhThrift timestamp = mh_thrift_struct(&logical, LOGICAL_TIMESTAMP);
    mh_thrift_bool(&timestamp, 1, field->is_utc);
    MhThrift unit = mh_thrift_struct(&timestamp, 2);
    mh_thrift_empty_struct(&unit, mh_parquet_counts_millis(field) ? 1 : 2);
    mh_thrift_end(&unit);
    mh_thrift_end(&timestamp);
    mh_thrift_end(&logical);
}

static void
write_field(GString *out, const MhParquetField *field)
{
    MhThrift element = { .out = out };
    mh_thrift_i32(&element, 1, physical_type(field));
    if (physical_type(field) == TYPE_FIXED_BYTES)
        mh_thrift_i32(&element, 2, field->size);
    mh_thrift_i32(&element, 3, OPTIONAL);
    mh_thrift_binary(&element, 4, field->name, strlen(field->name));
    if (field->bits > 0)
        annotate_integer(&element, field);
    else if (field->precision > 0)
        annotate_decimal(&element, field);
    else if (field->kind == MH_PARQUET_DATETIME)
        annotate_datetime(&element, field);
    else if (field->kind == MH_PARQUET_DATE)
        annotate_simply(&element, CONVERTED_DATE, LOGICAL_DATE);
    else if (mh_parquet_holds_text(field))
        annotate_simply(&element, CONVERTED_UTF8, LOGICAL_STRING);
    mh_thrift_end(&element);
}

static void
write_statistics(MhThrift *column, const MhColumnPages *pages)
{
    const MhParquetBounds *bounds = &pages->bounds;
    MhThrift statistics = mh_thrift_struct(column, 12);
    mh_thrift_i64(&statistics, 3, pages->nulls);
    /* Some readers take a missing bound for an empty string if the other is there. */
    if (bounds->least.is_known && bounds->greatest.is_known) {
        mh_thrift_binary(&statistics, 5, bounds->greatest.bytes, bounds->greatest.length);
        mh_thrift_binary(&statistics, 6, bounds->least.bytes, bounds->least.length);
        mh_thrift_bool(&statistics, 7, bounds->greatest.is_exact);
        mh_thrift_bool(&statistics, 8, bounds->least.is_exact);
    }
    mh_thrift_end(&statistics);
}

static void
write_column(GString *out, const MhParquetField *field, MhCompression compression, const MhColumnPages *pages,
             guint rows)
{
    static const guint codecs[MH_COMPRESSIONS] = { [MH_COMPRESSION_GZIP] = 2, [MH_COMPRESSION_ZSTD] = 6 };
    gboolean has_dictionary = pages->encoding == MH_PARQUET_INDEXES;
    MhThrift chunk = { .out = out };
    mh_thrift_i64(&chunk, 2, 0);
    MhThrift column = mh_thrift_struct(&chunk, 3);
    mh_thrift_i32(&column, 1, physical_type(field));
    mh_thrift_list(&column, 2, MH_THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary)
        mh_thrift_i32_item(&column, MH_PARQUET_PLAIN);
    mh_thrift_i32_item(&column, ENCODING_RLE);
    mh_thrift_i32_item(&column, pages->encoding);
    mh_thrift_list(&column, 3, MH_THRIFT_BINARY, 1);
    mh_thrift_binary_item(&column, field->name, strlen(field->name));
    mh_thrift_i32(&column, 4, codecs[compression]);
    mh_thrift_i64(&column, 5, rows);
    mh_thrift_i64(&column, 6, pages->size);
    mh_thrift_i64(&column, 7, pages->end - pages->start);
    mh_thrift_i64(&column, 9, pages->data_start);
    if (has_dictionary)
        mh_thrift_i64(&column, 11, pages->start);
    write_statistics(&column, pages);
    mh_thrift_end(&column);
    mh_thrift_end(&chunk);
}

void
mh_footer_write_group(GString *out, const MhParquetSchema *schema, MhCompression compression,
                      const MhColumnPages *pages, guint rows)
{
    MhThrift group = { .out = out };
    guint64 size = 0;
    mh_thrift_list(&group, 1, MH_THRIFT_STRUCT, schema->count);
    for (guint i = 0; i < schema->count; i++) {
        write_column(out, &schema->fields[i], compression, &pages[i], rows);
        size += pages[i].size;
    }
    mh_thrift_i64(&group, 2, size);
    mh_thrift_i64(&group, 3, rows);
    mh_thrift_i64(&group, 5, pages[0].start);
    mh_thrift_i64(&group, 6, pages[schema->count - 1].end - pages[0].start);
    mh_thrift_end(&group);
}

void
mh_footer_write_start(GString *out, const MhParquetSchema *schema, guint64 rows, guint groups)
{
    MhThrift file = { .out = out };
    mh_thrift_i32(&file, 1, FILE_VERSION);
    mh_thrift_list(&file, 2, MH_THRIFT_STRUCT, schema->count + 1);
    MhThrift root = { .out = out };
    mh_thrift_binary(&root, 4, "schema", strlen("schema"));
    mh_thrift_i32(&root, 5, schema->count);
    mh_thrift_end(&root);
    for (guint i = 0; i < schema->count; i++)
        write_field(out, &schema->fields[i]);
    mh_thrift_i64(&file, 3, rows);
    mh_thrift_list(&file, 4, MH_THRIFT_STRUCT, groups);
}

void
mh_footer_write_end(GString *out, const MhParquetSchema *schema, guint64 size)
{
    gsize start = out->len;
    MhThrift file = { .out = out, .last_id = 4 };
    mh_thrift_binary(&file, 6, CREATED_BY, strlen(CREATED_BY));
    /* Each column's bounds are in the order of its own type. */
    mh_thrift_list(&file, 7, MH_THRIFT_STRUCT, schema->count);
    for (guint i = 0; i < schema->count; i++) {
        MhThrift order = { .out = out };
        mh_thrift_empty_struct(&order, 1);
        mh_thrift_end(&order);
    }
    mh_thrift_end(&file);

    char *tail = mh_string_reserve(out, MH_PARQUET_TAIL_SIZE);
    mh_store32(tail, (guint32)(size + out->len - start));
    mh_string_advance(out, stpcpy(tail + 4, MH_PARQUET_MAGIC));
}

gboolean
mh_footer_is_next(MhParquetInput in)
{
    return (gsize)(in.end - in.at) >= strlen(FOOTER_START) && memcmp(in.at, FOOTER_START, strlen(FOOTER_START)) == 0;
}
