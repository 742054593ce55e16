#include "myhaul/model/flaws.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"

const char *
mh_object_flaw(const MhObject *self)
{
    if (self->omission != NULL)
        return self->omission;
    if (self->has_rows && self->rows_flaw != NULL)
        return self->rows_flaw;
    return self->definition != NULL ? self->definition_flaw : NULL;
}

const char *
mh_object_recorded_flaw(const MhObject *self)
{
    const char *flaw = mh_object_flaw(self);
    return flaw != NULL ? flaw : self->definition_flaw;
}

void
mh_object_omit(MhObject *self, const char *reason)
{
    g_free(self->omission);
    self->omission = g_strconcat("it is left out, since ", reason, NULL);
    g_clear_pointer(&self->definition, mh_string_free);
    g_clear_pointer(&self->definition_flaw, g_free);
    g_clear_pointer(&self->rows_flaw, g_free);
    mh_table_forget_rows(self);
}

gboolean
mh_object_report_flaw(const MhObject *self, MhLog *log)
{
    const char *flaw = mh_object_flaw(self);
    if (flaw != NULL)
        mh_log(log, MH_LOG_ERROR, "%s: %s", self->label, flaw);
    return flaw != NULL;
}

gboolean
mh_check_flaw_count(guint64 count, const char *outcome, GError **error)
{
    if (count == 0)
        return TRUE;
    return mh_fail(error, MH_ERROR_DAMAGED,
                   "%s, but the objects named above (%" G_GUINT64_FORMAT ") are missing from it or not exact. To go "
                   "without them, leave them out with -O",
                   outcome, count);
}

gboolean
mh_check_flaws(const GPtrArray *objects, const char *outcome, MhLog *log, GError **error)
{
    guint count = 0;
    for (guint i = 0; i < objects->len; i++)
        if (mh_object_report_flaw(objects->pdata[i], log))
            count++;
    return mh_check_flaw_count(count, outcome, error);
}
