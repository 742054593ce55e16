"""Round trips over a slow link, and commits that wait for a semi-synchronous replica behind one."""

import queue
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import shapes
from dataset import DATABASE
from harness.compare import differences
from harness.dumps import Dump
from harness.servers import Server, binlog_options, wait_until
from instance import say, title
from measure import BenchError, measure
from report import MB, table

ROUND_TRIP = 0.05
# The kinds of column about which a dump has further questions, and a value of `n` for each.
COLUMNS = {
    "VARCHAR(40)": "MD5(n)",
    "ENUM('new', 'paid')": "1 + n % 2",
    "FLOAT DEFAULT 1.5": "n / 4",
    "JSON": "JSON_OBJECT('n', n)",
}
# Tables, rows in each, and times that each has those columns.
CASES = {"base": (4, 2000, 1), "10 x rows": (4, 20_000, 1), "10 x columns": (4, 2000, 10), "10 x tables": (40, 2000, 1)}


class SlowLink:
    """A loopback port that leads to a server's socket, and holds all data back for half a round trip each way."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = int(self.listener.getsockname()[1])
        self.lock = threading.Lock()
        self.round_trips = 0
        self.bytes = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> "SlowLink":
        return self

    def __exit__(self, *exception: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with client, socket.socket(socket.AF_UNIX) as server:
            server.connect(str(self.server.socket))
            speakers: list[socket.socket] = []
            answers = threading.Thread(target=self._carry, args=[server, client, speakers], daemon=True)
            answers.start()
            self._carry(client, server, speakers)
            answers.join()

    def _carry(self, sender: socket.socket, receiver: socket.socket, speakers: list[socket.socket]) -> None:
        """`speakers` holds the side that spoke last. It is a round trip when the turn passes to the server."""
        under_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        courier = threading.Thread(target=self._deliver, args=[under_way, receiver], daemon=True)
        courier.start()
        with suppress(OSError):
            while data := sender.recv(1 << 18):
                with self.lock:
                    self.round_trips += speakers != [sender] and sender.family == socket.AF_UNIX
                    self.bytes += len(data)
                    speakers[:] = [sender]
                under_way.put((time.monotonic() + ROUND_TRIP / 2, data))
        under_way.put((0, b""))
        courier.join()

    @staticmethod
    def _deliver(under_way: queue.SimpleQueue[tuple[float, bytes]], receiver: socket.socket) -> None:
        with suppress(OSError):
            while (parcel := under_way.get())[1]:
                time.sleep(max(0.0, parcel[0] - time.monotonic()))
                receiver.sendall(parcel[1])
            receiver.shutdown(socket.SHUT_WR)


@dataclass
class Crossing:
    case: str
    work: str
    chunks: int
    round_trips: int
    commits: int
    bytes: int
    wall: float


@dataclass
class LinkReport:
    section: str
    server: str
    threads: int
    crossings: list[Crossing] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def as_markdown(self) -> str:
        rows = [
            [c.case, c.work, *map(str, (c.chunks, c.round_trips, c.commits)), f"{c.bytes / MB:.1f}", f"{c.wall:.1f}"]
            for c in self.crossings
        ]
        lines = [
            f"## {self.server}: {self.section}",
            "",
            f"A round trip takes {1000 * ROUND_TRIP:.0f} ms, for myhaul and for the replica. Threads: {self.threads}.",
            "",
            *table([["Data", "Work", "Chunks", "Round trips", "Commits", "Link MB", "Wall s"], *rows], text_columns=2),
        ]
        return "\n".join(lines) + "\n"


def _semi_sync_status(server: Server, name: str) -> int:
    return int(server.sql(f"SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%_{name}'")[0][1])


@contextmanager
def _semi_synchronous(flavor: str, scratch: Path) -> Iterator[Server]:
    """Its replica acknowledges what it receives, and applies nothing."""
    is_mariadb = flavor == "mariadb"
    source, copy = ("master", "slave") if is_mariadb else ("source", "replica")

    def options(side: str, server_id: int) -> list[str]:
        plugin = [] if is_mariadb else [f"--plugin-load-add=semisync_{side}.so"]
        return [*binlog_options(flavor, server_id), *plugin, f"--rpl-semi-sync-{side}-enabled=ON"]

    with (
        Server(flavor, [*options(source, 2), "--local-infile=1"], parent=scratch) as primary,
        Server(flavor, options(copy, 3), parent=scratch) as replica,
        SlowLink(primary) as link,
    ):
        settings = {"HOST": "'127.0.0.1'", "PORT": link.port, "USER": "'root'", "SSL": 0}
        change = "CHANGE MASTER TO" if is_mariadb else "CHANGE REPLICATION SOURCE TO"
        replica.sql(f"{change} {', '.join(f'{source}_{name} = {value}' for name, value in settings.items())}")
        replica.sql("START REPLICA IO_THREAD")
        wait_until(lambda: _semi_sync_status(primary, "clients"), "the replica to attach")
        yield primary


def _generate(server: Server, tables: int, rows: int, repeats: int) -> None:
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate([*COLUMNS] * repeats))
    with shapes.begin(server) as session:
        for number in range(tables):
            session.sql(f"CREATE TABLE t{number} (id INT PRIMARY KEY, {columns})")
            shapes.fill(session, f"t{number}", ", ".join(["n", *[*COLUMNS.values()] * repeats]), rows)
            session.sql(f"ANALYZE TABLE t{number}")


@dataclass
class _Trial:
    program: str
    source: Server
    target: Server
    folder: Path
    report: LinkReport

    def _cross(self, case: str, work: str, server: Server, verb: str, *options: str) -> None:
        commits = _semi_sync_status(self.target, "yes_tx")
        with SlowLink(server) as link:
            login = ["-h", "127.0.0.1", "-P", str(link.port), "-u", "root", "--ssl-mode=disabled"]
            usage = measure([[self.program, verb, "--no-defaults", *login, "-t", str(self.report.threads), *options]])
        if _semi_sync_status(self.target, "no_tx"):
            raise BenchError("the replica did not acknowledge every commit")
        commits = _semi_sync_status(self.target, "yes_tx") - commits
        chunks = len(Dump(self.folder).chunks)
        self.report.crossings.append(Crossing(case, work, chunks, link.round_trips, commits, link.bytes, usage.wall))
        say(f"{server.flavor}: {work}, {case}: {link.round_trips} round trips")

    def dump(self, case: str, work: str, *options: str) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._cross(case, work, self.source, "dump", "-B", DATABASE, "-o", str(self.folder), *options)

    def load(self, case: str, work: str, *options: str) -> None:
        self._cross(case, work, self.target, "load", "-d", str(self.folder), *options)
        if found := differences(self.source, self.target, DATABASE):
            raise BenchError("\n".join(["the restore is not exact:", *map(str, found)]))
        self.target.drop_databases(DATABASE)


def run(section: str, flavor: str, program: str, threads: int, scratch: Path) -> LinkReport:
    with (
        Server(flavor, binlog_options(flavor, 1), parent=scratch) as source,
        _semi_synchronous(flavor, scratch) as target,
    ):
        trial = _Trial(program, source, target, scratch / "dump", LinkReport(section, title(source), threads))
        for case, sizes in CASES.items():
            _generate(source, *sizes)
            trial.dump(case, "dump")
            trial.load(case, "load")
            with target.globals(local_infile=0):
                trial.load(case, "load by INSERT")
            if case == "10 x rows":
                trial.dump(case, "dump --compress-protocol", "--compress-protocol")
                trial.load(case, "load --compress-protocol", "--compress-protocol")
            source.drop_databases(DATABASE)
        return trial.report
