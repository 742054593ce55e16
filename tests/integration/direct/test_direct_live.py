"""--direct for rows that come only once: in a copy, or through a pipe."""

import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.backups import new_identity
from harness.bank import Bank
from harness.busy import account, create_table
from harness.cluster import RUNNING
from harness.compare import assert_same
from harness.direct import DIRECT, assert_sound, staged, stray_files
from harness.live import leftovers
from harness.servers import wait_until
from harness.tap import Hangup, Tap

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])
each_kind = pytest.mark.parametrize("flavor", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.slow)])
slow_kinds = pytest.mark.parametrize(
    "flavor",
    [pytest.param("mariadb", marks=pytest.mark.slow), pytest.param("mysql-8.4", marks=pytest.mark.exhaustive)],
)

SMALL_CHUNKS = ("--chunk-size", "20K")
FALLS_BACK = "goes through SQL after all"
HINT = "--direct would load"


def scratch_files(process, server):
    """The nameless files that it has open in the top of the data directory."""
    found = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            if re.fullmatch(rf"{re.escape(str(server.datadir))}/#\d+ \(deleted\)", os.readlink(link)):
                found.append(link)
        except FileNotFoundError:
            pass
    return found


def url_of(tap):
    return f"mysql://root@localhost?socket={tap.path}&ssl-mode=disabled"


@pytest.fixture
def piped(myhaul, source, db):
    """Starts a load from a pipe, and gives it all but the end of a table. The block gets the process, and a function
    that sends the rest."""
    create_table(source, db, "t", 300)
    stream = myhaul("dump", "-B", db, "-o", "-", *SMALL_CHUNKS, "--compress", "none", on=source).output

    @contextmanager
    def start(target, *options, **keywords):
        theirs, ours = os.pipe()
        process = myhaul.start("load", "-d", "-", *DIRECT, *options, on=target, stdin=theirs, **keywords)
        os.close(theirs)
        with open(ours, "wb") as pipe:
            pipe.write(stream[:250_000])
            pipe.flush()
            yield process, lambda: pipe.write(stream[250_000:])

    return start


@pytest.mark.threaded
@each_kind
def test_a_copy_imports_tables_whose_chunks_come_in_any_order(myhaul, source, target, db):
    for number in range(6):
        create_table(source, db, f"t{number}", 400 if number == 0 else 60)
    create_table(source, db, "plain", 50, "MyISAM")
    source.script(
        """ALTER TABLE t0 ADD KEY (origin, id), STATS_AUTO_RECALC = 0;
        CREATE TABLE child (id INT AUTO_INCREMENT PRIMARY KEY, t INT, FOREIGN KEY (t) REFERENCES t0 (id))
            STATS_AUTO_RECALC = 0;
        ANALYZE TABLE child; INSERT INTO child (t) SELECT id FROM t0;
        CREATE TABLE bare (id INT PRIMARY KEY, t INT, FOREIGN KEY (t) REFERENCES t0 (id))""",
        db,
    )
    tap = Tap(target)
    with tap.listening():
        result = myhaul("copy", "--to", url_of(tap), "-B", db, "-t", 2, *SMALL_CHUNKS, *DIRECT, on=source)
    assert "7 direct, 2 through SQL" in result.stderr
    assert "bare: through SQL, since it gets no rows" in result.stderr
    assert not result.warnings
    assert sum(each.reads("body") and staged("t0") in each.text for each in tap.statements) > 1
    assert_same(source, target, db)
    assert_sound(source, target, db)
    assert leftovers(target) == stray_files(target) == []


@each_kind
def test_a_masked_key_is_sorted_in_a_renamed_copy_that_is_swapped_in(myhaul, source, target, db, tmp_path):
    create_table(source, db, "t", 200)
    target.create_database("staging")
    create_table(target, "staging", "t", 1)
    rules = tmp_path / "rules.cnf"
    rules.write_text(f"[`{db}`.`t`]\n`id` = apply '1000 - '\n")
    options = ["--defaults-file", rules, "--rename", f"{db}=staging", "--drop-table", "--verify", "-v"]
    result = myhaul("copy", "--to", target.url, "-B", db, *SMALL_CHUNKS, *DIRECT, *options, on=source)
    assert "so they are sorted" in result.stderr
    assert "1 direct" in result.stderr
    assert target.sql("SELECT id FROM staging.t ORDER BY id") == [(n,) for n in range(800, 1000)]
    assert leftovers(target) == []


