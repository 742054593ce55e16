#include "myhaul/base/text.h"

#include <string.h>

/* Besides the control characters, those that break a line or reorder what follows them. */
static gboolean
controls_terminal(gunichar character)
{
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *
mh_text_printable(const char *text)
{
    GString *result = g_string_sized_new(strlen(text));
    while (*text != '\0') {
        gunichar character = g_utf8_get_char_validated(text, -1);
        gboolean valid = g_unichar_validate(character);
        const char *next = valid ? g_utf8_next_char(text) : text + 1;
        if (valid && !controls_terminal(character)) {
            g_string_append_len(result, text, next - text);
        } else {
            for (const char *byte = text; byte < next; byte++)
                g_string_append_printf(result, "\\x%02x", (guchar)*byte);
        }
        text = next;
    }
    return g_string_free(result, FALSE);
}

char *
mh_text_count(guint64 count)
{
    GString *result = g_string_new(NULL);
    g_string_printf(result, "%" G_GUINT64_FORMAT, count);
    for (gssize position = (gssize)result->len - 3; position > 0; position -= 3)
        g_string_insert_c(result, position, ',');
    return g_string_free(result, FALSE);
}

char *
mh_text_size(guint64 bytes)
{
    static const char *const units[] = { "kB", "MB", "GB", "TB", "PB", "EB" };
    if (bytes < 1000)
        return g_strdup_printf("%u B", (guint)bytes);

    double amount = (double)bytes / 1000;
    gsize unit = 0;
    for (; amount >= 999.95 && unit + 1 < G_N_ELEMENTS(units); unit++)
        amount /= 1000;
    return g_strdup_printf("%.1f %s", amount, units[unit]);
}

char *
mh_text_duration(double seconds)
{
    if (seconds < 9.995)
        return g_strdup_printf("%.2f s", MAX(seconds, 0));

    guint whole = (guint)MIN(seconds + 0.5, G_MAXINT);
    if (whole < 60)
        return g_strdup_printf("%u s", whole);
    if (whole < 3600)
        return g_strdup_printf("%u min %02u s", whole / 60, whole % 60);
    return g_strdup_printf("%u h %02u min", whole / 3600, whole / 60 % 60);
}

char *
mh_text_time(gint64 time)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time);
    return g_date_time_format(moment, "%Y-%m-%dT%H:%M:%SZ");
}

gint64
mh_time_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

char *
mh_text_time_now(void)
{
    return mh_text_time(mh_time_now());
}

gboolean
mh_text_parse_time(const char *text, gint64 *time)
{
    const gsize date = strlen("2026-01-31");
    const gsize minutes = strlen("2026-01-31 23:59");
    g_autoptr(GString) full = g_string_new(text);
    if (full->len == date)
        g_string_append(full, "T00:00");
    if (full->len >= minutes && full->str[minutes - strlen(":59")] == ':' && full->str[minutes] != ':')
        g_string_insert(full, (gssize)minutes, ":00");
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(full->str, local);
    g_autoptr(GDateTime) in_utc = moment != NULL ? g_date_time_to_utc(moment) : NULL;
    if (in_utc != NULL)
        *time = g_date_time_to_unix(in_utc);
    return in_utc != NULL;
}
