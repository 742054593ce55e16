#include "choice.h"

#define MIB ((guint64)1024 * 1024)
/* To change anything takes a table on the target, which costs as much as these gain. */
#define LEAST_BYTES_FOR_LOAD_DATA (4 * MIB)
#define FEWEST_TABLES_FOR_FLUSHING 20
/* Few of a direct load's rows go through SQL, and it has less time to lose. */
#define LEAST_DIRECT_BYTES_FOR_LOAD_DATA (256 * MIB)
/* MySQL syncs its redo log all the time if commits are to be durable, and not only when one comes. */
#define LEAST_BYTES_FOR_MYSQL_FLUSHING (64 * MIB)

/* The redo log takes about this many times the bytes of the rows as text. */
#define REDO_PER_BYTE 4
#define LARGEST_REDO (4096 * MIB)
/* Pages that are filled in order are written once, whatever the log's size. A small log only makes writers wait for
 * that now and then. */
#define HARMLESS_TURNS_OF_REDO 16
/* MariaDB takes seconds to resize its redo log, each way. */
#define LEAST_BYTES_FOR_MARIADB_REDO (2048 * MIB)
#define LEAST_SCATTERED_FOR_MARIADB_REDO (128 * MIB)
/* A buffer pool grows in such steps. */
#define SIZE_STEP (128 * MIB)

static guint64
in_steps(guint64 bytes)
{
    return bytes / SIZE_STEP * SIZE_STEP;
}

MhChoice
mh_choose_local_infile(const MhTargetSettings *target, guint64 row_bytes, gboolean is_direct)
{
    MhChoice choice = { .name = MH_LOCAL_INFILE, .value = 1 };
    if (target->takes_local_infile)
        choice.reason = "it is on";
    else if (row_bytes < (is_direct ? LEAST_DIRECT_BYTES_FOR_LOAD_DATA : LEAST_BYTES_FOR_LOAD_DATA))
        choice.reason = "few rows go through SQL";
    return choice;
}

/* Rows that come in order, and indexes that are sorted, pass through a small pool just as fast. They need some of it.
 */
guint64
mh_wanted_buffer_pool(const MhTargetSettings *target, const MhLoadWork *work)
{
    guint64 wanted = in_steps(2 * work->scattered_bytes + SIZE_STEP - 1);
    return work->scattered_bytes > target->buffer_pool / 4 * 3 ? wanted : 0;
}

MhChoice
mh_choose_buffer_pool(const MhTargetSettings *target, const MhLoadWork *work)
{
    guint64 wanted = mh_wanted_buffer_pool(target, work);
    MhChoice choice = { .name = MH_BUFFER_POOL, .value = MIN(wanted, in_steps(target->largest_buffer_pool)) };
    if (wanted == 0)
        choice.reason = "it holds the pages that the load goes back to";
    else if (choice.value <= target->buffer_pool)
        choice.reason = "the server is not known to have memory to spare";
    return choice;
}

/* Each turn of the log has all the scattered pages written again. */
guint64
mh_wanted_redo(const MhTargetSettings *target, const MhLoadWork *work)
{
    guint64 written = (work->bytes + work->scattered_bytes) * REDO_PER_BYTE;
    guint64 wanted = in_steps(MIN(written, LARGEST_REDO));
    gboolean is_small = work->scattered_bytes > target->redo / 2 || written / HARMLESS_TURNS_OF_REDO > target->redo;
    return is_small && wanted / 2 >= target->redo ? wanted : 0;
}

MhChoice
mh_choose_redo(const MhTargetSettings *target, const MhLoadWork *work)
{
    MhChoice choice = { .name = target->redo_name, .value = mh_wanted_redo(target, work) };
    if (choice.value == 0)
        choice.reason = "it is large enough";
    else if (!target->resizes_redo)
        choice.reason = "this server needs a restart to change it";
    else if (target->is_mariadb && work->bytes < LEAST_BYTES_FOR_MARIADB_REDO &&
             work->scattered_bytes < LEAST_SCATTERED_FOR_MARIADB_REDO)
        choice.reason = "resizing it twice would take longer than it saves";
    return choice;
}

MhChoice
mh_choose_flushing(const MhTargetSettings *target, const MhLoadWork *work)
{
    MhChoice choice = { .name = MH_FLUSHING, .value = 2 };
    gboolean syncs_for_rows = !target->is_mariadb && work->bytes >= LEAST_BYTES_FOR_MYSQL_FLUSHING;
    if (!target->syncs_each_commit)
        choice.reason = "commits do not wait for the disk";
    else if (work->tables < FEWEST_TABLES_FOR_FLUSHING && !syncs_for_rows)
        choice.reason = "the load has few commits";
    return choice;
}
