/* A lock that is an object, and that expires unless a thread keeps renewing it. */
#pragma once

#include "client.h"

typedef struct MhS3Lease MhS3Lease;
/* Fails with MH_ERROR_BUSY. Borrows `s3`. */
MhS3Lease *mh_s3_lease_new(MhS3 *s3, const char *key, guint seconds, GError **error);
/* Fails with MH_ERROR_BUSY if it was lost. */
gboolean mh_s3_lease_renew(MhS3Lease *self, GCancellable *cancellable, GError **error);
void mh_s3_lease_free(MhS3Lease *self);
