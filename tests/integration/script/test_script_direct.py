"""With --direct, a script's tables are imported where that is certain to give what the stock client gives."""

import gzip
import re
import signal

import pytest

from harness.cases import CASES, SAMPLE
from harness.clients import feed_client, mysqldump
from harness.compare import record
from harness.direct import DIRECT, DURABLE, audit, stray_files
from harness.runner import ROOT
from harness.servers import wait_until
from harness.tap import Tap, kill_before

SLOW_MYSQL = pytest.param("mysql-8.4", marks=pytest.mark.slow)
ONE_FLAVOR = pytest.mark.parametrize("flavor", ["mariadb"])
BOTH_FLAVORS = pytest.mark.parametrize("flavor", ["mariadb", SLOW_MYSQL])
MYSQL_IS_EXTRA = pytest.mark.parametrize("flavor", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.exhaustive)])
START = """SET NAMES utf8mb4, time_zone = '+00:00', foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
CREATE DATABASE d CHARSET utf8mb4; USE d;
"""


@pytest.fixture
def target(target):
    """A script relies on the server's defaults."""
    with target.globals(sql_mode="NO_ENGINE_SUBSTITUTION", autocommit=1):
        yield target


def methods(text):
    """How each table went, by its name."""
    return dict(re.findall(r"table [^. ]+\.(\S+): ((?:direct|through SQL|decided).*)", text))


def imported(text):
    return {table for table, method in methods(text).items() if method.startswith("direct")}


def leftovers(server):
    tables = server.sql("SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_NAME LIKE '%myhaul%'")
    return [*tables, *stray_files(server), *(name for name in server.databases() if "myhaul" in name)]


class Twin:
    """What the stock client makes of a script on the target, which is emptied again afterwards."""

    def __init__(self, myhaul, target, path, script, *dbs):
        self.myhaul, self.target, self.path = myhaul, target, path
        script = script.encode("utf-8", "surrogateescape") if isinstance(script, str) else script
        path.write_bytes(script)
        feed_client(target, script)
        self.states = {db: record(target, db) for db in dbs or ["d"]}
        target.drop_databases(*target.databases())

    def check(self):
        for db, state in self.states.items():
            assert [str(each) for each in state.differences(record(self.target, db))] == []
        assert leftovers(self.target) == []

    def load(self, *options, **keywords):
        source = "-" if "stdin" in keywords else self.path
        result = self.myhaul("load", "-d", source, *DIRECT, "-t", 3, *options, on=self.target, **keywords)
        self.check()
        return result


@pytest.fixture
def twin(myhaul, target, tmp_path):
    return lambda script, *dbs: Twin(myhaul, target, tmp_path / "script.sql", script, *dbs)


@pytest.mark.threaded
@pytest.mark.parametrize(
    "options",
    [
        [],
        pytest.param(["--skip-extended-insert", "--no-autocommit"], marks=pytest.mark.exhaustive),
        pytest.param(["--replace", "--complete-insert", "--hex-blob", "--skip-comments"], marks=pytest.mark.exhaustive),
    ],
    ids=str,
)
@MYSQL_IS_EXTRA
@pytest.mark.slow
def test_sample(myhaul, twin, source, target, load_once, options):
    load_once(SAMPLE)
    script = twin(mysqldump(source, "--databases", "shop", *options), "shop")
    foretold = myhaul("load", "-d", script.path, *DIRECT, "--dry-run", on=target).stdout
    assert target.databases() == []
    said = script.load().stderr
    assert methods(foretold) == methods(said)
    assert len(imported(said)) >= 3
    assert f"; {len(imported(said))} direct" in said
    assert imported(script.load("--drop-table").stderr) == imported(said)


# As in test_scripts.py.
BEYOND_MYSQLDUMP = {1, 13, 26, 29, 33, 34, 35, 39}
CHANGED_BY_MYSQLDUMP = {10, 15}
HAS_MERGE_TABLE = 38
IN_CI = {("mariadb", 12), ("mysql-8.4", 3), ("mariadb", 31)}


