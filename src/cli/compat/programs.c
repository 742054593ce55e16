/* The two programs: where their options come from, and what they do around a dump or a load. */
#include "cli/command/input.h"
#include "cli/command/location.h"
#include "cli/options/environment.h"
#include "table.h"

#include "myhaul/server/globals.h"

#define PACKAGED_FILE "mydumper.cnf"

static gboolean run_program(const MhConfig *config, const MhRun *run, GError **error);

static const MhCommand commands[] = {
    { "mydumper", MH_COMMAND_DUMP, .run = run_program, .synopsis = "[OPTION...]",
      .summary = "Dump a server in mydumper's layout, with its options and defaults" },
    { "myloader", MH_COMMAND_LOAD, .run = run_program, .synopsis = "-d DIRECTORY [OPTION...]",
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

static void
compat_clear(gpointer data)
{
    MhCompat *self = data;
    g_ptr_array_unref(self->arguments);
    g_ptr_array_unref(self->settings);
    g_ptr_array_unref(self->lines);
    g_ptr_array_unref(self->rules);
    g_ptr_array_unref(self->warnings);
    g_ptr_array_unref(self->details);
}

static void
compat_unref(MhCompat *self)
{
    g_rc_box_release_full(self, compat_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhCompat, compat_unref)

void
mh_compat_clear_config(MhConfig *config)
{
    for (const MhCompatOption *option = mh_compat_options; option->own.name != NULL; option++)
        mh_option_clear_field(&option->own, config);
    g_free(config->mydumper.field_end);
    g_free(config->mydumper.quote);
    g_free(config->mydumper.line_end);
    g_free(config->streaming.directory);
    g_clear_pointer(&config->server.session_settings, g_ptr_array_unref);
    g_ptr_array_unref(config->globals);
    compat_unref(config->compat);
}

static gboolean
stands_for(const MhUse *use, const char *native)
{
    return g_strcmp0(use->option != NULL ? use->option->native : use->native->name, native) == 0;
}

/* The last one on the command line that stands for this native option. */
static const MhUse *
find_argument(const MhCompat *self, const char *native)
{
    for (guint i = self->arguments->len; i > 0; i--) {
        const MhUse *use = self->arguments->pdata[i - 1];
        if (stands_for(use, native))
            return use;
    }
    return NULL;
}

/* Each of them, where the original takes the last: one that is passed over may have masks. */
static gboolean
read_named(const MhCompat *self, MhOptionFiles *files, const char *native, GError **error)
{
    for (guint i = 0; i < self->arguments->len; i++) {
        const MhUse *use = self->arguments->pdata[i];
        if (stands_for(use, native) && !mh_option_file_read(files, use->value, TRUE, error))
            return FALSE;
    }
    return TRUE;
}

/* The stock client's files count only for the connection. */
static gboolean
read_files(MhCompat *self, char **environment, const char *system_directory, GError **error)
{
    const MhUse *given = find_argument(self, "defaults-group-suffix");
    g_autofree char *suffix = mh_group_suffix(given != NULL ? given->value : NULL, environment);
    MhOptionFiles files = { self->command,        self->settings,    self->warnings,        self->details,
                            .rules = self->rules, .is_theirs = TRUE, .group_suffix = suffix };
    g_autofree char *packaged = g_build_filename(system_directory, PACKAGED_FILE, NULL);
    gboolean takes_standard =
        find_argument(self, "defaults-file") == NULL && find_argument(self, "no-defaults") == NULL;
    if (takes_standard && !mh_option_files_read_standard(&files, NULL, environment, system_directory, error))
        return FALSE;
    files.lines = self->lines;
    return (!takes_standard || mh_option_file_read(&files, packaged, FALSE, error)) &&
           read_named(self, &files, "defaults-file", error) && read_named(self, &files, "defaults-extra-file", error);
}

MhConfig *
mh_compat_config_new(const MhCommand *command, char **words, char **environment, const char *system_directory,
                     GError **error)
{
    g_autoptr(MhCompat) self = g_rc_box_new(MhCompat);
    *self = (MhCompat){ command,
                        mh_uses_new(),
                        mh_settings_new(),
                        g_ptr_array_new_with_free_func((GDestroyNotify)mh_option_line_free),
                        mh_rules_new(),
                        g_ptr_array_new_with_free_func(g_free),
                        g_ptr_array_new_with_free_func(g_free) };
    if (!mh_compat_read_arguments(self, words, error))
        return NULL;
    gboolean only_prints = find_argument(self, "help") != NULL || find_argument(self, "version") != NULL;
    if (!mh_variables_read(self->settings, only_prints ? NULL : environment, self->warnings, error))
        return NULL;
    return only_prints || read_files(self, environment, system_directory, error)
               ? mh_compat_translate(self, (MhCircumstances){ NULL, NULL }, error)
               : NULL;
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
refine(const MhConfig *before, MhCircumstances circumstances, MhLog *log, GError **error)
{
    MhConfig *config = mh_compat_translate(before->compat, circumstances, error);
    if (config != NULL && config->server.password == NULL)
        config->server.password = g_strdup(before->server.password);
    for (guint i = 0; config != NULL && i < config->warnings->len; i++)
        if (!g_ptr_array_find_with_equal_func(before->warnings, config->warnings->pdata[i], g_str_equal, NULL))
            mh_log(log, MH_LOG_WARNING, "%s", (const char *)config->warnings->pdata[i]);
    return config;
}

static gboolean
set_gtids(const MhConfig *config, const char *gtid_set, const MhRun *run, GError **error)
{
    g_autoptr(MhServer) server = mh_server_new(&config->server, run->cancellable, error);
    g_autoptr(MhConn) conn = server != NULL ? mh_conn_open(server, MH_SESSION_WRITE, error) : NULL;
    return (conn != NULL && mh_conn_run(conn, error, "SET GLOBAL %s = %S",
                                        mh_server_is_mariadb(server) ? "gtid_slave_pos" : "gtid_purged", gtid_set)) ||
           mh_fail_while(error, "the data is loaded, but --set-gtid-purged failed");
}

static gboolean
load(const MhConfig *general, const char *product, const MhRun *run, GError **error)
{
    g_autoptr(MhScope) scope = mh_scope_new(run->cancellable);
    const MhRun reading = { run->threads, run->log, NULL, scope->cancellable };
    g_autoptr(MhInput) input = mh_input_open(general, NULL, &reading, error);
    if (input == NULL || general->streaming.only_unpacks)
        return input != NULL;
    g_auto(MhReplicationDirectives) orders = { 0 };
    gboolean has_orders = input->layout == MH_LAYOUT_MYDUMPER;
    if (has_orders && !mh_replication_directives_read(&orders, input->storage, error))
        return FALSE;
    if ((general->sets_gtids && orders.gtid_set == NULL) || (!has_orders && general->mydumper.source_flags != 0))
        return mh_fail(error, MH_ERROR_USAGE, "--%s needs a " MH_METADATA_FILE " that has the position",
                       general->sets_gtids ? "set-gtid-purged" : "source-data");
    g_autoptr(MhConfig) config =
        refine(general, (MhCircumstances){ product, has_orders ? &orders : NULL }, run->log, error);
    return config != NULL && mh_load_input(config, input, run, error) &&
           (!config->sets_gtids || config->dry_run ||
            (config->replicates && config->replicate.by != MH_POSITIONING_FILE) ||
            set_gtids(config, orders.gtid_set, run, error));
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
    g_autofree char *product = server != NULL ? name_product(server) : NULL;
    g_autoptr(MhConfig) refined =
        server != NULL || !needs_server ? refine(config, (MhCircumstances){ product, NULL }, run->log, error) : NULL;
    if (refined == NULL)
        return FALSE;
    const MhRun own = { refined->threads, run->log, NULL, run->cancellable };
    g_autoptr(MhGlobals) globals = mh_globals_new(server);
    gboolean is_done = TRUE;
    for (guint i = 0; is_done && server != NULL && !config->dry_run && i < refined->globals->len; i += 2)
        is_done = mh_globals_change(globals, refined->globals->pdata[i], refined->globals->pdata[i + 1], error);
    is_done = is_done && (config->command->id == MH_COMMAND_DUMP ? mh_command_dump(refined, &own, error)
                                                                 : load(refined, product, &own, error));
    g_autoptr(GError) failure = NULL;
    if (mh_globals_restore(globals, &failure) || is_done)
        return is_done && mh_propagate(&failure, error);
    mh_log(run->log, MH_LOG_ERROR, "%s", failure->message);
    return FALSE;
}
