"""After a move to another version or kind of server, queries, views and functions answer as they did before."""

from collections import Counter

import pymysql
import pytest

from harness.cases import CASES, SAMPLE
from harness.compare import differences
from harness.runner import ROOT
from harness.servers import is_mariadb, quote, source_options, target_options

pytestmark = pytest.mark.versions

ANSWERS = ROOT / "tests/fixtures/answers.sql"
LARGE_ROW = 39

# Between the families, as docs/loading.md says: MariaDB's DOUBLE has no negative zero, and MySQL respells JSON.
SAME_FAMILY_ONLY = {1, 3}

# MariaDB 11.8's default collation ignores trailing spaces, and MySQL's nearest one does not.
WITHOUT_PADDING = "DELETE FROM words WHERE id = 5; DROP VIEW by_padding"

# MySQL 5.7 prints some doubles in a way of its own, so these tables are asked for their values instead of their text.
ASKED_FROM_57 = {
    ("case_01", "readings"): "SELECT id, f * 1e0, d, scaled * 1e0, exact FROM readings",
    ("case_03", "docs"): "SELECT id, JSON_TYPE(j->'$.one'), CAST(JSON_REMOVE(j, '$.one') AS CHAR) FROM docs",
    ("case_04", "docs"): "SELECT id, JSON_TYPE(j->'$.v'), TRIM(TRAILING '.0' FROM j->>'$.v') FROM docs",
}


def questions(server, db):
    """Queries for every view, function without parameters, and column of text."""
    where = "TABLE_SCHEMA = DATABASE()"
    for (view,) in server.sql(f"SELECT TABLE_NAME FROM information_schema.VIEWS WHERE {where}", db=db):
        yield f"SELECT * FROM {quote(view)}"
    functions = """SELECT SPECIFIC_NAME FROM information_schema.PARAMETERS
        WHERE SPECIFIC_SCHEMA = DATABASE() AND ROUTINE_TYPE = 'FUNCTION' GROUP BY 1 HAVING COUNT(*) = 1"""
    for (function,) in server.sql(functions, db=db):
        yield f"SELECT {quote(function)}()"
    texts = f"SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS WHERE {where} AND DATA_TYPE LIKE '%char'"
    for table, column in server.sql(texts, db=db):
        yield f"SELECT COUNT(DISTINCT {quote(column)}) FROM {quote(table)}"


def answer(session, question):
    try:
        return Counter(session.sql(question))
    except pymysql.MySQLError as error:
        return f"error {error.args[0]}"


def answers(server, asked):
    found = {}
    with server.session() as session:
        for db, question in asked:
            session.sql(f"USE {quote(db)}")
            found[db, question] = answer(session, question)
    return found


def new_note(server):
    with server.session("answers") as session:
        session.sql("BEGIN")
        session.sql("INSERT INTO notes () VALUES ()")
        return session.sql("SELECT * FROM notes")


@pytest.fixture
def server_of(shared_server, runner):
    """A shared server, which is emptied afterwards."""
    used = []

    def get(flavor, options):
        used.append(shared_server(flavor, options))
        return used[-1]

    yield get
    runner.close()
    for server in used:
        server.drop_databases(*server.databases())


@pytest.mark.parametrize(
    "route",
    [
        ("mariadb", "mariadb-11.8"),
        ("mariadb-11.8", "mariadb"),
        ("mysql-5.7", "mysql-8.4", "mysql-9.7"),
        ("mysql-8.0", "mysql-9.7"),
        ("mariadb", "mysql-8.4"),
        ("mariadb-11.8", "mysql-9.7"),
        ("mysql-8.4", "mariadb"),
        ("mysql-9.7", "mariadb-11.8"),
    ],
    ids="-to-".join,
)
def test_move(myhaul, server_of, tmp_path, route):
    first = server_of(route[0], source_options)
    crosses = is_mariadb(route[0]) != is_mariadb(route[-1])
    left_out = {LARGE_ROW, *(SAME_FAMILY_ONLY if crosses else ())}
    cases = [case for case in CASES if all(map(case.applies_to, route)) and case.number not in left_out]
    for path in (SAMPLE, ANSWERS, *(case.path for case in cases)):
        first.script(path.read_bytes())
    if crosses and route[0] == "mariadb-11.8":
        first.script(WITHOUT_PADDING, "answers")
    databases = ["shop", "answers", *(case.db for case in cases)]
    asked = [(db, question) for db in databases for question in questions(first, db)]
    instead = ASKED_FROM_57 if route[0] == "mysql-5.7" else {}
    asked += [(db, question) for (db, _), question in instead.items()]
    expected = answers(first, asked)
    # Only the broken view answers with an error.
    assert [db for (db, _), found in expected.items() if isinstance(found, str)] == ["case_26"]

    servers = [first]
    for flavor in route[1:]:
        myhaul("dump", "-B", ",".join(databases), "-o", tmp_path / flavor, on=servers[-1])
        server = server_of(flavor, target_options)
        myhaul("load", "-d", tmp_path / flavor, "--verify", *["--translate"] * crosses, on=server)
        servers.append(server)

    faults = []
    note = new_note(first)
    for server in servers[1:]:
        rows = [(db, each) for db in databases for each in differences(first, server, db) if each.kind == "rows"]
        faults += [f"{server.flavor}, {db}: {each}" for db, each in rows if (db, each.name) not in instead]
        for key, found in answers(server, asked).items():
            if found != expected[key]:
                faults.append(f"{server.flavor}, {key}: {found} in place of {expected[key]}")
        assert new_note(server) == note
    assert not faults, "\n".join(faults)
