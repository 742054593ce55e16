"""What myhaul aims for, and whether the results meet it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

from clients import BUSY, HELD
from recovery import ALONE, PIPE
from report import MB, table
from results import Results
from tools import BASELINE, BEST_PEER, DIRECT, DIRECT_COPY, PARQUET, PEER, REPLACING

# Ten times the data may take this many times as long, since sorting for an index is a little more than linear.
LINEAR = 12.5


@dataclass(frozen=True)
class Target(ABC):
    title: str
    section: str
    work: str
    bound: float
    mysql_bound: float | None = field(default=None, kw_only=True)
    is_ceiling = False
    form = "{:.2f}x"

    @abstractmethod
    def figure(self, results: Results, server: str) -> float | None:
        """From the largest data that has been measured."""

    def bound_on(self, server: str) -> float:
        return self.mysql_bound if self.mysql_bound and server.startswith("MySQL") else self.bound

    def is_met(self, figure: float, server: str) -> bool:
        return figure <= self.bound_on(server) if self.is_ceiling else figure >= self.bound_on(server)

    def _largest(self, results: Results, server: str, tool: str, part: str, key: str) -> float | None:
        runs = list(results.series(server, self.section, self.work, tool).values())
        return float(runs[-1][part][key]) if runs else None


@dataclass(frozen=True)
class Speedup(Target):
    peer: str = BEST_PEER
    ours: str = BASELINE

    def _peer_seconds(self, results: Results, server: str) -> float | None:
        return self._largest(results, server, self.peer, "median", "wall")

    def figure(self, results: Results, server: str) -> float | None:
        theirs = self._peer_seconds(results, server)
        ours = self._largest(results, server, self.ours, "median", "wall")
        return theirs / ours if theirs and ours else None


class CopySpeedup(Speedup):
    """Over the peer's dump and load together."""

    def _peer_seconds(self, results: Results, server: str) -> float | None:
        load = super()._peer_seconds(results, server)
        dump = replace(self, work="dump")._largest(results, server, self.peer, "median", "wall")
        return dump + load if dump and load else None


@dataclass(frozen=True)
class Share(Target):
    key: str
    other: str = BEST_PEER
    ours: str = BASELINE
    is_ceiling = True
    form = "{:.0%}"

    def figure(self, results: Results, server: str) -> float | None:
        ours, other = (self._largest(results, server, tool, "median", self.key) for tool in (self.ours, self.other))
        return ours / other if ours and other else None


class Memory(Target):
    is_ceiling = True
    form = "{:.0f} MB"

    def figure(self, results: Results, server: str) -> float | None:
        peak = self._largest(results, server, BASELINE, "median", "peak_memory")
        threads = (record["threads"] for record in results.records if record["section"] == self.section)
        return peak / MB / min(threads) if peak else None


class Growth(Target):
    is_ceiling = True
    form = "{:.1f}x"

    def figure(self, results: Results, server: str) -> float | None:
        runs = results.series(server, self.section, self.work, BASELINE)
        pairs = [(large, small) for large in runs for small in runs if round(large / small, 3) == 10]
        return float(runs[pairs[-1][0]]["median"]["wall"] / runs[pairs[-1][1]]["median"]["wall"]) if pairs else None


class ReplacingTime(Target):
    is_ceiling = True

    def figure(self, results: Results, server: str) -> float | None:
        return self._largest(results, server, REPLACING, "ratio", "wall")


class OverThePipe(Target):
    def figure(self, results: Results, server: str) -> float | None:
        return self._largest(results, server, PIPE, "ratio", "wall")


class RecoveryTime(Target):
    is_ceiling = True

    def figure(self, results: Results, server: str) -> float | None:
        ratio = self._largest(results, server, ALONE, "ratio", "wall")
        return 1 / ratio if ratio else None


class LongestDisruption(Target):
    is_ceiling = True
    form = "{:.2f} s"

    def figure(self, results: Results, server: str) -> float | None:
        cases = results.cases(server, self.section, self.work, BASELINE)
        return max((float(case["worst"]["longest"]) for case in cases), default=None)


def _floors(section: str, data: str) -> list[Target]:
    return [
        Speedup(f"{data}: dump", section, "dump", 2.3, mysql_bound=2.1),
        Share(f"{data}: its size, of the peer's", section, "dump", 1.03, "output_size"),
        Speedup(f"{data}: dump as Parquet", section, "dump", 3, ours=PARQUET, mysql_bound=2.4),
        Share(f"{data}: its size, of TSV's", section, "dump", 0.75, "output_size", BASELINE, PARQUET),
        Share(f"{data}: the time of its load, of TSV's", section, "load", 1, "wall", BASELINE, PARQUET),
        Speedup(f"{data}: load", section, "load", 1.2),
        Share(f"{data}: its server CPU, of the peer's", section, "load", 1, "server_cpu"),
        Speedup(f"{data}: load --direct", section, "load", 4.5, ours=DIRECT, mysql_bound=5.5),
        CopySpeedup(f"{data}: copy --direct", section, "load", 3, ours=DIRECT_COPY),
    ]


TARGETS: list[Target] = [
    *_floors("shop", "Shop"),
    *_floors("tpch", "TPC-H"),
    Speedup("Dump of a table keyed by a UUID", "uuid", "dump", 1.9),
    Speedup("Dump, uncompressed", "plain", "dump", 1.5, PEER),
    Speedup("Dump of small tables", "tables", "dump", 8, PEER),
    Speedup("Load of small tables", "tables", "load", 1.5, PEER),
    Share("Time with --tune, of that without", "tune", "tune", 1, "wall", f"{BASELINE} untuned"),
    ReplacingTime("Replacing load, against one into an empty server", "replace", "replace", 1.1),
    LongestDisruption("Its clients' longest wait or outage", "replace", BUSY, 1),
    LongestDisruption("The same behind an idle transaction", "replace", HELD, 1),
    OverThePipe("load --until, against a load and mysqlbinlog", "until", "recover", 5),
    RecoveryTime("Its time, over that of the backup alone", "until", "recover", 2),
    Memory("A thread's memory in a dump", "more-rows", "dump", 64),
    Memory("A thread's memory in a load", "more-rows", "load", 64),
    Growth("Dump time at ten times the rows", "more-rows", "dump", LINEAR),
    Growth("Load time at ten times the rows", "more-rows", "load", LINEAR),
    Growth("Dump time at ten times the tables", "more-tables", "dump", LINEAR),
    Growth("Load time at ten times the tables", "more-tables", "load", LINEAR),
]


def _verdict(target: Target, figure: float | None, server: str) -> str:
    return "-" if figure is None else target.form.format(figure) + ("" if target.is_met(figure, server) else ", missed")


def as_markdown(results: Results) -> str:
    servers = results.servers()
    rows = []
    for target in TARGETS:
        figures = {server: target.figure(results, server) for server in servers}
        if any(figure is not None for figure in figures.values()):
            bounds = dict.fromkeys(target.form.format(target.bound_on(server)) for server in servers)
            bound = f"{'≤' if target.is_ceiling else '≥'} {' / '.join(bounds)}"
            rows.append([target.title, bound, *(_verdict(target, figures[server], server) for server in servers)])
    return "\n".join(["## Targets", "", *table([["Work", "Target", *servers], *rows], text_columns=1)]) if rows else ""
