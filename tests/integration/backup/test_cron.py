"""Messages, log files, metrics and --max-age."""

import json
import os
import pty
import re
import signal
import stat
import subprocess
import time

import pytest

from harness.programs import find_program
from harness.servers import cache_directory

pytestmark = [
    pytest.mark.parametrize("flavor", ["mariadb"]),
    pytest.mark.parametrize("place", ["directory"], indirect=True),
]

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"


def read_metrics(path):
    promtool = find_program("promtool", str(cache_directory() / "prometheus/usr/bin/promtool"))
    subprocess.run([promtool, "check", "metrics"], input=path.read_bytes(), check=True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o644
    assert list(path.parent.iterdir()) == [path]
    samples = re.findall(r"^myhaul_(?:backup_)?(\w+)\{repository=.*\} (\S+)$", path.read_text(), re.MULTILINE)
    return {name: float(value) for name, value in samples}


@pytest.fixture
def metrics(tmp_path):
    (tmp_path / "metrics").mkdir()
    return tmp_path / "metrics/myhaul.prom"


def test_a_terminal_and_verbose_hear_of_success(nightly):
    ours, theirs = pty.openpty()
    nightly(stderr=theirs)
    assert b"made the backup" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert "made the backup" in nightly("-v").stderr


def test_logfile(nightly, tmp_path):
    log = tmp_path / "log"
    assert nightly("-L", log).stderr == ""
    (line,) = nightly("-L", log, "-u", "nobody", "-pwrong", status=1).stderr.splitlines()
    assert re.match("error: .*Access denied", line)
    lines = log.read_text().splitlines()
    assert all(re.match(f"{TIME} ", each) for each in lines)
    assert any("made the backup" in each for each in lines)
    assert lines[-1].endswith(line)


def test_json_log(nightly, tmp_path):
    log = tmp_path / "log"
    nightly("-L", log, "--log-format", "json")
    result = nightly("-L", log, "--log-format", "json", "-x", 'a"\\b\n\udcff', status=2)
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert all(re.fullmatch(TIME, record["time"]) for record in records)
    assert {record["level"] for record in records} == {"detail", "info", "error"}
    assert json.loads(result.stderr)["message"] == records[-1]["message"]
    assert 'a"\\b' in records[-1]["message"]


def test_metrics(nightly, place, metrics):
    place.path = place.path.with_name('odd "name\\')
    start = time.time()
    manifest = place.manifest(nightly.make("--metrics-file", metrics))
    good = read_metrics(metrics)
    assert (good["success"], good["exit_status"], good["rows"], good["repository_backups"]) == (1, 0, 200, 1)
    assert (good["bytes"], good["new_bytes"]) == (int(manifest["bytes"]), int(manifest["file_bytes"]))
    assert int(start) <= good["last_success_timestamp_seconds"] <= good["last_run_timestamp_seconds"] <= time.time()
    assert 0 < good["lock_seconds"] < good["duration_seconds"]

    def assert_failed(status):
        bad = read_metrics(metrics)
        assert (bad["success"], bad["exit_status"], bad["rows"], bad["repository_backups"]) == (0, status, 0, 1)
        assert bad["last_success_timestamp_seconds"] == good["last_success_timestamp_seconds"]

    metrics.unlink()
    nightly("--metrics-file", metrics, "-u", "nobody", "-pwrong", status=1)
    assert_failed(1)
    nightly("--metrics-file", metrics, "-L", "/nowhere/log", status=2)
    assert_failed(2)
    stalled = nightly.stall("--metrics-file", metrics)
    nightly("--metrics-file", metrics, status=4)
    assert_failed(4)
    stalled.send_signal(signal.SIGTERM)
    stalled.wait(128 + signal.SIGTERM)
    nightly("--metrics-file", metrics, "--dry-run")
    assert_failed(128 + signal.SIGTERM)


def test_metrics_that_cannot_be_written_cost_no_backup(nightly, metrics):
    assert "the backup is whole, but" in nightly("--metrics-file", metrics / "below", status=1).stderr
    assert len(nightly.listed()) == 1
    metrics.symlink_to("elsewhere")
    assert "not a regular file" in nightly("--metrics-file", metrics, status=1).stderr
    assert metrics.is_symlink()


def test_max_age(myhaul, nightly, place):
    nightly("-u", "nobody", "-pwrong", status=1)
    myhaul("info", "-d", place, "--max-age", "26h", status=1)
    name = nightly.make(at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 27 * 3600)))
    for location in (place, f"{place}/{name}"):
        assert "is 27 h 00 min old" in myhaul("info", "-d", location, "--max-age", "26h", status=1).stderr
        myhaul("info", "-d", location, "--max-age", "2d")
    nightly()
    myhaul("info", "-d", place, "--max-age", "26h")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_run_by_root_leaves_the_repository_to_its_owner(myhaul, nightly, source, db, place):
    myhaul("backup", "-B", db, "-o", place, on=source)
    for path in place.path.rglob("*"):
        os.chown(path, 4321, 8765)
    myhaul("backup", "-B", db, "-o", place, on=source)
    myhaul("prune", "-d", place, "--keep-last", 1)
    assert {(path.stat().st_uid, path.stat().st_gid) for path in place.path.rglob("*")} == {(4321, 8765)}
