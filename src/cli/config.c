#include "config.h"

#include "arguments.h"
#include "commands.h"
#include "option_file.h"
#include "suggest.h"

#include <sched.h>

#define FEWEST_DEFAULT_THREADS 2
#define MOST_DEFAULT_THREADS 16

/* Those of the affinity mask, within a container's quota. */
static guint
count_usable_cpus(void)
{
    cpu_set_t allowed;
    guint64 cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed) : g_get_num_processors();

    g_autofree char *limit = NULL;
    if (g_file_get_contents("/sys/fs/cgroup/cpu.max", &limit, NULL, NULL)) {
        char *rest = NULL;
        guint64 quota = g_ascii_strtoull(limit, &rest, 10);
        guint64 period = g_ascii_strtoull(rest, NULL, 10);
        if (quota > 0 && period > 0)
            cpus = MIN(cpus, (quota + period - 1) / period);
    }
    return (guint)cpus;
}

static void
fail_unknown_command(const char *word, GError **error)
{
    g_autofree char *all = mh_command_names(G_MAXUINT);
    /* An option is not shown, as it may hold a password. */
    if (word == NULL || *word == '-') {
        mh_fail(error, MH_ERROR_USAGE, "a command must come first. The commands are %s. See 'myhaul --help'", all);
        return;
    }

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        g_ptr_array_add(names, (gpointer)command->name);
    const char *suggestion = g_str_equal(word, "restore") ? "load" : mh_suggest(word, names);
    mh_fail(error, MH_ERROR_USAGE, "unknown command '%s'", word);
    if (suggestion != NULL)
        mh_fail_hint(error, "Did you mean %s?", suggestion);
    else
        mh_fail_hint(error, "The commands are %s", all);
}

static gboolean
choose_command(MhConfig *self, const char *word, GError **error)
{
    self->command = word != NULL ? mh_command_find(word) : NULL;
    if (self->command == NULL)
        fail_unknown_command(word, error);
    return self->command != NULL;
}

/* What `words` ask for in place of a command. */
static MhAction
find_action(char **words)
{
    static const char *const help[] = { "help", "--help", "-?", NULL };
    static const char *const version[] = { "--version", "-V", NULL };
    if (words[0] == NULL)
        return MH_ACTION_RUN;
    if (g_strv_contains(help, words[0]) || (g_str_equal(words[0], "-h") && words[1] == NULL))
        return MH_ACTION_HELP;
    if (g_strv_contains(version, words[0]))
        return MH_ACTION_VERSION;
    return g_str_equal(words[0], "option-docs") ? MH_ACTION_OPTION_DOCS : MH_ACTION_RUN;
}

static const char *
find_variable(char **environment, const char *name)
{
    const char *value = name != NULL ? g_environ_getenv(environment, name) : NULL;
    return value != NULL && *value != '\0' ? value : NULL;
}

static void
add_defaults(GPtrArray *settings, char **environment)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        if (option->fallback != NULL)
            mh_settings_add(settings, option, option->fallback, MH_LAYER_DEFAULT, NULL);
        const char *value = find_variable(environment, option->variable);
        if (value != NULL)
            mh_settings_add(settings, option, value, MH_LAYER_ENVIRONMENT, option->variable);
    }
}

static gboolean
read_standard_file(const MhOptionFiles *files, const char *directory, const char *name, GError **error)
{
    if (directory == NULL)
        return TRUE;
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return mh_option_file_read(files, path, FALSE, error);
}

static gboolean
read_named_file(const MhOptionFiles *files, const char *path, GError **error)
{
    return path == NULL || mh_option_file_read(files, path, TRUE, error);
}

static gboolean
read_option_files(MhConfig *self, GPtrArray *settings, char **environment, const char *system_directory, GError **error)
{
    const MhOptionFiles files = { self->command, settings, self->warnings, self->details };
    if (self->no_defaults || self->defaults_file != NULL)
        return read_named_file(&files, self->defaults_file, error) &&
               read_named_file(&files, self->defaults_extra_file, error);

    const char *server_home = find_variable(environment, "MARIADB_HOME");
    if (server_home == NULL)
        server_home = find_variable(environment, "MYSQL_HOME");
    return read_standard_file(&files, system_directory, "my.cnf", error) &&
           read_standard_file(&files, system_directory, "mysql/my.cnf", error) &&
           read_standard_file(&files, server_home, "my.cnf", error) &&
           read_named_file(&files, self->defaults_extra_file, error) &&
           read_standard_file(&files, find_variable(environment, "HOME"), ".my.cnf", error);
}

static int
compare_layers(gconstpointer a, gconstpointer b)
{
    return (int)(*(const MhSetting *const *)a)->layer - (int)(*(const MhSetting *const *)b)->layer;
}

/* Sorts `settings` so that the last of each option is the one in force. */
static gboolean
store_settings(MhConfig *self, GPtrArray *settings, GError **error)
{
    g_ptr_array_sort(settings, compare_layers); /* stable */
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        const MhSetting *previous = NULL;
        for (guint i = 0; i < settings->len; i++) {
            const MhSetting *setting = settings->pdata[i];
            if (setting->option != option)
                continue;
            /* A list grows within a layer, and is replaced by the next. */
            if (previous == NULL || previous->layer != setting->layer)
                mh_option_clear_field(option, self);
            if (!mh_setting_store(setting, self, error))
                return FALSE;
            previous = setting;
        }
    }
    return TRUE;
}

/* Higher for an option that was set later, and 0 for one that was left at its default. */
static guint
rank(GPtrArray *settings, const char *name)
{
    const MhSetting *setting = mh_settings_last(settings, name);
    guint index = 0;
    return setting != NULL && setting->layer != MH_LAYER_DEFAULT && g_ptr_array_find(settings, setting, &index)
               ? index + 1
               : 0;
}

