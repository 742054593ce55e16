"""How a load proceeds, and the values and definitions that have tripped it."""

import contextlib

import pytest

from harness.compare import assert_same

FAMILY = """
CREATE TABLE parent (id INT PRIMARY KEY, code INT NOT NULL, v INT, UNIQUE KEY by_code (code), KEY by_v (v));
CREATE TABLE child (id INT PRIMARY KEY, code INT, note VARCHAR(200), KEY by_code (code), KEY by_note (note(10)),
    CONSTRAINT has_parent FOREIGN KEY (code) REFERENCES parent (code) ON DELETE RESTRICT ON UPDATE CASCADE,
    CONSTRAINT positive CHECK (id > 0));
INSERT INTO parent VALUES (1, 10, 1), (2, 20, 2);
INSERT INTO child VALUES (1, 10, REPEAT('a', 200)), (2, 20, REPEAT('b', 200));
"""


@contextlib.contextmanager
def statements(server):
    """Yields a list that holds, afterwards, what the server was sent."""
    sent = []
    server.sql("TRUNCATE mysql.general_log")
    with server.globals(log_output="TABLE", general_log=1):
        yield sent
    sent += [bytes(text).decode() for (text,) in server.sql("SELECT CAST(argument AS BINARY) FROM mysql.general_log")]


@pytest.fixture
def round_trip(myhaul, source, target, db, dump):
    def run(script, *options):
        source.script(script, db)
        dumped = myhaul("dump", "-B", db, "-o", dump, on=source)
        for local_infile in (0, 1):
            with target.globals(local_infile=local_infile):
                myhaul("load", "-d", dump, "--drop-table", "--verify", *options, on=target)
            assert_same(source, target, db)
        return dumped

    return run


