"""The benchmark's database survives a round trip. Nothing here looks at the clock."""

import json
import os
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness.compare import assert_same
from harness.runner import ROOT

DB = "shop"


def generate(server, scale):
    command = [sys.executable, ROOT / "bench/dataset.py", "--socket", server.socket, "--scale", str(scale)]
    subprocess.run(command, check=True)


def test_dataset_is_deterministic(new_server):
    first, second = new_server("--local-infile=1"), new_server("--local-infile=1")
    generate(first, 0.001)
    generate(second, 0.001)
    assert_same(first, second, DB)


def test_small_shop_round_trips(myhaul, new_server, target, dump):
    source = new_server("--local-infile=1")
    generate(source, 0.01)

    myhaul("dump", "-B", DB, "-t", 4, "--chunk-size", "64K", "-o", dump, on=source)
    chunks = Counter(path.parent.name for path in dump.glob(f"data/{DB}/*/*"))
    assert all(chunks[table] > 1 for (table,) in source.sql("SHOW TABLES", db=DB)), chunks

    myhaul("load", "-t", 4, "-d", dump, "--skip-binlog", on=target)
    assert_same(source, target, DB)


@pytest.mark.skipif(os.environ.get("MYHAUL_FULL_SCALE") != "1", reason="takes minutes; set MYHAUL_FULL_SCALE=1")
def test_full_shop_round_trips(myhaul, new_server, dump, tmp_path_factory):
    # On disk, since the two copies are too big for the usual place in memory.
    options = ("--local-infile=1", "--innodb-buffer-pool-size=1G")
    source, target = (new_server(*options, parent=tmp_path_factory.getbasetemp()) for _ in range(2))
    generate(source, 1)
    size = "SELECT SUM(DATA_LENGTH + INDEX_LENGTH) FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s"
    assert source.value(size, DB) >= 500e6

    myhaul("dump", "-B", DB, "-o", dump, on=source, timeout=1800)
    myhaul("load", "-d", dump, "--skip-binlog", on=target, timeout=1800)
    assert_same(source, target, DB)


def test_a_missed_target_is_reported_and_drawn(tmp_path):
    def report(scale, ratio):
        series = {"work": "load", "tool": "mydumper", "ratio": {"wall": ratio}}
        return {"section": "load", "server": f"S{ratio > 1.5:d}", "threads": 2, "scale": scale, "series": [series]}

    results, chart = tmp_path / "results.json", tmp_path / "chart.svg"
    results.write_text(json.dumps([report(1, 1.39), report(0.1, 1.45), report(1, 2.5)]))
    command = [sys.executable, ROOT / "bench/main.py", "--only", "none", "--json", results, "--chart", chart]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests/integration")}
    printed = subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout
    assert [cell.strip() for cell in printed.splitlines()[-1].split("|")[1:-1]] == [
        "Load",
        "≥ 1.40x",
        "1.39x, missed",
        "2.50x",
    ]
    assert {"1.39, missed", "2.50"} <= {element.text for element in ElementTree.parse(chart).iter()}
