"""A character set without COLLATE means another collation on another server. Objects answer the same there."""

import pymysql
import pytest

from harness.busy import stock_options
from harness.dumps import Dump

# ß is s in general_ci, and ss in uca1400_ai_ci and 0900_ai_ci.
SCHEMA = """SET NAMES utf8mb4 COLLATE utf8mb4_general_ci;
CREATE DATABASE d CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci; USE d;
CREATE TABLE words (word VARCHAR(9) CHARACTER SET utf8mb4, charset VARCHAR(9), national VARCHAR(9));
INSERT INTO words VALUES ('ß', 'utf8', 'a'), ('ss', 'utf8mb4', 'b');
CREATE TABLE legacy (old VARCHAR(9), seen INT,
    is_ss INT AS (CONVERT(old USING utf8mb4) = 'ss') VIRTUAL,
    was_ss INT AS ('ss' = CAST(old AS CHAR CHARACTER SET utf8mb4)) STORED,
    wide VARCHAR(20) AS (CONCAT(CONVERT(old USING utf8mb4), seen)) VIRTUAL) CHARSET latin1;
INSERT INTO legacy (old) VALUES ('ß');
CREATE VIEW matches AS SELECT old FROM legacy WHERE CONVERT(old USING utf8mb4) IN ('ss', 'x');
CREATE VIEW joined AS SELECT old FROM legacy JOIN words ON CONVERT(old USING utf8mb4) = word;
CREATE FUNCTION uses(s VARCHAR(9) CHARACTER SET utf8mb4) RETURNS INT READS SQL DATA
    RETURN (SELECT COUNT(*) FROM words WHERE word = s AND charset <> 'utf8mb3');
CREATE FUNCTION result() RETURNS VARCHAR(9) CHARSET utf8mb4 DETERMINISTIC RETURN 'ß';
CREATE TRIGGER sees BEFORE INSERT ON legacy FOR EACH ROW SET NEW.seen = (CONVERT(NEW.old USING utf8mb4) = 'ss');
DELIMITER //
CREATE PROCEDURE kinds(n NVARCHAR(9), u VARCHAR(9) CHARSET utf8) BEGIN
    DECLARE national VARCHAR(9) DEFAULT 'x';
    DECLARE v TEXT CHARSET utf8mb4 DEFAULT 'ß';
    DECLARE named CHAR(3) CHARSET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE two CHAR(3) UNICODE;
    CREATE TEMPORARY TABLE scratch (a CHAR(3), b CHAR(3) CHARSET utf8mb4 NOT NULL COLLATE utf8mb4_bin)
        CHARSET = utf8mb4;
    INSERT INTO scratch VALUES ('ß', 'ß');
    ALTER TABLE scratch ADD charset INT; ALTER TABLE scratch DROP charset;
    SELECT n = 'ss', u = 'ss', v = 'ss', a = 'ss', b = 'ss', COLLATION(named), COLLATION(two), national, charset
        FROM scratch, words WHERE charset = 'utf8';
END//
"""
QUESTIONS = [
    "SELECT uses('ss'), COLLATION(result())",
    "SELECT COUNT(*) FROM matches",
    "SELECT COUNT(*) FROM joined",
    "SELECT COUNT(*) FROM words WHERE word = 'ss'",
    "CALL kinds('ß', 'ß')",
    "INSERT INTO legacy (old) VALUES ('ß')",
    "SELECT * FROM legacy ORDER BY seen",
]
ONLY_MARIADB = """USE d; SET NAMES utf8mb4 COLLATE utf8mb4_general_ci;
CREATE TABLE checked (old VARCHAR(9), is_ss INT DEFAULT (CONVERT(old USING utf8mb4) = 'ss'),
    CHECK (CONVERT(old USING utf8mb4) <> 'oss')) CHARSET latin1;
CREATE PROCEDURE sorts() SELECT COUNT(DISTINCT CONVERT(word USING utf8mb4)), COUNT(DISTINCT CAST(word AS NCHAR))
    FROM words;
CREATE EVENT counts ON SCHEDULE EVERY 1 DAY DISABLE DO SET @n = (SELECT MAX(CONVERT(word USING utf8mb4)) FROM words)
"""
MARIADB_QUESTIONS = [
    "CALL sorts()",
    "INSERT INTO checked (old) VALUES ('ß')",
    "INSERT INTO checked (old) VALUES ('oß')",
]
MARIADB_QUESTIONS += ["SELECT * FROM checked ORDER BY old"]
OPEN_VIEW = "CREATE VIEW widened AS SELECT CONVERT(old USING utf8mb4) AS wide FROM legacy"

UPGRADE = pytest.param("mariadb", "mariadb-11.8", id="10.11-11.8")
MYSQL_UPGRADE = pytest.param("mysql-5.7", "mysql-8.4", id="5.7-8.4")

pytestmark = pytest.mark.versions


@pytest.fixture
def stock(shared_server, runner):
    used = []
    yield lambda flavor: used.append(shared_server(flavor, stock_options)) or used[-1]
    runner.close()
    for server in used:
        server.drop_databases(*server.databases())


