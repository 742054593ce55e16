"""What clients write to a table that --direct has loaded costs no restored row, and outlasts a crash."""

import signal
from contextlib import suppress

import pymysql
import pytest

from harness.compare import assert_same
from harness.direct import DIRECT, assert_sound, imports_keyless, load_watched, stray_files
from harness.servers import wait_until
from harness.tap import Tap

NEWER = [pytest.param(flavor, marks=pytest.mark.versions) for flavor in ("mariadb-11.8", "mysql-9.7")]
THOUSAND = "WITH RECURSIVE d (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM d WHERE i < 1000)"

# InnoDB numbers the rows of all but the last.
KEYS = {
    "no_key": "v CHAR(9)",
    "plain_index": "v CHAR(9) NOT NULL, KEY (v)",
    "nullable": "v CHAR(9), UNIQUE (v)",
    "half_nullable": "v CHAR(9) NOT NULL, w INT, UNIQUE (v, w)",
    "prefix": "v CHAR(9) NOT NULL, UNIQUE (v(8))",
    "whole": "v CHAR(9) NOT NULL, UNIQUE (v)",
}


@pytest.fixture
def host(new_server):
    """A fresh server, whose own row numbers are low, and that may crash."""
    return new_server("--innodb-flush-log-at-trx-commit=1")


def add_rows(server, db, mark):
    for table in KEYS:
        server.sql(f"INSERT INTO {table} (v) {THOUSAND} SELECT CONCAT('{mark}', i) FROM d", db=db)


@pytest.mark.parametrize("sequel", [pytest.param("nothing", marks=pytest.mark.exhaustive), "restart", "crash"])
@pytest.mark.parametrize("flavor", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.slow), *NEWER])
def test_new_rows_overwrite_none_in_a_table_without_a_key(myhaul, source, host, db, dump, flavor, sequel):
    for table, columns in KEYS.items():
        source.sql(f"CREATE TABLE {table} ({columns})", db=db)
    add_rows(source, db, "old")
    myhaul("dump", "-B", db, "-o", dump, on=source)
    load = myhaul("load", "-d", dump, *DIRECT, on=host)
    imported = len(KEYS) if imports_keyless(host) else 1
    if sequel == "restart":
        host.restart()
    elif sequel == "crash":
        host.kill()
        host.start()

    for server in (source, host):
        add_rows(server, db, "new")
    assert_same(source, host, db)
    assert f"; {imported} direct" in load.stderr
    assert not load.warnings


@pytest.fixture
def dumped(myhaul, source, db, dump):
    source.script(
        """CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(9) COLLATE utf8mb4_czech_ci, KEY (v));
        INSERT INTO t VALUES (1, 'a'), (2, 'b'), (70, 'c'); DELETE FROM t WHERE id = 70""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    return dump


def write(server, db):
    """The id of a new row, in a list that is empty if the server refused the row."""
    with suppress(pymysql.MySQLError), server.session(db) as session:
        session.sql("SET lock_wait_timeout = 1")
        session.sql("INSERT INTO t (v) VALUES ('client')")
        return [session.value("SELECT LAST_INSERT_ID()")]
    return []


def clients_rows(server, db):
    return [number for (number,) in server.sql("SELECT id FROM t WHERE v = 'client' ORDER BY id", db=db)]


def test_every_write_that_is_taken_during_a_load_outlasts_a_crash(myhaul, host, db, dumped):
    written = []

    def before(statement):
        if statement.changes_something and not statement.text.startswith("UNLOCK"):
            written.extend(write(host, db))

    load = load_watched(myhaul, Tap(host, before), dumped, "-t", 1)
    host.kill()
    host.start()
    assert clients_rows(host, db) == written
    assert min(written) == 71
    assert load.went_direct(db, "t")


@pytest.mark.parametrize(
    "moment",
    [
        "IMPORT TABLESPACE",
        "FORCE INDEX",
        "INNODB_LSN_CURRENT",
        *(
            pytest.param(moment, marks=pytest.mark.exhaustive)
            for moment in ("FOR EXPORT", "DISCARD", "AUTO_INCREMENT = ", " ADD ", "ANALYZE", "RENAME")
        ),
    ],
)
@pytest.mark.parametrize("flavor", ["mariadb"])
def test_a_load_goes_on_after_a_crash(myhaul, source, host, db, dumped, moment):
    started = []

    def crash():
        wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGKILL)
        assert write(host, db) == ([71] if moment == "RENAME" else [])
        host.kill()

    def before(statement):
        if moment in statement.text:
            tap.after_reply = crash

    with (tap := Tap(host, before)).running(myhaul, "load", "-d", dumped, *DIRECT, "-t", 1) as process:
        started.append(process)
        process.wait(-signal.SIGKILL)
    host.start()
    assert "1 direct" in myhaul("load", "-d", dumped, "--resume", *DIRECT, on=host).stderr

    write(host, db)
    host.kill()
    host.start()
    written = [71, 72] if moment == "RENAME" else [71]
    assert clients_rows(host, db) == written
    for _ in written:
        write(source, db)
    assert_same(source, host, db)
    assert_sound(source, host, db)
    assert not stray_files(host)
