/* A server rounds, pads and trims some values without a warning. These are the changes of type where it does not. */
#include "myhaul/base/bytes.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/table/table_def.h"

static gboolean
is_integer(const char *type)
{
    static const char *const types[] = { "tinyint", "smallint", "mediumint", "int", "bigint", NULL };
    return mh_name_index(types, type) >= 0;
}

static gboolean
keeps_any_length(const char *type)
{
    return g_str_has_prefix(type, "var") || g_str_has_suffix(type, "text") || g_str_has_suffix(type, "blob");
}

/* Bytes that go into such a column are padded, and read two or four at a time. */
static gboolean
is_wide_text(const MhColumnDef *column)
{
    static const char *const charsets[] = { "ucs2", "utf16", "utf16le", "utf32", NULL };
    gboolean is_text = g_str_has_suffix(column->type, "char") || g_str_has_suffix(column->type, "text");
    return is_text && column->charset != NULL && mh_name_index(charsets, column->charset) >= 0;
}

static gboolean
keeps_time(const char *from, const char *to)
{
    return strcmp(from, to) == 0 ||
           (strcmp(from, "time") != 0 && (strcmp(to, "datetime") == 0 || strcmp(to, "timestamp") == 0));
}

gboolean
mh_column_fits(const MhColumn *from, const MhColumnDef *to)
{
    const char *had = from->arguments != NULL ? from->arguments : "";
    g_autofree char *has = to->arguments.start != NULL
                               ? g_utf8_make_valid(to->arguments.start, to->arguments.end - to->arguments.start)
                               : g_strdup("");
    gboolean same_type = strcmp(from->type, to->type) == 0;
    /* These take NULL for a request to make up a value. */
    if (from->nullable && (to->auto_increment || (to->not_null && strcmp(to->type, "timestamp") == 0)))
        return FALSE;
    if ((from->encoding == MH_ENCODING_NUMBER || from->encoding == MH_ENCODING_BINARY) && is_wide_text(to))
        return FALSE;
    switch (from->encoding) {
    case MH_ENCODING_NUMBER:
        return same_type || strcmp(to->type, "decimal") == 0 || keeps_any_length(to->type) ||
               (is_integer(from->type) && is_integer(to->type));
    case MH_ENCODING_FLOAT: /* its digits are enough for a FLOAT, and are another number as a DOUBLE */
    case MH_ENCODING_DOUBLE:
        return same_type && (strcmp(had, has) == 0 || *has == '\0');
    case MH_ENCODING_ORDINAL: /* a position keeps its meaning if members are only added at the end */
        return strcmp(from->type, "bit") == 0
                   ? same_type || is_integer(to->type)
                   : same_type && g_str_has_prefix(has, had) && (has[strlen(had)] == '\0' || has[strlen(had)] == ',');
    case MH_ENCODING_TEMPORAL:
        return keeps_time(from->type, to->type) && strcmp(has, had) >= 0;
    default:
        return (same_type && (strcmp(to->type, "binary") != 0 || strcmp(had, has) == 0)) ||
               keeps_any_length(to->type) || (from->encoding == MH_ENCODING_TEXT && strcmp(to->type, "json") == 0);
    }
}

static gboolean
is_short_text(const MhColumnDef *column)
{
    return strcmp(column->type, "char") == 0 || strcmp(column->type, "varchar") == 0;
}

gboolean
mh_column_can_refer(const MhColumnDef *child, const MhColumnDef *parent)
{
    if (is_integer(child->type) && is_integer(parent->type))
        return strcmp(child->type, parent->type) == 0 && child->is_unsigned == parent->is_unsigned;
    if (is_short_text(child) && is_short_text(parent))
        return child->collation == NULL || parent->collation == NULL ||
               mh_collation_equal(child->collation, parent->collation);
    return !(is_integer(child->type) && is_short_text(parent)) && !(is_short_text(child) && is_integer(parent->type));
}
