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
#define LOCKING (DUMPING | MH_COMMAND_LOCK)
#define ALL (READING | LOCKING | PRUNING)

#define OF(which) .section = MH_SECTION_COMMAND, .commands = (which)
#define SELECTION .section = MH_SECTION_SELECTION, .commands = (DUMPING | ADAPTING)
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
    { .name = "outputdir", .letter = 'o', OF(WRITING), TEXT(location, "DEST"), .required = TRUE,
      .summary = "A directory or s3://BUCKET/PREFIX: for dump, one that is new or empty; for backup, the repository. "
                 "dump takes - for a tar stream on standard output" },
    { .name = "to", OF(MH_COMMAND_COPY), URL(target_url), .once = TRUE,
      .summary = "The target: mysql://USER@HOST:PORT or mysql://USER@/?socket=PATH. Any other option of a connection "
                 "may follow the ? too. The option group [myhaul-target] has the rest, such as the password" },
    { .name = "directory", .letter = 'd', OF(READING | MH_COMMAND_PRUNE), TEXT(location, "DUMP"), .required = TRUE,
      .summary = "The dump or repository: a directory, s3://BUCKET/PREFIX, a tar file, or - for a stream on standard input. "
                 "It may be mydumper's, and load and verify also take an SQL script" },
    { .name = "keep-last", OF(PRUNING), COUNT(retention.last, "N", 0, MOST_KEPT),
      .summary = "Keep the newest N backups. One that any --keep option keeps stays; with none, all stay" },
    { .name = "keep-daily", OF(PRUNING), COUNT(retention.daily, "N", 0, MOST_KEPT),
      .summary = "Keep the newest backup of each of the last N days that have one, in local time" },
    { .name = "keep-weekly", OF(PRUNING), COUNT(retention.weekly, "N", 0, MOST_KEPT),
      .summary = "Likewise for weeks, which begin on Monday" },
    { .name = "keep-monthly", OF(PRUNING), COUNT(retention.monthly, "N", 0, MOST_KEPT),
      .summary = "Likewise for months" },
    /* In an option file, it would switch the guards off for good. */
    { .name = "accept-change", OF(PRUNING), FLAG(accept_change), .command_line_only = TRUE,
      .summary = "Let a backup with other filters or without encryption, or one that shrank by half or lost its accounts, push out older ones" },
    { .name = "no-share", OF(MH_COMMAND_BACKUP), FLAG(no_share),
      .summary = "Write every file anew, in place of linking or copying those that are unchanged" },
    { .name = "repository-lease", OF(PRUNING), DURATION(lease, 0, DAY), .fallback = "2m",
      .summary = "On S3, how long the repository's lock outlives a run that has died" },
    { .name = "metrics-file", OF(MH_COMMAND_BACKUP), TEXT(metrics_file, "FILE"),
      .summary = "Replace this file with the run's metrics, in Prometheus's text format, after a failure too" },
    { .name = "encrypt-to", OF(WRITING), FIELD(MH_OPTION_LIST, recipients), .placeholder = "RECIPIENT",
      .summary = "Encrypt in the age format to this public key (age1...). Of several, any one decrypts" },
    { .name = "identity", OF(READING), FIELD(MH_OPTION_LIST, identities), .placeholder = "FILE",
      .summary = "Decrypt with the secret keys in this file, as age-keygen writes it" },
    { .name = "before", OF(READING), TEXT(before, "TIME"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Of a repository, take the newest backup whose snapshot is from before this time: 2026-01-31, "
                 "'2026-01-31 14:30' or 2026-01-31T14:30:00Z. Without a zone it is local" },
    { .name = "where", OF(DUMPING), TEXT(dump.where, "CONDITION"), .once = TRUE,
      .summary = "Take only the rows that satisfy this SQL condition, in every table" },
    { .name = "mask-key-file", OF(DUMPING), TEXT(dump.mask_key_file, "FILE"), .once = TRUE,
      .summary = "The secret of the keyed masks in the per-table sections of option files" },
    { .name = "compress", OF(WRITING), CHOICE(dump.compression, "METHOD", mh_compression_names),
      .fallback = "zstd", .summary = "Compression of the data files" },
    { .name = "format", OF(WRITING | MH_COMMAND_CAT), CHOICE(dump.format, "FORMAT", mh_format_names),
      .fallback = "tsv", .summary = "How dump writes rows. cat writes sql, unless the command line says csv" },
    { .name = "layout", OF(MH_COMMAND_DUMP), CHOICE(dump.layout, "LAYOUT", mh_layout_names), .fallback = "myhaul",
      .summary = "mydumper writes the files, or the stream, that myloader reads. Its format is sql, unless one is given" },
    { .name = "exec-per-thread", OF(MH_COMMAND_DUMP | READING), TEXT(filter_command, "COMMAND"),
      .summary = "In mydumper's layout, pass each file through this program, in place of a compression. No shell runs it" },
    { .name = "exec-per-thread-extension", OF(MH_COMMAND_DUMP | READING), TEXT(filter_suffix, "SUFFIX"),
      .summary = "What the names of those files end with, as in .lz4" },
    { .name = "chunk-size", OF(DUMPING), SIZE(dump.chunk_size, KIB, KIB * KIB * KIB), .fallback = "32M",
      .summary = "Size of a data file before compression, roughly. For copy, the default is 4M" },
    { .name = "lock", OF(DUMPING), CHOICE(dump.lock, "METHOD", mh_lock_method_names), .fallback = "auto",
      .summary = "How the snapshot is made consistent. auto takes the first of these four that the server and the "
                 "account allow. backup: a lock against DDL throughout, and a brief global one. ftwrl: a brief FLUSH "
                 "TABLES WITH READ LOCK. tables: a brief LOCK TABLES. single: one connection. optimistic takes no "
                 "lock, and is consistent only if every writer uses the binlog. none gives up consistency" },
    { .name = "lock-timeout", OF(LOCKING), DURATION(dump.lock_timeout, 1, DAY), .fallback = "60",
      .summary = "How long to try for the lock before giving up: dump with status 4, lock with 125" },
    { .name = "kill-long-queries", OF(LOCKING), FLAG(dump.kill_long_queries),
      .summary = "Kill the queries that are in the lock's way, instead of waiting for them" },
    { .name = "max-rate", OF(DUMPING), SIZE(dump.max_rate, 0, G_MAXUINT64),
      .summary = "Read at most this many bytes of rows a second, all threads together; 0 is no limit" },
    { .name = "max-load", OF(DUMPING), TEXT(dump.max_load, "LIMITS"),
      .summary = "Pause while a status variable of the server is above its limit, as in Threads_running=50. Separate "
                 "several with commas" },
    { .name = "max-duration", OF(DUMPING), DURATION(dump.max_duration, 0, 30 * DAY),
      .summary = "Fail a dump that takes longer than this; 0 is no limit" },
    { .name = "warn-history", OF(DUMPING), COUNT(dump.warn_history, "N", 0, G_MAXUINT32),
      .fallback = "1000000",
      .summary = "Warn when InnoDB's history list has grown by this much during the dump; 0 never warns" },
    /* In an option file, it would turn every nightly dump into a success that saved nothing. */
    { .name = "dry-run", OF(DUMPING | MH_COMMAND_LOAD | MH_COMMAND_PRUNE), FLAG(dry_run), .command_line_only = TRUE,
      .summary = "Print the plan and every obstacle, and change nothing. The status is 0 if the command would start. "
                 "Otherwise it is 2, or 1 if a dump's obstacle is on the server, or 3 for damage" },

    { .name = "if-exists", OF(LOADING), CHOICE(load.existing, "ACTION", mh_existing_policy_names),
      .fallback = "fail",
      .summary = "What to do about objects that exist. drop replaces them. truncate replaces the rows of tables, and "
                 "keeps the target's definitions. fill keeps them too, but they must be empty, and it replaces views and "
                 "programs. append adds to their rows. skip leaves all alone. Before drop or truncate destroys anything, "
                 "the dump's files are verified" },
    { .name = "drop-table", OF(LOADING | MH_COMMAND_CAT), FLAG(drop_table),
      .summary = "Replace tables and other objects that exist. For load, the same as --if-exists drop" },
    { .name = "resume", OF(MH_COMMAND_LOAD), FLAG(load.resume),
      .summary = "Finish a load that was stopped. Give the same dump and options; the threads may differ" },
    { .name = "reconnect-timeout", OF(MH_COMMAND_LOAD), DURATION(reconnect_timeout, 0, DAY), .fallback = "30",
      .summary = "How long to try to get a lost connection back, and then go on; 0 does not try" },
    { .name = "rename", OF(ADAPTING), FIELD(MH_OPTION_LIST, adapt.renames), .placeholder = "OLD=NEW",
      .summary = "Give a database (shop=copy) or a table (shop.t=shop.t_old) another name. Filters take the old names" },
    { .name = "skip-definer", OF(ADAPTING), FLAG(adapt.skip_definer),
      .summary = "Let views, routines, triggers and events belong to the account that creates them" },
    { .name = "replace-definer", OF(ADAPTING), TEXT(adapt.definer, "USER@HOST"),
      .summary = "Let them belong to this account" },
    { .name = "translate", OF(LOADING | MH_COMMAND_VERIFY), FLAG(adapt.translate),
      .summary = "Map the collations, types, defaults and privileges that the target lacks to their nearest equivalents, "
                 "and list each change. Accounts need it between MySQL and MariaDB" },
    { .name = "default-character-set", OF(MH_COMMAND_LOAD | MH_COMMAND_VERIFY), TEXT(script_charset, "NAME"),
      .summary = "That of an SQL script which names none; utf8mb4 without it. With a dump it is refused" },
    { .name = "tune", OF(LOADING), FLAG(tuning.tunes),
      .summary = "Change the target's global settings for speed, and put them back afterwards. Until then, a crash of "
                 "its host can lose any client's last second of commits" },
    { .name = "disable-redo-log", OF(LOADING), FLAG(tuning.disables_redo_log),
      .summary = "Turn MySQL's redo log off for the load. A crash then destroys the server, so it may hold no other data" },
    { .name = "direct", OF(MH_COMMAND_LOAD), FLAG(load.direct),
      .summary = "On the server's own host, build InnoDB's files and have it import them, which is several times "
                 "faster. Tables that cannot go this way load as usual" },
    { .name = "skip-binlog", OF(LOADING), FLAG(load.skip_binlog),
      .summary = "Keep the load out of the binary log, and so from replicas" },
    { .name = "verify", OF(LOADING), FLAG(verify_after_load),
      .summary = "After loading, compare the server with the dump" },
    { .name = "defer-indexes-above", OF(LOADING), SIZE(load.defer_indexes_above, 0, G_MAXUINT64),
      .summary = "Build secondary indexes after the rows in tables larger than this. By default it is chosen for "
                 "each table, and is 1M for an SQL script" },
    { .name = "replicate", OF(LOADING), FLAG(replicates),
      .summary = "Make the target a replica from the snapshot's position, and start it. All is checked first. The load "
                 "skips the binlog, and events stay off" },
    { .name = "replicate-from", OF(REPLICATING), URL(replication_url), .once = TRUE,
      .summary = "How the replica reaches its source, as in mysql://repl@db1:3306/?ssl-mode=REQUIRED. What this and the "
                 "option group [myhaul-replication] leave out is as for the dump" },
    { .name = "replicate-position", OF(REPLICATING), TEXT(replicate.position, "FILE:POSITION"), .once = TRUE,
      .command_line_only = TRUE, .summary = "Start there, not at the dump's position: for the dump of a clone" },
    { .name = "replicate-gtid", OF(REPLICATING), TEXT(replicate.gtid_set, "SET"), .once = TRUE,
      .command_line_only = TRUE, .summary = "Likewise, start after these GTIDs" },
    { .name = "replicate-by", OF(REPLICATING), CHOICE(replicate.by, "METHOD", mh_positioning_names), .fallback = "auto",
      .summary = "How the replica keeps its place. auto takes GTIDs where the source has them" },
    { .name = "follow", OF(REPLICATING), CHOICE(replicate.follow, "SERVER", mh_follow_names), .fallback = "dumped",
      .summary = "If a replica was dumped, whether to follow that replica or its own source" },
    { .name = "channel", OF(REPLICATING), TEXT(replicate.channel, "NAME"),
      .summary = "The replication channel, or MariaDB's connection name. With --follow upstream, it also chooses among "
                 "several sources" },
    { .name = "reset-replication", OF(LOADING), FLAG(replicate.reset), .command_line_only = TRUE,
      .summary = "Remove the target's channel of that name, and its binlogs and GTID history if they are in the way" },
    { .name = "accept-runtime-filters", OF(LOADING), FLAG(replicate.accept_runtime_filters),
      .summary = "Set the filters of a partial or renamed copy, though a restart of the target loses them" },
    { .name = "wait", OF(LOADING), FLAG(replicate.wait), .summary = "Follow the replica's lag until it has caught up" },
    { .name = "replication-sql", OF(MH_COMMAND_INFO), FLAG(replication_sql),
      .summary = "Print the statements that make a server loaded from this dump a replica" },
    { .name = "server", OF(MH_COMMAND_VERIFY), FLAG(compare_server),
      .summary = "Also connect to a server and compare its definitions and rows with the dump" },
    { .name = "json", OF(MH_COMMAND_INFO), FLAG(json), .summary = "Print JSON, with 64-bit numbers as strings" },
    { .name = "max-age", OF(MH_COMMAND_INFO), DURATION(max_age, 0, 3650 * DAY),
      .summary = "End with status 1 if the dump, or the newest backup, is older than this, as in 26h; 0 is no limit" },

    { .name = "database", .letter = 'B', SELECTION, LIST(selection.databases),
      .summary = "Only these databases, separated by commas. Put a name that holds a comma in backticks" },
    { .name = "tables-list", .letter = 'T', SELECTION, LIST(selection.tables),
      .summary = "Only these tables, views and sequences, with their triggers, and no routines or events. Each is "
                 "db.name, or a bare name for any selected database. Put a name that holds a dot or comma in "
                 "backticks" },
    { .name = "regex", .letter = 'x', SELECTION, TEXT(selection.regex, "PATTERN"), .once = TRUE,
      .summary = "Only objects whose db.name matches this PCRE2 pattern. A trigger follows its table" },
    { .name = "omit-from-file", .letter = 'O', SELECTION, TEXT(selection.omit_file, "FILE"), .once = TRUE,
      .summary = "Leave out what this file lists: a db.name or a whole db on each line, with # for comments" },
    { .name = "no-data", SELECTION, FLAG(selection.no_data), .summary = "Only definitions, no rows" },
    { .name = "no-schemas", SELECTION, FLAG(selection.no_schemas), .summary = "Only the rows of tables, no definitions" },
    { .name = "users", .section = MH_SECTION_SELECTION, FLAG(selection.users),
      .commands = DUMPING | MH_COMMAND_LOAD | MH_COMMAND_VERIFY,
      .summary = "Also all accounts and roles but the system's, with their password hashes and grants. "
                 "backup takes them unasked if it may; --users makes it insist, and --skip-users leaves them out" },
    { .name = "skip-triggers", SELECTION, FLAG(selection.skip_triggers), .summary = "Leave out triggers" },
    { .name = "skip-routines", SELECTION, FLAG(selection.skip_routines),
      .summary = "Leave out procedures, functions and packages" },
    { .name = "skip-events", SELECTION, FLAG(selection.skip_events), .summary = "Leave out events" },

    { .name = "host", .letter = 'h', CONNECTION, TEXT(server.host, "HOST"), .variable = "MYSQL_HOST",
      .summary = "The server's name or address; localhost means its socket" },
    { .name = "port", .letter = 'P', CONNECTION, COUNT(server.port, "PORT", 0, G_MAXUINT16),
      .variable = "MYSQL_TCP_PORT", .summary = "TCP port. On the command line and without -S, it selects TCP" },
    { .name = "socket", .letter = 'S', CONNECTION, TEXT(server.socket, "PATH"), .variable = "MYSQL_UNIX_PORT",
      .summary = "Unix socket. On the command line and without -h or -P, it selects the socket" },
    { .name = "protocol", CONNECTION, CHOICE(server.protocol, "KIND", protocol_names), .fallback = "auto",
      .summary = "The kind of connection" },
    { .name = "bind-address", CONNECTION, TEXT(server.bind_address, "ADDRESS"),
      .summary = "The address of this host from which to connect" },
    { .name = "user", .letter = 'u', CONNECTION, TEXT(server.user, "NAME"), .summary = "The account to log in as" },
    { .name = "password", .letter = 'p', CONNECTION, FIELD(MH_OPTION_PASSWORD, server.password),
      .placeholder = "SECRET", .variable = "MYSQL_PWD",
      .summary = "Its password, with no space before it. Without a value, ask on the terminal" },
    { .name = "connect-timeout", CONNECTION, DURATION(server.connect_timeout, 0, DAY), .fallback = "30",
      .summary = "How long to wait for a connection; 0 leaves it to the client library" },
    { .name = "timeout", CONNECTION, DURATION(server.timeout, 1, DAY), .fallback = "120",
      .summary = "How long the server, or S3, may fail to answer. A query that it is working on may take longer" },
    { .name = "compress-protocol", CONNECTION, FLAG(server.compresses), .summary = "Compress all traffic with the server" },
    { .name = "ssl-mode", CONNECTION, CHOICE(server.ssl_mode, "MODE", tls_mode_names), .fallback = "PREFERRED",
      .summary = "What is demanded of TLS" },
    { .name = "ssl", CONNECTION, FLAG(ssl), .summary = "At least --ssl-mode=REQUIRED; --skip-ssl is DISABLED" },
    { .name = "ssl-verify-server-cert", CONNECTION, FLAG(ssl_verify_server_cert),
      .summary = "The same as --ssl-mode=VERIFY_IDENTITY" },
    { .name = "ssl-ca", CONNECTION, TEXT(server.ssl_ca, "FILE"),
      .summary = "Certificate authorities to trust. Without --ssl-mode, it means VERIFY_CA" },
    { .name = "ssl-capath", CONNECTION, TEXT(server.ssl_capath, "DIR"), .summary = "Likewise, as a directory" },
    { .name = "ssl-cert", CONNECTION, TEXT(server.ssl_cert, "FILE"), .summary = "The client's certificate" },
    { .name = "ssl-key", CONNECTION, TEXT(server.ssl_key, "FILE"), .summary = "The client's private key" },
    { .name = "ssl-cipher", CONNECTION, TEXT(server.ssl_cipher, "LIST"), .summary = "The ciphers to allow" },
    { .name = "ssl-fp", CONNECTION, TEXT(server.ssl_fp, "FINGERPRINT"),
      .summary = "Accept only the server's certificate with this fingerprint. It needs MariaDB Connector/C" },
    { .name = "ssl-fplist", CONNECTION, TEXT(server.ssl_fplist, "FILE"),
      .summary = "Likewise, any of those in this file, one on each line" },
    { .name = "ssl-crl", CONNECTION, TEXT(server.ssl_crl, "FILE"), .summary = "Revoked certificates. Without --ssl-mode, it means VERIFY_CA" },
    { .name = "ssl-crlpath", CONNECTION, TEXT(server.ssl_crlpath, "DIR"), .summary = "Likewise, as a directory" },
    { .name = "tls-version", CONNECTION, TEXT(server.tls_version, "LIST"),
      .summary = "The TLS versions to allow, such as TLSv1.2,TLSv1.3" },
    { .name = "default-auth", CONNECTION, TEXT(server.default_auth, "PLUGIN"),
      .summary = "The authentication plugin to try first" },
    { .name = "plugin-dir", CONNECTION, TEXT(server.plugin_dir, "DIR"),
      .summary = "Where the client library's plugins are" },
    { .name = "server-public-key-path", CONNECTION, TEXT(server.server_public_key_path, "FILE"),
      .summary = "The server's RSA key, for sending a password without TLS" },
    { .name = "get-server-public-key", CONNECTION, FLAG(server.get_server_public_key),
      .summary = "Ask the server for that key" },
    { .name = "enable-cleartext-plugin", CONNECTION, FLAG(server.enable_cleartext_plugin),
      .summary = "Allow the password to be sent as it is, which PAM and LDAP accounts need" },

    { .name = "threads", .letter = 't', GENERAL, COUNT(threads, "N", 1, 256),
      .summary = "Jobs that run at once. The default is the number of usable CPUs, at least 2 and at most 16" },
    { .name = "verbose", .letter = 'v', GENERAL, FLAG(verbose), .summary = "Say more about each step" },
    { .name = "quiet", .letter = 'q', GENERAL, FLAG(quiet), .summary = "Show only warnings and errors" },
    { .name = "logfile", .letter = 'L', GENERAL, TEXT(logfile, "FILE"),
      .summary = "Also append every message to this file, with its time, whatever -q and -v say" },
    { .name = "log-format", GENERAL, CHOICE(log_format, "FORMAT", log_format_names), .fallback = "text",
      .summary = "How messages are written, there and on standard error. json is an object on each line, with time, "
                 "level and message" },
    { .name = "no-defaults", GENERAL, FLAG(no_defaults), .command_line_only = TRUE,
      .summary = "Do not read the standard option files" },
    { .name = "defaults-file", GENERAL, TEXT(defaults_file, "FILE"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Read this option file in place of the standard ones" },
    { .name = "defaults-extra-file", GENERAL, TEXT(defaults_extra_file, "FILE"), .command_line_only = TRUE,
      .once = TRUE, .summary = "Also read this option file, after the machine's and before ~/.my.cnf" },
    { .name = "defaults-group-suffix", GENERAL, TEXT(group_suffix, "SUFFIX"), .command_line_only = TRUE, .once = TRUE,
      .summary = "Also read the option groups whose names end with this, such as [client_prod] for _prod" },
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
