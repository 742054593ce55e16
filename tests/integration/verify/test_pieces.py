"""Many jobs share the reading of one table, and together see each row once."""

import re

from harness.tap import Tap

ROWS = "WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 599) SELECT {} FROM d"
PADDING = "REPEAT('x', 5000)"
TABLES = {
    "keyed": ("(id VARCHAR(32) PRIMARY KEY, n INT, v TEXT)", f"HEX(CRC32(n)), n, {PADDING}"),
    "parted": ("(n INT, v TEXT) PARTITION BY HASH (n) PARTITIONS 3", f"n, {PADDING}"),
    "heap": ("(n INT, v TEXT)", f"NULLIF(n, 7), {PADDING}"),
}


def test_verify(myhaul, source, target, db, dump):
    for name, (columns, values) in TABLES.items():
        source.script(f"CREATE TABLE {name} {columns}; INSERT INTO {name} {ROWS.format(values)}", db)
    myhaul("dump", "-B", db, "-o", dump, "--threads", 1, on=source)

    def readers(statements, name):
        return sum(each.reads("v") and bool(re.search(rf"FROM `{db}`.`\w*{name}", each.text)) for each in statements)

    tap = Tap(target)
    with tap.running(myhaul, "load", "-d", dump, "--verify", "--threads", 16) as loading:
        loading.wait()
    assert readers(tap.statements, "keyed") > 1
    assert [readers(tap.statements, name) for name in ("parted", "heap")] == [3, 4]

    target.script(
        """INSERT INTO keyed VALUES ('', 0, ''); UPDATE parted SET v = 'y' WHERE n = 599;
           DELETE FROM heap WHERE n IS NULL""",
        db,
    )
    result = myhaul("verify", "-d", dump, "--server", "--threads", 16, on=target, status=3)
    assert sorted(re.findall(rf"{db}\.(\w+) differs, in all rows: (.*)", result.stderr)) == [
        ("heap", "600 rows in the dump, 599 on the server"),
        ("keyed", "600 rows in the dump, 601 on the server"),
        ("parted", "the same number of rows, with other values"),
    ]


def test_read_back_of_generated_columns(myhaul, source, target, db, dump):
    # Only the last row's hour depends on the time zone.
    source.script(
        f"""SET time_zone = '+02:00';
            CREATE TABLE t (n INT PRIMARY KEY, v TEXT, at TIMESTAMP NULL, hour INT AS (HOUR(at)) STORED);
            INSERT INTO t (n, v, at) {ROWS.format(f"n, {PADDING}, IF(n = 599, '2020-01-01 12:00', NULL)")}""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    tap = Tap(target)
    with tap.running(myhaul, "load", "-d", dump, "--threads", 4) as loading:
        assert "computed other values" in loading.wait(3).stderr
    assert sum(each.reads("hour") for each in tap.statements) > 1
