#include "metrics.h"

#include "myhaul/base/text.h"

#include <sys/stat.h>

#define LAST_SUCCESS "myhaul_backup_last_success_timestamp_seconds"
#define BACKUPS "myhaul_repository_backups"

void
mh_metrics_note_repository(MhMetrics *self, const MhRepository *repository)
{
    self->has_seen_repository = TRUE;
    self->backups = mh_repository_backups(repository)->len;
    /* One that is dated ahead would silence an alert for good. */
    const MhBackup *newest = mh_repository_newest(repository, mh_time_now() + 1);
    while (newest != NULL && newest->manifest.flawed_objects > 0)
        newest = mh_repository_newest(repository, newest->time);
    if (newest != NULL)
        mh_text_parse_time(newest->manifest.finished, &self->last_success);
}

static char *
label_for(const char *repository)
{
    g_autofree char *valid = g_utf8_make_valid(repository, -1);
    GString *label = g_string_new(valid);
    while (label->len > 1 && label->str[label->len - 1] == '/')
        g_string_truncate(label, label->len - 1);
    g_string_replace(label, "\\", "\\\\", 0);
    g_string_replace(label, "\"", "\\\"", 0);
    g_string_replace(label, "\n", "\\n", 0);
    g_string_append(g_string_prepend(label, "{repository=\""), "\"}");
    return g_string_free(label, FALSE);
}

static double
former_value(const char *former, const char *name, const char *label)
{
    g_autofree char *lead = g_strconcat("\n", name, label, " ", NULL);
    const char *line = former != NULL ? strstr(former, lead) : NULL;
    return line != NULL ? g_ascii_strtod(line + strlen(lead), NULL) : 0;
}

static GString *
render(const MhMetrics *self, const char *label, const char *former)
{
    const struct {
        const char *name;
        double value;
        const char *help;
    } gauges[] = {
        { LAST_SUCCESS,
          self->has_seen_repository ? (double)self->last_success : former_value(former, LAST_SUCCESS, label),
          "When the newest whole backup was finished, or 0." },
        { "myhaul_backup_last_run_timestamp_seconds", (double)mh_time_now(), "When the last run ended." },
        { "myhaul_backup_success", self->status == 0, "Whether it succeeded." },
        { "myhaul_backup_exit_status", self->status, "Its exit status." },
        { "myhaul_backup_warnings", self->warnings, "How many warnings it gave." },
        { "myhaul_backup_duration_seconds", self->seconds, "How long it took, with pruning." },
        { "myhaul_backup_lock_seconds", self->backup.lock_seconds,
          "How long it awaited and held the locks for its snapshot." },
        { "myhaul_backup_rows", (double)self->backup.rows, "The rows in its backup." },
        { "myhaul_backup_bytes", (double)self->backup.bytes, "Their size before compression." },
        { "myhaul_backup_file_bytes", (double)self->backup.file_bytes, "The size of their files." },
        { "myhaul_backup_new_bytes", (double)(self->backup.file_bytes - self->backup.shared_bytes),
          "The size of those files that are not shared with the backup before." },
        { "myhaul_backup_lesser", self->backup.is_shrunken,
          "Whether that backup shrank by half or lost its accounts." },
        { "myhaul_backup_flawed_objects", (double)self->backup.flawed_objects,
          "The objects that it lacks, or does not hold exactly." },
        { BACKUPS, self->has_seen_repository ? self->backups : former_value(former, BACKUPS, label),
          "The whole backups in the repository." },
    };
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(gauges); i++) {
        const char *name = gauges[i].name;
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(text, "# HELP %s %s\n# TYPE %s gauge\n%s%s %s\n", name, gauges[i].help, name, name,
                               label, g_ascii_formatd(number, sizeof number, "%.15g", gauges[i].value));
    }
    return text;
}

gboolean
mh_metrics_write(const MhMetrics *self, const char *path, const char *repository, GError **error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return mh_fail(error, MH_ERROR_FAILED, "cannot replace the metrics file %s: it is not a regular file", path);
    g_autofree char *former = NULL;
    g_file_get_contents(path, &former, NULL, NULL);
    g_autofree char *label = label_for(repository);
    g_autoptr(GString) text = render(self, label, former);
    /* The collector is another user. It reads only names that end with .prom, so it never sees the temporary file. */
    mode_t usual = umask(0);
    gboolean is_written = g_file_set_contents_full(path, text->str, (gssize)text->len,
                                                   G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                                   S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH, error);
    umask(usual);
    return is_written || mh_fail_while(error, "cannot write the metrics file %s", path);
}
