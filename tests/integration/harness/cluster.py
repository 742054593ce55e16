"""Servers that replicate, driven without myhaul."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pymysql

from harness.compare import assert_same
from harness.dumps import Dump
from harness.runner import Myhaul
from harness.servers import Row, Server, binlog_options, free_port, is_mariadb, wait_until

# Each names a channel, and the database that is written on its source.
CHANNELS = ("east", "west")
RUNNING = ("Yes", "Yes")


def primary_options(flavor: str, server_id: int) -> list[str]:
    domain = [f"--gtid-domain-id={server_id}"] if is_mariadb(flavor) else []
    network = ["--skip-networking=0", "--bind-address=127.0.0.1", f"--port={free_port()}", "--skip-name-resolve"]
    return [*binlog_options(flavor, server_id), *domain, *network]


def east_options(flavor: str) -> list[str]:
    return primary_options(flavor, 11)


def west_options(flavor: str) -> list[str]:
    return primary_options(flavor, 12)


def replica_options(flavor: str) -> list[str]:
    parallel = "--slave-parallel-threads=4" if is_mariadb(flavor) else "--replica-parallel-workers=4"
    return [*binlog_options(flavor, 13), "--log-slave-updates", "--relay-log=relay", parallel]


def _says_master(server: Server) -> bool:
    return server.is_mariadb or server.flavor in ("mysql-5.7", "mysql-8.0")


def binlog_end(server: Server) -> Row:
    return server.sql("SHOW MASTER STATUS" if _says_master(server) else "SHOW BINARY LOG STATUS")[0][:2]


def forget_binlog(server: Server) -> None:
    server.sql("RESET MASTER" if _says_master(server) else "RESET BINARY LOGS AND GTIDS")


class Cluster:
    """A replica with a parallel applier, and a source for each channel. The default channel, "", goes to the east."""

    def __init__(self, replica: Server, east: Server, west: Server) -> None:
        self.replica = replica
        self.primaries = {"": east, "east": east, "west": west}

    def control(self, verb: str, channel: str, rest: str = "") -> None:
        mariadb = self.replica.is_mariadb
        self.replica.sql(
            f"{verb} SLAVE '{channel}' {rest}" if mariadb else f"{verb} REPLICA {rest} FOR CHANNEL '{channel}'"
        )

    def status(self) -> dict[Any, dict[str, Any]]:
        """By channel, with MySQL's names for the fields."""
        with self.replica.connect() as connection, connection.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute("SHOW ALL SLAVES STATUS" if self.replica.is_mariadb else "SHOW REPLICA STATUS")
            rows = [
                {name.replace("Master", "Source").replace("Slave", "Replica"): value for name, value in row.items()}
                for row in cursor
            ]
        return {row.get("Connection_name", row.get("Channel_Name")): row for row in rows}

    def threads(self) -> dict[str, tuple[str, str]]:
        return {name: (row["Replica_IO_Running"], row["Replica_SQL_Running"]) for name, row in self.status().items()}

    def follow(self, channel: str, position: Row | None = None) -> None:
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

    def port(self, channel: str) -> Any:
        return self.primaries[channel].value("SELECT @@port")

    def _healthy(self, channel: str) -> dict[str, Any]:
        row = self.status()[channel]
        assert (row["Last_SQL_Error"], row["Last_IO_Error"]) == ("", "")
        return row

    def catch_up(self, channel: str) -> None:
        primary = self.primaries[channel]
        file, offset = binlog_end(primary)
        wait = f"SELECT {'MASTER' if primary.is_mariadb else 'SOURCE'}_POS_WAIT(%s, %s, 1, %s)"

        def arrived() -> bool:
            self._healthy(channel)
            return self.replica.value(wait, file, offset, channel) not in (None, -1)

        wait_until(arrived, f"channel {channel!r} to catch up")

    def wipe_replica(self) -> None:
        for channel in self.status():
            self.control("STOP", channel)
            # These would outlive the channel.
            for kind in ("do_table", "ignore_table", "wild_do_table") if self.replica.is_mariadb else ():
                self.replica.script(f"SET default_master_connection = '{channel}'; SET GLOBAL replicate_{kind} = ''")
            self.control("RESET", channel, "ALL")
        self.replica.drop_databases(*self.replica.databases())
        forget_binlog(self.replica)
        if self.replica.is_mariadb:
            self.replica.sql("SET GLOBAL gtid_slave_pos = ''")

    def rebuild_replica(self, myhaul: Myhaul, dump: Path, by_gtid: bool) -> None:
        """From nothing but the dump."""
        self.wipe_replica()
        myhaul("load", "-d", dump, "--skip-binlog", on=self.replica)
        sources = Dump(dump).header["sources"]
        if by_gtid:
            gtids = ",".join({gtid.strip() for source in sources for gtid in source["gtid_set"].split(",")})
            self.replica.sql(f"SET GLOBAL {'gtid_slave_pos' if self.replica.is_mariadb else 'gtid_purged'} = %s", gtids)
        for source in sources:
            self.follow(source["channel"], None if by_gtid else (source["binlog_file"], source["binlog_position"]))

    def assert_converges(self) -> None:
        for channel in self.status():
            self.catch_up(channel)
            assert_same(self.primaries[channel], self.replica, channel or "east")
