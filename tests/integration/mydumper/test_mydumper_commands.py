"""The command lines and option files of mydumper and myloader, as people have them in cron."""

import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness.cases import SAMPLE
from harness.compare import assert_same, differences
from harness.runner import PROGRAM, ROOT, Process
from harness.servers import wait_until

ONE_FLAVOR = pytest.mark.parametrize("flavor", ["mariadb"])
PAIR = "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');"
PROGRAMS = "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW DO 1; CREATE PROCEDURE p() DO 1;"


@pytest.fixture
def shell(myhaul, tmp_path):
    """Runs a line under the program's other names. ~/.my.cnf names the socket."""

    def run(line, server):
        (myhaul.home / ".my.cnf").write_text(f"[client]\nsocket = {server.socket}\n")
        name, *words = shlex.split(line)
        if not (tmp_path / name).exists():
            (tmp_path / name).symlink_to(PROGRAM)
        return Process([str(tmp_path / name), *words], env=myhaul.environment(), cwd=tmp_path).wait()

    return run


@contextmanager
def root_password(server, password):
    with server.session() as session:
        session.sql("SET sql_log_bin = 0")
        session.sql("ALTER USER root@localhost IDENTIFIED BY %s", password)
        try:
            yield
        finally:
            session.sql("ALTER USER root@localhost IDENTIFIED BY ''")


@pytest.mark.threaded
def test_lines_that_people_run(shell, myhaul, source, target, load_once, tmp_path):
    load_once(SAMPLE)
    (tmp_path / "source.cnf").write_text(f"[client]\nuser=root\nsocket={source.socket}\n")
    (tmp_path / "skip.txt").write_text("shop.sessions\n")
    shell(
        "mydumper --no-data --triggers --routines --events -v 3 --no-locks --outputdir schema --logfile dump.log "
        "--regex '^(?!(mysql|test|performance_schema|information_schema|sys))' --defaults-file source.cnf",
        source,
    )
    shell(
        "mydumper -t 8 --compress --triggers --routines --events --rows=10000000 -v 3 --long-query-guard 999999 "
        "--no-locks --outputdir export -O skip.txt --defaults-file source.cnf",
        source,
    )
    assert "dumped" in (tmp_path / "dump.log").read_text()
    assert (tmp_path / "export/shop.orders.00000.sql.gz").exists()
    with root_password(target, "P"):
        shell("myloader -d schema -v 3 -h localhost -u root -p P", target)
        shell("myloader -t 4 -d export -q 100 -v 3 -h localhost -u root -p P", target)
    # The trigger on orders would have doubled order_log.
    assert_same(source, target, "shop", ignore=[("rows", "sessions")])
    assert target.value("SELECT COUNT(*) FROM shop.sessions") == 0

    shell("myloader -d export -s shop -B shop_copy -o -u root", target)
    query = "SELECT * FROM country_sales ORDER BY 1"
    assert target.sql(query, db="shop_copy") == source.sql(query, db="shop")

    (tmp_path / "backups").mkdir()
    with root_password(source, "P"):
        for _ in range(2):
            shell(
                "mydumper --host=localhost --user=root --password=P --outputdir=backups --less-locking --compress "
                "--use-savepoints",
                source,
            )
    shell("mydumper -B shop --no-locks --chunk-filesize 128 --statement-size 536870912 -o out -u root", source)
    for folder in ("schema", "export", "backups", "out"):
        myhaul("verify", "-d", tmp_path / folder)


@pytest.mark.parametrize("flavor", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.exhaustive)])
def test_whole_server_with_its_accounts(myhaul, source, new_server, db, dump):
    source.script(PAIR + "CREATE PROCEDURE p() DO 1", db)
    source.sql("CREATE USER carried@localhost")
    try:
        myhaul("mydumper", "-o", dump, "-R", on=source)
    finally:
        source.sql("DROP USER carried@localhost")
    target = new_server()
    accounts = "SELECT COUNT(*) FROM mysql.user WHERE user = 'carried'"
    assert any("mysql" in line for line in myhaul("myloader", "-d", dump, on=target).warnings)
    assert target.value(accounts) == 0
    myhaul("myloader", "-d", dump, "-o", on=target)
    assert target.value(accounts) == 1
    assert_same(source, target, db)


def test_page_is_current(myhaul):
    made = subprocess.run([PROGRAM, "mydumper-docs"], capture_output=True, text=True, check=True).stdout
    assert made == (ROOT / "docs/mydumper-options.md").read_text()


def options_that(verdict):
    rows = re.findall(
        r"^\| `(?:-., )?(--[a-z0-9-]+)( VALUE)?.*?\| (\w+) \| (.+?) \|",
        (ROOT / "docs/mydumper-options.md").read_text(),
        re.MULTILINE,
    )
    for name, value, owner, said in rows:
        for program in ("mydumper", "myloader") if said == verdict else ():
            if owner in (program, "both"):
                yield program, [name, "1"] if value else [name]


