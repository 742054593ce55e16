"""Per-table sections of option files: fewer rows, fewer columns, and masks."""

import json
import re

import pytest

from harness.backups import numbers
from harness.compare import assert_same

only_mariadb = pytest.mark.parametrize("flavor", ["mariadb"])
KEY = "a key for the tests of masks"


@pytest.fixture
def rules(tmp_path, db):
    """Writes an option file, in which DB stands for the database, and returns the options that read it."""

    def write(text, key=KEY):
        path = tmp_path / "rules.cnf"
        path.write_bytes(text.replace("DB", db).encode())
        path.chmod(0o600)
        (tmp_path / "key").write_bytes(key.encode())
        secret = ["--mask-key-file", tmp_path / "key"] if "keyed" in text else []
        return ["--defaults-extra-file", path, "-B", db, *secret]

    return write


@pytest.fixture
def stage(myhaul, source, target, db, rules):
    """Copies the database under these rules, and returns a function that asks the copy."""

    def copy(text, *options, **keywords):
        target.drop_databases(*target.databases())
        myhaul("copy", *rules(text, **keywords), "--to", target.url, "--verify", *options, on=source)
        return lambda query: target.sql(query, db=db)

    return copy


@pytest.fixture
def people(source, db):
    source.script(
        """CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, note TEXT, born DATE,
            pay DECIMAL(8, 2), shout VARCHAR(40) AS (UPPER(name)) STORED) CHARSET utf8mb4;
        INSERT INTO people (id, name, note, born, pay)
            VALUES (1, 'Secret Ann', 'tel 555-1234', '1980-02-03', 1234.5), (2, 'Secret Bob', NULL, NULL, NULL),
                   (3, 'Secret Ann', '', '1990-12-31', 7)""",
        db,
    )


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.threaded
def test_keyed_masks_keep_joins_and_keys(stage, source, db):
    source.script(
        f"""CREATE TABLE users (id SMALLINT PRIMARY KEY, email VARCHAR(40) UNIQUE) CHARSET utf8mb4;
        CREATE TABLE orders (number INT PRIMARY KEY, user BIGINT, email CHAR(40)) CHARSET latin1;
        INSERT INTO users SELECT 32768 - n, CONCAT('user', n, '@example.org') FROM {numbers(1, 2000)};
        INSERT INTO orders SELECT id, id, UPPER(email) FROM users""",
        db,
    )
    text = "[`DB`.``]\n`email` = keyed\n[`DB`.`users`]\n`id` = keyed\n[`DB`.`orders`]\n`user` = keyed\n"
    text += "`email` = keyed"  # a second time, for this table alone
    ask = stage(text, "--chunk-size", "16K")
    joined = "SELECT COUNT(*) FROM users u JOIN orders o ON o.user = u.id AND LOWER(o.email) = u.email"
    assert ask(joined) == [(2000,)]
    assert ask("SELECT COUNT(*) FROM users WHERE email LIKE '%example%'") == [(0,)]
    assert ask("SELECT COUNT(*) FROM orders WHERE user = number")[0][0] < 10

    first = ask("SELECT * FROM users ORDER BY id")
    assert stage(text, key=f"\ufeff{KEY}\r\n")("SELECT * FROM users ORDER BY id") == first
    assert not set(stage(text, key=KEY + "!")("SELECT * FROM users")) & set(first)


@only_mariadb
def test_keyed_values_are_the_same_in_every_release(stage, source, db):
    source.script(
        """CREATE TABLE t (n BIGINT, s VARCHAR(40), u CHAR(36), b VARBINARY(4)) CHARSET utf8mb4;
        INSERT INTO t VALUES (-1234567, 'Zoë O''Neil, 42', '0f8fad5b-d9cb-469f-a165-70867728950e', x'00ff0102')""",
        db,
    )
    ask = stage("[`DB`.`t`]\n`n` = keyed\n`s` = keyed\n`u` = keyed\n`b` = keyed")
    assert ask("SELECT n, s, u, HEX(b) FROM t") == [
        (-1704955, "Enf R'Fslu, 62", "19df9fb0-3bda-406d-a3a1-6b89f63b815a", "877B4AB5")
    ]


