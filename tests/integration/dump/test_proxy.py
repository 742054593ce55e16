"""Behind a proxy, a dump's connections may land on different servers, whose snapshots have nothing in common."""

import pytest

from harness.aftermath import assert_dump_left_nothing, assert_server_left_alone
from harness.busy import create_table, stock_options
from harness.compare import assert_same
from harness.programs import haproxy
from harness.tap import Tap

COMPLAINT = "different server"


def twin_options(flavor):
    return stock_options(flavor)


@pytest.fixture
def twins(shared_server, flavor, runner):
    """Two servers with the same settings, server_id, host name and data."""
    servers = [shared_server(flavor, options) for options in (stock_options, twin_options)]
    for server in servers:
        server.create_database("db")
        create_table(server, "db", "t", rows=20)
        create_table(server, "db", "old", rows=1, engine="MyISAM")
    yield servers
    runner.close()
    for server in servers:
        server.drop_databases("db")


def dump_through(myhaul, port, dump, *options, status=0):
    login = ["--host", "127.0.0.1", "--port", port, "-u", "root"]
    return myhaul("dump", *login, "-B", "db", "-o", dump, "-t", 3, *options, own_socket=True, status=status)


def test_haproxy_over_one_server(myhaul, twins, dump):
    first, second = twins
    with haproxy(first) as port:
        dump_through(myhaul, port, dump)
    second.drop_databases("db")
    myhaul("load", "-d", dump, on=second)
    assert_same(first, second, "db")


@pytest.mark.parametrize("method", ["auto", "tables"])
def test_haproxy_over_two_servers(myhaul, twins, dump, method):
    with haproxy(*twins) as port:
        assert COMPLAINT in dump_through(myhaul, port, dump, "--lock", method, status=1).stderr
        for server in twins:
            assert_dump_left_nothing(server, dump)


@pytest.mark.parametrize("method", ["backup", "tables"])
def test_any_one_connection_astray(myhaul, twins, tmp_path, dump, method):
    """The connections that only hold locks count as much as those that read."""
    first, second = twins
    options = ["-B", "db", "-t", 2, "--lock", method]
    tap = Tap(first)
    with tap.dumping(myhaul, *options, "-o", tmp_path / "whole") as process:
        process.wait()
    connections = {each.connection for each in tap.statements if each.opens_snapshot or "LOCK" in each.text}
    assert len(connections) > 2

    for astray in connections:
        with Tap(first, route={astray: second}).dumping(myhaul, *options, "-o", dump) as process:
            assert COMPLAINT in process.wait(1).stderr
        assert_dump_left_nothing(first, dump)
        assert_server_left_alone(second)
