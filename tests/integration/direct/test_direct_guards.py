"""What --direct refuses, what it leaves to SQL, and how it gets over a failure."""

import hashlib
import json
import os
import re
import shutil
import signal
import threading
from random import Random

import pytest

from harness.compare import assert_same
from harness.direct import DIRECT, assert_sound, load_watched, staged, stray_files
from harness.servers import binlog_options, free_port, wait_until
from harness.tap import Hangup, Tap

PARENT, CHILD = staged("parent"), staged("child")

SCHEMA = """
CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(99), KEY (v)) AUTO_INCREMENT = 500;
INSERT INTO parent WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 99)
    SELECT i, REPEAT(i, 40) FROM n;
CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id));
INSERT INTO child SELECT id, id FROM parent;
"""


@pytest.fixture
def dumped(myhaul, source, db, dump):
    source.script(SCHEMA, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    return dump


def assert_refused(myhaul, server, dump, cause, options=DIRECT, **keywords):
    assert cause in myhaul("load", "-d", dump, *options, on=server, status=2, **keywords).stderr
    assert cause in myhaul("load", "-d", dump, *options, "--dry-run", on=server, status=2, **keywords).stdout
    assert not server.databases()


def test_it_needs_to_skip_the_binlog(myhaul, target, dumped):
    assert_refused(myhaul, target, dumped, "--direct needs --skip-binlog", ["--direct"])


def test_it_refuses_with_a_replica_attached(myhaul, new_server, flavor, dumped):
    primary = new_server(*binlog_options(flavor, 7), tcp=True)
    replica = new_server(*binlog_options(flavor, 8))
    primary.script("SET sql_log_bin = 0; CREATE USER r@127.0.0.1; GRANT REPLICATION SLAVE ON *.* TO r@127.0.0.1")
    route = f"CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {primary.port}, MASTER_USER = 'r'"
    if not replica.is_mariadb:
        route = route.replace("MASTER TO", "REPLICATION SOURCE TO").replace("MASTER_", "SOURCE_")
    replica.script(f"{route}; START REPLICA")
    senders = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE COMMAND LIKE 'Binlog Dump%'"
    wait_until(lambda: primary.value(senders), "the replica to attach")
    assert_refused(myhaul, primary, dumped, "a replica is attached (r@")


def test_it_refuses_on_a_cluster_member(myhaul, new_server, flavor, dumped):
    if flavor == "mariadb":
        library, port = "/usr/lib/galera/libgalera_smm.so", free_port()
        options = ["--wsrep-on", f"--wsrep-provider={library}", "--wsrep-cluster-address=gcomm://"]
        options += [f"--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:{port};gcache.size=1M"]
        options += ["--wsrep-node-address=127.0.0.1", "--binlog-format=ROW"]
    else:
        options = ["--plugin-load-add=group_replication.so", "--group-replication-start-on-boot=OFF"]
        options += ["--group-replication-group-name=aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"]
    assert_refused(myhaul, new_server(*options), dumped, "a member of a cluster")


def test_it_refuses_a_directory_that_is_not_the_servers(myhaul, new_server, target, dumped):
    # The server goes on in its directory, whatever now has that one's name.
    server = new_server()
    real = server.datadir.rename(server.directory / "moved")
    load = ["load", "-d", dumped, *DIRECT]
    assert "cannot write in the server's data directory" in myhaul(*load, on=server, status=2).stderr
    server.datadir.mkdir()
    shutil.copy(real / "ibdata1", server.datadir)
    assert "no process that can be seen from here uses it" in myhaul(*load, on=server, status=2).stderr
    shutil.rmtree(server.datadir)
    server.datadir.symlink_to(target.datadir)
    assert "another process uses it" in myhaul(*load, on=server, status=2).stderr
    server.datadir.unlink()
    real.rename(server.datadir)
    assert server.databases() == target.databases() == []


def test_the_privileges_that_it_names_are_enough(myhaul, source, target, db, dumped):
    skipping = "BINLOG ADMIN" if target.is_mariadb else "SESSION_VARIABLES_ADMIN"
    target.script(f"CREATE USER importer@localhost; GRANT {skipping} ON *.* TO importer@localhost")
    try:
        target.sql(f"GRANT CREATE, INSERT, DELETE, REFERENCES ON {db}.* TO importer@localhost")
        for lack in ("the RELOAD privilege", "the PROCESS privilege", "DROP, LOCK TABLES ON"):
            assert_refused(myhaul, target, dumped, lack, user="importer")
        target.sql(f"GRANT SELECT, ALTER, DROP, LOCK TABLES ON {db}.* TO importer@localhost")
        target.sql("GRANT RELOAD, PROCESS ON *.* TO importer@localhost")
        if target.is_mariadb:
            assert_refused(myhaul, target, dumped, "the SUPER privilege", user="importer")
            target.sql("GRANT SUPER ON *.* TO importer@localhost")
        assert "2 direct" in myhaul("load", "-d", dumped, *DIRECT, on=target, user="importer").stderr
    finally:
        target.sql("DROP USER importer@localhost")
    assert_same(source, target, db)


def test_the_plan_and_the_summary_give_each_tables_way(myhaul, source, target, db, dump):
    ways = {
        "plain (v INT PRIMARY KEY) COMMENT 'ROW_FORMAT=REDUNDANT'": "direct",
        "redundant (v INT) ROW_FORMAT=REDUNDANT": "through SQL, since it has ROW_FORMAT=REDUNDANT",
        "heap (v INT) ENGINE=MyISAM": "through SQL, since it is not InnoDB",
        "stored_one (v INT PRIMARY KEY, g INT AS (v) STORED)": "direct",
        "czech (v CHAR(3) COLLATE utf8mb4_czech_ci PRIMARY KEY)": "through SQL, since index PRIMARY orders a char by",
        "words (v CHAR(1) PRIMARY KEY, FULLTEXT ft (v))": "direct, but index ft is FULLTEXT, so the server builds it",
    }
    for table in ways:
        source.script(f"CREATE TABLE {table}; INSERT INTO {table.split()[0]} (v) VALUES (1)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    plan = myhaul("load", "-d", dump, *DIRECT, "--dry-run", on=target).stdout
    assert not target.databases()
    load = load_watched(myhaul, Tap(target), dump, "--verify")
    for table, way in ways.items():
        name = table.split()[0]
        assert f"table {db}.{name}: {way}" in plan
        assert f"table {db}.{name}: {way}" in load.result.stderr
        assert load.went_direct(db, name) == way.startswith("direct")
    assert sum(text.startswith("CHECK TABLE") for text in load.statements) == 3
    assert_same(source, target, db)

    again = myhaul("load", "-d", dump, *DIRECT, "--if-exists", "truncate", on=target)
    assert again.stderr.count("since it exists already") == len(ways)
    for setting in ({"innodb_file_per_table": "OFF"}, {"innodb_default_row_format": "redundant"}):
        with target.globals(**setting):
            plan = myhaul("load", "-d", dump, *DIRECT, "--drop-table", "--dry-run", on=target).stdout
        assert f"plain: through SQL, since {next(iter(setting))} is" in plan


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mysql-5.7"])
def test_a_version_that_is_not_listed_gets_sql(myhaul, source, target, db, dump, flavor):
    source.script("CREATE TABLE t (v INT PRIMARY KEY); INSERT INTO t VALUES (1)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert (
        f"not tested with version {flavor.partition('-')[2]}" in myhaul("load", "-d", dump, *DIRECT, on=target).stderr
    )
    assert_same(source, target, db)


def write_dump(folder, tables):
    """In mydumper's layout, which has no digests to keep up. Each table has a definition, and files of rows."""
    folder.mkdir()
    (folder / "metadata").write_text("Started dump at: 2020-01-01 00:00:00\nFinished dump at: 2020-01-01 00:00:01\n")
    (folder / "d-schema-create.sql").write_text("CREATE DATABASE `d`;\n")
    for name, (columns, *files) in tables.items():
        create = (
            f"CREATE TABLE `{name}` ({columns}) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;\n"
        )
        (folder / f"d.{name}-schema.sql").write_text(create)
        for number, rows in enumerate(files):
            head = "/*!40101 SET NAMES binary*/;\n/*!40103 SET TIME_ZONE='+00:00' */;\n"
            (folder / f"d.{name}.{number:05}.sql").write_text(f"{head}INSERT INTO `{name}` VALUES\n{rows};\n")
    return folder


UNFIT = [
    ("`v` varchar(9), UNIQUE KEY `u` (`v`)", "('é'),(NULL),(NULL),('E ')", "two rows are equal in key u"),
    ("`v` double NOT NULL, PRIMARY KEY (`v`)", "(0),(-0e0)", "two rows are equal in key PRIMARY"),
    ("`v` tinyint", "(127),(128)", "row 2 has an unusual value in column v"),
    ("`v` int NOT NULL", "(NULL)", "unusual"),
    ("`v` decimal(4,2)", "(100.00)", "unusual"),
    ("`v` datetime", "('2020-01-01 24:00:00')", "unusual"),
    ("`v` varchar(2)", "('ééé')", "unusual"),
    ("`v` text", "(0xC328)", "unusual"),
    ("`v` text CHARACTER SET utf8mb3", "('😀')", "unusual"),
    ("`v` enum('a')", "('b')", "unusual"),
    ("`v` point", "(0x000000000102000000)", "unusual"),
    ("`v` varchar(2) CHARACTER SET gbk", "('abc')", "has text that does not fit"),
    ("`v` varchar(9) CHARACTER SET gbk", "(0x8120)", "has text that does not fit"),
    ("`v` int, CONSTRAINT `c` CHECK ((`v` > 0))", "(0)", "breaks a CHECK"),
    ("`v` int DEFAULT NULL CHECK (`v` > 0)", "(0)", "breaks a CHECK"),
]


def test_rows_that_sql_refuses_are_refused(myhaul, target, tmp_path):
    for number, (columns, rows, cause) in enumerate(UNFIT):
        # A -0 for MariaDB is refused before the load begins.
        if target.is_mariadb and ("CHECK" in columns or "-0e0" in rows):
            continue
        if "PRIMARY" not in columns:
            rows = ",".join(f"({key},{value})" for key, value in enumerate(rows[1:-1].split("),(")))
            columns = f"`id` int NOT NULL, {columns}, PRIMARY KEY (`id`)"
        dump = write_dump(tmp_path / str(number), {"t": (columns, rows)})
        load = myhaul("load", "-d", dump, *DIRECT, "--drop-table", on=target, status=1)
        assert any("goes through SQL after all" in line and cause in line for line in load.warnings), load.stderr
        assert target.value("SELECT COUNT(*) FROM d.t") == 0
    assert not stray_files(target)


def test_rows_out_of_order_are_sorted(myhaul, target, tmp_path):
    def rows(numbers):
        return ",\n".join(f"({n},'{n:0150}')" for n in numbers)

    columns = "`id` int NOT NULL, `v` text, PRIMARY KEY (`id`)"
    tables = {
        "within": (columns, rows([*range(1, 2000), 0])),
        "between": (columns, *(rows(range(n, 2000, 2)) for n in (0, 1))),
    }
    load = myhaul("load", "-d", write_dump(tmp_path / "dump", tables), *DIRECT, "--verify", "-v", on=target)
    assert load.stderr.count("so they are sorted") == 2
    assert "2 direct" in load.stderr
    for table in tables:
        assert target.sql(f"SELECT id FROM d.{table} ORDER BY id") == [(n,) for n in range(2000)]


# The last two are mostly NULL or alike, so that such keys lie on both sides of the seams between parts.
IN_PARTS = """`id` int NOT NULL, `v` varchar(400) NOT NULL, `u` varbinary(400), `d` int, PRIMARY KEY (`id`),
    UNIQUE KEY `prefix` (`v`(330)), UNIQUE KEY `nulls` (`u`, `v`), KEY `falling` (`d` DESC, `v`(200) DESC)"""


@pytest.mark.threaded
def test_indexes_are_built_in_parts(myhaul, source, target, tmp_path):
    def row(n):
        text = hashlib.sha256(b"%d" % n).hexdigest() * 6
        return f"({n},'{text}',{'NULL' if n % 9 else n % 4},{n % 3 or 'NULL'})"

    def files(numbers, *cuts):
        return [",\n".join(map(row, numbers[start:end])) for start, end in zip((0, *cuts), (*cuts, None), strict=True)]

    count = 4500
    tables = {
        # Files that fill leaves of their own stand between others that are too short for that.
        "ordered": (IN_PARTS, *files(range(count), 1, 600, *range(700, 4000, 150))),
        "shuffled": (IN_PARTS, *files(Random(1).sample(range(count), count), 1500, 3000)),
    }
    dump, trace = write_dump(tmp_path / "dump", tables), tmp_path / "trace"
    load = myhaul("load", "-d", dump, *DIRECT, "-t", 8, "--trace", trace, "-v", on=target)
    assert "2 direct" in load.stderr
    assert load.stderr.count("so they are sorted") == 1
    jobs = [json.loads(line).get("work") for line in trace.read_text().splitlines()]
    assert jobs.count("fill index") >= 2 * jobs.count("close index") == 2 * 8
    myhaul("load", "-d", dump, on=source)
    assert_sound(source, target, "d")


def test_a_damaged_dump_is_not_imported(myhaul, target, db, dumped):
    (chunk,) = (dumped / "data" / db / "parent").iterdir()
    chunk.write_bytes(chunk.read_bytes()[:-1] + b"?")
    load = load_watched(myhaul, Tap(target), dumped, status=3)
    assert f"ALTER TABLE `{db}`.`{PARENT}` IMPORT TABLESPACE" not in load.statements


@pytest.mark.parametrize("fault", ["a damaged page", "a changed row", "a lost connection"])
def test_a_failed_import_falls_back(myhaul, source, target, db, dumped, fault):
    def before(statement):
        imports = statement.text.endswith(f"`{PARENT}` IMPORT TABLESPACE")
        if imports and fault == "a damaged page":
            with (target.datadir / db / f"{PARENT}.ibd").open("r+b") as file:
                file.seek(4 * 16384 + 200)
                file.write(b"damage")
        elif imports and fault == "a lost connection":
            raise Hangup
        elif statement.reads("v") and fault == "a changed row":
            target.sql(f"UPDATE {db}.{PARENT} SET v = '' WHERE id = 5")

    load = load_watched(myhaul, Tap(target, before), dumped)
    cause = {"a damaged page": "its import failed", "a changed row": "the rows that were read back"}
    assert f"parent: through SQL, since {cause.get(fault, 'the connection was lost')}" in load.result.stderr
    assert_same(source, target, db)
    assert_sound(source, target, db)
    assert not stray_files(target)


@pytest.mark.parametrize(
    ("suffix", "offset", "cause"),
    [
        (".cfg", 3, "its .cfg file is of an unknown kind"),
        (".ibd", 55, "its tablespace is of an unknown kind"),
        (".ibd", 16000, "an unknown kind of checksum"),
    ],
)
@pytest.mark.parametrize("flavor", ["mariadb"])
def test_files_of_an_unknown_form_go_through_sql(myhaul, source, target, db, dumped, suffix, offset, cause):
    def before(statement):
        if statement.text.endswith(f"`{PARENT}` FOR EXPORT"):
            tap.after_reply = spoil

    def spoil():
        with (target.datadir / db / f"{PARENT}{suffix}").open("r+b") as file:
            file.seek(offset)
            file.write(b"?")

    load = load_watched(myhaul, tap := Tap(target, before), dumped, "-t", 1)
    assert cause in " ".join(load.result.warnings)
    assert_same(source, target, db)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_file_gets_the_owner_and_mode_of_the_servers_own(myhaul, target, db, dumped):
    path = target.datadir / db / f"{PARENT}.ibd"

    def before(statement):
        if statement.text.endswith(f"`{PARENT}` FOR EXPORT"):
            os.chown(path, 4321, 8765)
            path.chmod(0o664)

    assert load_watched(myhaul, Tap(target, before), dumped).went_direct(db, "parent")
    status = path.with_stem("parent").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (4321, 8765, 0o664)


def kill_at(myhaul, server, dump, moment, then=lambda name: None, options=()):
    """Kills a load as the second of its two tables comes to `moment`, and returns that table."""
    started, names = [], []

    def before(statement):
        if found := re.search(f"`({PARENT}|{CHILD})` {moment}", statement.text):
            names.append(found[1])
            if len(set(names)) == 2:
                wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGKILL)
                then(found[1])

    with Tap(server, before).running(myhaul, "load", "-d", dump, *DIRECT, "-t", 1, *options) as process:
        started.append(process)
        process.wait(-signal.SIGKILL)
    return "child" if names[-1] == CHILD else "parent"


@pytest.mark.parametrize(
    ("moment", "sequel"),
    [
        ("FOR EXPORT", ["--resume", *DIRECT]),
        ("DISCARD", ["--resume", *DIRECT]),
        ("IMPORT", ["--resume", *DIRECT]),
        ("IMPORT", ["--resume", "--skip-binlog"]),
        ("IMPORT", ["--drop-table"]),
        ("FORCE INDEX", ["--resume", *DIRECT]),
        ("TO", ["--resume", *DIRECT]),
        ("TO", ["--drop-table"]),
    ],
    ids=str,
)
def test_a_killed_load_goes_on(myhaul, source, target, db, dumped, moment, sequel):
    def leave_files(name):
        # They then lie there, and the server does not know of them.
        if moment == "IMPORT":
            (target.datadir / db / f"{name}.ibd").write_bytes(bytes(65536))

    (finished,) = {"parent", "child"} - {kill_at(myhaul, target, dumped, moment, leave_files)}
    tap = Tap(target)
    with tap.running(myhaul, "load", "-d", dumped, *sequel, "--verify") as process:
        result = process.wait()
    if "--resume" in sequel:
        again = f"{staged(finished)}` IMPORT|`{finished}` CHARACTER SET"
        assert not [each.text for each in tap.statements if re.search(again, each.text)]
    assert ("2 direct" in result.stderr) == ("--direct" in sequel)
    assert_same(source, target, db)
    assert not stray_files(target)


@pytest.mark.parametrize("sequel", [["--resume", *DIRECT], ["--drop-table"], ["--if-exists", "truncate"]], ids=str)
def test_a_killed_import_beside_the_tables_in_use_is_cleared(myhaul, source, target, db, dump, sequel):
    # On MySQL, a table with a CHECK of such a name is staged in a database of its own.
    source.script(SCHEMA + "ALTER TABLE parent ADD CONSTRAINT is_known CHECK (v <> '?')", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    kill_at(myhaul, target, dump, "IMPORT", options=["--drop-table"])
    assert stray_files(target)
    myhaul("load", "-d", dump, *sequel, on=target)
    assert_same(source, target, db)
    assert target.databases() == [db]
    assert not stray_files(target)


def test_a_load_that_is_stopped_during_an_import_leaves_no_files(myhaul, source, target, db, dumped):
    started = []

    class Stopper(Tap):
        def rewrite(self, statement):
            if not statement.text.endswith("IMPORT TABLESPACE"):
                return None
            wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGTERM)
            return "DO SLEEP(60)"

    with Stopper(target).running(myhaul, "load", "-d", dumped, *DIRECT, "-t", 1) as process:
        started.append(process)
        process.wait(128 + signal.SIGTERM)
    assert not [file for file in stray_files(target) if file.suffix == ".cfg"]
    myhaul("load", "-d", dumped, "--resume", *DIRECT, on=target)
    assert_same(source, target, db)
    assert not stray_files(target)


def test_a_table_created_since_a_stopped_import_is_not_dropped(myhaul, target, db, dumped):
    table = kill_at(myhaul, target, dumped, "FORCE INDEX")
    target.sql(f"CREATE TABLE {table} (id INT)", db=db)
    resume = ["load", "-d", dumped, "--resume", *DIRECT]
    assert f"{table} was created since the load stopped" in myhaul(*resume, on=target, status=2).stderr
    target.sql(f"DROP TABLE {table}", db=db)
    assert f"the import of table {db}.{table} did not finish" in myhaul(*resume, on=target).stderr


@pytest.mark.parametrize("flavor", ["mariadb"])
@pytest.mark.parametrize("victim", ["QUERY", "CONNECTION"])
def test_a_killed_checkpoint_puts_the_settings_back(myhaul, target, dumped, victim):
    settings = "SELECT @@innodb_max_dirty_pages_pct, @@innodb_max_dirty_pages_pct_lwm, @@innodb_io_capacity"
    before = target.sql(settings)
    kills = []

    def kill_once(statement):
        if statement.text.startswith("BEGIN NOT ATOMIC") and not kills:
            # As the statement does on a busy server.
            target.sql("SET GLOBAL innodb_max_dirty_pages_pct = 0")
            kills.append(threading.Timer(0.02, target.sql, [f"KILL {victim} IS_USED_LOCK('myhaul-checkpoint')"]))
            kills[0].start()

    load_watched(myhaul, Tap(target, kill_once), dumped, status=(0, 1))
    kills[0].join()
    assert target.sql(settings) == before


def test_it_needs_one_more_connection_than_sql(myhaul, target, dumped):
    target.script("CREATE USER few@localhost WITH MAX_USER_CONNECTIONS 4; GRANT ALL ON *.* TO few@localhost")
    try:
        assert "2 direct" in myhaul("load", "-d", dumped, *DIRECT, "-t", 2, on=target, user="few").stderr
    finally:
        target.sql("DROP USER few@localhost")


def test_names_that_the_server_treats_specially(myhaul, source, target, db, dump):
    source.script("CREATE TABLE con (ss INT PRIMARY KEY, `ß` BIGINT, KEY (`ß`)); INSERT INTO con VALUES (1, 2)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert "1 direct" in myhaul("load", "-d", dump, *DIRECT, on=target).stderr
    assert_sound(source, target, db)
    myhaul("load", "-d", dump, "--if-exists", "truncate", on=target)
    assert_same(source, target, db)
