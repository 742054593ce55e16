/* --replicate: checks that the target can follow the source, removes its old replication, and starts the new one. */
#include "myhaul/model/flaws.h"
#include "myhaul/restore/steps.h"

typedef struct {
    MhRestoreStep step;
    const MhReplicateOptions *options;
    const MhServerOptions *dumped;
    MhPrintFunc print;
    MhReplicator *replicator; /* from the check on */
} ReplicationStep;

static gboolean
check(MhRestoreStep *step, MhRestore *restore, GError **error)
{
    ReplicationStep *self = (ReplicationStep *)step;
    self->replicator = mh_replicator_new(self->options, restore->options.target, self->dumped, restore->run);
    const MhReplicationCheck *found = mh_replicator_check(self->replicator, restore->catalog, restore->is_dry, error);
    if (found == NULL)
        return FALSE;
    for (guint i = 0; i < found->obstacles->len; i++)
        g_ptr_array_add(restore->obstacles, g_strdup(found->obstacles->pdata[i]));
    if (found->obstacles->len == 0)
        restore->follows = mh_replicator_describe(self->replicator);
    restore->options.load.skip_binlog = found->skips_binlog;
    return found->option_lines == NULL || self->print(found->option_lines, error);
}

static gboolean
enter(MhRestoreStep *step, MhRestorePhase phase, const MhRestore *restore, GError **error)
{
    MhReplicator *replicator = ((ReplicationStep *)step)->replicator;
    if (phase == MH_RESTORE_CHANGE)
        return mh_replicator_clear(replicator, error);
    if (phase != MH_RESTORE_PUBLISH)
        return TRUE;
    guint flawed = restore->load.result.flawed_objects;
    if (!mh_check_flaw_count(flawed, "the dump is loaded, with no replication started", error))
        return FALSE;
    /* A load that was resumed has not passed through CHANGE. */
    if (!mh_replicator_clear(replicator, error))
        return FALSE;
    return mh_replicator_start(replicator, error);
}

static void
clear(MhRestoreStep *step)
{
    g_clear_pointer(&((ReplicationStep *)step)->replicator, mh_replicator_free);
}

MhRestoreStep *
mh_replication_step_new(const MhReplicateOptions *options, const MhServerOptions *dumped, MhPrintFunc print)
{
    ReplicationStep *self = g_new(ReplicationStep, 1);
    *self = (ReplicationStep){
        .step = { .check = check, .enter = enter, .clear = clear }, .options = options, .dumped = dumped, .print = print
    };
    return &self->step;
}