static gboolean
on_command_line(const GPtrArray *settings, const char *name)
{
    const MhSetting *setting = mh_settings_last(settings, name);
    return setting != NULL && setting->layer == MH_LAYER_COMMAND_LINE;
}

/* Folds MariaDB's spellings into the mode. Where two disagree, the later one wins. */
static void
settle_tls_mode(MhConfig *self, GPtrArray *settings)
{
    MhServerOptions *server = &self->server;
    guint mode = rank(settings, "ssl-mode");
    guint ssl = rank(settings, "ssl");
    guint verify = self->ssl_verify_server_cert ? rank(settings, "ssl-verify-server-cert") : 0;
    guint authority = 0;
    if (mode == 0 && (server->ssl_ca != NULL || server->ssl_capath != NULL)) {
        authority = MAX(rank(settings, "ssl-ca"), rank(settings, "ssl-capath"));
        server->ssl_mode = MH_TLS_VERIFY_CA;
    }
    if (verify > mode)
        server->ssl_mode = MH_TLS_VERIFY_IDENTITY;
    if (ssl > mode && self->ssl)
        server->ssl_mode = MAX(server->ssl_mode, MH_TLS_REQUIRED);
    if (ssl > mode && !self->ssl && ssl > verify && ssl > authority)
        server->ssl_mode = MH_TLS_DISABLED;
}

/* A port or a socket on the command line must not lose to another server that an option file names. */
static void
settle_protocol(MhConfig *self, const GPtrArray *settings)
{
    gboolean port = on_command_line(settings, "port");
    gboolean socket = on_command_line(settings, "socket");
    if (on_command_line(settings, "protocol") || port == socket)
        return;
    if (port) {
        self->server.protocol = MH_PROTOCOL_TCP;
    } else if (!on_command_line(settings, "host")) {
        self->server.protocol = MH_PROTOCOL_SOCKET;
        g_clear_pointer(&self->server.host, g_free);
    }
}

static gboolean
settle(MhConfig *self, GPtrArray *settings, GError **error)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (option->required && (option->commands & self->command->id) && rank(settings, option->name) == 0)
            return mh_fail(error, MH_ERROR_USAGE, "%s needs -%c %s (--%s). See 'myhaul %s --help'", self->command->name,
                           option->letter, option->placeholder, option->name, self->command->name);
    if (self->command->runs_program && self->program == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s needs a command to run: myhaul %s %s", self->command->name,
                       self->command->name, self->command->synopsis);

    if (self->drop_table && on_command_line(settings, "drop-table") && on_command_line(settings, "if-exists") &&
        self->load.existing != MH_EXISTING_DROP)
        return mh_fail(error, MH_ERROR_USAGE, "--drop-table is --if-exists drop, and contradicts --if-exists %s",
                       mh_existing_policy_names[self->load.existing]);
    if (self->drop_table && rank(settings, "drop-table") > rank(settings, "if-exists"))
        self->load.existing = MH_EXISTING_DROP;
    if (self->command->id == MH_COMMAND_CAT && !on_command_line(settings, "format"))
        self->dump.format = MH_FORMAT_SQL;

    self->dump.tries_accounts = self->command->id == MH_COMMAND_BACKUP && rank(settings, "users") == 0;

    settle_tls_mode(self, settings);
    settle_protocol(self, settings);
    const MhSetting *password = mh_settings_last(settings, "password");
    self->ask_password = password != NULL && password->value == NULL;
    if (self->quiet && self->verbose) {
        self->quiet = rank(settings, "quiet") > rank(settings, "verbose");
        self->verbose = !self->quiet;
    }
    if (self->threads == 0) {
        guint cpus = count_usable_cpus();
        self->threads = CLAMP(cpus, FEWEST_DEFAULT_THREADS, MOST_DEFAULT_THREADS);
    }
    return TRUE;
}

static gboolean
configure(MhConfig *self, char **words, char **environment, const char *system_directory, GError **error)
{
    self->action = find_action(words);
    if (self->action != MH_ACTION_RUN)
        return self->action != MH_ACTION_HELP || words[1] == NULL || choose_command(self, words[1], error);

    /* The command line is stored once alone, since it says which files to read. */
    g_autoptr(GPtrArray) settings = mh_settings_new();
    if (!choose_command(self, words[0], error) ||
        !mh_arguments_read(words, self->command, settings, &self->program, error) ||
        !store_settings(self, settings, error))
        return FALSE;
    if (self->help || self->version) {
        self->action = self->help ? MH_ACTION_HELP : MH_ACTION_VERSION;
        return TRUE;
    }

    add_defaults(settings, environment);
    return read_option_files(self, settings, environment, system_directory, error) &&
           store_settings(self, settings, error) && settle(self, settings, error);
}

MhConfig *
mh_config_new(char **argv, char **environment, const char *system_directory, GError **error)
{
    MhConfig *self = g_new0(MhConfig, 1);
    self->metrics = g_new0(MhMetrics, 1);
    self->warnings = g_ptr_array_new_with_free_func(g_free);
    self->details = g_ptr_array_new_with_free_func(g_free);
    char **words = argv[0] != NULL ? argv + 1 : argv;
    if (!configure(self, words, environment, system_directory, error))
        g_clear_pointer(&self, mh_config_free);
    return self;
}

void
mh_config_free(MhConfig *self)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        mh_option_clear_field(option, self);
    g_free(self->metrics);
    g_strfreev(self->program);
    g_ptr_array_unref(self->warnings);
    g_ptr_array_unref(self->details);
    g_free(self);
}
