"""Small databases to back up, and runs that can be caught in the act."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.places import Place
from harness.programs import find_program
from harness.runner import Myhaul, Process, Result
from harness.servers import Server, wait_until

NUMBERS = """(WITH RECURSIVE d (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM d WHERE i < 399)
    SELECT a.i * 400 + b.i + 1 AS n FROM d a, d b WHERE a.i * 400 <= {last}) AS numbers
    WHERE n BETWEEN {first} AND {last}"""


def numbers(first: int, last: int) -> str:
    """For "FROM {numbers(1, 100)}", which has the column n. Up to 160,000."""
    return NUMBERS.format(first=first, last=last)


@dataclass
class Nightly:
    """Backs up one database, with a table t of 200 rows, to one place."""

    myhaul: Myhaul
    server: Server
    db: str
    place: Place

    def __post_init__(self) -> None:
        self.sql("CREATE TABLE t (id INT PRIMARY KEY, body TEXT)")
        self.add_rows(1, 200)

    def sql(self, statement: str) -> None:
        self.server.sql(statement, db=self.db)

    def add_rows(self, first: int, last: int) -> None:
        self.sql(f"INSERT INTO t SELECT n, SHA2(n, 512) FROM {numbers(first, last)}")

    def start(self, *options: object, **keywords: Any) -> Process:
        return self.myhaul.start("backup", "-B", self.db, "-o", self.place, *options, on=self.server, **keywords)

    def __call__(self, *options: object, status: int = 0, **keywords: Any) -> Result:
        return self.start(*options, **keywords).wait(status)

    def make(self, *options: object, at: str | None = None) -> str:
        """Returns the backup's name. Dating it back with `at` also spares the next run the wait for a new name."""
        before = self.place.folders()
        self(*options)
        (name,) = set(self.place.folders()) - set(before)
        return self.place.move_backup(name, at) if at else name

    def stall(self, *options: object, **keywords: Any) -> Process:
        """A run that has written its catalog, and will not end."""
        before = set(self.place.files())
        process = self.start("--chunk-size", "4K", "--max-rate", 1, *options, **keywords)
        wait_until(lambda: any("catalog" in path for path in set(self.place.files()) - before), "the run to begin")
        return process

    def info(self) -> Any:
        return json.loads(self.myhaul("info", "-d", self.place, "--json").stdout)

    def listed(self) -> list[str]:
        return [backup["name"] for backup in self.info()["backups"]]


def new_identity(path: Path) -> str:
    """Writes a secret key with age-keygen, and returns its public one."""
    program = find_program("age-keygen")
    subprocess.run([program, "-o", path], check=True, capture_output=True)
    return subprocess.run([program, "-y", path], check=True, capture_output=True, text=True).stdout.strip()
