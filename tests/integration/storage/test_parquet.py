"""Parquet as pyarrow and DuckDB read it, and its way through each command. test_cases.py and test_property.py show that
it restores exactly."""

import json
import re
import shlex
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.backups import new_identity, numbers
from harness.compare import assert_same
from harness.dumps import Dump, flip_bit
from harness.runner import ROOT

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])
PARQUET = ("--format", "parquet")
EXACT = "_myhaul_exact"


def integers(bits, signed):
    return [-(2 ** (bits - 1)), -1, 0, 2 ** (bits - 1) - 1] if signed else [0, 1, 2 ** (bits - 1), 2**bits - 1]


def decimals(precision, scale):
    most = 10**precision - 1
    return [Decimal(f"{digits}e-{scale}") for digits in (-most, -1, 0, 12, most)]


MOMENTS = ["0001-01-01 00:00:00", "1582-10-10 00:00:01", "1969-12-31 23:59:59", "9999-12-31 23:59:59"]
TEXTS = ["", "a\0\t\\", "z" * 70, "z" * 64 + "é", "é" * 40, "a" + "ÿ" * 40, "€"]

# For each declaration: its type, the values to try, and how the server shows one as a reader should see it.
TYPES = {
    "TINYINT": (pa.int8(), integers(8, True), "{}"),
    "TINYINT UNSIGNED": (pa.uint8(), integers(8, False), "{}"),
    "SMALLINT": (pa.int16(), integers(16, True), "{}"),
    "SMALLINT UNSIGNED": (pa.uint16(), integers(16, False), "{}"),
    "MEDIUMINT": (pa.int32(), integers(24, True), "{}"),
    "INT": (pa.int32(), integers(32, True), "{}"),
    "INT(12) ZEROFILL": (pa.uint32(), integers(32, False), "{}"),
    "BIGINT": (pa.int64(), integers(64, True), "{}"),
    "BIGINT UNSIGNED": (pa.uint64(), integers(64, False), "{}"),
    "BIT(64)": (pa.uint64(), integers(64, False), "CAST({} AS UNSIGNED)"),
    "YEAR": (pa.uint16(), [0, 1901, 2155], "{} + 0"),
    "DECIMAL(9,2)": (pa.decimal128(9, 2), decimals(9, 2), "{}"),
    "DECIMAL(18,18)": (pa.decimal128(18, 18), decimals(18, 18), "{}"),
    "DECIMAL(19,0)": (pa.decimal128(19, 0), decimals(19, 0), "{}"),
    "DECIMAL(38,10)": (pa.decimal128(38, 10), decimals(38, 10), "{}"),
    "DECIMAL(65,30)": (pa.string(), decimals(65, 30), "CAST({} AS CHAR)"),
    "FLOAT": (pa.float32(), [-(2.0**127), -1.5, 0.0, 2.0**-140], "{} + 0e0"),
    "DOUBLE": (pa.float64(), [-1.7976931348623157e308, -0.1, 0.0, 5e-324, 1e300], "{}"),
    "DATE": (pa.date32(), [each[:10] for each in MOMENTS], "{}"),
    "DATETIME": (pa.timestamp("ms"), MOMENTS, "{}"),
    "DATETIME(2)": (pa.timestamp("ms"), [f"{each}.99" for each in MOMENTS], "{}"),
    "DATETIME(6)": (pa.timestamp("us"), [f"{each}.999999" for each in MOMENTS], "{}"),
    "TIMESTAMP(4) NULL": (pa.timestamp("us", "UTC"), ["1970-01-01 00:00:01", "2038-01-19 03:14:07.9999"], "{}"),
    "TIME(6)": (pa.int64(), ["-838:59:59", "-00:00:00.000001", "12:00:00", "838:59:59"], "{}"),
    "VARCHAR(80) CHARSET utf8mb4": (pa.string(), [*TEXTS, "\U0001f600" * 20], "{}"),
    "TEXT CHARSET latin1": (pa.string(), TEXTS, "{}"),
    "TEXT CHARSET utf16": (pa.binary(), TEXTS, "CAST({} AS BINARY)"),
    "ENUM('b', 'a') CHARSET utf8mb4": (pa.string(), ["a", "b"], "{}"),
    "ENUM('', 'a')": (pa.uint16(), [1, 2], "{} + 0"),
    "SET('b', 'a') CHARSET utf8mb4": (pa.string(), ["", "a", "b,a"], "{}"),
    "JSON": (pa.string(), ['{"a": [1, "é"]}', "null"], "CAST({} AS CHAR)"),
    "BLOB": (pa.binary(), [b"", b"\0", b"\x7f", b"\x80" * 70, b"\xfe" + b"\xff" * 70], "{}"),
}
MARIADB_TYPES = {
    "UUID": (pa.string(), ["123e4567-e89b-12d3-a456-426655440000"], "{}"),
    "INET6": (pa.string(), ["::1", "2001:db8::ff00:42:8329"], "{}"),
}