@only_mariadb
def test_an_encrypted_pipe_is_kept_encrypted_and_falls_back_without_a_second_reading(
    myhaul, source, target, db, tmp_path
):
    create_table(source, db, "t", 200)
    create_table(source, db, "other", 5)
    key, kept, left = tmp_path / "key", [], []

    def before(statement):
        if statement.reads("body") and staged("t") in statement.text and not kept:
            kept.extend(file.read_bytes() for file in scratch_files(loading, target))
            target.sql(f"UPDATE {db}.{staged('t')} SET body = '' WHERE id = 5")
        elif statement.text.startswith("RENAME"):
            left.extend(scratch_files(loading, target))

    with (tap := Tap(target, before)).listening():
        writer = ["dump", "-B", db, "-o", "-", *SMALL_CHUNKS, "--compress", "none", "--encrypt-to", new_identity(key)]
        reader = ["load", "-d", "-", "-S", tap.path, "-u", "root", "--ssl-mode", "disabled", "--identity", key]
        dumping, loading = myhaul.pipe(writer, [*reader, *DIRECT, "-t", 1, "--verify"], source, None)
        dumping.wait()
        stderr = loading.wait().stderr
    assert "t: through SQL, since the rows that were read back" in stderr
    assert "other: direct" in stderr
    assert sum(map(len, kept)) > 200_000
    assert not [content for content in kept if b"x" * 20 in content]
    assert not left
    assert_same(source, target, db)