def test_large_table_gets_indexes_then_foreign_keys_after_its_rows(myhaul, source, target, db, dump):
    source.script(FAMILY, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    with target.globals(local_infile=1), statements(target) as sent:
        myhaul("load", "-d", dump, "--defer-indexes-above", 100, on=target)

    create, rows, indexes, foreign_keys = [
        text for text in sent if "`child`" in text and text.startswith(("CREATE", "LOAD DATA LOCAL", "ALTER"))
    ]
    assert "PRIMARY KEY" in create
    assert "CHECK" in create
    assert "by_code" not in create
    assert "FOREIGN" not in create
    assert rows.startswith("LOAD DATA")
    assert indexes.index("by_code") < indexes.index("by_note")
    assert "FOREIGN" not in indexes
    assert "FOREIGN KEY" in foreign_keys
    assert any(text.startswith("CREATE TABLE `parent`") and "by_v" in text for text in sent), "a small table is whole"
    assert_same(source, target, db)


def test_without_local_infile_one_line_says_what_is_faster(myhaul, source, target, db, dump):
    source.script(FAMILY, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    with target.globals(local_infile=0):
        result = myhaul("load", "-d", dump, on=target)
    assert sum("SET GLOBAL local_infile" in line for line in result.stderr.splitlines()) == 1
    assert not result.warnings
    assert_same(source, target, db)


@pytest.mark.parametrize("existing", ["TABLE parent (x INT)", "VIEW parent AS SELECT 1 AS x"])
def test_existing_object_stops_the_load_before_any_change(myhaul, source, target, db, dump, existing):
    source.script(FAMILY, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.create_database(db)
    target.sql(f"CREATE {existing}", db=db)

    result = myhaul("load", "-d", dump, on=target, status=2)
    assert f"{db}.parent already exists" in result.stderr
    assert "--drop-table" in result.stderr
    assert target.sql("SHOW TABLES", db=db) == [("parent",)]

    myhaul("load", "-d", dump, "--drop-table", on=target)
    assert_same(source, target, db)


def test_parent_is_replaced_under_a_child_that_stays(myhaul, source, target, db, dump):
    source.script(FAMILY, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    myhaul("load", "-d", dump, "-T", f"{db}.parent", "--drop-table", "--defer-indexes-above", 0, on=target)
    assert_same(source, target, db)


def test_binlog_is_written_unless_skipped(myhaul, source, target, db, dump, flavor):
    def position():
        return target.sql("SHOW MASTER STATUS" if flavor == "mariadb" else "SHOW BINARY LOG STATUS")

    source.script(FAMILY, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    before = position()
    myhaul("load", "-d", dump, "--skip-binlog", "--defer-indexes-above", 0, on=target)
    assert position() == before
    myhaul("load", "-d", dump, "--drop-table", on=target)
    assert position() != before


def test_zero_id_survives_beside_a_column_that_needs_an_expression(round_trip):
    round_trip("""SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, flags BIT(3), j JSON);
        INSERT INTO t VALUES (-1, 1, '1'), (0, 2, '[]'), (5, 7, NULL)""")


def test_negative_zero_keeps_its_sign(round_trip, target, db):
    round_trip("CREATE TABLE t (f FLOAT); INSERT INTO t VALUES (-1e-60)")
    assert target.value("SELECT ATAN2(f, -1) < 0 FROM t", db=db)


def test_warnings_about_values_that_the_source_holds_are_no_failure(round_trip):
    round_trip("""SET sql_mode = '';
        CREATE TABLE parsed (id INT PRIMARY KEY, text VARCHAR(9), number INT AS (text + 0) STORED);
        INSERT INTO parsed (id, text) VALUES (1, '12 apples');
        CREATE TABLE brim (f FLOAT(12,4));
        INSERT INTO brim VALUES (99999999.9999)""")


def test_members_that_the_collation_holds_equal_stay_apart(round_trip):
    round_trip("""SET sql_mode = '';
        CREATE TABLE t (e ENUM('u', 'y', 'ü') CHARACTER SET latin1 COLLATE latin1_swedish_ci, s SET('a', 'A'));
        INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)""")


def test_float_default_keeps_all_its_digits(round_trip, source, target, db):
    round_trip(
        """CREATE TABLE t (a FLOAT DEFAULT 1.2345678, b FLOAT NOT NULL DEFAULT 1.0000001, c FLOAT DEFAULT 0.1, KEY (c));
        CREATE TABLE filled (b FLOAT NOT NULL DEFAULT 1.0000001, KEY (b));
        INSERT INTO filled VALUES (1)""",
        "--defer-indexes-above=0",
    )
    for server in (source, target):
        server.script("INSERT INTO t () VALUES (); INSERT INTO filled () VALUES ()", db)
    assert_same(source, target, db)


def test_triggers_keep_their_firing_order_and_do_not_fire(round_trip):
    round_trip("""CREATE TABLE t (v VARCHAR(9));
        INSERT INTO t VALUES ('');
        CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET NEW.v = CONCAT(NEW.v, 'a');
        CREATE TRIGGER z BEFORE INSERT ON t FOR EACH ROW PRECEDES a SET NEW.v = CONCAT(NEW.v, 'z');
        CREATE TRIGGER m BEFORE INSERT ON t FOR EACH ROW FOLLOWS z SET NEW.v = CONCAT(NEW.v, 'm')""")


def test_programs_created_under_latin1_keep_their_accented_names(round_trip):
    round_trip(
        """SET NAMES latin1;
        CREATE TABLE `café` (v VARCHAR(9));
        CREATE FUNCTION `déjà`(`pé` INT) RETURNS INT DETERMINISTIC COMMENT 'reçu' RETURN LENGTH('é');
        CREATE TRIGGER `créé` BEFORE INSERT ON `café` FOR EACH ROW SET NEW.v = 'é';
        CREATE EVENT `été` ON SCHEDULE EVERY 1 DAY DISABLE COMMENT 'prévu' DO SET @v = 'é';
        CREATE VIEW `vué` AS SELECT v AS `é` FROM `café`""".encode("latin1")
    )


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_spent_sequence_and_rows_that_break_a_check(round_trip):
    round_trip("""CREATE SEQUENCE spent MAXVALUE 2 NOCACHE; DO NEXTVAL(spent), NEXTVAL(spent);
        CREATE TABLE t (v INT CHECK (v > 0)); SET check_constraint_checks = 0; INSERT INTO t VALUES (-1)""")


@pytest.mark.parametrize("local_infile", [0, 1])
def test_rows_are_converted_for_a_table_that_changed_its_character_set(myhaul, source, target, db, dump, local_infile):
    source.script("CREATE TABLE t (a TEXT CHARSET latin1, b TEXT CHARSET gbk); INSERT INTO t VALUES ('é', '漢')", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, "--no-data", on=target)
    target.sql("ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4", db=db)
    with target.globals(local_infile=local_infile):
        myhaul("load", "-d", dump, "--no-schemas", on=target)
    assert target.sql("SELECT HEX(a), HEX(b) FROM t", db=db) == [("C3A9", "E6BCA2")]


def test_padded_thai_key_loses_no_rows(myhaul, source, target, db, dump):
    rows = ",".join(f"('{key}', {i}, REPEAT('x', 200))" for key in ("ก", "ก่", "ก้", "กา", "ก่า") for i in range(20))
    source.script(
        f"""CREATE TABLE t (k CHAR(8) CHARSET tis620, i INT, v CHAR(200), PRIMARY KEY (k, i));
        INSERT INTO t VALUES {rows}; ANALYZE TABLE t""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "1K", on=source)
    myhaul("load", "-d", dump, on=target)
    assert target.value("SELECT COUNT(*) FROM t", db=db) == 100


@pytest.mark.parametrize(
    ("before", "value", "after", "status"),
    [
        ("ENUM('ok?','paid')", "'paid'", "ENUM('ok?','new','paid')", 2),
        ("ENUM('ok?','paid')", "'paid'", "ENUM('ok?','paid','new')", 0),
        ("DATETIME(6)", "'2020-01-01 00:00:00.654321'", "DATETIME", 2),
        ("DATE", "'2020-01-01'", "DATETIME(3)", 0),
        ("DOUBLE", "0.123456789", "FLOAT", 2),
        ("FLOAT", "0.1", "DOUBLE", 2),
        ("BINARY(3)", "'abc'", "VARCHAR(9) CHARACTER SET utf16", 2),
        ("INT", "12", "TEXT CHARACTER SET ucs2", 2),
        ("VARCHAR(3)", "'abc'", "VARCHAR(9) CHARACTER SET utf16", 0),
        ("DECIMAL(5,2)", "1.5", "INT", 2),
        ("DECIMAL(5,2)", "1.25", "DECIMAL(5,1)", 1),
        ("INT", "7", "BIGINT", 0),
        ("VARCHAR(5)", "'a  '", "CHAR(5)", 2),
    ],
)
def test_changed_type_never_changes_a_value_silently(myhaul, source, target, db, dump, before, value, after, status):
    source.script(f"CREATE TABLE t (v {before}); INSERT INTO t VALUES ({value})", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.create_database(db)
    target.sql(f"CREATE TABLE t (v {after})", db=db)
    myhaul("load", "-d", dump, "--no-schemas", on=target, status=status)
    assert target.sql(f"SELECT v = {value} FROM t", db=db) == ([(1,)] if status == 0 else [])


def test_enum_error_does_not_excuse_another_warning(myhaul, source, target, db, dump):
    source.script("SET sql_mode = ''; CREATE TABLE t (e ENUM('a'), v TEXT); INSERT INTO t VALUES (0, '12345')", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.create_database(db)
    target.sql("CREATE TABLE t (e ENUM('', 'a'), v VARCHAR(3))", db=db)
    assert "changed values" in myhaul("load", "-d", dump, "--no-schemas", on=target, status=1).stderr


def test_generated_column_that_the_target_computes_otherwise_is_loud(myhaul, source, target, db, dump):
    source.script(
        """SET time_zone = '+05:45';
        CREATE TABLE t (ts TIMESTAMP NULL, day DATE AS (DATE(ts)) STORED);
        INSERT INTO t (ts) VALUES ('2020-01-02 01:00:00');
        CREATE VIEW v AS SELECT day FROM t""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("verify", "-d", dump, "--server", on=source)
    assert f"{db}.t: the target computed other values" in myhaul("load", "-d", dump, on=target, status=3).stderr
    assert target.value("SELECT COUNT(*) FROM v", db=db) == 1
    assert "generated columns" in myhaul("verify", "-d", dump, "--server", on=target, status=3).stderr


def test_refused_view_does_not_keep_out_the_rest(myhaul, source, target, db, new_db, dump):
    elsewhere = new_db()
    source.sql("CREATE TABLE t (v TEXT)", db=elsewhere)
    target.create_database(elsewhere)
    target.sql("CREATE TABLE t (v TEXT CHARACTER SET latin1)", db=elsewhere)
    source.script(
        f"""CREATE TABLE t (v INT); CREATE VIEW far AS SELECT v COLLATE utf8mb4_bin AS v FROM {elsewhere}.t;
        CREATE TRIGGER keep BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 1""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert f"cannot create view {db}.far" in myhaul("load", "-d", dump, on=target, status=1).stderr
    journal = target.value(r"SHOW TABLES LIKE '\_myhaul%'", db=db)
    target.sql(f"DROP TABLE {journal}", db=db)
    assert_same(source, target, db, ignore=[("view", "far")])
    result = myhaul("load", "-d", dump, "-T", f"{db}.t", "--drop-table", "--skip-triggers", on=target)
    assert f"trigger {db}.keep" in result.warnings[0]


def test_view_that_could_write_and_comment_without_escapes(round_trip):
    round_trip("""CREATE TABLE t (v INT);
        DELIMITER //
        CREATE FUNCTION noted() RETURNS INT DETERMINISTIC BEGIN INSERT INTO t VALUES (1); RETURN 1; END//
        DELIMITER ;
        CREATE VIEW v AS SELECT noted() AS n;
        SET sql_mode = 'NO_BACKSLASH_ESCAPES';
        CREATE PROCEDURE p() COMMENT 'c:\\temp it''s' DO 1""")


def test_archive_and_large_memory_tables(myhaul, source, target, db, dump):
    rows = ",".join(f"({i}, REPEAT('x', 200))" for i in range(1, 301))
    source.script(
        f"""CREATE TABLE old (id INT AUTO_INCREMENT PRIMARY KEY, v CHAR(200)) ENGINE=ARCHIVE;
        INSERT INTO old VALUES {rows};
        CREATE TABLE hot (id INT, v CHAR(200)) ENGINE=MEMORY;
        INSERT INTO hot SELECT * FROM old""".replace(
            "ARCHIVE",
            "MyISAM" if source.is_mariadb else "ARCHIVE",  # MariaDB has it only as a plugin.
        ),
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "1K", on=source)
    with target.globals(max_heap_table_size=16384):
        myhaul("load", "-d", dump, "-t", 4, on=target)
    assert_same(source, target, db)


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_keyless_table_on_a_target_that_requires_keys(round_trip, target):
    with target.globals(sql_require_primary_key=1):
        round_trip("CREATE TABLE t (v INT); INSERT INTO t VALUES (1)")


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_awkward_histories_and_unique_keys_out_of_order(myhaul, source, target, db, dump):
    source.script(
        """CREATE TABLE blink (id INT PRIMARY KEY, v INT UNIQUE) WITH SYSTEM VERSIONING;
        REPLACE INTO blink VALUES (2, 1), (2, 2);
        CREATE TABLE parted (v INT) WITH SYSTEM VERSIONING PARTITION BY SYSTEM_TIME LIMIT 100 PARTITIONS 3;
        INSERT INTO parted SELECT seq FROM seq_1_to_500; ANALYZE TABLE parted;
        CREATE TABLE altered (id INT PRIMARY KEY, a INT, b INT, UNIQUE (a), UNIQUE (b));
        ALTER TABLE altered MODIFY b INT NOT NULL""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, "--chunk-size", "1K", on=source)
    myhaul("load", "-d", dump, "--verify", on=target)
    assert target.sql("SELECT id, v FROM blink FOR SYSTEM_TIME ALL ORDER BY v", db=db) == [(2, 1), (2, 2)]
    assert target.value("SELECT COUNT(*) FROM parted", db=db) == 500


def test_now_in_where_is_the_time_of_the_snapshot(myhaul, source, db, dump):
    source.script("CREATE TABLE t (v INT); INSERT INTO t VALUES (1)", db)
    myhaul("dump", "-B", db, "-o", dump, "--where", "MICROSECOND(NOW(6)) = 0", on=source)
    assert "1 row" in myhaul("verify", "-d", dump, "--server", on=source).stderr


def test_own_document_ids_need_not_rise_with_the_key(myhaul, source, target, db, dump):
    keys = "UNIQUE KEY FTS_DOC_ID_INDEX (FTS_DOC_ID), FULLTEXT KEY ft (story)"
    source.sql(f"CREATE TABLE t (id INT PRIMARY KEY, FTS_DOC_ID BIGINT UNSIGNED NOT NULL, story TEXT, {keys})", db=db)
    source.sql("INSERT INTO t VALUES (3, 1, 'early tale'), (2, 2, 'middle tale'), (1, 3, 'late tale')", db=db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    assert_same(source, target, db)
    assert target.value("SELECT id FROM t WHERE MATCH (story) AGAINST ('early')", db=db) == 3
