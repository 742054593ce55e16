"""From one kind or version of server to another."""

import json

import pytest

from harness.cases import CASES, SAMPLE
from harness.servers import source_options, target_options

CROSSING = {"mariadb": "mysql-8.4", "mysql-8.4": "mariadb"}


@pytest.fixture
def server_of(shared_server, runner):
    """A target of any flavor."""
    used = []
    yield lambda flavor: used.append(shared_server(flavor, target_options)) or used[-1]
    runner.close()
    for server in used:
        server.drop_databases(*server.databases())


@pytest.fixture
def other(server_of, flavor):
    return server_of(CROSSING[flavor])


def creation(server, db, table):
    return server.sql(f"SHOW CREATE TABLE {table}", db=db)[0][1]


@pytest.mark.parametrize("local_infile", [1, 0], ids=["infile", "insert"])
@pytest.mark.parametrize("flavor", ["mariadb"])
def test_mariadb_to_mysql(myhaul, source, other, db, dump, local_infile):
    source.script(
        """SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_CREATE_USER';
        CREATE TABLE t (id UUID PRIMARY KEY DEFAULT uuid(), four INET4, six INET6, doc JSON, note TEXT DEFAULT 'none',
            day DATE DEFAULT curdate(), at DATETIME DEFAULT current_timestamp(), name VARCHAR(9) COLLATE uca1400_as_cs,
            KEY by_day (day) IGNORED, CHECK (day > 0));
        CREATE TABLE u (v INT, CHECK (v > 0));
        INSERT INTO t (id, four, six, doc, name) VALUES
            ('123e4567-e89b-12d3-a456-426655440000', '10.0.0.1', '::ffff:1.2.3.4', '{"b":1,  "a":"é"}', 'Åsa');
        CREATE PROCEDURE p() SELECT 1""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert "needs --translate" in myhaul("load", "-d", dump, on=other, status=2).stderr
    assert other.databases() == []

    with other.globals(local_infile=local_infile):
        stderr = myhaul("load", "-d", dump, "--translate", "--verify", on=other).stderr
    changes = ["uuid column id", "inet4 column four", "inet6 column six", "column doc", "default of column note"]
    changes += ["utf8mb4_0900_as_cs", "IGNORED index by_day", "CONSTRAINT_1_u", "NO_AUTO_CREATE_USER"]
    assert [change for change in changes if change not in stderr] == []
    assert other.sql("SELECT id, four, six, doc->>'$.a', note, name FROM t", db=db) == [
        ("123e4567-e89b-12d3-a456-426655440000", "10.0.0.1", "::ffff:1.2.3.4", "é", "none", "Åsa")
    ]
    assert "`doc` json" in creation(other, db, "t")
    other.sql("UPDATE t SET doc = '{}'", db=db)
    myhaul("verify", "-d", dump, "--server", "--translate", on=other, status=3)


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_mysql_to_mariadb(myhaul, source, other, db, dump):
    source.script(
        """ALTER DATABASE COLLATE utf8mb4_0900_ai_ci;
        CREATE TABLE t (id INT PRIMARY KEY, doc JSON, name VARCHAR(9), raw VARCHAR(9) COLLATE utf8mb4_0900_bin,
            hidden INT INVISIBLE, place POINT SRID 4326, UNIQUE KEY by_name (name) INVISIBLE);
        INSERT INTO t (id, doc, name, hidden) VALUES (1, '{"a": "😀"}', 'a', 7), (2, NULL, 'a ', 8);
        CREATE VIEW v AS SELECT name COLLATE utf8mb4_0900_as_cs AS name, POINT(id, 2) AS spot FROM t""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert "utf8mb4_0900_ai_ci" in myhaul("load", "-d", dump, on=other, status=2).stderr
    stderr = myhaul("load", "-d", dump, "--translate", "--verify", on=other).stderr
    assert "SRID 4326" in stderr
    text = creation(other, db, "t")
    assert [part for part in ("uca1400_nopad_ai_ci", "nopad_bin", "INVISIBLE", "IGNORED") if part not in text] == []
    assert json.loads(other.value("SELECT doc FROM t WHERE hidden = 7", db=db)) == {"a": "😀"}
    assert other.sql("SELECT name, ST_AsText(spot) FROM v WHERE name = 'a'", db=db) == [("a", "POINT(1 2)")]


UNTRANSLATABLE = {
    "mariadb": {
        "sequence DB.s": "CREATE SEQUENCE s",
        "table DB.history": "CREATE TABLE history (v INT) WITH SYSTEM VERSIONING",
        "table DB.aria": "CREATE TABLE aria (v INT) ENGINE = Aria",
        "table DB.long_key": "CREATE TABLE long_key (v TEXT UNIQUE)",
        "table DB.wide_key": "CREATE TABLE wide_key (v VARCHAR(2000) CHARSET utf8mb4 UNIQUE)",
        "table DB.checked": "CREATE TABLE checked (a INT, b INT CHECK (b > a))",
        "table DB.short_year": "CREATE TABLE short_year (v YEAR(2))",
        "table DB.kid": """SET foreign_key_checks = 0; CREATE TABLE mother (id INT, KEY k (id));
            CREATE TABLE kid (m INT, FOREIGN KEY (m) REFERENCES mother (id)); ALTER TABLE mother DROP KEY k""",
        "view DB.v": "CREATE VIEW v AS SELECT natural_sort_key('a') AS k",
        "procedure DB.p": "CREATE PROCEDURE p() DELETE FROM mother RETURNING id",
        "procedure DB.o": "SET sql_mode = EMPTY_STRING_IS_NULL; CREATE PROCEDURE o() SELECT ''",
    },
    "mysql-8.4": {
        "table DB.functional": "CREATE TABLE functional (v INT, KEY ((v + 1)))",
        "table DB.squeezed": "CREATE TABLE squeezed (v INT) COMPRESSION = 'zlib'",
        "table DB.lax": "CREATE TABLE lax (v INT, CHECK (v > 0) NOT ENFORCED)",
        "table DB.japanese": "CREATE TABLE japanese (v TEXT COLLATE utf8mb4_ja_0900_as_cs_ks)",
        "view DB.v": "CREATE VIEW v AS SELECT is_uuid('a') AS k",
    },
}


def test_what_has_no_equivalent_is_refused_by_name(myhaul, source, other, flavor, db, dump):
    source.script(";\n".join(UNTRANSLATABLE[flavor].values()), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    stderr = myhaul("load", "-d", dump, "--translate", on=other, status=2).stderr
    assert [label for label in UNTRANSLATABLE[flavor] if f"error: {label.replace('DB', db)}:" not in stderr] == []
    assert other.databases() == []


@pytest.mark.versions
def test_upgrades_need_no_options(myhaul, shared_server, server_of, tmp_path, request):
    oldest = shared_server("mysql-5.7", source_options)
    cases = [case for case in CASES if case.number in (1, 3, 8, 10, 12, 16, 22, 25, 27, 29, 30, 31)]
    databases = ["shop", "legacy", *(case.db for case in cases)]
    request.addfinalizer(lambda: oldest.drop_databases(*databases))
    for path in [SAMPLE, *(case.path for case in cases)]:
        oldest.script(path.read_bytes())
    oldest.script(
        """CREATE DATABASE legacy CHARSET utf8mb4; USE legacy;
        CREATE TABLE t (id INT(5) PRIMARY KEY, code INT, name VARCHAR(9), at TIMESTAMP, KEY (code));
        CREATE TABLE loose (code INT, FOREIGN KEY (code) REFERENCES t (code));
        INSERT INTO t (id, name) VALUES (1, 'ß');
        SET sql_mode = 'NO_AUTO_CREATE_USER,MSSQL'; CREATE PROCEDURE p() SELECT 'a' || 'b'"""
    )
    server = oldest
    for flavor in ("mysql-8.4", "mysql-9.7"):
        myhaul("dump", "-B", ",".join(databases), "-o", tmp_path / flavor, on=server)
        server = server_of(flavor)
        myhaul("load", "-d", tmp_path / flavor, on=server)
        myhaul("verify", "-d", tmp_path / flavor, "--server", on=server)
        assert server.sql("CALL p()", db="legacy") == [("ab",)]
        assert server.value("SELECT COLLATION(name) FROM t", db="legacy") == "utf8mb4_general_ci"


@pytest.mark.versions
@pytest.mark.parametrize("flavor", ["mysql-5.7"])
def test_upgrade_names_what_newer_servers_have_dropped(myhaul, source, server_of, db, dump, request):
    source.script(
        """CREATE TABLE parted (v INT) ENGINE = MyISAM PARTITION BY HASH (v);
        CREATE TABLE counted (v FLOAT AUTO_INCREMENT PRIMARY KEY);
        CREATE VIEW hashed AS SELECT PASSWORD('a') AS hash;
        CREATE PROCEDURE ranked() SELECT 1 AS rank;
        CREATE USER elder@localhost IDENTIFIED BY 'x'""",
        db,
    )
    request.addfinalizer(lambda: source.sql("DROP USER elder@localhost"))
    myhaul("dump", "-B", db, "-o", dump, "--users", on=source)
    stderr = myhaul("load", "-d", dump, "--users", on=server_of("mysql-8.4"), status=2).stderr
    assert [name for name in ("parted", "counted", "hashed", "ranked") if f"{db}.{name}:" not in stderr] == []
    assert "account elder@localhost: the target does not have the plugin mysql_native_password" in stderr
