#include "config.h"

#include "arguments.h"
#include "cli/command/commands.h"
#include "cli/compat/compat.h"
#include "cli/manual/manual.h"
#include "endpoints.h"
#include "environment.h"
#include "stock_options.h"
#include "suggest.h"

#include "myhaul/base/environment.h"
#include "myhaul/base/resources.h"

#define FEWEST_DEFAULT_THREADS 2
#define MOST_DEFAULT_THREADS 16
#define APPLYING_RULES (MH_COMMAND_DUMP | MH_COMMAND_BACKUP | MH_COMMAND_COPY)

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

/* The build and the docs take these from the program. */
static MhComposeFunc
find_document(const char *name)
{
    static const struct {
        const char *name;
        MhComposeFunc compose;
    } documents[] = {
        { "option-docs", mh_manual_markdown },   { "mydumper-docs", mh_compat_markdown },
        { "man-page", mh_manual_roff },          { "mydumper-man-page", mh_compat_roff },
        { "bash-completion", mh_complete_bash }, { "zsh-completion", mh_complete_zsh },
        { "fish-completion", mh_complete_fish },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(documents); i++)
        if (g_strcmp0(name, documents[i].name) == 0)
            return documents[i].compose;
    return NULL;
}

/* What `words` ask for in place of a command. */
static MhAction
find_action(char **words)
{
    static const char *const help[] = { "help", "--help", "-?", NULL };
    static const char *const version[] = { "version", "--version", "-V", NULL };
    if (words[0] == NULL)
        return MH_ACTION_RUN;
    if (g_strv_contains(help, words[0]) || (g_str_equal(words[0], "-h") && words[1] == NULL))
        return MH_ACTION_HELP;
    if (g_strv_contains(version, words[0]))
        return MH_ACTION_VERSION;
    return find_document(words[0]) != NULL ? MH_ACTION_DOCUMENT : MH_ACTION_RUN;
}

static gboolean
read_option_files(const MhConfig *self, const MhOptionFiles *files, char **environment, const char *system_directory,
                  GError **error)
{
    if (!self->no_defaults && self->defaults_file == NULL)
        return mh_option_files_read_standard(files, self->defaults_extra_file, environment, system_directory, error);
    return (self->defaults_file == NULL || mh_option_file_read(files, self->defaults_file, TRUE, error)) &&
           (self->defaults_extra_file == NULL || mh_option_file_read(files, self->defaults_extra_file, TRUE, error));
}

