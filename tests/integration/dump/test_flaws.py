"""An object that cannot be carried costs status 3, and never the rest of the dump."""

import json
import subprocess

import pytest

from harness.dumps import Dump
from harness.tap import Tap

pytestmark = pytest.mark.parametrize("flavor", ["mariadb"])

SCHEMA = """
CREATE TABLE kept (id INT PRIMARY KEY); INSERT INTO kept VALUES (1);
CREATE TABLE odd (id INT PRIMARY KEY, body TEXT); INSERT INTO odd VALUES (2, 'real');
CREATE TRIGGER on_odd BEFORE INSERT ON odd FOR EACH ROW SET NEW.body = 'fired';
CREATE VIEW over_odd AS SELECT id, body FROM odd;
CREATE VIEW over_view AS SELECT id FROM over_odd;
"""
TAIL = ",\n  PRIMARY KEY (`id`)\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci"
# As servers that are not to be had here would print the table.
PRINTED = {
    "xmltype": "CREATE TABLE `odd` (\n  `id` int NOT NULL,\n  `body` xmltype DEFAULT NULL" + TAIL,
    "masking policy": "CREATE TABLE `odd` (\n  `id` int NOT NULL,\n  `body` text MASKING POLICY `hide`" + TAIL,
    "would refuse": "CREATE TABLE `other` (\n  `id` int NOT NULL,\n  `body` text" + TAIL,
}


class Printer(Tap):
    """Answers with `text` for the definition of table odd."""

    def __init__(self, server, text):
        super().__init__(server)
        self.text = text

    def rewrite(self, statement):
        if statement.text.upper().startswith("SHOW CREATE TABLE") and statement.text.endswith("`odd`"):
            return f"SELECT 'odd', X'{self.text.encode().hex()}'"
        return None


@pytest.fixture
def odd_source(myhaul, source, db):
    source.script(SCHEMA, db)

    def run(command, *options, printed="xmltype", status=3):
        with Printer(source, PRINTED[printed]).running(myhaul, command, "-B", db, *options) as process:
            return process.wait(status)

    return run


@pytest.fixture
def without_odd(tmp_path, db):
    path = tmp_path / "omitted"
    path.write_text(f"{db}.odd\n")
    return ["-O", path]


def tables(server, db):
    return sorted(name for (name,) in server.sql("SHOW TABLES", db=db))


@pytest.mark.parametrize("printed", PRINTED)
def test_the_rest_is_dumped_and_loaded(myhaul, odd_source, target, db, dump, printed):
    said = odd_source("dump", "-o", dump, printed=printed).stderr
    assert f"table {db}.odd" in said
    assert printed in said
    info = json.loads(myhaul("info", "-d", dump, "--json").stdout)
    assert any(entry["name"] == "odd" and printed in entry["message"] for entry in info["warnings"])
    myhaul("verify", "-d", dump, status=3)
    myhaul("load", "-d", dump, "--dry-run", on=target, status=3)

    assert f"table {db}.odd" in myhaul("load", "-d", dump, on=target, status=3).stderr
    assert tables(target, db) == ["kept", "over_odd", "over_view"]
    assert target.sql("SELECT id FROM kept", db=db) == [(1,)]


def test_a_filter_brings_status_0_back(myhaul, odd_source, target, db, dump, tmp_path, without_odd):
    odd_source("dump", "-o", dump, "--dry-run")
    odd_source("dump", "-o", tmp_path / "filtered", *without_odd, status=0)
    odd_source("dump", "-o", tmp_path / "schema", "--no-data", status=0)
    odd_source("dump", "-o", dump)
    myhaul("load", "-d", dump, *without_odd, "--verify", on=target)
    assert target.sql("SELECT id FROM kept", db=db) == [(1,)]


