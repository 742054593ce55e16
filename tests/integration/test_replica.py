"""A dump of a replica records where it stands in each of its sources, and leaves its threads as they were."""

import signal
import time
from contextlib import ExitStack
from uuid import uuid4

import pymysql
import pytest

from harness.aftermath import client_sessions
from harness.bank import Bank
from harness.busy import account, create_table
from harness.compare import assert_same
from harness.dumps import Dump
from harness.servers import binlog_options, free_port, wait_until
from harness.tap import Tap

# Each names a channel, and the database that is written on its source.
CHANNELS = ("east", "west")
RUNNING = ("Yes", "Yes")


def primary_options(flavor, server_id):
    domain = [f"--gtid-domain-id={server_id}"] if flavor == "mariadb" else []
    network = ["--skip-networking=0", "--bind-address=127.0.0.1", f"--port={free_port()}", "--skip-name-resolve"]
    return [*binlog_options(flavor, server_id), *domain, *network]


def east_options(flavor):
    return primary_options(flavor, 11)


def west_options(flavor):
    return primary_options(flavor, 12)


def replica_options(flavor):
    parallel = "--slave-parallel-threads=4" if flavor == "mariadb" else "--replica-parallel-workers=4"
    return [*binlog_options(flavor, 13), "--log-slave-updates", "--relay-log=relay", parallel]


def binlog_end(server):
    return server.sql("SHOW MASTER STATUS" if server.is_mariadb else "SHOW BINARY LOG STATUS")[0][:2]


def forget_binlog(server):
    server.sql("RESET MASTER" if server.is_mariadb else "RESET BINARY LOGS AND GTIDS")


class Cluster:
    """A replica with a parallel applier, and a source for each channel. The default channel, "", goes to the east."""

    def __init__(self, replica, east, west):
        self.replica = replica
        self.primaries = {"": east, "east": east, "west": west}

    def control(self, verb, channel, rest=""):
        mariadb = self.replica.is_mariadb
        self.replica.sql(
            f"{verb} SLAVE '{channel}' {rest}" if mariadb else f"{verb} REPLICA {rest} FOR CHANNEL '{channel}'"
        )

    def status(self):
        """By channel, with MySQL's names for the fields."""
        with self.replica.connect() as connection, connection.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute("SHOW ALL SLAVES STATUS" if self.replica.is_mariadb else "SHOW REPLICA STATUS")
            rows = [
                {name.replace("Master", "Source").replace("Slave", "Replica"): value for name, value in row.items()}
                for row in cursor
            ]
        return {row.get("Connection_name", row.get("Channel_Name")): row for row in rows}

    def threads(self):
        return {name: (row["Replica_IO_Running"], row["Replica_SQL_Running"]) for name, row in self.status().items()}

    def follow(self, channel, position=None):
        """From a file and an offset, or else by GTID."""
        login = f"SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {self.port(channel)}, SOURCE_USER = 'copier'"
        start = "SOURCE_LOG_FILE = '{}', SOURCE_LOG_POS = {}".format(*position) if position else None
        if self.replica.is_mariadb:
            start = f"{start}, SOURCE_USE_GTID = no" if position else "SOURCE_USE_GTID = slave_pos"
            self.replica.sql(f"CHANGE MASTER '{channel}' TO {login}, {start}".replace("SOURCE_", "MASTER_"))
        else:
            start = start or "SOURCE_AUTO_POSITION = 1"
            self.replica.sql(f"CHANGE REPLICATION SOURCE TO {login}, {start} FOR CHANNEL '{channel}'")
        self.control("START", channel)
        wait_until(lambda: self._healthy(channel)["Replica_IO_Running"] == "Yes", f"channel {channel!r} to connect")

    def port(self, channel):
        return self.primaries[channel].value("SELECT @@port")

    def _healthy(self, channel):
        row = self.status()[channel]
        assert (row["Last_SQL_Error"], row["Last_IO_Error"]) == ("", "")
        return row

    def catch_up(self, channel):
        primary = self.primaries[channel]
        file, offset = binlog_end(primary)
        wait = f"SELECT {'MASTER' if primary.is_mariadb else 'SOURCE'}_POS_WAIT(%s, %s, 1, %s)"

        def arrived():
            self._healthy(channel)
            return self.replica.value(wait, file, offset, channel) not in (None, -1)

        wait_until(arrived, f"channel {channel!r} to catch up")

    def wipe_replica(self):
        for channel in self.status():
            self.control("STOP", channel)
            self.control("RESET", channel, "ALL")
        self.replica.drop_databases(*CHANNELS)
        forget_binlog(self.replica)
        if self.replica.is_mariadb:
            self.replica.sql("SET GLOBAL gtid_slave_pos = ''")

    def rebuild_replica(self, myhaul, dump, by_gtid):
        """From nothing but the dump."""
        self.wipe_replica()
        myhaul("load", "-d", dump, "--skip-binlog", on=self.replica)
        sources = Dump(dump).header["sources"]
        if by_gtid:
            gtids = ",".join({gtid.strip() for source in sources for gtid in source["gtid_set"].split(",")})
            self.replica.sql(f"SET GLOBAL {'gtid_slave_pos' if self.replica.is_mariadb else 'gtid_purged'} = %s", gtids)
        for source in sources:
            self.follow(source["channel"], None if by_gtid else (source["binlog_file"], source["binlog_position"]))

    def assert_converges(self):
        for channel in self.status():
            self.catch_up(channel)
            assert_same(self.primaries[channel], self.replica, channel or "east")


