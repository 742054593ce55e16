"""myhaul lock: a command that runs while the server is held still."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pymysql
import pytest

from harness.aftermath import assert_server_left_alone, client_sessions
from harness.servers import binlog_options, wait_until

OWN_FAILURE = 125
CHANGES = ["INSERT INTO t VALUES (2)", "CREATE TABLE u (id INT)"]

one_flavor = pytest.mark.parametrize("flavor", ["mariadb"])


@pytest.fixture
def table(source, db):
    source.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)", db)


@pytest.fixture
def start_holding(myhaul, source):
    """Returns once a shell has run `before` under the lock. It runs `after` when its input ends."""
    with ExitStack() as stack:

        def start(before=":", after=":", **options):
            script = f"{before}; echo started >&2; read -r line; {after}"
            process = myhaul.start("lock", "--", "sh", "-c", script, on=source, stdin=subprocess.PIPE, **options)
            stack.callback(process.popen.stdin.close)
            wait_until(lambda: "started" in process.stderr or not process.running, "the command to start")
            assert process.running, process.stderr
            return process

        yield start


def finish(process, status=0):
    process.popen.stdin.close()
    return process.wait(status)


def drop_connections(server):
    for number, *_ in client_sessions(server):
        server.kill_session(number)


def variables(myhaul, server, **options):
    entries = myhaul("lock", "--", "env", "-0", on=server, **options).stdout.split("\0")
    pairs = (entry.removeprefix("MYHAUL_").split("=", 1) for entry in entries if entry.startswith("MYHAUL_"))
    return {name: value for name, value in pairs if name != "CACHE"}


def position(server):
    ((file, offset, *_),) = server.sql("SHOW MASTER STATUS" if server.is_mariadb else "SHOW BINARY LOG STATUS")
    gtids = server.value("SELECT @@gtid_binlog_pos" if server.is_mariadb else "SELECT @@global.gtid_executed")
    return {"BINLOG_FILE": file, "BINLOG_POSITION": str(offset), "GTID_SET": gtids}


def test_changes_wait_for_the_command_and_no_longer(source, db, table, start_holding):
    with source.session(db) as session:
        session.sql("SET lock_wait_timeout = 1")
        process = start_holding()
        for change in CHANGES:
            with pytest.raises(pymysql.OperationalError, match="Lock wait timeout"):
                session.sql(change)
        assert session.value("SELECT COUNT(*) FROM t") == 1
        assert finish(process).warnings == []
        for change in CHANGES:
            session.sql(change)
    assert_server_left_alone(source)


def test_environment_has_the_position(myhaul, source, table):
    stale = {"MYHAUL_SOURCE_COUNT": "7", "MYHAUL_GTID_SET": "stale"}
    assert variables(myhaul, source, env=stale) == position(source) | {"POSITION_EXACT": "1"}


@one_flavor
def test_environment_without_a_binlog(myhaul, new_server):
    found = variables(myhaul, new_server())
    assert [found[name] for name in ("BINLOG_FILE", "BINLOG_POSITION", "GTID_SET")] == ["", "", ""]


def test_environment_on_a_replica(myhaul, new_server, flavor):
    primary = new_server(*binlog_options(flavor, 11), tcp=True)
    replica = new_server(*binlog_options(flavor, 12))
    primary.create_database("replicated")
    expected = position(primary)
    place = (expected["BINLOG_FILE"], int(expected["BINLOG_POSITION"]))
    if replica.is_mariadb:
        replica.sql(f"CHANGE MASTER 'east' TO MASTER_HOST='127.0.0.1', MASTER_PORT={primary.port}, MASTER_USER='root'")
        replica.sql("START SLAVE 'east'")
        assert replica.value("SELECT MASTER_POS_WAIT(%s, %s, 60, 'east')", *place) >= 0
    else:
        replica.sql(
            f"CHANGE REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT={primary.port}, SOURCE_USER='root'"
            " FOR CHANNEL 'east'"
        )
        replica.sql("START REPLICA")
        assert replica.value("SELECT SOURCE_POS_WAIT(%s, %s, 60, 'east')", *place) >= 0

    expected |= {"CHANNEL": "east", "HOST": "127.0.0.1", "PORT": str(primary.port)}
    found = variables(myhaul, replica)
    assert found["SOURCE_COUNT"] == "1"
    assert {name: found[f"SOURCE_1_{name}"] for name in expected} == expected


@one_flavor
def test_command_starts_as_if_run_directly(myhaul, source):
    def unusual_signals():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    limit = ["prlimit", "--nofile=300:"]
    options = {"preexec_fn": unusual_signals, "umask": 0o002}
    probe = ["grep", "-hE", "^(Umask|SigBlk|SigIgn|Max open files)", "/proc/self/status", "/proc/self/limits"]
    direct = subprocess.run([*limit, *probe], capture_output=True, check=True, **options).stdout
    assert myhaul("lock", "--", *probe, on=source, prefix=limit, **options).output == direct

    with open(os.devnull) as extra:
        listed = myhaul("lock", "--", "sh", "-c", "ls /proc/$$/fd; :", on=source, pass_fds=[extra.fileno()])
    assert listed.stdout.split() == ["0", "1", "2"]


@one_flavor
def test_arguments_belong_to_the_command(myhaul, source):
    words = ["-pSECRET", "--help", "--", "", "$HOME; *"]
    assert myhaul("lock", "--", "printf", r"%s\n", *words, on=source).stdout.splitlines() == words


@pytest.mark.parametrize(("script", "status"), [("exit 4", 4), ("kill -KILL $$", 128 + signal.SIGKILL)])
def test_status_is_the_commands(myhaul, source, script, status):
    myhaul("lock", "--", "sh", "-c", script, on=source, status=status)
    assert_server_left_alone(source)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--"], "needs a command"),
        (["--frobnicate", "--", "touch", "ran"], "unknown option"),
        (["--", "touch", "ran"], "no-server"),
        # There is no server either, so the command is looked for first.
        (["--", "touch ran"], "no such executable file"),
    ],
)
def test_own_failure(myhaul, args, message):
    assert message in myhaul("lock", *args, status=OWN_FAILURE).stderr
    assert list(myhaul.home.iterdir()) == []


@one_flavor
def test_command_that_cannot_be_started(myhaul, source, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!{tmp_path}/missing\n")
    script.chmod(0o700)
    assert "cannot run" in myhaul("lock", "--", script, on=source, status=OWN_FAILURE).stderr
    assert_server_left_alone(source)


@pytest.mark.parametrize("lingers", [True, False])
def test_lost_lock_fails_a_command_that_succeeded(source, start_holding, lingers):
    process = start_holding(after="echo finished")
    drop_connections(source)
    if lingers:
        wait_until(lambda: "left to finish, although the lock was lost" in process.stderr, "the loss to be reported")
    result = finish(process, OWN_FAILURE)
    assert result.stdout == "finished\n"
    assert "the lock was lost" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_signal_frees_the_server_and_waits_for_the_command(source, db, table, start_holding, number):
    process = start_holding(
        before="trap 'echo terminated >&2' TERM",
        after="read -r line; echo finished",
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    process.send_signal(number)
    wait_until(lambda: "terminated" in process.stderr, "the command to get SIGTERM")
    source.sql(CHANGES[0], db=db)
    assert process.running
    assert finish(process, 128 + number).stdout == "finished\n"


def test_long_query_in_the_way(myhaul, source, db, table):
    query = "UPDATE t SET id = id + SLEEP(600)"
    with ThreadPoolExecutor() as pool, source.session(db) as session:
        writer = pool.submit(session.sql, query)
        try:
            wait_until(lambda: any(row[2] == "User sleep" for row in client_sessions(source)), "the query to run")
            result = myhaul("lock", "--lock-timeout", 2, "--", "echo", "ran", on=source, status=OWN_FAILURE)
            assert query in result.stderr
            assert result.stdout == ""
            assert not writer.done()
            assert myhaul("lock", "--kill-long-queries", "--", "echo", "ran", on=source).stdout == "ran\n"
        finally:
            drop_connections(source)
