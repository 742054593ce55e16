"""The binlog's changes are merged into the backup's chunks, and whatever takes chunks takes those."""

import re
import signal
from random import Random

import pytest

from harness.backups import new_identity
from harness.binlogs import Repository, every_flavor
from harness.compare import assert_same
from harness.direct import DIRECT
from harness.servers import target_options
from harness.tap import Tap

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])

# For each table: its key's columns, their values for a number n, and the rest of its definition.
KEYS = {
    "by_int": ("a INT", "{n} - 60", "PRIMARY KEY (a)"),
    "by_decimal": ("a DECIMAL(9,2)", "({n} - 60) / 4", "PRIMARY KEY (a DESC)"),
    "by_time": ("a TIME(1)", "SEC_TO_TIME(({n} - 60) * 9000.5)", "UNIQUE (a)"),
    "by_two": (
        "a DATE, b VARBINARY(9)",
        "'2026-01-31' + INTERVAL {n} % 3 DAY, CHAR({n} % 4, {n})",
        "PRIMARY KEY (a, b)",
    ),
    "by_text": (
        "a VARCHAR(9) COLLATE utf8mb4_general_ci",
        "CONCAT(ELT({n} % 3 + 1, 'a', 'B', 'é'), {n})",
        "PRIMARY KEY (a)",
    ),
    "by_enum": ("a ENUM('z', 'a'), b INT", "{n} % 2 + 1, {n}", "PRIMARY KEY (a, b)"),
    "by_prefix": ("a TEXT", "CONCAT({n}, REPEAT('.', 300), {n})", "PRIMARY KEY (a(9))"),
    "by_double": ("a DOUBLE", "{n} / 7e0", "PRIMARY KEY (a)"),
    "nullable": ("a INT NULL", "IF({n} % 2, NULL, {n})", "UNIQUE (a)"),
    "keyless": ("a INT", "{n} % 5", "KEY (a)"),
    "computed": ("a INT", "{n}", "twice INT AS (v * 2) STORED, shown INT AS (v + 1) VIRTUAL, PRIMARY KEY (a)"),
    "computed_keyless": ("a INT", "{n} % 5", "twice INT AS (v * 2) STORED"),
    "was_empty": ("a INT", "{n}", "PRIMARY KEY (a)"),
    "emptied": ("a INT", "{n}", "PRIMARY KEY (a)"),
}
PLAIN_INNODB = {"by_int", "by_decimal", "by_two", "by_text", "was_empty"}


def names(table):
    return re.findall(r"\b([ab]) [A-Z]", KEYS[table][0])


def insert(table, numbers):
    rows = ", ".join(f"({KEYS[table][1].format(n=n)}, {n % 5}, IF({n} % 10, 'x', 'bad'))" for n in numbers)
    return f"INSERT IGNORE INTO {table} ({', '.join(names(table))}, v, e) VALUES {rows};"


def create_tables():
    yield "SET sql_mode = ''; ALTER DATABASE CHARACTER SET utf8mb4;"
    for table, (columns, _, rest) in KEYS.items():
        columns = re.sub(r"(?<!NULL)(?=, b |$)", " NOT NULL", columns)
        yield f"CREATE TABLE {table} ({columns}, v INT, e ENUM('x'), pad CHAR(40) DEFAULT '{'p' * 40}', {rest});"
        if table != "was_empty":
            yield insert(table, range(20, 100, 2))


def change_tables():
    random = Random(1)
    yield "SET sql_mode = '';"
    for table, (_, values, _) in KEYS.items():
        key = f"({', '.join(names(table))})"
        yield "BEGIN;"
        for _ in range(30):
            old, new = (values.format(n=random.randrange(120)) for _ in range(2))
            moves = ", ".join(f"{name} = {value}" for name, value in zip(names(table), split(new), strict=True))
            yield insert(table, random.sample(range(120), 2))
            yield f"UPDATE {table} SET v = v + 1 WHERE {key} <=> ({old}) LIMIT 2;"
            yield f"UPDATE IGNORE {table} SET {moves} WHERE v = {random.randrange(6)} LIMIT 1;"
            yield f"DELETE FROM {table} WHERE v = {random.randrange(6)} LIMIT 1;"
        yield "COMMIT;"
    yield "UPDATE by_text SET a = UPPER(a) WHERE v = 1; DELETE FROM emptied;"


