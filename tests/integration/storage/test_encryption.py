"""Dumps in the age format, checked both ways against the age program."""

import hashlib
import json
import subprocess

import pytest

from harness.backups import Nightly, new_identity, numbers
from harness.compare import assert_same
from harness.dumps import Dump, flip_bit
from harness.places import Directory
from harness.programs import find_program

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])

BLOCK = 64 * 1024
UNENCRYPTED = ("SHA256SUMS", "manifest.json")


def age(*options, content):
    return subprocess.run([find_program("age"), *options], input=content, capture_output=True, check=True).stdout


@pytest.fixture
def key(tmp_path):
    return tmp_path / "key"


@pytest.fixture
def recipient(key):
    return new_identity(key)


def reseal(dump):
    """As anyone can, without the key."""
    files = [path for path in Directory(dump).files() if path not in UNENCRYPTED]
    sums = "".join(f"{hashlib.sha256((dump / path).read_bytes()).hexdigest()}  {path}\n" for path in files).encode()
    (dump / "SHA256SUMS").write_bytes(sums)
    manifest = json.loads((dump / "manifest.json").read_bytes())
    (dump / "manifest.json").write_text(json.dumps(manifest | {"sums_sha256": hashlib.sha256(sums).hexdigest()}))


@only_mariadb
def test_age_reads_what_myhaul_writes(myhaul, source, db, dump, key, recipient, tmp_path):
    sizes = (1, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 5 * BLOCK + 7)
    for size in sizes:
        source.script(
            f"CREATE TABLE t{size} (secret LONGTEXT); INSERT INTO t{size} VALUES (REPEAT('x', {size - 1}))", db
        )
    other = tmp_path / "other"
    options = (
        "-B",
        db,
        "--compress",
        "none",
        "--users",
        "--encrypt-to",
        recipient,
        "--encrypt-to",
        new_identity(other),
    )
    myhaul("dump", "-o", dump, *options, on=source)

    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=dump, check=True)
    files = [path for path in Directory(dump).files() if path not in UNENCRYPTED]
    assert all(path.endswith(".age") and b"secret" not in (dump / path).read_bytes() for path in files)
    for identity in (key, other):
        plain = {path: age("-d", "-i", identity, content=(dump / path).read_bytes()) for path in files}
        assert all(plain[f"data/{db}/t{size}/000001.tsv.age"] == b"x" * (size - 1) + b"\n" for size in sizes)
        myhaul("verify", "-d", dump, "--identity", identity)


def test_myhaul_reads_what_age_writes(myhaul, dump, key, recipient, tmp_path):
    fixture = Dump.from_fixture(dump)
    script = myhaul("cat", "-d", dump).output
    subprocess.run(["ssh-keygen", "-q", "-N", "", "-f", tmp_path / "ssh"], check=True)
    recipients = ("-r", new_identity(tmp_path / "other"), "-R", tmp_path / "ssh.pub", "-r", recipient)

    def encrypt(path):
        (dump / f"{path}.age").write_bytes(age(*recipients, content=(dump / path).read_bytes()))
        (dump / path).unlink()
        return f"{path}.age"

    for record in (*fixture.objects, *fixture.chunks):
        record.update({name: encrypt(record[name]) for name in ("definition", "file") if name in record})
    fixture.manifest["encryption"] = "age"
    fixture.seal()
    encrypt("catalog.jsonl")
    encrypt("chunks.jsonl")
    reseal(dump)
    assert myhaul("cat", "-d", dump, "--identity", key).output == script


