#include "column.h"

#include "expression.h"
#include "myhaul/base/bytes.h"

gboolean
mh_routed_column_init(MhRoutedColumn *self, const MhColumnDef *declared, const MhObject *table, GError **error)
{
    int position = mh_find_routed_column(table, declared, error);
    if (position < 0)
        return FALSE;
    const MhColumn *carried = table->columns->pdata[position];
    *self = (MhRoutedColumn){ .declared = declared,
                              .position = (guint)position,
                              .encoding = carried->encoding,
                              .has_date = strcmp(declared->type, "time") != 0 };
    return TRUE;
}

gboolean
mh_routed_column_is(const MhRoutedColumn *self, const char *types)
{
    MhLexer type = mh_lexer_start_string(self->declared->type);
    return mh_lexer_sees_any(&type, types);
}

gboolean
mh_routed_column_fail(const MhRoutedColumn *self, GError **error)
{
    return mh_fail(error, MH_ERROR_FAILED, "a row has an unusual value in column %s", self->declared->name);
}

gboolean
mh_routed_column_store(const MhRoutedColumn *self, MhValue *value, MhRouterScratch *scratch, GError **error)
{
    const MhField *field = self->field;
    scratch->stored->len = 0;
    mh_string_reserve(scratch->stored, sizeof(guint64) + (field->is_fixed ? field->size : 0));
    if (!field->store(field, value, scratch->stored))
        return mh_routed_column_fail(self, error);
    if (field->is_padded)
        *value = mh_without_trailing_spaces(*value);
    return TRUE;
}

MhRouterScratch *
mh_router_scratch_new(void)
{
    MhRouterScratch *self = g_new(MhRouterScratch, 1);
    *self = (MhRouterScratch){ g_string_new(NULL), g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(guint32)) };
    return self;
}

void
mh_router_scratch_free(MhRouterScratch *self)
{
    mh_string_free(self->key);
    mh_string_free(self->stored);
    g_array_unref(self->weights);
    g_free(self);
}