def duck():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def plain(value):
    """As both PyMySQL and Arrow can give it."""
    if isinstance(value, timedelta):
        return value // timedelta(microseconds=1)
    if isinstance(value, datetime) and value.tzinfo is not None:
        return value.astimezone(UTC).replace(tzinfo=None)
    return value


def rows_of(table):
    return [tuple(map(plain, row)) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]


def converted(myhaul, dump, *options):
    return pq.read_table(pa.BufferReader(myhaul("cat", "-d", dump, *PARQUET, *options).output))


def check_statistics(path):
    file = pq.ParquetFile(path)
    for number in range(file.num_row_groups):
        for position, column in enumerate(file.read_row_group(number).columns):
            found = file.metadata.row_group(number).column(position).statistics
            values = [each for each in column.to_pylist() if each is not None]
            assert found.null_count == len(column) - len(values)
            assert found.has_min_max == bool(values)
            if values and isinstance(values[0], str | bytes):
                assert found.min <= min(values)
                assert found.max >= max(values)
                assert (found.min[:9], found.max[:1]) == (min(values)[:9], max(values)[:1]) or found.max == b"\xff"
            elif values:
                assert (found.min, found.max) == (min(values), max(values))


@pytest.mark.parametrize(
    ("flavor", "compression"),
    [
        ("mariadb", "zstd"),
        ("mysql-8.4", "gzip"),
        pytest.param("mysql-5.7", "none", marks=pytest.mark.versions),
        pytest.param("mysql-9.7", "zstd", marks=pytest.mark.exhaustive),
        pytest.param("mariadb-11.8", "none", marks=pytest.mark.exhaustive),
    ],
)
def test_readers_see_the_values_of_the_server(myhaul, source, db, dump, compression):
    types = TYPES | (MARIADB_TYPES if source.is_mariadb else {})
    names = [f"c{number}" for number in range(len(types))]
    random = Random(1)
    with source.session(db) as session:
        session.sql("SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'")
        session.sql(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(map(' '.join, zip(names, types, strict=True)))})")
        rows = [[row] + [random.choice([*values, None]) for _, values, _ in types.values()] for row in range(200)]
        rows += [[200 + row] + [values[row % len(values)] for _, values, _ in types.values()] for row in range(20)]
        session.sql(f"INSERT INTO t VALUES {', '.join(['%s'] * len(rows))}", *rows)
        shown = [show.format(name) for name, (_, _, show) in zip(names, types.values(), strict=True)]
        expected = [tuple(map(plain, row)) for row in session.sql(f"SELECT id, {', '.join(shown)}, NULL FROM t")]
        # One table has enough rows for dictionaries, and the other has not.
        session.sql("CREATE TABLE u LIKE t")
        session.sql("INSERT INTO u SELECT * FROM t WHERE id >= 200")
        session.sql("DELETE FROM t WHERE id >= 200")
    myhaul("dump", "-B", db, "-o", dump, *PARQUET, "--compress", compression, on=source)

    files = sorted((dump / "data" / db).glob("*/*.parquet"))
    assert len(files) == 2
    schema = pa.schema({"id": pa.int32()} | dict(zip(names, (each[0] for each in types.values()), strict=True)))
    for path in files:
        assert pq.read_schema(path) == schema.append(pa.field(EXACT, pa.binary()))
        codec = pq.read_metadata(path).row_group(0).column(0).compression
        assert codec == compression.replace("none", "uncompressed").upper()
        check_statistics(path)
    assert sorted(rows_of(pq.read_table(files))) == expected
    assert rows_of(converted(myhaul, dump, "-T", f"{db}.t")) == expected[:200]

    with duck() as connection:
        connection.sql(f"CREATE VIEW t AS FROM '{dump}/data/{db}/*/*.parquet'")
        assert rows_of(pa.table(connection.sql("FROM t ORDER BY id"))) == expected
        # DuckDB skips a file whose statistics rule the value out.
        for position, name in enumerate(names, 1):
            values = [row[position] for row in expected if row[position] is not None]
            for value in min(values), max(values):
                literal = value.replace(tzinfo=UTC) if "TIMESTAMP" in list(types)[position - 1] else value
                count = connection.execute(f"SELECT count(*) FROM t WHERE {name} = ?", [literal]).fetchall()
                assert count == [(values.count(value),)], (name, value)


