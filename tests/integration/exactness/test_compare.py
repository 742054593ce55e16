"""The comparison judges every round trip, so it has to notice each kind of difference."""

import pytest

from harness import compare
from harness.compare import assert_same, differences

BOTH = ("mariadb", "mysql-8.4")
MARIADB = ("mariadb",)
MYSQL = ("mysql-8.4",)

SET_OF_64 = "SET(" + ",".join(f"'m{i}'" for i in range(64)) + ")"

# name: (flavors, column type, a value, the nearest other value)
VALUES = {
    "null-or-empty": (BOTH, "VARCHAR(9)", "NULL", "''"),
    "null-or-the-word": (BOTH, "VARCHAR(9)", "NULL", "'NULL'"),
    "letter-case": (BOTH, "VARCHAR(9)", "'a'", "'A'"),
    "trailing-space": (BOTH, "VARCHAR(9)", "'a'", "'a '"),
    "codes-of-one-character": (BOTH, "VARCHAR(9) CHARACTER SET cp932", "X'81E0'", "X'8790'"),
    "long-text": (BOTH, "TEXT CHARACTER SET cp932", "REPEAT(X'81E0', 999)", "REPEAT(X'8790', 999)"),
    "blob-whose-hex-exceeds-a-packet": (BOTH, "LONGBLOB", "REPEAT('a', 9000000)", "CONCAT(REPEAT('a', 8999999), 'b')"),
    "bigint": (BOTH, "BIGINT UNSIGNED", "18446744073709551615", "18446744073709551614"),
    "decimal": (BOTH, "DECIMAL(65,30)", "1", "1.000000000000000000000000000001"),
    "float": (BOTH, "FLOAT", "16777215", "16777214"),
    "scaled-float": (BOTH, "FLOAT(12,1) ZEROFILL", "16777215", "16777214"),
    "double": (BOTH, "DOUBLE", "-1.2345678901234567e-300", "-1.2345678901234569e-300"),
    "subnormal": (BOTH, "DOUBLE", "5e-324", "1e-323"),
    "negative-zero": (BOTH, "FLOAT", "0", "-1e-60"),
    "bit": (BOTH, "BIT(64)", "0xFFFFFFFFFFFFFFFF", "0xFFFFFFFFFFFFFFFE"),
    "enum-error-value": (BOTH, "ENUM('a','')", "0", "2"),
    "empty-set-member": (BOTH, "SET('','a')", "0", "1"),
    "set-of-64": (BOTH, SET_OF_64, "'m63'", "'m0,m63'"),
    "timestamp": (BOTH, "TIMESTAMP(6) NULL", "'2020-01-01 00:00:00'", "'2020-01-01 00:00:00.000001'"),
    "zero-date-or-null": (BOTH, "DATE", "'0000-00-00'", "NULL"),
    "impossible-date": (BOTH, "DATE", "'2021-02-30'", "'2021-02-31'"),
    "negative-time": (BOTH, "TIME(6)", "'00:00:00.000001'", "'-00:00:00.000001'"),
    "srid": (BOTH, "GEOMETRY", "ST_GeomFromText('POINT(1 1)')", "ST_GeomFromText('POINT(1 1)', 3857)"),
    "json-null": (BOTH, "JSON", "NULL", "'null'"),
    "json-number": (BOTH, "JSON", "'[1]'", "'[1.0]'"),
    "json-date": (MYSQL, "JSON", "JSON_ARRAY(DATE'2020-01-01')", "JSON_ARRAY('2020-01-01')"),
    "json-decimal": (MYSQL, "JSON", "JSON_ARRAY(1, JSON_OBJECT('', 1.5))", "JSON_ARRAY(1, JSON_OBJECT('', 1.5e0))"),
    "json-unsigned": (MYSQL, "JSON", "CAST(CAST(1 AS UNSIGNED) AS JSON)", "'1'"),
    "json-types-swapped": (MYSQL, "JSON", "JSON_ARRAY(1.5, 1.5e0)", "JSON_ARRAY(1.5e0, 1.5)"),
    "inet6": (MARIADB, "INET6", "'::1'", "'::2'"),
    "uuid": (MARIADB, "UUID", "'11111111-2222-1333-8444-555555555555'", "'11111111-2222-1333-8444-555555555556'"),
}

