"""myhaul verify, alone and against a server, and load --verify."""

import re
import shutil

import pytest

from harness.aftermath import assert_server_left_alone
from harness.dumps import FIXTURE_NAMES, FIXTURES, Dump, flip_bit
from harness.servers import source_options

# With no server


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_every_bad_chunk_is_named(myhaul, dump, name):
    library = Dump.from_fixture(dump, name)
    books, visits = library.chunks_of("books")[0], library.chunks_of("visits")[0]
    changed, miscounted, garbled = library.chunks_of("loans")[:3]
    library.replace(changed, b"reader 1", b"seader 1")
    miscounted["rows"] = "99"
    library.replace(garbled, b"\n", b"\nx\n")
    library.seal()
    flip_bit(library.file(books))
    library.file(visits).write_bytes(library.file(visits).read_bytes()[:-1])

    stderr = myhaul("verify", "-d", dump, status=3).stderr
    for chunk, cause in [
        (changed, "its rows do not have the digest"),
        (miscounted, "not the 99 recorded"),
        (garbled, "is not well-formed"),
        (books, "SHA-256"),
        (visits, "truncated"),
    ]:
        assert re.search(f"{chunk['file']}, of table library.{chunk['table']}: .*{cause}", stderr)
    assert "5 bad files" in stderr


@pytest.mark.parametrize("name", ["tsv-zstd", "csv-gzip"])
def test_compressed_stream_that_was_cut_before_it_was_hashed(myhaul, dump, name):
    library = Dump.from_fixture(dump, name)
    path = library.file(library.chunks[0])
    path.write_bytes(path.read_bytes()[:-2])  # Within the trailer, so that every row is still there.
    library.seal()
    assert library.chunks[0]["file"] in myhaul("verify", "-d", dump, status=3).stderr


def test_filter_limits_the_check(myhaul, dump):
    library = Dump.from_fixture(dump)
    flip_bit(library.file(library.chunks_of("books")[0]))
    assert "no server was compared" in myhaul("verify", "-d", dump, "-T", "library.loans").stderr


# Against a server


@pytest.fixture
def findings(myhaul, dump):
    """Compares a server with the dump, and returns the lines that name a difference."""

    def compare(server, status=3):
        stderr = myhaul("verify", "-d", dump, "--server", on=server, status=status).stderr
        assert ("the server matches the dump" in stderr) == (status == 0)
        assert_server_left_alone(server)
        return re.findall(r"error: (?!the server differs)(.*)", stderr)

    return compare


ROWS = """
CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(200), bytes BLOB, f FLOAT, d DOUBLE);
INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
SELECT 10 * i, REPEAT('a', 100), X'0000', 1, 1 FROM n;
"""


def range_of(chunks, key):
    """How verify is to describe the part of the table that holds `key`."""
    cuts = [int(chunk["lower"][0]) for chunk in chunks[1:]]
    lower = max((cut for cut in cuts if cut <= key), default=None)
    upper = min((cut for cut in cuts if cut > key), default=None)
    return "key (`id`) " + " to ".join([f"from ({lower})"] * bool(lower) + [f"before ({upper})"] * bool(upper))


@pytest.mark.threaded
def test_one_changed_row_is_found_in_its_range(myhaul, source, db, dump, findings):
    source.script(ROWS, db)
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "1K", on=source)
    chunks = Dump(dump).chunks
    assert len(chunks) > 3
    assert findings(source, status=0) == []

    for key, column, value in [
        (10, "note", "CONCAT(REPEAT('a', 99), 'A')"),  # One bit, and equal under the collation.
        (120, "bytes", "X'0001'"),
        (130, "bytes", "NULL"),
        (250, "f", "1 + POW(2, -23)"),
        (400, "d", "1 + POW(2, -52)"),
    ]:
        old = source.value(f"SELECT {column} FROM t WHERE id = {key}", db=db)
        source.sql(f"UPDATE t SET {column} = {value} WHERE id = {key}", db=db)
        assert findings(source) == [
            f"table {db}.t differs, in {range_of(chunks, key)}: the same number of rows, with other values"
        ]
        source.sql(f"UPDATE t SET {column} = %s WHERE id = {key}", old, db=db)


def test_missing_and_extra_rows(myhaul, source, db, dump, findings):
    source.script(ROWS + "CREATE TABLE vacant (id INT PRIMARY KEY)", db)
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "1K", on=source)
    # A large dump leaves out the ranges in which it found no row. This gives a small one such gaps.
    edited = Dump(dump)
    for chunk in edited.chunks:
        keys = [int(line.split(b"\t")[0]) for line in edited.text(chunk).splitlines()]
        chunk.update(lower=[str(keys[0])], upper=[str(keys[-1] + 1)])
    edited.seal()
    assert findings(source, status=0) == []

    first, second, third, *_, last = chunks = edited.chunks
    before, between, missing, after = -5, int(second["upper"][0]) + 1, int(third["lower"][0]), 1000
    source.script(
        f"""INSERT INTO t (id) VALUES ({before}), ({between}), ({after}); DELETE FROM t WHERE id = {missing};
        INSERT INTO vacant VALUES (1)""",
        db,
    )
    assert set(findings(source)) == {
        f"table {db}.t differs, in {range_of(chunks, key)}: {chunk['rows']} rows in the dump, "
        f"{int(chunk['rows']) + change} on the server"
        for key, chunk, change in [(before, first, 1), (between, second, 1), (missing, third, -1), (after, last, 1)]
    } | {f"table {db}.vacant differs, in all rows: 0 rows in the dump, 1 on the server"}


