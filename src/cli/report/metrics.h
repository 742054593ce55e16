/* The outcome of a backup run, as a file for Prometheus. */
#pragma once

#include "myhaul/repo/repository.h"

typedef struct {
    /* Of the backup that this run has made. */
    guint64 rows;
    guint64 bytes;
    guint64 file_bytes;
    guint64 shared_bytes;
    guint64 flawed_objects;
    gboolean is_lesser;
    double lock_seconds;

    gboolean has_seen_repository;
    guint backups;
    gint64 last_success; /* seconds since 1970, or 0 */

    /* Of the run. */
    int status;
    guint warnings;
    double seconds;
} MhMetrics;

void mh_metrics_note_backup(MhMetrics *self, const MhBackup *backup);
void mh_metrics_note_repository(MhMetrics *self, const MhRepository *repository);
/* Replaces the file in one step. What this run could not learn of the repository is carried over from it. */
gboolean mh_metrics_write(const MhMetrics *self, const char *path, const char *repository, GError **error);