TABLE = "CREATE TABLE t (a INT, b INT);"
TRIGGER = "CREATE TRIGGER {} BEFORE INSERT ON t FOR EACH ROW SET NEW.a = 1;"
EVENT = "CREATE EVENT e ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' {} DO DO 1;"
FUNCTION = "CREATE FUNCTION f() RETURNS INT DETERMINISTIC RETURN {};"
PACKAGE = """SET sql_mode = ORACLE;
DELIMITER //
CREATE PACKAGE p AS FUNCTION f RETURN INT; END//
CREATE PACKAGE BODY p AS FUNCTION f RETURN INT AS BEGIN RETURN {}; END; END//
"""
HISTORY = """CREATE TABLE t (a INT) WITH SYSTEM VERSIONING;
SET timestamp = {}; INSERT INTO t VALUES ({}); SET timestamp = 2000; DELETE FROM t;"""

# name: (flavors, the kind of difference, a script with a gap, what fills it on the source, and on the target)
SCRIPTS = {
    "lost-row": (BOTH, "rows", TABLE + "INSERT INTO t VALUES (1, 1){}", ", (2, 2)", ""),
    "other-rows-repeated": (BOTH, "rows", TABLE + "INSERT INTO t (a) VALUES (1), (2), {}", "(1), (1)", "(2), (2)"),
    "values-swapped": (BOTH, "rows", TABLE + "INSERT INTO t VALUES {}", "(1, 1), (2, 2)", "(1, 2), (2, 1)"),
    "column-boundary": (BOTH, "rows", TABLE + "INSERT INTO t VALUES {}", "(1, 23)", "(12, 3)"),
    "invisible-column": (
        BOTH,
        "rows",
        "CREATE TABLE t (a INT, b INT INVISIBLE); INSERT INTO t (b) VALUES ({})",
        "1",
        "2",
    ),
    "stored-generated-column": (
        BOTH,
        "rows",
        "CREATE TABLE t (a INT, b DOUBLE AS (a / 3 * 1e0) STORED); {}; INSERT INTO t (a) VALUES (1)",
        "SET div_precision_increment = 4",
        "SET div_precision_increment = 20",
    ),
    "history-value": (MARIADB, "rows", HISTORY.format(1000, "{}"), "1", "2"),
    "history-time": (MARIADB, "rows", HISTORY.format("{}", 1), "1000", "1001"),
    "database-collation": (BOTH, "database", "ALTER DATABASE COLLATE {}", "utf8mb4_bin", "utf8mb4_unicode_ci"),
    "missing-table": (BOTH, "table", "{}", TABLE, ""),
    "extra-table": (BOTH, "table", "{}", "", TABLE),
    "index-order": (BOTH, "table", "CREATE TABLE t (a INT, b INT, {})", "KEY (a), KEY (b)", "KEY (b), KEY (a)"),
    "auto-increment": (BOTH, "table", "CREATE TABLE t (a SERIAL) AUTO_INCREMENT = {}", "7", "8"),
    "column-charset": (BOTH, "table", "CREATE TABLE t (a TEXT CHARACTER SET {})", "latin1", "latin2"),
    "column-collation": (BOTH, "table", "CREATE TABLE t (a TEXT COLLATE {})", "latin1_bin", "latin1_danish_ci"),
    "view": (BOTH, "view", "CREATE VIEW v AS SELECT {} AS a", "1", "2"),
    "view-charset": (BOTH, "view", "SET NAMES {}; CREATE VIEW v AS SELECT 1", "latin1", "latin2"),
    "function": (BOTH, "function", FUNCTION, "1", "2"),
    "function-mode": (BOTH, "function", "SET sql_mode = '{}';" + FUNCTION.format(1), "", "NO_ZERO_DATE"),
    "function-database-collation": (
        BOTH,
        "function",
        "ALTER DATABASE COLLATE {};" + FUNCTION.format(1) + "ALTER DATABASE COLLATE utf8mb4_bin",
        "latin1_bin",
        "utf8mb4_bin",
    ),
    "definer": (BOTH, "procedure", "CREATE DEFINER = {}@localhost PROCEDURE p() DO 1", "root", "other"),
    "package-body": (MARIADB, "package body", PACKAGE, "1", "2"),
    "trigger-mode": (BOTH, "trigger", TABLE + "SET sql_mode = '{}';" + TRIGGER.format("x"), "", "NO_ZERO_DATE"),
    "trigger-order": (
        BOTH,
        "trigger order",
        TABLE + "{}",
        TRIGGER.format("x") + TRIGGER.format("y"),
        TRIGGER.format("y") + TRIGGER.format("x"),
    ),
    "event-state": (BOTH, "event", EVENT, "ENABLE", "DISABLE"),
    "event-time-zone": (BOTH, "event", "SET time_zone = '{}';" + EVENT.format(""), "+01:00", "+02:00"),
    "sequence-step": (MARIADB, "sequence", "CREATE SEQUENCE s INCREMENT BY {}", "1", "2"),
    "sequence-position": (MARIADB, "sequence", "CREATE SEQUENCE s NOCACHE; DO SETVAL(s, {})", "5", "6"),
}


