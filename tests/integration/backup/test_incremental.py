"""A backup shares the chunks that have not changed."""

import json

import pytest

from harness.backups import numbers
from harness.compare import assert_same
from harness.s3 import FaultyProxy

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])
only_directory = pytest.mark.parametrize("place", ["directory"], indirect=True)

ROWS = 20_000
# The key's columns and clause, and the values for row n.
GROWING_KEYS = {
    "number": ("k BIGINT", "(k)", "n"),
    "time": ("k DATETIME(6), j INT", "(k, j)", "'2020-01-01' + INTERVAL n DIV 3 MINUTE, n"),
    "text": ("k VARCHAR(30)", "(k)", "CONCAT('order-', LPAD(n, 8, '0'))"),
    "descending": ("k INT", "(k DESC)", "n"),
}


def shared_part(place, backup):
    manifest = place.manifest(backup)
    return int(manifest.get("shared_bytes", 0)) / int(manifest["file_bytes"])


def disk_use(place, backup, besides=None):
    """The bytes of all files of a backup, less those that are also files of the other."""
    known = {(place.path / path).stat().st_ino for path in place.files(besides)} if besides else set()
    found = [(place.path / path).stat() for path in place.files(backup)]
    return sum(status.st_size for status in found if status.st_ino not in known)


