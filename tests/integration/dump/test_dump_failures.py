"""A dump that fails says why, lets go of the server, and leaves nothing that passes for a dump."""

import signal
import subprocess

import pytest

from harness.aftermath import assert_dump_left_nothing, assert_server_left_alone, client_sessions
from harness.peers import StallingProxy
from harness.servers import wait_until

# The read of row 90 waits for as long as the test holds this lock. The rows before it are written by then.
AT_THE_GATE = "IF(id = 90, GET_LOCK('gate', 600), 1)"


def fill(server, db, row_size=1000, key="PRIMARY KEY"):
    server.script(
        f"""CREATE TABLE t (id INT {key}, body MEDIUMTEXT);
        INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
        SELECT i, REPEAT('x', {row_size}) FROM n""",
        db,
    )


class HeldDump:
    """A dump that has begun to write, and stands in the middle of a table."""

    def __init__(self, myhaul, server, gate, db, dump, *options):
        fill(server, db)
        self.gate = gate
        assert gate.value("SELECT GET_LOCK('gate', 60)") == 1
        self.process = myhaul.start(
            "dump", "-B", db, "-o", dump, "-t", 2, "--chunk-size", "4K", "--where", AT_THE_GATE, *options, on=server
        )
        waiting = "SELECT MAX(ID) FROM information_schema.PROCESSLIST WHERE STATE = 'User lock'"
        self.worker = wait_until(lambda: gate.value(waiting), "the dump to reach the gate")
        assert (dump / "catalog.jsonl").exists()

    def release(self):
        self.gate.sql("DO RELEASE_LOCK('gate')")


@pytest.fixture
def hold(myhaul, source, db, dump):
    with source.session() as gate:
        yield lambda *options: HeldDump(myhaul, source, gate, db, dump, *options)


@pytest.mark.threaded
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_signal(source, dump, hold, number):
    held = hold()
    held.process.send_signal(number)
    assert f"stopped by {number.name}" in held.process.wait(128 + number).stderr
    assert_dump_left_nothing(source, dump, held.gate)


def test_sigkill_leaves_files_that_nothing_accepts(myhaul, source, target, dump, hold):
    held = hold()
    held.process.send_signal(signal.SIGKILL)
    held.process.wait(-signal.SIGKILL)
    held.release()
    wait_until(lambda: not client_sessions(source, held.gate), "the server to notice")

    for command in ("verify", "info", "load"):
        assert "unfinished dump" in myhaul(command, "-d", dump, on=target, status=3).stderr
    assert target.databases() == []


@pytest.mark.threaded
@pytest.mark.parametrize(("kill", "cause"), [("CONNECTION", "lost the connection"), ("QUERY", "interrupted")])
def test_killed_worker(source, db, dump, hold, kill, cause):
    held = hold("-t", 1, "--reconnect-timeout", 0)
    source.sql(f"KILL {kill} {held.worker}")
    stderr = held.process.wait(1).stderr
    assert cause in stderr
    assert f"{db}.t" in stderr
    assert_dump_left_nothing(source, dump, held.gate)


@pytest.mark.threaded
def test_server_crash(myhaul, new_server, dump):
    server = new_server()
    server.create_database("db")
    with server.session() as gate:
        held = HeldDump(myhaul, server, gate, "db", dump, "--reconnect-timeout", 1)
        server.kill()
        error = held.process.wait(1).stderr.splitlines()[-1]
    assert "After 1 seconds (--reconnect-timeout)" in error
    assert not dump.exists()


@pytest.mark.threaded
def test_frozen_server(source, dump, hold):
    held = hold("-t", 1, "--timeout", 2, "--reconnect-timeout", 0)
    with source.frozen():
        assert "stopped answering for 2 seconds" in held.process.wait(1).stderr
    assert not dump.exists()
    held.release()
    wait_until(lambda: not client_sessions(source, held.gate), "the server to notice")


