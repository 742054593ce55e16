"""Slips and damage that are rare, each with its status and its cause."""

import gzip
import shlex
import shutil
from contextlib import closing

import pytest

from harness.runner import Myhaul

pytestmark = pytest.mark.parametrize("flavor", ["mariadb"])

SCHEMA = """
CREATE DATABASE d; USE d;
CREATE TABLE p (id INT PRIMARY KEY, v VARCHAR(9), twice INT AS (id * 2) STORED);
INSERT INTO p (id, v) VALUES (1, 'a'), (2, 'b');
CREATE TABLE c (id INT PRIMARY KEY, p INT, CONSTRAINT up FOREIGN KEY (p) REFERENCES p (id));
INSERT INTO c VALUES (1, 1);
CREATE TABLE h (id INT) WITH SYSTEM VERSIONING; INSERT INTO h VALUES (1);
CREATE VIEW w AS SELECT id FROM p;
"""


@pytest.fixture
def files(myhaul, source, load_once, tmp_path_factory):
    """Fresh copies, in the folder where myhaul runs."""
    shared = tmp_path_factory.getbasetemp() / "refusals"
    if not shared.exists():
        shared.mkdir()
        (shared / "schema.sql").write_text(SCHEMA)
        load_once(shared / "schema.sql")
        with closing(Myhaul(shared)) as runner:
            runner("dump", "-B", "d", "-o", "dump", on=source)
            runner("dump", "-B", "d", "-o", "rows", "--no-schemas", on=source)
            runner("backup", "-B", "d", "-o", "repo", on=source)
            runner("mydumper", "-B", "d", "-T", "d.p,d.c", "-o", "theirs", on=source)
        shutil.rmtree(shared / "theirs/myhaul")
        (shared / "utf16.sql").write_text("SELECT 1;", encoding="utf-16")
        (shared / "latin1.txt").write_bytes(b"d.caf\xe9\n")
        (shared / "ask.cnf").write_text("[myhaul-target]\npassword\n")
    load_once(shared / "schema.sql")
    return shutil.copytree(shared, myhaul.home, dirs_exist_ok=True)


SLIPS = {
    "load -d dump --replace-definer app": "takes an account as user@host",
    "load -d dump --replace-definer a@b --skip-definer": "contradict each other",
    "load -d utf16.sql": "is UTF-16",
    "load -d rows": "does not exist, and",
    "load -d dump --identity absent": "cannot open absent",
    "load -d dump -O latin1.txt": "not UTF-8",
    "load -d dump -O dump": "cannot read dump",
    "load -d dump --replicate --replicate-position 157": "takes FILE:POSITION",
    "load -d dump --replicate --replicate-gtid 'a;b'": "is no set of GTIDs",
    "load -d dump --disable-redo-log": "needs MySQL 8.0.21",
    "load -d - --before 2026-01-01": "a stream is none",
    "load -d theirs --exec-per-thread cat": "go together",
    "load -d theirs --exec-per-thread absent --exec-per-thread-extension .x": "a program that can be run",
    "info -d schema.sql": "only an SQL script",
    "info -d dump --json --replication-sql": "Give only one",
    "cat -d dump --format tsv": "sql, csv or parquet",
    "cat -d rows --no-data": "nothing is left to do",
    "dump -B d -o new --exec-per-thread cat --exec-per-thread-extension .x": "needs --layout mydumper",
    "dump -B d -o - --layout mydumper --users": "no place for the accounts",
    "dump -B d -o new --layout mydumper --format parquet": "myloader cannot read Parquet",
    "dump -B d -o new --where 'id < 0'": "matches no row",
    "backup -B d -o schema.sql/new": "cannot create the directory",
    "copy -B d --defaults-file ask.cnf --to mysql://root@/?socket=none": "cannot be asked for",
    "mydumper -o new stray": "belongs to no option",
    "mydumper -o new --threads": "needs a value",
    "mydumper -o new --insert-ignore --replace": "contradict each other",
    "mydumper -o new --fields-terminated-by ';'": "need --format LOAD_DATA or CSV",
    "mydumper -B d -o new --csv --fields-terminated-by n": "may begin with a letter",
    "mydumper -B d -o new --csv --fields-terminated-by '\"'": "must begin with different characters",
    "mydumper -o new --verbose loud": "not 'loud'",
    "mydumper -o new --format xml": "not 'xml'",
    "mydumper -o new --sync-thread-lock-mode maybe": "not 'maybe'",
    "myloader -d theirs --purge-mode maybe": "not 'maybe'",
    "myloader": "needs",
}


