/* Which settings pay for a load, once the time to change them and to put them back is counted. It asks no server. */
#pragma once

#include "myhaul/load/load.h"

#define MH_BUFFER_POOL "innodb_buffer_pool_size"
#define MH_FLUSHING "innodb_flush_log_at_trx_commit"
#define MH_LOCAL_INFILE "local_infile"
#define MH_MYSQL_REDO "innodb_redo_log_capacity"
#define MH_MARIADB_REDO "innodb_log_file_size"

/* The target as it is. Sizes are in bytes. */
typedef struct {
    gboolean is_mariadb;
    gboolean takes_local_infile;
    gboolean syncs_each_commit;
    guint64 buffer_pool;
    guint64 largest_buffer_pool; /* that it can be given */
    const char *redo_name;
    guint64 redo;
    gboolean resizes_redo;
} MhTargetSettings;

typedef struct {
    const char *name;
    guint64 value;      /* that it is to get, unless there is a `reason` */
    const char *reason; /* why it is left alone, or NULL */
} MhChoice;

/* This one has to be made before the load's plan, which goes by it. `row_bytes` are those of the whole dump. */
MhChoice mh_choose_local_infile(const MhTargetSettings *target, guint64 row_bytes, gboolean is_direct);
MhChoice mh_choose_buffer_pool(const MhTargetSettings *target, const MhLoadWork *work);
MhChoice mh_choose_redo(const MhTargetSettings *target, const MhLoadWork *work);
MhChoice mh_choose_flushing(const MhTargetSettings *target, const MhLoadWork *work);

/* The size that would speed the load up, however it was come by, or 0 if the present one will do. */
guint64 mh_wanted_buffer_pool(const MhTargetSettings *target, const MhLoadWork *work);
guint64 mh_wanted_redo(const MhTargetSettings *target, const MhLoadWork *work);
