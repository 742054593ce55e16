"""The command lines under test. To add a tool, add a class and list it in TOOLS."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from instance import Instance, version
from measure import BenchError, Pipeline

BASELINE = "myhaul"
DIRECT = "myhaul-direct"
PARQUET = "myhaul-parquet"
DIRECT_COPY = "myhaul copy --direct"
PEER = "mydumper"
BEST_PEER = "mydumper-load-data"
REPLACING = "myhaul replacing"
ROOT = Path(__file__).resolve().parent.parent


class UnavailableError(BenchError):
    """An optional peer cannot take part."""


@dataclass(frozen=True)
class Job:
    """What every tool is asked to do alike."""

    database: str
    threads: int
    compress: bool


class Tool(ABC):
    has_own_dump = True
    replace_option: str | None = None

    def __init__(self, job: Job) -> None:
        self.job = job

    @abstractmethod
    def version_command(self, server: Instance) -> list[str]: ...

    @abstractmethod
    def dump(self, server: Instance, folder: Path) -> Pipeline:
        """Dumps into `folder`, which exists and is empty."""

    @abstractmethod
    def load(self, server: Instance, folder: Path) -> Pipeline:
        """Restores `folder` on a server that lacks the database, skipping the binlog."""

    def replace(self, server: Instance, folder: Path) -> Pipeline:
        """The same, over the tables that the server has."""
        *before, last = self.load(server, folder)
        return [*before, [*last, self.replace_option] if self.replace_option else last]


def version_of(command: list[str]) -> str:
    try:
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"cannot run {command[0]}: {error}") from error
    return " ".join(output.partition("\n")[0].removeprefix(command[0]).split())


def login(server: Instance) -> list[str]:
    return ["-S", str(server.socket), "-u", "root"]


class Myhaul(Tool):
    replace_option = "--drop-table"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.program = os.environ.get("MYHAUL") or str(ROOT / "build" / "myhaul")
        if not shutil.which(self.program):
            raise BenchError(f"{self.program} is not a program: build it, or set MYHAUL")

    def _command(self, verb: str, server: Instance) -> list[str]:
        threads = str(self.job.threads)
        return [self.program, verb, "--no-defaults", *login(server), "-t", threads]

    def version_command(self, server: Instance) -> list[str]:
        return [self.program, "--version"]

    def dump(self, server: Instance, folder: Path) -> Pipeline:
        command = [*self._command("dump", server), "-B", self.job.database]
        command += ["-o", str(folder / "dump")]
        return [command if self.job.compress else [*command, "--compress", "none"]]

    def load(self, server: Instance, folder: Path, options: Sequence[str] = ()) -> Pipeline:
        return self.load_path(server, folder / "dump", options)

    def load_path(self, server: Instance, path: Path, options: Sequence[str] = ()) -> Pipeline:
        return [[*self._command("load", server), "-d", str(path), "--skip-binlog", *options]]

    def store(self, verb: str, server: Instance, repository: Path) -> Pipeline:
        """`backup` or `archive`, of the whole server."""
        return [[self.program, verb, "--no-defaults", *login(server), "-o", str(repository)]]

    def copy(self, source: Instance, target: Instance, options: Sequence[str] = ()) -> Pipeline:
        url = f"mysql://root@/?socket={quote(str(target.socket))}"
        return [[*self._command("copy", source), "-B", self.job.database, "--to", url, "--skip-binlog", *options]]

    def pipe(self, source: Instance, target: Instance) -> Pipeline:
        dump = [*self._command("dump", source), "-B", self.job.database, "-o", "-"]
        return [dump, [*self._command("load", target), "-d", "-", "--skip-binlog"]]


class Direct(Myhaul):
    has_own_dump = False

    def load(self, server: Instance, folder: Path, options: Sequence[str] = ()) -> Pipeline:
        return super().load(server, folder, ["--direct", *options])


class Parquet(Myhaul):
    def dump(self, server: Instance, folder: Path) -> Pipeline:
        (command,) = super().dump(server, folder)
        return [[*command, "--format", "parquet"]]


class OtherBuild(Myhaul):
    """Another build of myhaul, to see in one run whether a change has made it slower."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.program = os.environ.get("OTHER_MYHAUL", "")
        if not shutil.which(self.program):
            raise UnavailableError("set OTHER_MYHAUL to another build of myhaul")


class OtherBuildDirect(OtherBuild, Direct):
    """That build with --direct."""


