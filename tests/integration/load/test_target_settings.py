"""What a target is set to, or already has, either leaves a restore as it is or stops it before any change."""

import pytest

from harness.busy import account, stock_options
from harness.compare import assert_same
from harness.dumps import Dump

WRITING = "CREATE, DROP, ALTER, INSERT, DELETE, CREATE TEMPORARY TABLES"
WIDE = ", ".join(f"c{number} CHAR(250)" for number in range(40))
OLD = pytest.mark.versions


def assert_obstacle(myhaul, server, dump, text, user="root"):
    before = server.databases()
    assert text in myhaul("load", "-d", dump, "--dry-run", on=server, user=user, status=2).stdout
    assert text in myhaul("load", "-d", dump, on=server, user=user, status=2).stderr
    assert server.databases() == before


@pytest.mark.parametrize(
    ("flavor", "setting", "table", "obstacle"),
    [
        ("mysql-8.4", {"sql_generate_invisible_primary_key": 1}, "(n INT)", "sql_generate_invisible_primary_key"),
        ("mysql-8.4", {"innodb_strict_mode": 1}, f"({WIDE}) CHARSET latin1", "Row size too large"),
        ("mariadb", {"innodb_compression_default": 1}, "(n INT)", None),
        pytest.param(
            "mysql-5.7", {"explicit_defaults_for_timestamp": 0}, "(at TIMESTAMP NOT NULL)", "a default", marks=OLD
        ),
    ],
    ids=["generated-key", "strict", "compression", "timestamp"],
)
def test_setting_of_the_session(myhaul, shared_server, flavor, dump, request, setting, table, obstacle):
    server = shared_server(flavor, stock_options)
    request.addfinalizer(lambda: server.drop_databases("d"))
    server.create_database("d")
    server.script(f"SET innodb_strict_mode = 0, explicit_defaults_for_timestamp = 1; CREATE TABLE t {table}", "d")
    before = server.sql("SHOW CREATE TABLE d.t")
    myhaul("dump", "-B", "d", "-o", dump, on=server)
    server.drop_databases("d")
    with server.globals(**setting):
        if obstacle:
            with account(server, WRITING) as user:
                assert_obstacle(myhaul, server, dump, obstacle, user)
        myhaul("load", "-d", dump, on=server)
    assert server.sql("SHOW CREATE TABLE d.t") == before