@pytest.fixture
def cluster(shared_server, flavor, runner):
    replica, *primaries = (shared_server(flavor, each) for each in (replica_options, east_options, west_options))
    for primary, db in zip(primaries, CHANNELS, strict=True):
        primary.drop_databases(db)
        primary.sql("CREATE USER IF NOT EXISTS copier@127.0.0.1")
        primary.sql("GRANT REPLICATION SLAVE ON *.* TO copier@127.0.0.1")
        # MariaDB cannot reset a binlog that a departed replica's session still has open.
        for (session,) in primary.sql("SELECT ID FROM information_schema.PROCESSLIST WHERE USER = 'copier'"):
            primary.kill_session(session)
        gone = "SELECT COUNT(*) = 0 FROM information_schema.PROCESSLIST WHERE USER = 'copier'"
        wait_until(lambda primary=primary, gone=gone: primary.value(gone), "the last test's sessions to end")
        forget_binlog(primary)
        primary.create_database(db)
    cluster = Cluster(replica, *primaries)
    yield cluster
    runner.close()
    cluster.wipe_replica()


def replicated_bank(cluster, channel):
    bank = Bank(cluster.primaries[channel], channel or "east")
    cluster.follow(channel)
    cluster.catch_up(channel)
    return bank


def recorded(dump):
    return {source["channel"]: source for source in Dump(dump).header["sources"]}


def test_a_server_that_is_no_replica_has_no_sources(myhaul, source, db, dump):
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert not Dump(dump).header.get("sources")


@pytest.mark.parametrize(
    ("method", "channels", "by_gtid"),
    [
        pytest.param("auto", CHANNELS, False, id="multi-source-by-file"),
        pytest.param("ftwrl", CHANNELS, True, id="multi-source-by-gtid", marks=pytest.mark.exhaustive),
        pytest.param("optimistic", [""], False, id="optimistic", marks=pytest.mark.exhaustive),
        pytest.param("tables", [""], True, id="tables", marks=pytest.mark.exhaustive),
    ],
)
def test_restored_copy_replicates_from_the_sources(myhaul, cluster, dump, method, channels, by_gtid):
    banks = [replicated_bank(cluster, channel) for channel in channels]
    with ExitStack() as stack:
        for bank in banks:
            stack.enter_context(bank.trading())
        myhaul("dump", "-B", ",".join(bank.db for bank in banks), "-o", dump, "--lock", method, on=cluster.replica)
    assert cluster.threads() == dict.fromkeys(channels, RUNNING)

    found = {name: (it["host"], int(it["port"]), it["position_exact"]) for name, it in recorded(dump).items()}
    assert found == {channel: ("127.0.0.1", cluster.port(channel), True) for channel in channels}
    cluster.rebuild_replica(myhaul, dump, by_gtid)
    cluster.assert_converges()


def test_stopped_applier_stays_stopped_and_is_recorded_where_it_stopped(myhaul, cluster, dump):
    for channel in CHANNELS:
        create_table(cluster.primaries[channel], channel, "t", rows=1)
        cluster.follow(channel)
        cluster.catch_up(channel)
    west = cluster.primaries["west"]
    applied = binlog_end(west)
    cluster.control("STOP", "west", "SQL_THREAD")
    cluster.control("STOP", "east", "IO_THREAD")
    west.sql("DELETE FROM west.t")
    wait_until(lambda: cluster.status()["west"]["Read_Source_Log_Pos"] > applied[1], "the relay log to get ahead")

    myhaul("dump", "-B", "east,west", "-o", dump, on=cluster.replica)
    assert cluster.threads() == {"east": ("No", "Yes"), "west": ("Yes", "No")}
    position = recorded(dump)["west"]
    assert (position["binlog_file"], int(position["binlog_position"])) == applied


@pytest.mark.parametrize("mishap", ["signal", "lost-connections"])
def test_applier_is_restarted_after_a_failure_during_its_pause(myhaul, cluster, dump, mishap):
    create_table(cluster.primaries["east"], "east", "t", rows=1)
    cluster.follow("east")
    cluster.catch_up("east")
    seen = []

    def strike(statement):
        if not statement.opens_snapshot or seen:
            return
        seen.append(cluster.threads())
        if mishap == "signal":
            wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGTERM)
            return
        for session, *_ in client_sessions(cluster.replica):
            cluster.replica.kill_session(session)

    started = []
    with Tap(cluster.replica, strike).dumping(myhaul, "-B", "east", "-o", dump) as process:
        started.append(process)
        process.wait(128 + signal.SIGTERM if mishap == "signal" else 1)
    assert seen == [{"east": ("Yes", "No")}]
    assert cluster.threads() == {"east": RUNNING}


