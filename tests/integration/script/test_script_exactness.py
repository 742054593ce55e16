"""A script ends with 0 only if it was whole, and the server took its values as they are."""

import pytest

ONE_FLAVOR = pytest.mark.parametrize("flavor", ["mariadb"])
START = """SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
/*!40111 SET sql_notes = 0 */;
/*M!100616 SET note_verbosity = 0 */;
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(3) CHARACTER SET utf8mb3, n DECIMAL(3,1) NOT NULL, e ENUM('a'));
INSERT INTO t VALUES (1, 'abc', 1, 'a');
"""
END = "CREATE TABLE finished (id INT);\n"
DUPLICATES = "(1, '', 0, 'a')," * 2000


@pytest.fixture
def load(myhaul, target, tmp_path):
    def run(script, *options, status=0):
        path = tmp_path / "script.sql"
        path.write_bytes(script if isinstance(script, bytes) else script.encode())
        return myhaul("load", "-d", path, *options, on=target, status=status)

    return run


CHANGES = {
    "character": "INSERT INTO t VALUES (2, 'a😀', 1, 'a')",
    "rounded": "INSERT INTO t VALUES (2, 'a', 1.25, 'a')",
    "no member": "INSERT INTO t VALUES (2, 'a', 1, ''), (3, '', 1, 'b')",
    "behind duplicates": f"INSERT IGNORE INTO t VALUES {DUPLICATES} (2, 'long', 1, 'a')",
    "update": "UPDATE t SET n = 1000",
    "select": "INSERT INTO t SELECT 2, 'long', 1, 'a'",
    "alter": "ALTER TABLE t MODIFY v VARCHAR(1)",
    "orphan": "SET foreign_key_checks = 1; CREATE TABLE c (id INT, FOREIGN KEY (id) REFERENCES t (id));"
    "INSERT IGNORE INTO c VALUES (9)",
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_value_fails_the_load_at_its_end(load, target, name):
    for threads in (1, 2):
        said = load(f"{START}{CHANGES[name]};\n{END}", "-B", f"d{threads}", "-t", threads, status=1).stderr
        assert "changed values" in said
        assert "line 6" in said
        assert ("finished",) in target.sql(f"SHOW TABLES FROM d{threads}")


def test_what_generated_columns_compute_is_no_change(load, target):
    table = """SET sql_mode = '';
        CREATE TABLE t (net DECIMAL(4,2), s VARCHAR(9), born DATE, gross DECIMAL(4,2) AS (net * 1.19) STORED,
        n INT AS (s + 0) STORED, day DATE AS (CAST(s AS DATE)) STORED);
        INSERT INTO t (net, s, born) VALUES """
    load(f"{table}(1.11, '12x', NULL);\n", "-B", "d")
    assert target.sql("SELECT gross * 100, n, day FROM d.t") == [(132, 12, None)]
    for row in ("1.111, '12x', NULL", "1, 'far too long', NULL", "1, '1', 'gross'"):
        assert "changed values" in load(f"{table}({row});\n", "-B", "d", "--drop-table", status=1).stderr


def test_another_engine_fails_the_load_at_its_end(load, target):
    said = load(f"{START}CREATE TABLE r (id INT) ENGINE=ROCKSDB;\n{END}", "-B", "d", status=1).stderr
    assert "Using storage engine InnoDB" in said
    assert ("finished",) in target.sql("SHOW TABLES FROM d")


@pytest.mark.parametrize("threads", [1, 2])
def test_warnings_that_change_no_value(load, target, threads):
    script = f"""{START}INSERT IGNORE INTO t VALUES {DUPLICATES} (2, 'b', 2, 'a');
        INSERT INTO t VALUES (3, CONCAT('', ''), 3, ''), (4, '', 4, 'a');
        INSERT INTO t (e, id, n) VALUES ('a', 5, 5), ('', 6, 6);
        INSERT INTO t (id) VALUES (7);
        INSERT INTO t VALUES (7, 'x', 7, 'a') ON DUPLICATE KEY UPDATE n = VALUES(n);
        UPDATE t SET n = 9 WHERE v = 5;
        DROP TABLE IF EXISTS missing;
        CREATE TABLE old (id INT(5) ZEROFILL, b BLOB) CHARSET utf8;
        INSERT INTO old VALUES (1, '"""
    load(script.encode() + b"\xff\xfe');\n", "-B", "d", "-t", threads)
    assert target.sql("SELECT id FROM d.t WHERE e + 0 = 0") == [(3,), (6,)]
    assert target.value("SELECT SUM(n) FROM d.t") == 28
    assert target.value("SELECT HEX(b) FROM d.old") == "FFFE"


@ONE_FLAVOR
@pytest.mark.parametrize(("last", "status"), [("(0,0)", 0), ("(9999999999,0)", 1)])
def test_more_warnings_than_the_server_lists(load, last, status):
    table = "SET sql_mode = ''; CREATE TABLE t (id INT, g INT AS (id) VIRTUAL);\n"
    load(f"{table}INSERT INTO t VALUES {'(1,1),' * 66000}{last};\n", "-B", "d", status=status)


TABLE = "CREATE TABLE t (id INT PRIMARY KEY) ENGINE=InnoDB;\nINSERT INTO t VALUES (8),(9);\n"
CUT = [
    "INSERT INTO t VALUES (1),\n(2)",
    "INSERT INTO t VALUES (1),(2)",
    "INSERT INTO t VALUES (1)",
    "INSERT INTO t (id) VALUES\n(1)",
    "INSERT INTO t VALUES (1)\n,(2)\n",
    "INSERT INTO t VALUES\n",
    "INSERT INTO t (id)",
    "DELETE FROM t\n",
    "UPDATE t SET id = 3 WHERE id = 8",
    "UPDATE t SET id = 3 WHERE id =\n",
    "DROP TABLE t",
    "CREATE TABLE u (id INT)",
    "DELIMITER $$\nCREATE PROCEDURE p() BEGIN DO 1;\n",
]
WHOLE = [
    "INSERT INTO t VALUES (1),\n(2)\n",
    "INSERT INTO t (id) VALUES (1)",
    "UPDATE t SET id = 3 WHERE id = 8\n",
    "CREATE VIEW v AS SELECT id FROM t -- the end\n",
    "SELECT COUNT(*) FROM t",
    "COMMIT",
    "DELIMITER $$\nCREATE PROCEDURE p() BEGIN DO 1; END",
    "DELIMITER $$\nDELETE FROM t;",
]


@ONE_FLAVOR
def test_a_statement_that_is_cut_changes_nothing(load, target):
    for last in CUT:
        assert "cut short" in load(TABLE + last, "-B", "d", status=3).stderr, last
    assert target.databases() == []


@ONE_FLAVOR
def test_a_whole_script_may_lack_its_last_semicolon(load):
    for number, last in enumerate(WHOLE):
        assert load(TABLE + last, "-B", f"d{number}").warnings == [], last


@ONE_FLAVOR
def test_a_part_of_a_script_is_as_the_whole_would_make_it(load, target):
    start = f"CREATE DATABASE d; USE d;\n{TABLE}CREATE TABLE u (id INT);\n"
    assert "d.t" in load(start + "UPDATE t SET id = id + 10;\n", "-T", "d.t", status=2).stderr
    dynamic = "SET @s = 'DELETE FROM d.t';\nPREPARE s FROM @s;\nEXECUTE s;\n"
    assert "names the database d" in load(start + dynamic, "--rename", "d=e", status=2).stderr
    assert target.databases() == []
    load(start + "UPDATE u SET id = 1;\n", "-T", "d.t")
    assert target.sql("SELECT id FROM d.t") == [(8,), (9,)]


# The second byte of the first character is a backslash, and that of the other a backtick.
PAIRS = {"sjis": "表チ", "cp932": "表チ", "gbk": "乗乣", "gb18030": "乗乣", "big5": "功亡"}
EACH_CHARSET = pytest.mark.parametrize(
    ("flavor", "charset"), [("mysql-8.4" if name == "gb18030" else "mariadb", name) for name in PAIRS]
)


def definitions(charset, db):
    backslash, backtick = PAIRS[charset]
    assert backslash.encode(charset).endswith(b"\\")
    assert backtick.encode(charset).endswith(b"`")
    # MySQL itself cannot read a view that has such a string.
    constant = f"_utf8mb4 0x{backslash.encode().hex()}" if charset == "gb18030" else f"'{backslash}'"
    return f"""SET NAMES {charset};
        CREATE TABLE `{backtick}` (id INT PRIMARY KEY, v VARCHAR(9)) CHARSET utf8mb4;
        CREATE TABLE other{backtick} (id INT);
        INSERT INTO `{backtick}` VALUES (1, '{backslash}'), (2, '{backslash}n');
        CREATE FUNCTION f() RETURNS TEXT CHARSET utf8mb4 READS SQL DATA
            RETURN (SELECT CONCAT('{backslash}', v) FROM {db}.`{backtick}` WHERE id = 1);
        CREATE DEFINER=nobody@nowhere VIEW w AS SELECT {constant} AS k, v FROM {db}.`{backtick}` WHERE id = 1;
        """.encode(charset)


@EACH_CHARSET
def test_second_bytes_in_a_script(load, target, charset):
    backslash, backtick = PAIRS[charset]
    script = b"CREATE DATABASE d; USE d;\n" + definitions(charset, "d")
    assert "names the database d" in load(script, "--rename", "d=e", status=2).stderr
    assert target.databases() == []
    load(script, "-T", f"d.{backtick},d.w", "--skip-definer")
    assert set(target.sql("SHOW TABLES FROM d")) == {(backtick,), ("w",)}
    assert target.sql(f"SELECT v FROM d.`{backtick}` ORDER BY id") == [(backslash,), (backslash + "n",)]
    assert target.sql("SELECT * FROM d.w") == [(backslash, backslash)]


@EACH_CHARSET
def test_second_bytes_in_a_dump(myhaul, source, target, db, tmp_path, charset):
    backslash, backtick = PAIRS[charset]
    (tmp_path / "a.sql").write_bytes(definitions(charset, db).replace(b"DEFINER=nobody@nowhere", b""))
    myhaul("load", "-d", tmp_path / "a.sql", "-B", db, on=source)
    source.sql(f"UPDATE `{backtick}` SET v = 'copy'", db=db)
    for layout in ("myhaul", "mydumper"):
        myhaul("dump", "-B", db, "-o", tmp_path / layout, "--layout", layout, on=source)
    (tmp_path / "mydumper/myhaul").rename(tmp_path / "records")
    for layout in ("myhaul", "mydumper"):
        myhaul("load", "-d", tmp_path / layout, "--rename", f"{db}={layout}", "--skip-definer", on=target)
        assert target.sql("SELECT f(), k, v FROM w", db=layout) == [(backslash + "copy", backslash, "copy")]
