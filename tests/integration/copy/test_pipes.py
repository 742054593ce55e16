"""A dump as a tar stream."""

import io
import json
import os
import pty
import signal
import subprocess
import tarfile
import threading
from contextlib import suppress

import pytest

from harness.aftermath import assert_server_left_alone
from harness.backups import new_identity, numbers
from harness.busy import Gate, create_table
from harness.cases import SAMPLE
from harness.compare import assert_same
from harness.dumps import FIXTURES
from harness.servers import wait_until

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])


@pytest.fixture
def feed(myhaul):
    """Runs a command with these bytes in a pipe on its standard input."""

    def run(stream, *args, **keywords):
        ours, theirs = os.pipe()

        def write():
            with suppress(BrokenPipeError), open(theirs, "wb") as pipe:
                pipe.write(stream)

        threading.Thread(target=write, daemon=True).start()
        try:
            return myhaul(*args, "-d", "-", stdin=ours, **keywords)
        finally:
            os.close(ours)

    return run


@pytest.fixture
def stream(myhaul, source, db):
    create_table(source, db, "a", 30)
    create_table(source, db, "b", 30)
    return myhaul("dump", "-B", db, "-o", "-", "--chunk-size", "8K", "--compress", "none", on=source).output


def rewrite(stream, edit):
    """`edit` gets a list of [TarInfo, bytes]."""
    with tarfile.open(fileobj=io.BytesIO(stream)) as old:
        members = [[info, old.extractfile(info).read()] for info in old]
    edit(members)
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.PAX_FORMAT) as new:
        for info, content in members:
            new.addfile(info, io.BytesIO(content))
    return out.getvalue()


@pytest.mark.threaded
def test_pipe(myhaul, source, target, load_once):
    load_once(SAMPLE)
    dump = ("dump", "-B", "shop", "-o", "-", "--chunk-size", "16K")
    writer, reader = myhaul.pipe(dump, ("load", "-d", "-", "--verify"), source, target)
    assert "the server matches" in reader.wait().stderr
    writer.wait()
    assert_same(source, target, "shop")
    assert os.listdir(myhaul.home) == []


@only_mariadb
def test_tables_are_finished_while_the_dump_goes_on(myhaul, source, target, db):
    create_table(source, db, "early", 300)
    source.sql("ALTER TABLE early ADD KEY (origin)", db=db)
    source.script("CREATE TABLE middle LIKE early; INSERT INTO middle SELECT * FROM early LIMIT 100", db)
    source.sql("ANALYZE TABLE middle", db=db)
    create_table(source, db, "late", 5, gated=True)
    dump = ("dump", "-B", db, "-o", "-", "-t", 1, "--where", Gate.CONDITION)
    indexes = "SELECT 1 FROM information_schema.STATISTICS WHERE TABLE_NAME = 'early' AND INDEX_NAME = 'origin'"
    with Gate(source):
        processes = myhaul.pipe(dump, ("load", "-d", "-", "--defer-indexes-above", 0), source, target)
        wait_until(lambda: target.sql(indexes), "the first table's index")
        assert target.value(f"SELECT COUNT(*) FROM {db}.early") == 300
    for process in processes:
        process.wait()
    assert_same(source, target, db)


@only_mariadb
def test_tar_makes_a_dump_of_it_and_a_saved_one_is_read_in_place(myhaul, feed, source, target, db, dump, tmp_path):
    name = "漢字" * 20
    source.script(f"CREATE TABLE `{name}` (id INT); INSERT INTO `{name}` VALUES (1); CREATE TABLE `é 漢` (id INT)", db)
    saved = tmp_path / "saved.tar"
    with saved.open("wb") as file:
        myhaul("dump", "-B", db, "-o", "-", on=source, stdout=file)
    dump.mkdir()
    untar = subprocess.run(["tar", "xf", saved], cwd=dump, check=True, capture_output=True, env={"LC_ALL": "C"})
    assert untar.stderr == b""
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=dump, check=True)
    report = myhaul("info", "-d", dump, "--json").stdout
    assert feed(saved.read_bytes(), "info", "--json").stdout == report

    for format in ("gnu", "pax"):
        subprocess.run(["tar", "cf", f"{format}.tar", f"--format={format}", "./dump"], cwd=tmp_path, check=True)
    for archive in (saved, tmp_path / "gnu.tar", tmp_path / "pax.tar"):
        assert myhaul("info", "-d", archive, "--json").stdout == report
        assert myhaul("cat", "-d", archive).output == myhaul("cat", "-d", dump).output
        myhaul("verify", "-d", archive)
    myhaul("load", "-d", saved, "--verify", on=target)
    assert_same(source, target, db)
    feed(saved.read_bytes(), "verify", "--server", on=target)
    assert "Save any other tar archive" in feed((tmp_path / "gnu.tar").read_bytes(), "verify", status=3).stderr
    assert "Save it" in feed(saved.read_bytes(), "cat", status=2).stderr


