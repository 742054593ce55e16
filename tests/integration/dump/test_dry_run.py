"""myhaul dump --dry-run."""

import re

import pytest

from harness.servers import quote

one_flavor = pytest.mark.parametrize("flavor", ["mariadb"])


@pytest.fixture
def filled(source, db):
    source.script(
        """CREATE TABLE t (id INT PRIMARY KEY) STATS_AUTO_RECALC = 0; INSERT INTO t VALUES (1), (2), (3);
        ANALYZE TABLE t; CREATE VIEW v AS SELECT id FROM t""",
        db,
    )
    return db


def facts(result, title):
    return re.findall(rf"^{title}  +(.*)$", result.stdout, re.MULTILINE)


def test_plan_is_printed_and_nothing_is_created(myhaul, source, filled, new_db, dump):
    other = new_db()
    result = myhaul("dump", "--dry-run", "-B", filled, "-o", dump / "monday", on=source)
    assert not dump.exists()
    assert facts(result, "Source")[0].startswith(str(source.socket))
    assert facts(result, "Lock") == ["backup"]
    assert facts(result, "Database") == [f"{filled}: 1 table, 1 view"]
    assert re.search(r"^  t +InnoDB +3 +[\d.]+ k?B$", result.stdout, re.MULTILINE)
    assert facts(result, "Total")[0].startswith("1 database, 1 table, 1 view; about 3 rows")
    assert other in facts(result, "Left out")
    assert not {filled, "mysql"} & set(facts(result, "Left out"))
    assert re.match(rf"{dump}/monday \(free space \d", facts(result, "Destination")[0])
    assert facts(result, "Obstacle") == facts(result, "warning") == []


@one_flavor
def test_rows_that_are_not_taken_are_not_counted(myhaul, source, filled, dump):
    result = myhaul("dump", "--dry-run", "--no-data", "-B", filled, "-o", dump, on=source)
    assert facts(result, "Total")[0].endswith("about 0 rows, 0 B")


@one_flavor
def test_names_are_harmless(myhaul, source, new_db, dump):
    taken, _ = new_db("a\033b"), new_db("c\033d")
    name = quote("e\033\nf")
    source.sql(f"CREATE TABLE {name} (id INT)", db=taken)
    text = myhaul("dump", "--dry-run", "-B", taken, "-o", dump, on=source).stdout
    assert "\033" not in text
    assert all(shown in text for shown in (r"a\x1bb", r"c\x1bd", r"e\x1b\x0af"))


@one_flavor
@pytest.mark.parametrize("place", ["full", "full/file", "full/file/below", "dangling", "dangling/below", "s3://b/p"])
def test_unusable_destination_is_judged_as_by_a_dump(myhaul, source, filled, place):
    (myhaul.home / "full").mkdir()
    (myhaul.home / "full/file").touch()
    (myhaul.home / "dangling").symlink_to("missing")
    result = myhaul("dump", "--dry-run", "-B", filled, "-o", place, on=source, status=2)
    assert facts(result, "Total")
    (obstacle,) = facts(result, "Obstacle")
    assert obstacle.split(":")[0] in myhaul("dump", "-B", filled, "-o", place, on=source, status=2).stderr


@pytest.mark.parametrize("flavor", ["mysql-8.4"])  # MariaDB does not reread edited statistics on FLUSH TABLE.
def test_too_little_space_is_a_warning(myhaul, source, filled, dump):
    source.sql(
        "UPDATE mysql.innodb_table_stats SET n_rows = 1e12, clustered_index_size = 1e12 WHERE database_name = %s",
        filled,
    )
    source.sql("FLUSH TABLE t", db=filled)
    for compression, needed in [("none", "16.4 PB"), ("zstd", "5.5 PB")]:
        result = myhaul("dump", "--dry-run", "-B", filled, "-o", dump, "--compress", compression, on=source)
        assert facts(result, "Destination")[0].endswith(f"needed about {needed})")
        assert facts(result, "warning") == [f"the dump may not fit in {dump}"]


def test_missing_privilege(myhaul, source, filled, dump):
    source.sql("CREATE USER planner@localhost")
    try:
        source.sql("GRANT SELECT, SHOW VIEW, TRIGGER, EVENT ON *.* TO planner@localhost")
        args = ["dump", "--dry-run", "-B", filled, "-o", dump]
        advised = myhaul(*args, on=source, user="planner")
        refused = myhaul(*args, "--lock", "ftwrl", on=source, user="planner", status=1)
    finally:
        source.sql("DROP USER planner@localhost")
    assert "GRANT LOCK TABLES" in " ".join(facts(advised, "Advice"))
    assert "RELOAD" in " ".join(facts(refused, "Obstacle"))
    assert facts(refused, "Total")
    assert facts(refused, "Destination")