def test_refused_options_are_named(myhaul, dump):
    refused = list(options_that("is refused"))
    assert len(refused) > 10
    for program, words in refused:
        assert words[0] in myhaul(program, "-o" if program == "mydumper" else "-d", dump, *words, status=2).stderr
    assert "--threads" in myhaul("mydumper", "--thraeds", 2, status=2).stderr
    assert not dump.exists()


@ONE_FLAVOR
def test_options_that_only_tune_are_noted(myhaul, source, target, db, dump):
    source.script(PAIR, db)
    for program, server, place in (("mydumper", source, ["-B", db, "-o"]), ("myloader", target, ["-d"])):
        noted = [words for owner, words in options_that("has no effect") if owner == program]
        said = myhaul(program, *place, dump, *(word for words in noted for word in words), on=server).stderr
        assert [words[0] for words in noted if words[0] not in said] == []
    assert_same(source, target, db)


@ONE_FLAVOR
def test_defaults_are_mydumpers(myhaul, source, target, db):
    source.script(PAIR + PROGRAMS, db)
    myhaul("mydumper", "-B", db, on=source)
    (dump,) = myhaul.home.glob("export-*")
    before = target.sql("SHOW MASTER STATUS")
    myhaul("myloader", "-d", dump, on=target)
    assert target.sql("SHOW MASTER STATUS") == before
    assert {each.kind for each in differences(source, target, db)} == {"trigger", "trigger order", "procedure"}
    assert f"{db}.t" in myhaul("myloader", "-d", dump, on=target, status=2).stderr
    myhaul("myloader", "-d", dump, "--overwrite-tables", "-e", on=target)
    assert target.sql("SHOW MASTER STATUS") != before


@ONE_FLAVOR
@pytest.mark.parametrize(
    ("dumping", "loading", "expected"),
    [
        ([], ["-o"], "abc"),
        ([], ["-o", "--purge-mode", "TRUNCATE"], "abc"),
        ([], ["--drop-table=DELETE"], "abc"),
        (["-m", "--replace"], [], "abcy"),
        (["-m", "--insert-ignore"], [], "axcy"),
        (["--where", "id = 1 OR id = 3", "-r", 1], ["--drop-table=NONE"], "axcy"),
    ],
    ids=str,
)
def test_tables_that_hold_rows(myhaul, source, target, db, dump, dumping, loading, expected):
    source.script(PAIR, db)
    target.create_database(db)
    target.script("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO t VALUES (2, 'x'), (4, 'y')", db)
    myhaul("mydumper", "-B", db, "-o", dump, *dumping, on=source)
    myhaul("myloader", "-d", dump, *loading, on=target)
    assert "".join(v for (v,) in target.sql("SELECT v FROM t ORDER BY id", db=db)) == expected


@ONE_FLAVOR
def test_a_clash_of_keys_fails(myhaul, source, target, db, dump):
    source.script(PAIR, db)
    myhaul("mydumper", "-B", db, "-o", dump, on=source)
    myhaul("myloader", "-d", dump, on=target)
    assert "Duplicate" in myhaul("myloader", "-d", dump, "--drop-table=NONE", on=target, status=1).stderr


@ONE_FLAVOR
def test_a_directory_that_holds_a_dump(myhaul, source, db, dump):
    source.script(PAIR + "CREATE TABLE gone (id INT)", db)
    myhaul("mydumper", "-B", db, "-o", dump, "-r", 1, on=source)
    (dump / "notes.txt").write_text("mine")
    source.script("DROP TABLE gone; DELETE FROM t WHERE id > 1", db)
    assert "--clear" in myhaul("mydumper", "-B", db, "-o", dump, on=source, status=2).stderr
    assert "gone" in myhaul("mydumper", "-B", db, "-o", dump, "--dirty", on=source).stderr
    assert len(list(dump.glob("*.t.0*"))) == 1
    myhaul("mydumper", "-B", db, "-o", dump, "--clear", on=source)
    assert not list(dump.glob("*gone*"))
    assert (dump / "notes.txt").read_text() == "mine"
    myhaul("verify", "-d", dump)


@ONE_FLAVOR
def test_what_is_no_part_of_a_dump_stays(myhaul, source, db, dump):
    source.script(PAIR, db)
    myhaul("dump", "-B", db, "-o", dump / "myhaul", on=source)
    for option in ("--less-locking", "--clear"):
        assert "in the way" in myhaul("mydumper", "-B", db, "-o", dump, option, on=source, status=2).stderr
    myhaul("verify", "-d", dump / "myhaul")
    shutil.rmtree(dump / "myhaul")
    (dump / f"{db}.t.00000.sql.gpg").touch()
    myhaul("mydumper", "-B", db, "-o", dump, "--clear", on=source)
    assert (dump / f"{db}.t.00000.sql.gpg").exists()


