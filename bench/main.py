"""Times myhaul's dump and load beside its peers, and a writer's stalls during a dump. Run it through scripts/bench."""

import argparse
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dataset
from harness.compare import differences
from harness.servers import Server, ServerMissing, clean_environment, find_server
from instance import FLAVORS, Instance, say, shop_server, version
from measure import BenchError, Pipeline, measure, tree_size
from report import Report, Series, StallReport
from stall import StallTrial, crowded_server
from tools import BASELINE, TOOLS, Job, Myhaul, Tool, UnavailableError

EPILOG = """environment:
  MYHAUL        the binary to time, instead of building build/myhaul
  MYDUMPER_DIR  a folder with mydumper, myloader and mydumper.cnf of release 1.0.1
  TMPDIR        where dumps and servers go (default /var/tmp); about 8 GB at scale 1
"""


@dataclass
class Contest:
    """All the tools on one kind of server."""

    source: Instance
    tools: dict[str, Tool]
    job: Job
    repeat: int
    scratch: Path

    def _turns(self, names: list[str]) -> Iterator[str]:
        # Interleaved and rotated, so that neither drift nor a place in the order favours a tool.
        for round_number in range(self.repeat):
            first = round_number % len(names)
            yield from names[first:] + names[:first]

    def _folder(self, tool: str) -> Path:
        return self.scratch / "dumps" / tool

    def _time(self, series: Series, pipeline: Pipeline, server: Instance) -> None:
        server.quiesce()
        usage = measure(pipeline, *{server.pid, self.source.pid})
        series.runs.append(usage)
        series.output_size = tree_size(self._folder(series.tool))
        noise = f" (warning: other work took {usage.other_cpu:.1f} s of CPU)" if usage.disturbed else ""
        say(f"{server.flavor}: {series.work}, {series.tool}: {usage.wall:.2f} s{noise}")

    def dumps(self) -> list[Series]:
        results = {name: Series("dump", name) for name, tool in self.tools.items() if tool.has_own_dump}
        for name in self._turns(list(results)) if results else ():
            folder = self._folder(name)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            self._time(results[name], self.tools[name].dump(self.source, folder), self.source)
        return list(results.values())

    def prepare_loads(self) -> None:
        """Makes the dumps that `dumps` has not."""
        for name, tool in self.tools.items():
            if not self._folder(name).exists():
                self._folder(name).mkdir(parents=True)
                measure(tool.dump(self.source, self._folder(name)), self.source.pid)

    def loads(self) -> list[Series]:
        ways = {name: partial(tool.load, folder=self._folder(name)) for name, tool in self.tools.items()}
        return self._restore("load", dict(ways))

    def copies(self) -> list[Series]:
        """Through no disk, beside a load from disk."""
        ours = Myhaul(self.job)
        ways: dict[str, Callable[[Instance], Pipeline]] = {
            BASELINE: partial(ours.load, folder=self._folder(BASELINE)),
            f"{BASELINE} copy": partial(ours.copy, self.source),
            f"{BASELINE} pipe": partial(ours.pipe, self.source),
        }
        return self._restore("copy", ways)

    def tuned_loads(self) -> list[Series]:
        """Into a server with stock settings."""
        ours = partial(Myhaul(self.job).load, folder=self._folder(BASELINE))
        ways: dict[str, Callable[[Instance], Pipeline]] = {
            BASELINE: lambda target: [[*ours(target)[0], "--tune"]],
            f"{BASELINE} untuned": ours,
        }
        # Stock MySQL refuses LOAD DATA LOCAL, so it is myloader's default format.
        if peer := self.tools.get("mydumper"):
            ways["mydumper"] = partial(peer.load, folder=self._folder("mydumper"))
        return self._restore("tune", ways)

    def _restore(self, work: str, ways: dict[str, Callable[[Instance], Pipeline]]) -> list[Series]:
        results = {name: Series(work, name) for name in ways}
        self.source.quiesce()
        target = Instance(self.source.flavor, self.scratch, stock=work == "tune")
        with target:
            target.break_in(self.source.innodb_size(self.job.database))
            for name in self._turns(list(ways)):
                logged = target.binlog_size()
                self._time(results[name], ways[name](target), target)
                if target.binlog_size() != logged:
                    raise BenchError(f"{name} wrote to the binlog, which every tool must skip")
                self._check(name, target)
                target.drop_databases(self.job.database)
        return list(results.values())

    def _check(self, tool: str, target: Instance) -> None:
        database = self.job.database
        if database not in target.databases():
            raise BenchError(f"{tool} did not restore `{database}`")
        if tool.startswith(BASELINE):
            if found := differences(self.source, target, database):
                raise BenchError("\n".join([f"{tool}'s restore is not exact:", *map(str, found)]))
        elif (got := target.row_counts(database)) != (wanted := self.source.row_counts(database)):
            raise BenchError(f"{tool} restored {got}, not {wanted}")


def _version(command: list[str]) -> str:
    try:
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"cannot run {command[0]}: {error}") from error
    return " ".join(output.partition("\n")[0].removeprefix(command[0]).split())


