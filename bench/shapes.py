"""The kinds of data under the benchmark. The server computes all but the shop and TPC-H from each row's number."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import dataset
import tpch
from harness.servers import Server, Session

BATCH_ROWS = 100_000
INTEGER_COLUMNS = 9
INTEGER_INDEXES = 7


@dataclass(frozen=True)
class Shape:
    name: str
    title: str
    generate: Callable[[Server, float], object]
    module: ModuleType | None = None
    """That makes the data, if `generate` does not do it alone."""

    @property
    def fingerprint(self) -> str:
        """Changes with the code that makes the data."""
        return hashlib.sha256(inspect.getsource(self.module or self.generate).encode()).hexdigest()


def begin(server: Server) -> Session:
    """A session in the new database, with a temporary table `numbers` whose `n` counts from 0."""
    session = server.session()
    session.sql("SET sql_log_bin = 0")
    session.sql(f"CREATE DATABASE {dataset.DATABASE} {dataset.CHARSET}")
    session.sql(f"USE {dataset.DATABASE}")
    session.sql("CREATE TEMPORARY TABLE numbers (n BIGINT PRIMARY KEY)")
    session.sql(f"INSERT INTO numbers VALUES {','.join(f'({n})' for n in range(BATCH_ROWS))}")
    return session


def fill(session: Session, table: str, values: str, rows: int) -> None:
    """`values` are expressions of `n`."""
    for first in range(0, rows, BATCH_ROWS):
        numbers = f"SELECT n + {first} AS n FROM numbers WHERE n < {rows - first}"
        session.sql(f"INSERT INTO {table} SELECT {values} FROM ({numbers}) AS batch")


def _uuid_table(server: Server, scale: float) -> None:
    rows = max(1, round(2_000_000 * scale))
    # Spread evenly, but drawn in order, which loads much faster.
    head = f"LOWER(LPAD(HEX(n * {2**32 // rows}), 8, '0'))"
    key = f"CONCAT_WS('-', {head}, LEFT(MD5(n), 4), MID(MD5(n), 5, 4), MID(MD5(n), 9, 4), RIGHT(MD5(n), 12))"
    with begin(server) as session:
        session.sql(
            "CREATE TABLE visits (id CHAR(36) PRIMARY KEY, customer INT NOT NULL, kind VARCHAR(24) NOT NULL,"
            " path VARCHAR(200) NOT NULL, amount DECIMAL(10,2), seen_at DATETIME NOT NULL)"
        )
        fill(
            session,
            "visits",
            f"{key}, CRC32(n) % 200000, ELT(1 + CRC32(n) % 3, 'page_view', 'search', 'add_to_cart'),"
            " CONCAT('/products/', CRC32(-n) % 50000, '?source=', ELT(1 + n % 3, 'newsletter', 'home', 'related')),"
            " IF(n % 4, NULL, CRC32(-n) % 90000 / 100), '2024-01-01' + INTERVAL CRC32(n) % 30000000 SECOND",
            rows,
        )
        session.sql("ANALYZE TABLE visits")


def _keyless_table(server: Server, scale: float) -> None:
    with begin(server) as session:
        session.sql("CREATE TABLE log (logged_at DATETIME NOT NULL, host INT NOT NULL, message VARCHAR(200) NOT NULL)")
        values = (
            "'2024-01-01' + INTERVAL n SECOND, CRC32(n) % 200, CONCAT('request ', MD5(n), ' took ', CRC32(-n) % 900)"
        )
        fill(session, "log", values, max(1, round(4_000_000 * scale)))
        session.sql("ANALYZE TABLE log")


def _small_tables(server: Server, scale: float) -> None:
    with begin(server) as session, server.globals(innodb_flush_log_at_trx_commit=2):
        for number in range(max(1, round(2000 * scale))):
            session.sql(
                f"CREATE TABLE t{number} (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(40) NOT NULL,"
                " amount DECIMAL(10,2), made_at DATETIME NOT NULL, KEY by_name (name))"
            )
            values = f"n + 1, MD5(n + {number}), n * 1.25, '2024-01-01' + INTERVAL n HOUR"
            fill(session, f"t{number}", values, 2)


def _integer_tables(server: Server, scale: float) -> None:
    """The scale sets the size of one table. Small ones come in numbers, to take a time that can be measured."""
    rows = max(1, round(1_000_000 * scale))
    columns = ", ".join(f"c{c} INT NOT NULL" for c in range(INTEGER_COLUMNS))
    values = ", ".join(f"CRC32(MD5(n * {INTEGER_COLUMNS} + {c})) >> 8" for c in range(INTEGER_COLUMNS))
    keys = ", ".join(f"ADD KEY (c{c})" for c in range(INTEGER_INDEXES))
    with begin(server) as session:
        for number in range(min(max(1, 200_000 // rows), 100)):
            session.sql(f"CREATE TABLE t{number} (id INT PRIMARY KEY, {columns})")
            fill(session, f"t{number}", f"n, {values}", rows)
            session.sql(f"ALTER TABLE t{number} {keys}")
            session.sql(f"ANALYZE TABLE t{number}")


def _long_rows(server: Server, scale: float) -> None:
    with begin(server) as session:
        session.sql("CREATE TABLE notes (id INT PRIMARY KEY, author INT NOT NULL, body VARCHAR(2000) NOT NULL)")
        fill(session, "notes", "n, CRC32(MD5(n)) >> 8, REPEAT(MD5(n), 62)", max(1, round(200_000 * scale)))
        session.sql("ALTER TABLE notes ADD KEY (author)")
        session.sql("ANALYZE TABLE notes")


def _documents(server: Server, scale: float, *, typed: bool) -> None:
    """An order with seven numbers and a date. As an application sends it, it is parsed from text."""
    built = (
        "JSON_OBJECT('customer', CRC32(n) % 200000, 'day', DATE '2024-01-01' + INTERVAL n % 365 DAY, 'note', MD5(n),"
        " 'items', JSON_ARRAY(JSON_OBJECT('sku', n % 50000, 'count', 1 + n % 3, 'price', CRC32(-n) % 9000 / 100),"
        " JSON_OBJECT('sku', n % 977, 'count', 1, 'price', CRC32(n + 1) % 9000 / 100)))"
    )
    with begin(server) as session:
        session.sql("CREATE TABLE orders (id INT PRIMARY KEY, document JSON NOT NULL)")
        document = built if typed else f"CAST({built} AS CHAR)"
        fill(session, "orders", f"n, {document}", max(1, round(500_000 * scale)))
        session.sql("ANALYZE TABLE orders")


def _plain_documents(server: Server, scale: float) -> None:
    _documents(server, scale, typed=False)


def _typed_documents(server: Server, scale: float) -> None:
    _documents(server, scale, typed=True)


SHOP = Shape("shop", "the shop", lambda server, scale: dataset.generate(server.socket, scale), dataset)
TPCH = Shape("tpch", "TPC-H", tpch.generate, tpch)
KEYLESS = Shape("keyless", "one table without a key", _keyless_table)
UUID = Shape("uuid", "one table keyed by a UUID string", _uuid_table)
SMALL_TABLES = Shape("tables", "tables of two rows", _small_tables)
INTEGERS = Shape("integers", "an integer key, nine integers and seven indexes", _integer_tables)
LONG_ROWS = Shape("long-rows", "rows of 2 kB and one index", _long_rows)
DOCUMENTS = Shape("documents", "JSON that was parsed from text", _plain_documents)
TYPED_DOCUMENTS = Shape("typed-documents", "JSON with decimals and dates", _typed_documents)