@ONE_FLAVOR
@pytest.mark.parametrize("options", [["-m"], ["-m", "-d"], ["-T", "t"]], ids=str)
def test_programs_that_are_asked_for_are_taken(myhaul, source, target, db, dump, options):
    source.script(PAIR + PROGRAMS, db)
    target.create_database(db)
    target.script(PAIR + "CREATE PROCEDURE p() DO 2" if "-d" in options else PAIR + "DELETE FROM t", db)
    myhaul("mydumper", "-B", db, "-o", dump, "-GRE", *options, on=source)
    myhaul("myloader", "-d", dump, on=target)
    assert_same(source, target, db)


@ONE_FLAVOR
def test_a_database_in_use_keeps_its_programs(myhaul, source, target, db, tmp_path):
    source.script(PAIR + PROGRAMS + "CREATE SEQUENCE s NOCACHE", db)
    myhaul("mydumper", "-B", db, "-o", tmp_path / "schema", "-dGR", on=source)
    myhaul("mydumper", "-B", db, "-o", tmp_path / "all", "-GR", on=source)
    myhaul("myloader", "-d", tmp_path / "all", on=target)
    for server in (source, target):
        server.script("DO NEXTVAL(s); CREATE TABLE precious (i INT)", db)
    myhaul("myloader", "-d", tmp_path / "schema", on=target, status=2)
    assert "precious" in myhaul("myloader", "-d", tmp_path / "all", "--drop-database", "--dry-run", on=target).stderr
    myhaul("myloader", "-d", tmp_path / "all", "--append-if-not-exist", on=target, status=1)
    journals = [("table", name) for (name,) in target.sql("SHOW TABLES", db=db) if name.startswith("_myhaul")]
    assert_same(source, target, db, ignore=journals)


@ONE_FLAVOR
def test_no_file_of_masks_is_passed_over(myhaul, source, db, dump, tmp_path):
    source.script(PAIR, db)
    masks, other = tmp_path / "masks.cnf", tmp_path / "other.cnf"
    masks.write_text(f"[`{db}`.`t`]\n`v` = constant 'hidden'\n")
    other.write_text(f"[mydumper]\ndefaults-extra-file = {masks}\n")
    myhaul("mydumper", f"--defaults-file={other}", "-B", db, "-o", dump, on=source, status=2)
    other.write_text("[mydumper]\n")
    myhaul("mydumper", f"--defaults-file={masks}", f"--defaults-file={other}", "-B", db, "-o", dump, on=source)
    assert (dump / f"{db}.t.00000.sql").read_text().count("hidden") == 3


@ONE_FLAVOR
def test_filters(myhaul, source, db, dump):
    source.script("CREATE TABLE a1 (i INT) ENGINE = MyISAM; CREATE TABLE a2 (i INT); CREATE TABLE b (i INT)", db)
    source.script("CREATE VIEW a3 AS SELECT 1 AS one", db)

    def taken(*options):
        myhaul("mydumper", "-o", dump, "--clear", *options, on=source)
        return sorted(path.name.split(".")[1].removesuffix("-schema") for path in dump.glob("*-schema.sql"))

    assert taken("-B", db, "-i", "myisam") == ["a2", "a3", "b"]
    assert taken("-B", db, "-T", "a1,b") == ["a1", "b"]
    assert taken("-T", f"{db}.a%", "--no-views") == ["a1", "a2"]
    assert taken("-x", f"^{db.upper()}\\.B$") == ["b"]


CLEAN = """[mydumper]
database = {db}
compress = gzip
triggers = 1
[mydumper_mysql]
no-data = 1
[mydumper_mariadb_10]
build-empty-files
[mydumper_session_variables]
div_precision_increment = 2 /*!40114
[mydumper_global_variables]
long_query_time = 77
[`{db}`.`t`]
where = id < 3
columns_on_select_replace = `v`:CONCAT(1 / 4, '/', FLOOR(@@global.long_query_time))
"""
SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "loose": lambda text: "# nightly\n\n" + text.replace("\n", "  \n\n; note\n").replace("gzip", '"gzip"').rstrip(),
}


