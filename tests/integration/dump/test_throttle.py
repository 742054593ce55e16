"""The limits on what a dump may cost the server."""

from contextlib import ExitStack

import pytest

from harness.aftermath import assert_dump_left_nothing
from harness.busy import Gate, Pending, create_table
from harness.dumps import Dump
from harness.servers import wait_until

ROWS = 300
MOST_THREADS = 8


@pytest.fixture
def start(myhaul, source, db, dump):
    """Starts a dump of 300 KB."""
    create_table(source, db, "t", ROWS, gated=True)
    return lambda *options: myhaul.start("dump", "-B", db, "-o", dump, "-t", 2, *options, on=source)


@pytest.fixture
def gate(source, db):
    with Gate(source) as gate:
        yield gate


def await_line(process, text):
    wait_until(lambda: text in process.stderr or not process.running, f"a line with {text!r}")
    assert text in process.stderr


def test_limits_that_are_not_reached_change_nothing(start, dump):
    limits = ["--max-rate", "100M", "--max-load", "Threads_running=1000", "--max-duration", 600]
    result = start(*limits, "--warn-history", 10**9).wait()
    assert result.warnings == []
    assert "--max-load" not in result.stderr
    assert Dump(dump).manifest["rows"] == str(ROWS)


@pytest.mark.parametrize("chunk_size", ["8K", pytest.param("64M", marks=pytest.mark.exhaustive)])
def test_max_rate_holds_a_dump_past_its_window(source, start, dump, chunk_size):
    process = start("--max-rate", "10K", "--chunk-size", chunk_size, "--max-duration", 1)
    assert "--max-duration" in process.wait(1).stderr
    assert_dump_left_nothing(source, dump)


def test_max_duration_ends_a_running_statement(source, start, dump, gate):
    assert "--max-duration" in start("--where", Gate.CONDITION, "--max-duration", 1).wait(1).stderr
    assert_dump_left_nothing(source, dump, gate.session)


@pytest.mark.threaded
def test_max_load_pauses_until_the_load_falls(source, start, dump, gate):
    # An optimistic dump has no reason to wait for the statements that make the load.
    options = ["--lock", "optimistic", "--max-load", f"Threads_running={MOST_THREADS}", "--chunk-size", "8K"]
    with ExitStack() as load:
        for _ in range(MOST_THREADS + 1):
            load.enter_context(Pending(source, f"DO {Gate.PASS}"))
        gate.await_arrival(MOST_THREADS + 1)
        assert "--max-duration" in start(*options, "--max-duration", 1).wait(1).stderr

        process = start(*options)
        await_line(process, "--max-load")
        assert process.running
    process.wait()
    assert Dump(dump).manifest["rows"] == str(ROWS)


@pytest.mark.parametrize("limit", ["Threads_running", "Threads_running=many", "=5", "No_such_status=5"])
def test_bad_max_load(source, start, dump, limit):
    assert "--max-load" in start("--max-load", limit).wait((1, 2)).stderr
    assert_dump_left_nothing(source, dump)


@pytest.mark.slow
def test_long_history_list_is_reported_once(source, db, start, gate):
    process = start("--where", Gate.CONDITION, "--warn-history", 200)
    gate.await_arrival()
    source.script("".join(f"UPDATE t SET origin = '{number}' WHERE id = 1;" for number in range(500)), db)
    await_line(process, "history list")
    gate.open()
    assert len([line for line in process.wait().warnings if "history list" in line]) == 1
