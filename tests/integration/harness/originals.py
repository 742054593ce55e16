"""The real mydumper and myloader: Debian's 0.10, and 1.0 if MYDUMPER_DIR names a folder with it and mydumper.cnf."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Any

import pytest

from harness.programs import find_program
from harness.servers import Server, clean_environment

RELEASES = ("0.10", "1.0")


class Original:
    def __init__(self, release: str, home: Path) -> None:
        self.is_old = release == "0.10"
        self.home = home
        if self.is_old:
            self.folder = Path(find_program("/usr/bin/mydumper")).parent
            self.option_file = Path(os.devnull)
        elif folder := os.environ.get("MYDUMPER_DIR"):
            self.folder = Path(folder)
            self.option_file = self.folder / "mydumper.cnf"
        else:
            pytest.skip("MYDUMPER_DIR does not name a folder with mydumper 1.0")

    def _run(self, program: str, server: Server, args: tuple[object, ...], **options: Any) -> bytes:
        command = [str(self.folder / program), f"--defaults-file={self.option_file}", "-S", str(server.socket)]
        command += ["-u", "root"]
        if not self.is_old:
            # It recognizes neither Debian's nor conda-forge's build.
            version = server.value("SELECT VERSION()").partition("-")[0]
            command.append(f"--server-version={'mariadb' if server.is_mariadb else 'mysql'}-{version}")
        # Both rely on the server's defaults, which the shared servers have made awkward.
        with server.globals(sql_mode="NO_ENGINE_SUBSTITUTION", autocommit=1):
            done = subprocess.run(
                [*command, *map(str, args)],
                capture_output=True,
                timeout=120,
                cwd=self.home,
                env=clean_environment() | {"HOME": str(self.home)},
                **options,
            )
        if done.returncode != 0:
            raise RuntimeError(f"{program} ended with {done.returncode}:\n{done.stderr.decode(errors='replace')}")
        return bytes(done.stdout)

    def dump(self, server: Server, *args: object) -> bytes:
        return self._run("mydumper", server, args if self.is_old else ("--no-trx-tables", *args))

    def load(self, server: Server, *args: object, stream: bytes = b"") -> None:
        self._run("myloader", server, args, input=stream)