@only_mariadb
def test_keyed_keeps_short_names_of_other_scripts_apart(stage, source, db):
    names = [
        a + b
        for letters in ("王李张刘陈杨黄赵吴周", "김이박최정강조윤장임", "Жбвгдзиклм")
        for a in letters
        for b in letters
    ]
    rows = ", ".join(f"('{name}')" for name in names)
    source.script(f"CREATE TABLE t (name CHAR(2) PRIMARY KEY) CHARSET utf8mb4; INSERT INTO t VALUES {rows}", db)
    masked = {name for (name,) in stage("[`DB`.`t`]\n`name` = keyed")("SELECT name FROM t")}
    assert len(masked) == len(names)
    assert len(masked & set(names)) < 30
    assert not any(name.isascii() for name in masked)


@pytest.mark.usefixtures("people")
def test_functions(stage, tmp_path):
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfKim\r\n\r\n")
    ask = stage(
        f"""[`DB`.`people`]
        `name` = random_format <file {tmp_path}/names>' #'<number 3>-<string 2>
        `note` = regex '\\d' 'x' '^(t)el' '$1.'
        `born` = apply 'MAKEDATE(YEAR(' '), 1)'
        `pay` = constant 5"""
    )
    rows = ask("SELECT name, shout, note, CAST(born AS CHAR), CAST(pay AS CHAR) FROM people ORDER BY id")
    assert all(re.fullmatch(r"Kim #\d{3}-[a-z]{2}", name) and shout == name.upper() for name, shout, *_ in rows)
    assert [row[2:] for row in rows] == [
        ("t. xxx-xxxx", "1980-01-01", "5.00"),
        (None, None, "5.00"),
        ("", "1990-01-01", "5.00"),
    ]

    ask = stage(
        """[`DB`.`people`]
        `name` = random_string WITH_MEM MAX_LENGTH 9
        `note` = random_uuid REPLACE_NULL 36
        `born` = null
        `pay` = random_int"""
    )
    names, notes, births, pays = zip(*ask("SELECT name, note, born, pay FROM people ORDER BY id"), strict=True)
    assert re.fullmatch("[a-z]{9}", names[0])
    assert names[0] == names[2] != names[1]
    assert [len(note) for note in notes] == [12, 36, 0]
    assert births == (None, None, None)
    assert (pays[0] < 10000, pays[1], pays[2] < 10) == (True, None, True)


@only_mariadb
def test_unique_values_until_they_run_out(myhaul, stage, rules, source, db, dump):
    source.script(f"CREATE TABLE t (code CHAR(2) UNIQUE); INSERT INTO t SELECT n FROM {numbers(10, 99)}", db)
    assert stage("[`DB`.`t`]\n`code` = random_int UNIQUE")("SELECT COUNT(DISTINCT code) FROM t") == [(90,)]
    too_few = rules("[`DB`.`t`]\n`code` = random_int UNIQUE MAX_LENGTH 1")
    assert "run out" in myhaul("dump", *too_few, "-o", dump, on=source, status=1).stderr


@pytest.mark.usefixtures("people")
@pytest.mark.parametrize(
    "lines",
    [
        "columns_on_select = id, CONCAT('x', id), 9\ncolumns_on_insert = id, name, `pay`",
        "columns_on_select = id, CONCAT('x', id) AS name, 9 AS pay",
        "columns_on_select_replace = `name`:CONCAT('x', id),`pay`:9,`note`:NULL",
        "columns_on_select_replace_`name` = CONCAT('x', id)\n`pay` = constant 9\n`note` = null",
    ],
    ids=["lists", "aliases", "pairs", "single"],
)
def test_column_expressions(stage, lines):
    assert stage(f"[`DB`.`people`]\n{lines}")("SELECT name, pay, note FROM people WHERE id = 1") == [("x1", 9, None)]


