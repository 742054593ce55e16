"""For loads with --direct: which way the tables really went, and whether the server can live with them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from harness.compare import differences
from harness.runner import Myhaul, Result, Status
from harness.servers import Server, Session, quote
from harness.tap import Tap

DIRECT = ("--direct", "--skip-binlog")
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
        imported = f"ALTER TABLE {quote(db)}.{quote(staged(table))} IMPORT TABLESPACE"
        starts = ((text, SENDS_ROWS.match(text)) for text in self.statements)
        return imported in self.statements and not any(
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


def _open(server: Server, db: str) -> Session:
    session = server.session(db, conv={})
    session.sql("SET sql_mode = 'ALLOW_INVALID_DATES', foreign_key_checks = 0, timestamp = 1700000000")
    return session


def _innodb_tables(session: Session) -> list[str]:
    where = "TABLE_SCHEMA = DATABASE() AND ENGINE = 'InnoDB' AND TABLE_TYPE = 'BASE TABLE'"
    found = session.sql(
        f"SELECT TABLE_NAME FROM information_schema.TABLES WHERE {where} AND CREATE_OPTIONS NOT LIKE 'part%'"
    )
    return sorted(name for (name,) in found)


def _indexes(session: Session, table: str) -> dict[str, tuple[bool, list[str]]]:
    """Whether each B-tree is unique, and its columns."""
    indexes: dict[str, tuple[bool, list[str]]] = {}
    for row in session.sql(f"SHOW INDEX FROM {quote(table)}"):
        if row[10] == "BTREE" and row[4] is not None:
            indexes.setdefault(row[2], (row[1] == "0", []))[1].append(quote(row[4]))
    return indexes


def _questions(session: Session, unordered: set[str]) -> Iterator[str]:
    for table in _innodb_tables(session):
        name = quote(table)
        for index, (_, columns) in _indexes(session, table).items():
            for end in ("FIRST", "LAST") if table not in unordered else ():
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
        unordered = keyless_tables(server, db) if server.is_mariadb else set()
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


def _churn_table(session: Session, table: str, random: Random) -> None:
    stored = [
        row for row in session.sql(f"SHOW COLUMNS FROM {quote(table)}") if not re.search("(?<!_)GENERATED", row[5])
    ]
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


def assert_survives(twin: Server, server: Server, dbs: list[str], seed: int = 0) -> None:
    """They stay sound through changes, a crash in the middle of more, and a restart. `server` must be durable."""
    __tracebackhide__ = True
    for db in dbs:
        assert_sound(twin, server, db)
        churn(twin, db, seed)
        churn(server, db, seed)
    with _open(server, dbs[0]) as doomed:
        doomed.sql("BEGIN")
        for db in dbs:
            doomed.sql(f"USE {quote(db)}")
            for table in _innodb_tables(doomed):
                doomed.sql(f"DELETE FROM {quote(table)} LIMIT 500")
        server.sql("FLUSH ENGINE LOGS")
        server.kill()
    server.start()
    server.restart()
    for db in dbs:
        assert_sound(twin, server, db)