def split(values):
    """At the comma that no bracket holds."""
    return re.split(r", (?![^(]*\))", values) if not values.startswith("CONCAT") else [values]


def merged(result):
    """For each table that was folded: how many of its chunks were made anew, and how many it has."""
    found = re.findall(r"table \w+\.(\w+): the binlog is merged into (\d+) of its (\d+) chunks", result.stderr)
    return {table: (int(patched), int(chunks)) for table, patched, chunks in found}


def unlogged_columns(server):
    """The tables that cannot be folded, since newer MariaDB leaves generated columns out of its row images."""
    is_newer = server.is_mariadb and not server.value("SELECT VERSION()").startswith("10.")
    return {"computed", "computed_keyless"} if is_newer else set()


def record(repo, db, *backup_options):
    repo.server.script("\n".join(create_tables()), db)
    repo.backup("-B", db, "--chunk-size", "1K", *backup_options)
    repo.server.script("\n".join(change_tables()), db)


@every_flavor
@pytest.mark.threaded
def test_every_kind_of_key(repo, source, target, db):
    record(repo, db)
    repo.archive()
    replayed = KEYS.keys() - merged(repo.load(target, "latest", "--verify", "-v")).keys()
    assert replayed == unlogged_columns(source)
    assert_same(source, target, db)


@pytest.mark.slow
def test_every_way_into_a_server(repo, source, target, db):
    record(repo, db)
    repo.archive()
    direct = repo.load(target, "latest", *DIRECT, "--verify")
    assert set(re.findall(r"\.(\w+): direct$", direct.stderr, re.MULTILINE)) >= PLAIN_INNODB
    assert_same(source, target, db)

    target.script("DELETE FROM by_text; UPDATE by_int SET v = 77", db)
    repo.load(target, "latest", "-T", "by_text,by_int", "--if-exists", "merge", "--where", "v <> 1")
    for table in ("by_text", "by_int"):
        query = f"SELECT * FROM {table} WHERE v NOT IN (1, 77) ORDER BY a"
        assert target.sql(query, db=db) == source.sql(query, db=db)
    assert target.value("SELECT COUNT(*) FROM by_text WHERE v = 1", db=db) == 0

    with target.globals(local_infile=0):
        repo.load(target, "latest", "--drop-table")
    assert_same(source, target, db)
    target.script("DELETE FROM keyless", db)
    repo.load(target, "latest", "--if-exists", "truncate")
    assert_same(source, target, db)


@only_mariadb
@pytest.mark.slow
@pytest.mark.parametrize(("row_format", "compression"), [("csv", "gzip"), ("sql", "none"), ("parquet", "zstd")])
def test_encrypted_backup_in_a_bucket(myhaul, source, target, db, bucket, tmp_path, row_format, compression):
    repo = Repository(myhaul, source, bucket)
    encrypted = ("--encrypt-to", new_identity(tmp_path / "key"))
    record(repo, db, "--format", row_format, "--compress", compression, *encrypted)
    repo.archive(*encrypted)
    result = repo.load(target, "latest", "--identity", tmp_path / "key", "--verify", "-v")
    assert KEYS.keys() - merged(result).keys() == unlogged_columns(source)
    assert_same(source, target, db)


@only_mariadb
@pytest.mark.slow
def test_translated_for_mysql(repo, source, db, shared_server):
    mysql = shared_server("mysql-8.4", target_options)
    record(repo, db)
    repo.archive()
    try:
        repo.load(mysql, "latest", "-T", "by_text,by_int,keyless", "--translate", "--verify")
        for table in ("by_text", "by_int", "keyless"):
            query = f"SELECT HEX(a), v, e + 0 FROM {table}"
            assert sorted(mysql.sql(query, db=db)) == sorted(source.sql(query, db=db))
    finally:
        mysql.drop_databases(db)


