"""Times a pipeline of commands, with every process that it starts. Linux only."""

import contextlib
import ctypes
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

Pipeline = Sequence[Sequence[str]]

PR_SET_CHILD_SUBREAPER = 36
MEMORY_INTERVAL = 0.05


class BenchError(Exception):
    """The run cannot give figures that deserve trust."""


@dataclass(frozen=True)
class Usage:
    """What one run cost, in seconds and bytes."""

    wall: float
    client_cpu: float
    server_cpu: float
    peak_memory: float
    other_cpu: float
    """Spent by the rest of the machine meanwhile."""

    @property
    def disturbed(self) -> bool:
        # The constant covers the coarseness of the kernel's counters.
        return self.other_cpu > 0.2 + 0.1 * self.wall * (os.cpu_count() or 1)


def cpu_seconds(pid: int) -> float:
    """User and system time of a live process, all threads included."""
    # The command name may hold spaces, so count fields from its closing bracket.
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _machine_cpu_seconds() -> float:
    user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK")


def tree_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _group_memory(group: int) -> int:
    # PSS, since a sum of RSS would charge a forking tool for its shared pages many times.
    total = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # It may exit at any moment.
            if os.getpgid(int(pid)) == group:
                lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
                total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total * 1024


@contextlib.contextmanager
def _memory_samples(group: int) -> Iterator[list[int]]:
    samples = [0]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(MEMORY_INTERVAL):
            samples.append(_group_memory(group))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def _adopt_orphans() -> None:
    # A compressor that its parent never waits for would otherwise go uncounted.
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise BenchError(f"cannot adopt child processes: {os.strerror(ctypes.get_errno())}")


def _reap(stages: Sequence[subprocess.Popen[bytes]]) -> float:
    """Waits for the stages' whole process group, and returns its CPU time."""
    by_pid = {stage.pid: stage for stage in stages}
    cpu = 0.0
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status, usage = os.wait4(-stages[0].pid, 0)
            cpu += usage.ru_utime + usage.ru_stime
            if pid in by_pid:
                by_pid[pid].returncode = os.waitstatus_to_exitcode(status)
                if status != 0:
                    _kill(stages)  # Its children may be blocked on pipes for good.
    return cpu


def _kill(stages: Sequence[subprocess.Popen[bytes]]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(stages[0].pid, signal.SIGKILL)


def _start(pipeline: Pipeline, log: int, stages: list[subprocess.Popen[bytes]]) -> None:
    for position, command in enumerate(pipeline, 1):
        upstream = stages[-1].stdout if stages else None
        try:
            stage = subprocess.Popen(
                command,
                stdin=upstream or subprocess.DEVNULL,
                stdout=log if position == len(pipeline) else subprocess.PIPE,
                stderr=log,
                preexec_fn=partial(os.setpgid, 0, stages[0].pid if stages else 0),
            )
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
        finally:
            if upstream:
                upstream.close()
        stages.append(stage)


def measure(pipeline: Pipeline, *server_pids: int) -> Usage:
    """Runs the commands, each piped into the next. Any failure among them is an error."""
    _adopt_orphans()
    stages: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryFile() as log:
        server_before, machine_before = sum(map(cpu_seconds, server_pids)), _machine_cpu_seconds()
        started = time.perf_counter()
        try:
            _start(pipeline, log.fileno(), stages)
            with _memory_samples(stages[0].pid) as memory:
                client_cpu = _reap(stages)
                wall = time.perf_counter() - started
        except BaseException:
            if stages:
                _kill(stages)
                _reap(stages)
            raise
        statuses = [stage.returncode for stage in stages]
        if any(statuses):
            log.seek(0)
            tail = log.read().decode(errors="replace")[-4000:].rstrip()
            command = " | ".join(map(shlex.join, pipeline))
            raise BenchError(f"{command}\nended with status {statuses}:\n{tail}")
    server_cpu = sum(map(cpu_seconds, server_pids)) - server_before
    other_cpu = max(0.0, _machine_cpu_seconds() - machine_before - client_cpu - server_cpu)
    return Usage(wall, client_cpu, server_cpu, max(memory), other_cpu)
