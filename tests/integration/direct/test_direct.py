"""A table that went the direct way is as good as one that went through SQL. MYHAUL_SEEDS is as for test_property."""

import json
import os
import re
import sys
from random import Random

import pytest

from harness.cases import CASES
from harness.compare import assert_same
from harness.direct import (
    DIRECT,
    assert_sound,
    assert_survives,
    imports_keyless,
    keyless_tables,
    load_watched,
    stray_files,
    tables,
)
from harness.random_tables import KEY_SHAPES, Generator
from harness.servers import quote
from harness.tap import Tap

FIRST, _, LAST = os.environ.get("MYHAUL_SEEDS", "0-5").partition("-")
SEEDS = [
    pytest.param(seed, marks=[pytest.mark.exhaustive] if seed > int(FIRST) else [])
    for seed in range(int(FIRST), int(LAST or FIRST) + 1)
]
FLAVORS = [
    "mariadb",
    pytest.param("mysql-8.4", marks=pytest.mark.slow),
    *(pytest.param(flavor, marks=pytest.mark.versions) for flavor in ("mysql-8.0", "mysql-9.7")),
    pytest.param("mariadb-11.8", marks=pytest.mark.versions),
]

# MySQL 8.0 has the pages and the collations of 8.4.
MAIN_FLAVORS = [*FLAVORS[:2], pytest.param("mysql-8.0", marks=pytest.mark.exhaustive), *FLAVORS[-2:]]

# All other tables of the cases go the direct way.
THROUGH_SQL = {
    13: {"in_gbk", "in_sjis", "in_cp932", "in_big5"},
    16: {"no_rows"},
    20: {"no_rows"},
    29: {"ticks"},
    31: {"a_person"},
    34: {"prices", "named_period", "bookings"},
    38: {"part_one", "part_two", "all_parts", "per_group", "in_memory", "in_csv"},
    40: {"embeddings"},
    41: {"embeddings", "leases"},
}

UTF8_ORDERS = (
    r"utf8mb[34]_((0900_|nopad_)?bin|general(_nopad|_mysql500|1400_as)?_ci|unicode_(520_)?(nopad_)?ci"
    r"|(0900|uca1400)_(nopad_)?a[is]_c[is])"
)


@pytest.fixture
def host(new_server):
    """A server that may crash."""
    return new_server("--innodb-flush-log-at-trx-commit=1", "--max-allowed-packet=16M", "--local-infile=1")


def ordered_collations(server):
    widths = {row[0]: row[3] for row in server.sql("SHOW CHARACTER SET")}
    name_column = "FULL_COLLATION_NAME" if server.is_mariadb else "COLLATION_NAME"
    listing = f"SELECT {name_column}, CHARACTER_SET_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
    return {
        name: charset
        for name, charset in server.sql(listing)
        if re.fullmatch(UTF8_ORDERS, name)
        or (widths.get(charset) == 1 and not re.search("german2|czech_cs|thai|^binary", name))
    }


@pytest.mark.threaded
@pytest.mark.parametrize("flavor", FLAVORS)
def test_cases(myhaul, source, target, host, dump, load_once, flavor):
    cases = [case for case in CASES if case.applies_to(flavor)]
    for case in cases:
        load_once(case.path)
    myhaul("dump", "-B", ",".join(case.db for case in cases), "-o", dump, "--chunk-size", "16K", on=source)
    myhaul("load", "-d", dump, "-t", 1, on=target)
    load = load_watched(myhaul, Tap(host), dump, "-t", 3)

    detours = {case.number: load.through_sql(host, case.db) for case in cases}
    for case in cases:
        keyless = set() if imports_keyless(host) else keyless_tables(source, case.db)
        assert detours[case.number] == THROUGH_SQL.get(case.number, set()) | keyless, case
    assert f" direct, {sum(map(len, detours.values()))} through SQL" in load.result.stderr
    assert not [line for line in load.result.warnings if "after all" in line]
    assert not stray_files(host)
    for case in cases:
        assert_same(target, host, case.db)
    assert_survives(target, host, [case.db for case in cases])