@only_mariadb
def test_resume_after_a_kill(myhaul, repo, source, target, db):
    record(repo, db)
    repo.archive()
    started, commits = [], []

    def kill(statement):
        commits.extend([statement] if statement.text == "COMMIT" else [])
        if len(commits) == 20:
            started[0].send_signal(signal.SIGKILL)

    with Tap(target, kill).running(myhaul, "load", "-d", repo, "--until", "latest", "-t", 1) as process:
        started.append(process)
        process.wait(-signal.SIGKILL)
    assert "resuming" in repo.load(target, "latest", "--resume", "-t", 3, "--verify").stderr
    assert_same(source, target, db)


@only_mariadb
@pytest.mark.threaded
def test_chunks_stay_of_ordinary_size(repo, source, target, db):
    tables = {
        "touched": "id INT PRIMARY KEY",
        "appended": "id INT PRIMARY KEY, twice INT AS (id * 2) STORED",
        "filled": "id INT PRIMARY KEY",
        "named": "id VARCHAR(9) PRIMARY KEY",
        "keyless": "id INT",
    }
    add = "INSERT INTO {} (id, pad) SELECT seq, REPEAT('x', 90) FROM seq_{};"
    for table, columns in tables.items():
        source.script(f"CREATE TABLE {table} ({columns}, pad TEXT); {add.format(table, '1000_to_99000_step_1000')}", db)
    repo.backup("-B", db, "--chunk-size", "2K")
    source.script(
        "UPDATE touched SET pad = 'new' WHERE id = 50000;"
        + "".join(add.format(table, "100001_to_100500") for table in ("appended", "named", "keyless"))
        + add.format("filled", "50001_to_50500"),
        db,
    )
    repo.archive()
    chunks = merged(repo.load(target, "latest", "--verify", "-v"))
    patched, total = chunks.pop("touched")
    assert patched == 1 < total
    assert all(15 < patched < 60 and total - patched >= 4 for patched, total in chunks.values()), chunks
    assert_same(source, target, db)


@every_flavor
def test_counters(repo, source, target, db):
    changes = {
        "deleted_again": "INSERT INTO {t} (id) VALUES (NULL), (NULL); DELETE FROM {t} WHERE id > 1",
        "updated": "UPDATE {t} SET id = 50; UPDATE {t} SET id = 1",
        "below": "INSERT INTO {t} (id) VALUES (-5)",
        "run_out": "INSERT INTO {t} (id) VALUES (127); DELETE FROM {t}",
    }
    cases = [(f"{name}_{engine}", engine, text) for name, text in changes.items() for engine in ("InnoDB", "MyISAM")]
    create = "CREATE TABLE {0} (id TINYINT AUTO_INCREMENT PRIMARY KEY) ENGINE = {1}; INSERT INTO {0} VALUES (1);"
    source.script(
        "".join(create.format(*case) for case in cases)
        + """
        CREATE TABLE was_empty (id DOUBLE AUTO_INCREMENT PRIMARY KEY) COMMENT 'AUTO_INCREMENT=1';
        CREATE TABLE grouped (a INT, id INT AUTO_INCREMENT, PRIMARY KEY (a, id)) ENGINE = MyISAM;
        /*M! CREATE SEQUENCE cached START WITH -5 MINVALUE -9 INCREMENT BY -2 MAXVALUE 9 CACHE 2 CYCLE */;
        /*M! CREATE SEQUENCE uncached NOCACHE */;
        """.replace("DOUBLE", "DOUBLE" if source.is_mariadb else "BIGINT UNSIGNED"),
        db,
    )
    repo.backup("-B", db)
    source.script(
        "".join(text.format(t=table) + ";" for table, _, text in cases)
        + """
        INSERT INTO was_empty VALUES (7); DELETE FROM was_empty; INSERT INTO grouped (a) VALUES (1), (1), (2);
        /*M! DO NEXTVAL(cached), NEXTVAL(cached), NEXTVAL(cached), NEXTVAL(cached), NEXTVAL(uncached) */;
        """,
        db,
    )
    repo.archive()
    assert len(merged(repo.load(target, "latest", "--verify", "-v"))) == len(cases) + 2
    assert_same(source, target, db)
    for sequence in ("cached", "uncached") if source.is_mariadb else ():
        assert target.sql(f"SELECT * FROM {sequence}", db=db) == source.sql(f"SELECT * FROM {sequence}", db=db)


