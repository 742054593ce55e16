"""The command line as a person or a script meets it: help, mistakes, statuses, signals, the terminal, and info."""

import json
import os
import re
import select
import signal
import socket
import stat
from contextlib import suppress

import pytest

from harness.dumps import Dump
from harness.runner import ROOT, TIMEOUT
from harness.servers import quote, wait_until
from harness.terminal import Terminal

COMMANDS = ["dump", "load", "verify", "info", "cat", "copy", "backup", "prune", "lock"]
SECRET = "hunter2-Zq"

one_flavor = pytest.mark.parametrize("flavor", ["mariadb"])


@pytest.fixture
def start_stalled(myhaul, dump, tmp_path):
    """Starts a dump, and returns once it waits for the greeting of a server that never sends one."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        listener.listen()

        def start(*args, **options):
            process = myhaul.start("dump", "-o", dump, "-S", tmp_path / "s", *args, **options)
            assert select.select([listener], [], [], TIMEOUT)[0], process.stderr
            return process

        yield start


@pytest.fixture
def filled(source, db):
    source.script(
        "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');"
        "CREATE VIEW v AS SELECT id FROM t",
        db,
    )
    return db


@pytest.fixture
def account(source):
    source.sql("CREATE USER app@localhost IDENTIFIED BY %s", SECRET)
    source.sql("GRANT ALL ON *.* TO app@localhost")
    yield "app"
    source.sql("DROP USER app@localhost")


def test_help_lists_the_commands(myhaul):
    result = myhaul("--help")
    assert all(f"myhaul {command} " in result.stdout for command in COMMANDS)
    assert result.stderr == ""


@pytest.mark.parametrize("command", COMMANDS)
def test_help_of_a_command_has_examples_and_only_its_options(myhaul, command):
    text = myhaul(command, "--help").stdout
    assert f"\n  myhaul {command} -" in text
    assert ("--chunk-size" in text) == (command in ("dump", "copy", "backup"))
    assert ("--ssl-mode" in text) == (command not in ("info", "cat", "prune"))
    assert max(len(line) for line in text.splitlines() if not line.startswith("  myhaul ")) <= 80


def test_version(myhaul):
    assert re.fullmatch(r"myhaul \d+\.\d+\.\d+ \(.+\)\n", myhaul("--version").stdout)
    assert myhaul("version").stdout == myhaul("--version").stdout


def test_reference_page_is_current(myhaul):
    page = (ROOT / "docs/options.md").read_text()
    assert myhaul("option-docs").stdout == page, "run: build/myhaul option-docs > docs/options.md"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "a command must come first"),
        (["laod"], "Did you mean load?"),
        (["dump"], "dump needs -o DEST"),
        (["dump", "-o", "out", "--chunksize=1M"], "Did you mean --chunk-size?"),
        (["dump", "-o", "out", "--json"], "an option of info"),
        (["dump", "-o", "out", "\033[2J"], "unexpected argument '\\x1b[2J'"),
        (["dump", "-o", "out", "-p", SECRET], "with no space"),
        (["dump", "-o", "out", "-p"], "no terminal"),
        (["dump", "-o", "out", "-x", "("], "--regex"),
        (["dump", "-o", "out", "--no-data", "--no-schemas"], "leave nothing"),
        (["dump", "-o", "out", "-L", "missing/log"], "log file missing/log"),
        (["dump", "-o", "out", "--defaults-file=missing"], "option file missing"),
        (["load", "-d", "missing"], "missing"),
    ],
)
def test_wrong_usage_is_one_line_and_touches_nothing(myhaul, args, message):
    result = myhaul(*args, status=2)
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert SECRET not in line
    assert result.stdout == ""
    assert list(myhaul.home.iterdir()) == []


def test_absent_server_is_status_1(myhaul, dump):
    assert "no-server" in myhaul("dump", "-o", dump, status=1).stderr
    assert not dump.exists()


@pytest.mark.parametrize("command", ["load", "verify", "info"])
def test_directory_without_a_manifest_is_status_3(myhaul, dump, command):
    dump.mkdir()
    (dump / "catalog.jsonl").touch()
    assert "manifest" in myhaul(command, "-d", dump, status=3).stderr


def test_a_file_of_a_dump_is_not_run_as_a_script(myhaul, dump):
    Dump.from_fixture(dump)
    assert "name that one's folder" in myhaul("load", "-d", dump / "manifest.json", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_is_named_and_sets_the_status(start_stalled, dump, number):
    process = start_stalled(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    process.send_signal(number)
    assert number.name in process.wait(128 + number).stderr
    assert not dump.exists()


def test_ignored_hangup_stays_ignored(start_stalled):
    process = start_stalled(prefix=["nohup"])
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGTERM)
    process.wait(128 + signal.SIGTERM)


def test_second_signal_ends_a_run_that_cannot_clean_up(myhaul, dump, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    process = myhaul.start("dump", "-o", dump, "-O", fifo)

    def open_once_it_is_read():
        with suppress(OSError):
            return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)

    def insist():
        process.send_signal(signal.SIGTERM)
        return not process.running

    with os.fdopen(wait_until(open_once_it_is_read, "the list to be opened"), "w"):
        wait_until(insist, "the process to end")
    process.wait(128 + signal.SIGTERM)


@pytest.mark.parametrize("form", ["-p{}", "--password={}"])
def test_password_is_not_in_the_process_list(start_stalled, form):
    process = start_stalled(form.format(SECRET), "-uapp")
    with open(f"/proc/{process.pid}/cmdline") as file:
        words = file.read()
    assert "-uapp" in words
    assert SECRET[1:] not in words


@one_flavor
@pytest.mark.parametrize(("password", "status"), [(SECRET, 0), (SECRET + "x", (1, 2))])
def test_password_is_in_no_log_and_no_dump(myhaul, source, filled, account, dump, tmp_path, password, status):
    log = tmp_path / "log"
    args = ["-B", filled, "-o", dump, f"-p{password}", "-v", "-L", log, "--compress=none"]
    result = myhaul("dump", *args, on=source, user=account, status=status)
    assert result.stderr.splitlines()[-1] in log.read_text()
    assert SECRET not in result.stderr
    assert not any(SECRET.encode() in path.read_bytes() for path in [log, *dump.rglob("*")] if path.is_file())


@one_flavor
def test_prompt_does_not_echo(myhaul, source, filled, account, dump, terminal):
    process = myhaul.start(
        "dump",
        "-B",
        filled,
        "-o",
        dump,
        "-p",
        on=source,
        user=account,
        stdin=terminal.device,
        prefix=Terminal.CONTROLLING,
    )
    terminal.expect("password: ")
    terminal.type(SECRET + "\r")
    process.wait()
    assert SECRET not in terminal.expect("\n")
    assert terminal.echoes


def test_interrupted_prompt_restores_the_echo(myhaul, dump, terminal):
    process = myhaul.start(
        *["dump", "-o", dump, "--password"],
        stdin=terminal.device,
        prefix=Terminal.CONTROLLING,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    terminal.expect("password: ")
    assert not terminal.echoes
    terminal.type("half\x03")
    process.wait(128 + signal.SIGINT)
    assert terminal.echoes


@one_flavor
@pytest.mark.parametrize(("term", "has_bar"), [("xterm", True), ("dumb", False)])
def test_progress_bar_gives_way_to_the_summary(myhaul, source, filled, dump, terminal, term, has_bar):
    myhaul("dump", "-B", filled, "-o", dump, on=source, stderr=terminal.device, env={"TERM": term})
    shown = terminal.expect("binlog position")
    assert bool(re.search(r"dumping +\d+% \[[#-]+\] +\d+ rows", shown)) == has_bar
    assert ("\033" in shown) == has_bar
    assert "100%" not in shown
    assert shown.split("\033[K")[-1].splitlines()[-1].startswith("dumped 1 table")


@one_flavor
@pytest.mark.parametrize("columns", [8, 30])
def test_progress_fits_a_narrow_terminal_and_has_no_colour(myhaul, source, filled, dump, terminal, columns):
    terminal.resize(columns)
    myhaul("dump", "-B", filled, "-o", dump, on=source, stderr=terminal.device, env={"TERM": "xterm", "NO_COLOR": "1"})
    shown = terminal.expect("binlog position")
    assert set(re.findall(r"\033\[[\d;]*.", shown)) == {"\033[K"}
    bars = [piece for piece in re.split(r"[\r\n]|\033\[K", shown) if "%" in piece]
    assert 0 < max(map(len, bars)) < columns


def test_each_command_ends_with_a_summary(myhaul, source, target, filled, dump):
    counts = r"1 table and 1 other object in 1 database: 3 rows, \d+ B in .+ \(.+B/s\)"
    runs = [
        (["dump", "-B", filled, "-o", dump], source, rf"dumped {counts}; binlog position binlog\.\d+:\d+"),
        (["verify", "-d", dump], None, rf"verified {counts}; files only, no server was compared"),
        (["load", "-d", dump], target, rf"loaded {counts}"),
        (["load", "-d", dump, "--drop-table", "--verify"], target, rf"loaded {counts}; the server matches the dump"),
        (["verify", "-d", dump, "--server"], target, rf"verified {counts}; the server matches the dump"),
    ]
    for args, server, summary in runs:
        result = myhaul(*args, on=server)
        assert re.fullmatch(summary, result.stderr.splitlines()[-1])
        assert result.stdout == ""


@one_flavor
def test_quiet_run_with_a_log_file(myhaul, source, filled, dump, tmp_path):
    log = tmp_path / "log"
    assert myhaul("dump", "-B", filled, "-o", dump, "-q", "-L", log, on=source, umask=0).stderr == ""
    assert re.search(r"^\d{4}-\d\d-\d\dT[\d:]{8}Z dumped 1 table", log.read_text(), re.MULTILINE)
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [log, dump, *dump.rglob("*")])


@one_flavor
def test_closed_stderr_does_not_spoil_the_dump(myhaul, source, filled, dump):
    myhaul("dump", "-B", filled, "-o", dump, "-v", on=source, prefix=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"])
    myhaul("verify", "-d", dump)


def test_info_needs_no_data_file(myhaul, source, filled, dump):
    myhaul("dump", "-B", filled, "-o", dump, "--where", "id > 1", on=source)
    (chunk,) = (path for path in (dump / "data").rglob("*") if path.is_file())
    stored = chunk.stat().st_size
    chunk.unlink()

    report = json.loads(myhaul("info", "-d", dump, "--json").stdout)
    (table,) = report["tables"]
    assert (table["database"], table["name"], table["where"]) == (filled, "t", "id > 1")
    assert (table["rows"], table["chunks"], table["file_bytes"]) == ("2", "1", str(stored))
    assert report["totals"]["rows"] == "2"
    assert report["objects"]["view"] == 1
    assert report["consistent"] is True
    assert report["source"]["flavor"] == ("mariadb" if source.is_mariadb else "mysql")

    text = myhaul("info", "-d", dump).stdout
    assert "{binlog_file}:{binlog_position}".format(**report["position"]) in text
    assert "1 database, 1 table, 1 view" in text
    assert "id > 1" in text
    assert re.search(rf"^{filled}\.t +2 +1 +\d+ B +{stored} B$", text, re.MULTILINE)


@one_flavor
def test_info_keeps_names_harmless_and_aligned(myhaul, source, db, dump):
    names = ["a\033[2J\nb", "表表"]
    for name in names:
        source.sql(f"CREATE TABLE {quote(name)} (id INT)", db=db)
    myhaul("dump", "-B", db, "-o", dump, on=source)

    text = myhaul("info", "-d", dump).stdout
    assert "a\\x1b[2J\\x0ab" in text
    assert len({len(line.replace("表", "xx")) for line in text.split("\n\n")[1].splitlines()}) == 1
    report = myhaul("info", "-d", dump, "--json").stdout
    assert report.isascii()
    assert sorted(table["name"] for table in json.loads(report)["tables"]) == names


IDLE_SOURCE = {"channel": "", "host": "db1", "port": 3306, "position_exact": False}


def test_info_shows_a_replicas_sources(myhaul, dump):
    library = Dump.from_fixture(dump)
    assert json.loads(myhaul("info", "-d", dump, "--json").stdout)["sources"] == []
    place = {"binlog_file": "log.000002", "binlog_position": "5000000000", "gtid_set": "0-1-7"}
    busy = {"channel": "east", "host": "db2", "port": 3307, "position_exact": True, **place}
    library.header["sources"] = [IDLE_SOURCE, busy]
    library.seal()

    report = json.loads(myhaul("info", "-d", dump, "--json").stdout)
    assert report["sources"] == [IDLE_SOURCE | dict.fromkeys(place), busy]
    assert re.findall(r"Replica of +(.*)", myhaul("info", "-d", dump).stdout) == [
        "db1:3306, no binlog position (not exact)",
        "db2:3307 (channel east), position log.000002:5000000000, GTID set 0-1-7",
    ]


@pytest.mark.parametrize("sources", ["db1", [1], [IDLE_SOURCE | {"binlog_position": "x"}], [IDLE_SOURCE] * 1025])
def test_malformed_sources_are_damage(myhaul, dump, sources):
    library = Dump.from_fixture(dump)
    library.header["sources"] = sources
    library.seal()
    assert "source" in myhaul("info", "-d", dump, status=3).stderr.replace(str(dump), "")


@one_flavor
def test_failed_write_to_stdout_is_an_error(myhaul, source, filled, dump):
    myhaul("dump", "-B", filled, "-o", dump, on=source)
    with open("/dev/full", "w") as full:
        assert "No space" in myhaul("info", "-d", dump, stdout=full, status=1).stderr
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as broken:
        assert "Broken pipe" in myhaul("info", "-d", dump, "--json", stdout=broken, status=1).stderr
