"""For loads with --direct: which way the tables really went, and whether the server can live with them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random

import pymysql

from harness.compare import assert_same, differences
from harness.runner import Myhaul, Result, Status
from harness.servers import Row, Server, Session, quote
from harness.tap import Tap

DIRECT = ("--direct", "--skip-binlog")
# For a server that is to crash. With the second, MySQL may put off changes to the secondary indexes.
DURABLE = ("--innodb-flush-log-at-trx-commit=1", "--loose-innodb-change-buffering=all", "--local-infile=1")
ALL_ROWS = 10**9
BETWEEN = "-- the next answer --"
SENDS_ROWS = re.compile(r"(LOAD DATA LOCAL INFILE \S+|INSERT) INTO (TABLE )?")


def staged(table: str) -> str:
    """The name that a table has while it is imported."""
    return "_myhaul_load_import_" + hashlib.sha256(table.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Watched:
    result: Result
    statements: list[str]

    def went_direct(self, db: str, table: str) -> bool:
        """By what the server was sent, not by what myhaul says."""
        name = f"{quote(db)}.{quote(table)} "
        # The partitions of a table are imported under its name and a number.
        imports = re.compile(rf"ALTER TABLE {re.escape(quote(db))}\.`{staged(table)}(_\d+)?` IMPORT TABLESPACE")
        starts = ((text, SENDS_ROWS.match(text)) for text in self.statements)
        return any(map(imports.fullmatch, self.statements)) and not any(
            start and text.startswith((name, f"{quote(table)} "), start.end()) for text, start in starts
        )

    def through_sql(self, server: Server, db: str) -> set[str]:
        return {table for table in tables(server, db) if not self.went_direct(db, table)}


def load_watched(myhaul: Myhaul, tap: Tap, dump: Path, *options: object, status: Status = 0) -> Watched:
    with tap.running(myhaul, "load", "-d", dump, *DIRECT, *options) as process:
        return Watched(process.wait(status), [statement.text for statement in tap.statements])


def tables(server: Server, db: str) -> list[str]:
    return [name for name, kind in server.sql(f"SHOW FULL TABLES FROM {quote(db)}") if kind not in ("VIEW", "SEQUENCE")]


def stray_files(server: Server) -> list[Path]:
    return [*server.datadir.glob("*/*.cfg"), *server.datadir.glob("*/_myhaul_load_import_*")]


def keyless_tables(server: Server, db: str) -> set[str]:
    """Those whose rows InnoDB numbers itself."""
    keys = {table: server.sql(f"SHOW COLUMNS FROM {quote(table)}", db=db) for table in tables(server, db)}
    return {table for table, columns in keys.items() if all(column[3] != "PRI" for column in columns)}


def imports_keyless(server: Server) -> bool:
    """Whether such tables go the direct way."""
    return server.flavor != "mariadb"


def _open(server: Server, db: str) -> Session:
    session = server.session(db, conv={})
    session.sql("SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'")
    session.sql("SET foreign_key_checks = 0, timestamp = 1700000000")
    return session


def _innodb_tables(session: Session) -> list[str]:
    where = "TABLE_SCHEMA = DATABASE() AND ENGINE = 'InnoDB' AND TABLE_TYPE = 'BASE TABLE'"
    return sorted(name for (name,) in session.sql(f"SELECT TABLE_NAME FROM information_schema.TABLES WHERE {where}"))


def _partitions(session: Session) -> dict[str, list[str]]:
    """Of each table that has any; its subpartitions, if it has those."""
    found: dict[str, list[str]] = {}
    for table, name in session.sql(
        "SELECT TABLE_NAME, IFNULL(SUBPARTITION_NAME, PARTITION_NAME) FROM information_schema.PARTITIONS"
        " WHERE TABLE_SCHEMA = DATABASE() AND PARTITION_NAME IS NOT NULL"
    ):
        found.setdefault(table, []).append(name)
    return found


def _indexes(session: Session, table: str) -> dict[str, tuple[bool, list[str]]]:
    """Whether each B-tree is unique, and its columns."""
    indexes: dict[str, tuple[bool, list[str]]] = {}
    for row in session.sql(f"SHOW INDEX FROM {quote(table)}"):
        if row[10] == "BTREE" and row[4] is not None:
            indexes.setdefault(row[2], (row[1] == "0", []))[1].append(quote(row[4]))
    return indexes


def _sum_of(columns: list[str], source: str) -> str:
    return f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', {', '.join(f'HEX({c})' for c in columns)}))) FROM {source}"


def _questions(session: Session, unordered: set[str]) -> Iterator[str]:
    partitions = _partitions(session)
    for table in _innodb_tables(session):
        name = quote(table)
        indexes = _indexes(session, table)
        for partition in partitions.get(table, []):
            part = f"{name} PARTITION ({quote(partition)})"
            yield _sum_of([quote(row[0]) for row in session.sql(f"SHOW COLUMNS FROM {name}")], part)
            yield from (_sum_of(columns, f"{part} FORCE INDEX ({quote(key)})") for key, (_, columns) in indexes.items())
        for index, (_, columns) in indexes.items():
            # MySQL has no HANDLER for a partitioned table.
            for end in ("FIRST", "LAST") if table not in unordered and table not in partitions else ():
                yield f"HANDLER {name} OPEN h; HANDLER h READ {quote(index)} {end} LIMIT {ALL_ROWS}; HANDLER h CLOSE"
            # Each lookup goes down from the root.
            same = " AND ".join(f"a.{column} = b.{column}" for column in columns)
            wanted = f"SELECT DISTINCT {', '.join(columns)} FROM {name} IGNORE INDEX ({quote(index)}) LIMIT {ALL_ROWS}"
            yield f"SELECT COUNT(*) FROM ({wanted}) a STRAIGHT_JOIN {name} b FORCE INDEX ({quote(index)}) ON {same}"


def _answers(server: Server, db: str, questions: list[str]) -> list[bytes]:
    script = "".join(f"SELECT '{BETWEEN}' AS '';\n{question};\n" for question in questions)
    return server.script(f"SET character_set_results = binary;\n{script}", db).split(BETWEEN.encode())[1:]


def assert_sound(twin: Server, server: Server, db: str) -> None:
    """The tables pass CHECK TABLE, and have their twins' rows in every index, in the same order."""
    __tracebackhide__ = True
    with _open(server, db) as session:
        checked = _innodb_tables(session)
        for table in checked:
            verdict = session.sql(f"CHECK TABLE {quote(table)} EXTENDED")
            assert [row[2:] for row in verdict] == [("status", "OK")], verdict
        # These went through SQL, where equal entries stand in the order in which their chunks happened to arrive.
        unordered = set() if imports_keyless(server) else keyless_tables(server, db)
        questions = list(_questions(session, unordered))
    unequal = [str(each) for each in differences(twin, server, db) if each.kind == "rows" and each.name in checked]
    assert not unequal, unequal
    answers = zip(questions, _answers(server, db, questions), _answers(twin, db, questions), strict=True)
    misanswered = [question for question, ours, theirs in answers if ours != theirs]
    assert not misanswered, misanswered


