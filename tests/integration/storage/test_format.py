"""docs/format.md is true, and dumps of each format version always load."""

import json
import os
import re
import shlex
import stat
import subprocess

import pytest

from harness.compare import assert_same, differences
from harness.dumps import FIXTURE_NAMES, FIXTURES, Dump
from harness.runner import ROOT
from harness.servers import clean_environment

PAGE = (ROOT / "docs/format.md").read_text()
SOURCE = FIXTURES / "source.sql"


def code_block(language):
    (block,) = re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.M | re.S)
    return block


@pytest.fixture
def library(source, load_once):
    load_once(SOURCE)


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_fixture_verifies(myhaul, name):
    assert "49 rows" in myhaul("verify", "-d", FIXTURES / name).stderr


@pytest.mark.parametrize("local_infile", [1, 0], ids=["infile", "insert"])
@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_fixture_loads(myhaul, source, target, library, name, local_infile):
    with target.globals(local_infile=local_infile):
        assert myhaul("load", "-d", FIXTURES / name, on=target).warnings == []
    found = differences(source, target, "library")
    # The definitions are in MySQL's words, and MariaDB keeps some of them as they were typed.
    assert [str(each) for each in found if each.kind == "rows" or "only on" in each.detail] == []
    assert target.sql("SELECT fine(2), COUNT(*) FROM lent", db="library") == [(6, 4)]


@pytest.mark.parametrize("rows_as", ["tsv", "sql"])
def test_fixture_of_format_2_loads(myhaul, source, target, load_once, rows_as):
    kind = "mariadb" if source.is_mariadb else "mysql"
    folder = FIXTURES.with_name("format-2")
    load_once(folder / f"{kind}.sql")
    assert myhaul("load", "-d", folder / f"{kind}-{rows_as}", "--verify", on=target).warnings == []
    assert_same(source, target, "notes")


def test_repository_fixture(myhaul, target):
    repository = FIXTURES / "repository"
    plain, encrypted = json.loads(myhaul("info", "-d", repository, "--json").stdout)["backups"]
    assert (plain["encrypted"], encrypted["encrypted"]) == (False, True)
    assert "49 rows" in myhaul("verify", "-d", repository, "--before", encrypted["time"]).stderr
    myhaul("load", "-d", repository, "--identity", FIXTURES / "repository.key", "--verify", on=target)
    assert target.sql("SELECT fine(2), COUNT(*) FROM lent", db="library") == [(6, 4)]


def test_unknown_keys_are_ignored(myhaul, dump):
    library = Dump.from_fixture(dump)
    for record in [library.manifest, library.header, *library.objects, *library.chunks]:
        record["later"] = {"anything": [1, None]}
    library.object("books")["columns"][0]["later"] = True
    library.seal()
    assert "49 rows" in myhaul("verify", "-d", dump).stderr


def test_page_names_every_key():
    fields = (ROOT / "src/layout/native/records.c").read_text()
    keys = set(re.findall(r'(?:REQUIRED|OPTIONAL|CHOICE)\(Mh\w+, "(\w+)"', fields))
    fixture = Dump(FIXTURES / "tsv-zstd")
    keys |= set(re.findall(r'json_object_set_new\(json, "(\w+)"', fields))
    keys = keys.union(fixture.manifest, fixture.header, *fixture.objects, *fixture.chunks)
    records = PAGE[PAGE.index("## Records") : PAGE.index("## Values")]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", records, re.M))
    assert set(re.findall(r"`(\w+)`", first_cells)) == keys


def test_digest_follows_the_page(myhaul, source, library, dump):
    page = {}
    exec(code_block("python"), page)
    myhaul("dump", "-B", "library", "-o", dump, on=source)
    for each in (Dump(dump), Dump(FIXTURES / "tsv-zstd")):
        computed = [page["digest"](each.text(chunk), each.object(chunk["table"])["columns"]) for chunk in each.chunks]
        assert len(computed) >= 4
        assert computed == [chunk["digest"] for chunk in each.chunks]


def test_digest_ignores_format_and_chunking():
    def total(name, table):
        return sum(int(chunk["digest"], 16) for chunk in Dump(FIXTURES / name).chunks_of(table)) % 2**128

    assert len({len(Dump(FIXTURES / name).chunks) for name in FIXTURE_NAMES}) > 1
    for table in ("books", "kinds", "loans", "visits"):
        assert len({total(name, table) for name in FIXTURE_NAMES}) == 1


def procedure(rows_as):
    """The page's commands, with the change that its last table gives for this format."""
    script = code_block("sh").replace(".tsv.", f".{rows_as}.")
    if rows_as == "csv":
        (clause,) = re.findall(r"After `binary`, add `(.*)`", PAGE)
        return script.replace("SET binary", f"SET binary {clause}")
    return re.sub(r' -e ".*?"', "", script, flags=re.S) if rows_as == "sql" else script


@pytest.mark.parametrize("rows_as", ["tsv", "csv", "sql"])
def test_restore_without_myhaul(myhaul, source, target, library, dump, rows_as):
    myhaul("dump", "-B", "library", "-o", dump, "--format", rows_as, on=source)
    client = "mariadb" if target.is_mariadb else target.program.with_name("mysql")
    connect = shlex.join(["command", str(client), "--no-defaults", f"--socket={target.socket}", "--user=root"])
    script = f'mysql() {{ {connect} "$@"; }}\n{procedure(rows_as)}'
    environment = clean_environment() | {"HOME": str(myhaul.home)}
    done = subprocess.run(["bash", "-c", script], cwd=dump, env=environment, capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [str(each) for each in differences(source, target, "library") if each.name == "books"] == []


def test_files_are_listed_and_private(myhaul, source, library, dump):
    myhaul("dump", "-B", "library", "-o", dump, on=source, umask=0)
    checked = subprocess.run(
        ["sha256sum", "--strict", "-c", "SHA256SUMS"],
        cwd=dump,
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        text=True,
        check=True,
    )
    files = {str(path.relative_to(dump)) for path in dump.rglob("*") if path.is_file()}
    assert set(checked.stdout.splitlines()) == {f"{name}: OK" for name in files - {"SHA256SUMS", "manifest.json"}}
    assert {stat.filemode(path.stat().st_mode) for path in [dump, *dump.rglob("*")]} == {"drwx------", "-rw-------"}
