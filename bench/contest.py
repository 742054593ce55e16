"""Tools take turns at the same work on the same data."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.compare import differences
from harness.servers import quote
from instance import Instance, say
from measure import BenchError, Pipeline, measure, tree_size
from report import Series
from tools import BASELINE, DIRECT, DIRECT_COPY, PEER, REPLACING, Job, Myhaul, Tool

# More than the journal, the server's own tables and the tiniest of the data's take.
OTHER_WRITES = 10_000

Way = Callable[[Instance], Pipeline]


def turns(names: list[str], repeat: int) -> Iterator[str]:
    """Interleaved and rotated, so that neither drift nor a place in the order favours a tool."""
    for round_number in range(repeat):
        first = round_number % len(names)
        yield from names[first:] + names[:first]


@dataclass
class Contest:
    """All the tools on one kind of server."""

    source: Instance
    tools: dict[str, Tool]
    job: Job
    repeat: int
    scratch: Path

    def _folder(self, tool: str) -> Path:
        return self.scratch / "dumps" / tool

    def _time(self, series: Series, pipeline: Pipeline, server: Instance) -> None:
        server.quiesce()
        usage = measure(pipeline, *{server.pid, self.source.pid}, workers=self.job.threads)
        series.runs.append(usage)
        series.output_size = tree_size(self._folder(series.tool))
        say(f"{server.flavor}: {series.work}, {series.tool}: {usage.summary}")

    def dumps(self) -> list[Series]:
        results = {name: Series("dump", name) for name, tool in self.tools.items() if tool.has_own_dump}
        for name in turns(list(results), self.repeat) if results else ():
            folder = self._folder(name)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            self._time(results[name], self.tools[name].dump(self.source, folder), self.source)
        return list(results.values())

    def _dump_of(self, tool: str) -> Path:
        """Makes it, unless `dumps` has."""
        if not (folder := self._folder(tool)).exists():
            folder.mkdir(parents=True)
            measure(self.tools[tool].dump(self.source, folder), self.source.pid)
        return folder

    def _our_load(self, *options: str) -> Way:
        return partial(Myhaul(self.job).load, folder=self._dump_of(BASELINE), options=options)

    def loads(self) -> list[Series]:
        return self._restore("load", self._own_loads())

    def _own_loads(self) -> dict[str, Way]:
        return {name: partial(tool.load, folder=self._dump_of(name)) for name, tool in self.tools.items()}

    def loads_and_direct_copy(self) -> list[Series]:
        """The copy takes turns with the loads, since its target is set against a peer's dump and load."""
        copy = partial(Myhaul(self.job).copy, self.source, options=["--direct"])
        return self._restore("load", {**self._own_loads(), DIRECT_COPY: copy})

    def copies(self) -> list[Series]:
        """Through no disk, beside a load from disk."""
        ours = Myhaul(self.job)
        ways: dict[str, Way] = {
            BASELINE: self._our_load(),
            f"{BASELINE} copy": partial(ours.copy, self.source),
            f"{BASELINE} pipe": partial(ours.pipe, self.source),
        }
        return self._restore("copy", ways)

    def replacing_loads(self) -> list[Series]:
        """Over the tables that the run before has left, beside a load into an empty server."""
        return self._restore("replace", {BASELINE: self._our_load(), REPLACING: self._our_load("--drop-table")})

    def tuned_loads(self) -> list[Series]:
        """Into a server with stock settings."""
        ways = {BASELINE: self._our_load("--tune"), f"{BASELINE} untuned": self._our_load()}
        # Stock MySQL refuses LOAD DATA LOCAL, so it is myloader's default format.
        if peer := self.tools.get(PEER):
            ways[PEER] = partial(peer.load, folder=self._dump_of(PEER))
        return self._restore("tune", ways, stock=True)

    def index_loads(self) -> list[Series]:
        """myhaul's own choice of when to build indexes, beside both that it has, on a server with stock settings."""
        ways = {
            BASELINE: self._our_load(),
            f"{BASELINE} deferred": self._our_load("--defer-indexes-above=0"),
            f"{BASELINE} inline": self._our_load("--defer-indexes-above=1024G"),
        }
        return self._restore("load", ways, stock=True)

    def _restore(self, work: str, ways: dict[str, Way], *, stock: bool = False) -> list[Series]:
        results = {name: Series(work, name) for name in ways}
        self.source.quiesce()
        target = Instance(self.source.flavor, self.scratch, stock=stock)
        with target:
            target.break_in(self.source.innodb_size(self.job.database))
            for name in turns(list(ways), self.repeat):
                if name == REPLACING:
                    self._spoil(target)
                else:
                    target.drop_databases(self.job.database)
                logged, written = target.binlog_size(), target.rows_written()
                self._time(results[name], ways[name](target), target)
                if target.binlog_size() != logged:
                    raise BenchError(f"{name} wrote to the binlog, which every tool must skip")
                if name in (DIRECT, DIRECT_COPY) and target.rows_written() - written >= OTHER_WRITES:
                    raise BenchError(f"{name} sent a table through SQL")
                self._check(name, target, is_first=len(results[name].runs) == 1)
        return list(results.values())

    def _spoil(self, target: Instance) -> None:
        """Takes a row from each table, so that the check fails for one that is not replaced."""
        with target.session(self.job.database) as session:
            session.sql("SET foreign_key_checks = 0")
            for (table,) in session.sql("SHOW TABLES"):
                session.sql(f"DELETE FROM {quote(table)} LIMIT 1")

    def _check(self, tool: str, target: Instance, *, is_first: bool) -> None:
        """Comparing every row takes longer than a load, so later runs are only counted."""
        database = self.job.database
        if database not in target.databases():
            raise BenchError(f"{tool} did not restore `{database}`")
        if tool.startswith(BASELINE) and is_first:
            if found := differences(self.source, target, database):
                raise BenchError("\n".join([f"{tool}'s restore is not exact:", *map(str, found)]))
        elif (got := target.row_counts(database)) != (wanted := self.source.row_counts(database)):
            raise BenchError(f"{tool} restored {got}, not {wanted}")
