#include "myhaul/rows/special.h"

#include <math.h>

#include "myhaul/base/bytes.h"
#include "myhaul/sql/json_text.h"

gboolean
mh_column_is_geometry(const MhColumn *column)
{
    static const char *const types[] = {
        "geometry",        "point",        "linestring",         "polygon",        "multipoint",
        "multilinestring", "multipolygon", "geometrycollection", "geomcollection", NULL
    };
    return column->encoding == MH_ENCODING_BINARY && mh_name_index(types, column->type) >= 0;
}

gboolean
mh_value_is_empty_geometry(const MhColumn *column, MhValue value)
{
    return value.data != NULL && value.length == 0 && mh_column_is_geometry(column);
}

GArray *
mh_special_columns_find(const MhObject *table)
{
    GArray *positions = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < table->columns->len; i++) {
        const MhColumn *column = table->columns->pdata[i];
        if (mh_column_is_json(column) || mh_column_is_geometry(column) || column->encoding == MH_ENCODING_DOUBLE)
            g_array_append_val(positions, i);
    }
    return positions;
}

void
mh_chunk_note_special_row(MhChunk *chunk, const GArray *positions, const MhValue *row)
{
    MhSpecialRows *found = &chunk->special;
    for (guint i = 0; i < positions->len; i++) {
        guint position = g_array_index(positions, guint, i);
        MhEncoding encoding = ((const MhColumn *)chunk->table->columns->pdata[position])->encoding;
        MhValue value = row[position];
        if (value.data == NULL)
            continue;
        if (encoding == MH_ENCODING_DOUBLE)
            found->negative_zero |= mh_value_as_double(value) == 0 && signbit(mh_value_as_double(value));
        else if (encoding == MH_ENCODING_BINARY)
            found->empty_geometry |= value.length == 0;
        else if (!found->typed_json)
            found->typed_json = memchr(value.data, '\t', value.length) != NULL;
    }
}
