/* The two programs: where their options come from, and what they do around a dump or a load. */
#include "cli/command/input.h"
#include "cli/options/environment.h"
#include "cli/options/login_file.h"
#include "cli/options/login_path.h"
#include "table.h"

#include "myhaul/base/bytes.h"
#include "myhaul/server/globals.h"

#define PACKAGED_FILE "mydumper.cnf"

static gboolean run_program(const MhConfig *config, const MhRun *run, GError **error);

static const MhCommand commands[] = {
    { .name = "mydumper",
      .id = MH_COMMAND_DUMP,
      .connects = TRUE,
      .run = run_program,
      .synopsis = "[OPTION...]",
      .summary = "Dump a server in mydumper's layout, with its options and defaults" },
    { .name = "myloader",
      .id = MH_COMMAND_LOAD,
      .connects = TRUE,
      .run = run_program,
      .synopsis = "-d DIRECTORY [OPTION...]",
      .summary = "Restore a dump, with myloader's options and defaults" },
};

const MhCommand *
mh_compat_command(const char *name)
{
    for (gsize i = 0; name != NULL && i < G_N_ELEMENTS(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

/* The last one on the command line that stands for this native option. */
static const MhSetting *
find_argument(const MhCompat *self, const char *native)
{
    for (guint i = self->arguments->len; i > 0; i--) {
        const MhSetting *use = self->arguments->pdata[i - 1];
        if (mh_compat_native(use->option) == mh_option_find(native))
            return use;
    }
    return NULL;
}

/* Each of them, where the original takes the last: one that is passed over may have masks. */
static gboolean
read_named(const MhCompat *self, MhOptionFiles *files, const char *native, GError **error)
{
    MH_FOREACH (const MhSetting, use, self->arguments)
        if (mh_compat_native(use->option) == mh_option_find(native) &&
            !mh_option_file_read(files, use->value, TRUE, error))
            return FALSE;
    return TRUE;
}

/* The mysql client's files count only for the connection. */
static gboolean
read_files(MhConfig *config, char **environment, const char *system_directory, GError **error)
{
    MhCompat *self = config->compat;
    const MhSetting *given = find_argument(self, "defaults-group-suffix");
    g_autofree char *suffix = mh_group_suffix(given != NULL ? given->value : NULL, environment);
    g_autoptr(GPtrArray) group_lines = mh_group_lines_new();
    self->login_file = find_argument(self, "no-login-paths") == NULL ? mh_login_file_path(environment) : NULL;
    MhOptionFiles files = { .command = self->command,
                            .settings = self->settings,
                            .warnings = config->warnings,
                            .details = config->details,
                            .rules = self->rules,
                            .is_compat = TRUE,
                            .group_suffix = suffix,
                            .group_lines = group_lines,
                            .login_file = self->login_file };
    g_autofree char *packaged = g_build_filename(system_directory, PACKAGED_FILE, NULL);
    gboolean takes_standard =
        find_argument(self, "defaults-file") == NULL && find_argument(self, "no-defaults") == NULL;
    if (takes_standard && !mh_option_files_read_standard(&files, NULL, environment, system_directory, error))
        return FALSE;
    files.lines = self->lines;
    if (takes_standard && !mh_option_file_read(&files, packaged, FALSE, error))
        return FALSE;
    if (!read_named(self, &files, "defaults-file", error))
        return FALSE;
    if (!read_named(self, &files, "defaults-extra-file", error))
        return FALSE;
    const MhSetting *path = find_argument(self, "login-path");
    if (path != NULL)
        mh_settings_add(self->settings, path->option, path->value, path->layer, path->place);
    return mh_login_paths_read(&files, takes_standard, error);
}

MhConfig *
mh_compat_config_new(const MhCommand *command, char **words, char **environment, const char *system_directory,
                     GError **error)
{
    g_autoptr(MhConfig) config = mh_compat_config_new_empty(command, NULL);
    MhCompat *self = config->compat;
    if (!mh_compat_read_arguments(self, words, error))
        return NULL;
    gboolean only_prints = find_argument(self, "help") != NULL || find_argument(self, "version") != NULL;
    if (!mh_variables_read(&(MhOptionFiles){ .settings = self->settings, .warnings = config->warnings },
                           only_prints ? NULL : environment, error))
        return NULL;
    if (!only_prints && !read_files(config, environment, system_directory, error))
        return NULL;
    return mh_compat_translate(config, NULL, error) ? g_steal_pointer(&config) : NULL;
}

static gboolean
variable_holds(const MhServer *server, const char *name, const char *text)
{
    return mh_server_variable(server, name) != NULL && strcasestr(mh_server_variable(server, name), text) != NULL;
}

static char *
name_product(const MhServer *server)
{
    guint version = mh_server_version_number(server);
    const char *product = mh_server_is_mariadb(server)                           ? "mariadb"
                          : variable_holds(server, "version_comment", "percona") ? "percona"
                          : variable_holds(server, "version_comment", "google")  ? "google"
                          : variable_holds(server, "basedir", "/rdsdbbin")       ? "rds"
                                                                                 : "mysql";
    return g_strdup_printf("%s_%u_%u_%u", product, version / 10000, version / 100 % 100, version % 100);
}

/* With the password that was asked for, and the warnings that `before` did not have. */
static MhConfig *
refine(const MhConfig *before, const MhReplicationDirectives *directives, MhLog *log, GError **error)
{
    g_autoptr(MhConfig) config = mh_compat_config_new_empty(before->command, before->compat);
    if (!mh_compat_translate(config, directives, error))
        return NULL;
    if (config->server.password == NULL)
        config->server.password = g_strdup(before->server.password);
    config->server.password_command = before->server.password_command;
    for (guint i = 0; i < config->warnings->len; i++)
        if (!mh_strings_contain(before->warnings, config->warnings->pdata[i]))
            mh_log(log, MH_LOG_WARNING, "%s", (const char *)config->warnings->pdata[i]);
    return g_steal_pointer(&config);
}

static gboolean
load(const MhConfig *general, const MhRun *run, GError **error)
{
    g_autoptr(MhConfig) config = NULL; /* outlives the input, which borrows it */
    g_autoptr(MhInput) input = mh_input_open(general, NULL, run, error);
    if (input == NULL || general->streaming.only_unpacks)
        return input != NULL;
    g_auto(MhReplicationDirectives) directives = { 0 };
    gboolean has_directives = input->layout == MH_LAYOUT_MYDUMPER;
    if (has_directives && !mh_replication_directives_read(&directives, input->storage, error))
        return FALSE;
    if ((general->sets_gtids && directives.gtid_set == NULL) ||
        (!has_directives && general->mydumper.source_flags != 0))
        return mh_fail(error, MH_ERROR_USAGE, "--%s needs a " MH_METADATA_FILE " that has the position",
                       general->sets_gtids ? "set-gtid-purged" : "source-data");
    config = refine(general, has_directives ? &directives : NULL, run->log, error);
    if (config == NULL || !mh_load_input(config, input, run, error))
        return FALSE;
    gboolean has_gtids = config->replicates && config->replicate.by != MH_POSITIONING_FILE;
    if (!config->sets_gtids || config->dry_run || has_gtids)
        return TRUE;
    if (!mh_set_gtid_position(&config->server, directives.gtid_set, run->cancellable, error))
        return mh_fail_while(error, "the data is loaded, but --set-gtid-purged failed");
    return TRUE;
}

static gboolean
dump_or_load(gconstpointer data, const MhRun *run, GError **error)
{
    const MhConfig *config = data;
    return config->command->id == MH_COMMAND_DUMP ? mh_command_dump(config, run, error) : load(config, run, error);
}

static gboolean
run_program(const MhConfig *config, const MhRun *run, GError **error)
{
    gboolean needs_server =
        (mh_compat_depends_on_product(config->compat) || config->globals->len > 0) && !config->streaming.only_unpacks;
    /* What its sessions are to set may be for another kind of server. */
    MhServerOptions plain = config->server;
    plain.session_settings = NULL;
    g_autoptr(MhServer) server = needs_server ? mh_server_new(&plain, run->cancellable, error) : NULL;
    if (needs_server && server == NULL)
        return FALSE;
    if (server != NULL)
        config->compat->product = name_product(server);
    g_autoptr(MhConfig) refined = refine(config, NULL, run->log, error);
    if (refined == NULL)
        return FALSE;
    const MhRun own = {
        .threads = refined->threads, .log = run->log, .trace = run->trace, .cancellable = run->cancellable
    };
    if (server == NULL || config->dry_run)
        return dump_or_load(refined, &own, error);
    return mh_run_with_globals(server, refined->globals, dump_or_load, refined, &own, error);
}
