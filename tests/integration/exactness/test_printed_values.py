"""Members and defaults that SHOW CREATE TABLE prints wrongly come back exactly, with the documented grants."""

import pytest

from harness.busy import account, stock_options

FLAVORS = ["mariadb", "mysql-8.4", pytest.param("mysql-5.7", marks=pytest.mark.versions)]
TABLE = """CREATE TABLE t (e ENUM('😀', 'x', 'why?') NOT NULL DEFAULT '😀', s SET('a', '🙂') NOT NULL DEFAULT 'a,🙂',
    v VARCHAR(9) NOT NULL DEFAULT 'a?😀', up FLOAT NOT NULL DEFAULT 1000001, down FLOAT NOT NULL DEFAULT -1.0000001e-20,
    plain FLOAT NOT NULL DEFAULT 0.1) CHARSET utf8mb4"""


def new_rows(server, db):
    server.sql("INSERT INTO t (e) VALUES (DEFAULT), (2), (3)", db=db)
    return server.sql("SELECT HEX(e), HEX(s), HEX(v), up + 0e0, down + 0e0, plain + 0e0 FROM t ORDER BY e", db=db)


@pytest.mark.parametrize("flavor", FLAVORS)
def test_documented_grants_are_enough(myhaul, shared_server, flavor, target, dump, request):
    source = shared_server(flavor, stock_options)
    source.create_database("d")
    request.addfinalizer(lambda: source.drop_databases("d"))
    source.script(TABLE, "d")
    with account(source, "RELOAD", *([] if source.is_mariadb else ["CREATE TEMPORARY TABLES"])) as user:
        myhaul("dump", "-B", "d", "-o", dump, on=source, user=user)
    myhaul("load", "-d", dump, "--verify", on=target)
    assert new_rows(target, "d") == new_rows(source, "d")


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_members_that_cannot_be_read_do_not_end_with_0(myhaul, source, db, dump):
    source.script(TABLE, db)
    with account(source, "RELOAD") as user:
        stderr = myhaul("dump", "-B", db, "-o", dump, on=source, user=user, status=3).stderr
    assert f"table {db}.t" in stderr
    assert "CREATE TEMPORARY TABLES" in stderr
    assert dump.exists()


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_the_advice_names_the_privilege_that_is_missing(myhaul, source, db, dump):
    source.script(TABLE, db)
    with account(source, "RELOAD", "CREATE TEMPORARY TABLES") as user, source.globals(binlog_format="MIXED"):
        stderr = myhaul("dump", "-B", db, "-o", dump, on=source, user=user, status=3).stderr
    assert "SESSION_VARIABLES_ADMIN" in stderr
    assert "CREATE TEMPORARY TABLES" not in stderr
