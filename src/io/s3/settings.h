/* What the AWS_* variables and the profile files say, read as Amazon's own tools read them. */
#pragma once

#include "myhaul/io/store.h"

typedef struct {
    char *key_id;
    char *secret;
    char *token; /* may be NULL */
} MhS3Key;

void mh_s3_key_clear(MhS3Key *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhS3Key, mh_s3_key_clear)
/* Fails unless both parts are there, and all is fit for a header. */
gboolean mh_s3_key_check(const MhS3Key *self, GError **error);

typedef struct {
    char *region;
    char *scheme;
    char *host;      /* with its port */
    char *base_path; /* what comes before a key: "" or "/bucket" */
    char *ca_bundle;
    guint attempts;
    MhS3Key key;
    char *key_command; /* credential_process, if there is no `key` */
} MhS3Settings;

/* Fails with MH_ERROR_USAGE. */
gboolean mh_s3_settings_read(MhS3Settings *self, char **environment, const char *bucket, GError **error);
void mh_s3_settings_clear(MhS3Settings *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhS3Settings, mh_s3_settings_clear)

/* Adds the keys of a section, such as "profile work", to `values`; one that is indented under "s3 =" as "s3.name". A
 * file that does not exist has no sections. Sets `*found` only if it has this one. */
gboolean mh_s3_profile_read(const char *path, const char *section, GHashTable *values, gboolean *found, GError **error);

/* Runs a credential_process. `*expiry` is in seconds since 1970, or 0 for a key that lasts. */
gboolean mh_s3_key_from_command(MhS3Key *self, gint64 *expiry, const char *command, const MhStoreOptions *options,
                                GCancellable *cancellable, GError **error);
