"""However a load is stopped, --resume ends with exactly the right rows and does no finished work again."""

import itertools
import os
import shutil
import signal
from random import Random

import pytest

from harness.compare import assert_same
from harness.dumps import Dump
from harness.servers import wait_until
from harness.tap import Hangup, Tap

ROUNDS = int(os.environ.get("MYHAUL_KILL_ROUNDS", "4"))
KILLED = -signal.SIGKILL

SCHEMA = """
SET sql_mode = '';
CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, v CHAR(99), KEY by_v (v)) AUTO_INCREMENT = 500;
INSERT INTO parent WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30)
    SELECT i, REPEAT(i, 40) FROM n;
CREATE TABLE child (id INT PRIMARY KEY, parent INT, v CHAR(99), KEY by_parent (parent), FULLTEXT KEY words (v),
    FOREIGN KEY (parent) REFERENCES parent (id));
INSERT INTO child SELECT id, id, v FROM parent;
CREATE TABLE keyless (v CHAR(99), e ENUM('a'));
INSERT INTO keyless SELECT REPEAT('x', 99), IF(id = 3, 'z', 'a') FROM parent;
CREATE TABLE plain (v CHAR(99)) ENGINE = MyISAM;
INSERT INTO plain SELECT v FROM keyless;
CREATE TRIGGER second BEFORE INSERT ON keyless FOR EACH ROW SET NEW.v = 'fired';
CREATE TRIGGER first BEFORE INSERT ON keyless FOR EACH ROW PRECEDES second SET NEW.v = 'fired first';
CREATE TRIGGER on_plain BEFORE INSERT ON plain FOR EACH ROW SET NEW.v = 'fired';
CREATE VIEW a_view AS SELECT id FROM parent;
CREATE PROCEDURE older() SELECT 1;
ALTER DATABASE COLLATE utf8mb4_bin;
/*M! CREATE SEQUENCE counter NOCACHE */;
/*M! DO NEXTVAL(counter), NEXTVAL(counter) */;
"""

DEFERRED = ["--defer-indexes-above", 0]


@pytest.fixture
def dumped(myhaul, source, db, dump):
    source.script(SCHEMA, db)
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "1K", on=source)
    return dump


def load_until(myhaul, server, stops_at, *options, status=KILLED):
    """Kills the load as the first statement that `stops_at` accepts is on its way, so that the server still runs it."""
    started = []

    def before(statement):
        if stops_at(statement):
            wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGKILL)

    tap = Tap(server, before)
    with tap.running(myhaul, "load", *options) as process:
        started.append(process)
        return process.wait(status), [statement.text for statement in tap.statements]


def nth(number, accepts=lambda statement: statement.changes_something):
    counter = itertools.count(1)
    return lambda statement: accepts(statement) and next(counter) == number


def commits(statement):
    return statement.text == "COMMIT"


def journals(server):
    return server.sql(r"SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_NAME LIKE '\_myhaul%'")


def prepare(myhaul, target, db, dump, way):
    """Puts the target into the state that a way of loading starts from, and returns its options."""
    target.drop_databases(db)
    if way != "fresh":
        myhaul("load", "-d", dump, *(["--no-data"] if way == "fill" else []), on=target)
    if way in ("drop", "truncate"):
        target.script("INSERT INTO keyless () VALUES (); DELETE FROM plain LIMIT 1", db)
    return {"fresh": [], "fill": ["--no-schemas"]}.get(way, ["--if-exists", way])


