"""A prepared XA transaction is in the binlog but in no snapshot, so a dump beside one claims no exact position."""

import pytest

from harness.busy import account, create_table
from harness.dumps import Dump
from harness.servers import source_options
from harness.tap import Tap

METHODS = ["backup", "ftwrl", "optimistic", "tables", "single"]


def xa_source_options(flavor):
    return source_options(flavor)


@pytest.fixture
def source(shared_server, flavor):
    """Not the usual one: once a MySQL has run an XA transaction, it makes every dump by a limited account warn."""
    return shared_server(flavor, xa_source_options)


@pytest.mark.parametrize("method", METHODS)
def test_prepared_xa_transaction_makes_the_position_inexact(myhaul, source, db, new_db, dump, method):
    """Its rows are logged before the position, but are not in the snapshot."""
    create_table(source, db, "t", rows=1)
    # LOCK TABLES would wait for a transaction that has written to one of its tables.
    written = new_db() if method == "tables" else db
    create_table(source, written, "pending", rows=1)
    with source.session(written) as session:
        for statement in ("XA START 'x'", "DELETE FROM pending", "XA END 'x'", "XA PREPARE 'x'"):
            session.sql(statement)
        try:
            result = myhaul("dump", "-B", db, "-o", dump, "--lock", method, on=source)
        finally:
            session.sql("XA ROLLBACK 'x'")

    header = Dump(dump).header
    assert (header["consistent"], header["position_exact"]) == (method != "optimistic", False)
    assert any("XA" in line for line in result.warnings)


def test_xa_transaction_that_commits_just_after_an_optimistic_snapshot(myhaul, source, db, dump):
    create_table(source, db, "t", rows=1)
    with source.session(db) as session:
        steps = []

        def before(statement):
            if statement.opens_snapshot and not steps:
                steps.extend(map(session.sql, ("XA START 'x'", "DELETE FROM t", "XA END 'x'", "XA PREPARE 'x'")))
            elif statement.text == "XA RECOVER" and len(steps) == 4:
                steps.append(session.sql("XA COMMIT 'x'"))

        with Tap(source, before).dumping(myhaul, "-B", db, "-o", dump, "--lock", "optimistic") as process:
            process.wait()
    assert len(steps) == 5
    assert not Dump(dump).header["position_exact"]


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_account_that_cannot_see_xa_transactions_claims_no_exact_position(myhaul, source, db, dump):
    source.script("XA START 'x'; XA END 'x'; XA ROLLBACK 'x'")
    with account(source, "RELOAD", "REPLICATION CLIENT") as user:
        assert "XA_RECOVER_ADMIN" in myhaul("dump", "-B", db, "-o", dump, on=source, user=user).warnings[0]
    assert not Dump(dump).header["position_exact"]
