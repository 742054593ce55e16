/* What the two verifiers share: a pool of workers, and a count of the faults that they find. */
#pragma once

#include <stdatomic.h>

#include "myhaul/base/jobs.h"
#include "myhaul/verify/verify.h"

typedef struct {
    MhConsumer consumer; /* first, so that the events can be cast to this */
    const MhRun *run;
    MhCatalog *catalog;
    MhStorage *storage;
    MhJobs *jobs;
    atomic_uint faults;
} MhFindings;

/* The `begin` of the consumer. */
gboolean mh_findings_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error);
void mh_findings_add(MhFindings *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Waits for the workers. With any fault, fails with "<verdict>: N <noun>s". */
gboolean mh_findings_end(MhFindings *self, const char *verdict, const char *noun, GError **error);
void mh_findings_clear(MhFindings *self);