def _hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"{len(os.sched_getaffinity(0))} CPUs ({next(models, platform.machine())}), {memory / 2**30:.0f} GiB"


def _title(server: Server) -> str:
    return f"{'MariaDB' if server.is_mariadb else 'MySQL'} {version(server)}"


def _scratch() -> tempfile.TemporaryDirectory[str]:
    # Unlike /tmp, /var/tmp is on a disk everywhere.
    return tempfile.TemporaryDirectory(prefix="myhaul-bench-", dir=os.environ.get("TMPDIR") or "/var/tmp")


def run_stalls(flavor: str, job: Job, repeat: int) -> StallReport:
    program = Myhaul(job).program
    with _scratch() as scratch, crowded_server(flavor, Path(scratch)) as server:
        stalls = StallTrial(server, program, job.threads).run(repeat)
        return StallReport(_title(server), _hardware(), job.threads, _version([program, "--version"]), stalls)


def run_contest(flavor: str, tools: dict[str, Tool], job: Job, options: argparse.Namespace) -> Report:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(_scratch()))
        keep = (options.keep or scratch).resolve()
        source, text_size = stack.enter_context(shop_server(flavor, options.scale, scratch, keep))
        report = Report(
            server=_title(source),
            hardware=_hardware(),
            scale=options.scale,
            rows=sum(source.row_counts(job.database).values()),
            text_size=text_size,
            innodb_size=source.innodb_size(job.database),
            threads=job.threads,
            compress=options.compress,
            repeat=options.repeat,
            tool_versions={name: _version(tool.version_command(source)) for name, tool in tools.items()},
        )
        contest = Contest(source, tools, job, options.repeat, scratch)
        if options.only in (None, "dump"):
            report.series += contest.dumps()
        if options.only != "dump":
            contest.prepare_loads()
        if options.only in (None, "load"):
            report.series += contest.loads()
        if options.only in (None, "copy") and BASELINE in tools:
            report.series += contest.copies()
        if options.only in (None, "tune") and BASELINE in tools:
            report.series += contest.tuned_loads()
        return report


def run_sections(job: Job, options: argparse.Namespace) -> Iterator[Report | StallReport]:
    tools = (
        {} if options.only == "stall" else choose_tools([BASELINE] if options.only == "copy" else options.tools, job)
    )
    for flavor in choose_flavors(options.server):
        if tools:
            yield run_contest(flavor, tools, job, options)
        if options.only == "stall" or (options.only is None and BASELINE in tools):
            yield run_stalls(flavor, job, options.repeat)


def choose_tools(asked: list[str] | None, job: Job) -> dict[str, Tool]:
    tools = {}
    for name in asked or TOOLS:
        try:
            tools[name] = TOOLS[name](job)
        except UnavailableError as error:
            say(f"warning: skipping {name}: {error}")
    if not tools:
        raise BenchError("no tool is left to time")
    return tools


def choose_flavors(asked: str | None) -> list[str]:
    flavors = []
    for flavor in [FLAVORS[asked]] if asked else FLAVORS.values():
        try:
            find_server(flavor)
            flavors.append(flavor)
        except ServerMissing as error:
            say(f"warning: skipping a server: {error}")
    if not flavors:
        raise BenchError("no server is left to run")
    return flavors


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def _tool_names(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in TOOLS]:
        raise argparse.ArgumentTypeError(f"no tool is named {unknown[0]!r}; choose from {', '.join(TOOLS)}")
    return names


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Time myhaul's dump and load beside its peers, and a writer's stalls, on throw-away servers.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--server", choices=FLAVORS, help="default: each in turn")
    add("--tools", type=_tool_names, metavar="A,B", help=f"default: {', '.join(TOOLS)}")
    add(
        "--only",
        choices=["dump", "load", "copy", "tune", "stall"],
        help="one section; `dump` restores nothing, so checks nothing",
    )
    add("--scale", type=dataset.parse_scale, default=1.0, help="size of the data; the default, 1, is over 500 MB")
    add("--threads", type=_count, default=len(os.sched_getaffinity(0)), help="for each tool (default: the CPUs)")
    add("--repeat", type=_count, default=3, help="runs behind each median (default: 3)")
    add("--compress", choices=["zstd", "none"], default="zstd", help="for each tool (default: zstd)")
    add("--keep", type=Path, metavar="DIR", help="keep the generated data here, and reuse it")
    add("--json", type=Path, metavar="FILE", help="also write the results here, with every run")
    options = parser.parse_args()
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    return options


def main() -> int:
    options = parse_options()
    for name in os.environ.keys() - clean_environment().keys():
        del os.environ[name]
    # Unwinding stops the servers and removes gigabytes of files.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))

    job = Job(dataset.DATABASE, options.threads, compress=options.compress != "none")
    reports = []
    try:
        for report in run_sections(job, options):
            print(report.as_markdown(), flush=True)
            reports.append(report.as_json())
            if options.json:
                options.json.write_text(json.dumps(reports, indent=2) + "\n")
    except (BenchError, OSError) as error:
        say(f"bench: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