def create(server):
    server.script(SCHEMA)
    if server.is_mariadb:
        server.script(ONLY_MARIADB)


def answers(server):
    def ask(session, question):
        try:
            return [tuple(str(value).replace("utf8mb3", "utf8") for value in row) for row in session.sql(question)]
        except pymysql.Error as error:
            return error.args[0]

    with server.session("d") as session:
        session.sql("SET NAMES utf8mb4 COLLATE utf8mb4_general_ci")
        questions = QUESTIONS + (MARIADB_QUESTIONS if server.is_mariadb else [])
        return {question: ask(session, question) for question in questions}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        UPGRADE,
        pytest.param("mariadb-11.8", "mariadb", id="11.8-10.11"),
        MYSQL_UPGRADE,
        pytest.param("mysql-5.7", "mysql-9.7", id="5.7-9.7", marks=pytest.mark.exhaustive),
    ],
)
def test_answers_stay_the_same(myhaul, stock, dump, old, new):
    source, target = stock(old), stock(new)
    create(source)
    myhaul("dump", "-B", "d", "-o", dump, on=source)
    myhaul("load", "-d", dump, "--verify", on=target)
    expected = answers(source)
    assert [(question, expected[question]) for question in QUESTIONS if not isinstance(expected[question], list)] == []
    assert answers(target) == expected


@pytest.mark.parametrize(
    "setting",
    [{"character_set_collations": "utf8mb4=utf8mb4_unicode_ci"}, {"old_mode": ""}],
    ids=["collations", "utf8"],
)
@pytest.mark.parametrize("side", ["source", "target"])
def test_another_setting_of_the_same_version(myhaul, stock, dump, setting, side):
    server = stock("mariadb-11.8")
    narrow = "CREATE FUNCTION narrow(s TEXT CHARSET utf8) RETURNS TEXT RETURN CONCAT(CHARSET(s), CHARSET(_utf8'a'))"
    with server.globals(**setting if side == "source" else {}):
        create(server)
        server.script(narrow, "d")
        myhaul("dump", "-B", "d", "-o", dump, on=server)
        expected = answers(server), server.value("SELECT d.narrow('a')")
    server.drop_databases("d")
    with server.globals(**setting if side == "target" else {}):
        myhaul("load", "-d", dump, "--verify", on=server)
        assert (answers(server), server.value("SELECT d.narrow('a')")) == expected


@pytest.mark.parametrize(("old", "new"), [UPGRADE, MYSQL_UPGRADE])
def test_what_cannot_be_spelled_out_is_an_obstacle(myhaul, stock, dump, old, new):
    source, target = stock(old), stock(new)
    create(source)
    source.script(OPEN_VIEW, "d")
    myhaul("dump", "-B", "d", "-o", dump, on=source)
    assert "view d.widened" in myhaul("load", "-d", dump, "--dry-run", on=target, status=2).stdout
    myhaul("load", "-d", dump, on=target, status=2)
    assert target.databases() == []
    myhaul("load", "-d", dump, "--translate", "--verify", on=target)
    assert target.value("SELECT COLLATION(wide) FROM d.widened") == "utf8mb4_general_ci"


def test_verify_sees_a_collation_that_was_not_spelled_out(myhaul, stock, dump):
    source, target = stock("mariadb"), stock("mariadb-11.8")
    create(source)
    create(target)
    myhaul("dump", "-B", "d", "-o", dump, on=source)
    stderr = myhaul("verify", "-d", dump, "--server", on=target, status=3).stderr
    names = [
        "table d.legacy",
        "table d.checked",
        "view d.matches",
        "function d.uses",
        "trigger d.sees",
        "event d.counts",
    ]
    assert [name for name in names if f"{name} differs in its definition" not in stderr] == []


def test_dump_that_does_not_record_the_defaults(myhaul, stock, dump):
    source, target = stock("mariadb-11.8"), stock("mariadb")
    create(source)
    myhaul("dump", "-B", "d", "-o", dump, on=source)
    older = Dump(dump)
    del older.header["default_collations"]
    older.seal()
    myhaul("load", "-d", dump, "--verify", on=target)
    assert answers(target) == answers(source)


def test_copy(myhaul, stock):
    source, target = stock("mariadb"), stock("mariadb-11.8")
    create(source)
    myhaul("copy", "-B", "d", "--to", f"mysql://root@/?socket={target.socket}", "--verify", on=source)
    assert answers(target) == answers(source)


@pytest.mark.parametrize(("old", "new"), [UPGRADE, MYSQL_UPGRADE])
def test_script_stops_where_it_would_mean_something_else(myhaul, stock, dump, old, new):
    source, target = stock(old), stock(new)
    create(source)
    myhaul("dump", "-B", "d", "-o", dump, on=source)
    script = myhaul("cat", "-d", dump).stdout
    with pytest.raises(Exception, match="alone must mean"):
        target.script(script)
    assert target.databases() == []
    target.script(myhaul("cat", "-d", dump, "-T", "d.words").stdout)
    assert target.value("SELECT COUNT(*) FROM d.words WHERE word = 'ss'") == 1

    expected = answers(source)
    source.drop_databases("d")
    source.script(script)
    assert answers(source) == expected