def test_companion_keeps_what_a_type_cannot(myhaul, source, target, db, dump):
    source.script(
        f"""SET sql_mode = 'ALLOW_INVALID_DATES';
        CREATE TABLE t (id INT PRIMARY KEY, born DATE NOT NULL, price DECIMAL(6,2) ZEROFILL, doc JSON,
            note TEXT CHARSET ascii, {EXACT} INT);
        INSERT INTO t VALUES (1, '2024-02-29', NULL, '[1]', 'a', 7), (2, '0000-00-00', 12.5, NULL, NULL, 8),
            (3, '2023-02-31', NULL, JSON_ARRAY(1.50), _ascii X'FF', 9)""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, *PARQUET, on=source)
    table = pq.read_table(dump / "data" / db / "t")
    assert table.column_names[-2:] == [EXACT, f"{EXACT}_7"]
    # Only MariaDB stores the stray byte, and only MySQL has types in JSON.
    note, kept = (None, b"5:1:\xff;") if source.is_mariadb else ("", b"4:8:[\t\t1.50];")
    assert rows_of(table) == [
        (1, date(2024, 2, 29), None, "[1]", "a", 7, None),
        (2, None, Decimal("12.50"), None, None, 8, b"2:10:0000-00-00;3:7:0012.50;"),
        (3, None, None, "[1.50]", note, 9, b"2:10:2023-02-31;" + kept),
    ]
    myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, db)


@only_mariadb
def test_fixture_loads(myhaul, source, target, load_once):
    folder = ROOT / "tests/fixtures/format-2"
    load_once(folder / "parquet.sql")
    myhaul("load", "-d", folder / "parquet", "--verify", on=target)
    assert_same(source, target, "kinds")


@only_mariadb
@pytest.mark.slow
def test_direct_load(myhaul, source, new_server, db, dump):
    source.script(
        f"""CREATE TABLE t (id INT PRIMARY KEY, v CHAR(32), price DECIMAL(9,2), day DATE, KEY (v)) CHARSET latin1;
        INSERT INTO t SELECT n, MD5(n), NULLIF(n % 7, 0), 20240101 + n % 28 FROM {numbers(1, 3000)}""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, *PARQUET, "--chunk-size", "40K", on=source)
    host = new_server()
    myhaul("load", "-d", dump, "--direct", "--skip-binlog", on=host)
    assert host.sql("SHOW GLOBAL STATUS LIKE 'Com_load'") == [("Com_load", "0")]
    assert int(host.sql("SHOW GLOBAL STATUS LIKE 'Handler_write'")[0][1]) < 3000
    assert_same(source, host, db)