def test_a_repository_in_a_tar_file(myhaul, tmp_path):
    subprocess.run(["tar", "cf", tmp_path / "all.tar", "-C", FIXTURES, "repository"], check=True)
    assert len(json.loads(myhaul("info", "-d", tmp_path / "all.tar", "--json").stdout)["backups"]) == 2
    myhaul("verify", "-d", tmp_path / "all.tar", "--identity", FIXTURES / "repository.key")
    subprocess.run(["gzip", tmp_path / "all.tar"], check=True)
    assert "uncompressed" in myhaul("info", "-d", tmp_path / "all.tar.gz", status=3).stderr


def test_stream_fixture(feed, target):
    feed((FIXTURES / "stream.tar").read_bytes(), "load", "--verify", on=target)
    assert target.sql("SELECT fine(2), COUNT(*) FROM lent", db="library") == [(6, 4)]


@only_mariadb
def test_a_cut_stream(myhaul, feed, stream, source, target, db, tmp_path):
    with tarfile.open(fileobj=io.BytesIO(stream)) as archive:
        starts = [info.offset for info in archive]
    for length in (*starts, starts[6] + 2000, len(stream) - 1024, len(stream) - 1):
        assert "cut short" in feed(stream[:length], "verify", status=3).stderr
    for length in (0, starts[6], starts[-1], len(stream) - 1024):
        feed(stream[:length], "load", "--drop-table", on=target, status=3)
        (tmp_path / "cut.tar").write_bytes(stream[:length])
        myhaul("verify", "-d", tmp_path / "cut.tar", status=3)
    assert "did not finish" in feed(stream, "load", on=target, status=2).stderr
    assert "cannot be resumed" in feed(stream, "load", "--resume", on=target, status=2).stderr
    feed(stream, "load", "--drop-table", on=target)
    assert_same(source, target, db)


@only_mariadb
def test_an_altered_stream(feed, stream, target):
    def chunk(members):
        return next(member for member in members if member[0].name.startswith("data/"))

    def flip(members):
        chunk(members)[1] = chunk(members)[1].replace(b"xx", b"xy", 1)

    def misdirect(members):
        headers = chunk(members)[0].pax_headers
        headers["comment"] = (
            headers["comment"].replace('"table":"a"', '"table":"_"').replace('"table":"b"', '"table":"_"')
        )

    def alter_definition(members):
        members[2][1] = members[2][1].replace(b"1000", b"1001")

    feed(rewrite(stream, lambda _: None), "verify")
    edits = [flip, misdirect, alter_definition, lambda members: members.remove(chunk(members))]
    edits += [lambda members: members.insert(-3, chunk(members)), lambda members: members.pop()]
    for edit in edits:
        feed(rewrite(stream, edit), "load", "--drop-table", on=target, status=3)
    assert "goes on after" in feed(stream + stream, "verify", status=3).stderr


@only_mariadb
def test_choosing_from_a_stream(feed, stream, target, db):
    assert "Nothing is in the way" in feed(stream, "load", "--dry-run", on=target).stdout
    feed(stream, "load", "--no-data", "--verify", on=target)
    assert target.value(f"SELECT COUNT(*) FROM {db}.a") == 0
    assert "30 rows" in feed(stream, "load", "-T", "b", "--rename", f"{db}=other", "--verify", on=target).stderr
    assert target.sql("SHOW TABLES FROM other") == [("b",)]


