"""Runs the program under test, cut off from the user's settings and from every server but the one named."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from harness.servers import Server, clean_environment

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = Path(os.environ.get("MYHAUL") or ROOT / "build/myhaul").absolute()

TIMEOUT = 120

# A status that myhaul never uses, so that a report cannot pass for an expected failure.
SANITIZER_STATUS = 86
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")

DEFAULTS_OPTIONS = ("--no-defaults", "--defaults-")

Status = int | Collection[int]


@dataclass(frozen=True)
class Result:
    status: int
    """Negative if a signal killed the process."""
    output: bytes
    """Standard output, undecoded."""
    stderr: str

    @property
    def stdout(self) -> str:
        return self.output.decode()

    @property
    def warnings(self) -> list[str]:
        return [line for line in self.stderr.splitlines() if "warning" in line]


def _contents(file: IO[bytes]) -> bytes:
    # The child shares the file's offset, so this must not seek.
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)


class Process:
    """A running myhaul. Its output goes to files, so it never blocks on a full pipe."""

    def __init__(self, command: Sequence[str], **popen_options: Any) -> None:
        self.command = command
        self._stdout = tempfile.TemporaryFile()  # noqa: SIM115
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": self._stdout, "stderr": self._stderr}
        # A session of its own has no terminal, so a password prompt cannot reach the person running the tests.
        self.popen = subprocess.Popen(command, start_new_session=True, **(streams | popen_options))

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    @property
    def stderr(self) -> str:
        """What it has written so far."""
        return _contents(self._stderr).decode(errors="backslashreplace")

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self, status: Status = 0, timeout: float = TIMEOUT) -> Result:
        """Fails the test unless the process ends in time, with (one of) `status` and no sanitizer report."""
        __tracebackhide__ = True
        try:
            actual = self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            raise self._failure(f"still running after {timeout} s") from None
        if actual == SANITIZER_STATUS or SANITIZER_REPORT.search(self.stderr):
            raise self._failure("sanitizer report")
        if actual not in ([status] if isinstance(status, int) else status):
            raise self._failure(f"exit status {actual}, expected {status}")
        return Result(actual, _contents(self._stdout), self.stderr)

    def close(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self._stdout.close()
        self._stderr.close()

    def _failure(self, what: str) -> AssertionError:
        return AssertionError(f"{what}\n$ {shlex.join(self.command)}\n{self.stderr[-20_000:]}")


class Myhaul:
    """Call it to run myhaul to its end; `start` leaves it running."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.env: dict[str, str] = {}
        """Added to the environment of every run."""
        self._processes: list[Process] = []

    def __call__(self, *args: object, status: Status = 0, timeout: float = TIMEOUT, **options: Any) -> Result:
        """Takes what `start` and `Process.wait` take."""
        __tracebackhide__ = True
        return self.start(*args, **options).wait(status, timeout)

    def start(
        self,
        *args: object,
        on: Server | None = None,
        user: str | None = "root",
        own_socket: bool = False,
        env: Mapping[str, str] | None = None,
        prefix: Sequence[str] = (),
        **popen_options: Any,
    ) -> Process:
        """Starts `myhaul COMMAND --no-defaults -S SOCKET -u USER ARGS…`.

        Without `on`, SOCKET is a path where nothing listens. `own_socket` leaves -S out, for a test that names its
        server some other way, such as in an option file. `prefix` is a wrapper such as prlimit. The rest goes to Popen.
        """
        words = [str(arg) for arg in args]
        if words and not words[0].startswith("-"):
            added = [] if any(word.startswith(DEFAULTS_OPTIONS) for word in words) else ["--no-defaults"]
            if not own_socket:
                added += ["-S", str(on.socket if on else self.home / "no-server")]
            if on and user:
                added += ["-u", user]
            words[1:1] = added
        popen_options.setdefault("cwd", self.home)
        process = Process([*prefix, str(PROGRAM), *words], env=self.environment() | dict(env or {}), **popen_options)
        self._processes.append(process)
        return process

    def pipe(
        self, writer: Sequence[object], reader: Sequence[object], source: Server | None, target: Server | None
    ) -> tuple[Process, Process]:
        """Starts `myhaul WRITER… | myhaul READER…`."""
        ours, theirs = os.pipe()
        try:
            return self.start(*writer, on=source, stdout=theirs), self.start(*reader, on=target, stdin=ours)
        finally:
            os.close(ours)
            os.close(theirs)

    def close(self) -> None:
        for process in self._processes:
            process.close()

    def environment(self) -> dict[str, str]:
        env = clean_environment() | {"HOME": str(self.home), "G_DEBUG": "fatal-criticals"}
        # Nothing listens there, so a test that forgets to name its endpoint reaches no other host.
        env |= {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"} | self.env
        # GLib's own allocator would hide its blocks from the sanitizers.
        env["G_SLICE"] = "always-malloc"
        for name in ("ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            env[name] = f"{env.get(name, '')}:exitcode={SANITIZER_STATUS}"
        env["TSAN_OPTIONS"] += f":halt_on_error=1:suppressions={ROOT / 'tests/tsan.supp'}"
        env["UBSAN_OPTIONS"] += ":halt_on_error=1:print_stacktrace=1"
        return env
