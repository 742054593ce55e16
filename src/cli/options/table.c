#include "table.h"

#include "cli/command/commands.h"
#include "suggest.h"

#define KIB G_GUINT64_CONSTANT(1024)
#define MOST_KEPT 1000000
#define DAY (24 * 60 * 60)
#define READING (MH_COMMAND_LOAD | MH_COMMAND_VERIFY | MH_COMMAND_INFO | MH_COMMAND_CAT)
#define ADAPTING (LOADING | MH_COMMAND_VERIFY | MH_COMMAND_CAT)
#define WRITING (MH_COMMAND_DUMP | MH_COMMAND_BACKUP)
#define DUMPING (WRITING | MH_COMMAND_COPY)
#define LOADING (MH_COMMAND_LOAD | MH_COMMAND_COPY)
#define REPLICATING (LOADING | MH_COMMAND_INFO)
#define PRUNING (MH_COMMAND_BACKUP | MH_COMMAND_PRUNE)
#define READING_BINLOGS (MH_COMMAND_HISTORY | MH_COMMAND_UNDO)
#define STORING (WRITING | MH_COMMAND_ARCHIVE)
#define USING_PINS (PRUNING | READING_BINLOGS | MH_COMMAND_LOAD | MH_COMMAND_VERIFY | MH_COMMAND_CAT)
#define LOCKING (DUMPING | MH_COMMAND_LOCK)
#define ALL (READING | LOCKING | PRUNING | READING_BINLOGS | MH_COMMAND_ARCHIVE)

#define OF(which) .section = MH_SECTION_COMMAND, .commands = (which)
#define SELECTION .section = MH_SECTION_SELECTION, .commands = (DUMPING | ADAPTING)
#define NAMES .section = MH_SECTION_SELECTION, .commands = (DUMPING | ADAPTING | READING_BINLOGS)
#define CONNECTION .section = MH_SECTION_CONNECTION, .commands = ALL
#define GENERAL .section = MH_SECTION_GENERAL, .commands = ALL

#define FIELD(kind, field) .type = (kind), .offset = offsetof(MhConfig, field)
#define FLAG(field) FIELD(MH_OPTION_FLAG, field)
#define TEXT(field, word) FIELD(MH_OPTION_TEXT, field), .placeholder = (word)
#define URL(field) TEXT(field, "URL"), .is_url = TRUE
#define LIST(field) FIELD(MH_OPTION_LIST, field), .placeholder = "LIST"
#define COUNT(field, word, low, high) FIELD(MH_OPTION_COUNT, field), .placeholder = (word), .min = (low), .max = (high)
#define SIZE(field, low, high) FIELD(MH_OPTION_SIZE, field), .placeholder = "SIZE", .min = (low), .max = (high)
#define DURATION(field, low, high) FIELD(MH_OPTION_DURATION, field), .placeholder = "TIME", .min = (low), .max = (high)
#define CHOICE(field, word, names) FIELD(MH_OPTION_CHOICE, field), .placeholder = (word), .choices = (names)

static const char *const protocol_names[] = { "auto", "tcp", "socket", NULL };
static const char *const log_format_names[] = { "text", "json", NULL };
static const char *const tls_mode_names[] = {
    "DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY", NULL
};

