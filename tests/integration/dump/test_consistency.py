"""A dump of a server that is being written to shows one instant, and its position names that instant."""

import re
import threading
import time

import pytest

from harness.bank import TABLES, Bank
from harness.busy import account, stock_options
from harness.compare import assert_same
from harness.dumps import Dump
from harness.programs import replay_binlog
from harness.tap import Tap

METHODS = ["backup", "ftwrl", "optimistic", "tables", "single"]
CHUNKED = ["-t", 3, "--chunk-size", "4K"]
BUSY = 4

# What Amazon RDS gives its master user, less RELOAD, on top of the privileges to read.
RDS_MASTER = (
    "INSERT, UPDATE, DELETE, CREATE, DROP, PROCESS, REFERENCES, INDEX, ALTER, SHOW DATABASES, CREATE TEMPORARY TABLES,"
    " LOCK TABLES, EXECUTE, REPLICATION SLAVE, REPLICATION CLIENT, CREATE VIEW, CREATE ROUTINE, ALTER ROUTINE,"
    " CREATE USER"
)


def restore(myhaul, dump, target):
    myhaul("load", "-d", dump, "--drop-table", on=target)


def assert_gtids_match_position(source, header):
    file, position = header["binlog_file"], int(header["binlog_position"])
    if source.is_mariadb:
        assert header["gtid_set"] == source.value("SELECT BINLOG_GTID_POS(%s, %s)", file, position)
    elif source.value("SELECT @@gtid_mode") == "ON":
        events = source.sql("SHOW BINLOG EVENTS IN %s FROM %s", file, position)
        later = ",".join(re.findall("'(.*)'", info)[0] for _, _, kind, _, _, info in events if kind == "Gtid")
        assert header["gtid_set"] == source.value("SELECT GTID_SUBTRACT(@@global.gtid_executed, %s)", later)


def assert_one_instant(myhaul, bank, dump, target):
    """The writers must have stopped."""
    header = Dump(dump).header
    assert header["consistent"] == (header["lock"] != "optimistic")
    restore(myhaul, dump, target)
    assert bank.audit(target) == []
    if header["position_exact"]:
        replay_binlog(bank.server, header["binlog_file"], header["binlog_position"], target)
        assert_same(bank.server, target, bank.db)
        assert_gtids_match_position(bank.server, header)


class TwoReaders:
    """For a Tap: lets no connection read accounts until a second one wants to."""

    def __init__(self):
        self.connections = set()
        self.met = threading.Event()

    def __call__(self, statement):
        if statement.reads("balance"):
            self.connections.add(statement.connection)
            if len(self.connections) > 1:
                self.met.set()
            assert self.met.wait(30), "only one connection reads"


def dawdle(statement):
    """For a Tap: gives the writers time to get between two snapshots, unless they are locked out."""
    if statement.opens_snapshot or statement.text.startswith("LOCK TABLES"):
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("method", "receipts"),
    [
        pytest.param("backup", True, id="backup-myisam", marks=pytest.mark.threaded),
        pytest.param("optimistic", False, id="optimistic-innodb", marks=pytest.mark.threaded),
        pytest.param("tables", False, id="tables-innodb"),
        *(
            pytest.param(m, False, id=f"{m}-innodb", marks=pytest.mark.exhaustive)
            for m in ("backup", "ftwrl", "single")
        ),
        *(pytest.param(m, True, id=f"{m}-myisam", marks=pytest.mark.exhaustive) for m in METHODS[1:]),
    ],
)
def test_money_adds_up(myhaul, source, target, db, tmp_path, method, receipts):
    bank = Bank(source, db, receipts)
    options = ["-B", db, "--lock", method, *CHUNKED]
    # Only this method may lose to the writers.
    allowed = (0, BUSY) if method == "optimistic" else 0
    dumps = [tmp_path / name for name in ("first", "second", "slow")]
    with bank.trading():
        results = [myhaul("dump", *options, "-o", dump, on=source, status=allowed) for dump in dumps[:-1]]
        with Tap(source, dawdle).dumping(myhaul, *options, "-o", dumps[-1], "--lock-timeout", 1) as process:
            results.append(process.wait((0, BUSY)))

    assert 0 in [result.status for result in results]
    for dump, result in zip(dumps, results, strict=True):
        if result.status == BUSY:
            assert not dump.exists()
            continue
        written = Dump(dump)
        assert f"--lock {method}" in result.stderr
        assert written.header["lock"] == method
        assert written.header["position_exact"] or method == "single"
        assert all(len(written.chunks_of(table)) > 1 for table in TABLES)
        assert_one_instant(myhaul, bank, dump, target)


def test_money_goes_missing_without_a_lock(myhaul, source, target, db, dump):
    bank, two_readers = Bank(source, db), TwoReaders()

    def before(statement):
        two_readers(statement)
        if statement.opens_snapshot:
            bank.await_transfers(20)

    tap = Tap(source, before)
    with bank.trading(), tap.dumping(myhaul, "-B", db, "-o", dump, "--lock", "none", *CHUNKED) as process:
        assert any("--lock none" in line for line in process.wait().warnings)

    header = Dump(dump).header
    assert (header["lock"], header["consistent"], header["position_exact"]) == ("none", False, False)
    restore(myhaul, dump, target)
    assert bank.audit(target) != []


@pytest.mark.parametrize("logged", [True, False], ids=["gtids", "stock"])
def test_managed_service_needs_no_options(myhaul, request, shared_server, flavor, target, dump, logged):
    server = request.getfixturevalue("source") if logged else shared_server(flavor, stock_options)
    server.create_database("bank")
    request.addfinalizer(lambda: server.drop_databases("bank"))
    bank, two_readers = Bank(server, "bank"), TwoReaders()

    tap = Tap(server, two_readers)
    with (
        account(server, RDS_MASTER) as user,
        bank.trading(),
        tap.dumping(myhaul, "-B", "bank", "-o", dump, user=user) as it,
    ):
        it.wait()

    assert len(two_readers.connections) > 1
    assert Dump(dump).header["lock"] == "tables"
    assert_one_instant(myhaul, bank, dump, target)