def must_go_through_sql(server, db, table, collations):
    create = server.sql(f"SHOW CREATE TABLE {quote(db)}.{quote(table)}")[0][1]
    columns = {row[0]: row for row in server.sql(f"SHOW FULL COLUMNS FROM {quote(table)}", db=db)}
    unique = [columns[row[4]] for row in server.sql(f"SHOW INDEX FROM {quote(table)}", db=db) if not int(row[1])]
    # MariaDB stores any byte in a column of ASCII.
    texts = [
        name for name, declared, order, *_ in columns.values() if re.match(r"ascii.*(char|text)", f"{order} {declared}")
    ]
    values = (server.sql(f"SELECT CAST({quote(name)} AS BINARY) FROM {quote(table)}", db=db) for name in texts)
    if any(value and not value.isascii() for rows in values for (value,) in rows):
        return True
    return "=MyISAM" in create or any(
        collation not in (None, *collations)
        or (declared.startswith("char") and server.is_mariadb and re.search("nopad|0900", collation))
        for _, declared, collation, *_ in unique
        if not declared.startswith(("enum", "set"))
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_random_tables(myhaul, source, target, host, new_db, dump, seed):
    db = new_db(f"r\u00e4ndom `{seed}`./'")
    with source.session(db) as session:
        generator = Generator(session, seed)
        for shape in KEY_SHAPES:
            generator.table_with_key(shape)
        for charset in generator.collations:
            if generator.random.random() < 0.25:
                generator.table_in_charset(charset)
    myhaul(
        "dump",
        "-B",
        db,
        "-o",
        dump,
        "--chunk-size",
        "2K",
        "--format",
        ["tsv", "parquet", "csv", "sql"][seed % 4],
        on=source,
    )
    myhaul("load", "-d", dump, "-t", 1, on=target)
    load = load_watched(myhaul, Tap(host), dump, "--verify")

    collations = ordered_collations(source)
    expected = {table for table in tables(source, db) if must_go_through_sql(source, db, table, collations)}
    if not imports_keyless(host):
        expected |= keyless_tables(source, db)
    assert load.through_sql(host, db) == expected, load.result.stderr
    assert_same(target, host, db)
    assert_survives(target, host, [db], seed)


# Those that weigh nothing, less than a space, as several, or with a neighbour in some collations.
AWKWARD = (
    " \t\0\x01aAäbßsSlL·\u00a0\u0301\u0306\u200bийæﬃ\ufdfa\u3000가각\u1100\u1161漢\u0e40\u0e01\uffff😀😢\U0001d400"
)
CONTRACTIONS = ["l·", "и\u0306", "\u0e40\u0e01", "\u0cc6\u0cc2", "\u0cd5", "\U00011131\U00011127"]


def fill_with_texts(server, db, table, charset, collations, texts):
    kinds = ["VARCHAR(8)", "CHAR(8)", "TEXT"]
    no_char = [name for name in collations if server.is_mariadb and re.search("nopad|0900", name)]
    columns = [
        f"{kind} COLLATE {name}" for name in collations for kind in kinds if kind[0] != "C" or name not in no_char
    ]
    definitions = [f"c{n} {column}" for n, column in enumerate(columns)]
    keys = [f"KEY (c{n}{'(2) DESC' if column[0] == 'T' else ''})" for n, column in enumerate(columns)]
    server.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, {', '.join(definitions + keys)})", db=db)
    rows = " UNION ALL ".join(f"SELECT {n} n, X'{text.hex()}' t" for n, text in enumerate(texts))
    values = f", CONVERT(t USING {charset})" * len(columns)
    server.sql(f"INSERT INTO {table} SELECT n{values} FROM ({rows}) texts", db=db)


@pytest.mark.parametrize("flavor", MAIN_FLAVORS)
def test_each_listed_collation_keeps_the_servers_order(myhaul, source, target, db, dump):
    random = Random(1)
    collations = ordered_collations(source)
    for charset in sorted(set(collations.values())):
        if charset.startswith("utf8"):
            last = sys.maxunicode if charset == "utf8mb4" else 0xFFFF
            alphabet = [part.encode() for part in (*AWKWARD, *CONTRACTIONS) if ord(part[0]) <= last]
            singles = [chr(code).encode() for code in range(0, 0x500, 3)]
        else:
            singles = [bytes([code]) for code in range(128 if charset == "ascii" else 256)]
            alphabet = [b" ", b" ", b"\t", b"\0", b"a", b"A", *random.sample(singles, 4)]
        words = [b"".join(random.choices(alphabet, k=random.randint(0, 4))) for _ in range(12 * len(alphabet))]
        # The levels of utf8mb3's uca1400 are those of utf8mb4's.
        names = [name for name in collations if collations[name] == charset and not re.match(r"utf8mb3_uca.*s", name)]
        # A table has 64 indexes at most.
        for first in range(0, len(names), 20):
            fill_with_texts(source, db, f"in_{charset}_{first}", charset, names[first : first + 20], singles + words)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    load = myhaul("load", "-d", dump, *DIRECT, on=target)
    assert len(re.findall(": direct$", load.stderr, re.MULTILINE)) == len(tables(source, db)), load.stderr
    assert_sound(source, target, db)


