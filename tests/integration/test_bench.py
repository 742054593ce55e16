"""The benchmark's database survives a round trip. Nothing here looks at the clock."""

import os
import subprocess
import sys
from collections import Counter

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