class Mysqldump(Tool):
    """The server's own dump program and client. Only the compressor can use several threads."""

    def version_command(self, server: Instance) -> list[str]:
        return [server.dump_program, "--no-defaults", "--version"]

    def dump(self, server: Instance, folder: Path) -> Pipeline:
        command = [server.dump_program, "--no-defaults", *login(server)]
        command += ["--default-character-set=utf8mb4", "--single-transaction", "--hex-blob"]
        command += ["--routines", "--events", "--databases", self.job.database]
        if not self.job.compress:
            return [[*command, f"--result-file={folder / 'dump.sql'}"]]
        return [command, ["zstd", "-q", f"-T{self.job.threads}", "-o", f"{folder}/dump.sql.zst"]]

    def load(self, server: Instance, folder: Path) -> Pipeline:
        client = [server.client_program, "--no-defaults", *login(server)]
        client += ["--default-character-set=utf8mb4", "--init-command=SET sql_log_bin = 0"]
        if not self.job.compress:
            return [["cat", f"{folder}/dump.sql"], client]
        return [["zstd", "-dc", f"{folder}/dump.sql.zst"], client]


class ScriptLoader(Mysqldump):
    """myhaul, with the script that the server's own dump program writes."""

    has_own_dump = False
    replace_option = "--drop-table"

    def version_command(self, server: Instance) -> list[str]:
        return Myhaul(self.job).version_command(server)

    def load(self, server: Instance, folder: Path) -> Pipeline:
        return Myhaul(self.job).load_path(server, folder / ("dump.sql.zst" if self.job.compress else "dump.sql"))


class Mydumper(Tool):
    """mydumper and myloader with their packaged option file, which skips the binlog."""

    replace_option = "--drop-table"

    def __init__(self, job: Job, row_format: str) -> None:
        super().__init__(job)
        if not (home := os.environ.get("MYDUMPER_DIR")):
            raise UnavailableError("set MYDUMPER_DIR to a folder with mydumper, myloader and mydumper.cnf (1.0.1)")
        for name in ("mydumper", "myloader", "mydumper.cnf"):
            if not Path(home, name).is_file():
                raise BenchError(f"MYDUMPER_DIR: there is no {name} in {home}")
        if job.threads < 2:
            raise UnavailableError("it never uses fewer than 2 threads")
        self.home = Path(home).resolve()
        self.row_format = row_format

    def _command(self, program: str, server: Instance) -> list[str]:
        command = [str(self.home / program), f"--defaults-file={self.home}/mydumper.cnf"]
        command += [*login(server), "-t", str(self.job.threads)]
        # Its default of 4 would leave threads idle on the dominant table.
        command.append(f"--max-threads-per-table={max(4, self.job.threads)}")
        if not server.is_mariadb:
            # It does not recognize conda-forge's build as MySQL.
            command.append(f"--server-version=mysql-{version(server)}")
        return command

    def version_command(self, server: Instance) -> list[str]:
        return [str(self.home / "mydumper"), "--version"]

    def dump(self, server: Instance, folder: Path) -> Pipeline:
        command = [*self._command("mydumper", server), "-B", self.job.database, "-o", str(folder)]
        command += ["--triggers", "--routines", "--events", f"--format={self.row_format}"]
        return [[*command, "--compress=zstd"] if self.job.compress else command]

    def load(self, server: Instance, folder: Path) -> Pipeline:
        return [[*self._command("myloader", server), "-d", str(folder)]]


class OldMydumper(Tool):
    """Debian's package. It has only gzip, and cuts a table only if it is told into how many rows."""

    replace_option = "--overwrite-tables"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        if not Path("/usr/bin/myloader").exists():
            raise UnavailableError("Debian's package mydumper is not installed")

    def _command(self, program: str, server: Instance) -> list[str]:
        return [f"/usr/bin/{program}", "--defaults-file=/dev/null", *login(server), "-t", str(self.job.threads)]

    def version_command(self, server: Instance) -> list[str]:
        return ["/usr/bin/mydumper", "--version"]

    def dump(self, server: Instance, folder: Path) -> Pipeline:
        command = [*self._command("mydumper", server), "-B", self.job.database, "-o", str(folder), "--rows=250000"]
        command += ["--triggers", "--routines", "--events"]
        return [[*command, "--compress"] if self.job.compress else command]

    def load(self, server: Instance, folder: Path) -> Pipeline:
        return [[*self._command("myloader", server), "-d", str(folder)]]


TOOLS: dict[str, Callable[[Job], Tool]] = {
    BASELINE: Myhaul,
    DIRECT: Direct,
    PARQUET: Parquet,
    f"{BASELINE}-other": OtherBuild,
    f"{BASELINE}-other-direct": OtherBuildDirect,
    "mysqldump": Mysqldump,
    "script-loader": ScriptLoader,
    PEER: partial(Mydumper, row_format="INSERT"),
    BEST_PEER: partial(Mydumper, row_format="LOAD_DATA"),
    "debian-mydumper": OldMydumper,
}
