#include "validate.h"

#include "cli/command/commands.h"
#include "endpoints.h"
#include "mysql_client_keys.h"

#include "myhaul/base/resources.h"

#define FEWEST_DEFAULT_THREADS 2
#define MOST_DEFAULT_THREADS 16
#define APPLYING_RULES (MH_COMMAND_DUMP | MH_COMMAND_BACKUP | MH_COMMAND_COPY)
/* The chunks of a copy are held in memory, uncompressed. */
#define COPY_CHUNK_SIZE ((guint64)4 * 1024 * 1024)
#define SMALL_TABLE ((guint64)1024 * 1024)

/* The defaults that depend on the command, and the fields that follow from other options. */
static void
derive(MhConfig *self, GPtrArray *settings)
{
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
    if (self->filter_command != NULL)
        g_shell_parse_argv(self->filter_command, NULL, &self->filter_words, NULL);

    gboolean is_copy = self->command->id == MH_COMMAND_COPY;
    if (is_copy && mh_settings_rank(settings, "chunk-size") == 0)
        self->dump.chunk_size = COPY_CHUNK_SIZE;
    self->load.weighs_indexes = mh_settings_rank(settings, "defer-indexes-above") == 0;
    if (self->load.weighs_indexes)
        self->load.defer_indexes_above = SMALL_TABLE;
    /* In the group that all commands read, a condition is there for the dumps. */
    const MhSetting *where = mh_settings_last(settings, "where");
    if (self->command->id == MH_COMMAND_LOAD && where != NULL && where->layer != MH_LAYER_PROGRAM_GROUP)
        self->load.where = self->dump.where;
    self->load.lock_timeout = self->dump.lock.timeout;
    self->load.kill_long_queries = self->dump.lock.kill_long_queries;
    /* A copy loads no faster than it dumps, so its rate is limited once, at the source. A merge writes only
     * when all is dumped. */
    self->target_limits.max_rate = is_copy && self->load.existing != MH_EXISTING_MERGE ? 0 : self->dump.limits.max_rate;
    self->target_limits.max_load = self->dump.limits.max_load;
    self->load.translates = self->load.approximates = self->adapt.translate;
    self->load.checks_imports = self->verify_after_load;
    self->load.replaces_events = self->replicates;
    self->adapt.events = self->replicates ? MH_EVENTS_OF_REPLICA : is_copy ? MH_EVENTS_DISABLED : MH_EVENTS_AS_DUMPED;
}

static gboolean
check_load_options(const MhConfig *self, const GPtrArray *settings, GError **error)
{
    if (mh_settings_on_command_line(settings, "watch-replica") && self->target_limits.max_lag == 0)
        return mh_fail(error, MH_ERROR_USAGE, "--watch-replica needs --max-lag");
    const char *of_until = self->skipped_transactions != NULL                ? "skip-transaction"
                           : mh_settings_on_command_line(settings, "replay") ? "replay"
                                                                             : NULL;
    if (of_until != NULL && self->until == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "--%s needs --until, such as --until latest", of_until);
    if (self->load.where != NULL && self->load.existing != MH_EXISTING_MERGE)
        return mh_fail(error, MH_ERROR_USAGE,
                       "for load, --where needs --if-exists merge, which puts back the matching rows and keeps all "
                       "others");
    return TRUE;
}

/* An option file may serve several jobs, so its S3 options are refused only where files would be written without what
 * they ask for. */
static gboolean
check_s3_options(const MhConfig *self, const GPtrArray *settings, GError **error)
{
    if (self->location == NULL || g_str_has_prefix(self->location, MH_S3_SCHEME))
        return TRUE;
    const char *refused = NULL;
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (g_str_has_prefix(option->name, "s3-") && mh_settings_on_command_line(settings, option->name))
            refused = option->name;
    if (self->command->id & (MH_COMMAND_DUMP | MH_COMMAND_BACKUP | MH_COMMAND_ARCHIVE))
        refused = self->s3.encryption != MH_SSE_DEFAULT ? "s3-sse"
                  : self->s3.kms_key != NULL            ? "s3-sse-kms-key-id"
                  : self->s3.storage_class != NULL      ? "s3-storage-class"
                                                        : refused;
    return refused == NULL ||
           mh_fail(error, MH_ERROR_USAGE, "--%s is for " MH_S3_SCHEME "BUCKET/PREFIX, and not for %s", refused,
                   self->location);
}

static gboolean
assign_rules(MhConfig *self, GPtrArray *rules, GError **error)
{
    MhCommandId id = self->command->id;
    if (rules == NULL || rules->len == 0)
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
    if (self->command->takes_ids && self->ids[0] == NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s needs the id of a transaction, as 'myhaul history' lists them: myhaul %s %s",
                       self->command->name, self->command->name, self->command->synopsis);
    if (self->command->runs_program && self->program == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "%s needs a command to run: myhaul %s %s", self->command->name,
                       self->command->name, self->command->synopsis);

    if (mh_settings_on_command_line(settings, "flush-interval") && !self->continuous)
        return mh_fail(error, MH_ERROR_USAGE, "--flush-interval needs --continuous");
    if (self->drop_table && mh_settings_on_command_line(settings, "drop-table") &&
        mh_settings_on_command_line(settings, "if-exists") && self->load.existing != MH_EXISTING_DROP)
        return mh_fail(error, MH_ERROR_USAGE, "--drop-table is --if-exists drop, and contradicts --if-exists %s",
                       mh_existing_policy_names[self->load.existing]);
    derive(self, settings);
    if (self->dump.layout == MH_LAYOUT_MYDUMPER && self->dump.format == MH_FORMAT_PARQUET)
        return mh_fail(
            error, MH_ERROR_USAGE,
            "myloader cannot read Parquet, so --layout mydumper takes --format sql, tsv or csv. For Parquet, "
            "leave out --layout");
    self->insists_on_in_place = self->load.in_place && mh_settings_on_command_line(settings, "in-place");
    if (!check_load_options(self, settings, error))
        return FALSE;
    if (!check_s3_options(self, settings, error))
        return FALSE;
    if (!assign_rules(self, files->rules, error))
        return FALSE;
    if (!mh_stock_options_check(self, settings, error))
        return FALSE;

    if (!mh_connection_reconcile(self, settings, error))
        return FALSE;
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
