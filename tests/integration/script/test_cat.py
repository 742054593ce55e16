"""A dump as SQL for the stock client, and a table as CSV."""

import csv
import io

import pytest

from harness.cases import CASES
from harness.compare import assert_same
from harness.dumps import Dump, flip_bit

# Its script needs a larger packet than the target takes.
LARGE_ROW = 39


def cases():
    for case in CASES:
        for flavor in ("mariadb", "mysql-8.4"):
            if flavor.partition("-")[0] in case.servers and case.number != LARGE_ROW:
                marks = [] if case.number in (23, 25, 27) else [pytest.mark.exhaustive]
                yield pytest.param(flavor, case, marks=marks, id=f"{flavor}-{case}")


@pytest.mark.parametrize(("flavor", "case"), list(cases()))
def test_stock_client_loads_the_script_exactly(myhaul, source, target, dump, load_once, case):
    load_once(case.path)
    myhaul("dump", "-B", case.db, "-o", dump, on=source)
    target.script(myhaul("cat", "-d", dump).output)
    assert_same(source, target, case.db)


def test_script_replaces_renames_and_survives_any_delimiter(myhaul, source, target, db, dump):
    source.script(
        """CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('a;\\r\\nb');
        CREATE FUNCTION f() RETURNS TEXT DETERMINISTIC RETURN '$$ $1$\\nDELIMITER ;\\n'""",
        db,
    )
    source.sql("CREATE PROCEDURE a$$b() SELECT 1 -- the end", db=db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    for _ in range(2):
        target.script(myhaul("cat", "-d", dump, "--drop-table", "--rename", f"{db}=`a \\``;b`").output)
    assert_same(source, target, db, "a \\`;b")


@pytest.mark.parametrize("flavor", ["mariadb"])
@pytest.mark.parametrize("damage", ["chunk", "digest", "manifest"])
def test_damage_fails_the_client_too(myhaul, target, dump, damage):
    library = Dump.from_fixture(dump)
    chunk = library.chunks_of("visits")[0]
    if damage == "digest":
        library.replace(chunk, b"once", b"onco")
        library.seal()
    else:
        flip_bit(library.file(chunk)) if damage == "chunk" else (dump / "manifest.json").unlink()
    with pytest.raises(RuntimeError, match="THIS SCRIPT IS INCOMPLETE"):
        target.script(myhaul("cat", "-d", dump, status=3).output)


def test_full_disk_is_a_failure(myhaul, dump):
    Dump.from_fixture(dump)
    with open("/dev/full", "wb") as full:
        for options in ([], ["--format", "csv", "-T", "library.visits"]):
            assert "No space left" in myhaul("cat", "-d", dump, *options, stdout=full, status=1).stderr


def test_csv(myhaul, source, db, dump):
    source.script(
        r"""CREATE TABLE t (id INT PRIMARY KEY, `a,"b"` TEXT, old TEXT CHARSET latin1, wide TEXT CHARSET utf16,
            han TEXT CHARSET gbk, raw BLOB, f FLOAT, bits BIT(9), e ENUM('', 'é?'), s SET('a?', 'b', 'c'),
            at TIMESTAMP NULL, doc JSON);
        INSERT INTO t VALUES (1, 'x,"y"\r\n\\N😀', _latin1 X'E98081', 'ü', '漢', X'00FF', 16777215, 257, 2, 5,
            '2020-01-02 03:04:05', '[1]');
        INSERT INTO t (id, `a,"b"`, raw, f) VALUES (2, '', '', -1e-60);
        CREATE TABLE other (v INT)""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    assert "Name one with -T" in myhaul("cat", "-d", dump, "--format", "csv", status=2).stderr
    text = myhaul("cat", "-d", dump, "--format", "csv", "-T", f"{db}.t").stdout
    header, first, _ = csv.reader(io.StringIO(text, newline=""), strict=True)
    assert dict(zip(header, first, strict=True)) == {
        "id": "1",
        'a,"b"': 'x,"y"\r\n\\N😀',
        "old": "é€\x81",
        "wide": "ü",
        "han": "漢",
        "raw": "00ff",
        "f": "16777215",
        "bits": "257",
        "e": "é?",
        "s": "a?,c",
        "at": "2020-01-02 03:04:05",
        "doc": "[1]",
    }
    assert text.endswith('\r\n2,"",,,,"",-0,,,,,\r\n')


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_csv_leaves_out_the_history(myhaul, source, db, dump):
    source.script(
        """CREATE TABLE t (v INT) WITH SYSTEM VERSIONING;
        INSERT INTO t VALUES (1), (2); UPDATE t SET v = 3 WHERE v = 1; DELETE FROM t WHERE v = 2""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    text = myhaul("cat", "-d", dump, "--format", "csv").stdout
    assert [row["v"] for row in csv.DictReader(io.StringIO(text, newline=""))] == ["3"]


def test_script_drops_nothing_that_it_cannot_bring_back(myhaul, dump):
    library = Dump.from_fixture(dump)
    assert "only rows" in myhaul("cat", "-d", dump, "--drop-table", "--no-schemas", status=2).stderr
    assert "DROP" in myhaul("cat", "-d", dump, "--drop-table").stdout
    library.file(library.chunks_of("visits")[0]).write_bytes(b"junk")
    assert "DROP" not in myhaul("cat", "-d", dump, "--drop-table", status=3).stdout