@pytest.mark.parametrize("printed", ["xmltype", "masking policy"])
def test_a_live_table_is_not_given_up_for_it(myhaul, odd_source, target, db, dump, printed):
    odd_source("dump", "-o", dump, printed=printed)
    target.create_database(db)
    target.script(SCHEMA + "UPDATE odd SET body = 'live'; DELETE FROM kept;", db)
    for option in (["--drop-table"], ["--if-exists", "truncate"]):
        myhaul("load", "-d", dump, *option, on=target, status=3)
        assert target.sql("SELECT body FROM over_odd", db=db) == [("live",)]
        assert target.sql("SELECT id FROM kept", db=db) == [(1,)]
        assert len(target.sql("SHOW TRIGGERS", db=db)) == 1


@pytest.mark.parametrize("way", ["stream", "mydumper", "cat", "copy"])
def test_every_way_keeps_the_rest(myhaul, odd_source, target, db, dump, way):
    if way == "copy":
        odd_source("copy", "--to", target.url)
    elif way == "stream":
        dump.write_bytes(odd_source("dump", "-o", "-").output)
        with subprocess.Popen(["cat", dump], stdout=subprocess.PIPE) as pipe:
            myhaul("load", "-d", "-", on=target, stdin=pipe.stdout, status=3)
    elif way == "cat":
        odd_source("dump", "-o", dump)
        target.script(myhaul("cat", "-d", dump, status=3).output)
    else:
        odd_source("dump", "-o", dump, "--layout", "mydumper")
        myhaul("load", "-d", dump, on=target, status=3)
    assert tables(target, db) == ["kept", "over_odd", "over_view"]
    assert target.sql("SELECT id FROM kept", db=db) == [(1,)]


def test_a_kind_that_myhaul_does_not_know(myhaul, source, target, db, dump):
    class Lister(Tap):
        def rewrite(self, statement):
            return statement.text.replace("TABLE_TYPE, ENGINE", "IF(TABLE_NAME = 'odd', 'CUBE', TABLE_TYPE), ENGINE")

    source.script(SCHEMA, db)
    with Lister(source).dumping(myhaul, "-B", db, "-o", dump) as process:
        assert "it is a CUBE" in process.wait(3).stderr
    myhaul("load", "-d", dump, on=target, status=3)
    assert tables(target, db) == ["kept", "over_odd", "over_view"]


def test_a_history_by_transaction_id_keeps_its_current_rows(myhaul, source, target, db, dump):
    source.script(
        """CREATE TABLE t (id INT PRIMARY KEY, a INT, s BIGINT UNSIGNED AS ROW START, e BIGINT UNSIGNED AS ROW END,
               PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING;
           INSERT INTO t (id, a) VALUES (1, 1), (2, 2); UPDATE t SET a = 3 WHERE id = 2;""",
        db,
    )
    assert "transaction id" in myhaul("dump", "-B", db, "-o", dump, on=source, status=3).stderr
    myhaul("load", "-d", dump, on=target, status=3)
    assert target.sql("SELECT id, a FROM t ORDER BY id", db=db) == [(1, 1), (2, 3)]


def test_a_warning_of_format_1_is_a_flaw(myhaul, target, dump):
    old = Dump.from_fixture(dump)
    table = next(record for record in old.objects if record["kind"] == "table")
    table["warning"] = "a member is printed as ?"
    old.seal()
    assert "printed as ?" in myhaul("load", "-d", dump, on=target, status=3).stderr


@pytest.mark.parametrize("place", ["directory"], indirect=True)
def test_flawed_backups_do_not_push_out_the_last_whole_one(nightly, odd_source, place, tmp_path):
    whole = nightly.make(at="2020-01-01T00:00:00Z")
    metrics = tmp_path / "metrics"
    odd_source("backup", "-o", place)
    (first,) = set(place.folders()) - {whole}
    place.move_backup(first, "2020-01-02T00:00:00Z")
    odd_source("backup", "-o", place, "--keep-last", 1, "--metrics-file", metrics)

    oldest, newest = nightly.listed()
    assert oldest == whole
    assert not newest.startswith("2020")
    lines = [line for line in metrics.read_text().splitlines() if not line.startswith("#")]
    gauges = {line.partition("{")[0].removeprefix("myhaul_backup_"): float(line.split()[-1]) for line in lines}
    assert (gauges["success"], gauges["exit_status"], gauges["flawed_objects"]) == (0, 3, 2)
