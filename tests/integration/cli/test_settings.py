"""A setting that would change the result or the security is honoured or refused."""

import hashlib
import json

import pytest

from harness.backups import new_identity

pytestmark = pytest.mark.parametrize("flavor", ["mariadb"])

REAL = "real@example.com"


def write(path, text):
    path.write_text(text)
    path.chmod(0o600)
    return path


@pytest.fixture
def people(source, db):
    source.script(
        f"CREATE TABLE u (id INT PRIMARY KEY, email TEXT, phone TEXT); INSERT INTO u VALUES (1, '{REAL}', '1');"
        "CREATE TABLE other (id INT)",
        db,
    )


@pytest.mark.usefixtures("people")
@pytest.mark.parametrize(
    "rule",
    ["`email` = constant 'x'", "where = id > 1", "limit = 0", "object_to_export = SCHEMA", "object_to_import = NONE"],
)
def test_rules_that_the_dump_has_not_had_are_refused(myhaul, source, target, db, dump, tmp_path, rule):
    weaker = write(tmp_path / "weaker.cnf", f"[`{db}`.`u`]\n`phone` = null\n")
    myhaul("dump", "--defaults-file", weaker, "-B", db, "-o", dump, on=source)
    script = write(tmp_path / "a.sql", myhaul("cat", "-d", dump).stdout)
    rules = write(tmp_path / "rules.cnf", f"[`{db}`.`u`]\n{rule}\n")
    for command, place in [("load", dump), ("myloader", dump), ("cat", dump), ("load", script)]:
        result = myhaul(command, "--defaults-file", rules, "-d", place, on=target, status=2)
        assert "rules.cnf, line 2" in result.stderr
        assert REAL not in result.stdout
    assert target.databases() == []


@pytest.mark.usefixtures("people")
def test_one_file_serves_a_dump_and_its_load(myhaul, source, target, db, new_db, tmp_path):
    elsewhere = new_db()
    source.sql("CREATE TABLE t (id INT)", db=elsewhere)
    text = f"[`{db}`.`u`]\n`email` = constant 'x'\nrows = 5\n[`{elsewhere}`.`t`]\nlimit = 1\n"
    shared = ["--defaults-file", write(tmp_path / "mydumper.cnf", text)]
    for dumper, loader in [("dump", "load"), ("mydumper", "myloader")]:
        myhaul(dumper, *shared, "-B", db, "-o", tmp_path / dumper, on=source)
        myhaul(loader, *shared, "-d", tmp_path / dumper, on=target)
        myhaul("verify", *shared, "-d", tmp_path / dumper, "--server", on=target)
        assert target.value("SELECT email FROM u", db=db) == "x"
        target.drop_databases(db)


@pytest.mark.usefixtures("people")
def test_rules_for_other_tables(myhaul, source, target, db, dump, tmp_path):
    myhaul("dump", "-B", db, "-o", dump, on=source)
    rules = write(tmp_path / ".my.cnf", "[`dev`.`u`]\n`email` = null\n")
    standard = ["--defaults-extra-file", write(tmp_path / "empty.cnf", ""), "-d", dump]
    home = {"HOME": str(tmp_path)}
    assert "names no table" in myhaul("cat", "--defaults-file", rules, "-d", dump, status=2).stderr
    assert "names no table" in myhaul("load", *standard, "--rename", f"{db}=dev", on=target, env=home, status=2).stderr
    myhaul("load", *standard, on=target, env=home)
    write(rules, f"[`{db}`.`u`]\n`email` = null\n")
    myhaul("cat", *standard, env=home, status=2)
    myhaul("cat", *standard, "-T", f"{db}.other", env=home)
    myhaul("verify", *standard, env=home)
    assert "lock cannot" in myhaul("lock", "--defaults-file", rules, "--", "true", on=source, status=125).stderr
    write(rules, f"!include {tmp_path}/masks.cnf\n")
    assert "masks.cnf" in myhaul("cat", *standard, env=home, status=2).stderr


@pytest.mark.usefixtures("people")
def test_settings_without_effect_are_refused(myhaul, source, target, db, dump, tmp_path):
    def refused(*args, **keywords):
        return myhaul(*args, status=2, **keywords).stderr

    dumping = ["-B", db, "-o", dump]
    assert "--encrypt-to" in refused("dump", *dumping, on=source, env={"MYHAUL_ENCRYPT_TO": "age1"})
    assert "latin1" in refused("mydumper", *dumping, "--default-character-set", "latin1", on=source)
    for text in "[mydumper]\ndry-run = 1\n", "[mydumper_session_variables]\nsql_select_limit = 1\n":
        assert "line 2" in refused("mydumper", "--defaults-file", write(tmp_path / "a.cnf", text), *dumping, on=source)
    assert not dump.exists()
    myhaul("dump", *dumping, on=source)
    assert "SQL script" in refused("load", "-d", dump, "--default-character-set", "latin1", on=target)
    assert target.databases() == []


def test_the_client_group_counts_for_a_script(myhaul, target, tmp_path):
    (tmp_path / "a.sql").write_bytes(b"CREATE TABLE t SELECT '\xe9' AS v;\n")
    load = ["load", "--defaults-file", tmp_path / "my.cnf", "-d", tmp_path / "a.sql", "-B", "d"]
    write(tmp_path / "my.cnf", "[client]\nsafe-updates\n")
    assert "safe-updates" in myhaul(*load, on=target, status=2).stderr
    write(tmp_path / "my.cnf", "[client]\ndefault-character-set = latin1\n")
    myhaul(*load, on=target)
    assert target.value("SELECT v FROM d.t") == "é"


def test_an_encrypted_backup_confirms_no_guess(myhaul, source, db, tmp_path):
    source.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)", db)
    first, second = new_identity(tmp_path / "first.key"), new_identity(tmp_path / "second.key")
    rules = write(tmp_path / "rules.cnf", f"[`{db}`.`t`]\nwhere = id <> 815\n")

    def back_up(repository, *keys, where="id <> 4711", status=0):
        options = [word for key in keys for word in ("--encrypt-to", key)]
        options += ["--defaults-file", rules, "--where", where, "--metrics-file", tmp_path / "metrics"]
        return myhaul("backup", "-B", db, "-o", tmp_path / repository, *options, on=source, status=status)

    def values(repository):
        (manifest,) = (tmp_path / repository).glob("*/manifest.json")
        return {word for word in json.loads(manifest.read_text())["selection"] if not word.startswith("--skip")}

    back_up("plain")
    back_up("one", first)
    back_up("other", first)
    assert len(values("one")) == 3
    assert values("one").isdisjoint(values("plain") | values("other"))
    visible = b"".join(path.read_bytes() for path in (tmp_path / "one").rglob("*") if path.is_file())
    for secret in "id <> 4711", hashlib.sha256(b"id <> 4711").hexdigest(), first:
        assert secret.encode() not in visible + (tmp_path / "metrics").read_bytes()

    assert "--where" in back_up("one", second, first, where="id <> 1", status=2).stderr
    assert back_up("one", second, first).warnings == []
    assert "cannot be compared" in back_up("other", second).stderr
    write(rules, f"[`{db}`.`t`]\nwhere = id <> 1\n")
    assert "per-table rules" in back_up("one", second, status=2).stderr
