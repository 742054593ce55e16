#include "cfg_file.h"

#define MARIADB_VERSION 1
#define MYSQL_VERSION 7
#define MYSQL_9_VERSION 8
#define COMPACT_TABLE 0x01
#define DYNAMIC_TABLE 0x21
/* The counts that instant ALTERs change, the flags of the space, and its compression. */
#define MYSQL_TABLE_EXTRAS 29
/* The versions in which it was added and dropped, its place, and whether it has an instant default. */
#define MYSQL_COLUMN_EXTRAS 7
#define MYSQL_9_COLUMN_EXTRAS 9
#define DICT_SDI 0x100
#define MARIADB_DESCENDING 0x80000000U
#define DATA_NOT_NULL 0x100
#define DATA_UNSIGNED 0x200
#define DATA_MBMAX 5

typedef struct {
    const guint8 *next;
    gsize left;
    gboolean is_broken;
} Reader;

static const guint8 *
take(Reader *self, gsize length)
{
    self->is_broken |= length > self->left;
    if (self->is_broken)
        return NULL;
    self->next += length;
    self->left -= length;
    return self->next - length;
}

static guint
take_number(Reader *self)
{
    const guint8 *bytes = take(self, 4);
    return bytes != NULL ? (guint)mh_get(bytes, 4) : 0;
}

static const char *
take_name(Reader *self)
{
    guint length = take_number(self);
    const guint8 *name = take(self, length);
    self->is_broken |= name == NULL || length == 0 || name[length - 1] != '\0';
    return self->is_broken ? "" : (const char *)name;
}

static MhCfgColumn
take_column(Reader *reader, guint version)
{
    guint flags = take_number(reader);
    MhCfgColumn column = { .nullable = (flags & DATA_NOT_NULL) == 0,
                           .is_unsigned = (flags & DATA_UNSIGNED) != 0,
                           .collation = flags >> 16 & 0x7fff };
    column.type = (MhMainType)take_number(reader);
    column.size = take_number(reader);
    guint widths = take_number(reader);
    column.mbminlen = widths % DATA_MBMAX;
    column.mbmaxlen = widths / DATA_MBMAX;
    take(reader, 12); /* its position, and its part in indexes */
    column.name = take_name(reader);
    take(reader, version == MYSQL_9_VERSION ? MYSQL_9_COLUMN_EXTRAS
                 : version == MYSQL_VERSION ? MYSQL_COLUMN_EXTRAS
                                            : 0);
    return column;
}

static MhCfgField
take_part(Reader *reader, gboolean is_mariadb)
{
    MhCfgField part = { .prefix = take_number(reader) };
    guint size = take_number(reader);
    part.fixed_size = size & ~MARIADB_DESCENDING;
    part.descending = is_mariadb ? (size & MARIADB_DESCENDING) != 0 : take_number(reader) == 0;
    part.column = take_name(reader);
    return part;
}

static MhCfgIndex
take_index(Reader *reader, gboolean is_mariadb)
{
    MhCfgIndex index = { .id = (guint64)take_number(reader) << 32 };
    index.id |= take_number(reader);
    take_number(reader); /* the space */
    index.root = take_number(reader);
    index.flags = take_number(reader);
    take_number(reader); /* where the transaction's id lies */
    index.declared_parts = take_number(reader);
    index.unique_parts = take_number(reader);
    index.nullable_parts = take_number(reader);
    guint count = take_number(reader);
    index.name = take_name(reader);
    index.parts = g_array_new(FALSE, FALSE, sizeof(MhCfgField));
    for (guint i = 0; i < count && !reader->is_broken; i++) {
        MhCfgField part = take_part(reader, is_mariadb);
        g_array_append_val(index.parts, part);
    }
    return index;
}

static void
index_clear(gpointer index)
{
    g_array_unref(((MhCfgIndex *)index)->parts);
}

static gboolean
take_table(Reader *reader, MhCfgFile *self)
{
    guint version = take_number(reader);
    self->is_mariadb = version == MARIADB_VERSION;
    take_name(reader); /* the host */
    take_name(reader);
    take(reader, 8); /* the next AUTO_INCREMENT value */
    guint page_size = take_number(reader);
    guint flags = take_number(reader);
    if ((!self->is_mariadb && version != MYSQL_VERSION && version != MYSQL_9_VERSION) || page_size != PAGE_BYTES ||
        (flags != DYNAMIC_TABLE && flags != COMPACT_TABLE))
        return FALSE;
    self->is_compact = flags == COMPACT_TABLE;
    guint columns = take_number(reader);
    take(reader, self->is_mariadb ? 0 : MYSQL_TABLE_EXTRAS);
    for (guint i = 0; i < columns && !reader->is_broken; i++) {
        MhCfgColumn column = take_column(reader, version);
        g_array_append_val(self->columns, column);
    }
    for (guint left = take_number(reader); left > 0 && !reader->is_broken; left--) {
        MhCfgIndex index = take_index(reader, self->is_mariadb);
        if (!self->is_mariadb && (index.flags & DICT_SDI) != 0)
            index_clear(&index);
        else
            g_array_append_val(self->indexes, index);
    }
    return !reader->is_broken && reader->left == 0 && self->indexes->len > 0;
}

MhCfgFile *
mh_cfg_file_parse(GBytes *file, GError **error)
{
    g_autoptr(MhCfgFile) self = g_new0(MhCfgFile, 1);
    self->columns = g_array_new(FALSE, FALSE, sizeof(MhCfgColumn));
    self->indexes = g_array_new(FALSE, FALSE, sizeof(MhCfgIndex));
    g_array_set_clear_func(self->indexes, index_clear);
    if (take_table(&(Reader){ .next = g_bytes_get_data(file, NULL), .left = g_bytes_get_size(file) }, self))
        return g_steal_pointer(&self);
    mh_fail(error, MH_ERROR_FAILED, "its .cfg file is of an unknown kind");
    return NULL;
}

void
mh_cfg_file_free(MhCfgFile *self)
{
    g_array_unref(self->columns);
    g_array_unref(self->indexes);
    g_free(self);
}