@pytest.mark.parametrize(
    ("flavor", "setting", "table", "obstacle"),
    [
        ("mariadb", {"innodb_force_primary_key": 1}, "(n INT)", "innodb_force_primary_key"),
        ("mysql-8.4", {"innodb_default_row_format": "compact"}, "(v VARCHAR(255) UNIQUE) CHARSET utf8mb4", "767"),
    ],
    ids=["forced-key", "row-format"],
)
def test_setting_of_the_server(myhaul, source, target, db, dump, setting, table, obstacle):
    source.script(f"CREATE TABLE t {table}", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    with target.globals(**setting):
        assert_obstacle(myhaul, target, dump, obstacle)


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_default_encryption(myhaul, target, db, source, dump):
    myhaul("dump", "-B", db, "-o", dump, on=source)
    with target.globals(default_table_encryption=1, table_encryption_privilege_check=1):
        with account(target, WRITING) as user:
            assert_obstacle(myhaul, target, dump, "TABLE_ENCRYPTION_ADMIN", user)
        older = Dump(dump)
        older.replace(older.object(db), b"/*!80016 DEFAULT ENCRYPTION='N' */", b"")
        older.seal()
        assert_obstacle(myhaul, target, dump, "would change that")


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_foreign_keys_that_share_a_name(myhaul, source, target, db, dump):
    """As MariaDB 12.1 lets them."""
    for name in ("a", "b"):
        source.sql(
            f"CREATE TABLE {name} (n INT KEY, m INT, CONSTRAINT to_{name} FOREIGN KEY (m) REFERENCES a (n))", db=db
        )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    newer = Dump(dump)
    newer.replace(newer.object("b"), b"CONSTRAINT `to_b`", b"CONSTRAINT `to_a`")
    newer.seal()
    assert_obstacle(myhaul, target, dump, "to_a is taken")


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_database_with_another_default_collation(myhaul, source, target, db, dump):
    source.script("CREATE TABLE t (n INT)", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.sql(f"CREATE DATABASE {db} COLLATE ascii_bin")
    myhaul("load", "-d", dump, "--verify", on=target)
    assert_same(source, target, db)

    target.script("RENAME TABLE t TO other; ALTER DATABASE COLLATE ascii_bin", db)
    assert_obstacle(myhaul, target, dump, "the default collation ascii_bin")
    myhaul("load", "-d", dump, "--if-exists", "skip", on=target)
    assert target.value("SELECT @@collation_database", db=db) == "ascii_bin"
    myhaul("load", "-d", dump, "--drop-table", on=target)
    assert target.value("SELECT @@collation_database", db=db) == source.value("SELECT @@collation_database", db=db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_rows_alone_move_their_sequences(myhaul, source, target, db, dump):
    source.script(
        """CREATE SEQUENCE up; CREATE SEQUENCE down INCREMENT -1;
        CREATE TABLE t (a INT DEFAULT NEXTVAL(up), b INT DEFAULT NEXTVAL(down)); INSERT INTO t () VALUES (), (), ()""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.create_database(db)
    target.script(
        """CREATE SEQUENCE up; CREATE SEQUENCE down INCREMENT -1;
        CREATE TABLE t (a INT DEFAULT NEXTVAL(up), b INT DEFAULT NEXTVAL(down))""",
        db,
    )
    myhaul("load", "-d", dump, "--no-schemas", on=target)
    assert target.sql("SELECT NEXTVAL(up), NEXTVAL(down)", db=db) == [(4, -4)]


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_sequence_within_an_expression_must_have_been_moved(myhaul, source, target, db, dump):
    schema = "CREATE SEQUENCE s; CREATE TABLE t (a VARCHAR(9) DEFAULT CONCAT('no. ', NEXTVAL(s)))"
    source.script(f"{schema}; INSERT INTO t () VALUES (), ()", db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    target.create_database(db)
    target.script(schema, db)
    assert "still at its start" in myhaul("load", "-d", dump, "--no-schemas", on=target, status=2).stderr
    target.sql("DO SETVAL(s, 2)", db=db)
    myhaul("load", "-d", dump, "--no-schemas", on=target)
    target.sql("INSERT INTO t () VALUES ()", db=db)
    assert target.sql("SELECT a FROM t ORDER BY a", db=db) == [("no. 1",), ("no. 2",), ("no. 3",)]


@pytest.mark.parametrize("flavor", ["mariadb", "mysql-8.4"])
def test_fulltext_settings(myhaul, source, target, db, dump):
    search = "SELECT COUNT(*) FROM words WHERE MATCH (s) AGAINST ('about' IN BOOLEAN MODE)"
    with source.globals(innodb_ft_enable_stopword=0):
        source.script(
            """SET innodb_ft_enable_stopword = 0;
            CREATE TABLE words (s TEXT, FULLTEXT (s)); INSERT INTO words VALUES ('about us');
            CREATE TABLE plain (s TEXT); CREATE TABLE other (s TEXT, FULLTEXT (s)) ENGINE MyISAM""",
            db,
        )
        myhaul("dump", "-B", db, "-o", dump, on=source)
    assert_obstacle(myhaul, target, dump, "innodb_ft_enable_stopword is 'OFF' on the source")
    myhaul("load", "-d", dump, "-T", f"{db}.plain,{db}.other", on=target)
    myhaul("load", "-d", dump, "--drop-table", "--translate", on=target)
    assert target.value(search, db=db) == 0
    with target.globals(innodb_ft_enable_stopword=0):
        myhaul("load", "-d", dump, "--drop-table", on=target)
        assert target.value(search, db=db) == 1