def _changed(column: str, declared: str) -> str | None:
    if declared == "json":
        return f"JSON_SET({column}, '$.added', 1, '$[0]', 2)"
    if re.match(r"(var)?(char|binary)|\w*(text|blob)", declared):
        return f"IF(LENGTH({column}) > 1e6, '', CONCAT(REVERSE({column}), {column}))"
    return f"FLOOR({column} / 2)" if re.match(r"(tiny|small|medium|big)?int|decimal", declared) else None


def _given_columns(session: Session, table: str) -> list[Row]:
    return [row for row in session.sql(f"SHOW COLUMNS FROM {quote(table)}") if not re.search("(?<!_)GENERATED", row[5])]


def _churn_table(session: Session, table: str, random: Random) -> None:
    stored = _given_columns(session, table)
    # The ids of a FULLTEXT index may only grow.
    if not stored or any(row[0] == "FTS_DOC_ID" for row in stored):
        return
    names = ", ".join(quote(row[0]) for row in stored)
    # Rows are chosen and ordered by their values, so that twins change alike.
    values = ", ".join(f"SHA2(HEX({quote(row[0])}), 256)" for row in stored)
    mark = f"SHA2(CONCAT_WS(',', {random.getrandbits(32)}, {values}), 256)"
    changes = {quote(row[0]): change for row in stored if (change := _changed(quote(row[0]), row[1]))}
    unique = {column for is_unique, columns in _indexes(session, table).values() if is_unique for column in columns}
    everything = ", ".join(f"{column} = {change}" for column, change in changes.items())
    harmless = ", ".join(f"{column} = {change}" for column, change in changes.items() if column not in unique)

    session.sql(f"CREATE TEMPORARY TABLE spare SELECT {names} FROM {quote(table)} WHERE {mark} < '8'")
    session.sql(f"DELETE FROM {quote(table)} WHERE {mark} < '6'")
    if harmless:
        session.sql(f"UPDATE IGNORE {quote(table)} SET {harmless} WHERE {mark} > 'a'")
    if everything:
        session.sql(f"UPDATE IGNORE spare SET {everything} WHERE {mark} > '2'")
    session.sql(f"INSERT IGNORE INTO {quote(table)} ({names}) SELECT {names} FROM spare ORDER BY {mark}")
    session.sql("DROP TEMPORARY TABLE spare")


