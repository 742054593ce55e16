"""Rows that a plain INSERT would not restore: those of a history, empty geometries, and those whose key is taken."""

import pytest

from harness.compare import assert_same
from harness.dumps import Dump
from harness.servers import source_options, target_options

ON_MARIADB = pytest.mark.parametrize("flavor", ["mariadb"])
ON_BOTH_MARIADBS = pytest.mark.parametrize(
    "flavor", ["mariadb", pytest.param("mariadb-11.8", marks=pytest.mark.versions)]
)
WAYS = [("myhaul", "tsv"), ("myhaul", "sql"), ("mydumper", "sql"), ("mydumper", "csv")]

# Each row's versions that end as they begin share both unique keys with its current one.
HISTORY = """
CREATE TABLE hidden (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE, v INT,
    changed TIMESTAMP(6) NOT NULL DEFAULT '2001-01-01' ON UPDATE CURRENT_TIMESTAMP(6)) WITH SYSTEM VERSIONING;
CREATE TABLE named (id INT PRIMARY KEY, v INT, since TIMESTAMP(6) GENERATED ALWAYS AS ROW START,
    till TIMESTAMP(6) GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (since, till)) WITH SYSTEM VERSIONING;
CREATE TABLE unkeyed (v INT) ENGINE = Aria WITH SYSTEM VERSIONING;
SET timestamp = 1700000000.999999;
INSERT INTO hidden (id, code, v) SELECT seq, seq, 0 FROM seq_1_to_300;
REPLACE INTO hidden (id, code, v) SELECT seq, seq, 1 FROM seq_1_to_300_step_2;
INSERT INTO named (id, v) VALUES (1, 0), (2, 0);
REPLACE INTO named (id, v) VALUES (1, 1);
INSERT INTO unkeyed VALUES (1), (1), (2);
DELETE FROM unkeyed WHERE v = 1;
SET timestamp = 1700000100.000001;
UPDATE hidden SET v = 2 WHERE id % 3 = 0;
DELETE FROM hidden WHERE id % 30 = 0;
UPDATE named SET v = 2 WHERE id = 2;
"""
COUNTS = "SELECT " + ", ".join(
    f"(SELECT COUNT(*) FROM {table} {period})"
    for table in ("hidden", "named", "unkeyed")
    for period in ("", "FOR SYSTEM_TIME ALL")
)


def every_way(myhaul, source, target, db, tmp_path):
    """Restores `db` in each way, and yields after each."""
    for layout, form in WAYS:
        place = tmp_path / f"{layout}-{form}"
        options = ("--layout", layout, "--format", form, "--chunk-size", "4K")
        assert not myhaul("dump", "-B", db, "-o", place, *options, on=source).warnings
        myhaul("load", "-d", place, "--verify", "-t", 4, on=target)
        yield
        target.drop_databases(db)
    myhaul("copy", "-B", db, "--to", target.url, "--chunk-size", "4K", "-t", 4, on=source)
    yield
    target.drop_databases(db)
    script = myhaul("cat", "-d", tmp_path / "myhaul-tsv").output
    target.script(script)
    yield
    target.drop_databases(db)
    (tmp_path / "script.sql").write_bytes(script)
    myhaul("load", "-d", tmp_path / "script.sql", on=target)
    yield
    target.drop_databases(db)


@ON_BOTH_MARIADBS
@pytest.mark.slow
def test_versions_that_ended_as_they_began(myhaul, source, target, db, tmp_path):
    source.script(HISTORY, db)
    assert source.value("SELECT COUNT(*) FROM hidden FOR SYSTEM_TIME ALL WHERE row_start = row_end", db=db) >= 150
    for _ in every_way(myhaul, source, target, db, tmp_path):
        assert_same(source, target, db)