def test_keyless_table(myhaul, source, db, dump, findings):
    rows = "INSERT INTO t VALUES ({0}, ''), ({0}, ''), ({1}, REPEAT('x', 2000)), ({2}, REPEAT('x', 2000));"
    source.script("CREATE TABLE t (a INT, b TEXT);" + rows.format(1, 2, 3), db)
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "1K", on=source)
    assert len(Dump(dump).chunks) > 1

    source.script("DELETE FROM t;" + rows.format(1, 3, 2), db)
    assert findings(source, status=0) == []
    source.script("DELETE FROM t;" + rows.format(9, 2, 3), db)  # Both twins change, which XOR would not see.
    assert findings(source) == [f"table {db}.t differs, in all rows: the same number of rows, with other values"]


def test_where(myhaul, source, db, dump, findings):
    source.script(ROWS, db)
    myhaul("dump", "-B", db, "-o", dump, "--where", "(id < 50 OR note = ')') -- (", on=source)
    source.sql("DELETE FROM t WHERE id = 50", db=db)
    assert findings(source, status=0) == []
    source.sql("INSERT INTO t (id) VALUES (49)", db=db)
    assert findings(source) == [f"table {db}.t differs, in all rows: 4 rows in the dump, 5 on the server"]


def programs(number, is_mariadb):
    """One object of each kind, each of which depends on `number`."""
    script = f"""
        CREATE VIEW v AS SELECT {number} AS a;
        CREATE FUNCTION f() RETURNS INT DETERMINISTIC RETURN {number};
        CREATE PROCEDURE p() SELECT '{number}';
        CREATE EVENT e ON SCHEDULE EVERY {number} DAY STARTS '2037-01-01' DISABLE DO SELECT 1;
        CREATE TABLE t (a INT DEFAULT {number});
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = {number};
    """
    if is_mariadb:
        script += f"""
        CREATE SEQUENCE s INCREMENT BY {number};
        SET sql_mode = ORACLE;
        DELIMITER //
        CREATE PACKAGE k AS FUNCTION f{number} RETURN INT; END//
        CREATE PACKAGE BODY k AS FUNCTION f{number} RETURN INT AS BEGIN RETURN 1; END; END//
        """
    return script


