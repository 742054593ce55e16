/* What load and verify do with an SQL script. */
#include "cli/report/report.h"
#include "cli/report/text.h"
#include "commands.h"
#include "input.h"

#include "myhaul/base/text.h"
#include "myhaul/model/summary.h"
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
        { config->verify_after_load, "--verify" },
        { config->compare_server, "--server" },
        { config->replicates, "--replicate" },
        { config->tuning.tunes, "--tune" },
        { config->tuning.disables_redo_log, "--disable-redo-log" },
        { config->adapt.translate, "--translate" },
        { config->selection.users, "--users" },
        { config->before != NULL, "--before" },
        { config->load.empties_databases, "--drop-database" },
        { policy == MH_EXISTING_TRUNCATE, "--if-exists truncate" },
        { policy == MH_EXISTING_SKIP, "--if-exists skip" },
        { policy == MH_EXISTING_MERGE, "--if-exists merge" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(unfit); i++)
        if (unfit[i].is_given)
            return mh_fail(error, MH_ERROR_USAGE, "%s is an SQL script, and %s needs a dump", input->label,
                           unfit[i].option);
    if (config->load.resume && policy == MH_EXISTING_APPEND)
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s is an SQL script, which --resume starts over, so it would append its rows again",
                       input->label);
    if (config->load.in_place && policy != MH_EXISTING_DROP)
        return mh_fail(error, MH_ERROR_USAGE, "--in-place says how to replace, so it needs --drop-table");
    if (config->script_refusal != NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s", config->script_refusal);
    if (config->dump_rules != NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s: per-table rules cannot be applied to an SQL script. " MH_RULES_REMEDY,
                       ((const MhRule *)config->dump_rules->pdata[0])->place);
    return TRUE;
}

static gboolean
print_verdict(const char *label, const MhCatalog *catalog, const MhScriptMethods *methods, gboolean has_server,
              GError **error)
{
    g_autofree char *objects = mh_report_object_counts(catalog->objects);
    g_autofree char *printable = mh_text_printable(label);
    g_autoptr(GString) report = g_string_new(NULL);
    g_string_printf(report, "%s is a script with %s. It shows no sign of being cut short%s.\n", printable, objects,
                    has_server ? ", and nothing that exists is in its way" : "");
    MH_FOREACH (const char, sentence, methods->sentences) {
        g_autofree char *line = mh_text_printable(sentence);
        g_string_append_printf(report, "  %s\n", line);
    }
    return mh_output_print(report->str, error);
}

static void
log_outcome(const MhConfig *config, MhLog *log, const MhCatalog *catalog, MhProgressTotals totals,
            const MhScriptMethods *methods)
{
    g_autofree char *remark = g_strdup_printf("%u direct, %u through SQL", methods->direct_tables,
                                              methods->sentences->len - methods->direct_tables);
    mh_log_summary(log, "loaded", catalog, totals, config->load.direct ? remark : NULL);
}

gboolean
mh_script_command(const MhConfig *config, MhInput *input, GError **error)
{
    if (!check_options(config, input, error))
        return FALSE;
    gboolean is_load = config->command->id == MH_COMMAND_LOAD;
    g_autoptr(MhServer) server = is_load ? mh_server_new(&config->server, input->run.cancellable, error) : NULL;
    if (is_load && server == NULL)
        return FALSE;
    g_autoptr(MhSelection) selection = mh_selection_new(&config->selection, error);
    if (selection == NULL)
        return FALSE;
    const MhScriptOptions options = { .load = &config->load,
                                      .adapt = &config->adapt,
                                      .selection = selection,
                                      .label = input->label,
                                      .charset = g_strcmp0(config->script_charset, "auto") != 0 ? config->script_charset
                                                                                                : NULL,
                                      .any_database = is_load ? NULL : "(unnamed)",
                                      .only_checks = !is_load || config->dry_run };
    const MhScriptText text = { .open = mh_input_open_script, .data = input, .can_repeat = input->is_file };
    MhProgressTotals totals;
    g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
    MhScriptMethods methods = { .sentences = sentences };
    g_autoptr(MhCatalog) catalog = mh_script_load(&text, server, &options, &input->run, &totals, &methods, error);
    for (guint i = 0; !options.only_checks && i < sentences->len; i++)
        mh_log(input->run.log, MH_LOG_INFO, "%s", (const char *)sentences->pdata[i]);
    if (catalog == NULL)
        return FALSE;
    if (options.only_checks)
        return print_verdict(input->label, catalog, &methods, is_load, error);
    log_outcome(config, input->run.log, catalog, totals, &methods);
    return TRUE;
}