def on_each_flavor(table):
    return [
        pytest.param(flavor, *rest, id=f"{flavor}-{name}")
        for name, (flavors, *rest) in table.items()
        for flavor in flavors
    ]


@pytest.fixture
def compared(source, target, db):
    """Runs one script on each server, and returns the differences."""

    def run(on_source, on_target):
        for server, script in ((source, on_source), (target, on_target)):
            server.drop_databases(db)
            server.create_database(db)
            server.script(script, db)
        return differences(source, target, db)

    return run


@pytest.mark.parametrize(("flavor", "column_type", "value", "other"), on_each_flavor(VALUES))
def test_tells_values_apart(compared, column_type, value, other):
    script = f"SET sql_mode = ALLOW_INVALID_DATES; CREATE TABLE t (v {column_type}); INSERT INTO t VALUES ({{}})"
    assert compared(script.format(value), script.format(value)) == []
    assert [(each.kind, each.name) for each in compared(script.format(value), script.format(other))] == [("rows", "t")]


@pytest.mark.parametrize(("flavor", "kind", "script", "ours", "theirs"), on_each_flavor(SCRIPTS))
def test_finds_the_one_difference(compared, kind, script, ours, theirs):
    assert compared(script.format(ours), script.format(ours)) == []
    assert [each.kind for each in compared(script.format(ours), script.format(theirs))] == [kind]


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mysql-9.7"])
def test_tells_vectors_apart(compared):
    script = "CREATE TABLE t (v VECTOR(1)); INSERT INTO t VALUES (X'{}')"
    assert [each.kind for each in compared(script.format("0000803F"), script.format("0100803F"))] == ["rows"]


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mariadb-11.8"])
def test_tells_a_current_row_from_one_that_ended_in_2038(compared):
    script = """CREATE TABLE t (a INT) WITH SYSTEM VERSIONING; SET system_versioning_insert_history = ON;
        INSERT INTO t (a, row_start, row_end) VALUES (1, '2020-01-01', '{}.999999')"""
    (difference,) = compared(script.format("2106-02-07 06:28:15"), script.format("2038-01-19 03:14:07"))
    assert difference.detail.startswith("1 rows on the source, 0 on the target")


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mysql-5.7", "mysql-9.7"])
def test_tells_json_types_apart_in_other_versions(compared):
    script = "CREATE TABLE t (v JSON); INSERT INTO t VALUES (JSON_OBJECT('', JSON_ARRAY('a', {})))"
    assert compared(script.format("1.5"), script.format("1.5")) == []
    assert [each.kind for each in compared(script.format("1.5"), script.format("1.5e0"))] == ["rows"]


def test_row_order_does_not_matter(compared):
    script = TABLE + "INSERT INTO t (a) VALUES {}"
    assert compared(script.format("(1), (2), (2)"), script.format("(2), (2), (1)")) == []


def test_a_replayed_definition_is_the_same(source, target, db):
    source.sql("CREATE TABLE t (a VARCHAR(9), b TEXT CHARACTER SET latin1, c ENUM('x') COLLATE utf8mb4_bin)", db=db)
    target.create_database(db)
    target.sql(source.sql("SHOW CREATE TABLE t", db=db)[0][1], db=db)
    assert differences(source, target, db) == []


def test_a_missing_database_fails(source, target, db):
    with pytest.raises(AssertionError, match="missing from"):
        assert_same(source, target, db)


def test_a_renamed_copy_must_refer_to_itself(source, new_db):
    original, copy = new_db(), new_db()
    for name in (original, copy):
        source.script(f"{TABLE} CREATE VIEW v AS SELECT a FROM {name}.t", name)
    assert differences(source, source, original, copy) == []

    source.sql(f"ALTER VIEW v AS SELECT a FROM {original}.t", db=copy)
    assert [each.kind for each in differences(source, source, original, copy)] == ["view"]


@pytest.mark.parametrize("most_rows_fetched", [2, 100])
def test_shows_a_row_that_differs(compared, monkeypatch, most_rows_fetched):
    monkeypatch.setattr(compare, "MOST_ROWS_FETCHED", most_rows_fetched)
    script = TABLE + "INSERT INTO t VALUES (1, 1), (2, 2), (3, {}), (4, 4)"
    (difference,) = compared(script.format(30), script.format(31))
    assert "{'a': '3', 'b': '3" in difference.detail
    assert "'a': '4'" not in difference.detail