def cases():
    for case in CASES:
        for flavor in ("mariadb", "mysql-8.4"):
            mark = pytest.mark.slow if (flavor, case.number) in IN_CI else pytest.mark.exhaustive
            if case.applies_to(flavor) and case.number not in BEYOND_MYSQLDUMP:
                yield pytest.param(flavor, case, marks=mark)


@pytest.mark.parametrize(("flavor", "case"), list(cases()), ids=str)
def test_case(twin, source, load_once, flavor, case):
    load_once(case.path)
    script = twin(mysqldump(source, "--databases", case.db, "--net-buffer-length=4096"), case.db)
    said = script.load(status=1 if case.number in CHANGED_BY_MYSQLDUMP else 0).stderr
    assert imported(said) or (flavor, case.number) not in IN_CI
    if case.number not in {HAS_MERGE_TABLE, *CHANGED_BY_MYSQLDUMP}:
        assert imported(script.load("--drop-table").stderr) == imported(said)


@MYSQL_IS_EXTRA
@pytest.mark.slow
@pytest.mark.parametrize("name", ["adminer", "phpmyadmin", "workbench"])
def test_exports(twin, name):
    text = (ROOT / f"tests/fixtures/scripts/{name}.sql").read_bytes()
    script = twin(b"CREATE DATABASE blog; USE blog;\n" + text if name == "phpmyadmin" else text, "blog")
    said = script.load().stderr
    assert "posts" in methods(said)
    script.load("--drop-table")


def one_value_each(cases):
    """A script with a table for each (SET, column, values)."""
    script = START
    for number, (setting, column, values) in enumerate(cases):
        rows = ",".join(f"({row + 1},{value})" for row, value in enumerate(values))
        script += f"CREATE TABLE t{number} (id INT PRIMARY KEY, v {column});\n"
        script += f"SET {setting};\n" if setting else ""
        script += f"INSERT INTO t{number} VALUES {rows};\n{START.partition(';')[0]};\n"
    return script


