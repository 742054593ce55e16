"""What the benchmark can measure. Each section gives one report or more for a server."""

import math
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cores
import dataset
import history
import link
from clients import ClientsReport, ClientsTrial
from contest import Contest
from instance import Instance, data_server, say, title
from measure import BenchError, hardware
from recovery import APPLIER, BATCHES, PARALLEL_APPLIER, REPLAYS, RecoveryReport, RecoveryTrial, relaxed_target
from report import Report, Series, StallReport
from shapes import DOCUMENTS, INTEGERS, KEYLESS, LONG_ROWS, SHOP, SMALL_TABLES, TPCH, TYPED_DOCUMENTS, UUID, Shape
from stall import StallTrial, crowded_server
from tools import BASELINE, BEST_PEER, DIRECT, PARQUET, PEER, TOOLS, Job, Myhaul, Tool, UnavailableError, version_of


@dataclass(frozen=True)
class Plan:
    """What the user has asked of all sections."""

    tools: list[str] | None
    scale: float
    threads: int
    repeat: int
    keep: Path | None
    replays: list[str] | None

    def job(self, *, compress: bool = True) -> Job:
        return Job(dataset.DATABASE, self.threads, compress)

    def available_tools(self, names: Sequence[str], *, compress: bool = True) -> dict[str, Tool]:
        tools = {}
        for name in dict.fromkeys(names):
            try:
                tools[name] = TOOLS[name](self.job(compress=compress))
            except UnavailableError as error:
                say(f"warning: skipping {name}: {error}")
        return tools


def _scratch() -> tempfile.TemporaryDirectory[str]:
    # Unlike /tmp, /var/tmp is on a disk everywhere.
    return tempfile.TemporaryDirectory(prefix="myhaul-bench-", dir=os.environ.get("TMPDIR") or "/var/tmp")


@dataclass(frozen=True)
class Section(ABC):
    summary: str

    @abstractmethod
    def run(
        self, name: str, flavor: str, plan: Plan
    ) -> Iterator[Report | StallReport | ClientsReport | link.LinkReport | cores.CoresReport]: ...


@dataclass(frozen=True)
class Race(Section):
    shape: Shape
    works: Sequence[Callable[[Contest], list[Series]]]
    peers: Sequence[str] = (PEER,)
    """Unless the user names others. With none, myhaul runs alone in any case."""
    scales: Sequence[float] = (1,)
    compress: bool = True

    def _tools(self, plan: Plan) -> dict[str, Tool]:
        return plan.available_tools([BASELINE, *(self.peers and (plan.tools or self.peers))], compress=self.compress)

    def run(self, name: str, flavor: str, plan: Plan) -> Iterator[Report]:
        for scale in self.scales:
            with _scratch() as scratch:
                yield self._run_at(name, flavor, plan, round(scale * plan.scale, 9), Path(scratch))

    def _run_at(self, name: str, flavor: str, plan: Plan, scale: float, scratch: Path) -> Report:
        job, tools = plan.job(compress=self.compress), self._tools(plan)
        with data_server(flavor, self.shape, scale, scratch, (plan.keep or scratch).resolve()) as source:
            rows = source.row_counts(job.database)
            if not rows:
                raise BenchError(f"{self.shape.title} has no tables at scale {scale:g}")
            contest = Contest(source, tools, job, plan.repeat, scratch)
            return Report(
                section=name,
                server=title(source),
                hardware=hardware(),
                data=self.shape.title,
                scale=scale,
                tables=len(rows),
                rows=sum(rows.values()),
                innodb_size=source.innodb_size(job.database),
                threads=job.threads,
                repeat=plan.repeat,
                tool_versions={name: version_of(tool.version_command(source)) for name, tool in tools.items()},
                series=[series for work in self.works for series in work(contest)],
            )


class Stall(Section):
    def run(self, name: str, flavor: str, plan: Plan) -> Iterator[StallReport]:
        program = Myhaul(plan.job()).program
        with _scratch() as scratch, crowded_server(flavor, Path(scratch)) as server:
            stalls = StallTrial(server, program, plan.threads).run(plan.repeat)
            yield StallReport(name, title(server), hardware(), plan.threads, version_of([program, "--version"]), stalls)


class Replace(Section):
    def run(self, name: str, flavor: str, plan: Plan) -> Iterator[Report | ClientsReport]:
        yield from Race(self.summary, SHOP, [Contest.replacing_loads], ()).run(name, flavor, plan)
        ours = Myhaul(plan.job())
        peers = plan.available_tools([peer for peer in plan.tools or [PEER] if peer != BASELINE])
        tools = {BASELINE: ours, **peers}
        with _scratch() as scratch:
            server = Instance(flavor, Path(scratch))
            with server:
                cases = ClientsTrial(server, ours, peers, Path(scratch)).run(plan.repeat)
                versions = {key: version_of(tool.version_command(server)) for key, tool in tools.items()}
                yield ClientsReport(name, title(server), hardware(), plan.threads, versions, cases)


@dataclass(frozen=True)
class ManyCores(Section):
    loads: Sequence[tuple[Shape, Sequence[str]]]
    """Each kind of data is dumped, and then loaded in these ways."""

    def run(self, name: str, flavor: str, plan: Plan) -> Iterator[cores.CoresReport]:
        cases = []
        for shape, loads in self.loads:
            with _scratch() as folder:
                scratch = Path(folder)
                with data_server(flavor, shape, plan.scale, scratch, (plan.keep or scratch).resolve()) as source:
                    source.row_counts(dataset.DATABASE)  # Fills the buffer pool.
                    cases += cores.CoresTrial(source, shape.title, plan.job(), scratch).run(loads)
                    server = title(source)
        yield cores.CoresReport(name, server, hardware(), plan.scale, plan.threads, cases)