@only_mariadb
def test_an_encrypted_stream(myhaul, feed, source, target, db, tmp_path):
    source.script(f"CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t SELECT n FROM {numbers(1, 900)}", db)
    recipient = new_identity(tmp_path / "key")
    stream = myhaul("dump", "-B", db, "-o", "-", "--chunk-size", "1K", "--encrypt-to", recipient, on=source).output
    assert not any(word in stream for word in (b'"lower"', b'"digest"', b"CREATE"))
    assert "is encrypted" in feed(stream, "load", on=target, status=2).stderr
    feed(stream, "load", "--identity", tmp_path / "key", on=target)
    assert_same(source, target, db)


@only_mariadb
@pytest.mark.threaded
@pytest.mark.parametrize("ending", ["closed", "signal"])
def test_a_reader_that_stalls(myhaul, source, db, ending):
    create_table(source, db, "t", 3000)
    ours, theirs = os.pipe()
    run = myhaul.start(
        "dump", "-B", db, "-o", "-", "--compress", "none", "--chunk-size", "64K", on=source, stdout=theirs
    )
    os.read(ours, 1)
    if ending == "closed":
        os.close(ours)
        assert "has closed the pipe" in run.wait(1).stderr
    else:
        wait_until(lambda: "snapshot taken" in run.stderr, "the snapshot")
        run.send_signal(signal.SIGTERM)
        run.wait(128 + signal.SIGTERM)
        os.close(ours)
    assert os.get_blocking(theirs)
    os.close(theirs)
    assert_server_left_alone(source)


@only_mariadb
@pytest.mark.threaded
def test_a_load_that_fails_does_not_wait_for_the_stream(myhaul, stream, target, db):
    target.create_database(db)
    for table in "ab":
        target.sql(f"CREATE TABLE {table} (id INT, origin VARCHAR(20) UNIQUE, gated BOOL, body VARCHAR(1000))", db=db)
    ours, theirs = os.pipe()
    run = myhaul.start("load", "-d", "-", "--no-schemas", on=target, stdin=ours)
    os.write(theirs, stream[: len(stream) // 2])
    assert "cannot load" in run.wait(1).stderr
    os.close(ours)
    os.close(theirs)


@only_mariadb
def test_a_failed_dump_fails_tar_too(myhaul, feed, stream, source, db):
    cut = myhaul("dump", "-B", db, "-o", "-", "--where", "no_such_column", on=source, status=1).output
    assert subprocess.run(["tar", "t"], input=cut, capture_output=True).returncode != 0
    feed(cut, "verify", status=3)


@only_mariadb
def test_not_back_into_the_source(myhaul, source, db, new_db):
    create_table(source, db, "t", 50)
    create_table(source, db, "slow", 2, gated=True)
    other = new_db()
    dump = ("dump", "-B", db, "-o", "-", "--where", Gate.CONDITION)
    for lock, load, cause in (
        ("ftwrl", ("--drop-table",), "onto itself"),
        ("backup", ("--rename", f"{db}={other}"), "--lock ftwrl"),
    ):
        with Gate(source):
            writer, reader = myhaul.pipe((*dump, "--lock", lock), ("load", "-d", "-", *load), source, source)
            assert cause in reader.wait(2).stderr
        writer.wait(1)
    assert source.value("SELECT COUNT(*) FROM t", db=db) == 50


def test_no_terminal(myhaul):
    ours, theirs = pty.openpty()
    assert "is a terminal" in myhaul("dump", "-o", "-", stdout=theirs, status=2).stderr
    assert "is a terminal" in myhaul("load", "-d", "-", stdin=theirs, status=2).stderr
    os.close(ours)
    os.close(theirs)
    myhaul("backup", "-o", "-", status=2)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_two_dumps_in_one_file(myhaul, source, db, tmp_path):
    create_table(source, db, "t", 3)
    (tmp_path / "two.tar").write_bytes(2 * myhaul("dump", "-B", db, "-o", "-", on=source).output)
    assert "a second dump" in myhaul("verify", "-d", tmp_path / "two.tar", status=3).stderr