/* clang-format off */
const MhOption mh_options[] = {
    { .name = "outputdir", .letter = 'o', OF(STORING), TEXT(location, "DEST"), .required = TRUE,
      .summary = "Where to write: a directory or s3://BUCKET/PREFIX. For dump, it must be new or empty, and - "
                 "writes a tar stream to standard output. For backup and archive, it is the repository" },
    { .name = "to", OF(MH_COMMAND_COPY), URL(target_url), .once = TRUE,
      .summary = "The target server. Write mysql://USER@HOST:PORT or mysql://USER@/?socket=PATH. Any other "
                 "connection option can follow the ?. Put the password in the option group [myhaul-target]" },
    { .name = "directory", .letter = 'd', OF(READING | READING_BINLOGS | MH_COMMAND_PRUNE), TEXT(location, "DUMP"), .required = TRUE,
      .summary = "The dump, or a repository of backups. It can be a directory, s3://BUCKET/PREFIX, a tar file, or - "
                 "for standard input. mydumper dumps work too, and load and verify also accept an SQL script" },
    { .name = "keep-last", OF(PRUNING), COUNT(retention.last, "N", 0, MOST_KEPT),
      .summary = "Keep the newest N backups. A backup is kept if any --keep option keeps it. With no --keep option, "
                 "all are kept" },
    { .name = "keep-daily", OF(PRUNING), COUNT(retention.daily, "N", 0, MOST_KEPT),
      .summary = "Keep the newest backup of each day, for N days. Days are in local time, and only those with a "
                 "backup count" },
    { .name = "keep-weekly", OF(PRUNING), COUNT(retention.weekly, "N", 0, MOST_KEPT),
      .summary = "Keep the newest backup of each week, for N weeks. Weeks start on Monday" },
    { .name = "keep-monthly", OF(PRUNING), COUNT(retention.monthly, "N", 0, MOST_KEPT),
      .summary = "Keep the newest backup of each month, for N months" },
    { .name = "keep-within", OF(PRUNING), DURATION(retention.within, 0, 3650 * DAY),
      .summary = "Keep every backup that is younger than this, as in 48h or 7d" },
    /* In an option file, it would switch the guards off for good. */
    { .name = "accept-change", OF(PRUNING | MH_COMMAND_ARCHIVE), FLAG(accept_change), .command_line_only = TRUE,
      .summary = "Accept a backup that differs from the earlier ones, and let it replace them. Use this once if the "
                 "filters changed, encryption was turned off, the backup shrank by half, or it lost its accounts. "
                 "For archive: accept a server that has nothing to do with the repository, or no encryption" },
    { .name = "no-share", OF(MH_COMMAND_BACKUP), FLAG(no_share),
      .summary = "Write every file again. By default, files that have not changed since the previous backup are "
                 "hard-linked, or copied within S3" },
    { .name = "repository-lease", OF(STORING | USING_PINS), DURATION(lease, 0, DAY), .fallback = "2m",
      .summary = "On S3, how long a repository or the prefix of a dump stays locked, or a backup that was being read "
                 "stays safe from pruning, after a run has died" },
    { .name = "s3-sse", OF(STORING | USING_PINS), CHOICE(s3.encryption, "METHOD", mh_server_encryption_names),
      .summary = "Ask S3 to encrypt each object that is written, locks and pins included. Without it, the bucket's "
                 "default applies" },
    { .name = "s3-sse-kms-key-id", OF(STORING | USING_PINS), TEXT(s3.kms_key, "KEY"),
      .summary = "The KMS key for --s3-sse, which is then aws:kms by default" },
    { .name = "s3-storage-class", OF(STORING), TEXT(s3.storage_class, "CLASS"),
      .summary = "The storage class for files of 128 KB or more, such as STANDARD_IA or GLACIER_IR" },
    { .name = "s3-retry-timeout", OF(STORING | READING | READING_BINLOGS | PRUNING), DURATION(s3.retry_timeout, 0, DAY), .fallback = "15m",
      .summary = "How long to keep trying when S3 stops answering in the middle of a run. 0 means do not retry" },
    { .name = "s3-as-of", OF(READING | READING_BINLOGS), TEXT(s3.as_of, "TIME"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Read a versioned bucket as it was at this time, whatever has been deleted or overwritten since. "
                 "Write the time as for --before" },
    { .name = "metrics-file", OF(MH_COMMAND_BACKUP | MH_COMMAND_ARCHIVE), TEXT(metrics_file, "FILE"),
      .summary = "Write Prometheus metrics to this file when the run ends, even if it fails. With --continuous, "
                 "also every few seconds" },
    { .name = "encrypt-to", OF(STORING), FIELD(MH_OPTION_LIST, recipients), .placeholder = "RECIPIENT",
      .summary = "Encrypt to this age public key (age1...). If you give several, any one of their secret keys can "
                 "decrypt" },
    { .name = "identity", OF(READING | READING_BINLOGS), FIELD(MH_OPTION_LIST, identities), .placeholder = "FILE",
      .summary = "Decrypt with the secret keys in this file, as written by age-keygen" },
    { .name = "before", OF(READING), TEXT(before, "TIME"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Use the newest backup in the repository whose snapshot is older than this time. Write 2026-01-31, "
                 "'2026-01-31 14:30' or 2026-01-31T14:30:00Z. Without a zone, the time is local" },
    { .name = "since", OF(MH_COMMAND_HISTORY), TEXT(since, "POINT"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Begin at this time, or with the transaction that has this id" },
    { .name = "until", OF(MH_COMMAND_LOAD | MH_COMMAND_HISTORY), TEXT(until, "POINT"), .command_line_only = TRUE,
      .once = TRUE,
      .summary = "Go through the archived binlog up to this point: latest, the end of the second that a time names, "
                 "or just before the transaction that has this id. load chooses the backup to start from" },
    { .name = "min-rows", OF(MH_COMMAND_HISTORY), COUNT(min_rows, "N", 0, G_MAXUINT),
      .summary = "List only transactions that changed at least this many rows. DROP, TRUNCATE, ALTER and RENAME always "
                 "count, and so does an UPDATE or DELETE without a WHERE whose rows were not logged" },
    { .name = "skip-transaction", OF(MH_COMMAND_LOAD), FIELD(MH_OPTION_LIST, skipped_transactions),
      .placeholder = "ID", .command_line_only = TRUE,
      .summary = "With --until, leave out the transaction that has this id, and keep those after it" },
    { .name = "replay", OF(MH_COMMAND_LOAD), CHOICE(replay_method, "METHOD", mh_replay_method_names),
      .fallback = "auto",
      .summary = "How --until applies changed rows. auto merges them into the backup's rows wherever it can. batches: "
                 "the server replays them all, by BINLOG statements if the account may run those. sql: as plain SQL" },
    { .name = "continuous", OF(MH_COMMAND_ARCHIVE), FLAG(continuous),
      .summary = "Stay connected and keep archiving, instead of stopping at the end of the binlog" },
    { .name = "flush-interval", OF(MH_COMMAND_ARCHIVE), DURATION(flush_interval, 1, DAY), .fallback = "5",
      .summary = "With --continuous, the longest that a commit may take to be safe in the repository" },
    { .name = "where", OF(DUMPING | MH_COMMAND_LOAD), TEXT(dump.where, "CONDITION"), .once = TRUE,
      .summary = "Take only the rows that match this SQL condition, in every table. For load, it needs --if-exists "
                 "merge" },
    { .name = "mask-key-file", OF(DUMPING), TEXT(dump.mask_key_file, "FILE"), .once = TRUE,
      .summary = "The file with the secret key for keyed masks. Masks are set in per-table sections of an option "
                 "file" },
    { .name = "compress", OF(STORING), CHOICE(dump.compression, "METHOD", mh_compression_names),
      .fallback = "zstd",
      .summary = "How to compress the data files" },
    { .name = "format", OF(WRITING | MH_COMMAND_CAT), CHOICE(dump.format, "FORMAT", mh_format_names),
      .fallback = "tsv",
      .summary = "The format of the rows. cat writes sql, unless you give csv or parquet on the command line" },
    { .name = "layout", OF(MH_COMMAND_DUMP), CHOICE(dump.layout, "LAYOUT", mh_layout_names), .fallback = "myhaul",
      .summary = "How to name and arrange the files. mydumper writes the files, or the stream, that myloader reads, "
                 "and changes the default format to sql" },
    { .name = "exec-per-thread", OF(MH_COMMAND_DUMP | READING), TEXT(filter_command, "COMMAND"),
      .runs_command = TRUE,
      .summary = "Pipe each file through this program, instead of the built-in compression. Only for mydumper's "
                 "layout. The command is run without a shell" },
    { .name = "exec-per-thread-extension", OF(MH_COMMAND_DUMP | READING), TEXT(filter_suffix, "SUFFIX"),
      .summary = "The suffix of the files for --exec-per-thread, such as .lz4" },
    { .name = "chunk-size", OF(DUMPING), SIZE(dump.chunk_size, KIB, KIB * KIB * KIB), .fallback = "32M",
      .summary = "Approximate size of each data file (chunk) before compression. For copy, the default is 4M" },
    { .name = "lock", OF(DUMPING), CHOICE(dump.lock.method, "METHOD", mh_lock_method_names), .fallback = "auto",
      .summary = "How to get a consistent snapshot. auto uses the first of the next four that the server and the "
                 "account allow. backup: a brief global read lock, and DDL waits until the end. ftwrl: a brief "
                 "FLUSH TABLES WITH READ LOCK. tables: a brief LOCK TABLES. single: one connection, no lock. "
                 "optimistic: no lock; consistent only if all writes go to the binlog. none: not consistent" },
    { .name = "lock-timeout", OF(LOCKING | LOADING | MH_COMMAND_UNDO), DURATION(dump.lock.timeout, 1, DAY), .fallback = "60",
      .summary = "How long to keep trying for a lock: that of the snapshot, those on the tables that a load "
                 "replaces, or those on the rows of an undo. After that, the exit status is 4, or 125 for myhaul lock" },
    { .name = "kill-long-queries", OF(LOCKING | LOADING), FLAG(dump.lock.kill_long_queries),
      .summary = "Kill queries that block the lock, instead of waiting for them. For copy, this applies to both "
                 "servers" },
    { .name = "max-rate", OF(DUMPING | LOADING), SIZE(dump.limits.max_rate, 0, G_MAXUINT64),
      .summary = "Dump or load at most this many bytes of rows per second, across all threads. 0 means no limit" },
    { .name = "max-load", OF(DUMPING | LOADING), TEXT(dump.limits.max_load, "LIMITS"),
      .summary = "Pause while a server status variable is above its limit, as in Threads_running=50. Separate "
                 "several limits with commas. copy watches both servers" },
    { .name = "max-lag", OF(LOADING), DURATION(target_limits.max_lag, 0, DAY),
      .summary = "Pause while a replica of the target is further behind than this, or has stopped replicating. 0 "
                 "means no limit" },
    { .name = "watch-replica", OF(LOADING), FIELD(MH_OPTION_LIST, target_limits.replicas), .placeholder = "ADDRESS",
      .summary = "A replica for --max-lag to watch, instead of those that the target reports. Write HOST, HOST:PORT or "
                 "the path of a socket. It is reached with the target's login and TLS settings" },
    { .name = "max-duration", OF(DUMPING), DURATION(dump.max_duration, 0, 30 * DAY),
      .summary = "Fail the dump if it takes longer than this. 0 means no limit" },
    { .name = "warn-history", OF(DUMPING), COUNT(dump.warn_history, "N", 0, G_MAXUINT32),
      .fallback = "1000000",
      .summary = "Warn when InnoDB's history list has grown by this much during the dump. 0 turns the warning off" },
    /* In an option file, it would turn every nightly dump into a success that saved nothing. */
    { .name = "dry-run", OF(DUMPING | MH_COMMAND_LOAD | MH_COMMAND_PRUNE | MH_COMMAND_UNDO), FLAG(dry_run), .command_line_only = TRUE,
      .summary = "Print the plan and every problem that would stop the command, and change nothing. The exit status "
                 "is 0 if there is no problem. Otherwise it is 2, or 1 if something on the server would stop a "
                 "dump, or 3 if a dump is damaged or incomplete. undo tries its SQL, rolls it back, and prints it "
                 "unless there is a conflict" },

    { .name = "if-exists", OF(LOADING), CHOICE(load.existing, "ACTION", mh_existing_policy_names),
      .fallback = "fail",
      .summary = "What to do with objects that already exist. fail: stop before any change. drop: replace them. "
                 "truncate: replace the rows, and keep the target's definitions. skip: leave them alone. fill: load "
                 "into the existing tables, which must be empty, and replace views and stored programs. append: add "
                 "to the existing rows. merge: replace the rows that have the same key, add the missing ones, and keep "
                 "all others. load verifies the dump's files before it drops or truncates anything" },
    { .name = "drop-table", OF(LOADING | MH_COMMAND_CAT), FLAG(drop_table),
      .summary = "Replace tables and other objects that already exist. For load, this is the same as --if-exists "
                 "drop" },
    { .name = "in-place", OF(LOADING), FLAG(load.in_place),
      .summary = "Drop or empty the tables first, instead of loading beside them and swapping at the end. Use this if "
                 "the target has no room for both. A failure then leaves neither the old rows nor the new" },
    { .name = "resume", OF(MH_COMMAND_LOAD), FLAG(load.resume),
      .summary = "Finish an interrupted load. Give the same dump and options. The number of threads can differ" },
    { .name = "reconnect-timeout", OF(DUMPING | MH_COMMAND_LOAD), DURATION(dump.reconnect_timeout, 0, DAY), .fallback = "30",
      .summary = "How long to keep trying to reconnect after lost connections. A load then continues, and a dump "
                 "starts over. 0 means do not reconnect" },
    { .name = "rename", OF(ADAPTING), FIELD(MH_OPTION_LIST, adapt.renames), .placeholder = "OLD=NEW",
      .summary = "Rename a database (shop=copy) or a table (shop.t=shop.t_old). Filters use the old names" },
    { .name = "skip-definer", OF(ADAPTING), FLAG(adapt.skip_definer),
      .summary = "Remove the DEFINER of views and stored programs. The account that creates them becomes their "
                 "definer" },
    { .name = "replace-definer", OF(ADAPTING), TEXT(adapt.definer, "USER@HOST"),
      .summary = "Make this account the definer of all views and stored programs" },
    { .name = "translate", OF(LOADING | MH_COMMAND_VERIFY), FLAG(adapt.translate),
      .summary = "Convert what the target lacks to its nearest equivalent. This covers collations, types, defaults "
                 "and privileges, and lists each change. It is required to move accounts between MySQL and MariaDB" },
    { .name = "default-character-set", OF(MH_COMMAND_LOAD | MH_COMMAND_VERIFY), TEXT(script_charset, "NAME"),
      .summary = "The character set of an SQL script that has no SET NAMES. The default is utf8mb4. Not allowed "
                 "with a dump" },
    { .name = "tune", OF(LOADING), FLAG(tuning.tunes),
      .summary = "Change the target's global settings for speed, and restore them afterwards. Until then, a host "
                 "crash can lose the last second of any client's commits" },
    { .name = "disable-redo-log", OF(LOADING), FLAG(tuning.disables_redo_log),
      .summary = "Turn off MySQL's redo log during the load. A crash then destroys the server, so this is refused "
                 "if the server holds other data" },
    { .name = "direct", OF(LOADING), FLAG(load.direct),
      .summary = "Build InnoDB tablespace files and import them, which is several times faster. This must run on "
                 "the target's host. Tables that do not qualify are loaded through SQL" },
    { .name = "skip-binlog", OF(LOADING), FLAG(load.skip_binlog),
      .summary = "Do not write the load to the binlog, so that it reaches no replica" },
    { .name = "verify", OF(LOADING), FLAG(verify_after_load),
      .summary = "After loading, compare the server with the dump" },
    { .name = "defer-indexes-above", OF(LOADING), SIZE(load.defer_indexes_above, 0, G_MAXUINT64),
      .summary = "For tables larger than this, build secondary indexes after loading the rows. By default, myhaul "
                 "decides for each table, and uses 1M for an SQL script" },
    { .name = "replicate", OF(LOADING), FLAG(replicates),
      .summary = "Make the target a replica, starting from the snapshot's position. The setup is checked before the "
                 "load. The load is not written to the binlog, and events stay disabled" },
    { .name = "replicate-from", OF(REPLICATING), URL(replication_url), .once = TRUE,
      .summary = "How the replica connects to its source, as in mysql://repl@db1:3306/?ssl-mode=REQUIRED. Settings "
                 "that are neither here nor in the option group [myhaul-replication] are those used for the dump" },
    { .name = "replicate-position", OF(REPLICATING), TEXT(replicate.position, "FILE:POSITION"), .once = TRUE,
      .command_line_only = TRUE,
      .summary = "Start replication at this binlog position instead of the dump's. Use this for a dump of a clone" },
    { .name = "replicate-gtid", OF(REPLICATING), TEXT(replicate.gtid_set, "SET"), .once = TRUE,
      .command_line_only = TRUE,
      .summary = "Start replication after this GTID set instead of the dump's" },
    { .name = "replicate-by", OF(REPLICATING), CHOICE(replicate.by, "METHOD", mh_positioning_names), .fallback = "auto",
      .summary = "Whether to replicate by GTID or by binlog position. auto uses GTIDs if the source has them" },
    { .name = "follow", OF(REPLICATING), CHOICE(replicate.follow, "SERVER", mh_follow_names), .fallback = "dumped",
      .summary = "If the dumped server was a replica, which server to replicate from. dumped is that replica, and "
                 "upstream is its source" },
    { .name = "channel", OF(REPLICATING), TEXT(replicate.channel, "NAME"),
      .summary = "The replication channel, or MariaDB's connection name. With --follow upstream, it also chooses "
                 "among several sources" },
    { .name = "reset-replication", OF(LOADING), FLAG(replicate.reset), .command_line_only = TRUE,
      .summary = "Remove the target's existing replication channel of the same name. Also delete its binlogs and "
                 "GTID history, if they conflict with the snapshot" },
    { .name = "accept-runtime-filters", OF(LOADING), FLAG(replicate.accept_runtime_filters),
      .summary = "Set the replication filters that a partial or renamed replica needs at runtime. They are lost "
                 "when the target restarts, unless you add them to its option file" },
    { .name = "wait", OF(LOADING), FLAG(replicate.wait),
      .summary = "Wait until the replica has caught up" },
    { .name = "replication-sql", OF(MH_COMMAND_INFO), FLAG(replication_sql),
      .summary = "Print the statements that set up replication on a server loaded from this dump" },
    { .name = "server", OF(MH_COMMAND_VERIFY), FLAG(compare_server),
      .summary = "Also connect to a server, and compare its definitions and rows with the dump" },
    { .name = "json", OF(MH_COMMAND_INFO | MH_COMMAND_HISTORY), FLAG(json),
      .summary = "Print JSON. 64-bit numbers are written as strings" },
    { .name = "max-age", OF(MH_COMMAND_INFO), DURATION(max_age, 0, 3650 * DAY),
      .summary = "Exit with status 1 if the dump, or the newest backup, is older than this, as in 26h. 0 means no "
                 "limit. If the binlog is archived, the same goes for the end of the archive" },
    { .name = "max-archive-lag", OF(MH_COMMAND_INFO), DURATION(max_archive_lag, 0, 3650 * DAY),
      .summary = "Exit with status 1 if the newest point that can be restored is older than this, as in 5m" },

    { .name = "database", .letter = 'B', NAMES, LIST(selection.databases),
      .summary = "Only these databases, separated by commas. Put backticks around a name that contains a comma" },
    { .name = "tables-list", .letter = 'T', NAMES, LIST(selection.tables),
      .summary = "Only these tables, views and sequences, with their triggers. Routines and events are left out. "
                 "Write db.name, or just the name to match it in any selected database. Put backticks around a name "
                 "that contains a dot or comma" },
    { .name = "regex", .letter = 'x', NAMES, TEXT(selection.regex, "PATTERN"), .once = TRUE,
      .summary = "Only objects whose db.name matches this PCRE2 pattern. Triggers are selected with their table" },
    { .name = "omit-from-file", .letter = 'O', NAMES, TEXT(selection.omit_file, "FILE"), .once = TRUE,
      .summary = "Exclude the objects listed in this file. Write one db.name, or one database, per line. # starts a "
                 "comment" },
    { .name = "no-data", SELECTION, FLAG(selection.no_data), .summary = "Only definitions, no rows" },
    { .name = "no-schemas", SELECTION, FLAG(selection.no_schemas),
      .summary = "Only rows, no definitions" },
    { .name = "users", .section = MH_SECTION_SELECTION, FLAG(selection.users),
      .commands = DUMPING | MH_COMMAND_LOAD | MH_COMMAND_VERIFY,
      .summary = "Include accounts and roles, with their password hashes and grants. System accounts are left out. "
                 "backup includes accounts by default if it can read them: there, --users makes it fail if it "
                 "cannot, and --skip-users leaves them out" },
    { .name = "skip-triggers", SELECTION, FLAG(selection.skip_triggers), .summary = "Leave out triggers" },
    { .name = "skip-routines", SELECTION, FLAG(selection.skip_routines),
      .summary = "Leave out procedures, functions, packages and libraries" },
    { .name = "skip-events", SELECTION, FLAG(selection.skip_events), .summary = "Leave out events" },

    { .name = "host", .letter = 'h', CONNECTION, TEXT(server.host, "HOST"), .variable = "MYSQL_HOST",
      .summary = "The server's host name or address. localhost means the socket" },
    { .name = "port", .letter = 'P', CONNECTION, COUNT(server.port, "PORT", 0, G_MAXUINT16),
      .variable = "MYSQL_TCP_PORT",
      .summary = "The TCP port. On the command line without -S, it also selects TCP" },
    { .name = "socket", .letter = 'S', CONNECTION, TEXT(server.socket, "PATH"), .variable = "MYSQL_UNIX_PORT",
      .summary = "The Unix socket. On the command line without -h or -P, it is used even if an option file names a "
                 "host" },
    { .name = "protocol", CONNECTION, CHOICE(server.protocol, "KIND", protocol_names), .fallback = "auto",
      .summary = "How to connect" },
    { .name = "bind-address", CONNECTION, TEXT(server.bind_address, "ADDRESS"),
      .summary = "The local address to connect from" },
    { .name = "user", .letter = 'u', CONNECTION, TEXT(server.user, "NAME"), .summary = "The account to log in as" },
    { .name = "password", .letter = 'p', CONNECTION, FIELD(MH_OPTION_PASSWORD, server.password),
      .placeholder = "SECRET", .variable = "MYSQL_PWD",
      .summary = "The password, with no space before it. Without a value, prompt on the terminal" },
    { .name = "password-command", CONNECTION, TEXT(password_command, "COMMAND"), .runs_command = TRUE,
      .summary = "A shell command that prints the password. It is run again for later connections, so it can give a "
                 "token that expires" },
    { .name = "login-path", CONNECTION, TEXT(login_path, "NAME"),
      .summary = "Take the server and the account from this group of ~/.mylogin.cnf, which mysql_config_editor writes" },
    { .name = "connect-timeout", CONNECTION, DURATION(server.connect_timeout, 0, DAY), .fallback = "30",
      .summary = "How long to wait for a connection, or for --password-command. 0 uses the client library's "
                 "default" },
    { .name = "timeout", CONNECTION, DURATION(server.timeout, 1, DAY), .fallback = "120",
      .summary = "How long to wait for an unresponsive server, or S3. A query that the server is still working on "
                 "can take longer" },
    { .name = "compress-protocol", CONNECTION, FLAG(server.compresses), .summary = "Compress all traffic with the server" },
    { .name = "ssl-mode", CONNECTION, CHOICE(server.ssl_mode, "MODE", tls_mode_names), .fallback = "PREFERRED",
      .summary = "Whether to use TLS, and how to check the server's certificate" },
    { .name = "ssl", CONNECTION, FLAG(ssl),
      .summary = "Require TLS: at least --ssl-mode=REQUIRED. --skip-ssl means DISABLED" },
    { .name = "ssl-verify-server-cert", CONNECTION, FLAG(ssl_verify_server_cert),
      .summary = "The same as --ssl-mode=VERIFY_IDENTITY" },
    { .name = "ssl-ca", CONNECTION, TEXT(server.ssl_ca, "FILE"),
      .summary = "A file of trusted certificate authorities. Without --ssl-mode, it implies VERIFY_CA" },
    { .name = "ssl-capath", CONNECTION, TEXT(server.ssl_capath, "DIR"),
      .summary = "A directory of trusted certificate authorities. Without --ssl-mode, it implies VERIFY_CA" },
    { .name = "ssl-cert", CONNECTION, TEXT(server.ssl_cert, "FILE"), .summary = "The client's certificate" },
    { .name = "ssl-key", CONNECTION, TEXT(server.ssl_key, "FILE"), .summary = "The client's private key" },
    { .name = "ssl-cipher", CONNECTION, TEXT(server.ssl_cipher, "LIST"), .summary = "The ciphers to allow" },
    { .name = "ssl-fp", CONNECTION, TEXT(server.ssl_fp, "FINGERPRINT"),
      .summary = "Accept only a server certificate with this fingerprint. Needs a build with MariaDB Connector/C" },
    { .name = "ssl-fplist", CONNECTION, TEXT(server.ssl_fplist, "FILE"),
      .summary = "Like --ssl-fp, with a file of fingerprints, one per line" },
    { .name = "ssl-crl", CONNECTION, TEXT(server.ssl_crl, "FILE"),
      .summary = "A file of revoked certificates. Without --ssl-mode, it implies VERIFY_CA" },
    { .name = "ssl-crlpath", CONNECTION, TEXT(server.ssl_crlpath, "DIR"),
      .summary = "A directory of certificate revocation lists. Without --ssl-mode, it implies VERIFY_CA" },
    { .name = "tls-version", CONNECTION, TEXT(server.tls_version, "LIST"),
      .summary = "The TLS versions to allow, such as TLSv1.2,TLSv1.3" },
    { .name = "default-auth", CONNECTION, TEXT(server.default_auth, "PLUGIN"),
      .summary = "The authentication plugin to try first" },
    { .name = "plugin-dir", CONNECTION, TEXT(server.plugin_dir, "DIR"),
      .summary = "The directory of the client library's plugins" },
    { .name = "server-public-key-path", CONNECTION, TEXT(server.server_public_key_path, "FILE"),
      .summary = "The server's RSA public key, for sending a password without TLS" },
    { .name = "get-server-public-key", CONNECTION, FLAG(server.get_server_public_key),
      .summary = "Request the RSA public key from the server" },
    { .name = "enable-cleartext-plugin", CONNECTION, FLAG(server.enable_cleartext_plugin),
      .summary = "Allow sending the password in clear text, as IAM, PAM and LDAP accounts need" },

    { .name = "threads", .letter = 't', GENERAL, COUNT(threads, "N", 1, 256),
      .summary = "How many threads to use. The default is the number of usable CPUs, at least 2 and at most 16" },
    { .name = "verbose", .letter = 'v', GENERAL, FLAG(verbose),
      .summary = "Show more detail about each step" },
    { .name = "quiet", .letter = 'q', GENERAL, FLAG(quiet), .summary = "Show only warnings and errors" },
    { .name = "logfile", .letter = 'L', GENERAL, TEXT(logfile, "FILE"),
      .summary = "Also append every message to this file, with a timestamp. -q and -v do not affect it" },
    { .name = "trace", GENERAL, TEXT(trace_file, "FILE"),
      .summary = "Record in this file when each job ran and what it waited for, to see what holds up a slow run" },
    { .name = "log-format", GENERAL, CHOICE(log_format, "FORMAT", log_format_names), .fallback = "text",
      .summary = "The format of messages, on standard error and in the log file. json writes one object per line, "
                 "with time, level and message" },
    { .name = "no-defaults", GENERAL, FLAG(no_defaults), .command_line_only = TRUE,
      .summary = "Do not read the standard option files" },
    { .name = "no-login-paths", GENERAL, FLAG(no_login_paths), .command_line_only = TRUE,
      .summary = "Do not read ~/.mylogin.cnf" },
    { .name = "defaults-file", GENERAL, TEXT(defaults_file, "FILE"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Read this option file instead of the standard ones" },
    { .name = "defaults-extra-file", GENERAL, TEXT(defaults_extra_file, "FILE"), .command_line_only = TRUE,
      .once = TRUE,
      .summary = "Also read this option file, after the system-wide ones and before ~/.my.cnf" },
    { .name = "defaults-group-suffix", GENERAL, TEXT(group_suffix, "SUFFIX"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Also read option groups with this suffix, such as [client_prod] for _prod" },
    { .name = "help", GENERAL, FLAG(help), .command_line_only = TRUE, .summary = "Show the options and examples" },
    { .name = "version", .letter = 'V', GENERAL, FLAG(version), .command_line_only = TRUE,
      .summary = "Show the versions of myhaul and its client library" },
    { 0 },
};
/* clang-format on */

const MhOption *
mh_option_find(const char *name)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (g_str_equal(option->name, name))
            return option;
    return NULL;
}

const MhOption *
mh_option_find_spelling(const char *spelling, const char **implied)
{
    static const struct {
        const char *prefix;
        const char *value;
    } forms[] = { { "skip-", "0" }, { "disable-", "0" }, { "enable-", NULL } };

    *implied = NULL;
    const MhOption *option = mh_option_find(spelling);
    for (gsize i = 0; option == NULL && i < G_N_ELEMENTS(forms); i++) {
        if (!g_str_has_prefix(spelling, forms[i].prefix))
            continue;
        option = mh_option_find(spelling + strlen(forms[i].prefix));
        if (option != NULL && option->type == MH_OPTION_FLAG)
            *implied = forms[i].value;
        else if (option != NULL && option->type == MH_OPTION_PASSWORD && forms[i].value != NULL)
            *implied = "";
        else
            option = NULL;
    }
    return option;
}

const MhOption *
mh_option_find_letter(int letter)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (letter != '\0' && option->letter == letter)
            return option;
    return NULL;
}

gboolean
mh_option_fail_unknown(const char *name, const char *prefix, const MhCommand *command, GError **error)
{
    /* Whatever is joined to the name may be a password. */
    if (g_ascii_strncasecmp(name, "password", strlen("password")) == 0)
        return mh_fail(error, MH_ERROR_USAGE, "unknown option %s%.8s... Did you mean %spassword=SECRET?", prefix, name,
                       prefix);
    g_autofree char *word = g_strndup(name, strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"));

    /* People bring these from mysqldump. */
    static const char *const habits[] = { "all-databases", "single-transaction", "routines",    "triggers",    "events",
                                          "quick",         "hex-blob",           "master-data", "source-data", NULL };
    if ((command->id & DUMPING) != 0 && g_strv_contains(habits, word))
        return mh_fail(error, MH_ERROR_USAGE, "unknown option %s%s. Leave it out: %s does that unasked", prefix, word,
                       command->name);

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (option->commands & command->id)
            g_ptr_array_add(names, (gpointer)option->name);
    const char *suggestion = mh_suggest(word, names);
    mh_fail(error, MH_ERROR_USAGE, "unknown option %s%s", prefix, word);
    if (suggestion != NULL)
        return mh_fail_hint(error, "Did you mean %s%s?", prefix, suggestion);
    return mh_fail_hint(error, "See 'myhaul %s --help'", command->name);
}

gboolean
mh_option_check_command(const MhOption *option, const MhCommand *command, GError **error)
{
    if (option->commands & command->id)
        return TRUE;
    g_autofree char *owners = mh_command_names(option->commands);
    g_autofree char *letter = option->letter != '\0' ? g_strdup_printf(" (-%c)", option->letter) : g_strdup("");
    return mh_fail(error, MH_ERROR_USAGE, "--%s%s is an option of %s, not of %s. See 'myhaul %s --help'", option->name,
                   letter, owners, command->name, command->name);
}
