"""Accounts, roles, grants and definers."""

import json

import pymysql
import pytest

from harness.dumps import Dump

NAMES = ("app@localhost", "`o'dd``@ü`@`10.%`", "loader@localhost", "locked@localhost")
ROLES = ("reader", "inner_role")


def accounts_script(server, db):
    default_role = "FOR" if server.is_mariadb else "TO"
    return f"""
        CREATE TABLE t (id INT, secret INT); INSERT INTO t VALUES (1, 2);
        CREATE PROCEDURE p() SELECT 1;
        CREATE ROLE reader, inner_role; GRANT SELECT (id) ON t TO inner_role; GRANT inner_role TO reader;
        CREATE USER app@localhost IDENTIFIED BY 'sésame' WITH MAX_USER_CONNECTIONS 7;
        GRANT reader TO app@localhost; SET DEFAULT ROLE reader {default_role} app@localhost;
        GRANT EXECUTE ON PROCEDURE p TO app@localhost; GRANT INSERT ON `{db}`.* TO app@localhost WITH GRANT OPTION;
        CREATE USER {NAMES[1]} IDENTIFIED BY 'x' REQUIRE SSL; GRANT PROCESS ON *.* TO {NAMES[1]};
        CREATE USER loader@localhost IDENTIFIED BY 'of the source';
        CREATE USER locked@localhost ACCOUNT LOCK; GRANT SELECT ON `{db}`.* TO locked@localhost;
        CREATE DEFINER = locked@localhost VIEW z_inner AS SELECT id FROM t;
        CREATE DEFINER = locked@localhost VIEW a_outer AS SELECT id FROM z_inner;
        GRANT SELECT ON a_outer TO app@localhost"""


@pytest.fixture
def tidy(source, target):
    yield
    for server in (source, target):
        server.script(f"DROP USER IF EXISTS {', '.join(NAMES)}; DROP ROLE IF EXISTS {', '.join(ROLES)}")


@pytest.fixture
def dumped(myhaul, source, db, dump, tidy):
    source.script(accounts_script(source, db), db)
    myhaul("dump", "-B", db, "-o", dump, "--users", on=source)
    return dump


def describe(server, name):
    with server.session(use_unicode=False) as session:
        creation = [] if name in ROLES else session.sql(f"SHOW CREATE USER {name}")
        return creation + sorted(session.sql(f"SHOW GRANTS FOR {name}"))


def test_accounts_come_back_whole(myhaul, source, target, db, dumped):
    users = {json.loads(line)["user"] for line in (dumped / "accounts.jsonl").read_text().splitlines()}
    assert users == {"app", "o'dd`@ü", "loader", "locked", *ROLES}
    assert json.loads(myhaul("info", "-d", dumped, "--json").stdout)["accounts"] == 6

    assert myhaul("load", "-d", dumped, "--users", "--verify", on=target).warnings == []
    for name in NAMES + ROLES:
        assert describe(target, name) == describe(source, name)
    with target.session(db, user="app", password="sésame".encode()) as app:
        assert app.sql("SELECT id FROM t") == app.sql("SELECT id FROM a_outer") == [(1,)]
        with pytest.raises(pymysql.OperationalError):
            app.sql("SELECT secret FROM t")

    target.sql("ALTER USER app@localhost IDENTIFIED BY 'other'")
    stderr = myhaul("verify", "-d", dumped, "--server", "--users", on=target, status=3).stderr
    assert "account app@localhost differs" in stderr


def test_existing_accounts_stay_and_the_one_in_use_is_never_altered(myhaul, source, target, db, dumped):
    target.script(
        """CREATE USER app@localhost IDENTIFIED BY 'newer'; GRANT RELOAD ON *.* TO app@localhost;
        CREATE USER loader@localhost IDENTIFIED BY 'of the target';
        GRANT ALL ON *.* TO loader@localhost WITH GRANT OPTION"""
    )
    app = describe(target, "app@localhost")
    login = {"on": target, "user": "loader", "env": {"MYSQL_PWD": "of the target"}}
    before = describe(target, "loader@localhost")
    warnings = "".join(myhaul("load", "-d", dumped, "--users", **login).warnings)
    assert "account app@localhost exists" in warnings
    assert "account loader@localhost is in use" in warnings
    assert describe(target, "app@localhost") == app

    myhaul("load", "-d", dumped, "--users", "--drop-table", **login)
    assert describe(target, "app@localhost") == describe(source, "app@localhost")
    # MariaDB makes the creator of a role its administrator, and a role needs one.
    assert [row for row in describe(target, "loader@localhost") if b"WITH ADMIN" not in row[0]] == before


