#include "text.h"

#include "myhaul/base/text.h"
#include "myhaul/model/summary.h"

void
mh_report_fact(GString *report, const char *title, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fact = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = mh_text_printable(fact);
    g_string_append_printf(report, "%-13s%s\n", title, printable);
}

void
mh_report_facts(GString *report, const char *title, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++)
        mh_report_fact(report, title, "%s", (const char *)texts->pdata[i]);
}

static gsize
display_width(const char *text)
{
    gsize width = 0;
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

void
mh_report_table(GString *report, const char *titles, GPtrArray *cells)
{
    g_autofree char **heading = g_strsplit(titles, "|", -1);
    guint columns = g_strv_length(heading);
    g_assert(columns > 0);
    for (guint i = 0; i < columns; i++)
        g_ptr_array_insert(cells, (int)i, heading[i]);

    g_autofree gsize *widths = g_new0(gsize, columns);
    for (guint i = 0; i < cells->len; i++)
        widths[i % columns] = MAX(widths[i % columns], display_width(cells->pdata[i]));
    for (guint i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];
        int padding = (int)(widths[i % columns] - display_width(cell));
        if (i % columns == 0)
            g_string_append_printf(report, "%s%*s", cell, padding, "");
        else
            g_string_append_printf(report, "  %*s%s%s", padding, "", cell, i % columns == columns - 1 ? "\n" : "");
    }
}

char *
mh_report_object_counts(const GPtrArray *objects)
{
    guint counts[MH_OBJECT_KINDS] = { 0 };
    for (guint i = 0; i < objects->len; i++)
        counts[((const MhObject *)objects->pdata[i])->kind]++;

    GString *text = g_string_new(NULL);
    for (MhObjectKind kind = 0; kind < MH_OBJECT_KINDS; kind++) {
        if (counts[kind] == 0)
            continue;
        const char *name = mh_object_kind_names[kind];
        g_autofree char *quantity = g_str_has_suffix(name, "y") && counts[kind] > 1
                                        ? g_strdup_printf("%u %.*sies", counts[kind], (int)strlen(name) - 1, name)
                                        : mh_quantity(counts[kind], name);
        g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", quantity);
    }
    return g_string_free(text, FALSE);
}
