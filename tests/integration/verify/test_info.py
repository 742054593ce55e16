"""myhaul info."""

import json
import re
import shutil
from datetime import datetime, timezone

import pytest

from harness.dumps import FIXTURES, Dump


def now():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_table(myhaul):
    library = Dump(FIXTURES / "tsv-zstd")
    result = myhaul("info", "-d", library.path)
    assert result.stderr == ""
    facts, tables = result.stdout.split("\n\n")
    header = library.header
    assert dict(re.split(r"  +", line) for line in facts.splitlines()) == {
        "Source": f"{header['server']} (mysql 8.4.2)",
        "Time": f"{header['time']} (finished {library.manifest['finished']})",
        "Position": f"{header['binlog_file']}:{header['binlog_position']}",
        "Consistent": "yes (--lock backup)",
        "Format": f"tsv, compression zstd, version 1, written by {library.manifest['tool']}",
        "Objects": "1 database, 5 tables, 1 function, 1 procedure, 1 view, 1 trigger, 1 event",
    }

    assert len({len(line) for line in tables.splitlines()}) == 1
    rows = {name: cells for name, *cells in (re.split(r"  +", line) for line in tables.splitlines())}
    (visits,) = library.chunks_of("visits")
    assert rows["Table"] == ["Rows", "Chunks", "Size", "Stored"]
    assert rows["library.visits"] == ["3", "1", "23 B", f"{library.file(visits).stat().st_size} B"]
    assert rows["library.wishes"] == ["0", "0", "0 B", "0 B"]
    assert rows["Total"][:2] == ["49", str(len(library.chunks))]


def test_json_tells_the_truth_about_the_source(myhaul, source, db, dump):
    source.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (22)", db)
    before = now()
    myhaul("dump", "-B", db, "-o", dump, on=source)
    report = json.loads(myhaul("info", "-d", dump, "--json").stdout)

    assert before <= report["started"] <= report["time"] <= report["finished"] <= now()
    assert report["source"] == {
        "address": str(source.socket),
        "flavor": "mariadb" if source.is_mariadb else "mysql",
        "version": source.value("SELECT @@version"),
    }
    ((file, position, *_),) = source.sql("SHOW MASTER STATUS" if source.is_mariadb else "SHOW BINARY LOG STATUS")
    gtids = source.value("SELECT @@gtid_binlog_pos" if source.is_mariadb else "SELECT @@global.gtid_executed")
    assert report["position"] == {
        "binlog_file": file,
        "binlog_position": str(position),
        "gtid_set": gtids,
        "exact": True,
    }
    assert (report["format_version"], report["consistent"], report["warnings"]) == (2, True, [])

    stored = (dump / f"data/{db}/t/000001.tsv.zst").stat().st_size
    amounts = {"rows": "2", "chunks": "1", "bytes": "5", "file_bytes": str(stored)}
    assert report["totals"] == amounts
    assert report["tables"] == [
        {"database": db, "name": "t", "engine": "InnoDB", "has_rows": True, "where": None, "masked": False, **amounts}
    ]


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_what_weakens_a_dump_is_shown(myhaul, source, db, dump):
    source.script(
        """CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2);
        CREATE TABLE gone (id INT); CREATE VIEW v AS SELECT id FROM gone; DROP TABLE gone""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, "--lock", "none", "--where", "id > 1", on=source)
    text = myhaul("info", "-d", dump).stdout
    for shown in ("no (--lock none)", "(not exact)", "Rows where   id > 1", f"warning      view {db}.v: it does not"):
        assert shown in text

    report = json.loads(myhaul("info", "-d", dump, "--json").stdout)
    assert (report["consistent"], report["position"]["exact"]) == (False, False)
    assert report["tables"][0]["where"] == "id > 1"
    assert [(each["kind"], each["name"]) for each in report["warnings"]] == [("view", "v")]


def test_reads_no_chunk(myhaul, dump):
    Dump.from_fixture(dump)
    whole = myhaul("info", "-d", dump).stdout
    shutil.rmtree(dump / "data")
    assert myhaul("info", "-d", dump).stdout == whole


def test_totals_that_are_not_the_dumps(myhaul, dump):
    library = Dump.from_fixture(dump)
    library.manifest["rows"] = "50"
    library.seal_files()
    result = myhaul("info", "-d", dump, "--json", status=3)
    assert "totals" in result.stderr
    assert result.stdout == ""
