#include "commands.h"

/* clang-format off */
const MhCommand mh_commands[] = {
    { .name = "dump", .id = MH_COMMAND_DUMP, .run = mh_command_dump, .connects = TRUE,
      .synopsis = "-o DEST [OPTION...]",
      .summary = "Take a consistent dump of a server",
      .description = "Without a filter, it dumps all databases except the system databases, with their views, "
                     "routines, triggers, events and sequences.",
      .examples = {
          { "All databases, with a password prompt", "-h db1 -u backup -p -o /backups/monday" },
          { "Two databases, with eight threads", "-B shop,crm -t 8 -o /backups/shop" },
          { "This year's rows of one table, as plain CSV",
            "-T shop.orders --where 'year = 2026' --format csv --compress none -o orders" },
          { "Everything except tables named tmp_...", "-x '^(?!.*\\.tmp_)' -o /backups/lean" },
          { "To another host, through a pipe", "-B shop -o - | ssh db2 myhaul load -d -" },
      } },
    { .name = "load", .id = MH_COMMAND_LOAD, .run = mh_command_load, .connects = TRUE,
      .synopsis = "-d DUMP [OPTION...]",
      .summary = "Restore a dump to a server",
      .description = "It first runs pre-load checks, and lists every problem, such as a table that already exists, "
                     "before it changes anything. To continue an interrupted load, add --resume.",
      .examples = {
          { "Restore everything, and check the result", "-h db2 -u root -p -d /backups/monday --verify" },
          { "Replace one table", "-d /backups/monday -T shop.orders --drop-table" },
          { "Restore a table beside the live one", "-d /backups/monday -T shop.orders --rename shop.orders=shop.old --skip-triggers" },
          { "Restore to a second, from the archived binlog", "-d /backups --until '2026-01-31 14:31:59'" },
          { "Continue after a failure", "-d /backups/monday --resume" },
      } },
    { .name = "verify", .id = MH_COMMAND_VERIFY, .run = mh_command_verify,
      .synopsis = "-d DUMP [--server] [OPTION...]",
      .summary = "Check that a dump is intact, or that a server matches it",
      .description = "It reads every file, and checks its hash, row count and row checksum. It connects to a server "
                     "only with --server. If it finds damage or a difference, the exit status is 3. For an "
                     "encrypted dump without --identity, it checks only the hashes, of all files.",
      .examples = {
          { "Check the files", "-d /backups/monday" },
          { "Compare one database with a server", "-d /backups/monday -B shop --server -h db2 -u root -p" },
      } },
    { .name = "info", .id = MH_COMMAND_INFO, .run = mh_command_info,
      .synopsis = "-d DUMP [--json]",
      .summary = "Show what a dump or a repository of backups holds",
      .description = "It prints the source, time, binlog position and tables, without reading any data file. For a "
                     "repository, it lists the backups, unless --before selects one.",
      .examples = {
          { "Show a summary", "-d /backups/monday" },
          { "Get the GTID set in a script", "-d /backups/monday --json | jq -r .position.gtid_set" },
          { "Did last night's backup run?", "-d /backups --max-age 26h" },
      } },
    { .name = "cat", .id = MH_COMMAND_CAT, .run = mh_command_cat,
      .synopsis = "-d DUMP [--format csv|parquet] [OPTION...]",
      .summary = "Print a dump as plain SQL, or one table as CSV or Parquet",
      .description = "It needs no server, writes to standard output, and checks each file as it reads it. The SQL "
                     "is for the mysql client. The CSV follows RFC 4180: it is UTF-8 with a header line, NULL is an "
                     "empty field without quotes, and binary values are in hex. The Parquet file has the types of "
                     "the columns, and is compressed with zstd.",
      .examples = {
          { "One database, through the mysql client", "-d /backups/monday -B shop | mysql --binary-mode --comments" },
          { "A table for another tool", "-d /backups/monday -T shop.orders --format csv > orders.csv" },
          { "A table for DuckDB or Spark", "-d /backups/monday -T shop.orders --format parquet > orders.parquet" },
      } },
    { .name = "copy", .id = MH_COMMAND_COPY, .run = mh_command_copy, .connects = TRUE,
      .synopsis = "--to URL [--replicate] [OPTION...]",
      .summary = "Copy one server to another, optionally as a replica",
      .description = "It dumps and loads at the same time, without writing to disk. Events are created disabled. "
                     "The connection options and the option group [myhaul-source] apply to the source. Only --to, "
                     "the group [myhaul-target] and the MYHAUL_TARGET_ variables give the target's login.",
      .examples = {
          { "Seed a replica, and wait until it has caught up", "-h db1 --to mysql://root@db2 --users --replicate --wait" },
          { "Copy one database, and check the result", "-h db1 -B shop --to mysql://root@db2:3307 --verify" },
          { "A second copy on the same server", "-B shop --rename shop=shop_test --to mysql://root@localhost" },
      } },
    { .name = "backup", .id = MH_COMMAND_BACKUP, .run = mh_command_backup, .connects = TRUE, .is_for_cron = TRUE,
      .synopsis = "-o REPO [--keep-daily N ...] [OPTION...]",
      .summary = "Add a dated dump to a repository, and delete expired ones",
      .description = "A repository is a directory or S3 prefix of backups. Each backup is a complete dump, includes "
                     "the accounts if they can be read, and shares unchanged files with the previous backup. load, "
                     "verify and cat use the newest backup in a repository. When not run from a terminal, backup "
                     "prints only warnings and errors.",
      .examples = {
          { "A crontab line", "-o /backups --keep-daily 7 --keep-weekly 4 --keep-monthly 12" },
          { "Encrypted, to S3", "-o s3://acme-backups/db1 --keep-last 14 --encrypt-to \"$(cat backup-key.pub)\"" },
          { "With a log and metrics",
            "-o /backups -L /var/log/myhaul.log --metrics-file /var/lib/node_exporter/myhaul.prom" },
      } },
    { .name = "archive", .id = MH_COMMAND_ARCHIVE, .run = mh_command_archive, .connects = TRUE, .is_for_cron = TRUE,
      .synopsis = "-o REPO [--continuous] [OPTION...]",
      .summary = "Copy the binlog into a repository, for restoring to any point in time",
      .description = "Reads the binlog as a replica does, and stores it beside the backups, so that load --until can "
                     "bring one forward. The first run takes all that the server has, and each later one goes on where "
                     "the last has ended, also after a failover. If transactions were purged or reset before they were "
                     "archived, it archives the rest and exits with status 3. From cron, archive "
                     "prints only warnings and errors.",
      .examples = {
          { "A crontab line: up to the end of the binlog", "-o /backups" },
          { "As a service: each commit is safe within 5 seconds", "-o /backups --continuous" },
          { "Encrypted, to S3, with metrics",
            "-o s3://acme-backups/db1 --continuous --encrypt-to \"$(cat backup-key.pub)\" "
            "--metrics-file /var/lib/node_exporter/myhaul-archive.prom" },
      } },
    { .name = "prune", .id = MH_COMMAND_PRUNE, .run = mh_command_prune, .is_for_cron = TRUE,
      .synopsis = "-d REPO [--keep-daily N ...] [OPTION...]",
      .summary = "Delete the backups that no --keep option keeps",
      .description = "It first checks the hashes of the newest backup, which is always kept. With no --keep option, "
                     "it only cleans up after unfinished runs. It needs no server and no decryption key.",
      .examples = {
          { "Show what would be deleted", "-d /backups --keep-daily 7 --keep-monthly 12 --dry-run" },
          { "Keep only the newest three", "-d /backups --keep-last 3" },
      } },
    { .name = "history", .id = MH_COMMAND_HISTORY, .run = mh_command_history,
      .synopsis = "-d REPO [--since POINT] [--until POINT] [OPTION...]",
      .summary = "List the transactions in the archived binlog",
      .description = "For each, it prints the time, the id, the rows that changed in each table, and the statement "
                     "if the server logged it. The time and the id can be given to load --until, and the id to undo. "
                     "It needs no server.",
      .examples = {
          { "What happened to a table this afternoon", "-d /backups -T shop.orders --since 14:00" },
          { "Find the UPDATE without a WHERE", "-d /backups --since 2026-01-31 --min-rows 1000" },
          { "The ids, for a script", "-d /backups -B shop --json | jq -r '.transactions[].id'" },
      } },
    { .name = "undo", .id = MH_COMMAND_UNDO, .run = mh_command_undo, .connects = TRUE, .takes_ids = TRUE,
      .synopsis = "-d REPO ID... [OPTION...]",
      .summary = "Take archived transactions back on the live server",
      .description = "In one transaction, it reverts only the rows and columns that they changed, and keeps later "
                     "writes. If one of those values has changed since, it changes nothing, names the rows, and the "
                     "exit status is 3. If it cannot be exact, as after DDL, the status is 2. Either way it prints "
                     "the load --until that restores the earlier rows beside the live ones.",
      .examples = {
          { "See the SQL, and check for conflicts", "-h db1 -u root -p -d /backups --dry-run 0-1-4711" },
          { "Take two transactions back", "-h db1 -u root -p -d /backups 0-1-4711 0-1-4712" },
          { "Only in one table, on a server without GTIDs", "-d /backups -T shop.orders binlog.000042:81920" },
      } },
    { .name = "lock", .id = MH_COMMAND_LOCK, .run = mh_command_lock, .connects = TRUE, .runs_program = TRUE,
      .synopsis = "[OPTION...] -- CMD [ARGUMENT...]",
      .summary = "Run a command under the global read lock",
      .description = "Commits and DDL are blocked until CMD ends. CMD is run without a shell, and gets the binlog "
                     "position in MYHAUL_BINLOG_FILE, MYHAUL_BINLOG_POSITION and MYHAUL_GTID_SET. Each is empty if "
                     "the server has none. MYHAUL_POSITION_EXACT is 1 or 0. On a replica, CMD also gets "
                     "MYHAUL_SOURCE_COUNT and, for each source n from 1, MYHAUL_SOURCE_n_CHANNEL, and the same with "
                     "HOST, PORT, BINLOG_FILE, BINLOG_POSITION, GTID_SET and POSITION_EXACT. The exit status is "
                     "that of CMD, or 125 if myhaul itself fails, for example by losing the lock while CMD runs. If "
                     "a signal stops myhaul, it releases the lock and sends SIGTERM to CMD.",
      .examples = {
          { "An LVM snapshot", "-u root -p -- lvcreate --snapshot --size 10G --name monday vg0/mysql" },
          { "A ZFS snapshot, named after the position",
            "-- sh -c 'zfs snapshot \"tank/mysql@$MYHAUL_BINLOG_FILE:$MYHAUL_BINLOG_POSITION\"'" },
      } },
    { 0 },
};
/* clang-format on */

const MhCommand *
mh_command_find(const char *name)
{
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        if (g_str_equal(command->name, name))
            return command;
    return NULL;
}

char *
mh_command_names(guint ids)
{
    GString *names = g_string_new(NULL);
    const char *pending = NULL;
    for (const MhCommand *command = mh_commands; command->name != NULL; command++) {
        if (!(command->id & ids))
            continue;
        if (pending != NULL)
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", pending);
        pending = command->name;
    }
    if (pending != NULL)
        g_string_append_printf(names, "%s%s", names->len > 0 ? " and " : "", pending);
    return g_string_free(names, FALSE);
}
