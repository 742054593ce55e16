#include "commands.h"

/* clang-format off */
const MhCommand mh_commands[] = {
    { .name = "dump", .id = MH_COMMAND_DUMP, .run = mh_command_dump,
      .synopsis = "-o DEST [OPTION...]",
      .summary = "Write one consistent dump of a server",
      .description = "Unless a filter says otherwise, it takes every database but the system's own, with its views, "
                     "routines, triggers, events and sequences.",
      .examples = {
          { "Everything, asking for the password", "-h db1 -u backup -p -o /backups/monday" },
          { "Two databases, with eight threads", "-B shop,crm -t 8 -o /backups/shop" },
          { "This year's rows of one table, as plain CSV",
            "-T shop.orders --where 'year = 2026' --format csv --compress none -o orders" },
          { "All but the tables named tmp_...", "-x '^(?!.*\\.tmp_)' -o /backups/lean" },
          { "Through a pipe", "-B shop -o - | ssh db2 myhaul load -d -" },
      } },
    { .name = "load", .id = MH_COMMAND_LOAD, .run = mh_command_load,
      .synopsis = "-d DUMP [OPTION...]",
      .summary = "Restore a dump to a server",
      .description = "It looks for obstacles first, such as a table that already exists, and names them all before "
                     "anything has changed. A load that was stopped goes on with --resume.",
      .examples = {
          { "Everything, and then prove it", "-h db2 -u root -p -d /backups/monday --verify" },
          { "One table, in place of the one that is there", "-d /backups/monday -T shop.orders --drop-table" },
          { "Yesterday's table beside the live one", "-d /backups/monday -T shop.orders --rename shop.orders=shop.old --skip-triggers" },
          { "What is in the way?", "-d /backups/monday --users --dry-run" },
          { "Go on after a failure", "-d /backups/monday --resume" },
      } },
    { .name = "verify", .id = MH_COMMAND_VERIFY, .run = mh_command_verify,
      .synopsis = "-d DUMP [--server] [OPTION...]",
      .summary = "Prove that a dump is whole, or that a server matches it",
      .description = "It reads every file and checks its hash, rows and digest. It connects to a server only with "
                     "--server. Damage or a difference ends it with status 3. Of an encrypted dump, without "
                     "--identity, it checks the hashes of all files.",
      .examples = {
          { "The files alone", "-d /backups/monday" },
          { "One database, against a server", "-d /backups/monday -B shop --server -h db2 -u root -p" },
      } },
    { .name = "info", .id = MH_COMMAND_INFO, .run = mh_command_info,
      .synopsis = "-d DUMP [--json]",
      .summary = "Show what a dump or a repository holds",
      .description = "It prints the source, time, replication position and tables, and reads no data file. Of a "
                     "repository it lists the backups, unless --before chooses one.",
      .examples = {
          { "For reading", "-d /backups/monday" },
          { "For a script", "-d /backups/monday --json | jq -r .position.gtid_set" },
          { "Did last night's backup run?", "-d /backups --max-age 26h" },
      } },
    { .name = "cat", .id = MH_COMMAND_CAT, .run = mh_command_cat,
      .synopsis = "-d DUMP [--format csv] [OPTION...]",
      .summary = "Write a dump as plain SQL, or one table as CSV",
      .description = "It needs no server, writes to standard output, and checks each file as it goes. The SQL is for "
                     "the stock client. The CSV follows RFC 4180: UTF-8, with a header, NULL as an empty field without "
                     "quotes, and bytes as hex.",
      .examples = {
          { "One database, through the stock client", "-d /backups/monday -B shop | mysql --binary-mode --comments" },
          { "A table for another tool", "-d /backups/monday -T shop.orders --format csv > orders.csv" },
      } },
    { .name = "copy", .id = MH_COMMAND_COPY, .run = mh_command_copy,
      .synopsis = "--to URL [--replicate] [OPTION...]",
      .summary = "Copy one server to another, and make that a replica if asked",
      .description = "It dumps and loads at once, through no disk, and restores events disabled. The connection options "
                     "are the source's, as is the option group [myhaul-source]. The target has only its URL and the "
                     "group [myhaul-target].",
      .examples = {
          { "Seed a replica, and wait until it has caught up", "-h db1 --to mysql://root@db2 --users --replicate --wait" },
          { "One database, and then prove it", "-h db1 -B shop --to mysql://root@db2:3307 --verify" },
          { "A second copy on the same server", "-B shop --rename shop=shop_test --to mysql://root@localhost" },
      } },
    { .name = "backup", .id = MH_COMMAND_BACKUP, .run = mh_command_backup, .is_for_cron = TRUE,
      .synopsis = "-o REPO [--keep-daily N ...] [OPTION...]",
      .summary = "Add a dated dump to a repository, and then prune it",
      .description = "Each backup is a complete dump, with the accounts if it may read them, and shares its unchanged "
                     "files with the one before. load, verify and cat take the newest of a repository. Away from a "
                     "terminal it prints only warnings and errors.",
      .examples = {
          { "A crontab line", "-o /backups --keep-daily 7 --keep-weekly 4 --keep-monthly 12" },
          { "Encrypted, to S3", "-o s3://acme-backups/db1 --keep-last 14 --encrypt-to \"$(cat backup-key.pub)\"" },
          { "With a log and metrics",
            "-o /backups -L /var/log/myhaul.log --metrics-file /var/lib/node_exporter/myhaul.prom" },
      } },
    { .name = "prune", .id = MH_COMMAND_PRUNE, .run = mh_command_prune, .is_for_cron = TRUE,
      .synopsis = "-d REPO [--keep-daily N ...] [OPTION...]",
      .summary = "Remove the backups that no --keep option keeps",
      .description = "It first checks the hashes of the newest backup, which always stays. With no --keep it only "
                     "clears what unfinished runs have left. It needs no server and no key.",
      .examples = {
          { "What would go?", "-d /backups --keep-daily 7 --keep-monthly 12 --dry-run" },
          { "All but the last three", "-d /backups --keep-last 3" },
      } },
    { .name = "lock", .id = MH_COMMAND_LOCK, .run = mh_command_lock, .runs_program = TRUE,
      .synopsis = "[OPTION...] -- CMD [ARGUMENT...]",
      .summary = "Run a command while the server is held still",
      .description = "No commit and no DDL gets through until CMD, which is run without a shell, has ended. Its "
                     "environment gains MYHAUL_BINLOG_FILE, MYHAUL_BINLOG_POSITION and MYHAUL_GTID_SET, each empty if "
                     "the server has none, and MYHAUL_POSITION_EXACT, 1 or 0. On a replica it also gains "
                     "MYHAUL_SOURCE_COUNT and, for each source n from 1, MYHAUL_SOURCE_n_CHANNEL and likewise HOST, "
                     "PORT, BINLOG_FILE, BINLOG_POSITION, GTID_SET and POSITION_EXACT. The exit status is that of CMD, or 125 for "
                     "every failure of myhaul itself, such as a lock that was lost while CMD ran. A signal that stops "
                     "myhaul drops the lock and sends SIGTERM to CMD.",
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

gboolean
mh_command_needs_server(const MhConfig *config)
{
    return (config->command->id &
            (MH_COMMAND_DUMP | MH_COMMAND_BACKUP | MH_COMMAND_COPY | MH_COMMAND_LOAD | MH_COMMAND_LOCK)) != 0 ||
           config->compare_server;
}
