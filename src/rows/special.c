#include "myhaul/rows/special.h"

#include <math.h>

#include "myhaul/base/bytes.h"
#include "myhaul/sql/json_text.h"

struct MhSpecialColumns {
    GArray *jsons; /* positions */
    GArray *geometries;
    GArray *doubles;
};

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

MhSpecialColumns *
mh_special_columns_new(const MhObject *table)
{
    MhSpecialColumns *self = g_new(MhSpecialColumns, 1);
    self->jsons = g_array_new(FALSE, FALSE, sizeof(guint));
    self->geometries = g_array_new(FALSE, FALSE, sizeof(guint));
    self->doubles = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < table->columns->len; i++) {
        if (mh_column_is_json(table->columns->pdata[i]))
            g_array_append_val(self->jsons, i);
        else if (mh_column_is_geometry(table->columns->pdata[i]))
            g_array_append_val(self->geometries, i);
        else if (((const MhColumn *)table->columns->pdata[i])->encoding == MH_ENCODING_DOUBLE)
            g_array_append_val(self->doubles, i);
    }
    return self;
}

void
mh_special_columns_examine(const MhSpecialColumns *self, const MhValue *row, MhSpecialRows *found)
{
    for (guint i = 0; i < self->jsons->len && !found->typed_json; i++) {
        MhValue value = row[g_array_index(self->jsons, guint, i)];
        found->typed_json = value.data != NULL && memchr(value.data, '\t', value.length) != NULL;
    }
    for (guint i = 0; i < self->geometries->len; i++) {
        MhValue value = row[g_array_index(self->geometries, guint, i)];
        found->empty_geometry |= value.data != NULL && value.length == 0;
    }
    for (guint i = 0; i < self->doubles->len; i++) {
        MhValue value = row[g_array_index(self->doubles, guint, i)];
        double number = value.data != NULL ? mh_value_as_double(value) : 0;
        found->negative_zero |= number == 0 && signbit(number);
    }
}

void
mh_special_columns_free(MhSpecialColumns *self)
{
    g_array_unref(self->jsons);
    g_array_unref(self->geometries);
    g_array_unref(self->doubles);
    g_free(self);
}