NUMBERS = """
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE d (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM d WHERE i < 139)
    SELECT a.i * 140 + b.i FROM d a, d b;
"""

DEEP = """
CREATE TABLE long_keys (k VARCHAR(700) PRIMARY KEY, a VARBINARY(900), b INT, UNIQUE KEY (a), KEY (b DESC, a(300)));
INSERT INTO long_keys SELECT RPAD(SHA2(n, 256), 100 + n % 600, 'é'),
    IF(n % 9, RPAD(SHA2(n, 224), 40 + n % 800, 'x'), NULL), n % 7 FROM numbers WHERE n < 1500;
CREATE TABLE keyless (v CHAR(200), n INT, KEY (n));
INSERT INTO keyless SELECT REPEAT(n, 20), NULLIF(n % 500, 0) FROM numbers WHERE n < 6000;
CREATE TABLE off_page (id INT AUTO_INCREMENT PRIMARY KEY, b MEDIUMBLOB, v VARCHAR(9000), j JSON,
    KEY (b(9)), KEY (v(9)));
INSERT INTO off_page (b, v, j) SELECT RPAD(n, ELT(1 + n % 4, 7900, 16200, 32500, 0) + n, SHA2(n, 256)),
    IF(n % 5, NULL, RPAD(n, 75 * n, 'ß')), IF(n % 7, NULL, JSON_ARRAY(n, RPAD('', 900 * n, 'j')))
    FROM numbers WHERE n < 100;
CREATE TABLE near_the_limit (id INT PRIMARY KEY, b BLOB);
INSERT INTO near_the_limit SELECT n, RPAD(n, 8080 + n, 'x') FROM numbers WHERE n < 50;
CREATE TABLE left_to_server (id INT PRIMARY KEY, a INT, b VARCHAR(9) COLLATE utf8mb4_czech_ci,
    KEY (a), KEY (b), KEY (b, a));
INSERT INTO left_to_server SELECT n, n % 3, ELT(1 + n % 3, 'ch', 'd', 'i') FROM numbers WHERE n < 50;
DELETE FROM numbers WHERE n % 5;
"""


@pytest.mark.threaded
@pytest.mark.parametrize("flavor", MAIN_FLAVORS[:-1])
def test_deep_trees_and_long_values(myhaul, source, host, db, dump):
    source.script(NUMBERS + DEEP, db)
    # More indexes than one page of inodes describes.
    columns = ", ".join(f"c{n} INT, KEY (c{n})" for n in range(50))
    source.script(f"CREATE TABLE wide ({columns}, PRIMARY KEY (c0))", db)
    source.sql("INSERT INTO wide (c0, c49) SELECT n, -n FROM numbers LIMIT 90", db=db)
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "256K", on=source)
    load = load_watched(myhaul, Tap(host), dump, "-t", 3, "-v")
    assert load.through_sql(host, db) == (set() if imports_keyless(host) else {"keyless"}), load.result.stderr
    assert "are sorted" not in load.result.stderr
    assert "left_to_server: direct, but index b orders a varchar by utf8mb4_czech_ci" in load.result.stderr
    assert [text.count("ADD ") for text in load.statements if "KEY" in text and text.startswith("ALTER")] == [2]
    assert_same(source, host, db)
    assert_survives(source, host, [db])


