/* The dump that -d names, narrowed by the filters, as load, verify and cat read it. */
#pragma once

#include "input.h"

#include "myhaul/model/producer.h"

typedef struct {
    GTimer *timer; /* since it was opened */
    MhSelection *selection;
    MhAdapter *adapter;
    MhArchive *archive;
    MhCatalog *catalog; /* of what is selected; the archive owns it */
    MhProducer *producer;
} MhSelectedDump;

/* Borrows its arguments. Clear it even if this fails. */
gboolean mh_selected_dump_open(MhSelectedDump *self, const MhConfig *config, MhInput *input, GError **error);
void mh_selected_dump_clear(MhSelectedDump *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhSelectedDump, mh_selected_dump_clear)
