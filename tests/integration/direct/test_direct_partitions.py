"""--direct puts each row of a partitioned table where the server would, or leaves the table to SQL."""

import re
import signal

import pytest

from harness.compare import assert_same
from harness.direct import DIRECT, DURABLE, assert_sound, churn, imports_keyless, staged, stray_files
from harness.servers import quote, wait_until
from harness.tap import Tap

NEWER = [pytest.param(flavor, marks=pytest.mark.versions) for flavor in ("mariadb-11.8", "mysql-9.7")]
SLOW = [pytest.param(flavor, marks=pytest.mark.slow) for flavor in ("mariadb", "mysql-8.4")]
FURTHER = [pytest.param(flavor, marks=pytest.mark.exhaustive) for flavor in ("mariadb-11.8", "mysql-8.4", "mysql-9.7")]

NUMBERS = """
SET sql_mode = 'ALLOW_INVALID_DATES';
CREATE TEMPORARY TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE d (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM d WHERE i < 600) SELECT i FROM d;
"""


def either(*values, otherwise):
    """The first rows get these values."""
    return f"IFNULL(ELT(n, {', '.join(map(repr, values))}), {otherwise})"


WORD = """CONCAT(ELT(1 + n % 9, '', 'a', 'A', 'ä', 'M', 'ß', 'z', ' ', 'É'), ELT(1 + n % 7, '', ' ', 'b', '\t', 'x y',
    '\u00a0', n))"""
ODD_DATES = ("0000-00-00", "2020-00-00", "2020-02-00", "2021-02-31", "0000-01-01", "0001-01-01", "1900-03-01")
NEW_YEARS = "MAKEDATE(1995 + n % 31, 1) + INTERVAL IF(n < 400, n % 13 - 6, n) DAY"
HALVED_HASH = "CAST(CONV(LEFT(SHA2(n, 256), 16), 16, 10) AS UNSIGNED) >> n % 2"

# The type of each column, and its value in row n.
COLUMNS = {
    "i": ("INT", either(-(2**31), 2**31 - 1, 0, 0x20202061, otherwise="(n - 300) * 7")),
    "tiny": ("TINYINT", "n % 256 - 128"),
    "medium": ("MEDIUMINT UNSIGNED", "n * 27001"),
    "big": ("BIGINT", either(-(2**63), 2**63 - 1, otherwise="(n - 300) * 30744573456182586")),
    "u": ("BIGINT UNSIGNED", either(2**64 - 1, 2**63, 0, otherwise=HALVED_HASH)),
    "amount": ("DECIMAL(12, 2)", "(n - 300) * 13 / 4"),
    "f": ("DOUBLE", "n / 7 - 40"),
    "bits": ("BIT(13)", "n * 13"),
    "y": ("YEAR", "IF(n = 1, 0, 1901 + n % 255)"),
    "d": ("DATE", either(*ODD_DATES, "9999-12-31", otherwise=NEW_YEARS)),
    "dt": ("DATETIME(3)", either(*ODD_DATES, otherwise=f"{NEW_YEARS} + INTERVAL n * 143.125 SECOND")),
    "ts": ("TIMESTAMP", either("0000-00-00", otherwise="FROM_UNIXTIME(n * 3570001)")),
    "ts3": ("TIMESTAMP(3)", either("0000-00-00", otherwise="FROM_UNIXTIME(n * 3570001.25)")),
    "t": ("TIME", "SEC_TO_TIME((n - 300) * 9973)"),
    "e": ("ENUM('a', 'b', 'c')", "1 + n % 3"),
    "s": ("SET('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i')", "n % 512"),
    "b": ("BINARY(3)", "UNHEX(LEFT(SHA2(n, 256), 2 * (n % 4)))"),
    "vb": ("VARBINARY(20)", WORD),
    "v": ("VARCHAR(9) CHARSET utf8mb4", either("😀", otherwise=WORD)),
    "c": ("CHAR(9) CHARSET utf8mb4", WORD),
    "latin": ("VARCHAR(9) CHARSET latin1", WORD),
    "general": ("CHAR(9) COLLATE utf8mb3_general_ci", WORD),
    "unicode": ("VARCHAR(9) COLLATE utf8mb4_unicode_ci", WORD),
    "bin": ("VARCHAR(9) COLLATE utf8mb4_bin", WORD),
    "uuid": ("UUID", "INSERT(INSERT(LEFT(SHA2(n, 256), 32), 13, 1, 1 + n % 7), 17, 1, '9')"),
    "inet": ("INET6", "CONCAT('::', n, ':20')"),
}