@pytest.mark.threaded
@pytest.mark.parametrize("row_size", [1100, 50_000], ids=["server-has-sent-all", "server-is-sending"])
def test_one_stalled_connection(myhaul, source, db, dump, row_size):
    fill(source, db, row_size, key="")
    proxy = StallingProxy(source.socket, limit=100_000)
    with proxy.listening():
        options = ["-S", proxy.path, "-u", "root", "-t", 1, "--timeout", 2, "--reconnect-timeout", 0]
        result = myhaul("dump", "-B", db, "-o", dump, *options, own_socket=True, status=1)
        assert proxy.stalled.is_set()
        assert "stopped answering for 2 seconds" in result.stderr
        assert_dump_left_nothing(source, dump)


@pytest.mark.threaded
def test_slow_query_outlasts_the_timeout(myhaul, source, db, dump):
    fill(source, db)
    myhaul("dump", "-B", db, "-o", dump, "--timeout", 2, "--where", "IF(id = 90, SLEEP(3), 0) = 0", on=source)
    assert "100 rows" in myhaul("verify", "-d", dump).stderr


@pytest.mark.threaded
def test_file_size_limit(myhaul, source, db, dump):
    fill(source, db)
    limit = ["prlimit", "--fsize=20000"]
    result = myhaul("dump", "-B", db, "-o", dump, "--compress", "none", on=source, prefix=limit, status=1)
    assert f"cannot write {dump}/data/{db}/t/000001.tsv: File too large" in result.stderr
    assert_dump_left_nothing(source, dump)


@pytest.mark.threaded
@pytest.mark.parametrize("flavor", ["mariadb"])
def test_definition_that_fails_in_the_background(myhaul, source, db, dump):
    """With so many objects, the definitions are written while the rows are dumped. This one is the last."""
    programs = "".join(f"CREATE PROCEDURE p{n} () DO 0;" for n in range(101))
    source.script(f"{programs} CREATE PROCEDURE z () DO '{'x' * 200_000}'", db)
    result = myhaul("dump", "-B", db, "-o", dump, on=source, prefix=["prlimit", "--fsize=150000"], status=1)
    assert "z.procedure.sql: File too large" in result.stderr
    assert_dump_left_nothing(source, dump)


@pytest.mark.threaded
def test_disk_full(myhaul, source, db, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    # The mount lasts only as long as this shell, so the shell lists what is left on it.
    script = 'mount -t tmpfs -o size=48k tmpfs "$0" && { "$@"; status=$?; ls -A "$0"; exit $status; }'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(disk)]
    if subprocess.run([*on_small_disk, "true"], capture_output=True).returncode != 0:
        pytest.skip("mounting is not allowed here")

    fill(source, db)
    options = ["--compress", "none", "--chunk-size", "8K"]
    result = myhaul("dump", "-B", db, "-o", disk / "dump", *options, on=source, prefix=on_small_disk, status=1)
    assert "No space left on device" in result.stderr
    assert result.stdout == ""
    assert_server_left_alone(source)


def test_too_few_connections(myhaul, source, db, dump):
    source.script("CREATE USER few@localhost WITH MAX_USER_CONNECTIONS 3; GRANT ALL ON *.* TO few@localhost")
    try:
        result = myhaul("dump", "-B", db, "-o", dump, "-t", 4, on=source, user="few", status=1)
    finally:
        source.sql("DROP USER few@localhost")
    assert "connection 4 of 5" in result.stderr
    assert "Lower --threads" in result.stderr
    assert_dump_left_nothing(source, dump)


def test_destination_is_not_empty(myhaul, source, db, dump):
    dump.mkdir()
    (dump / ".notes").write_text("mine")
    result = myhaul("dump", "-B", db, "-o", dump, on=source, status=2)
    assert f"{dump} is not empty (it holds .notes)" in result.stderr
    assert {path.name: path.read_text() for path in dump.iterdir()} == {".notes": "mine"}
    assert_server_left_alone(source)
