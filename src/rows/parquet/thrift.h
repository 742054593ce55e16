/* Thrift's compact protocol, in which Parquet describes its pages and files, and the varints that its encodings share.
 */
#pragma once

#include "myhaul/model/catalog.h"

#define MH_LONGEST_VARINT 10

typedef enum {
    MH_THRIFT_I32 = 5,
    MH_THRIFT_BINARY = 8,
    MH_THRIFT_STRUCT = 12,
} MhThriftType;

/* A struct that is being written. Its fields must come in order, and their ids at most 15 apart. */
typedef struct {
    GString *out;
    guint last_id;
} MhThrift;

void mh_thrift_bool(MhThrift *self, guint id, gboolean value);
void mh_thrift_byte(MhThrift *self, guint id, guint8 value);
void mh_thrift_i32(MhThrift *self, guint id, guint value);
void mh_thrift_i64(MhThrift *self, guint id, guint64 value);
void mh_thrift_binary(MhThrift *self, guint id, const char *data, gsize length);
/* End the result before the next field of `self`. */
MhThrift mh_thrift_struct(MhThrift *self, guint id);
/* A union's member that has no fields. */
void mh_thrift_empty_struct(MhThrift *self, guint id);
void mh_thrift_end(MhThrift *self);

/* The items follow. One that is a struct is a new MhThrift on the same string. */
void mh_thrift_list(MhThrift *self, guint id, MhThriftType type, guint count);
void mh_thrift_i32_item(MhThrift *self, guint value);
void mh_thrift_binary_item(MhThrift *self, const char *data, gsize length);

/* What is left of the bytes that are being read. */
typedef struct {
    const char *at;
    const char *end;
} MhParquetInput;

/* Returns the end of what it wrote. */
char *mh_varint_write(char *out, guint64 value);
gboolean mh_varint_read(MhParquetInput *in, guint64 *value);

static inline guint64
mh_zigzag(guint64 value)
{
    return value << 1 ^ -(value >> 63);
}

static inline guint64
mh_unzigzag(guint64 value)
{
    return value >> 1 ^ -(value & 1);
}