/* MySQL's client obeys that file last, and it may name another server than the other files do. */
static void
mention_login_file(MhConfig *self, const GPtrArray *settings, char **environment)
{
    const char *home = mh_environment_find(environment, "HOME");
    gboolean names_server =
        mh_settings_on_command_line(settings, "host") || mh_settings_on_command_line(settings, "socket");
    if (home == NULL || names_server || self->no_defaults || self->defaults_file != NULL ||
        !mh_command_needs_server(self))
        return;
    g_autofree char *path = g_build_filename(home, ".mylogin.cnf", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        g_ptr_array_add(
            self->warnings,
            g_strdup_printf("%s is not read, so this may be another server than mysql reaches. Name it with "
                            "--host, --socket or --defaults-file",
                            path));
}

MhConfig *
mh_config_new_empty(void)
{
    MhConfig *self = g_new0(MhConfig, 1);
    self->metrics = g_new0(MhMetrics, 1);
    self->warnings = g_ptr_array_new_with_free_func(g_free);
    self->notes = g_ptr_array_new_with_free_func(g_free);
    self->details = g_ptr_array_new_with_free_func(g_free);
    return self;
}

static gboolean
settle_rules(MhConfig *self, const MhOptionFiles *files, GError **error)
{
    GPtrArray *rules = files->rules != NULL && files->rules->len > 0 ? files->rules : NULL;
    MhCommandId id = self->command->id;
    if (rules == NULL)
        return TRUE;
    if (id & APPLYING_RULES)
        self->dump.rules = self->selection.rules = g_ptr_array_ref(rules);
    else if (id != MH_COMMAND_VERIFY || self->compare_server)
        self->dump_rules = g_ptr_array_ref(rules);
    for (guint i = 0; id == MH_COMMAND_LOCK && i < rules->len; i++) {
        const MhRule *rule = rules->pdata[i];
        if (rule->is_named)
            return mh_fail(error, MH_ERROR_USAGE,
                           "%s: lock cannot apply per-table rules to what its command copies. Name a file without them",
                           rule->place);
    }
    return TRUE;
}

gboolean
mh_config_validate(MhConfig *self, const MhOptionFiles *files, GError **error)
{
    GPtrArray *settings = files->settings;
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (option->required && (option->commands & self->command->id) && mh_settings_rank(settings, option->name) == 0)
            return mh_fail(error, MH_ERROR_USAGE, "%s needs -%c %s (--%s). See 'myhaul %s --help'", self->command->name,
                           option->letter, option->placeholder, option->name, self->command->name);
    if (self->command->runs_program && self->program == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s needs a command to run: myhaul %s %s", self->command->name,
                       self->command->name, self->command->synopsis);

    if (self->drop_table && mh_settings_on_command_line(settings, "drop-table") &&
        mh_settings_on_command_line(settings, "if-exists") && self->load.existing != MH_EXISTING_DROP)
        return mh_fail(error, MH_ERROR_USAGE, "--drop-table is --if-exists drop, and contradicts --if-exists %s",
                       mh_existing_policy_names[self->load.existing]);
    if (self->drop_table && mh_settings_rank(settings, "drop-table") > mh_settings_rank(settings, "if-exists"))
        self->load.existing = MH_EXISTING_DROP;
    if (self->command->id == MH_COMMAND_CAT && !mh_settings_on_command_line(settings, "format"))
        self->dump.format = MH_FORMAT_SQL;

    if (self->dump.layout == MH_LAYOUT_MYDUMPER && mh_settings_rank(settings, "format") == 0)
        self->dump.format = MH_FORMAT_SQL;
    if (self->command->id == MH_COMMAND_LOAD) {
        self->selection.is_for_load = TRUE;
        self->selection.takes_mysql = self->load.existing == MH_EXISTING_DROP && self->adapt.into == NULL;
    }
    self->selection.is_for_load |= self->compare_server;

    self->dump.tries_accounts = self->command->id == MH_COMMAND_BACKUP && mh_settings_rank(settings, "users") == 0;

    self->insists_on_charset = mh_settings_on_command_line(settings, "default-character-set");
    if (!settle_rules(self, files, error) || !mh_stock_options_check(self, settings, error))
        return FALSE;

    mh_connection_reconcile(self, settings);
    const MhSetting *password = mh_settings_last(settings, "password");
    self->ask_password = password != NULL && password->value == NULL;
    if (self->quiet && self->verbose) {
        self->quiet = mh_settings_rank(settings, "quiet") > mh_settings_rank(settings, "verbose");
        self->verbose = !self->quiet;
    }
    if (self->threads == 0) {
        guint cpus = mh_count_usable_cpus();
        self->threads = CLAMP(cpus, FEWEST_DEFAULT_THREADS, MOST_DEFAULT_THREADS);
        g_ptr_array_add(self->details, g_strdup_printf("usable CPUs: %u, so threads: %u", cpus, self->threads));
    }
    return mh_endpoints_validate(self, files, error);
}

static gboolean
configure(MhConfig *self, char **words, char **environment, const char *system_directory, GError **error)
{
    self->action = find_action(words);
    self->document = find_document(words[0]);
    if (self->action != MH_ACTION_RUN)
        return self->action != MH_ACTION_HELP || words[1] == NULL || choose_command(self, words[1], error);

    /* The command line is stored once alone, since it says which files to read. */
    g_autoptr(GPtrArray) settings = mh_settings_new();
    if (!choose_command(self, words[0], error) ||
        !mh_arguments_read(words, self->command, settings, &self->program, error) ||
        !mh_settings_store(self, settings, error))
        return FALSE;
    if (self->help || self->version) {
        self->action = self->help ? MH_ACTION_HELP : MH_ACTION_VERSION;
        return TRUE;
    }

    g_autoptr(GPtrArray) source = mh_settings_new();
    g_autoptr(GPtrArray) target = mh_settings_new();
    g_autoptr(GPtrArray) replication = mh_settings_new();
    MhCommandId id = self->command->id;
    gboolean may_replicate = (id & (MH_COMMAND_COPY | MH_COMMAND_LOAD | MH_COMMAND_INFO)) != 0;
    /* These two neither read nor hand on any row. */
    g_autoptr(GPtrArray) rules = (id & (MH_COMMAND_INFO | MH_COMMAND_PRUNE)) == 0 ? mh_rules_new() : NULL;
    g_autofree char *suffix = mh_group_suffix(self->group_suffix, environment);
    const MhOptionFiles files = { self->command,
                                  settings,
                                  self->warnings,
                                  self->details,
                                  { [MH_SIDE_SOURCE] = id == MH_COMMAND_COPY ? settings
                                                       : may_replicate       ? source
                                                                             : NULL,
                                    [MH_SIDE_TARGET] = id == MH_COMMAND_COPY ? target : NULL,
                                    [MH_SIDE_REPLICATION] = may_replicate ? replication : NULL },
                                  .rules = rules,
                                  .group_suffix = suffix };
    if (!mh_variables_read(settings, environment, self->warnings, error) ||
        !mh_variables_read_endpoints(files.sides, environment, error) ||
        !read_option_files(self, &files, environment, system_directory, error))
        return FALSE;
    if (!mh_settings_store(self, settings, error))
        return FALSE;
    mention_login_file(self, settings, environment);
    return mh_variables_check_ignored(settings, self->command, environment, error) &&
           mh_config_validate(self, &files, error);
}

MhConfig *
mh_config_new(char **argv, char **environment, const char *system_directory, GError **error)
{
    char **words = argv[0] != NULL ? argv + 1 : argv;
    g_autofree char *program = g_path_get_basename(argv[0] != NULL ? argv[0] : "");
    if (mh_compat_command(program) != NULL)
        return mh_compat_config_new(mh_compat_command(program), words, environment, system_directory, error);
    if (mh_compat_command(words[0]) != NULL)
        return mh_compat_config_new(mh_compat_command(words[0]), words + 1, environment, system_directory, error);
    MhConfig *self = mh_config_new_empty();
    if (!configure(self, words, environment, system_directory, error))
        g_clear_pointer(&self, mh_config_free);
    return self;
}

static void
config_free(MhConfig *self)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        mh_option_clear_field(option, self);
    g_clear_pointer(&self->selection.rules, g_ptr_array_unref);
    g_clear_pointer(&self->dump_rules, g_ptr_array_unref);
    g_free(self->script_refusal);
    if (self->compat != NULL)
        mh_compat_clear_config(self);
    g_free(self->metrics);
    g_strfreev(self->program);
    g_ptr_array_unref(self->warnings);
    g_ptr_array_unref(self->notes);
    g_ptr_array_unref(self->details);
    g_free(self);
}

void
mh_config_free(MhConfig *self)
{
    g_clear_pointer(&self->target, config_free);
    g_clear_pointer(&self->replication, config_free);
    config_free(self);
}