def ranges(*bounds):
    return "(" + ", ".join(f"PARTITION p{n} VALUES LESS THAN ({bound})" for n, bound in enumerate(bounds)) + ")"


DAY_FUNCTIONS = ["YEAR", "QUARTER", "MONTH", "DAY", "TO_DAYS", "DAYOFWEEK", "WEEKDAY", "DAYOFYEAR", "YEARWEEK"]
CLOCK_FUNCTIONS = ["HOUR", "MINUTE", "SECOND", "MICROSECOND", "TO_SECONDS"]

# Each puts as much as it can into one table, since every partition costs time.
PACKED = [
    "RANGE (`i`) SUBPARTITION BY KEY (`i`, `tiny`, `d`, `dt`, `amount`, `e`, `latin`, `v`) SUBPARTITIONS 2 "
    + ranges(-7, "MAXVALUE"),
    f"HASH ({' + '.join(f'{name}(`dt`)' for name in DAY_FUNCTIONS + CLOCK_FUNCTIONS)}) PARTITIONS 3",
    "LINEAR HASH (FLOOR(UNIX_TIMESTAMP(`ts3`)) - `i` DIV 3 * 5 + `big` MOD 7 + CEILING(`amount`)) PARTITIONS 3",
    "RANGE (TO_DAYS(`d`)) " + ranges("TO_DAYS('2000-01-01')", "TO_DAYS('2010-01-01')", "MAXVALUE"),
    "RANGE COLUMNS (`v`, `d`) " + ranges("'ä', '2010-1-1'", "'m', MAXVALUE", "MAXVALUE, MAXVALUE"),
    """LIST (`u` MOD 3) (PARTITION `a ``b`` é/#p#` VALUES IN (NULL, 2) COMMENT 'x', PARTITION empty_one VALUES IN (7),
        PARTITION `select` VALUES IN (1, 0) MAX_ROWS = 900)""",
]

COLLATIONS = """latin1_bin latin1_general_cs latin1_swedish_nopad_ci utf8mb4_general_ci utf8mb4_general_nopad_ci
    utf8mb4_nopad_bin utf8mb4_unicode_520_ci utf8mb4_0900_ai_ci utf8mb4_0900_as_cs utf8mb4_0900_as_ci utf8mb4_0900_bin
    utf8mb4_uca1400_ai_ci utf8mb4_uca1400_as_cs utf8mb4_uca1400_nopad_ai_ci utf8mb4_uca1400_nopad_as_cs
    utf8mb4_uca1400_nopad_ai_cs utf8mb4_general1400_as_ci"""


