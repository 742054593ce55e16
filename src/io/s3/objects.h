/* Operations on a bucket's objects. Each is safe to repeat, since a request may succeed and its reply be lost. */
#pragma once

#include "client.h"

/* What lies under `prefix`, with that cut off: all keys or, with `as_folders`, the names before the next slash. It
 * stops once it has `most`, unless that is 0. */
GPtrArray *mh_s3_list(MhS3 *s3, const char *prefix, gboolean as_folders, guint most, GCancellable *cancellable,
                      GError **error);
/* Unless it `overwrites`, it fails with MH_S3_UNMET if another client has created the object. */
gboolean mh_s3_put(MhS3 *s3, const char *key, const GString *content, gboolean overwrites, GCancellable *cancellable,
                   GError **error);
gboolean mh_s3_copy(MhS3 *s3, const char *key, const char *original, GCancellable *cancellable, GError **error);
gboolean mh_s3_remove(MhS3 *s3, const char *prefix, const GPtrArray *paths, GCancellable *cancellable, GError **error);
/* Reads it range by range. A missing object is MH_ERROR_DAMAGED. Borrows `s3`. */
MhSource *mh_s3_open(MhS3 *s3, const char *key, GCancellable *cancellable, GError **error);

/* An object that is sent in parts, all but the last of MH_S3_PART_SIZE. Borrows its arguments. */
typedef struct MhS3Upload MhS3Upload;
MhS3Upload *mh_s3_upload_new(MhS3 *s3, const char *key, GCancellable *cancellable, GError **error);
gboolean mh_s3_upload_add(MhS3Upload *self, const GString *part, GError **error);
gboolean mh_s3_upload_finish(MhS3Upload *self, GError **error);
/* Aborts it, unless it was finished. */
void mh_s3_upload_free(MhS3Upload *self);
/* Aborts those that the store will list, and lets us abort. */
void mh_s3_abort_uploads(MhS3 *s3, const char *prefix, GCancellable *cancellable);