def test_changed_and_missing_definitions(myhaul, source, db, dump, findings):
    source.script(programs(1, source.is_mariadb), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert findings(source, status=0) == []
    objects = [("view", "v"), ("function", "f"), ("procedure", "p"), ("event", "e"), ("table", "t"), ("trigger", "g")]
    objects += [("sequence", "s"), ("package", "k"), ("package body", "k")] if source.is_mariadb else []
    labels = [f"database {db}", *(f"{kind} {db}.{name}" for kind, name in objects)]

    source.drop_databases(db)
    assert sorted(findings(source)) == sorted(f"{label} is missing on the server" for label in labels)

    source.create_database(db)
    source.script(programs(2, source.is_mariadb), db)
    source.sql(f"ALTER DATABASE {db} COLLATE utf8mb4_bin")
    assert sorted(line.split(" differs in its definition: ")[0] for line in findings(source)) == sorted(labels)


def test_small_changes_to_tables(myhaul, source, db, dump, findings):
    changes = {
        "collation": "MODIFY b VARCHAR(9) COLLATE utf8mb4_bin DEFAULT 'x'",
        "length": "MODIFY b VARCHAR(10) DEFAULT 'x'",
        "case_of_default": "ALTER b SET DEFAULT 'X'",
        "nullable": "MODIFY b VARCHAR(9) NOT NULL DEFAULT 'x'",
        "zerofill_width": "MODIFY z INT(6) ZEROFILL",
        "lost_column": "DROP z",
        "new_column": "ADD c INT",
        "lost_index": "DROP KEY b",
        "engine": "ENGINE = MyISAM",
        "counter_behind": "AUTO_INCREMENT = 5",
    }
    harmless = {"rebuilt": "FORCE", "counter_ahead": "AUTO_INCREMENT = 500", "width": "MODIFY a INT(3) AUTO_INCREMENT"}
    columns = "a INT AUTO_INCREMENT PRIMARY KEY, b VARCHAR(9) DEFAULT 'x', z INT(5) ZEROFILL, KEY (b)"
    source.script("".join(f"CREATE TABLE `{name}` ({columns}) AUTO_INCREMENT = 50;" for name in changes | harmless), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    source.script("".join(f"ALTER TABLE `{name}` {change};" for name, change in (changes | harmless).items()), db)
    assert sorted(line.split(" differs in its definition: ")[0] for line in findings(source)) == sorted(
        f"table {db}.{name}" for name in changes
    )


def test_other_spelling_raises_no_alarm(myhaul, source, db, dump, findings):
    source.sql("CREATE TABLE t (a INT DEFAULT 5, b CHAR(2) CHARACTER SET utf8mb3, c CHAR(2) DEFAULT 'x')", db=db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    edited = Dump(dump)
    edited.write(
        edited.object("t"),
        b"""CREATE TABLE `t` (`a` int(11) default '5', /* a comment */ `b` char(2) CHARACTER SET utf8,
        `c` char(2) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci DEFAULT 0x78)
        ENGINE=InnoDB DEFAULT CHARSET=utf8mb4""",
    )
    edited.seal()
    assert findings(source, status=0) == []


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_dump_of_mysql_57_matches_its_restore_on_84(myhaul, shared_server, target, dump):
    old = shared_server("mysql-5.7", source_options)
    try:
        old.script(
            """CREATE DATABASE aged CHARACTER SET utf8; USE aged;
            CREATE TABLE a (id BIGINT(20) UNSIGNED AUTO_INCREMENT PRIMARY KEY, flag TINYINT(1) DEFAULT 1, y YEAR,
                z INT(5) ZEROFILL, name VARCHAR(9) DEFAULT 'é', exact CHAR(3) COLLATE utf8_bin, old TEXT CHARSET latin1,
                size ENUM('s', 'm') DEFAULT 's', fixed BINARY(2) DEFAULT 'ab', price DECIMAL(6,2) DEFAULT 1.5, doc JSON,
                seen TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
                label VARCHAR(20) AS (CONCAT(name, '!')), KEY (name));
            CREATE TABLE b (id INT PRIMARY KEY, a BIGINT UNSIGNED, note VARCHAR(9), shapes GEOMETRYCOLLECTION,
                FOREIGN KEY (a) REFERENCES a (id) ON DELETE NO ACTION ON UPDATE RESTRICT) CHARSET utf8mb4;
            CREATE TABLE c (id INT PRIMARY KEY) PARTITION BY RANGE (id)
                (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN MAXVALUE);
            INSERT INTO a (y, z, old, doc) VALUES (2001, 7, 'é', '{"a": [1, 2.5]}');
            INSERT INTO b VALUES (1, 1, '😀', NULL); INSERT INTO c VALUES (1), (20)"""
        )
        myhaul("dump", "-B", "aged", "-o", dump, on=old)
    finally:
        old.drop_databases("aged")
    assert "the server matches the dump" in myhaul("load", "-d", dump, "--verify", on=target).stderr


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_json_numbers_that_parse_differently_are_explained(myhaul, source, target, db, dump, findings):
    source.script(
        "CREATE TABLE t (id INT PRIMARY KEY, j JSON); INSERT INTO t VALUES (1, JSON_ARRAY(1.50)), (2, '[2]')", db
    )
    # As mydumper writes it: text that does not say that 1.50 is a DECIMAL.
    myhaul("dump", "-B", db, "-o", dump, "--layout", "mydumper", "--format", "sql", "--compress", "none", on=source)
    shutil.rmtree(dump / "myhaul")
    (dump / f"{db}.t.00000.sql").write_text("INSERT INTO `t` VALUES\n(1,'[1.50]'),\n(2,'[2]');\n")
    assert "only in numbers within JSON" in myhaul("load", "-d", dump, "--verify", on=target, status=3).stderr

    target.sql("UPDATE t SET j = '[3]' WHERE id = 2", db=db)
    assert findings(target) == [f"table {db}.t differs, in all rows: the same number of rows, with other values"]


def test_load_verify_finds_what_the_server_changed_in_silence(myhaul, target, dump):
    library = Dump.from_fixture(dump)
    options = ["-d", dump, "-T", "library.visits", "--verify"]
    assert "the server matches the dump" in myhaul("load", *options, on=target).stderr

    # A CHAR drops trailing spaces without a warning.
    library.replace(library.object("visits"), b"varchar(20)", b"char(20)")
    (chunk,) = library.chunks_of("visits")
    library.replace(chunk, b"once", b"onc ")
    library.seal()
    target.drop_databases("library")
    stderr = myhaul("load", *options, on=target, status=3).stderr
    assert "table library.visits differs, in all rows" in stderr
    assert "the load finished, but --verify failed" in stderr


def test_unreachable_server_is_no_verdict(myhaul):
    assert "cannot connect" in myhaul("verify", "-d", FIXTURES / "tsv-zstd", "--server", status=1).stderr