@ON_MARIADB
def test_verify_sees_such_a_version(myhaul, source, db, dump):
    source.script(HISTORY, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    source.script("SET timestamp = 1700000200; INSERT INTO unkeyed VALUES (9); DELETE FROM unkeyed WHERE v = 9", db)
    assert (
        "ended as they began: 2 rows in the dump, 3"
        in myhaul("verify", "-d", dump, "--server", on=source, status=3).stderr
    )


@ON_MARIADB
def test_making_such_versions_deletes_no_other_row(myhaul, source, target, db, dump):
    source.script(HISTORY, db)
    myhaul("dump", "-T", f"{db}.unkeyed", "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    assert "only an empty table" in myhaul("load", "-d", dump, "--if-exists", "append", on=target, status=2).stderr
    assert target.sql("SELECT v FROM unkeyed", db=db) == [(2,)]


@pytest.mark.versions
@pytest.mark.parametrize(("flavor", "other"), [("mariadb", "mariadb-11.8"), ("mariadb-11.8", "mariadb")])
def test_current_rows_stay_current_on_another_version(myhaul, source, shared_server, other, db, tmp_path):
    source.script(HISTORY, db)
    target = shared_server(other, target_options)
    try:
        for _ in every_way(myhaul, source, target, db, tmp_path):
            assert target.sql(COUNTS, db=db) == source.sql(COUNTS, db=db)

        # A dump of format 1 does not say where current rows end.
        old = Dump(tmp_path / "myhaul-tsv")
        for record in old.objects:
            for column in record.get("columns", []):
                column.pop("end_year", None)
        old.seal()
        myhaul("load", "-d", old.path, "--verify", on=target)
        assert target.sql(COUNTS, db=db) == source.sql(COUNTS, db=db)
    finally:
        target.drop_databases(db)


@pytest.mark.versions
@ON_MARIADB
def test_verify_sees_a_current_row_that_became_history(myhaul, source, shared_server, db, dump):
    table = "CREATE TABLE t (id INT PRIMARY KEY) WITH SYSTEM VERSIONING;"
    source.script(f"{table} SET timestamp = 1700000000; INSERT INTO t VALUES (1)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target = shared_server("mariadb-11.8", source_options)
    try:
        target.create_database(db)
        target.script(
            f"{table} SET system_versioning_insert_history = 1; INSERT INTO t (id, row_start, row_end)"
            " VALUES (1, FROM_UNIXTIME(1700000000), '2038-01-19 03:14:07.999999')",
            db,
        )
        assert "with other values" in myhaul("verify", "-d", dump, "--server", on=target, status=3).stderr
    finally:
        target.drop_databases(db)


@ON_BOTH_MARIADBS
def test_empty_geometries(myhaul, source, target, db, tmp_path):
    source.script(
        """CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, f FLOAT, name VARCHAR(9) CHARACTER SET latin1);
        INSERT INTO t VALUES (1, 0.1, 'é'), (2, NULL, '');
        ALTER TABLE t ADD p POINT NOT NULL, ADD g GEOMETRY NOT NULL;
        ALTER TABLE t MODIFY g GEOMETRY NULL;
        INSERT INTO t VALUES (3, 1, 'x', POINT(1, 2), NULL);
        UPDATE t SET p = POINT(3, 4) WHERE id = 2;
        CREATE TABLE history LIKE t; INSERT INTO history SELECT * FROM t; ALTER TABLE history ADD SYSTEM VERSIONING""",
        db,
    )
    assert source.sql("SELECT p, g FROM t WHERE id = 1", db=db) == [(b"", b"")]
    for _ in every_way(myhaul, source, target, db, tmp_path):
        assert_same(source, target, db)


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mysql-5.7"])
def test_empty_geometries_on_mysql(myhaul, source, target, shared_server, db, tmp_path):
    source.script("CREATE TABLE t (id INT PRIMARY KEY, p POINT NOT NULL); INSERT IGNORE INTO t (id) VALUES (1)", db)
    for _ in every_way(myhaul, source, target, db, tmp_path):
        assert target.sql("SELECT * FROM t", db=db) == [(1, b"")]
    later = shared_server("mysql-8.4", target_options)
    assert "cannot hold" in myhaul("load", "-d", tmp_path / "myhaul-tsv", "--dry-run", on=later, status=2).stdout


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_mariadb_takes_a_negative_zero_only_on_request(myhaul, source, shared_server, db, dump):
    source.script("CREATE TABLE t (d DOUBLE); INSERT INTO t VALUES (-0e0), (NULL)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    mariadb = shared_server("mariadb", target_options)
    try:
        assert "DOUBLE of -0" in myhaul("load", "-d", dump, on=mariadb, status=2).stderr
        myhaul("load", "-d", dump, "--translate", on=mariadb)
        assert mariadb.value("SELECT COUNT(*) FROM t WHERE d = 0", db=db) == 1
    finally:
        mariadb.drop_databases(db)


def test_ignored_duplicates_fire_no_update_trigger_and_hide_no_other_fault(myhaul, source, target, db, dump):
    source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT)", db=db)
    source.sql(f"INSERT INTO t VALUES {', '.join(f'({number}, {number})' for number in range(1, 201))}", db=db)
    myhaul("mydumper", "-B", db, "--insert-ignore", "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    target.script(
        """DELETE FROM t WHERE id > 190; UPDATE t SET v = 0; CREATE TABLE audit (id INT);
        CREATE TRIGGER early BEFORE UPDATE ON t FOR EACH ROW INSERT INTO audit VALUES (OLD.id);
        ALTER TABLE t ADD CONSTRAINT small CHECK (v < 200)""",
        db,
    )
    append = ("load", "-d", dump, "--if-exists", "append", "--no-schemas")
    assert "small" in myhaul(*append, on=target, status=1).stderr
    target.sql("ALTER TABLE t DROP CONSTRAINT small", db=db)
    myhaul(*append, "--resume", on=target)
    assert target.sql("SELECT COUNT(*), SUM(v) FROM t", db=db) == [(200, sum(range(191, 201)))]
    assert target.sql("SELECT * FROM audit", db=db) == []


@ON_MARIADB
def test_such_versions_in_partitions_and_beside_keys_and_generated_columns(myhaul, source, target, db, dump):
    source.script(
        """CREATE TABLE parent (id INT PRIMARY KEY) WITH SYSTEM VERSIONING;
        CREATE TABLE child (id INT PRIMARY KEY, twice INT AS (id * 2) STORED,
            FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE) WITH SYSTEM VERSIONING;
        CREATE TABLE parted (id FLOAT PRIMARY KEY) WITH SYSTEM VERSIONING PARTITION BY SYSTEM_TIME;
        SET timestamp = 1700000000;
        INSERT INTO parent VALUES (1), (2); INSERT INTO child (id) VALUES (1), (2);
        INSERT INTO parted VALUES (0.1), (2);
        DELETE FROM parent WHERE id = 1; DELETE FROM parted WHERE id < 1""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, db)


@ON_MARIADB
def test_a_version_that_ends_before_it_begins_is_a_flaw_to_every_command(myhaul, source, target, db, tmp_path):
    # A cascade does not notice that the clock was set back.
    source.script(
        """CREATE TABLE parent (id INT PRIMARY KEY);
        CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)
            WITH SYSTEM VERSIONING;
        SET timestamp = 1700000000; INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (1), (2);
        SET timestamp = 1600000000; DELETE FROM parent WHERE id = 1""",
        db,
    )
    repository = tmp_path / "repository"
    flaw = "end before they begin"
    assert flaw in myhaul("backup", "-B", db, "-o", repository, on=source, status=3).stderr
    assert myhaul("info", "-d", next(repository.glob("2*"))).stdout.count(flaw) == 1
    assert flaw in myhaul("verify", "-d", repository, status=3).stderr
    assert flaw in myhaul("load", "-d", repository, "--dry-run", on=target, status=3).stderr
    assert flaw in myhaul("load", "-d", repository, on=target, status=3).stderr
    assert target.sql("SELECT id FROM child FOR SYSTEM_TIME ALL", db=db) == [(2,)]


@pytest.mark.versions
@pytest.mark.parametrize(("flavor", "other"), [("mariadb", "mariadb-11.8"), ("mariadb-11.8", "mariadb")])
def test_a_history_in_local_time_matches_on_another_version(myhaul, source, shared_server, other, db, dump):
    source.script(HISTORY, db)
    target = shared_server(other, target_options)
    try:
        with source.globals(time_zone="-07:30"), target.globals(time_zone="-07:30"):
            myhaul("mydumper", "-B", db, "-o", dump, "--skip-tz-utc", on=source)
            myhaul("load", "-d", dump, "--verify", on=target)
        assert target.sql(COUNTS, db=db) == source.sql(COUNTS, db=db)
    finally:
        target.drop_databases(db)


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mariadb-11.8"])
def test_an_older_server_does_not_make_a_current_row_of_history(myhaul, source, shared_server, db, dump):
    source.script(
        """CREATE TABLE t (id INT PRIMARY KEY) WITH SYSTEM VERSIONING;
        SET system_versioning_insert_history = 1, time_zone = '+00:00';
        INSERT INTO t (id, row_start, row_end) VALUES (1, '2020-01-01', '2038-01-19 03:14:07.999999')""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    older = shared_server("mariadb", target_options)
    try:
        assert "would make it a current row" in myhaul("load", "-d", dump, on=older, status=1).stderr
        assert older.sql("SELECT * FROM t", db=db) == []
    finally:
        older.drop_databases(db)


ORDINARY = "(id INT, s TIMESTAMP(6) NULL, f TIMESTAMP(6) NULL)"
PERIOD = """(id INT, {0} TIMESTAMP(6) AS ROW START, {1} TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME ({0}, {1}))
    WITH SYSTEM VERSIONING"""


@ON_MARIADB
@pytest.mark.parametrize(
    ("dumped", "present", "roles"),
    [
        (PERIOD.format("s", "f"), ORDINARY, "the ROW END in the dump and an ordinary column"),
        (
            PERIOD.format("s", "f"),
            f"{ORDINARY} WITH SYSTEM VERSIONING",
            "the ROW END in the dump and an ordinary column",
        ),
        (PERIOD.format("s", "f"), PERIOD.format("f", "s"), "the ROW END in the dump and the ROW START"),
        (ORDINARY, PERIOD.format("s", "f"), "an ordinary column in the dump and the ROW END"),
    ],
    ids=["unversioned", "other period", "swapped", "reverse"],
)
def test_rows_go_only_into_a_table_with_the_same_period(myhaul, source, target, db, dump, dumped, present, roles):
    source.script(f"CREATE TABLE t {dumped}; INSERT INTO t (id) VALUES (1), (2); DELETE FROM t WHERE id = 2", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.create_database(db)
    target.sql(f"CREATE TABLE t {present}", db=db)
    for options in (["--no-schemas"], ["--if-exists", "fill"], ["--if-exists", "append"]):
        assert roles in myhaul("load", "-d", dump, *options, on=target, status=2).stderr
    assert target.sql("SELECT * FROM t", db=db) == []

    target.script(f"DROP TABLE t; CREATE TABLE t {dumped}", db)
    myhaul("load", "-d", dump, "--no-schemas", on=target)
    assert_same(source, target, db)