@pytest.mark.parametrize(
    "way", ["fresh", *(pytest.param(way, marks=pytest.mark.exhaustive) for way in ("drop", "truncate", "fill"))]
)
def test_killed_at_random_points(myhaul, source, target, db, dumped, way):
    for seed in range(ROUNDS if way == "fresh" else ROUNDS // 2):
        random = Random(f"{way} {seed}")
        options = ["-d", dumped, *DEFERRED, *prepare(myhaul, target, db, dumped, way)]
        with target.globals(local_infile=seed % 2):
            # The reach grows, since each run has some statements to repeat.
            for run in itertools.count():
                stop = nth(random.randint(1, 15 + 4 * run))
                resume = ["--resume"] if run else []
                if load_until(myhaul, target, stop, *options, *resume, status=(0, KILLED))[0].status == 0:
                    break
        assert run > 0
        assert_same(source, target, db)


def test_finished_work_is_not_done_again(myhaul, source, target, db, dumped):
    options = ["-d", dumped, *DEFERRED, "-T", "parent,keyless", "-t", 1]
    # It stops as the index is being built.
    _, first = load_until(myhaul, target, lambda statement: statement.text.startswith("ALTER"), *options)
    wait_until(lambda: "by_v" in target.sql("SHOW CREATE TABLE parent", db=db)[0][1], "the index")
    result, second = load_until(myhaul, target, lambda _: False, *options, "--resume", status=0)
    assert "resuming" in result.stderr
    written = Dump(dumped)
    assert "COMMIT" in first
    assert (first + second).count("COMMIT") == len(written.chunks_of("parent") + written.chunks_of("keyless"))
    assert not any(text.startswith(("CREATE TABLE", "ALTER TABLE")) for text in second)
    assert target.value("SELECT COUNT(*) FROM keyless", db=db) == 30
    assert journals(target) == []


def test_plain_rerun_and_other_dumps_or_options_are_refused(myhaul, source, target, db, dumped, tmp_path):
    myhaul("dump", "-B", db, "-o", tmp_path / "other", on=source)
    load_until(myhaul, target, nth(2, commits), "-d", dumped)
    assert "Add --resume" in myhaul("load", "-d", dumped, on=target, status=2).stderr
    assert "different dump" in myhaul("load", "-d", tmp_path / "other", "--resume", on=target, status=2).stderr
    for options in (["-T", "parent"], ["--no-data"], ["--rename", f"{db}=new"], ["--skip-binlog"], ["--drop-table"]):
        assert "different options" in myhaul("load", "-d", dumped, "--resume", *options, on=target, status=2).stderr
    assert "Resumes" in myhaul("load", "-d", dumped, "--resume", "--dry-run", on=target).stdout
    myhaul("load", "-d", dumped, "--resume", "-t", 3, "--verify", on=target)
    assert_same(source, target, db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_read_only_dump_is_left_untouched(myhaul, source, target, db, dumped):
    def state():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [dumped, *dumped.rglob("*")]}

    before = state()
    load_until(myhaul, target, nth(2, commits), "-d", dumped)
    myhaul("load", "-d", dumped, "--resume", on=target)
    assert state() == before


def test_starting_over_leaves_no_record_and_brings_triggers_back(myhaul, source, target, db, dumped):
    myhaul("load", "-d", dumped, "--no-data", on=target)
    load_until(myhaul, target, nth(2, commits), "-d", dumped, "--no-schemas")
    assert target.sql("SHOW TRIGGERS", db=db) == []
    myhaul("load", "-d", dumped, "--no-schemas", "--if-exists", "truncate", on=target)
    assert_same(source, target, db)


def test_table_that_was_changed_meanwhile(myhaul, source, target, db, dumped):
    options = ["-d", dumped, "-T", "keyless", "-t", 1]
    load_until(myhaul, target, nth(2, commits), *options)
    target.sql("DELETE FROM keyless LIMIT 1", db=db)
    assert "was changed since" in myhaul("load", *options, "--resume", on=target, status=2).stderr
    target.sql("DROP TABLE keyless", db=db)
    myhaul("load", *options, "--resume", "--verify", on=target)


def test_resume_with_nothing_to_resume(myhaul, source, target, db, dumped):
    myhaul("load", "-d", dumped, "--resume", on=target)
    assert "had finished" in myhaul("load", "-d", dumped, "--resume", on=target).stderr
    target.sql("DELETE FROM keyless LIMIT 1", db=db)
    assert "no unfinished load" in myhaul("load", "-d", dumped, "--resume", on=target, status=2).stderr


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_second_run_keeps_out_of_a_running_one(myhaul, source, target, db, dumped):
    second, at = [], nth(1, commits)

    def before(statement):
        if at(statement):
            second.append(myhaul("load", "-d", dumped, "--resume", on=target, status=4))
            second.append(myhaul("load", "-d", dumped, "-T", "keyless", "--drop-table", on=target, status=4))

    with Tap(target, before).running(myhaul, "load", "-d", dumped) as process:
        process.wait()
    assert ["is running" in result.stderr for result in second] == [True, True]
    assert_same(source, target, db)


@pytest.mark.threaded
@pytest.mark.parametrize("way", ["fresh", pytest.param("truncate", marks=pytest.mark.exhaustive)])
def test_dropped_connections_need_no_help(myhaul, source, target, db, dumped, way):
    random, counter = Random(way), itertools.count()
    moments = set(itertools.accumulate(random.randint(5, 20) for _ in range(6)))

    def before(statement):
        if statement.changes_something and (next(counter) in moments or last(statement)):
            raise Hangup

    last = nth(1, lambda statement: statement.text.startswith("DROP TABLE") and "_myhaul" in statement.text)
    options = ["-d", dumped, *DEFERRED, *prepare(myhaul, target, db, dumped, way)]
    with Tap(target, before).running(myhaul, "load", *options) as process:
        assert process.wait().stderr.count("connecting again") > 3
    assert_same(source, target, db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_connection_that_always_drops_ends_the_load(myhaul, target, dumped):
    def before(statement):
        if statement.text.startswith("LOAD DATA"):
            raise Hangup

    with Tap(target, before).running(myhaul, "load", "-d", dumped) as process:
        assert "times in a row" in process.wait(1).stderr


@pytest.mark.slow
def test_server_crash(myhaul, source, new_server, db, dumped):
    """The server does not flush at commit, so a crash takes back chunks that the load has seen go in."""
    server = new_server()
    options = ["-d", dumped, *DEFERRED]
    at = nth(5, commits)
    with Tap(server, lambda s: at(s) and server.kill()).running(
        myhaul, "load", *options, "--reconnect-timeout", 1
    ) as it:
        assert "--resume" in it.wait(1).stderr
    server.start()

    at, crashed = nth(3, commits), []
    tap = Tap(server, lambda s: at(s) and crashed.append(server.kill()))
    with tap.running(myhaul, "load", *options, "--resume") as it:
        wait_until(lambda: crashed, "the crash")
        server.start()
        it.wait()
    assert_same(source, server, db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_damaged_file_is_mended_and_the_load_resumed(myhaul, source, target, db, dumped, tmp_path):
    written = Dump(dumped)
    path = written.file(written.chunks_of("keyless")[1])
    shutil.copy(path, tmp_path / "good")
    path.write_bytes(b"junk")
    assert "--resume" in myhaul("load", "-d", dumped, on=target, status=3).stderr
    shutil.copy(tmp_path / "good", path)
    myhaul("load", "-d", dumped, "--resume", on=target)
    assert_same(source, target, db)


@pytest.mark.parametrize("local_infile", [1, 0], ids=["infile", "insert"])
def test_transactions_stay_under_the_binlog_cache(myhaul, source, target, db, dump, local_infile):
    """In the binlog, the rows of `padded` are far larger than their text."""
    source.script(
        """CREATE TABLE t (v TEXT);
        INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)
        SELECT REPEAT(i, 100) FROM n;
        CREATE TABLE plain (v TEXT) ENGINE = MyISAM; INSERT INTO plain SELECT * FROM t;
        CREATE TABLE padded (v INT, more TEXT AS (REPEAT('x', 500)) STORED);
        INSERT INTO padded (v) SELECT 1 FROM t""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    limits = dict.fromkeys(
        ("binlog_cache_size", "binlog_stmt_cache_size", "max_binlog_cache_size", "max_binlog_stmt_cache_size"), 65536
    )
    with target.globals(local_infile=local_infile, **limits):
        load_until(myhaul, target, nth(4, commits), "-d", dump)
        myhaul("load", "-d", dump, "--resume", on=target)
    assert_same(source, target, db)


@pytest.mark.slow
@pytest.mark.parametrize("flavor", ["mariadb"])
def test_crash_just_before_the_journal_goes(myhaul, source, new_server, db, dump):
    source.script("CREATE TABLE t (v INT); CREATE TABLE m (v INT) ENGINE = MEMORY; INSERT INTO m VALUES (1)", db)
    source.sql("INSERT INTO t SELECT seq FROM seq_1_to_1000", db=db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    server = new_server()
    at, crashed = nth(1, lambda statement: statement.text.startswith("DROP TABLE") and "_myhaul" in statement.text), []
    with Tap(server, lambda s: at(s) and crashed.append(server.kill())).running(myhaul, "load", "-d", dump) as it:
        wait_until(lambda: crashed, "the crash")
        server.start()
        it.wait()
    assert_same(source, server, db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_starting_over_names_a_trigger_that_was_set_aside_and_is_lost(myhaul, target, db, dumped):
    myhaul("load", "-d", dumped, "--no-data", on=target)
    target.sql("CREATE TRIGGER mine BEFORE INSERT ON parent FOR EACH ROW SET @v = 1", db=db)
    load_until(myhaul, target, nth(1, commits), "-d", dumped, "--no-schemas")
    stderr = myhaul("load", "-d", dumped, "--drop-table", on=target).stderr
    assert f"trigger {db}.mine goes with its table" in stderr