CERTAIN = [
    ("", "INT(5) ZEROFILL", ["007", "'12'", "0", "NULL"]),
    ("", "DECIMAL(30,4)", ["-1.5000", "'12345678901234567890123456.7891'"]),
    ("", "FLOAT", ["0.1", "16777217", "-3.40282e38", "1e-45"]),
    ("", "DOUBLE", ["0.1", "5e-324", "1.7976931348623157e308", "9007199254740993", "0.000000000000001234567890123"]),
    ("", "BIT(17)", ["b'101'", "0x0102", "_binary '\\0\\n'", "'ab'", "70000"]),
    ("", "VARBINARY(9)", ["0x00FF", "X''", "_binary '\\Z\udcff'", "'é\\%\\q'", "_binary 0x01"]),
    ("", "VARCHAR(9) CHARSET latin1", ["'é€'", "0xE9", "'a''b\\''", '"x""y"']),
    ("", "VARCHAR(9) CHARSET greek", ["'λ\u02bd?\\0'"]),
    ("", "VARCHAR(9) CHARSET utf16", ["'a😀'", "''"]),
    ("", "ENUM('1','b')", ["'1'", "'b'", "''"]),
    ("", "DATETIME", ["'0000-00-00 00:00:00'", "'2020-00-31 01:02:03'", "'2024-02-29 23:59:59'"]),
    ("", "JSON", ['\'{"a": [1, 2.5, 1.0, "é\\\\n"]}\'']),
    ("NAMES latin1", "VARCHAR(9)", ["'\udce9\udc81\udc80'"]),
    ("NAMES binary", "VARCHAR(9) CHARSET cp1251", ["'\udce9'"]),
    ("sql_mode = 'NO_BACKSLASH_ESCAPES'", "VARCHAR(9)", ["'a\\n\\'", "'b''\\'"]),
    ("sql_mode = 'ALLOW_INVALID_DATES'", "DATE", ["'2021-02-31'"]),
]
# The server stores something else than the text seems to say, or may.
UNCERTAIN = [
    ("", "INT", ["0x31"]),
    ("", "INT", ["1e2"]),
    ("", "INT", ["1 + 1"]),
    ("", "INT DEFAULT 4", ["DEFAULT"]),
    ("", "VARCHAR(9)", ["007"]),
    ("", "VARCHAR(9)", ["'a' 'b'"]),
    ("", "VARCHAR(9)", ["_latin1 'é'"]),
    ("", "VARCHAR(9)", ["CONVERT('é' USING latin1)"]),
    ("", "VARBINARY(9)", ["0x123"]),
    ("", "VARCHAR(9) CHARSET greek", ["'ж'"]),
    ("", "VARCHAR(9) CHARSET sjis", ["'\uff5e'"]),
    ("", "VARCHAR(9) CHARSET sjis", ["'C:\\\\'"]),
    ("", "VARCHAR(9) COLLATE latin2_czech_cs", ["'\x7f'"]),
    ("NAMES latin2 COLLATE latin2_czech_cs", "VARCHAR(9)", ["'\x7f'"]),
    ("", "TINYINT AUTO_INCREMENT UNIQUE", ["127"]),
    ("", "DOUBLE", ["-0"]),
    ("", "FLOAT(12,1)", ["16777217.04"]),
    ("", "ENUM('2','1')", ["1"]),
    ("", "ENUM('a','A')", ["'A'"]),
    ("", "DATE", ["'2021-02-31'"]),
    ("", "DATE", ["20210203"]),
    ("time_zone = '+03:00'", "TIMESTAMP NULL", ["'2020-01-01 00:00:00'"]),
    ("sql_mode = 'NO_ZERO_IN_DATE'", "DATE", ["'2020-00-01'"]),
    ("sql_mode = ''", "INT NOT NULL AUTO_INCREMENT UNIQUE", ["5", "0"]),
    ("", "INT AUTO_INCREMENT UNIQUE", ["5", "NULL"]),
    ("NAMES utf8mb3", "VARCHAR(9)", ["'😀'"]),
    ("character_set_connection = ascii", "VARCHAR(9)", ["'é'"]),
]
# Only the builder or the read-back finds that out.
FOUND_LATE = [
    ("", "DECIMAL(5,2)", ["1.5"]),
    ("", "TINYINT", ["300"]),
    ("", "SET('a','b')", ["'b,a'"]),
    ("", "CHAR(4)", ["'a '"]),
    ("", "BINARY(4)", ["'a'"]),
]


@BOTH_FLAVORS
def test_values_that_are_certain_are_imported(twin):
    result = twin(one_value_each(CERTAIN)).load()
    assert methods(result.stderr) == {f"t{number}": "direct" for number in range(len(CERTAIN))}
    assert result.warnings == []


@BOTH_FLAVORS
def test_other_values_go_through_the_scripts_own_statements(twin, target):
    uncertain = list(UNCERTAIN)
    if target.is_mariadb:
        uncertain.append(("sql_mode = 'EMPTY_STRING_IS_NULL'", "VARCHAR(9)", ["''"]))
        uncertain.append(("NAMES binary", "INET6", ["'1:2:3:4:5:6:7:88'"]))
    else:
        uncertain.append(("", "JSON", ["'[0.9999999999999999, 1.2345678901234567e-200]'"]))
    said = twin(one_value_each(uncertain + FOUND_LATE)).load(status=1).stderr
    assert "changed values" in said
    late = set(re.findall(r"d\.(\w+) goes through SQL after all", said))
    assert late == {f"t{len(uncertain) + number}" for number in range(len(FOUND_LATE))}
    assert len(methods(said)) == len(uncertain + FOUND_LATE)
    assert imported(said) == set()


def table(name, more=""):
    return f"CREATE TABLE {name} (id INT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(300), KEY by_v (v(9)){more});\n"