class Link(Section):
    def run(self, name: str, flavor: str, plan: Plan) -> Iterator[link.LinkReport]:
        with _scratch() as scratch:
            yield link.run(name, flavor, Myhaul(plan.job()).program, plan.threads, Path(scratch))


@dataclass(frozen=True)
class Recovery(Section):
    replays: Sequence[str]
    """Unless the user names others."""
    rows: int = 400_000
    transactions: int = 50_000
    pool_share: float | None = None
    """The size of the target's buffer pool, over that of the data."""

    def run(self, name: str, flavor: str, plan: Plan) -> Iterator[RecoveryReport]:
        with _scratch() as scratch:
            yield self._run_in(name, flavor, plan, Path(scratch))

    def _run_in(self, name: str, flavor: str, plan: Plan, scratch: Path) -> RecoveryReport:
        ours, keep = Myhaul(plan.job()), (plan.keep or scratch).resolve()
        rows = history.TABLES * math.ceil(self.rows * plan.scale / history.TABLES)
        transactions = math.ceil(self.transactions * plan.scale)
        with history.archived_server(flavor, ours, rows, transactions, scratch, keep) as (source, repository, past):
            pool_size = int(past.innodb_size * self.pool_share) if self.pool_share else None
            target = relaxed_target(flavor, scratch, pool_size)
            with target:
                trial = RecoveryTrial(source, target, ours, repository, past)
                return RecoveryReport(
                    section=name,
                    server=title(source),
                    hardware=hardware(),
                    data="sysbench",
                    scale=plan.scale,
                    tables=history.TABLES,
                    rows=rows,
                    innodb_size=past.innodb_size,
                    threads=plan.threads,
                    repeat=plan.repeat,
                    tool_versions={BASELINE: version_of(ours.version_command(source))},
                    series=trial.run(plan.replays or self.replays, plan.repeat),
                    transactions=transactions,
                    log_size=past.log_size,
                    pool_size=target.value("SELECT @@innodb_buffer_pool_size"),
                )


DUMP, LOAD = Contest.dumps, Contest.loads
HEADLINES = (PARQUET, DIRECT, BEST_PEER)
PEERS = (PEER, BEST_PEER, "mysqldump", "debian-mydumper")
BUT_THE_PIPE = (BATCHES, APPLIER, PARALLEL_APPLIER)

SECTIONS: dict[str, Section] = {
    "shop": Race("dump, load and copy the shop in all ways", SHOP, [DUMP, Contest.loads_and_direct_copy], HEADLINES),
    "tpch": Race("the same for TPC-H", TPCH, [DUMP, Contest.loads_and_direct_copy], HEADLINES),
    "cores": ManyCores(
        "project the time at 16 and 64 threads",
        [(TPCH, list(cores.LOAD_OPTIONS)), (KEYLESS, []), (SMALL_TABLES, ["load"])],
    ),
    "dump": Race("dump the shop with zstd, beside more tools", SHOP, [DUMP], PEERS),
    "plain": Race("dump it uncompressed", SHOP, [DUMP], PEERS, compress=False),
    "uuid": Race("dump one table that is keyed by a UUID string", UUID, [DUMP], (BEST_PEER,)),
    "tables": Race("dump and load 2,000 tables of two rows", SMALL_TABLES, [DUMP, LOAD]),
    "json": Race("dump and load a table of ordinary JSON", DOCUMENTS, [DUMP, LOAD], (BEST_PEER,)),
    "typed-json": Race("the same with types that text hides", TYPED_DOCUMENTS, [DUMP, LOAD], (BEST_PEER,)),
    "load": Race("load the shop, beside more tools", SHOP, [LOAD], (*PEERS, "script-loader")),
    "tune": Race("load it into a server with stock settings", SHOP, [Contest.tuned_loads]),
    "tune-large": Race("the same, at ten times its buffer pool", SHOP, [Contest.tuned_loads], scales=(1.6,)),
    "copy": Race("copy and pipe it, beside a load", SHOP, [Contest.copies], ()),
    "replace": Replace("load it over itself, and replace tables that clients use"),
    "indexes": Race("defer indexes or not, at four sizes", INTEGERS, [Contest.index_loads], (), (3e-4, 2e-3, 0.02, 1)),
    "long-rows": Race("the same for long rows", LONG_ROWS, [Contest.index_loads], ()),
    "more-rows": Race("dump and load a tenth of the shop, and all", SHOP, [DUMP, LOAD], (), (0.1, 1)),
    "more-tables": Race("the small tables, and ten times as many", SMALL_TABLES, [DUMP, LOAD], (), (1, 10)),
    "until": Recovery("restore sysbench's tables to the end of an archived binlog", REPLAYS),
    "until-long": Recovery("the same with ten times the log", BUT_THE_PIPE, transactions=500_000),
    "until-large": Recovery("the same with four times as much data as buffer pool", BUT_THE_PIPE, pool_share=0.25),
    "link": Link("count round trips and commits over a slow link"),
    "stall": Stall("the application's longest stall during a dump"),
}