@pytest.mark.exhaustive
def test_applier_runs_after_a_lock_timeout(myhaul, cluster, dump):
    create_table(cluster.primaries["east"], "east", "t", rows=1)
    cluster.follow("east")
    cluster.catch_up("east")
    cluster.replica.create_database("west")
    create_table(cluster.replica, "west", "held", rows=1)
    with cluster.replica.session("west") as holder:
        holder.sql("LOCK TABLES held WRITE")
        myhaul("dump", "-B", "east", "-o", dump, "--lock", "ftwrl", "--lock-timeout", 1, on=cluster.replica, status=4)
    assert cluster.threads() == {"east": RUNNING}


@pytest.mark.exhaustive
def test_account_that_may_not_pause_the_applier(myhaul, cluster, dump):
    """The dump is consistent all the same, and claims an exact position only if it has one."""
    bank = replicated_bank(cluster, "east")
    monitoring = ["REPLICATION CLIENT", *(["SLAVE MONITOR"] if cluster.replica.is_mariadb else [])]
    with account(cluster.replica, "LOCK TABLES", *monitoring) as user, bank.trading():
        myhaul("dump", "-B", "east", "-o", dump, on=cluster.replica, user=user)
    assert cluster.threads() == {"east": RUNNING}

    if recorded(dump)["east"]["position_exact"]:
        cluster.rebuild_replica(myhaul, dump, by_gtid=False)
        cluster.assert_converges()
    else:
        cluster.wipe_replica()
        myhaul("load", "-d", dump, on=cluster.replica)
    assert bank.audit(cluster.replica) == []


def follow_one_table(cluster):
    create_table(cluster.primaries["east"], "east", "t", rows=1)
    cluster.follow("east")
    cluster.catch_up("east")
    return cluster.primaries["east"]


def test_until_condition_is_kept(myhaul, cluster, dump):
    file, offset = binlog_end(follow_one_table(cluster))
    cluster.control("STOP", "east")
    if cluster.replica.is_mariadb:
        cluster.control("START", "east", f"UNTIL MASTER_LOG_FILE = '{file}', MASTER_LOG_POS = {offset + 10**6}")
    else:
        cluster.control("START", "east", f"UNTIL SQL_BEFORE_GTIDS = '{uuid4()}:1'")
    assert "UNTIL" in myhaul("dump", "-B", "east", "-o", dump, on=cluster.replica).warnings[0]
    assert cluster.status()["east"]["Until_Condition"] != "None"
    assert not recorded(dump)["east"]["position_exact"]


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_relay_log_of_a_stopped_receiver_is_kept(myhaul, cluster, dump):
    primary = follow_one_table(cluster)
    cluster.control("STOP", "east")
    cluster.replica.sql("CHANGE MASTER 'east' TO MASTER_DELAY = 600")
    cluster.control("START", "east")
    primary.sql("DELETE FROM east.t")
    wait_until(lambda: cluster.status()["east"]["SQL_Remaining_Delay"], "the delay to begin")
    wait_until(lambda: cluster.status()["east"]["Read_Source_Log_Pos"] == binlog_end(primary)[1], "the relay log")
    cluster.control("STOP", "east", "IO_THREAD")
    before = cluster.status()["east"]["Relay_Log_Space"]
    myhaul("dump", "-B", "east", "-o", dump, on=cluster.replica)
    assert cluster.status()["east"]["Relay_Log_Space"] == before


@pytest.mark.exhaustive
def test_applier_that_is_stuck_is_not_told_to_stop(myhaul, cluster, dump):
    primary = follow_one_table(cluster)
    with cluster.replica.session("east") as holder:
        holder.sql("BEGIN")
        holder.sql("SELECT * FROM t FOR UPDATE")
        primary.sql("DELETE FROM east.t")
        # InnoDB refreshes its list of transactions only after a tenth of a second without a reader.
        waits = "SELECT 1 FROM information_schema.INNODB_TRX WHERE trx_state = 'LOCK WAIT'"
        wait_until(lambda: time.sleep(0.15) or cluster.replica.sql(waits), "the applier to wait")
        result = myhaul("dump", "-B", "east", "-o", dump, "--lock-timeout", 1, on=cluster.replica, status=4, timeout=30)
    assert "a replicated transaction" in result.stderr
    cluster.catch_up("east")


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_position_that_the_account_may_not_see_is_named(myhaul, cluster, dump):
    follow_one_table(cluster)
    with account(cluster.replica, "RELOAD", "REPLICATION CLIENT") as user:
        assert "SLAVE MONITOR" in myhaul("dump", "-B", "east", "-o", dump, on=cluster.replica, user=user).warnings[0]