def test_rows_and_parts(myhaul, rules, source, target, db, dump):
    for name in ("whole", "some", "few", "none", "bare", "gone"):
        source.script(f"CREATE TABLE `{name}` (id INT PRIMARY KEY) SELECT n AS id FROM {numbers(1, 9000)}", db)
    source.sql("CREATE TRIGGER doubled BEFORE INSERT ON bare FOR EACH ROW SET NEW.id = 2 * NEW.id", db=db)
    options = rules(
        """[`DB`.`some`]\nwhere = id < 3 OR id > 8998
        [`DB`.`few`]\nlimit = 5000\nrows = 10
        [`DB`.`none`]\nlimit = 0
        [`DB`.`bare`]\nobject_to_export = SCHEMA
        [`DB`.`gone`]\nobject_to_export = NONE"""
    )
    myhaul("dump", *options, "--where", "id % 1000 > 0", "--chunk-size", "16K", "-o", dump, on=source)
    myhaul("load", "-d", dump, "--verify", on=target)
    tables = [name for (name,) in target.sql("SHOW TABLES", db=db)]
    counts = {name: target.sql(f"SELECT COUNT(*) FROM `{name}`", db=db)[0][0] for name in tables}
    assert counts == {"whole": 8991, "some": 3, "few": 5000, "none": 0, "bare": 0}
    assert target.sql("SHOW TRIGGERS", db=db) == []
    report = myhaul("info", "-d", dump).stdout
    assert re.search(rf"Rows where .*8998.*, in table {db}\.some", report)
    assert re.search(rf"Masked +table {db}\.few", report)


def test_a_dump_holds_no_real_value(myhaul, rules, source, target, db, dump):
    source.script(
        f"""CREATE TABLE t (name VARCHAR(60) PRIMARY KEY, pad TEXT);
        INSERT INTO t SELECT CONCAT('secret', n), SHA2(n, 512) FROM {numbers(1, 2000)}""",
        db,
    )
    options = [*rules("[`DB`.`t`]\n`name` = keyed"), "--compress", "none", "--chunk-size", "16K"]
    myhaul("dump", *options, "-o", dump, on=source)
    (table,) = json.loads(myhaul("info", "-d", dump, "--json").stdout)["tables"]
    assert (table["masked"], table["rows"], int(table["chunks"]) > 5) == (True, "2000", True)
    assert not re.search(b"secret|" + b"secret".hex().encode() + b"|" + KEY.encode(), everything_in(dump))
    myhaul("load", "-d", dump, "--verify", on=target)
    assert "loses all its rows" in myhaul("load", "-d", dump, "--drop-table", on=target).stderr


@only_mariadb
@pytest.mark.usefixtures("people")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[`DB`.`people`]\n`name` = scramble", "scramble is no masking function"),
        ("[`DB`.`people`]\n`name` = random_string UNIQE", "UNIQE is none of"),
        ("[`DB`.`people`]\n`name` = random_format <letters 3>", "is none of <string N>"),
        ("[`DB`.`people`]\n`name` = regex '(' 'x'", "is not valid"),
        ("[`DB`.`people`]\n`name` =", "needs a value"),
        ("[`DB`.`people`]\n`name` = random_format", "needs a format"),
        ("[`DB`.`people`]\n`name` = random_format <regex 'a'>", "needs an item after it"),
        ("[`DB`.`people`]\n`name` = random_format <file DB-absent>", "-absent"),
        ("[`DB`.`people`]\n`name` = random_format <file /dev/null>", "is empty"),
        ("[`DB`.`people`]\n`name` = regex 'a'", "takes pairs"),
        ("[`DB`.`people`]\n`name` = random_format <number 2> 'b", "a quote is not closed"),
        ("[`DB`.`people`]\n`name` = constant 1) FROM (x", "not one whole expression"),
        ("[`DB`.`people`]\nobject_to_export = ROWS", "is none of SCHEMA"),
        ("[`DB`.`people`]\ncolumns_on_select = id, name\ncolumns_on_insert = id", "must list as many items"),
        ("[`DB`.`people`]\n`name` = null", "is NOT NULL"),
        ("[`DB`.`people`]\n`born` = keyed", "cannot mask a column of the type date"),
        ("[`DB`.`people`]\n`nmae` = keyed", "has no column nmae"),
        ("[`DB`.``]\n`nmae` = keyed", "has a column nmae"),
        ("[`DB`.`people`]\n`shout` = keyed", "is generated"),
        ("[`DB`.`people`]\nname = keyed", "goes in backticks"),
        ("[`DB`.`People`]\n`name` = keyed", "names no table"),
        ("[`DB_`.`people`]\n`name` = keyed", "names no table"),
        ("[DB.people]\nname = keyed", "is not written as"),
        ("[client]\n`name` = keyed", "is not written as"),
        ("[`DB`.`people`]\nwhere = 1) OR (1", "not one whole condition"),
        ("[`DB`.`people`]\nlimit = few", "whole number"),
        ("[`DB`.`people`]\npartition_regex = p1", "not supported"),
        ("[`DB`.`People`]\nwhere = id = 1", "names no table"),
        ("[`DB`.`People`]\nobject_to_export = NONE", "names no table"),
        ("[`DB`.`people`] `name` = random_string", "a line of its own"),
        ("[people]\nname = random_string", "is not written as"),
        ("[clients.people]\nname = randomstring", "is not written as"),
        ("!include DB-absent.cnf", "cannot read the option file"),
        ("!includedir DB-absent", "-absent"),
        ("[`DB`.`people`]\nwhere = nope > 1", "Unknown column 'nope'"),
        ("[`DB`.`people`]\n`name` = constant hidden", "Unknown column 'hidden'"),
        ("[`DB`.`people`]\n`pay` = random_format <number 2>", "cannot mask a column of the type decimal"),
        ("[`DB`.`people`]\ncolumns_on_select = id, note, CONCAT(name), born, pay", "which column gets item 3"),
        ("[`DB`.`people`]\ncolumns_on_select = id, name, name, born, pay", "filled twice"),
        ("[`DB`.`people`]\n# `name` = keyed", "no option file that was read has a keyed mask"),
    ],
)
def test_a_rule_that_cannot_be_followed_stops_the_dump(myhaul, rules, source, dump, text, cause):
    for extra in ([], ["--dry-run"]):
        assert cause in myhaul("dump", *rules(text), "-o", dump, *extra, on=source, status=2).stderr
    assert everything_in(dump) == b""