@only_mariadb
def test_history_has_all_versions_with_their_times(myhaul, source, db, dump):
    source.script("CREATE TABLE t (v INT) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1); UPDATE t SET v = 2", db)
    with source.session(db) as session:
        session.sql("SET time_zone = '+00:00'")
        expected = session.sql("SELECT v, row_start, row_end, NULL FROM t FOR SYSTEM_TIME ALL ORDER BY v")
    myhaul("dump", "-B", db, "-o", dump, *PARQUET, on=source)
    assert sorted(rows_of(pq.read_table(dump / "data" / db / "t"))) == expected


@only_mariadb
def test_cat_converts_any_dump(myhaul, source, db, tmp_path, terminal):
    source.script(
        """CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, n INT(5) ZEROFILL, price DECIMAL(6,2), at DATETIME(3));
        INSERT INTO t VALUES (18446744073709551615, 42, -1.5, '2024-01-02 03:04:05.6'); CREATE TABLE vacant (v INT)""",
        db,
    )
    row = (2**64 - 1, 42, Decimal("-1.50"), datetime.fromisoformat("2024-01-02 03:04:05.6"))
    types = [pa.uint64(), pa.uint32(), pa.decimal128(6, 2), pa.timestamp("ms"), pa.binary()]
    myhaul("dump", "-B", db, "-o", tmp_path / "theirs", "--layout", "mydumper", on=source)
    (tmp_path / "theirs/myhaul").rename(tmp_path / "sidecar")
    # A dump from before the catalog had the ranges of numbers, with definitions and without.
    for name, options in {"older": [], "rows": ["--no-schemas"]}.items():
        myhaul("dump", "-B", db, "-o", tmp_path / name, "--format", "sql", *options, on=source)
        older = Dump(tmp_path / name)
        for column in older.object("t")["columns"]:
            for key in ("precision", "scale", "unsigned"):
                column.pop(key, None)
        older.seal()

    for name in ("theirs", "older"):
        table = converted(myhaul, tmp_path / name, "-T", f"{db}.t")
        assert (table.schema.types, rows_of(table)[0][:4]) == (types, row)
    assert rows_of(converted(myhaul, tmp_path / "rows", "-T", f"{db}.t")) == [(*row[:2], "-1.50", row[3], None)]
    assert converted(myhaul, tmp_path / "older", "-T", f"{db}.vacant").shape == (0, 2)
    assert "Name one with -T" in myhaul("cat", "-d", tmp_path / "older", *PARQUET, status=2).stderr

    myhaul("cat", "-d", older.path, *PARQUET, "-T", f"{db}.t", stdout=terminal.device, status=2)
    assert terminal.read() == ""
    (tmp_path / "t.parquet").write_bytes(myhaul("cat", "-d", older.path, *PARQUET, "-T", f"{db}.t").output)
    assert "is one Parquet file" in myhaul("load", "-d", tmp_path / "t.parquet", on=source, status=3).stderr

    flip_bit(older.file(older.chunks_of("t")[0]))
    assert not myhaul("cat", "-d", older.path, *PARQUET, "-T", f"{db}.t", status=3).output.endswith(b"PAR1")


