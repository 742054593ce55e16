"""Traces myhaul at work with many threads, and projects the time that it would take with as many cores."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from instance import Instance, say
from measure import Pipeline, measure
from projection import Projection, project
from report import table
from tools import Job, Myhaul

THREADS = (16, 64)
DUMP = "dump"
LOAD_OPTIONS = {
    "load": [],
    "load --direct": ["--direct"],
    "load --direct --drop-table --verify": ["--direct", "--drop-table", "--verify"],
}


@dataclass(frozen=True)
class Case:
    data: str
    work: str
    measured: float
    """The wall time with the threads that the machine has."""
    projected: dict[int, Projection]
    """By the number of threads."""


@dataclass(frozen=True)
class CoresReport:
    section: str
    server: str
    hardware: str
    scale: float
    threads: int
    projections: list[Case]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def as_markdown(self) -> str:
        counts = list(self.projections[0].projected)
        header = ["Data", "Work", f"Longest path at {counts[-1]} threads", f"Measured s, {self.threads} threads"]
        rows = [
            [
                case.data,
                case.work,
                case.projected[counts[-1]].describe_path(),
                f"{case.measured:.2f}",
                *(f"{case.projected[count].wall:.2f}" for count in counts),
            ]
            for case in self.projections
        ]
        lines = [
            f"## {self.server}: a projection for many cores",
            "",
            f"{self.hardware}. Scale {self.scale:g}. Only the first figure is measured. The others are computed from",
            "the graph of jobs, for a core for each thread and a server and a disk that keep up.",
            "",
            *table([[*header, *(f"Projected s, {count}" for count in counts)], *rows], text_columns=3),
        ]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class CoresTrial:
    source: Instance
    data: str
    job: Job
    scratch: Path

    def run(self, loads: Sequence[str]) -> list[Case]:
        cases = [self._case(DUMP, self.source)]
        target = Instance(self.source.flavor, self.scratch)
        with target:
            target.break_in(self.source.innodb_size(self.job.database))
            cases += [self._case(work, target) for work in loads]
        return cases

    def _prepare(self, work: str, server: Instance, threads: int) -> Pipeline:
        ours, folder = Myhaul(replace(self.job, threads=threads)), self.scratch / f"dump-{threads}"
        if work == DUMP:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            return ours.dump(server, folder)
        if "--drop-table" not in LOAD_OPTIONS[work]:
            server.drop_databases(self.job.database)
        return ours.load(server, folder, LOAD_OPTIONS[work])

    def _case(self, work: str, server: Instance) -> Case:
        trace = self.scratch / "trace"
        walls = {}
        projected = {}
        for threads in dict.fromkeys([self.job.threads, *THREADS]):
            (command,) = self._prepare(work, server, threads)
            server.quiesce()
            walls[threads] = measure([[*command, "--trace", str(trace)]], server.pid).wall
            if threads in THREADS:
                projected[threads] = project(trace, threads, len(os.sched_getaffinity(0)))
            say(f"{server.flavor}: {work} of {self.data}, {threads} threads: {walls[threads]:.2f} s")
        return Case(self.data, work, walls[self.job.threads], projected)