@only_mariadb
@pytest.mark.usefixtures("people")
def test_masks_are_never_passed_over(myhaul, rules, source, db, dump, tmp_path):
    def refusal(options):
        return myhaul("dump", *options, "-o", dump, on=source, status=2).stderr

    text = "[`DB`.`people`]\n`name` = keyed"
    assert "shorter than 16" in refusal(rules(text, key="short"))
    assert "needs --mask-key-file" in refusal(rules(text)[:-2])
    options = rules(text)
    options[1].chmod(0o666)
    assert "may hold masks" in refusal(options)
    options[1].write_text("!include elsewhere.cnf")
    assert "may hold masks" in refusal(options)

    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "masks.cnf").symlink_to("gone")
    assert "masks.cnf" in refusal(rules(f"!includedir {tmp_path}/parts"))

    source.script("CREATE TABLE part (a TEXT) ENGINE MyISAM; CREATE TABLE m (a TEXT) ENGINE MERGE UNION (part)", db)
    assert "no rows of its own" in refusal(rules("[`DB`.`m`]\n`a` = null"))


@only_mariadb
@pytest.mark.usefixtures("people")
def test_a_pattern_that_matches_nothing_is_reported(myhaul, rules, source, tmp_path):
    for folder, pattern, is_idle in (("right", r"\d", False), ("wrong", r"\\d", True)):
        run = myhaul(
            "dump", *rules(f"[`DB`.`people`]\n`note` = regex '{pattern}' 'x'"), "-o", tmp_path / folder, on=source
        )
        assert ("column note holds real ones" in run.stderr) == is_idle


@only_mariadb
@pytest.mark.usefixtures("people")
def test_the_groups_of_other_programs_hold_no_rules(stage):
    ask = stage("[mysqld-8.0]\nsecure_file_priv = NULL\n[client.prod]\npassword = null\nuser = constant")
    assert ask("SELECT COUNT(*) FROM people") == [(3,)]


@only_mariadb
@pytest.mark.usefixtures("people")
def test_a_select_list_goes_by_names_before_places(stage):
    ask = stage("[`DB`.`people`]\ncolumns_on_select = id, note, name, born, pay\n`note` = null")
    assert ask("SELECT name, note FROM people WHERE id = 1") == [("Secret Ann", None)]
    ask = stage("[`DB`.`people`]\ncolumns_on_select = id, 'x', NULL, born, pay")
    assert ask("SELECT name, note FROM people WHERE id = 1") == [("x", None)]


@only_mariadb
def test_results_are_spelt_as_the_column_stores_them(stage, source, db):
    source.script("CREATE TABLE t (n INT, b BINARY(4), c CHAR(4)); INSERT INTO t VALUES (5, 'abcd', 'abcd')", db)
    ask = stage("[`DB`.`t`]\n`n` = random_format '007'\n`b` = random_format 'x'\n`c` = random_format 'x '")
    assert ask("SELECT * FROM t") == [(7, b"x\0\0\0", "x")]