def test_grants_follow_a_rename_and_those_without_an_object_are_named(myhaul, target, db, dumped):
    result = myhaul("load", "-d", dumped, "--users", "--verify", "-T", "t", "--rename", f"{db}=copy", on=target)
    assert [line.split("its object: ")[1] for line in result.warnings[:-1]] == ["EXECUTE ON PROCEDURE `copy`.`p`"]
    assert not any(db.encode() in row[0] for row in describe(target, "app@localhost"))
    with target.session("copy", user="app", password="sésame".encode()) as app:
        assert app.sql("SELECT id FROM t") == [(1,)]


def test_hidden_hash_fails_the_dump(myhaul, source, db, dump, tidy):
    source.script(
        f"""CREATE USER app@localhost IDENTIFIED BY 'x'; GRANT ALL ON `{db}`.* TO app@localhost;
        GRANT SELECT (User, Host) ON mysql.user TO app@localhost"""
    )
    login = {"on": source, "user": "app", "env": {"MYSQL_PWD": "x"}}
    stderr = myhaul("dump", "-B", db, "-o", dump, "--users", status=1, **login).stderr
    assert "password hashes" in stderr
    assert not dump.exists()


@pytest.mark.parametrize("flavor", ["mariadb"])
@pytest.mark.parametrize(
    "grant", ["DROP DATABASE x", "GRANT ALL ON *.* TO root@localhost", "GRANT ALL ON *.* TO app@localhost, x@localhost"]
)
def test_statement_for_another_account_is_refused(myhaul, target, dump, grant):
    library = Dump.from_fixture(dump)
    assert "without --users" in myhaul("load", "-d", dump, "--users", on=target, status=2).stderr
    account = {"user": "app", "host": "localhost", "create": "CREATE USER app@localhost", "grants": [grant]}
    (dump / "accounts.jsonl").write_text(json.dumps(account) + "\n")
    library.seal()
    assert "that account alone" in myhaul("load", "-d", dump, "--users", on=target, status=3).stderr


@pytest.mark.parametrize(
    ("option", "definer"), [("--skip-definer", "root@localhost"), ("--replace-definer='app'@'%'", "app@%")]
)
def test_definers_change_only_in_the_head(myhaul, source, target, db, dump, option, definer):
    text = "'DEFINER=`ghost`@`x`'"
    source.script(
        f"""CREATE TABLE t (v TEXT);
        CREATE DEFINER = ghost@x SQL SECURITY INVOKER VIEW v AS SELECT {text} AS text;
        CREATE DEFINER = ghost@x FUNCTION f() RETURNS TEXT DETERMINISTIC SQL SECURITY INVOKER RETURN {text};
        CREATE DEFINER = ghost@x TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = {text};
        CREATE DEFINER = ghost@x EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO SET @v = {text}""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert "ghost@x, which the target lacks" in myhaul("load", "-d", dump, "--dry-run", on=target).warnings[0]
    myhaul("load", "-d", dump, option, "--verify", on=target)
    for view, column in [("VIEWS", "TABLE"), ("ROUTINES", "ROUTINE"), ("TRIGGERS", "TRIGGER"), ("EVENTS", "EVENT")]:
        assert target.value(f"SELECT DEFINER FROM information_schema.{view} WHERE {column}_SCHEMA = %s", db) == definer
    assert target.sql("SELECT text, f() FROM v", db=db) == [(text.strip("'"),) * 2]


def test_renamed_copy_leaves_accounts_their_rights_on_the_original(myhaul, target, db, dumped):
    myhaul("load", "-d", dumped, "--users", on=target)
    myhaul("load", "-d", dumped, "--users", "--drop-table", "--rename", f"{db}=copy", on=target)
    for name in (db, "copy"):
        with target.session(name, user="app", password="sésame".encode()) as app:
            app.sql("INSERT INTO t VALUES (3, 4)")
            assert app.sql("SELECT id FROM a_outer") == [(1,), (3,)]


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_partial_revoke_is_never_lifted(myhaul, source, target, db, dump, tidy):
    with source.globals(partial_revokes=1):
        source.script(
            f"""CREATE USER app@localhost; GRANT SELECT ON *.* TO app@localhost;
            REVOKE SELECT ON {db}.* FROM app@localhost"""
        )
        myhaul("dump", "-B", db, "-o", dump, "--users", on=source)
        source.sql("DROP USER app@localhost")
    assert "partial_revokes = ON" in myhaul("load", "-d", dump, "--users", on=target, status=2).stderr
    target.create_database(db)
    with target.globals(partial_revokes=1):
        myhaul("load", "-d", dump, "--users", "--rename", f"{db}=copy", on=target)
        grants = target.sql("SHOW GRANTS FOR app@localhost")
        target.sql("DROP USER app@localhost")
    assert sum(line.startswith("REVOKE") for (line,) in grants) == 2