@pytest.mark.slow
def test_a_file_with_a_second_page_of_descriptors(myhaul, source, host, db, dump):
    # Each value takes a page of its own.
    source.script(
        NUMBERS + "CREATE TABLE t (n INT PRIMARY KEY, b BLOB) SELECT n, RPAD(n, 8200, 'x') b FROM numbers", db
    )
    myhaul("dump", "-B", db, "-T", "t", "-o", dump, on=source)
    assert "1 direct" in myhaul("load", "-d", dump, *DIRECT, on=host).stderr
    assert (host.datadir / db / "t.ibd").stat().st_size > 256 << 20
    changes = "DELETE FROM t WHERE n % 8 = 0; INSERT INTO t SELECT -n, 'y' FROM t; UPDATE t SET b = RPAD(b, 9000, 'z')"
    for server in (source, host):
        server.script(changes + " WHERE n < -15000", db)
    host.restart()
    assert host.sql("CHECK TABLE t EXTENDED", db=db)[0][2:] == ("status", "OK")
    query = "SELECT COUNT(*), SUM(CRC32(b) ^ ABS(n)) FROM t"
    assert host.sql(query, db=db) == source.sql(query, db=db)
    host.sql("DROP TABLE t", db=db)


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_json_is_stored_as_the_server_would(myhaul, source, target, db, dump):
    edges = [sign * (2**bits + step) for bits in (15, 16, 31, 32, 63) for step in (-1, 0) for sign in (1, -1)]
    scalars = [*edges, 2**64 - 1, 0, -1, -0.0, 1e300, 0.5, None, True, False, "", "x" * 127, "é" * 64, '\0"\\\n\x7f']
    documents = [*scalars, scalars, [], {}, {str(key): key for key in scalars}, json.loads("[" * 100 + "]" * 100)]
    # Around the size at which offsets take four bytes.
    documents += [[*scalars, {"a": "x" * size}] for size in range(64_980, 65_080, 3)]
    documents += [{f"k{n}": scalars[n % len(scalars)] for n in range(9000)}]
    source.sql("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, j JSON)", db=db)
    with source.session(db) as session:
        for document in documents:
            session.sql("INSERT INTO t (j) VALUES (%s)", json.dumps(document))
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert "1 direct" in myhaul("load", "-d", dump, *DIRECT, on=target).stderr
    types = ", ".join(f"JSON_TYPE(j->'$[{n}]')" for n in range(len(scalars)))
    query = f"SELECT id, JSON_STORAGE_SIZE(j), j->'$.k8999', j->'$.None', {types} FROM t ORDER BY id"
    assert target.sql(query, db=db) == source.sql(query, db=db)


@pytest.mark.parametrize("is_busy", [False, True], ids=["quiet", "busy"])
def test_a_commit_after_the_load_outlasts_a_crash(myhaul, source, host, db, dump, is_busy):
    source.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    host.script("CREATE DATABASE other; CREATE TABLE other.t (n INT); INSERT INTO other.t VALUES (0)")
    settings = "SELECT @@innodb_max_dirty_pages_pct, @@innodb_max_dirty_pages_pct_lwm, @@innodb_io_capacity"
    host.sql("SET GLOBAL innodb_max_dirty_pages_pct_lwm = 12")
    before = host.sql(settings)
    load = myhaul.start("load", "-d", dump, *DIRECT, on=host)
    with host.session("other") as writer:
        while is_busy and load.running:
            writer.sql("UPDATE t SET n = n + 1")
    assert "1 direct" in load.wait().stderr
    assert host.sql(settings) == before
    host.sql("INSERT INTO t VALUES (2)", db=db)
    host.kill()
    host.start()
    assert host.sql("SELECT id FROM t", db=db) == [(1,), (2,)]


def test_the_counter_goes_on_where_it_would_after_sql(myhaul, source, target, host, db, dump):
    source.script(
        """CREATE TABLE ahead (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 900; INSERT INTO ahead VALUES (7);
        CREATE TABLE full_up (id TINYINT AUTO_INCREMENT PRIMARY KEY); INSERT INTO full_up VALUES (127);
        CREATE TABLE huge (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY); INSERT INTO huge VALUES (~0 - 9);
        CREATE TABLE second (k INT PRIMARY KEY DEFAULT 0, id INT AUTO_INCREMENT, KEY (id));
        INSERT INTO second VALUES (1, 5)""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    assert "3 direct" in myhaul("load", "-d", dump, *DIRECT, on=host).stderr
    assert_same(target, host, db)
    host.restart()
    for table in ("ahead", "huge", "second"):
        for server in (target, host):
            server.sql(f"INSERT INTO {table} () VALUES ()", db=db)
        query = f"SELECT MAX(id) FROM {table}"
        assert host.value(query, db=db) == target.value(query, db=db)