@pytest.mark.threaded
def test_backup_prune_and_restore(myhaul, nightly, source, target, db, place, key, recipient):
    options = ("--encrypt-to", recipient, "--where", "body <> 'hush'", "--chunk-size", "4K")
    nightly.make(*options, at="2020-01-01T02:00:00Z")
    newest = nightly.make(*options)
    assert "hush" not in json.dumps(place.manifest(newest))
    assert [(backup["encrypted"], backup["shared_bytes"]) for backup in nightly.info()["backups"]] == [(True, "0")] * 2
    assert "has --where=1, and lacks --where..." in nightly("--encrypt-to", recipient, "--where", 1, status=2).stderr

    myhaul("prune", "-d", place, "--keep-last", 1)
    assert place.folders() == [newest]
    assert "their rows need --identity" in myhaul("verify", "-d", place).stderr
    assert json.loads(myhaul("info", "-d", f"{place}/{newest}", "--json").stdout)["totals"]["rows"] == "200"
    assert f"{db}.t" in myhaul("info", "-d", f"{place}/{newest}", "--identity", key).stdout
    myhaul("load", "-d", place, "--identity", key, "--verify", on=target)
    assert_same(source, target, db)
    assert "this one would not be" in nightly(*options[2:], status=2).stderr
    nightly(*options[2:], "--accept-change")
    assert "is not encrypted" in myhaul("verify", "-d", place, "--identity", key).warnings[0]


@pytest.fixture
def encrypted(myhaul, source, db, dump, recipient, tmp_path):
    Nightly(myhaul, source, db, Directory(tmp_path))
    source.sql(f"INSERT INTO t SELECT n, SHA2(n, 512) FROM {numbers(201, 2000)}", db=db)
    myhaul("dump", "-B", db, "-o", dump, "--encrypt-to", recipient, on=source)
    return dump


@only_mariadb
def test_wrong_keys(myhaul, target, encrypted, key, recipient, tmp_path):
    for command in (("load",), ("cat",), ("verify", "--server")):
        assert "is encrypted. Name the file" in myhaul(*command, "-d", encrypted, on=target, status=2).stderr
    other = tmp_path / "other"
    new_identity(other)
    for command in ("load", "verify", "info"):
        assert "wrong key" in myhaul(command, "-d", encrypted, "--identity", other, on=target, status=2).stderr
    assert target.databases() == []
    myhaul("verify", "-d", encrypted, "--identity", other, "--identity", key)

    secret = key.read_text().splitlines()[-1]
    other.write_text(f"\ufeff# from Windows\r\n\r\n  {secret} \r\n")
    myhaul("verify", "-d", encrypted, "--identity", other)
    mistyped = secret[:-1] + ("Q" if secret[-1] != "Q" else "P")
    for text, cause in (("# none\n", "holds no key"), (recipient, "line 1 is no secret key"), (mistyped, "line 1")):
        other.write_text(text)
        message = myhaul("verify", "-d", encrypted, "--identity", other, status=2).stderr
        assert cause in message
        assert secret[20:40] not in message
    for misplaced in (secret, key.read_text()):
        assert secret not in myhaul("verify", "-d", encrypted, "--identity", misplaced, status=2).stderr


def test_wrong_recipients(myhaul, dump, key, recipient):
    secret = key.read_text().splitlines()[-1]
    low_order = "age1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq5cu47z"
    mistyped = recipient[:-1] + ("q" if recipient[-1] != "q" else "p")
    cases = {secret: "secret key", key.read_text(): "secret key", mistyped: "mistyped", low_order: "refuses"}
    for text, cause in (cases | {"ssh-ed25519 AAAA": "no public key", "": "not empty"}).items():
        for command in ("dump", "backup"):
            message = myhaul(command, "-o", dump, "--encrypt-to", text, status=2).stderr
            assert cause in message
            assert secret not in message
    assert not dump.exists()


@only_mariadb
def test_altered_files(myhaul, target, encrypted, key):
    for path in Directory(encrypted).files():
        if path in UNENCRYPTED:
            continue
        original = (encrypted / path).read_bytes()
        # The second is in the stanza, where it could pass for a wrong key.
        in_stanza = original[:90] + (b"A" if original[90:91] != b"A" else b"B") + original[91:]
        for altered in (original[:-1], in_stanza):
            (encrypted / path).write_bytes(altered)
            for identity in ((), ("--identity", key)):
                assert path in myhaul("verify", "-d", encrypted, *identity, status=3).stderr
        (encrypted / path).write_bytes(original)

    flip_bit(encrypted / "catalog.jsonl.age")
    reseal(encrypted)
    myhaul("verify", "-d", encrypted)
    assert "it was altered" in myhaul("load", "-d", encrypted, "--identity", key, on=target, status=3).stderr
    assert target.databases() == []
