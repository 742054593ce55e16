/* Requests to one bucket, signed and retried. Any thread may call. */
#pragma once

#include "settings.h"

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

/* A list of them ends with one that has no name. One that has no value is left out. */
typedef struct {
    const char *name;
    const char *value;
} MhS3Pair;

#define MH_S3_PAIRS(...) ((const MhS3Pair[]){ __VA_ARGS__, { NULL, NULL } })

typedef struct {
    const char *method;
    const char *key;         /* NULL for the bucket */
    const MhS3Pair *query;   /* sorted by name */
    const MhS3Pair *headers; /* in lower case */
    MhS3Pair condition;      /* a header that is dropped for a store that does not implement it */
    const GString *body;
    guint timeout;        /* seconds, if it must be less than the usual */
    const char *document; /* the XML element that a good reply is, since some failures come as status 200 */
} MhS3Request;

typedef struct {
    long status;
    GHashTable *headers; /* by their names in lower case */
    GString *body;
    GPtrArray *fields; /* of XML: each element's path, such as "Error/Code", then its text, as the elements end */
} MhS3Reply;

/* No reply is longer. */
#define MH_S3_PART_SIZE ((gsize)16 * 1024 * 1024)

/* Returns a reply of success. Without `cancellable` it is a clean-up, which gives up sooner. */
MhS3Reply *mh_s3_send(MhS3 *self, const MhS3Request *request, GCancellable *cancellable, GError **error);

MhS3Reply *mh_s3_reply_new(void);
/* Fills `fields`, and tells whether the body is a whole element of this name. */
gboolean mh_s3_reply_parse(MhS3Reply *self, const char *document);
/* The text of the first element with this path, or NULL. */
const char *mh_s3_reply_field(const MhS3Reply *self, const char *path);
void mh_s3_reply_free(MhS3Reply *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhS3Reply, mh_s3_reply_free)

/* Returns the request's URL, and adds its headers to `headers` as "name: value", with Signature Version 4. */
char *mh_s3_sign(const MhS3Request *request, const MhS3Settings *settings, const MhS3Key *key, GDateTime *time,
                 GPtrArray *headers);
