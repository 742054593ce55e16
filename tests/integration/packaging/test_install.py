"""cmake --install, and what it puts beside the program: man pages, completions and units."""

import os
import re
import subprocess

import pytest

from harness.programs import find_program, run
from harness.runner import PROGRAM, ROOT
from harness.servers import wait_until

pytestmark = pytest.mark.packaging


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    run("cmake", "--install", PROGRAM.parent, "--prefix", path := tmp_path_factory.mktemp("prefix"))
    return path


def test_the_other_names_are_asked_for(prefix, tmp_path):
    assert [path.name for path in (prefix / "bin").iterdir()] == ["myhaul"]
    for component in ([], ["--component", "mydumper"]):
        run("cmake", "--install", PROGRAM.parent, "--prefix", tmp_path, *component)
    assert "as provided by myhaul" in run(tmp_path / "bin/myloader", "--version")
    assert "--overwrite-tables" in read_man_page(tmp_path / "share/man/man1/myloader.1")


def read_man_page(path):
    text = run("env", "MANWIDTH=200", "LC_ALL=C.UTF-8", find_program("man"), "--warnings=w", "--local-file", path)
    assert "troff:" not in text
    assert text.isascii()
    return text


def test_the_man_page_has_each_option_and_example(prefix):
    text = read_man_page(prefix / "share/man/man1/myhaul.1")
    reference = (ROOT / "docs/options.md").read_text()
    expected = re.findall(r"^\| `(-.*?)` \|", reference, re.M) + re.findall(r"^myhaul .* -.*", reference, re.M)
    assert len(expected) > 100
    assert not [each for each in expected if each not in text]


def test_systemd_accepts_the_units(prefix, tmp_path):
    # It looks for the program in the system's folders.
    for unit in (prefix / "lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    assert not run("systemd-analyze", "verify", "--man=no", *tmp_path.iterdir())


SHELLS = {
    "bash": ("bash --norc", "source {}/share/bash-completion/completions/myhaul"),
    "zsh": ("zsh -f", "fpath=({}/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D"),
    "fish": ("fish --no-config", "source {}/share/fish/vendor_completions.d/myhaul.fish"),
}

# What is typed before a tab, and what it must become.
COMPLETIONS = [
    ("ver", "verify"),
    ("load --dro", "load --drop-table"),
    ("dump --dr", "dump --dry-run"),
    ("dump --compress z", "dump --compress zstd"),
    ("dump --lock=opt", "dump --lock=optimistic"),
    ("load -d mon", "load -d monday.tar"),
    ("load -v --identity mon", "load -v --identity monday.tar"),
    ("dump --where mon", "dump --where mon"),
    ("info --ssl-mo", "info --ssl-mo"),
]


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key(prefix, tmp_path, terminal, shell):
    start, load = SHELLS[shell]
    find_program(shell)
    (tmp_path / "monday.tar").touch()
    (tmp_path / "myhaul").write_text('#!/bin/sh\necho "$*" >>ran\n')
    (tmp_path / "myhaul").chmod(0o755)
    (ran := tmp_path / "ran").touch()
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.environ['PATH']}", "TERM": "xterm", "LANG": "C.UTF-8"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.device)
    with subprocess.Popen(["setsid", "--ctty", *start.split()], cwd=tmp_path, env=env, **streams) as process:
        try:
            lines = [f"{load.format(prefix)}; myhaul ready", *(f"myhaul {typed}\t" for typed, _ in COMPLETIONS)]
            for count, line in enumerate(lines):
                # The shell takes a tab for a key only once it is reading a line.
                wait_until(lambda: terminal.read() and not terminal.echoes, "the prompt")
                terminal.type(line + "\r")
                wait_until(lambda count=count: terminal.read() and ran.read_text().count("\n") > count, line)
        finally:
            process.kill()
    assert ran.read_text().splitlines()[1:] == [completed for _, completed in COMPLETIONS]