@only_mariadb
def test_unlogged_writes_are_found_before_any_change(repo, source, target, db):
    cases = {
        "differs": ("", "UPDATE {t} SET v = 9", "UPDATE {t} SET v = 8", "updates", "has other values"),
        "missing": ("", "INSERT INTO {t} VALUES (2, 2)", "DELETE FROM {t} WHERE a = 2", "deletes", "no such row"),
        "present": ("", "DELETE FROM {t}", "INSERT INTO {t} VALUES (1, 5); DELETE FROM {t}", "adds", "exists already"),
        "between": ("UPDATE {t} SET v = 7", "UPDATE {t} SET v = 9", "DELETE FROM {t}", "deletes", "has other values"),
    }
    keys = {"int": "INT PRIMARY KEY", "text": "CHAR(1) PRIMARY KEY", "keyless": "INT"}
    tables = [(f"{case}_{key}", case, key) for case in cases for key in keys if (case, key) != ("present", "keyless")]
    source.script(
        "".join(f"CREATE TABLE {t} (a {keys[key]}, v INT); INSERT {t} VALUES (1, 1);" for t, _, key in tables), db
    )
    repo.backup("-B", db)
    for table, case, _ in tables:
        logged, unlogged, later = (text.format(t=table) for text in cases[case][:3])
        source.script(f"{logged or 'DO 0'}; SET sql_log_bin = 0; {unlogged}; SET sql_log_bin = 1; {later}", db)
    repo.archive()
    for table, case, key in tables:
        verb, finding = cases[case][3:]
        message = repo.load(target, "latest", "-T", table, status=3).stderr
        number = 2 if case == "missing" else 1
        assert re.search(
            rf"transaction 0-1-\d+ {verb} the row with a = '?{number}'?.* in table {db}.{table}, ", message
        )
        assert (finding if key != "keyless" else "no such row") in message
    assert target.databases() == []


@only_mariadb
def test_damaged_chunk_is_not_blamed_on_the_log(repo, source, target, db):
    source.script("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, REPEAT('b', 99))", db)
    backup = repo.backup("-B", db, "--compress", "none")
    source.sql("DELETE FROM t", db=db)
    repo.archive()
    (chunk,) = (path for path in repo.place.files() if path.startswith(backup) and path.endswith(".tsv"))
    repo.place.flip_bit(chunk)
    message = repo.load(target, "latest", status=3).stderr
    assert "000001.tsv" in message
    assert "sql_log_bin" not in message
    assert target.databases() == []


@only_mariadb
@pytest.mark.slow
def test_log_larger_than_memory(repo, source, target, db, tmp_path):
    keys = {"numbered": "INT PRIMARY KEY", "named": "VARCHAR(9) PRIMARY KEY", "keyless": "INT"}
    fill = "INSERT INTO {} SELECT seq, REPEAT(MD5(seq), IF(seq % 1000 = 1, 9000, 60)) FROM seq_{};"
    for table, key in keys.items():
        source.script(f"CREATE TABLE {table} (id {key}, v MEDIUMTEXT); {fill.format(table, '0_to_4000_step_2')}", db)
    repo.backup("-B", db, "--chunk-size", "1M")
    for table in keys:
        source.script(
            f"{fill.format(table, '1_to_12000_step_2')} UPDATE {table} SET v = UPPER(v) WHERE id % 3 = 0;"
            f"DELETE FROM {table} WHERE id % 7 = 0",
            db,
        )
    repo.archive()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    assert merged(repo.load(target, "latest", "--verify", "-v", env={"TMPDIR": str(scratch)})).keys() == keys.keys()
    assert list(scratch.iterdir()) == []
    assert_same(source, target, db)


@only_mariadb
def test_full_temporary_directory(repo, source, target, db, tmp_path):
    source.sql("CREATE TABLE t (id INT PRIMARY KEY)", db=db)
    repo.backup("-B", db)
    source.sql("INSERT INTO t SELECT seq FROM seq_1_to_2000", db=db)
    repo.archive()
    full = repo.load(target, "latest", env={"TMPDIR": str(tmp_path)}, prefix=["prlimit", "--fsize=50000"], status=1)
    assert f"sorted in {tmp_path}: make room there, or set TMPDIR" in full.stderr
    assert target.databases() == []
