"""A load names all that is in its way at once, before it changes anything, and a dry run names the same."""

import pytest

from harness.compare import assert_same
from harness.dumps import Dump

SCHEMA = """
CREATE TABLE keyless (b LONGBLOB); INSERT INTO keyless VALUES (REPEAT('x', 70000));
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9) COLLATE utf8mb4_czech_ci); INSERT INTO t VALUES (1, 'a');
CREATE TABLE old (id INT PRIMARY KEY) ENGINE = MyISAM;
CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 'x';
CREATE FUNCTION unsafe() RETURNS INT NOT DETERMINISTIC RETURN 1;
CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO SET @v = 1;
"""


@pytest.fixture
def dumped(myhaul, source, db, dump):
    with source.globals(log_bin_trust_function_creators=1):
        source.script(SCHEMA, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    return Dump(dump)


@pytest.fixture
def clerk(target):
    target.sql("CREATE USER clerk@localhost")
    yield "clerk"
    target.sql("DROP USER clerk@localhost")


def position(server):
    return server.sql("SHOW MASTER STATUS" if server.is_mariadb else "SHOW BINARY LOG STATUS")


def test_all_obstacles_at_once(myhaul, target, db, dump, dumped, clerk):
    dumped.replace(dumped.object("t"), b"utf8mb4_czech_ci", b"utf8mb4_klingon_ci")
    dumped.replace(dumped.object("old"), b"MyISAM", b"Papyrus")
    dumped.seal()
    target.create_database(db)
    target.script(f"CREATE TABLE t (v INT); GRANT CREATE, SELECT, INSERT, TRIGGER ON `{db}`.* TO clerk@localhost", db)
    expected = [
        f"table {db}.t already exists",
        "no collation utf8mb4_klingon_ci",
        "the engine Papyrus",
        "max_allowed_packet is 65536",
        "GRANT CREATE ROUTINE",
        "GRANT EVENT",
        "has the definer account root@localhost",
        "error 1419",
        "error 1418",
        *([] if target.is_mariadb else ["sql_require_primary_key"]),
    ]
    keys = {} if target.is_mariadb else {"sql_require_primary_key": 1}
    before = position(target)
    with target.globals(max_allowed_packet=65536, **keys):
        dry = myhaul("load", "-d", dump, "--dry-run", on=target, user=clerk, status=2).stdout
        real = myhaul("load", "-d", dump, on=target, user=clerk, status=2).stderr
    assert [text for text in expected if text not in dry or text not in real] == []
    assert f"Target       {target.socket}" in dry
    assert position(target) == before


def test_what_the_obstacles_ask_for_is_enough(myhaul, source, target, db, dump, dumped, clerk):
    options = ["load", "-d", dump, "--skip-definer", "--defer-indexes-above", 0]
    with target.globals(log_bin_trust_function_creators=1):
        report = myhaul(*options, "--dry-run", on=target, user=clerk, status=2).stdout
        for line in report.splitlines():
            if "lacks privileges" in line:
                target.sql(f"{line.rpartition(': ')[2]} TO clerk@localhost")
        dry = myhaul(*options, "--dry-run", on=target, user=clerk)
        assert "Nothing is in the way" in dry.stdout
        assert target.databases() == []
        assert "cannot be resumed" in myhaul(*options, on=target, user=clerk).warnings[0]
    assert_same(source, target, db, ignore=[("trigger", "g"), ("function", "unsafe"), ("event", "e")])


def test_read_only_target_and_row_above_the_transaction_limit(myhaul, target, db, dump, dumped, clerk):
    target.sql(f"GRANT ALL ON `{db}`.* TO clerk@localhost")
    with target.globals(read_only=1, max_binlog_cache_size=65536):
        stderr = myhaul("load", "-d", dump, "-T", "keyless", "--skip-binlog", on=target, user=clerk, status=2).stderr
        assert "is read-only" in stderr
        assert "cannot honour --skip-binlog" in stderr
        assert "limits a transaction" in myhaul("load", "-d", dump, "-T", "keyless", on=target, status=2).stderr


def test_view_over_a_program_whose_definer_is_missing(myhaul, source, target, db, dump):
    source.script(
        """CREATE FUNCTION f() RETURNS INT DETERMINISTIC RETURN 1; CREATE VIEW calls AS SELECT f() AS n;
        CREATE VIEW nests AS SELECT 1 AS n FROM calls""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    stderr = myhaul("load", "-d", dump, "--replace-definer", "ghost@x", on=target, status=2).stderr
    assert f"view {db}.calls uses function {db}.f" in stderr
    assert f"view {db}.nests uses view {db}.calls" in stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [("INT", "BIGINT"), ("INT", "INT UNSIGNED"), ("CHAR(9) COLLATE latin1_bin", "CHAR(9) COLLATE utf8mb4_bin")],
)
def test_foreign_key_to_a_table_that_was_altered_since(myhaul, source, target, db, dump, old, new):
    schema = (
        "CREATE TABLE p (id {0} PRIMARY KEY); CREATE TABLE c (p {0}, CONSTRAINT k FOREIGN KEY (p) REFERENCES p (id))"
    )
    source.script(schema.format(old), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.create_database(db)
    target.script(schema.format(new), db)
    for table in "pc":
        assert (
            "key k would break" in myhaul("load", "-d", dump, "-T", table, "--drop-table", on=target, status=2).stderr
        )
    myhaul("load", "-d", dump, "--drop-table", on=target)
    myhaul("load", "-d", dump, "-T", "p", "--drop-table", on=target)
    assert_same(source, target, db)


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_missing_tablespace(myhaul, source, target, db, dump):
    source.script(f"CREATE TABLESPACE ts_{db}; CREATE TABLE t (v INT) TABLESPACE ts_{db}", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert f"no tablespace ts_{db}" in myhaul("load", "-d", dump, on=target, status=2).stderr
    target.sql(f"CREATE TABLESPACE ts_{db}")
    myhaul("load", "-d", dump, "--verify", on=target)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("MODIFY at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP", "column at of"),
        ("MODIFY n INT AUTO_INCREMENT PRIMARY KEY", "column n of"),
        ("ADD more INT NOT NULL", "Give it a DEFAULT"),
    ],
)
def test_target_that_would_make_up_values(myhaul, source, target, db, dump, change, cause):
    source.script("CREATE TABLE t (n INT, at TIMESTAMP NULL); INSERT INTO t VALUES (NULL, NULL)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, "--no-data", on=target)
    target.sql(f"ALTER TABLE t {change}", db=db)
    assert cause in myhaul("load", "-d", dump, "--no-schemas", on=target, status=2).stderr
