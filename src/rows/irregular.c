/* The values that no literal can restore, and how a file of INSERTs spells them. */
#include "irregular.h"

#include "myhaul/bytes.h"
#include "myhaul/history.h"
#include "myhaul/json_sql.h"
#include "myhaul/sql.h"

struct MhIrregulars {
    GArray *jsons; /* positions */
    GArray *geometries;
};

gboolean
mh_values_equal(MhValue one, MhValue other)
{
    if (one.data == NULL || other.data == NULL)
        return one.data == other.data;
    return one.length == other.length && memcmp(one.data, other.data, one.length) == 0;
}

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

MhIrregulars *
mh_irregulars_new(const MhObject *table)
{
    MhIrregulars *self = g_new(MhIrregulars, 1);
    self->jsons = g_array_new(FALSE, FALSE, sizeof(guint));
    self->geometries = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < table->columns->len; i++) {
        if (mh_column_is_json(table->columns->pdata[i]))
            g_array_append_val(self->jsons, i);
        else if (mh_column_is_geometry(table->columns->pdata[i]))
            g_array_append_val(self->geometries, i);
    }
    return self;
}

gboolean
mh_irregulars_include(const MhIrregulars *self, const MhValue *row)
{
    for (guint i = 0; i < self->jsons->len; i++) {
        MhValue value = row[g_array_index(self->jsons, guint, i)];
        if (value.data != NULL && memchr(value.data, '\t', value.length) != NULL)
            return TRUE;
    }
    for (guint i = 0; i < self->geometries->len; i++) {
        MhValue value = row[g_array_index(self->geometries, guint, i)];
        if (value.data != NULL && value.length == 0)
            return TRUE;
    }
    return FALSE;
}

void
mh_irregulars_free(MhIrregulars *self)
{
    g_array_unref(self->jsons);
    g_array_unref(self->geometries);
    g_free(self);
}

static void
append_comment(GString *out, MhValue value)
{
    char *end = stpcpy(mh_string_reserve(out, 2 * value.length + strlen("/*''*/")), MH_COMMENTED_VALUE_START);
    for (gsize i = 0; i < value.length; i++) {
        /* A slash could end the comment. */
        if (value.data[i] == '/' || value.data[i] == '\'' || value.data[i] == '\\')
            *end++ = '\\';
        *end++ = value.data[i];
    }
    mh_string_advance(out, stpcpy(end, "'*/"));
}

gboolean
mh_append_commented_value(GString *out, const MhColumn *column, MhValue value)
{
    gboolean is_current_end = mh_value_is_current_end(column, value);
    if (!is_current_end && !mh_value_is_typed_json(column, value))
        return FALSE;
    /* A row is one line. No server prints these in a document, but a mask may. */
    if (memchr(value.data, '\n', value.length) != NULL || memchr(value.data, '\0', value.length) != NULL)
        return FALSE;
    gsize start = out->len;
    append_comment(out, value);
    if (is_current_end) {
        g_string_append(out, "DEFAULT");
        return TRUE;
    }
    MhJsonSql how = { 0 };
    if (mh_json_append_sql(out, value, &how))
        return TRUE;
    g_string_truncate(out, start);
    return FALSE;
}

const char *
mh_skip_commented_expression(const char *at, const char *end)
{
    if (end - at < 2 || memcmp(at, "*/", 2) != 0)
        return NULL;
    MhLexer lexer = mh_lexer_start(at + 2, (gsize)(end - at - 2), NULL);
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, ",") && !mh_lexer_sees(&lexer, ")"))
        mh_lexer_skip(&lexer);
    if (lexer.token.kind == MH_TOKEN_BROKEN)
        return NULL;
    return lexer.token.kind == MH_TOKEN_END ? end : lexer.token.text;
}
