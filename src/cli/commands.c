#include "commands.h"

/* clang-format off */
const MhCommand mh_commands[] = {
    { .name = "dump", .id = MH_COMMAND_DUMP, .run = mh_command_dump,
      .synopsis = "-o DIR [OPTION...]",
      .summary = "Write one consistent dump of a server",
      .description = "Unless a filter says otherwise, it takes every database but the system's own, with its views, "
                     "routines, triggers, events and sequences.",
      .examples = {
          { "Everything, asking for the password", "-h db1 -u backup -p -o /backups/monday" },
          { "Two databases, with eight threads", "-B shop,crm -t 8 -o /backups/shop" },
          { "This year's rows of one table, as plain CSV",
            "-T shop.orders --where 'year = 2026' --format csv --compress none -o orders" },
          { "All but the tables named tmp_...", "-x '^(?!.*\\.tmp_)' -o /backups/lean" },
      } },
    { .name = "load", .id = MH_COMMAND_LOAD, .run = mh_command_load,
      .synopsis = "-d DUMP [OPTION...]",
      .summary = "Restore a dump to a server",
      .description = "It looks for obstacles first, such as a table that already exists, and names them all before "
                     "anything has changed. A load that was stopped goes on with --resume.",
      .examples = {
          { "Everything, and then prove it", "-h db2 -u root -p -d /backups/monday --verify" },
          { "One table, in place of the one that is there", "-d /backups/monday -T shop.orders --drop-table" },
          { "Yesterday's table beside the live one", "-d /backups/monday -T shop.orders --rename shop.orders=shop.old" },
          { "What is in the way?", "-d /backups/monday --users --dry-run" },
          { "Go on after a failure", "-d /backups/monday --resume" },
      } },
    { .name = "verify", .id = MH_COMMAND_VERIFY, .run = mh_command_verify,
      .synopsis = "-d DUMP [--server] [OPTION...]",
      .summary = "Prove that a dump is whole, or that a server matches it",
      .description = "It reads every file and checks its hash, rows and digest. It connects to a server only with "
                     "--server. Damage or a difference ends it with status 3.",
      .examples = {
          { "The files alone", "-d /backups/monday" },
          { "One database, against a server", "-d /backups/monday -B shop --server -h db2 -u root -p" },
      } },
    { .name = "info", .id = MH_COMMAND_INFO, .run = mh_command_info,
      .synopsis = "-d DUMP [--json]",
      .summary = "Show what a dump holds",
      .description = "It prints the source, time, replication position and tables, and reads no data file.",
      .examples = {
          { "For reading", "-d /backups/monday" },
          { "For a script", "-d /backups/monday --json | jq -r .position.gtid_set" },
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
    return (config->command->id & (MH_COMMAND_DUMP | MH_COMMAND_LOAD | MH_COMMAND_LOCK)) != 0 || config->compare_server;
}