def churn(server: Server, db: str, seed: int) -> None:
    """Deletes, updates and inserts random rows in each table."""
    with _open(server, db) as session:
        for table in _innodb_tables(session):
            _churn_table(session, table, Random(seed))


def _crash(server: Server, dbs: list[str]) -> None:
    """Kills it in the middle of a transaction that has changed every table, and starts it again."""
    with _open(server, dbs[0]) as doomed:
        doomed.sql("BEGIN")
        for db in dbs:
            doomed.sql(f"USE {quote(db)}")
            for table in _innodb_tables(doomed):
                doomed.sql(f"DELETE FROM {quote(table)} LIMIT 500")
        server.sql("FLUSH ENGINE LOGS")
        server.kill()
    server.start()


def assert_survives(twin: Server, server: Server, dbs: list[str], seed: int = 0) -> None:
    """The pages stay sound through changes, a crash in the middle of more, and a restart. `server` must be durable."""
    __tracebackhide__ = True
    for db in dbs:
        assert_sound(twin, server, db)
        churn(twin, db, seed)
        churn(server, db, seed)
    _crash(server, dbs)
    server.restart()
    for db in dbs:
        assert_sound(twin, server, db)


def _counters(server: Server, db: str) -> dict[str, list[str]]:
    with _open(server, db) as session:
        shown = {table: session.sql(f"SHOW CREATE TABLE {quote(table)}")[0][1] for table in _innodb_tables(session)}
    return {table: re.findall(r" AUTO_INCREMENT=(\d+)", create) for table, create in shown.items()}


def _statistics(server: Server, db: str) -> dict[Row, int]:
    """The counts that the server has stored for the optimizer."""
    rows = server.sql(
        "SELECT table_name, index_name, stat_name, stat_value FROM mysql.innodb_index_stats"
        " WHERE database_name = %s AND stat_name LIKE 'n_diff%%' UNION ALL"
        " SELECT table_name, '', 'rows', n_rows FROM mysql.innodb_table_stats WHERE database_name = %s",
        db,
        db,
    )
    return {row[:3]: int(row[3]) for row in rows}


def _assert_like_statistics(twin: Server, server: Server, db: str) -> None:
    __tracebackhide__ = True
    ours, theirs = _statistics(server, db), _statistics(twin, db)
    assert ours.keys() == theirs.keys(), ours.keys() ^ theirs.keys()
    # They come from samples.
    far = {key: (ours[key], theirs[key]) for key in ours if not 1 / 4 < (ours[key] + 5) / (theirs[key] + 5) < 4}
    assert not far, far


def _words(server: Server, db: str) -> list[list[Row]]:
    """What each FULLTEXT index finds for some of its own texts."""
    found = []
    with _open(server, db) as session:
        for table in _innodb_tables(session):
            indexes: dict[str, list[str]] = {}
            for row in session.sql(f"SHOW INDEX FROM {quote(table)}"):
                if row[10] == "FULLTEXT":
                    indexes.setdefault(row[2], []).append(quote(row[4]))
            for columns in indexes.values():
                texts = session.sql(
                    f"SELECT {columns[0]} FROM {quote(table)} ORDER BY SHA2({columns[0]}, 256) DESC LIMIT 9"
                )
                words = " ".join(re.findall("[a-z0-9]+", str(texts)))
                match = f"MATCH ({', '.join(columns)}) AGAINST ('{words}' IN BOOLEAN MODE)"
                found.append(session.sql(_sum_of(columns, f"{quote(table)} WHERE {match}")))
    return found