def rows(name, first=1, count=100, verb="INSERT", value="a", step=1):
    numbers = range(first, first + count)[::step]
    return "".join(
        f"{verb} INTO {name} VALUES " + ",".join(f"({i},'{value * 200}')" for i in numbers[start : start + 50]) + ";\n"
        for start in range(0, count, 50)
    )


def filled(name, more="", **keywords):
    return table(name, more) + rows(name, **keywords)


def child(name, parent):
    return filled(name, f", FOREIGN KEY (id) REFERENCES {parent} (id) ON DELETE CASCADE")


TRIGGER = "CREATE TRIGGER {0}_g BEFORE INSERT ON {0} FOR EACH ROW SET NEW.v = 'fired';\n"
# The tables whose names end with _d are imported.
WITHOUT_BARRIERS = (
    child("early_child_d", "parent_d")
    + filled("parent_d", ", CONSTRAINT positive CHECK (LENGTH(v) > 0)")
    + child("late_child", "parent_d")
    + "INSERT INTO late_child VALUES (101, UPPER('x'));\n"
    + filled("triggered_d")
    + TRIGGER.format("triggered_d")
    + table("replaced_d")
    + rows("replaced_d", verb="REPLACE")
    + table("ignored")
    + rows("ignored", verb="INSERT IGNORE")
    + rows("ignored", verb="INSERT IGNORE", value="b")
    + filled("altered_d")
    + "ALTER TABLE altered_d ADD w INT DEFAULT 7, ADD UNIQUE (id, w);\n"
    + "SET autocommit = 0;\n"
    + filled("committed_d")
    + "COMMIT;\n"
    + rows("committed_d", 101)
    + "COMMIT;\nSET autocommit = 1;\n"
    + "SET @v = 'then';\n"
    + filled("variable")
    + "SET @w = 1;\nINSERT INTO variable VALUES (101, @v);\nSET @v = 'later';\n"
    + filled("descending_d", step=-1)
    + "CREATE TABLE listed_d (a INT, b INT PRIMARY KEY, c INT AS (a + b));\n"
    + "INSERT INTO listed_d (b, a) VALUES (1, 2);\n"
    + "CREATE TABLE implicit (a INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES parent_d (id));\n"
    + "INSERT INTO implicit VALUES (1, 1);\nCREATE INDEX instead ON implicit (b, a);\n"
    + "CREATE TABLE defaulted (a INT PRIMARY KEY, b INT DEFAULT 5);\nINSERT INTO defaulted (a) VALUES (1);\n"
    + "CREATE TABLE computed (a INT PRIMARY KEY, b INT AS (a) STORED);\nINSERT INTO computed (a) VALUES (1);\n"
)
WITH_BARRIERS = (
    table("trigger_first")
    + TRIGGER.format("trigger_first")
    + rows("trigger_first")
    + table("old")
    + TRIGGER.format("old")
    + "ALTER TABLE old RENAME TO renamed;\n"
    + table("IF NOT EXISTS renamed")
    + rows("renamed")
    + filled("read_d")
    + table("reader")
    + "INSERT INTO reader VALUES (1, (SELECT COUNT(*) FROM read_d));\n"
    + filled("trigger_between_d")
    + TRIGGER.format("trigger_between_d")
    + rows("trigger_between_d", 101)
    + filled("checked_parent_d")
    + "SET foreign_key_checks = 1;\n"
    + child("checked_child", "checked_parent_d")
    + "DELETE FROM checked_parent_d WHERE id > 50;\n"
    + filled("again_d")
    + "DROP TABLE again_d;\n"
    + filled("again_d", value="b")
    + "INSERT INTO again_d (v) VALUES ('numbered');\n"
    + "SET timestamp = 1000;\n"
    + filled("serial")
)


def named_direct(script):
    return set(re.findall(r"CREATE TABLE (\w+_d) ", script))


