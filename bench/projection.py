"""Projects a run's wall time on more cores, from the jobs that `myhaul --trace FILE` has recorded.

The run is recorded with the number of threads to be projected, so that myhaul cuts its work as it would there. Jobs
that ran at once had to share the cores, so each is credited with its share of that time. The graph is then scheduled
again with a core for each thread. The main thread counts as one more job, except while it waits for the others.

It takes the server, the disk and the memory to keep up, so a projection shows what myhaul's own order of work allows.
It does not fit `copy` or a pipe, whose main thread is held back by another graph.
"""

import argparse
import bisect
import heapq
import itertools
import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAIN = "main thread"
SECOND = 1e6

Record = dict[str, Any]
Span = tuple[int, int]


@dataclass(eq=False)
class Job:
    work: str
    seconds: float
    graph: int = 0
    """0 for the main thread, which needs no worker."""
    priority: float = 0
    gate: tuple[int, int] | None = None
    limit: int = 0
    after: list[tuple["Job", float]] = field(default_factory=list)
    """The jobs that it waits for, and how many seconds into each."""


@dataclass(frozen=True)
class Projection:
    work: float
    """The seconds of all jobs together."""
    wall: float
    path: dict[str, float]
    """The longest chain of jobs that wait for each other, however many threads there are: seconds by kind of job."""

    def describe_path(self, most: int = 3) -> str:
        total = sum(self.path.values())
        return ", ".join(f"{work} {seconds / total:.0%}" for work, seconds in list(self.path.items())[:most])


def _own_clock(spans: Iterable[Span], cores: int) -> Callable[[int], float]:
    """Gives the seconds of a core that something has had up to a moment, if it has run since the start."""
    changes: Counter[int] = Counter()
    for started, ended in spans:
        changes[started] += 1
        changes[ended] -= 1
    moments = sorted(changes)
    running = itertools.accumulate(changes[moment] for moment in moments)
    shares = [min(1, cores / max(count, 1)) for count in running]
    steps = (share * (end - start) for share, (start, end) in zip(shares, itertools.pairwise(moments), strict=False))
    totals = list(itertools.accumulate(steps, initial=0))

    def clock(moment: int) -> float:
        last = bisect.bisect_right(moments, moment) - 1
        return (totals[last] + shares[last] * (moment - moments[last])) / SECOND

    return clock


def read_jobs(records: list[Record], cores: int) -> list[Job]:
    recorded = sorted((record for record in records if record["kind"] == "job"), key=lambda record: record["ended"])
    waits = sorted((record for record in records if record["kind"] == "wait"), key=lambda record: record["started"])
    starts = [0, *(wait["ended"] for wait in waits)]
    stretches = list(zip(starts, [*(wait["started"] for wait in waits), records[-1]["ended"]], strict=True))
    if any(started > ended for started, ended in stretches):
        raise ValueError("several threads drove this run, as in a copy, so it cannot be projected")
    clock = _own_clock([*stretches, *((record["started"], record["ended"]) for record in recorded)], cores)

    main = [Job(MAIN, clock(ended) - clock(started)) for started, ended in stretches]
    for earlier, later in itertools.pairwise(main):
        later.after.append((earlier, earlier.seconds))
    jobs: dict[tuple[int, int], Job] = {}
    began = dict(zip(main, starts, strict=True))
    for record in recorded:
        job = Job(
            record["work"], clock(record["ended"]) - clock(record["started"]), record["graph"], record["priority"]
        )
        if gate := record.get("gate"):
            job.gate, job.limit = (job.graph, gate["id"]), gate["limit"]
        jobs[job.graph, record["job"]] = job
        began[job] = record["started"]

    for record in recorded:
        job = jobs[record["graph"], record["job"]]
        job.after += [(jobs[job.graph, first], jobs[job.graph, first].seconds) for first in record["after"]]
        stretch = bisect.bisect_right(starts, record["submitted"]) - 1
        submitter = jobs[job.graph, record["submitter"]] if record["submitter"] else main[stretch]
        job.after.append((submitter, min(submitter.seconds, clock(record["submitted"]) - clock(began[submitter]))))
        # The main thread goes on when the graph has run dry.
        own_waits = (n for n in range(stretch, len(waits)) if waits[n]["graph"] == job.graph)
        if (wait := next((n for n in own_waits if waits[n]["ended"] >= record["ended"]), None)) is not None:
            main[wait + 1].after.append((job, job.seconds))
    return [*main, *jobs.values()]