@only_directory
@pytest.mark.threaded
@pytest.mark.parametrize("chunk_size", ["32M", pytest.param("100K", marks=pytest.mark.exhaustive)])
def test_changes_to_the_newest_rows_store_little(myhaul, nightly, source, target, db, place, chunk_size):
    def change(first, last):
        for name, (_, _, values) in GROWING_KEYS.items():
            nightly.sql(f"REPLACE INTO `{name}` SELECT {values}, SHA2(RAND(), 256) FROM {numbers(first, last)}")

    for name, (columns, key, _) in GROWING_KEYS.items():
        nightly.sql(f"CREATE TABLE `{name}` ({columns}, body CHAR(64), PRIMARY KEY {key})")
    change(1, ROWS)
    first = nightly.make("--chunk-size", chunk_size, at="2020-01-01T02:00:00Z")
    change(ROWS - ROWS // 100 + 1, ROWS + ROWS // 100)
    second = nightly.make("--chunk-size", chunk_size)
    assert disk_use(place, second, besides=first) < disk_use(place, first) / 10

    place.remove(*place.files(first))
    myhaul("load", "-d", place, on=target)
    assert_same(source, target, db)


@only_mariadb
@only_directory
@pytest.mark.slow
def test_night_after_night(nightly, place):
    nightly.add_rows(201, ROWS)
    for night in range(15):
        name = nightly.make("--keep-last", 1, at=f"2020-01-{night + 1:02}T02:00:00Z")
        assert night == 0 or shared_part(place, name) > 0.9
        nightly.add_rows(ROWS + night * 200 + 1, ROWS + night * 200 + 200)


@only_mariadb
@only_directory
@pytest.mark.slow
def test_chunks_that_overflow_do_not_crumble(nightly, place):
    nightly.sql("CREATE TABLE scattered (k CHAR(32) PRIMARY KEY)")
    counts = []
    for night in range(15):
        first, last = (1, 20_000) if night == 0 else (19_951 + night * 50, 20_000 + night * 50)
        nightly.sql(f"INSERT INTO scattered SELECT MD5(n) FROM {numbers(first, last)}")
        name = nightly.make("--chunk-size", "32K", "--keep-last", 1, at=f"2020-01-{night + 1:02}T02:00:00Z")
        counts.append(len(place.files(f"{name}/data")))
    assert counts[-1] < 3 * counts[0]


@only_directory
def test_bounds_that_no_longer_fit_lose_and_double_no_row(myhaul, nightly, source, target, db, place):
    nightly.sql("CREATE TABLE words (k VARCHAR(41) COLLATE utf8mb4_bin PRIMARY KEY) CHARSET utf8mb4")
    nightly.sql(f"INSERT INTO words SELECT CONCAT(ELT(1 + n % 4, 'a', 'B', 'c', 'D'), SHA(n)) FROM {numbers(1, 900)}")
    nightly.sql("CREATE TABLE members (a ENUM('x','y','z'), b INT, PRIMARY KEY (a, b))")
    nightly.sql(f"INSERT INTO members SELECT 1 + n % 3, n FROM {numbers(1, 900)}")
    nightly.sql("CREATE TABLE days (k DATETIME PRIMARY KEY)")
    nightly.sql(f"INSERT INTO days SELECT '2020-01-01' + INTERVAL n HOUR FROM {numbers(1, 700)}")
    nightly.make("--chunk-size", "1K", at="2020-01-01T02:00:00Z")

    nightly.sql("ALTER TABLE words MODIFY k VARCHAR(41) COLLATE utf8mb4_general_ci")
    nightly.sql("ALTER TABLE members MODIFY a ENUM('z','x','y')")
    nightly.sql("DELETE FROM days WHERE HOUR(k) > 0")
    nightly.sql("ALTER TABLE days MODIFY k DATE")
    nightly.sql("DELETE FROM t WHERE id BETWEEN 30 AND 90 OR id > 170")
    nightly.sql("INSERT INTO t VALUES (-5, 'before all')")
    nightly.make("--chunk-size", "1K", "--accept-change")
    myhaul("load", "-d", place, "--verify", on=target)
    assert_same(source, target, db)


@only_mariadb
@pytest.mark.threaded
@pytest.mark.parametrize("harm", ["altered", "missing"])
def test_a_damaged_copy_is_not_shared(myhaul, nightly, place, harm):
    first = nightly.make("--chunk-size", "4K", at="2020-01-01T02:00:00Z")
    chunk = place.files(f"{first}/data")[1]
    (place.flip_bit if harm == "altered" else place.remove)(chunk)
    (warning,) = nightly("--chunk-size", "4K").warnings
    assert chunk in warning
    assert 0.5 < shared_part(place, place.folders()[1]) < 1
    myhaul("verify", "-d", place)


@only_mariadb
@only_directory
def test_without_sharing(myhaul, nightly, place):
    first = nightly.make(at="2020-01-01T02:00:00Z")
    second = nightly.make("--no-share")
    assert disk_use(place, second, besides=first) == disk_use(place, second)
    assert shared_part(place, second) == 0

    place.flip_bit(f"{second}/chunks.jsonl")
    assert f"nothing is shared with the backup {second}" in nightly().warnings[0]
    myhaul("verify", "-d", place)


@only_mariadb
@pytest.mark.parametrize("place", ["s3"], indirect=True)
@pytest.mark.parametrize("store_copies", [True, False])
def test_on_s3_the_server_copies(myhaul, nightly, place, minio, store_copies):
    nightly.make("--chunk-size", "4K", at="2020-01-01T02:00:00Z")
    with FaultyProxy(
        minio, lambda asked: None if store_copies or "x-amz-copy-source" not in asked.headers else "501"
    ) as proxy:
        result = nightly("--chunk-size", "4K", "--keep-last", 1, env=proxy.environment)
    chunks = [
        asked for asked, fault in proxy.requests if asked.method == "PUT" and "/data/" in asked.path and not fault
    ]
    (name,) = place.folders()
    assert len(chunks) == int(place.manifest(name)["chunks"]) > 1
    assert all(("x-amz-copy-source" in asked.headers) == store_copies for asked in chunks)
    assert ("written anew" in result.stderr) != store_copies
    (backup,) = json.loads(myhaul("info", "-d", place, "--json").stdout)["backups"]
    assert backup["shared_bytes"] == (backup["totals"]["file_bytes"] if store_copies else "0")
    myhaul("verify", "-d", place)
