/* The age v1 file format, with X25519 keys. */
#pragma once

#include "myhaul/io/stream.h"

#define MH_AGE_SUFFIX ".age"

/* The file is sound, but was encrypted to none of the identities. */
#define MH_WRONG_KEY_ERROR (mh_wrong_key_error_quark())
GQuark mh_wrong_key_error_quark(void);

/* Public keys to encrypt to, or secret ones to decrypt with. Any thread may use them. */
typedef struct MhKeys MhKeys;

/* These two fail with MH_ERROR_USAGE, and never show a secret. */
MhKeys *mh_keys_new_for_recipients(const GPtrArray *recipients, GError **error);
MhKeys *mh_keys_new_for_identities(const GPtrArray *files, GError **error);
MhKeys *mh_keys_ref(MhKeys *self);
void mh_keys_unref(MhKeys *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhKeys, mh_keys_unref)

/* Each filter takes over `next`, and borrows `keys`. */
MhSink *mh_encrypt_sink_new(MhSink *next, const MhKeys *keys);
/* Gives out no byte that it has not authenticated. Fails with MH_ERROR_DAMAGED or MH_WRONG_KEY_ERROR. */
MhSource *mh_decrypt_source_new(MhSource *next, const MhKeys *keys);
