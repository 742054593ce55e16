/* myhaul cat */
#include <unistd.h>

#include "cli/report/report.h"
#include "commands.h"
#include "input.h"
#include "location.h"

#include "myhaul/layout/export/export.h"
#include "myhaul/model/flaws.h"
#include "myhaul/verify/passes.h"

/* The script drops all its tables before the first row. */
static gboolean
check_replacement(const MhInput *input, const MhRun *run, GError **error)
{
    if (!mh_selection_wants_schemas(input->selection) ||
        ((const MhObject *)input->selected->objects->pdata[0])->definition == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "--drop-table needs the definitions, and this script has only rows");
    return mh_verify_files(input->producer, run, error);
}

gboolean
mh_command_cat(const MhConfig *config, const MhRun *run, GError **error)
{
    MhExportFunc new_writer = mh_export_find(config->dump.format, error);
    if (new_writer == NULL)
        return FALSE;
    if (config->dump.format == MH_FORMAT_PARQUET && isatty(STDOUT_FILENO))
        return mh_fail(error, MH_ERROR_USAGE, "Parquet is binary, and standard output is a terminal. Add > FILE");
    g_autoptr(MhSink) out = mh_output_sink_new();
    /* First, so that a client in a pipe fails too if the dump cannot be opened. */
    g_autoptr(MhConsumer) writer = new_writer(&(MhExportOptions){
        .out = out, .replaces = config->drop_table, .log = run->log, .cancellable = run->cancellable });
    g_autoptr(MhInput) input = !mh_location_is_stream(config) ? mh_input_open(config, NULL, run, error) : NULL;
    if (mh_location_is_stream(config) || (input != NULL && input->kind == MH_INPUT_TAR_STREAM))
        return mh_fail(error, MH_ERROR_USAGE,
                       "cat writes table by table, and a stream mixes them. Save it uncompressed, and name the file");
    if (input == NULL || !mh_input_select(input, config, error))
        return FALSE;
    if (config->drop_table && !check_replacement(input, run, error))
        return FALSE;
    MhConsumer *adapted = mh_adapter_wrap(input->adapter, NULL, g_steal_pointer(&writer));
    if (!input->producer->send(input->producer, adapted, run, error))
        return FALSE;
    if (!out->finish(out, error))
        return FALSE;
    return mh_check_flaws(input->selected->objects, "the dump is written out", run->log, error);
}
