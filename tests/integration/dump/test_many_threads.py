"""A dump gives idle workers something to do, and its files do not depend on who writes them."""

import json

import pytest

from harness.compare import assert_same
from harness.dumps import Dump

pytestmark = pytest.mark.parametrize("flavor", ["mariadb"])


def count_jobs(trace, work):
    return sum(json.loads(line).get("work") == work for line in trace.read_text().splitlines())


@pytest.mark.threaded
def test_other_workers_write_the_chunks_of_a_table_without_a_key(myhaul, source, target, db, tmp_path):
    """The values have every form that a batch knows, and one row is too large for it."""
    source.script(
        """CREATE TABLE t (n INT, d DOUBLE, e ENUM('a', 'b'), text LONGBLOB, twice BIGINT AS (2 * n) STORED);
        INSERT INTO t (n, d, e, text) SELECT seq % 500, seq / 7, 1 + seq % 2,
            IF(seq % 9 = 0, NULL, REPEAT(CHAR(seq % 256), IF(seq = 1001, 9000000, seq % 300))) FROM seq_1_to_2000""",
        db,
    )
    files = {}
    for threads in (1, 4):
        dump, trace = tmp_path / str(threads), tmp_path / f"{threads}.trace"
        myhaul("dump", "-B", db, "-o", dump, "-t", threads, "--chunk-size", "20K", "--trace", trace, on=source)
        files[threads] = Dump(dump).chunks_of("t")
        assert (count_jobs(trace, "write chunk") > 0) == (threads > 1)
    assert len(files[4]) > 10
    assert files[4] == files[1]
    myhaul("load", "-d", tmp_path / "4", "--verify", on=target)
    assert_same(source, target, db)


def test_a_table_smaller_than_a_chunk_is_cut_for_many_threads(myhaul, source, db, tmp_path):
    source.script(
        """CREATE TABLE t (id INT PRIMARY KEY, text VARCHAR(2000));
        INSERT INTO t SELECT seq, REPEAT('x', 2000) FROM seq_1_to_7000; ANALYZE TABLE t""",
        db,
    )
    for threads, is_cut in ((1, False), (8, True)):
        dump = tmp_path / str(threads)
        myhaul("dump", "-B", db, "-o", dump, "-t", threads, on=source)
        assert (len(Dump(dump).chunks_of("t")) > 1) == is_cut


@pytest.mark.threaded
def test_a_large_catalog_is_read_on_the_workers(myhaul, source, target, new_db, dump):
    """Under ftwrl, where each object is noted before the lock, so that later DDL shows."""
    databases = [new_db() for _ in range(34)]
    source.script(
        "".join(
            f"""CREATE TABLE {db}.t (n INT PRIMARY KEY) SELECT {n} AS n; CREATE VIEW {db}.v AS SELECT * FROM {db}.t;"""
            for n, db in enumerate(databases)
        )
    )
    with source.globals(log_output="TABLE", general_log=1):
        myhaul("dump", "-B", ",".join(databases), "-o", dump, "-t", 14, "--lock", "ftwrl", on=source)
    askers = "SELECT COUNT(DISTINCT thread_id) FROM mysql.general_log WHERE argument LIKE %s"
    counts = [source.value(askers, query) for query in ("SELECT TABLE_SCHEMA%DATA_LENGTH%", "SELECT 1 FROM %LIMIT 0")]
    source.sql("TRUNCATE mysql.general_log")
    assert min(counts) > 1
    myhaul("load", "-d", dump, on=target)
    assert target.sql(" UNION ALL ".join(f"SELECT n FROM {db}.v" for db in databases)) == [(n,) for n in range(34)]