class _Schedule:
    """Runs the jobs as myhaul does: the highest priority first, as workers and gates allow."""

    def __init__(self, jobs: list[Job], threads: int) -> None:
        self.threads = threads
        self.order = {job: number for number, job in enumerate(jobs)}
        self.blockers = {job: len(job.after) for job in jobs}
        self.followers: dict[Job, list[tuple[Job, float]]] = defaultdict(list)
        for job in jobs:
            for first, seconds in job.after:
                self.followers[first].append((job, seconds))
        self.busy: Counter[object] = Counter()
        self.queues: dict[object, list[tuple[float, int, Job]]] = defaultdict(list)
        self.events: list[tuple[float, int, Job, Job | None]] = []
        self.serial = itertools.count()
        self.now = 0.0
        self.started: dict[Job, float] = {}
        self.cause: dict[Job, Job | None] = {}
        """The job whose progress let each one start."""
        self._offer(jobs[0], None)
        while self.events:
            self._take_event()

    def _offer(self, job: Job, cause: Job | None) -> None:
        is_gated = job.gate is not None and self.busy[job.gate] >= job.limit
        if is_gated or (job.graph and self.busy[job.graph] >= self.threads):
            heapq.heappush(self.queues[job.gate if is_gated else job.graph], (-job.priority, self.order[job], job))
            return
        self.busy.update([job.graph, job.gate])
        self.started[job], self.cause[job] = self.now, cause
        for follower, seconds in [*self.followers[job], (None, job.seconds)]:
            heapq.heappush(self.events, (self.now + seconds, next(self.serial), job, follower))

    def _take_event(self) -> None:
        self.now, _, job, follower = heapq.heappop(self.events)
        if follower is not None:
            self.blockers[follower] -= 1
            if self.blockers[follower] == 0:
                self._offer(follower, job)
            return
        self.busy.subtract([job.graph, job.gate])
        if self.queues[job.gate]:
            heapq.heappush(self.queues[job.graph], heapq.heappop(self.queues[job.gate]))
        while self.queues[job.graph] and self.busy[job.graph] < self.threads:
            self._offer(heapq.heappop(self.queues[job.graph])[2], job)

    def path(self) -> dict[str, float]:
        seconds: dict[str, float] = defaultdict(float)
        job: Job | None = max(self.started, key=lambda job: self.started[job] + job.seconds)
        until = self.now
        while job is not None:
            seconds[job.work] += until - self.started[job]
            until, job = self.started[job], self.cause[job]
        return dict(sorted(seconds.items(), key=lambda item: -item[1]))


def project(trace: Path, threads: int, cores: int) -> Projection:
    """`cores` are those on which the trace was recorded."""
    jobs = read_jobs([json.loads(line) for line in trace.read_text().splitlines()], cores)
    return Projection(sum(job.seconds for job in jobs), _Schedule(jobs, threads).now, _Schedule(jobs, len(jobs)).path())


def main() -> None:
    parser = argparse.ArgumentParser(description="Project the wall time of a run from the file of myhaul --trace.")
    parser.add_argument("trace", type=Path)
    parser.add_argument("--threads", type=int, default=16, help="best the same as in the run (default: 16)")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)), help="that the run had")
    options = parser.parse_args()
    try:
        projection = project(options.trace, options.threads, options.cores)
    except (OSError, ValueError, LookupError) as error:
        parser.error(f"cannot use {options.trace}: {error}")
    print(f"Work: {projection.work:.2f} s. Projected for {options.threads} threads: {projection.wall:.2f} s.")
    print("The longest path:")
    for work, seconds in projection.path.items():
        print(f"{seconds:8.3f} s  {work}")


if __name__ == "__main__":
    main()
