"""Stored generated columns, whose values the target computes for an import."""

import shutil

import pytest

from harness.compare import assert_same
from harness.direct import DIRECT, assert_sound, load_watched, staged
from harness.tap import Tap

# Its rows make two batches. The JSON has values whose types its text does not tell.
SCHEMA = """
CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMTEXT, doc JSON, code VARCHAR(4) CHARACTER SET latin1, bits BIT(9),
    digest CHAR(64) AS (SHA2(body, 256)) STORED, kind VARCHAR(20) AS (JSON_TYPE(JSON_EXTRACT(doc, '$[0]'))) STORED,
    marked VARCHAR(9) AS (CONCAT(code, 'é', bits + 0)) STORED, UNIQUE (digest));
INSERT INTO t (id, body, doc, code, bits) WITH RECURSIVE d (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM d WHERE n < 50)
    SELECT n, RPAD(n, 100000, '\\t\\\\'), IF(n % 2, JSON_ARRAY(n / 4), NULL),
    NULLIF(LEFT('ÿ\\nb', n % 4), ''), n * 9 FROM d;
"""
FLAVORS = ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.slow)]


@pytest.mark.parametrize("flavor", FLAVORS)
def test_they_are_computed_for_every_kind_of_input(myhaul, source, target, db, dump, tmp_path):
    source.script(SCHEMA, db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    load = load_watched(myhaul, Tap(target), dump)
    assert load.went_direct(db, "t")
    assert sum(text.startswith("CREATE TEMPORARY") for text in load.statements) == 2
    assert_sound(source, target, db)

    with target.globals(local_infile=0):
        copy = myhaul("copy", "-B", db, "--to", target.url, *DIRECT, "--drop-table", on=source)
    assert "1 direct" in copy.stderr
    assert_same(source, target, db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_without_a_digest_in_the_dump_they_are_still_read_back(myhaul, source, target, db, dump):
    source.script("CREATE TABLE t (id INT PRIMARY KEY, g INT AS (id + 1) STORED); INSERT INTO t (id) VALUES (1)", db)
    myhaul("dump", "-B", db, "-o", dump, "--layout", "mydumper", on=source)
    shutil.rmtree(dump / "myhaul")
    with target.globals(enforce_storage_engine="InnoDB"):
        assert load_watched(myhaul, Tap(target), dump).went_direct(db, "t")
    assert_same(source, target, db)

    class Spoiler(Tap):
        def rewrite(self, statement):
            is_read_back = statement.reads("g") and staged("t") in statement.text
            return statement.text.replace("`g`", "`id`") if is_read_back else None

    load = load_watched(myhaul, Spoiler(target), dump, "--drop-table")
    assert "are not those that were computed" in load.result.stderr
    assert_same(source, target, db)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_values_that_depend_on_the_session_are_reported(myhaul, source, target, db, dump):
    source.script(
        """SET time_zone = '+03:00'; CREATE TABLE t (at TIMESTAMP PRIMARY KEY, local DATETIME AS (at) STORED);
        INSERT INTO t (at) VALUES ('2020-01-01')""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert "computed other values" in myhaul("load", "-d", dump, *DIRECT, on=target, status=3).stderr


@pytest.mark.slow
@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_in_the_primary_key_and_of_type_json(myhaul, source, target, db, dump):
    source.script(
        """CREATE TABLE t (n INT, k INT AS (-n) STORED PRIMARY KEY); INSERT INTO t (n) VALUES (1), (2);
        CREATE TABLE docs (n INT PRIMARY KEY, j JSON AS (JSON_ARRAY(n / 4)) STORED); INSERT INTO docs (n) VALUES (1)""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    load = myhaul("load", "-d", dump, *DIRECT, on=target)
    assert "t: direct" in load.stderr
    assert "docs: through SQL, since column j is generated JSON" in load.stderr
    assert_same(source, target, db)
