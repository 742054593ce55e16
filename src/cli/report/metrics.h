/* The outcome of a backup run, as a file for Prometheus. */
#pragma once

#include "myhaul/backup/backup.h"

typedef struct {
    MhBackupResult backup;

    gboolean has_seen_repository;
    guint backups;
    gint64 last_success; /* seconds since 1970, or 0 */

    /* Of the run. */
    int status;
    guint warnings;
    double seconds;
} MhMetrics;

void mh_metrics_note_repository(MhMetrics *self, const MhRepository *repository);
/* Replaces the file in one step. What this run could not learn of the repository is carried over from it. Call it
 * while there is only one thread. */
gboolean mh_metrics_write(const MhMetrics *self, const char *path, const char *repository, GError **error);
