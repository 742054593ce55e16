"""A server replays logged statements, each in the session that it had."""

from contextlib import contextmanager

import pytest

from harness.binlogs import Repository, every_flavor
from harness.compare import assert_same
from harness.places import Directory

REPEATABLE = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"

SCHEMA = """
CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, a VARCHAR(100), at TIMESTAMP(6) NULL);
CREATE TABLE audit (id INT PRIMARY KEY, a VARCHAR(100));
CREATE TRIGGER notes AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id, NEW.a);
"""

STATEMENTS = r"""
SET binlog_format = STATEMENT;
SET timestamp = 1500000000.123456, time_zone = '+02:00', lc_time_names = de_DE;
INSERT INTO t (a, at) VALUES (MONTHNAME('2020-03-01'), NOW(6)), (RAND(), '2020-01-01 00:00:00');
SET auto_increment_increment = 5, @`grüße` = 'it''s', @n = 1.50;
INSERT INTO t (a) VALUES (CONCAT(@`grüße`, @n, LAST_INSERT_ID()));
SET auto_increment_increment = 1, sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT';
INSERT INTO "t" (a) VALUES ('a;' || 'b') -- a comment at the end
;
SET binlog_format = ROW;
INSERT INTO t (a) VALUES (UUID());
UPDATE audit SET a = UUID() WHERE id = 1;
SET binlog_format = STATEMENT;
UPDATE t SET a = UPPER(a) WHERE id > 3;
SET NAMES latin1;
INSERT INTO t (a) VALUES ('ä');
SET NAMES utf8mb4;
ALTER TABLE t ADD COLUMN born DATETIME DEFAULT CURRENT_TIMESTAMP;
CREATE PROCEDURE p() SELECT 1 -- a comment in the body
;
SET binlog_format = ROW;
INSERT INTO t (a) VALUES (UUID());
"""


def use_temporary_tables(source, db):
    """Two sessions have one of the same name, which hides a table that a third writes to."""
    with source.session(db) as one, source.session(db) as two:
        for number, session in enumerate((one, two)):
            session.sql(REPEATABLE)
            session.sql("SET binlog_format = STATEMENT")
            session.sql("CREATE TEMPORARY TABLE hidden (id INT)")
            session.sql(f"INSERT INTO hidden VALUES ({number})")
        source.sql("INSERT INTO hidden VALUES (7)", db=db)
        for session in (one, two):
            session.sql("INSERT INTO t (a) SELECT CONCAT('temporary ', MAX(id)) FROM hidden")
        one.sql("DROP TEMPORARY TABLE hidden")
        one.sql("INSERT INTO t (a) SELECT CONCAT('lasting ', MAX(id)) FROM hidden")
        two.sql("DROP TEMPORARY TABLE hidden")


def load_file(source, db, path):
    path.write_text("1000,ä\n1001,b\n1000,again\n")
    with source.globals(local_infile=1), source.session(db, local_infile=True) as session:
        session.sql(REPEATABLE)
        session.sql("SET binlog_format = STATEMENT")
        session.sql("LOAD DATA LOCAL INFILE %s REPLACE INTO TABLE audit FIELDS TERMINATED BY ','", str(path))


@contextmanager
def managed_account(target):
    """Like the master user of RDS: it has all rights on data, and none to pose as a replica."""
    definers = "SET USER" if target.is_mariadb else "SET_ANY_DEFINER, SYSTEM_USER"
    target.script(
        f"""CREATE USER admin@localhost;
        GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, RELOAD, PROCESS, REFERENCES, INDEX, ALTER, SHOW DATABASES,
        CREATE TEMPORARY TABLES, LOCK TABLES, EXECUTE, CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, EVENT,
        TRIGGER, {definers} ON *.* TO admin@localhost"""
    )
    try:
        with target.globals(log_bin_trust_function_creators=1):
            yield "admin"
    finally:
        target.sql("DROP USER admin@localhost")


@every_flavor
def test_statements_run_in_their_own_session(repo, source, target, db, flavor, tmp_path):
    source.script(SCHEMA + "CREATE TABLE hidden (id INT PRIMARY KEY)", db)
    repo.backup("-B", db)
    source.script(f"{REPEATABLE}; {STATEMENTS}", db)
    use_temporary_tables(source, db)
    load_file(source, db, tmp_path / "rows.csv")
    repo.archive()

    repo.load(target, "latest")
    assert_same(source, target, db)
    assert "workspace" in repo.load(target, "latest", "--if-exists", "drop").stderr
    assert_same(source, target, db)
    target.drop_databases(db)

    with target.globals(local_infile=0):
        assert "local_infile" in repo.load(target, "latest", status=2).stderr
    assert target.databases() == []

    # On 5.7, only SUPER may name a definer, and that allows all the rest.
    if flavor != "mysql-5.7":
        with managed_account(target) as user:
            target.sql("REVOKE UPDATE ON *.* FROM admin@localhost")
            assert "GRANT SELECT, UPDATE, DELETE" in repo.load(target, "latest", user=user, status=2).stderr
            target.sql("GRANT UPDATE ON *.* TO admin@localhost")
            assert "as SQL" in repo.load(target, "latest", user=user).stderr
        assert_same(source, target, db)


