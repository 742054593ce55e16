"""Other people's programs that the tests need."""

from __future__ import annotations

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from harness.servers import Server, clean_environment


def find_program(*candidates: str) -> str:
    """The first that is installed. With none the test is skipped, or in CI fails."""
    for candidate in candidates:
        if found := shutil.which(candidate):
            return found
    message = f"{candidates[0]} is not installed; run scripts/setup"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def run(*words: object, status: int = 0) -> str:
    """Returns both outputs as one, and fails the test unless the program ends with `status`."""
    __tracebackhide__ = True
    command = [str(word) for word in words]
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, text=True, env=clean_environment(), timeout=900, **streams)
    assert done.returncode == status, f"{shlex.join(command)} ended with {done.returncode}:\n{done.stdout[-6000:]}"
    return str(done.stdout)


def binlog_reader(server: Server) -> str:
    name = "mariadb-binlog" if server.is_mariadb else "mysqlbinlog"
    return find_program(str(server.program.parents[1] / "bin" / name), name)


def replay_binlog(source: Server, file: str, position: int, target: Server) -> None:
    """Applies all that the source has logged from there on, with the server's own tools."""
    # MySQL would skip a GTID that it has seen in an earlier replay.
    reader = [binlog_reader(source), "--no-defaults", *([] if source.is_mariadb else ["--skip-gtids"])]
    files = [str(source.datadir / name) for name, *_ in source.sql("SHOW BINARY LOGS") if name >= file]
    command = [*reader, f"--start-position={position}", *files]
    target.script(subprocess.run(command, stdout=subprocess.PIPE, check=True, env=clean_environment()).stdout)


@contextmanager
def haproxy(*servers: Server) -> Iterator[int]:
    """A loopback port whose connections go to each of the servers in turn."""
    program = find_program("haproxy", "/usr/sbin/haproxy")
    # It inherits a socket that is listening already, so no probe has to take a server's turn.
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as directory:
        lines = ["global", "nbthread 1", "maxconn 100", "listen database", "mode tcp", "balance roundrobin"]
        lines += [f"bind fd@{listener.fileno()}", *(f"timeout {side} 2m" for side in ("connect", "client", "server"))]
        lines += [f"server s{number} unix@{server.socket}" for number, server in enumerate(servers)]
        config = Path(directory, "haproxy.cfg")
        config.write_text("\n".join(lines) + "\n")
        subprocess.run([program, "-c", "-q", "-f", config], pass_fds=[listener.fileno()], check=True)
        with subprocess.Popen([program, "-db", "-f", config], pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1]
            finally:
                process.kill()