@BOTH_FLAVORS
@pytest.mark.threaded
def test_statements_around_the_rows_keep_their_effect(twin):
    script = twin(START + WITHOUT_BARRIERS)
    assert imported(script.load().stderr) == named_direct(WITHOUT_BARRIERS)
    with script.path.open("rb") as pipe:
        swapped = script.load("--drop-table", "-t", 1, stdin=pipe).stderr
    assert "loading beside" in swapped
    assert imported(swapped) == named_direct(WITHOUT_BARRIERS)


@MYSQL_IS_EXTRA
@pytest.mark.slow
def test_what_needs_the_rows_finds_them(twin):
    said = twin(START + WITH_BARRIERS).load().stderr
    assert imported(said) == named_direct(WITH_BARRIERS)
    assert "on go through SQL" in methods(said)["trigger_between_d"]
    assert "gives it a trigger" in methods(said)["trigger_first"]


@ONE_FLAVOR
def test_a_rollback_keeps_all_tables_in_sql(myhaul, twin, target):
    script = twin(START + table("t") + "BEGIN;\n" + rows("t") + "ROLLBACK;\n" + rows("t", 201))
    foretold = myhaul("load", "-d", script.path, *DIRECT, "--dry-run", on=target).stdout
    assert "roll a transaction back" in methods(script.load("-t", 1).stderr)["t"]
    assert imported(foretold) == set()


@BOTH_FLAVORS
def test_rows_that_the_server_would_refuse_fail_with_its_message(myhaul, target, tmp_path):
    for script, message in [
        (filled("t") + rows("t", 100), "line 6, of table d.t: .*Duplicate entry '100'"),
        (filled("t", ", CONSTRAINT small CHECK (LENGTH(v) < 99)"), "line 4, of table d.t: .*small"),
    ]:
        (tmp_path / "a.sql").write_text(START + script)
        said = myhaul("load", "-d", tmp_path / "a.sql", *DIRECT, "-t", 1, on=target, status=1).stderr
        assert re.search(message, said)
        assert leftovers(target) == []
        target.drop_databases("d")


@ONE_FLAVOR
def test_filters_and_rename(myhaul, target, tmp_path):
    other = "CREATE DATABASE e CHARSET utf8mb4; USE e;\n" + filled("t", count=50)
    (tmp_path / "a.sql.gz").write_bytes(gzip.compress((START + filled("t") + filled("u") + other).encode()))
    options = ["-T", "d.t,e.t", "--rename", "d=f"]
    said = myhaul("load", "-d", tmp_path / "a.sql.gz", *DIRECT, *options, on=target).stderr
    assert "2 direct, 0 through SQL" in said
    assert target.sql("SELECT (SELECT COUNT(*) FROM f.t), (SELECT COUNT(*) FROM e.t)") == [(100, 50)]
    assert target.sql("SHOW TABLES FROM f") == [("t",)]


@ONE_FLAVOR
def test_the_guards_stop_it_before_any_change(myhaul, target, tmp_path):
    (tmp_path / "a.sql").write_text(START + filled("t"))
    load = ["load", "-d", tmp_path / "a.sql", "--direct"]
    assert "--direct needs --skip-binlog" in myhaul(*load, on=target, status=2).stderr
    target.script("CREATE USER filler; GRANT SUPER, PROCESS, RELOAD, CREATE, INSERT, SELECT ON *.* TO filler")
    try:
        assert "DELETE privilege" in myhaul(*load, "--skip-binlog", on=target, user="filler", status=2).stderr
    finally:
        target.sql("DROP USER filler")
    assert target.databases() == []


@ONE_FLAVOR
def test_a_row_that_a_client_writes_meanwhile_is_kept(myhaul, target, tmp_path):
    (tmp_path / "a.sql").write_text(START + filled("t"))

    def before(statement):
        if statement.text.startswith("LOCK TABLES"):
            target.sql("INSERT INTO d.t VALUES (500, 'client')")

    with Tap(target, before).running(myhaul, "load", "-d", tmp_path / "a.sql", *DIRECT) as process:
        assert "something else has written" in methods(process.wait().stderr)["t"]
    assert target.value("SELECT COUNT(*) FROM d.t") == 101


