"""Replicas that would run without an error and yet drift apart, or be harmed by their seeding, are refused."""

import pytest

from harness.cluster import Cluster, binlog_end, primary_options, replica_options
from harness.servers import wait_until

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])

pytestmark = pytest.mark.slow

TABLE = "CREATE TABLE east.t (id INT PRIMARY KEY, v INT); INSERT INTO east.t VALUES (1, 1), (2, 2);"


@pytest.fixture
def east(cluster):
    cluster.primaries["east"].script(TABLE)
    return cluster.primaries["east"]


@pytest.fixture
def refusal(myhaul, cluster, east):
    def run(*options, on=east, to=cluster.replica):
        result = myhaul("copy", "--to", to.url, "--replicate", "--accept-runtime-filters", *options, on=on, status=2)
        assert to.databases() == []
        return result.stderr

    return run


@pytest.fixture
def west_follows_east(cluster, east):
    west = cluster.primaries["west"]
    west.script("SET sql_log_bin = 0; DROP DATABASE west")
    chain = Cluster(west, east, east)
    chain.follow("")
    chain.catch_up("")
    yield west
    chain.wipe_replica()


def test_a_replica_is_not_copied_over_its_source(myhaul, east, west_follows_east):
    result = myhaul("copy", "--to", east.url, "--drop-table", "--lock", "ftwrl", on=west_follows_east, status=2)
    assert "the source is a replica of the target" in result.stderr
    assert east.value("SELECT COUNT(*) FROM east.t") == 2


def test_the_id_of_the_source_of_the_source(refusal, cluster, east, west_follows_east):
    with cluster.replica.globals(server_id=east.value("SELECT @@server_id")):
        assert "like that of the dumped replica's source" in refusal("--follow", "upstream", on=west_follows_east)


def test_an_unrelated_server(refusal, cluster):
    assert "lacks the snapshot's GTIDs" in refusal(
        "--replicate-from", f"mysql://copier@127.0.0.1:{cluster.port('west')}"
    )


def test_a_new_name_that_the_source_has(refusal, east):
    east.create_database("far")
    assert "has a database far too" in refusal("-B", "east", "--rename", "east=far")


def test_a_cascade_from_what_is_left_out(refusal, east):
    east.sql("CREATE TABLE east.c (p INT, FOREIGN KEY (p) REFERENCES east.t (id) ON DELETE CASCADE)")
    assert "changes to east.t cascade to table east.c" in refusal("-T", "east.c")


@only_mariadb
def test_statements_need_triggers_and_their_own_names(refusal, east, west_follows_east):
    with east.globals(binlog_format="MIXED"):
        assert "has to run the triggers" in refusal("--skip-triggers")
        upstream = ("--follow", "upstream", "--replicate-from", "mysql://root@", "--rename", "east=far")
        assert "needs binlog_format = ROW" in refusal(*upstream, on=west_follows_east)


@only_mariadb
def test_a_database_that_is_not_logged(refusal, new_server, flavor):
    source = new_server(*primary_options(flavor, 41), "--binlog-ignore-db=east")
    source.script("CREATE DATABASE east;" + TABLE)
    assert "binlog_ignore_db keeps database east out" in refusal(on=source)


@only_mariadb
def test_the_filters_of_the_target_stay(refusal, new_server, flavor, east):
    east.sql("CREATE TABLE east.u (id INT)")
    replica = new_server(*replica_options(flavor), "--replicate-ignore-table=mysql.mine")
    assert "would replace its replicate_ignore_table=mysql.mine" in refusal("-T", "east.t", to=replica)


@only_mariadb
def test_a_password_that_is_too_long_is_not_shown(refusal):
    said = refusal("--replicate-from", f"mysql://copier:{'Sekret123' * 12}@")
    assert "may be too long" in said
    assert "Sekret" not in said


def test_purged_binlogs(myhaul, cluster, east, dump):
    myhaul("dump", "-o", dump, on=east)
    east.script("DELETE FROM east.t; FLUSH LOGS")

    def purged():
        east.sql(f"PURGE BINARY LOGS TO '{binlog_end(east)[0]}'")
        return len(east.sql("SHOW BINARY LOGS")) == 1

    wait_until(purged, "the old binlog to go")
    route = ("--replicate-from", f"mysql://root@127.0.0.1:{cluster.port('east')}")
    assert "has purged" in myhaul("load", "-d", dump, "--replicate", *route, on=cluster.replica, status=2).stderr


def test_a_mistyped_password_leaves_the_history(myhaul, cluster, east):
    seed = ("copy", "--to", cluster.replica.url, "--replicate")
    history = "SELECT @@gtid_slave_pos" if east.is_mariadb else "SELECT @@gtid_executed"
    myhaul(*seed, on=east)
    before = cluster.replica.value(history)
    myhaul(*seed, "--reset-replication", "--drop-table", "--replicate-from", "mysql://copier:typo@", on=east, status=1)
    assert cluster.replica.value(history) == before != ""
    assert cluster.replica.value("SELECT COUNT(*) FROM east.t") == 2


def test_events_that_were_there_are_switched_off(myhaul, cluster, east, dump):
    east.sql("CREATE EVENT east.tick ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO SELECT 1")
    myhaul("dump", "-o", dump, on=east)
    myhaul("load", "-d", dump, "--skip-binlog", on=cluster.replica)
    myhaul("load", "-d", dump, "--replicate", "--if-exists", "truncate", on=cluster.replica)
    assert cluster.replica.value("SELECT STATUS FROM information_schema.EVENTS").endswith("SIDE_DISABLED")