@ONE_FLAVOR
@pytest.mark.parametrize("saved", SAVED)
def test_option_file(myhaul, source, target, db, dump, tmp_path, saved):
    source.script(PAIR + "CREATE TABLE nothing (i INT); CREATE TABLE omitted (i INT)", db)
    (tmp_path / "my.cnf").write_bytes(SAVED[saved](CLEAN.format(db=db)).encode())
    (tmp_path / "skip").write_bytes(SAVED[saved](f"{db}.omitted\n").replace("; note", "# note").encode())
    before = source.value("SELECT @@global.long_query_time")
    myhaul("mydumper", f"--defaults-file={tmp_path}/my.cnf", "-o", dump, "-O", tmp_path / "skip", on=source)
    assert source.value("SELECT @@global.long_query_time") == before
    assert (dump / f"{db}.nothing.00000.sql.gz").exists()
    myhaul("myloader", "-d", dump, on=target)
    assert target.sql("SELECT * FROM t", db=db) == [(1, "0.25/77"), (2, "0.25/77")]
    assert target.sql("SHOW TABLES", db=db) == [("nothing",), ("t",)]


@ONE_FLAVOR
def test_a_mask_that_is_not_understood_stops_the_dump(myhaul, source, db, dump, tmp_path):
    source.script(PAIR, db)
    for rule in ("`v` = random_strnig", "`w` = random_string"):
        (tmp_path / "my.cnf").write_text(f"[`{db}`.`t`]\n{rule}\n")
        myhaul("mydumper", f"--defaults-extra-file={tmp_path}/my.cnf", "-B", db, "-o", dump, on=source, status=2)
        assert not dump.exists()


@ONE_FLAVOR
def test_local_time(myhaul, source, target, db, dump):
    source.script("CREATE TABLE t (at TIMESTAMP NULL); INSERT INTO t VALUES ('2020-01-01 00:00:00')", db)
    myhaul("mydumper", "-B", db, "-o", dump, "--skip-tz-utc", on=source)
    assert "2020-01-01 05:45:00" in (dump / f"{db}.t.00000.sql").read_text()
    myhaul("myloader", "-d", dump, on=target)
    assert str(target.value("SELECT at FROM t", db=db)) == "2020-01-01 15:15:00"


@ONE_FLAVOR
def test_a_program_for_each_file(myhaul, source, target, db, dump):
    source.script(PAIR, db)
    extension = ["--exec-per-thread-extension", ".b64"]
    myhaul("mydumper", "-B", db, "-o", dump, "--exec-per-thread", "false", *extension, on=source, status=1)
    assert not dump.exists()
    myhaul("mydumper", "-B", db, "-o", dump, "--exec-per-thread", "base64", *extension, on=source)
    assert b"INSERT" not in (dump / f"{db}.t.00000.sql.b64").read_bytes()
    myhaul("myloader", "-d", dump, on=target, status=2)
    myhaul("myloader", "-d", dump, "--exec-per-thread", "base64 -d", *extension, on=target)
    assert_same(source, target, db)


def test_orders_in_metadata_start_replication(myhaul, cluster, dump):
    east = cluster.primaries["east"]
    east.script(PAIR, "east")
    myhaul("mydumper", "-B", "east", "-o", dump, "--source-data=7", on=east)
    east.sql("INSERT INTO east.t VALUES (4, 'later')")
    text = (dump / "metadata").read_text()
    for key, value in (("HOST", '"127.0.0.1"'), ("PORT", cluster.port("east")), ("USER", '"copier"')):
        text, count = re.subn(f"#SOURCE_{key} =.*", f"SOURCE_{key} = {value}", text)
        assert count == 1
    (dump / "metadata").write_text(text)
    myhaul("myloader", "-d", dump, on=cluster.replica)
    assert list(cluster.status()) == [""]
    cluster.assert_converges()


@pytest.mark.parametrize("flavor", ["mysql-8.4"])
def test_set_gtid_purged(myhaul, cluster, dump):
    east = cluster.primaries["east"]
    east.script(PAIR, "east")
    myhaul("mydumper", "-B", "east", "-o", dump, on=east)
    myhaul("myloader", "-d", dump, "--set-gtid-purged", on=cluster.replica)
    assert cluster.replica.value("SELECT @@gtid_executed") == east.value("SELECT @@gtid_executed") != ""


@ONE_FLAVOR
def test_an_interrupted_dump_leaves_no_metadata(myhaul, source, db, dump):
    source.script(PAIR, db)
    running = myhaul.start("mydumper", "-B", db, "-o", dump, "--where", "SLEEP(20) = 0", on=source)
    wait_until(lambda: (dump / f"{db}.t-schema.sql").exists(), "the definitions")
    running.send_signal(signal.SIGKILL)
    running.wait(-signal.SIGKILL)
    assert "metadata" in myhaul("verify", "-d", dump, status=3).stderr
    for (session,) in source.sql("SELECT ID FROM information_schema.PROCESSLIST WHERE STATE = 'User sleep'"):
        source.kill_session(session)
