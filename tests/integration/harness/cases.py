"""The databases in tests/cases and scripts/sample.sql, and the round trip that they all have to survive."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.compare import assert_same
from harness.runner import ROOT, Myhaul
from harness.servers import Server

SAMPLE = ROOT / "scripts/sample.sql"

NEWEST = {"mariadb-11.8": "mariadb11", "mysql-9.7": "mysql9"}


@dataclass(frozen=True)
class Variant:
    format: str
    local_infile: bool

    def __str__(self) -> str:
        return f"{self.format}-{'infile' if self.local_infile else 'insert'}"


VARIANTS = [Variant(name, local_infile) for local_infile in (True, False) for name in ("tsv", "csv", "sql", "parquet")]


@dataclass(frozen=True)
class Case:
    path: Path

    def __str__(self) -> str:
        return self.path.stem

    @property
    def number(self) -> int:
        return int(self.path.name[:2])

    @property
    def db(self) -> str:
        return f"case_{self.number:02}"

    @property
    def servers(self) -> list[str]:
        """Any of "mariadb" and "mysql", or "mariadb11" and "mysql9" for a case that only the newest version takes."""
        return self.path.read_text("utf-8").partition("\n")[0].removeprefix("-- servers:").split()

    def applies_to(self, flavor: str) -> bool:
        return flavor.partition("-")[0] in self.servers or NEWEST.get(flavor) in self.servers

    def variant(self, turn: int) -> Variant:
        """Spreads the variants over the cases, for runs that have time for only one each."""
        return VARIANTS[(self.number + turn) % len(VARIANTS)]


CASES = [Case(path) for path in sorted((ROOT / "tests/cases").glob("*.sql"))]


@dataclass(frozen=True)
class Restored:
    """A case after its round trip."""

    myhaul: Myhaul
    source: Server
    target: Server
    db: str
    dump: Path

    def same(self, query: str) -> None:
        expected = self.source.sql(query, db=self.db)
        assert expected
        assert self.target.sql(query, db=self.db) == expected

    def row_counts(self, **expected: int) -> None:
        actual = {table: self.target.value(f"SELECT COUNT(*) FROM {table}", db=self.db) for table in expected}
        assert actual == expected

    def chunk_count(self, table: str) -> int:
        return len(list((self.dump / "data" / self.db / table).iterdir()))


def round_trip(myhaul: Myhaul, source: Server, target: Server, dump: Path, case: Case, variant: Variant) -> None:
    """Dumps a case that the source holds, loads it, loads it again over the result, and checks it each time."""
    options = ["--format", variant.format, "--chunk-size", "1K", "-t", 3]
    myhaul("dump", "-B", case.db, "-o", dump, *options, on=source)
    myhaul("verify", "-d", dump)

    # The tables are small, so they are created whole unless told otherwise.
    for replace in ([], ["--drop-table", "--defer-indexes-above", 0]):
        with target.globals(local_infile=int(variant.local_infile)):
            myhaul("load", "-d", dump, *replace, on=target)
        assert_same(source, target, case.db)
        if case.number in CHECKS:
            CHECKS[case.number](Restored(myhaul, source, target, case.db, dump))

    myhaul("verify", "-d", dump, "--server", on=target)


# What a case's `check:` line asks beyond the comparison that every case gets.


def _lossy_definitions(it: Restored) -> None:
    def defaults_and_members(server: Server) -> object:
        with server.session(it.db) as session:
            session.sql("START TRANSACTION")
            session.sql("INSERT INTO moods (id) VALUES (10)")
            session.sql("INSERT INTO moods (id, face) VALUES (11, 1), (12, 2), (13, 3)")
            rows = session.sql("SELECT id, HEX(greeting), HEX(face), HEX(magic) FROM moods ORDER BY id")
            session.sql("ROLLBACK")
            return rows

    assert defaults_and_members(it.target) == defaults_and_members(it.source)
    it.same("SELECT HEX(cheer())")


def _sparse_keys(it: Restored) -> None:
    # About 100 KB of rows each, in chunks of 1K.
    assert 1 < it.chunk_count("clustered_ids") < 1000
    assert 1 < it.chunk_count("spread_ids") < 1000
    assert it.chunk_count("two_rows") <= 2


def _nullable_or_no_key(it: Restored) -> None:
    it.row_counts(some_null=5000, all_null=5000, second_null=5000, identical_rows=5000, no_rows=0)
    assert it.chunk_count("identical_rows") > 1


def _string_keys(it: Restored) -> None:
    it.row_counts(words=5003, swedish=5000, digit_text=5000, raw_key=5000, prefix_key=5000)
    assert it.chunk_count("words") > 1


def _view_order(it: Restored) -> None:
    for view in ("z_base", "m_middle", "a_top", "hinted", "ticks", "counted"):
        it.same(f"SELECT * FROM {view} ORDER BY 1")


def _broken_view(it: Restored) -> None:
    it.same("SELECT id FROM good_view ORDER BY id")
    # Once its table is back, it works again.
    it.target.script("CREATE TABLE gone (id INT); INSERT INTO gone VALUES (7)", it.db)
    assert it.target.sql("SELECT id FROM broken_view", db=it.db) == [(7,)]
    it.target.sql("DROP TABLE gone", db=it.db)


def _uuid_key(it: Restored) -> None:
    assert it.chunk_count("uuid_key") > 1


CHECKS: dict[int, Callable[[Restored], None]] = {
    4: lambda it: it.same("SELECT id, JSON_TYPE(JSON_EXTRACT(j, '$.v')), j FROM docs ORDER BY id"),
    15: _lossy_definitions,
    18: _sparse_keys,
    20: _nullable_or_no_key,
    21: _string_keys,
    22: lambda it: it.row_counts(nested_parts=3000, listed=3000, by_unique=3000, unpartitioned=3000),
    25: _view_order,
    26: _broken_view,
    27: lambda it: it.same("SELECT joined('a'), win_path(), made_in_latin1(), same_name()"),
    29: lambda it: it.row_counts(ticks=0),
    36: _uuid_key,
    38: lambda it: it.row_counts(part_one=2, part_two=2, all_parts=4),
    41: lambda it: it.same("SELECT id FROM embeddings ORDER BY VEC_DISTANCE(v, VEC_FromText('[1, 2, 2]')) LIMIT 2"),
}