def _churn_under_a_snapshot(server: Server, db: str, seed: int) -> None:
    """An older snapshot sees none of it through any index, which rests on the transaction ids in the pages."""
    __tracebackhide__ = True
    with _open(server, db) as reader:
        reader.sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        reader.sql("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        sums = [
            _sum_of(columns, f"{quote(table)} FORCE INDEX ({quote(index)})")
            for table in _innodb_tables(reader)
            for index, (_, columns) in _indexes(reader, table).items()
        ]
        before = [reader.sql(each) for each in sums]
        churn(server, db, seed)
        assert [reader.sql(each) for each in sums] == before


def _renumber_a_row(server: Server, db: str) -> None:
    """In each table with an AUTO_INCREMENT, the row with the lowest number is inserted again, and gets the next."""
    with _open(server, db) as session:
        for table in _innodb_tables(session):
            columns = _given_columns(session, table)
            for counter in (quote(row[0]) for row in columns if "auto_increment" in row[5]):
                names = [quote(row[0]) for row in columns]
                into = ", ".join(f"@v{n}" for n in range(len(names)))
                values = ", ".join("NULL" if name == counter else f"@v{n}" for n, name in enumerate(names))
                first = f"FROM {quote(table)} ORDER BY {counter} LIMIT 1"
                session.sql(f"SELECT {', '.join(names)} INTO {into} {first}")
                session.sql(f"DELETE {first}")
                session.sql(f"INSERT IGNORE INTO {quote(table)} ({', '.join(names)}) VALUES ({values})")


def _add_a_column(server: Server, db: str) -> None:
    """Where the server can do that without a rebuild, and so has to tell the imported records from later ones."""
    with _open(server, db) as session:
        for table in _innodb_tables(session):
            with suppress(pymysql.MySQLError):
                session.sql(f"ALTER TABLE {quote(table)} ADD audited INT DEFAULT 70, ALGORITHM=INSTANT")


def audit(twin: Server, host: Server, dbs: list[str], load: Callable[..., object]) -> None:
    """Shows that what a server keeps outside the pages is right after --direct, by a twin that went through SQL.

    `host` must be fresh, so that its own row ids, transaction ids and LSNs are low: new_server(*DURABLE). `twin` may be
    a shared server. This calls `load(twin, "-t", 1)` and `load(host, *DIRECT)`, which should assert which tables went
    direct. The first crash comes before any clean restart, which would write what the server had only in memory.
    """
    __tracebackhide__ = True
    assert not host.databases()
    load(twin, "-t", 1)
    load(host, *DIRECT)
    assert not stray_files(host)

    def assert_same_counters() -> None:
        for db in dbs:
            assert _counters(host, db) == _counters(twin, db)

    def write(seed: int, *steps: Callable[[Server, str], None]) -> None:
        for server, db in product((twin, host), dbs):
            for step in steps:
                step(server, db)
            churn(server, db, seed)

    assert_same_counters()
    for db in dbs:
        assert_same(twin, host, db)
        assert_sound(twin, host, db)
        _assert_like_statistics(twin, host, db)
        churn(twin, db, 1)
        _churn_under_a_snapshot(host, db, 1)
        assert _words(host, db) == _words(twin, db)
    _crash(host, dbs)
    assert_same_counters()
    write(2, _renumber_a_row)
    host.restart()
    write(3, _add_a_column, _renumber_a_row)
    _crash(host, dbs)
    assert_same_counters()
    for db in dbs:
        assert_sound(twin, host, db)
        # A crash changes what MySQL's FULLTEXT indexes find, however the table was loaded.
        assert not host.is_mariadb or _words(host, db) == _words(twin, db)
        assert _statistics(host, db).keys() == _statistics(twin, db).keys()
    complaints = re.findall(r".*\[ERROR\].*InnoDB.*|.*(?:in the future|orrupt).*", host.log.read_text(errors="replace"))
    # MariaDB notes each partition that is exchanged so, whatever it holds.
    assert not [line for line in complaints if "WITHOUT VALIDATION" not in line]
