/* Requests to one bucket, signed and retried. Any thread may call. */
#pragma once

#include "request.h"

#define MH_S3_ERROR (mh_s3_error_quark())
GQuark mh_s3_error_quark(void);

typedef enum {
    MH_S3_REFUSED,     /* the credentials, the bucket or the request are wrong */
    MH_S3_MISSING,     /* the object, or the upload */
    MH_S3_UNMET,       /* a condition, such as If-Match */
    MH_S3_PAST_END,    /* a range */
    MH_S3_UNSUPPORTED, /* by this store */
    MH_S3_TRANSIENT,   /* and it has outlasted the retries */
} MhS3ErrorCode;

typedef struct MhS3 MhS3;

/* Sends nothing yet. Fails with MH_ERROR_USAGE. */
MhS3 *mh_s3_new(const char *bucket, const MhStoreOptions *options, GError **error);
MhS3 *mh_s3_ref(MhS3 *self);
void mh_s3_unref(MhS3 *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhS3, mh_s3_unref)
const char *mh_s3_bucket(const MhS3 *self);
const MhStoreOptions *mh_s3_options(const MhS3 *self);
/* Unique to this client. */
const char *mh_s3_token(const MhS3 *self);

/* No reply is longer. */
#define MH_S3_PART_SIZE ((gsize)16 * 1024 * 1024)

/* Returns a reply of success. Without `cancellable` it is a clean-up, which gives up sooner. */
MhS3Reply *mh_s3_send(MhS3 *self, const MhS3Request *request, GCancellable *cancellable, GError **error);