@pytest.mark.parametrize("flavor", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.exhaustive)])
def test_what_failed_or_was_rolled_back_is_so_again(myhaul, source, target, new_server, tmp_path):
    # With GTIDs, MySQL does not mix engines in a transaction.
    if not source.is_mariadb:
        source, target = (new_server("--log-bin=binlog", f"--server-id={number}") for number in (3, 4))
    repo = Repository(myhaul, source, Directory(tmp_path / "repository"))
    source.create_database("mixed")
    try:
        source.script(SCHEMA + "CREATE TABLE plain (id INT PRIMARY KEY) ENGINE = MyISAM", "mixed")
        repo.backup("-B", "mixed")
        with source.session("mixed") as session:
            session.sql(REPEATABLE)
            session.sql("SET binlog_format = STATEMENT")
            with pytest.raises(Exception, match="Duplicate"):
                session.sql("INSERT INTO plain VALUES (1), (2), (1), (3)")
            for statement in (
                "INSERT INTO t (a) VALUES ('before')",
                "BEGIN",
                "INSERT INTO t (a) VALUES ('kept')",
                "SAVEPOINT s",
                "INSERT INTO t (a) VALUES ('undone')",
                "INSERT INTO plain SELECT 10 + COUNT(*) FROM t",
                "ROLLBACK TO s",
                "COMMIT",
                "BEGIN",
                "DELETE FROM t WHERE a = 'kept'",
                "INSERT INTO plain SELECT 20 + COUNT(*) FROM t",
                "ROLLBACK",
                "INSERT INTO t (a) VALUES (CONNECTION_ID())",
            ):
                session.sql(statement)
        repo.archive()
        repo.load(target, "latest")
        assert_same(source, target, "mixed")
        assert target.sql("SELECT id FROM mixed.plain ORDER BY id") == [(1,), (2,), (13,), (21,)]
    finally:
        source.drop_databases("mixed")


@pytest.mark.parametrize("flavor", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.exhaustive)])
def test_an_altered_event_belongs_to_who_altered_it(repo, source, target, db):
    for server in (source, target):
        server.script("CREATE USER owner@localhost; GRANT ALL ON *.* TO owner@localhost")
    try:
        source.sql("CREATE EVENT e ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DISABLE DO DO 1", db=db)
        repo.backup("-B", db)
        with source.session(db, user="owner") as session:
            session.sql("ALTER EVENT e COMMENT 'altered'")
        repo.archive()
        repo.load(target, "latest")
        assert target.value("SELECT DEFINER FROM information_schema.EVENTS") == "owner@localhost"
        assert_same(source, target, db)
    finally:
        for server in (source, target):
            server.sql("DROP USER owner@localhost")


@every_flavor
def test_statements_run_under_the_settings_of_the_source(repo, source, target, db):
    source.sql("CREATE TABLE t (a VARCHAR(50))", db=db)
    with source.globals(div_precision_increment=7, default_week_format=3, group_concat_max_len=5):
        repo.backup("-B", db)
        source.script(
            f"""{REPEATABLE}; SET binlog_format = STATEMENT;
            INSERT INTO t VALUES (CONCAT(1 / 3)), (WEEK('2021-01-01'));
            INSERT IGNORE INTO t SELECT GROUP_CONCAT('abcdefgh')""",
            db,
        )
    before_ddl = repo.last_id()
    source.sql("CREATE TABLE plain (id INT)", db=db)
    repo.archive()

    with target.globals(innodb_default_row_format="compact"):
        assert "SET GLOBAL innodb_default_row_format = 'dynamic'" in repo.load(target, "latest", status=2).stderr
        assert target.databases() == []
        repo.load(target, before_ddl)
    target.drop_databases(db)
    with target.globals(default_storage_engine="MyISAM"):
        assert "; counted before the replay" in repo.load(target, "latest").stderr
    assert_same(source, target, db)


@every_flavor
def test_an_event_that_has_expired_since_can_be_altered(repo, source, target, db):
    past = "SET timestamp = 1000000000;"
    with source.globals(event_scheduler="OFF"):
        for name in ("moved", "missed"):
            source.script(f"{past} CREATE EVENT {name} ON SCHEDULE AT '2002-01-01' DO DO 1", db)
        repo.backup("-B", db)
        source.script(f"{past} ALTER EVENT moved ON SCHEDULE AT '2037-01-01'; ALTER EVENT missed COMMENT 'x'", db)
        repo.archive()
    events = "SELECT EVENT_NAME, YEAR(EXECUTE_AT), STATUS FROM information_schema.EVENTS WHERE EVENT_SCHEMA = %s"
    for options in ((), ("--if-exists", "drop")):
        assert "is past its time" in repo.load(target, "latest", *options).stderr
        assert target.sql(events, db) == [("moved", 2037, "ENABLED")]
        target.sql("CREATE EVENT missed ON SCHEDULE AT '2036-01-01' DO DO 2", db=db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_a_statement_meets_the_rows_of_a_table_without_a_key_in_their_old_order(repo, source, target, db):
    source.sql("CREATE TABLE t SELECT seq AS n FROM seq_1_to_20000", db=db)
    repo.backup("-B", db, "--chunk-size", "16K")
    source.script(f"{REPEATABLE}; SET binlog_format = STATEMENT; DELETE FROM t WHERE RAND() < 0.5", db)
    repo.archive()
    repo.load(target, "latest", "-t", 4)
    assert target.value(f"SELECT SUM(n) FROM {db}.t") == source.value(f"SELECT SUM(n) FROM {db}.t")
