"""Follows docs/tutorial.md from top to bottom: each command must print what the page shows after it."""

import re
import shlex
import subprocess

from harness.runner import PROGRAM, ROOT

STEPS = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)


def test_first_backup_and_restore(myhaul, target, tmp_path):
    login = f"--no-defaults -S {shlex.quote(str(target.socket))} -u root"
    tools = f"""
        myhaul() {{ {shlex.quote(str(PROGRAM))} "$1" {login} "${{@:2}}"; }}
        mysql() {{ mariadb {login} --init-command='SET autocommit = 1' "$@"; }}
    """
    row_counts = []
    for commands, shown in STEPS:
        done = subprocess.run(
            ["bash", "-c", tools + commands],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=tmp_path,
            env=myhaul.environment(),
            timeout=120,
        )
        assert done.returncode == 0, done.stdout
        pattern = ".*".join(map(re.escape, shown.split("…")))
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"{commands}\n{done.stdout}"
        row_counts.append(target.value("SELECT COUNT(*) FROM tutorial.customers"))

    assert min(row_counts) == 2
    restored = target.sql("SELECT id, name FROM tutorial.customers ORDER BY id")
    assert restored == [(1, "Ada"), (2, "Grace"), (3, "Edsger")]
