"""load --tune changes the target's settings, and however it ends, they come back."""

import re
import signal
from contextlib import ExitStack, contextmanager

import pytest

from harness.compare import assert_same
from harness.servers import wait_until
from harness.tap import Hangup, Tap

SETTINGS = "SELECT @@global.local_infile, @@global.innodb_flush_log_at_trx_commit"
STOCK, TUNED, TUNED_FOR_MANY = [(0, 1)], [(1, 1)], [(1, 2)]
MYSQL = pytest.mark.parametrize("flavor", ["mysql-8.4"])


@pytest.fixture
def stock(target):
    with target.globals(local_infile=0, innodb_flush_log_at_trx_commit=1):
        yield target
        assert target.sql("SHOW TABLES FROM mysql LIKE '%%myhaul%%'") == []


@pytest.fixture
def load(myhaul, source, db, dump):
    """Has just enough bytes for LOAD DATA to pay."""
    source.script("CREATE TABLE t (id INT PRIMARY KEY, v MEDIUMTEXT); INSERT INTO t (id) VALUES (1), (2), (3)", db)
    source.sql("UPDATE t SET v = REPEAT('x', 1500000)", db=db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    return ["load", "-d", dump, "--drop-table"]


@contextmanager
def held_up(myhaul, target, db, *command):
    """Runs a load that waits, once it has tuned the target, until the block ends."""
    target.script(f"CREATE DATABASE IF NOT EXISTS {db}; CREATE TABLE IF NOT EXISTS {db}.t (id INT)")
    with target.session(db) as session:
        session.sql("LOCK TABLES t READ")
        loading = myhaul.start(*command, on=target)
        waiting = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE LIKE 'Waiting for%%lock'"
        wait_until(lambda: target.value(waiting) or not loading.running, "the load to wait")
        yield loading


def await_lock_release(target):
    wait_until(lambda: target.value("SELECT IS_FREE_LOCK('_myhaul_tuning')"), "the server to notice")


@pytest.mark.threaded
def test_success(myhaul, source, stock, db, load):
    before = stock.sql("SHOW BINARY LOGS")
    with held_up(myhaul, stock, db, *load, "--tune", "--skip-binlog", "-v") as loading:
        logged = stock.sql("SHOW BINARY LOGS")
        assert stock.sql(SETTINGS) == TUNED
    said = loading.wait().stderr
    assert "by LOAD DATA" in said
    assert re.search(r"leaves alone: .*innodb_flush_log_at_trx_commit \(the load has few commits\)$", said, re.M)
    assert stock.sql(SETTINGS) == STOCK
    assert stock.sql("SHOW BINARY LOGS") == logged != before
    assert_same(source, stock, db)


def test_a_load_that_nothing_pays_for(myhaul, stock, load):
    tap = Tap(stock)
    with tap.running(myhaul, *load, "--tune", "--no-data") as loading:
        assert "local_infile (few rows go through SQL)" in loading.wait().stderr
    assert [each.text for each in tap.statements if "GLOBAL `" in each.text or "_tuning" in each.text] == [
        "SELECT 1 FROM mysql._myhaul_tuning LIMIT 0"
    ]


def test_failure(myhaul, stock, dump, load):
    (chunk,) = dump.glob("data/*/t/*")
    chunk.write_bytes(bytes(len(chunk.read_bytes())))
    assert "local_infile = 1" in myhaul(*load, "--tune", on=stock, status=3).stderr
    assert stock.sql(SETTINGS) == STOCK


def test_signal(myhaul, stock, db, load):
    with held_up(myhaul, stock, db, *load, "--tune") as loading:
        assert stock.sql(SETTINGS) == TUNED
        loading.send_signal(signal.SIGTERM)
        loading.wait(143)
        assert stock.sql(SETTINGS) == STOCK


def test_the_next_load_undoes_what_a_killed_one_left(myhaul, source, stock, db, load, tmp_path):
    source.script("".join(f"CREATE TABLE t{number} (id INT);" for number in range(20)), db)
    myhaul("dump", "-B", db, "-o", tmp_path / "many", on=source)
    load = ["load", "-d", tmp_path / "many", "--drop-table", "--in-place"]
    with held_up(myhaul, stock, db, *load, "--tune") as loading:
        # That of a living load stays.
        assert "another load" in myhaul(*load, "-T", f"{db}.t1", "--rename", f"{db}=other", "--tune", on=stock).stderr
        loading.send_signal(signal.SIGKILL)
        loading.wait(-signal.SIGKILL)
    await_lock_release(stock)
    assert stock.sql(SETTINGS) == TUNED_FOR_MANY
    stock.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 0")
    myhaul(*load, on=stock)
    assert stock.sql(SETTINGS) == [(0, 0)]
    assert_same(source, stock, db)


def test_a_connection_that_is_cut_on_one_side(myhaul, stock, load):
    class Gateway(Tap):
        def _relay(self, number, client, server):
            if number not in lingering:
                lingering[number] = stack.enter_context(server.dup())
            return super()._relay(number, client, server)

    def cut_once(statement):
        if "GET_LOCK('_myhaul_tuning'" in statement.text:
            tuners.append(statement.connection)
        elif statement.text == "DO 0" and tuners == [statement.connection]:
            raise Hangup

    lingering, tuners = {}, []
    with ExitStack() as stack, Gateway(stock, cut_once).running(myhaul, *load, "--tune") as loading:
        loading.wait()
    assert (len(tuners), stock.sql(SETTINGS)) == (2, STOCK)


@pytest.mark.parametrize("cut_at", ["SELECT name, earlier", "SET GLOBAL `local_infile` = 0", "DROP TABLE mysql."])
def test_a_connection_lost_while_the_settings_are_put_back(myhaul, stock, load, cut_at):
    def cut_once(statement):
        if statement.text.startswith(cut_at) and not cuts:
            cuts.append(statement)
            raise Hangup

    cuts = []
    with Tap(stock, cut_once).running(myhaul, *load, "--tune") as loading:
        loading.wait()
    assert (len(cuts), stock.sql(SETTINGS)) == (1, STOCK)


def test_an_account_that_may_not_tune(myhaul, source, stock, db, load):
    stock.script(f"CREATE USER modest@localhost; GRANT ALL ON {db}.* TO modest@localhost")
    try:
        assert "stay as they are" in "".join(myhaul(*load, "--tune", on=stock, user="modest").warnings)
    finally:
        stock.sql("DROP USER modest@localhost")
    assert_same(source, stock, db)


@MYSQL
def test_redo_log(myhaul, stock, db, load):
    state = "SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_enabled'"
    stock.script("CREATE DATABASE other; CREATE TABLE other.precious (i INT)")
    assert "other.precious" in myhaul(*load, "--disable-redo-log", on=stock, status=2).stderr
    assert "other.precious" in myhaul(*load, "--disable-redo-log", "--dry-run", on=stock, status=2).stdout
    stock.drop_databases("other")
    while_filling = []
    tap = Tap(stock, lambda s: s.text.startswith("INSERT INTO `t`") and while_filling.append(stock.sql(state)[0][1]))
    with tap.running(myhaul, *load, "--disable-redo-log") as loading:
        loading.wait()
    assert (set(while_filling), stock.sql(state)[0][1]) == ({"OFF"}, "ON")

    # The rows that refuse this load would not survive a crash either.
    tap = Tap(stock)
    with tap.running(myhaul, *load[:-1], "--if-exists=fill", "--disable-redo-log") as loading:
        loading.wait(2)
    assert not [statement for statement in tap.statements if "REDO_LOG" in statement.text]
    # Nor would those of a table for which the load has only the definition.
    keeping = [*load[:-1], "--no-data", "--if-exists=truncate", "--disable-redo-log"]
    assert f"other data, such as {db}.t" in myhaul(*keeping, on=stock, status=2).stderr


@pytest.mark.slow
def test_sizes(myhaul, source, new_server, db, dump):
    source.script("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v MEDIUMTEXT)", db)
    source.script("INSERT INTO t (v) VALUES (REPEAT('x', 1000000));" + "INSERT INTO t (v) SELECT v FROM t;" * 7, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target = new_server()
    redo = "innodb_log_file_size" if target.is_mariadb else "innodb_redo_log_capacity"
    sizes = f"SELECT @@{redo}, @@innodb_buffer_pool_size"
    before = target.sql(sizes)
    # Rows in order pass through any buffer pool, but those that go in among others do not.
    assert "innodb_buffer_pool_size (it holds" in myhaul("load", "-d", dump, "--tune", on=target).stderr
    target.script("TRUNCATE TABLE t; INSERT INTO t VALUES (9999, '')", db)
    with target.session(db) as session:
        session.sql("BEGIN")
        session.sql("SELECT * FROM t FOR UPDATE")
        loading = myhaul.start("load", "-d", dump, "--if-exists=append", "--tune", on=target)
        writing = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE INFO RLIKE '^(LOAD DATA|INSERT INTO `t`)'"
        wait_until(lambda: target.value(writing) or not loading.running, "the load to wait")
        assert (target.sql(sizes)[0][0] > before[0][0]) != target.is_mariadb
        assert target.sql(sizes)[0][1] > before[0][1]
    assert (f"slow this load: {redo}" in loading.wait().stderr) == target.is_mariadb
    assert target.sql(sizes) == before


@pytest.mark.parametrize("options", [[], ["--skip-binlog"]])
def test_statistics_are_fresh(myhaul, target, db, load, options):
    with target.globals(innodb_stats_auto_recalc=0):
        myhaul(*load, *options, on=target)
        assert target.value("SELECT n_rows FROM mysql.innodb_table_stats WHERE database_name = %s", db) == 3


def test_a_few_rows_that_the_server_has_counted_are_not_analyzed(myhaul, target, db, load):
    def analyzes(*options):
        counted = "SELECT MAX(n_rows) = 3 FROM mysql.innodb_table_stats WHERE database_name = %s"

        def count_in_time(statement):
            if "FROM mysql.innodb_table_stats" in statement.text and not target.value(counted, db):
                target.sql("ANALYZE TABLE t", db=db)

        target.drop_databases(db)
        tap = Tap(target, count_in_time)
        with tap.running(myhaul, *load, *options) as loading:
            loading.wait()
        return any(statement.text.startswith("ANALYZE") for statement in tap.statements)

    assert not analyzes("--skip-binlog")
    # The replicas have statistics of their own.
    assert analyzes()


@MYSQL
def test_sessions_are_set_up_for_index_builds(myhaul, target, db, load):
    settings = """SELECT DISTINCT VARIABLE_VALUE FROM performance_schema.variables_by_thread
        WHERE VARIABLE_NAME IN ('innodb_ddl_buffer_size', 'innodb_parallel_read_threads')"""
    before = set(target.sql(settings))
    # Eight builds at a time share half of the buffer pool's 128 MB.
    for threads, changed in ((4, {(str(16 << 20),), ("2",)}), (16, {(str(8 << 20),)})):
        with held_up(myhaul, target, db, *load, "-t", threads) as loading:
            assert set(target.sql(settings)) - before == changed
        loading.wait()
        wait_until(lambda: set(target.sql(settings)) <= before, "the load's sessions to end")


def test_indexes_are_deferred_where_that_pays(myhaul, source, target, db, dump):
    rows = "WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 99) SELECT"
    indexed = "(id INT PRIMARY KEY, a INT, b INT, note TEXT, KEY (a), KEY (b), KEY (a, b), KEY (b, a))"
    source.script(
        f"""CREATE TABLE many {indexed}; CREATE TABLE few {indexed};
            INSERT INTO many {rows} x.n * 100 + y.n, x.n, y.n, '' FROM d AS x, d AS y;
            INSERT INTO few {rows} n, n, n, REPEAT('x', 20000) FROM d""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)

    def deferred(*options):
        said = myhaul("load", "-d", dump, "--drop-table", "-v", *options, on=target).stderr
        return re.findall(rf"loaded table {db}\.(\w+):.*built afterwards", said)

    assert deferred() == ["many"]
    assert deferred("--defer-indexes-above", "1M") == ["few"]
