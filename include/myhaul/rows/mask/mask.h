/* Masks: what a rule puts in place of a column's values. Any thread may apply one. */
#pragma once

#include "myhaul/model/catalog.h"

typedef struct MhMask MhMask;

/* `text` is a function and its arguments, such as "random_string UNIQUE". `key`, which may be NULL, is the secret of
 * the function "keyed". Borrows `column`. Fails with MH_ERROR_USAGE, also if the function does not suit the column. */
MhMask *mh_mask_new(const char *text, const MhColumn *column, GBytes *key, GError **error);
/* Replaces `*value` with one that lies in `storage`, where the old one may lie too. */
gboolean mh_mask_apply(MhMask *self, MhValue *value, GString *storage, GError **error);
/* Whether it has patterns, has met values, and has left all of them as they were. */
gboolean mh_mask_was_idle(const MhMask *self);
void mh_mask_free(MhMask *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhMask, mh_mask_free)

/* Reads a text in single or double quotes, and passes it and the blanks after it. NULL if none is there. */
char *mh_mask_take_quoted(const char **at);