def one_by_one(is_mariadb):
    """Each function, type and form by itself."""
    expressions = [
        *(f"{name}(`{column}`)" for name in DAY_FUNCTIONS for column in ("d", "dt")),
        *(f"{name}(`dt`)" for name in CLOCK_FUNCTIONS),
        *(f"{name}(`t`)" for name in ("HOUR", "MINUTE", "SECOND", "TIME_TO_SEC")),
        *(f"YEARWEEK(`d`, {mode})" for mode in range(8)),
        *(f"EXTRACT({unit} FROM `dt`)" for unit in ("YEAR_MONTH", "DAY_HOUR", "QUARTER", "MINUTE")),
        *(f"`{column}`" for column in ("i", "big", "u", "y", "bits")),
        *("UNIX_TIMESTAMP(`ts`)", "CEILING(UNIX_TIMESTAMP(`ts3`))", "DATEDIFF(`d`, `dt`)", "TO_SECONDS(`d`)"),
        *("FLOOR(`amount`)", "CEILING(-`amount`)", "`amount` DIV 2", "ABS(`i`)", "`u` DIV 3", "`i` DIV `tiny`"),
        *("MOD(`i`, `tiny`)", "`i` - `tiny` * -3 - (`i` - 5) * 2"),
    ]
    keys = [column for column in COLUMNS if is_mariadb or column not in ("uuid", "inet")]
    return [
        *(f"HASH ({expression}) PARTITIONS 5" for expression in expressions),
        *(f"KEY (`{column}`) PARTITIONS 3" for column in keys),
        *(f"{method} (`{column}`) PARTITIONS 5" for method in ("LINEAR HASH", "LINEAR KEY") for column in ("big", "u")),
        *(f"KEY ALGORITHM = 1 (`{column}`) PARTITIONS 3" for column in ("i", "d", "s", "amount", "v")),
        "HASH (`i`) PARTITIONS 1",
        "RANGE (`big`) " + ranges(-(2**63) + 1, -5, 0, 2**63 - 1, "MAXVALUE"),
        "RANGE (`u`) " + ranges(1, 2**63, 2**64 - 2, "MAXVALUE"),
        "RANGE (UNIX_TIMESTAMP(`ts`)) " + ranges(0, 1, 10**9, "MAXVALUE"),
        "RANGE (YEAR(`d`)) " + ranges(0, 1, 2005, "MAXVALUE"),
        "RANGE COLUMNS (`dt`) " + ranges("'20000101'", "'2005-01-01 10:00:00.5'", "'20100101120000'", "MAXVALUE"),
        "RANGE COLUMNS (`d`) " + ranges("'0001-01-01'", "'2020-2-1'", "'20210301'", "MAXVALUE"),
        "RANGE COLUMNS (`t`, `i`) " + ranges("'-10:30', 5", "'0:0:0', -1", "'100:00:00', 0", "MAXVALUE, 0"),
        "RANGE COLUMNS (`u`) " + ranges(1, 2**63 - 1, "MAXVALUE"),
        "RANGE COLUMNS (`b`) " + ranges("0x00", "'a'", "0xc0ffee", "MAXVALUE"),
        *(
            f"RANGE COLUMNS (`{column}`) " + ranges("''", "'a'", "'éx'", "'z '", "MAXVALUE")
            for column in ("v", "c", "latin", "unicode")
        ),
        "RANGE COLUMNS (`vb`) " + ranges("'a'", "'a '", "0xc3a4", "MAXVALUE"),
        """LIST (`tiny` MOD 2) SUBPARTITION BY LINEAR HASH (`i`) (
            PARTITION a VALUES IN (-1, NULL) MIN_ROWS = 5 (SUBPARTITION x, SUBPARTITION y MAX_ROWS = 7, SUBPARTITION z),
            PARTITION b VALUES IN (0, 1) (SUBPARTITION k, SUBPARTITION l, SUBPARTITION m))""",
        "LIST COLUMNS (`v`, `tiny`) (PARTITION a VALUES IN (('😀', -127), (NULL, NULL), ('Ä', 3)), PARTITION b "
        + ("DEFAULT)" if is_mariadb else "VALUES IN (('Ab', -126)))"),
    ]


def make_table(name, clause, needs_key, columns=COLUMNS):
    """A primary key leaves no room for NULL in the columns that it is partitioned by."""
    used = [column for column in dict.fromkeys(re.findall(r"`(\w+)`", clause)) if column in columns]
    declared = ", ".join(f"`{column}` {columns[column][0]} {'NOT ' * needs_key}NULL" for column in used)
    key = f"PRIMARY KEY (id, {', '.join(map(quote, used))})" if needs_key else "KEY (id)"
    script = f"""CREATE TABLE {name} (id INT, {declared}, {key}) PARTITION BY {clause};
        INSERT IGNORE INTO {name} SELECT n, {", ".join(columns[column][1] for column in used)} FROM numbers;"""
    return script if needs_key else f"{script} INSERT INTO {name} (id) VALUES (0);"


def ways(text):
    """What a load or its dry run says of each table."""
    return dict(re.findall(r"\.`?(\w+)`?: (direct.*|through SQL.*)", text))


def rows_by_partition(server, db):
    leaves = server.sql(
        "SELECT TABLE_NAME, IFNULL(SUBPARTITION_NAME, PARTITION_NAME) FROM information_schema.PARTITIONS"
        " WHERE TABLE_SCHEMA = %s AND PARTITION_NAME IS NOT NULL",
        db,
    )
    with server.session(db) as session:
        return {
            (table, leaf): session.sql(f"SELECT id FROM {quote(table)} PARTITION ({quote(leaf)}) ORDER BY id")
            for table, leaf in leaves
        }


def assert_in_place(source, target, db):
    __tracebackhide__ = True
    assert_same(source, target, db)
    assert rows_by_partition(target, db) == rows_by_partition(source, db)
    assert not stray_files(target)
    assert not list(target.datadir.glob("*/#sql*"))


