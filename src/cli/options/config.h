/* Everything that the user has chosen, from the defaults, the environment, option files and the command line. */
#pragma once

#include "cli/report/metrics.h"
#include "myhaul/base/process_state.h"

#include "myhaul/adapt/adapter.h"
#include "myhaul/dump/dump.h"
#include "myhaul/layout/mydumper.h"
#include "myhaul/load/load.h"
#include "myhaul/replay/plan/plan.h"
#include "myhaul/replica/replicator.h"
#include "myhaul/restore/input.h"
#include "myhaul/tune/tuning.h"

typedef struct MhCommand MhCommand;
typedef struct MhCompat MhCompat;

typedef enum {
    MH_ACTION_RUN,
    MH_ACTION_HELP,
    MH_ACTION_VERSION,
    MH_ACTION_DOCUMENT,
} MhAction;

typedef char *(*MhComposeFunc)(void);

typedef struct MhConfig MhConfig;
struct MhConfig {
    MhAction action;
    const MhCommand *command; /* may be NULL unless the action is to run it */
    MhComposeFunc document;   /* for that action */

    MhServerOptions server;
    MhSelectionOptions selection;
    MhDumpOptions dump;
    MhMydumperOptions mydumper;
    MhLoadOptions load;
    MhThrottleLimits target_limits;
    MhAdaptOptions adapt;
    MhConfig *target;      /* of a copy: only its `server` counts */
    MhConfig *replication; /* likewise, and `replicate.source` borrows from it */
    MhReplicateOptions replicate;
    gboolean replicates;
    gboolean replication_sql;
    gboolean drop_table;
    char *location; /* of the dump, or the repository */
    GPtrArray *recipients;
    GPtrArray *identities;
    MhTuningOptions tuning;
    char *script_charset;
    gboolean insists_on_charset;  /* it was given on the command line, so the input has to be a script */
    gboolean insists_on_in_place; /* it was given on the command line, so the load has to be one that replaces */
    char *script_refusal;         /* why no script can be run under the mysql client's settings, or NULL */
    GPtrArray *dump_rules;        /* MhRule, for a command that reads a dump and cannot apply them; or NULL */
    char *filter_command;
    GStrv filter_words; /* of that command, unless it cannot be split */
    char *filter_suffix;
    char *before;
    char *since;
    char *until;
    guint min_rows;
    GPtrArray *skipped_transactions;
    MhReplayMethod replay_method;
    gboolean continuous;
    guint flush_interval;
    guint max_age;
    guint max_archive_lag;
    MhRetention retention;
    guint lease;
    MhS3Options s3;
    gboolean accept_change;
    gboolean no_share;
    char *trace_file;
    char *metrics_file;
    MhMetrics *metrics; /* which the command fills in, and main() writes */
    guint threads;
    gboolean dry_run;
    gboolean verify_after_load;
    gboolean compare_server;
    gboolean json;
    gboolean verbose;
    gboolean quiet;
    char *logfile;
    MhLogFormat log_format;
    char *password_command;
    MhPasswordCommand *own_password_command; /* made of that; `server` borrows it */
    gboolean ask_password;
    gboolean lends_password;      /* to the replica, once it has been asked for */
    GStrv ids;                    /* of the transactions to undo */
    char *load_command;           /* for undo to suggest: a load with the same repository and login */
    GStrv program;                /* the words after "--" */
    MhProcessState process_state; /* for that program; main() fills it in */

    /* Only when run as mydumper or myloader. */
    MhCompat *compat;
    void (*clear_compat)(MhConfig *self); /* frees what only those programs set */
    MhLogLevel log_level;
    MhLeftovers leftovers;
    MhStreaming streaming;
    GPtrArray *globals; /* by turns, the name of a variable and the statement that sets it */
    gboolean sets_gtids;

    /* Already reflected in the fields above. */
    char *target_url;
    char *replication_url;
    gboolean ssl;
    gboolean ssl_verify_server_cert;
    gboolean no_defaults;
    gboolean no_login_paths;
    char *login_path;
    char *defaults_file;
    char *defaults_extra_file;
    char *group_suffix;
    gboolean help;
    gboolean version;

    /* Lines for the log, which cannot be opened before the options are known. */
    GPtrArray *warnings;
    GPtrArray *notes;
    GPtrArray *details;
};

/* With no option set, not even to its default. */
MhConfig *mh_config_new_empty(void);
void mh_config_free(MhConfig *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhConfig, mh_config_free)
