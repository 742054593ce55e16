#include "scripting.h"

#include "cli/report/output.h"
#include "cli/report/text.h"
#include "dump_rules.h"

#include "myhaul/base/text.h"
#include "myhaul/script/load.h"

/* A script has no digests, no record of its chunks, and no catalog. */
static gboolean
check_options(const MhConfig *config, const MhInput *input, GError **error)
{
    MhExistingPolicy policy = config->load.existing;
    const struct {
        gboolean is_given;
        const char *option;
    } unfit[] = {
        { config->load.resume, "--resume" },
        { config->verify_after_load, "--verify" },
        { config->compare_server, "--server" },
        { config->replicates, "--replicate" },
        { config->load.direct, "--direct" },
        { config->tuning.tunes, "--tune" },
        { config->tuning.disables_redo_log, "--disable-redo-log" },
        { config->adapt.translate, "--translate" },
        { config->selection.users, "--users" },
        { config->before != NULL, "--before" },
        { config->load.empties_databases, "--drop-database" },
        { policy == MH_EXISTING_TRUNCATE, "--if-exists truncate" },
        { policy == MH_EXISTING_SKIP, "--if-exists skip" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(unfit); i++)
        if (unfit[i].is_given)
            return mh_fail(error, MH_ERROR_USAGE, "%s is an SQL script, and %s needs a dump", input->label,
                           unfit[i].option);
    if (config->script_refusal != NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s", config->script_refusal);
    return mh_dump_rules_refuse(config, "an SQL script", error);
}

static gboolean
take_script(const MhConfig *config, MhInput *input, MhServer *server, GError **error)
{
    gboolean runs = server != NULL && !config->dry_run;
    g_autoptr(MhSelection) selection = mh_selection_new(&config->selection, error);
    const MhScriptOptions options = { &config->load,
                                      &config->adapt,
                                      selection,
                                      input->label,
                                      g_strcmp0(config->script_charset, "auto") != 0 ? config->script_charset : NULL,
                                      server == NULL ? "(unnamed)" : NULL,
                                      !runs };
    g_autoptr(MhScriptLoad) load = selection != NULL ? mh_script_load_new(server, &options, input->run, error) : NULL;
    MhSource *text = NULL;
    if (load == NULL ||
        ((input->is_file || !runs) &&
         ((text = mh_input_open_script(input, error)) == NULL || !mh_script_load_check(load, text, error))) ||
        (runs && ((text = mh_input_open_script(input, error)) == NULL || !mh_script_load_run(load, text, error))))
        return FALSE;
    if (runs) {
        mh_output_summary(input->run->log, "loaded", mh_script_load_catalog(load), mh_script_load_totals(load), NULL);
        return TRUE;
    }
    g_autofree char *objects = mh_report_object_counts(mh_script_load_catalog(load)->objects);
    g_autofree char *report =
        g_strdup_printf("%s is a script with %s. It shows no sign of being cut short%s.\n", input->label, objects,
                        server != NULL ? ", and nothing that exists is in its way" : "");
    g_autofree char *printable = mh_text_printable(g_strchomp(report));
    return mh_output_print(printable, error) && mh_output_print("\n", error);
}

gboolean
mh_script_command_load(const MhConfig *config, MhInput *input, GError **error)
{
    g_autoptr(MhServer) server =
        check_options(config, input, error) ? mh_server_new(&config->server, input->run->cancellable, error) : NULL;
    return server != NULL && take_script(config, input, server, error);
}

gboolean
mh_script_command_verify(const MhConfig *config, MhInput *input, GError **error)
{
    return check_options(config, input, error) && take_script(config, input, NULL, error);
}
