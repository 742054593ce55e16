/* A repository holds backups made with one set of filters, which each manifest records. */
#pragma once

#include "myhaul/repo/repository.h"

typedef struct {
    GStrv selection;             /* the options that narrow the backup */
    MhKeys *keys;                /* to encrypt to, or NULL */
    const GPtrArray *recipients; /* those keys, as they were given */
    gboolean share;
    gboolean accept_change;
} MhBackupOptions;

/* Fails with MH_ERROR_USAGE if the selection is not that of the newest backup. */
gboolean mh_repository_check_selection(const MhRepository *self, const MhBackupOptions *options, GError **error);
/* The selection for a manifest, which is small and never encrypted. A long value is replaced by its hash, and a secret
 * one by an HMAC that only the holder of a public key can compute. */
GStrv mh_selection_record(const MhBackupOptions *options);
