"""Writers that a binlog or a lock does not see. A dump that is called consistent is of one instant all the same."""

from contextlib import ExitStack

import pytest

from harness.aurora import AuroraReader
from harness.busy import Pending, account
from harness.dumps import Dump
from harness.tap import Tap

BUSY = 4
TABLES = [f"t{number}" for number in range(8)]
COUNT_UP = f"UPDATE {', '.join(TABLES)} SET {', '.join(f'{table}.n = {table}.n + 1' for table in TABLES)}"


def create_counters(server, db, last_engine="InnoDB"):
    for table in TABLES:
        engine = last_engine if table == TABLES[-1] else "InnoDB"
        server.script(f"CREATE TABLE {table} (n INT) ENGINE = {engine}; INSERT INTO {table} VALUES (0)", db)


def counters(myhaul, dump, db):
    return {myhaul("cat", "-d", dump, "-T", f"{db}.{table}", "--format", "csv").stdout for table in TABLES}


@pytest.fixture
def unlogged_writer(source, db):
    """For a Tap: counts up in all tables before each snapshot opens, unless a lock is in the way."""
    with ExitStack() as stack:
        session = stack.enter_context(source.session(db))
        session.sql("SET sql_log_bin = 0")
        session.sql(f"CREATE PROCEDURE count_up() BEGIN SET sql_log_bin = 0; {COUNT_UP}; END")

        def write(statement):
            if statement.opens_snapshot:
                stack.enter_context(Pending(source, "CALL count_up()", db)).is_blocked()

        yield write


@pytest.mark.parametrize(
    ("privileges", "engine", "method"),
    [
        ("LOCK TABLES", "InnoDB", "tables"),
        ("PROCESS", "InnoDB", "single"),
        pytest.param("LOCK TABLES", "MyISAM", "tables", marks=pytest.mark.exhaustive),
    ],
)
def test_auto_beside_an_unlogged_writer(myhaul, source, db, dump, unlogged_writer, privileges, engine, method):
    create_counters(source, db, engine)
    with (
        account(source, "REPLICATION CLIENT", privileges) as user,
        Tap(source, unlogged_writer).dumping(myhaul, "-B", db, "-o", dump, "-t", 4, user=user) as process,
    ):
        process.wait()
    assert len(counters(myhaul, dump, db)) == 1
    assert (Dump(dump).header["lock"], Dump(dump).header["consistent"]) == (method, True)


def test_optimistic_does_not_claim_what_it_cannot_prove(myhaul, source, db, dump, unlogged_writer):
    create_counters(source, db)
    with Tap(source, unlogged_writer).dumping(myhaul, "-B", db, "-o", dump, "-t", 4, "--lock", "optimistic") as process:
        assert "sql_log_bin" in process.wait().stderr
    assert not Dump(dump).header["consistent"]


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_table_locks_wait_for_a_prepared_transaction_without_a_session(myhaul, source, db, dump):
    """Anyone could commit it between two snapshots."""
    create_counters(source, db)
    source.script(f"XA START 'x'; {COUNT_UP}; XA END 'x'; XA PREPARE 'x'", db)
    try:
        myhaul("dump", "-B", db, "-o", dump, "--lock", "tables", "--lock-timeout", 1, on=source, status=BUSY)
    finally:
        source.sql("XA ROLLBACK 'x'")


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_table_locks_do_not_wait_as_long_as_innodb_would(myhaul, source, db, dump):
    """Writers queue behind an attempt, so it must give up even if the server's own limit is a day."""
    create_counters(source, db)
    source.script(f"XA START 'x'; {COUNT_UP}; XA END 'x'; XA PREPARE 'x'", db)
    try:
        with source.globals(innodb_lock_wait_timeout=86400):
            result = myhaul("dump", "-B", db, "-o", dump, "--lock=tables", "--lock-timeout=1", on=source, status=BUSY)
    finally:
        source.sql("XA ROLLBACK 'x'")
    assert "the lock on the tables was not granted" in result.stderr


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_auto_on_an_aurora_reader(myhaul, source, db, dump, unlogged_writer):
    create_counters(source, db)
    with AuroraReader(source, unlogged_writer).dumping(myhaul, "-B", db, "-o", dump, "-t", 4) as process:
        assert "DDL waits" not in process.wait().stderr
    assert len(counters(myhaul, dump, db)) == 1
    header = Dump(dump).header
    assert (header["lock"], header["consistent"], header["position_exact"]) == ("single", True, False)


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
@pytest.mark.parametrize("method", ["backup", "ftwrl", "optimistic", "tables"])
def test_aurora_reader_refuses_methods_that_prove_nothing(myhaul, source, db, dump, method):
    for options, status in (([], 2), (["--dry-run"], 1)):
        with AuroraReader(source).dumping(myhaul, "-B", db, "-o", dump, "--lock", method, *options) as process:
            result = process.wait(status)
        assert "innodb_read_only" in result.stdout + result.stderr
    assert not dump.exists()