@only_mariadb
def test_statistics_hold_no_values_of_rows_left_out(myhaul, rules, source, db, dump):
    source.script("CREATE TABLE t (a CHAR(9)); INSERT INTO t VALUES ('hushhush')", db)
    source.sql("ANALYZE TABLE t PERSISTENT FOR ALL", db=db)
    options = [*rules("[`DB`.`t`]\nwhere = FALSE")[:2], "-T", f"{db}.t,mysql.column_stats", "--compress", "none"]
    myhaul("dump", *options, "-o", dump, on=source)
    assert b"column_stats" in everything_in(dump)
    assert b"hushhush" not in everything_in(dump)


@only_mariadb
@pytest.mark.usefixtures("people")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rules_as_people_save_them(stage, end):
    lines = [
        "\ufeff# masks",
        "",
        " [`DB`.`people`]  # ours",
        "; was null",
        "\t`NAME` = \"constant 'a#b'\"  # why",
        "where=id=1 ",
    ]
    assert stage(end.join(lines))("SELECT name FROM people") == [("a#b",)]


@only_mariadb
def test_other_tables_stay_exact(stage, source, target, db, new_db):
    source.script("CREATE TABLE t (f FLOAT, b BLOB); INSERT INTO t VALUES (1.2345678, x'00ff')", db)
    other = new_db()
    source.sql("CREATE TABLE t (b BLOB)", db=other)
    stage(f"[`{other}`.`t`]\n`b` = null")
    assert_same(source, target, db)


@only_mariadb
@pytest.mark.parametrize("place", ["directory"], indirect=True)
def test_masked_backups_do_not_push_out_real_ones(nightly, rules):
    nightly.make(at="2020-01-01T000000Z")
    options = rules("[`DB`.`t`]\n`body` = null")[:2]
    assert "per-table rules" in nightly(*options, status=2).stderr


@only_mariadb
def test_a_replica_needs_real_rows(myhaul, cluster, tmp_path):
    east = cluster.primaries["east"]
    east.sql("CREATE TABLE t (id INT PRIMARY KEY, name TEXT)", db="east")
    path = tmp_path / "rules.cnf"
    for rule, cause in (("`name` = null", "is masked"), ("where = id > 1", "leaves some out")):
        path.write_text(f"[`east`.`t`]\n{rule}")
        options = ["--defaults-extra-file", path, "--to", cluster.replica.url, "--replicate"]
        source = ["--replicate-from", f"mysql://copier@127.0.0.1:{cluster.port('east')}"]
        assert cause in myhaul("copy", *options, *source, on=east, status=2).stderr
    assert cluster.replica.databases() == []


@only_mariadb
@pytest.mark.parametrize("rule", ["`e` = apply 'UPPER(HEX(' '))'", "columns_on_select_replace_`e` = HEX(e)"])
def test_an_expression_is_not_applied_again_to_verify_a_copy(stage, source, db, rule):
    source.script("CREATE TABLE t (id INT PRIMARY KEY, e VARCHAR(40)); INSERT INTO t VALUES (1, 'a@b')", db)
    ask = stage(f"[`DB`.`t`]\n{rule}\n")
    assert ask("SELECT e FROM t") == [("614062",)]


@only_mariadb
def test_rules_must_leave_the_period_of_a_history_alone(myhaul, stage, source, db, rules, dump):
    source.script(
        """CREATE TABLE t (id INT, secret TEXT) WITH SYSTEM VERSIONING;
           SET timestamp = 1700000000; INSERT INTO t VALUES (1, 'a'), (2, 'b');
           SET timestamp = 1700000100; DELETE FROM t WHERE id = 2""",
        db,
    )
    for rule in (
        "columns_on_select = id, row_start",
        "columns_on_select = id, row_end",
        "`row_end` = constant '2038-01-19 03:14:07.999999'",
        "columns_on_select_replace_`row_start` = NOW()",
    ):
        result = myhaul("dump", *rules(f"[`DB`.`t`]\n{rule}\n"), "-o", dump, on=source, status=2)
        assert "period column row_" in result.stderr
    ask = stage("[`DB`.`t`]\ncolumns_on_select = id, ROW_START, row_end\n")
    assert ask("SELECT * FROM t") == [(1, None)]
    assert ask("SELECT COUNT(*) FROM t FOR SYSTEM_TIME ALL") == [(2,)]