@pytest.mark.parametrize("cases", ["packed", pytest.param("one by one", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("flavor", ["mariadb", SLOW[1], *NEWER])
def test_each_row_goes_where_the_server_would_put_it(myhaul, source, target, db, dump, cases):
    clauses, columns = PACKED, COLUMNS
    if cases != "packed":
        listed = f"{'FULL_' * source.is_mariadb}COLLATION_NAME"
        known = source.sql(f"SELECT {listed} FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY")
        texts = {name: (f"VARCHAR(9) COLLATE {name}", WORD) for name in COLLATIONS.split() if (name,) in known}
        clauses = [*one_by_one(source.is_mariadb), *(f"KEY (`{name}`) PARTITIONS 3" for name in texts)]
        columns = COLUMNS | texts
    tables = {f"t{number}": clause for number, clause in enumerate(clauses)}
    source.script(
        NUMBERS + "".join(make_table(*each, not imports_keyless(target), columns) for each in tables.items()), db
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    went = ways(myhaul("load", "-d", dump, *DIRECT, on=target, timeout=500).stderr)
    assert {clause: went[table] for table, clause in tables.items() if went[table] != "direct"} == {}
    assert_in_place(source, target, db)


LEFT_TO_SQL = {
    "computed": ("id INT, v INT AS (id + 1)", "HASH (v) PARTITIONS 2", "by column v, which the server computes"),
    "unknown": ("id INT, v DATETIME", "HASH (EXTRACT(DAY_SECOND FROM v))", "which only the server can compute"),
    "czech": ("id INT, v CHAR(3) COLLATE utf8mb4_czech_ci", "KEY (v) PARTITIONS 2", "by a char in utf8mb4_czech_ci"),
    "odd_date": ("id INT, v DATE", "RANGE COLUMNS (v) " + ranges("'200101'", "MAXVALUE"), "the value '200101'"),
    "elsewhere": ("id INT", "HASH (id) (PARTITION a DATA DIRECTORY '{}')", "has DATA DIRECTORY"),
    "many": ("id INT", "HASH (id) PARTITIONS 51", "too few rows for its 51 partitions"),
}


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_a_dry_run_says_why_a_table_is_left_to_sql(myhaul, source, target, db, dump, tmp_path):
    for name, (columns, clause, _) in LEFT_TO_SQL.items():
        source.sql(f"CREATE TABLE {name} ({columns}) PARTITION BY {clause.format(tmp_path)}", db=db)
        source.sql(f"INSERT INTO {name} (id) VALUES (1)", db=db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    went = ways(myhaul("load", "-d", dump, *DIRECT, "--dry-run", on=target).stdout)
    assert {name: went[name] for name, (*_, reason) in LEFT_TO_SQL.items() if reason not in went[name]} == {}


def write_dump(folder, clause, ids, columns="`id` int NOT NULL, PRIMARY KEY (`id`)"):
    """In mydumper's layout, which has no digests to keep up."""
    files = {
        "metadata": "Started dump at: 2020-01-01 00:00:00\nFinished dump at: 2020-01-01 00:00:01",
        "d-schema-create.sql": "CREATE DATABASE `d`;",
        "d.t-schema.sql": f"CREATE TABLE `t` ({columns}) ENGINE=InnoDB DEFAULT CHARSET=latin1 PARTITION BY {clause};",
        "d.t.00000.sql": f"/*!40101 SET NAMES binary*/;\nINSERT INTO `t` VALUES {','.join(f'({n})' for n in ids)};",
    }
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")
    return folder


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_rows_out_of_order_are_sorted_and_a_row_without_a_partition_is_refused(myhaul, target, tmp_path):
    clause = "RANGE (`id`) " + ranges(5, 9)
    load = myhaul("load", "-d", write_dump(tmp_path / "a", clause, [1, 7, 6, 2]), *DIRECT, on=target)
    assert ways(load.stderr) == {"t": "direct"}
    assert rows_by_partition(target, "d") == {("t", "p0"): [(1,), (2,)], ("t", "p1"): [(6,), (7,)]}
    target.sql("DROP DATABASE d")
    load = myhaul("load", "-d", write_dump(tmp_path / "b", clause, [1, 9]), *DIRECT, on=target, status=1)
    assert "after all, since a row fits none of its partitions" in load.stderr
    assert "no partition for value 9" in load.stderr
    assert not stray_files(target)


@pytest.mark.parametrize("flavor", ["mariadb"])
def test_partitions_leave_open_files_for_the_rest_of_the_load(myhaul, target, dump):
    write_dump(dump, "HASH (`id`) PARTITIONS 20", range(40))
    load = myhaul("load", "-d", dump, *DIRECT, "-t", 1, on=target, prefix=["prlimit", "--nofile=90"])
    assert "its 20 partitions need more open files" in ways(load.stderr)["t"]
    assert target.value("SELECT COUNT(*) FROM d.t") == 40


CARRIER = staged("t") + "_"


@pytest.fixture
def dumped(myhaul, source, db, dump):
    source.script(
        f"""{NUMBERS} CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v INT, KEY (v), CONSTRAINT c CHECK (v > 0))
            AUTO_INCREMENT = 900 PARTITION BY HASH (id) PARTITIONS 2;
        INSERT INTO t SELECT n, n FROM numbers""",
        db,
    )
    myhaul("dump", "-B", db, "-o", dump, on=source)
    return dump


@pytest.mark.parametrize("flavor", ["mariadb", SLOW[1], *NEWER])
def test_rows_that_the_server_finds_misplaced_go_through_sql(myhaul, source, target, db, dumped):
    class Misrouter(Tap):
        def rewrite(self, statement):
            """Only the partitions change places, so the table as a whole would have the right rows."""
            swapped = re.sub(r"(?<=EXCHANGE PARTITION `p)\d", lambda found: str(1 - int(found[0])), statement.text)
            return swapped if swapped != statement.text else None

    with Misrouter(target).running(myhaul, "load", "-d", dumped, *DIRECT) as process:
        warnings = " ".join(process.wait().warnings)
    assert "goes through SQL after all, since the server did not take the rows for partition" in warnings
    assert_in_place(source, target, db)


@pytest.mark.parametrize(
    ("leaf", "stray"),
    [(1, "NULL"), *(pytest.param(*each, marks=pytest.mark.exhaustive) for each in ((0, 5), (1, 4), (1, 9)))],
)
@pytest.mark.parametrize("flavor", [SLOW[1], *NEWER])
def test_a_row_outside_its_range_is_found_before_an_exchange_without_validation(myhaul, target, dump, leaf, stray):
    def before(statement):
        if statement.text.startswith(f"SELECT 1 FROM `d`.`{CARRIER}{leaf}`"):
            target.sql(f"INSERT INTO d.{CARRIER}{leaf} VALUES ({stray})")

    write_dump(dump, "RANGE (`id`) " + ranges(5, 9), [4, 5], "`id` int DEFAULT NULL")
    with Tap(target, before).running(myhaul, "load", "-d", dump, *DIRECT) as process:
        assert f"a row outside the range of partition p{leaf}" in ways(process.wait().stderr)["t"]
    assert rows_by_partition(target, "d") == {("t", "p0"): [(4,)], ("t", "p1"): [(5,)]}


def kill_at(myhaul, server, dump, moment, *options, then=lambda: None):
    """Kills a load once the server has answered the first statement that matches."""
    started = []

    def kill():
        wait_until(lambda: started, "the process to be known")[0].send_signal(signal.SIGKILL)
        then()

    def before(statement):
        if re.search(moment, statement.text):
            tap.after_reply = kill

    with (tap := Tap(server, before)).running(myhaul, "load", "-d", dump, *DIRECT, "-t", 1, *options) as process:
        started.append(process)
        process.wait(-signal.SIGKILL)


IN_PLACE_OF_IMPORT = f"{CARRIER}1` DISCARD"
MOMENTS = [
    "FOR EXPORT",
    "PARTITION BY",
    f"CREATE TABLE .*{CARRIER}1",
    f"{CARRIER}1` IMPORT",
    "EXCHANGE",
    f"DROP TABLE .*{CARRIER}1",
    "AUTO_INCREMENT = ",
]


@pytest.mark.parametrize(
    ("moment", "sequel"),
    [
        (IN_PLACE_OF_IMPORT, "--resume"),
        pytest.param(IN_PLACE_OF_IMPORT, "--drop-table", marks=pytest.mark.exhaustive),
        *(pytest.param(moment, "--resume", marks=pytest.mark.exhaustive) for moment in MOMENTS),
    ],
)
@pytest.mark.parametrize("flavor", ["mariadb", *FURTHER])
def test_a_killed_load_leaves_no_carrier(myhaul, source, target, db, dumped, moment, sequel):
    kill_at(myhaul, target, dumped, moment)
    if moment == IN_PLACE_OF_IMPORT:
        for suffix in (".ibd", ".cfg"):
            (target.datadir / db / f"{CARRIER}1{suffix}").write_bytes(bytes(65536))
    load = myhaul("load", "-d", dumped, sequel, *DIRECT, on=target)
    assert ways(load.stderr) == {"t": "direct"}
    assert_in_place(source, target, db)


@pytest.mark.parametrize(
    "moment",
    [
        # The table has passed its checks, so a resumed load keeps it.
        pytest.param("DELETE FROM .* step = 'import'", marks=pytest.mark.slow),
        *(pytest.param(moment, marks=pytest.mark.exhaustive) for moment in (IN_PLACE_OF_IMPORT, *MOMENTS[3:])),
    ],
)
@pytest.mark.parametrize("flavor", ["mariadb", *FURTHER])
def test_a_load_of_partitions_goes_on_after_a_crash(myhaul, source, new_server, db, dumped, moment):
    host = new_server(*DURABLE)
    kill_at(myhaul, host, dumped, moment, then=host.kill)
    host.start()
    assert ways(myhaul("load", "-d", dumped, "--resume", *DIRECT, on=host).stderr) == {"t": "direct"}
    for server in (source, host):
        churn(server, db, 0)
    host.kill()
    host.start()
    assert_in_place(source, host, db)
    assert_sound(source, host, db)


@pytest.mark.parametrize("flavor", ["mariadb", *FURTHER])
def test_a_copy_swaps_a_partitioned_table_in(myhaul, source, target, db, dumped):
    myhaul("load", "-d", dumped, on=target)
    source.sql("DELETE FROM t WHERE id % 7 = 0", db=db)
    copy = myhaul("copy", "-B", db, "--to", target.url, *DIRECT, "--drop-table", "--verify", on=source)
    assert ways(copy.stderr) == {"t": "direct"}
    assert_in_place(source, target, db)
    assert target.databases() == [db]


MAINTAINED = """
CREATE TABLE monthly (id INT AUTO_INCREMENT, d DATE, v VARCHAR(40), w CHAR(9) COLLATE utf8mb4_czech_ci,
    PRIMARY KEY (id, d), KEY (v), KEY (w)) AUTO_INCREMENT = 5000 PARTITION BY RANGE (MONTH(d)) (
    PARTITION p0 VALUES LESS THAN (3), PARTITION p1 VALUES LESS THAN (6), PARTITION p2 VALUES LESS THAN (9),
    PARTITION p3 VALUES LESS THAN (12), PARTITION p4 VALUES LESS THAN (13));
INSERT INTO monthly SELECT n, '2020-01-01' + INTERVAL n DIV 2 DAY, LEFT(SHA2(n, 256), 40), n % 9 FROM numbers;
CREATE TABLE spread (id INT AUTO_INCREMENT, v TEXT, {key} (id)) ROW_FORMAT=COMPACT PARTITION BY KEY (id) PARTITIONS 2;
INSERT INTO spread SELECT n, REPEAT('x', IF(n % 50, 9, 20000)) FROM numbers;
"""

# The partition with the highest ids goes, and so would a counter that only it had.
MAINTENANCE = """
ALTER TABLE monthly DROP PARTITION p3; ALTER TABLE monthly TRUNCATE PARTITION p0;
ALTER TABLE monthly REORGANIZE PARTITION p1 INTO (PARTITION a VALUES LESS THAN (4), PARTITION b VALUES LESS THAN (6));
ALTER TABLE monthly ADD PARTITION (PARTITION later VALUES LESS THAN MAXVALUE);
CREATE TABLE archive LIKE monthly; ALTER TABLE archive REMOVE PARTITIONING;
ALTER TABLE monthly EXCHANGE PARTITION p2 WITH TABLE archive;
INSERT INTO monthly (d) VALUES ('2021-12-01'), ('2021-01-01');
ALTER TABLE spread ADD PARTITION PARTITIONS 1; INSERT INTO spread (v) VALUES ('new');
"""


@pytest.mark.parametrize("flavor", [SLOW[0], *FURTHER])
def test_partitions_are_maintained_like_their_twins(myhaul, source, target, new_server, db, dump):
    source.script(NUMBERS + MAINTAINED.format(key="PRIMARY KEY" if source.is_mariadb else "KEY"), db)
    myhaul("dump", "-B", db, "-o", dump, on=source)
    myhaul("load", "-d", dump, on=target)
    host = new_server(*DURABLE)
    went = ways(myhaul("load", "-d", dump, *DIRECT, on=host).stderr)
    assert [way.partition(",")[0] for way in went.values()] == ["direct", "direct"]
    assert_in_place(source, host, db)
    for server in (target, host):
        server.script(MAINTENANCE, db)
    host.kill()
    host.start()
    assert_sound(target, host, db)
    assert rows_by_partition(host, db) == rows_by_partition(target, db)