@only_mariadb
def test_backups_share_merge_and_notice_damage(myhaul, source, target, db, place):
    source.script(
        f"""CREATE TABLE t (id INT PRIMARY KEY, v CHAR(32)); CREATE TABLE bare (v INT AS (1) VIRTUAL);
        INSERT INTO t SELECT n, MD5(n) FROM {numbers(1, 3000)}; INSERT INTO bare VALUES (), ()""",
        db,
    )
    for _ in range(2):
        myhaul("backup", "-B", db, "-o", place, *PARQUET, "--chunk-size", "40K", on=source)
    newest = place.folders()[-1]
    assert place.manifest(newest)["shared_bytes"] == place.manifest(newest)["file_bytes"]
    assert json.loads(myhaul("info", "-d", f"{place}/{newest}", "--json").stdout)["format"] == "parquet"

    myhaul("load", "-d", place, on=target)
    target.script("DELETE FROM t WHERE id < 9; UPDATE t SET v = '' WHERE id = 2000", db)
    myhaul("load", "-d", place, "-T", f"{db}.t", "--if-exists", "merge", on=target)
    assert_same(source, target, db)

    place.flip_bit(next(path for path in place.files(newest) if path.endswith("t/000001.parquet")))
    assert "000001.parquet" in myhaul("verify", "-d", f"{place}/{newest}", status=3).stderr


@only_mariadb
def test_masked_rows_pass_through_an_encrypted_pipe(myhaul, source, target, db, dump, tmp_path):
    source.script(
        "CREATE TABLE t (id INT PRIMARY KEY, n TINYINT, born DATE); INSERT INTO t VALUES (1, 2, 20240102)", db
    )
    rules = tmp_path / "rules.cnf"
    rules.write_text(f"[`{db}`.`t`]\n`born` = regex '-01-' '-00-'\n")
    dumping = ["dump", "--defaults-extra-file", rules, "-B", db, *PARQUET]
    writer = [*dumping, "-o", "-", "--encrypt-to", new_identity(tmp_path / "key")]
    for process in myhaul.pipe(writer, ["load", "-d", "-", "--identity", tmp_path / "key", "--verify"], source, target):
        process.wait()
    assert target.sql("SELECT id, n, CAST(born AS CHAR) FROM t", db=db) == [(1, 2, "2024-00-02")]

    rules.write_text(f"[`{db}`.`t`]\n`n` = constant 1000\n")
    myhaul(*dumping, "-o", dump, on=source)
    assert rows_of(pq.read_table(dump / "data" / db / "t")) == [(1, None, date(2024, 1, 2), b"2:4:1000;")]


@only_mariadb
def test_documented_way_to_archive_loses_nothing(myhaul, source, db, tmp_path):
    section = (ROOT / "docs/parquet.md").read_text().split("## Moving old rows")[1].split("\n## ")[0]
    section = section.replace("shop", db).replace("/archive/", f"{tmp_path}/")
    blocks = re.findall(r"```(\w+)\n(.*?)```", section, re.S)
    *archiving, merging = (text for kind, text in blocks if kind == "sh")
    deleting = [text for kind, text in blocks if kind == "sql" and ".parquet" not in text]
    source.script(
        """SET time_zone = '+00:00'; CREATE TABLE orders (id INT PRIMARY KEY, placed TIMESTAMP NULL, v DECIMAL(6,2));
        INSERT INTO orders VALUES (1, '2024-05-31 23:00:00', 1.25), (2, '2024-06-01 03:00:00', 2)""",
        db,
    )

    def run(command, name):
        myhaul(*shlex.split(command.replace("DUMP", str(tmp_path / name)))[1:], on=source)

    def archive(name):
        for command in archiving:
            run(command, name)
        for statements in deleting:
            source.script(f"SET time_zone = '-08:00'; {statements}", db)
        assert source.sql("SELECT id FROM orders", db=db) == [(2,)]

    archive("a")
    source.script("ALTER TABLE orders MODIFY v DECIMAL(8,4); INSERT INTO orders VALUES (3, 20240101, 1.2345)", db)
    archive("b")
    values = [(1, Decimal("1.25")), (2, 2), (3, Decimal("1.2345"))]
    (query,) = (text for _, text in blocks if ".parquet" in text)
    with duck() as connection:
        assert sorted(connection.sql(query).select("id, v").fetchall()) == values[::2]
    for name in "ab":
        run(merging, name)
    assert source.sql("SELECT id, v FROM orders ORDER BY id", db=db) == values