@only_mariadb
@pytest.mark.parametrize("end", [None, signal.SIGTERM, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
def test_a_load_that_is_cut_short_leaves_the_table_in_use(piped, source, target, db, end):
    target.create_database(db)
    create_table(target, db, "t", 1)
    with piped(target, "--drop-table") as (process, _):
        wait_until(lambda: staged("t") in leftovers(target), "the import to begin")
        if end:
            process.send_signal(end)
            process.wait(-end if end == signal.SIGKILL else 128 + end)
    if not end:
        process.wait(3)
    assert target.value(f"SELECT COUNT(*) FROM {db}.t") == 1
    if end == signal.SIGKILL:
        with piped(target, "--drop-table") as (process, send_rest):
            send_rest()
        process.wait()
        assert_same(source, target, db)
    assert leftovers(target) == stray_files(target) == []


@only_mariadb
def test_a_stream_in_mydumpers_format(myhaul, source, target, db):
    create_table(source, db, "t", 100)
    writer = ["dump", "-B", db, "-o", "-", "--layout", "mydumper", *SMALL_CHUNKS]
    dumping, loading = myhaul.pipe(writer, ["load", "-d", "-", *DIRECT], source, target)
    dumping.wait()
    assert "1 direct" in loading.wait().stderr
    assert_same(source, target, db)


@only_mariadb
def test_a_table_whose_rows_cannot_be_kept_goes_through_sql_while_they_arrive(piped, source, target, db):
    with piped(target, prefix=["prlimit", "--fsize=150000"]) as (process, send_rest):
        wait_until(lambda: target.sql("SELECT 1 FROM information_schema.TABLES WHERE TABLE_NAME = 't'"), "the table")
        wait_until(lambda: target.value(f"SELECT COUNT(*) FROM {db}.t") > 150, "rows from before and after")
        wait_until(lambda: not scratch_files(process, target), "the room to be given back")
        send_rest()
    assert FALLS_BACK in process.wait().stderr
    assert_same(source, target, db)
    assert leftovers(target) == []


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("flavor", "words", "way"),
    [
        ("mariadb", "IMPORT TABLESPACE", "through SQL"),
        pytest.param("mariadb", "FOR EXPORT", "direct", marks=pytest.mark.slow),
        pytest.param("mariadb", "RENAME", "direct", marks=pytest.mark.slow),
        pytest.param("mysql-8.4", "IMPORT TABLESPACE", "through SQL", marks=pytest.mark.slow),
        pytest.param("mysql-8.4", "AUTO_INCREMENT = ", "direct", marks=pytest.mark.exhaustive),
    ],
)
def test_a_copy_outlasts_its_target_connections(myhaul, source, target, db, words, way):
    create_table(source, db, "t", 200)
    source.sql("ALTER TABLE t MODIFY id INT AUTO_INCREMENT", db=db)
    target.create_database(db)
    create_table(target, db, "t", 1)
    losses = []

    def before(statement):
        if words in statement.text and not losses:
            losses.append(statement)
            raise Hangup

    with (tap := Tap(target, before)).listening():
        options = ["-B", db, "-t", 2, *SMALL_CHUNKS, *DIRECT, "--drop-table", "--verify"]
        stderr = myhaul("copy", "--to", url_of(tap), *options, on=source).stderr
    assert "connecting again" in stderr
    assert "starting over with a new snapshot" not in stderr
    assert f"t: {way}" in stderr
    assert_same(source, target, db)
    assert leftovers(target) == stray_files(target) == []


@only_mariadb
def test_a_copy_that_loses_its_connection_as_it_removes_its_journal_is_done(myhaul, source, target, db):
    create_table(source, db, "t", 20)
    target.create_database(db)
    create_table(target, db, "t", 1)

    def before(statement):
        if re.fullmatch(r"DROP TABLE IF EXISTS `\w+`.`_myhaul_load_[0-9a-f]+`", statement.text):
            raise Hangup

    with (tap := Tap(target, before)).listening():
        result = myhaul("copy", "--to", url_of(tap), "-B", db, *DIRECT, "--drop-table", on=source)
    assert "connecting again" in result.stderr
    assert "staged tables stay" not in result.stderr
    assert_same(source, target, db)
    assert leftovers(target) == []


@slow_kinds
def test_a_load_outlasts_a_crash_of_its_target_in_the_middle_of_a_table(piped, source, new_server, db):
    target = new_server("--innodb-flush-log-at-trx-commit=1")
    with piped(target, "--reconnect-timeout", "2m") as (process, send_rest):
        wait_until(lambda: staged("t") in leftovers(target), "the import to begin")
        wait_until(lambda: sum(file.stat().st_size for file in scratch_files(process, target)) > 150_000, "the rows")
        target.kill()
        target.start()
        send_rest()
    assert "connecting again" in process.wait().stderr
    assert_same(source, target, db)
    assert leftovers(target) == stray_files(target) == []


@pytest.mark.slow
def test_a_replica_that_is_seeded_beside_writers_outlasts_a_crash(myhaul, cluster):
    east, replica = cluster.primaries["east"], cluster.replica
    bank = Bank(east, "east")
    flushing = replica.value("SELECT @@innodb_flush_log_at_trx_commit")
    replica.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 1")
    with bank.trading():
        result = myhaul("copy", "--to", replica.url, "--direct", "--replicate", "--verify", on=east)
        assert "0 through SQL" in result.stderr
        bank.await_transfers(20)
        cluster.catch_up("")
        replica.kill()
        replica.start()
        wait_until(lambda: cluster.threads()[""] == RUNNING, "replication to go on")
    assert replica.value("SELECT @@innodb_flush_log_at_trx_commit") == flushing
    cluster.assert_converges()
    assert_sound(east, replica, "east")
    if east.is_mariadb:
        assert "-13-" not in replica.value("SELECT @@gtid_binlog_state")
    else:
        assert replica.value("SELECT GTID_SUBTRACT(@@gtid_executed, %s)", east.value("SELECT @@gtid_executed")) == ""


@each_kind
def test_a_large_load_that_could_go_direct_says_so(myhaul, source, target, db):
    def hints(*options, table="t", to=target.url):
        plan = myhaul("copy", "--to", to, "-T", f"{db}.{table}", "--dry-run", *options, on=source)
        return [line for line in plan.stderr.splitlines() if HINT in line]

    for name, option in {"t": "", "small": "", "packed": "ROW_FORMAT = COMPRESSED"}.items():
        source.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY) STATS_AUTO_RECALC = 0 {option} SELECT 1 AS id", db=db)
    large = "n_rows = 1000000, clustered_index_size = 65536"
    source.sql(f"UPDATE mysql.innodb_table_stats SET {large} WHERE database_name = %s AND table_name <> 'small'", db)
    # Each kind of server reads those again after one of these.
    source.script("RENAME TABLE t TO x, x TO t, packed TO x, x TO packed; FLUSH TABLES t, packed", db)

    (line,) = hints("--skip-binlog")
    assert line.endswith("100% of this data several times faster")
    assert hints(table="small") == hints(table="packed") == hints(*DIRECT) == []
    with account(target, "CREATE", "INSERT", "DELETE", "DROP", "ALTER", "INDEX") as user:
        (line,) = hints(to=target.url.replace("root@", f"{user}@"))
    assert "It needs --skip-binlog" in line
    assert "The account would need RELOAD" in line
    assert myhaul("copy", "--to", target.url, "-T", f"{db}.t", on=source).stderr.count(HINT) == 1
    assert_same(source, target, db, ignore=[("table", "small"), ("table", "packed")])
