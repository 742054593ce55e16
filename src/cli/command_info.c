#include "commands.h"
#include "info_report.h"
#include "output.h"

gboolean
mh_command_info(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhStorage) storage = mh_storage_new_for_reading(config->location, error);
    if (storage == NULL)
        return FALSE;
    g_autoptr(MhArchive) archive = mh_archive_open(storage, run->cancellable, error);
    if (archive == NULL)
        return FALSE;
    g_autofree char *report = config->json ? mh_info_report_json(archive) : mh_info_report_text(archive);
    return mh_output_print(report, error);
}
