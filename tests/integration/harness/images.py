"""Builds and runs container images with buildah, which needs root but neither an engine nor a registry."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.programs import run
from harness.servers import clean_environment

ISOLATION = ("--isolation", "chroot")


class Images:
    """A store of its own, below `directory`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._buildah = ["buildah", "--root", directory / "store", "--runroot", directory / "run"]

    def buildah(self, *args: object) -> str:
        return run(*self._buildah, *args).strip()

    def close(self) -> None:
        self.buildah("rm", "--all")
        self.buildah("rmi", "--all", "--force")

    def bootstrap(self, dockerfile: Path) -> str:
        """Makes a stand-in for the Debian image that the file builds on, and returns its name."""
        ((image, suite),) = set(re.findall(r"^FROM (debian:(\w+)\S*)", dockerfile.read_text(), re.MULTILINE))
        container = self.buildah("from", "scratch")
        run("debootstrap", "--variant=minbase", suite, tree := Path(self.buildah("mount", container)))
        (tree / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        run("chroot", tree, "apt-get", "clean")
        self.buildah("config", "--env", "PATH=/usr/sbin:/usr/bin", container)
        self.buildah("commit", "--rm", container, image)
        return str(image)

    def build(self, dockerfile: Path, context: Path, *options: object) -> None:
        self.buildah("bud", *ISOLATION, "--pull-never", "--layers", "-f", dockerfile, *options, context)

    def container(self, image: str) -> Container:
        return Container(self, self.buildah("from", "--pull-never", image))


class Container:
    """It shares the host's network, and so its loopback."""

    def __init__(self, images: Images, name: str) -> None:
        self._command = [*images._buildah, "run", *ISOLATION]
        self.name = name
        self.root = Path(images.buildah("mount", name))
        self.config: dict[str, Any] = json.loads(images.buildah("inspect", name))["OCIv1"]["config"]

    def run(
        self,
        *words: object,
        user: str | None = None,
        env: Mapping[str, object] | None = None,
        mounts: Mapping[str, Path] | None = None,
        status: int = 0,
    ) -> str:
        """Returns both outputs as one."""
        options: list[object] = ["--user", user] if user else []
        options += [f"--env={name}={value}" for name, value in (env or {}).items()]
        options += [f"--volume={outside}:{inside}" for inside, outside in (mounts or {}).items()]
        return run(*self._command, *options, self.name, "--", *words, status=status)

    def start_as_init(self, words: Sequence[object], env: Mapping[str, str]) -> subprocess.Popen[str]:
        """Its only child is the first process of a new namespace, as under an engine."""
        command = ["unshare", "--pid", "--kill-child", f"--root={self.root}", "--setuid=4321", "--setgid=4321"]
        return subprocess.Popen(
            [*command, *map(str, words)], env=clean_environment() | dict(env), stderr=subprocess.PIPE, text=True
        )
