"""What matters over a slow link: the number of statements, and compression. Nothing here looks at the clock."""

import time

from harness.compare import assert_same
from harness.tap import Tap

KINDS = {
    "ENUM('a', 'b')": "'b'",
    "SET('a', 'A') COLLATE utf8mb4_bin": "3",
    "FLOAT NOT NULL DEFAULT 1.2345678": "0.1",
    "VARCHAR(9) DEFAULT '\U0001f381'": "'x'",
    "JSON": "JSON_OBJECT('a', 0.5e0)",
}


def statements(myhaul, server, db, *command, before=lambda _: None):
    tap = Tap(server, before)
    with tap.running(myhaul, *command, "-t", 1) as running:
        running.wait()
    return [statement.text for statement in tap.statements if db in statement.text or "SELECT (" in statement.text]


def test_statements_do_not_grow_with_columns_or_rows(myhaul, source, target, new_db, tmp_path):
    counts = []
    for repeats, rows in ((2, 1), (20, 200)):
        db = new_db()
        columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate([*KINDS] * repeats))
        row = f"({', '.join([*KINDS.values()] * repeats)})"
        empty = columns.replace("VARCHAR(9) DEFAULT '\U0001f381'", "INT")
        source.script(f"CREATE TABLE t ({columns}); INSERT INTO t VALUES {', '.join([row] * rows)}", db)
        source.script(f"CREATE TABLE without_rows ({empty})", db)
        dumped = statements(myhaul, source, db, "dump", "-B", db, "-o", tmp_path / db)
        loaded = statements(myhaul, target, db, "load", "-d", tmp_path / db)
        assert_same(source, target, db)
        counts.append((len(dumped), len(loaded)))
    assert counts[0] == counts[1], [text[:80] for text in (*dumped, *loaded)]


def test_inserts_are_larger_over_a_slow_link(myhaul, source, target, db, dump):
    source.script("CREATE TABLE t (v TEXT); INSERT INTO t VALUES (REPEAT('x', 10000))", db)
    source.script("INSERT INTO t SELECT * FROM t;" * 7, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    tap = Tap(target, lambda _: time.sleep(0.02))
    with target.globals(local_infile=0), tap.running(myhaul, "load", "-d", dump, "-t", 1) as loading:
        loading.wait()
    assert sum(statement.text.startswith("INSERT INTO `t`") for statement in tap.statements) == 1
    assert_same(source, target, db)


def test_compressed_traffic(myhaul, source, target, db, tmp_path):
    source.script("CREATE TABLE t (id INT PRIMARY KEY, x LONGBLOB, y INT)", db)
    source.script("INSERT INTO t VALUES (1, REPEAT('x', 16777000), 1), (2, '', 2)", db)
    myhaul("dump", "-B", db, "-o", tmp_path / "near", "--compress-protocol", on=source)
    myhaul("load", "-d", tmp_path / "near", "--compress-protocol", on=target)
    assert_same(source, target, db)

    source.script("UPDATE t SET x = REPEAT('x', 16777201) WHERE id = 1", db)
    dump = ["dump", "-B", db, "-o", tmp_path / "exact"]
    assert "Leave out --compress-protocol" in myhaul(*dump, "--compress-protocol", on=source, status=1).stderr
    myhaul(*dump, on=source)
