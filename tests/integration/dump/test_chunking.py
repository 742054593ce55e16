"""Big tables are split by index probes, whatever their key."""

import json
import re

import pytest

from harness.compare import assert_same

ROWS = 20_000
CHUNK_SIZE = 20_000

# The key's columns and clause, and the values for row n.
KEYS = {
    "dense": ("k INT", "(k)", "n"),
    "whole range": ("k BIGINT", "(k)", "CAST(CONV(LEFT(MD5(n), 16), 16, -10) AS SIGNED)"),
    "outliers": ("k BIGINT UNSIGNED", "(k)", "IF(n % 5000 = 0, 18446744073709551615 - n, n)"),
    "decimal": ("k DECIMAL(12,10)", "(k)", "n / 100000.000000"),
    "lopsided": ("a INT, b INT", "(a, b)", "IF(n < 19000, 7, n), n"),
    "enum first": ("a ENUM('z','m','a'), b INT", "(a, b)", "1 + n % 3, n"),
    "time": ("k DATETIME(6)", "(k)", "'2020-01-01' + INTERVAL n * 4321.5 SECOND"),
    "hex text": ("k CHAR(32) CHARACTER SET ascii", "(k)", "MD5(n)"),
    "mixed text": ("k VARCHAR(60)", "(k)", "CONCAT(ELT(1 + n % 5, 'a', 'É', 'Z', '漢', '_'), TO_BASE64(SHA(n)))"),
    "long prefix": ("k VARCHAR(60) COLLATE utf8mb4_bin", "(k)", "CONCAT('https://example.com/item/', n)"),
    "wide text": ("k VARCHAR(40) CHARACTER SET utf16", "(k)", "MD5(n)"),
    "binary uuid": ("k BINARY(16)", "(k)", "UNHEX(MD5(n))"),
}


def fill(server, db, columns, values, key="", options=""):
    server.script(
        f"""CREATE TABLE digit (i INT PRIMARY KEY);
        INSERT INTO digit VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9);
        CREATE TABLE t ({columns}, filler VARCHAR(40){key}) {options};
        INSERT INTO t SELECT {values}, SHA(n) FROM (
            SELECT a.i + 10 * b.i + 100 * c.i + 1000 * d.i + 10000 * e.i AS n
            FROM digit a, digit b, digit c, digit d, digit e WHERE e.i < {ROWS // 10_000}) AS numbers;
        DROP TABLE digit""",
        db,
    )


def rows_read(server):
    return sum(int(count) for _, count in server.sql("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))


def dump_table(myhaul, source, db, dump):
    """Returns the chunks, the number of queries that read them, and the rows that the server touched."""
    before = rows_read(source)
    result = myhaul("dump", "-B", db, "-o", dump, "--chunk-size", CHUNK_SIZE, "-t", 2, "-v", on=source)
    touched = rows_read(source) - before
    chunks = [json.loads(line) for line in (dump / "chunks.jsonl").read_text().splitlines()]
    assert sum(int(chunk["rows"]) for chunk in chunks) == ROWS
    assert max(int(chunk["bytes"]) for chunk in chunks) < CHUNK_SIZE + 200
    return chunks, int(re.search(r"from (\d+) ranges", result.stderr)[1]), touched


def assert_split_by_probes(myhaul, source, target, db, dump):
    source.sql("ANALYZE TABLE t", db=db)
    chunks, ranges, touched = dump_table(myhaul, source, db, dump)
    assert ranges >= 4
    # A pass to find the bounds would double it. The rest is the catalog, and a row of each partition for each probe.
    assert touched < 1.5 * ROWS
    assert sum(int(chunk["bytes"]) >= CHUNK_SIZE for chunk in chunks) >= len(chunks) - ranges
    assert [chunk.get("lower") for chunk in chunks] == [None] + [chunk["upper"] for chunk in chunks[:-1]]
    assert "upper" not in chunks[-1]
    myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, db)


@pytest.mark.parametrize("shape", [pytest.param(k, marks=[pytest.mark.exhaustive] * (" " not in k)) for k in KEYS])
def test_split_by_any_key(myhaul, source, target, db, dump, shape):
    columns, key, values = KEYS[shape]
    fill(source, db, columns, values, f", PRIMARY KEY {key}")
    assert_split_by_probes(myhaul, source, target, db, dump)


@pytest.mark.parametrize("options", ["PARTITION BY HASH (k) PARTITIONS 3", "ENGINE=MyISAM"])
def test_split_however_it_is_stored(myhaul, source, target, db, dump, options):
    fill(source, db, "k INT NOT NULL", "n", ", UNIQUE KEY (k)", options)
    assert_split_by_probes(myhaul, source, target, db, dump)


@pytest.mark.parametrize("flavor", ["mariadb"])  # MySQL cannot read such a range backwards, so its probes sort.
def test_split_by_descending_key(myhaul, source, target, db, dump):
    fill(source, db, "a INT, b INT", "n % 3, n", ", PRIMARY KEY (a DESC, b)")
    assert_split_by_probes(myhaul, source, target, db, dump)


@pytest.mark.parametrize("flavor", ["mariadb"])
@pytest.mark.parametrize("version", [4, 7])
def test_split_by_uuid_type(myhaul, source, target, db, dump, version):
    fill(source, db, "k UUID", f"INSERT(INSERT(MD5(n), 13, 1, '{version}'), 17, 1, '9')", ", PRIMARY KEY (k)")
    assert_split_by_probes(myhaul, source, target, db, dump)


@pytest.mark.parametrize(("options", "expected"), [("", 1), ("PARTITION BY HASH (k) PARTITIONS 3", 3)])
def test_keyless_table_is_read_once_and_still_cut(myhaul, source, target, db, dump, options, expected):
    fill(source, db, "k INT", "n % 100", options=options)
    source.sql("ANALYZE TABLE t", db=db)
    chunks, ranges, touched = dump_table(myhaul, source, db, dump)
    assert ranges == expected
    assert len(chunks) > 20
    assert touched < 1.5 * ROWS
    myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, db)


def test_table_is_split_though_its_statistics_call_it_tiny(myhaul, source, target, db, dump):
    fill(source, db, "k INT", "n", ", PRIMARY KEY (k)", "STATS_AUTO_RECALC=0")
    source.sql("UPDATE mysql.innodb_table_stats SET n_rows = 5, clustered_index_size = 1 WHERE database_name = %s", db)
    source.sql("FLUSH TABLE t", db=db)
    _, ranges, _ = dump_table(myhaul, source, db, dump)
    assert ranges >= 4
    myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, db)