@pytest.mark.slow
@pytest.mark.parametrize("swaps", [False, True])
@pytest.mark.parametrize(
    "moment",
    [
        "IMPORT TABLESPACE",
        *(pytest.param(moment, marks=pytest.mark.exhaustive) for moment in ("FOR EXPORT", "ANALYZE", "DROP TABLE `d`")),
    ],
)
def test_a_rerun_cleans_up_after_a_kill(myhaul, twin, target, moment, swaps):
    parts = table("t", ", CONSTRAINT positive CHECK (LENGTH(v) > 0)").replace(
        ";", " PARTITION BY HASH (id) PARTITIONS 2;"
    )
    script = twin(START + parts + rows("t"))
    if swaps:
        script.load()
        moment = moment.replace("`d`", "`")
    kill_before(myhaul, target, moment, "-d", script.path, *DIRECT, "--drop-table")
    assert leftovers(target) or moment.startswith("DROP")
    myhaul("load", "-d", script.path, *(["--drop-table"] if swaps or moment.startswith("DROP") else []), on=target)
    script.check()


@ONE_FLAVOR
@pytest.mark.slow
def test_a_signal_leaves_the_tables_in_use_and_nothing_else(myhaul, twin, target):
    script = twin(START + filled("t"))
    script.load()
    started = []

    def before(statement):
        if "IMPORT TABLESPACE" in statement.text:
            wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGTERM)

    with Tap(target, before).running(myhaul, "load", "-d", script.path, *DIRECT, "--drop-table") as process:
        started.append(process)
        process.wait([-signal.SIGTERM, 128 + signal.SIGTERM])
    script.check()


@MYSQL_IS_EXTRA
@pytest.mark.slow
def test_the_tables_outlast_writes_a_crash_and_a_restart(myhaul, target, new_server, tmp_path):
    script = START + filled("t", count=1000) + filled("u", count=1000, step=-1) + child("c", "t")
    (tmp_path / "a.sql").write_text(script)

    def load(server, *options):
        if server is target:
            feed_client(target, script.encode() + b"ANALYZE TABLE t, u, c;")
        else:
            assert imported(myhaul("load", "-d", tmp_path / "a.sql", *options, on=server).stderr) == {"t", "u", "c"}

    audit(target, new_server(*DURABLE), ["d"], load)


@ONE_FLAVOR
@pytest.mark.slow
@pytest.mark.threaded
def test_tables_of_many_chunks(myhaul, target, tmp_path):
    count = 32000
    late = filled("late", count=count) + f"INSERT INTO late VALUES ({count + 1}, UPPER('a'));\n"
    (tmp_path / "a.sql").write_text(START + filled("up", count=count) + filled("down", count=count, step=-1) + late)
    load = myhaul("load", "-d", tmp_path / "a.sql", *DIRECT, "-t", 3, on=target)
    assert imported(load.stderr) == {"up", "down"}
    assert load.warnings == []
    assert target.value("SELECT COUNT(*) FROM d.up NATURAL JOIN d.down NATURAL JOIN d.late") == count


@pytest.mark.slow
@ONE_FLAVOR
def test_a_large_script_that_could_go_direct_says_so(myhaul, target, tmp_path):
    def hints(megabytes):
        script = tmp_path / "rows.sql.gz"
        row = gzip.compress(f"INSERT INTO t VALUES ('{'x' * 2**20}');\n".encode())
        script.write_bytes(gzip.compress(f"{START}CREATE TABLE t (v LONGTEXT);\n".encode()) + row * megabytes)
        plan = myhaul("load", "-d", script, "--dry-run", on=target)
        return [line for line in plan.stderr.splitlines() if "--direct would load" in line]

    assert hints(1) == []
    (line,) = hints(257)
    assert "It needs --skip-binlog" in line
