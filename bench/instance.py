"""The servers under the benchmark.

Each run has two with the same settings. The source holds the generated data and is only read, so that every dump and
every check sees the original. The target receives every load. Only one works at a time.
"""

import fcntl
import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.servers import Server, quote, wait_until
from measure import BenchError, cpu_seconds
from shapes import Shape

FLAVORS = {"mariadb": "mariadb", "mysql": "mysql-8.4"}

# The durability settings are each server's own defaults, which the test harness relaxes.
COMMON_OPTIONS = [
    "--innodb-buffer-pool-size=2G",
    "--local-infile=1",
    "--log-bin=binlog",
    "--server-id=1",
    "--innodb-flush-log-at-trx-commit=1",
    "--innodb-doublewrite=ON",
]
MARIADB_OPTIONS = ["--innodb-log-file-size=2G", "--sync-binlog=0"]
MYSQL_OPTIONS = ["--innodb-redo-log-capacity=2G", "--sync-binlog=1"]
# The rest of those defaults.
STOCK_OPTIONS = {
    "mariadb": ["--innodb-buffer-pool-size=128M", "--innodb-log-file-size=96M"],
    "mysql-8.4": ["--innodb-buffer-pool-size=128M", "--innodb-redo-log-capacity=100M", "--local-infile=0"],
}

IDLE_WINDOW = 0.5
IDLE_CPU = 0.05


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def version(server: Server) -> str:
    return str(server.value("SELECT VERSION()")).partition("-")[0]


def title(server: Server) -> str:
    return f"{'MariaDB' if server.is_mariadb else 'MySQL'} {version(server)}"


class Instance(Server):
    def __init__(
        self, flavor: str, scratch: Path, *, stock: bool = False, options: Sequence[str] = (), tcp: bool = False
    ) -> None:
        usual = [*COMMON_OPTIONS, *(MARIADB_OPTIONS if flavor == "mariadb" else MYSQL_OPTIONS)]
        super().__init__(flavor, [*usual, *(STOCK_OPTIONS[flavor] if stock else []), *options], tcp=tcp, parent=scratch)
        self.binlog_program = "mariadb-binlog" if self.is_mariadb else str(self.program.with_name("mysqlbinlog"))
        self.dump_program = "mariadb-dump" if self.is_mariadb else str(self.program.with_name("mysqldump"))
        self.client_program = "mariadb" if self.is_mariadb else str(self.program.with_name("mysql"))

    def drop_databases(self, *names: str) -> None:
        with self.globals(innodb_flush_log_at_trx_commit=0):
            super().drop_databases(*names)

    def binlog_size(self) -> int:
        return sum(int(row[1]) for row in self.sql("SHOW BINARY LOGS"))

    def rows_written(self) -> int:
        return int(self.sql("SHOW GLOBAL STATUS LIKE 'Handler_write'")[0][1])

    def innodb_size(self, database: str) -> int:
        query = "SELECT SUM(DATA_LENGTH + INDEX_LENGTH) FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s"
        return int(self.value(query, database))

    def row_counts(self, database: str) -> dict[str, int]:
        """Counted along the clustered index, which also brings the rows into the buffer pool."""
        with self.session(database) as session:
            return {
                table: session.value(f"SELECT COUNT(*) FROM {quote(table)} USE INDEX ()")
                for (table,) in session.sql("SHOW TABLES")
            }

    def break_in(self, size: int) -> None:
        """Writes and drops `size` bytes, or the first load alone would pay to fault in the buffer pool."""
        rows = min(size, self.value("SELECT @@innodb_buffer_pool_size")) // 7500
        with self.session() as session:
            session.sql("SET sql_log_bin = 0")
            session.sql("CREATE DATABASE filler")
            session.sql("CREATE TABLE filler.t (a VARBINARY(7500)) SELECT REPEAT('x', 7500) AS a")
            count = 1
            while count < rows:
                session.sql("INSERT INTO filler.t SELECT a FROM filler.t LIMIT %s", rows - count)
                count *= 2
            session.sql("DROP DATABASE filler")

    def quiesce(self) -> None:
        """Lets the work that earlier runs left behind finish, so that the next does not pay for it."""
        # Not put back on failure: the server is about to be removed, and a signal may have ended it already.
        setting = "SET GLOBAL innodb_max_dirty_pages_pct = %s"
        before = self.value("SELECT @@innodb_max_dirty_pages_pct")
        low_water = self.value("SELECT @@innodb_max_dirty_pages_pct_lwm")
        self.sql(setting, 0)
        wait_until(self._clean_and_idle, f"{self} to flush its pages and go idle", timeout=600)
        self.sql(setting, before)
        self.sql("SET GLOBAL innodb_max_dirty_pages_pct_lwm = %s", low_water)  # Lowered along with the limit.
        os.sync()

    def _clean_and_idle(self) -> bool:
        before = cpu_seconds(self.pid)
        time.sleep(IDLE_WINDOW)
        idle = cpu_seconds(self.pid) - before <= IDLE_CPU
        ((_, dirty),) = self.sql("SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_dirty'")
        return idle and int(dirty) == 0


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BenchError(f"another benchmark is using {folder}") from None
        yield


@contextmanager
def data_server(flavor: str, shape: Shape, scale: float, scratch: Path, keep: Path) -> Iterator[Instance]:
    """A server with the data, reused from `keep` if it is current there."""
    folder = keep / f"{flavor}-{shape.name}-{scale:g}"
    # Written last, so that an interrupted generation is done again.
    stamp = folder / "fingerprint"
    with locked(folder):
        server = Instance(flavor, scratch)
        server.datadir = folder / "data"
        current = stamp.exists() and stamp.read_text() == shape.fingerprint and server.datadir.exists()
        if not current:
            stamp.unlink(missing_ok=True)
            shutil.rmtree(server.datadir, ignore_errors=True)
        with server:
            if not current:
                say(f"{flavor}: generating {shape.title} at scale {scale:g}")
                shape.generate(server, scale)
                server.restart()  # Fresh and kept data then start from the same state.
                stamp.write_text(shape.fingerprint)
            yield server
            server.stop()
