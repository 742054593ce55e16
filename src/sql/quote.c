#include "myhaul/sql/quote.h"
#include "myhaul/base/bytes.h"
#include "myhaul/model/catalog.h"

#define LONGEST_NAME 64
#define HASH_DIGITS 8

void
mh_sql_append_name(GString *out, const char *name)
{
    g_string_append_c(out, '`');
    for (const char *c = name; *c != '\0'; c++) {
        if (*c == '`')
            g_string_append_c(out, '`');
        g_string_append_c(out, *c);
    }
    g_string_append_c(out, '`');
}

static void
append_object(GString *out, const MhObject *object)
{
    if (object->kind != MH_OBJECT_DATABASE) {
        mh_sql_append_name(out, object->database);
        g_string_append_c(out, '.');
    }
    mh_sql_append_name(out, object->name);
}

void
mh_sql_append_string(GString *out, const char *data, gsize length)
{
    g_string_append_c(out, '\'');
    for (gsize i = 0; i < length; i++) {
        if (data[i] == '\0') {
            g_string_append(out, "\\0");
            continue;
        }
        if (data[i] == '\'' || data[i] == '\\')
            g_string_append_c(out, data[i]);
        g_string_append_c(out, data[i]);
    }
    g_string_append_c(out, '\'');
}

void
mh_sql_append_hex(GString *out, const char *charset, const char *data, gsize length)
{
    if (charset != NULL)
        g_string_append_printf(out, "_%s ", charset);
    g_string_append(out, "X'");
    mh_hex_append(out, data, length);
    g_string_append_c(out, '\'');
}

void
mh_sql_append_columns(GString *out, const GPtrArray *columns)
{
    for (guint i = 0; i < columns->len; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        mh_sql_append_name(out, ((const MhColumn *)columns->pdata[i])->name);
    }
}

void
mh_sql_append_valist(GString *out, const char *format, va_list arguments)
{
    for (const char *c = format; *c != '\0'; c++) {
        if (*c != '%') {
            g_string_append_c(out, *c);
        } else if (*++c == 'O') {
            append_object(out, va_arg(arguments, const MhObject *));
        } else if (*c == 'U') {
            g_string_append_printf(out, "%" G_GUINT64_FORMAT, va_arg(arguments, guint64));
        } else {
            const char *text = va_arg(arguments, const char *);
            if (*c == 'N')
                mh_sql_append_name(out, text);
            else if (*c == 'S')
                mh_sql_append_string(out, text, strlen(text));
            else
                g_string_append(out, text);
        }
    }
}

void
mh_sql_append(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    mh_sql_append_valist(out, format, arguments);
    va_end(arguments);
}

char *
mh_sql(const char *format, ...)
{
    GString *out = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    mh_sql_append_valist(out, format, arguments);
    va_end(arguments);
    return g_string_free(out, FALSE);
}

void
mh_sql_append_account(GString *out, const char *user, const char *host)
{
    mh_sql_append(out, host != NULL ? "%N@%N" : "%N", user, host);
}

char *
mh_name_for_table(const char *name, const char *old_table, const char *new_table)
{
    gboolean is_prefixed = old_table != NULL && g_str_has_prefix(name, old_table) && name[strlen(old_table)] == '_';
    g_autofree char *derived =
        is_prefixed ? g_strconcat(new_table, name + strlen(old_table), NULL) : g_strconcat(name, "_", new_table, NULL);
    if (g_utf8_strlen(derived, -1) <= LONGEST_NAME)
        return g_steal_pointer(&derived);
    g_autofree char *start = g_utf8_substring(derived, 0, LONGEST_NAME - HASH_DIGITS - 1);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, derived, -1);
    return g_strdup_printf("%s_%.*s", start, HASH_DIGITS, hash);
}
