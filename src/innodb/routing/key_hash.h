/* The hash of PARTITION BY KEY. Any thread may compute it. */
#pragma once

#include "column.h"

typedef struct MhKeyHash MhKeyHash;

gboolean mh_key_hash_takes(const MhRoutedColumn *column);
/* Borrows `columns`. `is_old` stands for ALGORITHM = 1. */
MhKeyHash *mh_key_hash_new(const MhRoutedColumn *columns, guint count, gboolean is_old, gboolean is_mariadb,
                           const MhBuildPlan *plan, GError **error);
gboolean mh_key_hash_compute(const MhKeyHash *self, const MhValue *row, MhRouterScratch *scratch, guint32 *hash,
                             GError **error);
void mh_key_hash_free(MhKeyHash *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhKeyHash, mh_key_hash_free)
