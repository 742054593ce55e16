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


def targets(results, *options):
    """The cells of each line that the benchmark prints for these results."""
    command = [sys.executable, ROOT / "bench/main.py", "--only", "none", "--json", results, *options]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests/integration")}
    printed = subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()]


def test_dataset_is_deterministic(new_server):
    first, second = new_server("--local-infile=1"), new_server("--local-infile=1")
    generate(first, 0.001)
    generate(second, 0.001)
    assert_same(first, second, DB)


@pytest.mark.parametrize(
    ("scale", "chunk_size"), [(0.01, "64K"), pytest.param(1, "4M", marks=pytest.mark.exhaustive)], ids=["small", "full"]
)
def test_shop_round_trips(myhaul, new_server, dump, tmp_path_factory, scale, chunk_size):
    # Two copies of the full shop are too big for the usual place in memory.
    place = {"parent": tmp_path_factory.getbasetemp()} if scale == 1 else {}
    source, target = (new_server("--local-infile=1", **place) for _ in range(2))
    generate(source, scale)

    myhaul("dump", "-B", DB, "-t", 4, "--chunk-size", chunk_size, "-o", dump, on=source, timeout=1800)
    chunks = Counter(path.parent.name for path in dump.glob(f"data/{DB}/*/*"))
    assert all(chunks[table] > 1 for (table,) in source.sql("SHOW TABLES", db=DB)), chunks

    trace = dump.with_name("trace")
    myhaul("load", "-t", 4, "-d", dump, "--skip-binlog", "--trace", trace, on=target, timeout=1800)
    assert_same(source, target, DB)

    jobs = {record["job"]: record for record in map(json.loads, trace.read_text().splitlines()) if "job" in record}
    assert sum(job["work"] == "load chunk" for job in jobs.values()) == chunks.total()
    assert all(jobs[first]["ended"] <= job["started"] for job in jobs.values() for first in job["after"])
    assert any(line.endswith("load chunk") for line in project(trace))


def test_a_missed_target_is_reported_and_drawn(tmp_path):
    def report(server, scale, seconds):
        walls = [("dump", "mydumper-load-data", 2), ("load", "mydumper-load-data", 10)]
        walls += [("load", "myhaul-direct", seconds), ("load", "myhaul copy --direct", 3)]
        costs = {"output_size": 1, "server_cpu": 1}
        series = [{"work": work, "tool": tool, "median": {"wall": wall, **costs}} for work, tool, wall in walls]
        return {"section": "tpch", "server": server, "threads": 2, "scale": scale, "series": series}

    results, chart = tmp_path / "results.json", tmp_path / "chart.svg"
    results.write_text(json.dumps([report("MariaDB", 1, 2), report("MariaDB", 0.1, 5), report("MySQL", 1, 2)]))
    assert targets(results, "--chart", chart)[-2:] == [
        ["TPC-H: load --direct", "≥ 4.50x / 5.50x", "5.00x", "5.00x, missed"],
        ["TPC-H: copy --direct", "≥ 3.00x", "4.00x", "4.00x"],
    ]
    assert {"5.00, missed", "5.00"} <= {element.text for element in ElementTree.parse(chart).iter()}


def project(trace, *options):
    command = [sys.executable, ROOT / "bench/projection.py", trace, *map(str, options)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def test_a_projection_follows_the_graph_and_shares_out_the_cores(tmp_path):
    def job(number, work, started, ended, **more):
        times = {"submitted": 1_000_000, "started": started * 1_000_000, "ended": ended * 1_000_000}
        plain = {"kind": "job", "graph": 1, "job": number, "work": work, "priority": 0, "after": [], "submitter": 0}
        return {**plain, **times, **more}

    # Four chunks shared two cores for 4 s, so each is 2 s of work. A gate lets one index be built at a time.
    gate = {"gate": {"id": 1, "limit": 1}, "after": [1, 2, 3, 4]}
    records = [job(number, "chunk", 1, 5) for number in range(1, 5)]
    records += [job(5, "index", 5, 8, **gate), job(6, "index", 8, 11, **gate)]
    records += [{"kind": "wait", "graph": 1, "started": 1_000_000, "ended": 11_000_000}]
    records += [{"kind": "end", "ended": 11_500_000}]
    trace = tmp_path / "trace"
    trace.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert project(trace, "--threads", 16, "--cores", 2) == [
        "Work: 15.50 s. Projected for 16 threads: 9.50 s.",
        "The longest path:",
        "   6.000 s  index",
        "   2.000 s  chunk",
        "   1.500 s  main thread",
    ]
    assert project(trace, "--threads", 2, "--cores", 2)[0].endswith("11.50 s.")


def test_a_replacing_load_is_judged_by_its_time_and_by_its_clients(tmp_path):
    run = {"section": "replace", "server": "S", "threads": 2}
    series = [{"work": "replace", "tool": "myhaul replacing", "ratio": {"wall": 1.11}}]
    cases = [
        {"work": "clients", "tool": "myhaul", "worst": {"longest": 0.4}},
        {"work": "clients", "tool": "myhaul in place", "worst": {"longest": 9}},
        {"work": "clients and an idle transaction", "tool": "myhaul", "worst": {"longest": 1.2}},
    ]
    results = tmp_path / "results.json"
    results.write_text(json.dumps([{**run, "scale": 1, "series": series}, {**run, "cases": cases}]))
    assert [row[1:] for row in targets(results)[-3:]] == [
        ["≤ 1.10x", "1.11x, missed"],
        ["≤ 1.00 s", "0.40 s"],
        ["≤ 1.00 s", "1.20 s, missed"],
    ]


def test_a_recovery_is_judged_by_the_pipe_and_by_the_backup_alone(tmp_path):
    ratios = {"pipe": 7.5, "backup alone": 0.4}
    series = [{"work": "recover", "tool": tool, "ratio": {"wall": ratio}} for tool, ratio in ratios.items()]
    results = tmp_path / "results.json"
    results.write_text(json.dumps([{"section": "until", "server": "S", "threads": 2, "scale": 1, "series": series}]))
    assert [row[1:] for row in targets(results)[-2:]] == [["≥ 5.00x", "7.50x"], ["≤ 2.00x", "2.50x, missed"]]