@pytest.mark.parametrize("command", SLIPS)
def test_a_slip(myhaul, source, target, files, command):
    server = target if "load" in command.split()[0] else source
    assert SLIPS[command] in myhaul(*shlex.split(command), on=server, status=2).stderr
    assert not target.databases()
    assert not (files / "new").exists()


def replace(old, new):
    def edit(path):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return edit


def copy_to(name):
    return lambda path: shutil.copy(path, path.with_name(name))


DAMAGE = [
    ("d.p-schema.sql", lambda path: path.write_text(""), "does not create one table"),
    ("d.p-schema.sql", lambda path: path.unlink(), "d.p-schema.sql"),
    ("d.p-schema.sql", lambda path: path.write_text(path.read_text() + "DELETE FROM c;\n"), "does not write: DELETE"),
    ("d.p-schema.sql", copy_to("d.other-schema.sql"), "twice"),
    ("d.p.*.sql", replace("INTO `p`", "INTO `c`"), "it has rows of"),
    ("d.p.*.sql", replace("`v`", "`x`"), "it has a column x"),
    ("d.p.*.sql", replace("+00:00", "+01:00"), "sets a time zone"),
    ("d.p.*.sql", lambda path: path.write_text(path.read_text().rstrip(";\n") + ",\n"), "cut short"),
    ("d.p.*.sql", lambda path: path.write_text(path.read_text().partition("INSERT")[0]), "cut short"),
    ("d.p.*.sql", lambda path: path.rename(f"{path}.lz4"), "has passed through a program"),
    ("d.p.*.sql", lambda path: path.with_suffix(".sql.gz").write_bytes(gzip.compress(b"")), "Move one away"),
    ("metadata", replace("Finished dump", "Stopped"), "it is cut short, or the dump was"),
]


@pytest.mark.parametrize(("pattern", "spoil", "cause"), DAMAGE)
def test_damage_in_mydumpers_layout(myhaul, target, files, pattern, spoil, cause):
    (path,) = (files / "theirs").glob(pattern)
    spoil(path)
    assert cause in myhaul("load", "-d", "theirs", on=target, status=(2, 3)).stderr
    assert not target.databases()


@pytest.mark.parametrize(
    ("state", "status", "cause"),
    [
        ("{", 0, "is damaged. No backup depends on it"),
        ('{"format": "myhaul-repository", "version": 99}', 1, "has version 99"),
    ],
)
def test_a_state_file_that_is_not_understood_costs_no_backup(myhaul, files, state, status, cause):
    (files / "repo/myhaul-repository.json").write_text(state)
    assert cause in myhaul("prune", "-d", "repo", "--keep-last", 1, status=status).stderr
    assert list(files.glob("repo/*/manifest.json"))


IN_THE_WAY = [
    ("ALTER TABLE p DROP v", "-d dump -T p --if-exists truncate", "has no stored column v"),
    ("DO 1", "-d dump -T h --if-exists truncate", "has a history"),
    ("DROP VIEW w; CREATE TABLE w (id INT)", "-d dump --if-exists fill", "stands where the dump has a view"),
]


@pytest.mark.parametrize(("change", "options", "cause"), IN_THE_WAY)
def test_what_is_in_the_way_keeps_its_rows(myhaul, target, files, change, options, cause):
    myhaul("load", "-d", "dump", on=target)
    target.script(change, "d")
    assert cause in myhaul("load", *options.split(), on=target, status=2).stderr
    assert target.sql("SELECT COUNT(*) FROM d.p UNION ALL SELECT COUNT(*) FROM d.h") == [(2,), (1,)]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("load -d dump -T c", "points at"),
        ("cat -d dump -T p --format csv", "no values of generated columns, such as twice"),
    ],
)
def test_a_part_is_warned_of(myhaul, target, files, command, warning):
    assert warning in " ".join(myhaul(*command.split(), on=target).warnings)
