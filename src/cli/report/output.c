#include "output.h"

#include "myhaul/base/text.h"

#include <errno.h>
#include <stdio.h>

gboolean
mh_output_print(const char *text, GError **error)
{
    if (fputs(text, stdout) == EOF || fflush(stdout) == EOF)
        return mh_fail_errno(error, errno, "cannot write to standard output");
    return TRUE;
}

static gboolean
output_write(G_GNUC_UNUSED MhSink *self, const void *data, gsize length, GError **error)
{
    return fwrite(data, 1, length, stdout) == length || mh_fail_errno(error, errno, "cannot write to standard output");
}

static gboolean
output_finish(G_GNUC_UNUSED MhSink *self, GError **error)
{
    return mh_output_print("", error);
}

static void
output_free(MhSink *self)
{
    g_free(self);
}

MhSink *
mh_output_sink_new(void)
{
    return g_memdup2(&(MhSink){ output_write, output_finish, output_free }, sizeof(MhSink));
}

char *
mh_output_quantity(guint64 count, const char *noun)
{
    g_autofree char *number = mh_text_count(count);
    return g_strconcat(number, " ", noun, count == 1 ? "" : "s", NULL);
}

void
mh_output_summary(MhLog *log, const char *verb, const MhCatalog *catalog, MhProgressTotals totals, const char *remark)
{
    guint database_count = mh_catalog_count(catalog, MH_OBJECT_DATABASE);
    guint table_count = mh_catalog_count(catalog, MH_OBJECT_TABLE);
    g_autofree char *databases = mh_output_quantity(database_count, "database");
    g_autofree char *tables = mh_output_quantity(table_count, "table");
    g_autofree char *others = mh_output_quantity(catalog->objects->len - database_count - table_count, "other object");
    g_autofree char *rows = mh_output_quantity(totals.rows, "row");
    g_autofree char *size = mh_text_size(totals.bytes);
    g_autofree char *time = mh_text_duration(totals.seconds);
    g_autofree char *rate = mh_text_size((guint64)((double)totals.bytes / MAX(totals.seconds, 0.001)));

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s %s and %s in %s: %s, %s in %s (%s/s)", verb, tables, others, databases, rows, size, time,
                    rate);
    if (remark != NULL)
        g_string_append_printf(line, "; %s", remark);
    /* Scripts search for the word, so a clean run does not say "0 warnings". */
    if (mh_log_warning_count(log) > 0) {
        g_autofree char *warnings = mh_output_quantity(mh_log_warning_count(log), "warning");
        g_string_append_printf(line, "; %s", warnings);
    }
    mh_log(log, MH_LOG_INFO, "%s", line->str);
}
